// The input of `exec`: a config's programs, and the compute units of its first GPU.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/error.h"

namespace kfdsim {

struct Value;
namespace fb {
struct MachineT;
}

enum class ExecMode : uint8_t { functional, clocked };

struct ComputeModel {
  struct ComputeUnit {
    uint32_t xcd = 0, engine = 0, index = 0;  // each counted within the one before
    uint32_t wave_slots = 0;
    uint32_t sgprs_per_wave = 0, vgprs_per_wave = 0;
    uint32_t lds_bytes = 0;
    uint32_t functional_quantum = 0;  // instructions before it yields; 0 for no limit
    // One-way latencies over the topology's links; 1 if no path exists.
    uint64_t dispatch_latency_ticks = 1;  // from the command processor
    uint64_t memory_latency_ticks = 1;    // to memory

    bool operator==(const ComputeUnit&) const = default;
  };

  struct Dispatch {
    uint64_t entry_address = 0;
    uint32_t workgroups = 0, waves_per_workgroup = 0;  // at least 1
    uint32_t sgprs_per_wave = 0, vgprs_per_wave = 0;   // 0 where the config gives none
    Location stated_at;
  };

  struct Program {
    std::string path;  // from the config's directory; the file is not opened here
    uint64_t base_address = 0;
    std::vector<Dispatch> dispatches;
    Location stated_at;
  };

  uint32_t card = 0;                // index into Machine.cards
  uint32_t gfx_target_version = 0;  // of the instruction set
  uint32_t wave_lanes = 0, simds_per_cu = 0;
  uint64_t memory_bytes = 0;
  uint32_t xcds = 0, engines_per_xcd = 0;
  std::vector<ComputeUnit> compute_units;  // never empty
  uint32_t max_queued_packets = 0;         // the least of any command processor; 0 for no limit
  uint32_t threads = 0;                    // 0 for one a CPU
  uint64_t max_ticks = 0;                  // 0 for no limit
  ExecMode mode = ExecMode::functional;
  std::vector<Program> programs;
};

// `resolved` is the config as resolve_machine() leaves it.
ComputeModel build_compute_model(const fb::MachineT& machine, const Value& resolved);

ExecMode parse_exec_mode(const Value& config);

// The thread count that the threading keys give on a host with `cpus` CPUs; 0 means one for each
// CPU.
uint32_t count_kernel_threads(const Value& config, uint32_t cpus);

}  // namespace kfdsim
