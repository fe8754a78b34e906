// The DRM ioctls for shared buffers, mappings and sync objects.
#include <fcntl.h>

#include <future>

#include "sim/support/clock.h"
#include "tests/sim/harness.h"

namespace kfdsim::test {
namespace {

using drm::GemVa;

struct DrmFixture {
  explicit DrmFixture(const MachineOptions& options = {}) : machine(options) {}

  UniqueFd export_new_buffer(size_t bytes, uint32_t flags = kfd::kVram | kfd::kWritable) {
    const Buffer buffer = client.allocate_buffer(bytes, flags);
    buffer_words = buffer.data;
    kfd::ExportDmabuf args{buffer.handle, O_CLOEXEC};
    CALL(client.call_ioctl(KfdIoctl::export_dmabuf, args));
    return UniqueFd(args.dmabuf_fd);
  }

  static uint32_t import_buffer(Client& importer, const UniqueFd& dmabuf,
                                const UniqueFd* file = nullptr) {
    drm::PrimeHandle args{.fd = dmabuf.get()};
    CALL(importer.call_ioctl(DrmIoctl::prime_fd_to_handle, args, file));
    return args.handle;
  }

  uint32_t create_syncobj(uint32_t flags = 0) {
    drm::SyncobjHandle args{.flags = flags};
    CALL(client.call_ioctl(DrmIoctl::syncobj_create, args));
    return args.handle;
  }
  int signal_point(uint32_t handle, uint64_t point) {
    return client.call_ioctl(
        DrmIoctl::syncobj_timeline_signal,
        drm::SyncobjTimelineArray{get_address(&handle), get_address(&point), 1});
  }
  uint64_t query_point(uint32_t handle) {
    uint64_t point = ~uint64_t{0};
    CALL(
        client.call_ioctl(DrmIoctl::syncobj_query,
                          drm::SyncobjTimelineArray{get_address(&handle), get_address(&point), 1}));
    return point;
  }
  int wait_for_point(uint32_t handle, uint64_t point, uint32_t flags = 0, int64_t timeout_ns = 0) {
    return client.call_ioctl(
        DrmIoctl::syncobj_timeline_wait,
        drm::SyncobjTimelineWait{get_address(&handle), get_address(&point), timeout_ns, 1, flags});
  }

  GemVa make_map_arguments(size_t bytes) {
    return {.handle = import_buffer(client, export_new_buffer(bytes)),
            .operation = GemVa::map,
            .flags = GemVa::kReadable | GemVa::kWritable,
            .address = get_address(client.allocate_host_pages(bytes)),
            .bytes = bytes};
  }

  TestMachine machine;
  Client client{machine};
  uint32_t* buffer_words = nullptr;  // of the last exported buffer
};

struct Drm : testing::Test, DrmFixture {};

drm::BufferMetadata get_metadata(Client& client, uint32_t handle, const UniqueFd* file = nullptr) {
  drm::GemMetadata args{handle, drm::GemMetadata::get};
  CALL(client.call_ioctl(DrmIoctl::amdgpu_gem_metadata, args, file));
  return args.metadata;
}

int set_metadata(Client& client, uint32_t handle, const drm::BufferMetadata& metadata) {
  return client.call_ioctl(DrmIoctl::amdgpu_gem_metadata,
                           drm::GemMetadata{handle, drm::GemMetadata::set, metadata});
}

TEST_F(Drm, MetadataIsSharedByEveryImporterOnTheSameCard) {
  const UniqueFd dmabuf = export_new_buffer(8192);
  Client other(machine);
  const uint32_t own_handle = import_buffer(client, dmabuf),
                 other_handle = import_buffer(other, dmabuf);
  EXPECT_EQ(get_metadata(other, other_handle).data_bytes, 0U);

  ASSERT_EQ(set_metadata(client, own_handle, {3, 4, 8, {11, 22, 33}}), 0);
  const drm::BufferMetadata actual = get_metadata(other, other_handle);
  EXPECT_EQ(std::tuple(actual.flags, actual.tiling_info, actual.data_bytes),
            std::tuple(3U, 4U, 8U));
  EXPECT_THAT(std::span(actual.data, 3), testing::ElementsAre(11, 22, 0));
  EXPECT_EQ(std::count(buffer_words, buffer_words + 2048, 0), 2048);
  EXPECT_EQ(get_metadata(other, import_buffer(other, dmabuf, &other.render_b), &other.render_b)
                .data_bytes,
            0U);

  ASSERT_EQ(set_metadata(other, other_handle, {}), 0);
  EXPECT_EQ(get_metadata(client, own_handle).data_bytes, 0U);
  EXPECT_EQ(set_metadata(client, own_handle, {.data_bytes = 257}), EINVAL);
  EXPECT_EQ(set_metadata(client, own_handle + 1, {}), ENOENT);
}

TEST_F(Drm, KfdReturnsTheMetadataOfADmabuf) {
  const UniqueFd dmabuf = export_new_buffer(4096);
  ASSERT_EQ(set_metadata(client, import_buffer(client, dmabuf), {.data_bytes = 8, .data = {5, 6}}),
            0);
  uint32_t words[3] = {};
  kfd::GetDmabufInfo args{.metadata_ptr = get_address(words),
                          .metadata_size = 4,
                          .dmabuf_fd = static_cast<uint32_t>(dmabuf.get())};
  EXPECT_EQ(client.call_ioctl(KfdIoctl::get_dmabuf_info, args), EINVAL);
  EXPECT_EQ(args.metadata_size, 8U);
  EXPECT_EQ(client.call_ioctl(KfdIoctl::get_dmabuf_info, args), 0);
  EXPECT_THAT(words, testing::ElementsAre(5, 6, 0));
}

TEST_F(Drm, CreateInfoHasTheSizeDomainAndFlags) {
  const auto get_create_info = [&](uint32_t flags, const UniqueFd& file) {
    drm::GemCreateInfo info{};
    const uint32_t handle = import_buffer(client, export_new_buffer(8192, flags), &file);
    CALL(client.call_ioctl(DrmIoctl::amdgpu_gem_op,
                           drm::GemOp{handle, drm::GemOp::get_create_info, get_address(&info)},
                           &file));
    return std::vector{info.bytes, info.alignment, info.domains, info.flags};
  };
  using testing::ElementsAre;
  constexpr uint32_t kVramFlags = kfd::kVram | kfd::kPublic | kfd::kUncached;
  EXPECT_THAT(get_create_info(kVramFlags, client.render_a), ElementsAre(8192, 4096, 4, 0x4209));
  EXPECT_THAT(get_create_info(kVramFlags, client.render_b), ElementsAre(8192, 4096, 2, 0x4000));
  EXPECT_THAT(get_create_info(kfd::kGtt | kfd::kCoherent, client.render_a),
              ElementsAre(8192, 4096, 2, 0x2000));
}

TEST_F(Drm, FirmwareQueriesUseTheIndex) {
  // Returns the errno value, the version and the feature version.
  const auto query_firmware = [&](uint32_t type, uint32_t index) {
    uint32_t result[2] = {};
    const int error =
        client.call_ioctl(DrmIoctl::amdgpu_info,
                          drm::Info{get_address(result), sizeof result, 0x0e, {type, 0, index}});
    return std::tuple(error, result[0], result[1]);
  };
  constexpr uint32_t kMec = 0x08, kSdma = 0x0b, kTrustedApplication = 0x13, kMes = 0x1a;
  EXPECT_EQ(query_firmware(kSdma, 1), std::tuple(0, 8U, 0U));
  EXPECT_EQ(query_firmware(kMes, 0), std::tuple(0, 0x63U, 1U));
  for (const auto& [type, index] : {std::pair(kSdma, 2), {kMec, 2}, {kTrustedApplication, 0}})
    EXPECT_EQ(std::get<0>(query_firmware(type, index)), EINVAL) << type;
}

TEST_F(Drm, RasFeaturesHaveTheSupportedAndEnabledMasks) {
  uint64_t mask = 0;
  drm::Info args{get_address(&mask), sizeof mask, 0x20};
  ASSERT_EQ(client.call_ioctl(DrmIoctl::amdgpu_info, args), 0);
  EXPECT_EQ(mask, 0x1'0000'0001U);  // memory ECC, without SRAM ECC
  EXPECT_EQ(client.call_ioctl(DrmIoctl::amdgpu_info, args, &client.render_b), EINVAL)
      << "it has no ECC";
}

TEST_F(Drm, QueriesWithoutDataAreReportedByName) {
  uint32_t value = 0;
  const StderrCapture capture;
  for (const auto& [query, parameter] : {std::pair(0x1dU, 6U), {0x1d, 8}, {0x03, 6}, {0x24, 0}})
    EXPECT_EQ(client.call_ioctl(DrmIoctl::amdgpu_info,
                                drm::Info{get_address(&value), 4, query, {parameter}}),
              EINVAL);
  EXPECT_EQ(capture.read_output(),
            "kfdsim: AMDGPU_INFO_SENSOR_STABLE_PSTATE is not simulated\n"
            "kfdsim: AMDGPU_INFO_HW_IP_COUNT of a video engine is not simulated\n"
            "kfdsim: AMDGPU_INFO_UQ_FW_AREAS is not simulated\n");
}

TEST(DrmCapabilities, OnlyOlderDriversReportADate) {
  for (const auto& [version, expected] : {std::pair(49U, "20150101"), std::pair(61U, "0")}) {
    DrmFixture fixture({.drm_minor = version});
    char date[16] = {};
    ASSERT_EQ(fixture.client.call_ioctl(DrmIoctl::version,
                                        drm::Version{.date = {sizeof date, get_address(date)}}),
              0);
    EXPECT_STREQ(date, expected);
  }
}

TEST(DrmCapabilities, SyncObjectsFollowTheDriverVersion) {
  for (const auto& [version, has_timelines] : {std::pair(25U, false), std::pair(40U, true)}) {
    DrmFixture fixture({.drm_minor = version});
    drm::GetCap binary{0x13}, timeline{0x14};
    ASSERT_EQ(fixture.client.call_ioctl(DrmIoctl::get_cap, binary), 0);
    ASSERT_EQ(fixture.client.call_ioctl(DrmIoctl::get_cap, timeline), 0);
    EXPECT_EQ(binary.value, 1U);
    EXPECT_EQ(timeline.value, has_timelines);
    EXPECT_EQ(fixture.signal_point(fixture.create_syncobj(), 1), has_timelines ? 0 : EOPNOTSUPP);
  }
}

TEST_F(Drm, BinarySyncObjectsAreSignaledResetAndDestroyed) {
  const uint32_t handles[] = {create_syncobj(),
                              create_syncobj(drm::SyncobjHandle::kCreateSignaled)};
  drm::SyncobjWait args{.handles_address = get_address(handles), .count = 2};
  const auto wait_with_flags = [&](uint32_t flags) {
    args.flags = flags;
    return client.call_ioctl(DrmIoctl::syncobj_wait, args);
  };
  EXPECT_EQ(wait_with_flags(0), EINVAL) << "the first object has no fence";
  EXPECT_EQ(wait_with_flags(drm::kWaitForSubmit | drm::kWaitAll), ETIME);
  EXPECT_EQ(wait_with_flags(drm::kWaitForSubmit), 0);
  EXPECT_EQ(args.first_signaled, 1U);

  ASSERT_EQ(client.call_ioctl(DrmIoctl::syncobj_signal, drm::SyncobjArray{get_address(handles), 1}),
            0);
  EXPECT_EQ(wait_with_flags(drm::kWaitAll), 0);
  EXPECT_EQ(client.call_ioctl(DrmIoctl::syncobj_wait, args, &client.render_b), ENOENT);
  ASSERT_EQ(client.call_ioctl(DrmIoctl::syncobj_reset, drm::SyncobjArray{get_address(handles), 2}),
            0);
  EXPECT_EQ(wait_with_flags(drm::kWaitForSubmit), ETIME);

  ASSERT_EQ(client.call_ioctl(DrmIoctl::syncobj_destroy, drm::SyncobjHandle{handles[0]}), 0);
  EXPECT_EQ(client.call_ioctl(DrmIoctl::syncobj_destroy, drm::SyncobjHandle{handles[0]}), EINVAL);
  EXPECT_EQ(wait_with_flags(drm::kWaitForSubmit), ENOENT);
  EXPECT_EQ(create_syncobj(), handles[0]);
}

TEST_F(Drm, TimelinePointsOnlyIncreaseAndCanBeTransferred) {
  const uint32_t timeline = create_syncobj(), copy = create_syncobj();
  EXPECT_EQ(query_point(timeline), 0U);
  ASSERT_EQ(signal_point(timeline, 5), 0);
  ASSERT_EQ(signal_point(timeline, 3), 0);
  EXPECT_EQ(query_point(timeline), 5U);
  EXPECT_EQ(wait_for_point(timeline, 4), 0);
  EXPECT_EQ(wait_for_point(timeline, 6), EINVAL);
  EXPECT_EQ(
      client.call_ioctl(DrmIoctl::syncobj_transfer, drm::SyncobjTransfer{timeline, copy, 6, 9}),
      EINVAL);
  EXPECT_EQ(
      client.call_ioctl(DrmIoctl::syncobj_transfer, drm::SyncobjTransfer{timeline, copy, 5, 9}), 0);
  EXPECT_EQ(query_point(copy), 9U);
}

TEST_F(Drm, ATimelineWaitEndsAtItsDeadlineOrItsPoint) {
  const uint32_t timeline = create_syncobj();
  const uint64_t deadline_ns = sim::read_clock_ns() + 20'000'000;
  EXPECT_EQ(wait_for_point(timeline, 1, drm::kWaitForSubmit, deadline_ns), ETIME);
  EXPECT_GE(sim::read_clock_ns(), deadline_ns);

  auto result = std::async(std::launch::async, [&] {
    return wait_for_point(timeline, 2, drm::kWaitForSubmit, INT64_MAX);
  });
  EXPECT_EQ(signal_point(timeline, 1), 0);
  EXPECT_EQ(result.wait_for(std::chrono::milliseconds(20)), std::future_status::timeout);
  EXPECT_EQ(signal_point(timeline, 2), 0);
  EXPECT_EQ(result.get(), 0);
}

TEST_F(Drm, MappingSignalsItsTimelinePointOnlyOnSuccess) {
  GemVa args = make_map_arguments(4096);
  const auto change_mapping = [&](GemVa::Operation operation, uint64_t point) {
    args.operation = operation;
    args.timeline_point = point;
    return client.call_ioctl(DrmIoctl::amdgpu_gem_va, args);
  };
  args.timeline_syncobj = 1;
  EXPECT_EQ(change_mapping(GemVa::map, 1), ENOENT);
  args.timeline_syncobj = create_syncobj();
  EXPECT_EQ(change_mapping(GemVa::map, 1), 0);
  EXPECT_EQ(wait_for_point(args.timeline_syncobj, 1), 0);
  EXPECT_EQ(change_mapping(GemVa::map, 2), EINVAL);
  EXPECT_EQ(query_point(args.timeline_syncobj), 1U);

  const uint32_t input = create_syncobj();
  args.input_syncobj_count = 1;
  args.input_syncobjs_address = get_address(&input);
  EXPECT_EQ(change_mapping(GemVa::unmap, 2), EINVAL) << "the input has no fence";
  ASSERT_EQ(signal_point(input, 1), 0);
  EXPECT_EQ(change_mapping(GemVa::unmap, 2), 0);
  EXPECT_EQ(query_point(args.timeline_syncobj), 2U);
}

TEST(DrmCapabilities, OlderDriversIgnoreTheTimelineFieldsOfAMapping) {
  DrmFixture fixture({.drm_minor = 61});
  GemVa args = fixture.make_map_arguments(4096);
  args.timeline_syncobj = fixture.create_syncobj();
  args.timeline_point = 1;
  EXPECT_EQ(fixture.client.call_ioctl(DrmIoctl::amdgpu_gem_va, args), 0);
  EXPECT_EQ(fixture.query_point(args.timeline_syncobj), 0U);
}

TEST_F(Drm, ReplaceAndClearSplitMappings) {
  GemVa args = make_map_arguments(4 * 4096);
  ASSERT_EQ(client.call_ioctl(DrmIoctl::amdgpu_gem_va, args), 0);
  const auto* pages = reinterpret_cast<uint32_t*>(args.address);
  // Page 1 becomes a second view of page 0, and page 2 is unmapped.
  args = {args.handle, 0, GemVa::replace, args.flags, get_address(pages + 1024), 0, 4096};
  ASSERT_EQ(client.call_ioctl(DrmIoctl::amdgpu_gem_va, args), 0);
  ASSERT_EQ(client.call_ioctl(DrmIoctl::amdgpu_gem_va, GemVa{.operation = GemVa::clear,
                                                             .address = get_address(pages + 2048),
                                                             .bytes = 4096}),
            0);
  TestQueue queue(client, kfd::QueueType::pm4);
  ASSERT_TRUE(client.try_gpu_write(queue, pages, 1));
  ASSERT_TRUE(client.try_gpu_write(queue, pages + 1025, 2));
  ASSERT_TRUE(client.try_gpu_write(queue, pages + 3072, 3));
  EXPECT_EQ(std::tuple(buffer_words[0], buffer_words[1], buffer_words[3072]),
            std::tuple(1U, 2U, 3U));
  EXPECT_FALSE(client.try_gpu_write(queue, pages + 2048, 4));
}

TEST_F(Drm, MappingFlagsAreValidatedAndEnforced) {
  GemVa args = make_map_arguments(4096);
  args.flags = 1U << 20;
  EXPECT_EQ(client.call_ioctl(DrmIoctl::amdgpu_gem_va, args), EINVAL);
  args.flags = 0;
  ASSERT_EQ(client.call_ioctl(DrmIoctl::amdgpu_gem_va, args), 0);
  kfd::EventData event{.event_id = client.create_event(kfd::EventType::memory)};
  TestQueue(client, kfd::QueueType::pm4)
      .submit_packets(Pm4::build_dma_copy(buffer_words, reinterpret_cast<void*>(args.address), 4));
  ASSERT_TRUE(client.wait_for_event(event));
  EXPECT_EQ(event.memory.va, args.address);
}

}  // namespace
}  // namespace kfdsim::test
