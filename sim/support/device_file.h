// An open /dev/kfd or DRM node.
#pragma once

#include <unistd.h>

#include <atomic>
#include <cstdint>

#include "sim/support/descriptors.h"

namespace kfdsim::sim {

inline constexpr uint32_t kOpenSerialBits = 20;

// Identifies one open of a device. Every duplicate of `fd` has the same id, in any process. The
// device file is empty, so the id is stored as its file position.
inline uint64_t get_open_file_id(int fd) {
  static std::atomic<uint32_t> serial = 0;
  const off_t position = ::lseek(fd, 0, SEEK_CUR);
  if (position != 0) return position;
  const off_t id = off_t{::getpid()} << kOpenSerialBits | serial++ % (1U << kOpenSerialBits);
  ::lseek(fd, id, SEEK_SET);
  return id;
}

inline bool is_opened_by_this_process(int fd) {
  return get_open_file_id(fd) >> kOpenSerialBits == static_cast<uint64_t>(::getpid());
}

}  // namespace kfdsim::sim
