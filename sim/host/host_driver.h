// Multiplexes one /dev/kfd between the host's real driver and the simulated one.
#pragma once

#include <map>
#include <mutex>

#include "common/unique_fd.h"
#include "sim/kfd/process.h"

namespace kfdsim::sim {

// Routes each ioctl by its gpu_id or queue id. One that has no simulated id goes to the real driver
// unchanged. Events therefore belong to the real driver, and simulated interrupts set them there.
class HostDriver {
 public:
  // Opens the real /dev/kfd.
  explicit HostDriver(Process& simulated);

  // Returns the errno value, or 0.
  int handle_ioctl(Ioctl request);
  void* handle_mmap(const MapRequest& request);
  void close_descriptor() { real_.reset(); }

 private:
  enum class Owner : uint8_t { real, simulated };

  // Both drivers' GPUs may use it. The driver that does not own it sees it as a user pointer.
  struct SystemBuffer {
    uint64_t address, cpu_address, bytes;
    uint32_t flags;
    uint64_t other_handle = 0;
  };

  Owner get_owner(uint32_t gpu_id) const;
  int send_ioctl(Owner driver, Ioctl request);
  template <typename Args>
  int send_ioctl(Owner driver, uint32_t command, Args& args) {
    return send_ioctl(driver, {command, reinterpret_cast<uint64_t>(&args)});
  }

  int list_apertures(Ioctl request);
  int list_apertures_new(Ioctl request);
  int create_queue(Ioctl request);
  int change_queue(Ioctl request, size_t id_offset);
  int allocate_buffer(Ioctl request);
  int free_buffer(Ioctl request);
  int change_mappings(Ioctl request);
  int share_buffer(SystemBuffer& buffer, uint32_t gpu_id);
  int handle_svm(Ioctl request);
  int set_xnack_mode(Ioctl request);
  int enable_runtime(Ioctl request);

  Process& simulated_;
  UniqueFd real_;
  std::mutex buffers_mutex_;  // locked before the scheduler
  std::map<uint64_t, SystemBuffer> system_buffers_;
};

// Replaces `fd` with a descriptor of the host's device at `path`, which bypasses the simulator.
void reopen_on_host(int fd, const std::string& path);

}  // namespace kfdsim::sim
