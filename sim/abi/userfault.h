// The parts of linux/userfaultfd.h that the simulator uses. The headers of the library's glibc
// baseline predate write protection.
#pragma once

#include <sys/ioctl.h>

#include <cstdint>

namespace kfdsim::sim::userfault {

// A flag of userfaultfd() that requires no privilege.
inline constexpr int kUserModeOnly = 1;

enum Feature : uint64_t {
  kUnmapEvents = 1 << 6,
  kProtectSharedMemory = 1 << 12,  // Linux 5.19
  kProtectAnyMapping = 1 << 15,    // Linux 6.7: UFFD_FEATURE_WP_ASYNC
};

struct Api {
  uint64_t version = 0xaa;
  uint64_t features = 0;
  uint64_t ioctls = 0;
};

struct Range {
  uint64_t address, bytes;
};

struct Register {
  uint64_t address, bytes;
  uint64_t mode = 2;  // UFFDIO_REGISTER_MODE_WP
  uint64_t ioctls = 0;
};

struct Protect {
  uint64_t address, bytes, is_protected;
};

struct Message {
  static constexpr uint8_t kUnmap = 0x16;
  uint8_t event;
  uint64_t start, end, unused;
};

inline constexpr unsigned long kApi = _IOWR(0xaa, 0x3f, Api), kRegister = _IOWR(0xaa, 0, Register),
                               kUnregister = _IOR(0xaa, 1, Range),
                               kProtect = _IOWR(0xaa, 6, Protect);

}  // namespace kfdsim::sim::userfault
