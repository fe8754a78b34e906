// Floating-point formats and the functions that arithmetic and atomics share. All are free of
// branches, so that loops over them vectorise.
#pragma once

#include "sim/compute/operations/integers.h"

namespace kfdsim::sim::floats {

template <typename T>
struct Layout {
  using Bits = std::conditional_t<sizeof(T) == 4, u32, u64>;
  static constexpr int kMantissaBits = std::numeric_limits<T>::digits - 1;
  static constexpr int kBias = std::numeric_limits<T>::max_exponent - 1;
  static constexpr int kSpecialExponent = 2 * kBias + 1;
  static constexpr Bits kSign = Bits{1} << (8 * sizeof(T) - 1);
  static constexpr Bits kInfinity = Bits{kSpecialExponent} << kMantissaBits;
  static constexpr Bits kQuiet = Bits{1} << (kMantissaBits - 1);
};

template <typename T>
auto get_bits(T a) {
  return std::bit_cast<typename Layout<T>::Bits>(a);
}
template <typename T>
T make_float(typename Layout<T>::Bits a) {
  return std::bit_cast<T>(a);
}
template <typename T>
bool is_nan(T a) {
  return __builtin_isnan(a);
}
template <typename T>
T get_magnitude(T a) {
  return make_float<T>(get_bits(a) & ~Layout<T>::kSign);
}
template <typename T>
T set_quiet_bit(T a) {
  return make_float<T>(get_bits(a) | Layout<T>::kQuiet);
}
template <typename T>
bool is_infinite(T a) {
  return get_magnitude(a) == std::numeric_limits<T>::infinity();
}
template <typename T>
T copy_sign(T a, T sign) {
  return make_float<T>(get_bits(get_magnitude(a)) | (get_bits(sign) & Layout<T>::kSign));
}
// As stored, with its bias.
template <typename T>
i32 get_exponent(T a) {
  return static_cast<i32>(get_bits(get_magnitude(a)) >> Layout<T>::kMantissaBits);
}
// For exponents of normal numbers.
template <typename T>
constexpr T make_power_of_two(i32 exponent) {
  using Bits = typename Layout<T>::Bits;
  return std::bit_cast<T>(static_cast<Bits>(exponent + Layout<T>::kBias)
                          << Layout<T>::kMantissaBits);
}
template <typename T>
T flush_denormal(T a) {
  return get_magnitude(a) < std::numeric_limits<T>::min() ? copy_sign(T{0}, a) : a;
}

// These ignore a NaN, and put -0 below +0.
template <typename T>
T select_min_number(T a, T b) {
  const T ordered = a == b ? make_float<T>(get_bits(a) | get_bits(b)) : a < b ? a : b;
  return is_nan(b) ? (is_nan(a) ? set_quiet_bit(a) : a) : ordered;
}
template <typename T>
T select_max_number(T a, T b) {
  const T ordered = a == b ? make_float<T>(get_bits(a) & get_bits(b)) : a > b ? a : b;
  return is_nan(b) ? (is_nan(a) ? set_quiet_bit(a) : a) : ordered;
}

// a + b, made odd if it is inexact, so that rounding it again to a narrower type is as good as
// rounding once.
template <typename T, typename Bits>
T add_round_to_odd(T a, T b) {
  const T total = a + b, b_part = total - a;
  const T error = (a - (total - b_part)) + (b - b_part);
  const auto pattern = std::bit_cast<Bits>(total);
  const Bits odd = (pattern - ((error < 0) != (total < 0) ? 1 : 0)) | 1;
  const bool is_inexact = (error < 0) | (error > 0);
  return is_inexact ? std::bit_cast<T>(odd) : total;
}

// A fused multiply-add, times a power of two, without the CPU's help.
inline float compute_scaled_fma(float a, float b, float c, i32 exponent) {
  return static_cast<float>(add_round_to_odd<double, u64>(double{a} * b, c) *
                            make_power_of_two<double>(exponent));
}
inline double compute_scaled_fma(double a, double b, double c, i32 exponent) {
  return static_cast<double>(
      add_round_to_odd<__float128, __uint128_t>(static_cast<__float128>(a) * b, c) *
      make_power_of_two<double>(exponent));
}

// A format narrower than float.
struct SmallFloat {
  enum Specials : uint8_t {
    ieee,
    no_infinity,    // only the highest code is NaN
    unsigned_zero,  // no infinity either, and the code of -0 is NaN
  };
  u32 exponent_bits, mantissa_bits;
  i32 bias;
  Specials specials;

  constexpr u32 get_sign_bit() const { return 1U << (exponent_bits + mantissa_bits); }
  constexpr u32 get_largest_code() const {
    return get_sign_bit() - 1 -
           (specials == ieee          ? 1U << mantissa_bits
            : specials == no_infinity ? 1
                                      : 0);
  }
};
inline constexpr SmallFloat kHalf{5, 10, 15, SmallFloat::ieee},
    kBfloat16{8, 7, 127, SmallFloat::ieee};
inline constexpr SmallFloat kFp8{4, 3, 8, SmallFloat::unsigned_zero},
    kBf8{5, 2, 16, SmallFloat::unsigned_zero};
inline constexpr SmallFloat kOcpFp8{4, 3, 7, SmallFloat::no_infinity},
    kOcpBf8{5, 2, 15, SmallFloat::ieee};

// Ignores the bits above the format's.
template <SmallFloat kFormat>
float widen_float(u32 code) {
  constexpr u32 kShift = 23 - kFormat.mantissa_bits;
  if constexpr (kFormat.exponent_bits == 8) return make_float<float>(code << kShift);
  const i32 size = code & (kFormat.get_sign_bit() - 1);
  const u32 sign = (code & kFormat.get_sign_bit())
                   << (31 - kFormat.exponent_bits - kFormat.mantissa_bits);
  const u32 denormal =
      get_bits(static_cast<float>(size) * make_power_of_two<float>(std::max<i32>(
                                              -126, 1 - kFormat.bias - kFormat.mantissa_bits)));
  u32 result = size < 1 << kFormat.mantissa_bits ? denormal
                                                 : (size << kShift) + ((127 - kFormat.bias) << 23);
  const bool is_special = kFormat.specials == SmallFloat::unsigned_zero
                              ? (size == 0) & (sign != 0)
                              : size > static_cast<i32>(kFormat.get_largest_code());
  if (is_special)
    result = kFormat.specials == SmallFloat::ieee ? size << kShift | Layout<float>::kInfinity
                                                  : 0x7fc00000;
  return make_float<float>(result | sign);
}

// The first four are numbered as in the MODE register.
enum Rounding : u32 { to_nearest, upward, downward, toward_zero, stochastic };

// With `saturate`, a finite value that is too large gives the largest code.
template <SmallFloat kFormat>
u32 narrow_float(float value, u32 rounding = to_nearest, bool saturate = false, u32 random = 0) {
  constexpr i32 kRebias = 127 - kFormat.bias;
  constexpr bool kHasInfinity = kFormat.specials == SmallFloat::ieee;
  const i32 size = get_bits(get_magnitude(value));
  const u32 negative = get_bits(value) >> 31;
  const i32 exponent = integers::select_max(size >> 23, 1);
  const i32 missing =
      integers::clamp_value(kRebias + 1 - exponent, 0, static_cast<i32>(kFormat.mantissa_bits) + 2);
  const u32 shift = 23 - kFormat.mantissa_bits + missing;
  const u32 aligned = size - (integers::select_min(exponent - 1, kRebias) << 23);
  const u32 fraction = (1U << shift) - 1;
  const bool away = rounding == upward + negative;
  const u32 increment = rounding == to_nearest   ? (fraction >> 1) + (aligned >> shift & 1)
                        : rounding == stochastic ? random >> (32 - shift)
                        : away                   ? fraction
                                                 : 0;
  u32 code = (aligned + increment) >> shift;
  const bool stays_finite =
      saturate | (rounding == toward_zero) | (rounding == downward - negative);
  const bool is_finite = size < static_cast<i32>(Layout<float>::kInfinity);
  if (code > kFormat.get_largest_code())
    code = kFormat.get_largest_code() + ((stays_finite & is_finite) ? 0 : 1);
  if (kHasInfinity & is_nan(value)) {
    code |= (get_bits(set_quiet_bit(value)) & 0x7fffff) >> (23 - kFormat.mantissa_bits);
  }
  if (kFormat.specials == SmallFloat::unsigned_zero && code == 0) return 0;
  return code | negative * kFormat.get_sign_bit();
}

}  // namespace kfdsim::sim::floats
