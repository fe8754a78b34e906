// Configs and captures that kfdsim 0.1.0 saved must still give the KFD topology that it generated.
//
// That release wrote every file in version_0_1_0/, from this project's presets: the inputs with
// `capture` and `import`, and each expected listing with `generate` and kListTopology. Never
// regenerate them with a later version.
#include <format>

#include "common/files.h"
#include "common/tree_writer.h"
#include "generator/generator.h"
#include "generator/load/config.h"
#include "generator/load/resolve.h"
#include "generator/machine/host.h"
#include "tests/support/support.h"
#include "validators/import/import.h"
#include "validators/read_dump.h"

namespace kfdsim {
namespace {

// Prints every path below the current directory, then every file's content.
constexpr std::string_view kListTopology =
    "{ find . | LC_ALL=C sort; find . -type f | LC_ALL=C sort | xargs tail -n +1; }";

// The fixtures were written on a host without DRM devices, which would shift the render minors.
HostFacts probe_host_without_devices() {
  HostFacts facts = probe_host();
  facts.drm_minors.clear();
  facts.pci_functions.clear();
  return facts;
}

TEST(Compatibility, FilesOfTheFirstReleaseGiveTheSameKfdTopology) {
  const std::string fixtures = KFDSIM_SOURCE_DIR "/tests/validators/version_0_1_0/";
  const HostFacts facts = probe_host_without_devices();
  for (const auto& [input, expected] : {std::pair{"machine.yaml", "machine.yaml.topology.xz"},
                                        {"machine.json", "machine.json.topology.xz"},
                                        {"machine.bin", "machine.bin.topology.xz"},
                                        {"machine.capture.gz", "machine.capture.topology.xz"}}) {
    const std::string path = fixtures + input;
    const std::string bytes = read_file(path);
    const std::optional<Dump> dump = read_dump(path, bytes);
    Value config =
        expand_config(dump ? import_dump(*dump, facts).config : parse_config(bytes, path));
    const test::TempDir directory("/dev/shm");
    write_tree(directory / "tree", generate_tree(resolve_machine(config, facts)));
    const test::ProcessResult result =
        test::run_shell(std::format("cd {}/{} && {} | diff <(xz -dc {}) -", directory / "tree",
                                    kTopologyPath, kListTopology, fixtures + expected));
    EXPECT_EQ(result.status, 0) << input << "\n" << result;
  }
}

}  // namespace
}  // namespace kfdsim
