// D = A * B + C over a whole wave, whatever EXEC is.
#include "sim/compute/ir/matrix_layout.h"

#include "sim/compute/operations/lanes/lanes.h"

namespace kfdsim::sim::KFDSIM_VECTORS {
namespace {

using namespace floats;

template <typename T>
using Elements = T[MatrixLayout::kMaxFactorElements][kMaxLanes];

template <typename T>
T read_element(const u32* registers, u32 index, u32 lane) {
  if constexpr (sizeof(T) == 8) {
    return make_float<T>(join_dwords(registers[2 * index * kMaxLanes + lane],
                                     registers[(2 * index + 1) * kMaxLanes + lane]));
  } else {
    return std::bit_cast<T>(registers[index * kMaxLanes + lane]);
  }
}

template <u32 kBits, typename T, typename Convert>
void unpack_elements(const u32* registers, u32 count, u32 lanes, Elements<T>& elements,
                     Convert convert) {
  for (u32 index = 0; index < count; ++index) {
    const u32* words = registers + index * kBits / 32 * kMaxLanes;
    for (u32 lane = 0; lane < lanes; ++lane)
      elements[index][lane] = convert(words[lane] >> index * kBits % 32);
  }
}

template <typename T>
void unpack_factor(const u32* registers, Type type, u32 count, u32 lanes, Elements<T>& elements) {
  const auto unpack_with = [&]<u32 kBits>(std::integral_constant<u32, kBits>, auto convert) {
    unpack_elements<kBits>(registers, count, lanes, elements, convert);
  };
  constexpr std::integral_constant<u32, 4> k4;
  constexpr std::integral_constant<u32, 8> k8;
  constexpr std::integral_constant<u32, 16> k16;
  constexpr std::integral_constant<u32, 32> k32;
  if constexpr (std::is_same_v<T, double>) {
    for (u32 index = 0; index < count; ++index) {
      for (u32 lane = 0; lane < lanes; ++lane)
        elements[index][lane] = read_element<double>(registers, index, lane);
    }
  } else if constexpr (std::is_same_v<T, float>) {
    switch (type) {
      case Type::f32: return unpack_with(k32, [](u32 a) { return make_float<float>(a); });
      case Type::xf32:
        return unpack_with(k32, [](u32 a) { return make_float<float>(a & ~0x1fffU); });
      case Type::f16: return unpack_with(k16, [](u32 a) { return widen_float<kHalf>(a); });
      case Type::bf16: return unpack_with(k16, [](u32 a) { return widen_float<kBfloat16>(a); });
      case Type::fp8: return unpack_with(k8, [](u32 a) { return widen_float<kFp8>(a); });
      case Type::bf8: return unpack_with(k8, [](u32 a) { return widen_float<kBf8>(a); });
      case Type::ocp_fp8: return unpack_with(k8, [](u32 a) { return widen_float<kOcpFp8>(a); });
      default: return unpack_with(k8, [](u32 a) { return widen_float<kOcpBf8>(a); });
    }
  } else {
    switch (type) {
      case Type::i8: return unpack_with(k8, [](i32 a) { return integers::extract_field(a, 0, 8); });
      case Type::u8: return unpack_with(k8, [](i32 a) { return a & 0xff; });
      case Type::i4: return unpack_with(k4, [](i32 a) { return integers::extract_field(a, 0, 4); });
      default: return unpack_with(k4, [](i32 a) { return a & 0xf; });
    }
  }
}

template <typename T, u32 kColumns>
void flush_sums(T (&sums)[kColumns]) {
  if constexpr (std::is_same_v<T, float>) {
    for (float& sum : sums) sum = flush_denormal(sum);
  }
}

// Floats add their products to C one by one. Integers add C last, which is where they saturate.
template <typename T, u32 kColumns>
[[gnu::noinline]] void multiply_matrices(Wave& wave, const MicroOp& op) {
  const auto& layout = *wave.get_pointer<MatrixLayout>(op.matrix.layout);
  const isa::MatrixGeometry& geometry = layout.geometry;
  const u32 lanes = wave.get_lane_count();
  alignas(64) Elements<T> a, b;
  [[assume(geometry.factor_element_count > 0 && lanes > 0)]];
  unpack_factor(wave.get_pointer(op.matrix.a), layout.a, geometry.factor_element_count, lanes, a);
  unpack_factor(wave.get_pointer(op.matrix.b), layout.b, geometry.factor_element_count, lanes, b);
  const u32* c = wave.get_pointer(op.matrix.c);
  u32* d = wave.get_register_pointer(op.matrix.result);
  const MatrixLayout::Run* run = layout.runs.data();
  for (u32 result = 0; result < geometry.result_element_count; ++result) {
    // A constant C has the registers of only one element.
    const u32 c_index = is_constant(op.matrix.c) ? 0 : result;
    for (u32 first = 0; first < lanes; first += kColumns, ++run) {
      T sums[kColumns];
      for (u32 j = 0; j < kColumns; ++j)
        sums[j] = std::is_integral_v<T> ? 0 : read_element<T>(c, c_index, first + j);
      if (layout.flushes_sums) flush_sums(sums);
      for (u32 shift = 0; shift < geometry.group_count * geometry.group_stride;
           shift += geometry.group_stride) {
        for (u32 index = 0; index < geometry.factor_element_count; ++index) {
          const T factor = a[index][run->a_lane + shift];
          const T* columns = &b[index][run->b_lane + shift];
#pragma GCC unroll 1
          for (u32 j = 0; j < kColumns; ++j) {
            if constexpr (std::is_integral_v<T>) {
              sums[j] += factor * columns[j];
            } else {
              sums[j] = compute_fma(factor, columns[j], sums[j]);
            }
          }
        }
      }
      if (layout.flushes_sums) flush_sums(sums);
      u32* words = d + result * sizeof(T) / 4 * kMaxLanes + first;
      for (u32 j = 0; j < kColumns; ++j) {
        if constexpr (std::is_integral_v<T>) {
          const i64 total = i64{sums[j]} + read_element<T>(c, c_index, first + j);
          words[j] =
              layout.saturates ? integers::clamp_value<i64>(total, INT32_MIN, INT32_MAX) : total;
        } else {
          words[j] = get_bits(sums[j]);
          if constexpr (sizeof(T) == 8) words[kMaxLanes + j] = get_bits(sums[j]) >> 32;
        }
      }
    }
  }
}

template <u32 kColumns>
void add_matrix_size(OperationTable& table, Operation operation) {
  table.add_function<multiply_matrices<float, kColumns>>(operation, Type::f32);
  table.add_function<multiply_matrices<i32, kColumns>>(operation, Type::i32);
  if constexpr (kColumns <= 16)
    table.add_function<multiply_matrices<double, kColumns>>(operation, Type::f64);
}

}  // namespace

void add_matrix_operations(OperationTable& table) {
  add_matrix_size<4>(table, Operation::matrix_multiply_4);
  add_matrix_size<16>(table, Operation::matrix_multiply_16);
  add_matrix_size<32>(table, Operation::matrix_multiply_32);
}

}  // namespace kfdsim::sim::KFDSIM_VECTORS
