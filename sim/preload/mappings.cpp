// The calls that map devices, and those that can unmap memory that a GPU uses. They make system
// calls directly: dlsym() may allocate, and allocators call them during their own initialization.
#include <sys/mman.h>

#include <cstdarg>
#include <cstdio>

#include "sim/devices/simulator.h"
#include "sim/preload/library.h"
#include "sim/support/descriptors.h"

using namespace kfdsim::sim;

namespace {

constexpr int kRemapWithoutUnmapping = 4;  // MREMAP_DONTUNMAP, which glibc 2.28 lacks

void record_unmapping(UnmapMonitor& monitor, const void* address, size_t bytes, bool is_replaced) {
  const auto start = reinterpret_cast<uint64_t>(address);
  if (bytes != 0) monitor.record_event({start, start + align_up(bytes), is_replaced});
}

// Runs `call`, which makes a system call and records its events, and returns its result.
template <typename Call>
auto run_monitored_call(UnmapMonitor& monitor, const Call& call) {
  // This makes a call from a signal handler bypass the mutex.
  inside_simulator = true;
  monitor.get_call_mutex().lock();
  const auto result = call();
  monitor.get_call_mutex().unlock();
  inside_simulator = false;
  return result;
}

void* map_device(kfdsim::DeviceNumber device, int fd, const MapRequest& request) {
  void* result = MAP_FAILED;
  const int error = call_simulator([&](Simulator& gpus) {
    result = gpus.handle_mmap(device, fd, request);
    UnmapMonitor& monitor = gpus.get_unmap_monitor();
    if ((request.flags & MAP_FIXED) != 0 && monitor.is_watching())
      record_unmapping(monitor, result, request.bytes, true);
  });
  if (is_tracing()) {
    char subject[96];
    std::snprintf(subject, sizeof subject, "%u:%u offset=%#lx size=%zu", device.major_number,
                  device.minor_number, request.offset, request.bytes);
    trace_result("mmap", subject, error);
  }
  return error == 0 ? result : set_errno_and_return(error, MAP_FAILED);
}

}  // namespace

KFDSIM_WRAP(void*, mmap,
            (void* address, size_t bytes, int protection, int flags, int fd, off_t offset)) {
  // No device maps anything at offset 0, so most file mappings need no fstat().
  const bool may_be_device = (flags & MAP_ANONYMOUS) == 0 && offset != 0;
  const auto device = may_be_device ? find_device_number(fd) : std::nullopt;
  if (device && is_simulation_active())
    return map_device(*device, fd,
                      {address, bytes, protection, flags, static_cast<uint64_t>(offset)});
  const auto call_kernel = [&] {
    return reinterpret_cast<void*>(
        ::syscall(SYS_mmap, address, bytes, long{protection}, long{flags}, long{fd}, offset));
  };
  UnmapMonitor* monitor = (flags & MAP_FIXED) != 0 ? find_active_unmap_monitor() : nullptr;
  if (monitor == nullptr) return call_kernel();
  return run_monitored_call(*monitor, [&] {
    void* result = call_kernel();
    if (result != MAP_FAILED) record_unmapping(*monitor, address, bytes, true);
    return result;
  });
}
KFDSIM_ALIAS(mmap64, mmap);

KFDSIM_WRAP(int, munmap, (void* address, size_t bytes)) {
  const auto call_kernel = [&] { return static_cast<int>(::syscall(SYS_munmap, address, bytes)); };
  UnmapMonitor* monitor = find_active_unmap_monitor();
  if (monitor == nullptr) return call_kernel();
  return run_monitored_call(*monitor, [&] {
    const int result = call_kernel();
    if (result == 0) record_unmapping(*monitor, address, bytes, false);
    return result;
  });
}

KFDSIM_WRAP(void*, mremap,
            (void* old_address, size_t old_bytes, size_t new_bytes, int flags, ...)) {
  va_list arguments;
  va_start(arguments, flags);
  void* new_address =
      (flags & (MREMAP_FIXED | kRemapWithoutUnmapping)) != 0 ? va_arg(arguments, void*) : nullptr;
  va_end(arguments);
  const auto call_kernel = [&] {
    return reinterpret_cast<void*>(
        ::syscall(SYS_mremap, old_address, old_bytes, new_bytes, long{flags}, new_address));
  };
  UnmapMonitor* monitor = find_active_unmap_monitor();
  if (monitor == nullptr) return call_kernel();
  return run_monitored_call(*monitor, [&] {
    void* result = call_kernel();
    if (result == MAP_FAILED && errno == EFAULT) {
      const auto start = reinterpret_cast<uint64_t>(old_address);
      result = monitor->unregister_range(start, start + align_up(old_bytes))
                   ? call_kernel()
                   : set_errno_and_return(EFAULT, MAP_FAILED);
    }
    if (result == MAP_FAILED) return result;
    if (result != old_address) {
      record_unmapping(*monitor, old_address, old_bytes, (flags & kRemapWithoutUnmapping) != 0);
      if ((flags & MREMAP_FIXED) != 0) record_unmapping(*monitor, result, new_bytes, true);
    } else if (align_up(new_bytes) < old_bytes) {
      record_unmapping(*monitor, static_cast<char*>(result) + align_up(new_bytes),
                       old_bytes - align_up(new_bytes), false);
    }
    return result;
  });
}
