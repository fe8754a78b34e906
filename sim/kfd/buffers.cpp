#include "sim/kfd/buffers.h"

#include <fcntl.h>

#include <algorithm>
#include <format>

#include "sim/abi/kfd_process.h"
#include "sim/abi/kfd_queues.h"
#include "sim/support/descriptors.h"

namespace kfdsim::sim {
namespace {

bool can_access_vram(const GpuSpec& user, const GpuSpec& owner) {
  return user.card == owner.card || user.apu || owner.apu ||
         (owner.hive_id != 0 && user.hive_id == owner.hive_id) ||
         (owner.large_bar && owner.pcie_p2p && user.pcie_p2p);
}

std::vector<uint32_t> read_gpu_ids(const kfd::MapMemory& args) {
  check_or_throw_errno(args.n_devices > 0 && args.n_success <= args.n_devices);
  return read_client_array<uint32_t>(args.device_ids_array_ptr, args.n_devices);
}

}  // namespace

Buffers::Buffer& Buffers::get_buffer(uint64_t handle, int error) {
  gpus_.get_gpu(handle >> 32);
  const auto found = buffers_.find(handle);
  check_or_throw_errno(found != buffers_.end(), error);
  return found->second;
}

uint64_t Buffers::add_buffer(Buffer buffer) {
  const uint64_t handle = uint64_t{buffer.gpu->spec.gpu_id} << 32 | next_id_++;
  if (buffer.address != 0 &&
      is_in_user_space(buffer.address, buffer.get_end_address() - buffer.address)) {
    svm_.add_buffer(buffer.address, buffer.get_end_address());
  }
  if (buffers_.emplace(handle, std::move(buffer)).first->second.user_address != 0)
    user_pointer_handles_.insert(handle);
  return handle;
}

void Buffers::account_usage(const Buffer& buffer, int64_t sign) {
  if (buffer.imported) return;
  if ((buffer.flags & kfd::kVram) != 0) {
    slot_.add_vram(buffer.gpu->index, sign * buffer.bytes);
  } else if ((buffer.flags & kfd::kGtt) != 0) {
    slot_.add_gtt(buffer.gpu->index, sign * buffer.bytes);
  }
}

// Adding the usage before the check keeps two processes from both allocating the last free bytes.
void Buffers::reserve_capacity(const Buffer& buffer) {
  const GpuSpec& spec = buffer.gpu->spec;
  account_usage(buffer, 1);
  try {
    const NodeUsage used = live_.get_node_usage(spec.gpu_id);
    check_or_throw_errno((buffer.flags & kfd::kVram) != 0
                             ? used.vram_bytes <= spec.allocatable_vram_bytes
                             : used.gtt_bytes <= spec.gtt_bytes,
                         ENOMEM);
  } catch (...) {
    account_usage(buffer, -1);
    throw;
  }
}

// If the monitor can have missed an unmapping, the attributes may be stale, and are dropped
// instead.
void Buffers::check_no_svm_overlap(uint64_t start, uint64_t bytes) const {
  check_or_throw_errno(!unmap_monitor_.is_complete() || !is_in_user_space(start, bytes) ||
                           !svm_.has_attributes(start, start + bytes),
                       EADDRINUSE);
}

void Buffers::allocate_buffer(kfd::AllocMemory& args) {
  const auto has_any_flag = [&](uint32_t flags) { return (args.flags & flags) != 0; };
  check_or_throw_errno(args.size != 0);
  if (args.va_addr != 0) check_no_svm_overlap(args.va_addr, args.size);
  if (has_any_flag(kfd::kUserPointer)) check_no_svm_overlap(args.mmap_offset, args.size);
  Gpu& gpu = gpus_.get_acquired_gpu(args.gpu_id);
  check_or_throw_errno(!has_any_flag(kfd::kPublic) || !has_any_flag(kfd::kVram) ||
                       gpu.spec.large_bar || gpu.spec.apu);
  check_or_throw_errno(args.size < kUserAddressLimit, ENOMEM);
  Buffer buffer{.gpu = &gpu, .address = args.va_addr, .flags = args.flags};
  buffer.bytes = align_up(args.size / buffer.get_mapping_count());
  check_or_throw_errno(buffer.bytes != 0);

  if (has_any_flag(kfd::kVram | kfd::kGtt)) {
    buffer.storage =
        Storage::create_shareable(buffer.bytes, {args.gpu_id, args.flags, gpu.spec.card});
    reserve_capacity(buffer);
    args.mmap_offset = assign_mmap_offset(buffer.storage);
  } else if (has_any_flag(kfd::kUserPointer)) {
    buffer.user_address = args.mmap_offset;
    check_or_throw_errno(buffer.user_address != 0 && buffer.user_address % kPageBytes == 0);
    check_or_throw_errno(is_host_mapped(buffer.user_address, buffer.bytes), EFAULT);
    unmap_monitor_.watch_range(buffer.user_address, buffer.user_address + buffer.bytes);
  } else {
    check_or_throw_errno(has_any_flag(kfd::kDoorbell | kfd::kMmioRemap));
    buffer.storage = has_any_flag(kfd::kDoorbell) ? gpu.get_doorbell_page() : gpu.get_mmio_page();
    check_or_throw_errno(args.size == buffer.storage->get_size());
    args.mmap_offset = has_any_flag(kfd::kDoorbell)
                           ? assign_mmap_offset(buffer.storage)
                           : kfd::make_map_offset(kfd::MapKind::mmio, args.gpu_id);
  }
  args.handle = add_buffer(std::move(buffer));
}

void Buffers::free_buffer(const kfd::FreeMemory& args) {
  const Buffer& buffer = get_buffer(args.handle);
  check_or_throw_errno(!buffer.pinned, EPERM);
  check_or_throw_errno(buffer.mapped_on.empty(), EBUSY);
  account_usage(buffer, -1);
  if (buffer.address != 0 && buffer.address < buffer.get_end_address()) {
    svm_.remove_buffer(buffer.address, buffer.get_end_address());
  }
  user_pointer_handles_.erase(args.handle);
  buffers_.erase(args.handle);
}

bool Buffers::has_user_pointer_in(const UnmapEvent& event) const {
  return std::ranges::any_of(user_pointer_handles_, [&](uint64_t handle) {
    return buffers_.at(handle).has_user_pages_in(event.start, event.end);
  });
}

void Buffers::invalidate_user_pointers(const UnmapEvent& event) {
  for (const uint64_t handle : user_pointer_handles_) {
    Buffer& buffer = buffers_.at(handle);
    if (!buffer.has_user_pages_in(event.start, event.end)) continue;
    buffer.is_accessible = event.is_replaced && is_host_mapped(buffer.user_address, buffer.bytes);
    if (buffer.is_accessible)
      unmap_monitor_.watch_range(buffer.user_address, buffer.user_address + buffer.bytes);
    for (Gpu* gpu : buffer.mapped_on) {
      for (uint64_t address = buffer.address; address < buffer.get_end_address();
           address += buffer.bytes)
        gpu->memory.set_accessible(address, buffer.is_accessible);
    }
  }
}

void Buffers::map_to_gpu(Buffer& buffer, Gpu& gpu) {
  if (buffer.mapped_on.contains(&gpu)) return;
  // An imported buffer resides on the GPU that allocated it.
  const Gpu* owner =
      buffer.imported ? gpus_.find_gpu(buffer.storage->get_origin().gpu_id) : buffer.gpu;
  check_or_throw_errno((buffer.flags & kfd::kVram) == 0 || owner == nullptr ||
                       can_access_vram(gpu.spec, owner->spec));
  Mapping mapping{{.address = buffer.address,
                   .bytes = buffer.bytes,
                   .host = buffer.storage ? buffer.storage->get_data()
                                          : reinterpret_cast<std::byte*>(buffer.user_address),
                   .writable = (buffer.flags & kfd::kWritable) != 0},
                  buffer.storage,
                  buffer.is_accessible};
  gpu.memory.add_mapping(mapping);
  if (buffer.get_mapping_count() == 2) {
    mapping.address += buffer.bytes;
    try {
      gpu.memory.add_mapping(mapping);
    } catch (...) {
      gpu.memory.remove_mapping(buffer.address);
      throw;
    }
  }
  buffer.mapped_on.insert(&gpu);
}

void Buffers::map_to_gpus(kfd::MapMemory& args) {
  const std::vector<uint32_t> gpu_ids = read_gpu_ids(args);
  Buffer& buffer = get_buffer(args.handle, ENOMEM);
  for (; args.n_success < args.n_devices; ++args.n_success) {
    map_to_gpu(buffer, gpus_.get_acquired_gpu(gpu_ids[args.n_success]));
  }
}

void Buffers::unmap_from_gpus(kfd::MapMemory& args) {
  const std::vector<uint32_t> gpu_ids = read_gpu_ids(args);
  Buffer& buffer = get_buffer(args.handle, ENOMEM);
  for (; args.n_success < args.n_devices; ++args.n_success) {
    Gpu& gpu = gpus_.get_gpu(gpu_ids[args.n_success]);
    check_or_throw_errno(buffer.mapped_on.contains(&gpu));
    gpu.memory.remove_mapping(buffer.address);
    buffer.mapped_on.erase(&gpu);
    if (buffer.get_mapping_count() == 2) gpu.memory.remove_mapping(buffer.address + buffer.bytes);
  }
}

void Buffers::get_available_memory(kfd::AvailableMemory& args) {
  const GpuSpec& spec = gpus_.get_gpu(args.gpu_id).spec;
  const uint64_t granule = spec.apu ? kPageBytes : uint64_t{2} << 20;
  const uint64_t used = live_.get_node_usage(spec.gpu_id).vram_bytes;
  const uint64_t unused = spec.allocatable_vram_bytes - std::min(spec.allocatable_vram_bytes, used);
  args.available = unused / granule * granule;
}

const Storage& Buffers::get_exportable_storage(uint64_t handle) {
  const Buffer& buffer = get_buffer(handle);
  check_or_throw_errno((buffer.flags & (kfd::kVram | kfd::kGtt)) != 0, EPERM);
  return *buffer.storage;
}

uint64_t Buffers::add_imported_buffer(uint32_t gpu_id, uint64_t address,
                                      std::shared_ptr<Storage> storage) {
  const uint32_t domain = storage->get_origin().flags & (kfd::kVram | kfd::kGtt);
  return add_buffer({.gpu = &gpus_.get_acquired_gpu(gpu_id),
                     .address = address,
                     .bytes = storage->get_size(),
                     .flags = domain | kfd::kWritable,
                     .storage = std::move(storage),
                     .imported = true});
}

void Buffers::get_dmabuf_info(kfd::GetDmabufInfo& args) {
  const auto storage = Storage::import_descriptor(args.dmabuf_fd);
  args.size = storage->get_size();
  const drm::BufferMetadata metadata = storage->read_metadata();
  const uint32_t capacity = std::exchange(args.metadata_size, metadata.data_bytes);
  if (args.metadata_ptr != 0) {
    check_or_throw_errno(metadata.data_bytes <= capacity);
    copy_to_client(args.metadata_ptr, metadata.data, metadata.data_bytes);
  }
  args.gpu_id = storage->get_origin().gpu_id;
  args.flags = storage->get_origin().flags & (kfd::kVram | kfd::kGtt | kfd::kPublic);
}

void Buffers::import_dmabuf(kfd::ImportDmabuf& args) {
  args.handle =
      add_imported_buffer(args.gpu_id, args.va_addr, Storage::import_descriptor(args.dmabuf_fd));
}

void Buffers::export_dmabuf(kfd::ExportDmabuf& args) {
  args.dmabuf_fd = get_exportable_storage(args.handle).export_descriptor(args.flags);
}

void Buffers::export_ipc_handle(kfd::IpcExport& args) {
  gpus_.get_gpu(args.gpu_id);
  const Storage& storage = get_exportable_storage(args.handle);
  args.share_handle = {.pid = static_cast<uint32_t>(::getpid()),
                       .fd = static_cast<uint32_t>(storage.get_descriptor()),
                       .inode = static_cast<uint32_t>(storage.get_inode()),
                       .flags = args.flags};
}

void Buffers::import_ipc_handle(kfd::IpcImport& args) {
  const kfd::ShareHandle& share = args.share_handle;
  // O_PATH, because a stale handle may by now name some other file, which must not be opened.
  const std::string path = std::format("/proc/{}/fd/{}", share.pid, share.fd);
  const UniqueFd found(::open(path.c_str(), O_PATH | O_CLOEXEC));
  const auto status = get_file_status(found.get());
  check_or_throw_errno(status && S_ISREG(status->st_mode) &&
                       static_cast<uint32_t>(status->st_ino) == share.inode);
  const UniqueFd file(::open(DescriptorLink(found.get()).path, O_RDWR | O_CLOEXEC));
  check_or_throw_errno(file.get() >= 0);
  const auto storage = Storage::import_descriptor(file.get());
  args.handle = add_imported_buffer(args.gpu_id, args.va_addr, storage);
  args.mmap_offset = assign_mmap_offset(storage);
  args.flags = share.flags;
}

std::shared_ptr<Storage> Buffers::pin_event_page(uint64_t handle) {
  Buffer& buffer = get_buffer(handle);
  check_or_throw_errno((buffer.flags & (kfd::kVram | kfd::kGtt)) != 0 &&
                       buffer.bytes >= kfd::kSignalEventLimit * sizeof(uint64_t));
  buffer.pinned = true;
  return buffer.storage;
}

uint64_t Buffers::assign_mmap_offset(const std::shared_ptr<Storage>& storage) {
  if (by_mmap_offset_.size() > 2 * offset_count_after_sweep_) {
    std::erase_if(by_mmap_offset_, [](const auto& entry) { return entry.second.expired(); });
    offset_count_after_sweep_ = by_mmap_offset_.size();
  }
  by_mmap_offset_[next_mmap_offset_] = storage;
  return std::exchange(next_mmap_offset_, next_mmap_offset_ + storage->get_size());
}

void* Buffers::map_to_cpu(const MapRequest& request) const {
  const auto found = by_mmap_offset_.find(request.offset);
  const auto storage = found == by_mmap_offset_.end() ? nullptr : found->second.lock();
  check_or_throw_errno(storage != nullptr);
  return storage->map_to_cpu(request);
}

void Buffers::close_descriptors() {
  for (const auto& [_, weak_storage] : by_mmap_offset_) {
    if (const auto storage = weak_storage.lock()) storage->close_descriptor();
  }
  for (const auto& [_, buffer] : buffers_) {
    if (buffer.storage) buffer.storage->close_descriptor();
  }
}

}  // namespace kfdsim::sim
