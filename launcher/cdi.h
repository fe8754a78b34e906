// The Container Device Interface spec of a running machine.
#pragma once

#include <string>

#include "schemas/machine.h"

namespace kfdsim {

// Its devices are kfdsim.dev/gpu=all, and =N for each GPU node.
std::string format_cdi_spec(const Machine& machine, const std::string& state_directory);

}  // namespace kfdsim
