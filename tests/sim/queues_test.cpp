// Packet execution in each generation's layout, and the handling of invalid packets.
#include <sys/mman.h>

#include <cstring>
#include <format>
#include <numeric>

#include "tests/sim/harness.h"

namespace kfdsim::test {
namespace {

using kfd::QueueType;
using testing::ElementsAre;
using testing::HasSubstr;

struct QueueFixture {
  explicit QueueFixture(uint32_t gfx_major = 9)
      : machine({.gfx_major = gfx_major}), pm4{gfx_major}, sdma{gfx_major} {}

  Dwords read_words(size_t count) const { return {memory, memory + count}; }
  uint64_t* get_qword_address(size_t index) const {
    return reinterpret_cast<uint64_t*>(memory) + index;
  }

  aql::Signal* create_signal(int64_t value = 1) {
    return new (client.allocate_buffer(4096).data) aql::Signal{.value = value};
  }
  uint32_t* upload_commands(const Dwords& commands) {
    uint32_t* buffer = client.allocate_buffer(4096).data;
    std::ranges::copy(commands, buffer);
    return buffer;
  }

  // Submits `packets`, expects an event of `type` that stops the queue, and returns the message.
  std::string expect_queue_failure(TestQueue& queue, const Dwords& packets,
                                   kfd::EventType type = kfd::EventType::hw_exception) {
    event = {.event_id = client.create_event(type)};
    const StderrCapture capture;
    queue.submit_packets(packets);
    EXPECT_TRUE(client.wait_for_event(event));
    EXPECT_FALSE(queue.is_drained());
    CALL(client.call_ioctl(KfdIoctl::destroy_queue, kfd::DestroyQueue{queue.args.queue_id}));
    return capture.read_output();
  }
  std::string expect_queue_failure(QueueType type, const Dwords& packets,
                                   kfd::EventType event_type = kfd::EventType::hw_exception) {
    TestQueue queue(client, type);
    return expect_queue_failure(queue, packets, event_type);
  }

  TestMachine machine;
  Client client{machine};
  Pm4 pm4;
  Sdma sdma;
  uint32_t* memory = client.allocate_buffer(4 * kMiB).data;
  kfd::EventData event{};
};

struct Queues : testing::Test, QueueFixture {};
struct Generations : testing::TestWithParam<uint32_t>, QueueFixture {
  Generations() : QueueFixture(GetParam()) {}
};
INSTANTIATE_TEST_SUITE_P(Gfx, Generations, testing::Values(8, 9, 10, 12),
                         testing::PrintToStringParamName());

TEST_P(Generations, RingsWrapWithPacketsAcrossTheEnd) {
  TestQueue compute(client, QueueType::pm4), copy(client, QueueType::sdma),
      aql(client, QueueType::aql);
  aql::Signal* remaining = create_signal(150);
  for (uint32_t i = 0; i < 150; ++i) {
    compute.submit_packets(Pm4::build_nop(1 + i) + Pm4::build_atomic(kAdd32, memory, 1));
    copy.submit_packets(sdma.build_write(memory + 16, Dwords(1 + i, i)) +
                        Sdma::build_atomic(kAdd32, memory + 1, 1));
    ASSERT_TRUE(aql.run_packets(build_aql_barrier(remaining)) && compute.run_packets({}) &&
                copy.run_packets({}));
  }
  EXPECT_THAT(read_words(2), ElementsAre(150, 150));
  EXPECT_EQ(memory[16 + 149], 149U);
  EXPECT_TRUE(wait_until([&] { return access_atomically(remaining->value) == 0; }));
}

TEST_P(Generations, SdmaCopiesAndFillsExactlyTheRequestedBytes) {
  auto* bytes = reinterpret_cast<uint8_t*>(memory);
  std::iota(bytes, bytes + 2 * kMiB, 0);
  std::vector<uint8_t> expected(bytes, bytes + 4 * kMiB);
  const uint32_t size = kMiB + 12345;
  std::copy_n(bytes + 3, size, &expected[2 * kMiB + 1]);
  std::fill_n(&expected[5], 7, 0xcd);
  for (uint32_t i = 0; i < 40'000; ++i) expected[64 + i] = 1 + i % 4;
  ASSERT_TRUE(TestQueue(client, QueueType::sdma)
                  .run_packets(sdma.build_copy(bytes + 2 * kMiB + 1, bytes + 3, size) +
                               sdma.build_cache_flush() + sdma.build_fill(bytes + 5, 0xabcd, 7, 0) +
                               sdma.build_fill(bytes + 64, 0x04030201, 40'000)));
  EXPECT_EQ(std::memcmp(bytes, expected.data(), expected.size()), 0);
  EXPECT_TRUE(wait_until([&] { return machine.live.get_node_usage(kGpuA).sdma_busy_us > 0; }));
}

TEST_P(Generations, SdmaBroadcastWritesBothDestinations) {
  auto* bytes = reinterpret_cast<uint8_t*>(memory);
  constexpr uint32_t kBytes = kMiB + 77, kFirst = kBytes + 35, kSecond = kFirst + kMiB + 128;
  std::iota(bytes, bytes + kBytes, 1);
  std::vector<uint8_t> expected(bytes, bytes + 4 * kMiB);
  std::copy_n(bytes, kBytes, &expected[kFirst]);
  std::copy_n(bytes, kBytes, &expected[kSecond]);
  ASSERT_TRUE(
      TestQueue(client, QueueType::sdma)
          .run_packets(sdma.build_broadcast(bytes + kFirst, bytes + kSecond, bytes, kBytes)));
  EXPECT_EQ(std::memcmp(bytes, expected.data(), expected.size()), 0);
  EXPECT_THAT(expect_queue_failure(QueueType::sdma,
                                   sdma.build_broadcast(bytes + 64, bytes + 132, bytes, 4)),
              HasSubstr("differ in address bits 4:0"));
}

TEST(SdmaSwap, ExchangesTwoRangesOnGfx942) {
  const TestMachine machine({.gfx_target_version = 90402});
  Client client(machine);
  uint32_t* words = client.allocate_buffer(kMiB).data;
  std::iota(words, words + kMiB / 4, 0);
  Dwords expected(words, words + kMiB / 4);
  constexpr uint32_t kCount = 40'001, kSecond = 65'536;
  std::swap_ranges(&expected[16], &expected[16 + kCount], &expected[kSecond]);
  ASSERT_TRUE(TestQueue(client, QueueType::sdma)
                  .run_packets(Sdma{9}.build_swap(words + 16, words + kSecond, 4 * kCount)));
  EXPECT_EQ(Dwords(words, words + kMiB / 4), expected);
}

TEST_P(Generations, SdmaSwapIsAnErrorOnOtherTargets) {
  EXPECT_THAT(expect_queue_failure(QueueType::sdma, sdma.build_swap(memory, memory + 16, 64)),
              HasSubstr("opcode 1, sub-opcode 9"));
}

TEST_P(Generations, SdmaCopiesASubWindow) {
  std::iota(memory, memory + 512, 0);
  Dwords expected = read_words(1024);
  for (uint32_t z = 0; z < 2; ++z) {
    for (uint32_t y = 0; y < 3; ++y)
      std::copy_n(memory + (z + 1) * 128 + (y + 2) * 16 + 3, 5,
                  &expected[512 + z * 80 + (y + 1) * 10 + 4]);
  }
  ASSERT_TRUE(TestQueue(client, QueueType::sdma)
                  .run_packets(sdma.build_copy({memory + 512, 4, 1, 0, 10, 80},
                                               {memory, 3, 2, 1, 16, 128}, 5, 3, 2)));
  EXPECT_EQ(read_words(1024), expected);
}

TEST_P(Generations, ReleaseAndTrapSetEvents) {
  const uint32_t id = client.create_event();
  TestQueue compute(client, QueueType::pm4), copy(client, QueueType::sdma);
  ASSERT_TRUE(compute.run_packets(pm4.build_acquire() + pm4.build_release(memory, 0x500000004) +
                                  pm4.build_release(memory + 2, id, true)));
  EXPECT_THAT(read_words(2), ElementsAre(4, 5));
  EXPECT_FALSE(client.wait_for_event(id, 0)) << "the mailbox was not written";
  compute.submit_packets(pm4.build_release(client.get_mailbox(id), id, true));
  EXPECT_TRUE(client.wait_for_event(id));
  copy.submit_packets(Sdma::build_fence(client.get_mailbox(id), id) + Sdma::build_trap(0));
  EXPECT_TRUE(client.wait_for_event(id));
}

TEST_P(Generations, Pm4RunsInsideAql) {
  const Dwords commands = Pm4::build_wait(memory, kEqual, 1) + Pm4::build_write(memory + 1, {2});
  const Dwords call = Pm4::build_indirect_buffer(upload_commands(commands), commands.size());
  TestQueue queue(client, QueueType::aql);
  queue.submit_packets(GetParam() == 8 ? Pm4::build_nop(4) + call +
                                             Pm4::build_command(0x49, {7 << 8, 0, 0, 0, 0, 0})
                                       : Dwords{aql::kPm4Buffer << 16} + call);
  sleep_for_queues();
  EXPECT_FALSE(queue.is_drained());
  access_atomically(memory[0]) = 1;
  ASSERT_TRUE(queue.run_packets({}));
  EXPECT_EQ(memory[1], 2U);
}

TEST_F(Queues, NothingRunsBeforeTheDoorbellOrWhileAPacketIsIncomplete) {
  TestQueue aql(client, QueueType::aql), compute(client, QueueType::pm4);
  aql::Signal* done = create_signal();
  aql.write_packets(build_aql_barrier(done));
  const Dwords write = Pm4::build_write(memory, {9});
  compute.submit_packets({write.begin(), write.end() - 1});
  sleep_for_queues();
  EXPECT_EQ(access_atomically(done->value), 1);
  EXPECT_EQ(access_atomically(memory[0]), 0U);
  ASSERT_TRUE(aql.run_packets({}) && compute.run_packets({write.back()}));
  EXPECT_EQ(memory[0], 9U);
}

TEST_F(Queues, AnOutOfOrderDoorbellWriteLosesNoPacket) {
  TestQueue queue(client, QueueType::aql);
  queue.write_packets(build_aql_barrier(nullptr) + build_aql_barrier(nullptr));
  access_atomically(*reinterpret_cast<uint64_t*>(queue.args.write_pointer_address)) = 2;
  access_atomically(*reinterpret_cast<uint64_t*>(queue.doorbell)) = 0;
  EXPECT_TRUE(wait_until([&] { return queue.is_drained(); }));
}

// The delays range across the transition from polling to the userfaultfd wait.
TEST_F(Queues, ADoorbellWakesTheSchedulerInEveryIdleState) {
  TestQueue compute(client, QueueType::pm4), aql(client, QueueType::aql);
  TestQueue other_gpu(client, QueueType::sdma, kGpuB);
  for (uint32_t i = 0; i < 90; ++i) {
    std::this_thread::sleep_for(std::chrono::microseconds(2500 + 25 * i));
    ASSERT_TRUE(i % 3 == 0   ? compute.run_packets(Pm4::build_nop(2))
                : i % 3 == 1 ? aql.run_packets(build_aql_barrier(nullptr))
                             : other_gpu.run_packets({0}));
  }
}

TEST_F(Queues, BlockedAndLoopingQueuesDoNotStallOthers) {
  TestQueue blocked(client, QueueType::aql), polling(client, QueueType::sdma),
      endless(client, QueueType::pm4);
  blocked.submit_packets(build_aql_barrier(nullptr, {create_signal()}));
  polling.submit_packets(Sdma::build_poll(memory + 100, kGreater, 0));
  std::ranges::copy(Pm4::build_indirect_buffer(memory, 4, true), memory);
  endless.submit_packets(Pm4::build_indirect_buffer(memory, 4));
  EXPECT_TRUE(TestQueue(client, QueueType::aql, kGpuB).run_packets(build_aql_barrier(nullptr)));
  EXPECT_TRUE(TestQueue(client, QueueType::aql).run_packets(build_aql_barrier(nullptr)));
  EXPECT_FALSE(blocked.is_drained() || polling.is_drained() || endless.is_drained());
}

TEST_F(Queues, WaitsApplyEachComparisonFunction) {
  memory[0] = 0x105;
  const std::tuple<Compare, uint32_t, uint32_t> cases[] = {{kLess, 6, 5},    {kAtMost, 5, 4},
                                                           {kEqual, 5, 6},   {kNotEqual, 6, 5},
                                                           {kAtLeast, 5, 6}, {kGreater, 4, 5}};
  std::deque<TestQueue> blocked_queues;
  for (const auto& [function, passes, blocks] : cases) {
    TestQueue& queue = blocked_queues.emplace_back(client, QueueType::pm4);
    EXPECT_TRUE(queue.run_packets(Pm4::build_wait(memory, function, passes, 0xff)));
    queue.submit_packets(Pm4::build_wait(memory, function, blocks, 0xff));
  }
  EXPECT_TRUE(
      TestQueue(client, QueueType::sdma).run_packets(Sdma::build_poll(memory, kEqual, 0, 3)))
      << "the poll ends after its retry count";
  sleep_for_queues();
  for (const TestQueue& queue : blocked_queues) EXPECT_FALSE(queue.is_drained());
}

TEST_F(Queues, AtomicsComputeAndReturnTheOldValue) {
  constexpr uint32_t kOld = 0xfffffff6;  // -10
  const std::pair<uint32_t, uint32_t> results_with_12[] = {
      {0x07, 12},        {0x08, kOld}, {0x0f, 2},    {0x10, kOld - 12}, {0x11, kOld},
      {0x12, 12},        {0x13, 12},   {0x14, kOld}, {0x15, 4},         {0x16, kOld | 12},
      {0x17, kOld ^ 12}, {0x18, 0},    {0x19, 12},   {0x4f, 2}};
  TestQueue queue(client, QueueType::pm4);
  for (const auto& [operation, result] : results_with_12) {
    memory[0] = kOld;
    ASSERT_TRUE(queue.run_packets(Pm4::build_atomic(Atomic{operation}, memory, 12) +
                                  Pm4::build_copy_data(Pm4::atomic_return, 0, memory + 2)));
    EXPECT_THAT(read_words(3), ElementsAre(result, 0, kOld)) << operation;
  }
  ASSERT_TRUE(queue.run_packets(Pm4::build_atomic(kSwap64, memory, 0xffffffff) +
                                Pm4::build_atomic(kAdd64, memory, 2)));
  EXPECT_THAT(read_words(2), ElementsAre(1, 1));

  queue.submit_packets(Pm4::build_atomic(kCompareSwap32, memory, 50, 7, true));
  sleep_for_queues();
  EXPECT_FALSE(queue.is_drained());
  access_atomically(memory[0]) = 7;
  ASSERT_TRUE(queue.run_packets({}));
  EXPECT_EQ(memory[0], 50U);
}

TEST_F(Queues, Pm4MovesDataBetweenRegistersMemoryAndClocks) {
  kfd::GetClockCounters before{.gpu_id = kGpuA};
  ASSERT_EQ(client.call_ioctl(KfdIoctl::get_clock_counters, before), 0);
  ASSERT_TRUE(
      TestQueue(client, QueueType::pm4)
          .run_packets(Pm4::build_set_sh(0x2e40, {1, 2}) +
                       Pm4::build_copy_data(Pm4::from_register, 0x2e40, memory) +
                       Pm4::build_command(0x68, {0x10, 3, 4}) +
                       Pm4::build_copy_data(Pm4::from_register, 0x2010, memory + 2) +
                       Pm4::build_copy_data(Pm4::immediate, 5, memory + 4) +
                       Pm4::build_copy_data(Pm4::from_memory, get_address(memory), memory + 6) +
                       Pm4::build_dma_fill(memory + 8, 6, 8) +
                       Pm4::build_dma_copy(memory + 10, memory + 2, 4) +
                       Pm4::build_copy_data(Pm4::clock, 0, get_qword_address(8))));
  EXPECT_THAT(read_words(12), ElementsAre(1, 2, 3, 4, 5, 0, 1, 2, 6, 6, 3, 0));
  EXPECT_GE(*get_qword_address(8), before.gpu_clock_counter);
}

TEST_F(Queues, IndirectBuffersNestChainAndSkip) {
  const auto add = [&](uint32_t amount) { return Pm4::build_atomic(kAdd32, memory, amount); };
  const auto call = [&](const Dwords& commands, bool chain = false) {
    return Pm4::build_indirect_buffer(upload_commands(commands), commands.size(), chain);
  };
  const Dwords inner =
      Pm4::build_conditional(memory + 1, add(1000)) + add(1) + call(add(10), true) + add(1000);
  ASSERT_TRUE(TestQueue(client, QueueType::pm4)
                  .run_packets(call(call(inner) + Pm4::build_conditional(memory, add(100)))));
  EXPECT_EQ(memory[0], 111U);
  EXPECT_THAT(
      expect_queue_failure(QueueType::pm4, call(call(call(add(1) + add(1)) + add(1)) + add(1))),
      HasSubstr("nesting depth exceeds 2"));
}

TEST_F(Queues, AMalformedPacketStopsItsQueueAndIsNamed) {
  EXPECT_THAT(expect_queue_failure(QueueType::pm4, {0x12345678}),
              HasSubstr("PM4 packet: header 0x12345678"));
  EXPECT_THAT(expect_queue_failure(QueueType::pm4, Pm4::build_command(0x2d, {0, 0})),
              HasSubstr("opcode 0x2d"));
  EXPECT_THAT(expect_queue_failure(QueueType::pm4, Pm4::build_command(0x37, {0})),
              HasSubstr("PM4 WRITE_DATA: the packet has 2 dwords"));
  EXPECT_THAT(expect_queue_failure(QueueType::pm4, Pm4{8}.build_release(memory, 1)),
              HasSubstr("PM4 RELEASE_MEM: the packet has 7 dwords"));
  EXPECT_THAT(expect_queue_failure(QueueType::pm4, Pm4::build_set_sh(0x2fff, {1, 2})),
              HasSubstr("register 0x3000 is outside"));
  EXPECT_THAT(expect_queue_failure(QueueType::sdma, {0xff}), HasSubstr("SDMA packet: opcode 255"));
  EXPECT_THAT(expect_queue_failure(QueueType::sdma, Sdma{10}.build_cache_flush()),
              HasSubstr("opcode 17"));
  EXPECT_THAT(expect_queue_failure(QueueType::sdma, Sdma::build_atomic(Atomic{1}, memory, 0)),
              HasSubstr("SDMA ATOMIC: atomic 0x1"));
  EXPECT_THAT(expect_queue_failure(QueueType::aql, {9 << 16}),
              HasSubstr("AQL packet: vendor format 9"));
  EXPECT_THAT(expect_queue_failure(QueueType::aql, {aql::kAgentDispatch}),
              HasSubstr("AGENT_DISPATCH"));
  EXPECT_TRUE(TestQueue(client, QueueType::pm4).run_packets(Pm4::build_nop(1)));
}

TEST_F(Queues, ADispatchThatCannotRunNeverCompletes) {
  memory[0] = 0xffffffff;
  EXPECT_THAT(expect_queue_failure(QueueType::pm4, Pm4::build_dispatch(memory, 3, 64) +
                                                       Pm4::build_write(memory, {1})),
              testing::AllOf(HasSubstr("PM4 DISPATCH_DIRECT: "), HasSubstr("0xffffffff"),
                             HasSubstr(std::format("kernel {}", static_cast<void*>(memory))),
                             HasSubstr("gfx900")));
  EXPECT_EQ(memory[0], 0xffffffff);
  EXPECT_THAT(expect_queue_failure(QueueType::pm4, Pm4::build_dispatch(memory, 1, 2000)),
              HasSubstr("invalid workgroup size"));
}

TEST_F(Queues, ErrorsAreReportedThroughTheSaveAreaHeader) {
  ASSERT_EQ(client.call_ioctl(KfdIoctl::runtime_enable, kfd::RuntimeEnable{.mode_mask = 1}), 0);
  TestQueue queue(client, QueueType::aql);
  const uint32_t id = client.create_event();
  *reinterpret_cast<kfd::SaveAreaHeader*>(queue.args.ctx_save_restore_address) = {
      .error_payload_address = get_address(memory), .error_event_id = id};
  // The doorbell has two addresses, so the thread sanitizer needs an ioctl to see the order.
  ASSERT_EQ(client.call_ioctl(KfdIoctl::available_memory, kfd::AvailableMemory{.gpu_id = kGpuA}),
            0);
  queue.submit_packets({77});
  ASSERT_TRUE(client.wait_for_event(id));
  EXPECT_EQ(memory[0], 1U << 19);
}

TEST_F(Queues, MemoryMappedOnlyToAnotherGpuFaults) {
  TestQueue queue(client, QueueType::sdma, kGpuB), on_other_gpu(client, QueueType::pm4);
  EXPECT_THAT(
      expect_queue_failure(queue, Sdma::build_fence(memory + 1030, 1), kfd::EventType::memory),
      HasSubstr("SDMA FENCE: memory fault"));
  EXPECT_EQ(std::tuple(event.memory.va, event.memory.gpu_id, event.memory.not_present),
            std::tuple(get_address(memory + 1024), kGpuB, 1U));
  EXPECT_EQ(memory[1030], 0U);
  EXPECT_TRUE(on_other_gpu.run_packets(Pm4::build_nop(1)));
}

TEST_F(Queues, WritingAReadOnlyBufferFaults) {
  uint32_t* constant = client.allocate_buffer(4096, kfd::kGtt).data;
  EXPECT_THAT(expect_queue_failure(
                  QueueType::pm4,
                  Pm4::build_dma_copy(memory, constant, 4) + Pm4::build_write(constant, {1}),
                  kfd::EventType::memory),
              HasSubstr("WRITE_DATA"));
  EXPECT_EQ(event.memory.read_only, 1U);
}

TEST_F(Queues, AProtectedUserPointerPageCausesAGpuFault) {
  uint32_t* pages = client.allocate_buffer(8192, kfd::kUserPointer | kfd::kWritable).data;
  ::mprotect(pages + 1024, 4096, PROT_NONE);
  EXPECT_THAT(expect_queue_failure(QueueType::sdma, sdma.build_copy(pages, memory, 8192),
                                   kfd::EventType::memory),
              HasSubstr("COPY_LINEAR: memory fault"));
  EXPECT_EQ(event.memory.va, get_address(pages + 1024));
}

TEST_F(Queues, SvmGrantsAccessToOneGpuAndXnackToAll) {
  uint32_t* pages = client.allocate_host_pages(8192);
  std::vector<kfd::SvmAttribute> access{{kfd::SvmAttribute::access, kGpuA}};
  ASSERT_EQ(client.call_svm(kfd::Svm::set, pages, 4096, access), 0);
  expect_queue_failure(QueueType::pm4, Pm4::build_write(pages + 1023, {1, 2}),
                       kfd::EventType::memory);
  EXPECT_EQ(std::tuple(pages[1023], pages[1024]), std::tuple(1U, 0U));

  ASSERT_EQ(client.call_ioctl(KfdIoctl::set_xnack_mode, kfd::SetXnackMode{1}), 0);
  TestQueue queue(client, QueueType::pm4, kGpuB);
  ASSERT_TRUE(queue.run_packets(Pm4::build_write(pages + 1023, {3, 4})));
  expect_queue_failure(queue, Pm4::build_write(memory, {1}), kfd::EventType::memory);
  EXPECT_EQ(std::tuple(pages[1023], pages[1024], memory[0]), std::tuple(3U, 4U, 0U));
}

TEST_F(Queues, AHungGpuResumesWhenReleasedAndAResetEndsItsQueues) {
  TestQueue queue(client, QueueType::pm4), on_other_gpu(client, QueueType::pm4, kGpuB);
  event = {.event_id = client.create_event(kfd::EventType::hw_exception)};
  const auto hang = [&] {
    machine.live.set_hung(kGpuA, true);
    // The ioctl waits for the end of a step that may have started before the hang.
    client.call_ioctl(KfdIoctl::available_memory, kfd::AvailableMemory{.gpu_id = kGpuA});
  };
  hang();
  queue.submit_packets(Pm4::build_nop(1));
  EXPECT_TRUE(on_other_gpu.run_packets(Pm4::build_nop(1)));
  sleep_for_queues();
  EXPECT_FALSE(queue.is_drained());
  machine.live.set_hung(kGpuA, false);
  EXPECT_TRUE(queue.run_packets({}));

  hang();
  queue.submit_packets(Pm4::build_nop(1));
  machine.live.post_reset(kGpuA, ResetCause::ecc);
  ASSERT_TRUE(client.wait_for_event(event));
  EXPECT_EQ(
      std::tuple(event.hardware.gpu_id, event.hardware.reset_cause, event.hardware.memory_lost),
      std::tuple(kGpuA, 1U, 1U));
  EXPECT_TRUE(TestQueue(client, QueueType::pm4).run_packets(Pm4::build_nop(1)));
  EXPECT_FALSE(queue.is_drained());
}

TEST_F(Queues, ThreadsMayAllocateAndSignalWhileQueuesRun) {
  TestQueue queue(client, QueueType::pm4);
  std::ranges::copy(
      Pm4::build_atomic(kAdd32, memory + 100, 1) + Pm4::build_indirect_buffer(memory, 13, true),
      memory);
  queue.submit_packets(Pm4::build_indirect_buffer(memory, 13));
  const uint32_t id = client.create_event();
  const auto work = [&] {
    for (int i = 0; i < 50; ++i) {
      kfd::AllocMemory args{.size = kMiB, .gpu_id = kGpuA, .flags = kfd::kVram};
      EXPECT_EQ(client.call_ioctl(KfdIoctl::alloc_memory_of_gpu, args), 0);
      EXPECT_EQ(client.call_ioctl(KfdIoctl::set_event, kfd::EventId{id}), 0);
      client.wait_for_event(id, 0);
      EXPECT_EQ(client.call_ioctl(KfdIoctl::free_memory_of_gpu, kfd::FreeMemory{args.handle}), 0);
    }
  };
  {
    const std::jthread threads[] = {std::jthread(work), std::jthread(work), std::jthread(work)};
  }
  EXPECT_EQ(machine.live.get_node_usage(kGpuA).vram_bytes, 0U);
  EXPECT_TRUE(wait_until([&] { return access_atomically(memory[100]) > 0; }));
}

}  // namespace
}  // namespace kfdsim::test
