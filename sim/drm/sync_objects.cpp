#include "sim/drm/sync_objects.h"

#include <algorithm>

#include "common/futex.h"
#include "sim/support/client_memory.h"
#include "sim/support/clock.h"

namespace kfdsim::sim {
namespace {

// A null array means point 0 for every object.
std::vector<uint64_t> read_timeline_points(uint64_t address, uint32_t count) {
  return address == 0 ? std::vector<uint64_t>(count) : read_client_array<uint64_t>(address, count);
}

}  // namespace

void SyncObjects::Object::add_point(uint64_t point) {
  signaled_point = std::max(signaled_point.value_or(0), point);
}

void SyncObjects::Object::attach_fence(uint64_t point) {
  if (point == 0) signaled_point.reset();
  add_point(point);
}

std::shared_ptr<SyncObjects::Object> SyncObjects::get_object(uint64_t file_id, uint32_t handle) {
  const auto& objects = objects_by_file_[file_id];
  const auto found = objects.find(handle);
  check_or_throw_errno(found != objects.end(), ENOENT);
  return found->second;
}

SyncObjects::Objects SyncObjects::get_objects(uint64_t file_id, uint64_t handles_address,
                                              uint32_t count) {
  check_or_throw_errno(count != 0);
  Objects objects;
  for (const uint32_t handle : read_client_array<uint32_t>(handles_address, count))
    objects.push_back(get_object(file_id, handle));
  return objects;
}

void SyncObjects::create_object(uint64_t file_id, drm::SyncobjHandle& args) {
  check_or_throw_errno((args.flags & ~drm::SyncobjHandle::kCreateSignaled) == 0);
  auto object = std::make_shared<Object>();
  if (args.flags != 0) object->attach_fence(0);
  const std::lock_guard lock(mutex_);
  auto& objects = objects_by_file_[file_id];
  args.handle = 1;
  for (auto next = objects.begin(); next != objects.end() && next->first == args.handle; ++next)
    ++args.handle;
  objects[args.handle] = std::move(object);
}

void SyncObjects::destroy_object(uint64_t file_id, drm::SyncobjHandle& args) {
  const std::lock_guard lock(mutex_);
  check_or_throw_errno(args.flags == 0 && objects_by_file_[file_id].erase(args.handle) == 1);
}

void SyncObjects::reset_objects(uint64_t file_id, drm::SyncobjArray& args) {
  check_or_throw_errno(args.pad == 0);
  const std::lock_guard lock(mutex_);
  for (const auto& object : get_objects(file_id, args.handles_address, args.count))
    object->signaled_point.reset();
}

void SyncObjects::signal_objects(uint64_t file_id, drm::SyncobjArray& args) {
  check_or_throw_errno(args.pad == 0);
  const std::lock_guard lock(mutex_);
  for (const auto& object : get_objects(file_id, args.handles_address, args.count))
    object->attach_fence(0);
  increment_and_wake_futex(signal_count_);
}

void SyncObjects::signal_points(uint64_t file_id, drm::SyncobjTimelineArray& args) {
  check_or_throw_errno(args.flags == 0);
  const std::lock_guard lock(mutex_);
  const Objects objects = get_objects(file_id, args.handles_address, args.count);
  const std::vector<uint64_t> points = read_timeline_points(args.points_address, args.count);
  for (uint32_t i = 0; i < args.count; ++i) objects[i]->add_point(points[i]);
  increment_and_wake_futex(signal_count_);
}

void SyncObjects::query_points(uint64_t file_id, drm::SyncobjTimelineArray& args) {
  check_or_throw_errno((args.flags & ~drm::SyncobjTimelineArray::kQueryLastSubmitted) == 0);
  const std::lock_guard lock(mutex_);
  const Objects objects = get_objects(file_id, args.handles_address, args.count);
  for (uint32_t i = 0; i < args.count; ++i)
    write_client_value(args.points_address + i * sizeof(uint64_t),
                       objects[i]->signaled_point.value_or(0));
}

uint32_t SyncObjects::wait_until_reached(std::unique_lock<std::mutex>& lock, const Objects& objects,
                                         std::span<const uint64_t> points, uint32_t flags,
                                         int64_t timeout_ns) {
  const bool may_block = (flags & (drm::kWaitForSubmit | drm::kWaitAvailable)) != 0;
  // An object that was seen signaled still counts if it is reset during the wait.
  std::vector<bool> has_reached(objects.size());
  for (;;) {
    for (size_t i = 0; i < objects.size(); ++i) {
      if (objects[i]->has_reached(points[i])) has_reached[i] = true;
    }
    const bool have_all_reached = !std::ranges::contains(has_reached, false);
    check_or_throw_errno(have_all_reached || may_block);
    const auto first = std::ranges::find(has_reached, true);
    if ((flags & drm::kWaitAll) != 0 ? have_all_reached : first != has_reached.end())
      return first - has_reached.begin();
    const auto now_ns = static_cast<int64_t>(read_clock_ns());
    check_or_throw_errno(now_ns < timeout_ns, ETIME);
    const uint32_t seen_count = signal_count_;
    lock.unlock();
    wait_on_futex(signal_count_, seen_count, std::chrono::nanoseconds(timeout_ns - now_ns));
    lock.lock();
  }
}

void SyncObjects::wait_for_objects(uint64_t file_id, drm::SyncobjWait& args) {
  check_or_throw_errno((args.flags & drm::kWaitAvailable) == 0);
  drm::SyncobjTimelineWait timeline_args{args.handles_address, 0,          args.timeout_ns,
                                         args.count,           args.flags, args.first_signaled};
  wait_for_points(file_id, timeline_args);
  args.first_signaled = timeline_args.first_signaled;
}

void SyncObjects::wait_for_points(uint64_t file_id, drm::SyncobjTimelineWait& args) {
  constexpr uint32_t kValidFlags =
      drm::kWaitAll | drm::kWaitForSubmit | drm::kWaitAvailable | drm::kWaitDeadline;
  check_or_throw_errno((args.flags & ~kValidFlags) == 0);
  if (args.count == 0) return;
  std::unique_lock lock(mutex_);
  const Objects objects = get_objects(file_id, args.handles_address, args.count);
  args.first_signaled =
      wait_until_reached(lock, objects, read_timeline_points(args.points_address, args.count),
                         args.flags, args.timeout_ns);
}

void SyncObjects::transfer_fence(uint64_t file_id, drm::SyncobjTransfer& args) {
  constexpr uint64_t kSubmitTimeoutNs = 5 * kNanosecondsPerSecond;
  check_or_throw_errno(args.pad == 0);
  std::unique_lock lock(mutex_);
  const auto destination = get_object(file_id, args.destination_handle);
  const Objects sources{get_object(file_id, args.source_handle)};
  check_or_throw_errno((args.flags & ~drm::kWaitForSubmit) == 0);
  wait_until_reached(lock, sources, {&args.source_point, 1}, args.flags,
                     read_clock_ns() + kSubmitTimeoutNs);
  destination->attach_fence(args.destination_point);
  increment_and_wake_futex(signal_count_);
}

void SyncObjects::check_mapping_fences(uint64_t file_id, const drm::GemVa& args) {
  check_or_throw_errno(args.timeline_syncobj == 0 || (args.flags & drm::GemVa::kDelayUpdate) == 0);
  const std::lock_guard lock(mutex_);
  for (const uint32_t handle :
       read_client_array<uint32_t>(args.input_syncobjs_address, args.input_syncobj_count)) {
    check_or_throw_errno(handle != 0 && get_object(file_id, handle)->has_reached(0));
  }
  if (args.timeline_syncobj != 0) get_object(file_id, args.timeline_syncobj);
}

void SyncObjects::signal_mapping_fence(uint64_t file_id, const drm::GemVa& args) {
  if (args.timeline_syncobj == 0) return;
  const std::lock_guard lock(mutex_);
  get_object(file_id, args.timeline_syncobj)->attach_fence(args.timeline_point);
  increment_and_wake_futex(signal_count_);
}

}  // namespace kfdsim::sim
