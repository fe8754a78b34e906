// To reclaim scratch asynchronously, the runtime suspends the queue, lowers the allocation's
// max_use_index to the highest last-used index of any XCC, and resumes the queue. It frees the
// allocation once the read index has passed that value.
#include "sim/queues/runtime_queue.h"

#include <algorithm>
#include <functional>

#include "sim/queues/dispatch.h"
#include "sim/support/bits.h"

namespace kfdsim::sim {

using aql::RuntimeQueue;

bool RuntimeQueueAccessor::is_present() const {
  constexpr uint64_t kReadIndexOffset = offsetof(RuntimeQueue, read_index);
  const uint64_t offset_in_page = queue_.read_pointer_address % kPageBytes;
  return offset_in_page >= kReadIndexOffset &&
         offset_in_page - kReadIndexOffset + sizeof(RuntimeQueue) <= kPageBytes &&
         queue_.memory.load_word<uint32_t>(
             get_address() + offsetof(RuntimeQueue, read_index_offset)) == kReadIndexOffset;
}

bool RuntimeQueueAccessor::has_property(RuntimeQueue::Property property) const {
  return is_present() &&
         (queue_.memory.load_word<uint32_t>(get_address() + offsetof(RuntimeQueue, properties)) &
          property) != 0;
}

uint64_t RuntimeQueueAccessor::get_inactive_signal() const {
  if (!is_present()) return 0;
  return queue_.memory.load_word<uint64_t>(get_address() + offsetof(RuntimeQueue, inactive_signal));
}

void RuntimeQueueAccessor::publish_capabilities() const {
  if (!queue_.gpu.has_async_scratch_reclaim || !is_present()) return;
  queue_.memory.access_atomically<uint32_t>(
      get_address() + offsetof(RuntimeQueue, capabilities), true,
      [](auto word) { return word.fetch_or(RuntimeQueue::kFirmwareAsyncReclaim); });
}

void RuntimeQueueAccessor::record_scratch_use(size_t field_offset, uint64_t packet_index) const {
  const uint64_t first_address = get_address() + sizeof(RuntimeQueue) + field_offset;
  for (uint32_t xcc = 0; xcc < queue_.gpu.num_xcc; ++xcc) {
    queue_.memory.store_word(first_address + xcc * sizeof(aql::ScratchLastUsedIndex), packet_index);
  }
}

std::optional<ScratchAllocation> RuntimeQueueAccessor::acquire_scratch(
    const aql::KernelDispatch& packet, uint64_t packet_index, uint32_t lanes_per_wave) const {
  RuntimeQueue fields;
  queue_.memory.read_bytes(get_address(), &fields, sizeof fields);
  const bool uses_async_reclaim = queue_.gpu.has_async_scratch_reclaim &&
                                  (fields.capabilities & RuntimeQueue::kRuntimeAsyncReclaim) != 0;
  const auto has_capacity = [&](uint32_t ring_size) {
    const auto scratch = decode_scratch_size(queue_.gpu, 0, ring_size);
    const auto& size = packet.workgroup_size;
    return scratch.wave_bytes >= uint64_t{packet.private_segment_bytes} * lanes_per_wave &&
           uint64_t{scratch.waves} * lanes_per_wave >= uint64_t{size[0]} * size[1] * size[2];
  };

  ScratchAllocation allocation{.address = fields.scratch_address,
                               .ring_size = fields.scratch_ring_size};
  std::ranges::copy(fields.scratch_descriptor, allocation.descriptor);
  if (has_capacity(fields.scratch_ring_size) &&
      (!uses_async_reclaim || packet_index <= fields.scratch_max_use_index)) {
    if (uses_async_reclaim)
      record_scratch_use(offsetof(aql::ScratchLastUsedIndex, main), packet_index);
    return allocation;
  }

  if (!uses_async_reclaim || !has_capacity(fields.alternate_ring_size) ||
      packet_index > fields.alternate_max_use_index ||
      !std::ranges::equal(packet.grid_size, fields.alternate_max_grid_size, std::less_equal())) {
    return std::nullopt;
  }
  record_scratch_use(offsetof(aql::ScratchLastUsedIndex, alternate), packet_index);
  // GPUs with this feature address scratch by its base address, and use no buffer descriptor.
  return ScratchAllocation{.descriptor = {extract_bits(fields.alternate_address, 0, 32),
                                          extract_bits(fields.alternate_address, 32, 16)},
                           .address = fields.alternate_address,
                           .ring_size = fields.alternate_ring_size,
                           .is_alternate = true};
}

}  // namespace kfdsim::sim
