// Debian's prebuilt rocRAND against its host-side engines, and rocPRIM against the standard
// library.
#include "tests/kernels/programs/program.h"

#include <rocrand/rocrand.h>

#include <algorithm>
#include <numeric>
#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_reduce.hpp>
#include <rocprim/device/device_scan.hpp>

#define FQUALIFIERS __forceinline__ __host__ __device__
#include <rocrand/rocrand_kernel.h>

namespace kfdsim::test {
namespace {

constexpr unsigned long long kSeed = 20270105;

template <typename T, typename Generate>
std::vector<T> generate_with_rocrand(rocrand_rng_type type, size_t count,
                                     Generate generate_numbers) {
  const DeviceArray<T> numbers(count);
  rocrand_generator generator = nullptr;
  CALL(rocrand_create_generator(&generator, type));
  CALL(rocrand_set_seed(generator, kSeed));
  CALL(generate_numbers(generator, numbers.get_data(), count));
  const std::vector<T> result = numbers.read_values();
  CALL(rocrand_destroy_generator(generator));
  return result;
}

// Philox is one sequence. The others give each work-item a subsequence, whose first number is its
// own.
void test_random_numbers() {
  constexpr size_t kCount = 100000;
  rocrand_device::philox4x32_10_engine philox(kSeed, 0, 0);
  const auto integers = generate_vector(kCount, [&](unsigned) { return philox(); });
  CHECK(generate_with_rocrand<unsigned>(ROCRAND_RNG_PSEUDO_PHILOX4_32_10, kCount,
                                        rocrand_generate) == integers);
  CHECK(generate_with_rocrand<float>(ROCRAND_RNG_PSEUDO_PHILOX4_32_10, kCount,
                                     rocrand_generate_uniform) ==
        generate_vector(kCount, [&](unsigned i) {
          return rocrand_device::detail::uniform_distribution(integers[i]);
        }));
  const auto normal = generate_with_rocrand<float>(
      ROCRAND_RNG_PSEUDO_PHILOX4_32_10, kCount, [](auto generator, float* out, size_t count) {
        return rocrand_generate_normal(generator, out, count, 0, 1);
      });
  for (size_t i = 0; i < kCount; i += 2) {
    const float2 pair = rocrand_device::detail::box_muller(integers[i], integers[i + 1]);
    CHECK(std::abs(normal[i] - pair.x) < 1e-4 && std::abs(normal[i + 1] - pair.y) < 1e-4);
  }
  CHECK(generate_with_rocrand<unsigned>(ROCRAND_RNG_PSEUDO_XORWOW, 2000, rocrand_generate) ==
        generate_vector(2000,
                        [](unsigned i) { return rocrand_device::xorwow_engine(kSeed, i, 0)(); }));
  CHECK(generate_with_rocrand<double>(ROCRAND_RNG_PSEUDO_MRG32K3A, 2000,
                                      rocrand_generate_uniform_double) ==
        generate_vector(2000, [](unsigned i) {
          return rocrand_device::detail::mrg_uniform_distribution_double(
              rocrand_device::mrg32k3a_engine(kSeed, i, 0)());
        }));
}

// rocPRIM is called twice: for the size of its workspace, and with it.
template <typename Algorithm>
void run_primitive(Algorithm algorithm) {
  size_t bytes = 0;
  CALL(algorithm(nullptr, bytes));
  const DeviceArray<char> workspace(bytes);
  CALL(algorithm(workspace.get_data(), bytes));
  CALL(hipDeviceSynchronize());
}

void test_sort() {
  for (const size_t count : {100, 50001, 1100000}) {
    auto keys = generate_vector(count, compute_hash);
    const DeviceArray<unsigned> in(keys), out(count);
    run_primitive([&](void* workspace, size_t& bytes) {
      return rocprim::radix_sort_keys(workspace, bytes, in.get_data(), out.get_data(), count);
    });
    std::sort(keys.begin(), keys.end());
    CHECK(out.read_values() == keys);
  }
}

void test_scan() {
  auto values = generate_vector(1000003, compute_hash);
  const DeviceArray<unsigned> in(values), out(values.size());
  run_primitive([&](void* workspace, size_t& bytes) {
    return rocprim::inclusive_scan(workspace, bytes, in.get_data(), out.get_data(), values.size());
  });
  std::partial_sum(values.begin(), values.end(), values.begin());
  CHECK(out.read_values() == values);
}

void test_reduce() {
  const auto values = generate_vector(1000003, [](unsigned i) { return compute_hash(i) / 4.0; });
  const DeviceArray<double> in(values), out(1);
  run_primitive([&](void* workspace, size_t& bytes) {
    return rocprim::reduce(workspace, bytes, in.get_data(), out.get_data(), values.size());
  });
  CHECK(out.read_values()[0] == std::accumulate(values.begin(), values.end(), 0.0));
}

}  // namespace
}  // namespace kfdsim::test

int main(int argc, char** argv) {
  using namespace kfdsim::test;
  return run_scenarios(argc, argv,
                       {{"random", test_random_numbers},
                        {"sort", test_sort},
                        {"scan", test_scan},
                        {"reduce", test_reduce}});
}
