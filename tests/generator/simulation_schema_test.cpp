// rocjitsu's schema: its real configs, its topology, its guest, and every one of its fields.
#include <format>
#include <fstream>
#include <regex>
#include <set>

#include "generator/describe/describe.h"
#include "generator/generator.h"
#include "generator/load/config.h"
#include "generator/load/edit.h"
#include "generator/load/resolve.h"
#include "generator/machine/compute_model.h"
#include "generator/machine/host.h"
#include "tests/support/support.h"

namespace kfdsim {
namespace {

using test::find_shared_path;
using test::run_shell;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// Two XCDs of two engines of three CUs. Dispatches take 5 ticks, and memory 2 + 30.
constexpr const char* kSmallGpu = R"(
vm: {arch: cdna3}
topology:
  root:
    name: soc
    type: soc
    children:
    - {name: vram, type: gpu_memory, ports: [{name: cpl, direction: in, protocol: memory_req}]}
    - name: xcd[0:2]
      type: xcd
      children:
      - {name: l2, type: l2_cache, ports: [{name: req, direction: out, protocol: memory_req}]}
      - {name: cp, type: command_processor}
      - name: se[0:2]
        type: shader_engine
        children:
        - {name: "cu[0:3]", type: compute_unit, config: [{key: num_wf_slots, value: "16"}]}
  links:
  - pattern: xcd[i].cp.req_[j*3+k] -> xcd[i].se[j].cu[k].cpl
    for_ranges: &all [{var_name: i, end: 2}, {var_name: j, end: 2}, {var_name: k, end: 3}]
    latency: 5
  - {pattern: "xcd[i].se[j].cu[k].req -> xcd[i].l2.cpl_[j*3+k]", for_ranges: *all, latency: 2}
  - {pattern: "soc.xcd[i].l2.req -> soc.vram.cpl", for_ranges: [{var_name: i, end: 2}], latency: 30}
)";

struct LoadedMachine {
  Value config;
  Machine machine;

  const Card& get_first_card() const { return *machine.cards.at(0); }
  ComputeModel build_model() const { return build_compute_model(machine, config); }
  std::string format_warnings(bool runs_programs = false) const {
    std::string text;
    for (const std::string& line : list_unused_field_warnings(config, runs_programs))
      text += line + "\n";
    return text;
  }
  std::string read_card_file(std::string_view name) const {
    return generate_tree(machine)
        .find(get_card_path(machine, get_first_card()))
        ->find(name)
        ->content;
  }
};

class SimulationSchema : public testing::Test {
 protected:
  static LoadedMachine load_file(const std::string& path,
                                 const std::vector<std::string>& settings = {}) {
    LoadedMachine loaded = {load_config(path)};
    apply_settings(loaded.config, settings);
    loaded.machine = resolve_machine(loaded.config, probe_host());
    return loaded;
  }

  LoadedMachine load_text(std::string_view text,
                          const std::vector<std::string>& settings = {}) const {
    return load_file(directory_.write("machine.yaml", text), settings);
  }

  std::string get_load_error(std::string_view text,
                             const std::vector<std::string>& settings = {}) const {
    try {
      load_text(text, settings).build_model();
    } catch (const Error& error) {
      return error.what();
    }
    return "no error";
  }

  test::ProcessResult run_kfdsim(std::string_view arguments, std::string_view text) const {
    return run_shell(
        std::format("kfdsim {} {}", arguments, directory_.write("machine.yaml", text)));
  }

  static std::string get_real_config_path(std::string_view name) {
    return std::format("{}/{}.json", find_shared_path("rocjitsu-configs"), name);
  }

  test::TempDir directory_;
};

TEST_F(SimulationSchema, RealConfigsGiveTheExpectedGpus) {
  KFDSIM_REQUIRE(find_shared_path());
  struct ExpectedGpus {
    const char* name;
    size_t gpus;
    uint32_t target, xccs, engines, cus;
    const char* reading;
  };
  const ExpectedGpus configs[] = {
      {"gfx1100_w7900", 1, 110000, 1, 6, 96, "the reference meaning"},
      {"gfx1100_w7900_later", 1, 110000, 1, 6, 96, "the later meaning"},
      {"gfx1201_r9700", 1, 120001, 1, 4, 64, "the reference meaning"},
      {"gfx1250_mi455x", 1, 120500, 8, 2, 256, "the later meaning"},
      {"gfx942_cdna3_kmd", 1, 90402, 8, 4, 304, "the later meaning"},
      {"gfx950_mi355x_kmd", 1, 90500, 8, 4, 256, "the later meaning"},
      {"gfx950_mi355x_kmd_2gpu", 2, 90500, 8, 4, 256, "the later meaning"},
      {"guest_gfx950_on_gfx942", 1, 90500, 1, 2, 16, "the reference meaning"}};
  for (const ExpectedGpus& expected : configs) {
    SCOPED_TRACE(expected.name);
    const LoadedMachine loaded = load_file(get_real_config_path(expected.name));
    ASSERT_EQ(loaded.machine.nodes.size(), expected.gpus);
    const Card& card = *loaded.machine.cards.back();
    EXPECT_EQ(card.gfx_target_version, expected.target);
    EXPECT_EQ(card.num_xcc, expected.xccs);
    EXPECT_EQ(card.num_shader_engines, expected.engines);
    EXPECT_EQ(loaded.machine.nodes.back()->cu_count, expected.cus);
    EXPECT_THAT(explain_machine_as_text(loaded.machine, loaded.config),
                HasSubstr(expected.reading));
    const auto run_check = run_shell("kfdsim check " + get_real_config_path(expected.name));
    EXPECT_EQ(run_check.status, 0) << run_check;
    const Machine changed = change_machine(loaded.machine, std::vector{parse_setting("power_w=9")});
    EXPECT_EQ(changed.cards.back()->cu_masks, card.cu_masks);
  }
  const LoadedMachine pair = load_file(get_real_config_path("gfx950_mi355x_kmd_2gpu"));
  EXPECT_EQ(pair.machine.nodes[1]->gpu_id, pair.machine.nodes[0]->gpu_id + 1);
  const auto rejected = run_shell("kfdsim show " + get_real_config_path("amdgpu_cdna4_kmd"));
  EXPECT_EQ(rejected.status, 2);
  EXPECT_THAT(rejected.err,
              AllOf(HasSubstr("num_shader_engines: 4 fits neither"), HasSubstr("is 256 CUs"),
                    HasSubstr("4 x 4 = 16 CU slots"), HasSubstr("4 x 4 x 2 arrays x 1 XCD = 32")));
  EXPECT_EQ(run_shell("ls " + get_real_config_path("*") + " | wc -l").out,
            std::format("{}\n", std::size(configs) + 1));
}

TEST_F(SimulationSchema, NumXcdsDoesNotFixTheMeaningOfNumShaderEngines) {
  for (const char* engines : {"4", "32"}) {
    const LoadedMachine loaded = load_text(std::format(
        "vm: {{arch: cdna3, gpu: {{num_xcds: 8, device: {{simd_count: 1216, num_cu_per_sh: 10, "
        "num_shader_engines: {}}}}}}}",
        engines));
    EXPECT_EQ(loaded.get_first_card().num_shader_engines, 4U) << engines;
  }
}

TEST_F(SimulationSchema, TopologySuppliesValuesThatTheDeviceOmits) {
  for (const std::string base : {"", "extends: mi300x"}) {
    const LoadedMachine loaded = load_text(base + kSmallGpu);
    EXPECT_EQ(loaded.get_first_card().num_xcc, 2U);
    EXPECT_EQ(loaded.get_first_card().cu_masks, std::vector<uint32_t>(4, 0b111));
    EXPECT_EQ(loaded.get_first_card().max_waves_per_simd, 4U);
    const ComputeModel model = loaded.build_model();
    ASSERT_EQ(model.compute_units.size(), 12U);
    EXPECT_EQ(model.compute_units.back(),
              (ComputeModel::ComputeUnit{1, 1, 2, 16, 104, 512, 65536, 0, 5, 32}));
  }
}

TEST_F(SimulationSchema, UnequalEngineSizesSetCuMasks) {
  const LoadedMachine loaded = load_text(R"(
extends: mi210
topology:
  root:
    children:
    - {name: se0, type: shader_engine, children: [{name: "cu[0:4]", type: compute_unit}]}
    - {name: se1, type: shader_engine, children: [{name: "cu[0:2]", type: compute_unit}]})");
  EXPECT_THAT(loaded.get_first_card().cu_masks, ElementsAre(0b1111, 0b11));
  EXPECT_EQ(loaded.machine.nodes[0]->cu_count, 6U);
}

TEST_F(SimulationSchema, WithoutATopologyTheModelHasTheCardsActiveCus) {
  const ComputeModel model = load_file("mi300x").build_model();
  EXPECT_EQ(model.compute_units.size(), 304U);
  EXPECT_EQ(model.xcds, 8U);
  EXPECT_EQ(model.compute_units[0].wave_slots, 32U);
}

TEST_F(SimulationSchema, PatternsFollowTheRulesOfC) {
  const auto count_linked_cus = [&](const std::string& condition) {
    const LoadedMachine loaded =
        load_text(kSmallGpu, {"topology.links[0].where_expr=" + condition});
    return std::ranges::count(loaded.build_model().compute_units, 5U,
                              &ComputeModel::ComputeUnit::dispatch_latency_ticks);
  };
  EXPECT_EQ(count_linked_cus("i != j"), 6);
  EXPECT_EQ(count_linked_cus("i + j * 2 == 3"), 3);
  EXPECT_EQ(count_linked_cus("(i + j) * 2 == 2 && k % 2 == 0"), 4);
  EXPECT_EQ(count_linked_cus("k - 1 - 1 >= 0 || !(i < 1)"), 8);
  EXPECT_EQ(count_linked_cus("k != 0 && 4 / k == 2"), 4);
  EXPECT_EQ(count_linked_cus("-k <= -2"), 4);
}

TEST_F(SimulationSchema, InvalidSettingsGiveSpecificErrors) {
  const std::pair<const char*, const char*> cases[] = {
      {"topology.links[0].where_expr=i = j", "expected an operator, such as + or ==, before '= j'"},
      {"topology.links[0].where_expr=(i", "expected ')' at the end"},
      {"topology.links[0].where_expr=n > 1", "'n' is neither a number nor a var_name"},
      {"topology.links[0].where_expr=1 / k", "divides by zero"},
      {"topology.links[0].where_expr=65536 * 65536", "exceeds the limit"},
      {"topology.links[0].pattern=xcd[i].cp", "give either a pattern"},
      {"topology.links[0].pattern=xcd[i.cp -> vram", "lacks its ']'"},
      {"topology.links[0].for_ranges[1].var_name=i", "a unique identifier"},
      {"topology.links[0].for_ranges[0].end=4000000000", "more links than the limit of 65536"},
      {"topology.root.children[1].name=xcd[0:99999999]", "more components than the limit"},
      {"topology.root.children[1].name=xcd[0:9999]", "more components than the limit"},
      {"topology.root.children[1].name=xcd[0:17]", "num_xcc: 17 is too large"},
      {"topology.root.children[1].name=xcd[2:2]", "is an empty or negative range"},
      {"topology.root.children[1].name=xcd[2]", "nor a range such as xcd[0:8]"},
      {"topology.root.children[1].name=vram", "duplicate component name vram"},
      {"topology.root.children[1].type=die", "'die' is not one of composite, soc, xcd"},
      {"topology.root.children[0].ports[0].direction=up", "neither in nor out"},
      {"exec_mode=clock", "neither functional nor clocked"},
      {"vm.arch=rv64i", "rv64i is not implemented"},
      {"vm.arch=cdna9", "nor one of cdna1"},
      {"vm.arch=rdna3", "is rdna3, but the GPU is a gfx942"},
      {"vm.programs=[{base_addr: 4}]", "binary_path: missing"},
      {"vm.programs=[{binary_path: a, dispatches: [{workgroup_count: 0}]}]",
       "workgroup_count: must be at least 1"},
      {"vm.gpu.pci.vram_aperture_bytes=300 MiB", "a power of two; try 512 MiB"},
      {"ip_versions=[{hardware_id: 41}]", "give hardware_id and major"},
      {"passthrough=true", "only dbt_guest.keep_host_gpus"},
      {"dbt_guest={enabled: true, guest_isa: 950}", "not a gfx target"},
      {"dbt_guest={enabled: true, guest_isa: gfx950, guest_device: {extends: mi210}}",
       "guest_device is a gfx90a"},
      {"dbt_guest={enabled: true, guest_isa: gfx950, guest_revision: gfx1250_a0}",
       "a revision of gfx1250"}};
  for (const auto& [setting, message] : cases) {
    EXPECT_THAT(get_load_error(kSmallGpu, {setting}), HasSubstr(message)) << setting;
  }
  EXPECT_THAT(get_load_error("vm: {arch: rv64i}"), HasSubstr("machine.yaml:1: arch: rv64i is not"));
  EXPECT_THAT(get_load_error("vm: {target: gfx950, gpu: {device: {gfx_target_version: gfx942}}}"),
              HasSubstr("target: is gfx950, but the GPU is a gfx942"));
  EXPECT_THAT(get_load_error("dbt_guest: {enabled: true, simulator_config: machine.yaml}"),
              HasSubstr("is there a loop?"));
}

TEST_F(SimulationSchema, CheckReportsDanglingLinksAndDisagreement) {
  EXPECT_EQ(run_kfdsim("check", kSmallGpu).status, 0);
  const auto result = run_kfdsim(
      "check --set 'topology.links[0].for_ranges[2].end=4' "
      "--set 'topology.links[1].where_expr=i+j+k != 0' --set vm.gpu.num_iods=2 "
      "--set vm.gpu.xcd.shader_engine.compute_unit.lds_size_kb=48 --set lds_size_kb=32 "
      "--set num_shader_engines=1",
      kSmallGpu);
  EXPECT_EQ(result.status, 1) << result;
  EXPECT_THAT(result.out,
              AllOf(HasSubstr("machine.yaml:19: xcd0.cp.req_3 -> xcd0.se0.cu3.cpl dangles"),
                    HasSubstr("and so on for 4 links"),
                    HasSubstr("no links join memory and 1 CU, the first of them xcd0.se0.cu0"),
                    HasSubstr("vm.gpu.num_iods is 2, but the topology has 0"),
                    HasSubstr("the device has 1 engines per XCD, but"),
                    HasSubstr("the device has 32 KiB of LDS per CU, but")));
}

TEST_F(SimulationSchema, SvgHasEveryComponentAndEscapesNames) {
  const std::string svg =
      run_kfdsim("show --svg - --set 'topology.root.children[0].name=<b>'", kSmallGpu).out;
  EXPECT_THAT(svg, AllOf(HasSubstr("24 components, 26 links"), Not(HasSubstr("<b>")),
                         HasSubstr("xcd1.se1.cu2: compute_unit, num_wf_slots 16"),
                         HasSubstr("Dangling: soc.xcd1.l2.req -&#62; soc.vram.cpl")));
}

TEST_F(SimulationSchema, LaterSchemaFieldsAppearInSysfs) {
  const LoadedMachine loaded = load_text(R"(
vm:
  target: gfx1250
  gpu:
    pci: {class_code: 0x038000, subsystem_vendor_id: 0x1028, subsystem_id: 0x1234,
          vram_aperture_bytes: 1 GiB, doorbell_aperture_bytes: 8 MiB, register_aperture_bytes: 524288}
    device:
      ip_versions: [{hardware_id: 11, major: 12, minor: 1, revision: 3}, {hardware_id: 41, major: 7}])");
  EXPECT_EQ(loaded.get_first_card().gfx_target_version, 120500U);
  EXPECT_EQ(loaded.get_first_card().gc_version, 120103U);
  EXPECT_EQ(loaded.read_card_file("ip_discovery/die/0/11/7/revision"), "3\n");
  EXPECT_EQ(loaded.read_card_file("ip_discovery/die/0/41/0/major"), "7\n");
  EXPECT_EQ(loaded.read_card_file("class"), "0x038000\n");
  EXPECT_EQ(loaded.read_card_file("subsystem_vendor") + loaded.read_card_file("subsystem_device"),
            "0x1028\n0x1234\n");
  EXPECT_EQ(loaded.read_card_file("mem_info_vis_vram_total"), "1073741824\n");
  EXPECT_THAT(loaded.read_card_file("resource"),
              AllOf(HasSubstr("0x0000100000000000 0x000010003fffffff"),
                    HasSubstr("0x0000100040000000 0x00001000407fffff"),
                    HasSubstr("0x00000000a0000000 0x00000000a007ffff")));
}

TEST_F(SimulationSchema, ThreadingKeysAddUpAsInRocjitsu) {
  const auto count_threads = [&](const std::string& keys) {
    return count_kernel_threads(load_text("extends: mi210\n" + keys).config, 12);
  };
  const std::string table =
      "thread_allocations: [{num_threads: 1}, {num_threads: 2, cpu_dispatch_threads: 5, "
      "async_helper_threads: 2}, {num_threads: 8, cpu_dispatch_threads: 9}]\n";
  EXPECT_EQ(count_threads(""), 0U);
  EXPECT_EQ(count_threads("cpu_thread_budget: 6"), 6U);
  EXPECT_EQ(count_threads("num_threads: 2\ncpu_dispatch_threads: 4\nasync_helper_threads: 1"), 6U);
  EXPECT_EQ(count_threads(table), 8U);
  EXPECT_EQ(count_threads(table + "cpu_thread_budget: 16\nasync_helper_threads: -1"), 16U);
  EXPECT_EQ(count_threads(table + "num_threads: 1"), 9U);
  EXPECT_EQ(count_threads(table + "num_threads: 20"), 20U);
  EXPECT_EQ(load_text("extends: mi210\nnum_threads: 3").machine.kernel_threads, 3U);
}

TEST_F(SimulationSchema, AGuestFollowsTheGpusOfItsFileOrOfAnother) {
  const std::string guest = "dbt_guest: {enabled: true, guest_isa: gfx942";
  directory_.write("hosts/two.yaml", "extends: mi300x\nvm: {gpu: {num_gpus: 2}}");
  const LoadedMachine referenced =
      load_text("extends: mi210\n" + guest + ", simulator_config: hosts/two.yaml}");
  ASSERT_EQ(referenced.machine.nodes.size(), 3U);
  EXPECT_EQ(referenced.get_first_card().gfx_target_version, 90402U);
  EXPECT_TRUE(referenced.machine.cards[2]->guest);
  EXPECT_NE(referenced.machine.nodes[1]->hive_id, 0U);
  EXPECT_EQ(referenced.machine.nodes[2]->hive_id, 0U);

  const LoadedMachine local = load_text(kSmallGpu + guest + "}", {"num_gpus=3"});
  ASSERT_EQ(local.machine.nodes.size(), 4U);
  EXPECT_EQ(local.machine.nodes[2]->cu_count, 12U);
  EXPECT_EQ(local.machine.nodes[3]->cu_count, 304U);
  EXPECT_EQ(change_machine(local.machine, std::vector{parse_setting("power_w=9")}).nodes.size(),
            4U);

  const auto alone = run_kfdsim("show", guest + "}");
  EXPECT_THAT(alone.out, HasSubstr("1 card, 1 GPU node"));
  EXPECT_EQ(alone.err,
            "kfdsim: the guest's kernels are simulated in their own ISA, not translated for the "
            "hardware back end\n");
  EXPECT_EQ(run_kfdsim("show", guest + ", execution_backend: simulator}").err, "");
}

TEST_F(SimulationSchema, ImportWritesRealGpusThatTheReferenceSchemaAccepts) {
  KFDSIM_REQUIRE(find_shared_path());
  const auto result = run_shell(std::format(
      "cd {0} && cp {1} old.fbs && for name in mi210-xgmi-8gpu mi300x-cpx-8gpu phoenix-780m; do\n"
      "kfdsim import {2}/$name.tar.gz --format rocjitsu -o $name.json && flatc -b old.fbs "
      "$name.json "
      "&& kfdsim import {2}/$name.tar.gz --format rocjitsu-later -o $name-later.json "
      "&& kfdsim check $name.json && kfdsim diff $name.json $name-later.json || exit; done\n"
      "jq -c '.vm | [.arch, .gpu.num_gpus, .gpu.device.num_shader_engines]' mi300x*.json >&2",
      directory_.path(), find_shared_path("reference/simulation_config.fbs.txt"),
      find_shared_path("hardware/trees")));
  ASSERT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.err, AllOf(HasSubstr(R"(["cdna3",8,32])"), HasSubstr(R"(["cdna3",8,4])"),
                                HasSubstr("no partitions")));
  for (const char* format : {".json", ".bin"}) {
    const LoadedMachine loaded = load_file(directory_ / "mi300x-cpx-8gpu" + format);
    EXPECT_EQ(loaded.get_first_card().num_xcc, 8U);
    EXPECT_EQ(loaded.machine.nodes.at(7)->cu_count, 304U);
  }
}

// A field of the reference schema, a setting that changes it, and text that must then appear.
struct FieldCase {
  std::string field;
  std::string setting;
  std::string expected_text;
};

// Every observable output of a config, as text. The compute model covers the fields that only
// `exec` uses.
std::string describe_outputs(const std::string& path, const std::string& setting) {
  LoadedMachine loaded = {load_config(path)};
  if (!setting.empty()) apply_settings(loaded.config, std::vector{setting});
  loaded.machine = resolve_machine(loaded.config, probe_host());
  const ComputeModel model = loaded.build_model();
  const ComputeModel::ComputeUnit& unit = model.compute_units[0];
  std::string text = std::format(
      "xcds={} engines={} cus={} slots={} sgprs={} vgprs={} lds={} quantum={} dispatch={} "
      "memory={} packets={} threads={} ticks={} clocked={}\n",
      model.xcds, model.engines_per_xcd, model.compute_units.size(), unit.wave_slots,
      unit.sgprs_per_wave, unit.vgprs_per_wave, unit.lds_bytes, unit.functional_quantum,
      unit.dispatch_latency_ticks, unit.memory_latency_ticks, model.max_queued_packets,
      model.threads, model.max_ticks, model.mode == ExecMode::clocked);
  for (const ComputeModel::Program& program : model.programs) {
    text += std::format("path={} base={:#x}\n", program.path, program.base_address);
    for (const ComputeModel::Dispatch& run : program.dispatches) {
      text += std::format("entry={:#x} groups={} waves={} needs={},{}\n", run.entry_address,
                          run.workgroups, run.waves_per_workgroup, run.sgprs_per_wave,
                          run.vgprs_per_wave);
    }
  }
  // The DRM device query answers from these.
  const Card& last = *loaded.machine.cards.back();
  text += std::format("family={} vram_type={} revision={} guest={}\n", last.family_id,
                      last.vram_type, last.revision_id, last.guest);
  generate_tree(loaded.machine).visit_entries([&](const std::string& file, const Tree& entry) {
    if (entry.is_file()) text += file + ": " + entry.content;
  });
  return text + loaded.format_warnings(true) + draw_svg(loaded.machine, loaded.config);
}

std::set<std::string> list_reference_fields() {
  std::ifstream schema(find_shared_path("reference/simulation_config.fbs.txt"));
  const std::regex table_line(R"(table (\w+) \{)");
  const std::regex field_line(R"(^ +(\w+): )");
  std::set<std::string> fields;
  std::string table;
  std::smatch match;
  for (std::string line; std::getline(schema, line);) {
    if (std::regex_match(line, match, table_line)) table = match[1];
    if (std::regex_search(line, match, field_line)) fields.insert(table + "." + match[1].str());
  }
  return fields;
}

TEST_F(SimulationSchema, EveryReferenceFieldHasAnEffectOrAMessage) {
  KFDSIM_REQUIRE(find_shared_path());
  std::set<std::string> unvisited = list_reference_fields();
  ASSERT_GT(unvisited.size(), 100U);
  const auto check_fields =
      [&](std::string_view base, const std::vector<FieldCase>& cases,
          const std::function<std::string(std::string, std::string)>& get_outputs) {
        const std::string path = directory_.write("base.yaml", base);
        const std::string before = get_outputs(path, "");
        for (const auto& [field, setting, expected_text] : cases) {
          EXPECT_EQ(unvisited.erase(field), 1U) << field;
          EXPECT_EQ(before.find(expected_text), std::string::npos)
              << field << " shows without " << setting;
          EXPECT_NE(get_outputs(path, setting).find(expected_text), std::string::npos)
              << field << ": " << setting;
        }
      };

  const std::string unit = "vm.gpu.xcd.shader_engine.compute_unit";
  check_fields(
      "vm: {arch: cdna3, gpu: {num_xcds: 1, xcd: {num_shader_engines: 2}}}",
      {{"SimulationConfig.max_ticks", "max_ticks=77", "ticks=77"},
       {"SimulationConfig.num_threads", "num_threads=3", "threads=3"},
       {"SimulationConfig.exec_mode", "exec_mode=clocked", "clocked=true"},
       {"SimulationConfig.vm", "vm={gpu: {num_xcds: 2}}", "xcds=2"},
       {"SimulationConfig.topology", "topology={root: {name: chip}}", ">chip<"},
       {"SimulationConfig.dbt_guest", "dbt_guest={guest_isa: gfx950}", "dbt_guest (not enabled)"},
       {"VirtualMachineConfig.gpu", "vm.gpu={num_gpus: 2}", "renderD129"},
       {"VirtualMachineConfig.programs", "vm.programs=[{binary_path: a.bin}]", "path=a.bin"},
       {"AmdgpuConfig.num_xcds", "vm.gpu.num_xcds=4", "num_xcc 4\n"},
       {"AmdgpuConfig.num_iods", "vm.gpu.num_iods=2", "num_iods (not modelled)"},
       {"AmdgpuConfig.xcd", "vm.gpu.xcd={num_shader_engines: 1}", "array_count 1\n"},
       {"AmdgpuConfig.memory", "vm.gpu.memory={size_mb: 2048}", "size_in_bytes 2147483648\n"},
       {"AmdgpuConfig.device", "vm.gpu.device={fw_version: 99}", "fw_version 99\n"},
       {"AmdgpuConfig.num_gpus", "vm.gpu.num_gpus=3", "renderD130"},
       {"GpuMemoryConfig.size_mb", "vm.gpu.memory.size_mb=1024", "size_in_bytes 1073741824\n"},
       {"GpuMemoryConfig.memory_side_cache_mb", "vm.gpu.memory.memory_side_cache_mb=3",
        "level 3\nsize 3072\n"},
       {"XcdConfig.num_shader_engines", "vm.gpu.xcd.num_shader_engines=3", "array_count 3\n"},
       {"XcdConfig.shader_engine", "vm.gpu.xcd.shader_engine={num_compute_units: 2}", "cus=4 "},
       {"XcdConfig.command_processor", "vm.gpu.xcd.command_processor={max_queued_packets: 2}",
        "packets=2"},
       {"CommandProcessorConfig.max_queued_packets",
        "vm.gpu.xcd.command_processor.max_queued_packets=9", "packets=9"},
       {"ShaderEngineConfig.num_compute_units", "vm.gpu.xcd.shader_engine.num_compute_units=5",
        "simd_count 40\n"},
       {"ShaderEngineConfig.compute_unit", unit + "={num_wf_slots: 8}", "slots=8"},
       {"ComputeUnitConfig.num_wf_slots", unit + ".num_wf_slots=12", "max_waves_per_simd 3\n"},
       {"ComputeUnitConfig.sgprs_per_wf", unit + ".sgprs_per_wf=48", "sgprs=48"},
       {"ComputeUnitConfig.vgprs_per_wf", unit + ".vgprs_per_wf=24", "vgprs=24"},
       {"ComputeUnitConfig.lds_size_kb", unit + ".lds_size_kb=16", "lds_size_in_kb 16\n"},
       {"ComputeUnitConfig.functional_quantum", unit + ".functional_quantum=50", "quantum=50"}},
      describe_outputs);

  const auto make_device_case = [](const std::string& key, const char* value,
                                   const char* expected_text) {
    return FieldCase{"KfdDeviceInfo." + key, "vm.gpu.device." + key + "=" + value, expected_text};
  };
  check_fields(
      "vm: {arch: gfx90a}\ngpus: [{num_xcc: 1, num_shader_engines: 2, num_cu_per_sh: 2}]",
      {make_device_case("gpu_id", "4242", "gpu_id: 4242"),
       make_device_case("vendor_id", "0x1022", "vendor_id 4130\n"),
       make_device_case("device_id", "0x7408", "device_id 29704\n"),
       make_device_case("family_id", "77", "family=77"),
       make_device_case("unique_id", "4243", "unique_id 4243\n"),
       make_device_case("marketing_name", "Sample", "product_name: Sample"),
       make_device_case("drm_render_minor", "140", "drm_render_minor 140\n"),
       make_device_case("revision_id", "9", "revision=9"),
       make_device_case("pci_revision_id", "0x77", "revision: 0x77"),
       make_device_case("simd_count", "12", "simd_count 12\n"),
       make_device_case("max_waves_per_simd", "5", "max_waves_per_simd 5\n"),
       make_device_case("num_shader_engines", "3", "array_count 3\n"),
       make_device_case("num_shader_arrays_per_engine", "2", "simd_arrays_per_engine 2\n"),
       make_device_case("num_cu_per_sh", "7", "cu_per_simd_array 7\n"),
       make_device_case("simd_per_cu", "2", "simd_per_cu 2\n"),
       make_device_case("wave_front_size", "32", "wave_front_size 32\n"),
       make_device_case("max_slots_scratch_cu", "11", "max_slots_scratch_cu 11\n"),
       make_device_case("local_mem_size", "3 GiB", "size_in_bytes 3221225472\n"),
       make_device_case("lds_size_kb", "48", "lds_size_in_kb 48\n"),
       make_device_case("mem_width", "192", "width 192\n"),
       make_device_case("mem_clk_max", "1111", "mem_clk_max 1111\n"),
       make_device_case("l1_size_kb", "24", "level 1\nsize 24\n"),
       make_device_case("l1_line_size", "48", "cache_line_size 48\n"),
       make_device_case("l1_assoc", "4", "l1_assoc (the driver shows 0)"),
       make_device_case("l2_size_kb", "777", "level 2\nsize 777\n"),
       make_device_case("l2_line_size", "96", "cache_line_size 96\n"),
       make_device_case("l2_assoc", "16", "l2_assoc (the driver shows 0)"),
       make_device_case("num_sdma_engines", "5", "num_sdma_engines 5\n"),
       make_device_case("num_sdma_xgmi_engines", "7", "num_sdma_xgmi_engines 7\n"),
       make_device_case("num_cp_queues", "13", "num_cp_queues 13\n"),
       make_device_case("max_engine_clk_fcompute", "1234", "max_engine_clk_fcompute 1234\n"),
       make_device_case("location_id", "0xe300", "0000:e3:00.0"),
       make_device_case("hive_id", "4244", "hive_id 4244\n"),
       make_device_case("domain", "3", "domain 3\n"),
       make_device_case("vram_type", "9", "vram_type=9"),
       make_device_case("capability", "4245", "capability 4245\n"),
       make_device_case("capability2", "6", "capability2 6\n"),
       make_device_case("debug_prop", "4246", "debug_prop 4246\n")},
      describe_outputs);

  const std::string run = "vm.programs[0].dispatches[0].";
  check_fields(
      "vm: {arch: rdna2, programs: [{binary_path: k.bin, dispatches: [{}]}]}",
      {{"ProgramConfig.binary_path", "vm.programs[0].binary_path=b.bin", "path=b.bin"},
       {"ProgramConfig.base_addr", "vm.programs[0].base_addr=0x4000", "base=0x4000"},
       {"ProgramConfig.dispatches", "vm.programs[0].dispatches[]={workgroup_count: 2}", "groups=2"},
       {"DispatchConfig.kernel_entry_pc", run + "kernel_entry_pc=0x100", "entry=0x100"},
       {"DispatchConfig.workgroup_count", run + "workgroup_count=6", "groups=6"},
       {"DispatchConfig.wfs_per_workgroup", run + "wfs_per_workgroup=4", "waves=4"},
       {"DispatchConfig.sgprs_per_wf", run + "sgprs_per_wf=16", "needs=16,0"},
       {"DispatchConfig.vgprs_per_wf", run + "vgprs_per_wf=8", "needs=0,8"}},
      describe_outputs);
  EXPECT_EQ(load_file(directory_ / "base.yaml").build_model().programs.at(0).path,
            directory_ / "k.bin");
  EXPECT_THAT(load_file(directory_ / "base.yaml").format_warnings(),
              HasSubstr("only 'kfdsim exec' uses programs"));

  const std::string cu = "topology.root.children[1].children[2].children[0].";
  const std::string link = "topology.links[0].";
  check_fields(
      std::format("{}  - {{src: xcd0.se0.cu1.req, dst: xcd1.l2.cpl_9, latency: 0}}\n"
                  "  - {{src: xcd0.se0.cu0.req, dst: xcd0.se0.cu1.cpl_2, latency: 0}}",
                  kSmallGpu),
      {{"TopologyDef.root", "topology.root={name: cu, type: compute_unit}", "cus=1 "},
       {"TopologyDef.links", "topology.links=[]", "dispatch=1 memory=1 "},
       {"ComponentDef.name", cu + "name=cu[0:5]", "simd_count 80\n"},
       {"ComponentDef.type", "topology.root.children[0].type=composite", "vram: composite"},
       {"ComponentDef.config", cu + "config[]={key: sgprs_per_wf, value: 8}", "sgprs=8 "},
       {"ComponentDef.children", "topology.root.children[]={name: cu, type: compute_unit}",
        "xcds=3"},
       {"ConfigEntry.key", cu + "config[0].key=warps", "warps (not modelled)"},
       {"ConfigEntry.value", cu + "config[0].value=20", "slots=20"},
       {"ForRange.start", link + "for_ranges[0].start=1", "dispatch=1 "},
       {"ForRange.end", link + "for_ranges[2].end=4", "Dangling: xcd0.cp.req_3"},
       {"LinkDef.src", "topology.links[3].src=xcd0.se0.cu0.req", "memory=30 "},
       {"LinkDef.dst", "topology.links[4].dst=vram.cpl", "memory=0 "},
       {"LinkDef.pattern", link + "pattern=xcd[i].cp -> xcd[i].se[j].cu[k+1]", "dispatch=1 "},
       {"LinkDef.for_ranges", "topology.links[2].for_ranges=[{var_name: i, end: 0}]", "memory=2 "},
       {"LinkDef.where_expr", link + "where_expr=k > 0", "dispatch=1 "},
       {"LinkDef.latency", link + "latency=9", "dispatch=9 "},
       {"LinkDef.weight", link + "weight=99", "stroke-width=\"4\""}},
      describe_outputs);

  const auto run_check = [](const std::string& path, const std::string& setting) {
    const auto result = run_shell(
        std::format("kfdsim check {} {}", path, setting.empty() ? "" : "--set '" + setting + "'"));
    return result.out + result.err;
  };
  const std::string vram = "topology.root.children[0].";
  check_fields(
      kSmallGpu,
      {{"VirtualMachineConfig.arch", "vm.arch=rv64i", "rv64i is not implemented"},
       {"KfdDeviceInfo.gfx_target_version", "gfx_target_version=gfx950", "the GPU is a gfx950"},
       {"ForRange.var_name", link + "for_ranges[0].var_name=x", "'i' is neither"},
       {"ComponentDef.ports",
        "topology.root.children[1].children[1].ports=[{name: req_0, "
        "direction: in}]",
        "starts at xcd0.cp.req_0, an in port"},
       {"PortDef.name", vram + "ports[0].name=", "name the port"},
       {"PortDef.direction", vram + "ports[0].direction=out", "ends at soc.vram.cpl, an out port"},
       {"PortDef.protocol", vram + "ports[0].protocol=dispatch", "soc.vram.cpl takes dispatch"}},
      run_check);

  const auto make_guest_case = [](const std::string& key, const char* value,
                                  const char* expected_text) {
    return FieldCase{"DbtGuestConfig." + key, "dbt_guest." + key + "=" + value, expected_text};
  };
  check_fields(
      "dbt_guest: {enabled: true, guest_isa: gfx1250, execution_backend: simulator, guest_device: "
      "{num_xcc: 1, num_shader_engines: 1}}\nextends: phoenix",
      {make_guest_case("enabled", "false", "guest=false"),
       make_guest_case("guest_isa", "gfx1100", "gfx_target_version 110000\n"),
       make_guest_case("host_isa", "gfx942", "without effect: host_isa"),
       make_guest_case("host_gpu_id", "7", "without effect: host_gpu_id"),
       make_guest_case("log_level", "2", "without effect: log_level"),
       make_guest_case("signal_backtrace", "true", "without effect: signal_backtrace"),
       make_guest_case("guest_device", "{gpu_id: 4247}", "gpu_id: 4247"),
       make_guest_case("execution_backend", "hardware", "not translated for the hardware back end"),
       make_guest_case("simulator_config", "mi25", "gfx_target_version 90000\n"),
       make_guest_case("guest_revision", "gfx1250_b0", "revision=1 guest=true"),
       make_guest_case("host_revision", "gfx1250_a0", "without effect: host_revision")},
      describe_outputs);
  EXPECT_THAT(unvisited, testing::IsEmpty());
}

}  // namespace
}  // namespace kfdsim
