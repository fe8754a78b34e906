// Counts of kernels whose instructions are known, through PM4 and through `run --counters`.
#include <format>

#include "tests/kernels/hip_target.h"
#include "tests/kernels/registers.h"

namespace kfdsim::test {
namespace {

using testing::HasSubstr;
using Counters = WithAssembler;

constexpr uint32_t kInstanceIndex = 0xc200, kControl = 0xd808, kSqSelect = 0xd9c0,
                   kSqValue = 0xd1c0;
constexpr uint32_t kEveryInstance = 0xe0000000, kReset = 0, kStart = 1, kStop = 2;

// Each wave: 1 scalar load, 1 + 5 x 2 scalar, 2 + 5 vector, 5 branches, 1 LDS, 1 store, and
// s_endpgm.
constexpr const char* kKernel = R"(
    s_load_dwordx2 s[4:5], s[0:1], 0
    s_mov_b32 s6, 5
    v_lshlrev_b32 v1, 2, v0
    v_mov_b32 v2, s2
  again:
    v_add3_u32 v2, v2, 1, 1
    s_sub_u32 s6, s6, 1
    s_cmp_lg_u32 s6, 0
    s_cbranch_scc1 again
    ds_write_b32 v1, v2
    global_store_dword v1, v2, s[4:5])";

Dwords set_register(uint32_t index, uint32_t value) {
  return Pm4::build_command(0x79, {index - 0xc000, value});
}
Dwords copy_register(uint32_t index, const uint32_t* to) {
  return Pm4::build_command(0x40, Dwords{4 | 5 << 8, index, 0} + split_qword(to));
}

Dwords build_dispatch_packets(RawGpu& gpu, uint32_t* out, uint32_t workgroups) {
  const aql::KernelDescriptor* kernel = gpu.assemble_kernel(kKernel);
  auto* arguments = gpu.allocate_array<uint64_t>(1);
  *arguments = get_address(out);
  return Pm4::build_set_sh(0x2e12, {kernel->resources1, kernel->resources2 | 2 << 15}) +
         Pm4::build_set_sh(0x2e40, split_qword(arguments)) +
         Pm4::build_dispatch(reinterpret_cast<const char*>(kernel) + kernel->code_offset,
                             workgroups, 128);
}

TEST_F(Counters, Pm4PacketsReadBackExactCounts) {
  struct Case {
    const char* gfx;
    std::array<uint32_t, 5> events;  // waves, VALU, SALU, SMEM and LDS
    uint32_t select_stride = 1;
  };
  for (const Case& each : {Case{"gfx900", {4, 26, 30, 31, 34}},
                           {"gfx942", {4, 26, 60, 61, 65}},
                           {"gfx1030", {4, 64, 60, 61, 59}},
                           {"gfx1100", {4, 62, 58, 59, 57}, 2}}) {
    RawGpu gpu(each.gfx);
    TestQueue queue(gpu.client, kfd::QueueType::pm4);
    uint32_t *out = gpu.allocate_array(128), *counts = gpu.allocate_array(5);
    Dwords selects, reads;
    for (uint32_t i = 0; i < 5; ++i) {
      selects = selects + set_register(kSqSelect + i * each.select_stride, each.events[i]);
      reads = reads + copy_register(kSqValue + 2 * i, counts + i);
    }
    // Only the dispatch between the start and the stop counts.
    ASSERT_TRUE(queue.run_packets(
        set_register(kControl, kReset) + selects + build_dispatch_packets(gpu, out, 3) +
        set_register(kControl, kStart) + build_dispatch_packets(gpu, out, 500) +
        set_register(kControl, kStop) + build_dispatch_packets(gpu, out, 1) +
        set_register(kInstanceIndex, kEveryInstance) + reads));
    EXPECT_THAT(std::vector(counts, counts + 5),
                testing::ElementsAre(1000, 7000, 11000, 1000, 1000))
        << each.gfx;
    EXPECT_EQ(out[127], 10U);
    // The test's GPU has one engine.
    ASSERT_TRUE(queue.run_packets(set_register(kInstanceIndex, 0x60010000) + reads));
    EXPECT_EQ(counts[0], 0U);
  }
}

TEST_F(Counters, AnEventThatIsNotSimulatedIsRefused) {
  const auto failure = [](const Dwords& packets) {
    RawGpu gpu("gfx942");
    const uint32_t event = gpu.client.create_event(kfd::EventType::hw_exception);
    testing::internal::CaptureStderr();
    TestQueue(gpu.client, kfd::QueueType::pm4).submit_packets(packets);
    EXPECT_TRUE(gpu.client.wait_for_event(event));
    return testing::internal::GetCapturedStderr();
  };
  EXPECT_THAT(failure(set_register(0xdb80, 17)),
              HasSubstr("event 17 of counter block TCC is not simulated"));
  EXPECT_THAT(failure(copy_register(kSqValue, nullptr)),
              HasSubstr("counter 0 of block SQ has no simulated event selected"));
  EXPECT_THAT(failure(copy_register(kSqValue + 16, nullptr)),
              HasSubstr("register 0xd1d0 belongs to no simulated counter"));
}

TEST(CountersOfRun, EachDispatchAndCopyGetsARow) {
  KFDSIM_REQUIRE(kMi210.find_built_program("hip_suite"));
  KFDSIM_REQUIRE(find_program("jq"));
  const TempDir directory;
  ASSERT_EQ(kMi210.run_suite("events", directory.path(), "--counters counts.json").status, 0);
  // 5,462 workgroups of three waves, which read and write 2^20 words.
  EXPECT_EQ(
      run_shell(
          std::format(
              R"(jq -c '.[] | select(.name | test("scale_and_add")) | [.workgroups, .waves, .vmem_read, .memory_read_bytes, .memory_write_bytes]' {} | uniq -c)",
              directory / "counts.json"))
          .out,
      "      3 [5462,16386,16384,4194304,4194304]\n");
  EXPECT_EQ(run_shell(std::format("jq '[.[].sdma_bytes] | add' {}", directory / "counts.json")).out,
            "8388608\n");

  ASSERT_EQ(kMi210.run_suite("grids", directory.path(), "--counters counts.csv").status, 0);
  const std::string table = read_file_or_empty(directory / "counts.csv");
  EXPECT_THAT(table, testing::StartsWith("pid,gpu_id,queue,name,workgroups,waves,instructions,"));
  EXPECT_THAT(table, testing::ContainsRegex("\"kfdsim::test::record_ids[^\"]*\",24,384,"));
}

TEST(CountersOfRun, BusyPercentFollowsKernels) {
  KFDSIM_REQUIRE(kMi210.find_built_program("hip_suite"));
  const ProcessResult result = kMi210.run_suite("busy", ".", "--gpus 2");
  EXPECT_EQ(result.out, "busy ok\n") << result;
}

}  // namespace
}  // namespace kfdsim::test
