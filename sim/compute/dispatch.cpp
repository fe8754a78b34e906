#include "sim/compute/dispatch.h"

#include <algorithm>
#include <utility>

namespace kfdsim::sim {
namespace {

// About 0.1 ms, for which other queues and the ioctls have to wait.
constexpr int64_t kOpsPerTimeSlice = 32768;
constexpr int64_t kOpsToStartWave = 4;

}  // namespace

uint64_t count_resident_workgroups(const GpuSpec& gpu, const Launch& launch) {
  const isa::Target& target = *gpu.target;
  const uint32_t granule =
      launch.lanes == 32 || target.has_feature(isa::Feature::unified_register_file) ? 8 : 4;
  const uint32_t register_bytes =
      (extract_bits(launch.resources1, 0, 6) + 1) * granule * 4 * launch.lanes;
  // In workgroup-processor mode, two CUs pool their resources.
  const uint32_t cus =
      target.has_feature(isa::Feature::workgroup_processors) && test_bit(launch.resources1, 29) ? 2
                                                                                                : 1;
  uint32_t groups = cus * std::min(gpu.waves_per_cu, gpu.vgpr_bytes_per_cu / register_bytes) /
                    launch.count_workgroup_waves();
  if (launch.lds_bytes != 0) groups = std::min(groups, cus * gpu.lds_bytes / launch.lds_bytes);
  uint64_t total = uint64_t{std::max(groups, 1U)} * std::max(gpu.cu_count / cus, 1U);
  if (launch.scratch.wave_bytes != 0)
    total = std::min<uint64_t>(total, launch.scratch.waves / launch.count_workgroup_waves());
  return total;
}

Dispatch::Dispatch(Device& device, const Launch& launch, uint32_t thread_count)
    : device_(device),
      launch_(launch),
      cache_(device.get_translation_cache(launch)),
      epoch_(cache_->begin_epoch()),
      workgroup_count_(launch.count_all_workgroups()),
      max_resident_count_(count_resident_workgroups(device.spec, launch)),
      thread_count_(thread_count),
      unstarted_ranges_{{0, workgroup_count_}},
      counts_by_cu_(launch.counts ? device.spec.cu_count : 0) {}

Dispatch::~Dispatch() {
  for (size_t i = 0; i < std::min<size_t>(idle_.size(), thread_count_); ++i)
    device_.release_workgroup(std::move(idle_[i]));
}

uint64_t Dispatch::count_startable_workgroups() const {
  return std::min(workgroup_count_ - finished_count_, max_resident_count_) - resident_count_;
}

bool Dispatch::has_spare_task() const {
  if (failure_ || are_workers_suspended_) return false;
  return preempted_.size() + waiting_.size() + count_startable_workgroups() >
         (is_queue_thread_running_ ? 0 : 1);
}

bool Dispatch::has_task_for_worker() {
  const std::lock_guard lock(mutex_);
  return has_spare_task();
}

void Dispatch::suspend_workers() {
  const std::lock_guard lock(mutex_);
  are_workers_suspended_ = true;
}

bool Dispatch::is_finished() {
  const std::lock_guard lock(mutex_);
  if (running_thread_count_ != 0) return false;
  if (failure_) std::rethrow_exception(failure_);
  return finished_count_ == workgroup_count_;
}

Dispatch::Task Dispatch::take_task(int64_t budget) {
  Task task{.is_started = true};
  const bool can_start = count_startable_workgroups() != 0;
  if (!preempted_.empty()) {
    task.group = std::move(preempted_.back());
    preempted_.pop_back();
  } else if (!waiting_.empty() && (!can_start || std::exchange(resumes_next_, !resumes_next_))) {
    task.group = std::move(waiting_.front());
    waiting_.pop_front();
  } else if (can_start) {
    // Enough for the rest of the time slice, but fewer near the end, so that threads finish
    // together.
    const uint64_t fair_share = count_startable_workgroups() / (2 * thread_count_);
    const uint64_t count =
        has_waited_
            ? 1
            : std::max<uint64_t>(1, std::min<uint64_t>(budget / ops_per_workgroup_, fair_share));
    auto range = unstarted_ranges_.extract(unstarted_ranges_.begin());
    task = {.next = range.key(), .end = std::min(range.key() + count, range.mapped())};
    range.key() = task.end;
    if (range.key() < range.mapped()) unstarted_ranges_.insert(std::move(range));
    resident_count_ += task.end - task.next;
    if (idle_.empty())
      idle_.emplace_back(device_.acquire_workgroup())
          ->assign_dispatch(launch_, *cache_, epoch_, slot_count_++);
    task.group = std::move(idle_.back());
    idle_.pop_back();
  }
  return task;
}

void Dispatch::return_task(Task& task, int64_t op_count) {
  using enum Workgroup::Progress;
  finished_count_ += task.finished_count;
  resident_count_ -= task.finished_count + (task.end - task.next);
  if (task.next < task.end) unstarted_ranges_.emplace(task.next, task.end);
  if (task.end != 0) ops_per_workgroup_ = 1 + op_count / std::max<int64_t>(task.finished_count, 1);
  has_waited_ |= task.progress == waiting;
  if (task.progress == waiting) {
    waiting_.push_back(std::move(task.group));
  } else {
    (task.progress == finished ? idle_ : preempted_).push_back(std::move(task.group));
  }
}

void Dispatch::run_task(Task& task, TimeSlice& slice, int64_t& budget) {
  Workgroup& group = *task.group;
  do {
    if (!std::exchange(task.is_started, false)) {
      group.start_waves(task.next, task.next % device_.spec.cu_count);
      ++task.next;
      budget -= kOpsToStartWave * group.get_wave_count();
    }
    task.progress = group.run_waves(slice, budget);
    if (launch_.counts) {
      const std::lock_guard lock(counts_mutex_);
      counts_by_cu_[group.get_cu()] += std::exchange(group.counts, {});
    }
    if (task.progress != Workgroup::Progress::finished) break;
    ++task.finished_count;
  } while (task.next < task.end && budget > 0);
  slice.deferred_adds.flush_sums();
}

// `lock` is held on entry and on return, but may not be if this throws.
void Dispatch::run_tasks(std::unique_lock<std::mutex>& lock, int64_t& budget) {
  const DefaultFloatEnvironment environment;
  TimeSlice slice(device_);
  while (budget > 0 && !failure_) {
    Task task = take_task(budget);
    if (!task.group) return;
    lock.unlock();
    const int64_t initial_budget = budget;
    const auto run = [&] { run_task(task, slice, budget); };
    // std::ref keeps std::function from allocating.
    task.group->run_with_fault_location(device_, std::ref(run));
    OperationTable::get_instance().clear_upper_state();
    lock.lock();
    return_task(task, initial_budget - budget);
  }
}

bool Dispatch::run_time_slice(bool is_worker) {
  std::unique_lock lock(mutex_);
  if (is_worker && !has_spare_task()) return false;
  if (!is_worker) {
    are_workers_suspended_ = false;
    is_queue_thread_running_ = true;
  }
  ++running_thread_count_;
  int64_t budget = kOpsPerTimeSlice;
  try {
    run_tasks(lock, budget);
  } catch (...) {
    if (!lock.owns_lock()) lock.lock();
    if (!failure_) failure_ = std::current_exception();
  }
  --running_thread_count_;
  if (!is_worker) is_queue_thread_running_ = false;
  return budget != kOpsPerTimeSlice;
}

Counts Dispatch::sum_counts() {
  const std::lock_guard lock(counts_mutex_);
  Counts total{};
  for (const Counts& cu_counts : counts_by_cu_) total += cu_counts;
  return total;
}

}  // namespace kfdsim::sim
