// The FUSE request handlers, which follow the behavior of sysfs.
#pragma once

#include <fuse_lowlevel.h>
#include <unistd.h>

#include <ctime>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "fuse/inodes.h"
#include "fuse/trace_writer.h"

namespace kfdsim {

// Queues a write to `path`. Another thread later calls `done` with the errno, or 0.
using WriteHandler =
    std::function<void(std::string path, std::string text, std::function<void(int)> done)>;

// The state of one connection.
struct Filesystem {
  Views& views;
  Caching caching;
  Inodes inodes;
  WriteHandler write;
  TraceWriter* trace = nullptr;
  uid_t owner = ::geteuid();
  gid_t group = ::getegid();
  time_t start_time = std::time(nullptr);

  // The content of an open file or directory at its last read from offset 0.
  struct Snapshot {
    std::string content;
    std::vector<std::string> listing;
    bool taken = false;
  };
  std::unordered_map<uint64_t, Snapshot> handles;
  uint64_t next_handle = 1;
};

// Their user data is a Filesystem.
const fuse_lowlevel_ops& get_filesystem_operations();

inline constexpr size_t kMaxWriteBytes = 32 << 10;

}  // namespace kfdsim
