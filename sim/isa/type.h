// The types of operands, of data in memory and of matrix elements.
#pragma once

#include <cstdint>

namespace kfdsim::isa {

enum class Type : uint8_t {
  none,
  mask,  // a bit for each lane; SCC in a scalar instruction
  u4,
  i4,
  u8,
  i8,
  fp8,
  bf8,  // the FNUZ formats; in the opcode table, the target's own
  ocp_fp8,
  ocp_bf8,
  u16,
  i16,
  f16,
  bf16,
  shift16,  // a 16-bit operand of which only the low 4 bits count
  u32,
  i32,
  f32,
  xf32,  // f32 with 10 mantissa bits
  u16x2,
  f16x2,
  bf16x2,
  u64,
  i64,
  f64,
  u96,
  u128,
  u256,
  u512,
};

constexpr uint32_t get_bit_count(Type type) {
  using enum Type;
  return type <= mask      ? 0
         : type <= i4      ? 4
         : type <= ocp_bf8 ? 8
         : type <= shift16 ? 16
         : type <= bf16x2  ? 32
         : type <= f64     ? 64
         : type == u96     ? 96
         : type == u128    ? 128
         : type == u256    ? 256
                           : 512;
}

constexpr uint32_t get_dword_count(Type type) { return (get_bit_count(type) + 31) / 32; }
constexpr bool is_16_bit(Type type) { return get_bit_count(type) == 16; }
constexpr bool is_64_bit(Type type) { return get_bit_count(type) == 64; }
constexpr bool is_pair(Type type) { return type >= Type::u16x2 && type <= Type::bf16x2; }
// The types to which the MODE register's rounding and denormal fields apply.
constexpr bool is_ieee_float(Type type) {
  return type == Type::f16 || type == Type::f32 || type == Type::f64;
}

// The type in which operations compute on `type`. The translator converts to it and back.
constexpr Type get_promoted_type(Type type) {
  if (type == Type::f16) return Type::f32;
  if (type == Type::i8 || type == Type::i16) return Type::i32;
  return is_pair(type) || (type > Type::mask && get_bit_count(type) < 32) ? Type::u32 : type;
}

// The integer type that holds a bit for each of `lane_count` lanes.
constexpr Type get_mask_type(uint32_t lane_count) {
  return lane_count == 32 ? Type::u32 : Type::u64;
}

}  // namespace kfdsim::isa
