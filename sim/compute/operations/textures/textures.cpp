// Operations on images and formatted buffers, one lane at a time.
#include <algorithm>

#include "sim/compute/ir/texture_access.h"
#include "sim/compute/operations/buffer_descriptor.h"
#include "sim/compute/operations/floats.h"
#include "sim/compute/operations/textures/descriptors.h"
#include "sim/compute/wave/time_slice.h"

namespace kfdsim::sim {
namespace {

using namespace floats;
using isa::ImageDimension;

// Moves texels of one format between memory and the lanes' registers.
class TexelTransfer {
 public:
  TexelTransfer(Wave& wave, const MicroOp& op, const TexelFormat& format)
      : wave_(wave),
        op_(op),
        access_(*wave.get_pointer<TextureAccess>(op.texture.access)),
        format_(format) {}

  Texel load_texel(u64 address) const {
    TexelBytes bytes{};
    const u32 byte_count = format_.get_byte_count();
    if (const Region& region = wave_.slice->find_region(op_, address);
        region.allows_access(address, byte_count, false)) {
      std::memcpy(bytes.data(), region.host + (address - region.address), byte_count);
    } else {
      wave_.slice->memory.read_bytes(address, bytes.data(), byte_count);
    }
    if (wave_.counts != nullptr) (*wave_.counts)[Count::memory_read_bytes] += byte_count;
    return format_.decode_texel(bytes);
  }

  void store_texel(u64 address, const Texel& texel) const {
    const TexelBytes bytes = format_.encode_texel(texel);
    const u32 byte_count = format_.get_byte_count();
    if (const Region& region = wave_.slice->find_region(op_, address);
        region.allows_access(address, byte_count, true)) {
      std::memcpy(region.host + (address - region.address), bytes.data(), byte_count);
    } else {
      wave_.slice->memory.write_bytes(address, bytes.data(), byte_count);
    }
    if (wave_.counts != nullptr) (*wave_.counts)[Count::memory_write_bytes] += byte_count;
  }

  Texel read_registers(u32 lane) const {
    Texel texel{};
    for_each_component(access_.component_mask, lane, [&](u32 index, u32& word, u32 shift) {
      const u32 half = extract_bits(word, shift, 16);
      texel[index] = access_.packing == Packing::dwords ? word
                     : !format_.is_integer()            ? get_bits(widen_float<kHalf>(half))
                     : format_.is_signed_integer()      ? static_cast<int16_t>(half)
                                                        : half;
    });
    return texel;
  }

  void write_registers(u32 lane, const Texel& texel, u32 component_mask) const {
    for_each_component(component_mask, lane, [&](u32 index, u32& word, u32 shift) {
      if (access_.packing == Packing::dwords) {
        word = texel[index];
        return;
      }
      const u32 half = format_.is_integer() ? texel[index] & 0xffff
                                            : narrow_float<kHalf>(make_float<float>(texel[index]));
      const bool keeps_other =
          access_.preserves_other_half || (access_.packing == Packing::both_halves && shift != 0);
      word = (keeps_other ? word & ~(0xffffU << shift) : 0) | half << shift;
    });
  }

 private:
  using Packing = TextureAccess::Packing;

  template <typename Visit>
  void for_each_component(u32 component_mask, u32 lane, Visit visit) const {
    const bool is_packed = access_.packing == Packing::both_halves;
    u32 slot = 0;
    for_each_lane(component_mask, [&](u32 index) {
      u32* words =
          wave_.get_register_pointer(access_.data + (is_packed ? slot / 2 : slot) * kVgprBytes);
      visit(index, words[lane],
            access_.packing == Packing::high_halves || (is_packed && slot % 2 == 1) ? 16 : 0);
      ++slot;
    });
  }

  Wave& wave_;
  const MicroOp& op_;
  const TextureAccess& access_;
  const TexelFormat& format_;
};

const TextureAccess& begin_texture_access(Wave& wave, const MicroOp& op) {
  wave.faulting_op = &op;
  return *wave.get_pointer<TextureAccess>(op.texture.access);
}

// An unbound resource loads zeros, and ignores stores.
void load_zeros(Wave& wave, const MicroOp& op, u32 component_mask) {
  const TexelFormat format(1, wave.slice->features);
  for_each_lane(wave.read_mask(kExecOffset), [&](u32 lane) {
    TexelTransfer(wave, op, format).write_registers(lane, {}, component_mask);
  });
}

template <bool kStores>
[[gnu::noinline]] void access_formatted_buffer(Wave& wave, const MicroOp& op) {
  constexpr u32 kIdentitySelects = 07654;
  const TextureAccess& access = begin_texture_access(wave, op);
  const u32* words = wave.get_pointer(access.resource);
  const BufferDescriptor buffer(words, wave.slice->features);
  if (buffer.format == 0) return kStores ? void() : load_zeros(wave, op, access.component_mask);
  const bool is_unified = wave.slice->features.has_flag(isa::Feature::buffer_oob_select);
  const u32 code = is_unified      ? access.format.value_or(buffer.format)
                   : access.format ? *access.format % 16 + *access.format / 16 * 64
                                   : buffer.format + 64 * extract_bits(words[3], 12, 3);
  const TexelFormat format(code, wave.slice->features);
  const TexelTransfer transfer(wave, op, format);
  const u32 selects = access.format ? kIdentitySelects : extract_bits(words[3], 0, 12);
  const u32 scalar_offset = wave.read_scalar<u32>(access.scalar_offset);
  for_each_lane(wave.read_mask(kExecOffset), [&](u32 lane) {
    const u32 index = wave.get_pointer(access.index)[lane] + (buffer.adds_lane_id ? lane : 0);
    const u64 offset = u64{wave.get_pointer(access.offset)[lane]} + access.instruction_offset;
    const bool is_in_range = offset + format.get_byte_count() <=
                             buffer.get_offset_limit(index, access.has_index, scalar_offset);
    const u64 address = buffer.base + scalar_offset + buffer.get_record_offset(index, offset);
    if (!kStores) {
      transfer.write_registers(
          lane,
          format.swizzle_loaded(is_in_range ? transfer.load_texel(address) : Texel{}, selects),
          access.component_mask);
    } else if (is_in_range) {
      transfer.store_texel(address,
                           TexelFormat::swizzle_stored(transfer.read_registers(lane), selects));
    }
  });
}

class ImageAccess {
 public:
  ImageAccess(Wave& wave, const MicroOp& op, const TextureAccess& access)
      : wave_(wave),
        access_(access),
        image_(wave.get_pointer(access.resource), wave.slice->features),
        transfer_(wave, op, image_.format),
        dimension_(access.dimension.value_or(image_.dimension)),
        first_coordinate_((access.has_bias ? 1 : 0) +
                          (access.has_derivatives ? 2 * count_axes(dimension_) : 0)) {}

  void load_lane(u32 lane) const {
    const auto address = locate_lane(lane);
    write_result(lane, address ? transfer_.load_texel(*address) : Texel{});
  }

  void store_lane(u32 lane) const {
    if (const auto address = locate_lane(lane))
      transfer_.store_texel(
          *address, TexelFormat::swizzle_stored(transfer_.read_registers(lane), image_.selects));
  }

  void sample_lane(u32 lane) const {
    const SamplerDescriptor sampler = read_sampler();
    const Footprint footprint = find_footprint(
        lane, sampler, image_.format.is_integer() ? std::array<bool, 3>{} : sampler.is_linear);
    if (footprint.weights == std::array<float, 3>{})
      return write_result(lane, fetch_corner(sampler, footprint, 0));
    std::array<double, 4> sums{};
    for (u32 corner = 0; corner < 8; ++corner) {
      double weight = 1;
      for (u32 axis = 0; axis < 3; ++axis)
        weight *= test_bit(corner, axis) ? footprint.weights[axis] : 1 - footprint.weights[axis];
      if (weight == 0) continue;
      const Texel texel = fetch_corner(sampler, footprint, corner);
      for (u32 i = 0; i < 4; ++i) sums[i] += weight * make_float<float>(texel[i]);
    }
    Texel filtered;
    std::ranges::transform(sums, filtered.begin(),
                           [](double sum) { return get_bits(static_cast<float>(sum)); });
    write_result(lane, filtered);
  }

  // One component of each of the four texels that a bilinear filter would read.
  void gather_lane(u32 lane) const {
    const SamplerDescriptor sampler = read_sampler();
    const Footprint footprint = find_footprint(lane, sampler, {true, true, false});
    Texel gathered;
    std::ranges::transform(std::array{2U, 3U, 1U, 0U}, gathered.begin(), [&](u32 corner) {
      return image_.format.swizzle_loaded(
          fetch_corner(sampler, footprint, corner),
          image_.selects)[std::countr_zero(access_.component_mask) % 4];
    });
    transfer_.write_registers(lane, gathered, 0xf);
  }

 private:
  // The lowest corner of the texels that are filtered, and the weight of the next along each axis.
  struct Footprint {
    TexelPosition corner{};
    std::array<float, 3> weights{};
  };

  u32 read_coordinate(u32 lane, u32 index) const {
    return wave_.get_pointer(access_.addresses[first_coordinate_ + index])[lane];
  }
  bool has_array_slice() const { return count_coordinates(dimension_) > count_axes(dimension_); }

  std::optional<u64> locate_lane(u32 lane) const {
    const u32 axis_count = count_axes(dimension_);
    TexelPosition position{};
    for (u32 axis = 0; axis < axis_count; ++axis) position[axis] = read_coordinate(lane, axis);
    if (has_array_slice()) position[2] = read_coordinate(lane, axis_count);
    // The image has only level 0.
    if (access_.has_lod && read_coordinate(lane, count_coordinates(dimension_)) != 0)
      return std::nullopt;
    return image_.locate_texel(position);
  }

  SamplerDescriptor read_sampler() const {
    const SamplerDescriptor sampler(wave_.get_pointer(access_.sampler));
    if (!sampler.has_one_filter)
      throw WaveError{
          WaveError::illegal_instruction,
          "a sampler with different minification and magnification filters is not simulated"};
    return sampler;
  }

  Footprint find_footprint(u32 lane, const SamplerDescriptor& sampler,
                           std::array<bool, 3> is_linear) const {
    // The hardware's texel coordinates have 8 fractional bits.
    constexpr double kSteps = 256;
    const auto round_down = [](double value) {
      return static_cast<i64>(value) - (static_cast<i64>(value) > value ? 1 : 0);
    };
    const u32 axis_count = count_axes(dimension_);
    Footprint footprint;
    for (u32 axis = 0; axis < axis_count; ++axis) {
      const float scale =
          sampler.is_unnormalized || access_.is_unnormalized ? 1 : image_.size[axis];
      const double coordinate = sampler.limit_coordinate(
          axis, make_float<float>(read_coordinate(lane, axis)) * scale, image_.size[axis]);
      // ROCm's device library relies on this rounding: it samples at the texel's lower edge.
      const double rounding = sampler.truncates_coordinates && !is_linear[axis] ? 0 : 0.5;
      const i64 fixed = round_down((coordinate - (is_linear[axis] ? 0.5 : 0)) * kSteps + rounding);
      footprint.corner[axis] = fixed >> 8;
      if (is_linear[axis]) footprint.weights[axis] = (fixed & 0xff) / kSteps;
    }
    if (has_array_slice()) {
      const double slice =
          select_max_number(make_float<float>(read_coordinate(lane, axis_count)), 0.0F);
      footprint.corner[2] = round_down(std::min<double>(slice + 0.5, image_.size[2] - 1));
    }
    return footprint;
  }

  // `corner` has a bit for each axis.
  Texel fetch_corner(const SamplerDescriptor& sampler, const Footprint& footprint,
                     u32 corner) const {
    TexelPosition position = footprint.corner;
    for (u32 axis = 0; axis < count_axes(dimension_); ++axis)
      position[axis] = sampler.wrap_index(axis, position[axis] + extract_bits(corner, axis, 1),
                                          image_.size[axis]);
    const auto address = image_.locate_texel(position);
    return address ? transfer_.load_texel(*address) : sampler.get_border_color(image_.format);
  }

  void write_result(u32 lane, const Texel& texel) const {
    transfer_.write_registers(lane, image_.format.swizzle_loaded(texel, image_.selects),
                              access_.component_mask);
  }

  Wave& wave_;
  const TextureAccess& access_;
  const ImageDescriptor image_;
  const TexelTransfer transfer_;
  const ImageDimension dimension_;
  const u32 first_coordinate_;  // among the addresses
};

template <auto kAccessLane>
[[gnu::noinline]] void access_image(Wave& wave, const MicroOp& op) {
  const TextureAccess& access = begin_texture_access(wave, op);
  const u64 active = wave.read_mask(kExecOffset);
  if (active == 0) return;
  const bool is_bound = test_bit(wave.get_pointer(access.resource)[3], 31);
  if (!is_bound) {
    if (op.opcode.operation != Operation::image_store)
      load_zeros(wave, op,
                 op.opcode.operation == Operation::image_gather ? 0xf : access.component_mask);
    return;
  }
  const ImageAccess image(wave, op, access);
  for_each_lane(active, [&](u32 lane) { (image.*kAccessLane)(lane); });
}

}  // namespace

// The functions are noinline because a handler inlines all that it calls, which here would include
// std::format and take minutes to compile.
void add_texture_operations(OperationTable& table) {
  table.add_function<access_formatted_buffer<false>>(Operation::formatted_load);
  table.add_function<access_formatted_buffer<true>>(Operation::formatted_store);
  table.add_function<access_image<&ImageAccess::load_lane>>(Operation::image_load);
  table.add_function<access_image<&ImageAccess::store_lane>>(Operation::image_store);
  table.add_function<access_image<&ImageAccess::sample_lane>>(Operation::image_sample);
  table.add_function<access_image<&ImageAccess::gather_lane>>(Operation::image_gather);
}

}  // namespace kfdsim::sim
