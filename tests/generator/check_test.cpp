// `kfdsim check` on configs that describe implausible hardware.
#include <format>

#include "tests/support/support.h"

namespace kfdsim {
namespace {

TEST(CheckCommand, FindsImplausibleHardware) {
  const char* const new_gpu = "rx7900xtx --set gfx_target_version=gfx1190 --set device_id=0x7abc";
  const std::pair<std::string, const char*> cases[] = {
      {"mi210 --set lds_size_kb=0", "lds_size_in_kb is 0; expected 16 to 2048"},
      {"mi210 --set num_sdma_engines=0", "num_sdma_engines is 0"},
      {"mi210 --set num_cp_queues=0", "num_cp_queues is 0"},
      {"mi210 --set max_engine_clk_fcompute=2", "max_engine_clk_fcompute is 2"},
      {"mi210 --set simd_count=104", "simd_count 104 is only 26 CUs in 112 slots"},
      {"mi300x --set simd_count=288 --partition cpx", "simd_count 36 is only 9 CUs in 40 slots"},
      {"phoenix --set simd_count=12", "it looks like a CU count"},
      {std::format("{} --set simd_count=96", new_gpu), "it looks like a CU count"},
      {"mi210 --set l2_line_size=96", "level 2 cache has cache_line_size 96"},
      {"mi210 --set device_id=0x744c",
       "device_id 0x744c belongs to a gfx1100 (AMD Radeon RX 7900 XTX), but the target is gfx90a"},
      {"mi350x --set gfx_target_version=gfx960", "device_id 0x75a0 belongs to a gfx950"},
      {"mi300x --set power_cap_default_w=7500", "power cap is 7500 W; expected at most 2250 W"},
      {std::format("{} --set power_cap_default_w=2900", new_gpu), "the card has 96 CUs"}};
  for (const auto& [arguments, finding] : cases) {
    const test::ProcessResult result = test::run_shell("kfdsim check " + arguments);
    EXPECT_EQ(result.status, 1) << arguments << result;
    EXPECT_THAT(result.out, testing::HasSubstr(finding)) << arguments;
  }
}

TEST(CheckCommand, ListsWhatItCouldNotCheck) {
  const test::ProcessResult new_gpu =
      test::run_shell("kfdsim check mi350x --set gfx_target_version=gfx960 --set device_id=0x7abc");
  EXPECT_EQ(new_gpu.status, 0) << new_gpu;
  EXPECT_THAT(
      new_gpu.out,
      testing::HasSubstr("Not in the catalog, so not checked: the target of device_id "
                         "0x7abc; the wave size, SIMDs per CU and capability bits of gfx960"));
  EXPECT_THAT(
      test::run_shell(
          "printf 'simd_count 416\\nsimd_per_cu 4\\ndevice_id 29711\\n' | kfdsim check -")
          .out,
      testing::ContainsRegex("Not in the dump, so not checked: DRM files, .*lds_size_in_kb"));
}

TEST(CheckCommand, WritesJunitAndReplacesOnlyItsOwnReport) {
  const test::TempDir directory;
  const auto run_in_directory = [&](std::string_view command) {
    return test::run_shell(std::format("cd {} && {}", directory.path(), command));
  };
  EXPECT_EQ(run_in_directory("kfdsim check mi210 --junit r.xml").status, 0);
  EXPECT_EQ(run_in_directory(
                "kfdsim check mi210 --set lds_size_kb=0 --set device_id=0x7abc --junit r.xml")
                .status,
            1);
  EXPECT_EQ(
      run_in_directory("python3 -c \"import xml.etree.ElementTree as E; "
                       "s = E.parse('r.xml').getroot(); print(s.get('tests'), "
                       "s.get('failures'), s.get('skipped'), [c.tag for t in s for c in t])\"")
          .out,
      "3 1 1 ['failure', 'skipped']\n");
  directory.write("notes.txt", "notes\n");
  run_in_directory("kfdsim diff mi210 mi210 --junit diff.xml");
  for (const char* name : {"notes.txt", "diff.xml"}) {
    const std::string before = test::read_file_or_empty(directory / name);
    const test::ProcessResult result =
        run_in_directory(std::format("kfdsim check mi210 --junit {}", name));
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, testing::HasSubstr("is not a JUnit report of kfdsim check"));
    EXPECT_EQ(test::read_file_or_empty(directory / name), before);
  }
}

}  // namespace
}  // namespace kfdsim
