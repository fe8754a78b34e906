// A buffer resource descriptor (V#): its addressing and its range check.
#pragma once

#include <algorithm>

#include "sim/compute/operations/operation_table.h"

namespace kfdsim::sim {

// Interleaves the elements of `index_stride` records, so that neighbouring lanes share cache lines.
constexpr u32 swizzle_offset(u32 offset, u32 index, u32 element_bytes, u32 index_stride) {
  return (offset & -element_bytes) * index_stride + (index & (index_stride - 1)) * element_bytes +
         (offset & (element_bytes - 1));
}

class BufferDescriptor {
 public:
  BufferDescriptor(const u32* words, isa::Features features)
      : base(join_dwords(words[0], extract_bits(words[1], 0, 16))),
        stride(extract_bits(words[1], 16, 14)),
        record_count(words[2]),
        is_swizzled(test_bit(words[1], 31)),
        adds_lane_id(test_bit(words[3], 23)),
        index_stride(8 << extract_bits(words[3], 21, 2)) {
    format = extract_bits(words[3], 15, 4);
    if (features.has_flag(isa::Feature::buffer_oob_select)) {
      check_ = static_cast<RangeCheck>(extract_bits(words[3], 28, 2));
      format = extract_bits(words[3], 12, 7);
    } else if (adds_lane_id) {
      stride |= format << 14;
    }
    if (features.has_flag(isa::Feature::buffer_element_size)) {
      element_bytes = 2 << extract_bits(words[3], 19, 2);
      check_ = RangeCheck::by_swizzle;
    } else if (features.has_flag(isa::Feature::buffer_swizzle_size)) {
      element_bytes = is_swizzled ? 16 : 4;
      is_swizzled |= test_bit(words[1], 30);
    }
    if (format == 0 && !adds_lane_id) check_ = RangeCheck::unbound;
  }

  // From `base`, to which the instruction's scalar offset is added.
  u64 get_record_offset(u32 index, u32 offset) const {
    if (!is_swizzled) return u64{index} * stride + offset;
    return u64{index & -index_stride} * stride +
           swizzle_offset(offset, index, element_bytes, index_stride);
  }

  // An access is in range if its offset plus its size is at most this. Otherwise a load gives 0,
  // and a store or an atomic is dropped. A raw buffer's size is reduced by the scalar offset: the
  // RDNA guides say so, and rocBLAS's kernels for gfx9 rely on it.
  u64 get_offset_limit(u32 index, bool has_index, u32 scalar_offset) const {
    constexpr u64 kUnchecked = u64{1} << 40;
    const u64 raw_limit = record_count - std::min(record_count, scalar_offset);
    const auto check_index = [&](u64 limit) { return index < record_count ? limit : 0; };
    switch (check_) {
      case RangeCheck::index_and_offset: return check_index(stride);
      case RangeCheck::index: return check_index(kUnchecked);
      case RangeCheck::not_empty: return record_count != 0 ? kUnchecked : 0;
      case RangeCheck::offset: return is_swizzled && stride != 0 ? check_index(stride) : raw_limit;
      case RangeCheck::unbound: return 0;
      case RangeCheck::by_swizzle:
      case RangeCheck::by_instruction: break;
    }
    if (adds_lane_id && !has_index) return kUnchecked;
    const bool is_structured =
        stride != 0 && (check_ == RangeCheck::by_swizzle ? is_swizzled : has_index);
    return is_structured ? check_index(kUnchecked)
                         : raw_limit - std::min(raw_limit, u64{index} * stride);
  }

  u64 base;
  u32 stride, record_count;
  u32 format;  // the unified format, or else the data format; 0 is invalid
  bool is_swizzled, adds_lane_id;
  u32 element_bytes = 4, index_stride;

 private:
  enum class RangeCheck : uint8_t {
    // The values of OOB_SELECT.
    index_and_offset,
    index,
    not_empty,
    offset,
    // Without that field, record_count is in bytes unless the buffer is structured.
    by_swizzle,      // gfx8: a swizzled buffer is
    by_instruction,  // gfx9: one that the instruction indexes is
    unbound,         // the data format is invalid
  };
  RangeCheck check_ = RangeCheck::by_instruction;
};

}  // namespace kfdsim::sim
