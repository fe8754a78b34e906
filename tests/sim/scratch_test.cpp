// The scratch protocol between the command processor and the runtime, whose side the tests play.
#include <cstring>
#include <span>

#include "tests/sim/harness.h"

namespace kfdsim::test {
namespace {

using aql::RuntimeQueue;

constexpr uint32_t kScratchBytesPerLane = 16;
// COMPUTE_TMPRING_SIZE for one wave of 1 KiB on each XCC.
constexpr uint32_t kOneWaveRingSize = 1 | 1 << 12;

// Stores to scratch, and then polls the dword at the kernel argument address until it is not 0.
constexpr uint32_t kStoreAndPollKernel[] = {
    0xbe820080,              // s_mov_b32 s2, 0
    0x7e0202aa,              // v_mov_b32 v1, 42
    0xdc704000, 0x00020100,  // scratch_store_dword off, v1, s2
    0xc0030080, 0x00000000,  // s_load_dword s2, s[0:1], 0 glc
    0xbf8c0000,              // s_waitcnt 0
    0xbf068002,              // s_cmp_eq_u32 s2, 0
    0xbf85fffb,              // s_cbranch_scc1 -5
    0xbf810000,              // s_endpgm
};

struct ScratchFixture {
  explicit ScratchFixture(const MachineOptions& options) : machine(options) {
    uint32_t* code = client.allocate_buffer(4096).data;
    kernel = new (code) aql::KernelDescriptor{.code_offset = 256,
                                              .resources2 = 1 | 2 << 1,
                                              .properties = aql::KernelDescriptor::kKernargPointer};
    std::ranges::copy(kStoreAndPollKernel, code + 64);
    *exit_flag = 1;
  }

  kfd::CreateQueue initialize_runtime_queue() {
    const kfd::CreateQueue args = client.make_queue_arguments(kfd::QueueType::aql);
    // The harness puts the write pointer at the start of the structure's page.
    fields = new (reinterpret_cast<void*>(args.write_pointer_address))
        RuntimeQueue{.capabilities = RuntimeQueue::kRuntimeAsyncReclaim,
                     .read_index_offset = offsetof(RuntimeQueue, read_index),
                     .inactive_signal = get_address(inactive_signal)};
    return args;
  }

  void submit_dispatch(uint32_t grid_size = 64) {
    const aql::Packet packet{.dispatch = {.header = {aql::kKernelDispatch, 0, 1},
                                          .workgroup_size = {64, 1, 1},
                                          .grid_size = {grid_size, 1, 1},
                                          .private_segment_bytes = kScratchBytesPerLane,
                                          .kernel_object = get_address(kernel),
                                          .kernarg_address = get_address(exit_flag)}};
    Dwords dwords(sizeof packet / 4);
    std::memcpy(dwords.data(), &packet, sizeof packet);
    queue.submit_packets(dwords);
  }

  bool wait_for_scratch_request() const {
    return wait_until(
        [&] { return access_atomically(inactive_signal->value) == aql::kGrowScratch; });
  }

  // Each of these answers a request, and returns the new allocation.
  uint32_t* provide_main_scratch() {
    uint32_t* scratch = client.allocate_buffer(64 * 1024).data;
    std::ranges::copy(split_qword(scratch), fields->scratch_descriptor);
    fields->scratch_address = get_address(scratch);
    fields->scratch_ring_size = kOneWaveRingSize;
    fields->scratch_max_use_index = UINT64_MAX;
    access_atomically(inactive_signal->value) = 0;
    return scratch;
  }
  uint32_t* provide_alternate_scratch() {
    uint32_t* scratch = client.allocate_buffer(64 * 1024).data;
    fields->alternate_address = get_address(scratch);
    fields->alternate_ring_size = kOneWaveRingSize;
    std::ranges::copy(Dwords{64, 1, 1}, fields->alternate_max_grid_size);
    fields->alternate_max_use_index = UINT64_MAX;
    access_atomically(inactive_signal->value) = 0;
    return scratch;
  }

  void set_queue_percentage(uint32_t percentage) {
    CALL(client.call_ioctl(
        KfdIoctl::update_queue,
        kfd::UpdateQueue{queue.args.ring_base_address, queue.args.queue_id, 4096, percentage}));
  }

  // One value for each XCC, and one for the entry after the last.
  std::vector<uint64_t> get_last_used_indices(uint64_t aql::ScratchLastUsedIndex::* field) const {
    const std::span entries(reinterpret_cast<aql::ScratchLastUsedIndex*>(fields + 1),
                            client.xcc_count + 1);
    std::vector<uint64_t> indices;
    for (auto& entry : entries) indices.push_back(access_atomically(entry.*field));
    return indices;
  }
  std::vector<uint64_t> repeat_for_each_xcc(uint64_t index) const {
    std::vector<uint64_t> indices(client.xcc_count, index);
    indices.push_back(0);
    return indices;
  }

  TestMachine machine;
  Client client{machine};
  aql::Signal* inactive_signal = new (client.allocate_buffer(4096).data) aql::Signal{};
  uint32_t* exit_flag = client.allocate_buffer(4096).data;
  aql::KernelDescriptor* kernel = nullptr;
  RuntimeQueue* fields = nullptr;
  TestQueue queue{client, initialize_runtime_queue()};
};

// The parameter is the node's XCC count, which the partition mode determines.
struct AsyncScratchReclaim : testing::TestWithParam<uint32_t>, ScratchFixture {
  AsyncScratchReclaim()
      : ScratchFixture(
            {.gfx_target_version = 90402, .firmware_version = 177, .xcc_count = GetParam()}) {}
};
INSTANTIATE_TEST_SUITE_P(XccCount, AsyncScratchReclaim, testing::Values(1, 2, 4, 6, 8),
                         testing::PrintToStringParamName());

TEST(ScratchCapability, DependsOnTargetAndFirmware) {
  const std::tuple<uint32_t, uint32_t, bool> cases[] = {{90402, 176, false},
                                                        {90402, 177, true},
                                                        {90500, 23, false},
                                                        {90500, 24, true},
                                                        {90010, 999, false}};
  for (const auto& [page, firmware, expected] : cases) {
    const ScratchFixture fixture({.gfx_target_version = page, .firmware_version = firmware});
    EXPECT_EQ(fixture.fields->capabilities, RuntimeQueue::kRuntimeAsyncReclaim | uint32_t{expected})
        << "target " << page << ", firmware " << firmware;
  }
}

TEST_P(AsyncScratchReclaim, RunningKernelKeepsItsScratchAndTheNextRequestsMore) {
  ASSERT_TRUE(queue.run_packets(build_aql_barrier(nullptr)));
  access_atomically(*exit_flag) = 0;
  submit_dispatch();
  ASSERT_TRUE(wait_for_scratch_request());
  uint32_t* first_scratch = provide_main_scratch();
  ASSERT_TRUE(wait_until([&] { return access_atomically(*first_scratch) == 42; }));
  submit_dispatch();

  set_queue_percentage(0);
  EXPECT_EQ(get_last_used_indices(&aql::ScratchLastUsedIndex::main), repeat_for_each_xcc(1));
  fields->scratch_max_use_index = 1;
  *first_scratch = 0;
  *exit_flag = 1;
  set_queue_percentage(100);

  ASSERT_TRUE(wait_for_scratch_request());
  EXPECT_EQ(access_atomically(fields->read_index), 2U);
  const uint32_t* second_scratch = provide_main_scratch();
  ASSERT_TRUE(queue.run_packets({}));
  EXPECT_EQ(std::tuple(*first_scratch, *second_scratch), std::tuple(0U, 42U));
  EXPECT_EQ(get_last_used_indices(&aql::ScratchLastUsedIndex::main), repeat_for_each_xcc(2));
}

TEST_P(AsyncScratchReclaim, AlternateScratchServesGridsWithinItsLimitUntilReclaimed) {
  ASSERT_TRUE(queue.run_packets(build_aql_barrier(nullptr)));
  submit_dispatch();
  ASSERT_TRUE(wait_for_scratch_request());
  const uint32_t* scratch = provide_alternate_scratch();
  ASSERT_TRUE(queue.run_packets({}));
  EXPECT_EQ(*scratch, 42U);
  EXPECT_EQ(get_last_used_indices(&aql::ScratchLastUsedIndex::alternate), repeat_for_each_xcc(1));
  EXPECT_EQ(get_last_used_indices(&aql::ScratchLastUsedIndex::main), repeat_for_each_xcc(0));

  set_queue_percentage(0);
  fields->alternate_max_use_index = 1;
  set_queue_percentage(100);
  submit_dispatch();
  ASSERT_TRUE(wait_for_scratch_request());
  provide_alternate_scratch();
  ASSERT_TRUE(queue.run_packets({}));

  submit_dispatch(128);
  EXPECT_TRUE(wait_for_scratch_request());
}

TEST_P(AsyncScratchReclaim, IsInactiveForARuntimeThatDoesNotSetItsCapability) {
  ASSERT_TRUE(queue.run_packets(build_aql_barrier(nullptr)));
  fields->capabilities = 0;
  submit_dispatch();
  ASSERT_TRUE(wait_for_scratch_request());
  provide_main_scratch();
  ASSERT_TRUE(queue.run_packets({}));

  set_queue_percentage(0);
  fields->scratch_max_use_index = 0;
  set_queue_percentage(100);
  submit_dispatch();
  EXPECT_TRUE(queue.run_packets({}));
  EXPECT_EQ(get_last_used_indices(&aql::ScratchLastUsedIndex::main), repeat_for_each_xcc(0));
}

}  // namespace
}  // namespace kfdsim::test
