// Runs the scenarios of programs/sim_scenarios.cpp, each in its own process.
#include <filesystem>
#include <format>

#include "sim/support/userfault_file.h"
#include "tests/sim/harness.h"

namespace kfdsim::test {
namespace {

ProcessResult run_scenario(std::string_view scenario, std::string_view environment = "") {
  const ProcessResult result =
      run_shell(std::format("{} {} {}", environment, KFDSIM_SCENARIOS_PROGRAM, scenario));
  EXPECT_EQ(result.status, 0) << scenario << '\n' << result;
  return result;
}

// ThreadSanitizer must see every mmap() and munmap(), and the wrappers make those system calls
// directly.
#ifndef __SANITIZE_THREAD__
struct PreloadedLibrary : testing::Test {
  // The library comes before AddressSanitizer's runtime, so that its wrappers are called first.
  ProcessResult run_preloaded(std::string_view scenario) const {
    return run_scenario(scenario,
                        std::format("ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD={0} "
                                    "KFDSIM_STATE={1} KFDSIM_TREE={1}/tree KFDSIM_REDIRECT=1",
                                    KFDSIM_PRELOAD_LIBRARY, machine.directory.path()));
  }

  TestMachine machine;
};

TEST_F(PreloadedLibrary, WrappersRedirectPathsAndPresentDevices) {
  machine.directory.write("tree/sys/devices/gpu/vendor", "0x1002\n");
  std::filesystem::create_directory(machine.directory / "tree/sys/class");
  std::filesystem::create_symlink("../devices/gpu", machine.directory / "tree/sys/class/gpu");
  EXPECT_EQ(run_preloaded("path_wrappers").err, "");
}

TEST_F(PreloadedLibrary, ADmabufCarriesItsSizeAndMetadataToAnotherProcess) {
  EXPECT_EQ(run_preloaded("dmabuf_in_child").err, "");
}

TEST_F(PreloadedLibrary, UnmappingThroughLibcEndsGpuAccess) {
  for (const char* prefix :
       {"svm", "user_pointer", "deny_userfaultfd svm", "deny_userfaultfd user_pointer"}) {
    for (const char* operation : {"munmap", "shrink", "move", "grow", "map_fixed"})
      run_preloaded(std::format("{}_{}", prefix, operation));
  }
}

TEST_F(PreloadedLibrary, UnmappingThatBypassesTheWrappersEndsGpuAccess) {
  if (!sim::open_userfault_file(sim::userfault::kUnmapEvents)) GTEST_SKIP() << "needs userfaultfd";
  for (const char* scenario :
       {"svm_free", "svm_syscall", "user_pointer_free", "user_pointer_syscall"})
    EXPECT_THAT(run_preloaded(scenario).err, testing::HasSubstr("memory fault")) << scenario;
}

TEST_F(PreloadedLibrary, UnmappingNeverAffectsALaterMappingAtTheSameAddress) {
  EXPECT_EQ(run_preloaded("concurrent_unmapping").err, "");
  EXPECT_EQ(run_preloaded("deny_userfaultfd concurrent_unmapping").err, "");
}
#endif

constexpr std::string_view kOutOfMemoryMessage = "the simulator failed on the host: out of memory";

TEST(HostFailures, AnyFailedAllocationOnTheQueueThreadIsAQueueError) {
  EXPECT_THAT(run_scenario("queue_thread_allocation_failures").err,
              testing::HasSubstr(kOutOfMemoryMessage));
}

TEST(HostFailures, AnyFailedAllocationOnAWorkerIsAQueueError) {
  EXPECT_THAT(run_scenario("worker_allocation_failures", "KFDSIM_THREADS=4").err,
              testing::HasSubstr(kOutOfMemoryMessage));
}

// The sanitizers cannot run under an address space limit.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST(HostFailures, ExceedingTheAddressSpaceLimitIsAQueueError) {
  EXPECT_THAT(run_scenario("address_space_limit").err, testing::HasSubstr(kOutOfMemoryMessage));
}
#endif

TEST(Reports, ALongKernelNameIsCompleteInEveryOutput) {
  const TempDir directory;
  const std::string name(4000, 'k'), trace = directory / "trace",
                                     counters = directory.write("counters", "");
  const ProcessResult result = run_scenario(
      "long_named_kernel", std::format("KFDSIM_TRACE={} KFDSIM_COUNTERS={}", trace, counters));
  const std::string fault = name + ": memory fault at 0x1230, which is not mapped to this GPU\n";
  EXPECT_THAT(result.err, testing::EndsWith(fault));
  EXPECT_THAT(read_file_or_empty(trace),
              testing::AllOf(testing::HasSubstr(fault),
                             testing::HasSubstr("kernel=" + name + " grid=64x1x1")));
  EXPECT_THAT(read_file_or_empty(counters), testing::HasSubstr('"' + name + "\",1,1,"));
}

TEST(Reports, TraceLinesHaveNoLengthLimitAndDoNotAllocate) {
  const TempDir directory;
  run_scenario("long_trace_line", "KFDSIM_TRACE=" + directory / "trace");
  const std::string trace = read_file_or_empty(directory / "trace");
  EXPECT_TRUE(trace.contains(' ' + std::string(100'000, 't') + " 0xff\n"));
  EXPECT_TRUE(trace.ends_with(" open /dev/kfd = ENOTRECOVERABLE\n"));
}

TEST(Reports, AFullDiskIsReportedOnceForAllProcessesOfARun) {
  const TempDir state;
  const ProcessResult result = run_shell(std::format(
      "export KFDSIM_STATE={0} KFDSIM_TRACE=/dev/full; {1} long_trace_line && {1} long_trace_line",
      state.path(), KFDSIM_SCENARIOS_PROGRAM));
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.err,
            "kfdsim: cannot write the trace file /dev/full: ENOSPC; it will be incomplete\n");
}

TEST(Reports, AFullDiskIsReportedForTheCountersFile) {
  const TempDir state;
  EXPECT_THAT(run_scenario("long_named_kernel",
                           std::format("KFDSIM_STATE={} KFDSIM_COUNTERS=/dev/full", state.path()))
                  .err,
              testing::StartsWith("kfdsim: cannot write the counters file /dev/full: ENOSPC"));
}

TEST(Settings, ValidValuesAreParsed) {
  const ProcessResult result = run_scenario("settings", "KFDSIM_VECTORS=avx2 KFDSIM_THREADS=3");
  EXPECT_EQ(result.out + result.err, "vectors=1 threads=3\n");
}

TEST(Settings, AnInvalidValueIsReportedOnceAndIgnored) {
  for (const char* threads : {"3x", "-1", "1025", "99999999999"}) {
    const ProcessResult result =
        run_scenario("settings", std::format("KFDSIM_VECTORS=sse KFDSIM_THREADS={}", threads));
    EXPECT_EQ(result.out, "vectors=3 threads=0\n");
    EXPECT_EQ(
        result.err,
        std::format(
            "kfdsim: ignoring KFDSIM_THREADS='{}': expected an integer from 1 to 1024, or 0 for "
            "the default\n"
            "kfdsim: ignoring KFDSIM_VECTORS='sse': expected portable, avx2, avx512 or automatic\n",
            threads));
  }
}

}  // namespace
}  // namespace kfdsim::test
