#include "sim/kfd/gem.h"

#include <algorithm>
#include <cstring>
#include <vector>

namespace kfdsim::sim {
namespace {

// Derives the GEM domain and flags from the flags of ALLOC_MEMORY_OF_GPU.
drm::GemCreateInfo build_create_info(const Storage& storage, bool can_be_in_vram) {
  using Info = drm::GemCreateInfo;
  const auto translate_flag = [&](uint32_t kfd_flag, uint64_t gem_flag) {
    return (storage.get_origin().flags & kfd_flag) != 0 ? gem_flag : 0;
  };
  Info info{.bytes = storage.get_size(),
            .alignment = kPageBytes,
            .domains = Info::kGtt,
            .flags = translate_flag(kfd::kCoherent, Info::kCoherent) |
                     translate_flag(kfd::kExtendedCoherent, Info::kExtendedCoherent) |
                     translate_flag(kfd::kUncached, Info::kUncached)};
  if (can_be_in_vram && (storage.get_origin().flags & kfd::kVram) != 0) {
    info.domains = Info::kVram;
    info.flags |= Info::kVramWipeOnRelease | Info::kVramCleared |
                  translate_flag(kfd::kPublic, Info::kCpuAccessRequired) |
                  translate_flag(kfd::kContiguous, Info::kVramContiguous);
  }
  return info;
}

void copy_metadata_data(drm::BufferMetadata& destination, const drm::BufferMetadata& source) {
  destination.tiling_info = source.tiling_info;
  destination.data_bytes = source.data_bytes;
  std::memcpy(destination.data, source.data, source.data_bytes);
}

void check_mapping_arguments(const drm::GemVa& args) {
  using drm::GemVa;
  constexpr uint32_t kPageFlags = GemVa::kDelayUpdate | GemVa::kReadable | GemVa::kWritable |
                                  GemVa::kExecutable | GemVa::kMemoryTypeMask | GemVa::kNoAllocate;
  constexpr uint32_t kSparseFlags = GemVa::kDelayUpdate | GemVa::kSparse;
  check_or_throw_errno((args.flags & ~kPageFlags) == 0 || (args.flags & ~kSparseFlags) == 0);
  check_or_throw_errno(args.operation >= GemVa::map && args.operation <= GemVa::replace);
  if ((args.flags & GemVa::kSparse) != 0) throw_unimplemented("AMDGPU_VM_PAGE_PRT", EINVAL);
  if (args.address >= -kUserAddressLimit)
    throw_unimplemented("AMDGPU_GEM_VA in the upper half of the address space", EINVAL);
  check_or_throw_errno(args.address >= kGpuAddressBase &&
                       is_in_user_space(args.address, args.bytes));
  check_or_throw_errno(args.operation == GemVa::unmap ||
                       (args.bytes != 0 && (args.address | args.bytes) % kPageBytes == 0));
}

}  // namespace

GemObjects::Object& GemObjects::get_object(const DrmFile& file, uint32_t handle, int error) {
  const auto found = objects_.find(handle);
  check_or_throw_errno(found != objects_.end() && found->second.file_id == file.id, error);
  return found->second;
}

GpuMemory& GemObjects::get_address_space(const DrmFile& file) {
  const auto gpu = std::ranges::find(gpus_, file.id, &Gpu::drm_file);
  if (gpu == gpus_.end()) throw_unimplemented("AMDGPU_GEM_VA on a file without ACQUIRE_VM");
  return gpu->memory;
}

void GemObjects::import_descriptor(const DrmFile& file, drm::PrimeHandle& args) {
  const auto storage = Storage::import_descriptor(args.fd);
  const auto existing = std::ranges::find_if(objects_, [&](const auto& entry) {
    return entry.second.file_id == file.id &&
           entry.second.storage->get_inode() == storage->get_inode();
  });
  if (existing != objects_.end()) {
    args.handle = existing->first;
    return;
  }
  args.handle = next_handle_++;
  Object& object = objects_[args.handle] = {file.id, storage, buffers_.assign_mmap_offset(storage)};
  if (storage->get_origin().card != file.card) object.foreign_metadata = drm::BufferMetadata{};
}

void GemObjects::export_descriptor(const DrmFile& file, drm::PrimeHandle& args) {
  args.fd = get_object(file, args.handle).storage->export_descriptor(args.flags);
}

void GemObjects::close_handle(const DrmFile& file, drm::GemClose& args) {
  std::set<uint64_t>& addresses = get_object(file, args.handle, EINVAL).mapped_addresses;
  for (; !addresses.empty(); addresses.erase(addresses.begin())) {
    get_address_space(file).remove_mapping(*addresses.begin());
  }
  objects_.erase(args.handle);
}

void GemObjects::get_mmap_offset(const DrmFile& file, drm::GemMmap& args) {
  args.handle_then_offset = get_object(file, args.handle_then_offset).mmap_offset;
}

void GemObjects::access_metadata(const DrmFile& file, drm::GemMetadata& args) {
  Object& object = get_object(file, args.handle);
  drm::BufferMetadata stored =
      object.foreign_metadata ? *object.foreign_metadata : object.storage->read_metadata();
  if (args.operation == drm::GemMetadata::get) {
    copy_metadata_data(args.metadata, stored);
    args.metadata.flags = stored.flags;
    return;
  }
  // The driver's result variable starts as -1, and an unknown operation leaves it unchanged.
  check_or_throw_errno(args.operation == drm::GemMetadata::set, EPERM);
  check_or_throw_errno(args.metadata.data_bytes <= sizeof stored.data);
  copy_metadata_data(stored, args.metadata);
  if (stored.data_bytes != 0) stored.flags = args.metadata.flags;
  if (object.foreign_metadata) {
    object.foreign_metadata = stored;
  } else {
    object.storage->write_metadata(stored);
  }
}

void GemObjects::run_operation(const DrmFile& file, drm::GemOp& args) {
  check_or_throw_errno(args.pad == 0);
  const Object& object = get_object(file, args.handle);
  if (args.operation == drm::GemOp::set_placement)
    throw_unimplemented("AMDGPU_GEM_OP_SET_PLACEMENT", EINVAL);
  if (args.operation == drm::GemOp::get_mapping_info)
    throw_unimplemented("AMDGPU_GEM_OP_GET_MAPPING_INFO", EINVAL);
  check_or_throw_errno(args.operation == drm::GemOp::get_create_info);
  write_client_value(args.value, build_create_info(*object.storage, !object.foreign_metadata &&
                                                                        !file.has_vram_in_gtt));
}

void GemObjects::clear_mappings(const DrmFile& file, uint64_t start, uint64_t end) {
  GpuMemory& memory = get_address_space(file);
  for (auto& [_, object] : objects_) {
    if (object.file_id != file.id) continue;
    std::set<uint64_t>& addresses = object.mapped_addresses;
    for (const uint64_t address : std::vector(addresses.begin(), addresses.lower_bound(end))) {
      const Mapping original = *memory.find_mapping(address);
      const uint64_t original_end = address + original.bytes;
      if (original_end <= start) continue;
      memory.remove_mapping(address);
      addresses.erase(address);
      for (const auto& [part_start, part_end] :
           {std::pair(address, start), std::pair(end, original_end)}) {
        if (part_start >= part_end) continue;
        Mapping part = original;
        part.address = part_start;
        part.bytes = part_end - part_start;
        part.host += part_start - address;
        memory.add_mapping(std::move(part));
        addresses.insert(part_start);
      }
    }
  }
}

void GemObjects::change_mapping(const DrmFile& file, drm::GemVa& args) {
  using drm::GemVa;
  check_mapping_arguments(args);
  if (args.operation == GemVa::clear)
    return clear_mappings(file, args.address, args.address + args.bytes);
  Object& object = get_object(file, args.handle);
  if (args.operation == GemVa::unmap) {
    check_or_throw_errno(object.mapped_addresses.contains(args.address), ENOENT);
    get_address_space(file).remove_mapping(args.address);
    object.mapped_addresses.erase(args.address);
    return;
  }
  const uint64_t buffer_bytes = object.storage->get_size();
  check_or_throw_errno(args.offset_in_buffer % kPageBytes == 0 &&
                       args.offset_in_buffer <= buffer_bytes &&
                       args.bytes <= buffer_bytes - args.offset_in_buffer);
  if (args.operation == GemVa::replace)
    clear_mappings(file, args.address, args.address + args.bytes);
  get_address_space(file).add_mapping({{.address = args.address,
                                        .bytes = args.bytes,
                                        .host = object.storage->get_data() + args.offset_in_buffer,
                                        .writable = (args.flags & GemVa::kWritable) != 0},
                                       object.storage,
                                       (args.flags & (GemVa::kReadable | GemVa::kWritable)) != 0});
  object.mapped_addresses.insert(args.address);
}

}  // namespace kfdsim::sim
