// The wrappers that query a file by path or descriptor. They report device markers as character
// devices.
#include <sys/stat.h>

#include <cstdlib>

#include "sim/memory/storage.h"
#include "sim/preload/route.h"
#include "sim/support/descriptors.h"

using namespace kfdsim;
using namespace kfdsim::sim;

namespace {

int convert_to_device_status(int result, struct stat* status) {
  const auto device = result == 0 ? find_device_number(*status) : std::nullopt;
  if (device && is_simulation_active()) {
    status->st_mode = S_IFCHR | (status->st_mode & ~S_IFMT);
    // makedev, spelled out because it would import a symbol that musl lacks.
    const dev_t minor = device->minor_number;
    status->st_rdev = device->major_number << 8 | (minor & 0xff) | minor >> 8 << 20;
  }
  return result;
}

int adjust_descriptor_status(int result, int fd, struct stat* status) {
  if (result == 0 && status->st_nlink == 0)
    status->st_size = Storage::subtract_trailer_size(fd, status->st_size);
  return convert_to_device_status(result, status);
}

// For the calls that only need their path routed.
template <typename Call>
auto call_with_backing_path(const char* name, int directory, const char* path, Links links,
                            const Call& call) {
  return call_with_route(
      name, directory, path, links, &Faults::stat,
      [&](const char* backing_path, const Faults&) { return call(backing_path); });
}

template <typename Next>
int call_stat_function(Next next, int directory, const char* path, struct stat* status, int flags) {
  return convert_to_device_status(
      call_with_backing_path("stat", directory, path, get_link_policy(flags), next), status);
}

// Converts the host path in `buffer` to the client path, and returns the new length.
size_t convert_to_client_path(char* buffer, size_t length) {
  const std::string_view client_path = get_client_path({buffer, length});
  std::memmove(buffer, client_path.data(), client_path.size());
  return client_path.size();
}

char* convert_to_client_path(char* text) {
  if (text != nullptr && !inside_simulator)
    text[convert_to_client_path(text, std::strlen(text))] = '\0';
  return text;
}

}  // namespace

KFDSIM_WRAP(int, fstatat, (int directory, const char* path, struct stat* status, int flags)) {
  return call_stat_function(
      [&](const char* backing_path) {
        return KFDSIM_NEXT(fstatat)(directory, backing_path, status, flags);
      },
      directory, path, status, flags);
}
KFDSIM_ALIAS(fstatat64, fstatat);

KFDSIM_WRAP(int, stat, (const char* path, struct stat* status)) {
  return kfdsim_fstatat(AT_FDCWD, path, status, 0);
}
KFDSIM_ALIAS(stat64, stat);

KFDSIM_WRAP(int, lstat, (const char* path, struct stat* status)) {
  return kfdsim_fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}
KFDSIM_ALIAS(lstat64, lstat);

KFDSIM_WRAP(int, fstat, (int fd, struct stat* status)) {
  return adjust_descriptor_status(KFDSIM_NEXT(fstat)(fd, status), fd, status);
}
KFDSIM_ALIAS(fstat64, fstat);

// Programs built before glibc 2.33 call these. Their version argument has only ever had one
// meaning on 64-bit Linux, and newer libcs hide the originals from dlsym.
KFDSIM_WRAP(int, __fxstatat,
            (int, int directory, const char* path, struct stat* status, int flags)) {
  return call_stat_function(
      [&](const char* backing_path) -> int {
        return ::syscall(SYS_newfstatat, directory, backing_path, status, flags);
      },
      directory, path, status, flags);
}
KFDSIM_ALIAS(__fxstatat64, __fxstatat);

KFDSIM_WRAP(int, __xstat, (int version, const char* path, struct stat* status)) {
  return kfdsim___fxstatat(version, AT_FDCWD, path, status, 0);
}
KFDSIM_ALIAS(__xstat64, __xstat);

KFDSIM_WRAP(int, __lxstat, (int version, const char* path, struct stat* status)) {
  return kfdsim___fxstatat(version, AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}
KFDSIM_ALIAS(__lxstat64, __lxstat);

KFDSIM_WRAP(int, __fxstat, (int, int fd, struct stat* status)) {
  return adjust_descriptor_status(::syscall(SYS_fstat, fd, status), fd, status);
}
KFDSIM_ALIAS(__fxstat64, __fxstat);

KFDSIM_WRAP(int, statx,
            (int directory, const char* path, int flags, unsigned mask, struct statx* status)) {
  const int result = call_with_backing_path(
      "stat", directory, path, get_link_policy(flags), [&](const char* backing_path) {
        return KFDSIM_NEXT(statx)(directory, backing_path, flags, mask | STATX_MTIME, status);
      });
  if (result != 0 || !S_ISREG(status->stx_mode)) return result;
  const auto device = decode_device_marker({status->stx_mtime.tv_sec, status->stx_mtime.tv_nsec});
  if (device && is_simulation_active()) {
    status->stx_mode = S_IFCHR | (status->stx_mode & ~S_IFMT);
    status->stx_rdev_major = device->major_number;
    status->stx_rdev_minor = device->minor_number;
  }
  return 0;
}

KFDSIM_WRAP(int, faccessat, (int directory, const char* path, int mode, int flags)) {
  return call_with_route("access", directory, path, get_link_policy(flags), &Faults::access,
                         [&](const char* backing_path, const Faults&) {
                           return KFDSIM_NEXT(faccessat)(directory, backing_path, mode, flags);
                         });
}

KFDSIM_WRAP(int, access, (const char* path, int mode)) {
  return call_with_route("access", AT_FDCWD, path, Links::follow, &Faults::access,
                         [&](const char* backing_path, const Faults&) {
                           return KFDSIM_NEXT(access)(backing_path, mode);
                         });
}

KFDSIM_WRAP(int, euidaccess, (const char* path, int mode)) {
  return kfdsim_faccessat(AT_FDCWD, path, mode, AT_EACCESS);
}
KFDSIM_ALIAS(eaccess, euidaccess);

KFDSIM_WRAP(ssize_t, readlinkat,
            (int directory, const char* path, char* buffer, size_t buffer_size)) {
  const ssize_t length = call_with_backing_path(
      "readlink", directory, path, Links::keep_last, [&](const char* backing_path) {
        return KFDSIM_NEXT(readlinkat)(directory, backing_path, buffer, buffer_size);
      });
  // The links in /proc/self/fd would expose the tree's directory. A truncated result is left
  // unchanged, so that the caller retries with a larger buffer.
  const bool is_complete = length > 0 && static_cast<size_t>(length) < buffer_size;
  return is_complete && !inside_simulator ? convert_to_client_path(buffer, length) : length;
}

KFDSIM_WRAP(ssize_t, readlink, (const char* path, char* buffer, size_t buffer_size)) {
  return kfdsim_readlinkat(AT_FDCWD, path, buffer, buffer_size);
}

KFDSIM_WRAP(ssize_t, __readlink_chk,
            (const char* path, char* buffer, size_t buffer_size, size_t size)) {
  if (buffer_size > size) std::abort();
  return kfdsim_readlink(path, buffer, buffer_size);
}

KFDSIM_WRAP(ssize_t, __readlinkat_chk,
            (int directory, const char* path, char* buffer, size_t buffer_size, size_t size)) {
  if (buffer_size > size) std::abort();
  return kfdsim_readlinkat(directory, path, buffer, buffer_size);
}

KFDSIM_WRAP(char*, realpath, (const char* path, char* result)) {
  // dlsym may find the oldest realpath, which cannot allocate its result.
  char buffer[PATH_MAX];
  const char* found = convert_to_client_path(call_with_backing_path(
      "realpath", AT_FDCWD, path, Links::follow, [&](const char* backing_path) {
        return KFDSIM_NEXT(realpath)(backing_path, result != nullptr ? result : buffer);
      }));
  if (found == nullptr) return nullptr;
  return result != nullptr ? result : ::strdup(buffer);
}

KFDSIM_WRAP(char*, __realpath_chk, (const char* path, char* result, size_t size)) {
  if (size < PATH_MAX) std::abort();
  return kfdsim_realpath(path, result);
}

KFDSIM_WRAP(char*, canonicalize_file_name, (const char* path)) {
  return kfdsim_realpath(path, nullptr);
}

KFDSIM_WRAP(int, chdir, (const char* path)) {
  return call_with_backing_path(
      "chdir", AT_FDCWD, path, Links::follow,
      [](const char* backing_path) { return KFDSIM_NEXT(chdir)(backing_path); });
}

KFDSIM_WRAP(char*, getcwd, (char* buffer, size_t buffer_size)) {
  return convert_to_client_path(KFDSIM_NEXT(getcwd)(buffer, buffer_size));
}

// `ls -l` calls these, and prints an error if the path does not resolve.
KFDSIM_WRAP(ssize_t, getxattr,
            (const char* path, const char* name, void* value, size_t buffer_size)) {
  return call_with_backing_path(
      "getxattr", AT_FDCWD, path, Links::follow, [&](const char* backing_path) {
        return KFDSIM_NEXT(getxattr)(backing_path, name, value, buffer_size);
      });
}

KFDSIM_WRAP(ssize_t, lgetxattr,
            (const char* path, const char* name, void* value, size_t buffer_size)) {
  return call_with_backing_path(
      "getxattr", AT_FDCWD, path, Links::keep_last, [&](const char* backing_path) {
        return KFDSIM_NEXT(lgetxattr)(backing_path, name, value, buffer_size);
      });
}
