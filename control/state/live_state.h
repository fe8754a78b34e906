// The driver state that processes share, in one memory-mapped file of a machine's state directory.
// The preloaded library links this too, so it may use only the standard library.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/usage.h"

namespace kfdsim {

inline constexpr std::string_view kMachineFileName = "machine.bin";
inline constexpr std::string_view kLiveStateFileName = "live";

// The driver's numbers for the events that AMDKFD_IOC_SMI_EVENTS delivers.
enum class SmiEvent : uint32_t {
  vm_fault = 1,
  thermal_throttle = 2,
  pre_reset = 3,
  post_reset = 4
};

enum class ResetCause : uint32_t { hang = 0, ecc = 1 };

// An event on one GPU node, which is broadcast to all clients.
struct DeviceEvent {
  enum class Kind : uint32_t { smi_event, reset };

  Kind kind = Kind::smi_event;
  uint32_t gpu_id = 0;
  uint32_t code = 0;   // a SmiEvent or a ResetCause
  char text[84] = {};  // what follows an SMI event's number
};

struct Unmap {
  size_t bytes = 0;
  void operator()(void* address) const;
};

// A client's entry in the process list. It is released when this object is destroyed or its process
// dies, and a forked child does not inherit it. Callers serialize set_queues().
class ProcessSlot {
 public:
  struct Shared;

  // `node` indexes the gpu_ids that the slot was claimed with.
  void add_vram(size_t node, int64_t bytes);
  void add_gtt(size_t node, int64_t bytes);
  void add_sdma_time(size_t node, uint64_t microseconds);
  // Records that kernels ran for `time`, ending now.
  void add_busy_time(size_t node, std::chrono::nanoseconds time);
  void set_queues(std::span<const QueueUsage> queues);

 private:
  friend class LiveState;
  std::unique_ptr<void, Unmap> lock_;
  Shared* shared_ = nullptr;
};

// Every method is safe from any thread and process. Failures throw std::system_error.
class LiveState {
 public:
  // Creates a new file in `directory`. `mode` must let every client write it.
  static LiveState create(const std::string& directory, mode_t mode = 0666);
  static LiveState open(const std::string& directory);

  // The processes that have /dev/kfd open now.
  Usage get_usage() const;
  // The sum over all processes for one node.
  NodeUsage get_node_usage(uint32_t gpu_id) const;
  // The slot must not outlive this object.
  ProcessSlot claim_slot(uint32_t pid, std::span<const uint32_t> gpu_ids);

  // Call after renaming a new machine.bin into place.
  void announce_machine_change();
  uint32_t get_machine_generation() const;

  // Kills the node's queues, ends a hang, and sends the SMI events that surround a reset.
  void post_reset(uint32_t gpu_id, ResetCause cause = ResetCause::hang);
  // `text` is the event's payload in the driver's format, without the newline.
  void post_smi_event(uint32_t gpu_id, SmiEvent type, std::string_view text);
  // A hung node's queues process no packets.
  void set_hung(uint32_t gpu_id, bool hung);
  bool is_hung(uint32_t gpu_id) const;

  // A cursor positioned after all events so far.
  uint64_t get_event_cursor() const;
  // Returns the events since `cursor`, and advances it. A slow reader loses the oldest events.
  std::vector<DeviceEvent> read_events(uint64_t& cursor) const;

  // Incremented by each machine change, event and hang, but not by usage.
  uint32_t get_change_count() const;
  void wait_for_change(uint32_t seen_count, std::chrono::milliseconds timeout) const;
  // Wakes all callers of wait_for_change().
  void wake_waiters();

 private:
  struct Shared;
  LiveState(std::string path, int flags, mode_t mode);
  void post_event(const DeviceEvent& event);
  template <typename Visit>
  void for_each_process(Visit visit) const;

  std::string path_;
  std::unique_ptr<Shared, Unmap> shared_;
};

}  // namespace kfdsim
