// The paths on which the preloaded library cannot inject faults.
#pragma once

#include <string_view>

namespace kfdsim {

// Allocators read these absolute paths while holding their locks, so the library must not allocate
// for them, and therefore does not load the machine.
constexpr bool is_read_by_allocators(std::string_view path) {
  const auto is_below = [&](std::string_view directory) {
    return path.starts_with(directory) &&
           (path.size() == directory.size() || path[directory.size()] == '/');
  };
  return is_below("/sys/kernel") || is_below("/sys/fs") || is_below("/sys/devices/system") ||
         is_below("/proc") || (is_below("/dev") && !is_below("/dev/dri") && path != "/dev/kfd");
}

}  // namespace kfdsim
