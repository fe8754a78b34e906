// How a matrix instruction's elements are spread over lanes and registers.
#pragma once

#include <algorithm>
#include <cstdint>

#include "sim/isa/opcode_info.h"

namespace kfdsim::isa {

// A lane of A holds part of a row, and a lane of B part of a column.
struct MatrixGeometry {
  constexpr MatrixGeometry(const Target& target, const OpcodeInfo& info, uint32_t lane_count) {
    const MatrixShape& shape = info.matrix;
    const uint32_t factor_bits = get_bit_count(info.sources[0]);
    const bool is_replicated = target.has_feature(Feature::replicated_wmma_factors);
    group_stride = shape.size * shape.block_count;
    // The elements of a lane fill whole registers.
    group_count =
        is_replicated ? 1 : std::min(lane_count / group_stride, shape.depth * factor_bits / 32);
    factor_element_count = shape.depth / group_count;
    factor_register_count = factor_element_count * factor_bits / 32;
    result_element_count = group_stride * shape.size / lane_count;
    result_register_count =
        result_element_count * (is_replicated ? 32 : get_bit_count(info.result)) / 32;
  }

  uint32_t group_count;   // of the lanes that share one row or column
  uint32_t group_stride;  // the distance between those lanes
  // In each lane.
  uint32_t factor_element_count, factor_register_count;
  uint32_t result_element_count, result_register_count;
};

}  // namespace kfdsim::isa
