#include "sim/compute/device.h"

#include "sim/compute/translate/translate.h"
#include "sim/compute/workgroup.h"

namespace kfdsim::sim {

Device::Device(const GpuSpec& gpu, const GpuMemory& gpu_memory,
               std::function<void(uint32_t)> raise_interrupt)
    : GpuContext{gpu, gpu_memory, std::move(raise_interrupt)} {}

Device::~Device() = default;

std::shared_ptr<TranslationCache> Device::get_translation_cache(const Launch& launch) {
  const TranslationConfig config{*spec.target,
                                 launch.lanes,
                                 launch.counts,
                                 launch.quantum != 0,
                                 spec.get_lds_aperture(),
                                 spec.get_scratch_aperture(),
                                 spec.sram_ecc};
  std::shared_ptr<TranslationCache>& cache =
      caches_[(config.lane_count == 32 ? 1 : 0) + (config.counts_instructions ? 2 : 0) +
              (config.single_steps ? 4 : 0)];
  if (!cache || cache->is_full())
    cache = std::make_shared<TranslationCache>(config, memory, translate_block);
  return cache;
}

std::unique_ptr<Workgroup> Device::acquire_workgroup() {
  const std::lock_guard lock(free_list_mutex_);
  if (free_list_.empty()) return std::make_unique<Workgroup>();
  std::unique_ptr<Workgroup> group = std::move(free_list_.back());
  free_list_.pop_back();
  return group;
}

void Device::release_workgroup(std::unique_ptr<Workgroup> group) noexcept {
  const std::lock_guard lock(free_list_mutex_);
  try {
    free_list_.push_back(std::move(group));
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the workgroup is freed instead
  }
}

}  // namespace kfdsim::sim
