// The device library's functions against the host's.
#pragma once

#include <cmath>
#include <cstring>
#include <limits>

#include "tests/kernels/programs/program.h"

namespace kfdsim::test {

template <typename T, typename Function>
__global__ void apply_to_pairs(T* a, const T* b, Function function) {
  a[get_global_id()] = function(a[get_global_id()], b[get_global_id()]);
}

// `reference` is computed in a wider type, unless the result must be exact.
template <typename T, typename Function, typename Reference>
void expect_within(const char* name, double ulps, const std::vector<T>& a, const std::vector<T>& b,
                   Function function, Reference reference) {
  const DeviceArray<T> left(a), right(b);
  apply_to_pairs<<<a.size() / 256, 256>>>(left.get_data(), right.get_data(), function);
  const std::vector<T> actual = left.read_values();
  for (size_t i = 0; i < a.size(); ++i) {
    const T expected = reference(a[i], b[i]);
    const long double unit =
        std::nextafter(std::abs(expected), std::numeric_limits<T>::infinity()) - std::abs(expected);
    const bool same = actual[i] == expected && std::signbit(actual[i]) == std::signbit(expected);
    if (same || (std::isnan(actual[i]) && std::isnan(expected))) continue;
    if (ulps > 0 && std::abs(static_cast<long double>(actual[i]) - expected) <= ulps * unit)
      continue;
    std::fprintf(stderr, "%s(%a, %a) is %a, not %a\n", name, double{a[i]}, double{b[i]},
                 double{actual[i]}, double{expected});
    CHECK(false);
  }
}

template <typename T>
std::vector<T> generate_uniform(double low, double high, unsigned seed) {
  return generate_vector(2048, [&](unsigned i) -> T {
    return low +
           (high - low) * (compute_hash(i + (seed << 20)) + compute_hash(~i) * 0x1p-32) * 0x1p-32;
  });
}

#define KFDSIM_EXPECT(function, ulps, low, high, ...)                                         \
  expect_within<T>(                                                                           \
      #function, ulps, generate_uniform<T>(low, high, 1), generate_uniform<T>(-9, 9, 2),      \
      [] __device__(T a, T b __attribute__((unused))) -> T { return function(__VA_ARGS__); }, \
      [](long double a, [[maybe_unused]] long double b) -> T { return function##l(__VA_ARGS__); })

template <typename T>
void check_math_functions() {
  KFDSIM_EXPECT(sin, 2, -10, 10, a);
  KFDSIM_EXPECT(cos, 2, -1e30, 1e30, a);
  KFDSIM_EXPECT(exp, 2, -80, 80, a);
  KFDSIM_EXPECT(log, 3, 1e-3, 1e6, a);
  KFDSIM_EXPECT(pow, 3, 0.01, 50, a, b);
  KFDSIM_EXPECT(atan2, 3, -5, 5, a, b);
  KFDSIM_EXPECT(tanh, 3, -4, 4, a);
  KFDSIM_EXPECT(erf, 4, -3, 3, a);
  KFDSIM_EXPECT(fmod, 0, -1e6, 1e6, a, b);
}

inline void test_math_functions() {
  check_math_functions<float>();
  check_math_functions<double>();
  const auto a = generate_uniform<float>(0.2, 1.4, 3);
  expect_within(
      "fast", 64, a, a,
      [] __device__(float x, float) {
        return __sinf(x) + __cosf(x) + __expf(x) + __log2f(x + 1) + rsqrtf(x);
      },
      [](double x, double) -> float {
        return std::sin(x) + std::cos(x) + std::exp(x) + std::log2(x + 1) + 1 / std::sqrt(x);
      });
}

// Random bit patterns, mixed with the limits of the type.
template <typename T>
std::vector<T> generate_edge_cases(unsigned seed, bool denormals) {
  using Limits = std::numeric_limits<T>;
  const T edges[] = {0,
                     1,
                     3,
                     Limits::min(),
                     Limits::denorm_min(),
                     Limits::max(),
                     Limits::infinity(),
                     Limits::quiet_NaN()};
  return generate_vector(1 << 16, [&](unsigned i) {
    const unsigned choice = compute_hash(i ^ seed << 24);
    const unsigned long bits =
        compute_hash(choice) | static_cast<unsigned long>(compute_hash(choice + 1)) << 32;
    T value;
    std::memcpy(&value, &bits, sizeof value);
    if (choice % 4 == 0) value = std::copysign(edges[choice / 4 % 8], value);
    if (choice % 4 == 1) value = edges[choice / 4 % 6] * (bits % 1000003) / (bits % 100003 + 1);
    return denormals || std::isnormal(value) ? value : 1;
  });
}

template <typename T>
void check_division(bool denormals) {
  const auto a = generate_edge_cases<T>(1, denormals), b = generate_edge_cases<T>(2, denormals);
  const auto flush_denormal = [=](T x) {
    return denormals || std::fpclassify(x) != FP_SUBNORMAL ? x : std::copysign(T{0}, x);
  };
  expect_within(
      "divide", 0, a, b, [] __device__(T x, T y) { return x / y; },
      [&](T x, T y) { return flush_denormal(x / y); });
  expect_within(
      "fma", 0, a, b, [] __device__(T x, T y) { return fma(x, y, -x); },
      [&](T x, T y) { return flush_denormal(std::fma(x, y, -x)); });
  expect_within(
      "ldexp", 0, a,
      generate_vector(
          a.size(),
          [](unsigned i) -> T { return static_cast<int>(compute_hash(i)) >> (20 + i % 8); }),
      [] __device__(T x, T y) { return ldexp(x, static_cast<int>(y)); },
      [&](T x, T y) { return flush_denormal(std::ldexp(x, static_cast<int>(y))); });
#ifdef KFDSIM_ROCM6
  constexpr double kRootUlps = 0;
#else
  constexpr double kRootUlps = 1;  // its library does not round roots correctly
#endif
  expect_within(
      "sqrt", kRootUlps, a, b, [] __device__(T x, T) { return sqrt(x); },
      [](T x, T) { return std::sqrt(x); });
}

inline void test_division() {
  hipDeviceProp_t properties;
  CALL(hipGetDeviceProperties(&properties, 0));
  check_division<float>(std::strncmp(properties.gcnArchName, "gfx8", 4) != 0);
  check_division<double>(true);
}

using HalfPair = VectorOf<_Float16, 2>;

inline float to_half(float value) {
  const float unit = std::ldexp(1.0F, std::max(std::ilogb(value), -14) - 10);
  return value == 0 ? value : std::nearbyint(value / unit) * unit;
}

inline void test_half_precision() {
  const auto a = generate_uniform<float>(-3, 3, 4), b = generate_uniform<float>(1e-4, 20, 5);
  expect_within(
      "half arithmetic", 0, a, b,
      [] __device__(float x, float y) -> float {
        const HalfPair pair = {static_cast<_Float16>(x), static_cast<_Float16>(y)};
        const HalfPair product = pair * pair.yx;
        const HalfPair bounded = __builtin_elementwise_max(product, -pair);
        return (bounded.x - bounded.y) / pair.y;
      },
      [](float x, float y) {
        const float product = to_half(to_half(x) * to_half(y));
        return to_half(to_half(std::max(product, -to_half(x)) - std::max(product, -to_half(y))) /
                       to_half(y));
      });
}

}  // namespace kfdsim::test
