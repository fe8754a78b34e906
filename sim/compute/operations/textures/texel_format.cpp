#include "sim/compute/operations/textures/texel_format.h"

#include <algorithm>
#include <bit>
#include <format>
#include <ranges>

#include "sim/compute/operations/floats.h"
#include "sim/compute/wave/time_slice.h"

namespace kfdsim::sim {
namespace {

using namespace floats;

// By gfx9's data format number. The guides name the components from the highest bit down.
constexpr std::array<uint8_t, 4> kComponentBits[] = {{},
                                                     {8},
                                                     {16},
                                                     {8, 8},
                                                     {32},
                                                     {16, 16},
                                                     {11, 11, 10},
                                                     {10, 11, 11},
                                                     {2, 10, 10, 10},
                                                     {10, 10, 10, 2},
                                                     {8, 8, 8, 8},
                                                     {32, 32},
                                                     {16, 16, 16, 16},
                                                     {32, 32, 32},
                                                     {32, 32, 32, 32},
                                                     {},
                                                     {5, 6, 5},
                                                     {5, 5, 5, 1},
                                                     {1, 5, 5, 5},
                                                     {4, 4, 4, 4}};
constexpr uint32_t kFirstImageOnlyFormat = 16, kSrgbCode = 9 * 64;

constexpr SmallFloat kFloat11{5, 6, 15, SmallFloat::ieee}, kFloat10{5, 5, 15, SmallFloat::ieee};

// Unified format numbers count through each data format's valid number formats. Returns gfx9's code
// for one, or 0.
uint32_t convert_unified_format(uint32_t code, bool is_compact) {
  constexpr uint8_t kNoFloat = 0x3f, kAll = 0xbf, kDword = 0xb0, kOnlyFloat = 0x80,
                    kNoScaled = 0x33;
  const uint8_t small_floats = is_compact ? kOnlyFloat : kAll;
  const uint8_t valid_number_formats[] = {
      kNoFloat, kAll,         kNoFloat,     kDword,
      kAll,     small_floats, small_floats, is_compact ? kNoScaled : kNoFloat,
      kNoFloat, kNoFloat,     kDword,       kAll,
      kDword,   kDword};
  uint32_t next_code = 1;
  for (uint32_t data_format = 1; data_format <= std::size(valid_number_formats); ++data_format) {
    for (uint32_t number_format = 0; number_format < 8; ++number_format) {
      if (test_bit(valid_number_formats[data_format - 1], number_format) && next_code++ == code)
        return data_format + 64 * number_format;
    }
  }
  const uint32_t srgb_index = code - (is_compact ? 64 : 128),
                 packed_index = code - (is_compact ? 68 : 133);
  if (srgb_index < 3) return kSrgbCode + std::array{1, 3, 10}[srgb_index];
  return packed_index < 4 ? kFirstImageOnlyFormat + packed_index : 0;
}

// The library does not link libm, so x^2.4 is x^2 times a fifth root by Newton's method.
double convert_srgb_to_linear(double value) {
  if (value <= 0.04045) return value / 12.92;
  const double base = (value + 0.055) / 1.055, square = base * base;
  double root = 1;
  for (int i = 0; i < 12; ++i) root = (4 * root + square / (root * root * root * root)) / 5;
  return square * root;
}

// To the nearest integer from `lowest` to `highest`, with ties to even. NaN gives 0.
int64_t round_into_range(double value, int64_t lowest, int64_t highest) {
  constexpr double kRounder = 0x1.8p52;
  return is_nan(value) ? 0
                       : static_cast<int64_t>(std::clamp<double>(value, lowest, highest) +
                                              kRounder - kRounder);
}

template <SmallFloat kFormat>
uint32_t narrow_unsigned_float(float value) {
  return value < 0 ? 0 : narrow_float<kFormat>(get_magnitude(value));
}

}  // namespace

TexelFormat::TexelFormat(uint32_t code, isa::Features features) {
  const uint32_t split_code =
      features.has_flag(isa::Feature::buffer_oob_select)
          ? convert_unified_format(code, features.has_flag(isa::Feature::compact_formats))
          : code;
  number_format_ = static_cast<NumberFormat>(split_code / 64);
  if (split_code % 64 < std::size(kComponentBits)) bits_ = kComponentBits[split_code % 64];
  const bool is_valid = number_format_ == kFloat
                            ? bits_[0] >= 10 && bits_[3] != 2
                            : number_format_ <= kSint || number_format_ == kSrgb;
  if (bits_[0] == 0 || !is_valid)
    throw WaveError{WaveError::illegal_instruction,
                    std::format("data format {} is not simulated", code)};
}

uint32_t TexelFormat::decode_component(uint32_t field, uint32_t index) const {
  const uint32_t bits = bits_[index];
  const int32_t signed_field = extract_signed_bits(field, 0, bits);
  const auto largest = static_cast<double>(extract_bits(~uint64_t{0}, 0, bits));
  const auto convert = [](double value) { return get_bits(static_cast<float>(value)); };
  switch (number_format_) {
    case kSrgb:
      return convert(index < 3 ? convert_srgb_to_linear(field / largest) : field / largest);
    case kUnorm: return convert(field / largest);
    case kSnorm: return convert(std::max(signed_field / ((largest - 1) / 2), -1.0));
    case kUscaled: return convert(field);
    case kSscaled: return convert(signed_field);
    case kUint: return field;
    case kSint: return signed_field;
    case kFloat: break;
  }
  return bits == 32 ? field
                    : get_bits(bits == 16   ? widen_float<kHalf>(field)
                               : bits == 11 ? widen_float<kFloat11>(field)
                                            : widen_float<kFloat10>(field));
}

uint32_t TexelFormat::encode_component(uint32_t value, uint32_t index) const {
  const uint32_t bits = bits_[index];
  const int64_t largest = extract_bits(~uint64_t{0}, 0, bits), largest_signed = largest / 2;
  const float real = make_float<float>(value);
  switch (number_format_) {
    case kSrgb:
      if (index < 3) {
        const auto is_below = [&](int64_t code) {
          return convert_srgb_to_linear((code + 0.5) / largest) < real;
        };
        return *std::ranges::partition_point(std::views::iota(int64_t{0}, largest), is_below);
      }
      [[fallthrough]];
    case kUnorm: return round_into_range(double{real} * largest, 0, largest);
    case kSnorm:
      return round_into_range(double{real} * largest_signed, -largest_signed, largest_signed);
    case kUscaled: return round_into_range(real, 0, largest);
    case kSscaled: return round_into_range(real, -largest_signed - 1, largest_signed);
    case kUint: return std::min<int64_t>(value, largest);
    case kSint:
      return std::clamp<int64_t>(static_cast<int32_t>(value), -largest_signed - 1, largest_signed);
    case kFloat: break;
  }
  return bits == 32   ? value
         : bits == 16 ? narrow_float<kHalf>(real)
         : bits == 11 ? narrow_unsigned_float<kFloat11>(real)
                      : narrow_unsigned_float<kFloat10>(real);
}

// No component crosses a dword boundary.
Texel TexelFormat::decode_texel(const TexelBytes& bytes) const {
  const auto words = std::bit_cast<Texel>(bytes);
  Texel texel = {0, 0, 0, get_one()};
  for (uint32_t i = 0, position = 0; i < 4 && bits_[i] != 0; position += bits_[i++])
    texel[i] = decode_component(extract_bits(words[position / 32], position % 32, bits_[i]), i);
  return texel;
}

TexelBytes TexelFormat::encode_texel(const Texel& texel) const {
  Texel words{};
  for (uint32_t i = 0, position = 0; i < 4 && bits_[i] != 0; position += bits_[i++])
    words[position / 32] |= extract_bits(encode_component(texel[i], i), 0, bits_[i])
                            << position % 32;
  return std::bit_cast<TexelBytes>(words);
}

// A select is 0 or 1 for that constant, or 4 plus a component's index.
Texel TexelFormat::swizzle_loaded(const Texel& texel, uint32_t selects) const {
  Texel result;
  for (uint32_t i = 0; i < 4; ++i) {
    const uint32_t select = extract_bits(selects, 3 * i, 3);
    result[i] = select >= 4 ? texel[select - 4] : select == 1 ? get_one() : 0;
  }
  return result;
}

Texel TexelFormat::swizzle_stored(const Texel& texel, uint32_t selects) {
  Texel result{};
  for (uint32_t i = 4; i-- > 0;) {
    if (const uint32_t select = extract_bits(selects, 3 * i, 3); select >= 4)
      result[select - 4] = texel[i];
  }
  return result;
}

}  // namespace kfdsim::sim
