// Has LLVM's disassembler print every opcode of a target.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sim/isa/encodings.h"

namespace kfdsim::test {

struct Disassembly {
  std::string text;
  std::vector<uint32_t> words;
};

// Tries each opcode number of each encoding with several operands, and returns those that
// llvm-mc-22 accepts. RDNA is disassembled as wave32.
std::vector<Disassembly> disassemble_probes(const isa::Target& target);

}  // namespace kfdsim::test
