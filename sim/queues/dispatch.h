// Starts a queue's dispatch on the compute units, and runs it.
#pragma once

#include "sim/compute/launch.h"
#include "sim/queues/processor.h"

namespace kfdsim::sim {

// Checks the launch as the command processor does, and makes it the queue's dispatch unless it is
// empty.
void start_dispatch(QueueContext& queue, Launch launch);
// Runs one time slice of the queue's dispatch. Returns `done` if it has finished or there is none.
PacketStatus continue_dispatch(QueueContext& queue);

// The scratch memory at `address` that the register COMPUTE_TMPRING_SIZE describes.
Launch::Scratch decode_scratch_size(const GpuSpec& gpu, uint64_t address, uint32_t ring_size);

}  // namespace kfdsim::sim
