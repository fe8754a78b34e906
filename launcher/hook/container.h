// Mounts the machine into a container that its runtime has created but not yet started.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace kfdsim {

struct Container {
  pid_t pid = 0;
  // As the runtime sees it, before pivot_root.
  std::string root;
  // The container's mount points of the host's /sys.
  std::vector<std::string> host_sysfs_mounts;
};

// The placeholders in the container's /dev/dri select its GPUs. Without /dev/kfd it gets only the
// sysfs tree. The calling process enters the container.
void inject_devices(const Container& container, const std::string& state_directory,
                    const std::string& library);

}  // namespace kfdsim
