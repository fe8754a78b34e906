// Unmodified ROCm on simulated machines: discovery, queues and memory.
#include <algorithm>
#include <filesystem>
#include <format>
#include <fstream>
#include <sstream>

#include "tests/support/support.h"

namespace kfdsim::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

std::string find_client(std::string_view name) {
  const std::string path = std::format("{}/tests/clients/{}", KFDSIM_BINARY_DIR, name);
  return std::filesystem::exists(path) ? path : "";
}

std::vector<std::string> split_lines(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

struct Target {
  const char* preset;
  bool rocm6;
  int gpus;
  const char* gfx;
  const char* hip_properties;
  const char* capture;
};

std::ostream& operator<<(std::ostream& stream, const Target& target) {
  return stream << target.preset;
}

// HIP counts an RDNA GPU's processors in pairs of CUs.
constexpr Target kMi210{
    "mi210",
    false,
    2,
    "gfx90a",
    "gfx90a:sramecc+:xnack- processors=104 wave=64 lds=65536 memory=68702699520",
    "gfx90a-mi210.txt"};
constexpr Target kRx6900xt{
    "rx6900xt", false, 2, "gfx1030", "gfx1030 processors=40 wave=32 lds=65536 memory=17163091968",
    nullptr};
constexpr Target kMi300x{
    "mi300x",
    true,
    8,
    "gfx942",
    "gfx942:sramecc+:xnack- processors=304 wave=64 lds=65536 memory=206141652992",
    "gfx942-mi300x.txt"};
constexpr Target kRx7900xtx{"rx7900xtx",
                            true,
                            2,
                            "gfx1100",
                            "gfx1100 processors=48 wave=32 lds=65536 memory=25753026560",
                            "gfx1100-rx7900xtx.txt"};
constexpr Target kRx9070xt{"rx9070xt",
                           true,
                           2,
                           "gfx1201",
                           "gfx1201 processors=32 wave=32 lds=65536 memory=17095983104",
                           "gfx1201-rx9070xt.txt"};

class Rocm : public testing::TestWithParam<Target> {
 protected:
  void SetUp() override {
    KFDSIM_REQUIRE(find_client("hsa_queues"));
    if (GetParam().rocm6) {
      KFDSIM_REQUIRE(find_conda_environment("rocm-6.3.3"));
    }
  }

  // A client that was linked once for each ROCm.
  static std::string find_linked_client(const std::string& name) {
    return find_client(GetParam().rocm6 ? name + "_rocm6" : name);
  }

  static ProcessResult run_client(const std::string& command, const std::string& environment = "") {
    const Target& target = GetParam();
    const std::string runtime =
        target.rocm6 ? std::format("LD_LIBRARY_PATH={}/lib", find_conda_environment("rocm-6.3.3"))
                     : "";
    ProcessResult result =
        run_shell(std::format("kfdsim run {} --gpus {} -- env {} {} {}", target.preset, target.gpus,
                              runtime, environment, command));
    EXPECT_EQ(result.status, 0) << result;
    return result;
  }

  // Returns the standard error output.
  static std::string expect_scenarios_pass(const std::string& program,
                                           const std::vector<std::string>& scenarios,
                                           const std::string& environment = "") {
    std::string command = program, expected;
    for (const std::string& scenario : scenarios) {
      command += ' ' + scenario;
      expected += scenario + " ok\n";
    }
    const ProcessResult result = run_client(command, environment);
    EXPECT_THAT(result.out, testing::EndsWith(expected));
    return result.err;
  }
};
using RocmWithCapture = Rocm;
using RocmOnInstinct = Rocm;
using Rocm6 = Rocm;
const auto kByPreset = testing::PrintToStringParamName();
INSTANTIATE_TEST_SUITE_P(On, Rocm,
                         testing::Values(kMi210, kRx6900xt, kMi300x, kRx7900xtx, kRx9070xt),
                         kByPreset);
INSTANTIATE_TEST_SUITE_P(On, RocmWithCapture,
                         testing::Values(kMi210, kMi300x, kRx7900xtx, kRx9070xt), kByPreset);
INSTANTIATE_TEST_SUITE_P(On, RocmOnInstinct, testing::Values(kMi210, kMi300x), kByPreset);
INSTANTIATE_TEST_SUITE_P(On, Rocm6, testing::Values(kMi300x, kRx9070xt), kByPreset);

// The lines of each GPU in rocminfo's output that do not vary by board or version.
std::vector<std::vector<std::string>> extract_gpu_properties(const std::string& output) {
  constexpr std::string_view kKeys[] = {
      "Name:amdgcn",         "ChipID:",        "ComputeUnit:",   "SIMDsperCU:", "ShaderEngines:",
      "ShaderArrs.perEng.:", "WavefrontSize:", "MaxWavesPerCU:", "L1:"};
  std::vector<std::vector<std::string>> gpus;
  bool in_gpu = false, in_lds = false;
  for (std::string line : split_lines(output)) {
    std::erase_if(line, [](char c) { return c == ' ' || c == '\r'; });
    if (line.starts_with("DeviceType:")) in_gpu = line.ends_with("GPU");
    if (line == "DeviceType:GPU") gpus.emplace_back();
    if (line.starts_with("Segment:")) in_lds = line.ends_with("GROUP");
    // Newer runtimes list a generic ISA too.
    if (!in_gpu || line.find("generic") != std::string::npos) continue;
    if ((in_lds && line.starts_with("Size:")) ||
        std::ranges::any_of(kKeys, [&](auto key) { return line.starts_with(key); })) {
      gpus.back().push_back(line);
    }
  }
  return gpus;
}

TEST_P(RocmWithCapture, RocminfoAgreesWithTheRealCard) {
  KFDSIM_REQUIRE(find_program("rocminfo"));
  KFDSIM_REQUIRE(find_shared_path("hardware/rocminfo"));
  std::ostringstream capture;
  capture
      << std::ifstream(find_shared_path("hardware/rocminfo") + '/' + GetParam().capture).rdbuf();
  const auto real = extract_gpu_properties(capture.str()).at(0);
  ASSERT_EQ(real.size(), 10U);
  EXPECT_EQ(extract_gpu_properties(run_client("rocminfo").out), std::vector(GetParam().gpus, real));
}

TEST_P(Rocm, RocminfoAndTheEnumeratorListEveryGpu) {
  KFDSIM_REQUIRE(find_program("rocminfo"));
  const ProcessResult info = run_client("rocminfo");
  EXPECT_EQ(info.err, "");
  EXPECT_EQ(std::ssize(extract_gpu_properties(info.out)), GetParam().gpus);
  EXPECT_THAT(info.out, HasSubstr(std::string("amdgcn-amd-amdhsa--") + GetParam().gfx));
  const auto targets = split_lines(run_client("rocm_agent_enumerator").out);
  EXPECT_EQ(std::ranges::count(targets, GetParam().gfx), GetParam().gpus);
}

TEST_P(Rocm, HipHonorsTheVisibilityVariables) {
  const std::string hip = find_linked_client("hip_devices");
  KFDSIM_REQUIRE(hip);
  const auto all = split_lines(run_client(hip).out);
  ASSERT_EQ(std::ssize(all), GetParam().gpus);
  EXPECT_THAT(all, testing::Each(testing::EndsWith(GetParam().hip_properties)));
  EXPECT_NE(all[0], all[1]);
  EXPECT_EQ(split_lines(run_client(hip, "ROCR_VISIBLE_DEVICES=1,0").out),
            std::vector({all[1], all[0]}));
  EXPECT_EQ(split_lines(run_client(hip, "HIP_VISIBLE_DEVICES=1").out), std::vector({all[1]}));
  EXPECT_EQ(split_lines(run_client(hip, "KFDSIM_VISIBLE=1").out), std::vector({all[1]}));
}

TEST_P(Rocm, BarriersBlockUntilSignaled) {
  EXPECT_EQ(expect_scenarios_pass(find_client("hsa_queues"),
                                  {"barriers", "barrier_value", "queue_chain", "pm4_packet",
                                   "profiling", "cu_mask_and_priority"}),
            "");
}

TEST_P(Rocm, ThreeProducersWrapARingThousandsOfTimes) {
  EXPECT_EQ(expect_scenarios_pass(find_client("hsa_queues"), {"ring_wraps"}), "");
}

TEST_P(Rocm, RestartsForksAndAnExitWithBusyQueuesAreSafe) {
  EXPECT_EQ(expect_scenarios_pass(find_client("hsa_queues"), {"forks", "restarts", "busy_exit"}),
            "");
}

TEST_P(Rocm, BadPacketsAndKernelsAreQueueErrors) {
  const std::string errors =
      expect_scenarios_pass(find_client("hsa_queues"), {"bad_packet", "kernel_dispatch"});
  EXPECT_THAT(errors, HasSubstr("AQL packet: invalid packet type 77"));
  EXPECT_THAT(errors, testing::ContainsRegex("AQL KERNEL_DISPATCH: .*0xffffffff"));
}

TEST_P(Rocm, CopiesOfOddSizesAreExact) {
  EXPECT_EQ(expect_scenarios_pass(find_client("hsa_memory"),
                                  {"host_copies", "peer_copies", "locked_copies", "rect_copy",
                                   "dependency_chain", "svm_attributes"}),
            "");
}

TEST_P(Rocm, TwoProcessesShareMemoryAndASignal) {
  EXPECT_EQ(expect_scenarios_pass(find_client("hsa_memory"), {"ipc"}), "");
}

TEST_P(Rocm, VramIsLimitedAndCommitsNoHostMemory) {
  expect_scenarios_pass(find_client("hsa_memory"), {"out_of_memory"});
}

TEST_P(Rocm, ACopyToUnmappedMemoryIsAMemoryFault) {
  EXPECT_THAT(expect_scenarios_pass(find_client("hsa_memory"), {"memory_fault"}),
              HasSubstr("COPY_LINEAR: memory fault"));
}

TEST_P(Rocm, LibhsakmtRunsPm4AndSdmaQueues) {
  KFDSIM_REQUIRE(find_linked_client("kmt_queues"));
  EXPECT_THAT(expect_scenarios_pass(find_linked_client("kmt_queues"), {"pm4", "sdma", "fault"}),
              HasSubstr("PM4 WRITE_DATA: memory fault"));
}

TEST_P(RocmOnInstinct, XnackGrantsAccessToUnregisteredMemory) {
  EXPECT_EQ(expect_scenarios_pass(find_client("hsa_memory"), {"xnack_copy"}, "HSA_XNACK=1"), "");
}

TEST_P(Rocm6, CtlHangsAQueueAndResetsTheGpuUnderIt) {
  expect_scenarios_pass(find_client("hsa_queues"), {"hang_and_reset"});
}

TEST_P(Rocm6, DmabufServesIpcAndVirtualMemory) {
  EXPECT_EQ(expect_scenarios_pass(find_client("hsa_memory"), {"ipc", "virtual_memory"},
                                  "HSA_ENABLE_IPC_MODE_LEGACY=0"),
            "");
}

TEST_P(Rocm6, LibdrmUsesBufferMetadataAndTimelines) {
  KFDSIM_REQUIRE(find_client("drm_buffers"));
  EXPECT_EQ(expect_scenarios_pass(find_client("drm_buffers"), {"metadata", "timeline"}), "");
}

TEST(RocmOnOtherMachines, OldDriversAndOldGpusRunQueues) {
  KFDSIM_REQUIRE(find_client("kmt_queues"));
  for (const char* machine : {"mi210 --driver 5.10", "mi210 --driver 6.1", "gfx803", "mi25"}) {
    const ProcessResult result = run_shell(
        std::format("kfdsim run {} -- sh -c '{} pm4 sdma && {} barriers ring_wraps bad_packet'",
                    machine, find_client("kmt_queues"), find_client("hsa_queues")));
    EXPECT_EQ(result.status, 0) << machine << '\n' << result;
  }
}

TEST(RocmOnOtherMachines, ItStartsOnCpuNodesThatTheHostLacks) {
  KFDSIM_REQUIRE(find_client("hsa_memory"));
  const TempDir directory;
  const std::string config =
      directory.write("m.yaml",
                      "extends: mi210\nhost: {cpu_nodes: [{cores: 8}, {cores: "
                      "8}]}\ngpus: [{numa_node: 1}, {numa_node: 0}]\n");
  const ProcessResult result =
      run_shell(std::format("kfdsim run {} -- {} peer_copies", config, find_client("hsa_memory")));
  EXPECT_EQ(result.status, 0) << result;
}

// No two orders agree: not the list's, KFD's, the PCI addresses', the cards' or the render nodes'.
constexpr std::string_view kShuffledMachine = R"(
gpus:
  - {extends: rx7900xtx, pci_address: "0001:c3:00.0", drm_card: 2, drm_render_minor: 150, probe_order: 2, gpu_busy_percent: 11}
  - {extends: mi210, pci_address: "0000:e5:00.0", drm_card: 5, drm_render_minor: 140, probe_order: 3, gpu_busy_percent: 22}
  - {extends: rx9070xt, pci_address: "0002:43:00.0", drm_card: 1, drm_render_minor: 141, probe_order: 1, gpu_busy_percent: 33}
  - {extends: rx6900xt, pci_address: "0000:83:00.0", drm_card: 3, drm_render_minor: 133, probe_order: 4, gpu_busy_percent: 44}
)";

TEST(RocmOnOtherMachines, KfdDrmPciIoctlsAndHipAgreeOnAShuffledMix) {
  KFDSIM_REQUIRE(find_client("hip_devices_rocm6"));
  KFDSIM_REQUIRE(find_client("drm_devices"));
  const TempDir directory;
  const auto run_and_split = [&](const std::string& command) {
    const ProcessResult result = run_shell(
        std::format("kfdsim run {} -- {}", directory.write("m.yaml", kShuffledMachine), command));
    EXPECT_EQ(result.status, 0) << result;
    return split_lines(result.out);
  };
  const auto sysfs = run_and_split("python3 " KFDSIM_SOURCE_DIR "/tests/clients/sysfs_join.py");
  const auto hip = run_and_split(find_client("hip_devices_rocm6"));
  ASSERT_EQ(sysfs.size(), 4U);
  ASSERT_EQ(hip.size(), 4U);
  EXPECT_THAT(run_and_split(find_client("drm_devices")), testing::UnorderedElementsAreArray(sysfs));
  const std::pair<std::string, std::string> in_kfd_order[] = {{"0002:43:00", "gfx1201"},
                                                              {"0001:c3:00", "gfx1100"},
                                                              {"0000:e5:00", "gfx90a"},
                                                              {"0000:83:00", "gfx1030"}};
  for (size_t i = 0; i < 4; ++i) {
    const auto& [address, gfx] = in_kfd_order[i];
    EXPECT_THAT(hip[i], StartsWith(std::format("{} {}", address, gfx)));
    EXPECT_THAT(sysfs[i], HasSubstr(address));
    EXPECT_THAT(sysfs[i],
                HasSubstr(std::format("\"vram\": {},", hip[i].substr(hip[i].rfind('=') + 1))));
  }
}

}  // namespace
}  // namespace kfdsim::test
