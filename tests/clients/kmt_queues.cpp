// Scenarios for raw PM4 and SDMA queues on the real libhsakmt.
#include <hsakmt.h>

#include <algorithm>
#include <atomic>
#include <numeric>

#include "tests/clients/client.h"
#include "tests/clients/packets.h"

namespace kfdsim::test {
namespace {

uint32_t node = 0;
uint32_t gfx_major = 0;

void open_first_gpu() {
  CALL(hsaKmtOpenKFD());
  HsaSystemProperties system{};
  CALL(hsaKmtAcquireSystemProperties(&system));
  HsaNodeProperties properties{};
  for (;; ++node) {
    CALL(hsaKmtGetNodeProperties(node, &properties));
    if (properties.NumFComputeCores > 0) break;
  }
  gfx_major = properties.EngineId.ui32.Major;
}

uint32_t* allocate_memory(size_t bytes, bool in_vram = false) {
  HsaMemFlags flags{};
  flags.ui32.HostAccess = !in_vram;
  flags.ui32.NonPaged = in_vram;
  flags.ui32.ExecuteAccess = 1;
  void* memory = nullptr;
  CALL(hsaKmtAllocMemory(in_vram ? node : 0, bytes, flags, &memory));
  CALL(hsaKmtMapMemoryToGPU(memory, bytes, nullptr));
  return static_cast<uint32_t*>(memory);
}

HsaEvent* create_event(HSA_EVENTTYPE type) {
  HsaEventDescriptor descriptor{.EventType = type, .NodeId = node};
  HsaEvent* event = nullptr;
  CALL(hsaKmtCreateEvent(&descriptor, false, false, &event));
  return event;
}

uint32_t load_word(uint32_t& word) { return std::atomic_ref(word); }

class RawQueue {
 public:
  explicit RawQueue(HSA_QUEUE_TYPE type) : unit_(type == HSA_QUEUE_SDMA ? 4 : 1) {
    CALL(hsaKmtCreateQueue(node, type, 100, HSA_QUEUE_PRIORITY_NORMAL, ring_, 4 * kDwords, nullptr,
                           &resource_));
  }
  ~RawQueue() { CALL(hsaKmtDestroyQueue(resource_.QueueId)); }

  void submit_packets(const Dwords& packets) {
    for (const uint32_t word : packets) ring_[written_++ % kDwords] = word;
    if (gfx_major >= 9) {
      *resource_.Queue_write_ptr_aql = written_ * unit_;
      std::atomic_ref(*resource_.Queue_DoorBell_aql) = written_ * unit_;
    } else {
      *resource_.Queue_write_ptr = written_ % kDwords * unit_;
      std::atomic_ref(*resource_.Queue_DoorBell) = written_ % kDwords * unit_;
    }
  }
  bool is_drained() const {
    return load_word(*resource_.Queue_read_ptr) / unit_ % kDwords == written_ % kDwords;
  }
  void submit_and_wait(const Dwords& packets) {
    submit_packets(packets);
    CHECK(wait_until([&] { return is_drained(); }));
  }
  void set_running(bool running) {
    CALL(hsaKmtUpdateQueue(resource_.QueueId, running ? 100 : 0, HSA_QUEUE_PRIORITY_NORMAL, ring_,
                           4 * kDwords, nullptr));
  }

 private:
  static constexpr uint32_t kDwords = 1024;
  uint32_t unit_;
  uint32_t* ring_ = allocate_memory(4 * kDwords);
  uint64_t written_ = 0;
  HsaQueueResource resource_{};
};

void check_pm4() {
  const Pm4 pm4{gfx_major};
  RawQueue queue(HSA_QUEUE_COMPUTE);
  uint32_t *host = allocate_memory(4096), *buffer = allocate_memory(4096),
           *vram = allocate_memory(4096, true);
  const Dwords inner = Pm4::build_write(vram, {1, 2, 3}) + Pm4::build_atomic(kAdd32, vram + 1, 40);
  std::ranges::copy(inner, buffer);
  HsaEvent* event = create_event(HSA_EVENTTYPE_SIGNAL);
  queue.submit_packets(pm4.build_acquire() + Pm4::build_wait(host + 100, kEqual, 1) +
                       Pm4::build_indirect_buffer(buffer, inner.size()) +
                       Pm4::build_partial_flush() + Pm4::build_dma_copy(host, vram, 12) +
                       Pm4::build_conditional(host + 101, Pm4::build_write(host, {99})) +
                       pm4.build_release(reinterpret_cast<void*>(event->EventData.HWData2),
                                         event->EventData.HWData3, true));
  CHECK(hsaKmtWaitOnEvent(event, 20) == HSAKMT_STATUS_WAIT_TIMEOUT && load_word(host[0]) == 0);
  std::atomic_ref(host[100]).store(1);
  CALL(hsaKmtWaitOnEvent(event, 30'000));
  CHECK(host[0] == 1 && host[1] == 42 && host[2] == 3);

  for (int i = 0; i < 2000; ++i)
    queue.submit_and_wait(Pm4::build_nop(1 + i % 90) + Pm4::build_atomic(kAdd32, host + 8, 1));
  CHECK(host[8] == 2000);

  queue.set_running(false);
  queue.submit_packets(Pm4::build_write(host, {7}));
  sleep_for_queues();
  CHECK(load_word(host[0]) == 1);
  queue.set_running(true);
  CHECK(wait_until([&] { return load_word(host[0]) == 7; }));
}

void check_sdma() {
  constexpr uint32_t kDwords = 1 << 18;
  const Sdma sdma{gfx_major};
  RawQueue queue(HSA_QUEUE_SDMA);
  uint32_t *source = allocate_memory(4 * kDwords), *result = allocate_memory(4 * kDwords),
           *flags = allocate_memory(4096);
  uint32_t* vram = allocate_memory(4 * kDwords, true);
  std::iota(source, source + kDwords, 1);
  HsaEvent* event = create_event(HSA_EVENTTYPE_SIGNAL);
  queue.submit_packets(
      Sdma::build_poll(flags, kEqual, 1) + Sdma::build_timestamp(flags + 2) +
      sdma.build_copy(vram, source, 4 * kDwords) + sdma.build_fill(vram + 10, 0xabcd, 8) +
      sdma.build_write(vram + 20, {5, 6}) + Sdma::build_atomic(kAdd64, vram + 30, 1000) +
      sdma.build_cache_flush() + sdma.build_copy(result, vram, 4 * kDwords) +
      Sdma::build_timestamp(flags + 4) +
      Sdma::build_fence(reinterpret_cast<void*>(event->EventData.HWData2), event->EventId) +
      Sdma::build_trap(event->EventId));
  CHECK(hsaKmtWaitOnEvent(event, 20) == HSAKMT_STATUS_WAIT_TIMEOUT && load_word(result[0]) == 0);
  std::atomic_ref(flags[0]).store(1);
  CALL(hsaKmtWaitOnEvent(event, 30'000));
  source[10] = source[11] = 0xabcd;
  source[20] = 5;
  source[21] = 6;
  source[30] += 1000;
  CHECK(std::equal(source, source + kDwords, result));
  HsaClockCounters clocks{};
  CALL(hsaKmtGetClockCounters(node, &clocks));
  const auto* stamps = reinterpret_cast<const uint64_t*>(flags + 2);
  CHECK(0 < stamps[0] && stamps[0] < stamps[1] && stamps[1] <= clocks.GPUClockCounter);

  for (uint32_t i = 1; i <= 2000; ++i) {
    queue.submit_and_wait(Dwords(i % 90) + Sdma::build_fence(flags, i));
    CHECK(flags[0] == i);
  }
}

// It must be the last scenario, since a memory fault stops the process's queues.
void check_fault() {
  RawQueue queue(HSA_QUEUE_COMPUTE);
  uint32_t* memory = allocate_memory(4096);
  CALL(hsaKmtUnmapMemoryToGPU(memory));
  HsaEvent* event = create_event(HSA_EVENTTYPE_MEMORY);
  queue.submit_packets(Pm4::build_write(memory + 5, {1}));
  CALL(hsaKmtWaitOnEvent(event, 30'000));
  const HsaMemoryAccessFault& report = event->EventData.EventData.MemoryAccessFault;
  CHECK(report.VirtualAddress == reinterpret_cast<uint64_t>(memory) && report.NodeId == node);
  CHECK(report.Failure.NotPresent == 1 && memory[5] == 0);
}

}  // namespace
}  // namespace kfdsim::test

int main(int argc, char** argv) {
  using namespace kfdsim::test;
  open_first_gpu();
  return run_scenarios(argc, argv,
                       {{"pm4", check_pm4}, {"sdma", check_sdma}, {"fault", check_fault}});
}
