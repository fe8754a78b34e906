// The table of KFD ioctls, and those that concern the process as a whole.
#include "sim/abi/kfd_process.h"
#include "sim/abi/tiling.h"
#include "sim/kfd/process.h"
#include "sim/support/clock.h"
#include "sim/support/device_file.h"

namespace kfdsim::sim {
namespace {

kfd::Apertures get_gpu_apertures(const GpuSpec& gpu) {
  const bool wide = gpu.gfx_major >= 9;
  return {.lds_base = gpu.get_lds_aperture(),
          .lds_limit = gpu.get_lds_aperture() + GpuSpec::kApertureBytes - 1,
          .scratch_base = gpu.get_scratch_aperture(),
          .scratch_limit = gpu.get_scratch_aperture() + GpuSpec::kApertureBytes - 1,
          .gpuvm_base = kGpuAddressBase,
          .gpuvm_limit = (wide ? kUserAddressLimit : uint64_t{1} << 40) - 1,
          .gpu_id = gpu.gpu_id};
}

void get_apertures(Process& process, kfd::GetProcessApertures& args) {
  args.num_of_nodes = std::min(process.gpus.size(), std::size(args.apertures));
  for (uint32_t i = 0; i < args.num_of_nodes; ++i) {
    args.apertures[i] = get_gpu_apertures(process.gpus[i].spec);
  }
}

void get_apertures_new(Process& process, kfd::GetProcessAperturesNew& args) {
  const size_t capacity = std::exchange(args.num_of_nodes, process.gpus.size());
  if (capacity == 0) return;
  check_or_throw_errno(process.minor_version < 23 ||
                       capacity <= process.machine->topology_node_count);
  args.num_of_nodes = std::min(capacity, process.gpus.size());
  for (uint32_t i = 0; i < args.num_of_nodes; ++i) {
    write_client_value(args.apertures_ptr + i * sizeof(kfd::Apertures),
                       get_gpu_apertures(process.gpus[i].spec));
  }
}

void acquire_vm(Process& process, const kfd::AcquireVm& args) {
  const auto device = find_device_number(static_cast<int>(args.drm_fd));
  check_or_throw_errno(device && device->major_number == kDrmMajor);
  Gpu& gpu = process.gpus.get_gpu(args.gpu_id);
  const uint64_t file = get_open_file_id(args.drm_fd);
  check_or_throw_errno(gpu.drm_file == 0 || gpu.drm_file == file, EBUSY);
  gpu.drm_file = file;
}

void set_memory_policy(Process& process, const kfd::SetMemoryPolicy& args) {
  check_or_throw_errno(args.default_policy <= 1 && args.alternate_policy <= 1);
  process.gpus.get_acquired_gpu(args.gpu_id, ESRCH);
}

void get_clock_counters(Process& process, kfd::GetClockCounters& args) {
  args.gpu_clock_counter =
      process.gpus.find_gpu(args.gpu_id) != nullptr ? read_gpu_clock_ticks() : 0;
  args.cpu_clock_counter = read_clock_ns(CLOCK_MONOTONIC_RAW);
  args.system_clock_counter = read_system_clock_ns();
  args.system_clock_freq = kNanosecondsPerSecond;
}

// Only gfx7 and gfx8 have tiling tables.
void get_tile_config(Process& process, kfd::GetTileConfig& args) {
  const GpuSpec& gpu = process.gpus.get_gpu(args.gpu_id).spec;
  const bool has_tables = gpu.gfx_major < 9;

  args.gb_addr_config = gpu.address_config;
  args.num_banks = args.num_ranks = 0;
  args.num_tile_configs =
      std::min<size_t>(args.num_tile_configs, has_tables ? kTileModes.size() : 0);
  args.num_macro_tile_configs =
      std::min<size_t>(args.num_macro_tile_configs, has_tables ? kMacroTileModes.size() : 0);
  copy_to_client(args.tile_config_ptr, kTileModes.data(), 4 * args.num_tile_configs);
  copy_to_client(args.macro_tile_config_ptr, kMacroTileModes.data(),
                 4 * args.num_macro_tile_configs);
}

void create_event(Process& process, kfd::CreateEvent& args) {
  if (args.event_page_offset != 0) {
    check_or_throw_errno(!process.events.has_page());
    process.events.adopt_page(process.buffers.pin_event_page(args.event_page_offset));
  }
  process.events.create_event(args);
  // A reset must reach even a process that has no queues.
  if (args.event_type == kfd::EventType::hw_exception) process.scheduler.wake_thread();
}

void create_queue(Process& process, kfd::CreateQueue& args) {
  process.scheduler.wake_thread();
  process.queues.create_queue(args);
}

void open_smi_events(Process& process, kfd::SmiEvents& args) {
  process.gpus.get_gpu(args.gpu_id);
  process.scheduler.wake_thread();
  args.anon_fd = process.smi_listeners.add_listener(args.gpu_id);
}

void check_svm_attribute(Process& process, kfd::SvmAttribute attribute) {
  using Attribute = kfd::SvmAttribute;
  const auto [type, value] = attribute;
  check_or_throw_errno(type <= Attribute::granularity);
  const bool is_location = type <= Attribute::prefetch_location;
  const bool names_no_gpu = type >= Attribute::set_flags ||
                            (is_location && value == kfd::kSvmSystemMemory) ||
                            (type == Attribute::preferred_location && value == kfd::kSvmNoLocation);
  if (!names_no_gpu) check_or_throw_errno(process.gpus.get_gpu(value).spec.svm);
}

void handle_svm(Process& process, const kfd::Svm& args, std::span<std::byte> rest) {
  check_or_throw_errno(process.machine->svm, EPERM);
  check_or_throw_errno(args.nattr <= rest.size() / sizeof(kfd::SvmAttribute));
  check_or_throw_errno(args.start_addr != 0 && args.size != 0 &&
                       (args.start_addr | args.size) % kPageBytes == 0);
  check_or_throw_errno(args.op == kfd::Svm::set || args.op == kfd::Svm::get);
  check_or_throw_errno(is_in_user_space(args.start_addr, args.size), EFAULT);
  const std::span attributes(reinterpret_cast<kfd::SvmAttribute*>(rest.data()), args.nattr);
  for (const kfd::SvmAttribute attribute : attributes) {
    if (args.op == kfd::Svm::set) {
      check_svm_attribute(process, attribute);
    } else if (attribute.type == kfd::SvmAttribute::access) {
      process.gpus.get_gpu(attribute.value);
    }
  }
  const uint64_t end = args.start_addr + args.size;
  if (args.op == kfd::Svm::get) return process.svm.get_attributes(args.start_addr, end, attributes);
  process.svm.set_attributes(args.start_addr, end, attributes);
  process.unmap_monitor.watch_range(args.start_addr, end);
}

void set_xnack_mode(Process& process, kfd::SetXnackMode& args) {
  check_or_throw_errno(process.machine->svm, EPERM);
  if (args.xnack_enabled < 0) {
    args.xnack_enabled = process.svm.is_xnack_enabled();
    return;
  }
  check_or_throw_errno(process.queues.is_empty(), EBUSY);
  const bool enable = args.xnack_enabled != 0;
  if (enable == process.svm.is_xnack_enabled()) return;
  for (const Gpu& gpu : process.gpus) {
    check_or_throw_errno(
        !enable || gpu.spec.gfx_major < 9 || gpu.spec.xnack_support || gpu.spec.xnack_default,
        EPERM);
  }
  process.svm.set_xnack(enable);
}

void enable_runtime(Process& process, const kfd::RuntimeEnable& args) {
  const bool enable = (args.mode_mask & 1) != 0;
  if (enable) {
    check_or_throw_errno(!process.queues.is_runtime_enabled(), EBUSY);
    check_or_throw_errno(process.queues.is_empty(), EEXIST);
  }
  process.queues.set_runtime_enabled(enable);
}

void reject_legacy_debugger(Process& process, kfd::UnusedArguments&) {
  if (process.minor_version < 11) throw_unimplemented("the legacy KFD debugger interface");
  throw_errno(EPERM);
}

void handle_profiler(Process&, kfd::Profiler& args) {
  if (args.operation != kfd::Profiler::kGetVersion)
    throw_unimplemented(std::format("ioctl PROFILER operation {}", args.operation));
  args.version = 1;
}

// Deduces the argument type of a handler, which is a free function or a method.
template <typename Owner, typename Args, typename... Rest>
std::remove_const_t<Args> deduce_arguments(void (*)(Owner&, Args&, Rest...));
template <typename Owner, typename Args>
std::remove_const_t<Args> deduce_arguments(void (Owner::*)(Args&));

// A table entry whose handler runs with the scheduler locked.
template <auto kHandler>
constexpr IoctlHandler<Process> bind_locked(KfdIoctl ioctl, Direction direction) {
  using Args = decltype(deduce_arguments(kHandler));
  using Handler = decltype(kHandler);
  return make_ioctl_handler<Process, Args>(
      std::to_underlying(ioctl), direction,
      [](Process& process, Args& args, std::span<std::byte> rest) {
        const std::lock_guard lock(process.scheduler);
        process.apply_live_changes();
        process.synchronize_unmap_events();
        if constexpr (std::is_invocable_v<Handler, Buffers&, Args&>) {
          (process.buffers.*kHandler)(args);
        } else if constexpr (std::is_invocable_v<Handler, Queues&, Args&>) {
          (process.queues.*kHandler)(args);
        } else if constexpr (std::is_invocable_v<Handler, Process&, Args&>) {
          kHandler(process, args);
        } else {
          kHandler(process, args, rest);
        }
      });
}

template <auto kHandler>
constexpr IoctlHandler<Process> bind_unlocked(KfdIoctl ioctl, Direction direction) {
  using Args = decltype(deduce_arguments(kHandler));
  return make_ioctl_handler<Process, Args>(
      std::to_underlying(ioctl), direction,
      [](Process& process, Args& args) { kHandler(process, args); });
}

void get_version(Process& process, kfd::GetVersion& args) { args = {1, process.minor_version}; }
void destroy_event(Process& process, kfd::EventId& args) {
  process.events.destroy_event(args.event_id);
}
void set_event(Process& process, kfd::EventId& args) { process.events.set_event(args.event_id); }
void reset_event(Process& process, kfd::EventId& args) {
  process.events.reset_event(args.event_id);
}
void wait_events(Process& process, kfd::WaitEvents& args) { process.events.wait_for_events(args); }

// Waves find scratch memory through their queue, and traps are handled without the handler.
void set_scratch_backing(Process& process, kfd::SetScratchBackingVa& args) {
  process.gpus.get_acquired_gpu(args.gpu_id);
}
void set_trap_handler(Process& process, kfd::SetTrapHandler& args) {
  process.gpus.get_acquired_gpu(args.gpu_id, ESRCH);
}

constexpr IoctlHandler<Process> kKfdHandlers[] = {
    bind_unlocked<get_version>(KfdIoctl::get_version, kOut),
    bind_locked<create_queue>(KfdIoctl::create_queue, kInOut),
    bind_locked<&Queues::destroy_queue>(KfdIoctl::destroy_queue, kInOut),
    bind_locked<set_memory_policy>(KfdIoctl::set_memory_policy, kIn),
    bind_unlocked<get_clock_counters>(KfdIoctl::get_clock_counters, kInOut),
    bind_locked<get_apertures>(KfdIoctl::get_process_apertures, kOut),
    bind_locked<&Queues::update_queue>(KfdIoctl::update_queue, kIn),
    bind_locked<create_event>(KfdIoctl::create_event, kInOut),
    bind_unlocked<destroy_event>(KfdIoctl::destroy_event, kIn),
    bind_unlocked<set_event>(KfdIoctl::set_event, kIn),
    bind_unlocked<reset_event>(KfdIoctl::reset_event, kIn),
    bind_unlocked<wait_events>(KfdIoctl::wait_events, kInOut),
    bind_locked<set_scratch_backing>(KfdIoctl::set_scratch_backing_va, kInOut),
    bind_locked<get_tile_config>(KfdIoctl::get_tile_config, kInOut),
    bind_locked<set_trap_handler>(KfdIoctl::set_trap_handler, kIn),
    bind_locked<get_apertures_new>(KfdIoctl::get_process_apertures_new, kInOut),
    bind_locked<acquire_vm>(KfdIoctl::acquire_vm, kIn),
    bind_locked<&Buffers::allocate_buffer>(KfdIoctl::alloc_memory_of_gpu, kInOut),
    bind_locked<&Buffers::free_buffer>(KfdIoctl::free_memory_of_gpu, kIn),
    bind_locked<&Buffers::map_to_gpus>(KfdIoctl::map_memory_to_gpu, kInOut),
    bind_locked<&Buffers::unmap_from_gpus>(KfdIoctl::unmap_memory_from_gpu, kInOut),
    bind_locked<&Queues::set_cu_mask>(KfdIoctl::set_cu_mask, kIn),
    bind_locked<&Buffers::get_dmabuf_info>(KfdIoctl::get_dmabuf_info, kInOut),
    bind_locked<&Buffers::import_dmabuf>(KfdIoctl::import_dmabuf, kInOut),
    bind_locked<&Queues::allocate_gws>(KfdIoctl::alloc_queue_gws, kInOut),
    bind_locked<open_smi_events>(KfdIoctl::smi_events, kInOut),
    bind_locked<handle_svm>(KfdIoctl::svm, kInOut),
    bind_locked<set_xnack_mode>(KfdIoctl::set_xnack_mode, kInOut),
    bind_locked<&Buffers::get_available_memory>(KfdIoctl::available_memory, kInOut),
    bind_locked<&Buffers::export_dmabuf>(KfdIoctl::export_dmabuf, kInOut),
    bind_locked<enable_runtime>(KfdIoctl::runtime_enable, kInOut),
    bind_unlocked<handle_profiler>(KfdIoctl::profiler, kInOut),
    bind_unlocked<reject_legacy_debugger>(KfdIoctl::dbg_register, kIn),
    bind_unlocked<reject_legacy_debugger>(KfdIoctl::dbg_unregister, kIn),
    bind_unlocked<reject_legacy_debugger>(KfdIoctl::dbg_address_watch, kIn),
    bind_unlocked<reject_legacy_debugger>(KfdIoctl::dbg_wave_control, kIn),
    // From AMD's packaged driver. ROCm up to 6.3 shares memory through these unless told otherwise.
    bind_locked<&Buffers::import_ipc_handle>(KfdIoctl::ipc_import_handle, kInOut),
    bind_locked<&Buffers::export_ipc_handle>(KfdIoctl::ipc_export_handle, kInOut),
};

}  // namespace

int Process::handle_ioctl(Ioctl ioctl) {
  const auto snapshot = view.get_snapshot();
  // The rows from RLC_SPM on exist only in AMD's packaged driver.
  const IoctlInfo* table_end =
      snapshot->is_dkms ? std::end(kKfdIoctls) : &get_ioctl_info(KfdIoctl::rlc_spm);
  const IoctlTable<Process> table{
      {std::begin(kKfdIoctls), table_end}, kKfdHandlers, minor_version <= 3 ? EINVAL : ENOTTY};
  return dispatch_ioctl(table, *this, *snapshot, ioctl, "kfd");
}

}  // namespace kfdsim::sim
