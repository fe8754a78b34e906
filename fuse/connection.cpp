#include "fuse/connection.h"

#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>

#include <array>
#include <chrono>
#include <format>

#include "common/error.h"

namespace kfdsim {
namespace {

// A client's next request usually arrives within this time, and waking a sleeping thread on another
// core costs several times more than handling a request.
constexpr std::chrono::microseconds kSpinTime(100);

fuse_session* create_session(Filesystem& filesystem) {
  std::string program = "kfdsim";
  std::string options = "-ofsname=kfdsim,subtype=kfdsim";
  if (::geteuid() == 0) options += ",allow_other";
  if (filesystem.caching == Caching::cached) options += ",ro";
  std::array<char*, 2> argv = {program.data(), options.data()};
  fuse_args arguments = FUSE_ARGS_INIT(static_cast<int>(argv.size()), argv.data());
  fuse_session* session = fuse_session_new(&arguments, &get_filesystem_operations(),
                                           sizeof(fuse_lowlevel_ops), &filesystem);
  fuse_opt_free_args(&arguments);
  if (session == nullptr) throw_error("fuse_session_new failed");
  return session;
}

}  // namespace

Connection::Connection(Filesystem filesystem, UniqueFd device, const std::string& path,
                       std::function<void()> on_end)
    : filesystem_(std::move(filesystem)),
      session_(create_session(filesystem_), fuse_session_destroy),
      stop_(::eventfd(0, EFD_CLOEXEC)) {
  const std::string target = device ? std::format("/dev/fd/{}", device.release()) : path;
  if (fuse_session_mount(session_.get(), target.c_str()) != 0) {
    throw_error(
        "cannot mount {}, which needs /dev/fuse; 'kfdsim generate' writes the tree without FUSE",
        path);
  }
  ::fcntl(fuse_session_fd(session_.get()), F_SETFL, O_NONBLOCK);
  thread_ = std::thread([this, on_end = std::move(on_end)] { handle_requests(on_end); });
}

Connection::~Connection() {
  ::eventfd_write(stop_.get(), 1);
  thread_.join();
  // Closes the device first, so that no client stays blocked on a reply.
  fuse_session_unmount(session_.get());
}

void Connection::handle_requests(const std::function<void()>& on_end) {
  using Clock = std::chrono::steady_clock;
  const int device = fuse_session_fd(session_.get());
  std::vector<char> buffer(2 * kMaxWriteBytes);
  std::array<pollfd, 2> sources = {{{device, POLLIN}, {stop_.get(), POLLIN}}};
  for (Clock::time_point last_request; sources[1].revents == 0;) {
    const ssize_t size = ::read(device, buffer.data(), buffer.size());
    if (size > 0) {
      const fuse_buf request = {.size = static_cast<size_t>(size),
                                .flags = static_cast<fuse_buf_flags>(0),
                                .mem = buffer.data()};
      fuse_session_process_buf(session_.get(), &request);
      last_request = Clock::now();
    } else if (errno != EAGAIN && errno != EINTR && errno != ENOENT) {
      return on_end();
    } else if (Clock::now() - last_request < kSpinTime) {
      ::sched_yield();
    } else {
      ::poll(sources.data(), sources.size(), -1);
    }
  }
}

void Connection::invalidate_caches() {
  auto lock = filesystem_.views.acquire_lock();
  const std::vector<Invalidation> invalidations = filesystem_.inodes.take_invalidations();
  lock.unlock();
  for (const auto& [inode, name] : invalidations) {
    if (name.empty()) {
      fuse_lowlevel_notify_inval_inode(session_.get(), inode, 0, 0);
    } else {
      fuse_lowlevel_notify_inval_entry(session_.get(), inode, name.data(), name.size());
    }
  }
}

}  // namespace kfdsim
