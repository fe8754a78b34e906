#include "sim/memory/unmap_monitor.h"

#include <poll.h>

#include "sim/support/background_thread.h"
#include "sim/support/client_memory.h"
#include "sim/support/userfault_file.h"

namespace kfdsim::sim {
namespace {

// No page is ever write-protected: the registration only enables the events.
bool register_range(const UniqueFd& file, uint64_t start, uint64_t end) {
  return file &&
         send_userfault_ioctl(file, userfault::kRegister, userfault::Register{start, end - start});
}

}  // namespace

UnmapMonitor::~UnmapMonitor() {
  is_stopping_ = true;
  if (wakeup_page_ != nullptr) free_pages(wakeup_page_, kPageBytes);
  if (reader_.joinable()) reader_.join();
}

void UnmapMonitor::start_reader() {
  using namespace userfault;
  for (const uint64_t features :
       {kProtectAnyMapping | kProtectSharedMemory, +kProtectSharedMemory, uint64_t{0}}) {
    if (!file_) file_ = open_userfault_file(kUnmapEvents | features);
  }
  if (!file_) return;
  wakeup_page_ = allocate_pages(kPageBytes);
  const auto address = reinterpret_cast<uint64_t>(wakeup_page_);
  try {
    check_or_throw_errno(register_range(file_, address, address + kPageBytes));
    reader_ = start_background_thread("kfdsim-unmap", [this] { read_kernel_events(); });
  } catch (const std::exception&) {
    // Without a reader, unmapping a registered range would block forever.
    file_.reset();
  }
}

// The kernel blocks the unmapping thread until its event is read. The flag is set and the log is
// locked before that, so whatever the thread does next sees the event.
void UnmapMonitor::read_kernel_events() {
  for (pollfd request{file_.get(), POLLIN};;) {
    if (::poll(&request, 1, -1) < 0) continue;
    if ((request.revents & POLLIN) == 0) break;  // the client closed the descriptor
    const std::lock_guard lock(log_mutex_);
    has_events_ = true;
    userfault::Message message{};
    if (::syscall(SYS_read, request.fd, &message, sizeof message) != sizeof message) continue;
    if (message.event != userfault::Message::kUnmap) continue;
    if (is_stopping_ && message.start == reinterpret_cast<uint64_t>(wakeup_page_)) break;
    append_event({message.start, message.end, false});
  }
  is_complete_ = false;
}

void UnmapMonitor::append_event(UnmapEvent event) {
  try {
    events_.push_back(event);
    has_events_ = true;
  } catch (const std::bad_alloc&) {
    is_complete_ = false;
  }
}

void UnmapMonitor::record_event(UnmapEvent event) {
  const std::lock_guard lock(log_mutex_);
  append_event(event);
}

void UnmapMonitor::watch_range(uint64_t start, uint64_t end) {
  if (!is_watching_) {
    // A later allocation could land in a range that the client has just unmapped in order to reuse.
    constexpr size_t kInitialCapacity = 65536;
    events_.reserve(kInitialCapacity);
    taken_events_.reserve(kInitialCapacity);
    start_reader();
    is_watching_ = true;
  }
  if (!register_range(file_, start, end)) is_complete_ = false;
}

bool UnmapMonitor::unregister_range(uint64_t start, uint64_t end) {
  if (!send_userfault_ioctl(file_, userfault::kUnregister, userfault::Range{start, end - start}))
    return false;
  is_complete_ = false;
  return true;
}

void UnmapMonitor::wait_for_pending_events() {
  if (!is_watching_) return;
  call_mutex_.lock();
  call_mutex_.unlock();
  // While an event is unread, this ioctl fails with EAGAIN before it validates its arguments.
  while (file_ && !send_userfault_ioctl(file_, userfault::kProtect, userfault::Protect{}) &&
         errno == EAGAIN) {
    std::this_thread::yield();
  }
}

std::span<const UnmapEvent> UnmapMonitor::take_events() {
  taken_events_.clear();
  const std::lock_guard lock(log_mutex_);
  taken_events_.swap(events_);
  has_events_ = false;
  return taken_events_;
}

}  // namespace kfdsim::sim
