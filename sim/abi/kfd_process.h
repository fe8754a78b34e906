// Arguments of the KFD ioctls that concern a whole process, laid out as in Linux's kfd_ioctl.h.
// They are declared here because build hosts have older headers than the driver we simulate.
#pragma once

#include <cstdint>
#include <format>
#include <string>

namespace kfdsim::sim::kfd {

// An offset for mmap on /dev/kfd is a kind, a gpu_id, and a position.
enum class MapKind : uint64_t { mmio, reserved, events, doorbells };
constexpr uint64_t make_map_offset(MapKind kind, uint64_t gpu_id = 0) {
  return static_cast<uint64_t>(kind) << 62 | gpu_id << 46;
}
constexpr MapKind get_map_kind(uint64_t offset) { return static_cast<MapKind>(offset >> 62); }
constexpr uint32_t get_map_gpu_id(uint64_t offset) { return offset >> 46 & 0xffff; }

struct GetVersion {
  uint32_t major_version, minor_version;
  std::string format_fields() const {
    return std::format("version={}.{}", major_version, minor_version);
  }
};

struct SetMemoryPolicy {
  uint64_t alternate_aperture_base, alternate_aperture_size;
  uint32_t gpu_id, default_policy, alternate_policy, flags;
  std::string format_fields() const {
    return std::format("gpu_id={} policy={}", gpu_id, default_policy);
  }
};

struct GetClockCounters {
  uint64_t gpu_clock_counter, cpu_clock_counter, system_clock_counter, system_clock_freq;
  uint32_t gpu_id, pad;
  std::string format_fields() const {
    return std::format("gpu_id={} ticks={}", gpu_id, gpu_clock_counter);
  }
};

struct Apertures {
  uint64_t lds_base, lds_limit, scratch_base, scratch_limit, gpuvm_base, gpuvm_limit;
  uint32_t gpu_id, pad;
};

struct GetProcessApertures {
  Apertures apertures[7];
  uint32_t num_of_nodes, pad;
  std::string format_fields() const { return std::format("nodes={}", num_of_nodes); }
};

struct GetProcessAperturesNew {
  uint64_t apertures_ptr;
  uint32_t num_of_nodes, pad;
  std::string format_fields() const { return std::format("nodes={}", num_of_nodes); }
};

struct SetScratchBackingVa {
  uint64_t va_addr;
  uint32_t gpu_id, pad;
  std::string format_fields() const {
    return std::format("gpu_id={} va={:#x}", gpu_id, va_addr << 16);
  }
};

struct GetTileConfig {
  uint64_t tile_config_ptr, macro_tile_config_ptr;
  uint32_t num_tile_configs, num_macro_tile_configs, gpu_id, gb_addr_config, num_banks, num_ranks;
  std::string format_fields() const {
    return std::format("gpu_id={} config={:#x}", gpu_id, gb_addr_config);
  }
};

struct SetTrapHandler {
  uint64_t tba_addr, tma_addr;
  uint32_t gpu_id, pad;
  std::string format_fields() const {
    return std::format("gpu_id={} code={:#x}", gpu_id, tba_addr);
  }
};

struct AcquireVm {
  uint32_t drm_fd, gpu_id;
  std::string format_fields() const { return std::format("gpu_id={} fd={}", gpu_id, drm_fd); }
};

struct SmiEvents {
  uint32_t gpu_id, anon_fd;
  std::string format_fields() const { return std::format("gpu_id={} fd={}", gpu_id, anon_fd); }
};

struct SetXnackMode {
  int32_t xnack_enabled;  // negative to query the mode
  std::string format_fields() const { return std::format("xnack={}", xnack_enabled); }
};

// For the ioctls of the first debugger interface, whose arguments are never read.
struct UnusedArguments {
  std::string format_fields() const { return "(arguments ignored)"; }
};

struct Profiler {
  static constexpr uint32_t kGetVersion = 2;
  uint32_t operation, version, unused[2];
  std::string format_fields() const { return std::format("operation={}", operation); }
};

struct RuntimeEnable {
  uint64_t r_debug;
  uint32_t mode_mask, capabilities_mask;
  std::string format_fields() const { return std::format("mode={:#x}", mode_mask); }
};

}  // namespace kfdsim::sim::kfd
