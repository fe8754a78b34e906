// Unmodified HIP programs and libraries on simulated machines.
#include <format>

#include "tests/kernels/hip_target.h"

namespace kfdsim::test {
namespace {

using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;

// Returns the standard output of the scenarios.
std::string expect_passes(const HipTarget& target, std::string_view scenarios,
                          std::string_view options = "--gpus 2") {
  const ProcessResult result = target.run_suite(scenarios, ".", options);
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.out,
              EndsWith(std::format("{} ok\n", scenarios.substr(scenarios.rfind(' ') + 1))));
  EXPECT_EQ(result.err, "");
  return result.out;
}

class Hip : public testing::TestWithParam<HipTarget> {
  void SetUp() override { KFDSIM_REQUIRE(GetParam().find_built_program("hip_suite")); }
};
using HipOnOlderGpu = Hip;
using HipTextures = testing::TestWithParam<HipTarget>;

TEST_P(Hip, TheRuntimesOwnKernelsWork) {
  expect_passes(GetParam(), "memset memcpy streams events managed two_gpus grids");
}

TEST_P(Hip, ArithmeticMatchesTheHost) {
  expect_passes(GetParam(), std::string_view(GetParam().gfx) == "gfx1030"
                                ? "math division halves"
                                : "math division halves matrix");
}

TEST_P(Hip, WorkItemsCooperate) {
  expect_passes(GetParam(), "shuffles atomics lds scratch spin wide_words clocks cooperative");
}

TEST_P(Hip, KernelsPrintAndAssert) {
  const std::string printed = expect_passes(GetParam(), "printf");
  EXPECT_THAT(printed, HasSubstr("block 0 says hello 55.50\n"));
  EXPECT_THAT(printed, HasSubstr("block 1 says hello 55.50\n"));
  const ProcessResult failed = GetParam().run_suite("assert");
  EXPECT_NE(failed.status, 0);
  EXPECT_THAT(failed.out + failed.err,
              HasSubstr("Device-side assertion `threadIdx.x < limit' failed"));
  EXPECT_THAT(failed.err, ContainsRegex("s_trap at offset 0x[0-9a-f]+ of "
                                        ".*assert_thread_index_below.*: the kernel raised trap 2"));
}

TEST_P(Hip, AnInvalidAccessNamesKernelInstructionAndAddress) {
  const ProcessResult failed = GetParam().run_suite("fault");
  EXPECT_NE(failed.status, 0);
  EXPECT_THAT(failed.err,
              ContainsRegex("global_load_(dword|b32) at offset 0x[0-9a-f]+ of kernel "
                            "kfdsim::test::scale_and_add.*: memory fault at 0x123456000"));
  EXPECT_THAT(failed.err, HasSubstr("Memory access fault by GPU"));
}

INSTANTIATE_TEST_SUITE_P(, Hip, testing::ValuesIn(kCurrentTargets),
                         testing::PrintToStringParamName());

TEST_P(HipOnOlderGpu, RunsASampleOfTheSuite) {
  expect_passes(GetParam(),
                "memset memcpy managed printf math division halves shuffles atomics scratch");
  if (std::string_view(GetParam().gfx) == "gfx908") expect_passes(GetParam(), "matrix cooperative");
}

constexpr HipTarget kOlderTargets[] = {
    {"gfx803", "gfx803", false}, {"mi25", "gfx900", false}, kMi50, {"mi100", "gfx908", false}};
INSTANTIATE_TEST_SUITE_P(, HipOnOlderGpu, testing::ValuesIn(kOlderTargets),
                         testing::PrintToStringParamName());

TEST(HipMachines, OneProcessRunsKernelsOnCdnaAndRdna) {
  KFDSIM_REQUIRE(kMi300x.find_built_program("hip_suite"));
  const TempDir directory;
  const std::string config =
      directory.write("mixed.yaml", "gpus:\n  - extends: mi300x\n  - extends: rx7900xtx\n");
  EXPECT_THAT(expect_passes({config.c_str(), "", true}, "two_gpus", ""),
              ContainsRegex("gfx942.* and gfx1100"));
}

TEST(HipMachines, EachVectorWidthAndThreadCountPassesTheSuite) {
  KFDSIM_REQUIRE(kMi300x.find_built_program("hip_suite"));
  for (const auto& [width, thread_count] : {std::pair("portable", 1), {"avx2", 5}}) {
    const TempDir directory;
    const ProcessResult result = run_shell(std::format(
        "KFDSIM_VECTORS={} KFDSIM_THREADS={} kfdsim run mi300x --trace {} -- {} memcpy "
        "math division halves matrix shuffles atomics scratch wide_words spin",
        width, thread_count, directory / "trace", kMi300x.find_built_program("hip_suite")));
    EXPECT_THAT(result.out, EndsWith("spin ok\n")) << width << result;
    EXPECT_THAT(read_file_or_empty(directory / "trace"),
                HasSubstr(std::format("kernels vectors={}\n", width)));
  }
}

TEST(TraceWave, PrintsOneWavesInstructionsWithTheirValues) {
  KFDSIM_REQUIRE(kMi210.find_built_program("hip_suite"));
  // There are five dispatches of 24 workgroups. In the second, a workgroup is 5 work-items wide.
  const ProcessResult traced = kMi210.run_suite("grids", ".", "--trace-wave test::record_ids:2");
  EXPECT_EQ(traced.out, "grids ok\n") << traced;
  EXPECT_THAT(traced.err, HasSubstr("wave 0 of workgroup 2 of kfdsim::test::record_ids("));
  EXPECT_THAT(traced.err, ContainsRegex("0x0000 s_load_dword[x0-9]* s[0-9]+=[0-9a-f]+ .* -> s"));
  EXPECT_THAT(traced.err, ContainsRegex("v0=\\[0 1 2 3 4 400 401 [^\n]* exec_lo=ffffffff"));
  size_t end_count = 0;
  for (size_t i = 0; (i = traced.err.find("s_endpgm", i)) != std::string::npos; ++i) ++end_count;
  EXPECT_EQ(end_count, 5U) << "one for each dispatch";

  EXPECT_THAT(kMi210.run_suite("fault", ".", "--trace-wave scale_and_add").err,
              ContainsRegex("global_load_dword [^>\n]*=\\[23456000[^>\n]*\n"));
  EXPECT_THAT(kMi210.run_suite("grids", ".", "--trace-wave record_ids:24").err,
              HasSubstr("no dispatch had a workgroup 24"));
}

TEST_P(HipTextures, MatchTheHost) {
  KFDSIM_REQUIRE(GetParam().find_built_program("textures"));
  const ProcessResult result = run_shell(
      std::format("kfdsim run {} -- {} arrays volume pitched_memory linear_memory surface",
                  GetParam().machine, GetParam().find_built_program("textures")));
  EXPECT_THAT(result.out, EndsWith("surface ok\n")) << result;
  EXPECT_EQ(result.err, "");
}

INSTANTIATE_TEST_SUITE_P(, HipTextures, testing::Values(kMi50, kRx6900xt, kRx7900xtx, kRx9070xt),
                         testing::PrintToStringParamName());

TEST(HipLibraries, RocrandAndRocprimMatchTheHost) {
  KFDSIM_REQUIRE(kMi210.find_built_program("libraries"));
  for (const HipTarget& target : {kMi210, kRx6900xt}) {
    const ProcessResult result =
        run_shell(std::format("kfdsim run {} -- {} random sort scan reduce", target.machine,
                              target.find_built_program("libraries")));
    EXPECT_EQ(result.out, "random ok\nsort ok\nscan ok\nreduce ok\n") << target << result;
  }
}

}  // namespace
}  // namespace kfdsim::test
