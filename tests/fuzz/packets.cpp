// PM4, SDMA and AQL packets on a live queue. The first dword picks the generation and the kind of
// queue. The rest is both the ring's content and that of one page, which the GPU sees at kPage.
#include <cstring>

#include "tests/sim/harness.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace kfdsim::test;
  constexpr uint64_t kPage = 0x100000;
  constexpr size_t kPageDwords = 1024;
  constexpr size_t kMaxDwords = 240;
  constexpr uint32_t kCanary = 0x5a5a5a5a;
  constexpr kfd::QueueType kTypes[] = {kfd::QueueType::pm4, kfd::QueueType::sdma,
                                       kfd::QueueType::aql};
  static const TestMachine machines[] = {
      TestMachine({.gfx_major = 8}), TestMachine({.gfx_major = 9}), TestMachine({.gfx_major = 10}),
      TestMachine({.gfx_major = 12})};
  if (size < 8) return -1;
  Dwords packets(std::min(size / 4 - 1, kMaxDwords));
  std::memcpy(packets.data(), data + 4, 4 * packets.size());

  Client client(machines[data[0] % std::size(machines)]);
  uint32_t* pages = client.allocate_host_pages(3 * 4096);
  std::fill_n(pages, 3 * kPageDwords, kCanary);
  std::ranges::copy(packets, pages + kPageDwords);
  kfd::AllocMemory page{
      kPage, 4096, 0, get_address(pages + kPageDwords), kGpuA, kfd::kUserPointer | kfd::kWritable};
  CALL(client.call_ioctl(kfdsim::KfdIoctl::alloc_memory_of_gpu, page));
  CALL(client.map_to_gpu(page.handle, kGpuA));
  TestQueue pacer(client, kfd::QueueType::pm4, kGpuB);
  TestQueue queue(client, kTypes[data[1] % std::size(kTypes)]);
  queue.submit_packets(packets);
  // Queues are scheduled round-robin, so when the pacer finishes, the fuzzed queue has had as many
  // time slices.
  CHECK(pacer.run_packets(Dwords(64, 0xffff1000)));
  CALL(client.call_ioctl(kfdsim::KfdIoctl::destroy_queue, kfd::DestroyQueue{queue.args.queue_id}));
  for (const uint32_t* neighbour : {pages, pages + 2 * kPageDwords})
    CHECK(std::count(neighbour, neighbour + kPageDwords, kCanary) == kPageDwords);
  return 0;
}
