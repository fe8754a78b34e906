#include "sim/kfd/process.h"

#include <unistd.h>

#include "sim/abi/kfd_process.h"
#include "sim/support/settings.h"

namespace kfdsim::sim {

Process::Process(MachineView& machine_view, UnmapMonitor& monitor)
    : view(machine_view),
      unmap_monitor(monitor),
      machine(view.get_snapshot()),
      minor_version(machine->kfd_minor_version),
      events(minor_version >= 14),
      buffers(gpus, svm, unmap_monitor, view.get_live_state(), slot),
      gem(gpus, buffers),
      workers(get_thread_count() != 0 ? get_thread_count() : machine->kernel_threads),
      queues(gpus, svm, unmap_monitor, events, workers, view.get_live_state(), slot, minor_version),
      event_cursor(view.get_live_state().get_event_cursor()),
      scheduler(*this, workers, doorbells, view.get_live_state()) {
  // From interface 1.23 on, open() fails if the process can access no GPU.
  check_or_throw_errno(minor_version < 23 || !machine->gpus.empty());
  std::vector<uint32_t> gpu_ids;
  bool xnack = true;
  for (const GpuSpec& spec : machine->gpus) {
    gpus.add_gpu({spec, gpus.size(), GpuMemory(spec.gpu_id, spec.svm ? &svm : nullptr), doorbells});
    gpu_ids.push_back(spec.gpu_id);
    xnack &= spec.xnack_default;
  }
  svm.set_xnack(xnack);
  get_vector_width();  // reports an invalid value even if no kernel runs
  slot = view.get_live_state().claim_slot(::getpid(), gpu_ids);
}

void* Process::handle_mmap(const MapRequest& request) {
  const kfd::MapKind kind = kfd::get_map_kind(request.offset);
  if (kind == kfd::MapKind::events) return events.map_event_page(request);
  const std::lock_guard lock(scheduler);
  Gpu* gpu = gpus.find_gpu(kfd::get_map_gpu_id(request.offset));
  check_or_throw_errno(gpu != nullptr, ENODEV);
  check_or_throw_errno(kind != kfd::MapKind::reserved);
  const Storage& page =
      kind == kfd::MapKind::doorbells ? *gpu->get_doorbell_page() : *gpu->get_mmio_page();
  check_or_throw_errno(align_up(request.bytes) == page.get_size());
  return page.map_to_cpu(request);
}

void Process::apply_unmap_events(std::span<const UnmapEvent> unmap_events) {
  for (const UnmapEvent& event : unmap_events) {
    svm.remove_attributes(event.start, event.end);
    buffers.invalidate_user_pointers(event);
  }
}

void Process::synchronize_unmap_events() {
  unmap_monitor.wait_for_pending_events();
  if (unmap_monitor.has_events()) apply_unmap_events(unmap_monitor.take_events());
}

bool Process::run_queues(uint32_t seen_changes) {
  if (unmap_monitor.has_events()) {
    const auto unmap_events = unmap_monitor.take_events();
    const auto affects_gpu = [&](const UnmapEvent& event) {
      return svm.has_attributes(event.start, event.end) || buffers.has_user_pointer_in(event);
    };
    if (std::ranges::any_of(unmap_events, affects_gpu)) {
      workers.pause_workers();
      apply_unmap_events(unmap_events);
      workers.resume_workers();
    }
  }
  return queues.run_queues(seen_changes);
}

void Process::update_machine() {
  const auto latest = view.get_snapshot();
  if (std::exchange(machine, latest) == latest) return;
  for (Gpu& gpu : gpus) {
    if (const GpuSpec* spec = latest->find_gpu(gpu.spec.gpu_id)) {
      gpu.spec.allocatable_vram_bytes = spec->allocatable_vram_bytes;
    } else if (!std::exchange(gpu.unplugged, true)) {
      queues.reset_gpu(gpu, ResetCause::hang);
    }
  }
}

void Process::apply_live_changes() {
  update_machine();
  for (const DeviceEvent& event : view.get_live_state().read_events(event_cursor)) {
    if (event.kind == DeviceEvent::Kind::smi_event) {
      smi_listeners.deliver_event(event);
    } else if (const Gpu* gpu = gpus.find_gpu(event.gpu_id)) {
      queues.reset_gpu(*gpu, static_cast<ResetCause>(event.code));
    }
  }
}

}  // namespace kfdsim::sim
