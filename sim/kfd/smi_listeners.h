// The file descriptors that AMDKFD_IOC_SMI_EVENTS returns.
#pragma once

#include <sys/socket.h>

#include <cerrno>
#include <format>
#include <vector>

#include "common/unique_fd.h"
#include "control/state/live_state.h"
#include "sim/support/report.h"

namespace kfdsim::sim {

// Each is one end of a socket pair. The client writes a 64-bit mask of events to it and reads
// lines of text, without any help from the library.
class SmiListeners {
 public:
  int add_listener(uint32_t gpu_id) {
    std::erase_if(listeners_, [](Listener& listener) { return !listener.read_mask(); });
    int ends[2];
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0) {
      throw_errno(errno);
    }
    listeners_.push_back({gpu_id, UniqueFd(ends[0])});
    return ends[1];
  }

  void deliver_event(const DeviceEvent& event) {
    const std::string line = std::format("{:x} {}\n", event.code, event.text);
    for (Listener& listener : listeners_) {
      if (listener.gpu_id == event.gpu_id && listener.read_mask() &&
          listener.is_subscribed(event.code)) {
        ::send(listener.socket.get(), line.data(), line.size(), MSG_NOSIGNAL);
      }
    }
  }

 private:
  struct Listener {
    uint32_t gpu_id;
    UniqueFd socket;
    uint64_t mask = 0;

    bool is_subscribed(uint32_t event) const {
      return event - 1 < 64 && (mask >> (event - 1) & 1) != 0;
    }

    // False once the client has closed its end.
    bool read_mask() {
      ssize_t count = 0;
      // NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): the socket never blocks
      while ((count = ::recv(socket.get(), &mask, sizeof mask, 0)) > 0) {
      }
      return count < 0 && errno == EAGAIN;
    }
  };

  std::vector<Listener> listeners_;
};

}  // namespace kfdsim::sim
