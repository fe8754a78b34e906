#include "sim/drm/drm.h"

#include <format>

#include "schemas/machine.h"
#include "sim/kfd/process.h"
#include "sim/support/device_file.h"

namespace kfdsim::sim {
namespace {

// The amdgpu interface minor versions that introduced each feature.
constexpr uint32_t kTimelineSyncobjVersion = 32, kMappingFenceVersion = 64;

bool has_drm_version(const DrmCall& call, uint32_t minor_version) {
  const Machine& machine = *call.snapshot.machine;
  return find_amdgpu_device(machine, call.minor) != nullptr &&
         machine.driver->drm_interface_minor >= minor_version;
}

bool is_render_node(uint32_t minor) { return minor >= 128; }

void get_client(DrmCall& call, drm::GetClient& args) {
  check_or_throw_errno(!is_render_node(call.minor), EACCES);
  check_or_throw_errno(args.index == 0);
  constexpr uint64_t kOverflowUid = 65534;
  args = {.authenticated = 1, .pid = static_cast<uint64_t>(::getpid()), .uid = kOverflowUid};
}

void get_capability(DrmCall& call, drm::GetCap& args) {
  enum : uint64_t { prime = 5, monotonic_timestamps = 6, syncobj = 0x13, syncobj_timeline = 0x14 };
  constexpr uint64_t kImportAndExport = 3;
  switch (args.capability) {
    case prime: args.value = kImportAndExport; break;
    case monotonic_timestamps: args.value = 1; break;
    case syncobj: args.value = has_drm_version(call, 0); break;
    case syncobj_timeline: args.value = has_drm_version(call, kTimelineSyncobjVersion); break;
    default: throw_errno(EOPNOTSUPP);  // as for a device without display support
  }
}

template <typename Args, void (GemObjects::*kMethod)(const DrmFile&, Args&)>
void call_gem_method(DrmCall& call, Args& args) {
  const Machine& machine = *call.snapshot.machine;
  const DrmDevice* device = find_amdgpu_device(machine, call.minor);
  if (device == nullptr) throw_unimplemented("GEM on a device of a driver other than amdgpu");
  const DrmFile file{get_open_file_id(call.fd), device->card,
                     has_vram_in_gtt(*machine.cards[device->card])};
  Process& process = call.process();
  const std::lock_guard lock(process.scheduler);
  (process.gem.*kMethod)(file, args);
}

void change_gem_mapping(DrmCall& call, drm::GemVa& args) {
  const bool has_fence_fields = has_drm_version(call, kMappingFenceVersion);
  if (has_fence_fields) call.sync_objects.check_mapping_fences(get_open_file_id(call.fd), args);
  call_gem_method<drm::GemVa, &GemObjects::change_mapping>(call, args);
  if (has_fence_fields) call.sync_objects.signal_mapping_fence(get_open_file_id(call.fd), args);
}

template <typename Args, void (*kHandler)(DrmCall&, Args&)>
constexpr IoctlHandler<DrmCall> bind_function(DrmIoctl ioctl, Direction direction = kInOut) {
  return make_ioctl_handler<DrmCall, Args>(std::to_underlying(ioctl), direction,
                                           [](DrmCall& call, Args& args) { kHandler(call, args); });
}

template <typename Args, void (GemObjects::*kMethod)(const DrmFile&, Args&)>
constexpr IoctlHandler<DrmCall> bind_gem_method(DrmIoctl ioctl, Direction direction = kInOut) {
  return bind_function<Args, call_gem_method<Args, kMethod>>(ioctl, direction);
}

template <typename Args, void (SyncObjects::*kMethod)(uint64_t, Args&), uint32_t kMinVersion = 0>
constexpr IoctlHandler<DrmCall> bind_sync_method(DrmIoctl ioctl) {
  return make_ioctl_handler<DrmCall, Args>(
      std::to_underlying(ioctl), kInOut, [](DrmCall& call, Args& args) {
        check_or_throw_errno(has_drm_version(call, kMinVersion), EOPNOTSUPP);
        (call.sync_objects.*kMethod)(get_open_file_id(call.fd), args);
      });
}

constexpr IoctlHandler<DrmCall> kDrmHandlers[] = {
    bind_function<drm::Version, handle_version>(DrmIoctl::version),
    bind_function<drm::GetClient, get_client>(DrmIoctl::get_client),
    bind_function<drm::GetCap, get_capability>(DrmIoctl::get_cap),
    bind_function<drm::Info, handle_info>(DrmIoctl::amdgpu_info, kIn),
    bind_function<drm::GemVa, change_gem_mapping>(DrmIoctl::amdgpu_gem_va, kIn),
    bind_gem_method<drm::GemClose, &GemObjects::close_handle>(DrmIoctl::gem_close, kIn),
    bind_gem_method<drm::PrimeHandle, &GemObjects::export_descriptor>(DrmIoctl::prime_handle_to_fd),
    bind_gem_method<drm::PrimeHandle, &GemObjects::import_descriptor>(DrmIoctl::prime_fd_to_handle),
    bind_gem_method<drm::GemMmap, &GemObjects::get_mmap_offset>(DrmIoctl::amdgpu_gem_mmap),
    bind_gem_method<drm::GemMetadata, &GemObjects::access_metadata>(DrmIoctl::amdgpu_gem_metadata),
    bind_gem_method<drm::GemOp, &GemObjects::run_operation>(DrmIoctl::amdgpu_gem_op),
    bind_sync_method<drm::SyncobjHandle, &SyncObjects::create_object>(DrmIoctl::syncobj_create),
    bind_sync_method<drm::SyncobjHandle, &SyncObjects::destroy_object>(DrmIoctl::syncobj_destroy),
    bind_sync_method<drm::SyncobjWait, &SyncObjects::wait_for_objects>(DrmIoctl::syncobj_wait),
    bind_sync_method<drm::SyncobjArray, &SyncObjects::reset_objects>(DrmIoctl::syncobj_reset),
    bind_sync_method<drm::SyncobjArray, &SyncObjects::signal_objects>(DrmIoctl::syncobj_signal),
    bind_sync_method<drm::SyncobjTimelineWait, &SyncObjects::wait_for_points,
                     kTimelineSyncobjVersion>(DrmIoctl::syncobj_timeline_wait),
    bind_sync_method<drm::SyncobjTimelineArray, &SyncObjects::query_points,
                     kTimelineSyncobjVersion>(DrmIoctl::syncobj_query),
    bind_sync_method<drm::SyncobjTransfer, &SyncObjects::transfer_fence, kTimelineSyncobjVersion>(
        DrmIoctl::syncobj_transfer),
    bind_sync_method<drm::SyncobjTimelineArray, &SyncObjects::signal_points,
                     kTimelineSyncobjVersion>(DrmIoctl::syncobj_timeline_signal),
};

}  // namespace

int handle_drm_ioctl(DrmCall call, Ioctl ioctl) {
  const std::string name =
      std::format("{}{}", is_render_node(call.minor) ? "renderD" : "card", call.minor);
  if (!call.snapshot.can_open_drm(call.minor)) {
    trace_result("ioctl", name.c_str(), ENODEV);
    return ENODEV;
  }
  return dispatch_ioctl<DrmCall>({kDrmIoctls, kDrmHandlers, EINVAL}, call, call.snapshot, ioctl,
                                 name);
}

}  // namespace kfdsim::sim
