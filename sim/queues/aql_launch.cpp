#include "sim/queues/aql_launch.h"

#include "sim/isa/target.h"

namespace kfdsim::sim {
namespace {

using Descriptor = aql::KernelDescriptor;

// Returns the number of registers that were set.
uint32_t set_user_sgprs(Launch& launch, const QueueContext& queue, const AqlDispatch& dispatch,
                        uint32_t properties) {
  const ScratchAllocation& scratch = dispatch.scratch;
  const uint32_t private_bytes = align_up(dispatch.packet.private_segment_bytes, 4);
  uint32_t count = 0;
  const auto add = [&](Descriptor::Property property, uint64_t value, uint32_t dwords = 2) {
    for (uint32_t i = 0; i < dwords && (properties & property) != 0; ++i)
      launch.user_sgprs[count++] = value >> 32 * i;
  };
  const uint32_t* buffer = scratch.descriptor;
  // From gfx10 on, the firmware sets the descriptor's index stride from the wave size.
  const uint32_t index_stride = queue.gpu.gfx_major < 10 ? 0 : (launch.lanes == 32 ? 2 : 3) << 21;
  add(Descriptor::kScratchBuffer, join_dwords(buffer[0], buffer[1]));
  add(Descriptor::kScratchBuffer, join_dwords(buffer[2], buffer[3] | index_stride));
  add(Descriptor::kDispatchPointer, dispatch.packet_address);
  add(Descriptor::kQueuePointer, RuntimeQueueAccessor(queue).get_address());
  add(Descriptor::kKernargPointer, dispatch.packet.kernarg_address);
  add(Descriptor::kDispatchId, dispatch.packet_index);
  add(Descriptor::kFlatScratch,
      queue.gpu.gfx_major >= 9 ? scratch.address : join_dwords(scratch.address, private_bytes));
  add(Descriptor::kPrivateSize, private_bytes, 1);
  return count;
}

}  // namespace

Descriptor read_kernel_descriptor(const QueueContext& queue, const aql::KernelDispatch& packet) {
  if (extract_bits(packet.header.setup, 0, 2) == 0)
    throw QueueError{QueueError::bad_dimensions,
                     "invalid dispatch packet: the dimension count is 0"};
  if (packet.kernel_object == 0)
    throw QueueError{QueueError::bad_code, "invalid dispatch packet: kernel_object is 0"};
  Descriptor descriptor;
  queue.memory.read_bytes(packet.kernel_object, &descriptor, sizeof descriptor);
  return descriptor;
}

uint32_t get_lanes_per_wave(const GpuSpec& gpu, const Descriptor& descriptor) {
  return gpu.gfx_major >= 10 && (descriptor.properties & Descriptor::kWave32) != 0 ? 32 : 64;
}

Launch build_launch(const QueueContext& queue, const AqlDispatch& dispatch) {
  const aql::KernelDispatch& packet = dispatch.packet;
  const Descriptor& descriptor = dispatch.descriptor;

  Launch launch{.code_address = packet.kernel_object + descriptor.code_offset,
                .resources1 = descriptor.resources1,
                .resources2 = descriptor.resources2,
                .lanes = get_lanes_per_wave(queue.gpu, descriptor),
                .lds_bytes = packet.group_segment_bytes};
  std::ranges::copy(packet.grid_size, launch.grid_size.begin());
  std::ranges::copy(packet.workgroup_size, launch.workgroup_size.begin());
  const ScratchAllocation& scratch = dispatch.scratch;
  launch.scratch = decode_scratch_size(
      queue.gpu, join_dwords(scratch.descriptor[0], extract_bits(scratch.descriptor[1], 0, 16)),
      scratch.ring_size);

  const uint32_t used_count = set_user_sgprs(launch, queue, dispatch, descriptor.properties);
  const bool can_preload =
      queue.gpu.target != nullptr && queue.gpu.target->has_feature(isa::Feature::kernarg_preload);
  const uint32_t preloaded = extract_bits(descriptor.preload, 0, 7);
  if (can_preload && preloaded != 0 && used_count + preloaded <= launch.count_user_sgprs()) {
    queue.memory.read_bytes(packet.kernarg_address + 4 * extract_bits(descriptor.preload, 7, 9),
                            &launch.user_sgprs[used_count], 4 * preloaded);
    // Such a kernel starts with code for firmware that cannot preload.
    launch.code_address += 256;
  }
  return launch;
}

}  // namespace kfdsim::sim
