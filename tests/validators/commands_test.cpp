// capture, import, diff and check, through the real program and on real dumps.
#include <filesystem>
#include <format>
#include <map>

#include "tests/support/support.h"

namespace kfdsim {
namespace {

namespace fs = std::filesystem;
using test::find_shared_path;
using test::ProcessResult;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Commands : public testing::Test {
 protected:
  // In a scratch directory, with $H for the real captures and $T for a generated tree's topology.
  ProcessResult run_script(const std::string& command) const {
    return test::run_shell(
        std::format("set -eo pipefail; cd {}; H={}; S={}; T=m/sys/class/kfd/kfd/topology\n{}",
                    directory_.path(), find_shared_path("hardware"), KFDSIM_SOURCE_DIR, command));
  }

  std::string run_successfully(const std::string& command) const {
    const ProcessResult result = run_script(command);
    EXPECT_EQ(result.status, 0) << command << "\n" << result;
    return result.out;
  }

  std::string run_import(const std::string& dump) const {
    return run_successfully("kfdsim import " + dump + " | grep -v ^source:");
  }

  test::TempDir directory_{"/dev/shm"};
};

TEST_F(Commands, EveryRealTreeRegeneratesByteForByteFromAShortConfig) {
  KFDSIM_REQUIRE(find_shared_path());
  size_t trees = 0;
  for (const auto& file : fs::directory_iterator(find_shared_path("hardware/trees"))) {
    const ProcessResult result = run_script(
        std::format("rm -rf m real; mkdir real; tar xf {0} -C real --strip-components 1\n"
                    "kfdsim import {0} --force -o m.yaml; kfdsim generate m.yaml -o m\n"
                    "diff -r real $T/ | grep -v \"^Only in $T\" || true",
                    file.path().string()));
    EXPECT_EQ(result.status, 0) << file << result;
    EXPECT_EQ(result.out, "") << file;
    EXPECT_THAT(result.err, HasSubstr(" 0 file overrides")) << file;
    EXPECT_TRUE(fs::exists(directory_ / "m/sys/class/kfd/kfd/topology/nodes/1/properties"));
    const bool one_gpu = file.path().string().find("8gpu") == std::string::npos;
    EXPECT_LE(fs::file_size(directory_ / "m.yaml"), (one_gpu ? 6U : 32U) * 1024) << file;
    ++trees;
  }
  EXPECT_GE(trees, 6U);
}

TEST_F(Commands, EveryRealDumpImportsOrReportsMissingKeys) {
  KFDSIM_REQUIRE(find_shared_path());
  const std::map<std::string, std::string> incomplete = {
      {"04-log-prefix-rvs-mi355x.txt", "no gfx_target_version and no device_id"},
      {"07-prompt-mem-bank.txt", "Missing: a GPU node's properties"},
      {"09-container-eperm.txt", "could not be read (EPERM)"}};
  for (const char* directory : {"nodes", "pastes", "reports", "rocminfo", "drm"}) {
    EXPECT_FALSE(fs::is_empty(find_shared_path("hardware") + "/" + directory));
    for (const auto& file :
         fs::directory_iterator(find_shared_path("hardware") + "/" + directory)) {
      const ProcessResult result = run_script(std::format(
          "kfdsim import {0} --force -o m.yaml; {1} kfdsim check m.yaml; kfdsim diff m.yaml {0}",
          file.path().string(),
          file.path().filename().string().contains("failed-node") ? "!" : ""));
      const auto reason = incomplete.find(file.path().filename());
      EXPECT_EQ(result.status, reason == incomplete.end() ? 0 : 2) << file << result;
      EXPECT_THAT(result.err, HasSubstr(reason == incomplete.end() ? "imported" : reason->second))
          << file;
    }
  }
}

TEST_F(Commands, RealTreesPassCheck) {
  KFDSIM_REQUIRE(find_shared_path());
  EXPECT_THAT(run_successfully("for tree in $H/trees/*; do kfdsim check $tree; done"),
              HasSubstr("cache_line_size, caches, gpu_id, mem_banks, p2p_links"));
}

TEST_F(Commands, FidelityTableMatchesTheDocs) {
  KFDSIM_REQUIRE(find_shared_path());
  EXPECT_EQ(
      run_successfully("$S/scripts/fidelity | tee table"),
      run_successfully("sed -n '/^| Preset | Capture/,/^$/p' $S/docs/validating.md | grep ."));
  EXPECT_EQ(run_successfully(
                "kfdsim list --json | jq -r '.[] | select(.kind == \"preset\" and .fidelity == "
                "\"capture\") | .name' |"
                " while read -r name; do grep -q \"^| $name \" table || echo $name; done"),
            "");
}

TEST_F(Commands, MissingValuesAreMarkedAsAssumed) {
  directory_.write("p.txt", "simd_count 80\ngfx_target_version 110501\ndevice_id 5510\n");
  EXPECT_THAT(run_import("p.txt"),
              AllOf(HasSubstr("simd_count: 80\n"), HasSubstr("num_cu_per_sh: 10  # assumed")));
}

TEST_F(Commands, RunAndShowNameTheAssumedValuesInOneLine) {
  directory_.write("p.txt", "simd_count 80\ndevice_id 5510\n");
  for (const char* command : {"kfdsim show p.txt", "kfdsim run p.txt -- true"}) {
    EXPECT_THAT(run_successfully(std::format("{} 2>&1 > /dev/null | grep p.txt", command)),
                testing::MatchesRegex("kfdsim: p.txt: assumed from [^\n]*local_mem_size[^\n]*\n"));
  }
  EXPECT_EQ(run_script("kfdsim generate mi300x -o m > /dev/null 2>&1; kfdsim show m").err, "");
}

TEST_F(Commands, CaptureImportsFromACiLog) {
  run_successfully("kfdsim generate phoenix -o m; kfdsim capture --root m -o c");
  EXPECT_EQ(run_import("<(sed 's/^/2026-03-04T05:06:07.1Z /' c)"), run_import("c"));
}

TEST_F(Commands, TreeImportsIdenticallyFromEveryContainerFormat) {
  run_successfully(
      "kfdsim generate mi210 --gpus 2 --set 'host.cpu_nodes=[{}, {}]' -o m; cp -r $T/ topology");
  const std::string clean = run_import("topology");
  EXPECT_THAT(clean, HasSubstr("2 x AMD Instinct MI210"));
  for (const char* packing :
       {"tar czf dump topology", "tar cJf dump ./topology/",
        "mkdir -p a/b; cp -r topology a/b; tar cf dump a", "python3 -m zipfile -c dump topology",
        "grep -r '' topology > dump", "grep -rn . topology/ | sed 's/:[0-9]*:/:/' > dump",
        "find topology -type f | xargs tail -n +1 > dump",
        "find topology -type f | xargs head -n 99 | sed 's/$/\\r/' > dump",
        "for f in $(find topology -type f); do echo \"me@box:~\\$ cat $f\"; cat $f; done > dump",
        "{ echo '```'; grep -r '' topology; echo '```'; } | iconv -t UTF-16 > dump",
        "grep -r '' topology | gzip > dump",
        "cp -r topology dump; find dump -type f | xargs sed -i 's/$/\\r/'"}) {
    run_successfully(std::format("rm -rf dump; {}", packing));
    EXPECT_EQ(run_import("dump"), clean) << packing;
  }
}

TEST_F(Commands, NodeImportsIdenticallyFromEveryPasteFormat) {
  run_successfully(
      "kfdsim generate rx7900xtx --set 'host.cpu_nodes=[{}]' -o m; cp $T/nodes/1/properties p");
  const std::string clean = run_import("p");
  for (const char* edit :
       {"sed 's/$/\\r/'", "sed '1s/^/\\xef\\xbb\\xbf/'", "sed G", "sed 's/ /\\t  /; s/^/    /'",
        "sed 's/ /: /'", "sed 's/ /=/'", "sed -E 's/ (.*)/ \"\\1\"/'", "sed 's/^/> /'",
        "sed 's/^/[12.5] host app: /'", "sed 's/device_id .*/device_id 0x744C/'", "tr '\\n' ';'",
        "pr -2 -t -w 120", "cat -n", "sed 's/ / | /; s/.*/| & |/'", "sed 's/ /\\xc2\\xa0/'",
        "tr '\\n' '\\r'"}) {
    EXPECT_EQ(run_import(std::format("<({} < p)", edit)), clean) << edit;
  }
  EXPECT_THAT(run_script("sed 's/^fw_version .*/fw_version 2,140/' p > q; kfdsim import q").err,
              HasSubstr("q:34: fw_version: '2,140'"));
}

TEST_F(Commands, AgentCsvImportsIdenticallyFromSpreadsheetFormats) {
  directory_.write("clean.csv",
                   "Node_Id,Agent_Type,Simd_Count,Gfx_Target_Version\n1,GPU,400,90010\n");
  directory_.write("saved.csv",
                   "Node Id;Agent Type;Simd Count;Gfx Target Version\r\n1.0;GPU;400.0;90010.0\r\n");
  EXPECT_THAT(run_import("clean.csv"), HasSubstr("simd_count: 400\n"));
  EXPECT_EQ(run_import("saved.csv"), run_import("clean.csv"));
  EXPECT_THAT(run_script("kfdsim import - < /dev/null").err, HasSubstr("it is empty"));
}

TEST_F(Commands, AgentCsvWithAnUnknownAgentTypeIsRejected) {
  directory_.write("agents.csv",
                   "Node_Id,Agent_Type,Gfx_Target_Version\n1,GPU.,90010\n2,GPU,90010\n");
  const ProcessResult result = run_script("kfdsim import agents.csv");
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("agents.csv:2: agent_type: 'GPU.' is not one of CPU, GPU"));
}

TEST_F(Commands, NodesMayBeConcatenatedOrSideBySide) {
  run_successfully("kfdsim generate igpu-and-dgpu --set 'host.cpu_nodes=[{}]' -o m");
  const std::string both = "AMD Radeon RX 7900 XTX, AMD Radeon";
  EXPECT_THAT(run_import("<(cat $T/nodes/*/properties)"), HasSubstr(both));
  EXPECT_THAT(run_import("<(paste $T/nodes/[12]/properties)"), HasSubstr(both));
  EXPECT_THAT(run_import("$T/nodes"), HasSubstr(both));
  EXPECT_THAT(run_import("$T/nodes/1"), HasSubstr("description: AMD Radeon RX 7900 XTX\n"));
}

TEST_F(Commands, ArchiveMembersWithDotDotAreSkipped) {
  run_successfully(
      "kfdsim generate mi210 -o m; cp -r $T/ t; tar cf a.tar t; echo x > x; tar rf a.tar -P "
      "--transform 's,^,t/../../,' x");
  EXPECT_EQ(run_import("a.tar"), run_import("t"));
  EXPECT_THAT(run_script("tar czf b.tgz t; head -c 2000 b.tgz > c.tgz; kfdsim import c.tgz").err,
              HasSubstr("damaged"));
}

TEST_F(Commands, CaptureSkipsAttributesWithSideEffects) {
  KFDSIM_REQUIRE(test::find_program("strace"));
  run_successfully(
      "kfdsim generate mi300x -o m; cd m/sys/bus/pci/drivers/amdgpu/0*/\n"
      "for name in reset rom resource0 resource0_wc psp_vbflash pp_table vpd xgmi_error pcie_bw; "
      "do echo secret > $name; done");
  for (const char* tool : {"kfdsim capture", "sh $S/scripts/capture.sh"}) {
    const std::string opened = run_successfully(
        std::format("strace -f -e trace=open,openat -o log {} --root m > c; cat log", tool));
    EXPECT_THAT(opened, HasSubstr("vbios_version"));
    for (const char* name : {"reset\"", "rom\"", "resource0", "psp_vbflash", "pp_table", "vpd\"",
                             "xgmi_error", "pcie_bw", "dev/kfd"}) {
      EXPECT_THAT(opened, Not(HasSubstr(name))) << tool;
    }
    EXPECT_THAT(run_successfully("cat c"),
                AllOf(HasSubstr("/psp_vbflash\n"), Not(HasSubstr("secret"))));
  }
}

TEST_F(Commands, TheShellScriptCapturesWhatTheProgramDoes) {
  run_successfully(
      "kfdsim generate mi210 --gpus 2 --set 'gpus[]={extends: mi300a}' --set 'gpus[]={extends: "
      "phoenix}' --set 'other_devices=[{}]' -o m");
  run_successfully(
      "kfdsim capture --root m --keep-ids -o a; sh $S/scripts/capture.sh --root m --keep-ids -o b");
  EXPECT_EQ(
      run_successfully("diff <(grep -v '^[pdc]' a | sort) <(grep -v '^[pdc]' b | sort -u) || true"),
      "");
  run_successfully("kfdsim diff --exact a b");
}

TEST_F(Commands, IdsAreReplacedConsistently) {
  run_successfully(
      "kfdsim generate mi210 --gpus 2 --set unique_id=81985529216486895 --set hive_id=77777777777 "
      "--set serial_number=SN123 -o m");
  for (const char* tool : {"kfdsim capture", "sh $S/scripts/capture.sh"}) {
    const std::string capture = run_successfully(std::format("{} --root m | tee c", tool));
    for (const char* id : {"81985529216486895", "0123456789abcdef", "77777777777", "SN123"})
      EXPECT_THAT(capture, Not(HasSubstr(id))) << tool;
    // KFD's decimal ids and DRM's hexadecimal ones must still agree, or this would differ.
    run_successfully(
        "kfdsim check c; kfdsim import c --force -o c.yaml; kfdsim diff c c.yaml --exact --json > "
        "d || "
        "true");
    EXPECT_EQ(run_successfully(
                  "jq -r '.differences[] | select(.path | test(\"_id|serial|nodes/\")) | .path' d"),
              "")
        << tool;
  }
}

TEST_F(Commands, CaptureMayBeCompressedButNotTruncated) {
  run_successfully(
      "kfdsim generate rx6900xt -o m; for name in c c.gz c.tar.gz c.zip; do kfdsim capture --root "
      "m -o $name; kfdsim diff --exact c $name; done; tar tf c.tar.gz");
  EXPECT_THAT(run_script("head -n 50 c > cut; kfdsim import cut").err, HasSubstr("truncated"));
  EXPECT_THAT(run_script("sed '1s/1/2/' c > new; kfdsim import new").err, HasSubstr("upgrade"));
  EXPECT_THAT(run_script("mkdir none; kfdsim capture --root none").err,
              HasSubstr("is amdgpu loaded?"));
}

TEST_F(Commands, DiffFailsOnlyOnHardwareUnlessExact) {
  directory_.write("board.yaml",
                   "extends: mi300x\ngpus: [{fw_version: 150, revision_id: 2, pci_address: "
                   "'c1:00.0'}]\ndriver: {profile: '6.12'}");
  EXPECT_THAT(run_successfully("kfdsim diff mi300x board.yaml --all"),
              AllOf(HasSubstr("asic_revision 1 vs 2"), HasSubstr("No hardware differences")));
  EXPECT_EQ(run_script("kfdsim diff mi300x board.yaml --exact").status, 1);
  directory_.write("lds.yaml",
                   "extends: mi300x\nvm: {gpu: {num_gpus: 8, device: {lds_size_kb: 128}}}\nhost: "
                   "{cpu_nodes: [{}]}");
  const ProcessResult result = run_script("kfdsim diff lds.yaml mi300x --gpus 8");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out,
              AllOf(HasSubstr("hardware nodes/{1-8}/properties:lds_size_in_kb: 128 vs 64 (x8)\n"),
                    Not(HasSubstr("\x1b"))));
}

TEST_F(Commands, DiffReportsMissingGpusAndLinksExceptAgainstASingleCard) {
  run_successfully(
      "for n in 1 3 4; do kfdsim generate mi210 --gpus $n -o $n; done; kfdsim generate mi210 "
      "--gpus 4 --set hive_id=0 -o pcie");
  run_successfully("kfdsim diff 1 4; kfdsim diff mi210 4");
  EXPECT_THAT(run_script("kfdsim diff 3 4").out, HasSubstr("absent vs a GPU (gfx90a"));
  EXPECT_THAT(run_script("kfdsim diff 4 pcie").out, HasSubstr("(xGMI)"));
  EXPECT_EQ(run_script("kfdsim diff pcie 4").status, 1);
  EXPECT_THAT(run_successfully("kfdsim diff raphael igpu-and-dgpu"), HasSubstr("of 1 GPU"));
}

TEST_F(Commands, DiffHasJsonJunitAndAcceptedDifferences) {
  directory_.write("<a>.yaml", "extends: mi210\ngpus: [{num_cp_queues: 16}]");
  directory_.write("accepted",
                   "# known\r\nnodes/*/properties:num_cp_queues  # fewer here\r\nstale\r\n");
  EXPECT_EQ(run_script("kfdsim diff '<a>.yaml' mi210 --json --junit j.xml > d.json").status, 1);
  EXPECT_EQ(run_successfully("jq -r '.differences[] | select(.fails) | .key, .a, .b' d.json"),
            "num_cp_queues\n16\n24\n");
  EXPECT_EQ(
      run_successfully("python3 -c \"import xml.etree.ElementTree as x; r = "
                       "x.parse('j.xml').getroot(); print(r.get('name'), r.get('failures'))\""),
      "<a>.yaml vs mi210 1\n");
  const ProcessResult result = run_script("kfdsim diff '<a>.yaml' mi210 --accept accepted");
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.err, HasSubstr("'stale' matches no difference"));
}

TEST_F(Commands, InputWithoutAGpuExitsWithStatus2) {
  directory_.write("cpu.txt", "cpu_cores_count 8\nsimd_count 0\n");
  directory_.write("prose.txt", "It does not work.\n");
  for (const char* command :
       {"diff cpu.txt cpu.txt", "diff mi210 prose.txt", "check prose.txt", "diff mi210 ."}) {
    EXPECT_EQ(run_script(std::format("kfdsim {}", command)).status, 2) << command;
  }
}

TEST_F(Commands, CheckFindsEachBrokenInvariant) {
  run_successfully(
      "kfdsim generate mi210 --gpus 2 --set 'host.cpu_nodes=[{}]' -o good; kfdsim check good");
  const std::pair<const char*, const char*> breakages[] = {
      {"mv 2 3", "node 2 is missing"},
      {"rm -r 1/caches/7", "caches_count is 217, but caches has 216 entries"},
      {"sed -i 's/^simd_count .*/simd_count 4000/' 1/properties",
       "1000 CUs do not fit in 112 slots"},
      {"sed -i 's/^simd_count .*/simd_count 415/' 1/properties",
       "simd_count 415 is not a positive multiple of simd_per_cu 4"},
      {"cp -f 1/gpu_id 2/gpu_id", "duplicate gpu_id: node 1 has the same value"},
      {"sed -i 's/^drm_render_minor .*/drm_render_minor 200/' [12]/properties",
       "duplicate drm_render_minor: node 1 has the same value"},
      {"sed -i 's/^weight .*/weight 30/' 1/io_links/1/properties", "has no reverse link"},
      {"sed -i 's/^node_to .*/node_to 9/' 1/io_links/1/properties", "from node 1 to node 9"},
      {"sed -i 's/^hive_id .*/hive_id 0/' 1/properties", "they share no hive"},
      {"sed -i 's/^capability .*/capability 640/' 1/properties",
       "doorbell_type 0, but gfx90a has 2"},
      {"sed -i 's/^device_id .*/device_id 1/' 1/properties", "its device_id is 0x1"}};
  for (const auto& [breakage, finding] : breakages) {
    const ProcessResult result = run_script(
        std::format("rm -rf m; cp -a good m; (cd $T/nodes; {}); kfdsim check m", breakage));
    EXPECT_EQ(result.status, 1) << breakage;
    EXPECT_THAT(result.out,
                AllOf(HasSubstr(finding), HasSubstr("consequence: "), HasSubstr("fix: ")));
  }
}

}  // namespace
}  // namespace kfdsim
