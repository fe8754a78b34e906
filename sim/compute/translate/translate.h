// Translates a run of instructions into micro-operations.
#pragma once

#include <expected>
#include <memory>
#include <string>

#include "sim/compute/ir/translation_block.h"
#include "sim/isa/instruction.h"
#include "sim/memory/gpu_memory.h"

namespace kfdsim::sim {

// An instruction that cannot be run becomes an operation that throws a WaveError. Throws
// MemoryFault if the first instruction is not mapped.
std::unique_ptr<TranslationBlock> translate_block(const TranslationConfig& config,
                                                  const GpuMemory& memory, uint64_t address,
                                                  uint32_t mode);

// The error is the reason why `decoded` cannot be run.
std::expected<void, std::string> check_translation(const TranslationConfig& config,
                                                   const isa::DecodedInstruction& decoded);

std::optional<isa::DecodedInstruction> decode_instruction_at(const isa::Target& target,
                                                             const GpuMemory& memory,
                                                             uint64_t address);

// The mnemonic, or the first dword if it is no instruction.
std::string format_instruction_at(const isa::Target& target, const GpuMemory& memory,
                                  uint64_t address);

}  // namespace kfdsim::sim
