#include <format>

#include "common/error.h"
#include "generator/generator.h"
#include "tests/support/support.h"

namespace kfdsim {
namespace {

using test::find_shared_path;
using test::run_shell;
using testing::AllOf;
using testing::HasSubstr;

class Config : public testing::Test {
 protected:
  Machine load_text(std::string_view text, const std::vector<std::string>& settings = {}) const {
    return load_machine(directory_.write("machine.yaml", text), settings);
  }

  std::string get_load_error(std::string_view text,
                             const std::vector<std::string>& settings = {}) const {
    try {
      generate_tree(load_text(text, settings));
    } catch (const Error& error) {
      return error.what();
    }
    return "no error";
  }

  static std::string make_device_config(std::string_view lines) {
    return std::format("extends: mi300x\nvm:\n  gpu:\n    device:\n      {}\n", lines);
  }

  test::TempDir directory_;
};

TEST_F(Config, OmittedValuesComeFromTheTargetNotFromTheReferenceDefaults) {
  const Machine machine = load_text("gpus: [{gfx_target_version: gfx1201}]");
  EXPECT_EQ(machine.cards[0]->num_cp_queues, 4U);
  EXPECT_EQ(machine.cards[0]->max_waves_per_simd, 16U);
  EXPECT_EQ(machine.cards[0]->wave_front_size, 32U);
}

TEST_F(Config, ExtendsInheritsOmittedValuesFromAFile) {
  directory_.write("base.yaml", make_device_config("fw_version: 150"));
  const Machine machine =
      load_text("extends: base.yaml\nvm: {gpu: {num_gpus: 2, device: {simd_count: 1152}}}");
  ASSERT_EQ(machine.cards.size(), 2U);
  EXPECT_EQ(machine.cards[1]->fw_version, 150U);
  EXPECT_EQ(machine.nodes[1]->cu_count, 288U);
}

TEST_F(Config, ExplicitSimdCountReplacesInheritedMasks) {
  EXPECT_EQ(load_text("extends: mi100", {"simd_count=256"}).nodes[0]->cu_count, 64U);
}

TEST_F(Config, ErrorsNameFileLineKeyAndFix) {
  const std::pair<std::string, std::string> cases[] = {
      {make_device_config("simd_cuont: 4"),
       "machine.yaml:5: simd_cuont: unknown key; did you mean simd_count?"},
      {make_device_config("simd_count: many"),
       "machine.yaml:5: simd_count: 'many' is not an integer"},
      {make_device_config("simd_count: [1]"), ":5: simd_count: expected one value"},
      {make_device_config("simd_count:"), ":5: simd_count: has no value"},
      {make_device_config("simd_count: 1,216"), "without units or separators"},
      {make_device_config("simd_count: -4"), "is negative"},
      {make_device_config("device_id: 0x174a1"),
       ":5: device_id: 95393 is too large; the highest value is 65535"},
      {make_device_config("unique_id: 18446744073709551616"), "is too large"},
      {make_device_config("local_mem_size: 192 GB"), "write 192 GiB"},
      {make_device_config("simd_count: 2000"), ":5: simd_count: 500 CUs do not fit in 320 slots"},
      {make_device_config("simd_count: 303"), "it counts SIMDs, not CUs"},
      {make_device_config("cu_masks: [1, 2]"), "2 masks given, but the card has 32 shader arrays"},
      {make_device_config("array_count: 32"), "a config calls it num_shader_engines"},
      {make_device_config("compute_partition: tpx"), "only spx, dpx, qpx, cpx"},
      {make_device_config("memory_partition: nps4"), "rejects nps4 with compute partition spx"},
      {make_device_config("numa_node: 63"), "describe more under host.cpu_nodes"},
      {make_device_config("gfx_target_version: 942"), "did you mean gfx942?"},
      {make_device_config("fw_version: 1\n      fw_version: 2"),
       ":6: fw_version: already given on line 5"},
      {"extends: mi300x\nsimd_count: 8", ":2: simd_count: this key belongs under vm.gpu.device"},
      {"extends: mi3000x",
       ":1: extends: 'mi3000x' is neither a file nor in the catalog; did you mean mi300x?"},
      {"extends: machine.yaml", "is there a loop?"},
      {"extends: mi210\ngpus:\n- pci_address: 03:00.0\n- location_id: 768",
       ":4: location_id: two devices are at 0000:03:00.0"},
      {"extends: mi210\ngpus:\n- drm_card: 3\n- drm_card: 3", ":4: drm_card: 3 is already taken"},
      {"extends: mi210\ngpus:\n- gpu_id: 7\n- gpu_id: 7", "gpus[0] has id 7 too"},
      {"extends: mi210\ndriver: {profile: 6.2}", "unknown driver profile '6.2'"},
      {"extends: mi210\nvisible: [1]", "the machine has 1 GPU"},
      {"extends: mi210\nfiles: [{path: /sys/../etc/passwd}]", "without '..'"},
      {"extends: mi210\nfiles: [{path: /sys/a, link: ../../etc}]", "the link leaves the tree"},
      {"extends: mi210\nformat_version: 99", "upgrade it"},
      {"vm:\n\tgpu: {}", ":2: YAML is indented with spaces"},
      {"{extends: mi210},", ":1: not valid YAML or JSON: a stray ','"},
      {"vm: [", "not valid YAML or JSON"},
      {"# nothing", "the file is empty"},
      {"gpus: [{gfx_target_version: gfx1390}]", "for a new GPU give device_id"},
      {"dbt_guest: {enabled: true}", "give guest_isa, guest_device or both"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(get_load_error(text), HasSubstr(message)) << text;
  }
}

TEST_F(Config, AliasesCannotExpandWithoutBound) {
  std::string text = "topology:\n  root:\n    children:\n    - &a0 {name: x}\n";
  for (int i = 1; i < 12; ++i) {
    text += std::format("    - &a{0} {{children: [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]}}\n", i,
                        i - 1);
  }
  EXPECT_THAT(get_load_error(text), HasSubstr("expands past the limit"));
  EXPECT_THAT(get_load_error("topology: {root: &a {children: [*a]}}"), HasSubstr("nested deeper"));
}

TEST_F(Config, EncodingAndNotationVariantsGiveTheSameTree) {
  const Tree clean = generate_tree(load_text(
      "gpus:\n- gfx_target_version: 90402\n  simd_count: 1152\n  local_mem_size: 1073741824\n"));
  std::string utf16 = "\xFF\xFE";
  for (const char c : std::string_view(
           "gpus: [{gfx_target_version: gfx942, simd_count: 1152, local_mem_size: 1G}]"))
    utf16 += {c, '\0'};
  const std::string from_a_page =
      "gpus:\n-\u00a0gfx_target_version:\u00a0gfx942\n  simd_count:\u00a0 1152\n  local_mem_size: "
      "1G";
  const std::string variants[] = {
      "\xEF\xBB\xBFgpus:\r\n\r\n- gfx_target_version:   GFX942  \r\n  simd_count: 0x480\r\n  "
      "local_mem_size: 1 GiB\r\n",
      "```yaml\ngpus:\n- gfx_target_version: 'gfx942:sramecc+:xnack-'\n\xC2\xA0 simd_count: "
      "\"1152\"\n  local_mem_size: 1024MiB\n```\n",
      "// a comment\n{\n\t\"gpus\": [{\"gfx_target_version\":\"9.4.2\", /* CUs * 4 */ "
      "\"simd_count\":1152.0, \"local_mem_size\":1.073741824e9},]\n}",
      utf16};
  for (const std::string& variant : variants)
    EXPECT_TRUE(generate_tree(load_text(variant)) == clean) << variant;
  EXPECT_TRUE(generate_tree(load_text(from_a_page)) == clean);
}

TEST_F(Config, SizeMayHaveANoBreakSpaceBeforeItsUnit) {
  EXPECT_EQ(load_text(make_device_config("local_mem_size: 32\u00a0GiB")).cards[0]->local_mem_size,
            uint64_t{32} << 30);
}

TEST_F(Config, ReadsJsonFloatsAndSurrogatePairs) {
  const Machine machine = load_text(
      R"({"gpus": [{"gfx_target_version": 90402.0, "marketing_name": "\\ud83d \ud83d\ude80"}]})");
  EXPECT_EQ(machine.cards[0]->gfx_target_version, 90402U);
  EXPECT_EQ(machine.cards[0]->marketing_name, "\\ud83d \xF0\x9F\x9A\x80");
}

TEST_F(Config, SettingsReachCardsDriverAndHost) {
  const Machine machine =
      load_text("extends: mi210", {"num_gpus=3", "unique_id=100", "gpus[1].power_w=250",
                                   "vm.gpu.device.fw_version=60", "built_in=true",
                                   "host.cpu_clock_mhz=1234", "gpus[]={extends: rx6900xt}"});
  ASSERT_EQ(machine.cards.size(), 4U);
  EXPECT_EQ(machine.cards[2]->unique_id, 102U);
  EXPECT_EQ(machine.cards[1]->power_w, 250U);
  EXPECT_NE(machine.cards[0]->power_w, 250U);
  EXPECT_EQ(machine.cards[2]->fw_version, 60U);
  EXPECT_EQ(machine.cards[3]->gfx_target_version, 100300U);
  EXPECT_TRUE(machine.driver->built_in);
  EXPECT_EQ(machine.host->cpu_clock_mhz, 1234U);
  EXPECT_THAT(get_load_error("extends: mi210", {"gpus[4].power_w=1"}),
              HasSubstr("the list has 1 element"));
  EXPECT_THAT(get_load_error("extends: mi210", {"power=1"}),
              AllOf(HasSubstr("'power=1'"), HasSubstr("power_w")));
}

TEST_F(Config, UnknownTargetLoadsFromExplicitValues) {
  const Machine machine = load_text(
      "gpus: [{gfx_target_version: gfx1390, device_id: 0x7abc, num_xcc: 2, num_shader_engines: 3,"
      " num_shader_arrays_per_engine: 2, num_cu_per_sh: 12, simd_count: 560, lds_size_kb: 512, "
      "local_mem_size: 1 TiB}]");
  EXPECT_EQ(machine.cards[0]->gc_version, 130900U);
  EXPECT_THAT(
      generate_tree(machine)
          .find(std::format("{}/nodes/{}/properties", kTopologyPath, machine.nodes[0]->node_id))
          ->content,
      AllOf(HasSubstr("gfx_target_version 130900\n"), HasSubstr("array_count 12\n"),
            HasSubstr("lds_size_in_kb 512\n")));
}

TEST_F(Config, SchemaIsAnEvolutionOfTheReference) {
  KFDSIM_REQUIRE(find_shared_path());
  const auto result = run_shell(
      std::format("sed 's/namespace rocjitsu/namespace kfdsim/' {} > {} && flatc --conform "
                  "{} {}/schemas/config.fbs",
                  find_shared_path("reference/simulation_config.fbs.txt"), directory_ / "old.fbs",
                  directory_ / "old.fbs", KFDSIM_SOURCE_DIR));
  EXPECT_EQ(result.status, 0) << result;
}

TEST_F(Config, AValueThatFlatcDroppedIsTheReferenceDefault) {
  KFDSIM_REQUIRE(find_shared_path());
  directory_.write(
      "in.json",
      R"({"vm": {"gpu": {"device": {"gfx_target_version": 90402, "num_cp_queues": 128, "simd_count": 1152}}}})");
  const auto result =
      run_shell(std::format("cd {} && cp {} old.fbs && flatc -b old.fbs in.json", directory_.path(),
                            find_shared_path("reference/simulation_config.fbs.txt")));
  ASSERT_EQ(result.status, 0) << result;
  const Machine machine = load_machine(directory_ / "in.bin");
  EXPECT_EQ(machine.cards[0]->num_cp_queues, 128U);
  EXPECT_EQ(machine.cards[0]->max_waves_per_simd, 10U);
  EXPECT_EQ(machine.cards[0]->simd_count, 1152U);
}

TEST_F(Config, NewWritesTheSameMachineInEveryFormat) {
  for (const char* like : {"mi300x", "mi250x", "rx9070xt", "phoenix", "igpu-and-dgpu"}) {
    for (const char* format : {"yaml", "json", "bin"}) {
      const auto result =
          run_shell(std::format("kfdsim new --like {0} -o {1}.{2} && kfdsim diff {0} {1}.{2}", like,
                                directory_ / like, format));
      EXPECT_EQ(result.status, 0) << like << result;
    }
  }
  EXPECT_EQ(load_machine(directory_ / "mi300x.bin").cards[0]->num_cp_queues, 24U);
  EXPECT_THAT(run_shell("kfdsim new --like mi210 -o " + directory_ / "mi300x.yaml").err,
              HasSubstr("--force"));
}

TEST_F(Config, TruncatedBinaryIsRejected) {
  ASSERT_EQ(run_shell(std::format("kfdsim new --like mi210 -o {0} && truncate -s 200 {0}",
                                  directory_ / "a.bin"))
                .status,
            0);
  EXPECT_THAT(run_shell("kfdsim show " + directory_ / "a.bin").err, HasSubstr("truncated"));
}

TEST_F(Config, ShippedJsonSchemaIsCurrent) {
  const auto result = run_shell(
      std::format("kfdsim schema | diff - {}/schemas/config.schema.json", KFDSIM_SOURCE_DIR));
  EXPECT_EQ(result.status, 0) << "run: kfdsim schema > schemas/config.schema.json\n" << result;
}

TEST_F(Config, ShowPrintsOriginsAndEscapesNames) {
  const std::string path =
      directory_.write("x.yaml", "extends: mi300x\ngpus: [{marketing_name: \"<b>\\e[31m\"}]\n");
  EXPECT_THAT(run_shell("kfdsim show " + path).out,
              AllOf(HasSubstr("x.yaml:2"), HasSubstr("configs/presets/mi300x.yaml:"),
                    HasSubstr("the ASIC table's aqua_vanjaram"), HasSubstr("doorbell_type=2"),
                    testing::Not(HasSubstr("\x1b"))));
  EXPECT_EQ(run_shell("kfdsim show --json " + path + " | jq .gpus[0].num_xcc").out, "8\n");
  const std::string svg = run_shell("kfdsim show --svg - --partition cpx " + path).out;
  EXPECT_THAT(
      svg, AllOf(HasSubstr("&#60;b&#62;"), HasSubstr("CPX NPS1"), testing::Not(HasSubstr("<b>"))));
}

}  // namespace
}  // namespace kfdsim
