// The resolved machine as clients read it from a state directory.
#pragma once

#include <memory>
#include <string>

#include "generator/generator.h"

namespace kfdsim {

using SharedMachine = std::shared_ptr<const Machine>;

// Atomically replaces machine.bin in `state_directory`.
void write_machine(const std::string& state_directory, const Machine& machine);

}  // namespace kfdsim
