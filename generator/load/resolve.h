// From a config to the Machine that it describes.
#pragma once

#include "generator/config/value.h"
#include "schemas/machine.h"

namespace kfdsim {

// Fills every omitted value into the expanded `config`, each with its rule, and builds the Machine.
Machine resolve_machine(Value& config, const HostFacts& facts);

}  // namespace kfdsim
