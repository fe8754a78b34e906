// The KFD ioctls: results, errors, and the state that processes share.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "sim/support/userfault_file.h"
#include "tests/sim/harness.h"

namespace kfdsim::test {
namespace {

using Attribute = kfd::SvmAttribute;
using kfd::QueueType;

struct Kfd : testing::Test {
  TestMachine machine;
  Client client{machine};
};

kfd::AllocMemory make_vram_arguments(uint64_t bytes, uint32_t gpu_id = kGpuA) {
  return {.size = bytes, .gpu_id = gpu_id, .flags = kfd::kVram};
}

TEST(KfdVersion, DeterminesWhichIoctlsExist) {
  const TestMachine old({.kfd_minor = 11});
  Client client(old);
  kfd::GetVersion version{};
  EXPECT_EQ(client.call_ioctl(KfdIoctl::get_version, version), 0);
  EXPECT_EQ(version.minor_version, 11U);
  EXPECT_EQ(client.call_ioctl(KfdIoctl::available_memory, kfd::AvailableMemory{.gpu_id = kGpuA}),
            0);
  EXPECT_EQ(client.call_ioctl(KfdIoctl::runtime_enable, kfd::RuntimeEnable{}), ENOTTY);

  const TestMachine oldest({.kfd_minor = 3});
  EXPECT_EQ(Client(oldest).call_ioctl(KfdIoctl::svm, kfd::Svm{}), EINVAL);
}

TEST_F(Kfd, RejectsUnknownIoctlsAndInvalidPointers) {
  EXPECT_EQ(client.call_ioctl(KfdIoctl{0x7f}, 0), ENOTTY);
  const StderrCapture capture;
  EXPECT_EQ(client.call_ioctl(KfdIoctl::dbg_trap, 0), EOPNOTSUPP);
  EXPECT_EQ(capture.read_output(), "kfdsim: ioctl DBG_TRAP is not simulated\n");
  uint32_t* page = client.allocate_host_pages(4096);
  ::mprotect(page, 4096, PROT_NONE);
  EXPECT_EQ(client.call_ioctl(client.kfd.get(), std::to_underlying(KfdIoctl::alloc_memory_of_gpu),
                              page, sizeof(kfd::AllocMemory)),
            EFAULT);
  EXPECT_EQ(
      client.call_ioctl(client.kfd.get(), std::to_underlying(KfdIoctl::get_version), nullptr, 8),
      EFAULT);
}

TEST(KfdVersion, DeterminesTheDebuggerAndProfilerIoctls) {
  const TestMachine upstream({.kfd_minor = 23}),
      dkms({.kfd_minor = 18, .module_version = "6.16.13"});
  Client client(upstream);
  const StderrCapture capture;
  kfd::Profiler profiler{kfd::Profiler::kGetVersion};
  EXPECT_EQ(client.call_ioctl(KfdIoctl::profiler, profiler), 0);
  EXPECT_EQ(profiler.version, 1U);
  EXPECT_EQ(client.call_ioctl(KfdIoctl::dbg_register, 0), EPERM);
  EXPECT_EQ(client.call_ioctl(KfdIoctl::dbg_wave_control, 0), EPERM);
  EXPECT_EQ(client.call_ioctl(KfdIoctl::pc_sample, 0), ENOTTY);
  EXPECT_EQ(Client(dkms).call_ioctl(KfdIoctl::pc_sample, 0), EOPNOTSUPP);
  EXPECT_EQ(client.call_ioctl(DrmIoctl::amdgpu_userq, 0), EOPNOTSUPP);
  EXPECT_EQ(
      capture.read_output(),
      "kfdsim: ioctl PC_SAMPLE is not simulated\nkfdsim: ioctl AMDGPU_USERQ is not simulated\n");
}

TEST(KfdVersion, DeterminesWhetherTheApertureCountIsLimited) {
  for (const auto& [version, expected_error] : {std::pair(17U, 0), std::pair(23U, EINVAL)}) {
    const TestMachine machine({.kfd_minor = version});
    Client client(machine);
    kfd::Apertures apertures[4];
    const auto get_apertures = [&](uint32_t count) {
      return client.call_ioctl(KfdIoctl::get_process_apertures_new,
                               kfd::GetProcessAperturesNew{get_address(apertures), count});
    };
    EXPECT_EQ(get_apertures(3), 0) << "one CPU node and two GPU nodes";
    EXPECT_EQ(get_apertures(4), expected_error);
  }
}

TEST(KfdMemory, ThePageTableReserveGrowsWithTotalMemory) {
  const TestMachine machine(
      {.system_memory_bytes = (uint64_t{1} << 40) - 2 * TestMachine::kVramBytes});
  kfd::AvailableMemory args{.gpu_id = kGpuA};
  ASSERT_EQ(Client(machine).call_ioctl(KfdIoctl::available_memory, args), 0);
  EXPECT_EQ(args.available, TestMachine::kVramBytes - 64 * kMiB);
}

TEST_F(Kfd, ShortArgumentsAreZeroExtendedAndNotOverrun) {
  kfd::GetVersion version{7, 7};
  EXPECT_EQ(
      client.call_ioctl(client.kfd.get(), std::to_underlying(KfdIoctl::get_version), &version, 4),
      0);
  EXPECT_EQ(version.major_version, 1U);
  EXPECT_EQ(version.minor_version, 7U);
}

TEST_F(Kfd, VisibilityIsPerClient) {
  Client narrow(machine, "1");
  kfd::Apertures apertures[2]{};
  kfd::GetProcessAperturesNew args{get_address(apertures), 2};
  ASSERT_EQ(narrow.call_ioctl(KfdIoctl::get_process_apertures_new, args), 0);
  EXPECT_EQ(args.num_of_nodes, 1U);
  EXPECT_EQ(apertures[0].gpu_id, kGpuB);
  EXPECT_EQ(narrow.call_ioctl(KfdIoctl::alloc_memory_of_gpu, make_vram_arguments(kMiB)), EINVAL);
  EXPECT_EQ(client.call_ioctl(KfdIoctl::alloc_memory_of_gpu, make_vram_arguments(kMiB)), 0);
}

TEST_F(Kfd, ADuplicateIsTheSameFileAndAnotherOpenIsNot) {
  const UniqueFd duplicate(::dup(client.render_a.get()));
  EXPECT_EQ(client.call_ioctl(KfdIoctl::acquire_vm,
                              kfd::AcquireVm{static_cast<uint32_t>(duplicate.get()), kGpuA}),
            0);
  const Client other(machine);
  EXPECT_EQ(client.call_ioctl(KfdIoctl::acquire_vm,
                              kfd::AcquireVm{static_cast<uint32_t>(other.render_a.get()), kGpuA}),
            EBUSY);
}

TEST_F(Kfd, LiveChangesMakeIoctlsFailAndUnplugGpus) {
  machine.replace_machine({.failing_ioctl = "ALLOC_MEMORY_OF_GPU"});
  EXPECT_EQ(client.call_ioctl(KfdIoctl::alloc_memory_of_gpu, make_vram_arguments(kMiB)), EIO);
  machine.replace_machine({.second_unplugged = true});
  EXPECT_EQ(client.call_ioctl(KfdIoctl::alloc_memory_of_gpu, make_vram_arguments(kMiB)), 0);
  EXPECT_EQ(client.call_ioctl(KfdIoctl::alloc_memory_of_gpu, make_vram_arguments(kMiB, kGpuB)),
            ENODEV);
}

TEST_F(Kfd, VramIsSharedByProcessesAndFreedOnExit) {
  {
    Client other(machine);
    ASSERT_EQ(other.call_ioctl(KfdIoctl::alloc_memory_of_gpu, make_vram_arguments(600 * kMiB)), 0);
    EXPECT_EQ(machine.live.get_node_usage(kGpuA).vram_bytes, 600 * kMiB);
    EXPECT_EQ(client.call_ioctl(KfdIoctl::alloc_memory_of_gpu, make_vram_arguments(600 * kMiB)),
              ENOMEM);
    EXPECT_EQ(
        client.call_ioctl(KfdIoctl::alloc_memory_of_gpu, make_vram_arguments(600 * kMiB, kGpuB)),
        0);
    kfd::AvailableMemory left{.gpu_id = kGpuA};
    ASSERT_EQ(client.call_ioctl(KfdIoctl::available_memory, left), 0);
    EXPECT_EQ(left.available, TestMachine::kVramBytes - 608 * kMiB);
    EXPECT_EQ(machine.live.get_usage().size(), 2U);
  }
  kfd::AllocMemory args = make_vram_arguments(600 * kMiB);
  EXPECT_EQ(client.call_ioctl(KfdIoctl::alloc_memory_of_gpu, args), 0);
  EXPECT_EQ(client.call_ioctl(KfdIoctl::free_memory_of_gpu, kfd::FreeMemory{args.handle}), 0);
  EXPECT_EQ(machine.live.get_node_usage(kGpuA).vram_bytes, 0U);
}

TEST_F(Kfd, BuffersDoNotExhaustFileDescriptors) {
  rlimit original{};
  ::getrlimit(RLIMIT_NOFILE, &original);
  const rlimit tight{64, original.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &tight);
  Buffer last{};
  for (int i = 0; i < 200; ++i) last = client.allocate_buffer(4096);
  kfd::ExportDmabuf args{last.handle};
  EXPECT_EQ(client.call_ioctl(KfdIoctl::export_dmabuf, args), 0);
  EXPECT_LT(UniqueFd(args.dmabuf_fd).get(), 32);
  ::setrlimit(RLIMIT_NOFILE, &original);
}

TEST_F(Kfd, MappingFollowsTheDriversRules) {
  const Buffer buffer = client.allocate_buffer(8192);
  EXPECT_EQ(client.call_ioctl(KfdIoctl::free_memory_of_gpu, kfd::FreeMemory{buffer.handle}), EBUSY);
  EXPECT_EQ(client.map_to_gpu(buffer.handle, kGpuB, KfdIoctl::unmap_memory_from_gpu), EINVAL);
  EXPECT_EQ(client.map_to_gpu(buffer.handle + 99, kGpuA), ENOMEM);

  kfd::AllocMemory overlapping = make_vram_arguments(4096);
  overlapping.va_addr = get_address(buffer.data) + 4096;
  ASSERT_EQ(client.call_ioctl(KfdIoctl::alloc_memory_of_gpu, overlapping), 0);
  EXPECT_EQ(client.map_to_gpu(overlapping.handle, kGpuA), EINVAL);

  const uint32_t gpu_ids[] = {kGpuB, 5};
  kfd::MapMemory partial{buffer.handle, get_address(gpu_ids), 2};
  EXPECT_EQ(client.call_ioctl(KfdIoctl::map_memory_to_gpu, partial), EINVAL);
  EXPECT_EQ(partial.n_success, 1U);
}

TEST(KfdPeers, VramCannotBeMappedToAGpuWithNoPathToIt) {
  const TestMachine machine({.peers = false});
  Client client(machine);
  EXPECT_EQ(client.map_to_gpu(client.allocate_buffer(4096, kfd::kVram).handle, kGpuB), EINVAL);
  EXPECT_EQ(client.map_to_gpu(client.allocate_buffer(4096, kfd::kGtt).handle, kGpuB), 0);
}

TEST_F(Kfd, ADmabufOutlivesItsExportersBuffer) {
  const Buffer original = client.allocate_buffer(8192, kfd::kVram | kfd::kWritable);
  original.data[1030] = 77;
  kfd::ExportDmabuf exported{original.handle, O_CLOEXEC};
  ASSERT_EQ(client.call_ioctl(KfdIoctl::export_dmabuf, exported), 0);
  const UniqueFd dmabuf(exported.dmabuf_fd);
  ASSERT_EQ(client.map_to_gpu(original.handle, kGpuA, KfdIoctl::unmap_memory_from_gpu), 0);
  ASSERT_EQ(client.call_ioctl(KfdIoctl::free_memory_of_gpu, kfd::FreeMemory{original.handle}), 0);

  Client other(machine);
  kfd::GetDmabufInfo info{.dmabuf_fd = exported.dmabuf_fd};
  ASSERT_EQ(other.call_ioctl(KfdIoctl::get_dmabuf_info, info), 0);
  EXPECT_EQ(std::tuple(info.size, info.gpu_id, info.flags), std::tuple(8192U, kGpuA, kfd::kVram));
  uint32_t* address = other.allocate_host_pages(8192);
  kfd::ImportDmabuf imported{get_address(address), 0, kGpuA, exported.dmabuf_fd};
  ASSERT_EQ(other.call_ioctl(KfdIoctl::import_dmabuf, imported), 0);
  ASSERT_EQ(other.map_to_gpu(imported.handle, kGpuA), 0);
  uint32_t* result = other.allocate_buffer(4096).data;
  ASSERT_TRUE(
      TestQueue(other, QueueType::sdma).run_packets(Sdma{9}.build_copy(result, address + 1030, 4)));
  EXPECT_EQ(*result, 77U);

  EXPECT_EQ(
      other.call_ioctl(KfdIoctl::get_dmabuf_info, kfd::GetDmabufInfo{.dmabuf_fd = STDERR_FILENO}),
      EINVAL);
  EXPECT_EQ(
      client.call_ioctl(KfdIoctl::export_dmabuf,
                        kfd::ExportDmabuf{client.allocate_buffer(4096, kfd::kUserPointer).handle}),
      EPERM);
}

TEST_F(Kfd, FreeingABufferInvalidatesItsIpcHandle) {
  kfd::AllocMemory buffer = make_vram_arguments(4096);
  ASSERT_EQ(client.call_ioctl(KfdIoctl::alloc_memory_of_gpu, buffer), 0);
  kfd::IpcExport exported{.handle = buffer.handle, .gpu_id = kGpuA};
  ASSERT_EQ(client.call_ioctl(KfdIoctl::ipc_export_handle, exported), 0);
  const kfd::IpcImport request{.share_handle = exported.share_handle, .gpu_id = kGpuA};
  EXPECT_EQ(Client(machine).call_ioctl(KfdIoctl::ipc_import_handle, kfd::IpcImport(request)), 0);
  ASSERT_EQ(client.call_ioctl(KfdIoctl::free_memory_of_gpu, kfd::FreeMemory{buffer.handle}), 0);
  ASSERT_EQ(client.call_ioctl(KfdIoctl::alloc_memory_of_gpu, make_vram_arguments(4096)), 0);
  EXPECT_EQ(Client(machine).call_ioctl(KfdIoctl::ipc_import_handle, kfd::IpcImport(request)),
            EINVAL);
}

TEST_F(Kfd, SvmQueryMergesTheAttributesOfARange) {
  uint32_t* pages = client.allocate_host_pages(3 * 4096);
  std::vector<Attribute> all{{Attribute::access, kGpuA}, {Attribute::preferred_location, kGpuA}};
  std::vector<Attribute> middle{{Attribute::no_access, kGpuA},
                                {Attribute::preferred_location, kGpuB},
                                {Attribute::set_flags, kfd::kSvmGpuReadOnly}};
  ASSERT_EQ(client.call_svm(kfd::Svm::set, pages, 3 * 4096, all), 0);
  ASSERT_EQ(client.call_svm(kfd::Svm::set, pages + 1024, 4096, middle), 0);
  const auto query_attributes = [&](uint32_t* start, size_t bytes) {
    std::vector<Attribute> attributes{
        {Attribute::access, kGpuA}, {Attribute::preferred_location}, {Attribute::set_flags}};
    EXPECT_EQ(client.call_svm(kfd::Svm::get, start, bytes, attributes), 0);
    return std::tuple(attributes[0].type, attributes[1].value, attributes[2].value);
  };
  EXPECT_EQ(query_attributes(pages + 2048, 4096), std::tuple(Attribute::access, kGpuA, 0x3U));
  EXPECT_EQ(query_attributes(pages + 1024, 4096), std::tuple(Attribute::no_access, kGpuB, 0xbU));
  EXPECT_EQ(query_attributes(pages, 3 * 4096),
            std::tuple(Attribute::no_access, kfd::kSvmNoLocation, 0x3U));

  EXPECT_EQ(client.call_svm(kfd::Svm::set, pages + 1, 4096, all), EINVAL);
  EXPECT_EQ(client.call_svm(kfd::Svm::set, client.allocate_buffer(4096).data, 4096, all),
            EADDRINUSE);
  EXPECT_EQ(client.call_svm(kfd::Svm::set, reinterpret_cast<void*>(4096), 4096, all), EFAULT);
}

TEST_F(Kfd, UnmappingRemovesSvmAttributesWithoutTheWrappers) {
  if (!sim::open_userfault_file(sim::userfault::kUnmapEvents)) GTEST_SKIP() << "needs userfaultfd";
  uint32_t* pages = client.allocate_host_pages(8192);
  std::vector<Attribute> attributes{{Attribute::access, kGpuA}};
  ASSERT_EQ(client.call_svm(kfd::Svm::set, pages, 8192, attributes), 0);
  const auto allocate_user_pointer = [&](const uint32_t* page) {
    return client.call_ioctl(
        KfdIoctl::alloc_memory_of_gpu,
        kfd::AllocMemory{get_address(page), 4096, 0, get_address(page), kGpuA, kfd::kUserPointer});
  };
  EXPECT_EQ(allocate_user_pointer(pages + 1024), EADDRINUSE);

  ASSERT_EQ(::mmap(pages + 1024, 4096, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
            pages + 1024);
  for (const auto& [page, expected] :
       {std::pair(pages, Attribute::access), std::pair(pages + 1024, Attribute::no_access)}) {
    attributes = {{Attribute::access, kGpuA}};
    ASSERT_EQ(client.call_svm(kfd::Svm::get, page, 4096, attributes), 0);
    EXPECT_EQ(attributes[0].type, expected);
  }
  EXPECT_EQ(allocate_user_pointer(pages + 1024), 0);
}

TEST_F(Kfd, XnackAndRuntimeEnableFailWhileAQueueExists) {
  kfd::SetXnackMode mode{-1};
  EXPECT_EQ(client.call_ioctl(KfdIoctl::set_xnack_mode, kfd::SetXnackMode{1}), 0);
  EXPECT_EQ(client.call_ioctl(KfdIoctl::set_xnack_mode, mode), 0);
  EXPECT_EQ(mode.xnack_enabled, 1);
  const TestQueue queue(client, QueueType::pm4);
  EXPECT_EQ(client.call_ioctl(KfdIoctl::set_xnack_mode, kfd::SetXnackMode{0}), EBUSY);
  EXPECT_EQ(client.call_ioctl(KfdIoctl::runtime_enable, kfd::RuntimeEnable{.mode_mask = 1}),
            EEXIST);
}

TEST_F(Kfd, OnlyAutoResetEventsResetOnWait) {
  const uint32_t automatic = client.create_event();
  const uint32_t manual = client.create_event(kfd::EventType::signal, false);
  for (const uint32_t id : {automatic, manual}) {
    EXPECT_FALSE(client.wait_for_event(id, 0));
    ASSERT_EQ(client.call_ioctl(KfdIoctl::set_event, kfd::EventId{id}), 0);
    EXPECT_TRUE(client.wait_for_event(id, 0));
    EXPECT_EQ(client.wait_for_event(id, 0), id == manual);
  }
  ASSERT_EQ(client.call_ioctl(KfdIoctl::reset_event, kfd::EventId{manual}), 0);
  const auto start = std::chrono::steady_clock::now();
  EXPECT_FALSE(client.wait_for_event(manual, 30));
  EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::milliseconds(30));
  EXPECT_EQ(client.call_ioctl(KfdIoctl::set_event,
                              kfd::EventId{client.create_event(kfd::EventType::memory)}),
            EINVAL);
}

TEST_F(Kfd, EventAgeDetectsASignalConsumedByAnotherWaiter) {
  kfd::EventData data{.last_event_age = 1, .event_id = client.create_event()};
  EXPECT_FALSE(client.wait_for_event(data, 0));
  ASSERT_EQ(client.call_ioctl(KfdIoctl::set_event, kfd::EventId{data.event_id}), 0);
  EXPECT_TRUE(client.wait_for_event(data.event_id, 0));
  EXPECT_TRUE(client.wait_for_event(data, 0));
  EXPECT_EQ(data.last_event_age, 2U);
  EXPECT_FALSE(client.wait_for_event(data, 0));
}

TEST_F(Kfd, AWaitForAllSleepsUntilTheLastEventOrItsDestruction) {
  for (const KfdIoctl ending : {KfdIoctl::set_event, KfdIoctl::destroy_event}) {
    kfd::EventData data[] = {{.event_id = client.create_event()},
                             {.event_id = client.create_event()}};
    ASSERT_EQ(client.call_ioctl(KfdIoctl::set_event, kfd::EventId{data[0].event_id}), 0);
    std::atomic<int> error = -1;
    std::jthread waiter([&] {
      error = client.call_ioctl(
          KfdIoctl::wait_events,
          kfd::WaitEvents{get_address(data), 2, 1, kfd::WaitEvents::kInfiniteTimeout});
    });
    sleep_for_queues();
    EXPECT_EQ(error, -1);
    ASSERT_EQ(client.call_ioctl(ending, kfd::EventId{data[1].event_id}), 0);
    waiter.join();
    // EINVAL if the waiter had not even started by then.
    EXPECT_TRUE(ending == KfdIoctl::set_event ? error == 0 : error == EIO || error == EINVAL)
        << error;
  }
}

TEST_F(Kfd, SignalEventIdsAreLimitedAndReused) {
  for (uint32_t id = 1; id < kfd::kSignalEventLimit; ++id) ASSERT_EQ(client.create_event(), id);
  EXPECT_EQ(client.call_ioctl(KfdIoctl::create_event, kfd::CreateEvent{}), ENOSPC);
  ASSERT_EQ(client.call_ioctl(KfdIoctl::destroy_event, kfd::EventId{100}), 0);
  EXPECT_EQ(client.create_event(), 100U);
}

TEST_F(Kfd, CreateQueueChecksItsArguments) {
  const kfd::CreateQueue good = client.make_queue_arguments(QueueType::aql);
  const uint64_t two_pages = get_address(client.allocate_buffer(8192).data);
  const auto create_with_field = [&](auto kfd::CreateQueue::* field, auto value) {
    kfd::CreateQueue args = good;
    args.*field = value;
    return client.call_ioctl(KfdIoctl::create_queue, args);
  };
  using Args = kfd::CreateQueue;
  EXPECT_EQ(create_with_field(&Args::queue_percentage, 101), EINVAL);
  EXPECT_EQ(create_with_field(&Args::queue_priority, 16), EINVAL);
  EXPECT_EQ(create_with_field(&Args::ring_size, 3000), EINVAL);
  EXPECT_EQ(create_with_field(&Args::gpu_id, 5), EINVAL);
  EXPECT_EQ(create_with_field(&Args::queue_type, QueueType{5}), 524);
  EXPECT_EQ(create_with_field(&Args::read_pointer_address, uint64_t{1} << 63), EFAULT);
  EXPECT_EQ(create_with_field(&Args::write_pointer_address, two_pages), EINVAL);
  EXPECT_EQ(create_with_field(&Args::ring_base_address, two_pages), EINVAL);
  EXPECT_EQ(create_with_field(&Args::eop_buffer_address, two_pages), EINVAL);
  EXPECT_EQ(create_with_field(&Args::ctl_stack_size, 2 * kCtlStackBytes), EINVAL);
  EXPECT_EQ(create_with_field(&Args::ctx_save_restore_size, kCwsrBytes - 4096), EINVAL);
  EXPECT_EQ(create_with_field(&Args::ctx_save_restore_address, two_pages), EINVAL);
  for (int i = 0; i < 127; ++i) ASSERT_EQ(client.call_ioctl(KfdIoctl::create_queue, Args(good)), 0);
  EXPECT_EQ(client.call_ioctl(KfdIoctl::create_queue, Args(good)), ENOSPC);
  EXPECT_EQ(machine.live.get_usage()[0].queues.size(), 127U);
}

TEST_F(Kfd, ALiveQueuesRingCannotBeUnmapped) {
  const Buffer ring = client.allocate_buffer(4096);
  kfd::CreateQueue args = client.make_queue_arguments(QueueType::sdma);
  args.ring_base_address = get_address(ring.data);
  ASSERT_EQ(client.call_ioctl(KfdIoctl::create_queue, args), 0);
  EXPECT_EQ(client.map_to_gpu(ring.handle, kGpuA, KfdIoctl::unmap_memory_from_gpu), EBUSY);
  ASSERT_EQ(client.call_ioctl(KfdIoctl::destroy_queue, kfd::DestroyQueue{args.queue_id}), 0);
  EXPECT_EQ(client.call_ioctl(KfdIoctl::destroy_queue, kfd::DestroyQueue{args.queue_id}), EINVAL);
  EXPECT_EQ(client.map_to_gpu(ring.handle, kGpuA, KfdIoctl::unmap_memory_from_gpu), 0);
}

TEST_F(Kfd, SdmaQueueLimitIsSharedByProcesses) {
  kfd::CreateQueue chosen = client.make_queue_arguments(QueueType::sdma_by_engine);
  for (const int error : {0, 0, ENOMEM})
    EXPECT_EQ(client.call_ioctl(KfdIoctl::create_queue, chosen), error);
  chosen.sdma_engine_id = 2;
  EXPECT_EQ(client.call_ioctl(KfdIoctl::create_queue, chosen), EINVAL);
  Client other(machine);
  for (const int error : {0, 0, ENOMEM})
    EXPECT_EQ(other.call_ioctl(KfdIoctl::create_queue, other.make_queue_arguments(QueueType::sdma)),
              error);
}

TEST(KfdCuMask, CannotSplitAPairOnRdna) {
  for (const uint32_t gfx_major : {9, 11}) {
    const TestMachine machine({.gfx_major = gfx_major});
    Client client(machine);
    const uint32_t id = TestQueue(client, QueueType::aql).args.queue_id;
    const uint32_t pairs = 0x33, split = 0x36;
    EXPECT_EQ(client.call_ioctl(KfdIoctl::set_cu_mask, kfd::SetCuMask{id, 32, get_address(&pairs)}),
              0);
    EXPECT_EQ(client.call_ioctl(KfdIoctl::set_cu_mask, kfd::SetCuMask{id, 32, get_address(&split)}),
              gfx_major == 9 ? 0 : EINVAL);
    EXPECT_EQ(client.call_ioctl(KfdIoctl::set_cu_mask, kfd::SetCuMask{id, 31, get_address(&pairs)}),
              EINVAL);
    EXPECT_EQ(
        client.call_ioctl(KfdIoctl::set_cu_mask, kfd::SetCuMask{id + 1, 32, get_address(&pairs)}),
        EFAULT);
  }
}

TEST_F(Kfd, OneQueueOfAGpuHasTheGlobalWaveSync) {
  const TestQueue first(client, QueueType::aql), second(client, QueueType::aql);
  EXPECT_EQ(
      client.call_ioctl(KfdIoctl::alloc_queue_gws, kfd::AllocQueueGws{first.args.queue_id, 1}), 0);
  EXPECT_EQ(
      client.call_ioctl(KfdIoctl::alloc_queue_gws, kfd::AllocQueueGws{second.args.queue_id, 1}),
      EBUSY);
  EXPECT_EQ(
      client.call_ioctl(KfdIoctl::alloc_queue_gws, kfd::AllocQueueGws{first.args.queue_id, 0}), 0);
  EXPECT_EQ(
      client.call_ioctl(KfdIoctl::alloc_queue_gws, kfd::AllocQueueGws{second.args.queue_id, 1}), 0);
}

TEST_F(Kfd, SmiEventsAreFilteredByGpuAndMask) {
  kfd::SmiEvents args{kGpuA};
  ASSERT_EQ(client.call_ioctl(KfdIoctl::smi_events, args), 0);
  const UniqueFd events(args.anon_fd);
  const uint64_t throttling_only = 1 << 1;
  ASSERT_EQ(::write(events.get(), &throttling_only, 8), 8);
  char line[96] = {};
  EXPECT_EQ(::read(events.get(), line, sizeof line), -1);
  machine.live.post_smi_event(kGpuB, SmiEvent::thermal_throttle, "b:1");
  machine.live.post_smi_event(kGpuA, SmiEvent::vm_fault, "1:x");
  machine.live.post_smi_event(kGpuA, SmiEvent::thermal_throttle, "a:1");
  ASSERT_TRUE(wait_until([&] { return ::read(events.get(), line, sizeof line) > 0; }));
  EXPECT_STREQ(line, "2 a:1\n");
}

}  // namespace
}  // namespace kfdsim::test
