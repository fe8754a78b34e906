// DRM sync objects. Every simulated operation completes before its ioctl returns, so a fence is
// signaled from the moment that it is attached, and an object is described by one number.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "sim/abi/drm.h"

namespace kfdsim::sim {

// Thread-safe. `file_id` is an get_open_file_id(): a handle is valid only on the file that created
// it.
class SyncObjects {
 public:
  void create_object(uint64_t file_id, drm::SyncobjHandle& args);
  void destroy_object(uint64_t file_id, drm::SyncobjHandle& args);
  void reset_objects(uint64_t file_id, drm::SyncobjArray& args);
  void signal_objects(uint64_t file_id, drm::SyncobjArray& args);
  void wait_for_objects(uint64_t file_id, drm::SyncobjWait& args);

  void signal_points(uint64_t file_id, drm::SyncobjTimelineArray& args);
  void query_points(uint64_t file_id, drm::SyncobjTimelineArray& args);
  void wait_for_points(uint64_t file_id, drm::SyncobjTimelineWait& args);
  void transfer_fence(uint64_t file_id, drm::SyncobjTransfer& args);

  // AMDGPU_GEM_VA calls the first before it changes the mapping, and the second afterwards.
  void check_mapping_fences(uint64_t file_id, const drm::GemVa& args);
  void signal_mapping_fence(uint64_t file_id, const drm::GemVa& args);

 private:
  struct Object {
    // Empty without a fence, 0 with a binary fence, and otherwise the highest timeline point.
    std::optional<uint64_t> signaled_point;

    bool has_reached(uint64_t point) const { return signaled_point && *signaled_point >= point; }
    void add_point(uint64_t point);
    // As add_point(), except that point 0 replaces the timeline with a binary fence.
    void attach_fence(uint64_t point);
  };
  // A waiter keeps its objects alive after their handles are destroyed.
  using Objects = std::vector<std::shared_ptr<Object>>;

  // These require `mutex_`.
  std::shared_ptr<Object> get_object(uint64_t file_id, uint32_t handle);
  Objects get_objects(uint64_t file_id, uint64_t handles_address, uint32_t count);
  // Returns the index of the first object that has reached its point.
  uint32_t wait_until_reached(std::unique_lock<std::mutex>& lock, const Objects& objects,
                              std::span<const uint64_t> points, uint32_t flags, int64_t timeout_ns);

  std::mutex mutex_;
  std::atomic<uint32_t> signal_count_ = 0;  // the futex that waiters sleep on
  std::map<uint64_t, std::map<uint32_t, std::shared_ptr<Object>>> objects_by_file_;
};

}  // namespace kfdsim::sim
