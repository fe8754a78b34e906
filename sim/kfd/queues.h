// A process's queues: validation, execution and error reporting.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "control/state/live_state.h"
#include "sim/kfd/events.h"
#include "sim/kfd/gpu.h"
#include "sim/queues/processor.h"

namespace kfdsim::sim {

class Queues {
 public:
  Queues(Gpus& gpus, const SvmRanges& svm, const UnmapMonitor& unmap_monitor, Events& events,
         WorkerPool& workers, LiveState& live, ProcessSlot& slot, uint32_t minor_version)
      : gpus_(gpus),
        svm_(svm),
        unmap_monitor_(unmap_monitor),
        events_(events),
        workers_(workers),
        live_(live),
        slot_(slot),
        minor_version_(minor_version) {}

  void create_queue(kfd::CreateQueue& args);
  void update_queue(kfd::UpdateQueue& args);
  void destroy_queue(const kfd::DestroyQueue& args);
  void set_cu_mask(const kfd::SetCuMask& args);
  void allocate_gws(kfd::AllocQueueGws& args);

  bool is_empty() const { return queues_.empty(); }
  // After RUNTIME_ENABLE, errors are reported through the header of each queue's wave save area.
  bool is_runtime_enabled() const { return runtime_enabled_; }
  void set_runtime_enabled(bool enabled) { runtime_enabled_ = enabled; }

  // Runs one step of each queue, and returns false if none made progress. `seen_changes` is the
  // last change count of the live state that the caller has applied.
  bool run_queues(uint32_t seen_changes);
  // Inside a catch block: stops every queue, with the current exception as the reason.
  void fail_all_queues();
  // Whether every queue is idle until its doorbell rings again.
  bool are_all_idle() const;
  // Stops the GPU's queues and raises the hardware exception.
  void reset_gpu(const Gpu& gpu, ResetCause cause);

 private:
  struct Queue {
    Gpu& gpu;
    kfd::QueueType type;  // never sdma_by_engine
    QueueContext context;
    uint32_t sdma_engine = 0;
    uint64_t save_area_address = 0;
    bool active = true, failed = false, has_gws = false;
    std::unique_ptr<Processor> processor;
    std::shared_ptr<const Mapping> ring_mapping;
    std::vector<std::shared_ptr<const Mapping>> buffer_mappings;

    bool is_compute() const { return type == kfd::QueueType::pm4 || type == kfd::QueueType::aql; }
  };

  // From interface 1.17 on, the driver verifies and holds a queue's buffers.
  bool should_check_buffers() const { return minor_version_ >= 17; }
  uint32_t get_sysfs_type(kfd::QueueType type) const;
  Queue& get_queue(uint32_t id, int error);
  void acquire_buffers(Queue& queue, const kfd::CreateQueue& args) const;
  void acquire_save_area(Queue& queue, const kfd::CreateQueue& args) const;
  void choose_sdma_engine(Queue& queue, const kfd::CreateQueue& args) const;
  void publish_queue_usage();

  // Inside a catch block: stops `queue` and reports the current exception. Works without free
  // memory.
  void handle_queue_exception(Queue& queue);
  void report_queue_error(Queue& queue, QueueError::Code code, std::string_view reason,
                          std::string_view detail = "");
  void report_memory_fault(Queue& queue, const MemoryFault& fault);
  bool report_to_runtime(const Queue& queue, QueueError::Code code);

  Gpus& gpus_;
  const SvmRanges& svm_;
  const UnmapMonitor& unmap_monitor_;
  Events& events_;
  WorkerPool& workers_;
  LiveState& live_;
  ProcessSlot& slot_;
  const uint32_t minor_version_;
  bool runtime_enabled_ = false;
  std::map<uint32_t, std::unique_ptr<Queue>> queues_;
};

}  // namespace kfdsim::sim
