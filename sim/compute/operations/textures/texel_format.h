// The formats of images and formatted buffers, and conversion between texels and registers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "sim/isa/target.h"

namespace kfdsim::sim {

// Four components as they are in registers: floats, or integers for an integer format.
using Texel = std::array<uint32_t, 4>;
using TexelBytes = std::array<std::byte, 16>;

class TexelFormat {
 public:
  // `code` is a unified format number or, before gfx10, the data format plus 64 times the number
  // format. Throws a WaveError for a format that is not simulated.
  TexelFormat(uint32_t code, isa::Features features);

  uint32_t get_byte_count() const { return (bits_[0] + bits_[1] + bits_[2] + bits_[3]) / 8; }
  bool is_integer() const { return number_format_ == kUint || number_format_ == kSint; }
  bool is_signed_integer() const { return number_format_ == kSint; }
  // 1 as a component of this format.
  uint32_t get_one() const { return is_integer() ? 1 : 0x3f800000; }

  // Components that the format lacks are 0, and alpha is 1.
  Texel decode_texel(const TexelBytes& bytes) const;
  TexelBytes encode_texel(const Texel& texel) const;

  // `selects` is a descriptor's four DST_SEL fields. The second function is the first's inverse.
  Texel swizzle_loaded(const Texel& texel, uint32_t selects) const;
  static Texel swizzle_stored(const Texel& texel, uint32_t selects);

 private:
  enum NumberFormat : uint8_t {
    kUnorm,
    kSnorm,
    kUscaled,
    kSscaled,
    kUint,
    kSint,
    kFloat = 7,
    kSrgb = 9
  };

  uint32_t decode_component(uint32_t field, uint32_t index) const;
  uint32_t encode_component(uint32_t value, uint32_t index) const;

  std::array<uint8_t, 4> bits_{};  // of each component, from the lowest bit on
  NumberFormat number_format_;
};

}  // namespace kfdsim::sim
