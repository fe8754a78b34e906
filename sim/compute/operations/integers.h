// Integer functions that the scalar and the vector unit share.
#pragma once

#include <algorithm>
#include <limits>

#include "sim/compute/operations/operation_table.h"

namespace kfdsim::sim::integers {

template <typename T>
inline constexpr u32 kBits = 8 * sizeof(T);

template <typename T>
T copy_value(T a) {
  return a;
}
template <typename T>
T add_values(T a, T b) {
  return a + b;
}
template <typename T>
T subtract_values(T a, T b) {
  return a - b;
}
template <typename T>
T multiply_values(T a, T b) {
  return a * b;
}
template <typename T>
T select_min(T a, T b) {
  return a < b ? a : b;
}
template <typename T>
T select_max(T a, T b) {
  return a > b ? a : b;
}
template <typename T>
T clamp_value(T a, T low, T high) {
  return select_min(select_max(a, low), high);
}

inline Flagged<u32> add_with_carry_in(u32 a, u32 b, Flag carry) {
  const u32 partial = a + b, total = partial + carry.set;
  return {total, static_cast<u32>((partial < a) | (total < partial))};
}
inline Flagged<u32> subtract_with_borrow_in(u32 a, u32 b, Flag borrow) {
  const u32 partial = a - b;
  return {partial - borrow.set, static_cast<u32>((a < b) | (partial < borrow.set))};
}
inline Flagged<u32> add_with_carry(u32 a, u32 b) { return {a + b, a + b < a}; }
inline Flagged<u32> subtract_with_borrow(u32 a, u32 b) { return {a - b, a < b}; }
inline Flagged<i32> add_with_overflow(i32 a, i32 b) {
  const i32 total = add_values<u32>(a, b);
  return {total, (~(a ^ b) & (a ^ total)) < 0};
}
inline Flagged<i32> subtract_with_overflow(i32 a, i32 b) {
  const i32 total = subtract_values<u32>(a, b);
  return {total, ((a ^ b) & (a ^ total)) < 0};
}

template <typename T>
T multiply_high(T a, T b) {
  using Wide = std::conditional_t<std::is_signed_v<T>, i64, u64>;
  return static_cast<T>(static_cast<Wide>(a) * b >> 32);
}

template <typename T>
T shift_left(T a, u32 count) {
  return a << (count % kBits<T>);
}
template <typename T>
T shift_right(T a, u32 count) {
  return a >> (count % kBits<T>);
}

template <typename T>
T make_bit_mask(u32 width, u32 offset) {
  return shift_left(shift_left(T{1}, width) - 1, offset);
}

// Sign-extends if T is signed. `width` is below T's.
template <typename T>
T extract_field(T a, u32 offset, u32 width) {
  using Unsigned = std::make_unsigned_t<T>;
  const Unsigned past_top = shift_left(Unsigned{1}, width);
  const Unsigned field = shift_right(a, offset) & (past_top - 1);
  const Unsigned sign = std::is_signed_v<T> ? past_top >> 1 : 0;
  return static_cast<T>((field ^ sign) - sign);
}

template <typename T>
T reverse_bits(T a) {
  T mask = ~T{0};
#pragma GCC unroll 6
  for (u32 width = kBits<T> / 2; width > 0; width /= 2) {
    mask ^= mask << width;
    a = (a >> width & mask) | (a << width & ~mask);
  }
  return a;
}

// These three give -1 where there is no such bit.
template <typename T>
u32 find_lowest_one(T a) {
  return a == 0 ? -1 : std::countr_zero(a);
}
template <typename T>
u32 count_leading_zeros(T a) {
  return a == 0 ? -1 : std::countl_zero(a);
}
template <typename T>
u32 count_leading_signs(T a) {
  return count_leading_zeros<std::make_unsigned_t<T>>(a < 0 ? ~a : a);
}

inline u32 pack_halves(u32 low, u32 high) { return (low & 0xffff) | high << 16; }

template <typename T>
bool is_less(T a, T b) {
  return a < b;
}
template <typename T>
bool is_less_or_equal(T a, T b) {
  return a <= b;
}
template <typename T>
bool is_equal(T a, T b) {
  return a == b;
}
template <typename T>
bool is_not_equal(T a, T b) {
  return a != b;
}
template <typename T>
bool is_greater(T a, T b) {
  return a > b;
}
template <typename T>
bool is_greater_or_equal(T a, T b) {
  return a >= b;
}

}  // namespace kfdsim::sim::integers
