// A run of instructions, translated into micro-operations.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "sim/compute/ir/micro_op.h"
#include "sim/isa/target.h"

namespace kfdsim::sim {

// What a translation depends on, besides the code and the MODE register.
struct TranslationConfig {
  const isa::Target& target;
  uint32_t lane_count;
  bool counts_instructions;
  bool single_steps;  // each block is one instruction
  uint64_t get_lds_aperture, get_scratch_aperture;
  bool sram_ecc;
};

struct TranslationBlock {
  uint64_t address, end;
  uint32_t mode;
  // The latest dispatch at whose start memory still held `words`.
  std::atomic<uint64_t> checked_epoch;
  std::vector<MicroOp> ops;
  std::vector<VectorRegister> constants;
  std::vector<uint32_t> words;
};

}  // namespace kfdsim::sim
