// Pasted text from bug reports: the clean-up stage, each tool's reader, merging and broken
// machines.
//
// tool_output/ has amd-smi's and clinfo's output under `kfdsim run`, for `mi250x --gpus 4` and for
// an rx7800xt at c5:00.0 with 56 CUs, 12 GiB and 2222 MHz.
#include <format>
#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/text.h"
#include "generator/generator.h"
#include "generator/load/config.h"
#include "generator/load/resolve.h"
#include "generator/machine/host.h"
#include "tests/support/support.h"
#include "validators/dumps/view.h"
#include "validators/import/import.h"
#include "validators/read_dump.h"

namespace kfdsim {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::ThrowsMessage;

constexpr std::string_view kCpuAgent = R"(*******
Agent 1
*******
  Name:                    Example 8-Core Processor
  Marketing Name:          Example 8-Core Processor
  Vendor Name:             CPU
  Node:                    0
  Device Type:             CPU
  Chip ID:                 0(0x0)
  Max Clock Freq. (MHz):   4100
  Compute Unit:            16
  Pool Info:
    Pool 1
      Segment:                 GLOBAL; FLAGS: FINE GRAINED
      Size:                    33554432(0x2000000) KB
)";

constexpr std::string_view kGpuAgent = R"(*******
Agent 2
*******
  Name:                    gfx1101
  Uuid:                    GPU-00000000000000ab
  Marketing Name:          AMD Radeon RX 7800 XT
  Vendor Name:             AMD
  Queue Min Size:          64(0x40)
  Node:                    1
  Device Type:             GPU
  Cache Info:
    L1:                      32(0x20) KB
    L2:                      4096(0x1000) KB
  Chip ID:                 29822(0x747e)
  Cacheline Size:          128(0x80)
  BDFID:                   50432
  Internal Node ID:        1
  Compute Unit:            56
  SIMDs per CU:            2
  Shader Engines:          3
  Shader Arrs. per Eng.:   2
  Packet Processor uCode:: 777
  Pool Info:
    Pool 1
      Segment:                 GLOBAL; FLAGS: COARSE GRAINED
      Size:                    12582912(0xc00000) KB
    Pool 2
      Segment:                 GROUP
      Size:                    64(0x40) KB
  Max Clock Freq. (MHz):   2222
)";

std::string make_rocminfo_output() { return std::format("{}{}", kCpuAgent, kGpuAgent); }

std::string read_tool_output(std::string_view name) {
  return read_file(std::format("{}/tests/validators/tool_output/{}", KFDSIM_SOURCE_DIR, name));
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != text.npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

std::string prefix_lines(std::string_view text, std::string_view prefix) {
  return format_list(split_tokens(text, "\n") | std::views::transform([&](std::string_view line) {
                       return std::format("{}{}\n", prefix, line);
                     }),
                     "");
}

std::string flatten_lines(std::string_view text) {
  return format_list(split_tokens(text), " ") + "\n";
}

// A paste, imported and resolved.
struct Replay {
  explicit Replay(const std::string& text) {
    static const HostFacts facts = probe_host();
    const Dump dump = read_dump("paste", text).value();
    const Import imported = import_dump(dump, facts);
    yaml = format_imported_yaml(imported);
    assumptions = imported.assumption_summary;
    notes = dump.notes;
    notes.append_range(imported.notes);
    Value config = expand_config(parse_config(yaml, "imported"));
    machine = resolve_machine(config, facts);
  }

  const Card& get_card(size_t index = 0) const { return *machine.cards.at(index); }

  std::string yaml;
  std::string assumptions;
  std::vector<std::string> notes;
  Machine machine;
};

void expect_error(const std::string& text, const std::string& message) {
  EXPECT_THAT([&] { Replay{text}; }, ThrowsMessage<Error>(HasSubstr(message)));
}

void expect_modified_rx7800xt(const Replay& replay) {
  ASSERT_EQ(replay.machine.cards.size(), 1U);
  EXPECT_EQ(replay.get_card().device_id, 0x747eU);
  EXPECT_EQ(replay.get_card().pci_address, "0000:c5:00.0");
  EXPECT_EQ(replay.get_card().simd_count, 112U);
  EXPECT_EQ(replay.get_card().local_mem_size, uint64_t{12} << 30);
  EXPECT_EQ(replay.get_card().max_engine_clk_fcompute, 2222U);
  EXPECT_THAT(replay.notes, IsEmpty());
}

TEST(Pastes, RocminfoGivesTheGpuAndTheHost) {
  const Replay replay(make_rocminfo_output());
  expect_modified_rx7800xt(replay);
  EXPECT_EQ(replay.get_card().unique_id, 0xabU);
  EXPECT_EQ(replay.get_card().fw_version, 777U);
  EXPECT_EQ(replay.get_card().num_shader_engines, 3U);
  EXPECT_EQ(replay.machine.host->cpu_nodes.at(0)->cores, 16U);
  EXPECT_THAT(replay.assumptions, AllOf(HasSubstr("assumed from rx7800xt: "),
                                        HasSubstr("mem_width"), Not(HasSubstr("simd_count"))));
}

TEST(Pastes, EveryReaderIgnoresPrefixesMarkupAndRepetition) {
  const std::string properties =
      "cpu_cores_count 0\nsimd_count 112\ndevice_id 29822\ndrm_render_minor 130\n";
  const std::string csv = "Node_Id,Agent_Type,Simd_Count,Device_Id\n1,GPU,112,29822\n";
  const std::string rocm_smi = "GPU[0]\t\t: Device ID: \t0x747e\nGPU[0]\t\t: GUID: \t4321\n";
  for (const std::string& text :
       {make_rocminfo_output(), properties, csv, rocm_smi, read_tool_output("rx7800xt_clinfo.txt"),
        read_tool_output("rx7800xt_static.txt"), read_tool_output("rx7800xt_static.json")}) {
    std::vector<std::string> variants = {
        text + text,
        "<pre>" + text + "</pre>",
        "It fails here:\n```console\n" + text + "```\nAny idea?",
        "<details><summary>log</summary><code>" + replace_all(text, "\n", "<br>") + "</code>",
        prefix_lines(replace_all(replace_all(text, "\"", "&quot;"), "_", "\\_"), "&gt; "),
        "b'" + replace_all(text, "\n", "\\n") + "'\n"};
    for (const char* prefix :
         {"2026-03-04T05:06:07.1234567Z ", "test\tRun tools\t2026-03-04T05:06:07.1Z ", "> > ",
          "#12 0.345 ", "gpu-1  | ", "[2026-03-04 05:06:07] [INFO] ", "05:06:07  ",
          "Mar  4 05:06:07 host app[12]: ", "[1,0]<stdout>: ", "(Worker pid=12) "})
      variants.push_back(prefix_lines(text, prefix));
    if (text != csv) variants.push_back(flatten_lines(text));
    const std::string expected = Replay(text).yaml;
    for (const std::string& variant : variants) {
      SCOPED_TRACE(variant.substr(0, 200));
      EXPECT_NO_THROW({
        const Replay replay(variant);
        EXPECT_EQ(replay.yaml, expected);
        EXPECT_THAT(replay.notes, IsEmpty());
      });
    }
  }
}

TEST(Pastes, InterleavedContainersAreSeparated) {
  std::string log;
  for (const std::string_view line : split_tokens(kGpuAgent, "\n"))
    log += std::format("gpu-1 | {0}\ngpu-2 | {0}\n", line);
  expect_modified_rx7800xt(Replay(log));
}

TEST(Pastes, ExcerptsNeedNoHeader) {
  expect_modified_rx7800xt(Replay(std::string(kGpuAgent.substr(kGpuAgent.find("  Chip ID")))));
  const std::string amd_smi = read_tool_output("rx7800xt_static.json");
  expect_modified_rx7800xt(Replay(amd_smi.substr(amd_smi.find("\"device_id\""))));
}

TEST(Pastes, FilteredRocminfoCountsEachGpuOnce) {
  const std::string cpu = "Name: Example CPU\nMarketing Name: Example CPU\n";
  const std::string gpu =
      "Name: gfx90a\nMarketing Name: AMD Instinct MI210\nName: "
      "amdgcn-amd-amdhsa--gfx90a:sramecc-\n";
  const Replay replay(cpu + gpu + gpu + cpu + gpu + gpu);
  EXPECT_EQ(replay.machine.cards.size(), 2U);
  EXPECT_EQ(replay.get_card(1).device_id, 0x740fU);
  EXPECT_FALSE(replay.get_card(1).sram_ecc);
  const std::string names =
      "$ rocminfo | grep Marketing\nMarketing Name: AMD Ryzen 7 with Radeon Graphics\n"
      "Marketing Name: AMD Instinct MI210\n";
  EXPECT_EQ(Replay(names + names).yaml, Replay(names).yaml);
  EXPECT_EQ(Replay(names).get_card().device_id, 0x740fU);
  const std::string targets = "$ rocminfo | grep gfx\nName: gfx90a\nName: gfx90a\n";
  EXPECT_EQ(Replay(targets + targets).machine.cards.size(), 2U);
}

TEST(Pastes, TruncatedNumberIsIgnoredOrReported) {
  const std::string text = make_rocminfo_output();
  expect_modified_rx7800xt(Replay(text.substr(0, text.size() - 1)));
  const Replay unterminated(text.substr(0, text.size() - 3));
  EXPECT_THAT(unterminated.notes, ElementsAre(HasSubstr("ignored '22', which may be truncated")));
  EXPECT_THAT(unterminated.assumptions, HasSubstr("max_engine_clk_fcompute"));
  EXPECT_THAT(Replay(text.substr(0, text.size() - 3) + "\n```\n").notes,
              ElementsAre(HasSubstr("max_engine_clk_fcompute is 22, but")));
  EXPECT_THAT(Replay("device_id 29822\nsimd_count 11").assumptions, HasSubstr("simd_count"));
  EXPECT_THAT(Replay("Name: gfx1100\nMarketing Name: AMD Radeon RX 7900 XT").notes,
              ElementsAre(HasSubstr("that value may be truncated")));
  EXPECT_THAT(Replay("{\"card0\": {\"Device ID\": \"0x747e\", \"Subsystem ID\": \"0x2").notes,
              ElementsAre(HasSubstr("ignored '0x2'")));
  EXPECT_THAT(Replay("Device Name gfx1101\nDevice Topology (AMD) PCI-E, 0000:c5:00\n").yaml,
              Not(HasSubstr("pci_address")));
}

TEST(Pastes, ReformattedNumberIsRejectedWithItsLine) {
  expect_error("Name: gfx1101\nMax Clock Freq. (MHz): 2,222\n",
               "paste:2: Max Clock Freq. (MHz): '2,222' is not an integer");
  expect_error("Name: gfx1101\nMax Clock Freq. (MHz): 2 222\n", "'2 222' is not an integer");
}

TEST(Pastes, OldRuntimesReportArraysAsEngines) {
  const Replay replay(replace_all(make_rocminfo_output(), "Engines:          3", "Engines: 6"));
  EXPECT_EQ(replay.get_card().num_shader_engines, 3U);
  // These CUs do not fit in 6 arrays.
  const Replay larger(
      "Name: gfx1101\nCompute Unit: 120\nShader Engines: 6\nShader Arrs. per Eng.: 2\n");
  EXPECT_EQ(larger.get_card().num_shader_engines, 6U);
}

TEST(Pastes, Rocminfo1HasOtherLabelsAndUnits) {
  const Replay replay(
      "Name: gfx900\nDevice Type: GPU\nL1: 16KB\nChip ID: 26751\nMax Clock Frequency (MHz):1590\n"
      "Compute Unit: 56\nSegment: GLOBAL; FLAGS: COARSE GRAINED\nSize: 8372224KB\n"
      "Name: AMD:AMDGPU:9:0:0\n");
  EXPECT_EQ(replay.machine.cards.size(), 1U);
  EXPECT_EQ(replay.get_card().simd_count, 224U);
  EXPECT_EQ(replay.get_card().max_engine_clk_fcompute, 1590U);
  EXPECT_EQ(replay.get_card().local_mem_size, uint64_t{8372224} << 10);
}

TEST(Pastes, OverriddenTargetIsCorrectedByTheDeviceId) {
  const Replay replay(replace_all(make_rocminfo_output(), "gfx1101", "gfx1100"));
  EXPECT_EQ(replay.get_card().gfx_target_version, 110001U);
  EXPECT_THAT(replay.notes, ElementsAre(HasSubstr("set HSA_OVERRIDE_GFX_VERSION=11.0.0")));
}

TEST(Pastes, AmdSmiTextAndJsonGiveTheSameCard) {
  const Replay replay(read_tool_output("rx7800xt_static.txt"));
  expect_modified_rx7800xt(replay);
  EXPECT_THAT(replay.assumptions, AllOf(Not(HasSubstr("l2_size_kb")), Not(HasSubstr("mem_"))));
  EXPECT_EQ(Replay(read_tool_output("rx7800xt_static.json")).yaml, replay.yaml);
  EXPECT_TRUE(read_dump("static.json", read_tool_output("rx7800xt_static.json")));
}

TEST(Pastes, AmdSmiJsonMayHaveSortedKeys) {
  const auto sort_keys = [](const std::string& text) {
    return nlohmann::json::parse(text).dump(1);
  };
  const std::string card = read_tool_output("rx7800xt_static.json");
  EXPECT_EQ(Replay(sort_keys(card)).yaml, Replay(card).yaml);
  const std::string cards = read_tool_output("mi250x_static.txt");
  const std::string links = read_tool_output("mi250x_topology.json");
  EXPECT_EQ(Replay(cards + sort_keys(links)).yaml, Replay(cards + links).yaml);
}

TEST(Pastes, AmdSmiPowerLimitsAreNotPowerReadings) {
  const Replay replay(
      "GPU: 0\nASIC:\nDEVICE_ID: 0x747e\nLIMIT:\nMAX_POWER: 230 W\nSOCKET_POWER: 222 W\n"
      "GPU: 0\nPOWER:\nSOCKET_POWER: 31 W\n");
  EXPECT_EQ(replay.get_card().power_cap_w, 222U);
  EXPECT_EQ(replay.get_card().power_cap_max_w, 230U);
}

TEST(Pastes, JsonConfigIsNotADump) {
  for (const char* text : {R"({"vm": {"gpu": {"device": {"device_id": "0x74a1"}}}})",
                           R"({"misspelled": {"simd_count": 4, "device_id": 29857}})"})
    EXPECT_FALSE(read_dump("config", text)) << text;
}

TEST(Pastes, TopologyGivesTheHiveAndItsLinks) {
  for (const char* topology : {"mi250x_topology.txt", "mi250x_topology.json"}) {
    const std::string list = replace_all(topology, "topology", "list");
    const Replay replay(read_tool_output(topology) + read_tool_output(list) +
                        read_tool_output("mi250x_static.txt"));
    ASSERT_EQ(replay.machine.cards.size(), 4U) << topology;
    EXPECT_NE(replay.get_card().hive_id, 0U);
    EXPECT_EQ(replay.get_card(3).hive_id, replay.get_card().hive_id);
    EXPECT_THAT(replay.get_card().xgmi_links,
                ElementsAre(0, 4, 1, 0, 4, 0, 0, 1, 1, 0, 0, 4, 0, 1, 4, 0));
    EXPECT_THAT(read_tool_output(list), HasSubstr(std::to_string(replay.machine.nodes[2]->gpu_id)));
    expect_error(read_tool_output(topology), "Missing: the GPU's gfx target or device id");
  }
}

TEST(Pastes, RocmSmiLinkTableCanShowThatThereIsNoHive) {
  const std::string ids = "GPU[0] : GPU ID: 0x740f\nGPU[1] : GPU ID: 0x740f\n";
  const std::string table = "== Link Type between two GPUs ==\n GPU0 GPU1\nGPU0 0 PCIE\n";
  EXPECT_NE(Replay(ids).get_card().hive_id, 0U);
  const Replay replay(ids + table + "GPU1 PCIE 0\nGPU[1] : (Topology) Numa Node: 1\n");
  EXPECT_EQ(replay.get_card().hive_id, 0U);
  EXPECT_EQ(replay.get_card(1).numa_node, 1U);
  expect_error(ids + table, "paste:3: this table has 2 columns but no complete row for GPU1");
}

TEST(Pastes, RocmSmiFormatsGiveTheSameCard) {
  for (const char* text :
       {"GPU[0] : Card Model: 0x747e\nGPU[0] : GUID: 4321\nGPU[0] : GFX Version: gfx11001\n",
        R"({"card1": {"Device ID": "0x747e", "GUID": "4321"}})",
        "device,GUID,Card Model\n\"card0\",4321,0x747e\n",
        "GUID;Device;card_model\n4321.0;card0;0x747e\n",
        "0  1  0x747e,  4321  41.0C  20.0W  N/A, N/A, 0  0Mhz  96Mhz  0%  auto\n"}) {
    const Replay replay(text);
    EXPECT_EQ(replay.get_card().gfx_target_version, 110001U) << text;
    EXPECT_EQ(replay.machine.nodes.at(0)->gpu_id, 4321U) << text;
  }
}

TEST(Pastes, PartitionsAreGroupedIntoCards) {
  for (const char* text :
       {"0 2 0x74a1, 11 40C 99W NPS1, DPX, 0\n1 3 0x74a1, 12 N/A N/A N/A, N/A, 1\n",
        "GPU[0] : Device ID: 0x74a1\nGPU[1] : Device Rev: N/A\nGPU[1] : GUID: 12\n",
        "GPU: 0\nDEVICE_ID: 0x74a1\nBDF: 0000:05:00.0\nGPU: 1\nBDF: 0000:05:00.1\n",
        "GPU: 0\nDEVICE_ID: 0x74a1\nNUM_COMPUTE_UNITS: 152\nVRAM:\nSIZE: 196592 MB\n",
        "Name: gfx942\nChip ID: 29857\nCompute Unit: 152\nName: gfx942\nChip ID: 29857\n"}) {
    const Replay replay(text);
    EXPECT_EQ(replay.machine.cards.size(), 1U) << text;
    EXPECT_EQ(replay.get_card().compute_partition, fb::ComputePartition::dpx) << text;
    EXPECT_EQ(replay.get_card().simd_count, 1216U) << text;
    EXPECT_EQ(replay.get_card().local_mem_size, uint64_t{196592} << 20) << text;
  }
}

TEST(Pastes, AdjacentTableCellsAreSeparated) {
  const Replay replay(
      "GPU: 0\nDEVICE_ID: 0x740f\nBDF: 0000:05:00.0\nGPU: 1\nDEVICE_ID: 0x740f\nBDF: 0000:06:00.0\n"
      "WEIGHT TABLE:\n0000:05:00.0 0000:06:00.0\n0000:05:00.0 0 15\n0000:06:00.0 15 0\n"
      "NUMA BW TABLE:\n0000:05:00.0 0000:06:00.0\n0000:05:00.0 N/A 100000-200000\n"
      "0000:06:00.0 100000-200000N/A\n");
  EXPECT_THAT(replay.get_card().xgmi_links, ElementsAre(0, 2, 2, 0));
  EXPECT_EQ(replay.get_card().xgmi_link_bandwidth_mbs, 100000U);
}

TEST(Pastes, ClinfoCountsWorkgroupProcessorsOnRdna) {
  expect_modified_rx7800xt(Replay(read_tool_output("rx7800xt_clinfo.txt")));
  expect_modified_rx7800xt(
      Replay("Number of devices: 2\nDevice Type: CL_DEVICE_TYPE_CPU\nMax compute units: 8\n"
             "Device Type: CL_DEVICE_TYPE_GPU\nBoard name: AMD Radeon RX 7800 XT\n"
             "Device Topology: PCI[ B#-59, D#0, F#0 ]\nMax compute units: 28\n"
             "Max clock frequency: 2222Mhz\nGlobal memory size: 12884901888\n"
             "Platform ID: 0x1\nName: gfx1101\nVendor: Advanced Micro Devices, Inc.\n"));
  const Replay mesa(
      "Device Name  AMD Radeon RX 7800 XT (radeonsi, navi32, DRM 3.54)\n"
      "Max compute units  56\n");
  EXPECT_EQ(mesa.get_card().simd_count, 112U);
}

TEST(Pastes, Rocprofv3AvailGivesPropertiesAndIds) {
  const std::string agent =
      "cpu_cores_count : 0\nsimd_count : 400\nnum_shader_banks : 8\ngfx_target_version : 90010\n"
      "gpu_id : {0}00\nname : gfx90a\nproduct_name : AMD Instinct MI210\nnode_id : {0}\n";
  const Replay replay(replace_all(agent, "{0}", "1") + replace_all(agent, "{0}", "2"));
  ASSERT_EQ(replay.machine.cards.size(), 2U);
  EXPECT_EQ(replay.get_card(1).device_id, 0x740fU);
  EXPECT_EQ(replay.get_card(1).simd_count, 400U);
  EXPECT_EQ(replay.machine.nodes[1]->gpu_id, 200U);
}

TEST(Pastes, SeveralToolsDescribeOneMachine) {
  const Replay replay(read_tool_output("rx7800xt_clinfo.txt") +
                      "$ cat nodes/1/properties\nsimd_count 112\nnum_cp_queues 7\n" +
                      read_tool_output("rx7800xt_static.txt") + make_rocminfo_output() +
                      "GPU[0] : GUID: 4321\nGPU[0] : Max Graphics Package Power (W): 222.0\n");
  expect_modified_rx7800xt(replay);
  EXPECT_EQ(replay.get_card().num_cp_queues, 7U);
  EXPECT_EQ(replay.get_card().power_cap_w, 222U);
  EXPECT_EQ(replay.get_card().fw_version, 777U);
  EXPECT_EQ(replay.machine.nodes[0]->gpu_id, 4321U);
}

TEST(Pastes, ToolsAreMatchedByAddressInsteadOfOrder) {
  const Replay replay(
      "Name: gfx90a\nChip ID: 29711\nBDFID: 512\nName: gfx90a\nChip ID: 29711\nBDFID: 256\n"
      "GPU: 0\nBDF: 0000:01:00.0\nKFD_ID: 11\nGPU: 1\nBDF: 0000:02:00.0\nKFD_ID: 22\n");
  ASSERT_EQ(replay.machine.cards.size(), 2U);
  EXPECT_EQ(replay.get_card(0).pci_address, "0000:02:00.0");
  EXPECT_EQ(replay.machine.nodes[0]->gpu_id, 22U);
}

TEST(Pastes, ContradictionsAreReported) {
  const std::string text = make_rocminfo_output();
  EXPECT_THAT(Replay(text + "GPU[0] : MEC firmware version: 778\n").notes,
              ElementsAre("paste:46: ignored rocm-smi's fw_version 778, because rocminfo has 777"));
  const Replay two_machines(text + replace_all(text, "29822(0x747e)", "29772(0x744c)"));
  EXPECT_EQ(two_machines.machine.cards.size(), 1U);
  EXPECT_THAT(two_machines.notes, ElementsAre(HasSubstr("import each machine separately")));
}

TEST(Pastes, RepeatedGrepOutputIsOneMachine) {
  const std::string text =
      "nodes/1/gpu_id:4321\nnodes/1/properties:cpu_cores_count 0\n"
      "nodes/1/properties:device_id 29822\nnodes/1/mem_banks/0/properties:width 192\n";
  EXPECT_EQ(Replay(text + text).yaml, Replay(text).yaml);
}

TEST(Pastes, UnknownPropertyIsReported) {
  EXPECT_THAT(Replay("device_id 29822\nsimd_cuont 112\n").notes,
              ElementsAre("paste:2: ignored the unknown key 'simd_cuont'"));
}

TEST(Pastes, FailedNodeAndSharedApuNodeReplayAsReported) {
  const std::string apu =
      "cpu_cores_count 4\nsimd_count 32\ncaches_count 9\nio_links_count 1\nvendor_id 4098\n"
      "device_id 5597\nmax_engine_clk_ccompute 3500\n";
  const std::string failed =
      "cpu_cores_count 0\nsimd_count 144\nsimd_arrays_per_engine 0\nvendor_id 0\ndevice_id 0\n"
      "drm_render_minor 0\nmax_engine_clk_ccompute 3500\n";
  const Replay replay(apu + failed);
  EXPECT_THAT(replay.notes, ElementsAre(HasSubstr("node 1 has vendor_id 0 and device_id 0")));
  const Tree tree = generate_tree(replay.machine);
  const MachineView view(tree);
  ASSERT_EQ(view.nodes.size(), 2U);
  EXPECT_EQ(view.nodes[0].properties.file->content, apu);
  EXPECT_EQ(view.nodes[0].list_entries("caches").size(), 9U);
  EXPECT_EQ(view.nodes[0].get_first_entry("io_links").find_number("node_to"), 1U);
  EXPECT_EQ(read_number(view.nodes[0].directory->find("gpu_id")), replay.machine.nodes[0]->gpu_id);
  EXPECT_EQ(view.nodes[1].properties.file->content, failed);
  EXPECT_EQ(read_number(view.nodes[1].directory->find("gpu_id")), 0U);
}

TEST(Pastes, WholeTopologyWithASharedApuNodeIsReproduced) {
  const Tree original = generate_tree(
      Replay(
          "cpu_cores_count 4\nsimd_count 32\ndevice_id 5597\ncpu_cores_count 0\ndevice_id 26591\n")
          .machine);
  const Tree& nodes = *original.find(std::format("{}/nodes", kTopologyPath));
  std::string grep_output;
  nodes.visit_entries([&](const std::string& path, const Tree& entry) {
    if (entry.is_file()) grep_output += prefix_lines(entry.content, "nodes/" + path + ":");
  });
  const Tree replayed = generate_tree(Replay(grep_output).machine);
  EXPECT_EQ(nodes.children.size(), 2U);
  EXPECT_TRUE(*replayed.find(std::format("{}/nodes", kTopologyPath)) == nodes);
}

TEST(Pastes, RocminfoAgentsOfOneNodeAreASharedApuNode) {
  const Replay replay(
      "Agent 1\nNode: 0\nDevice Type: CPU\nChip ID: 5597\nCompute Unit: 4\n"
      "Agent 2\nName: gfx902\nNode: 0\nDevice Type: GPU\nChip ID: 5597\nCompute Unit: 8\n");
  const Tree tree = generate_tree(replay.machine);
  const MachineView view(tree);
  ASSERT_EQ(view.nodes.size(), 1U);
  EXPECT_EQ(view.nodes[0].properties["cpu_cores_count"], 4U);
  EXPECT_EQ(view.nodes[0].properties["simd_count"], 32U);
}

}  // namespace
}  // namespace kfdsim
