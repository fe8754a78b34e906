// The registers through which PM4 packets select, start and read performance counters.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "sim/counters/blocks.h"
#include "sim/machine/machine_view.h"

namespace kfdsim::sim {

// One GPU's counters, for one process. Throws QueueError for an event that is not simulated.
class CounterRegisters {
 public:
  explicit CounterRegisters(const GpuSpec& gpu) : gpu_(gpu) {}

  // Ignores a register that is not a counter register.
  void write_register(uint32_t index, uint32_t value);
  // Returns nothing unless `index` is a counter value register. `instance` is GRBM_GFX_INDEX.
  std::optional<uint32_t> read_register(uint32_t index, uint32_t instance, uint32_t xcc) const;

  bool is_counting() const { return started_ns_.has_value(); }
  void add_counts(std::span<const Counts> by_cu, uint64_t busy_ns);

 private:
  const CounterEvent* find_event(const CounterBlock& block, uint32_t select) const;
  uint64_t sum_counts(const CounterBlock& block, Count kind, uint32_t instance, uint32_t xcc) const;

  const GpuSpec& gpu_;
  std::map<uint32_t, uint32_t> selects_;
  std::optional<uint64_t> started_ns_;
  Counts whole_gpu_{};
  std::vector<Counts> by_cu_;
};

}  // namespace kfdsim::sim
