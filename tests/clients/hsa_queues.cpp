// Scenarios for AQL queues and process life on the real HSA runtime.
#include <sys/wait.h>

#include <algorithm>
#include <deque>

#include "tests/clients/hsa_support.h"
#include "tests/clients/packets.h"

namespace kfdsim::test {
namespace {

void check_barriers() {
  const Hsa hsa;
  Queue queue(hsa.gpus[0]);
  const Signal a, b, after_and, after_or, last;
  queue.submit_barrier(after_and, {a, b});
  queue.submit_barrier(last);
  a.store_value(0);
  sleep_for_queues();
  CHECK(after_and.load_value() == 1 && last.load_value() == 1);
  b.store_value(0);
  last.wait_for_zero();
  CHECK(after_and.load_value() == 0);

  a.store_value(1);
  b.store_value(1);
  queue.submit_barrier(after_or, {a, b}, HSA_PACKET_TYPE_BARRIER_OR);
  sleep_for_queues();
  CHECK(after_or.load_value() == 1);
  b.store_value(0);
  after_or.wait_for_zero();
}

void check_barrier_value() {
  const Hsa hsa;
  Queue queue(hsa.gpus[0]);
  const Signal counter(0x100), done;
  hsa_amd_barrier_value_packet_t packet{};
  packet.header.AmdFormat = HSA_AMD_PACKET_TYPE_BARRIER_VALUE;
  packet.signal = counter;
  packet.value = 5;
  packet.mask = 0xff;
  packet.cond = HSA_SIGNAL_CONDITION_GTE;
  packet.completion_signal = done;
  queue.submit_packet(packet);
  counter.store_value(0x104);
  sleep_for_queues();
  CHECK(done.load_value() == 1);
  counter.store_value(5);
  done.wait_for_zero();
}

void check_pm4_packet() {
  const Hsa hsa;
  Queue queue(hsa.gpus[0]);
  auto* memory = Hsa::allocate_memory<uint32_t>(hsa.cpu, 4096, hsa.gpus);
  const Dwords commands =
      Pm4::build_write(memory, {11, 22}) + Pm4::build_atomic(kAdd32, memory, 100);
  std::ranges::copy(commands, memory + 16);
  const Signal done;
  const Dwords words = Dwords{1 << 16} + Pm4::build_indirect_buffer(memory + 16, commands.size()) +
                       Dwords{10} + Dwords(8) + split_qword(done.handle);
  uint32_t packet[16];
  std::ranges::copy(words, packet);
  queue.submit_packet(packet);
  done.wait_for_zero();
  CHECK(memory[0] == 111 && memory[1] == 22);
}

void check_ring_wraps() {
  constexpr int kProducers = 3, kPacketsEach = 64 * 1000;
  const Hsa hsa;
  Queue queue(hsa.gpus[0], 64);
  const Signal remaining(kProducers * kPacketsEach);
  std::vector<std::jthread> producers;
  producers.reserve(kProducers);
  for (int i = 0; i < kProducers; ++i) {
    producers.emplace_back([&] {
      for (int packet = 0; packet < kPacketsEach; ++packet) queue.submit_barrier(remaining);
    });
  }
  remaining.wait_for_zero();
  CHECK(hsa_queue_load_read_index_scacquire(queue.get_handle()) ==
        uint64_t{kProducers} * kPacketsEach);
}

// Each queue waits for the one that was submitted after it, across all GPUs.
void check_queue_chain() {
  constexpr size_t kQueues = 24;
  const Hsa hsa;
  const std::vector<Signal> links(kQueues + 1);
  std::deque<Queue> queues;
  for (size_t i = 0; i < kQueues; ++i) {
    queues.emplace_back(hsa.gpus[i % hsa.gpus.size()]).submit_barrier(links[i], {links[i + 1]});
  }
  Queue independent_queue(hsa.gpus[0]);
  const Signal passed;
  independent_queue.submit_barrier(passed);
  passed.wait_for_zero();
  for (const Signal& link : links) CHECK(link.load_value() == 1);
  links.back().store_value(0);
  links.front().wait_for_zero();
}

uint64_t read_system_timestamp() {
  uint64_t ticks = 0;
  CALL(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP, &ticks));
  return ticks;
}

void check_profiling() {
  const Hsa hsa;
  Queue queue(hsa.gpus[0]);
  CALL(hsa_amd_profiling_set_profiler_enabled(queue.get_handle(), 1));
  const Signal gate, done;
  const uint64_t before = read_system_timestamp();
  sleep_for_queues();
  queue.submit_barrier(done, {gate});
  sleep_for_queues();
  gate.store_value(0);
  done.wait_for_zero();
  sleep_for_queues();
  hsa_amd_profiling_dispatch_time_t time{};
  CALL(hsa_amd_profiling_get_dispatch_time(hsa.gpus[0].handle, done, &time));
  CHECK(before < time.start && time.start <= time.end && time.end < read_system_timestamp());
}

void check_cu_mask_and_priority() {
  const Hsa hsa;
  Queue queue(hsa.gpus[0]);
  const uint32_t mask = 0xf;
  CALL(hsa_amd_queue_cu_set_mask(queue.get_handle(), 32, &mask));
  CALL(hsa_amd_queue_set_priority(queue.get_handle(), HSA_AMD_QUEUE_PRIORITY_HIGH));
  const Signal done;
  queue.submit_barrier(done);
  done.wait_for_zero();
}

template <typename Packet>
void expect_queue_error(const Hsa& hsa, Packet packet, int status) {
  Queue queue(hsa.gpus[0]);
  const Signal done;
  packet.completion_signal = done;
  queue.submit_packet(packet);
  CHECK(wait_until([&] { return queue.error != HSA_STATUS_SUCCESS; }));
  CHECK(queue.error == status && done.load_value() == 1);
}

void check_bad_packet() {
  const Hsa hsa;
  expect_queue_error(hsa, hsa_barrier_and_packet_t{.header = 77},
                     HSA_STATUS_ERROR_INVALID_PACKET_FORMAT);
}

void check_kernel_dispatch() {
  const Hsa hsa;
  auto* descriptor = Hsa::allocate_memory<uint64_t>(hsa.cpu, 4096, hsa.gpus);
  descriptor[2] = 256;
  descriptor[256 / 8] = ~uint64_t{0};
  const hsa_kernel_dispatch_packet_t packet{
      HSA_PACKET_TYPE_KERNEL_DISPATCH,       1, 64, 1, 1, 0, 128, 1, 1, 0, 0,
      reinterpret_cast<uint64_t>(descriptor)};
  expect_queue_error(hsa, packet, HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION);
}

void run_one_barrier() {
  const Hsa hsa;
  Queue queue(hsa.gpus[0]);
  const Signal done;
  queue.submit_barrier(done);
  done.wait_for_zero();
}

void check_restarts() {
  for (int i = 0; i < 5; ++i) run_one_barrier();
}

// Forks children, with and without exec, while the parent's queue is blocked.
void check_forks() {
  const Hsa hsa;
  Queue queue(hsa.gpus[0]);
  const Signal gate, done;
  queue.submit_barrier(done, {gate});
  for (const bool then_exec : {false, true}) {
    const pid_t child = ::fork();
    if (child == 0 && then_exec) ::execl("/proc/self/exe", "child", "one_barrier", nullptr);
    if (child == 0) ::_exit(then_exec ? 1 : 0);
    int status = -1;
    CHECK(::waitpid(child, &status, 0) == child && status == 0);
  }
  CHECK(done.load_value() == 1);
  gate.store_value(0);
  done.wait_for_zero();
}

// Exits with a blocked queue and a busy one. It must be the last scenario.
void check_busy_exit() {
  const auto* hsa = new Hsa;
  auto* blocked = new Queue(hsa->gpus[0]);
  blocked->submit_barrier({}, {*new Signal});
  auto* busy = new Queue(hsa->gpus[0], 4096);
  for (int i = 0; i < 100'000; ++i) busy->submit_barrier({});
}

// Needs ROCm 6, which listens for resets. It must be the last scenario.
void check_hang_and_reset() {
  static std::atomic<int> event_type = -1;
  const auto* hsa = new Hsa;
  const auto on_event = [](const hsa_amd_event_t* event, void*) {
    event_type = event->event_type;
    return HSA_STATUS_SUCCESS;
  };
  CALL(hsa_amd_register_system_event_handler(on_event, nullptr));
  auto* queue = new Queue(hsa->gpus[0]);
  const Signal done;
  CALL(std::system("kfdsim ctl hang 0"));
  queue->submit_barrier(done);
  sleep_for_queues();
  CHECK(done.load_value() == 1 && event_type == -1);
  CALL(std::system("kfdsim ctl reset 0"));
  constexpr int kHardwareException = 1;
  CHECK(wait_until([] { return event_type == kHardwareException; }) && done.load_value() == 1);
}

}  // namespace
}  // namespace kfdsim::test

int main(int argc, char** argv) {
  using namespace kfdsim::test;
  return run_scenarios(argc, argv,
                       {{"one_barrier", run_one_barrier},
                        {"barriers", check_barriers},
                        {"barrier_value", check_barrier_value},
                        {"pm4_packet", check_pm4_packet},
                        {"ring_wraps", check_ring_wraps},
                        {"queue_chain", check_queue_chain},
                        {"profiling", check_profiling},
                        {"cu_mask_and_priority", check_cu_mask_and_priority},
                        {"bad_packet", check_bad_packet},
                        {"kernel_dispatch", check_kernel_dispatch},
                        {"restarts", check_restarts},
                        {"forks", check_forks},
                        {"busy_exit", check_busy_exit},
                        {"hang_and_reset", check_hang_and_reset}});
}
