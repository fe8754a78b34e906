// The benchmark's computations, each as a kernel and as plain C++. `size` scales the work about
// linearly, and is a power of two.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>

#include "tests/kernels/programs/program.h"

namespace kfdsim::test {

#define KFDSIM_HOST_DEVICE __host__ __device__ inline

constexpr unsigned kWorkgroupSize = 256;

// Both write `out`.
template <typename In, typename Out>
struct Arrays {
  Arrays(std::vector<In> input, size_t outputs)
      : in(std::move(input)), out(outputs), device_in(in), device_out(outputs) {}

  bool do_results_match() const {
    const std::vector<Out> actual = device_out.read_values();
    for (size_t i = 0; i < out.size(); ++i) {
      if (actual[i] != out[i] &&
          !(std::is_floating_point_v<Out> &&
            std::abs(1.0 * actual[i] - out[i]) <= 1e-2 * (1 + std::abs(1.0 * out[i]))))
        return false;
    }
    return true;
  }

  std::vector<In> in;
  std::vector<Out> out;
  DeviceArray<In> device_in;
  DeviceArray<Out> device_out;
};

struct Workload {
  std::function<void()> native, launch;
  std::function<bool()> do_results_match;
};

template <typename In, typename Out, typename Native, typename Launch>
Workload make_workload(std::vector<In> input, size_t outputs, Native native, Launch launch) {
  const auto data = std::make_shared<Arrays<In, Out>>(std::move(input), outputs);
  return {[=] { native(data->in.data(), data->out.data()); },
          [=] { launch(data->device_in.get_data(), data->device_out.get_data()); },
          [=] { return data->do_results_match(); }};
}

template <typename T = float>
std::vector<T> generate_fractions(size_t count) {
  return generate_vector(count, [](unsigned i) -> T { return compute_hash(i) % 1024 / 1024.0; });
}

template <typename In, typename Out, Out kElement(const In*, unsigned, unsigned)>
__global__ void compute_each_element(const In* __restrict__ in, Out* __restrict__ out,
                                     unsigned count) {
  if (get_global_id() < count) out[get_global_id()] = kElement(in, get_global_id(), count);
}

// One work-item for each result.
template <typename In, typename Out, Out kElement(const In*, unsigned, unsigned)>
Workload make_elementwise_workload(std::vector<In> input, unsigned count) {
  return make_workload<In, Out>(
      std::move(input), count,
      [=](const In* in, Out* out) {
        for (unsigned i = 0; i < count; ++i) out[i] = kElement(in, i, count);
      },
      [=](const In* in, Out* out) {
        compute_each_element<In, Out, kElement>
            <<<(count + kWorkgroupSize - 1) / kWorkgroupSize, kWorkgroupSize>>>(in, out, count);
      });
}

template <typename T>
KFDSIM_HOST_DEVICE T scale_and_add(const T* in, unsigned i, unsigned count) {
  return in[i] * T{1.25} + in[count + i];
}

KFDSIM_HOST_DEVICE float apply_stencil(const float* in, unsigned i, unsigned) {
  constexpr unsigned kWidth = 1024;
  const float* center = in + kWidth + i;
  return 0.2F * (center[0] + center[-1] + center[1] + *(center - kWidth) + center[kWidth]);
}

KFDSIM_HOST_DEVICE float iterate_mandelbrot(const float*, unsigned i, unsigned count) {
  const float real = (i % 256) / 102.4F - 2, imaginary = (i / 256) * 512.0F / count - 1;
  float x = 0, y = 0;
  unsigned steps = 0;
  for (; steps < 64 && x * x + y * y < 4; ++steps) {
#pragma clang fp contract(off)
    const float next = x * x - y * y + real;
    y = 2 * x * y + imaginary;
    x = next;
  }
  return 1000 + steps / 8.0F;
}

KFDSIM_HOST_DEVICE float compute_gravity(const float* in, unsigned i, unsigned) {
  float pull = 0;
  for (unsigned j = 0; j < 256; ++j) {
    const float x = in[3 * j] - in[3 * i], y = in[3 * j + 1] - in[3 * i + 1],
                z = in[3 * j + 2] - in[3 * i + 2];
    const float inverse = 1 / sqrtf(x * x + y * y + z * z + 0.1F);
    pull += x * inverse * inverse * inverse;
  }
  return pull;
}

KFDSIM_HOST_DEVICE float compute_option_price(const float* in, unsigned i, unsigned count) {
  const float spot = 20 + 20 * in[i], years = 0.25F + in[count + i], spread = 0.3F * sqrtf(years);
  const float d = (logf(spot / 30) + 0.065F * years) / spread;
  return spot * erfcf(-d * 0.70710678F) / 2 -
         30 * expf(-0.02F * years) * erfcf((spread - d) * 0.70710678F) / 2;
}

KFDSIM_HOST_DEVICE unsigned long compute_hash64(const unsigned long* in, unsigned i, unsigned) {
  unsigned long x = in[i];
  for (unsigned round = 0; round < 8; ++round) x = (x ^ x >> 31) * 0x9e3779b97f4a7c15 + round;
  return x;
}

// Eight entries a row, each a column and a value.
KFDSIM_HOST_DEVICE unsigned multiply_sparse_row(const unsigned* in, unsigned i, unsigned count) {
  unsigned total = 0;
  for (unsigned entry = 8 * i; entry < 8 * i + 8; ++entry)
    total += in[in[entry] % count] * (in[entry] >> 24);
  return total;
}

KFDSIM_HOST_DEVICE unsigned char convert_to_grey(const unsigned char* in, unsigned i, unsigned) {
  return (77 * in[3 * i] + 150 * in[3 * i + 1] + 29 * in[3 * i + 2]) >> 8;
}

KFDSIM_HOST_DEVICE unsigned find_lower_bound(const unsigned* in, unsigned i, unsigned count) {
  unsigned low = 0, high = count;
  for (const unsigned key = compute_hash(i) % (3 * count); low < high;) {
    const unsigned middle = (low + high) / 2;
    if (in[middle] < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

__global__ void reduce_in_lds(const float* in, float* out) {
  __shared__ float sums[kWorkgroupSize];
  sums[threadIdx.x] = in[get_global_id()];
  __syncthreads();
  for (unsigned stride = kWorkgroupSize / 2; stride > 0; stride /= 2) {
    if (threadIdx.x < stride) sums[threadIdx.x] += sums[threadIdx.x + stride];
    __syncthreads();
  }
  if (threadIdx.x == 0) out[blockIdx.x] = sums[0];
}

inline Workload make_reduction_workload(unsigned count) {
  return make_workload<float, float>(
      generate_fractions(count), count / kWorkgroupSize,
      [=](const float* in, float* out) {
        for (unsigned group = 0; group < count / kWorkgroupSize; ++group) {
          float sum = 0;
          for (unsigned i = 0; i < kWorkgroupSize; ++i) sum += in[group * kWorkgroupSize + i];
          out[group] = sum;
        }
      },
      [=](const float* in, float* out) {
        reduce_in_lds<<<count / kWorkgroupSize, kWorkgroupSize>>>(in, out);
      });
}

template <bool kThroughLds>
__global__ void compute_histogram(const unsigned* in, unsigned* out) {
  __shared__ unsigned bins[kWorkgroupSize];
  if (!kThroughLds)
    return static_cast<void>(atomicAdd(&out[in[get_global_id()] % kWorkgroupSize], 1));
  bins[threadIdx.x] = 0;
  __syncthreads();
  for (unsigned i = 0; i < 16; ++i)
    atomicAdd(&bins[in[(16 * blockIdx.x + i) * kWorkgroupSize + threadIdx.x] % kWorkgroupSize], 1);
  __syncthreads();
  atomicAdd(&out[threadIdx.x], bins[threadIdx.x]);
}

// Both sides keep adding, run after run.
template <bool kThroughLds>
Workload make_histogram_workload(unsigned count) {
  return make_workload<unsigned, unsigned>(
      generate_vector(count, compute_hash), kWorkgroupSize,
      [=](const unsigned* in, unsigned* out) {
        for (unsigned i = 0; i < count; ++i) ++out[in[i] % kWorkgroupSize];
      },
      [=](const unsigned* in, unsigned* out) {
        compute_histogram<kThroughLds>
            <<<count / kWorkgroupSize / (kThroughLds ? 16 : 1), kWorkgroupSize>>>(in, out);
      });
}

constexpr unsigned kTile = 16;

__global__ void multiply_tiled(const float* a, const float* b, float* c, unsigned n) {
  __shared__ float left[kTile][kTile], right[kTile][kTile];
  const unsigned x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * kTile + y,
                 column = blockIdx.x * kTile + x;
  float sum = 0;
  for (unsigned tile = 0; tile < n; tile += kTile) {
    left[y][x] = a[row * n + tile + x];
    right[y][x] = b[(tile + y) * n + column];
    __syncthreads();
    for (unsigned k = 0; k < kTile; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

inline Workload make_gemm_workload(unsigned n) {
  return make_workload<float, float>(
      generate_fractions(2 * n * n), n * n,
      [=](const float* in, float* out) {
        std::fill_n(out, n * n, 0);
        for (size_t i = 0; i < n; ++i) {
          for (size_t k = 0; k < n; ++k) {
            const float factor = in[i * n + k];
            for (size_t j = 0; j < n; ++j) out[i * n + j] += factor * in[(n + k) * n + j];
          }
        }
      },
      [=](const float* in, float* out) {
        multiply_tiled<<<dim3(n / kTile, n / kTile), dim3(kTile, kTile)>>>(in, in + n * n, out, n);
      });
}

__global__ void transpose_in_lds(const float* in, float* out, unsigned n) {
  __shared__ float tile[32][33];
  for (unsigned y = threadIdx.y; y < 32; y += 8)
    tile[y][threadIdx.x] = in[(blockIdx.y * 32 + y) * n + blockIdx.x * 32 + threadIdx.x];
  __syncthreads();
  for (unsigned y = threadIdx.y; y < 32; y += 8)
    out[(blockIdx.x * 32 + y) * n + blockIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][y];
}

inline Workload make_transpose_workload(unsigned n) {
  return make_workload<float, float>(
      generate_fractions(n * n), n * n,
      [=](const float* in, float* out) {
        for (size_t i = 0; i < n; ++i) {
          for (size_t j = 0; j < n; ++j) out[i * n + j] = in[j * n + i];
        }
      },
      [=](const float* in, float* out) {
        transpose_in_lds<<<dim3(n / 32, n / 32), dim3(32, 8)>>>(in, out, n);
      });
}

__global__ void scan_with_shuffles(const float* in, float* out) {
  float sum = in[get_global_id()];
  for (unsigned distance = 1; distance < 32; distance *= 2) {
    const float before = __shfl_up(sum, distance, 32);
    if (threadIdx.x % 32 >= distance) sum += before;
  }
  out[get_global_id()] = sum;
}

inline Workload make_scan_workload(unsigned count) {
  return make_workload<float, float>(
      generate_fractions(count), count,
      [=](const float* in, float* out) {
        float sum = 0;
        for (unsigned i = 0; i < count; ++i) out[i] = sum = in[i] + (i % 32 == 0 ? 0 : sum);
      },
      [=](const float* in, float* out) {
        scan_with_shuffles<<<count / kWorkgroupSize, kWorkgroupSize>>>(in, out);
      });
}

__global__ void sort_in_lds(const unsigned* in, unsigned* out) {
  __shared__ unsigned keys[kWorkgroupSize];
  const unsigned i = threadIdx.x;
  keys[i] = in[get_global_id()];
  for (unsigned size = 2; size <= kWorkgroupSize; size *= 2) {
    for (unsigned distance = size / 2; distance > 0; distance /= 2) {
      __syncthreads();
      const unsigned own = keys[i], other = keys[i ^ distance];
      __syncthreads();
      keys[i] = ((i & size) == 0) == ((i & distance) == 0) ? min(own, other) : max(own, other);
    }
  }
  out[get_global_id()] = keys[i];
}

inline Workload make_sort_workload(unsigned count) {
  return make_workload<unsigned, unsigned>(
      generate_vector(count, compute_hash), count,
      [=](const unsigned* in, unsigned* out) {
        std::copy_n(in, count, out);
        for (unsigned first = 0; first < count; first += kWorkgroupSize)
          std::sort(out + first, out + first + kWorkgroupSize);
      },
      [=](const unsigned* in, unsigned* out) {
        sort_in_lds<<<count / kWorkgroupSize, kWorkgroupSize>>>(in, out);
      });
}

struct Benchmark {
  const char* name;
  unsigned small, large;  // sizes
  Workload (*make)(unsigned size);
};

inline const Benchmark kBenchmarks[] = {
    {"a*s+b", 1 << 18, 1 << 23,
     [](unsigned n) {
       return make_elementwise_workload<float, float, scale_and_add>(generate_fractions(2 * n), n);
     }},
    {"a*s+b_fp64", 1 << 18, 1 << 22,
     [](unsigned n) {
       return make_elementwise_workload<double, double, scale_and_add>(
           generate_fractions<double>(2 * n), n);
     }},
    {"lds_reduction", 1 << 18, 1 << 22, make_reduction_workload},
    {"atomic_histogram", 1 << 18, 1 << 22, make_histogram_workload<false>},
    {"lds_histogram", 1 << 18, 1 << 23, make_histogram_workload<true>},
    {"tiled_gemm", 80, 256, make_gemm_workload},
    {"transpose", 480, 2016, make_transpose_workload},
    {"stencil", 1 << 17, 1 << 22,
     [](unsigned n) {
       return make_elementwise_workload<float, float, apply_stencil>(generate_fractions(n + 2048),
                                                                     n);
     }},
    {"mandelbrot", 1 << 11, 1 << 17,
     [](unsigned n) {
       return make_elementwise_workload<float, float, iterate_mandelbrot>(generate_fractions(1), n);
     }},
    {"n_body", 1 << 8, 1 << 13,
     [](unsigned n) {
       return make_elementwise_workload<float, float, compute_gravity>(generate_fractions(3 * n),
                                                                       n);
     }},
    {"black_scholes", 1 << 12, 1 << 18,
     [](unsigned n) {
       return make_elementwise_workload<float, float, compute_option_price>(
           generate_fractions(2 * n), n);
     }},
    {"hash_64", 1 << 15, 1 << 20,
     [](unsigned n) {
       return make_elementwise_workload<unsigned long, unsigned long, compute_hash64>(
           generate_vector(n, [](unsigned i) -> unsigned long { return i; }), n);
     }},
    {"sparse_gather", 1 << 13, 1 << 18,
     [](unsigned n) {
       return make_elementwise_workload<unsigned, unsigned, multiply_sparse_row>(
           generate_vector(8 * n, compute_hash), n);
     }},
    {"rgb_to_grey", 1 << 17, 1 << 22,
     [](unsigned n) {
       return make_elementwise_workload<unsigned char, unsigned char, convert_to_grey>(
           generate_vector(3 * n, [](unsigned i) -> unsigned char { return compute_hash(i); }), n);
     }},
    {"binary_search", 1 << 12, 1 << 17,
     [](unsigned n) {
       return make_elementwise_workload<unsigned, unsigned, find_lower_bound>(
           generate_vector(n, [](unsigned i) { return 3 * i; }), n);
     }},
    {"shuffle_scan", 1 << 18, 1 << 21, make_scan_workload},
    {"bitonic_sort", 1 << 13, 1 << 17, make_sort_workload},
};

}  // namespace kfdsim::test
