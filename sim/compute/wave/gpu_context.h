// What a running wave can reach of its GPU.
#pragma once

#include <array>
#include <functional>
#include <mutex>

#include "sim/compute/wave/wave.h"
#include "sim/machine/machine_view.h"
#include "sim/memory/gpu_memory.h"

namespace kfdsim::sim {

struct GpuContext {
  const GpuSpec& spec;
  const GpuMemory& memory;
  // Takes the event id that a wave or a packet sends.
  const std::function<void(uint32_t)> interrupt;

  // Global wave sync, which cooperative launches use as their barrier.
  std::mutex gws_mutex;
  std::array<Barrier, 64> gws;
};

}  // namespace kfdsim::sim
