// The host's entries in the directories that a tree shares with it, excluding its AMD GPUs.
#pragma once

#include "common/tree.h"
#include "launcher/system/mounts.h"

namespace kfdsim {

struct HostEntries {
  // The host's links, and an empty mount point for each of its other entries.
  Tree placeholders;
  MountPlan plan;
};
HostEntries find_host_entries(const Tree& tree);

// For the preload mode: each placeholder is a link to the host's entry.
Tree link_host_entries(const Tree& tree);

}  // namespace kfdsim
