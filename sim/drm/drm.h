// The ioctls of /dev/dri/*.
#pragma once

#include <functional>

#include "sim/abi/drm.h"
#include "sim/drm/sync_objects.h"
#include "sim/ioctl/ioctl_table.h"

namespace kfdsim::fb {
struct KfdDeviceInfoT;
struct DrmDeviceT;
}  // namespace kfdsim::fb

namespace kfdsim::sim {

class Process;

// The context of one DRM ioctl.
struct DrmCall {
  std::function<Process&()> process;  // creates the KFD process, which queries do not need
  const Snapshot& snapshot;
  LiveState& live;
  SyncObjects& sync_objects;
  int fd;
  uint32_t minor;
};

// Returns the errno value, or 0.
int handle_drm_ioctl(DrmCall call, Ioctl ioctl);

// Returns null if the node `minor` belongs to a driver other than amdgpu.
const fb::DrmDeviceT* find_amdgpu_device(const fb::MachineT& machine, uint32_t minor);

// True for an APU whose VRAM allocations come from system memory.
bool has_vram_in_gtt(const fb::KfdDeviceInfoT& card);

// The two ioctls that depend only on the Machine.
void handle_version(DrmCall& call, drm::Version& args);
void handle_info(DrmCall& call, drm::Info& args);

}  // namespace kfdsim::sim
