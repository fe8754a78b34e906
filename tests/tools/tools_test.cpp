// Unmodified monitoring and scheduling tools, which join KFD, DRM and PCI.
#include <unistd.h>

#include <format>

#include "tests/support/support.h"

namespace kfdsim {
namespace {

using test::find_conda_environment;
using test::find_program;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// Two cards whose KFD, DRM and PCI orders differ. rocm-smi 5 sees only cards numbered from 0.
constexpr std::string_view kShuffled = R"(
extends: {}
gpus:
  - {{pci_address: "0000:c5:00.0", drm_card: 1, drm_render_minor: 150, unique_id: 0xaaaa00001111, temp_junction_c: 71, power_w: 211}}
  - {{pci_address: "0001:45:00.0", drm_card: 0, drm_render_minor: 140, unique_id: 0xbbbb00002222, temp_junction_c: 72, power_w: 212, gpu_busy_percent: 33}}
)";

class Tools : public testing::Test {
 protected:
  std::string write_shuffled_config(std::string_view preset) const {
    return dir_.write("m.yaml", std::format(kShuffled, preset));
  }

  // Standard output and error of a script that runs on the machine.
  std::string run_on_machine(const std::string& machine, const std::string& script) const {
    const auto result =
        test::run_shell(std::format("cd {}; kfdsim run {} -- bash -eo pipefail {} 2>&1",
                                    dir_.path(), machine, dir_.write("script", script)));
    EXPECT_EQ(result.status, 0) << result;
    return result.out;
  }

  // Each test has a loopback address of its own, so that parallel ones share no port.
  static std::string get_listen_address() {
    return std::format("127.77.{}.{}:19100", ::getpid() / 250 % 250, 1 + ::getpid() % 250);
  }

  std::string scrape_node_exporter(const std::string& machine) const {
    return run_on_machine(
        machine,
        std::format("prometheus-node-exporter --web.listen-address={0} "
                    "--collector.disable-defaults --collector.drm --collector.hwmon 2>/dev/null &\n"
                    "trap \"kill $!\" EXIT\n"
                    "curl -sS --noproxy '*' --retry 30 --retry-connrefused --retry-delay 1 "
                    "{0}/metrics 2>/dev/null | grep ^node_",
                    get_listen_address()));
  }

  test::TempDir dir_;
};

// It exits 2 if any query is unsupported, and no card supports them all.
TEST_F(Tools, RocmSmi5ReadsSensorsIdsAndTopology) {
  KFDSIM_REQUIRE(find_program("rocm-smi"));
  const std::string machine = write_shuffled_config("mi210");
  EXPECT_EQ(
      run_on_machine(
          machine,
          R"~({ rocm-smi -a --json 2>/dev/null || [ $? = 2 ]; } | jq -r '.[] | select(."PCI Bus") | [."PCI Bus", ."Unique ID", )~"
          R"~(."Temperature (Sensor junction) (C)", ."Average Graphics Package Power (W)", ."GPU use (%)"] | join(" ")' | sort)~"),
      "0000:C5:00.0 0xaaaa00001111 71.0 211.0 0\n0001:45:00.0 0xbbbb00002222 72.0 212.0 33\n");
  EXPECT_THAT(run_on_machine(machine, "rocm-smi -a || [ $? = 2 ]; rocm-smi --showtopo"),
              AllOf(ContainsRegex("Card series:\\s+AMD Instinct MI210"),
                    ContainsRegex("MEC firmware version:\\s+92"), ContainsRegex("GPU0 +0 +XGMI"),
                    ContainsRegex("GPU1 +15 +0")));
}

TEST_F(Tools, RocmSmi7JoinsNodesCardsAndMetrics) {
  KFDSIM_REQUIRE(find_conda_environment("rocm-smi-7.0.2"));
  const std::string smi = find_conda_environment("rocm-smi-7.0.2") + "/bin/rocm-smi";
  const std::string machine = write_shuffled_config("mi300x");
  EXPECT_EQ(
      run_on_machine(
          machine,
          smi +
              R"~( -a --json 2>/dev/null | jq -r '.[] | select(."PCI Bus") | [."PCI Bus", ."Unique ID", ."GFX Version", )~"
              R"~(."Compute Partition", ."temperature_hotspot (C)", ."Current Socket Graphics Package Power (W)"] | join(" ")' | sort)~"),
      "0000:C5:00.0 0xaaaa00001111 gfx942 SPX 71 211.0\n0001:45:00.0 0xbbbb00002222 gfx942 SPX 72 "
      "212.0\n");
  EXPECT_THAT(
      run_on_machine(machine, smi + " -a; " + smi + " --showtopo"),
      AllOf(ContainsRegex("Card Series:\\s+AMD Instinct MI300X"), ContainsRegex("GPU0 +0 +XGMI")));
}

TEST_F(Tools, RocmSmi7DecodesEachDiscreteMetricsLayout) {
  KFDSIM_REQUIRE(find_conda_environment("rocm-smi-7.0.2"));
  for (const char* version : {"1.1", "1.2", "1.3", "1.4", "1.5"}) {
    EXPECT_THAT(
        run_on_machine(
            std::format("mi300x --set gpu_metrics_version={} --set temp_memory_c=61 --set "
                        "mclk_mhz=1234 --set pcie_lanes=8",
                        version),
            find_conda_environment("rocm-smi-7.0.2") + "/bin/rocm-smi --showmetrics"),
        AllOf(HasSubstr("temperature_mem (C): 61\n"), HasSubstr("current_uclk (MHz): 1234\n"),
              HasSubstr("pcie_link_width (Lanes): 8\n")))
        << version;
  }
}

TEST_F(Tools, LspciDecodesConfigSpaceAndBridges) {
  KFDSIM_REQUIRE(find_program("lspci"));
  const std::string listing =
      run_on_machine(write_shuffled_config("rx7900xtx"), "lspci -nvv -s 0001:45:00.0; lspci -t");
  EXPECT_THAT(
      listing,
      AllOf(HasSubstr("0001:45:00.0 0300: 1002:744c (rev c8)"), HasSubstr("Subsystem: 1da2:e471"),
            HasSubstr("(64-bit, prefetchable) [size=32G]"),
            HasSubstr("Kernel driver in use: amdgpu"),
            HasSubstr("LnkSta:\tSpeed 16GT/s, Width x16"),
            HasSubstr("[0001:42]---01.1-[43-45]----00.0-[44-45]----00.0-[45]----00.0")));
}

TEST_F(Tools, LstopoPutsEachGpuUnderItsSocket) {
  KFDSIM_REQUIRE(find_program("lstopo-no-graphics"));
  if (::sysconf(_SC_NPROCESSORS_ONLN) < 2) GTEST_SKIP() << "needs a CPU for each of two sockets";
  const std::string machine = write_shuffled_config("mi300x") + " --set 'host.cpu_nodes=[{}, {}]'";
  EXPECT_THAT(run_on_machine(machine, "lstopo-no-graphics -v --whole-io"),
              AllOf(ContainsRegex(
                        "busid=0001:45:00.0 id=1002:74a1 class=1200\\(\\w+\\) link=63.0[0-9]GB/s"),
                    HasSubstr("\"renderD140\""), HasSubstr("\"card1\"")));
  EXPECT_EQ(
      run_on_machine(machine,
                     "for at in 0000:c5:00.0 0001:45:00.0; do hwloc-calc --disallowed -I numanode "
                     "pci=$at; done"),
      "0\n1\n");
}

TEST_F(Tools, DrmdeviceFindsAndOpensEachNode) {
  KFDSIM_REQUIRE(find_program("drmdevice"));
  EXPECT_THAT(
      run_on_machine(write_shuffled_config("rx9070xt"), "drmdevice | tr -d ' |+>\\n-'"),
      AllOf(HasSubstr(
                "nodes[0]/dev/dri/card0nodes[2]/dev/dri/renderD140bustype0000pcidomain0001bus45"),
            HasSubstr("device_id7550subvendor_id1002subdevice_id7550revision_idc0"),
            Not(HasSubstr("Failed"))));
}

TEST_F(Tools, NodeExporterCollectsDrmAndHwmon) {
  KFDSIM_REQUIRE(find_program("prometheus-node-exporter"));
  EXPECT_THAT(scrape_node_exporter(write_shuffled_config("rx7900xtx")),
              AllOf(HasSubstr("node_drm_gpu_busy_percent{card=\"card0\"} 33\n"),
                    HasSubstr("unique_id=\"0000aaaa00001111\""),
                    HasSubstr("node_drm_memory_vram_size_bytes{card=\"card1\"} 2.575302656e+10"),
                    HasSubstr("0001:45:00_0\",sensor=\"temp2\"} 72\n"),
                    ContainsRegex("power_average_watt.*0000:c5:00_0\",sensor=\"power1\"} 211")));
}

// Its glob is card[0-9].
TEST_F(Tools, NodeExporterMissesGpusOnSparseCards) {
  KFDSIM_REQUIRE(find_program("prometheus-node-exporter"));
  const std::string metrics = scrape_node_exporter("sparse-cards");
  EXPECT_THAT(metrics,
              AllOf(HasSubstr("node_drm_card_info{card=\"card1\""),
                    HasSubstr("node_drm_card_info{card=\"card9\""), Not(HasSubstr("card17"))));
  EXPECT_EQ(run_on_machine("sparse-cards", "cat /sys/class/drm/card17/device/device"), "0x75a0\n");
}

// It reads every node's properties without expecting EPERM.
TEST_F(Tools, AgentEnumeratorFailsOnHiddenPeers) {
  KFDSIM_REQUIRE(find_program("rocm_agent_enumerator"));
  EXPECT_THAT(run_on_machine("hidden-peers", "! rocm_agent_enumerator"),
              HasSubstr("PermissionError: [Errno 1] Operation not permitted"));
  EXPECT_EQ(run_on_machine("hidden-peers", "rocminfo | grep -c 'Device Type: *GPU'"), "2\n");
}

TEST_F(Tools, OllamaDiscoversEachGpuAndItsMemory) {
  KFDSIM_REQUIRE(find_conda_environment("ollama-0.12.3"));
  // Before it trusts a GPU, ollama looks for these files of a ROCm installation, by name only.
  dir_.write("rocm/libhipblas.so.2", "");
  dir_.write("rocm/rocblas/library/TensileLibrary_lazy_gfx1100.dat", "");
  const std::string log = run_on_machine(
      write_shuffled_config("rx7900xtx") +
          " --set 'gpus[1].vram_used=4 GiB' --set 'gpus[1].unique_id=0xbbbb00002222'",
      std::format(
          "HOME=$PWD OLLAMA_HOST={} LD_LIBRARY_PATH=$PWD/rocm {}/bin/ollama serve > log 2>&1 &\n"
          "trap \"kill $!\" EXIT\n"
          "for _ in $(seq 600); do grep -q 'inference compute' log && break; sleep 0.1; done; "
          "sleep 0.2; grep 'inference compute' log",
          get_listen_address(), find_conda_environment("ollama-0.12.3")));
  EXPECT_THAT(log, ContainsRegex("id=GPU-0000aaaa00001111 library=rocm .*compute=gfx1100 "
                                 ".*name=1002:744c total=\"24.0 GiB\" available=\"24.0 GiB\""));
  EXPECT_THAT(log,
              ContainsRegex("id=GPU-0000bbbb00002222 .*total=\"24.0 GiB\" available=\"20.0 GiB\""));
}

// Slurm 22.05 never asks for links, so its lists only mark each GPU's own place.
TEST_F(Tools, SlurmDetectsEachGpuAndItsRenderNode) {
  KFDSIM_REQUIRE(find_program("slurmd"));
  dir_.write("slurm.conf",
             "ClusterName=test\nSlurmctldHost=localhost\nGresTypes=gpu\nNodeName=n "
             "NodeAddr=127.0.0.1 Gres=gpu:2\n");
  dir_.write("gres.conf", "AutoDetect=rsmi\n");
  EXPECT_THAT(
      run_on_machine(write_shuffled_config("mi210"), "SLURM_CONF=$PWD/slurm.conf slurmd -G -N n"),
      AllOf(HasSubstr("2 GPU system device(s) detected"), HasSubstr("`AMD Instinct MI210`"),
            ContainsRegex("File=/dev/dri/renderD140 .*Links=-1,0"),
            ContainsRegex("File=/dev/dri/renderD150 .*Links=0,-1")));
}

TEST_F(Tools, TheMi308xDumpReplaysWithAll32Gpus) {
  KFDSIM_REQUIRE(find_conda_environment("rocm-6.3.3"));
  KFDSIM_REQUIRE(test::find_shared_path());
  EXPECT_EQ(run_on_machine(
                test::find_shared_path("hardware/trees/mi308x-cpx-8gpu.tar.gz"),
                std::format("LD_LIBRARY_PATH={}/lib rocminfo | awk '/Device Type/ {{ n[$3]++ }} "
                            "END {{ print n[\"CPU\"], n[\"GPU\"] }}'",
                            find_conda_environment("rocm-6.3.3"))),
            "2 32\n");
}

TEST_F(Tools, ASampleOfTheCatalogInitialisesUnderRocm6) {
  KFDSIM_REQUIRE(find_conda_environment("rocm-6.3.3"));
  const auto result = test::run_shell(KFDSIM_SOURCE_DIR
                                      "/scripts/try-catalog fiji polaris10 raven mi25 mi50 mi100 "
                                      "mi250x mi300a navi10 vangogh phoenix strix-halo rx9060xt");
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.out, HasSubstr("13 initialised, 0 failed"));
}

}  // namespace
}  // namespace kfdsim
