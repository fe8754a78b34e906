// Compares the simulator's copies of kernel structures with the host's uapi headers. The other
// tests use the same copies as the simulator, so they cannot detect a layout error.
#include <libdrm/amdgpu_drm.h>
#include <libdrm/drm.h>
#include <linux/kfd_ioctl.h>
#include <linux/userfaultfd.h>

#include "sim/abi/userfault.h"
#include "tests/sim/harness.h"

// These compare the types `Simulated` and `Kernel` of the enclosing scope.
#define EXPECT_SAME_SIZE() EXPECT_EQ(sizeof(Simulated), sizeof(Kernel))
#define EXPECT_RENAMED_FIELD(simulated, kernel)                        \
  EXPECT_EQ(offsetof(Simulated, simulated), offsetof(Kernel, kernel)); \
  EXPECT_EQ(sizeof(Simulated::simulated), sizeof(Kernel::kernel))
#define EXPECT_FIELD(name) EXPECT_RENAMED_FIELD(name, name)

namespace kfdsim::test {
namespace {

namespace userfault = sim::userfault;

// The layouts of Linux 7.2, for the structures and fields that Debian 12's headers lack.
static_assert(sizeof(kfd::ExportDmabuf) == 16);
static_assert(offsetof(kfd::ExportDmabuf, handle) == 0);
static_assert(offsetof(kfd::ExportDmabuf, flags) == 8);
static_assert(offsetof(kfd::ExportDmabuf, dmabuf_fd) == 12);
static_assert(sizeof(kfd::RuntimeEnable) == 16);
static_assert(offsetof(kfd::RuntimeEnable, r_debug) == 0);
static_assert(offsetof(kfd::RuntimeEnable, mode_mask) == 8);
static_assert(offsetof(kfd::RuntimeEnable, capabilities_mask) == 12);
static_assert(sizeof(kfd::Profiler) == 16);
static_assert(sizeof(kfd::CreateQueue) == 96);
static_assert(offsetof(kfd::CreateQueue, sdma_engine_id) == 88);
static_assert(sizeof(kfd::SaveAreaHeader) == 40);
static_assert(offsetof(kfd::SaveAreaHeader, debug_offset) == 16);
static_assert(offsetof(kfd::SaveAreaHeader, error_payload_address) == 24);
static_assert(offsetof(kfd::SaveAreaHeader, error_event_id) == 32);
static_assert(sizeof(kfd::EventData) == 48);
static_assert(offsetof(kfd::EventData, last_event_age) == 0);
static_assert(sizeof(drm::SyncobjWait) == 40);
static_assert(offsetof(drm::SyncobjWait, deadline_ns) == 32);
static_assert(sizeof(drm::SyncobjTimelineWait) == 48);
static_assert(offsetof(drm::SyncobjTimelineWait, deadline_ns) == 40);
static_assert(sizeof(drm::GemOp) == 24);
static_assert(offsetof(drm::GemOp, entry_count) == 16);
static_assert(offsetof(drm::GemOp, pad) == 20);
static_assert(sizeof(drm::GemVa) == 64);
static_assert(offsetof(drm::GemVa, timeline_point) == 40);
static_assert(offsetof(drm::GemVa, timeline_syncobj) == 48);
static_assert(offsetof(drm::GemVa, input_syncobj_count) == 52);
static_assert(offsetof(drm::GemVa, input_syncobjs_address) == 56);
static_assert(offsetof(drm::HwIpInfo, ip_discovery_version) == 28);
static_assert(offsetof(drm::DeviceInfo, pcie_gen) == 132);
static_assert(offsetof(drm::DeviceInfo, pcie_num_lanes) == 268);
static_assert(offsetof(drm::DeviceInfo, min_engine_clock_khz) == 368);
static_assert(offsetof(drm::DeviceInfo, min_memory_clock_khz) == 376);
static_assert(offsetof(drm::DeviceInfo, tcp_cache_kb) == 384);
static_assert(offsetof(drm::DeviceInfo, gl2c_cache_kb) == 404);
static_assert(offsetof(drm::DeviceInfo, mall_bytes) == 408);
static_assert(offsetof(drm::DeviceInfo, csa_alignment) == 432);

TEST(KernelAbi, KfdStructuresMatchTheHeaders) {
  {
    using Simulated = kfd::GetVersion;
    using Kernel = kfd_ioctl_get_version_args;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(major_version);
    EXPECT_FIELD(minor_version);
  }
  {
    using Simulated = kfd::SetMemoryPolicy;
    using Kernel = kfd_ioctl_set_memory_policy_args;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(alternate_aperture_base);
    EXPECT_FIELD(alternate_aperture_size);
    EXPECT_FIELD(gpu_id);
    EXPECT_FIELD(default_policy);
    EXPECT_FIELD(alternate_policy);
  }
  {
    using Simulated = kfd::GetClockCounters;
    using Kernel = kfd_ioctl_get_clock_counters_args;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(gpu_clock_counter);
    EXPECT_FIELD(cpu_clock_counter);
    EXPECT_FIELD(system_clock_counter);
    EXPECT_FIELD(system_clock_freq);
    EXPECT_FIELD(gpu_id);
  }
  {
    using Simulated = kfd::Apertures;
    using Kernel = kfd_process_device_apertures;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(lds_base);
    EXPECT_FIELD(lds_limit);
    EXPECT_FIELD(scratch_base);
    EXPECT_FIELD(scratch_limit);
    EXPECT_FIELD(gpuvm_base);
    EXPECT_FIELD(gpuvm_limit);
    EXPECT_FIELD(gpu_id);
  }
  {
    using Simulated = kfd::GetProcessApertures;
    using Kernel = kfd_ioctl_get_process_apertures_args;
    EXPECT_SAME_SIZE();
    EXPECT_RENAMED_FIELD(apertures, process_apertures);
    EXPECT_FIELD(num_of_nodes);
  }
  {
    using Simulated = kfd::GetProcessAperturesNew;
    using Kernel = kfd_ioctl_get_process_apertures_new_args;
    EXPECT_SAME_SIZE();
    EXPECT_RENAMED_FIELD(apertures_ptr, kfd_process_device_apertures_ptr);
    EXPECT_FIELD(num_of_nodes);
  }
  {
    using Simulated = kfd::SetScratchBackingVa;
    using Kernel = kfd_ioctl_set_scratch_backing_va_args;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(va_addr);
    EXPECT_FIELD(gpu_id);
  }
  {
    using Simulated = kfd::GetTileConfig;
    using Kernel = kfd_ioctl_get_tile_config_args;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(tile_config_ptr);
    EXPECT_FIELD(macro_tile_config_ptr);
    EXPECT_FIELD(num_tile_configs);
    EXPECT_FIELD(num_macro_tile_configs);
    EXPECT_FIELD(gpu_id);
    EXPECT_FIELD(gb_addr_config);
    EXPECT_FIELD(num_banks);
    EXPECT_FIELD(num_ranks);
  }
  {
    using Simulated = kfd::SetTrapHandler;
    using Kernel = kfd_ioctl_set_trap_handler_args;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(tba_addr);
    EXPECT_FIELD(tma_addr);
    EXPECT_FIELD(gpu_id);
  }
  {
    using Simulated = kfd::AcquireVm;
    using Kernel = kfd_ioctl_acquire_vm_args;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(drm_fd);
    EXPECT_FIELD(gpu_id);
  }
  {
    using Simulated = kfd::SmiEvents;
    using Kernel = kfd_ioctl_smi_events_args;
    EXPECT_SAME_SIZE();
    EXPECT_RENAMED_FIELD(gpu_id, gpuid);
    EXPECT_FIELD(anon_fd);
  }
  {
    using Simulated = kfd::SetXnackMode;
    using Kernel = kfd_ioctl_set_xnack_mode_args;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(xnack_enabled);
  }
  {
    using Simulated = kfd::AllocMemory;
    using Kernel = kfd_ioctl_alloc_memory_of_gpu_args;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(va_addr);
    EXPECT_FIELD(size);
    EXPECT_FIELD(handle);
    EXPECT_FIELD(mmap_offset);
    EXPECT_FIELD(gpu_id);
    EXPECT_FIELD(flags);
  }
  {
    using Simulated = kfd::FreeMemory;
    using Kernel = kfd_ioctl_free_memory_of_gpu_args;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(handle);
  }
  {
    using Simulated = kfd::MapMemory;
    using Kernel = kfd_ioctl_map_memory_to_gpu_args;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(handle);
    EXPECT_FIELD(device_ids_array_ptr);
    EXPECT_FIELD(n_devices);
    EXPECT_FIELD(n_success);
  }
  {
    using Simulated = kfd::MapMemory;
    using Kernel = kfd_ioctl_unmap_memory_from_gpu_args;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(handle);
    EXPECT_FIELD(device_ids_array_ptr);
    EXPECT_FIELD(n_devices);
    EXPECT_FIELD(n_success);
  }
  {
    using Simulated = kfd::AvailableMemory;
    using Kernel = kfd_ioctl_get_available_memory_args;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(available);
    EXPECT_FIELD(gpu_id);
  }
  {
    using Simulated = kfd::GetDmabufInfo;
    using Kernel = kfd_ioctl_get_dmabuf_info_args;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(size);
    EXPECT_FIELD(metadata_ptr);
    EXPECT_FIELD(metadata_size);
    EXPECT_FIELD(gpu_id);
    EXPECT_FIELD(flags);
    EXPECT_FIELD(dmabuf_fd);
  }
  {
    using Simulated = kfd::ImportDmabuf;
    using Kernel = kfd_ioctl_import_dmabuf_args;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(va_addr);
    EXPECT_FIELD(handle);
    EXPECT_FIELD(gpu_id);
    EXPECT_FIELD(dmabuf_fd);
  }
  {
    using Simulated = kfd::SvmAttribute;
    using Kernel = kfd_ioctl_svm_attribute;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(type);
    EXPECT_FIELD(value);
  }
  {
    using Simulated = kfd::Svm;
    using Kernel = kfd_ioctl_svm_args;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(start_addr);
    EXPECT_FIELD(size);
    EXPECT_FIELD(op);
    EXPECT_FIELD(nattr);
  }
  {
    using Simulated = kfd::CreateQueue;
    using Kernel = kfd_ioctl_create_queue_args;
    EXPECT_FIELD(ring_base_address);
    EXPECT_FIELD(write_pointer_address);
    EXPECT_FIELD(read_pointer_address);
    EXPECT_FIELD(doorbell_offset);
    EXPECT_FIELD(ring_size);
    EXPECT_FIELD(gpu_id);
    EXPECT_FIELD(queue_type);
    EXPECT_FIELD(queue_percentage);
    EXPECT_FIELD(queue_priority);
    EXPECT_FIELD(queue_id);
    EXPECT_FIELD(eop_buffer_address);
    EXPECT_FIELD(eop_buffer_size);
    EXPECT_FIELD(ctx_save_restore_address);
    EXPECT_FIELD(ctx_save_restore_size);
    EXPECT_FIELD(ctl_stack_size);
  }
  {
    using Simulated = kfd::DestroyQueue;
    using Kernel = kfd_ioctl_destroy_queue_args;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(queue_id);
  }
  {
    using Simulated = kfd::UpdateQueue;
    using Kernel = kfd_ioctl_update_queue_args;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(ring_base_address);
    EXPECT_FIELD(queue_id);
    EXPECT_FIELD(ring_size);
    EXPECT_FIELD(queue_percentage);
    EXPECT_FIELD(queue_priority);
  }
  {
    using Simulated = kfd::SetCuMask;
    using Kernel = kfd_ioctl_set_cu_mask_args;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(queue_id);
    EXPECT_FIELD(num_cu_mask);
    EXPECT_FIELD(cu_mask_ptr);
  }
  {
    using Simulated = kfd::AllocQueueGws;
    using Kernel = kfd_ioctl_alloc_queue_gws_args;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(queue_id);
    EXPECT_FIELD(num_gws);
    EXPECT_FIELD(first_gws);
  }
  {
    using Simulated = kfd::CreateEvent;
    using Kernel = kfd_ioctl_create_event_args;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(event_page_offset);
    EXPECT_FIELD(event_trigger_data);
    EXPECT_FIELD(event_type);
    EXPECT_FIELD(auto_reset);
    EXPECT_FIELD(node_id);
    EXPECT_FIELD(event_id);
    EXPECT_FIELD(event_slot_index);
  }
  {
    using Simulated = kfd::EventId;
    using Kernel = kfd_ioctl_set_event_args;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(event_id);
  }
  {
    using Simulated = kfd::MemoryException;
    using Kernel = kfd_hsa_memory_exception_data;
    EXPECT_SAME_SIZE();
    EXPECT_RENAMED_FIELD(not_present, failure.NotPresent);
    EXPECT_RENAMED_FIELD(read_only, failure.ReadOnly);
    EXPECT_RENAMED_FIELD(no_execute, failure.NoExecute);
    EXPECT_RENAMED_FIELD(imprecise, failure.imprecise);
    EXPECT_FIELD(va);
    EXPECT_FIELD(gpu_id);
    EXPECT_RENAMED_FIELD(error_type, ErrorType);
  }
  {
    using Simulated = kfd::HwException;
    using Kernel = kfd_hsa_hw_exception_data;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(reset_type);
    EXPECT_FIELD(reset_cause);
    EXPECT_FIELD(memory_lost);
    EXPECT_FIELD(gpu_id);
  }
  {
    using Simulated = kfd::EventData;
    using Kernel = kfd_event_data;
    EXPECT_SAME_SIZE();
    EXPECT_RENAMED_FIELD(memory, memory_exception_data);
    EXPECT_RENAMED_FIELD(hardware, hw_exception_data);
    EXPECT_RENAMED_FIELD(extension, kfd_event_data_ext);
    EXPECT_FIELD(event_id);
  }
  {
    using Simulated = kfd::WaitEvents;
    using Kernel = kfd_ioctl_wait_events_args;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(events_ptr);
    EXPECT_FIELD(num_events);
    EXPECT_FIELD(wait_for_all);
    EXPECT_RENAMED_FIELD(timeout_ms, timeout);
    EXPECT_FIELD(wait_result);
  }
}

TEST(KernelAbi, DrmStructuresMatchTheHeaders) {
  {
    using Simulated = drm::Version;
    using Kernel = drm_version;
    EXPECT_SAME_SIZE();
    EXPECT_RENAMED_FIELD(major, version_major);
    EXPECT_RENAMED_FIELD(minor, version_minor);
    EXPECT_RENAMED_FIELD(patch_level, version_patchlevel);
    EXPECT_RENAMED_FIELD(name.length, name_len);
    EXPECT_RENAMED_FIELD(name.address, name);
    EXPECT_RENAMED_FIELD(date.length, date_len);
    EXPECT_RENAMED_FIELD(date.address, date);
    EXPECT_RENAMED_FIELD(description.length, desc_len);
    EXPECT_RENAMED_FIELD(description.address, desc);
  }
  {
    using Simulated = drm::GetClient;
    using Kernel = drm_client;
    EXPECT_SAME_SIZE();
    EXPECT_RENAMED_FIELD(index, idx);
    EXPECT_RENAMED_FIELD(authenticated, auth);
    EXPECT_FIELD(pid);
    EXPECT_FIELD(uid);
    EXPECT_FIELD(magic);
    EXPECT_RENAMED_FIELD(ioctl_count, iocs);
  }
  {
    using Simulated = drm::GetCap;
    using Kernel = drm_get_cap;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(capability);
    EXPECT_FIELD(value);
  }
  {
    using Simulated = drm::GemClose;
    using Kernel = drm_gem_close;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(handle);
  }
  {
    using Simulated = drm::PrimeHandle;
    using Kernel = drm_prime_handle;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(handle);
    EXPECT_FIELD(flags);
    EXPECT_FIELD(fd);
  }
  {
    using Simulated = drm::SyncobjHandle;
    using Kernel = drm_syncobj_create;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(handle);
    EXPECT_FIELD(flags);
  }
  {
    using Simulated = drm::SyncobjHandle;
    using Kernel = drm_syncobj_destroy;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(handle);
    EXPECT_RENAMED_FIELD(flags, pad);
  }
  {
    using Simulated = drm::SyncobjWait;
    using Kernel = drm_syncobj_wait;
    EXPECT_RENAMED_FIELD(handles_address, handles);
    EXPECT_RENAMED_FIELD(timeout_ns, timeout_nsec);
    EXPECT_RENAMED_FIELD(count, count_handles);
    EXPECT_FIELD(flags);
    EXPECT_FIELD(first_signaled);
  }
  {
    using Simulated = drm::SyncobjTimelineWait;
    using Kernel = drm_syncobj_timeline_wait;
    EXPECT_RENAMED_FIELD(handles_address, handles);
    EXPECT_RENAMED_FIELD(points_address, points);
    EXPECT_RENAMED_FIELD(timeout_ns, timeout_nsec);
    EXPECT_RENAMED_FIELD(count, count_handles);
    EXPECT_FIELD(flags);
    EXPECT_FIELD(first_signaled);
  }
  {
    using Simulated = drm::SyncobjArray;
    using Kernel = drm_syncobj_array;
    EXPECT_SAME_SIZE();
    EXPECT_RENAMED_FIELD(handles_address, handles);
    EXPECT_RENAMED_FIELD(count, count_handles);
    EXPECT_FIELD(pad);
  }
  {
    using Simulated = drm::SyncobjTimelineArray;
    using Kernel = drm_syncobj_timeline_array;
    EXPECT_SAME_SIZE();
    EXPECT_RENAMED_FIELD(handles_address, handles);
    EXPECT_RENAMED_FIELD(points_address, points);
    EXPECT_RENAMED_FIELD(count, count_handles);
    EXPECT_FIELD(flags);
  }
  {
    using Simulated = drm::SyncobjTransfer;
    using Kernel = drm_syncobj_transfer;
    EXPECT_SAME_SIZE();
    EXPECT_RENAMED_FIELD(source_handle, src_handle);
    EXPECT_RENAMED_FIELD(destination_handle, dst_handle);
    EXPECT_RENAMED_FIELD(source_point, src_point);
    EXPECT_RENAMED_FIELD(destination_point, dst_point);
    EXPECT_FIELD(flags);
    EXPECT_FIELD(pad);
  }
}

TEST(KernelAbi, AmdgpuStructuresMatchTheHeaders) {
  {
    using Simulated = drm::GemMmap;
    using Kernel = drm_amdgpu_gem_mmap;
    EXPECT_SAME_SIZE();
    EXPECT_RENAMED_FIELD(handle_then_offset, out.addr_ptr);
  }
  {
    using Simulated = drm::GemMetadata;
    using Kernel = drm_amdgpu_gem_metadata;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(handle);
    EXPECT_RENAMED_FIELD(operation, op);
    EXPECT_RENAMED_FIELD(metadata.flags, data.flags);
    EXPECT_RENAMED_FIELD(metadata.tiling_info, data.tiling_info);
    EXPECT_RENAMED_FIELD(metadata.data_bytes, data.data_size_bytes);
    EXPECT_RENAMED_FIELD(metadata.data, data.data);
  }
  {
    using Simulated = drm::GemCreateInfo;
    using Kernel = drm_amdgpu_gem_create_in;
    EXPECT_SAME_SIZE();
    EXPECT_RENAMED_FIELD(bytes, bo_size);
    EXPECT_FIELD(alignment);
    EXPECT_FIELD(domains);
    EXPECT_RENAMED_FIELD(flags, domain_flags);
  }
  {
    using Simulated = drm::GemOp;
    using Kernel = drm_amdgpu_gem_op;
    EXPECT_FIELD(handle);
    EXPECT_RENAMED_FIELD(operation, op);
    EXPECT_FIELD(value);
  }
  {
    using Simulated = drm::GemVa;
    using Kernel = drm_amdgpu_gem_va;
    EXPECT_FIELD(handle);
    EXPECT_FIELD(operation);
    EXPECT_FIELD(flags);
    EXPECT_RENAMED_FIELD(address, va_address);
    EXPECT_RENAMED_FIELD(offset_in_buffer, offset_in_bo);
    EXPECT_RENAMED_FIELD(bytes, map_size);
  }
  {
    using Simulated = drm::Info;
    using Kernel = drm_amdgpu_info;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(return_pointer);
    EXPECT_FIELD(return_size);
    EXPECT_FIELD(query);
    EXPECT_RENAMED_FIELD(parameters, read_mmr_reg);
  }
  {
    using Simulated = drm::HwIpInfo;
    using Kernel = drm_amdgpu_info_hw_ip;
    EXPECT_RENAMED_FIELD(version_major, hw_ip_version_major);
    EXPECT_RENAMED_FIELD(version_minor, hw_ip_version_minor);
    EXPECT_RENAMED_FIELD(capabilities, capabilities_flags);
    EXPECT_FIELD(ib_start_alignment);
    EXPECT_FIELD(ib_size_alignment);
    EXPECT_FIELD(available_rings);
  }
  {
    using Simulated = drm::HeapInfo;
    using Kernel = drm_amdgpu_heap_info;
    EXPECT_SAME_SIZE();
    EXPECT_RENAMED_FIELD(total_bytes, total_heap_size);
    EXPECT_RENAMED_FIELD(usable_bytes, usable_heap_size);
    EXPECT_RENAMED_FIELD(used_bytes, heap_usage);
    EXPECT_RENAMED_FIELD(max_allocation_bytes, max_allocation);
  }
  {
    using Simulated = drm::VbiosInfo;
    using Kernel = drm_amdgpu_info_vbios;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(name);
    EXPECT_RENAMED_FIELD(part_number, vbios_pn);
    EXPECT_FIELD(version);
    EXPECT_RENAMED_FIELD(version_text, vbios_ver_str);
    EXPECT_FIELD(date);
  }
  {
    using Simulated = drm::DeviceInfo;
    using Kernel = drm_amdgpu_info_device;
    EXPECT_FIELD(device_id);
    EXPECT_FIELD(chip_rev);
    EXPECT_FIELD(external_rev);
    EXPECT_FIELD(pci_rev);
    EXPECT_FIELD(family);
    EXPECT_FIELD(num_shader_engines);
    EXPECT_FIELD(num_shader_arrays_per_engine);
    EXPECT_RENAMED_FIELD(gpu_counter_freq_khz, gpu_counter_freq);
    EXPECT_RENAMED_FIELD(max_engine_clock_khz, max_engine_clock);
    EXPECT_RENAMED_FIELD(max_memory_clock_khz, max_memory_clock);
    EXPECT_FIELD(cu_active_number);
    EXPECT_FIELD(cu_bitmap);
    EXPECT_FIELD(enabled_rb_pipes_mask);
    EXPECT_FIELD(num_rb_pipes);
    EXPECT_FIELD(num_hw_gfx_contexts);
    EXPECT_FIELD(ids_flags);
    EXPECT_FIELD(virtual_address_offset);
    EXPECT_FIELD(virtual_address_max);
    EXPECT_FIELD(virtual_address_alignment);
    EXPECT_FIELD(pte_fragment_size);
    EXPECT_FIELD(gart_page_size);
    EXPECT_FIELD(vram_type);
    EXPECT_FIELD(vram_bit_width);
    EXPECT_FIELD(wave_front_size);
    EXPECT_FIELD(num_shader_visible_vgprs);
    EXPECT_FIELD(num_cu_per_sh);
    EXPECT_FIELD(num_tcc_blocks);
    EXPECT_FIELD(cu_ao_bitmap);
    EXPECT_FIELD(high_va_offset);
    EXPECT_FIELD(high_va_max);
    EXPECT_FIELD(tcc_disabled_mask);
  }
}

TEST(KernelAbi, UserfaultfdStructuresMatchTheHeaders) {
  {
    using Simulated = userfault::Api;
    using Kernel = uffdio_api;
    EXPECT_SAME_SIZE();
    EXPECT_RENAMED_FIELD(version, api);
    EXPECT_FIELD(features);
    EXPECT_FIELD(ioctls);
  }
  {
    using Simulated = userfault::Range;
    using Kernel = uffdio_range;
    EXPECT_SAME_SIZE();
    EXPECT_RENAMED_FIELD(address, start);
    EXPECT_RENAMED_FIELD(bytes, len);
  }
  {
    using Simulated = userfault::Register;
    using Kernel = uffdio_register;
    EXPECT_SAME_SIZE();
    EXPECT_RENAMED_FIELD(address, range.start);
    EXPECT_RENAMED_FIELD(bytes, range.len);
    EXPECT_FIELD(mode);
    EXPECT_FIELD(ioctls);
  }
  {
    using Simulated = userfault::Protect;
    using Kernel = uffdio_writeprotect;
    EXPECT_SAME_SIZE();
    EXPECT_RENAMED_FIELD(address, range.start);
    EXPECT_RENAMED_FIELD(bytes, range.len);
    EXPECT_RENAMED_FIELD(is_protected, mode);
  }
  {
    using Simulated = userfault::Message;
    using Kernel = uffd_msg;
    EXPECT_SAME_SIZE();
    EXPECT_FIELD(event);
    EXPECT_RENAMED_FIELD(start, arg.remove.start);
    EXPECT_RENAMED_FIELD(end, arg.remove.end);
  }
}

TEST(KernelAbi, IoctlNumbersMatchTheHeaders) {
  const std::pair<const char*, uint32_t> commands[] = {
      {"GET_VERSION", AMDKFD_IOC_GET_VERSION},
      {"CREATE_QUEUE", AMDKFD_IOC_CREATE_QUEUE},
      {"DESTROY_QUEUE", AMDKFD_IOC_DESTROY_QUEUE},
      {"SET_MEMORY_POLICY", AMDKFD_IOC_SET_MEMORY_POLICY},
      {"GET_CLOCK_COUNTERS", AMDKFD_IOC_GET_CLOCK_COUNTERS},
      {"GET_PROCESS_APERTURES", AMDKFD_IOC_GET_PROCESS_APERTURES},
      {"UPDATE_QUEUE", AMDKFD_IOC_UPDATE_QUEUE},
      {"CREATE_EVENT", AMDKFD_IOC_CREATE_EVENT},
      {"DESTROY_EVENT", AMDKFD_IOC_DESTROY_EVENT},
      {"SET_EVENT", AMDKFD_IOC_SET_EVENT},
      {"RESET_EVENT", AMDKFD_IOC_RESET_EVENT},
      {"WAIT_EVENTS", AMDKFD_IOC_WAIT_EVENTS},
      {"SET_SCRATCH_BACKING_VA", AMDKFD_IOC_SET_SCRATCH_BACKING_VA},
      {"GET_TILE_CONFIG", AMDKFD_IOC_GET_TILE_CONFIG},
      {"SET_TRAP_HANDLER", AMDKFD_IOC_SET_TRAP_HANDLER},
      {"GET_PROCESS_APERTURES_NEW", AMDKFD_IOC_GET_PROCESS_APERTURES_NEW},
      {"ACQUIRE_VM", AMDKFD_IOC_ACQUIRE_VM},
      {"ALLOC_MEMORY_OF_GPU", AMDKFD_IOC_ALLOC_MEMORY_OF_GPU},
      {"FREE_MEMORY_OF_GPU", AMDKFD_IOC_FREE_MEMORY_OF_GPU},
      {"MAP_MEMORY_TO_GPU", AMDKFD_IOC_MAP_MEMORY_TO_GPU},
      {"UNMAP_MEMORY_FROM_GPU", AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU},
      {"SET_CU_MASK", AMDKFD_IOC_SET_CU_MASK},
      {"GET_QUEUE_WAVE_STATE", AMDKFD_IOC_GET_QUEUE_WAVE_STATE},
      {"GET_DMABUF_INFO", AMDKFD_IOC_GET_DMABUF_INFO},
      {"IMPORT_DMABUF", AMDKFD_IOC_IMPORT_DMABUF},
      {"ALLOC_QUEUE_GWS", AMDKFD_IOC_ALLOC_QUEUE_GWS},
      {"SMI_EVENTS", AMDKFD_IOC_SMI_EVENTS},
      {"SVM", AMDKFD_IOC_SVM},
      {"SET_XNACK_MODE", AMDKFD_IOC_SET_XNACK_MODE},
      {"CRIU_OP", AMDKFD_IOC_CRIU_OP},
      {"AVAILABLE_MEMORY", AMDKFD_IOC_AVAILABLE_MEMORY},
      {"VERSION", DRM_IOCTL_VERSION},
      {"GET_CLIENT", DRM_IOCTL_GET_CLIENT},
      {"GEM_CLOSE", DRM_IOCTL_GEM_CLOSE},
      {"GET_CAP", DRM_IOCTL_GET_CAP},
      {"PRIME_HANDLE_TO_FD", DRM_IOCTL_PRIME_HANDLE_TO_FD},
      {"PRIME_FD_TO_HANDLE", DRM_IOCTL_PRIME_FD_TO_HANDLE},
      {"AMDGPU_GEM_CREATE", DRM_IOCTL_AMDGPU_GEM_CREATE},
      {"AMDGPU_GEM_MMAP", DRM_IOCTL_AMDGPU_GEM_MMAP},
      {"AMDGPU_CTX", DRM_IOCTL_AMDGPU_CTX},
      {"AMDGPU_BO_LIST", DRM_IOCTL_AMDGPU_BO_LIST},
      {"AMDGPU_CS", DRM_IOCTL_AMDGPU_CS},
      {"AMDGPU_INFO", DRM_IOCTL_AMDGPU_INFO},
      {"AMDGPU_GEM_METADATA", DRM_IOCTL_AMDGPU_GEM_METADATA},
      {"AMDGPU_GEM_WAIT_IDLE", DRM_IOCTL_AMDGPU_GEM_WAIT_IDLE},
      {"AMDGPU_GEM_VA", DRM_IOCTL_AMDGPU_GEM_VA},
      {"AMDGPU_WAIT_CS", DRM_IOCTL_AMDGPU_WAIT_CS},
      {"AMDGPU_GEM_OP", DRM_IOCTL_AMDGPU_GEM_OP},
      {"AMDGPU_GEM_USERPTR", DRM_IOCTL_AMDGPU_GEM_USERPTR},
      {"AMDGPU_WAIT_FENCES", DRM_IOCTL_AMDGPU_WAIT_FENCES},
      {"AMDGPU_VM", DRM_IOCTL_AMDGPU_VM},
      {"MODE_GETRESOURCES", DRM_IOCTL_MODE_GETRESOURCES},
      {"SYNCOBJ_CREATE", DRM_IOCTL_SYNCOBJ_CREATE},
      {"SYNCOBJ_DESTROY", DRM_IOCTL_SYNCOBJ_DESTROY},
      {"SYNCOBJ_HANDLE_TO_FD", DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD},
      {"SYNCOBJ_FD_TO_HANDLE", DRM_IOCTL_SYNCOBJ_FD_TO_HANDLE},
      {"SYNCOBJ_WAIT", DRM_IOCTL_SYNCOBJ_WAIT},
      {"SYNCOBJ_RESET", DRM_IOCTL_SYNCOBJ_RESET},
      {"SYNCOBJ_SIGNAL", DRM_IOCTL_SYNCOBJ_SIGNAL},
      {"SYNCOBJ_TIMELINE_WAIT", DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT},
      {"SYNCOBJ_QUERY", DRM_IOCTL_SYNCOBJ_QUERY},
      {"SYNCOBJ_TRANSFER", DRM_IOCTL_SYNCOBJ_TRANSFER},
      {"SYNCOBJ_TIMELINE_SIGNAL", DRM_IOCTL_SYNCOBJ_TIMELINE_SIGNAL},
  };
  for (const auto& [name, command] : commands)
    EXPECT_EQ(find_ioctl(name)->number, _IOC_NR(command)) << name;
}

}  // namespace
}  // namespace kfdsim::test
