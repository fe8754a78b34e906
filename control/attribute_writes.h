// The store methods of amdgpu's sysfs attributes, with the errors that Linux 6.12 returns.
#pragma once

#include <string>
#include <string_view>

#include "control/changes.h"

namespace kfdsim {

// `path` is a real path within the tree. Throws the driver's errno as a std::system_error.
Change parse_attribute_write(const Machine& machine, const std::string& path,
                             std::string_view text);

}  // namespace kfdsim
