// The intermediate representation. A micro-operation does one thing to a whole wave, and knows
// nothing of encodings: modifiers, sub-dword selects and lane shuffles are operations of their own.
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>

#include "sim/isa/instruction.h"

namespace kfdsim::sim {

using isa::Operation;
using isa::Type;

struct Wave;
struct MicroOp;

inline constexpr uint32_t kMaxLanes = 64;
// Operations work on 32 lanes at a time, so that one loop serves both wave sizes.
inline constexpr uint32_t kLaneGroupSize = 32;

struct alignas(64) VectorRegister {
  uint32_t lanes[kMaxLanes];
};
inline constexpr uint32_t kVgprBytes = sizeof(VectorRegister);

// A byte offset in the Wave, or kConstantBase plus one in the translation block's constants.
using OperandOffset = uint32_t;
inline constexpr OperandOffset kConstantBase = 1U << 31;
inline constexpr OperandOffset kNoRegister = 0;

constexpr bool is_constant(OperandOffset offset) { return offset >= kConstantBase; }

// The registers of a vector operand; only a 64-bit one has `high`. A scalar is contiguous at `low`.
struct VectorOperand {
  OperandOffset low, high;

  bool operator==(const VectorOperand&) const = default;
};

enum class Variant : uint8_t {
  plain,
  saturating,  // an integer operation with the clamp modifier
  f16,         // computes in f32, but so that the result can be narrowed without a second error
  ocp,         // on the OCP's 8-bit floats
};

struct MicroOpcode {
  Operation operation;
  Type result, source;  // of the first source
  Variant variant;

  auto operator<=>(const MicroOpcode&) const = default;
};

// The host memory of a vector access.
struct LaneAddresses {
  enum Pattern : uint8_t {
    scattered,
    uniform,
    consecutive
  };  // the last two have every lane active

  std::byte* base;
  const int32_t* offsets;
  uint64_t active;
  Pattern pattern;
  bool is_exclusive;            // no other thread can access it
  uint32_t first_register = 0;  // of the data

  std::byte* get_address(uint32_t lane) const { return base + offsets[lane]; }
};

// Runs `op` and those after it. Returns when the wave stops or has spent its budget.
using Handler = void (*)(Wave& wave, const MicroOp& op);
// Moves data between registers and the memory that a handler has located.
using Transfer = void (*)(Wave&, const MicroOp&, const LaneAddresses&);

// Of scalar and lane-wise operations, and of every other that has no structure below.
struct AluOperands {
  VectorOperand result;
  std::array<VectorOperand, 3> sources;
  OperandOffset mask_result;  // the lane mask of a comparison or a carry
  OperandOffset active_mask;  // the lanes to write; never a constant
  uint32_t immediate;         // the operation's Immediate parameter
};

// Each active lane reads `values` at the lane that its `source_lanes` names. A lane outside
// `readable_mask` reads as 0.
struct ShuffleOperands {
  OperandOffset result, values, source_lanes;
  OperandOffset active_mask, readable_mask;
  // `written_mask` receives the active lanes of `enabled_mask`. Unless `zero_if_invalid` is set,
  // that leaves out those whose source lane is not readable.
  OperandOffset enabled_mask, written_mask;
  bool zero_if_invalid;
};

enum class AddressSpace : uint8_t { global, lds, scratch, flat, buffer };

// A vector access is for the lanes in EXEC.
struct AccessOperands {
  Transfer transfer;
  VectorOperand address;  // the low and high dwords; in a buffer, the offset and the index
  OperandOffset data, comparand, result;  // kNoRegister where there is none
  OperandOffset base, scalar_offset;      // scalars
  int32_t offset;
  uint8_t byte_count;  // for each lane
  AddressSpace space;
  isa::Scope scope;
  bool has_scalar_base;  // a global access adds `base`
  bool has_index;        // a buffer access is structured
  bool is_atomic;

  bool writes_memory() const { return data != kNoRegister; }
};

struct MatrixOperands {
  OperandOffset result, a, b, c;  // the first register of each
  OperandOffset layout;           // a constant MatrixLayout
};

struct TextureOperands {
  OperandOffset access;  // a constant TextureAccess
};

// A bit field of a hardware register.
struct FieldOperands {
  OperandOffset result, source;
  uint8_t lowest_bit, bit_count;
};

struct BranchOperands {
  OperandOffset condition;
  int32_t target_offset;  // in bytes from the start of the block
  uint32_t skip_count;    // of operations, if the target is later in this block; otherwise 0
};

struct MicroOp {
  Handler handler;
  MicroOpcode opcode;
  uint16_t instruction_offset;  // in bytes from the start of its block
  // The operation decides which one it has.
  union {
    AluOperands alu;
    ShuffleOperands shuffle;
    AccessOperands access;
    MatrixOperands matrix;
    TextureOperands texture;
    FieldOperands field;
    BranchOperands branch;
  };

  const MicroOp& get_next() const { return this[1]; }
};
static_assert(sizeof(MicroOp) == 64, "a micro-operation should fill one cache line");

// Ends a handler by jumping to that of `op`. A dispatch loop would take three times as long.
#define KFDSIM_JUMP_TO(wave, op)                                       \
  do {                                                                 \
    const MicroOp& jump_target = (op);                                 \
    [[clang::musttail]] return jump_target.handler(wave, jump_target); \
  } while (false)

// Makes a handler of a function that does not end with a jump.
template <auto kExecute>
[[gnu::flatten]] void execute_and_continue(Wave& wave, const MicroOp& op) {
  kExecute(wave, op);
  KFDSIM_JUMP_TO(wave, op.get_next());
}

}  // namespace kfdsim::sim
