// Queue execution, and the reporting of queue errors and memory faults.
#include <unistd.h>

#include <cstdio>
#include <new>

#include "sim/compute/dispatch.h"
#include "sim/kfd/queues.h"

namespace kfdsim::sim {

bool Queues::run_queues(uint32_t seen_changes) {
  bool progressed = false;
  for (const auto& [_, queue] : queues_) {
    const Gpu& gpu = queue->gpu;
    if (!queue->active || queue->failed || gpu.faulted || live_.is_hung(gpu.spec.gpu_id)) {
      if (queue->context.dispatch) queue->context.dispatch->suspend_workers();
      continue;
    }
    // A reset also clears a hang, so it must be applied before the queue resumes.
    if (live_.get_change_count() != seen_changes) return true;
    try {
      progressed |= queue->processor->run_step();
      if (uint64_t& busy_ns = queue->context.copy_ns; busy_ns >= 1000) {
        slot_.add_sdma_time(gpu.index, busy_ns / 1000);
        busy_ns %= 1000;
      }
      if (uint64_t& busy_ns = queue->context.kernel_ns; busy_ns >= 50'000) {
        slot_.add_busy_time(gpu.index, std::chrono::nanoseconds(std::exchange(busy_ns, 0)));
      }
    } catch (...) {
      handle_queue_exception(*queue);
    }
  }
  return progressed;
}

bool Queues::are_all_idle() const {
  return std::ranges::all_of(queues_, [](const auto& entry) {
    const Queue& queue = *entry.second;
    return queue.failed ||
           (queue.processor->is_waiting_for_doorbell() && !queue.context.has_doorbell_changed());
  });
}

bool Queues::report_to_runtime(const Queue& queue, QueueError::Code code) {
  try {
    if (runtime_enabled_ && queue.is_compute() && queue.save_area_address != 0) {
      const auto header = read_client_value<kfd::SaveAreaHeader>(queue.save_area_address);
      if (const uint64_t payload = header.error_payload_address) {
        write_client_value(payload,
                           read_client_value<uint64_t>(payload) | uint64_t{1} << (code - 1));
        events_.set_event(header.error_event_id);
        return true;
      }
    }
    return queue.processor->signal_error(code);
  } catch (...) {
    return false;
  }
}

void Queues::handle_queue_exception(Queue& queue) {
  constexpr std::string_view kHostFailure = "the simulator failed on the host: ";
  try {
    throw;
  } catch (const QueueError& error) {
    report_queue_error(queue, error.code, error.reason);
  } catch (const MemoryFault& fault) {
    report_memory_fault(queue, fault);
  } catch (const std::bad_alloc&) {
    report_queue_error(queue, QueueError::wave_abort, kHostFailure, "out of memory");
  } catch (const std::exception& error) {
    report_queue_error(queue, QueueError::wave_abort, kHostFailure, error.what());
  } catch (...) {
    report_queue_error(queue, QueueError::wave_abort, kHostFailure, "unknown exception type");
  }
}

void Queues::fail_all_queues() {
  for (const auto& [_, queue] : queues_) {
    if (!queue->failed) handle_queue_exception(*queue);
  }
}

void Queues::report_queue_error(Queue& queue, QueueError::Code code, std::string_view reason,
                                std::string_view detail) {
  const uint32_t gpu_id = queue.gpu.spec.gpu_id;
  queue.failed = true;
  log_formatted_warning("gpu_id {}, queue {}: {}: {}{}", gpu_id, queue.context.id,
                        queue.context.packet_name, reason, detail);
  // A queue that cannot report its error hangs real hardware, and the driver then resets it.
  if (!report_to_runtime(queue, code))
    events_.raise_exception(kfd::HwException{.reset_type = 1, .gpu_id = gpu_id});
}

void Queues::report_memory_fault(Queue& queue, const MemoryFault& fault) {
  const uint32_t gpu_id = queue.gpu.spec.gpu_id;
  queue.gpu.faulted = true;
  log_formatted_warning("gpu_id {}, queue {}: {}: {}{}memory fault at {:#x}, which is {}", gpu_id,
                        queue.context.id, queue.context.packet_name, fault.instruction_description,
                        fault.instruction_description.empty() ? "" : ": ", fault.address,
                        fault.read_only ? "read-only" : "not mapped to this GPU");
  char event_text[32] = {};
  std::snprintf(event_text, sizeof event_text, "%x:%.15s", ::getpid(),
                program_invocation_short_name);
  live_.post_smi_event(gpu_id, SmiEvent::vm_fault, event_text);
  events_.raise_exception(kfd::MemoryException{.not_present = !fault.read_only,
                                               .read_only = fault.read_only,
                                               .va = fault.address / kPageBytes * kPageBytes,
                                               .gpu_id = gpu_id});
}

void Queues::reset_gpu(const Gpu& gpu, ResetCause cause) {
  constexpr uint32_t kSramEccError = 1;
  const uint32_t gpu_id = gpu.spec.gpu_id;
  trace("reset gpu_id={}", gpu_id);
  for (const auto& [_, queue] : queues_) queue->failed |= &queue->gpu == &gpu;
  events_.raise_exception(kfd::HwException{
      .reset_cause = static_cast<uint32_t>(cause), .memory_lost = 1, .gpu_id = gpu_id});
  if (cause == ResetCause::ecc) {
    events_.raise_exception(
        kfd::MemoryException{.imprecise = 1, .gpu_id = gpu_id, .error_type = kSramEccError});
  }
}

}  // namespace kfdsim::sim
