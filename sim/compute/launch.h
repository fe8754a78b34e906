// A kernel launch, as the command processor programs it: from an AQL packet or from PM4 registers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "sim/support/bits.h"

namespace kfdsim::sim {

struct Launch {
  static constexpr uint32_t kMaxWorkgroupItems = 1024;

  struct Scratch {
    uint64_t address = 0;
    uint32_t wave_bytes = 0;
    uint32_t waves = 0;  // its capacity
  };

  std::array<uint64_t, 3> grid_size{};  // in work-items
  std::array<uint32_t, 3> workgroup_size{};
  std::array<uint32_t, 3> first_workgroup{};
  uint64_t code_address = 0;
  uint32_t resources1 = 0, resources2 = 0;  // COMPUTE_PGM_RSRC1 and 2
  uint32_t lanes = 64;
  uint32_t lds_bytes = 0;
  Scratch scratch;
  std::array<uint32_t, 32> user_sgprs{};
  bool counts = false;
  // The number of instructions after which a wave yields to the next; 0 for no fixed number.
  uint32_t quantum = 0;
  // The index of the workgroup whose first wave is traced. Requires a quantum.
  std::optional<uint64_t> traced_workgroup;

  uint32_t count_user_sgprs() const { return extract_bits(resources2, 1, 5); }
  uint64_t count_workgroup_items() const {
    return uint64_t{workgroup_size[0]} * workgroup_size[1] * workgroup_size[2];
  }
  uint32_t count_workgroup_waves() const { return (count_workgroup_items() + lanes - 1) / lanes; }
  uint32_t count_workgroups(size_t axis) const {
    return (grid_size[axis] + workgroup_size[axis] - 1) / workgroup_size[axis];
  }
  uint64_t count_all_workgroups() const {
    return uint64_t{count_workgroups(0)} * count_workgroups(1) * count_workgroups(2);
  }
};

}  // namespace kfdsim::sim
