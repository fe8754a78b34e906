// rocm-smi has a mutex in /dev/shm for each card name. Every machine has a card0, so those objects
// are redirected to the machine's state directory. Other shared memory is unaffected.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "sim/preload/library.h"
#include "sim/support/settings.h"

using namespace kfdsim::sim;

KFDSIM_WRAP(int, shm_open, (const char* name, int flags, mode_t mode)) {
  const char* bare = name + std::strspn(name, "/");
  if (std::string_view(bare).starts_with("rocm_smi_") && is_simulation_active()) {
    char path[PATH_MAX];
    if (std::snprintf(path, sizeof path, "%s/%s", get_settings().state_directory, bare) <
        PATH_MAX) {
      const long fd = ::syscall(SYS_openat, AT_FDCWD, path, flags | O_NOFOLLOW | O_CLOEXEC, mode);
      // A client under another user cannot write there.
      if (fd >= 0 || (errno != EACCES && errno != EROFS)) return static_cast<int>(fd);
    }
  }
  const auto next = KFDSIM_NEXT(shm_open);
  return next != nullptr ? next(name, flags, mode) : set_errno_and_return(ENOSYS, -1);
}
