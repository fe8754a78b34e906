// How work-items cooperate: across lanes, through LDS and memory, and by waiting for each other.
#pragma once

#include <fstream>
#include <numeric>

#include "tests/kernels/programs/program.h"

#include <hip/hip_cooperative_groups.h>

namespace kfdsim::test {

constexpr unsigned kShuffleKinds = 8;

__global__ void exchange_lanes(unsigned* out, unsigned* wave_size) {
  const unsigned id = get_global_id(), value = compute_hash(id);
  *wave_size = __AMDGCN_WAVEFRONT_SIZE;
  unsigned* results = out + id * kShuffleKinds;
  results[0] = __shfl(value, value % 32, 32);
  results[1] = __shfl_up(value, 3, 16);
  results[2] = __shfl_down(value, 5, 32);
  results[3] = __shfl_xor(value, 9, 32);
  results[4] = __popcll(__ballot(value % 3 == 0));
  results[5] = __builtin_amdgcn_update_dpp(7, value, 0x112, 0xf, 0xf, false);  // row_shr:2
  results[6] = __builtin_amdgcn_ds_swizzle(value, 0x801b);                     // quads reversed
  if (id % 8 >= 5) results[7] = __builtin_amdgcn_readfirstlane(value);
}

inline void test_shuffles() {
  const DeviceArray<unsigned> out(256 * kShuffleKinds), wave_size(1);
  exchange_lanes<<<2, 128>>>(out.get_data(), wave_size.get_data());
  const unsigned lanes = wave_size.read_values()[0];
  CHECK(out.read_values() == generate_vector(256 * kShuffleKinds, [&](unsigned index) {
          const unsigned id = index / kShuffleKinds, first = id / lanes * lanes;
          unsigned votes = 0;
          for (unsigned lane = 0; lane < lanes; ++lane)
            votes += compute_hash(first + lane) % 3 == 0 ? 1 : 0;
          const unsigned expected[] = {compute_hash(id / 32 * 32 + compute_hash(id) % 32),
                                       compute_hash(id % 16 < 3 ? id : id - 3),
                                       compute_hash(id % 32 + 5 < 32 ? id + 5 : id),
                                       compute_hash(id ^ 9),
                                       votes,
                                       id % 16 < 2 ? 7 : compute_hash(id - 2),
                                       compute_hash(id ^ 3),
                                       id % 8 >= 5 ? compute_hash(first + 5) : 0};
          return expected[index % kShuffleKinds];
        }));
}

struct Totals {
  unsigned sum, parity, tickets, bins[16];
  int lowest, highest;
  unsigned long long wide;
  float single;
  double dual;
};

__host__ __device__ inline unsigned make_sample(unsigned id) { return compute_hash(id) >> 4; }

__global__ void accumulate_totals(Totals* totals, unsigned* tickets) {
  __shared__ unsigned bins[16];
  if (threadIdx.x < 16) bins[threadIdx.x] = 0;
  __syncthreads();
  const unsigned value = make_sample(get_global_id());
  atomicAdd(&bins[value % 16], 1);
  atomicAdd(&totals->sum, value);
  atomicXor(&totals->parity, value);
  atomicMin(&totals->lowest, -static_cast<int>(value));
  atomicMax(&totals->highest, static_cast<int>(value));
  atomicAdd(&totals->wide, static_cast<unsigned long long>(value) << 8);
  if (value % 64 == 0) atomicAdd(&totals->single, 0.5F);
  if (value % 64 == 1) atomicAdd(&totals->dual, 0.25);
  atomicCAS(&tickets[atomicAdd(&totals->tickets, 1)], 0, 1);
  __syncthreads();
  if (threadIdx.x < 16) atomicAdd(&totals->bins[threadIdx.x], bins[threadIdx.x]);
}

__global__ void update_histogram(unsigned* bins, unsigned count) {
  atomicAdd(&bins[compute_hash(get_global_id()) % count], threadIdx.x);
}

inline void test_atomics() {
  constexpr unsigned kCount = 1 << 17;
  const DeviceArray<Totals> totals(1);
  const DeviceArray<unsigned> tickets(kCount);
  accumulate_totals<<<kCount / 256, 256>>>(totals.get_data(), tickets.get_data());
  Totals expected{};
  for (unsigned id = 0; id < kCount; ++id) {
    const unsigned value = make_sample(id);
    ++expected.bins[value % 16];
    expected.sum += value;
    expected.parity ^= value;
    expected.highest = std::max<int>(expected.highest, value);
    expected.wide += static_cast<unsigned long long>(value) << 8;
    expected.single += value % 64 == 0 ? 0.5F : 0;
    expected.dual += value % 64 == 1 ? 0.25 : 0;
  }
  const Totals actual = totals.read_values()[0];
  CHECK(actual.sum == expected.sum && actual.parity == expected.parity &&
        actual.wide == expected.wide);
  CHECK(actual.highest == expected.highest && actual.lowest == -expected.highest);
  CHECK(actual.single == expected.single && actual.dual == expected.dual);
  CHECK(std::equal(actual.bins, actual.bins + 16, expected.bins));
  CHECK(tickets.read_values() == std::vector<unsigned>(kCount, 1));

  for (const unsigned count : {7, 5000}) {
    std::vector<unsigned> sums(count);
    const DeviceArray<unsigned> bins(sums);
    update_histogram<<<kCount / 256, 256>>>(bins.get_data(), count);
    for (unsigned id = 0; id < kCount; ++id) sums[compute_hash(id) % count] += id % 256;
    CHECK(bins.read_values() == sums);
  }
}

__global__ void scan_in_lds(unsigned long long* values) {
  extern __shared__ unsigned long long partial[];
  const unsigned lane = threadIdx.x;
  partial[lane] = values[get_global_id()];
  for (unsigned distance = 1; distance < blockDim.x; distance *= 2) {
    __syncthreads();
    const unsigned long long before = lane >= distance ? partial[lane - distance] : 0;
    __syncthreads();
    partial[lane] += before;
  }
  values[get_global_id()] = partial[lane];
}

inline void test_lds() {
  for (const unsigned size : {33U, 256U, 1000U}) {
    auto expected =
        generate_vector(size * 5, [](unsigned i) { return compute_hash(i) * 77777ULL; });
    const DeviceArray<unsigned long long> values(expected);
    scan_in_lds<<<5, size, size * 8>>>(values.get_data());
    for (auto* first = expected.data(); first != expected.data() + size * 5; first += size)
      std::partial_sum(first, first + size, first);
    CHECK(values.read_values() == expected);
  }
}

__host__ __device__ __attribute__((noinline)) inline unsigned mix_bytes(unsigned char* bytes,
                                                                        unsigned count) {
  unsigned total = 0;
  for (unsigned i = 0; i < 40; ++i) total = total * 31 + bytes[compute_hash(total + i) % count]++;
  return total;
}

template <unsigned kBytes>
__host__ __device__ unsigned use_stack_array(unsigned id) {
  unsigned words[kBytes / 4];
  for (unsigned i = 0; i < kBytes / 4; ++i) words[i] = compute_hash(id + i);
  return mix_bytes(reinterpret_cast<unsigned char*>(words), kBytes) + words[id % (kBytes / 4)];
}

__host__ __device__ __attribute__((noinline)) inline unsigned double_value(unsigned x) {
  return 2 * x;
}
__host__ __device__ __attribute__((noinline)) inline unsigned invert_value(unsigned x) {
  return ~x;
}
__host__ __device__ inline unsigned call_through_pointer(unsigned id) {
  unsigned (*volatile function)(unsigned) = id % 3 == 0 ? double_value : invert_value;
  return function(id);
}

template <unsigned kBytes>
__global__ void use_stack(unsigned* out) {
  out[get_global_id()] =
      use_stack_array<kBytes>(get_global_id()) + call_through_pointer(get_global_id());
}

template <unsigned kBytes>
void check_scratch_size() {
  const DeviceArray<unsigned> out(1280);
  use_stack<kBytes><<<10, 128>>>(out.get_data());
  CHECK(out.read_values() == generate_vector(1280, [](unsigned id) {
          return use_stack_array<kBytes>(id) + call_through_pointer(id);
        }));
}

// The runtime grows a queue's scratch memory, and takes back a large one after each use.
inline void test_scratch() {
  check_scratch_size<64>();
  check_scratch_size<1024>();
  check_scratch_size<15000>();
  check_scratch_size<64>();
}

// Each workgroup waits for the one after it, and the last for the host.
__global__ void wait_for_next(unsigned* flags) {
  if (threadIdx.x != 0) return;
  if (blockIdx.x + 1 == gridDim.x) __atomic_store_n(&flags[gridDim.x + 1], 1, __ATOMIC_RELEASE);
  while (__atomic_load_n(&flags[blockIdx.x + 1], __ATOMIC_ACQUIRE) == 0) {
  }
  __atomic_store_n(&flags[blockIdx.x], flags[blockIdx.x + 1] + 1, __ATOMIC_RELEASE);
}

__global__ void wait_for_last_wave(unsigned* out) {
  __shared__ volatile unsigned flag;
  flag = 0;
  __syncthreads();
  if (__builtin_amdgcn_readfirstlane(threadIdx.x) >= 192) {
    flag = 5;
  } else {
    while (flag == 0) {
    }
  }
  out[threadIdx.x] = flag;
}

inline void test_spin_wait() {
  constexpr unsigned kGroups = 60;
  unsigned* flags = nullptr;
  CALL(hipHostMalloc(&flags, (kGroups + 2) * sizeof(unsigned), hipHostMallocCoherent));
  std::fill_n(flags, kGroups + 2, 0);
  wait_for_next<<<kGroups, 128>>>(flags);
  CHECK(wait_until([&] {
    return hipStreamQuery(nullptr) == hipErrorNotReady &&
           __atomic_load_n(&flags[kGroups + 1], __ATOMIC_ACQUIRE) != 0;
  }));
  CHECK(flags[0] == 0);
  __atomic_store_n(&flags[kGroups], 1, __ATOMIC_RELEASE);
  CALL(hipDeviceSynchronize());
  CHECK(flags[0] == kGroups + 1);
  (void)hipGetLastError();

  const DeviceArray<unsigned> out(256);
  wait_for_last_wave<<<1, 256>>>(out.get_data());
  CHECK(out.read_values() == std::vector<unsigned>(256, 5));
}

template <typename Cell>
__host__ __device__ bool is_torn(const volatile Cell& shared) {
  const Cell cell = shared;
  return cell[0] != cell[sizeof cell / 4 - 1];
}

template <typename Cell>
__global__ void race_with_host(volatile Cell* cells, unsigned stride, unsigned* torn) {
  for (unsigned round = 0; round < 3000; ++round) {
    if (is_torn(cells[threadIdx.x * stride])) *torn = 1;
    cells[threadIdx.x * stride] = Cell(round);
  }
}

// Libraries keep a flag and its value in one 64- or 128-bit word, and expect both to change at
// once.
template <typename Cell>
void check_untorn_access() {
  constexpr unsigned kCells = 128;
  volatile Cell* cells = nullptr;
  CALL(hipHostMalloc((void**)&cells, kCells * sizeof(Cell), hipHostMallocCoherent));
  for (unsigned i = 0; i < kCells; ++i) cells[i] = Cell(0);
  const DeviceArray<unsigned> torn(1);
  for (const unsigned stride : {0, 1, 2}) {
    for (const unsigned lanes : {64, 20})
      race_with_host<<<1, lanes>>>(cells, stride, torn.get_data());
  }
  for (unsigned round = 0; round % 4096 != 0 || hipStreamQuery(nullptr) != hipSuccess; ++round) {
    CHECK(!is_torn(cells[round % kCells]));
    cells[round % kCells] = Cell(~round);
  }
  (void)hipGetLastError();
  CHECK(torn.read_values()[0] == 0);
}

inline void test_wide_access_atomicity() {
  check_untorn_access<VectorOf<unsigned, 2>>();
  check_untorn_access<VectorOf<unsigned, 4>>();
}

inline int read_busy_percent(int device) {
  char address[16];
  CALL(hipDeviceGetPCIBusId(address, sizeof address, device));
  int percent = -1;
  std::ifstream(std::string("/sys/bus/pci/devices/") + address + "/gpu_busy_percent") >> percent;
  return percent;
}

inline void test_busy_percent() {
  unsigned* flags = nullptr;
  CALL(hipHostMalloc(&flags, 3 * sizeof(unsigned), hipHostMallocCoherent));
  std::fill_n(flags, 3, 0);
  wait_for_next<<<1, 1>>>(flags);
  CHECK(wait_until(
      [] { return hipStreamQuery(nullptr) == hipErrorNotReady && read_busy_percent(0) > 50; }));
  CHECK(read_busy_percent(1) == 0);
  __atomic_store_n(&flags[1], 1, __ATOMIC_RELEASE);
  CHECK(wait_until([] { return read_busy_percent(0) == 0; }));
}

__global__ void rotate_grid(unsigned* values) {
  const auto grid = cooperative_groups::this_grid();
  for (unsigned round = 0; round < 3; ++round) {
    const unsigned next = values[(get_global_id() + 1001) % (gridDim.x * blockDim.x)];
    grid.sync();
    values[get_global_id()] = next;
    grid.sync();
  }
}

// As many workgroups as the runtime says can be resident.
inline void test_cooperative_launch() {
  int supported = 0, per_cu = 0, cus = 0;
  CALL(hipDeviceGetAttribute(&supported, hipDeviceAttributeCooperativeLaunch, 0));
  CHECK(supported != 0);
  CALL(hipOccupancyMaxActiveBlocksPerMultiprocessor(&per_cu, rotate_grid, 256, 0));
  CALL(hipDeviceGetAttribute(&cus, hipDeviceAttributeMultiprocessorCount, 0));
  const unsigned count = per_cu * cus * 256;
  const DeviceArray<unsigned> values(generate_vector(count, compute_hash));
  unsigned* pointer = values.get_data();
  void* arguments[] = {&pointer};
  CALL(hipLaunchCooperativeKernel(rotate_grid, per_cu * cus, 256, arguments, 0, nullptr));
  CHECK(values.read_values() ==
        generate_vector(count, [&](unsigned i) { return compute_hash((i + 3003) % count); }));
}

__global__ void wait_for_clock(unsigned* done) {
  const unsigned long long start = __builtin_readcyclecounter();
  // The counter of some GPUs has only 20 bits.
  while ((__builtin_readcyclecounter() - start) % (1 << 20) < 10000) __builtin_amdgcn_s_sleep(1);
  *done = 1;
}

inline void test_clock() {
  const DeviceArray<unsigned> done(1);
  wait_for_clock<<<1, 1>>>(done.get_data());
  CHECK(done.read_values()[0] == 1);
}

}  // namespace kfdsim::test
