// Concurrent dispatches and random code. These tests need no assembler, so sanitizer builds run
// them.
#include <random>

#include "sim/isa/encodings.h"
#include "sim/isa/opcode_info.h"
#include "tests/sim/harness.h"

namespace kfdsim::test {
namespace {

// Passes `argument` in s[0:1], and allocates 1 KiB of LDS.
Dwords build_launch_packets(const uint32_t* code, const uint32_t* argument, uint32_t workgroups) {
  return Pm4::build_set_sh(0x2e12, {0, 2 << 1 | 2 << 15}) +
         Pm4::build_set_sh(0x2e40, split_qword(argument)) +
         Pm4::build_dispatch(code, workgroups, 128);
}

// v_mov_b32 v1, 0; v_mov_b32 v2, 1; s_barrier; global_atomic_add v1, v2, s[0:1]; s_endpgm
constexpr uint32_t kCountItems[] = {0x7e020280, 0x7e040281, 0xbf8a0000,
                                    0xdd088000, 0x00000201, 0xbf810000};
constexpr uint32_t kInfiniteLoop = 0xbf82ffff;
constexpr uint32_t kCanaryWord = 0xca9a2155;

TEST(Kernels, ThreadsShareDispatchesWhileBuffersAreUnmapped) {
  const TestMachine machine;
  Client client(machine);
  uint32_t *code = client.allocate_buffer(4096).data, *total = client.allocate_buffer(4096).data;
  std::ranges::copy(kCountItems, code);
  TestQueue first(client, kfd::QueueType::pm4), second(client, kfd::QueueType::pm4);
  first.submit_packets(build_launch_packets(code, total, 3000));
  second.submit_packets(build_launch_packets(code, total, 2000));
  for (int i = 0; i < 20; ++i)
    ASSERT_EQ(client.map_to_gpu(client.allocate_buffer(4096).handle, kGpuA,
                                KfdIoctl::unmap_memory_from_gpu),
              0);
  ASSERT_TRUE(wait_until([&] { return first.is_drained() && second.is_drained(); }));
  EXPECT_EQ(access_atomically(*total), 5000U * 128);
}

TEST(Kernels, AnInfiniteLoopBlocksNoOtherQueueAndCanBeDestroyed) {
  const TestMachine machine;
  Client client(machine);
  uint32_t* code = client.allocate_buffer(4096).data;
  code[0] = kInfiniteLoop;
  TestQueue endless(client, kfd::QueueType::pm4), other(client, kfd::QueueType::pm4);
  endless.submit_packets(build_launch_packets(code, code, 1000));
  EXPECT_TRUE(other.run_packets(Pm4::build_nop(1)));
  EXPECT_FALSE(endless.is_drained());
  EXPECT_EQ(client.call_ioctl(KfdIoctl::destroy_queue, kfd::DestroyQueue{endless.args.queue_id}),
            0);
  EXPECT_TRUE(other.run_packets(Pm4::build_nop(1)));
}

// Real opcodes with random operands must complete, stop the queue with an error, or keep looping
// until the queue is destroyed. They must not write memory that is not mapped to the GPU.
TEST(Kernels, RandomInstructionsWriteOnlyMappedMemory) {
  std::mt19937 random(7);
  // Few set bits make small register numbers and few modifiers.
  const auto draw_sparse_bits = [&] {
    const uint32_t mask = random();
    return random() & mask;
  };
  uint32_t completed_count = 0, error_count = 0, timeout_count = 0;
  const StderrCapture capture;
  for (const isa::Target& target : isa::kTargets) {
    const TestMachine machine(
        {.gfx_major = target.generation, .gfx_target_version = target.versions[0].first});
    const std::vector<isa::OpcodeEncoding> opcodes = isa::list_encodings(target);
    for (uint32_t round = 0; round < 24; ++round) {
      Client client(machine);
      const uint32_t events[] = {client.create_event(kfd::EventType::memory),
                                 client.create_event(kfd::EventType::hw_exception)};
      uint32_t *code = client.allocate_buffer(4096).data,
               *data = client.allocate_buffer(65536).data;
      // Half of the rounds pass the kernel a buffer that only the CPU may access.
      const Buffer canary = client.allocate_buffer(65536);
      ASSERT_EQ(client.map_to_gpu(canary.handle, kGpuA, KfdIoctl::unmap_memory_from_gpu), 0);
      const std::span canary_words(canary.data, 65536 / 4);
      std::ranges::fill(canary_words, kCanaryWord);
      std::fill_n(code, 1024, target.generation >= 11 ? 0xbfb00000 : 0xbf810000);
      for (uint32_t word = 0; word <= round % 12;) {
        const isa::OpcodeEncoding& opcode = opcodes[random() % opcodes.size()];
        const isa::Format& format = isa::get_format(target, opcode.encoding);
        const uint32_t fixed = format.mask | ((1U << format.opcode_bits) - 1)
                                                 << format.opcode_shift;
        code[word++] =
            (draw_sparse_bits() & ~fixed) | format.match | opcode.number << format.opcode_shift;
        for (uint32_t i = 1; i < format.dword_count; ++i) code[word++] = draw_sparse_bits();
      }
      TestQueue queue(client, kfd::QueueType::pm4);
      queue.submit_packets(build_launch_packets(code, round % 2 == 0 ? data : canary.data, 1));
      const auto has_error = [&] {
        return client.wait_for_event(events[0], 0) || client.wait_for_event(events[1], 0);
      };
      bool failed = false;
      int remaining_polls = 2000;
      wait_until(
          [&] { return queue.is_drained() || (failed = has_error()) || --remaining_polls == 0; });
      ++(failed ? error_count : queue.is_drained() ? completed_count : timeout_count);
      EXPECT_EQ(client.call_ioctl(KfdIoctl::destroy_queue, kfd::DestroyQueue{queue.args.queue_id}),
                0);
      EXPECT_THAT(canary_words, testing::Each(kCanaryWord)) << target.name << ", round " << round;
    }
  }
  EXPECT_THAT(capture.read_output(), testing::HasSubstr("is not simulated"));
  EXPECT_GT(completed_count, 20U);
  EXPECT_GT(error_count, 20U);
  // Only a backward branch loops, and few random programs contain one.
  EXPECT_LT(timeout_count, 5U);
}

}  // namespace
}  // namespace kfdsim::test
