// The commands of `kfdsim ctl`.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "control/changes.h"

namespace kfdsim {

// `arguments` is what follows `kfdsim ctl`. Throws NoEffectError if it would inject nothing.
Change parse_command(const Machine& machine, std::span<const std::string> arguments);

std::vector<std::string> list_command_names();
// One line for each command, for --help.
std::string format_command_summary();

}  // namespace kfdsim
