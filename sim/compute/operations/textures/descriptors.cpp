#include "sim/compute/operations/textures/descriptors.h"

#include <algorithm>
#include <format>

#include "sim/compute/wave/time_slice.h"

namespace kfdsim::sim {
namespace {

using isa::Feature;
using isa::ImageDimension;

enum AddressMode : uint32_t {
  kWrap,
  kMirror,
  kClampToEdge,
  kMirrorOnceToEdge,
  kClampToHalfBorder,
  kMirrorOnceToHalfBorder,
  kClampToBorder,
  kMirrorOnceToBorder
};

[[noreturn]] void throw_unsupported(std::string_view feature) {
  throw WaveError{WaveError::illegal_instruction, std::format("{} is not simulated", feature)};
}

uint32_t read_format_code(const uint32_t* words, isa::Features features) {
  if (features.has_flag(Feature::large_images)) return extract_bits(words[1], 17, 8);
  return extract_bits(words[1], 20,
                      !features.has_flag(Feature::buffer_oob_select) ? 10
                      : features.has_flag(Feature::compact_formats)  ? 8
                                                                     : 9);
}

}  // namespace

ImageDescriptor::ImageDescriptor(const uint32_t* words, isa::Features features)
    : format(read_format_code(words, features), features),
      dimension(static_cast<ImageDimension>(extract_bits(words[3], 28, 3))),
      selects(extract_bits(words[3], 0, 12)),
      base_(join_dwords(words[0], extract_bits(words[1], 0, 8)) << 8) {
  const bool is_rdna = features.has_flag(Feature::buffer_oob_select),
             is_large = features.has_flag(Feature::large_images);
  if (dimension == ImageDimension::cube || dimension > ImageDimension::array_2d)
    throw_unsupported("a cube map or multisampled image");
  if (extract_bits(words[3], is_large ? 15 : 16, is_large ? 5 : 4) != 0)
    throw_unsupported("a mipmapped image");

  const uint32_t size_bits = is_large ? 16 : 14;
  const uint64_t extents = is_rdna ? join_dwords(words[1], words[2]) >> 30 : words[2];
  size = {extract_bits(extents, 0, size_bits) + 1,
          extract_bits(extents, is_rdna ? 16 : 14, size_bits) + 1,
          extract_bits(words[4], 0, 13) + 1};
  // Fields that the dimension does not use may hold anything.
  const bool has_slices = dimension > ImageDimension::plain_2d;
  if (dimension == ImageDimension::plain_1d || dimension == ImageDimension::array_1d) size[1] = 1;
  if (!has_slices) size[2] = 1;

  const uint32_t texel_bytes = format.get_byte_count();
  const bool is_tiled = extract_bits(words[3], 20, 5) != 0;
  // RDNA has a pitch only for an image without slices, in the field of the depth.
  const uint32_t pitch =
      1 + (!is_rdna     ? extract_bits(words[4], 13,
                                       features.has_flag(Feature::buffer_element_size) ? 14 : 16)
           : has_slices ? 0
                        : extract_bits(words[4], 0, size_bits));
  row_bytes_ = pitch >= size[0] && (pitch > 1 || !is_rdna)
                   ? uint64_t{pitch} * texel_bytes
                   : align_up(uint64_t{size[0]} * texel_bytes, is_tiled   ? 1
                                                               : is_large ? 128
                                                                          : 256);
}

std::optional<uint64_t> ImageDescriptor::locate_texel(const TexelPosition& position) const {
  for (size_t axis = 0; axis < 3; ++axis) {
    if (static_cast<uint32_t>(position[axis]) >= size[axis]) return std::nullopt;
  }
  const auto [x, y, z] = position;
  return base_ + (uint64_t{size[1]} * z + y) * row_bytes_ + uint64_t{format.get_byte_count()} * x;
}

SamplerDescriptor::SamplerDescriptor(const uint32_t* words)
    : is_unnormalized(test_bit(words[0], 15)),
      truncates_coordinates(test_bit(words[0], 27)),
      has_one_filter(test_bit(words[2], 20) == test_bit(words[2], 22)),
      address_modes_(extract_bits(words[0], 0, 9)),
      border_color_type_(extract_bits(words[3], 30, 2)) {
  enum ZFilter : uint32_t { kAsXy, kPoint, kLinear };
  const bool is_bilinear = test_bit(words[2], 20);
  const uint32_t z_filter = extract_bits(words[2], 24, 2);
  is_linear = {is_bilinear, is_bilinear, z_filter == kAsXy ? is_bilinear : z_filter == kLinear};
  if (extract_bits(words[0], 29, 2) != 0) throw_unsupported("a minimum or maximum filter");
}

double SamplerDescriptor::limit_coordinate(uint32_t axis, double coordinate, double size) const {
  const uint32_t mode = extract_bits(address_modes_, 3 * axis, 3);
  const double limit =
      mode == kClampToHalfBorder || mode == kMirrorOnceToHalfBorder ? size : 1 << 30;
  return coordinate != coordinate
             ? 0
             : std::clamp(coordinate, mode == kClampToHalfBorder ? 0 : -limit, limit);
}

int32_t SamplerDescriptor::wrap_index(uint32_t axis, int32_t index, int32_t size) const {
  const uint32_t mode = extract_bits(address_modes_, 3 * axis, 3);
  // Odd modes mirror, so that -1 is 0.
  if (mode % 2 == 1 && index < 0) index = ~index;
  switch (mode) {
    case kWrap: return (index % size + size) % size;
    case kMirror: return index / size % 2 == 0 ? index % size : size - 1 - index % size;
    case kClampToEdge:
    case kMirrorOnceToEdge: return std::clamp(index, 0, size - 1);
    default: return index;
  }
}

Texel SamplerDescriptor::get_border_color(const TexelFormat& format) const {
  const uint32_t one = format.get_one();
  switch (border_color_type_) {
    case 0: return {};
    case 1: return {0, 0, 0, one};
    case 2: return {one, one, one, one};
    default: throw_unsupported("a border color table");
  }
}

}  // namespace kfdsim::sim
