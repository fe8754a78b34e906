// A snapshot of the resources that a machine's clients hold.
#pragma once

#include <cstdint>
#include <vector>

namespace kfdsim {

struct NodeUsage {
  uint32_t gpu_id = 0;
  uint64_t vram_bytes = 0;
  uint64_t gtt_bytes = 0;
  uint64_t sdma_busy_us = 0;
  uint32_t busy_percent = 0;  // time spent in kernels, over the last half second

  bool operator==(const NodeUsage&) const = default;
};

struct QueueUsage {
  uint32_t id = 0;
  uint32_t gpu_id = 0;
  uint32_t type = 0;  // as kfd/proc/PID/queues/ID/type shows it
  uint64_t ring_bytes = 0;

  bool operator==(const QueueUsage&) const = default;
};

// One process that has /dev/kfd open.
struct ProcessUsage {
  uint32_t pid = 0;
  std::vector<NodeUsage> nodes;  // every GPU node that it can see
  std::vector<QueueUsage> queues;

  bool operator==(const ProcessUsage&) const = default;
};

using Usage = std::vector<ProcessUsage>;

}  // namespace kfdsim
