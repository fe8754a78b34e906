// Symbolizes addresses in a code object that a runtime has loaded.
#pragma once

#include <string>

#include "sim/memory/gpu_memory.h"

namespace kfdsim::sim {

struct CodeLocation {
  std::string function;  // demangled; the address in hexadecimal if no symbol covers it
  uint64_t offset = 0;
};

// Replaces the characters that are unsafe on a terminal or inside CSV and JSON quotes.
std::string sanitize_name(std::string name);

CodeLocation symbolize_address(const GpuMemory& memory, uint64_t address);

}  // namespace kfdsim::sim
