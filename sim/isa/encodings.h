// How each generation identifies its encodings, and the position of their opcode fields.
#pragma once

#include <algorithm>
#include <cstdint>

#include "sim/isa/target.h"
#include "sim/support/bits.h"

namespace kfdsim::isa {

enum class Encoding : uint8_t {
  sop1,
  sopc,
  sopp,
  sopk,
  sop2,
  smem,
  vop1,
  vopc,
  vop2,
  vop3p,
  vop3,
  vopd,
  ds,
  flat,
  scratch,
  global,
  buffer,
  tbuffer,
  image,
  sample,
};

struct Format {
  Encoding encoding;
  uint8_t first_generation, last_generation;
  uint32_t mask, match;  // of the first dword
  uint8_t opcode_shift, opcode_bits;
  uint8_t dword_count;  // without a literal, SDWA or DPP

  constexpr bool is_used_by(const Target& target) const {
    return first_generation <= target.generation && target.generation <= last_generation;
  }
  constexpr uint32_t extract_opcode(uint32_t word) const {
    return extract_bits(word, opcode_shift, opcode_bits);
  }
};

// The first matching row applies. For VOPD the opcode is the second instruction's, whose numbers
// include the first's.
inline constexpr Format kFormats[] = {
    {Encoding::sop1, 8, 12, 0xff800000, 0xbe800000, 8, 8, 1},
    {Encoding::sopc, 8, 12, 0xff800000, 0xbf000000, 16, 7, 1},
    {Encoding::sopp, 8, 12, 0xff800000, 0xbf800000, 16, 7, 1},
    {Encoding::sopk, 8, 12, 0xf0000000, 0xb0000000, 23, 5, 1},
    {Encoding::sop2, 8, 12, 0xc0000000, 0x80000000, 23, 7, 1},
    {Encoding::vop1, 8, 12, 0xfe000000, 0x7e000000, 9, 8, 1},
    {Encoding::vopc, 8, 12, 0xfe000000, 0x7c000000, 17, 8, 1},
    {Encoding::vop2, 8, 12, 0x80000000, 0x00000000, 25, 6, 1},
    {Encoding::smem, 8, 9, 0xfc000000, 0xc0000000, 18, 8, 2},
    {Encoding::smem, 10, 11, 0xfc000000, 0xf4000000, 18, 8, 2},
    {Encoding::smem, 12, 12, 0xfc000000, 0xf4000000, 13, 6, 2},
    {Encoding::vop3p, 9, 9, 0xff800000, 0xd3800000, 16, 7, 2},
    {Encoding::vop3p, 10, 12, 0xff800000, 0xcc000000, 16, 7, 2},
    {Encoding::vop3, 8, 9, 0xfc000000, 0xd0000000, 16, 10, 2},
    {Encoding::vop3, 10, 12, 0xfc000000, 0xd4000000, 16, 10, 2},
    {Encoding::vopd, 11, 12, 0xfc000000, 0xc8000000, 17, 5, 2},
    {Encoding::ds, 8, 9, 0xfc000000, 0xd8000000, 17, 8, 2},
    {Encoding::ds, 10, 12, 0xfc000000, 0xd8000000, 18, 8, 2},
    {Encoding::flat, 8, 10, 0xfc00c000, 0xdc000000, 18, 7, 2},
    {Encoding::scratch, 9, 10, 0xfc00c000, 0xdc004000, 18, 7, 2},
    {Encoding::global, 9, 10, 0xfc00c000, 0xdc008000, 18, 7, 2},
    {Encoding::flat, 11, 11, 0xfc030000, 0xdc000000, 18, 7, 2},
    {Encoding::scratch, 11, 11, 0xfc030000, 0xdc010000, 18, 7, 2},
    {Encoding::global, 11, 11, 0xfc030000, 0xdc020000, 18, 7, 2},
    {Encoding::flat, 12, 12, 0xff000000, 0xec000000, 14, 8, 3},
    {Encoding::scratch, 12, 12, 0xff000000, 0xed000000, 14, 8, 3},
    {Encoding::global, 12, 12, 0xff000000, 0xee000000, 14, 8, 3},
    {Encoding::buffer, 8, 9, 0xfc000000, 0xe0000000, 18, 7, 2},
    {Encoding::buffer, 10, 11, 0xfc000000, 0xe0000000, 18, 8, 2},
    {Encoding::buffer, 12, 12, 0xfc000000, 0xc4000000, 14, 8, 3},
    {Encoding::tbuffer, 8, 9, 0xfc000000, 0xe8000000, 15, 4, 2},
    {Encoding::tbuffer, 10, 10, 0xfc000000, 0xe8000000, 16, 3, 2},
    {Encoding::tbuffer, 11, 11, 0xfc000000, 0xe8000000, 15, 4, 2},
    {Encoding::image, 8, 9, 0xfc000000, 0xf0000000, 18, 7, 2},
    // Bit 0 extends the opcode, to ray tracing and multisampling.
    {Encoding::image, 10, 10, 0xfc000001, 0xf0000000, 18, 7, 2},
    {Encoding::image, 11, 11, 0xfc000000, 0xf0000000, 18, 8, 2},
    {Encoding::image, 12, 12, 0xfc000000, 0xd0000000, 14, 8, 3},
    {Encoding::sample, 12, 12, 0xfc000000, 0xe4000000, 14, 8, 3},
};

// Null for the encodings of graphics shaders, and for words that are no instruction.
constexpr const Format* find_format(const Target& target, uint32_t word) {
  for (const Format& format : kFormats) {
    if (format.is_used_by(target) && (word & format.mask) == format.match) return &format;
  }
  return nullptr;
}

// The target must have the encoding.
constexpr const Format& get_format(const Target& target, Encoding encoding) {
  return *std::ranges::find_if(kFormats, [&](const Format& format) {
    return format.encoding == encoding && format.is_used_by(target);
  });
}

}  // namespace kfdsim::isa
