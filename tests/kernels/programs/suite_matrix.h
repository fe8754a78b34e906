// A 16x16x16 product on whatever matrix unit the target has, laid out as AMD documents it.
#pragma once

#include "tests/kernels/programs/program.h"

namespace kfdsim::test {

// Row-major. On a target without a matrix unit it leaves `c` alone.
__global__ void multiply_tile([[maybe_unused]] const float* a, [[maybe_unused]] const float* b,
                              [[maybe_unused]] float* c) {
  [[maybe_unused]] const unsigned column = threadIdx.x % 16, group = threadIdx.x / 16;
  [[maybe_unused]] const auto run = [&](auto left, auto sums, auto depth_of, auto row_of,
                                        auto multiply) {
    auto right = left;
    for (unsigned i = 0; i < sizeof left / 2; ++i) {
      left[i] = a[column * 16 + depth_of(i)];
      right[i] = b[depth_of(i) * 16 + column];
    }
    for (unsigned i = 0; i < sizeof sums / 4; ++i) sums[i] = c[row_of(i) * 16 + column];
    sums = multiply(left, right, sums);
    for (unsigned i = 0; i < sizeof sums / 4; ++i) c[row_of(i) * 16 + column] = sums[i];
  };
#if defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx942__)
  const auto position = [&](unsigned i) { return 4 * group + i; };
  run(VectorOf<_Float16, 4>{}, VectorOf<float, 4>{}, position, position,
      [](auto x, auto y, auto z) {
        return __builtin_amdgcn_mfma_f32_16x16x16f16(x, y, z, 0, 0, 0);
      });
#elif defined(__GFX11__)
  if (group >= 2) return;
  run(
      VectorOf<_Float16, 16>{}, VectorOf<float, 8>{}, [](unsigned i) { return i; },
      [&](unsigned i) { return 2 * i + group; },
      [](auto x, auto y, auto z) { return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(x, y, z); });
#elif defined(__GFX12__)
  if (group >= 2) return;
  const auto position = [&](unsigned i) { return 8 * group + i; };
  run(VectorOf<_Float16, 8>{}, VectorOf<float, 8>{}, position, position,
      [](auto x, auto y, auto z) {
        return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(x, y, z);
      });
#endif
}

inline void test_matrix_instructions() {
  const auto small = [](unsigned seed) {
    return generate_vector(256, [&](unsigned i) { return compute_hash(i + seed) % 33 / 4.0F - 4; });
  };
  const std::vector<float> a = small(1000), b = small(2000);
  std::vector<float> c = small(3000);
  const DeviceArray<float> left(a), right(b), sums(c);
  multiply_tile<<<1, 64>>>(left.get_data(), right.get_data(), sums.get_data());
  for (unsigned i = 0; i < 256; ++i) {
    for (unsigned k = 0; k < 16; ++k) c[i] += a[i / 16 * 16 + k] * b[k * 16 + i % 16];
  }
  CHECK(sums.read_values() == c);
}

}  // namespace kfdsim::test
