// Worker threads, which run large dispatches together with the queue thread.
#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace kfdsim::sim {

class Dispatch;

class WorkerPool {
 public:
  // `thread_count` includes the queue thread. With 0, there is one for each core that the process
  // may use.
  explicit WorkerPool(uint32_t thread_count);
  ~WorkerPool();

  uint32_t get_thread_count() const { return thread_count_; }
  // Starts the threads if necessary. They inherit the caller's signal mask.
  void offer_dispatch(const std::shared_ptr<Dispatch>& dispatch);

  // Between these, no worker touches a dispatch or GPU memory.
  void pause_workers();
  void resume_workers();

 private:
  void run_worker();
  std::shared_ptr<Dispatch> find_next_dispatch();

  const uint32_t thread_count_;
  std::mutex mutex_;  // taken before a dispatch's
  std::condition_variable work_available_, all_idle_;
  std::deque<std::weak_ptr<Dispatch>> offered_;
  uint32_t running_count_ = 0;
  int queue_core_ = -1;
  bool paused_ = false, stopping_ = false;
  std::vector<std::thread> workers_;
};

}  // namespace kfdsim::sim
