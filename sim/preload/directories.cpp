// Listing directories.
#include <dirent.h>
#include <glob.h>

#include <cstdlib>

#include "sim/preload/route.h"
#include "sim/support/descriptors.h"
#include "sim/support/settings.h"

using namespace kfdsim;
using namespace kfdsim::sim;

namespace {

// Sets the entry's type to match stat(). Returns false if the entry is hidden from this client.
bool adjust_directory_entry(int directory, dirent& entry) {
  const bool may_be_device = entry.d_type == DT_REG && is_device_name(entry.d_name);
  const bool may_be_host_entry = entry.d_type == DT_LNK && get_settings().redirect;
  if ((!may_be_device && !may_be_host_entry) || !may_concern_machine(entry.d_name)) return true;
  const int saved_errno = errno;
  const Route route(directory, entry.d_name, Links::keep_last);
  struct stat status{};
  if (::syscall(SYS_newfstatat, directory, route.get_backing_path(), &status,
                AT_SYMLINK_NOFOLLOW) == 0) {
    entry.d_type = find_device_number(status) ? unsigned{DT_CHR} : IFTODT(status.st_mode);
  }
  return set_errno_and_return(saved_errno, route.get_faults().stat != ENOENT);
}

}  // namespace

KFDSIM_WRAP(DIR*, opendir, (const char* path)) {
  return call_with_route(
      "opendir", AT_FDCWD, path, Links::follow, &Faults::open,
      [](const char* backing_path, const Faults&) { return KFDSIM_NEXT(opendir)(backing_path); });
}

KFDSIM_WRAP(dirent*, readdir, (DIR * directory)) {
  dirent* entry = nullptr;
  do {
    entry = KFDSIM_NEXT(readdir)(directory);
  } while (entry != nullptr && !adjust_directory_entry(::dirfd(directory), *entry));
  return entry;
}
KFDSIM_ALIAS(readdir64, readdir);

using EntryFilter = int (*)(const dirent*);
using EntryOrder = int (*)(const dirent**, const dirent**);

KFDSIM_WRAP(int, scandir,
            (const char* path, dirent*** list, EntryFilter filter, EntryOrder order)) {
  if (!may_concern_machine(path)) return KFDSIM_NEXT(scandir)(path, list, filter, order);
  // The filter must see each entry as readdir shows it, so it runs afterwards.
  const auto scan = [&](const char* backing_path, const Faults&) {
    const int count = KFDSIM_NEXT(scandir)(backing_path, list, nullptr, order);
    if (count < 0) return count;
    const int directory = ::syscall(SYS_openat, AT_FDCWD, backing_path, O_PATH | O_CLOEXEC);
    int kept = 0;
    for (dirent* entry : std::span(*list, count)) {
      if (adjust_directory_entry(directory, *entry) && (filter == nullptr || filter(entry) != 0)) {
        (*list)[kept++] = entry;
      } else {
        std::free(entry);
      }
    }
    ::syscall(SYS_close, directory);
    return kept;
  };
  return call_routed("opendir", AT_FDCWD, path, Links::follow, &Faults::open, scan);
}
KFDSIM_ALIAS(scandir64, scandir);

KFDSIM_WRAP(int, glob,
            (const char* pattern, int flags, int (*on_error)(const char*, int), glob_t* found)) {
  if (!is_glibc() || (flags & GLOB_ALTDIRFUNC) != 0 || !may_concern_machine(pattern)) {
    return KFDSIM_NEXT(glob)(pattern, flags, on_error, found);
  }
  found->gl_opendir = [](const char* path) -> void* { return kfdsim_opendir(path); };
  found->gl_readdir = [](void* directory) { return kfdsim_readdir(static_cast<DIR*>(directory)); };
  found->gl_closedir = [](void* directory) { ::closedir(static_cast<DIR*>(directory)); };
  found->gl_stat = [](const char* path, struct stat* status) { return ::stat(path, status); };
  found->gl_lstat = [](const char* path, struct stat* status) { return ::lstat(path, status); };
  return KFDSIM_NEXT(glob)(pattern, flags | GLOB_ALTDIRFUNC, on_error, found);
}
KFDSIM_ALIAS(glob64, glob);
