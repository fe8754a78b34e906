// The `ctl` commands that inject file and ioctl faults. Each throws NoEffectError, with a
// suggestion, if no client could observe the fault.
#pragma once

#include <string>

#include "control/changes.h"

namespace kfdsim {

Change make_file_fault(const Machine& machine, const std::string& path,
                       const std::string& operation_name, const std::string& error_name);
Change make_file_removal(const Machine& machine, const std::string& path);
Change make_ioctl_fault(const Machine& machine, const std::string& name,
                        const std::string& error_name);
Change make_ioctl_restore(const Machine& machine, const std::string& name);

void check_ioctl_fault(const Machine& machine, const std::string& name, uint32_t error);

// "; did you mean PATH?" for the first missing component of `path`, or an empty string.
std::string suggest_path(const Tree& tree, const std::string& path);

}  // namespace kfdsim
