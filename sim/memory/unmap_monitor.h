// Detects when the client unmaps memory that a GPU may access, as the driver's MMU notifiers do.
//
// There are two sources of events. A userfaultfd reports every unmapping of a watched range,
// including those inside libc and by direct system calls. The wrappers of mmap(), munmap() and
// mremap() report their calls too, which covers hosts that deny userfaultfd().
//
// The unmapping thread may hold its allocator's lock. Recording an event therefore neither calls
// malloc() nor waits for the scheduler; the scheduler applies the events before the next packet.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "common/unique_fd.h"
#include "sim/support/page_allocator.h"

namespace kfdsim::sim {

struct UnmapEvent {
  uint64_t start, end;
  bool is_replaced;  // true if the same call mapped other pages there
};

class UnmapMonitor {
 public:
  ~UnmapMonitor();

  // These are thread-safe.
  bool is_watching() const { return is_watching_; }
  bool has_events() const { return has_events_; }
  // False if events can be missing for calls that bypassed the wrappers.
  bool is_complete() const { return is_complete_; }
  void record_event(UnmapEvent event);
  // A wrapper holds this across its system call and record_event().
  std::mutex& get_call_mutex() { return call_mutex_; }
  // Watching part of a mapping splits it, and mremap() rejects a range that spans several
  // mappings. This undoes the split. Returns false if it changed nothing.
  bool unregister_range(uint64_t start, uint64_t end);

  // These require the scheduler's lock.
  void watch_range(uint64_t start, uint64_t end);
  // Waits for the events of unmappings that have already taken effect. Another thread can have
  // reused those addresses, and a late event would remove the attributes of the new memory.
  void wait_for_pending_events();
  // The result is valid until the next call.
  std::span<const UnmapEvent> take_events();

  // In a forked child, which inherits neither the thread nor the registrations.
  void close_descriptor() { file_.reset(); }

 private:
  using EventLog = std::vector<UnmapEvent, PageAllocator<UnmapEvent>>;

  void start_reader();
  void read_kernel_events();
  void append_event(UnmapEvent event);

  std::mutex call_mutex_, log_mutex_;  // locked in this order
  EventLog events_, taken_events_;
  std::atomic<bool> is_watching_ = false, has_events_ = false, is_complete_ = true,
                    is_stopping_ = false;
  UniqueFd file_;
  // A watched page that the destructor unmaps to wake the reader.
  void* wakeup_page_ = nullptr;
  std::thread reader_;
};

}  // namespace kfdsim::sim
