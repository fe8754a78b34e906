// Scenarios for the HIP runtime's built-in kernels, and for kernel launches.
#pragma once

#include <cassert>
#include <cstring>
#include <fstream>
#include <set>

#include "tests/kernels/expressions.h"
#include "tests/kernels/programs/program.h"

namespace kfdsim::test {

__global__ void scale_and_add(unsigned* values, unsigned count, unsigned factor) {
  if (get_global_id() < count) values[get_global_id()] = values[get_global_id()] * factor + 1;
}

inline void launch_scale_and_add(unsigned* values, unsigned count, unsigned factor,
                                 hipStream_t stream = nullptr) {
  scale_and_add<<<(count + 191) / 192, 192, 0, stream>>>(values, count, factor);
}

inline void test_memset() {
  const DeviceArray<unsigned char> bytes(300007);
  std::vector<unsigned char> expected(300007);
  // HIP 5.2 miscounts, and faults, where less than the rest of an unaligned word is set.
  for (const auto& [offset, count] :
       {std::pair(0, 300007), {1, 7}, {3, 4099}, {4096, 65536}, {77, 200001}}) {
    CALL(hipMemset(bytes.get_data() + offset, count % 251, count));
    std::memset(&expected[offset], count % 251, count);
    CHECK(bytes.read_values() == expected);
  }
  const DeviceArray<unsigned> words(1001);
  CALL(hipMemsetD32(words.get_data(), 0x12345678, 1000));
  CHECK(words.read_values() ==
        generate_vector(1001, [](unsigned i) { return i < 1000 ? 0x12345678U : 0; }));
}

inline void test_memcpy() {
  constexpr unsigned kBytes = (3 << 20) + 13;
  const auto source =
      generate_vector(kBytes, [](unsigned i) -> unsigned char { return compute_hash(i); });
  const DeviceArray<unsigned char> first(source), second(kBytes);
  CHECK(first.read_values() == source);
  std::vector<unsigned char> expected(kBytes);
  for (const auto& [offset, count] :
       {std::pair(1U, 5U), {16U, 4096U}, {3U, 70001U}, {0U, kBytes}}) {
    CALL(hipMemcpy(second.get_data() + offset, first.get_data(), count, hipMemcpyDeviceToDevice));
    std::memcpy(&expected[offset], source.data(), count);
    CHECK(second.read_values() == expected);
  }
  CALL(hipMemcpy2D(second.get_data() + 7, 512, first.get_data(), 300, 299, 100,
                   hipMemcpyDeviceToDevice));
  for (unsigned row = 0; row < 100; ++row)
    std::memcpy(&expected[7 + 512 * row], &source[300 * row], 299);
  CHECK(second.read_values() == expected);

  unsigned char* pinned = nullptr;
  CALL(hipHostMalloc(&pinned, kBytes));
  CALL(hipMemcpyAsync(pinned, first.get_data(), kBytes, hipMemcpyDefault));
  CALL(hipMemcpy(expected.data(), pinned, kBytes, hipMemcpyHostToHost));
  CALL(hipDeviceSynchronize());
  CHECK(std::memcmp(pinned, source.data(), kBytes) == 0);
  CALL(hipHostFree(pinned));
}

inline void test_streams() {
  constexpr unsigned kCount = 5000, kStreams = 4, kRounds = 50;
  const DeviceArray<unsigned> values(kStreams * kCount);
  hipStream_t stream[kStreams];
  for (hipStream_t& each : stream) CALL(hipStreamCreate(&each));
  unsigned expected[kStreams] = {};
  for (unsigned round = 0; round < kRounds; ++round) {
    for (unsigned s = 0; s < kStreams; ++s) {
      launch_scale_and_add(values.get_data() + s * kCount, kCount, round + s, stream[s]);
      expected[s] = expected[s] * (round + s) + 1;
    }
  }
  for (hipStream_t each : stream) CALL(hipStreamSynchronize(each));
  CHECK(values.read_values() ==
        generate_vector(kStreams * kCount, [&](unsigned i) { return expected[i / kCount]; }));
  for (hipStream_t each : stream) CALL(hipStreamDestroy(each));
}

inline void test_events() {
  constexpr unsigned kCount = 1 << 20;
  const DeviceArray<unsigned> values(kCount);
  hipStream_t first, second;
  hipEvent_t start, stop;
  CALL(hipStreamCreateWithFlags(&first, hipStreamNonBlocking));
  CALL(hipStreamCreateWithFlags(&second, hipStreamNonBlocking));
  CALL(hipEventCreate(&start));
  CALL(hipEventCreate(&stop));
  CALL(hipEventRecord(start, first));
  launch_scale_and_add(values.get_data(), kCount, 3, first);
  launch_scale_and_add(values.get_data(), kCount, 5, first);
  CALL(hipEventRecord(stop, first));
  CALL(hipStreamWaitEvent(second, stop, 0));
  launch_scale_and_add(values.get_data(), kCount, 7, second);
  CALL(hipStreamSynchronize(second));
  CALL(hipEventSynchronize(stop));
  float milliseconds = 0;
  CALL(hipEventElapsedTime(&milliseconds, start, stop));
  CHECK(milliseconds > 0);
  CHECK(values.read_values() == std::vector<unsigned>(kCount, 43));
}

__device__ unsigned device_total;
__constant__ unsigned constant_table[4];
__global__ void sum_constants() { device_total += constant_table[0] + constant_table[3]; }

inline void test_managed_memory() {
  constexpr unsigned kCount = 100000;
  unsigned* values = nullptr;
  CALL(hipMallocManaged(&values, kCount * sizeof(unsigned)));
  std::vector<unsigned> registered = generate_vector(kCount, compute_hash);
  std::copy(registered.begin(), registered.end(), values);
  CALL(hipHostRegister(registered.data(), kCount * sizeof(unsigned), hipHostRegisterMapped));
  void* mapped = nullptr;
  CALL(hipHostGetDevicePointer(&mapped, registered.data(), 0));
  launch_scale_and_add(values, kCount, 9);
  launch_scale_and_add(static_cast<unsigned*>(mapped), kCount, 9);
  CALL(hipDeviceSynchronize());
  for (unsigned i = 0; i < kCount; ++i)
    CHECK(values[i] == compute_hash(i) * 9 + 1 && registered[i] == values[i]);
  CALL(hipHostUnregister(registered.data()));
  CALL(hipFree(values));

  const unsigned table[] = {5, 6, 7, 8};
  unsigned total = 0;
  CALL(hipMemcpyToSymbol(HIP_SYMBOL(constant_table), table, sizeof table));
  sum_constants<<<1, 1>>>();
  CALL(hipMemcpyFromSymbol(&total, HIP_SYMBOL(device_total), sizeof total));
  CHECK(total == 13);
}

inline void test_two_gpus() {
  constexpr unsigned kCount = 70001;
  const DeviceArray<unsigned> first(generate_vector(kCount, compute_hash));
  launch_scale_and_add(first.get_data(), kCount, 3);
  CALL(hipDeviceSynchronize());
  CALL(hipSetDevice(1));
  {
    const DeviceArray<unsigned> second(kCount);
    CALL(hipMemcpyPeer(second.get_data(), 1, first.get_data(), 0, kCount * sizeof(unsigned)));
    launch_scale_and_add(second.get_data(), kCount, 5);
    CHECK(second.read_values() ==
          generate_vector(kCount, [](unsigned i) { return (compute_hash(i) * 3 + 1) * 5 + 1; }));
    int reachable = 0;
    CALL(hipDeviceCanAccessPeer(&reachable, 1, 0));
    if (reachable != 0) {
      CALL(hipDeviceEnablePeerAccess(0, 0));
      launch_scale_and_add(first.get_data(), kCount, 5);
      CALL(hipDeviceSynchronize());
      CHECK(first.read_values() == second.read_values());
    }
  }
  CALL(hipSetDevice(0));
  hipDeviceProp_t properties[2];
  for (const int device : {0, 1}) CALL(hipGetDeviceProperties(&properties[device], device));
  std::printf("ran on %s and %s\n", properties[0].gcnArchName, properties[1].gcnArchName);
}

__global__ void record_ids(uint3* ids) {
  const uint3 id = {get_global_id(), blockIdx.y * blockDim.y + threadIdx.y,
                    blockIdx.z * blockDim.z + threadIdx.z};
  ids[(id.z * gridDim.y * blockDim.y + id.y) * gridDim.x * blockDim.x + id.x] = id;
}

inline void test_grids() {
  for (const dim3 block : {dim3(1), dim3(5, 3, 7), dim3(16, 16), dim3(1024), dim3(1, 2, 64)}) {
    const unsigned width = 3 * block.x, height = 4 * block.y, count = width * height * 2 * block.z;
    const DeviceArray<uint3> ids(count);
    record_ids<<<dim3(3, 4, 2), block>>>(ids.get_data());
    const std::vector<uint3> actual = ids.read_values();
    for (unsigned i = 0; i < count; ++i)
      CHECK(actual[i].x == i % width && actual[i].y == i / width % height &&
            actual[i].z == i / width / height);
  }
}

__global__ void print_from_device() {
  if (threadIdx.x == 37)
    printf("block %u says %s %.2f\n", blockIdx.x * 1U, "hello", 1.5 * threadIdx.x);
}

inline void test_printf() {
  print_from_device<<<2, 64>>>();
  CALL(hipDeviceSynchronize());
}

#undef NDEBUG
__global__ void assert_thread_index_below(unsigned limit) { assert(threadIdx.x < limit); }

inline void test_failed_assert() {
  assert_thread_index_below<<<1, 64>>>(63);
  CALL(hipDeviceSynchronize());
}

inline void test_memory_fault() {
  launch_scale_and_add(reinterpret_cast<unsigned*>(0x123456000), 1, 1);
  CALL(hipDeviceSynchronize());
}

inline std::vector<char> read_bytes(const char* path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

// Runs the differential test's kernel on the files in this directory.
inline void run_module() {
  hipModule_t code = nullptr;
  hipFunction_t kernel = nullptr;
  CALL(hipModuleLoad(&code, "kernel.co"));
  CALL(hipModuleGetFunction(&kernel, code, "evaluate_all"));
  const DeviceArray<char> inputs(read_bytes("inputs")), results(read_bytes("results"));
  char* pointers[] = {inputs.get_data(), results.get_data()};
  void* arguments[] = {&pointers[0], &pointers[1]};
  const unsigned count = results.read_values().size() / (8 * Expressions::kItems);
  CALL(hipModuleLaunchKernel(kernel, Expressions::kWorkgroups, count, 1,
                             Expressions::kWorkgroupSize, 1, 1, 0, nullptr, arguments, nullptr));
  const std::vector<char> bytes = results.read_values();
  std::ofstream("results", std::ios::binary).write(bytes.data(), bytes.size());
}

// Writes out, as assembly, the kernels that the file "trace" knows only by their address.
inline void dump_unnamed_kernels() {
  std::set<unsigned long> addresses;
  std::ifstream trace("trace");
  for (std::string word; trace >> word;) {
    if (word.rfind("kernel=0x", 0) == 0) addresses.insert(std::stoul(word.substr(7), nullptr, 16));
  }
  std::ofstream assembly("unnamed.s");
  for (const unsigned long address : addresses) {
    // Up to s_endpgm, in its two encodings.
    for (const auto* word = reinterpret_cast<const unsigned*>(address);
         *word != 0xbf810000 && *word != 0xbfb00000; ++word) {
      assembly << ".long " << *word << '\n';
    }
  }
}

}  // namespace kfdsim::test
