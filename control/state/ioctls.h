// The names and numbers of the KFD and DRM ioctls. The simulated driver dispatches on them, and
// `kfdsim ctl fail-ioctl` accepts exactly these names.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

// Each row is X(enumerator, name, _IOC_NR, first KFD interface minor version that has it).
#define KFDSIM_KFD_IOCTLS(X)                                         \
  X(get_version, "GET_VERSION", 0x01, 0)                             \
  X(create_queue, "CREATE_QUEUE", 0x02, 0)                           \
  X(destroy_queue, "DESTROY_QUEUE", 0x03, 0)                         \
  X(set_memory_policy, "SET_MEMORY_POLICY", 0x04, 0)                 \
  X(get_clock_counters, "GET_CLOCK_COUNTERS", 0x05, 0)               \
  X(get_process_apertures, "GET_PROCESS_APERTURES", 0x06, 0)         \
  X(update_queue, "UPDATE_QUEUE", 0x07, 0)                           \
  X(create_event, "CREATE_EVENT", 0x08, 0)                           \
  X(destroy_event, "DESTROY_EVENT", 0x09, 0)                         \
  X(set_event, "SET_EVENT", 0x0a, 0)                                 \
  X(reset_event, "RESET_EVENT", 0x0b, 0)                             \
  X(wait_events, "WAIT_EVENTS", 0x0c, 0)                             \
  X(dbg_register, "DBG_REGISTER_DEPRECATED", 0x0d, 0)                \
  X(dbg_unregister, "DBG_UNREGISTER_DEPRECATED", 0x0e, 0)            \
  X(dbg_address_watch, "DBG_ADDRESS_WATCH_DEPRECATED", 0x0f, 0)      \
  X(dbg_wave_control, "DBG_WAVE_CONTROL_DEPRECATED", 0x10, 0)        \
  X(set_scratch_backing_va, "SET_SCRATCH_BACKING_VA", 0x11, 0)       \
  X(get_tile_config, "GET_TILE_CONFIG", 0x12, 0)                     \
  X(set_trap_handler, "SET_TRAP_HANDLER", 0x13, 0)                   \
  X(get_process_apertures_new, "GET_PROCESS_APERTURES_NEW", 0x14, 0) \
  X(acquire_vm, "ACQUIRE_VM", 0x15, 0)                               \
  X(alloc_memory_of_gpu, "ALLOC_MEMORY_OF_GPU", 0x16, 0)             \
  X(free_memory_of_gpu, "FREE_MEMORY_OF_GPU", 0x17, 0)               \
  X(map_memory_to_gpu, "MAP_MEMORY_TO_GPU", 0x18, 0)                 \
  X(unmap_memory_from_gpu, "UNMAP_MEMORY_FROM_GPU", 0x19, 0)         \
  X(set_cu_mask, "SET_CU_MASK", 0x1a, 0)                             \
  X(get_queue_wave_state, "GET_QUEUE_WAVE_STATE", 0x1b, 0)           \
  X(get_dmabuf_info, "GET_DMABUF_INFO", 0x1c, 0)                     \
  X(import_dmabuf, "IMPORT_DMABUF", 0x1d, 0)                         \
  X(alloc_queue_gws, "ALLOC_QUEUE_GWS", 0x1e, 0)                     \
  X(smi_events, "SMI_EVENTS", 0x1f, 3)                               \
  X(svm, "SVM", 0x20, 5)                                             \
  X(set_xnack_mode, "SET_XNACK_MODE", 0x21, 5)                       \
  X(criu_op, "CRIU_OP", 0x22, 7)                                     \
  X(available_memory, "AVAILABLE_MEMORY", 0x23, 9)                   \
  X(export_dmabuf, "EXPORT_DMABUF", 0x24, 12)                        \
  X(runtime_enable, "RUNTIME_ENABLE", 0x25, 13)                      \
  X(dbg_trap, "DBG_TRAP", 0x26, 13)                                  \
  X(create_process, "CREATE_PROCESS", 0x27, 19)                      \
  X(profiler, "PROFILER", 0x28, 23)                                  \
  X(ipc_import_handle, "IPC_IMPORT_HANDLE", 0x80, 0)                 \
  X(ipc_export_handle, "IPC_EXPORT_HANDLE", 0x81, 0)                 \
  X(rlc_spm, "RLC_SPM", 0x84, 0)                                     \
  X(pc_sample, "PC_SAMPLE", 0x85, 0)                                 \
  X(dkms_profiler, "DKMS_PROFILER", 0x86, 0)

#define KFDSIM_DRM_IOCTLS(X)                                      \
  X(version, "VERSION", 0x00, 0)                                  \
  X(get_client, "GET_CLIENT", 0x05, 0)                            \
  X(gem_close, "GEM_CLOSE", 0x09, 0)                              \
  X(get_cap, "GET_CAP", 0x0c, 0)                                  \
  X(prime_handle_to_fd, "PRIME_HANDLE_TO_FD", 0x2d, 0)            \
  X(prime_fd_to_handle, "PRIME_FD_TO_HANDLE", 0x2e, 0)            \
  X(amdgpu_gem_create, "AMDGPU_GEM_CREATE", 0x40, 0)              \
  X(amdgpu_gem_mmap, "AMDGPU_GEM_MMAP", 0x41, 0)                  \
  X(amdgpu_ctx, "AMDGPU_CTX", 0x42, 0)                            \
  X(amdgpu_bo_list, "AMDGPU_BO_LIST", 0x43, 0)                    \
  X(amdgpu_cs, "AMDGPU_CS", 0x44, 0)                              \
  X(amdgpu_info, "AMDGPU_INFO", 0x45, 0)                          \
  X(amdgpu_gem_metadata, "AMDGPU_GEM_METADATA", 0x46, 0)          \
  X(amdgpu_gem_wait_idle, "AMDGPU_GEM_WAIT_IDLE", 0x47, 0)        \
  X(amdgpu_gem_va, "AMDGPU_GEM_VA", 0x48, 0)                      \
  X(amdgpu_wait_cs, "AMDGPU_WAIT_CS", 0x49, 0)                    \
  X(amdgpu_gem_op, "AMDGPU_GEM_OP", 0x50, 0)                      \
  X(amdgpu_gem_userptr, "AMDGPU_GEM_USERPTR", 0x51, 0)            \
  X(amdgpu_wait_fences, "AMDGPU_WAIT_FENCES", 0x52, 0)            \
  X(amdgpu_vm, "AMDGPU_VM", 0x53, 0)                              \
  X(amdgpu_fence_to_handle, "AMDGPU_FENCE_TO_HANDLE", 0x54, 0)    \
  X(amdgpu_sched, "AMDGPU_SCHED", 0x55, 0)                        \
  X(amdgpu_userq, "AMDGPU_USERQ", 0x56, 18)                       \
  X(amdgpu_userq_signal, "AMDGPU_USERQ_SIGNAL", 0x57, 18)         \
  X(amdgpu_userq_wait, "AMDGPU_USERQ_WAIT", 0x58, 18)             \
  X(amdgpu_gem_list_handles, "AMDGPU_GEM_LIST_HANDLES", 0x59, 18) \
  X(mode_getresources, "MODE_GETRESOURCES", 0xa0, 0)              \
  X(syncobj_create, "SYNCOBJ_CREATE", 0xbf, 0)                    \
  X(syncobj_destroy, "SYNCOBJ_DESTROY", 0xc0, 0)                  \
  X(syncobj_handle_to_fd, "SYNCOBJ_HANDLE_TO_FD", 0xc1, 0)        \
  X(syncobj_fd_to_handle, "SYNCOBJ_FD_TO_HANDLE", 0xc2, 0)        \
  X(syncobj_wait, "SYNCOBJ_WAIT", 0xc3, 0)                        \
  X(syncobj_reset, "SYNCOBJ_RESET", 0xc4, 0)                      \
  X(syncobj_signal, "SYNCOBJ_SIGNAL", 0xc5, 0)                    \
  X(syncobj_timeline_wait, "SYNCOBJ_TIMELINE_WAIT", 0xca, 0)      \
  X(syncobj_query, "SYNCOBJ_QUERY", 0xcb, 0)                      \
  X(syncobj_transfer, "SYNCOBJ_TRANSFER", 0xcc, 0)                \
  X(syncobj_timeline_signal, "SYNCOBJ_TIMELINE_SIGNAL", 0xcd, 0)  \
  X(syncobj_eventfd, "SYNCOBJ_EVENTFD", 0xcf, 17)

namespace kfdsim {

#define KFDSIM_ENUMERATOR(enumerator, name, number, min_minor_version) enumerator = (number),
enum class KfdIoctl : uint8_t { KFDSIM_KFD_IOCTLS(KFDSIM_ENUMERATOR) };
enum class DrmIoctl : uint8_t { KFDSIM_DRM_IOCTLS(KFDSIM_ENUMERATOR) };
#undef KFDSIM_ENUMERATOR

struct IoctlInfo {
  const char* name;
  uint8_t number;
  uint32_t min_kfd_minor_version;
};

#define KFDSIM_INFO(enumerator, name, number, min_minor_version) {name, number, min_minor_version},
inline constexpr IoctlInfo kKfdIoctls[] = {KFDSIM_KFD_IOCTLS(KFDSIM_INFO)};
inline constexpr IoctlInfo kDrmIoctls[] = {KFDSIM_DRM_IOCTLS(KFDSIM_INFO)};
#undef KFDSIM_INFO

constexpr const IoctlInfo& get_ioctl_info(KfdIoctl ioctl) {
  return *std::ranges::find(kKfdIoctls, std::to_underlying(ioctl), &IoctlInfo::number);
}

constexpr const IoctlInfo& get_ioctl_info(DrmIoctl ioctl) {
  return *std::ranges::find(kDrmIoctls, std::to_underlying(ioctl), &IoctlInfo::number);
}

// Returns null if neither driver has an ioctl called `name`.
constexpr const IoctlInfo* find_ioctl(std::string_view name) {
  using IoctlList = std::span<const IoctlInfo>;
  for (const IoctlList table : {IoctlList(kKfdIoctls), IoctlList(kDrmIoctls)}) {
    const auto found = std::ranges::find(table, name, &IoctlInfo::name);
    if (found != table.end()) return &*found;
  }
  return nullptr;
}

}  // namespace kfdsim
