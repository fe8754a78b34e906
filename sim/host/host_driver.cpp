#include "sim/host/host_driver.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <cstring>
#include <format>

#include "sim/abi/kfd_process.h"

namespace kfdsim::sim {
namespace {

// Added to simulated queues' ids. The real driver's stay below 1024.
constexpr uint32_t kFirstSimulatedQueue = 1U << 20;

constexpr uint32_t kGetVersion =
    _IOR('K', std::to_underlying(KfdIoctl::get_version), kfd::GetVersion);
constexpr uint32_t kSetEvent = _IOW('K', std::to_underlying(KfdIoctl::set_event), kfd::EventId);
constexpr uint32_t kAllocate =
    _IOWR('K', std::to_underlying(KfdIoctl::alloc_memory_of_gpu), kfd::AllocMemory);

// The offset of the gpu_id in the arguments of each ioctl that has one. A buffer handle has it in
// its upper half.
constexpr std::pair<KfdIoctl, size_t> kGpuIdOffsets[] = {
    {KfdIoctl::set_memory_policy, offsetof(kfd::SetMemoryPolicy, gpu_id)},
    {KfdIoctl::get_clock_counters, offsetof(kfd::GetClockCounters, gpu_id)},
    {KfdIoctl::set_scratch_backing_va, offsetof(kfd::SetScratchBackingVa, gpu_id)},
    {KfdIoctl::get_tile_config, offsetof(kfd::GetTileConfig, gpu_id)},
    {KfdIoctl::set_trap_handler, offsetof(kfd::SetTrapHandler, gpu_id)},
    {KfdIoctl::acquire_vm, offsetof(kfd::AcquireVm, gpu_id)},
    {KfdIoctl::import_dmabuf, offsetof(kfd::ImportDmabuf, gpu_id)},
    {KfdIoctl::smi_events, offsetof(kfd::SmiEvents, gpu_id)},
    {KfdIoctl::available_memory, offsetof(kfd::AvailableMemory, gpu_id)},
    {KfdIoctl::export_dmabuf, offsetof(kfd::ExportDmabuf, handle) + 4},
    {KfdIoctl::ipc_import_handle, offsetof(kfd::IpcImport, gpu_id)},
    {KfdIoctl::ipc_export_handle, offsetof(kfd::IpcExport, gpu_id)}};

// The offset of the queue id in the arguments of each ioctl that has one.
constexpr std::pair<KfdIoctl, size_t> kQueueIdOffsets[] = {
    {KfdIoctl::destroy_queue, offsetof(kfd::DestroyQueue, queue_id)},
    {KfdIoctl::update_queue, offsetof(kfd::UpdateQueue, queue_id)},
    {KfdIoctl::set_cu_mask, offsetof(kfd::SetCuMask, queue_id)},
    {KfdIoctl::get_queue_wave_state, 16},
    {KfdIoctl::alloc_queue_gws, offsetof(kfd::AllocQueueGws, queue_id)}};

constexpr uint32_t set_command_size(uint32_t command, size_t bytes) {
  return _IOC(_IOC_DIR(command), _IOC_TYPE(command), _IOC_NR(command), bytes);
}

// Returns 0 if the attribute has no gpu_id.
uint32_t get_attribute_gpu_id(kfd::SvmAttribute attribute, kfd::Svm::Operation operation) {
  const bool is_location = attribute.type <= kfd::SvmAttribute::prefetch_location;
  const bool names_one = attribute.type <= kfd::SvmAttribute::no_access &&
                         (operation == kfd::Svm::set || !is_location);
  return names_one && attribute.value != kfd::kSvmNoLocation ? attribute.value : 0;
}

}  // namespace

HostDriver::HostDriver(Process& simulated)
    : simulated_(simulated), real_(::open("/dev/kfd", O_RDWR | O_CLOEXEC)) {
  kfd::GetVersion version{};
  if (const int error = real_ ? send_ioctl(Owner::real, kGetVersion, version) : errno) {
    log_warning(std::format("cannot use the host's /dev/kfd: {}", std::strerror(error)));
    throw_errno(error);
  }
  simulated.events.forward_events_to([this](uint32_t id) {
    kfd::EventId event{id};
    send_ioctl(Owner::real, kSetEvent, event);
  });
}

// An unknown gpu_id goes to the real driver, which rejects it.
HostDriver::Owner HostDriver::get_owner(uint32_t gpu_id) const {
  return simulated_.gpus.find_gpu(gpu_id) != nullptr ? Owner::simulated : Owner::real;
}

int HostDriver::send_ioctl(Owner driver, Ioctl request) {
  if (driver == Owner::simulated) return simulated_.handle_ioctl(request);
  const int error = ::ioctl(real_.get(), request.command, request.argument) == 0 ? 0 : errno;
  if (is_tracing())
    trace_result("ioctl", std::format("host kfd {:#x}", request.command).c_str(), error);
  return error;
}

int HostDriver::handle_ioctl(Ioctl request) {
  const auto number = static_cast<KfdIoctl>(_IOC_NR(request.command));
  for (const auto& [known, offset] : kGpuIdOffsets) {
    if (known == number)
      return send_ioctl(get_owner(read_client_value<uint32_t>(request.argument + offset)), request);
  }
  for (const auto& [known, offset] : kQueueIdOffsets) {
    if (known == number) return change_queue(request, offset);
  }
  switch (number) {
    case KfdIoctl::create_queue: return create_queue(request);
    case KfdIoctl::get_process_apertures: return list_apertures(request);
    case KfdIoctl::get_process_apertures_new: return list_apertures_new(request);
    case KfdIoctl::alloc_memory_of_gpu: return allocate_buffer(request);
    case KfdIoctl::free_memory_of_gpu: return free_buffer(request);
    case KfdIoctl::map_memory_to_gpu:
    case KfdIoctl::unmap_memory_from_gpu: return change_mappings(request);
    // GET_DMABUF_INFO: only the driver that made the descriptor knows it.
    case KfdIoctl::get_dmabuf_info:
      return send_ioctl(Owner::real, request) == 0 ? 0 : send_ioctl(Owner::simulated, request);
    case KfdIoctl::svm: return handle_svm(request);
    case KfdIoctl::set_xnack_mode: return set_xnack_mode(request);
    case KfdIoctl::runtime_enable: return enable_runtime(request);
    default: return send_ioctl(Owner::real, request);
  }
}

void* HostDriver::handle_mmap(const MapRequest& request) {
  if (get_owner(kfd::get_map_gpu_id(request.offset)) == Owner::simulated)
    return simulated_.handle_mmap(request);
  void* address = ::mmap(request.address, request.bytes, request.protection, request.flags,
                         real_.get(), static_cast<off_t>(request.offset));
  if (address == MAP_FAILED) throw_errno(errno);
  return address;
}

int HostDriver::list_apertures(Ioctl request) {
  kfd::GetProcessApertures added{};
  if (const int error = send_ioctl(Owner::real, request)) return error;
  if (const int error = send_ioctl(Owner::simulated, request.command, added)) return error;
  auto all = read_client_value<kfd::GetProcessApertures>(request.argument);
  for (uint32_t i = 0; i < added.num_of_nodes && all.num_of_nodes < std::size(all.apertures); ++i)
    all.apertures[all.num_of_nodes++] = added.apertures[i];
  write_client_value(request.argument, all);
  return 0;
}

// If num_of_nodes is 0, both drivers return only their node count.
int HostDriver::list_apertures_new(Ioctl request) {
  const uint32_t capacity =
      read_client_value<kfd::GetProcessAperturesNew>(request.argument).num_of_nodes;
  if (const int error = send_ioctl(Owner::real, request)) return error;
  auto all = read_client_value<kfd::GetProcessAperturesNew>(request.argument);
  if (capacity != 0 && all.num_of_nodes >= capacity) return 0;
  kfd::GetProcessAperturesNew added{all.apertures_ptr + all.num_of_nodes * sizeof(kfd::Apertures),
                                    capacity == 0 ? 0 : capacity - all.num_of_nodes};
  if (const int error = send_ioctl(Owner::simulated, request.command, added)) return error;
  all.num_of_nodes += added.num_of_nodes;
  write_client_value(request.argument, all);
  return 0;
}

int HostDriver::create_queue(Ioctl request) {
  const Owner driver =
      get_owner(read_client_value<uint32_t>(request.argument + offsetof(kfd::CreateQueue, gpu_id)));
  const int error = send_ioctl(driver, request);
  const uint64_t id = request.argument + offsetof(kfd::CreateQueue, queue_id);
  if (error == 0 && driver == Owner::simulated)
    write_client_value(id, read_client_value<uint32_t>(id) + kFirstSimulatedQueue);
  return error;
}

int HostDriver::change_queue(Ioctl request, size_t id_offset) {
  const size_t id_index = id_offset / sizeof(uint32_t);
  if (read_client_value<uint32_t>(request.argument + id_offset) < kFirstSimulatedQueue)
    return send_ioctl(Owner::real, request);
  const size_t bytes = _IOC_SIZE(request.command) / sizeof(uint32_t) * sizeof(uint32_t);
  check_or_throw_errno(bytes > id_offset);
  auto words = read_client_array<uint32_t>(request.argument, bytes / sizeof(uint32_t));
  words[id_index] -= kFirstSimulatedQueue;
  const int error =
      send_ioctl(Owner::simulated, set_command_size(request.command, bytes), words[0]);
  words[id_index] += kFirstSimulatedQueue;
  if ((_IOC_DIR(request.command) & _IOC_READ) != 0)
    copy_to_client(request.argument, words.data(), bytes);
  return error;
}

int HostDriver::allocate_buffer(Ioctl request) {
  const auto requested = read_client_value<kfd::AllocMemory>(request.argument);
  const int error = send_ioctl(get_owner(requested.gpu_id), request);
  if (error != 0 || (requested.flags & (kfd::kGtt | kfd::kUserPointer)) == 0) return error;
  // libhsakmt gives GTT one address on the CPU and on every GPU.
  const uint64_t cpu_address =
      (requested.flags & kfd::kGtt) != 0 ? requested.va_addr : requested.mmap_offset;
  const std::lock_guard lock(buffers_mutex_);
  system_buffers_[read_client_value<kfd::AllocMemory>(request.argument).handle] = {
      requested.va_addr, cpu_address, requested.size, requested.flags};
  return 0;
}

int HostDriver::free_buffer(Ioctl request) {
  const uint64_t handle = read_client_value<kfd::FreeMemory>(request.argument).handle;
  const std::lock_guard lock(buffers_mutex_);
  const auto found = system_buffers_.find(handle);
  if (found != system_buffers_.end() && found->second.other_handle != 0) {
    kfd::FreeMemory other{found->second.other_handle};
    if (const int error = send_ioctl(get_owner(other.handle >> 32), request.command, other))
      return error;
    found->second.other_handle = 0;
  }
  const int error = send_ioctl(get_owner(handle >> 32), request);
  if (error == 0) system_buffers_.erase(handle);
  return error;
}

int HostDriver::share_buffer(SystemBuffer& buffer, uint32_t gpu_id) {
  if (buffer.other_handle != 0) return 0;
  kfd::AllocMemory args{.va_addr = buffer.address,
                        .size = buffer.bytes,
                        .mmap_offset = buffer.cpu_address,
                        .gpu_id = gpu_id,
                        .flags = (buffer.flags & ~kfd::kGtt) | kfd::kUserPointer};
  const int error = send_ioctl(get_owner(gpu_id), kAllocate, args);
  if (error == 0) buffer.other_handle = args.handle;
  return error;
}

int HostDriver::change_mappings(Ioctl request) {
  auto args = read_client_value<kfd::MapMemory>(request.argument);
  const Owner owner = get_owner(args.handle >> 32);
  const auto listed = read_client_array<uint32_t>(args.device_ids_array_ptr, args.n_devices);
  std::vector<uint32_t> own, others;
  for (size_t i = args.n_success; i < listed.size(); ++i)
    (get_owner(listed[i]) == owner ? own : others).push_back(listed[i]);
  if (others.empty()) return send_ioctl(owner, request);
  const auto send_part = [&](uint64_t handle, const std::vector<uint32_t>& gpu_ids) {
    kfd::MapMemory part{handle, reinterpret_cast<uint64_t>(gpu_ids.data()),
                        static_cast<uint32_t>(gpu_ids.size())};
    return gpu_ids.empty() ? 0 : send_ioctl(get_owner(handle >> 32), request.command, part);
  };
  const std::lock_guard lock(buffers_mutex_);
  const auto found = system_buffers_.find(args.handle);
  if (found == system_buffers_.end())
    throw_unimplemented("sharing VRAM between a real GPU and a simulated one", EINVAL);
  if (const int error = share_buffer(found->second, others[0])) return error;
  if (const int error = send_part(args.handle, own)) return error;
  if (const int error = send_part(found->second.other_handle, others)) return error;
  args.n_success = args.n_devices;
  write_client_value(request.argument, args);
  return 0;
}

// Each driver gets the attributes that name its GPUs. Those that name none are set in both, and
// read from the real one.
int HostDriver::handle_svm(Ioctl request) {
  const auto args = read_client_value<kfd::Svm>(request.argument);
  check_or_throw_errno(sizeof args + uint64_t{args.nattr} * sizeof(kfd::SvmAttribute) <=
                       _IOC_SIZE(request.command));
  const uint64_t list = request.argument + sizeof args;
  const auto attributes = read_client_array<kfd::SvmAttribute>(list, args.nattr);
  for (const Owner driver : {Owner::real, Owner::simulated}) {
    std::vector<size_t> selected_indices;
    for (size_t i = 0; i < attributes.size(); ++i) {
      const uint32_t gpu_id = get_attribute_gpu_id(attributes[i], args.op);
      if (get_owner(gpu_id) == driver || (gpu_id == 0 && args.op == kfd::Svm::set))
        selected_indices.push_back(i);
    }
    if (driver == Owner::real && selected_indices.size() == attributes.size()) {
      if (const int error = send_ioctl(driver, request)) return error;
      continue;
    }
    if (selected_indices.empty()) continue;
    constexpr size_t kHeader = sizeof args / sizeof(kfd::SvmAttribute);
    const kfd::Svm header{args.start_addr, args.size, args.op,
                          static_cast<uint32_t>(selected_indices.size())};
    std::vector<kfd::SvmAttribute> part(kHeader);
    std::memcpy(part.data(), &header, sizeof header);
    for (const size_t i : selected_indices) part.push_back(attributes[i]);
    const uint32_t command = set_command_size(request.command, part.size() * sizeof part[0]);
    if (const int error = send_ioctl(driver, command, part[0])) return error;
    for (size_t i = 0; i < selected_indices.size(); ++i)
      write_client_value(list + selected_indices[i] * sizeof part[0], part[kHeader + i]);
  }
  return 0;
}

// The real driver's result is returned. XNACK stays disabled on a simulated GPU that lacks it.
int HostDriver::set_xnack_mode(Ioctl request) {
  if (const int error = send_ioctl(Owner::real, request)) return error;
  auto mode = read_client_value<kfd::SetXnackMode>(request.argument);
  send_ioctl(Owner::simulated, request.command, mode);
  return 0;
}

int HostDriver::enable_runtime(Ioctl request) {
  auto args = read_client_value<kfd::RuntimeEnable>(request.argument);
  const int error = send_ioctl(Owner::real, request);
  if (error == 0)
    send_ioctl(Owner::simulated, set_command_size(request.command, sizeof args), args);
  return error;
}

void reopen_on_host(int fd, const std::string& path) {
  const int flags = ::fcntl(fd, F_GETFL) & (O_ACCMODE | O_NONBLOCK);
  const bool closes_on_exec = (::fcntl(fd, F_GETFD) & FD_CLOEXEC) != 0;
  const UniqueFd real(::open(path.c_str(), flags | O_CLOEXEC));
  if (!real || ::dup3(real.get(), fd, closes_on_exec ? O_CLOEXEC : 0) < 0) throw_errno(errno);
}

}  // namespace kfdsim::sim
