// One client's view of the machine, which follows live changes.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "common/tree.h"
#include "control/state/live_state.h"
#include "sim/isa/target.h"

namespace kfdsim::fb {
struct MachineT;
}

namespace kfdsim::sim {

// The properties of one GPU node that the driver uses. It avoids including the large schema header.
struct GpuSpec {
  uint32_t gpu_id, card, render_minor;
  uint32_t gfx_major;
  const isa::Target* target;  // null if its kernels cannot be run
  uint32_t cu_count, shader_engines, arrays_per_engine, waves_per_cu,
      vgpr_bytes_per_cu;  // shader_engines counts those of one XCC
  uint64_t hive_id;
  uint64_t allocatable_vram_bytes, gtt_bytes;
  uint32_t lds_bytes, num_xcc, num_gws, max_queues;
  uint32_t eop_bytes, cwsr_bytes, ctl_stack_bytes, debugger_bytes;
  uint32_t sdma_engines, xgmi_sdma_engines, queues_per_sdma_engine, sdma_count_bits;
  uint32_t address_config;  // GB_ADDR_CONFIG
  bool sram_ecc;
  bool apu, large_bar, pcie_p2p, svm, xnack_support, xnack_default;
  bool has_async_scratch_reclaim;  // in the command processor's firmware
  bool has_sdma_swap;

  // CUs are numbered so that consecutive workgroups spread as widely as they can.
  struct CuLocation {
    uint32_t xcc, engine, array, index;
  };
  CuLocation get_cu_location(uint32_t cu) const {
    const uint32_t in_xcc = cu / num_xcc, in_engine = in_xcc / shader_engines;
    return {cu % num_xcc, in_xcc % shader_engines, in_engine % arrays_per_engine,
            in_engine / arrays_per_engine};
  }

  // The ranges of flat addresses that refer to LDS and to private memory.
  static constexpr uint64_t kApertureBytes = uint64_t{1} << 32;
  uint64_t get_lds_aperture() const { return uint64_t{1} << (gfx_major >= 9 ? 48 : 61); }
  uint64_t get_scratch_aperture() const {
    return gfx_major >= 9 ? uint64_t{2} << 48 : get_lds_aperture() + kApertureBytes;
  }

  uint32_t get_doorbell_bytes() const { return gfx_major >= 9 ? 8 : 4; }
  uint32_t get_doorbell_page_bytes() const { return 1024 * get_doorbell_bytes(); }
};

struct IoctlFault {
  std::string name;
  int error;
};

// An immutable copy of the machine.
struct Snapshot {
  // With KFDSIM_VISIBLE already applied to its `visible` fields.
  std::shared_ptr<const fb::MachineT> machine;
  uint32_t kfd_minor_version = 0;
  uint32_t kernel_threads = 0;
  uint32_t topology_node_count = 0;  // CPU and GPU nodes, visible or not
  bool is_dkms = false;              // AMD's packaged driver
  bool mirrors_host = true;
  bool svm = false;           // whether the kernel was built with it
  std::vector<GpuSpec> gpus;  // the visible ones, in KFD order
  std::vector<uint32_t> hidden_node_ids;
  std::vector<uint32_t> hidden_drm_minors;
  std::vector<uint32_t> usable_drm_minors;
  // The paths of the DRM devices of the host's own GPUs, by minor. Those GPUs are not in `gpus`.
  std::map<uint32_t, std::string> host_devices;
  std::map<std::string, Faults, std::less<>> file_faults;  // by absolute real path
  std::vector<IoctlFault> ioctl_faults;

  const GpuSpec* find_gpu(uint32_t gpu_id) const;
  bool can_open_drm(uint32_t minor) const;
};

// The minimum amount of VRAM that the driver reserves for page tables.
inline constexpr uint64_t kPageTableReserveBytes = uint64_t{8} << 20;

uint32_t get_address_config(uint32_t gc_version);

class MachineView {
 public:
  // `visible` is "all", or a comma-separated list of zero-based GPU node indices.
  MachineView(const std::string& state_directory, std::string_view visible);

  std::shared_ptr<const Snapshot> get_snapshot();
  LiveState& get_live_state() { return live_; }

 private:
  const std::string machine_path_;
  const std::string visible_;
  LiveState live_;
  std::mutex mutex_;  // last in the lock order
  uint32_t generation_ = 0;
  std::shared_ptr<const Snapshot> snapshot_;
};

}  // namespace kfdsim::sim
