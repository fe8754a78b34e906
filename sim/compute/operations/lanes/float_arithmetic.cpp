// The vector unit's floating-point arithmetic. FP16 instructions use the FP32 operations, which
// have more than twice the precision and so round the same.
#include <numbers>

#include "sim/compute/operations/lanes/lanes.h"

namespace kfdsim::sim::KFDSIM_VECTORS {
namespace {

using namespace floats;

template <typename T>
constexpr T kInfinity = std::numeric_limits<T>::infinity();
// What an invalid operation gives, on the GPU as on x86.
template <typename T>
constexpr T kInvalid = -std::numeric_limits<T>::quiet_NaN();

template <typename T>
T select_min_or_nan(T a, T b) {
  return is_nan(a) | is_nan(b) ? a + b : select_min_number(a, b);
}
template <typename T>
T select_max_or_nan(T a, T b) {
  return is_nan(a) | is_nan(b) ? a + b : select_max_number(a, b);
}
template <auto kFirst, auto kSecond>
float chain_functions(float a, float b, float c) {
  return kSecond(kFirst(a, b), c);
}

float select_median(float a, float b, float c) {
  const float low = select_min_number(a, b), lowest = select_min_number(low, c);
  const float middle = select_max_number(low, select_min_number(select_max_number(a, b), c));
  return is_nan(a) | is_nan(b) | is_nan(c) ? lowest : middle;
}

// Gives 0 for NaN.
template <typename T>
T clamp_to_unit_range(T a) {
  return a > 0 ? integers::select_min<T>(a, 1) : 0;
}

// Direct3D 9's rule: zero times anything is zero.
float multiply_legacy(float a, float b) { return (a == 0) | (b == 0) ? 0 : a * b; }

template <typename T, T kLargest>
T get_fraction(T a) {
  const T rest = a - round_to_integral<RoundingMode::down>(a);
  return rest > kLargest ? kLargest : rest;
}

// The largest factor comes last, so that only it can round.
template <typename T>
T scale_by_exponent(T a, i32 exponent) {
  constexpr i32 kLowest = 1 - Layout<T>::kBias, kHighest = Layout<T>::kBias;
  const i32 last = integers::clamp_value(exponent, kLowest, kHighest);
  const i32 middle = integers::clamp_value(exponent - last, kLowest, kHighest);
  const i32 first = integers::clamp_value(exponent - last - middle, kLowest, kHighest);
  return a * make_power_of_two<T>(first) * make_power_of_two<T>(middle) *
         make_power_of_two<T>(last);
}

template <typename T>
struct Decomposition {
  T mantissa;  // from 0.5 to 1
  i32 exponent;

  explicit Decomposition(T a) {
    const bool is_tiny = get_magnitude(a) < std::numeric_limits<T>::min();
    const T normal = is_tiny ? a * make_power_of_two<T>(64) : a;
    const bool is_plain = (a != 0) & (get_magnitude(a) < kInfinity<T>);
    mantissa =
        is_plain ? make_float<T>((get_bits(normal) & ~Layout<T>::kInfinity) | get_bits(T{0.5})) : a;
    exponent = is_plain ? get_exponent(normal) - Layout<T>::kBias + 1 - (is_tiny ? 64 : 0) : 0;
  }
};

// The sum of x^n * kTerm(n) for n below kCount.
template <u32 kCount, auto kTerm, u32 kFirst = 0>
double evaluate_series(double x) {
  constexpr double kCoefficient = kTerm(kFirst);
  if constexpr (kFirst + 1 == kCount) {
    return kCoefficient;
  } else {
    return evaluate_series<kCount, kTerm, kFirst + 1>(x) * x + kCoefficient;
  }
}

constexpr double get_inverse_factorial(u32 n) {
  return n < 2 ? 1 : get_inverse_factorial(n - 1) / n;
}

// The transcendental unit is good to one unit in the last place and has no denormals. These are
// computed in double, so they are at least as good and the same on every CPU.
float compute_exp2(float a) {
  const float bounded = a < -200 ? -200 : a > 200 ? 200 : a;
  const float power = round_to_integral<RoundingMode::nearest>(bounded);
  const double rest =
      evaluate_series<9, get_inverse_factorial>((bounded - power) * std::numbers::ln2);
  return flush_denormal(static_cast<float>(
      rest * make_power_of_two<double>(static_cast<i32>(is_nan(a) ? 0 : power))));
}

float compute_log2(float a) {
  const i32 exponent =
      static_cast<i32>(get_bits(a) - get_bits(std::numbers::sqrt2_v<float> / 2)) >> 23;
  const double near_one = make_float<float>(get_bits(a) - (static_cast<u32>(exponent) << 23));
  const double s = (near_one - 1) / (near_one + 1);
  const auto result = static_cast<float>(
      s * evaluate_series<6, [](u32 n) { return 2 * std::numbers::log2e / (2 * n + 1); }>(s * s) +
      exponent);
  return flush_denormal(a) == 0 ? -kInfinity<float>
         : a < 0                ? kInvalid<float>
         : a < kInfinity<float> ? result
                                : a + a;
}

// `turns` is within a quarter turn of zero.
float compute_reduced_sine(double turns) {
  const double x = turns * (2 * std::numbers::pi);
  return static_cast<float>(x * evaluate_series<8, [](u32 n) {
                              return get_inverse_factorial(2 * n + 1) * (n % 2 == 0 ? 1 : -1);
                            }>(x * x));
}
float compute_sine(float turns) {
  const float rest = turns == 0 ? turns : turns - round_to_integral<RoundingMode::nearest>(turns);
  return compute_reduced_sine(get_magnitude(rest) > 0.25F ? copy_sign(0.5F, rest) - rest : rest);
}
float compute_cosine(float turns) {
  return compute_reduced_sine(
      0.25 - get_magnitude(turns - round_to_integral<RoundingMode::nearest>(turns)));
}

// 53 bits of 2/pi, from where they start to matter for `a`.
double get_two_over_pi_bits(double a, u32 segment) {
  static constexpr u64 kBits[] = {
      0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
      0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
      0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
      0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
      0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000};
  const i32 skipped = segment % 32 * 53 + integers::select_max(get_exponent(a) - 1077, 0);
  const auto word = [](size_t index) { return index < std::size(kBits) ? kBits[index] : 0; };
  const u64 window =
      word(skipped / 64) << skipped % 64 | word(skipped / 64 + 1) >> 1 >> (63 - skipped % 64);
  return scale_by_exponent(static_cast<double>(window >> 11),
                           -53 - skipped + (get_exponent(a) >= 1968 ? 128 : 0));
}

// Division is a Newton iteration between v_div_scale, which moves the operands away from the ends
// of the range, and v_div_fmas and v_div_fixup, which undo that and handle the special cases.
template <typename T>
struct Division {
  static constexpr i32 kBias = Layout<T>::kBias;
  static constexpr i32 kScale = sizeof(T) == 4 ? 64 : 128;
  static constexpr i32 kHugeQuotient = sizeof(T) == 4 ? 96 : 768;

  // The flag says that the quotient is scaled too.
  static Flagged<T> scale_operand(T value, T denominator, T numerator) {
    constexpr T kUp = make_power_of_two<T>(kScale), kDown = make_power_of_two<T>(-kScale);
    const i32 above = get_exponent(numerator), below = get_exponent(denominator);
    const bool is_huge = above - below >= kHugeQuotient, is_tiny = above - below <= 1 - kBias;
    const bool inverse_is_tiny = get_magnitude(denominator) > make_power_of_two<T>(kBias - 1);
    const T of_both = inverse_is_tiny                                          ? kDown
                      : (below == 0) | (above <= Layout<T>::kMantissaBits + 1) ? kUp
                                                                               : 1;
    const T of_denominator = is_huge ? kUp : inverse_is_tiny ? kDown : 1;
    const T of_numerator = is_huge | inverse_is_tiny ? 1 : kUp;
    const T factor = !(is_huge | is_tiny)   ? of_both
                     : value == denominator ? of_denominator
                                            : of_numerator;
    const bool has_zero = (denominator == 0) | (numerator == 0);
    return {has_zero ? kInvalid<T> : value * factor, (is_huge | is_tiny) & !has_zero ? 1U : 0U};
  }

  static T compute_rescaled_fma(T a, T b, T c) {
    return compute_scaled_fma(a, b, c, get_exponent(c) > kBias ? kScale : -kScale);
  }

  // Reads VCC. Lanes that have their bit set are rare, and slow.
  static void execute_div_fmas(Wave& wave, const MicroOp& op) {
    const u64 scaled = wave.read_mask(get_sgpr_offset(isa::kVcc)) & wave.read_mask(kExecOffset);
    if (scaled == 0) [[clang::musttail]]
      return LaneExecutor<compute_fma<T>, T, T, T, T>::execute_op(wave, op);
    compute_scaled_lanes(wave, op.alu, scaled);
    KFDSIM_JUMP_TO(wave, op.get_next());
  }

  static void compute_scaled_lanes(Wave& wave, const AluOperands& alu, u64 scaled) {
    const SourceReader<T> a(wave, alu, 0), b(wave, alu, 1), c(wave, alu, 2);
    for_each_lane(wave.read_mask(alu.active_mask), [&](u32 lane) {
      const u64 result = get_bits(
          (test_bit(scaled, lane) ? compute_rescaled_fma : compute_fma<T>)(a.read_lane(0, lane),
                                                                           b.read_lane(0, lane),
                                                                           c.read_lane(0, lane)));
      wave.get_register_pointer(alu.result.low)[lane] = result;
      if (sizeof(T) == 8) wave.get_register_pointer(alu.result.high)[lane] = result >> 32;
    });
  }

  static T fix_quotient(T quotient, T denominator, T numerator) {
    const bool underflows =
        get_exponent(numerator) - get_exponent(denominator) < -kBias - Layout<T>::kMantissaBits - 1;
    T size = is_nan(quotient) ? kInfinity<T> : quotient;
    size = is_infinite(denominator) | (numerator == 0) | underflows ? 0 : size;
    size = (denominator == 0) | is_infinite(numerator) ? kInfinity<T> : size;
    T result = copy_sign(size, make_float<T>(get_bits(denominator) ^ get_bits(numerator)));
    const bool is_invalid = ((denominator == 0) & (numerator == 0)) |
                            (is_infinite(denominator) & is_infinite(numerator));
    result = is_invalid ? kInvalid<T> : result;
    result = is_nan(denominator) ? set_quiet_bit(denominator) : result;
    return is_nan(numerator) ? set_quiet_bit(numerator) : result;
  }
};

template <typename T>
void add_float_operations_for_type(const Definer& t) {
  using enum Operation;
  t.define_op<integers::add_values<T>>(v_add);
  t.define_op<integers::multiply_values<T>>(v_mul);
  t.define_op<compute_fma<T>>(v_fma);
  t.define_op<select_min_number<T>>(v_min);
  t.define_op<select_max_number<T>>(v_max);
  t.define_op<select_min_or_nan<T>>(v_minimum);
  t.define_op<select_max_or_nan<T>>(v_maximum);
  t.define_op<round_to_integral<RoundingMode::toward_zero, T>>(v_trunc);
  t.define_op<round_to_integral<RoundingMode::down, T>>(v_floor);
  t.define_op<round_to_integral<RoundingMode::up, T>>(v_ceil);
  t.define_op<round_to_integral<RoundingMode::nearest, T>>(v_rndne);
  t.define_op<get_fraction<T, 1 - std::numeric_limits<T>::epsilon() / 2>>(v_fract);
  t.define_op<scale_by_exponent<T>>(v_ldexp);
  t.define_op<[](T a) { return Decomposition(a).mantissa; }>(v_frexp_mant);
  t.define_op<[](T a) { return Decomposition(a).exponent; }>(v_frexp_exp);
  t.define_op<Division<T>::scale_operand>(v_div_scale);
  t.define_op<Division<T>::fix_quotient>(v_div_fixup);
  t.table.add_definition({{v_div_fmas, kType<T>, kType<T>}, Division<T>::execute_div_fmas});
  t.define_op<flush_denormal<T>>(flush_denormals);
  t.define_op<clamp_to_unit_range<T>>(clamp_float);
}

// A cube map's face, and the coordinates on it.
enum class Cube { face, s, t, major };
template <Cube kPart>
float compute_cube_coordinate(float x, float y, float z) {
  const auto part = [](float face, float s, float t, float major) {
    return kPart == Cube::face ? face + (major < 0 ? 1.0F : 0.0F)
           : kPart == Cube::s  ? s
           : kPart == Cube::t  ? t
                               : 2 * major;
  };
  if (get_magnitude(z) >= get_magnitude(x) && get_magnitude(z) >= get_magnitude(y))
    return part(4, z < 0 ? -x : x, -y, z);
  if (get_magnitude(y) >= get_magnitude(x)) return part(2, x, y < 0 ? -z : z, y);
  return part(0, x < 0 ? z : -z, -y, x);
}

template <SmallFloat kLeft, SmallFloat kRight>
float compute_dot(u32 a, u32 b, float c) {
  double total = c;
#pragma GCC unroll 4
  for (u32 offset = 0; offset < 32; offset += 1 + kLeft.exponent_bits + kLeft.mantissa_bits) {
    total += double{widen_float<kLeft>(a >> offset)} * widen_float<kRight>(b >> offset);
  }
  return static_cast<float>(total);
}

template <SmallFloat kFormat>
u32 flush_pair(u32 a) {
  constexpr u32 kExponent = 0x7fff >> kFormat.mantissa_bits << kFormat.mantissa_bits;
  return a & ((a & kExponent) == 0 ? ~0x7fffU : ~0U) &
         ((a >> 16 & kExponent) == 0 ? 0x8000ffff : ~0U);
}

void add_f32_operations(const Definer& t) {
  using enum Operation;
  t.define_op<integers::subtract_values<float>>(v_sub);
  t.define_op<[](float a, float b) { return b - a; }>(v_subrev);
  t.define_op<multiply_legacy>(v_mul_legacy);
  t.define_op<[](float a, float b, float c) {
    return (a == 0) | (b == 0) ? c : compute_fma(a, b, c);
  }>(v_fma_legacy);
  // The unfused multiply-add has no denormals, whatever the mode.
  t.define_op<[](float a, float b, float c) {
    return flush_denormal(flush_denormal(flush_denormal(a) * flush_denormal(b)) +
                          flush_denormal(c));
  }>(v_mad);
  t.define_op<[](float a, float b, float c) {
    return flush_denormal(flush_denormal(multiply_legacy(flush_denormal(a), flush_denormal(b))) +
                          flush_denormal(c));
  }>(v_mad_legacy);
  t.define_op<chain_functions<select_min_number<float>, select_min_number<float>>>(v_min3);
  t.define_op<chain_functions<select_max_number<float>, select_max_number<float>>>(v_max3);
  t.define_op<chain_functions<select_min_number<float>, select_max_number<float>>>(v_minmax);
  t.define_op<chain_functions<select_max_number<float>, select_min_number<float>>>(v_maxmin);
  t.define_op<chain_functions<select_min_or_nan<float>, select_min_or_nan<float>>>(v_minimum3);
  t.define_op<chain_functions<select_max_or_nan<float>, select_max_or_nan<float>>>(v_maximum3);
  t.define_op<chain_functions<select_min_or_nan<float>, select_max_or_nan<float>>>(
      v_minimummaximum);
  t.define_op<chain_functions<select_max_or_nan<float>, select_min_or_nan<float>>>(
      v_maximumminimum);
  t.define_op<[](float a, float b, float c) {
    constexpr float kLowest = std::numeric_limits<float>::lowest();
    return (b > kLowest) & (c > 0) ? multiply_legacy(a, b) : kLowest;
  }>(v_mullit);
  t.define_op<select_median>(v_med3);
  t.define_op<[](float a) { return flush_denormal(1 / flush_denormal(a)); }>(v_rcp);
  t.define_op<[](float a) { return std::sqrt(flush_denormal(a)); }>(v_sqrt);
  t.define_op<[](float a) { return static_cast<float>(1 / std::sqrt(double{flush_denormal(a)})); }>(
      v_rsq);
  t.define_op<compute_exp2>(v_exp);
  t.define_op<compute_log2>(v_log);
  t.define_op<compute_sine>(v_sin);
  t.define_op<compute_cosine>(v_cos);
  t.define_op<compute_cube_coordinate<Cube::face>>(v_cubeid);
  t.define_op<compute_cube_coordinate<Cube::s>>(v_cubesc);
  t.define_op<compute_cube_coordinate<Cube::t>>(v_cubetc);
  t.define_op<compute_cube_coordinate<Cube::major>>(v_cubema);
}

void add_small_float_operations(const Definer& t) {
  using enum Operation;
  t.define_op<[](float a, float b, float c) { return add_round_to_odd<float, u32>(a * b, c); }>(
      v_fma, Variant::f16);
  t.define_op<[](float a, float b, float c) {
    return widen_float<kHalf>(narrow_float<kHalf>(a * b)) + c;
  }>(v_mad, Variant::f16);
  t.define_op<get_fraction<float, 1 - 0x1p-11F>>(v_fract, Variant::f16);
  t.define_op<[](float a) { return get_magnitude(a) < 0x1p-14F ? copy_sign(0.0F, a) : a; }>(
      flush_denormals, Variant::f16);
  t.define_op<flush_pair<kHalf>>(flush_f16_pair);
  t.define_op<flush_pair<kBfloat16>>(flush_bf16_pair);
  t.define_op<compute_dot<kHalf, kHalf>>(v_dot2_f16);
  t.define_op<compute_dot<kBfloat16, kBfloat16>>(v_dot2_bf16);
  t.define_op<[](u32 a, u32 b, u32 c) {
    return narrow_float<kBfloat16>(
        compute_dot<kBfloat16, kBfloat16>(a, b, widen_float<kBfloat16>(c)));
  }>(v_dot2_bf16);
  t.define_op<compute_dot<kOcpFp8, kOcpFp8>>(v_dot4_fp8_fp8);
  t.define_op<compute_dot<kOcpFp8, kOcpBf8>>(v_dot4_fp8_bf8);
  t.define_op<compute_dot<kOcpBf8, kOcpFp8>>(v_dot4_bf8_fp8);
  t.define_op<compute_dot<kOcpBf8, kOcpBf8>>(v_dot4_bf8_bf8);
}

}  // namespace

void add_float_operations(const Definer& t) {
  using enum Operation;
  add_float_operations_for_type<float>(t);
  add_float_operations_for_type<double>(t);
  add_f32_operations(t);
  add_small_float_operations(t);
  t.define_op<[](double a) { return 1 / a; }>(v_rcp);
  t.define_op<[](double a) { return std::sqrt(a); }>(v_sqrt);
  t.define_op<[](double a) { return 1 / std::sqrt(a); }>(v_rsq);
  t.define_op<get_two_over_pi_bits>(v_trig_preop);
}

}  // namespace kfdsim::sim::KFDSIM_VECTORS
