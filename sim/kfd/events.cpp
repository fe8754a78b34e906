#include "sim/kfd/events.h"

#include <algorithm>
#include <cstdlib>

#include "common/futex.h"
#include "sim/abi/kfd_process.h"
#include "sim/support/client_memory.h"
#include "sim/support/clock.h"

namespace kfdsim::sim {
namespace {

constexpr uint64_t kEmptyMailbox = ~uint64_t{0};
constexpr uint32_t kFirstNonSignalId = 1U << 30;
// The number of usable mailboxes in the driver's own event page, until the client maps it.
constexpr uint32_t kUnmappedSignalLimit = 256;

bool has_mailbox(kfd::EventType type) {
  return type == kfd::EventType::signal || type == kfd::EventType::debug;
}

}  // namespace

// The state of one WAIT_EVENTS call. It is constructed and destroyed with `mutex_` locked.
struct Events::Wait {
  struct Entry {
    std::shared_ptr<Event> event;
    bool was_ready, uses_age;
    uint64_t age_at_start;

    bool is_ready() const { return was_ready || event->age != age_at_start; }
  };

  std::vector<Entry> entries;
  std::atomic<uint32_t> wakeups = 0;

  ~Wait() {
    for (const Entry& entry : entries) entry.event->waits.remove(this);
  }

  void add_event(const std::shared_ptr<Event>& event, uint64_t last_age) {
    const bool uses_age = event->type == kfd::EventType::signal && last_age != 0;
    const bool ready = event->signaled || (uses_age && event->age != last_age);
    if (event->auto_reset) event->signaled = false;
    entries.push_back({event, ready, uses_age, event->age});
    if (!ready) event->waits.push_back(this);
  }

  bool is_complete(bool all) const {
    for (const Entry& entry : entries) check_or_throw_errno(!entry.event->destroyed, EIO);
    return all || entries.empty() ? std::ranges::all_of(entries, &Entry::is_ready)
                                  : std::ranges::any_of(entries, &Entry::is_ready);
  }

  void write_results(uint64_t address) const {
    for (const Entry& entry : entries) {
      const Event& event = *entry.event;
      if (entry.is_ready()) {
        if (event.type == kfd::EventType::memory)
          write_client_value(address, event.exception.memory);
        if (event.type == kfd::EventType::hw_exception) {
          write_client_value(address, event.exception.hardware);
        }
        if (entry.uses_age) write_client_value(address, event.age);
      }
      address += sizeof(kfd::EventData);
    }
  }
};

const std::shared_ptr<Events::Event>& Events::get_event(uint32_t id) {
  const auto found = events_.find(id);
  check_or_throw_errno(found != events_.end());
  return found->second;
}

Events::Event& Events::get_signal_event(uint32_t id) {
  Event& event = *get_event(id);
  check_or_throw_errno(event.type == kfd::EventType::signal);
  return event;
}

std::atomic_ref<uint64_t> Events::get_mailbox(uint32_t id) {
  return std::atomic_ref(reinterpret_cast<uint64_t*>(page_->get_data())[id]);
}

void Events::clear_mailboxes() {
  for (uint32_t id = 0; id < kfd::kSignalEventLimit; ++id) {
    get_mailbox(id).store(kEmptyMailbox, std::memory_order_relaxed);
  }
}

bool Events::has_page() {
  const std::lock_guard lock(mutex_);
  return page_ != nullptr;
}

void Events::adopt_page(std::shared_ptr<Storage> page) {
  const std::lock_guard lock(mutex_);
  page_ = std::move(page);
  signal_limit_ = kfd::kSignalEventLimit;
  clear_mailboxes();
}

void* Events::map_event_page(const MapRequest& request) {
  const std::lock_guard lock(mutex_);
  check_or_throw_errno(page_ && request.bytes <= kfd::kSignalEventLimit * sizeof(uint64_t));
  void* address = page_->map_to_cpu(request);
  signal_limit_ = align_up(request.bytes) / sizeof(uint64_t);
  return address;
}

void Events::create_event(kfd::CreateEvent& args) {
  const std::lock_guard lock(mutex_);
  const bool is_signal = has_mailbox(args.event_type);
  uint32_t id = is_signal ? lowest_free_signal_id_ : kFirstNonSignalId;
  while (events_.contains(id)) ++id;
  args.event_page_offset = 0;
  if (is_signal) {
    if (!page_) {
      page_ = Storage::create_private(kfd::kSignalEventLimit * sizeof(uint64_t));
      signal_limit_ = kUnmappedSignalLimit;
      clear_mailboxes();
    }
    check_or_throw_errno(id < signal_limit_, ENOSPC);
    lowest_free_signal_id_ = id + 1;
    get_mailbox(id) = kEmptyMailbox;
    args.event_page_offset = kfd::make_map_offset(kfd::MapKind::events);
    args.event_slot_index = id;
  }
  events_[id] = std::make_shared<Event>(Event{args.event_type, args.auto_reset != 0});
  args.event_id = args.event_trigger_data = id;
}

void Events::destroy_event(uint32_t id) {
  const std::lock_guard lock(mutex_);
  Event& event = *get_event(id);
  event.destroyed = true;
  signal_event(event);
  events_.erase(id);
  lowest_free_signal_id_ = std::min(lowest_free_signal_id_, id);
}

void Events::signal_event(Event& event) {
  event.signaled = !event.auto_reset || event.waits.empty();
  ++event.age;
  for (Wait* wait : event.waits) increment_and_wake_futex(wait->wakeups);
}

void Events::set_event(uint32_t id) {
  if (foreign_setter_) return foreign_setter_(id);
  const std::lock_guard lock(mutex_);
  signal_event(get_signal_event(id));
}

void Events::reset_event(uint32_t id) {
  const std::lock_guard lock(mutex_);
  get_signal_event(id).signaled = false;
}

void Events::wait_for_events(kfd::WaitEvents& args) {
  using std::chrono::nanoseconds;
  args.wait_result = kfd::WaitEvents::failed;
  const auto requested = read_client_array<kfd::EventData>(args.events_ptr, args.num_events);
  const uint64_t deadline_ns = args.timeout_ms == kfd::WaitEvents::kInfiniteTimeout
                                   ? INT64_MAX
                                   : read_clock_ns() + uint64_t{args.timeout_ms} * 1'000'000;
  std::unique_lock lock(mutex_);
  Wait wait;
  for (const kfd::EventData& data : requested) {
    wait.add_event(get_event(data.event_id), has_ages_ ? data.last_event_age : 0);
  }
  while (!wait.is_complete(args.wait_for_all != 0)) {
    const uint64_t now_ns = read_clock_ns();
    if (now_ns >= deadline_ns) {
      args.wait_result = kfd::WaitEvents::timed_out;
      return;
    }
    const uint32_t seen = wait.wakeups;
    lock.unlock();
    wait_on_futex(wait.wakeups, seen, nanoseconds(deadline_ns - now_ns));
    lock.lock();
  }
  wait.write_results(args.events_ptr);
  args.wait_result = kfd::WaitEvents::complete;
}

bool Events::consume_mailbox(uint32_t id, Event& event) {
  if (!has_mailbox(event.type) || get_mailbox(id).load() == kEmptyMailbox) return false;
  get_mailbox(id).store(kEmptyMailbox, std::memory_order_relaxed);
  signal_event(event);
  return true;
}

void Events::handle_interrupt(uint32_t id) {
  if (foreign_setter_) return foreign_setter_(id);
  const std::lock_guard lock(mutex_);
  const auto found = events_.find(id);
  if (found != events_.end() && consume_mailbox(id, *found->second)) return;
  for (const auto& [other_id, event] : events_) consume_mailbox(other_id, *event);
}

void Events::raise_exception(kfd::EventType type, const kfd::EventData& exception) {
  if (foreign_setter_) {
    log_warning(
        "aborting: with keep_host_gpus, the host's driver cannot report a simulated GPU's "
        "exception");
    std::abort();
  }
  const std::lock_guard lock(mutex_);
  for (const auto& [_, event] : events_) {
    if (event->type != type) continue;
    event->exception = exception;
    signal_event(*event);
  }
}

void Events::raise_exception(const kfd::MemoryException& exception) {
  raise_exception(kfd::EventType::memory, {.memory = exception});
}

void Events::raise_exception(const kfd::HwException& exception) {
  raise_exception(kfd::EventType::hw_exception, {.hardware = exception});
}

}  // namespace kfdsim::sim
