#include "sim/queues/counter_registers.h"

#include "sim/queues/processor.h"
#include "sim/support/bits.h"
#include "sim/support/clock.h"

namespace kfdsim::sim {
namespace {

constexpr uint32_t kPerfmonControl = 0xd808;
constexpr uint32_t kFirstValueRegister = 0xd000, kFirstSelectRegister = 0xd800;

uint32_t extract_event_number(const CounterBlock& block, uint32_t select) {
  return extract_bits(select, 0, block.scope == CounterBlock::gpu ? 6 : 9);
}

}  // namespace

const CounterEvent* CounterRegisters::find_event(const CounterBlock& block, uint32_t select) const {
  const auto* found = std::ranges::find_if(kCounterEvents, [&](const CounterEvent& event) {
    return find_event_number(event, block, gpu_.target != nullptr ? gpu_.target->name : "?") ==
           extract_event_number(block, select);
  });
  return found == kCounterEvents.end() ? nullptr : found;
}

void CounterRegisters::write_register(uint32_t index, uint32_t value) {
  if (index == kPerfmonControl) {
    enum State : uint32_t { reset, start, stop };
    const uint32_t state = extract_bits(value, 0, 4);
    if (state > stop) throw_packet_error("counter state {} is not simulated", state);
    if (started_ns_) whole_gpu_[Count::elapsed_ns] += read_clock_ns() - *started_ns_;
    started_ns_ = state == start ? std::optional(read_clock_ns()) : std::nullopt;
    if (state != reset) return;
    whole_gpu_ = {};
    by_cu_.clear();
  }
  for (const CounterBlock& block : kCounterBlocks) {
    if (index == 0 || !block.is_in_generation(gpu_.gfx_major) ||
        std::ranges::count(block.selects, index) == 0)
      continue;
    // Event 0 disables a counter.
    if (extract_event_number(block, value) != 0 && find_event(block, value) == nullptr) {
      throw_packet_error("event {} of counter block {} is not simulated",
                         extract_event_number(block, value), block.name);
    }
    selects_[index] = value;
  }
}

void CounterRegisters::add_counts(std::span<const Counts> by_cu, uint64_t busy_ns) {
  by_cu_.resize(std::max(by_cu_.size(), by_cu.size()));
  for (size_t cu = 0; cu < by_cu.size(); ++cu) by_cu_[cu] += by_cu[cu];
  whole_gpu_[Count::busy_ns] += busy_ns;
}

uint64_t CounterRegisters::sum_counts(const CounterBlock& block, Count kind, uint32_t instance,
                                      uint32_t xcc) const {
  if (kind == Count::kind_count) return 0;
  if (block.scope == CounterBlock::gpu)
    return whole_gpu_[kind] +
           (kind == Count::elapsed_ns && started_ns_ ? read_clock_ns() - *started_ns_ : 0);
  // Each field of GRBM_GFX_INDEX has a broadcast bit, which selects all instances.
  const auto matches = [&](uint32_t shift, uint32_t bit_for_all, uint32_t value) {
    return test_bit(instance, bit_for_all) || extract_bits(instance, shift, 8) == value;
  };
  uint64_t sum = 0;
  for (uint32_t cu = 0; cu < by_cu_.size(); ++cu) {
    const GpuSpec::CuLocation location = gpu_.get_cu_location(cu);
    const bool is_within =
        block.scope == CounterBlock::engine ||
        (matches(8, 29, location.array) && matches(0, 30, location.index / 2 * 4));
    if (location.xcc == xcc && matches(16, 31, location.engine) && is_within)
      sum += by_cu_[cu][kind];
  }
  return sum;
}

std::optional<uint32_t> CounterRegisters::read_register(uint32_t index, uint32_t instance,
                                                        uint32_t xcc) const {
  if (index < kFirstValueRegister || index >= kFirstSelectRegister) return std::nullopt;
  for (const CounterBlock& block : kCounterBlocks) {
    for (size_t counter = 0;
         counter < block.values.size() && block.is_in_generation(gpu_.gfx_major); ++counter) {
      const uint32_t low = block.values[counter];
      if (index != low && index != low + block.high_offset) continue;
      const auto select = selects_.find(block.selects[counter]);
      const CounterEvent* event =
          select == selects_.end() ? nullptr : find_event(block, select->second);
      if (event == nullptr)
        throw_packet_error("counter {} of block {} has no simulated event selected", counter,
                           block.name);
      const uint64_t value = sum_counts(block, event->summed[0], instance, xcc) +
                             sum_counts(block, event->summed[1], instance, xcc);
      return index == low ? value : value >> 32;
    }
  }
  throw_packet_error("register {:#x} belongs to no simulated counter", index);
}

}  // namespace kfdsim::sim
