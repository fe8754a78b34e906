// Fields of packets, registers and instructions.
#pragma once

#include <cstdint>

namespace kfdsim {

constexpr uint32_t extract_bits(uint64_t word, uint32_t lowest, uint32_t count) {
  return word >> lowest & ((uint64_t{1} << count) - 1);
}

constexpr bool test_bit(uint64_t word, uint32_t position) { return (word >> position & 1) != 0; }

constexpr int32_t extract_signed_bits(uint64_t word, uint32_t lowest, uint32_t count) {
  return static_cast<int32_t>(extract_bits(word, lowest, count) << (32 - count)) >> (32 - count);
}

constexpr uint64_t join_dwords(uint32_t low, uint32_t high) { return low | uint64_t{high} << 32; }

}  // namespace kfdsim
