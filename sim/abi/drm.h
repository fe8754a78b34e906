// Arguments of the DRM ioctls, laid out as in Linux's drm.h and amdgpu_drm.h.
#pragma once

#include <cstdint>
#include <format>
#include <string>
#include <utility>

namespace kfdsim::sim::drm {

// A client buffer. `length` is its capacity on input, and the length of the whole string on output.
struct Text {
  uint64_t length, address;
};

struct Version {
  int32_t major, minor, patch_level;
  Text name, date, description;
  std::string format_fields() const { return std::format("version={}.{}", major, minor); }
};

struct GetClient {
  int32_t index, authenticated;
  uint64_t pid, uid, magic, ioctl_count;
  std::string format_fields() const { return std::format("index={}", index); }
};

struct GetCap {
  uint64_t capability, value;
  std::string format_fields() const {
    return std::format("capability={} value={}", capability, value);
  }
};

struct GemClose {
  uint32_t handle, pad;
  std::string format_fields() const { return std::format("handle={}", handle); }
};

struct PrimeHandle {
  uint32_t handle, flags;
  int32_t fd;
  std::string format_fields() const { return std::format("handle={} fd={}", handle, fd); }
};

struct GemMmap {
  uint64_t handle_then_offset;
  std::string format_fields() const { return std::format("offset={:#x}", handle_then_offset); }
};

struct BufferMetadata {
  uint64_t flags, tiling_info;
  uint32_t data_bytes;
  uint32_t data[64];
};

struct GemMetadata {
  enum Operation : uint32_t { set = 1, get = 2 };
  uint32_t handle;
  Operation operation;
  BufferMetadata metadata;
  std::string format_fields() const {
    return std::format("{} handle={} size={}", operation == set ? "set" : "get", handle,
                       metadata.data_bytes);
  }
};

struct GemCreateInfo {
  enum Domain : uint64_t { kGtt = 2, kVram = 4 };
  enum Flag : uint64_t {
    kCpuAccessRequired = 1 << 0,
    kVramCleared = 1 << 3,
    kVramContiguous = 1 << 5,
    kVramWipeOnRelease = 1 << 9,
    kCoherent = 1 << 13,
    kUncached = 1 << 14,
    kExtendedCoherent = 1 << 15,
  };
  uint64_t bytes, alignment, domains, flags;
};

struct GemOp {
  enum Operation : uint32_t { get_create_info, set_placement, get_mapping_info };
  uint32_t handle;
  Operation operation;
  uint64_t value;
  uint32_t entry_count, pad;
  std::string format_fields() const {
    return std::format("operation={} handle={}", std::to_underlying(operation), handle);
  }
};

struct GemVa {
  enum Operation : uint32_t { map = 1, unmap = 2, clear = 3, replace = 4 };
  enum Flag : uint32_t {
    kDelayUpdate = 1 << 0,
    kReadable = 1 << 1,
    kWritable = 1 << 2,
    kExecutable = 1 << 3,
    kSparse = 1 << 4,
    kMemoryTypeMask = 0xf << 5,
    kNoAllocate = 1 << 9,
  };

  uint32_t handle, pad;
  Operation operation;
  uint32_t flags;
  uint64_t address, offset_in_buffer, bytes;
  uint64_t timeline_point;
  uint32_t timeline_syncobj, input_syncobj_count;
  uint64_t input_syncobjs_address;
  std::string format_fields() const {
    return std::format("operation={} handle={} va={:#x} size={}", std::to_underlying(operation),
                       handle, address, bytes);
  }
};

// For SYNCOBJ_CREATE, and for SYNCOBJ_DESTROY, whose `flags` is padding.
struct SyncobjHandle {
  static constexpr uint32_t kCreateSignaled = 1;
  uint32_t handle, flags;
  std::string format_fields() const { return std::format("handle={} flags={:#x}", handle, flags); }
};

enum SyncobjWaitFlag : uint32_t {
  kWaitAll = 1,
  kWaitForSubmit = 2,
  kWaitAvailable = 4,
  kWaitDeadline = 8
};

// The timeouts are absolute times of CLOCK_MONOTONIC.
struct SyncobjWait {
  uint64_t handles_address;
  int64_t timeout_ns;
  uint32_t count, flags, first_signaled, pad;
  uint64_t deadline_ns;
  std::string format_fields() const { return std::format("handles={} flags={:#x}", count, flags); }
};

struct SyncobjTimelineWait {
  uint64_t handles_address, points_address;
  int64_t timeout_ns;
  uint32_t count, flags, first_signaled, pad;
  uint64_t deadline_ns;
  std::string format_fields() const { return std::format("handles={} flags={:#x}", count, flags); }
};

struct SyncobjArray {
  uint64_t handles_address;
  uint32_t count, pad;
  std::string format_fields() const { return std::format("handles={}", count); }
};

struct SyncobjTimelineArray {
  static constexpr uint32_t kQueryLastSubmitted = 1;
  uint64_t handles_address, points_address;
  uint32_t count, flags;
  std::string format_fields() const { return std::format("handles={} flags={:#x}", count, flags); }
};

struct SyncobjTransfer {
  uint32_t source_handle, destination_handle;
  uint64_t source_point, destination_point;
  uint32_t flags, pad;
  std::string format_fields() const {
    return std::format("source={}:{} destination={}:{}", source_handle, source_point,
                       destination_handle, destination_point);
  }
};

struct Info {
  uint64_t return_pointer;
  uint32_t return_size, query;
  uint32_t parameters[4];
  std::string format_fields() const;
};

struct DeviceInfo {
  uint32_t device_id, chip_rev, external_rev, pci_rev, family;
  uint32_t num_shader_engines, num_shader_arrays_per_engine, gpu_counter_freq_khz;
  uint64_t max_engine_clock_khz, max_memory_clock_khz;
  uint32_t cu_active_number, cu_ao_mask, cu_bitmap[4][4];
  uint32_t enabled_rb_pipes_mask, num_rb_pipes, num_hw_gfx_contexts, pcie_gen;
  uint64_t ids_flags, virtual_address_offset, virtual_address_max;
  uint32_t virtual_address_alignment, pte_fragment_size, gart_page_size, ce_ram_size;
  uint32_t vram_type, vram_bit_width, vce_harvest_config, gc_double_offchip_lds_buf;
  uint64_t geometry_buffer_addresses[4];
  uint32_t geometry_buffer_sizes[4];
  uint32_t wave_front_size, num_shader_visible_vgprs, num_cu_per_sh, num_tcc_blocks;
  uint32_t gs_vgt_table_depth, gs_prim_buffer_depth, max_gs_waves_per_vgt, pcie_num_lanes;
  uint32_t cu_ao_bitmap[4][4];
  uint64_t high_va_offset, high_va_max;
  uint32_t pa_sc_tile_steering_override;
  uint64_t tcc_disabled_mask, min_engine_clock_khz, min_memory_clock_khz;
  uint32_t tcp_cache_kb, num_sqc_per_wgp, sqc_data_cache_kb, sqc_inst_cache_kb;
  uint32_t gl1c_cache_kb, gl2c_cache_kb;
  uint64_t mall_bytes;
  uint32_t enabled_rb_pipes_mask_hi, shadow_size, shadow_alignment, csa_size, csa_alignment;
};

struct HwIpInfo {
  uint32_t version_major, version_minor;
  uint64_t capabilities;
  uint32_t ib_start_alignment, ib_size_alignment, available_rings, ip_discovery_version;
};

struct HeapInfo {
  uint64_t total_bytes, usable_bytes, used_bytes, max_allocation_bytes;
};

struct VbiosInfo {
  char name[64], part_number[64];
  uint32_t version, pad;
  char version_text[32], date[32];
};

}  // namespace kfdsim::sim::drm
