#include "sim/compute/worker_pool.h"

#include <sched.h>
#include <sys/prctl.h>

#include "sim/compute/dispatch.h"

namespace kfdsim::sim {
namespace {

// The process's, not those in sysfs, which may describe a simulated host.
uint32_t count_usable_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

// A client that waits for a kernel usually spins. Linux then sees three busy threads on two cores,
// and may leave both of ours on one.
void migrate_from_core(int core) {
  cpu_set_t allowed;
  if (::sched_getcpu() != core || ::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(core, &others);
  if (::sched_setaffinity(0, sizeof others, &others) == 0)
    ::sched_setaffinity(0, sizeof allowed, &allowed);
}

}  // namespace

WorkerPool::WorkerPool(uint32_t thread_count)
    : thread_count_(thread_count != 0 ? thread_count : count_usable_cores()) {}

WorkerPool::~WorkerPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  work_available_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void WorkerPool::offer_dispatch(const std::shared_ptr<Dispatch>& dispatch) {
  if (thread_count_ == 1 || !dispatch->has_task_for_worker()) return;
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(offered_,
                  [&](const auto& entry) { return entry.expired() || entry.lock() == dispatch; });
    offered_.push_back(dispatch);
    queue_core_ = ::sched_getcpu();
    try {
      while (workers_.size() + 1 < thread_count_) workers_.emplace_back([this] { run_worker(); });
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): run with fewer threads
    }
  }
  work_available_.notify_all();
}

void WorkerPool::pause_workers() {
  std::unique_lock lock(mutex_);
  paused_ = true;
  all_idle_.wait(lock, [&] { return running_count_ == 0; });
}

// Each queue offers its dispatch again after its next time slice.
void WorkerPool::resume_workers() {
  const std::lock_guard lock(mutex_);
  paused_ = false;
}

std::shared_ptr<Dispatch> WorkerPool::find_next_dispatch() {
  for (; !paused_ && !offered_.empty(); offered_.pop_front()) {
    std::shared_ptr<Dispatch> dispatch = offered_.front().lock();
    if (dispatch && dispatch->has_task_for_worker()) return dispatch;
  }
  return nullptr;
}

void WorkerPool::run_worker() {
  ::prctl(PR_SET_NAME, "kfdsim-compute");
  const bool has_own_core = thread_count_ <= count_usable_cores();
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    std::shared_ptr<Dispatch> dispatch = find_next_dispatch();
    if (!dispatch) {
      work_available_.wait(lock);
      continue;
    }
    ++running_count_;
    const int queue_core = queue_core_;
    lock.unlock();
    if (has_own_core) migrate_from_core(queue_core);
    std::exchange(dispatch, nullptr)->run_time_slice(true);
    lock.lock();
    if (--running_count_ == 0 && paused_) all_idle_.notify_all();
  }
}

}  // namespace kfdsim::sim
