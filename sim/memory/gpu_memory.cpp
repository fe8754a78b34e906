#include "sim/memory/gpu_memory.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace kfdsim::sim {
namespace {

// Converts the host address `fault` to a GPU address, if it is in `chunk`, which is mapped at
// `address`.
std::optional<uint64_t> translate_fault_address(std::span<std::byte> chunk, uint64_t address,
                                                uint64_t fault) {
  const uint64_t offset = fault - reinterpret_cast<uint64_t>(chunk.data());
  return offset < chunk.size() ? std::optional(address + offset) : std::nullopt;
}

void fill_bytes(std::span<std::byte> bytes, uint32_t pattern) {
  // Each memcpy() doubles the filled prefix, up to a block size that fits in the cache.
  constexpr size_t kBlockBytes = 16384;
  size_t filled = std::min(bytes.size(), sizeof pattern);
  std::memcpy(bytes.data(), &pattern, filled);
  while (filled < bytes.size()) {
    const size_t count = std::min({filled, bytes.size() - filled, kBlockBytes});
    std::memcpy(bytes.data() + filled, bytes.data(), count);
    filled += count;
  }
}

}  // namespace

void GpuMemory::add_mapping(Mapping mapping) {
  check_or_throw_errno(mapping.address >= kGpuAddressBase && mapping.address % kPageBytes == 0 &&
                       mapping.bytes > 0 && mapping.bytes % kPageBytes == 0 &&
                       is_in_user_space(mapping.address, mapping.bytes));
  const uint64_t end = mapping.address + mapping.bytes;
  const auto next = mappings_by_end_.upper_bound(mapping.address);
  check_or_throw_errno(next == mappings_by_end_.end() || next->second->address >= end);
  mappings_by_end_[end] = std::make_shared<Mapping>(std::move(mapping));
}

void GpuMemory::remove_mapping(uint64_t address) {
  const auto found = mappings_by_end_.upper_bound(address);
  check_or_throw_errno(found != mappings_by_end_.end() && found->second->address == address,
                       ENOENT);
  check_or_throw_errno(found->second.use_count() == 1, EBUSY);
  mappings_by_end_.erase(found);
}

std::shared_ptr<const Mapping> GpuMemory::find_mapping(uint64_t address) const {
  const auto found = mappings_by_end_.upper_bound(address);
  if (found == mappings_by_end_.end() || found->second->address > address) return nullptr;
  return found->second;
}

void GpuMemory::set_accessible(uint64_t address, bool is_accessible) {
  mappings_by_end_.upper_bound(address)->second->is_accessible = is_accessible;
}

Region GpuMemory::find_region(uint64_t address) const {
  const auto next = mappings_by_end_.upper_bound(address);
  if (next != mappings_by_end_.end() && next->second->address <= address)
    return next->second->is_accessible ? Region(*next->second) : Region{};
  const auto accessible =
      svm_ != nullptr ? svm_->find_accessible_range(gpu_id_, address) : std::nullopt;
  if (!accessible) return {};
  const uint64_t start =
      std::max(accessible->start, next == mappings_by_end_.begin() ? 0 : std::prev(next)->first);
  const uint64_t end = std::min(
      accessible->end, next == mappings_by_end_.end() ? UINT64_MAX : next->second->address);
  return {start, end - start, reinterpret_cast<std::byte*>(start),
          (accessible->flags & kfd::kSvmGpuReadOnly) == 0};
}

std::span<std::byte> GpuMemory::translate_address(uint64_t address, uint64_t bytes,
                                                  bool write) const {
  const Region region = find_region(address);
  if (!region.allows_access(address, 1, write)) throw MemoryFault{address, region.bytes != 0};
  const uint64_t offset = address - region.address;
  return {region.host + offset, std::min(bytes, region.bytes - offset)};
}

void GpuMemory::prefetch_for_write(uint64_t address) const {
  const auto found = mappings_by_end_.upper_bound(address);
  if (found == mappings_by_end_.end() || found->second->address > address) return;
  const std::byte* line = found->second->host + (address - found->second->address);
#if defined(__x86_64__)
  // __builtin_prefetch() emits prefetchw only if the whole build targets a newer CPU.
  __asm__("prefetchw (%0)" : : "r"(line));
#else
  __builtin_prefetch(line, 1);
#endif
}

// Calls `access` with each contiguous chunk of host memory and its offset from `address`.
template <typename Access>
void GpuMemory::access_each_chunk(uint64_t address, uint64_t bytes, bool write,
                                  Access access) const {
  for (uint64_t done = 0; done < bytes;) {
    const std::span<std::byte> chunk = translate_address(address + done, bytes - done, write);
    if (const auto fault = catch_host_fault([&] { access(chunk, done); })) {
      throw MemoryFault{
          translate_fault_address(chunk, address + done, *fault).value_or(address + done)};
    }
    done += chunk.size();
  }
}

void GpuMemory::read_bytes(uint64_t address, void* destination, uint64_t bytes) const {
  access_each_chunk(address, bytes, false, [&](std::span<std::byte> chunk, uint64_t offset) {
    std::memcpy(static_cast<std::byte*>(destination) + offset, chunk.data(), chunk.size());
  });
}

void GpuMemory::write_bytes(uint64_t address, const void* source, uint64_t bytes) const {
  access_each_chunk(address, bytes, true, [&](std::span<std::byte> chunk, uint64_t offset) {
    std::memcpy(chunk.data(), static_cast<const std::byte*>(source) + offset, chunk.size());
  });
}

void GpuMemory::fill_pattern(uint64_t destination, uint32_t pattern, uint64_t bytes) const {
  access_each_chunk(destination, bytes, true, [&](std::span<std::byte> chunk, uint64_t offset) {
    fill_bytes(chunk, std::rotr(pattern, 8 * (offset % sizeof pattern)));
  });
}

void GpuMemory::copy_bytes(uint64_t destination, uint64_t source, uint64_t bytes) const {
  while (bytes > 0) {
    const std::span<std::byte> from = translate_address(source, bytes, false);
    const std::span<std::byte> to = translate_address(destination, from.size(), true);
    if (const auto fault =
            catch_host_fault([&] { std::memmove(to.data(), from.data(), to.size()); })) {
      throw MemoryFault{
          translate_fault_address(to, destination, *fault)
              .value_or(translate_fault_address(from, source, *fault).value_or(source))};
    }
    source += to.size();
    destination += to.size();
    bytes -= to.size();
  }
}

}  // namespace kfdsim::sim
