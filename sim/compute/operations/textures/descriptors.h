// Image (T#) and sampler (S#) descriptors.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "sim/compute/operations/textures/texel_format.h"
#include "sim/isa/instruction.h"

namespace kfdsim::sim {

// x, y, and z or the array slice.
using TexelPosition = std::array<int32_t, 3>;

// A tiled image is stored row by row like a linear one, inside the memory that its tiles would
// take. Runtimes reach such memory only through image instructions, so they cannot tell.
struct ImageDescriptor {
  // Throws a WaveError for an image that is not simulated.
  ImageDescriptor(const uint32_t* words, isa::Features features);

  // Empty outside the image.
  std::optional<uint64_t> locate_texel(const TexelPosition& position) const;

  TexelFormat format;
  isa::ImageDimension dimension;
  uint32_t selects;  // DST_SEL
  std::array<uint32_t, 3> size;

 private:
  uint64_t base_, row_bytes_;
};

struct SamplerDescriptor {
  explicit SamplerDescriptor(const uint32_t* words);

  // Applies the address mode of `axis`. The result is outside 0 to `size` - 1 for a border texel.
  int32_t wrap_index(uint32_t axis, int32_t index, int32_t size) const;
  // Limits a coordinate, in texels, as the address mode of `axis` does before filtering.
  double limit_coordinate(uint32_t axis, double coordinate, double size) const;
  Texel get_border_color(const TexelFormat& format) const;

  bool is_unnormalized;
  bool truncates_coordinates;
  std::array<bool, 3> is_linear;  // the filter of each axis
  bool has_one_filter;            // for magnification and minification

 private:
  uint32_t address_modes_, border_color_type_;
};

}  // namespace kfdsim::sim
