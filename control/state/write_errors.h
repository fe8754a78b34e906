// Lets the processes of one run, including its FUSE server, report a full disk only once.
#pragma once

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <functional>
#include <string_view>

namespace kfdsim {

// Returns true for the first caller in `session` that fails to write `path`, by creating a marker
// file in the state directory. Also returns true if it cannot create the marker. Does not allocate.
inline bool claim_write_error_marker(const char* state_directory, pid_t session,
                                     std::string_view path) {
  char marker_path[PATH_MAX + 64];
  std::snprintf(marker_path, sizeof marker_path, "%s/write-error-%d-%zx", state_directory, session,
                std::hash<std::string_view>()(path));
  return ::syscall(SYS_mknodat, AT_FDCWD, marker_path, 0644, 0) == 0 || errno != EEXIST;
}

}  // namespace kfdsim
