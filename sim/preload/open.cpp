// Wrappers for open, read and write, which inject the machine's read and write faults.
//
// A descriptor is opened without the access mode that must fail. The kernel then returns EBADF, and
// only that error path has the cost of finding the injected errno.
#include <sys/mman.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>

#include "sim/devices/simulator.h"
#include "sim/preload/route.h"
#include "sim/support/descriptors.h"

using namespace kfdsim;
using namespace kfdsim::sim;

namespace {

// Returns a memfd that is open for neither reading nor writing, with `error` in its name.
int open_failing_file(int error, int flags) {
  char name[32];
  std::snprintf(name, sizeof name, "kfdsim-error:%d", error);
  const int file = ::memfd_create(name, MFD_CLOEXEC);
  const int fd =
      ::syscall(SYS_openat, AT_FDCWD, DescriptorLink(file).path, O_ACCMODE | (flags & O_CLOEXEC));
  ::syscall(SYS_close, file);
  return fd;
}

// Out of line, so that successful calls do not reserve stack for a Route.
[[gnu::noinline]] int find_injected_error(int fd, uint8_t Faults::* fault) {
  char name[64];
  int error = 0;
  read_link_target(DescriptorLink(fd).path, name);
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): open_failing_file() wrote it
  std::sscanf(name, "/memfd:kfdsim-error:%d", &error);
  if (error == 0 && fd >= 0 && is_simulation_active())
    error = Route(fd, "", Links::follow).get_faults().*fault;
  return error != 0 ? error : EBADF;
}

ssize_t restore_injected_error(int fd, uint8_t Faults::* fault, ssize_t result) {
  if (result >= 0 || errno != EBADF) return result;
  return set_errno_and_return(find_injected_error(fd, fault), result);
}

// The faults that a descriptor opened with `flags` can encounter.
Faults select_io_faults(const Faults& faults, int flags) {
  if ((flags & O_PATH) != 0) return {};
  return {.read = (flags & O_ACCMODE) != O_WRONLY ? faults.read : uint8_t{0},
          .write = (flags & O_ACCMODE) != O_RDONLY ? faults.write : uint8_t{0}};
}

// If `fd` is a device node, opens it in the driver. Returns the errno, or 0.
int open_device(const char* path, int fd) {
  if (!is_device_name(get_base_name(path))) return 0;
  const auto device = find_device_number(fd);
  if (!device || !is_simulation_active()) return 0;
  return call_simulator([&](Simulator& gpus) { gpus.handle_open(*device, fd); });
}

bool has_mode_argument(int flags) {
  return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
}

int get_open_flags(std::string_view fopen_mode) {
  if (fopen_mode.contains('+')) return O_RDWR;
  return fopen_mode.starts_with('r') ? O_RDONLY : O_WRONLY;
}

// stdio bypasses the read and write wrappers, so a stream with faults needs its own functions.
FILE* create_failing_stream(int fd, const char* mode) {
  static constexpr auto get_fd = [](void* cookie) -> int {
    return reinterpret_cast<intptr_t>(cookie);
  };
  const cookie_io_functions_t functions{
      .read =
          [](void* cookie, char* buffer, size_t bytes) {
            return restore_injected_error(get_fd(cookie), &Faults::read,
                                          ::syscall(SYS_read, get_fd(cookie), buffer, bytes));
          },
      .write =
          [](void* cookie, const char* buffer, size_t bytes) {
            const ssize_t result = ::syscall(SYS_write, get_fd(cookie), buffer, bytes);
            return std::max<ssize_t>(restore_injected_error(get_fd(cookie), &Faults::write, result),
                                     0);
          },
      .seek =
          [](void* cookie, off64_t* offset, int whence) {
            *offset = ::lseek(get_fd(cookie), *offset, whence);
            return *offset < 0 ? -1 : 0;
          },
      .close = [](void* cookie) -> int { return ::syscall(SYS_close, get_fd(cookie)); },
  };
  FILE* stream = ::fopencookie(reinterpret_cast<void*>(intptr_t{fd}), mode, functions);
  // C++ file streams open with fopen, and then read from its descriptor.
  if (stream != nullptr && is_glibc()) stream->_fileno = fd;
  return stream;
}

// Opens `path` without the access modes in `io_faults`, which select_io_faults() returned.
int open_with_faults(int directory, const char* path, int flags, const Faults& io_faults) {
  const bool reads = (flags & O_ACCMODE) != O_WRONLY && io_faults.read == 0;
  const bool writes = (flags & O_ACCMODE) != O_RDONLY && io_faults.write == 0;
  const bool has_one_error =
      io_faults.read == 0 || io_faults.write == 0 || io_faults.read == io_faults.write;
  if (!reads && !writes && has_one_error)
    return open_failing_file(io_faults.read | io_faults.write, flags);
  const int access_mode = reads ? O_RDONLY : writes ? O_WRONLY : O_PATH;
  return ::syscall(SYS_openat, directory, path,
                   (flags & ~(O_ACCMODE | O_CREAT | O_TRUNC)) | access_mode);
}

}  // namespace

KFDSIM_WRAP(int, openat, (int directory, const char* path, int flags, ...)) {
  va_list arguments;
  va_start(arguments, flags);
  const mode_t mode = has_mode_argument(flags) ? va_arg(arguments, mode_t) : 0;
  va_end(arguments);
  const Links links = (flags & O_NOFOLLOW) != 0 ? Links::keep_last : Links::follow;
  const bool is_path_only = (flags & O_PATH) != 0;
  const auto open_backing_file = [&](const char* backing_path, const Faults& faults) {
    const Faults io_faults = select_io_faults(faults, flags);
    const int fd = io_faults == Faults()
                       ? KFDSIM_NEXT(openat)(directory, backing_path, flags, mode)
                       : open_with_faults(directory, backing_path, flags, io_faults);
    const int error = fd < 0 || is_path_only ? 0 : open_device(backing_path, fd);
    if (error == 0) return fd;
    ::syscall(SYS_close, fd);
    return set_errno_and_return(error, -1);
  };
  return call_with_route("open", directory, path, links,
                         is_path_only ? &Faults::stat : &Faults::open, open_backing_file);
}
KFDSIM_ALIAS(openat64, openat);

KFDSIM_WRAP(int, open, (const char* path, int flags, ...)) {
  va_list arguments;
  va_start(arguments, flags);
  const mode_t mode = has_mode_argument(flags) ? va_arg(arguments, mode_t) : 0;
  va_end(arguments);
  return kfdsim_openat(AT_FDCWD, path, flags, mode);
}
KFDSIM_ALIAS(open64, open);

// What _FORTIFY_SOURCE turns an open without a mode into.
KFDSIM_WRAP(int, __open_2, (const char* path, int flags)) {
  return kfdsim_openat(AT_FDCWD, path, flags, 0);
}
KFDSIM_ALIAS(__open64_2, __open_2);

KFDSIM_WRAP(int, __openat_2, (int directory, const char* path, int flags)) {
  return kfdsim_openat(directory, path, flags, 0);
}
KFDSIM_ALIAS(__openat64_2, __openat_2);

KFDSIM_WRAP(FILE*, fopen, (const char* path, const char* mode)) {
  const auto open_backing_file = [&](const char* backing_path, const Faults& faults) -> FILE* {
    const int flags = get_open_flags(mode) | O_CLOEXEC;
    if (const Faults io_faults = select_io_faults(faults, flags); io_faults != Faults()) {
      const int fd = open_with_faults(AT_FDCWD, backing_path, flags, io_faults);
      return fd < 0 ? nullptr : create_failing_stream(fd, mode);
    }
    FILE* stream = KFDSIM_NEXT(fopen)(backing_path, mode);
    const int error = stream == nullptr ? 0 : open_device(backing_path, ::fileno(stream));
    if (error == 0) return stream;
    std::fclose(stream);
    return set_errno_and_return(error, nullptr);
  };
  return call_with_route("open", AT_FDCWD, path, Links::follow, &Faults::open, open_backing_file);
}
KFDSIM_ALIAS(fopen64, fopen);

KFDSIM_WRAP(FILE*, freopen, (const char* path, const char* mode, FILE* stream)) {
  return call_with_route("open", AT_FDCWD, path, Links::follow, &Faults::open,
                         [&](const char* backing_path, const Faults&) {
                           return KFDSIM_NEXT(freopen)(backing_path, mode, stream);
                         });
}
KFDSIM_ALIAS(freopen64, freopen);

KFDSIM_WRAP(ssize_t, read, (int fd, void* buffer, size_t bytes)) {
  return restore_injected_error(fd, &Faults::read, KFDSIM_NEXT(read)(fd, buffer, bytes));
}

KFDSIM_WRAP(ssize_t, __read_chk, (int fd, void* buffer, size_t bytes, size_t buffer_size)) {
  return restore_injected_error(fd, &Faults::read,
                                KFDSIM_NEXT(__read_chk)(fd, buffer, bytes, buffer_size));
}

KFDSIM_WRAP(ssize_t, pread, (int fd, void* buffer, size_t bytes, off_t offset)) {
  return restore_injected_error(fd, &Faults::read, KFDSIM_NEXT(pread)(fd, buffer, bytes, offset));
}
KFDSIM_ALIAS(pread64, pread);

KFDSIM_WRAP(ssize_t, write, (int fd, const void* buffer, size_t bytes)) {
  return restore_injected_error(fd, &Faults::write, KFDSIM_NEXT(write)(fd, buffer, bytes));
}
