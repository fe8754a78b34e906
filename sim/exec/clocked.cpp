// One thread runs one instruction at a time, always of the wave that is ready first. docs/exec.md
// states the model.
#include <list>
#include <queue>

#include "sim/compute/workgroup.h"
#include "sim/exec/executor.h"

namespace kfdsim::sim {
namespace {

class ClockedRun {
 public:
  ClockedRun(Device& device, const ComputeModel& model, const Launch& launch)
      : model_(model),
        launch_(launch),
        cache_(device.get_translation_cache(launch)),
        epoch_(cache_->begin_epoch()),
        device_(device),
        slice_(device) {
    for (const ComputeModel::ComputeUnit& unit : model.compute_units) {
      cus_.push_back(
          {unit, unit.wave_slots, std::vector<uint64_t>(std::max(model.simds_per_cu, 1U))});
    }
  }

  Executor::Result run_dispatch(uint64_t start_tick) {
    const DefaultFloatEnvironment environment;
    result_.end_tick = start_tick;
    // Round by round, so that workgroups spread over the CUs before they share one.
    for (bool scheduled = true; scheduled;) {
      scheduled = false;
      for (Cu& cu : cus_) scheduled |= schedule_workgroup(cu, start_tick);
    }
    while (!ready_.empty()) {
      const Ready next = ready_.top();
      ready_.pop();
      issue_instruction(next);
      if (model_.max_ticks != 0 && result_.end_tick > model_.max_ticks) throw TickLimitExceeded{};
    }
    if (!resident_.empty())
      throw WaveError{WaveError::trap, "deadlock: every unfinished wave waits at a barrier"};
    return result_;
  }

 private:
  struct Cu {
    const ComputeModel::ComputeUnit& unit;
    uint32_t free_slots;
    std::vector<uint64_t> simd_free_ticks;
    uint32_t waves_started = 0;
  };
  struct Resident {
    std::unique_ptr<Workgroup> group;
    Cu& cu;
    uint32_t first_simd;
    uint64_t end_tick = 0;
  };
  struct Ready {
    uint64_t tick, order;  // earlier waves win ties
    std::list<Resident>::iterator resident;
    uint32_t wave;

    bool operator<(const Ready& other) const {
      return std::pair(tick, order) > std::pair(other.tick, other.order);
    }
  };

  bool schedule_workgroup(Cu& cu, uint64_t tick) {
    const uint32_t waves = launch_.count_workgroup_waves();
    if (started_ == launch_.count_workgroups(0) || cu.free_slots < waves) return false;
    cu.free_slots -= waves;
    const auto resident =
        resident_.insert(resident_.end(), {device_.acquire_workgroup(), cu, cu.waves_started});
    cu.waves_started += waves;
    resident->group->assign_dispatch(launch_, *cache_, epoch_, 0);
    resident->group->start_waves(started_, &cu - cus_.data());
    for (uint32_t wave = 0; wave < waves; ++wave)
      ready_.push({tick + cu.unit.dispatch_latency_ticks, started_ * waves + wave, resident, wave});
    ++started_;
    return true;
  }

  void issue_instruction(Ready wave) {
    Resident& resident = *wave.resident;
    Workgroup& group = *resident.group;
    uint64_t& simd_free = resident.cu.simd_free_ticks[(resident.first_simd + wave.wave) %
                                                      resident.cu.simd_free_ticks.size()];
    const uint64_t start = std::max(wave.tick, simd_free);
    const Counts before = group.counts;
    slice_.tick = start;
    group.run_with_fault_location(device_, [&] { group.run_wave(wave.wave, slice_); });
    const auto has_executed = [&](Count kind) { return group.counts[kind] != before[kind]; };
    // A SIMD of gfx8 and gfx9 has 16 lanes, and of RDNA 32.
    const uint32_t vector_ticks =
        launch_.lanes /
        (cache_->config.target.has_feature(isa::Feature::workgroup_processors) ? 32 : 16);
    simd_free =
        start + (has_executed(Count::valu) || has_executed(Count::matrix) ? vector_ticks : 1);
    const bool waits = has_executed(Count::smem) || has_executed(Count::vmem_read) ||
                       has_executed(Count::vmem_write);
    wave.tick = simd_free + (waits ? 2 * resident.cu.unit.memory_latency_ticks : 0);
    resident.end_tick = std::max(resident.end_tick, wave.tick);
    result_.end_tick = std::max(result_.end_tick, wave.tick);

    if (!group.has_ended(wave.wave)) blocked_.push_back(wave);
    // Only a barrier instruction or a wave's end can release others.
    const auto first = has_executed(Count::other) || has_executed(Count::lds) || blocked_.empty()
                           ? blocked_.begin()
                           : blocked_.end() - 1;
    blocked_.erase(std::remove_if(first, blocked_.end(),
                                  [&](Ready other) {
                                    if (!other.resident->group->can_run(other.wave)) return false;
                                    other.tick = std::max(other.tick, simd_free);
                                    ready_.push(other);
                                    return true;
                                  }),
                   blocked_.end());
    if (group.is_finished()) finish_workgroup(wave.resident);
  }

  void finish_workgroup(std::list<Resident>::iterator resident) {
    Cu& cu = resident->cu;
    const uint64_t tick = resident->end_tick;
    result_.counts += resident->group->counts;
    cu.free_slots += launch_.count_workgroup_waves();
    device_.release_workgroup(std::move(resident->group));
    resident_.erase(resident);
    schedule_workgroup(cu, tick);
  }

  const ComputeModel& model_;
  const Launch& launch_;
  const std::shared_ptr<TranslationCache> cache_;
  const uint64_t epoch_;
  Device& device_;
  TimeSlice slice_;
  std::vector<Cu> cus_;
  std::list<Resident> resident_;
  std::priority_queue<Ready> ready_;
  std::vector<Ready> blocked_;  // at barriers
  uint64_t started_ = 0;
  Executor::Result result_;
};

}  // namespace

Executor::Result run_clocked(Device& device, const ComputeModel& model, const Launch& launch,
                             uint64_t start_tick) {
  return ClockedRun(device, model, launch).run_dispatch(start_tick);
}

}  // namespace kfdsim::sim
