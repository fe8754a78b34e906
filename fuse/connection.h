// One FUSE connection, and the thread that handles its requests.
#pragma once

#include <thread>

#include "common/unique_fd.h"
#include "fuse/operations.h"

namespace kfdsim {

class Connection {
 public:
  // Serves `device` if it is valid; it must come from mount_fuse_device(). Otherwise mounts at
  // `path`, through fusermount3 if necessary. Calls `on_end` if the kernel closes the connection.
  Connection(Filesystem filesystem, UniqueFd device, const std::string& path,
             std::function<void()> on_end);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // Invalidates the kernel's caches after a change. It waits for requests in progress, so the
  // request thread must not call it.
  void invalidate_caches();

 private:
  void handle_requests(const std::function<void()>& on_end);

  Filesystem filesystem_;
  std::unique_ptr<fuse_session, void (*)(fuse_session*)> session_;
  UniqueFd stop_;
  std::thread thread_;
};

}  // namespace kfdsim
