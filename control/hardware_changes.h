// Which differences between two machines a real driver cannot make under a running client.
#pragma once

#include <optional>
#include <string>

#include "schemas/machine.h"

namespace kfdsim {

// Returns the first part that has such a difference, such as "gpus[1]" or "driver". Sensors, power
// limits, the PCIe link, faults, visibility and hot-plugging are not such differences.
std::optional<std::string> find_hardware_change(const Machine& before, const Machine& after);

}  // namespace kfdsim
