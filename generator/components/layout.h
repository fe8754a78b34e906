// A GPU's compute unit layout, from `topology` or, for values that it omits, from vm.gpu.
#pragma once

#include <optional>
#include <vector>

#include "generator/config/value.h"

namespace kfdsim {

struct Layout {
  struct Count {
    uint64_t number = 0;
    Origin origin;

    bool operator==(const Count& other) const { return number == other.number; }
  };

  // `engines` is the maximum of any XCD, and `cus` the maximum of any engine.
  std::optional<Count> xcds, engines, cus;
  // The minimum of any CU.
  std::optional<Count> wave_slots, lds_size_kb;
  // xcds x engines counts; empty unless a topology lists the CUs.
  std::vector<uint32_t> cus_by_engine;
  size_t components = 0;
};

Layout read_layout(const Value& config);

// Erases the values of an inherited card that contradict what changed from `old_layout` to
// `new_layout`.
void erase_layout_conflicts(Value& card, const Layout& new_layout, const Layout& old_layout);

}  // namespace kfdsim
