// Seeded random packets and ioctl arguments. They may cause errors, but no crash, hang, or write
// outside the mapped memory.
#include <sys/mman.h>

#include <random>
#include <set>

#include "tests/sim/harness.h"

namespace kfdsim::test {
namespace {

using kfd::QueueType;

constexpr size_t kPageDwords = 1024;
constexpr uint32_t kCanary = 0x5a5a5a5a;

// Uniformly random values would all fail the first check, so these are biased towards valid ones.
class RandomInputGenerator {
 public:
  explicit RandomInputGenerator(uint32_t seed) : random_(seed) {}

  uint32_t generate_below(size_t limit) { return random_() % limit; }
  template <typename List>
  auto pick_element(const List& list) {
    return list[generate_below(std::size(list))];
  }

  uint32_t generate_word() {
    const uint32_t choices[] = {0,
                                0,
                                1,
                                generate_below(8),
                                generate_below(4096),
                                1U << generate_below(32),
                                1U << generate_below(32) | generate_below(8) << 8,
                                kGpuA,
                                ~0U,
                                static_cast<uint32_t>(random_())};
    return pick_element(choices);
  }

  Dwords generate_words(size_t count, const std::vector<uint64_t>& values, size_t alignment = 1) {
    Dwords result;
    while (result.size() < count) {
      const bool use_value = result.size() % alignment == 0 && generate_below(3) == 0;
      result = result + (use_value ? split_qword(pick_element(values)) : Dwords{generate_word()});
    }
    result.resize(count);
    return result;
  }

  Dwords generate_packet(QueueType type, const std::vector<uint64_t>& addresses) {
    constexpr uint32_t kPm4Opcodes[] = {0x10, 0x15, 0x16, 0x1e, 0x22, 0x23, 0x37, 0x3c, 0x3f, 0x40,
                                        0x46, 0x49, 0x50, 0x58, 0x68, 0x76, 0x79, 0x93, 0xee};
    constexpr uint32_t kSdmaOpcodes[] = {0,  1,  0x401, 0x901, 2,     5,     6,   8,
                                         10, 11, 13,    0x10d, 0x20d, 0x111, 0xee};
    if (type == QueueType::pm4)
      return Pm4::build_command(pick_element(kPm4Opcodes),
                                generate_words(1 + generate_below(10), addresses));
    if (type == QueueType::sdma)
      return Dwords{pick_element(kSdmaOpcodes) | (generate_word() & 0xffff0000)} +
             generate_words(generate_below(14), addresses);
    if (generate_below(4) == 0)
      return Dwords{aql::kPm4Buffer << 16} +
             Pm4::build_indirect_buffer(reinterpret_cast<void*>(addresses[0]), generate_below(64));
    return Dwords{generate_below(7) | generate_below(4) << 16, generate_word()} +
           generate_words(14, addresses, 2);
  }

 private:
  std::mt19937 random_;
};

// A page for the GPU, between two canary pages that are not mapped to it.
struct GuardedPage {
  explicit GuardedPage(Client& client) : pages(client.allocate_host_pages(3 * 4096)) {
    std::fill_n(pages, 3 * kPageDwords, kCanary);
    kfd::AllocMemory args{get_address(), 4096,  0,
                          get_address(), kGpuA, kfd::kUserPointer | kfd::kWritable};
    CALL(client.call_ioctl(KfdIoctl::alloc_memory_of_gpu, args));
    handle = args.handle;
  }

  uint64_t get_address(int64_t offset = 0) const {
    return test::get_address(pages + kPageDwords) + offset;
  }
  bool are_canaries_intact() const {
    return std::count(pages, pages + kPageDwords, kCanary) +
               std::count(pages + 2 * kPageDwords, pages + 3 * kPageDwords, kCanary) ==
           2 * kPageDwords;
  }

  uint32_t* pages;
  uint64_t handle;
};

TEST(RandomInput, PacketsEndInQueueErrorsAndFaults) {
  const StderrCapture capture;
  for (const uint32_t gfx_major : {8, 9, 12}) {
    const TestMachine machine({.gfx_major = gfx_major});
    RandomInputGenerator generator(gfx_major);
    for (int round = 0; round < 300; ++round) {
      Client client(machine);
      const GuardedPage page(client);
      const std::vector addresses{page.get_address(), page.get_address(64), page.get_address(4090),
                                  page.get_address(-8), uint64_t{0}};
      std::ranges::copy(generator.generate_packet(QueueType::pm4, addresses),
                        page.pages + kPageDwords);
      ASSERT_EQ(client.map_to_gpu(page.handle, kGpuA), 0);
      TestQueue reference_queue(client, QueueType::pm4, kGpuB);
      TestQueue queue(client, generator.pick_element(
                                  std::array{QueueType::pm4, QueueType::sdma, QueueType::aql}));
      for (int i = 0; i < 6; ++i)
        queue.write_packets(generator.generate_packet(queue.args.queue_type, addresses));
      queue.ring_doorbell();
      // Queues run in round robin, so the other queue has had as many steps when this completes.
      ASSERT_TRUE(reference_queue.run_packets(Dwords(100, 0xffff1000)));
      ASSERT_EQ(client.call_ioctl(KfdIoctl::destroy_queue, kfd::DestroyQueue{queue.args.queue_id}),
                0);
      ASSERT_TRUE(page.are_canaries_intact()) << "gfx" << gfx_major << " round " << round;
    }
  }
  const std::string messages = capture.read_output();
  for (const char* reached :
       {"PM4 DMA_DATA", "PM4 WRITE_DATA: memory fault", "SDMA COPY_SUB_WINDOW: memory fault",
        "SDMA CONSTANT_FILL", "AQL BARRIER_OR", "AQL KERNEL_DISPATCH"}) {
    EXPECT_NE(messages.find(reached), std::string::npos) << reached;
  }
}

// The dword index of each pointer argument. The driver writes through them, so random values could
// corrupt the test's own memory.
constexpr std::pair<KfdIoctl, size_t> kKfdPointerFields[] = {
    {KfdIoctl::create_queue, 18},
    {KfdIoctl::wait_events, 0},
    {KfdIoctl::get_tile_config, 0},
    {KfdIoctl::get_tile_config, 2},
    {KfdIoctl::get_process_apertures_new, 0},
    {KfdIoctl::alloc_memory_of_gpu, 6},
    {KfdIoctl::map_memory_to_gpu, 2},
    {KfdIoctl::unmap_memory_from_gpu, 2},
    {KfdIoctl::set_cu_mask, 2},
    {KfdIoctl::get_dmabuf_info, 2}};
constexpr std::pair<DrmIoctl, size_t> kDrmPointerFields[] = {
    {DrmIoctl::version, 6},     {DrmIoctl::version, 10},      {DrmIoctl::version, 14},
    {DrmIoctl::amdgpu_info, 0}, {DrmIoctl::amdgpu_gem_op, 2}, {DrmIoctl::syncobj_query, 2}};

TEST(RandomInput, IoctlArgumentsEndInErrors) {
  const StderrCapture capture;
  std::set<int> errors;
  for (const uint32_t kfd_minor : {11, 17}) {
    const TestMachine machine({.kfd_minor = kfd_minor});
    RandomInputGenerator generator(kfd_minor);
    Client client(machine);
    const GuardedPage page(client);
    // One accessible page, followed by more inaccessible pages than any ioctl reads.
    uint32_t* scratch = client.allocate_host_pages(8 * kMiB);
    uint32_t* inaccessible = scratch + kPageDwords;
    ::mprotect(inaccessible, 8 * kMiB - 4096, PROT_NONE);
    const std::vector<uint64_t> values{page.get_address(),
                                       page.handle,
                                       client.allocate_buffer(4096).handle,
                                       get_address(inaccessible),
                                       0,
                                       4096,
                                       uint64_t{1} << 63,
                                       ~uint64_t{4095}};
    const uint64_t pointers[] = {get_address(scratch), get_address(inaccessible), 0,
                                 uint64_t{1} << 63};
    for (int round = 0; round < 15'000; ++round) {
      const bool drm = generator.generate_below(4) == 0;
      const uint8_t number =
          drm ? generator.pick_element(kDrmIoctls).number
              : generator.pick_element(kKfdIoctls).number + (round % 20 == 0 ? 1 : 0);
      Dwords args = generator.generate_words(32, values, 2);
      const auto set_pointer_fields = [&](const auto& fields) {
        for (const auto& [ioctl, index] : fields) {
          if (std::to_underlying(ioctl) == number)
            std::ranges::copy(split_qword(generator.pick_element(pointers)), &args[index]);
        }
      };
      // Zero timeouts and flags keep the ioctls from blocking.
      if (drm) {
        set_pointer_fields(kDrmPointerFields);
        if (DrmIoctl{number} == DrmIoctl::syncobj_wait) args[2] = args[3] = 0;
        if (DrmIoctl{number} == DrmIoctl::syncobj_timeline_wait) args[4] = args[5] = 0;
        if (DrmIoctl{number} == DrmIoctl::syncobj_transfer) args[6] = 0;
      } else {
        set_pointer_fields(kKfdPointerFields);
        if (KfdIoctl{number} == KfdIoctl::wait_events) args[4] = 0;
      }
      const int fd = drm ? client.render_a.get() : client.kfd.get();
      const int error = client.call_ioctl(
          fd, number, args.data(),
          generator.generate_below(4) == 0 ? 8 * generator.generate_below(16) : 128);
      ASSERT_GE(error, 0);
      errors.insert(error);
    }
    EXPECT_TRUE(page.are_canaries_intact());
    EXPECT_EQ(client.call_ioctl(KfdIoctl::get_version, kfd::GetVersion{}), 0);
  }

  EXPECT_THAT(errors, testing::IsSupersetOf({0, EINVAL, EFAULT, ENOMEM, ENOTTY, EBUSY}));
}

}  // namespace
}  // namespace kfdsim::test
