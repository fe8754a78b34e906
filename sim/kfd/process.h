// The driver's state for one process, from its first open of /dev/kfd until it exits.
//
// Lock order: Scheduler (which guards every member except `events`), then the compute units' locks,
// Events, MachineView, DoorbellWatch and UnmapMonitor.
#pragma once

#include "sim/ioctl/ioctl_table.h"
#include "sim/kfd/buffers.h"
#include "sim/kfd/gem.h"
#include "sim/kfd/queues.h"
#include "sim/kfd/scheduler.h"
#include "sim/kfd/smi_listeners.h"

namespace kfdsim::sim {

class Process : Scheduler::Work {
 public:
  Process(MachineView& machine_view, UnmapMonitor& monitor);

  // These two are thread-safe.
  int handle_ioctl(Ioctl ioctl);
  void* handle_mmap(const MapRequest& request);

  // Applies unplugs, resets and SMI events. Requires the scheduler's lock.
  void apply_live_changes() override;

  // Applies every unmapping that has taken effect. Requires the scheduler's lock.
  void synchronize_unmap_events();

  MachineView& view;
  UnmapMonitor& unmap_monitor;
  std::shared_ptr<const Snapshot> machine;
  const uint32_t minor_version;
  SvmRanges svm;
  DoorbellWatch doorbells;
  Gpus gpus;
  ProcessSlot slot;
  Events events;
  Buffers buffers;
  GemObjects gem;
  WorkerPool workers;
  Queues queues;
  SmiListeners smi_listeners;
  uint64_t event_cursor;
  // Declared last, so that its thread is joined before the other members are destroyed.
  Scheduler scheduler;

 private:
  bool has_queues() const override { return !queues.is_empty(); }
  bool is_waiting_for_doorbell() const override { return queues.are_all_idle(); }
  bool run_queues(uint32_t seen_changes) override;
  void fail_all_queues() override { queues.fail_all_queues(); }
  void apply_unmap_events(std::span<const UnmapEvent> unmap_events);
  void update_machine();
};

}  // namespace kfdsim::sim
