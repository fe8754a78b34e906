// The thread that runs the queues of all of a process's GPUs, and the lock that it shares with
// ioctls.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <thread>

#include "control/state/live_state.h"
#include "sim/compute/worker_pool.h"
#include "sim/kfd/doorbell_watch.h"

namespace kfdsim::sim {

// A doorbell write is a plain store, so the thread polls. It busy-polls for kSpinDuration after the
// last packet, backs off to kMaxSleep, and then blocks in DoorbellWatch.
class Scheduler {
 public:
  // Called with the lock held.
  struct Work {
    virtual ~Work() = default;
    virtual bool has_queues() const = 0;
    virtual bool is_waiting_for_doorbell() const = 0;
    // Returns false if no queue made progress.
    virtual bool run_queues(uint32_t seen_changes) = 0;
    virtual void apply_live_changes() = 0;
    // Called inside a catch block, if one of the other methods has thrown.
    virtual void fail_all_queues() = 0;
  };

  Scheduler(Work& work, WorkerPool& workers, DoorbellWatch& doorbells, LiveState& live)
      : work_(work), workers_(workers), doorbells_(doorbells), live_(live) {}
  ~Scheduler();

  // Starts the thread, or wakes it. Requires the lock.
  void wake_thread();

  // The thread holds the mutex while it polls, and releases it for callers of lock(). The compute
  // workers are paused until unlock().
  void lock();
  void unlock();

 private:
  void run_thread();
  void poll_queues(std::unique_lock<std::mutex>& lock);
  bool wait_for_doorbell(std::unique_lock<std::mutex>& lock);
  void yield_lock(std::unique_lock<std::mutex>& lock);

  Work& work_;
  WorkerPool& workers_;
  DoorbellWatch& doorbells_;
  LiveState& live_;
  std::mutex mutex_;
  std::atomic<uint32_t> waiting_ = 0, admitted_ = 0;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace kfdsim::sim
