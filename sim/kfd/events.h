// KFD events, which clients wait for, and which GPU interrupts and exceptions set.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "sim/abi/kfd_queues.h"
#include "sim/memory/storage.h"

namespace kfdsim::sim {

// Has its own mutex, so that waiting and signaling never block the queues.
class Events {
 public:
  // Event ages were added in interface 1.14. Older clients leave that field uninitialized.
  explicit Events(bool has_ages) : has_ages_(has_ages) {}

  // The event page holds a mailbox for each signal event. The client supplies it, or else the
  // driver allocates it.
  bool has_page();
  void adopt_page(std::shared_ptr<Storage> page);
  void* map_event_page(const MapRequest& request);

  void create_event(kfd::CreateEvent& args);
  void destroy_event(uint32_t id);
  void set_event(uint32_t id);
  void reset_event(uint32_t id);
  void wait_for_events(kfd::WaitEvents& args);

  // Sets event `id` if the GPU has written its mailbox, and otherwise all whose mailbox it has.
  void handle_interrupt(uint32_t id);
  void raise_exception(const kfd::MemoryException& exception);
  void raise_exception(const kfd::HwException& exception);

  // For a process whose events belong to the host's driver: set_event() and handle_interrupt() then
  // call `setter`. That driver's exceptions cannot be raised from user space, so an exception
  // aborts the process, as ROCr would.
  void forward_events_to(std::function<void(uint32_t)> setter) {
    foreign_setter_ = std::move(setter);
  }

 private:
  struct Wait;
  struct Event {
    kfd::EventType type;
    bool auto_reset;
    bool signaled = false, destroyed = false;
    uint64_t age = 1;
    kfd::EventData exception{};
    std::list<Wait*> waits;
  };

  const std::shared_ptr<Event>& get_event(uint32_t id);
  Event& get_signal_event(uint32_t id);
  std::atomic_ref<uint64_t> get_mailbox(uint32_t id);
  void clear_mailboxes();
  bool consume_mailbox(uint32_t id, Event& event);
  void raise_exception(kfd::EventType type, const kfd::EventData& exception);
  static void signal_event(Event& event);

  const bool has_ages_;
  std::function<void(uint32_t)> foreign_setter_;
  std::mutex mutex_;
  std::shared_ptr<Storage> page_;
  uint32_t signal_limit_ = 0;
  uint32_t lowest_free_signal_id_ = 1;
  std::map<uint32_t, std::shared_ptr<Event>> events_;
};

}  // namespace kfdsim::sim
