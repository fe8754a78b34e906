// Limits that the generator and the shared state must agree on.
#pragma once

#include <cstdint>

namespace kfdsim {

// The number of links between GPU nodes grows as the square of this.
inline constexpr uint32_t kMaxGpuNodes = 1024;

}  // namespace kfdsim
