#include "sim/kfd/scheduler.h"

#include <sys/prctl.h>

#include <algorithm>

#include <utility>

#include "sim/support/background_thread.h"
#include "sim/support/clock.h"

namespace kfdsim::sim {
namespace {

using std::chrono::nanoseconds;
using namespace std::chrono_literals;

// How long the thread busy-polls after the last packet. It never calls sched_yield(), which costs a
// whole time slice on a loaded host.
constexpr nanoseconds kSpinDuration = 50us;
// The number of idle passes before the thread starts reading the clock.
constexpr uint32_t kUntimedPassCount = 64;
constexpr nanoseconds kMaxSleep = 800us;
// The timeout of a doorbell wait, which bounds the latency of live changes.
constexpr auto kDoorbellWaitTimeout = 20ms;

void relax_cpu() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

}  // namespace

Scheduler::~Scheduler() {
  if (!thread_.joinable()) return;
  stopping_ = true;
  live_.wake_waiters();
  thread_.join();
}

void Scheduler::wake_thread() {
  if (thread_.joinable()) return live_.wake_waiters();
  thread_ = start_background_thread("kfdsim", [this] { run_thread(); });
}

void Scheduler::lock() {
  ++waiting_;
  mutex_.lock();
  --waiting_;
  ++admitted_;
  workers_.pause_workers();
}

void Scheduler::unlock() {
  workers_.resume_workers();
  mutex_.unlock();
}

// Waits for one caller only, so that a stream of ioctls cannot starve the queues.
void Scheduler::yield_lock(std::unique_lock<std::mutex>& lock) {
  const uint32_t admitted = admitted_;
  lock.unlock();
  const uint64_t start_ns = read_clock_ns();
  while (admitted_ == admitted) {
    if (nanoseconds(read_clock_ns() - start_ns) > kSpinDuration)
      std::this_thread::sleep_for(kSpinDuration);
  }
  lock.lock();
}

// Returns false on a timeout. The doorbells are write-protected here, so no packet may run: one
// that wrote a doorbell would deadlock this thread.
bool Scheduler::wait_for_doorbell(std::unique_lock<std::mutex>& lock) {
  const bool is_signaled_by_doorbell = !work_.is_waiting_for_doorbell();
  lock.unlock();
  const bool has_work = is_signaled_by_doorbell || doorbells_.wait_for_store(kDoorbellWaitTimeout);
  doorbells_.disable_protection();
  lock.lock();
  return has_work;
}

void Scheduler::run_thread() {
  ::prctl(PR_SET_TIMERSLACK, 1);
  while (!stopping_) {
    std::unique_lock lock(mutex_);
    try {
      poll_queues(lock);
    } catch (...) {
      if (!lock.owns_lock()) lock.lock();
      work_.fail_all_queues();
      lock.unlock();
      // The failure may persist.
      std::this_thread::sleep_for(kDoorbellWaitTimeout);
    }
  }
}

// Returns when the scheduler is destroyed.
void Scheduler::poll_queues(std::unique_lock<std::mutex>& lock) {
  uint32_t seen_changes = live_.get_change_count() - 1;
  uint32_t empty_passes = 0;
  uint64_t idle_since_ns = 0;
  for (;;) {
    const uint32_t changes = live_.get_change_count();
    if (stopping_) return;
    if (std::exchange(seen_changes, changes) != changes) work_.apply_live_changes();
    if (waiting_ != 0) yield_lock(lock);
    if (work_.run_queues(changes)) {
      empty_passes = 0;
      continue;
    }
    if (empty_passes < kUntimedPassCount) {
      if (++empty_passes == kUntimedPassCount) idle_since_ns = read_clock_ns();
      relax_cpu();
      continue;
    }
    const nanoseconds idle(read_clock_ns() - idle_since_ns);
    if (idle < kSpinDuration) continue;
    const bool has_queues = work_.has_queues();
    if (has_queues && idle / 4 > kMaxSleep && work_.is_waiting_for_doorbell() &&
        doorbells_.enable_protection()) {
      if (wait_for_doorbell(lock)) empty_passes = 0;
      continue;
    }
    lock.unlock();
    if (!has_queues) {
      live_.wait_for_change(changes, 1h);
    } else {
      std::this_thread::sleep_for(std::min(idle / 4, kMaxSleep));
    }
    lock.lock();
  }
}

}  // namespace kfdsim::sim
