// Makes a Kubernetes node an AMD GPU node, for as long as this process runs.
#pragma once

#include <string>

#include "schemas/machine.h"

namespace kfdsim {

struct NodeOptions {
  // Seeds the ids that must differ between nodes.
  std::string name;
  // The mount point of the host's /dev and of the two paths below.
  std::string host_root;
  // Paths on the host.
  std::string directory;
  std::string runtime;
};

// Adds placeholder devices to the host's /dev for the device plugin, and mounts a wrapper over the
// host's runtime. Both are undone on return. The host's /sys is not modified.
void serve_node(const Machine& machine, const NodeOptions& options);

}  // namespace kfdsim
