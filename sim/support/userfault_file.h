// A userfaultfd. It makes system calls directly, since ioctl() leads back into this library.
#pragma once

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

#include "common/unique_fd.h"
#include "sim/abi/userfault.h"

namespace kfdsim::sim {

// Returns false, with errno set, on failure.
template <typename Args>
bool send_userfault_ioctl(const UniqueFd& file, unsigned long command, Args args) {
  return ::syscall(SYS_ioctl, file.get(), command, &args) == 0;
}

// Returns no descriptor if the host denies userfaultfd() or lacks one of `features`.
inline UniqueFd open_userfault_file(uint64_t features) {
  UniqueFd file(static_cast<int>(
      ::syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | userfault::kUserModeOnly)));
  if (!send_userfault_ioctl(file, userfault::kApi, userfault::Api{.features = features}))
    file.reset();
  return file;
}

}  // namespace kfdsim::sim
