// fuse/ serves a machine's tree and changes the machine while it runs.
#pragma once

#include <expected>
#include <functional>
#include <memory>
#include <string>

#include "common/unique_fd.h"
#include "control/controller.h"
#include "fuse/inodes.h"
#include "fuse/trace_writer.h"

namespace kfdsim {

// Mounts a connection that has no server yet, which requires CAP_SYS_ADMIN in this mount namespace.
// The error is an errno.
std::expected<UniqueFd, int> mount_fuse_device(const std::string& path, Caching caching);

struct ServerOptions {
  // The host's entries of the directories that the tree shares with it.
  Tree host;
  // The machine's tree, where the caller has generated it already and will use kHostView.
  // It is moved from.
  Tree* tree = nullptr;
  // Either a mount point, or two connections from mount_fuse_device().
  std::string mount_point;
  UniqueFd live_device;
  UniqueFd cached_device;
  // The state directory's path for clients.
  std::string state_link;
  // Optional. Receives a line for each open and each failed lookup.
  std::unique_ptr<TraceWriter> trace;
};

// Serves until the tree is unmounted or the controller stops.
void serve_tree(Controller& controller, ServerOptions options, const std::function<void()>& ready);

}  // namespace kfdsim
