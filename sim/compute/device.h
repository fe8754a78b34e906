// What the kernels of one process share on one GPU.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "sim/compute/wave/gpu_context.h"

namespace kfdsim::sim {

class Workgroup;
struct Launch;

class Device : public GpuContext {
 public:
  Device(const GpuSpec& gpu, const GpuMemory& gpu_memory,
         std::function<void(uint32_t)> raise_interrupt);
  ~Device();

  // Only for the thread that starts dispatches.
  std::shared_ptr<TranslationCache> get_translation_cache(const Launch& launch);

  // Workgroups are large, so finished ones are kept in a free list for the next dispatch.
  std::unique_ptr<Workgroup> acquire_workgroup();
  void release_workgroup(std::unique_ptr<Workgroup> group) noexcept;

 private:
  std::array<std::shared_ptr<TranslationCache>, 8> caches_;
  std::mutex free_list_mutex_;
  std::vector<std::unique_ptr<Workgroup>> free_list_;
};

}  // namespace kfdsim::sim
