// The operands of an image or formatted buffer access, which are too many for a MicroOp.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "sim/compute/ir/micro_op.h"

namespace kfdsim::sim {

struct TextureAccess {
  // How components are stored in VGPRs. A 16-bit one is a float unless the format is an integer
  // one.
  enum class Packing : uint8_t { dwords, low_halves, high_halves, both_halves };

  OperandOffset data;               // the first VGPR that is loaded or stored
  OperandOffset resource, sampler;  // descriptors
  uint8_t component_mask;           // of x, y, z and w, which take consecutive VGPRs
  Packing packing;
  bool preserves_other_half;

  // Of an image access.
  std::array<OperandOffset, isa::TextureOperands::kMaxAddressCount> addresses;
  std::optional<isa::ImageDimension> dimension;  // if the instruction has one; else the image's
  bool has_bias, has_derivatives, has_lod, is_unnormalized;

  // Of a buffer access.
  OperandOffset index, offset, scalar_offset;
  uint32_t instruction_offset;
  bool has_index;
  std::optional<uint8_t> format;  // if the instruction has one; else the descriptor's
};

}  // namespace kfdsim::sim
