// The integer atomic operations of the L2 cache, for packets and for kernels.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <type_traits>

namespace kfdsim::sim {

// Numbered as in packets.
enum class Atomic : uint32_t {
  swap = 0x07,
  compare_swap,
  add = 0x0f,
  subtract,
  signed_min,
  unsigned_min,
  signed_max,
  unsigned_max,
  bit_and,
  bit_or,
  bit_xor,
  increment,
  decrement,
};

// Returns the new value, or nothing if `operation` is not a valid opcode.
template <typename Word>
[[gnu::always_inline]] inline std::optional<Word> compute_atomic_result(Atomic operation, Word old,
                                                                        Word operand,
                                                                        Word comparand) {
  using Signed = std::make_signed_t<Word>;
  switch (operation) {
    case Atomic::swap: return operand;
    case Atomic::compare_swap: return old == comparand ? operand : old;
    case Atomic::add: return old + operand;
    case Atomic::subtract: return old - operand;
    case Atomic::signed_min: return std::min<Signed>(old, operand);
    case Atomic::unsigned_min: return std::min(old, operand);
    case Atomic::signed_max: return std::max<Signed>(old, operand);
    case Atomic::unsigned_max: return std::max(old, operand);
    case Atomic::bit_and: return old & operand;
    case Atomic::bit_or: return old | operand;
    case Atomic::bit_xor: return old ^ operand;
    case Atomic::increment: return old >= operand ? 0 : old + 1;
    case Atomic::decrement: return old == 0 || old > operand ? operand : old - 1;
  }
  return std::nullopt;
}

}  // namespace kfdsim::sim
