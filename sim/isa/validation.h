// Checks a decoded instruction against what the opcode table and the target permit.
#pragma once

#include <cstdint>
#include <expected>
#include <string>

#include "sim/isa/instruction.h"

namespace kfdsim::isa {

// The error names the modifier, operand or encoding that is not permitted.
std::expected<void, std::string> validate_instruction(const Target& target,
                                                      const Instruction& instruction,
                                                      uint32_t lane_count);

}  // namespace kfdsim::isa
