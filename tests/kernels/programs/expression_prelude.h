// The functions that random expressions call. Nothing here has undefined or unspecified behaviour.
// The includer defines KFDSIM_GPU_CLANG, the version of the compiler for the GPU.
#pragma once

constexpr int kGpuClang = KFDSIM_GPU_CLANG;

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long;
using u64 = unsigned long;
using f16 = _Float16;
using f32 = float;
using f64 = double;
#if __clang_major__ > 15
using bf16 = __bf16;
#endif

#ifdef __gfx803__
constexpr bool kIsGfx8 = true;
#else
constexpr bool kIsGfx8 = false;
#endif

template <class T>
constexpr bool kIsFloat = T(0.5F) != T(0);
template <class T>
constexpr bool kIsSigned = T(-1) < T(0);
template <class T>
constexpr u32 kBits = 8 * sizeof(T);

template <class T>
u64 to_bits(T a) {
  u64 result = 0;
  __builtin_memcpy(&result, &a, sizeof a);
  return a != a ? 1 : result;
}
template <class T>
T from_bits(u64 a) {
  T result;
  __builtin_memcpy(&result, &a, sizeof result);
  return result;
}

template <class T, class U>
T convert(U a) {
  if constexpr (kIsFloat<U> && !kIsFloat<T>) {
    constexpr f32 kLimit = f32(1UL << (kBits<T> - 1));
    return f64(a) < kLimit && f64(a) > (kIsSigned<T> ? -kLimit : -1) ? T(a) : T(3);
  } else if constexpr (kIsFloat<T> && sizeof(T) == 2) {
    // Compilers differ in whether they round twice on the way.
    volatile f32 single = f32(a);
    return T(single);
  } else {
    return T(a);
  }
}

// Integers wrap.
template <class T>
auto widen(T a) {
  if constexpr (kIsFloat<T>) {
    return a;
  } else if constexpr (sizeof(T) == 8) {
    return u64(a);
  } else {
    return u32(a);
  }
}
template <class T>
T add_values(T a, T b) {
  return T(widen(a) + widen(b));
}
template <class T>
T subtract_values(T a, T b) {
  return T(widen(a) - widen(b));
}
template <class T>
T multiply_values(T a, T b) {
  return T(widen(a) * widen(b));
}
template <class T>
T negate_value(T a) {
  return T(-widen(a));
}
template <class T>
T select_min(T a, T b) {
  return a < b ? a : b;
}
template <class T>
T select_max(T a, T b) {
  return a > b ? a : b;
}
template <class T>
T compute_abs(T a) {
  return a < T(0) ? negate_value(a) : a;
}
template <class T>
T select_median(T a, T b, T c) {
  return select_max(select_min(a, b), select_min(select_max(a, b), c));
}
template <class T>
T multiply_add(T a, T b, T c) {
  return add_values(multiply_values(a, b), c);
}

template <class T>
T and_bits(T a, T b) {
  return a & b;
}
template <class T>
T or_bits(T a, T b) {
  return a | b;
}
template <class T>
T xor_bits(T a, T b) {
  return a ^ b;
}
template <class T>
T invert_bits(T a) {
  return ~a;
}
template <class T>
T blend_bits(T a, T b, T c) {
  return (a & b) | (~a & c);
}
template <class T>
T shift_left(T a, T b) {
  return T(widen(a) << (b & (kBits<T> - 1)));
}
template <class T>
T shift_right(T a, T b) {
  return a >> (b & (kBits<T> - 1));
}
template <class T>
T extract_field(T a, T b, T c) {
  return shift_right(a, b) & subtract_values(shift_left(T(1), c), T(1));
}
template <class T>
T rotate_bits(T a, T b) {
  return sizeof(T) == 8 ? __builtin_rotateleft64(a, b) : __builtin_rotateright32(a, b);
}
// Up to version 19, Clang divides an unsigned number with many leading ones as if it were small.
template <class T>
T limit_dividend(T a) {
  return kIsSigned<T> || kGpuClang > 19 ? a : a >> 1;
}
template <class T>
T divide_integers(T a, T b) {
  return limit_dividend(b) == 0 || b == T(-1) ? a : limit_dividend(a) / limit_dividend(b);
}
template <class T>
T compute_remainder(T a, T b) {
  return limit_dividend(b) == 0 || b == T(-1) ? a : limit_dividend(a) % limit_dividend(b);
}
template <class T>
T multiply_high(T a, T b) {
  return sizeof(T) == 8 ? T(__uint128_t(u64(a)) * u64(b) >> 64)
                        : T(u64(a) * u64(b) >> kBits<T> % 64);
}
template <class T>
T multiply_24bit(T a, T b) {
  return multiply_values(T(shift_left<i32>(a, 8) >> 8), T(b & 0x7fffff));
}
template <class T>
T count_ones(T a) {
  return __builtin_popcountl(widen(a));
}
template <class T>
T count_leading_zeros(T a) {
  return a == 0 ? -1 : sizeof(T) == 8 ? __builtin_clzl(a) : __builtin_clz(a);
}
template <class T>
T count_trailing_zeros(T a) {
  return a == 0 ? -1 : sizeof(T) == 8 ? __builtin_ctzl(a) : __builtin_ctz(a);
}
template <class T>
T reverse_bits(T a) {
  return sizeof(T) == 8 ? __builtin_bitreverse64(a) : __builtin_bitreverse32(a);
}
template <class T>
T swap_bytes(T a) {
  // Optimised, this is the builtin, which Clang 22 gets wrong for gfx11 at -O0.
  u64 result = 0;
  for (u32 i = 0; i < kBits<T>; i += 8) result = result << 8 | u8(widen(a) >> i);
  return T(result);
}
template <class T>
T hide_from_optimizer(volatile T a) {
  return a;
}
template <class T>
T check_overflow(T a, T b) {
  // Clang 22 folds an earlier sum of high halves into this one, and takes its carry too.
  if (sizeof(T) == 8) a = hide_from_optimizer(a), b = hide_from_optimizer(b);
  return __builtin_add_overflow(a, b, &a) ? a : __builtin_sub_overflow(a, b, &b) ? b : 1;
}
template <class T>
using Two = T __attribute__((ext_vector_type(2)));
template <class T>
T add_saturating(T a, T b, T c) {
  // With a constant, Clang drops the clamp on gfx8, and Clang 15 forgets that the hardware extends
  // a packed one's sign.
  if (kIsGfx8 || kGpuClang == 15)
    a = hide_from_optimizer(a), b = hide_from_optimizer(b), c = hide_from_optimizer(c);
  const Two<T> sums = __builtin_elementwise_sub_sat(
      __builtin_elementwise_add_sat(Two<T>{a, c}, Two<T>{b, a}), Two<T>{c, b});
  return sums.x ^ sums.y;
}
template <class T>
T compute_packed(T a, T b, T c) {
  Two<T> x = {a, b}, y = {c, a};
  if constexpr (kIsFloat<T>) {
    const Two<T> product = x * y.yx, result = -product + y.xx;
    return subtract_values<T>(result.x, result.y);
  } else {
    const Two<T> result =
        __builtin_elementwise_max(x, y.yx) >> (y & T(7)) ^ __builtin_elementwise_min(x.yy, y);
    return subtract_values<T>(result.x, result.y);
  }
}

#define KFDSIM_FLOAT(name, builtin, ...)            \
  template <class T, class... Rest>                 \
  T name(T a, Rest... rest) {                       \
    if constexpr (sizeof(T) == 8)                   \
      return __builtin_##builtin(a, rest...);       \
    else                                            \
      return T(__builtin_##builtin##f(a, rest...)); \
  }
KFDSIM_FLOAT(round_down, floor)
KFDSIM_FLOAT(round_up, ceil)
KFDSIM_FLOAT(round_toward_zero, trunc)
KFDSIM_FLOAT(round_to_nearest, rint)
KFDSIM_FLOAT(clear_sign, fabs)
KFDSIM_FLOAT(compute_sqrt, sqrt)
KFDSIM_FLOAT(compute_fma, fma)
KFDSIM_FLOAT(call_fmin, fmin)
KFDSIM_FLOAT(call_fmax, fmax)
KFDSIM_FLOAT(call_ldexp, ldexp)
// The sign of a zero result and the handling of signalling NaNs are unspecified.
template <class T>
T compute_fmin(T a, T b) {
  return a != a || b != b ? T(1) : add_values(call_fmin(a, b), T(0));
}
template <class T>
T compute_fmax(T a, T b) {
  return a != a || b != b ? T(1) : add_values(call_fmax(a, b), T(0));
}
template <class T>
T divide_floats(T a, T b) {
  return a / b;
}
template <class T>
T scale_exponent(T a, T b) {
  return call_ldexp(a, i32(convert<i16>(b)));
}
template <class T>
T classify_float(T a, T b) {
  return __builtin_isnormal(a) ? b : __builtin_isinf(a) ? T(2) : T(a != a);
}

template <class T>
__attribute__((noinline)) T call_noinline(T a, T b) {
  return a < b ? add_values(a, b) : b;
}
template <class T>
T run_loop(T a, T b, T c) {
  for (u32 left = u16(to_bits(c)) % 7; left > 0 && a != b; --left)
    a = left % 2 == 0 ? add_values(a, b) : multiply_values(a, c);
  return a;
}
template <class T>
T index_array(T a, T b, T c) {
  // Clang 15 writes both halves of a 64-bit element to one register.
  if (kGpuClang == 15 && sizeof(T) == 8) return a;
  T table[12] = {a, b, c, T(5), b, add_values(a, b), T(9), c, a, T(1), negate_value(c), T(0)};
  table[u16(to_bits(b)) % 12] = T(7);
  return table[u16(to_bits(a)) % 12];
}
template <class T>
T run_switch(T a, T b, T c) {
  switch (u16(to_bits(a)) % 5) {
    case 0: return b;
    case 1: return call_noinline(c, a);
    case 3: return multiply_values(b, c);
    default: return a;
  }
}
