// Prints "NAME SIZE NATIVE_SECONDS GPU_SECONDS" for each computation whose name has the argument in
// it; or, for "memory", the simulator's peak memory in MiB.
#include "bench/programs/workloads.h"

#include <hip/hip_cooperative_groups.h>
#include <sys/resource.h>

#include <cstring>
#include <fstream>

namespace kfdsim::test {
namespace {

template <typename Work>
double measure_seconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double get_median(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

// Each side runs a few times in a row, as in a real program, and the sides alternate.
void measure_benchmark(const Benchmark& benchmark, bool large) {
  const Workload work = benchmark.make(large ? benchmark.large : benchmark.small);
  std::vector<double> native, gpu;
  for (int round = 0; round < 3; ++round) {
    const int runs = large ? 2 : 7;
    for (int run = 0; run < runs; ++run) native.push_back(measure_seconds(work.native));
    for (int run = 0; run < runs; ++run) {
      gpu.push_back(measure_seconds([&] {
        work.launch();
        CALL(hipDeviceSynchronize());
      }));
    }
  }
  CHECK(work.do_results_match());
  std::printf("%s %s %g %g\n", benchmark.name, large ? "large" : "small", get_median(native),
              get_median(gpu));
}

// Every register and all of LDS of every CU, in use at once.
__global__ void __launch_bounds__(kWorkgroupSize) occupy_all_resources(unsigned* out) {
  constexpr unsigned kRegisters = 48;
  __shared__ volatile unsigned words[2048];
  unsigned values[kRegisters];
  for (unsigned i = threadIdx.x; i < 2048; i += kWorkgroupSize) words[i] = i;
#pragma unroll
  for (unsigned& value : values) value = words[threadIdx.x];
  cooperative_groups::this_grid().sync();
#pragma unroll
  for (const unsigned value : values) words[threadIdx.x] = value;
  *out = words[0];
}

double get_peak_rss_mib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss / 1024.0;
}

double get_rss_mib() {
  long pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages / 256.0;
}

void measure_memory() {
  const DeviceArray<unsigned> out(1);
  unsigned* pointer = out.get_data();
  void* arguments[] = {&pointer};
  int per_cu = 0, cus = 0;
  CALL(hipOccupancyMaxActiveBlocksPerMultiprocessor(&per_cu, occupy_all_resources, kWorkgroupSize,
                                                    0));
  CALL(hipDeviceGetAttribute(&cus, hipDeviceAttributeMultiprocessorCount, 0));
  const double before = get_rss_mib();
  CALL(hipLaunchCooperativeKernel(occupy_all_resources, per_cu * cus, kWorkgroupSize, arguments, 0,
                                  nullptr));
  CALL(hipDeviceSynchronize());
  std::printf("%g %d\n", get_peak_rss_mib() - before, per_cu * cus);
}

}  // namespace
}  // namespace kfdsim::test

int main(int argc, char** argv) {
  using namespace kfdsim::test;
  const char* name_filter = argc > 1 ? argv[1] : "";
  if (std::getenv("SLEEP_WHILE_WAITING") != nullptr)
    CALL(hipSetDeviceFlags(hipDeviceScheduleBlockingSync));
  if (std::strcmp(name_filter, "memory") == 0) measure_memory();
  for (const Benchmark& benchmark : kBenchmarks) {
    if (std::strstr(benchmark.name, name_filter) == nullptr) continue;
    measure_benchmark(benchmark, false);
    measure_benchmark(benchmark, true);
  }
}
