// The vector unit's conversions between number formats.

#include "sim/compute/operations/lanes/lanes.h"

namespace kfdsim::sim::KFDSIM_VECTORS {
namespace {

using namespace floats;
using integers::pack_halves;

template <typename To, typename From>
To convert_value(From a) {
  return static_cast<To>(a);
}

// Saturates, and gives 0 for NaN.
template <typename To, typename From>
To convert_to_integer(From a) {
  constexpr To kLowest = std::numeric_limits<To>::min(), kHighest = std::numeric_limits<To>::max();
  constexpr From kPastHighest = make_power_of_two<From>(std::numeric_limits<To>::digits);
  const From bounded = is_nan(a) | (a >= kPastHighest) ? 0 : a < From{kLowest} ? From{kLowest} : a;
  return static_cast<To>(bounded) | (a >= kPastHighest ? kHighest : 0);
}

template <i32 kLowest, i32 kHighest>
std::conditional_t<(kLowest < 0), i32, u32> convert_to_range(float a) {
  return integers::clamp_value(convert_to_integer<i32>(a), kLowest, kHighest);
}

i32 convert_to_snorm16(float a) {
  return convert_to_range<-32767, 32767>(round_to_integral<RoundingMode::nearest>(a * 32767));
}
u32 convert_to_unorm16(float a) {
  return convert_to_range<0, 65535>(round_to_integral<RoundingMode::nearest>(a * 65535));
}

template <auto kConvert>
u32 convert_and_pack(float a, float b) {
  return pack_halves(kConvert(a), kConvert(b));
}

template <u32 kByte>
float convert_byte(u32 a) {
  return static_cast<float>(static_cast<i32>(a >> 8 * kByte & 0xff));
}

// The immediate of a narrowing operation is the MODE register.
bool is_saturating(Immediate mode_bits) { return (mode_bits.value & mode::kFp16Overflow) != 0; }

template <SmallFloat kFormat>
u32 narrow_with_random_bits(float a, u32 random, Immediate mode_bits) {
  // The random bits are the lowest ones for 16-bit floats, and the highest for 8-bit ones.
  return narrow_float<kFormat>(
      a, stochastic, is_saturating(mode_bits),
      kFormat.get_sign_bit() > 0x80 ? random << (9 + kFormat.mantissa_bits) : random);
}

template <SmallFloat kFormat>
u32 narrow_pair(float a, float b, Immediate mode_bits) {
  return narrow_float<kFormat>(a, to_nearest, is_saturating(mode_bits)) |
         narrow_float<kFormat>(b, to_nearest, is_saturating(mode_bits)) * 2 *
             kFormat.get_sign_bit();
}

template <SmallFloat kFormat>
void add_float8_conversions(const Definer& t, Variant variant) {
  using enum Operation;
  constexpr bool kIsFp8 = kFormat.exponent_bits == 4;
  t.define_op<widen_float<kFormat>>(kIsFp8 ? v_cvt_from_fp8 : v_cvt_from_bf8, variant);
  t.define_op<[](u32 a) {
    return join_dwords(get_bits(widen_float<kFormat>(a)), get_bits(widen_float<kFormat>(a >> 8)));
  }>(kIsFp8 ? v_cvt_pk_from_fp8 : v_cvt_pk_from_bf8, variant);
  t.define_op<narrow_pair<kFormat>>(kIsFp8 ? v_cvt_pk_fp8 : v_cvt_pk_bf8, variant);
  t.define_op<narrow_with_random_bits<kFormat>>(kIsFp8 ? v_cvt_sr_fp8 : v_cvt_sr_bf8, variant);
}

void add_small_float_conversions(const Definer& t) {
  using enum Operation;
  t.define_op<[](u32 a, Immediate offset) { return widen_float<kHalf>(a >> offset.value); }>(
      widen_f16);
  t.define_op<[](float a) { return narrow_float<kHalf>(a); }>(narrow_f16);
  t.define_op<[](float a, Immediate mode_bits) {
    return narrow_float<kHalf>(a, extract_bits(mode_bits.value, mode::kRoundingShift + 2, 2),
                               is_saturating(mode_bits));
  }>(narrow_f16_by_mode);
  t.define_op<[](u32 a, Immediate offset) { return widen_float<kBfloat16>(a >> offset.value); }>(
      widen_bf16);
  t.define_op<[](float a) { return narrow_float<kBfloat16>(a); }>(narrow_bf16);
  t.define_op<convert_and_pack<[](float a) { return narrow_float<kHalf>(a, toward_zero); }>>(
      v_cvt_pkrtz_f16);
  t.define_op<narrow_pair<kHalf>>(v_cvt_pk_f16);
  t.define_op<narrow_pair<kBfloat16>>(v_cvt_pk_bf16);
  t.define_op<narrow_with_random_bits<kHalf>>(v_cvt_sr_f16);
  t.define_op<narrow_with_random_bits<kBfloat16>>(v_cvt_sr_bf16);
  t.define_op<widen_float<kBfloat16>>(v_cvt_from_bf16);
  add_float8_conversions<kFp8>(t, Variant::plain);
  add_float8_conversions<kBf8>(t, Variant::plain);
  add_float8_conversions<kOcpFp8>(t, Variant::ocp);
  add_float8_conversions<kOcpBf8>(t, Variant::ocp);
}

}  // namespace

void add_conversions(const Definer& t) {
  using enum Operation;
  add_small_float_conversions(t);
  t.define_op<convert_value<float, i32>>(v_cvt);
  t.define_op<convert_value<float, u32>>(v_cvt);
  t.define_op<convert_value<float, double>>(v_cvt);
  t.define_op<convert_value<double, i32>>(v_cvt);
  t.define_op<convert_value<double, u32>>(v_cvt);
  t.define_op<convert_value<double, float>>(v_cvt);
  t.define_op<convert_to_integer<i32, float>>(v_cvt);
  t.define_op<convert_to_integer<u32, float>>(v_cvt);
  t.define_op<convert_to_integer<i32, double>>(v_cvt);
  t.define_op<convert_to_integer<u32, double>>(v_cvt);
  t.define_op<[](float a) {
    return convert_to_integer<i32>(round_to_integral<RoundingMode::down>(a));
  }>(v_cvt_flr);
  t.define_op<[](float a) {
    return convert_to_integer<i32>(round_to_integral<RoundingMode::down>(a)) +
           (integers::is_less(a - round_to_integral<RoundingMode::down>(a), 0.5F) | is_nan(a * 0)
                ? 0
                : 1);
  }>(v_cvt_rpi);
  t.define_op<[](i32 a) { return static_cast<float>(integers::extract_field(a, 0, 4)) / 16; }>(
      v_cvt_off);
  t.define_op<convert_byte<0>>(v_cvt_ubyte0);
  t.define_op<convert_byte<1>>(v_cvt_ubyte1);
  t.define_op<convert_byte<2>>(v_cvt_ubyte2);
  t.define_op<convert_byte<3>>(v_cvt_ubyte3);
  t.define_op<convert_to_range<-32768, 32767>>(v_cvt_16);
  t.define_op<convert_to_range<0, 65535>>(v_cvt_16);
  t.define_op<convert_to_snorm16>(v_cvt_norm);
  t.define_op<convert_to_unorm16>(v_cvt_norm);
  t.define_op<convert_and_pack<convert_to_range<-32768, 32767>>>(v_cvt_pk_i16);
  t.define_op<convert_and_pack<convert_to_range<0, 65535>>>(v_cvt_pk_u16);
  t.define_op<convert_and_pack<convert_to_snorm16>>(v_cvt_pknorm_i16);
  t.define_op<convert_and_pack<convert_to_unorm16>>(v_cvt_pknorm_u16);
  t.define_op<[](float a, u32 byte, u32 old) {
    return (old & ~(0xffU << 8 * (byte & 3))) |
           convert_to_range<0, 255>(round_to_integral<RoundingMode::nearest>(a)) << 8 * (byte & 3);
  }>(v_cvt_pk_u8);
}

}  // namespace kfdsim::sim::KFDSIM_VECTORS
