// The entry points of the simulated driver, which runs inside the client's process.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "common/device_marker.h"
#include "sim/drm/sync_objects.h"
#include "sim/ioctl/ioctl_table.h"
#include "sim/machine/machine_view.h"
#include "sim/memory/storage.h"
#include "sim/memory/unmap_monitor.h"

namespace kfdsim::sim {

class HostDriver;
class Process;

// The file operations of the device nodes. `fd` must have the marker of `device`. Failures throw
// std::system_error with the driver's errno value.
class Simulator {
 public:
  Simulator(const std::string& state_directory, std::string_view visible);
  ~Simulator();

  void handle_open(DeviceNumber device, int fd);
  // Returns the errno value, or 0.
  int handle_ioctl(DeviceNumber device, int fd, Ioctl ioctl);
  void* handle_mmap(DeviceNumber device, int fd, const MapRequest& request);

  MachineView& get_view() { return view_; }
  UnmapMonitor& get_unmap_monitor() { return unmap_monitor_; }
  // Creates the process state on first use.
  Process& get_process();

  // A forked child inherits no GPU state: it calls close_descriptors() and creates a new Simulator.
  void lock_for_fork();
  void unlock_after_fork();
  void close_descriptors();

 private:
  MachineView view_;
  UnmapMonitor unmap_monitor_;
  SyncObjects sync_objects_;
  std::mutex process_creation_;       // first in the lock order
  std::unique_ptr<HostDriver> host_;  // null unless the machine has keep_host_gpus
  std::unique_ptr<Process> process_;
};

}  // namespace kfdsim::sim
