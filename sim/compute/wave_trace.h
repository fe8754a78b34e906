// Prints one wave's instructions with the register values that they read and write.
#pragma once

#include <string>

#include "sim/compute/launch.h"
#include "sim/compute/wave/gpu_context.h"
#include "sim/compute/wave/wave.h"
#include "sim/isa/register_usage.h"

namespace kfdsim::sim {

// If KFDSIM_TRACE_WAVE selects the kernel of `launch`, sets its traced_workgroup and quantum.
void select_traced_workgroup(const GpuContext& gpu, Launch& launch);

// Construct one before `wave` executes an instruction; the destructor prints it. If the instruction
// throws, its line has no results.
class InstructionTrace {
 public:
  InstructionTrace(const GpuContext& gpu, const Wave& wave);
  InstructionTrace(const InstructionTrace&) = delete;
  ~InstructionTrace();

  void record_results();

 private:
  void append_registers(const std::vector<isa::RegisterRange>& ranges);

  const Wave& wave_;
  std::string line_;
  std::vector<isa::RegisterRange> written_;
};

}  // namespace kfdsim::sim
