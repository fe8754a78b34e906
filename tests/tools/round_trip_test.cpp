// Each tool's output for each preset, imported again, has no hardware difference from that preset.
#include <format>

#include "tests/support/support.h"

namespace kfdsim {
namespace {

// Returns "PRESET " for each preset for which `command` prints no line that matches `gpu_pattern`,
// and "PRESET:differs " for each that has a hardware difference after the round trip.
std::string run_round_trips(const std::string& command, const std::string& gpu_pattern) {
  const test::TempDir directory;
  const test::ProcessResult result = test::run_shell(std::format(
      R"(set -eo pipefail; cd {}
for preset in $(kfdsim list --json | jq -r '.[] | select(.kind == "preset") | .name' | sort); do
  kfdsim run $preset -- {} > output 2> /dev/null || true
  if ! grep -qE '{}' output; then
    echo -n "$preset "
    continue
  fi
  kfdsim import output --force -o imported.yaml
  kfdsim diff $preset imported.yaml >&2 || echo -n "$preset:differs "
  kfdsim diff $preset output >&2
done)",
      directory.path(), command, gpu_pattern));
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.err, testing::HasSubstr("No hardware differences"));
  return result.out;
}

TEST(RoundTrip, RocminfoOnRuntime5) {
  KFDSIM_REQUIRE(test::find_program("rocminfo"));
  EXPECT_THAT(run_round_trips("rocminfo", "Device Type: +GPU"),
              testing::Not(testing::ContainsRegex("mi(25|50|100|210|250x?) |rx6900xt|differs")));
}

// This runtime predates gfx950.
TEST(RoundTrip, RocminfoOnRuntime6) {
  const std::string runtime = test::find_conda_environment("rocm-6.3.3");
  KFDSIM_REQUIRE(runtime);
  EXPECT_THAT(run_round_trips(std::format("env LD_LIBRARY_PATH={}/lib rocminfo", runtime),
                              "Device Type: +GPU"),
              testing::MatchesRegex("(mi35[a-z0-9]+ )*"));
}

// This release does not start on gfx942 and gfx950.
TEST(RoundTrip, RocmSmi5) {
  KFDSIM_REQUIRE(test::find_program("rocm-smi"));
  EXPECT_THAT(run_round_trips("rocm-smi -a", "GPU ID"), testing::MatchesRegex("(mi3[a-z0-9]+ )*"));
}

// MI250 and MI250X have the same ids and libdrm name, and rocm-smi prints no CU count.
TEST(RoundTrip, RocmSmi7) {
  const std::string environment = test::find_conda_environment("rocm-smi-7.0.2");
  KFDSIM_REQUIRE(environment);
  EXPECT_EQ(run_round_trips(environment + "/bin/rocm-smi -a --showmeminfo vram", "Device ID"),
            "mi250:differs ");
}

}  // namespace
}  // namespace kfdsim
