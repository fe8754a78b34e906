// The binary format_gpu_metrics file.
#pragma once

#include <string>
#include <vector>

#include "schemas/machine.h"

namespace kfdsim {

// "1.0", "1.1", ...
std::vector<std::string> list_gpu_metrics_versions();

// In the card's gpu_metrics_version. What kfdsim does not model is all ones, as the driver leaves
// it.
std::string format_gpu_metrics(const Card& card);

}  // namespace kfdsim
