// What the AQL, SDMA and PM4 packet processors have in common.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "sim/machine/machine_view.h"
#include "sim/memory/gpu_memory.h"
#include "sim/memory/unmap_monitor.h"

namespace kfdsim::sim {

class CounterRegisters;
class Device;
class Dispatch;
class WorkerPool;

// Thrown by a packet that cannot be run. It stops its queue.
struct QueueError {
  // The driver's exception codes.
  enum Code : uint32_t {
    wave_abort = 1,
    trap = 2,
    illegal_instruction = 4,
    bad_dimensions = 16,
    bad_group_segment = 17,
    bad_code = 18,
    bad_packet = 20,
    bad_workgroup_size = 21,
    bad_vendor_packet = 23,
  };

  Code code;
  std::string reason;
};

// Throws a QueueError for a malformed packet.
template <typename... Args>
[[noreturn]] void throw_packet_error(std::format_string<const Args&...> pattern,
                                     const Args&... arguments) {
  throw QueueError{QueueError::bad_packet, std::format(pattern, arguments...)};
}

// The state that a queue's packet processor uses.
struct QueueContext {
  const GpuSpec& gpu;
  const GpuMemory& memory;
  // A processor that has fetched a packet ends its step if this has events. The client may have
  // submitted the packet after the unmapping, so the events must be applied first.
  const UnmapMonitor& unmap_monitor;
  Device& device;
  CounterRegisters& counters;
  WorkerPool& workers;
  uint32_t id;
  uint64_t ring_address, ring_bytes, read_pointer_address, write_pointer_address;
  std::byte* doorbell;
  // The name of the current packet, for errors and the trace.
  const char* packet_name = "no packet";
  bool packet_traced = false;
  // Time that a copy engine has worked and the driver has not yet accounted for.
  uint64_t copy_ns = 0;
  // Null unless a kernel is running.
  std::shared_ptr<Dispatch> dispatch;
  uint64_t dispatch_start_ns = 0;
  // Time that kernels have run and the driver has not yet accounted for.
  uint64_t kernel_ns = 0;
  // The last doorbell value that the processor read or wrote.
  uint64_t seen_doorbell = 0;

  uint64_t peek_doorbell() const;
  bool has_doorbell_changed() const { return peek_doorbell() != seen_doorbell; }
  uint64_t read_doorbell() { return seen_doorbell = peek_doorbell(); }
  void write_doorbell(uint64_t value);

  void begin_packet(const char* name) {
    packet_name = name;
    packet_traced = false;
  }
  // Traces the packet's fields, once however often it is retried.
  template <typename... Args>
  void trace_packet(std::format_string<const Args&...> pattern, const Args&... arguments) {
    if (!is_tracing() || std::exchange(packet_traced, true)) return;
    trace("packet gpu_id={} queue={} {} {}", gpu.gpu_id, id, packet_name,
          std::format(pattern, arguments...));
  }
};

// The result of one step of a packet.
enum class PacketStatus { done, partly_done, blocked };

class Processor {
 public:
  virtual ~Processor() = default;
  // Does a bounded amount of work without blocking, so that one thread can run every queue. Returns
  // false if it made no progress. Throws QueueError and MemoryFault.
  virtual bool run_step() = 0;
  // After a step without progress: whether only a doorbell write can unblock the queue.
  virtual bool is_waiting_for_doorbell() const = 0;
  // Called when the driver maps the queue to the hardware, at creation and on each resume.
  virtual void connect_queue() {}
  // Reports an error through the queue's inactive signal. Returns false if it has none.
  virtual bool signal_error(QueueError::Code) { return false; }
};

std::unique_ptr<Processor> make_aql_processor(QueueContext& queue);
std::unique_ptr<Processor> make_pm4_processor(QueueContext& queue);
std::unique_ptr<Processor> make_sdma_processor(QueueContext& queue);

}  // namespace kfdsim::sim
