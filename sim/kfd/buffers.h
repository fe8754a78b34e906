// A process's buffers: allocation, accounting, mapping to GPUs, and sharing.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "control/state/live_state.h"
#include "sim/abi/kfd_memory.h"
#include "sim/kfd/gpu.h"
#include "sim/memory/unmap_monitor.h"

namespace kfdsim::sim {

class Buffers {
 public:
  Buffers(Gpus& gpus, SvmRanges& svm, UnmapMonitor& unmap_monitor, LiveState& live,
          ProcessSlot& slot)
      : gpus_(gpus), svm_(svm), unmap_monitor_(unmap_monitor), live_(live), slot_(slot) {}

  void allocate_buffer(kfd::AllocMemory& args);
  void free_buffer(const kfd::FreeMemory& args);
  void map_to_gpus(kfd::MapMemory& args);
  void unmap_from_gpus(kfd::MapMemory& args);
  void get_available_memory(kfd::AvailableMemory& args);

  void get_dmabuf_info(kfd::GetDmabufInfo& args);
  void import_dmabuf(kfd::ImportDmabuf& args);
  void export_dmabuf(kfd::ExportDmabuf& args);
  void import_ipc_handle(kfd::IpcImport& args);
  void export_ipc_handle(kfd::IpcExport& args);

  // Whether `event` overlaps the pages of any user pointer.
  bool has_user_pointer_in(const UnmapEvent& event) const;
  // A user pointer follows pages that replace its own. If any of its pages are unmapped instead,
  // all of it becomes inaccessible.
  void invalidate_user_pointers(const UnmapEvent& event);

  // Returns the buffer's memory, and prevents the buffer from being freed.
  std::shared_ptr<Storage> pin_event_page(uint64_t handle);

  // Returns an offset for map_to_cpu() on a render node, which is valid for the lifetime of
  // `storage`.
  uint64_t assign_mmap_offset(const std::shared_ptr<Storage>& storage);
  void* map_to_cpu(const MapRequest& request) const;
  // In a forked child, which must not keep its parent's memory alive.
  void close_descriptors();

 private:
  struct Buffer {
    Gpu* gpu;
    uint64_t address, bytes;
    uint32_t flags;
    std::shared_ptr<Storage> storage;  // null for a user pointer
    uint64_t user_address = 0;
    bool imported = false, pinned = false;
    bool is_accessible = true;
    std::set<Gpu*> mapped_on;

    // Before gfx9, an AQL ring is mapped twice at consecutive addresses.
    uint64_t get_mapping_count() const { return (flags & kfd::kAqlQueueMemory) != 0 ? 2 : 1; }
    uint64_t get_end_address() const { return address + bytes * get_mapping_count(); }
    bool has_user_pages_in(uint64_t start, uint64_t limit) const {
      return user_address < limit && start < user_address + bytes;
    }
  };

  Buffer& get_buffer(uint64_t handle, int error = EINVAL);
  uint64_t add_buffer(Buffer buffer);
  uint64_t add_imported_buffer(uint32_t gpu_id, uint64_t address, std::shared_ptr<Storage> storage);
  const Storage& get_exportable_storage(uint64_t handle);
  void account_usage(const Buffer& buffer, int64_t sign);
  void reserve_capacity(const Buffer& buffer);
  void check_no_svm_overlap(uint64_t start, uint64_t bytes) const;
  void map_to_gpu(Buffer& buffer, Gpu& gpu);

  Gpus& gpus_;
  SvmRanges& svm_;
  UnmapMonitor& unmap_monitor_;
  LiveState& live_;
  ProcessSlot& slot_;
  std::map<uint64_t, Buffer> buffers_;
  std::set<uint64_t> user_pointer_handles_;
  uint32_t next_id_ = 0;
  std::map<uint64_t, std::weak_ptr<Storage>> by_mmap_offset_;
  size_t offset_count_after_sweep_ = 0;
  uint64_t next_mmap_offset_ = uint64_t{1} << 32;
};

}  // namespace kfdsim::sim
