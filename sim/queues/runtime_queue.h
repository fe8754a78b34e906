// The command processor's accesses to the runtime's queue structure, and the scratch protocol.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "sim/abi/aql.h"
#include "sim/queues/processor.h"

namespace kfdsim::sim {

// One of the two scratch allocations of a queue.
struct ScratchAllocation {
  uint32_t descriptor[4];
  uint64_t address;    // on gfx8, an offset in the process's scratch aperture
  uint32_t ring_size;  // COMPUTE_TMPRING_SIZE
  bool is_alternate;
};

// Every method can throw MemoryFault.
class RuntimeQueueAccessor {
 public:
  explicit RuntimeQueueAccessor(const QueueContext& queue) : queue_(queue) {}

  // False for a client of libhsakmt that passes a bare read pointer.
  bool is_present() const;
  uint64_t get_address() const {
    return queue_.read_pointer_address - offsetof(aql::RuntimeQueue, read_index);
  }
  bool has_property(aql::RuntimeQueue::Property property) const;
  // 0 if the queue has none.
  uint64_t get_inactive_signal() const;

  // The firmware does this each time that the queue is mapped to the hardware.
  void publish_capabilities() const;

  // Selects an allocation that fits `packet` and that the runtime is not reclaiming, and records
  // that packet `packet_index` uses it. Returns nothing if the runtime must allocate first.
  std::optional<ScratchAllocation> acquire_scratch(const aql::KernelDispatch& packet,
                                                   uint64_t packet_index,
                                                   uint32_t lanes_per_wave) const;

 private:
  void record_scratch_use(size_t field_offset, uint64_t packet_index) const;

  const QueueContext& queue_;
};

}  // namespace kfdsim::sim
