// Applies an operation's function to every lane of a wave. This directory is compiled once for each
// vector width, into the namespace that KFDSIM_VECTORS names, and leaves the vectorising to the
// compiler.
#pragma once

#include <immintrin.h>

#include <cmath>
#include <utility>

#include "sim/compute/operations/floats.h"

namespace kfdsim::sim::KFDSIM_VECTORS {

#if defined(__AVX512F__)
inline constexpr u32 kVectorLanes = 16;
#elif defined(__AVX2__)
inline constexpr u32 kVectorLanes = 8;
#else
inline constexpr u32 kVectorLanes = 4;
#endif
using Vector [[gnu::vector_size(4 * kVectorLanes), gnu::may_alias]] = u32;

inline constexpr u32 kVectorsPerGroup = kLaneGroupSize / kVectorLanes;

// A bit for each element, from its highest. Compilers do not find these instructions by themselves.
inline u32 extract_sign_bits(Vector a) {
#if defined(__AVX512F__)
  return _mm512_movepi32_mask(std::bit_cast<__m512i>(a));
#elif defined(__AVX2__)
  return _mm256_movemask_ps(std::bit_cast<__m256>(a));
#else
  return _mm_movemask_ps(std::bit_cast<__m128>(a));
#endif
}

// The entries of `table` that `indices` name, of its first `kEntries`. Other indices give zero.
template <u32 kEntries>
Vector look_up_entries(const Vector* table, Vector indices) {
  Vector result{};
#if defined(__AVX2__)
#pragma GCC unroll 8
  for (u32 i = 0; i < kEntries / kVectorLanes; ++i) {
#if defined(__AVX512F__)
    const auto taken = _mm512_maskz_permutexvar_epi32(0xffff, std::bit_cast<__m512i>(indices),
                                                      std::bit_cast<__m512i>(table[i]));
#else
    const auto taken = _mm256_permutevar8x32_epi32(std::bit_cast<__m256i>(table[i]),
                                                   std::bit_cast<__m256i>(indices));
#endif
    result = indices / kVectorLanes == i ? std::bit_cast<Vector>(taken) : result;
  }
#else
  for (u32 i = 0; i < kVectorLanes; ++i)
    result[i] = indices[i] < kEntries ? reinterpret_cast<const u32*>(table)[indices[i]] : 0;
#endif
  return result;
}

struct alignas(64) LaneGroup {
  u32 extract_sign_bits() const {
    u32 result = 0;
    for (u32 i = 0; i < kVectorsPerGroup; ++i)
      result |= KFDSIM_VECTORS::extract_sign_bits(reinterpret_cast<const Vector*>(lanes)[i])
                << i * kVectorLanes;
    return result;
  }

  u32 lanes[kLaneGroupSize];
};

// Testing against these is quicker than shifting, and vectorises on every CPU.
inline constexpr LaneGroup kLaneBits = [] {
  LaneGroup half{};
  for (u32 lane = 0; lane < kLaneGroupSize; ++lane) half.lanes[lane] = 1U << lane;
  return half;
}();

[[gnu::always_inline]] inline void store_active_lanes(u32* destination, const u32* values,
                                                      u32 active) {
  auto* to = reinterpret_cast<Vector*>(destination);
  const auto* from = reinterpret_cast<const Vector*>(values);
  const auto* lane_bits = reinterpret_cast<const Vector*>(kLaneBits.lanes);
  if (active == ~0U) [[likely]] {
#pragma GCC unroll 8
    for (u32 i = 0; i < kVectorsPerGroup; ++i) to[i] = from[i];
  } else {
#pragma GCC unroll 8
    for (u32 i = 0; i < kVectorsPerGroup; ++i)
      to[i] = (lane_bits[i] & active) == 0 ? to[i] : from[i];
  }
}

template <typename T>
class SourceReader {
 public:
  SourceReader(Wave& wave, const AluOperands& alu, size_t index) {
    if constexpr (std::is_same_v<T, Immediate>) {
      word_ = alu.immediate;
    } else {
      low_ = wave.get_pointer(alu.sources[index].low);
      if constexpr (sizeof(T) == 8) high_ = wave.get_pointer(alu.sources[index].high);
    }
  }

  // Called before the 32 lanes from `first` on are read.
  void begin_group(size_t first) {
    if constexpr (std::is_same_v<T, Flag>) word_ = low_[first / kLaneGroupSize];
  }

  T read_lane(size_t first, size_t lane) const {
    if constexpr (std::is_same_v<T, Immediate>) {
      return {word_};
    } else if constexpr (std::is_same_v<T, Flag>) {
      return {(word_ & kLaneBits.lanes[lane]) != 0 ? 1U : 0U};
    } else if constexpr (std::is_base_of_v<Pair, T>) {
      return {Pair{low_[first + lane], high_[first + lane]}};
    } else if constexpr (sizeof(T) == 8) {
      return std::bit_cast<T>(join_dwords(low_[first + lane], high_[first + lane]));
    } else {
      return std::bit_cast<T>(low_[first + lane]);
    }
  }

 private:
  const u32 *low_ = nullptr, *high_ = nullptr;
  u32 word_ = 0;
};

// A handler: runs `op` on every lane into Wave::unmasked_result, and blends in the active ones.
void execute_with_partial_mask(Wave& wave, const MicroOp& op);

template <auto kFunction, typename Result, typename... Sources>
struct LaneExecutor {
  [[gnu::flatten]] static void execute_op(Wave& wave, const MicroOp& op) {
    if (!wave.has_all_lanes(op.alu.active_mask)) [[unlikely]] {
      [[clang::musttail]] return execute_with_partial_mask(wave, op);
    }
    [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      compute_lanes(wave, op.alu, SourceReader<Sources>(wave, op.alu, kIndex)...);
    }(std::index_sequence_for<Sources...>());
    KFDSIM_JUMP_TO(wave, op.get_next());
  }

  static void compute_lanes(Wave& wave, const AluOperands& alu, SourceReader<Sources>... sources) {
    u32 *low = wave.get_register_pointer(alu.result.low),
        *high = wave.get_register_pointer(alu.result.high);
    u32* mask_words = wave.get_register_pointer(alu.mask_result);
    size_t first = wave.get_lane_count();
    do {
      first -= kLaneGroupSize;
      LaneGroup flags;
      (sources.begin_group(first), ...);
      // Two registers are identical or disjoint, and a lane reads only itself.
#pragma GCC ivdep
      for (size_t lane = 0; lane < kLaneGroupSize; ++lane) {
        const Result result = kFunction(sources.read_lane(first, lane)...);
        if constexpr (std::is_same_v<Result, bool>) {
          flags.lanes[lane] = result ? ~0U : 0U;
        } else if constexpr (kHasFlag<Result>) {
          flags.lanes[lane] = -result.flag;
          store_dwords(result.value, low + first + lane, high + first + lane);
        } else {
          store_dwords(result, low + first + lane, high + first + lane);
        }
      }
      if constexpr (kHasFlag<Result>)
        mask_words[first / kLaneGroupSize] = flags.extract_sign_bits();
    } while (first != 0);
  }

  template <typename T>
  static void store_dwords(T value, u32* low, u32* high) {
    if constexpr (std::is_base_of_v<Pair, T>) {
      *low = value.low;
      *high = value.high;
    } else {
      const auto pattern = floats::get_bits(value);
      *low = static_cast<u32>(pattern);
      if constexpr (sizeof(T) == 8) *high = pattern >> 32;
    }
  }
};
using Definer = OperationDefiner<LaneExecutor>;

// This and round_to_integral() keep the library free of libm, which the standard functions call
// where the CPU has no such instruction.
template <typename T>
T compute_fma(T a, T b, T c) {
#if defined(__FMA__)
  if constexpr (sizeof(T) == 4) {
    return __builtin_fmaf(a, b, c);
  } else {
    return __builtin_fma(a, b, c);
  }
#else
  return floats::compute_scaled_fma(a, b, c, 0);
#endif
}

enum class RoundingMode : uint8_t { nearest, down, up, toward_zero };

template <RoundingMode kMode, typename T>
T round_to_integral(T a) {
#if defined(__SSE4_1__)
  return kMode == RoundingMode::nearest ? std::rint(a)
         : kMode == RoundingMode::down  ? std::floor(a)
         : kMode == RoundingMode::up    ? std::ceil(a)
                                        : std::trunc(a);
#else
  using namespace floats;
  // From here on, a float has no fraction.
  constexpr T kLimit = make_power_of_two<T>(Layout<T>::kMantissaBits);
  const T size = get_magnitude(a), nearest = size < kLimit ? size + kLimit - kLimit : size + 0;
  const bool shrinks =
      kMode == RoundingMode::toward_zero || (kMode == RoundingMode::down) == (a > 0);
  const T directed =
      shrinks ? nearest - (nearest > size ? 1 : 0) : nearest + (nearest < size ? 1 : 0);
  return copy_sign(kMode == RoundingMode::nearest ? nearest : directed, a);
#endif
}

void add_cross_lane_operations(const Definer& t);
void add_integer_operations(const Definer& t);
void add_float_operations(const Definer& t);
void add_conversions(const Definer& t);
void add_comparisons(const Definer& t);
void add_memory_operations(OperationTable& table);
void add_scalar_memory_operations(OperationTable& table);
void add_matrix_operations(OperationTable& table);

}  // namespace kfdsim::sim::KFDSIM_VECTORS
