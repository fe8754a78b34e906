// Where a matrix product finds its elements. MFMA and WMMA differ only in this.
#pragma once

#include <array>
#include <cstdint>

#include "sim/isa/matrix_geometry.h"
#include "sim/isa/type.h"

namespace kfdsim::sim {

// Each register of the result holds runs of lanes, each of which is one whole row.
struct MatrixLayout {
  static constexpr uint32_t kMaxFactorElements = 16, kMaxRuns = 64;
  struct Run {
    uint8_t a_lane, b_lane;  // the first lanes of its row of A and of its block of B
  };

  isa::MatrixGeometry geometry;
  isa::Type a, b;
  bool saturates;
  bool flushes_sums;  // denormals of C and D become zero
  std::array<Run, kMaxRuns> runs;
};

}  // namespace kfdsim::sim
