#include <cstring>
#include <filesystem>
#include <format>
#include <set>

#include "common/files.h"
#include "common/text.h"
#include "generator/catalog/catalog.h"
#include "generator/generator.h"
#include "generator/load/config.h"
#include "generator/load/edit.h"
#include "generator/load/resolve.h"
#include "generator/machine/host.h"
#include "generator/machine/pci_address.h"
#include "tests/support/support.h"

namespace kfdsim {
namespace {

using test::find_shared_path;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// A machine and its tree, with one configured CPU node so that node numbers do not depend on the
// host.
struct GeneratedMachine {
  explicit GeneratedMachine(const std::string& name, std::vector<std::string> settings = {}) {
    settings.insert(settings.begin(), "host.cpu_nodes=[{}]");
    machine = load_machine(name, settings);
    tree = generate_tree(machine);
  }

  std::string read_text(const std::string& path) const {
    const Tree* file = tree.follow_links(path);
    return file != nullptr ? std::string(trim_whitespace(file->content)) : "(absent)";
  }
  static std::string get_node_path(int id, std::string_view file) {
    return std::format("sys/class/kfd/kfd/topology/nodes/{}/{}", id, file);
  }
  std::string get_card_path(size_t index, std::string_view file) const {
    return std::format("sys/class/drm/card{}/device/{}", machine.cards[index]->drm_card, file);
  }
  std::optional<uint64_t> read_property(const std::string& path, const std::string& name) const {
    return parse_property(read_text(path), name);
  }
  static std::optional<uint64_t> parse_property(std::string_view text, std::string_view name) {
    for (const std::string_view line : split_tokens(text, "\n")) {
      if (split_tokens(line)[0] == name) return parse_number(split_tokens(line)[1]);
    }
    return std::nullopt;
  }
  std::vector<std::string> list_names(const std::string& path) const {
    std::vector<std::string> all;
    for (const auto& [name, child] : tree.follow_links(path)->children) all.push_back(name);
    return all;
  }

  Machine machine;
  Tree tree;
};

TEST(Kfd, CapabilityWordsAndSaveAreasEqualEveryCapturedNode) {
  KFDSIM_REQUIRE(find_shared_path());
  // The board's inputs: silicon revision, RAS and the driver. Firmware comes from the capture.
  const std::map<std::string, std::vector<std::string>> boards = {
      {"gfx1033-vangogh-1", {"vangogh", "profile=6.12"}},
      {"gfx1100-rx7900xtx-1", {"rx7900xtx", "profile=6.12", "precise_memory_on_rdna=true"}},
      {"gfx1103-phoenix-1", {"phoenix", "revision_id=9"}},
      {"gfx1200-rx9060xt-1", {"rx9060xt", "profile=7.2"}},
      {"gfx1201-rx9070xt-1", {"rx9070xt", "profile=7.2", "revision_id=0"}},
      {"gfx900-vega10-1", {"mi25", "profile=2018"}},
      {"gfx906-radeonvii-1", {"1002:66af", "profile=7.2", "memory_ecc=false"}},
      {"gfx908-mi100-1", {"mi100", "profile=6.12"}},
      {"gfx90a-mi210-1", {"mi210", "profile=6.12"}},
      {"gfx942-mi300x-cpx-1", {"mi300x", "compute_partition=cpx"}},
      {"gfx942-mi300x-spx-1", {"mi300x"}},
      {"gfx942-mi300x-spx-2", {"mi300x", "profile=6.12"}},
      {"gfx942-mi308x-cpx-1", {"mi308x", "profile=6.12", "compute_partition=cpx"}},
      {"gfx950-mi350x-1", {"mi350x"}}};
  size_t compared = 0;
  for (const auto& file : std::filesystem::directory_iterator(find_shared_path("hardware/nodes"))) {
    const std::string captured = read_file(file.path());
    const auto board = boards.find(file.path().stem());
    if (board == boards.end()) continue;
    std::vector<std::string> settings(board->second.begin() + 1, board->second.end());
    settings.push_back(
        std::format("fw_version={}", *GeneratedMachine::parse_property(captured, "fw_version")));
    const GeneratedMachine generated(board->second[0], settings);
    for (const char* key :
         {"capability", "capability2", "debug_prop", "cwsr_size", "ctl_stack_size", "num_gws"}) {
      if (!GeneratedMachine::parse_property(captured, key)) continue;
      EXPECT_EQ(generated.read_property(GeneratedMachine::get_node_path(1, "properties"), key),
                GeneratedMachine::parse_property(captured, key))
          << file << key;
    }
    ++compared;
  }
  EXPECT_EQ(compared, boards.size());
}

TEST(Kfd, CapabilityFollowsTheTargetWhereNoCaptureExists) {
  const auto read_gpu_property = [](const char* name, const char* key) {
    return GeneratedMachine(name).read_property(GeneratedMachine::get_node_path(1, "properties"),
                                                key);
  };
  EXPECT_EQ(read_gpu_property("hawaii", "capability"), 0x280U);
  EXPECT_EQ(read_gpu_property("tonga", "capability"), 0x4280U);
  EXPECT_EQ(read_gpu_property("fiji", "capability"), 0x1280U);
  EXPECT_EQ(read_gpu_property("fiji", "debug_prop"), 0U);
  EXPECT_EQ(read_gpu_property("gfx1250", "capability"), 0xE807A280U);
  EXPECT_EQ(read_gpu_property("gfx1250", "capability2"), 3U);
  EXPECT_EQ(GeneratedMachine("mi210", {"capability=5"}).machine.cards[0]->capability, 5U);
  EXPECT_EQ(GeneratedMachine("mi210", {"capability=0"}).machine.cards[0]->capability, 0x2C77A280U);
}

TEST(Kfd, GpuIdIsTheHashThatRealMachinesShow) {
  EXPECT_EQ(GeneratedMachine(
                "mi308x", {"pci_address=0a:00.0", "compute_partition=cpx", "memory_partition=nps4"})
                .read_text(GeneratedMachine::get_node_path(1, "gpu_id")),
            "24248");
  EXPECT_EQ(GeneratedMachine("phoenix", {"pci_address=64:00.0"})
                .read_text(GeneratedMachine::get_node_path(1, "gpu_id")),
            "35218");
  EXPECT_EQ(GeneratedMachine("mi25", {"pci_address=19:00.0", "profile=2018"})
                .read_text(GeneratedMachine::get_node_path(1, "gpu_id")),
            "13261");
}

TEST(Kfd, CacheCountsAreThoseOfRealGpus) {
  for (const auto& [name, count] : {std::pair{"mi300x", 626U},
                                    {"mi210", 217U},
                                    {"mi100", 217U},
                                    {"rx7900xtx", 206U},
                                    {"rx9070xt", 138U}}) {
    const GeneratedMachine generated(name);
    EXPECT_EQ(
        generated.read_property(GeneratedMachine::get_node_path(1, "properties"), "caches_count"),
        count)
        << name;
    EXPECT_EQ(generated.list_names(GeneratedMachine::get_node_path(1, "caches")).size(), count)
        << name;
  }
}

TEST(Kfd, EightInstinctGpusFormOneHiveWithAnEngineForEachPeer) {
  const GeneratedMachine generated("mi300x", {"num_gpus=8"});
  std::set<uint64_t> masks;
  for (int link = 1; link < 8; ++link) {
    const std::string path =
        GeneratedMachine::get_node_path(1, std::format("io_links/{}/properties", link));
    EXPECT_EQ(generated.read_property(path, "type"), 11U);
    masks.insert(*generated.read_property(path, "recommended_sdma_engine_id_mask"));
  }
  EXPECT_EQ(masks.size(), 7U);
  EXPECT_EQ(generated.read_text(generated.get_card_path(7, "xgmi_hive_info/xgmi_hive_id")),
            std::to_string(generated.machine.nodes[0]->hive_id));
  EXPECT_EQ(
      GeneratedMachine("rx7900xtx", {"num_gpus=2"})
          .read_property(GeneratedMachine::get_node_path(1, "p2p_links/0/properties"), "weight"),
      40U);
}

TEST(Kfd, OlderDriversLackLaterKeys) {
  EXPECT_THAT(
      GeneratedMachine("mi100", {"profile=5.10"})
          .read_text(GeneratedMachine::get_node_path(0, "properties")),
      AllOf(HasSubstr("num_cp_queues 0\nunique_id 0\n"), Not(HasSubstr("gfx_target_version"))));
  EXPECT_THAT(GeneratedMachine("mi100", {"profile=5.10"})
                  .list_names(GeneratedMachine::get_node_path(1, "")),
              Not(Contains("p2p_links")));
  EXPECT_EQ(GeneratedMachine("mi100", {"profile=dkms"}).read_text("sys/module/amdgpu/version"),
            "6.16.13");
}

TEST(Kfd, RepartitioningAppendsNodesAndIncrementsGenerationId) {
  const GeneratedMachine before("mi300x", {"num_gpus=2", "profile=6.12"});
  const Machine after =
      change_machine(before.machine, std::vector{parse_setting("gpus[0].compute_partition=cpx")});
  ASSERT_EQ(after.nodes.size(), 9U);
  EXPECT_EQ(after.nodes[0]->gpu_id, before.machine.nodes[1]->gpu_id);
  EXPECT_EQ(after.nodes[1]->simd_id_base, before.machine.nodes[1]->simd_id_base + 40);
  EXPECT_EQ(after.host->generation_id, 3U + 1 + 8);
}

TEST(Kfd, EachNodeHasTheWaveCountOfItsSaveArea) {
  // 40 waves a CU up to 512 an engine on gfx9, 32 a CU on RDNA, 64 a CU on gfx1250.
  EXPECT_EQ(GeneratedMachine("mi210").machine.nodes[0]->save_area_wave_count, 8U * 512);
  EXPECT_EQ(
      GeneratedMachine("mi300x", {"compute_partition=cpx"}).machine.nodes[7]->save_area_wave_count,
      38U * 40);
  EXPECT_EQ(GeneratedMachine("rx7900xtx").machine.nodes[0]->save_area_wave_count, 96U * 32);
  EXPECT_EQ(GeneratedMachine("gfx1250").machine.nodes[0]->save_area_wave_count, 32U * 64);
}

TEST(Drm, AvailableMemoryPartitionIncludesTheCurrentMode) {
  const auto list_modes = [](const char* name, std::vector<std::string> settings = {}) {
    const GeneratedMachine generated(name, std::move(settings));
    return generated.read_text(generated.get_card_path(0, "available_memory_partition"));
  };
  EXPECT_EQ(list_modes("mi300x"), "NPS1, NPS4");
  EXPECT_EQ(list_modes("mi350x"), "NPS1, NPS2");
  EXPECT_EQ(list_modes("mi300a"), "NPS1");
  EXPECT_EQ(list_modes("mi300x", {"compute_partition=dpx", "memory_partition=nps2"}),
            "NPS1, NPS2, NPS4");
}

TEST(Pci, DefaultNumbersAvoidTheHosts) {
  HostFacts facts = probe_host();
  facts.pci_functions = {PciAddress::parse_text("0000:05:00.0")->to_packed()};
  facts.drm_minors = {0, 128};
  facts.hwmon_indices = {0};
  Value config = load_config("mi210");
  const Machine machine = resolve_machine(config, facts);
  EXPECT_EQ(machine.cards[0]->pci_address, "0000:25:00.0");
  EXPECT_EQ(machine.cards[0]->drm_card, 1U);
  EXPECT_EQ(machine.cards[0]->drm_render_minor, 129U);
  EXPECT_EQ(machine.cards[0]->hwmon_index, 1U);
}

TEST(Pci, GeneratedBridgesAvoidTheHostsFunctions) {
  const HostFacts facts = probe_host();
  const GeneratedMachine generated("mi300x", {"num_gpus=16"});
  const std::vector<std::string> names = generated.list_names("sys/bus/pci/devices");
  for (const std::string& name : names) {
    EXPECT_THAT(facts.pci_functions, Not(Contains(PciAddress::parse_text(name)->to_packed())));
  }
  EXPECT_EQ(names.size(), 16U * 4);
}

TEST(Pci, EverySymlinkResolves) {
  const GeneratedMachine generated(
      "sixty-three", {"gpus[1].pci_address=0001:01:00.0", "gpus[2].pci_address=0001:02:00.0",
                      "gpus[3].pci_address=00:1e.0"});
  generated.tree.visit_entries([&](const std::string& path, const Tree& entry) {
    // A CPU's directory is the host's.
    if (entry.kind != Tree::Kind::link || path.starts_with("sys/devices/system/node")) return;
    EXPECT_NE(generated.tree.follow_links(path), nullptr) << path;
  });
}

TEST(Drm, GeneratesOnlyFilesThatTheRealCardHas) {
  KFDSIM_REQUIRE(find_shared_path());
  // These snapshots lack only links and the listed files, which their capture tool omitted.
  const std::tuple<const char*, const char*, std::set<std::string>> snapshots[] = {
      {"phoenix", "phoenix", {"resource"}},
      {"rx6900xt", "rx6900xt", {"device", "resource"}},
      {"1002:687f:c3", "vega56", {"config", "unique_id"}}};
  for (const auto& [name, snapshot, omitted] : snapshots) {
    const std::string listing =
        test::run_shell(
            std::format("tar tf {}/{}.tar.gz | sed -E 's,.*/device/,,; s/hwmon[0-9]+/hwmon0/'",
                        find_shared_path("hardware/drm"), snapshot))
            .out;
    const auto real = split_tokens(listing);
    const GeneratedMachine generated(name, {"hwmon_index=0"});
    generated.tree.follow_links(generated.get_card_path(0, ""))
        ->visit_entries([&, skipped = omitted](const std::string& path, const Tree& entry) {
          const bool by_kernel_age = path.starts_with("fw_version") ||
                                     path.starts_with("ip_discovery") ||
                                     path.find("/power/") != std::string::npos;
          if (!entry.is_file() || path.starts_with("drm/") || by_kernel_age ||
              skipped.contains(path))
            return;
          EXPECT_TRUE(std::ranges::count(real, path) != 0)
              << generated.machine.cards[0]->asic << " " << path;
        });
  }
}

TEST(Drm, GpuMetricsHaveTheDriversSizeAndCarryTheSensors) {
  // sizeof(struct gpu_metrics_vX_Y), and the offset of average_gfx_activity.
  const std::tuple<const char*, size_t, size_t> layouts[] = {
      {"1.0", 80, 28},  {"1.1", 96, 16},  {"1.2", 104, 16}, {"1.3", 120, 16},
      {"1.4", 288, 12}, {"1.5", 360, 12}, {"2.0", 120, 40}, {"2.1", 120, 28},
      {"2.2", 128, 28}, {"2.3", 152, 28}, {"2.4", 168, 28}, {"3.0", 264, 42}};
  for (const auto& [version, size, activity] : layouts) {
    const GeneratedMachine generated(
        "mi210", {std::format("gpu_metrics_version={}", version), "gpu_busy_percent=37"});
    const std::string bytes =
        generated.tree.follow_links(generated.get_card_path(0, "gpu_metrics"))->content;
    const auto u16 = [&](size_t at) {
      return static_cast<uint8_t>(bytes[at]) | static_cast<uint8_t>(bytes[at + 1]) << 8;
    };
    EXPECT_EQ(bytes.size(), size) << version;
    EXPECT_EQ(std::format("{} {:d}.{:d}", u16(0), bytes[2], bytes[3]),
              std::format("{} {}", size, version));
    EXPECT_EQ(u16(activity), version[0] == '2' ? 3700 : 37) << version;
  }
}

TEST(Overrides, ReplaceRemoveAndFailFilesThroughLinks) {
  const GeneratedMachine generated(
      "mi210", {"files[]={path: /sys/class/kfd/kfd/topology/generation_id, content: \"7\\n\"}",
                "gpus[0].files=[{path: vbios_version, absent: true}, {path: vendor, read_error: "
                "EIO}, {path: a/b, content_hex: 6869, mode: 600}]"});
  EXPECT_EQ(generated.read_text(std::format("{}/generation_id", kTopologyPath)), "7");
  EXPECT_EQ(generated.read_text(generated.get_card_path(0, "vbios_version")), "(absent)");
  EXPECT_EQ(generated.tree.follow_links(generated.get_card_path(0, "vendor"))->faults,
            Faults{.read = EIO});
  EXPECT_EQ(generated.read_text(generated.get_card_path(0, "a/b")), "hi");
  EXPECT_EQ(generated.tree.follow_links(generated.get_card_path(0, "a/b"))->mode, 0600);
}

TEST(Catalog, FindsAGpuByAnyOfItsNames) {
  for (const char* name : {"rx7900xtx", "RX-7900-XTX", "AMD Radeon RX 7900 XTX", "gfx1100",
                           "GFX1100", "navi31", "Plum Bonito", "1002:744c", "1002:744C:c8"}) {
    EXPECT_EQ(load_machine(name).cards[0]->marketing_name, "AMD Radeon RX 7900 XTX") << name;
  }
  EXPECT_EQ(load_machine("1002:744c:cc").nodes[0]->cu_count, 84U);
  EXPECT_THAT(test::run_shell("kfdsim list 7900 gre").out,
              AllOf(HasSubstr("1002:744c:ce"), HasSubstr("database"), Not(HasSubstr("XTX"))));
  EXPECT_THAT(test::run_shell("kfdsim list mi300y").err, HasSubstr("did you mean"));
}

TEST(Catalog, HasEveryAsicOfTheVendorsTables) {
  KFDSIM_REQUIRE(find_shared_path());
  const std::string cards = read_file(find_shared_path("hardware/cards.csv"));
  const auto lines = split_tokens(cards, "\r\n");
  for (const std::string_view line : std::span(lines).subspan(1)) {
    const auto cells = split_csv(line);
    EXPECT_TRUE(find_product(*parse_number(cells[0]), std::nullopt)) << line;
    EXPECT_TRUE(find_catalog_config(cells[4])) << line;
  }
  for (const char* name : {"spectre", "spooky", "iceland", "ellesmere", "baffin", "vega10_hbcc",
                           "gfx909", "gfx908", "gfx1250"}) {
    EXPECT_TRUE(find_catalog_config(name)) << name;
  }
}

TEST(Catalog, GpusWithoutKfdSupportAppearInDrmOnly) {
  for (const char* name : {"tahiti", "bonaire", "kalindi", "iceland", "stoney"}) {
    const GeneratedMachine generated(name);
    EXPECT_TRUE(generated.machine.nodes.empty()) << name;
    EXPECT_EQ(generated.read_text(generated.get_card_path(0, "vendor")), "0x1002") << name;
  }
}

TEST(Scenario, XcpDotNames) {
  const GeneratedMachine generated("xcp-dot-names");
  EXPECT_EQ(generated.machine.nodes.size(), 64U);
  EXPECT_THAT(generated.list_names("sys/devices/platform"),
              AllOf(Contains("amdgpu_xcp.55"), Not(Contains("amdgpu_xcp_0"))));
  EXPECT_THAT(generated.list_names("sys/module/amdgpu"),
              AllOf(Contains("srcversion"), Not(Contains("version"))));
}

TEST(Scenario, PerPartitionIds) {
  const GeneratedMachine generated("per-partition-ids");
  std::set<uint64_t> ids;
  for (int node = 1; node <= 16; ++node)
    ids.insert(
        *generated.read_property(GeneratedMachine::get_node_path(node, "properties"), "unique_id"));
  EXPECT_EQ(ids.size(), 16U);
}

TEST(Scenario, PhantomFunctions) {
  const GeneratedMachine generated("phantom-functions");
  EXPECT_EQ(
      generated.read_property(GeneratedMachine::get_node_path(3, "properties"), "location_id"),
      0x202U);
  EXPECT_EQ(generated.read_property(GeneratedMachine::get_node_path(3, "properties"), "domain"),
            1U);
  EXPECT_THAT(generated.list_names("sys/bus/pci/devices"),
              AllOf(Contains("0001:02:00.0"), Not(Contains("0001:02:00.2"))));
}

TEST(Scenario, UnusedRenderNodes) {
  const GeneratedMachine generated("unused-render-nodes");
  std::vector<int> errors;
  errors.reserve(generated.machine.drm_devices.size());
  for (const auto& drm : generated.machine.drm_devices)
    errors.push_back(
        generated.tree.find(std::format("dev/dri/renderD{}", drm->render_minor))->faults.open);
  EXPECT_THAT(errors, ElementsAre(0, ENOENT, ENOENT, ENOENT, ENOENT, ENOENT, ENOENT, ENOENT));
}

TEST(Scenario, SixtyThree) {
  const GeneratedMachine generated("sixty-three");
  EXPECT_EQ(generated.list_names("sys/class/kfd/kfd/topology/nodes").size(), 1U + 63);
  EXPECT_EQ(generated.read_text("sys/class/drm/card0/device/vendor"), "0x1a03");
}

TEST(Scenario, SparseCards) {
  const GeneratedMachine generated("sparse-cards");
  std::vector<uint32_t> numbers;
  numbers.reserve(generated.machine.cards.size());
  for (const auto& card : generated.machine.cards) numbers.push_back(card->drm_card);
  EXPECT_THAT(numbers, ElementsAre(1, 9, 17, 25, 33, 41, 49, 57));
}

TEST(Scenario, Reordered) {
  const GeneratedMachine generated("reordered");
  EXPECT_GT(
      generated.read_property(GeneratedMachine::get_node_path(1, "properties"), "location_id"),
      generated.read_property(GeneratedMachine::get_node_path(2, "properties"), "location_id"));
}

TEST(Scenario, IgpuAndDgpu) {
  const GeneratedMachine generated("igpu-and-dgpu");
  EXPECT_EQ(generated.read_property(GeneratedMachine::get_node_path(1, "properties"),
                                    "gfx_target_version"),
            110000U);
  EXPECT_EQ(generated.read_property(GeneratedMachine::get_node_path(2, "properties"),
                                    "gfx_target_version"),
            100306U);
  EXPECT_LT(generated.read_property(GeneratedMachine::get_node_path(2, "mem_banks/0/properties"),
                                    "size_in_bytes"),
            1U << 30);
}

TEST(Scenario, ApuCarveOut) {
  const GeneratedMachine generated("apu-carve-out");
  EXPECT_EQ(generated.read_text(generated.get_card_path(0, "mem_info_vram_total")), "536870912");
  EXPECT_EQ(generated.read_text(generated.get_card_path(0, "mem_info_gtt_total")), "118111600640");
  EXPECT_EQ(generated.read_property(GeneratedMachine::get_node_path(1, "mem_banks/0/properties"),
                                    "size_in_bytes"),
            118111600640U);
}

TEST(Scenario, HiddenPeers) {
  const GeneratedMachine generated("hidden-peers");
  EXPECT_EQ(generated.tree.follow_links(GeneratedMachine::get_node_path(1, "properties"))->faults,
            Faults{.read = EPERM});
  EXPECT_EQ(generated.tree.follow_links(GeneratedMachine::get_node_path(2, "properties"))->faults,
            Faults{});
  EXPECT_EQ(generated.tree.find(
                std::format("dev/dri/renderD{}", generated.machine.nodes[0]->render_minor)),
            nullptr);
}

TEST(Scenario, NoRenderGroup) {
  const GeneratedMachine generated("no-render-group");
  EXPECT_EQ(generated.tree.find("dev/kfd")->faults.open, EACCES);
  EXPECT_EQ(generated.tree.follow_links(GeneratedMachine::get_node_path(1, "properties"))->faults,
            Faults{});
}

TEST(Scenario, VirtualFunction) {
  const GeneratedMachine generated("virtual-function");
  EXPECT_EQ(generated.read_text(generated.get_card_path(7, "device")), "0x74b5");
  EXPECT_EQ(generated.read_text(generated.get_card_path(7, "product_name")), "(absent)");
  EXPECT_EQ(generated.tree.find("sys/devices/platform"), nullptr);
  EXPECT_EQ(generated.machine.cards[7]->drm_card, generated.machine.cards[0]->drm_card + 7);
}

TEST(Scenario, Suspended) {
  const GeneratedMachine generated("suspended");
  EXPECT_EQ(generated.read_text(generated.get_card_path(0, "power/runtime_status")), "suspended");
  EXPECT_EQ(
      generated.tree.follow_links(generated.get_card_path(0, "gpu_busy_percent"))->faults.read,
      EBUSY);
  EXPECT_EQ(
      generated.tree.follow_links(generated.get_card_path(0, "mem_info_vram_used"))->faults.read,
      0);
}

TEST(Scenario, Unplugged) {
  const GeneratedMachine generated("unplugged");
  EXPECT_EQ(generated.machine.nodes.size(), 1U);
  EXPECT_EQ(generated.read_text(generated.get_card_path(1, "vendor")), "(absent)");
  EXPECT_EQ(generated.tree.find("dev/kfd")->faults.open, EINVAL);
}

TEST(Scenario, BuiltInDriver) {
  const GeneratedMachine generated("built-in-driver");
  EXPECT_THAT(generated.list_names("sys/module/amdgpu"),
              AllOf(Contains("parameters"), Not(Contains("initstate"))));
  EXPECT_THAT(generated.read_text("proc/modules"), Not(HasSubstr("amdgpu ")));
}

}  // namespace
}  // namespace kfdsim
