// A fake of the host's driver, for the tests of keep_host_gpus. The host is an outer `kfdsim run`,
// and this library, preloaded first, handles that machine's devices with its own simulator.
#include <dlfcn.h>
#include <sys/mman.h>

#include <cstdarg>

#include "sim/devices/simulator.h"
#include "sim/support/descriptors.h"

namespace {

using namespace kfdsim::sim;

// An ioctl that no real driver has. It returns the command and the argument address that it
// received.
constexpr uint8_t kEchoRequest = 0x7e;

// The inner machine's devices are files in its state directory.
std::optional<kfdsim::DeviceNumber> find_host_device(int fd) {
  char path[64];
  const auto device = find_device_number(fd);
  const bool is_host_device =
      device && read_link_target(DescriptorLink(fd).path, path).starts_with("/dev/") &&
      !std::string_view(path).starts_with("/dev/shm/");
  return is_host_device ? device : std::nullopt;
}

Simulator& get_simulator() {
  // Under /dev the inner machine would hide it.
  static auto* instance = new Simulator("/proc/self/root/dev/.kfdsim", "all");
  return *instance;
}

}  // namespace

extern "C" int ioctl(int fd, unsigned long command, ...) noexcept {
  va_list arguments;
  va_start(arguments, command);
  auto* argument = va_arg(arguments, uint64_t*);
  va_end(arguments);
  static const auto next = reinterpret_cast<decltype(&ioctl)>(::dlsym(RTLD_NEXT, "ioctl"));
  const auto device = find_host_device(fd);
  if (!device) return next(fd, command, argument);
  const auto address = reinterpret_cast<uint64_t>(argument);
  if (_IOC_NR(command) == kEchoRequest) {
    argument[0] = command;
    argument[1] = address;
    return 0;
  }
  errno = get_simulator().handle_ioctl(*device, fd, {static_cast<uint32_t>(command), address});
  return errno == 0 ? 0 : -1;
}

extern "C" void* mmap(void* address, size_t bytes, int protection, int flags, int fd,
                      off_t offset) noexcept {
  static const auto next = reinterpret_cast<decltype(&mmap)>(::dlsym(RTLD_NEXT, "mmap"));
  const auto device = (flags & MAP_ANONYMOUS) == 0 ? find_host_device(fd) : std::nullopt;
  if (!device) return next(address, bytes, protection, flags, fd, offset);
  try {
    return get_simulator().handle_mmap(
        *device, fd, {address, bytes, protection, flags, static_cast<uint64_t>(offset)});
  } catch (const std::exception&) {
    errno = get_caught_errno();
    return MAP_FAILED;
  }
}

extern "C" [[gnu::alias("mmap")]] void* mmap64(void*, size_t, int, int, int, off64_t) noexcept;
