// The wrappers of ioctl(), lseek() and mbind().
#include <cstdarg>

#include "sim/devices/simulator.h"
#include "sim/preload/library.h"
#include "sim/support/descriptors.h"

using namespace kfdsim::sim;

KFDSIM_WRAP(int, ioctl, (int fd, unsigned long command, ...)) {
  va_list arguments;
  va_start(arguments, command);
  void* argument = va_arg(arguments, void*);
  va_end(arguments);
  const bool may_be_simulated = _IOC_TYPE(command) == 'K' || _IOC_TYPE(command) == 'd';
  const auto device = may_be_simulated ? find_device_number(fd) : std::nullopt;
  if (!device || !is_simulation_active()) return KFDSIM_NEXT(ioctl)(fd, command, argument);
  const Ioctl request{static_cast<uint32_t>(command), reinterpret_cast<uint64_t>(argument)};
  int error = 0;
  const int thrown =
      call_simulator([&](Simulator& gpus) { error = gpus.handle_ioctl(*device, fd, request); });
  return thrown == 0 && error == 0 ? 0 : set_errno_and_return(thrown != 0 ? thrown : error, -1);
}

// libdrm finds the size of a dma-buf by seeking to its end.
KFDSIM_WRAP(off_t, lseek, (int fd, off_t offset, int origin)) {
  const off_t position = ::syscall(SYS_lseek, fd, offset, origin);
  if (origin != SEEK_END || offset != 0 || position <= 0) return position;
  return Storage::subtract_trailer_size(fd, position);
}
KFDSIM_ALIAS(lseek64, lseek);

// From libnuma. A machine that defines its own CPU nodes can have nodes that the host lacks.
KFDSIM_WRAP(long, mbind,
            (void* address, unsigned long bytes, int mode, const unsigned long* nodes,
             unsigned long node_count, unsigned flags)) {
  const long result = ::syscall(SYS_mbind, address, bytes, mode, nodes, node_count, flags);
  if (result == 0 || (errno != EINVAL && errno != ENOSYS) || !is_simulation_active()) return result;
  bool mirrors_host = true;
  call_simulator(
      [&](Simulator& gpus) { mirrors_host = gpus.get_view().get_snapshot()->mirrors_host; });
  return mirrors_host ? result : 0;
}
