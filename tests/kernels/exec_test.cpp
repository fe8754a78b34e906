// `kfdsim exec` and `kfdsim coverage`.
#include <format>

#include "tests/kernels/registers.h"

namespace kfdsim::test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

// Each wave claims two array elements with an atomic counter, and writes its index to each.
constexpr const char* kClaimElements = R"(
    v_readfirstlane_b32 s1, v0
    s_lshr_b32 s1, s1, 6
    s_mov_b64 exec, 1
    s_mov_b64 s[2:3], 0x10000
    v_mov_b32 v1, 0
    v_mov_b32 v2, 4
    v_mov_b32 v4, s1
    .rept 2
    global_atomic_add v3, v1, v2, s[2:3] glc
    global_store_dword v3, v4, s[2:3] offset:4
    .endr
    s_endpgm)";

class Exec : public WithAssembler {
 protected:
  // `config` follows the first dispatch, whose fields `dispatch` gives.
  ProcessResult run_exec(std::string_view code, std::string_view dispatch,
                         std::string_view config = "", std::string_view options = "") {
    directory.write("code.s", code);
    directory.write("config.yaml",
                    std::format("extends: mi210\nvm:\n  programs:\n    - binary_path: "
                                "code.bin\n      dispatches:\n        - {{{}}}\n{}\n",
                                dispatch, config));
    return run_shell(
        std::format("cd {} && llvm-mc-22 -triple amdgcn -mcpu gfx90a -filetype obj code.s -o "
                    "code.o && llvm-objcopy-22 -O binary -j .text code.o code.bin && "
                    "kfdsim exec config.yaml {}",
                    directory.path(), options));
  }

  uint64_t get_end_tick(std::string_view dispatch, std::string_view config) {
    const ProcessResult result =
        run_exec(kClaimElements, dispatch, config, "--set exec_mode=clocked");
    EXPECT_EQ(result.status, 0) << result;
    return std::stoul(result.out.substr(result.out.rfind(' ')));
  }

  const TempDir directory;
};

std::string make_cu_config(std::string_view fields) {
  return std::format("  gpu:\n    xcd: {{shader_engine: {{compute_unit: {{{}}}}}}}", fields);
}

TEST_F(Exec, CountsAreThoseOfTheAssembly) {
  const ProcessResult result =
      run_exec(kClaimElements, "workgroup_count: 3, wfs_per_workgroup: 2", "",
               "--counters counts.csv --dump 0x10000:1 && cut -d, -f4-22 counts.csv");
  EXPECT_EQ(result.out,
            "code.bin: 6 waves, 72 instructions, ended at tick 72\n0x10000: 48\n"
            "name,workgroups,waves,instructions,valu,matrix,salu,smem,vmem_read,vmem_write,lds,"
            "branch,message,other,lds_read_bytes,lds_write_bytes,"
            "memory_read_bytes,memory_write_bytes,scalar_read_bytes\n"
            "\"code.bin\",3,6,72,24,0,18,0,12,12,0,0,0,6,0,0,48,96,0\n")
      << result;
}

TEST_F(Exec, TheQuantumDecidesWhenWavesYield) {
  const auto order = [&](const char* quantum) {
    return run_exec(kClaimElements, "wfs_per_workgroup: 2", make_cu_config(quantum),
                    "--dump 0x10004:4")
        .out;
  };
  EXPECT_THAT(order("functional_quantum: 0"), EndsWith(": 0 0 1 1\n"));
  EXPECT_THAT(order("functional_quantum: 2"), EndsWith(": 0 1 0 1\n"));
}

TEST_F(Exec, NumThreadsSetsTheWorkerThreadCount) {
  for (const int thread_count : {1, 3}) {
    // The workers exist by the time the process has used 0.2 s of CPU time (field 14 of stat).
    const ProcessResult result =
        run_exec("again: s_branch again", "workgroup_count: 8",
                 std::format("num_threads: {}", thread_count), R"(& parent=$!
        until pid=$(pgrep -xP $parent kfdsim) && [ $(cut -d' ' -f14 /proc/$pid/stat) -ge 20 ]; do
          kill -0 $parent || exit
          sleep 0.01
        done
        cat /proc/$pid/task/*/comm | grep -cx kfdsim-compute; kill $pid)");
    EXPECT_EQ(result.out, std::format("{}\n", thread_count - 1)) << result;
  }
}

TEST_F(Exec, ClockedTicksFollowTheModel) {
  // The packet's fetch 2 and the launch 1; four vector instructions of 4, three scalar ones and the
  // end of 1; four accesses of 1 and a round trip of 2.
  EXPECT_EQ(get_end_tick("", ""), 2 + 1 + 4 * 4 + 4 + 4 * 3);
  const char* large_grid = "workgroup_count: 1000, wfs_per_workgroup: 4";
  EXPECT_EQ(get_end_tick(large_grid, ""), get_end_tick(large_grid, ""));
  EXPECT_GT(get_end_tick(large_grid, make_cu_config("num_wf_slots: 4")),
            get_end_tick(large_grid, ""));
  const std::string twice = "        - {}\n";
  EXPECT_EQ(
      get_end_tick("", twice + "  gpu:\n    xcd: {command_processor: {max_queued_packets: 1}}"),
      get_end_tick("", twice) + 2);
}

TEST_F(Exec, LinkLatenciesAddUp) {
  const std::string topology =
      R"(  gpu: {device: {simd_count: 4, num_shader_engines: 1, num_cu_per_sh: 1}}
topology:
  root:
    name: soc
    type: soc
    children:
      - {name: vram, type: gpu_memory}
      - name: xcd0
        type: xcd
        children:
          - {name: cp, type: command_processor}
          - {name: l2, type: l2_cache}
          - {name: se0, type: shader_engine, children: [{name: cu0, type: compute_unit}]}
  links:
    - {src: xcd0.cp.req_0, dst: xcd0.se0.cu0.cpl, latency: 7}
    - {src: xcd0.se0.cu0.req, dst: xcd0.l2.cpl_0, latency: 10}
    - {src: xcd0.l2.req, dst: vram.cpl, latency: 40})";
  EXPECT_EQ(get_end_tick("", topology), 100 + 7 + 4 * 4 + 4 + 4 * 101);
}

TEST_F(Exec, FailuresNameTheirCause) {
  for (const char* mode : {"exec_mode: functional", "exec_mode: clocked"}) {
    const ProcessResult endless =
        run_exec("again: s_branch again", "", std::format("max_ticks: 5000\n{}", mode));
    EXPECT_EQ(endless.status, 1);
    EXPECT_THAT(endless.err, HasSubstr("did not finish within max_ticks=5000"));
    EXPECT_THAT(run_exec("s_mov_b64 s[0:1], -16\n s_load_dword s2, s[0:1], 0", "", mode).err,
                HasSubstr("s_load_dword at offset 0x4"));
  }
  const ProcessResult oversized =
      run_exec(kClaimElements, "vgprs_per_wf: 65", make_cu_config("vgprs_per_wf: 64"));
  EXPECT_EQ(oversized.status, 2);
  EXPECT_THAT(oversized.err,
              testing::ContainsRegex(
                  "config.yaml:6: .*vgprs_per_wf is 65, and a CU of this GPU allows 64"));
  EXPECT_THAT(run_exec(kClaimElements, "", "", "--dump 0x10:8:f16").err,
              HasSubstr("no type is called 'f16'"));
  EXPECT_THAT(run_shell("kfdsim exec mi210").err, HasSubstr("no vm.programs"));
}

TEST(Coverage, ListsUnimplementedOpcodes) {
  const ProcessResult result = run_shell("kfdsim coverage mi300x");
  EXPECT_THAT(result.out, HasSubstr(" s_rfe_b64 "));
  EXPECT_THAT(result.out, testing::Not(HasSubstr("v_add_f32")));
  EXPECT_THAT(result.out, HasSubstr(" 56 SQ_INSTS_MFMA\n"));
  EXPECT_THAT(run_shell("kfdsim coverage gfx1250").err, HasSubstr("is not simulated"));
}

}  // namespace
}  // namespace kfdsim::test
