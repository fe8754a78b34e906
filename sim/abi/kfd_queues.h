// Arguments of the KFD queue and event ioctls.
#pragma once

#include <cstdint>
#include <format>
#include <string>
#include <utility>

namespace kfdsim::sim::kfd {

enum class QueueType : uint32_t { pm4, sdma, aql, sdma_xgmi, sdma_by_engine };

struct CreateQueue {
  uint64_t ring_base_address, write_pointer_address, read_pointer_address, doorbell_offset;
  uint32_t ring_size, gpu_id;
  QueueType queue_type;
  uint32_t queue_percentage, queue_priority, queue_id;
  uint64_t eop_buffer_address, eop_buffer_size, ctx_save_restore_address;
  uint32_t ctx_save_restore_size, ctl_stack_size, sdma_engine_id, pad;
  std::string format_fields() const {
    const char* kind = queue_type == QueueType::pm4   ? "PM4"
                       : queue_type == QueueType::aql ? "AQL"
                                                      : "SDMA";
    return std::format("gpu_id={} {} ring={:#x} size={} cwsr_size={} ctl_stack_size={} queue={}",
                       gpu_id, kind, ring_base_address, ring_size, ctx_save_restore_size,
                       ctl_stack_size, queue_id);
  }
};

struct DestroyQueue {
  uint32_t queue_id, pad;
  std::string format_fields() const { return std::format("queue={}", queue_id); }
};

struct UpdateQueue {
  uint64_t ring_base_address;
  uint32_t queue_id, ring_size, queue_percentage, queue_priority;
  std::string format_fields() const {
    return std::format("queue={} percent={} priority={}", queue_id, queue_percentage,
                       queue_priority);
  }
};

struct SetCuMask {
  uint32_t queue_id, num_cu_mask;
  uint64_t cu_mask_ptr;
  std::string format_fields() const {
    return std::format("queue={} bits={}", queue_id, num_cu_mask);
  }
};

struct AllocQueueGws {
  uint32_t queue_id, num_gws, first_gws, pad;
  std::string format_fields() const { return std::format("queue={} count={}", queue_id, num_gws); }
};

// The header of a compute queue's wave save area, in which the runtime specifies how to report
// errors.
struct SaveAreaHeader {
  uint32_t wave_state[4], debug_offset, debug_size;
  uint64_t error_payload_address;
  uint32_t error_event_id, reserved;
};

enum class EventType : uint32_t { signal = 0, hw_exception = 3, debug = 5, memory = 8 };

inline constexpr uint32_t kSignalEventLimit = 4096;

struct CreateEvent {
  uint64_t event_page_offset;  // on input, the handle of the buffer to use as the event page
  uint32_t event_trigger_data;
  EventType event_type;
  uint32_t auto_reset, node_id, event_id, event_slot_index;
  std::string format_fields() const {
    return std::format("type={} auto_reset={} event={}", static_cast<uint32_t>(event_type),
                       auto_reset, event_id);
  }
};

// For destroying, setting and resetting.
struct EventId {
  uint32_t event_id, pad;
  std::string format_fields() const { return std::format("event={}", event_id); }
};

struct MemoryException {
  uint32_t not_present, read_only, no_execute, imprecise;
  uint64_t va;
  uint32_t gpu_id, error_type;
};

struct HwException {
  uint32_t reset_type, reset_cause, memory_lost, gpu_id;
};

struct EventData {
  union {
    MemoryException memory;
    HwException hardware;
    uint64_t last_event_age;
  };
  uint64_t extension;
  uint32_t event_id, pad;
};

struct WaitEvents {
  enum Result : uint32_t { complete, timed_out, failed };
  static constexpr uint32_t kInfiniteTimeout = 0xffffffff;

  uint64_t events_ptr;
  uint32_t num_events, wait_for_all, timeout_ms;
  Result wait_result;
  std::string format_fields() const {
    return std::format("events={} all={} timeout_ms={} result={}", num_events, wait_for_all,
                       static_cast<int>(timeout_ms), std::to_underlying(wait_result));
  }
};

}  // namespace kfdsim::sim::kfd
