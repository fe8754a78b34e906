// sim/exec runs a config's own programs, with no driver and no runtime.
#pragma once

#include <span>

#include "generator/machine/compute_model.h"
#include "sim/compute/device.h"
#include "sim/compute/launch.h"
#include "sim/compute/wave/counts.h"

namespace kfdsim::sim {

// Failures throw Error.
class Executor {
 public:
  struct Result {
    Counts counts{};
    uint64_t end_tick = 0;  // since the start of the first dispatch
  };

  // Loads the programs, and checks their dispatches against the GPU.
  explicit Executor(ComputeModel model);

  // Runs them in order, and calls `report` after each.
  void run_programs(const std::function<void(const ComputeModel::Program&, const Result&)>& report);

  // `location` names the range in the error if it is not all in memory.
  std::span<std::byte> get_memory_range(uint64_t address, uint64_t bytes,
                                        const Location& location = {}) const;

 private:
  void load_program(const ComputeModel::Program& program) const;
  Launch make_launch(const ComputeModel::Dispatch& dispatch) const;
  Result run_functional(const Launch& launch, uint64_t start_tick);

  const ComputeModel model_;
  const GpuSpec spec_;
  const std::unique_ptr<void, Unmap> pages_;
  const GpuMemory memory_;
  Device device_;
};

// Thrown when a run passes max_ticks.
struct TickLimitExceeded {};

// The deterministic model of exec_mode clocked. Throws what waves throw.
Executor::Result run_clocked(Device& device, const ComputeModel& model, const Launch& launch,
                             uint64_t start_tick);

}  // namespace kfdsim::sim
