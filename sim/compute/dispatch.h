// A launch in progress. Any number of threads run time slices of it.
#pragma once

#include <deque>
#include <exception>
#include <map>
#include <mutex>

#include "sim/compute/device.h"
#include "sim/compute/workgroup.h"

namespace kfdsim::sim {

// Workgroups start in order, and normally run to completion one by one. One that waits is suspended
// so that others can start, up to as many as the GPU holds at once.
class Dispatch {
 public:
  // `launch` has been checked, and the GPU has a target.
  Dispatch(Device& device, const Launch& launch, uint32_t thread_count);
  Dispatch(const Dispatch&) = delete;
  ~Dispatch();

  // Does a bounded amount of work, and returns whether there was any. A worker leaves the last task
  // to the queue thread, which would otherwise only wait for it. Never throws.
  bool run_time_slice(bool is_worker);
  bool has_task_for_worker();
  // Stops workers from taking tasks until the queue thread next calls run_time_slice(false).
  void suspend_workers();
  // Once no thread is running it, rethrows what stopped it: usually a MemoryFault or a WaveError.
  bool is_finished();

  uint64_t count_waves() const { return workgroup_count_ * launch_.count_workgroup_waves(); }
  const Launch& get_launch() const { return launch_; }
  // So far, if the launch asks for them.
  Counts sum_counts();
  // Only after it has finished.
  const std::vector<Counts>& get_counts_by_cu() const { return counts_by_cu_; }

 private:
  // A workgroup to resume, or an idle one and the range of workgroup indices to run in it.
  struct Task {
    std::unique_ptr<Workgroup> group;
    uint64_t next = 0, end = 0;
    bool is_started = false;
    uint64_t finished_count = 0;
    Workgroup::Progress progress = Workgroup::Progress::finished;
  };

  uint64_t count_startable_workgroups() const;
  bool has_spare_task() const;
  Task take_task(int64_t budget);
  void return_task(Task& task, int64_t op_count);
  void run_task(Task& task, TimeSlice& slice, int64_t& budget);
  void run_tasks(std::unique_lock<std::mutex>& lock, int64_t& budget);

  Device& device_;
  const Launch launch_;
  const std::shared_ptr<TranslationCache> cache_;
  const uint64_t epoch_, workgroup_count_, max_resident_count_;
  const uint32_t thread_count_;

  std::mutex mutex_;
  std::map<uint64_t, uint64_t> unstarted_ranges_;
  uint64_t resident_count_ = 0, finished_count_ = 0;  // a task's whole range counts as resident
  std::vector<std::unique_ptr<Workgroup>> idle_, preempted_;
  std::deque<std::unique_ptr<Workgroup>> waiting_;
  uint32_t slot_count_ = 0, running_thread_count_ = 0;
  int64_t ops_per_workgroup_ = INT32_MAX;
  bool has_waited_ = false, resumes_next_ = false, is_queue_thread_running_ = false,
       are_workers_suspended_ = false;
  std::exception_ptr failure_;
  std::mutex counts_mutex_;
  std::vector<Counts> counts_by_cu_;
};

// The number of workgroups of `launch` that the GPU holds at once.
uint64_t count_resident_workgroups(const GpuSpec& gpu, const Launch& launch);

}  // namespace kfdsim::sim
