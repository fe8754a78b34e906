// The names in a running machine's state directory, beyond those of control/state/live_state.h.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace kfdsim {

// The socket that `kfdsim ctl` talks to.
inline const std::string kControlSocketName = "control";
// The root of the served tree, or a link to it.
inline const std::string kTreeName = "tree";
// The MountPlan for that tree; see launcher/system/mounts.h.
inline const std::string kMountPlanName = "graft";
// Has a subdirectory for each view, which the view's clients use as their state directory.
inline const std::string kViewsName = "views";

// A FUSE root has two kinds of unlisted entry: a link to the state directory, and this prefix
// followed by the name of a view.
inline const std::string kStateLinkName = ".kfdsim";
inline const std::string kViewPrefix = ".view-";

// A view is the tree with the host's entries added, as some clients see it. Besides these two, a
// list of render minors such as "128,136" names the view of a device cgroup that allows just those.
inline const std::string kFullView = "all";
// Also has the host's entries in /dev/dri, which a container must not see.
inline const std::string kHostView = "host";

inline std::string format_view_name(std::vector<uint32_t> render_minors) {
  std::ranges::sort(render_minors);
  std::string name;
  for (const uint32_t minor : render_minors)
    name += (name.empty() ? "" : ",") + std::to_string(minor);
  return name.empty() ? "0" : name;  // no render node has minor 0
}

// Most of the tree's files, which a second FUSE connection serves from the kernel's caches.
inline const std::string kCachedPath = "sys/devices/virtual/kfd/kfd/topology/nodes";

// Where the preloaded library looks when KFDSIM_STATE is not set.
inline const std::string kDefaultStateDirectory = "/dev/.kfdsim";

}  // namespace kfdsim
