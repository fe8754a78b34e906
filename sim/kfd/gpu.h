// A process's state for each GPU node that it can access.
#pragma once

#include <deque>
#include <memory>

#include "sim/compute/device.h"
#include "sim/kfd/doorbell_watch.h"
#include "sim/machine/machine_view.h"
#include "sim/memory/gpu_memory.h"
#include "sim/queues/counter_registers.h"

namespace kfdsim::sim {

struct Gpu {
  GpuSpec spec;
  size_t index;  // in the process's list, and so in its ProcessSlot
  GpuMemory memory;
  DoorbellWatch& watch;
  uint64_t drm_file = 0;  // the open render node that ACQUIRE_VM named
  bool unplugged = false;
  // After a memory fault the driver never runs this process's queues on the GPU again.
  bool faulted = false;
  std::shared_ptr<Storage> doorbell_page, mmio_page;
  // Null until the first queue is created.
  std::unique_ptr<Device> device;
  std::unique_ptr<CounterRegisters> counters;

  const std::shared_ptr<Storage>& get_doorbell_page() {
    if (!doorbell_page) {
      doorbell_page = Storage::create_private(spec.get_doorbell_page_bytes());
      doorbell_page->on_writable_map = [this](std::span<std::byte> view) {
        watch.add_mapping(view);
      };
    }
    return doorbell_page;
  }

  // The page has only the HDP flush registers, and that cache is not simulated.
  const std::shared_ptr<Storage>& get_mmio_page() {
    if (!mmio_page) mmio_page = Storage::create_private(kPageBytes);
    return mmio_page;
  }
};

// The list is fixed when the process opens /dev/kfd.
class Gpus {
 public:
  void add_gpu(Gpu gpu) { gpus_.push_back(std::move(gpu)); }
  auto begin() { return gpus_.begin(); }
  auto end() { return gpus_.end(); }
  size_t size() const { return gpus_.size(); }
  Gpu& operator[](size_t index) { return gpus_[index]; }

  // Returns null for an unknown `gpu_id`.
  Gpu* find_gpu(uint32_t gpu_id) {
    for (Gpu& gpu : *this) {
      if (gpu.spec.gpu_id == gpu_id) return &gpu;
    }
    return nullptr;
  }

  Gpu& get_gpu(uint32_t gpu_id) {
    Gpu* gpu = find_gpu(gpu_id);
    check_or_throw_errno(gpu != nullptr);
    return *gpu;
  }

  // Throws `error` if the GPU has had no ACQUIRE_VM.
  Gpu& get_acquired_gpu(uint32_t gpu_id, int error = ENODEV) {
    Gpu& gpu = get_gpu(gpu_id);
    check_or_throw_errno(gpu.drm_file != 0, error);
    check_or_throw_errno(!gpu.unplugged, ENODEV);
    return gpu;
  }

 private:
  std::deque<Gpu> gpus_;  // a deque never moves its elements
};

}  // namespace kfdsim::sim
