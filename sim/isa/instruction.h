// A decoded instruction, in the same terms for every generation.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <utility>

#include "sim/isa/opcode_info.h"

namespace kfdsim::isa {

// A register or a constant, numbered as in gfx10's source fields.
using Operand = uint16_t;
inline constexpr Operand kFlatScratch = 102;  // with Feature::flat_scratch_sgprs
inline constexpr Operand kVcc = 106;
inline constexpr Operand kFirstTtmp = 108;
inline constexpr Operand kM0 = 124;
inline constexpr Operand kNull = 125;
inline constexpr Operand kExec = 126;
inline constexpr Operand kZero = 128;  // the integers up to 64 follow, then those from -1 down
inline constexpr Operand kMinusOne = 193, kLastInteger = 208;
inline constexpr Operand kScc = 253;
inline constexpr Operand kLiteral = 255;
inline constexpr Operand kFirstVgpr = 256;
inline constexpr Operand kFirstAgpr = 512;
inline constexpr Operand kNoOperand = 0xffff;

constexpr bool is_vector(Operand operand) { return operand >= kFirstVgpr && operand != kNoOperand; }
constexpr bool is_scalar_register(Operand operand) { return operand < kZero && operand != kNull; }

// The result's bit in op_sel, after those of the sources.
inline constexpr uint32_t kResultIndex = 3;

// Sub-dword addressing: bytes 0 to 3, words 0 and 1, or the whole dword.
struct Sdwa {
  enum UnusedBits : uint8_t { zeroed, sign_extended, preserved };
  static constexpr uint8_t kDword = 6;

  std::array<uint8_t, 2> source_select;
  uint8_t sign_extend;  // a bit for each source
  uint8_t result_select;
  UnusedBits unused_bits;
};

// Data-parallel primitives: the first source comes from another lane.
struct Dpp {
  uint32_t control;
  bool is_dpp8;  // `control` holds three bits for each of eight lanes
  uint8_t row_mask = 0xf, bank_mask = 0xf;
  bool zero_if_invalid = true, fetch_inactive = false;
};

// The work-items with which an access is coherent.
enum class Scope : uint8_t { workgroup, device, system };

struct MemoryOperands {
  Operand address = kNoOperand;  // vector
  Operand index = kNoOperand;    // vector, of a structured buffer
  Operand base = kNoOperand;     // scalar: an address or a buffer descriptor
  Operand scalar_offset = kNoOperand;
  int32_t offset = 0;
  Scope scope = Scope::workgroup;
  bool to_lds = false, gds = false, tfe = false;
};

// Numbered as in the DIM field, and in a descriptor's type.
enum class ImageDimension : uint8_t {
  plain_1d,
  plain_2d,
  plain_3d,
  cube,
  array_1d,
  array_2d,
  msaa_2d,
  msaa_array_2d
};

// The coordinates along which an image is filtered; and all, with the slice and the sample.
constexpr uint32_t count_axes(ImageDimension dimension) {
  return std::array{1, 2, 3, 2, 1, 2, 2, 2}[std::to_underlying(dimension)];
}
constexpr uint32_t count_coordinates(ImageDimension dimension) {
  return std::array{1, 2, 3, 3, 2, 3, 3, 4}[std::to_underlying(dimension)];
}

// Of an image or a formatted buffer access. The resource descriptor is MemoryOperands::base.
struct TextureOperands {
  static constexpr size_t kMaxAddressCount = 12;

  // Before gfx10 the image's descriptor decides how many are read.
  std::array<Operand, kMaxAddressCount> addresses{};
  Operand sampler = kNoOperand;
  uint8_t component_mask = 0;
  std::optional<ImageDimension> dimension;
  std::optional<uint8_t> format;  // of a typed buffer access
  bool is_unnormalized = false, d16 = false, a16 = false, r128 = false;
};

// An operand that the instruction does not have is kNoOperand. A memory instruction's sources are
// its data.
struct Instruction {
  Opcode opcode;
  Encoding encoding;
  uint32_t dword_count = 1;

  Operand destination = kNoOperand;
  Operand mask_destination = kNoOperand;  // of a carry or a comparison
  std::array<Operand, 3> sources = {kNoOperand, kNoOperand, kNoOperand};
  uint32_t literal = 0;
  int32_t immediate = 0;

  // A bit for each source.
  uint8_t abs = 0, neg = 0, neg_hi = 0, op_sel = 0, op_sel_hi = 7;
  uint8_t omod = 0;
  bool clamp = false;
  bool preserves_other_half = false;  // if the result has 16 bits
  // MFMA's broadcast controls.
  uint8_t cbsz = 0, abid = 0, blgp = 0;
  std::optional<Sdwa> sdwa;
  std::optional<Dpp> dpp;
  MemoryOperands memory;
  TextureOperands texture;

  const OpcodeInfo& get_info() const { return get_opcode_info(opcode); }
};

inline constexpr size_t kMaxInstructionDwords = 5;
using InstructionWords = std::array<uint32_t, kMaxInstructionDwords>;

struct DecodedInstruction {
  Instruction instruction;
  std::optional<Instruction> dual;  // VOPD's second half, which is issued with the first
};

// Empty for words that are no compute instruction of `target`.
std::optional<DecodedInstruction> decode_instruction(const Target& target,
                                                     const InstructionWords& words);

}  // namespace kfdsim::isa
