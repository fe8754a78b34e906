// Converts an AQL dispatch packet and its kernel descriptor to launch parameters.
#pragma once

#include "sim/abi/aql.h"
#include "sim/queues/dispatch.h"
#include "sim/queues/runtime_queue.h"

namespace kfdsim::sim {

struct AqlDispatch {
  const aql::KernelDispatch& packet;
  uint64_t packet_address, packet_index;
  aql::KernelDescriptor descriptor;
  ScratchAllocation scratch;  // all zero if the kernel needs none
};

// Validates the packet's dimension count and kernel object.
aql::KernelDescriptor read_kernel_descriptor(const QueueContext& queue,
                                             const aql::KernelDispatch& packet);
uint32_t get_lanes_per_wave(const GpuSpec& gpu, const aql::KernelDescriptor& descriptor);
Launch build_launch(const QueueContext& queue, const AqlDispatch& dispatch);

}  // namespace kfdsim::sim
