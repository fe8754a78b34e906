// Queries about file descriptors that bypass the libc functions that the library wraps.
#pragma once

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <optional>
#include <span>
#include <string_view>

#include "common/device_marker.h"

namespace kfdsim::sim {

inline std::optional<struct stat> get_file_status(int fd) {
  struct stat status{};
  if (::syscall(SYS_fstat, fd, &status) != 0) return std::nullopt;
  return status;
}

inline std::optional<DeviceNumber> find_device_number(const struct stat& status) {
  return S_ISREG(status.st_mode) ? decode_device_marker(status.st_mtim) : std::nullopt;
}

inline std::optional<DeviceNumber> find_device_number(int fd) {
  const auto status = get_file_status(fd);
  return status ? find_device_number(*status) : std::nullopt;
}

// Reads the link's target into `buffer`, null-terminated. Returns an empty string, with errno set,
// on failure.
inline std::string_view read_link_target(const char* path, std::span<char> buffer) {
  const long length = ::syscall(SYS_readlinkat, -1, path, buffer.data(), buffer.size() - 1);
  buffer[length < 0 ? 0 : length] = '\0';
  return buffer.data();
}

struct DescriptorLink {
  explicit DescriptorLink(int fd) { std::snprintf(path, sizeof path, "/proc/self/fd/%d", fd); }
  char path[32];
};

}  // namespace kfdsim::sim
