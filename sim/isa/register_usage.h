// The registers that an instruction reads and writes, and the counters that track it.
#pragma once

#include <cstdint>
#include <vector>

#include "sim/isa/instruction.h"

namespace kfdsim::isa {

struct RegisterRange {
  Operand first;
  uint32_t count;

  bool has_register(Operand operand) const { return operand >= first && operand < first + count; }
};

// With the implicit ones: EXEC, VCC, SCC and M0. A write may change only some lanes, or only half
// of each. An indexed operand is listed by its register number before M0 is added.
struct RegisterUsage {
  std::vector<RegisterRange> reads, writes;
};

RegisterUsage get_register_usage(const Target& target, const Instruction& instruction,
                                 uint32_t lane_count);

FlagSet<WaitCounter, uint8_t> get_wait_counters(const Instruction& instruction);

}  // namespace kfdsim::isa
