// The category of a value, which decides whether a difference in it fails a diff.
#pragma once

#include <cstdint>
#include <string_view>

namespace kfdsim {

enum class DiffCategory : uint8_t {
  hardware,  // the GPU model
  board,     // one board: clocks, firmware, silicon revision, which CUs are fused off
  driver,    // the kernel's age and options
  host,      // the CPUs, the slot, and the other GPUs
  identity,  // ids, addresses and minor numbers
  sensor,    // the moment of reading
};

inline constexpr std::string_view kDiffCategoryNames[] = {"hardware", "board",    "driver",
                                                          "host",     "identity", "sensor"};

constexpr std::string_view get_category_name(DiffCategory category) {
  return kDiffCategoryNames[static_cast<int>(category)];
}

}  // namespace kfdsim
