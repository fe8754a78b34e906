// One GPU's page table for the process, and the memory accesses that go through it.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <span>

#include "sim/memory/storage.h"
#include "sim/memory/svm.h"
#include "sim/support/client_memory.h"

namespace kfdsim::sim {

// Thrown by an access that the GPU's page table does not allow.
struct MemoryFault {
  uint64_t address;
  bool read_only;
  std::string instruction_description;  // the instruction, if it was a kernel's access
};

// A range of GPU addresses with uniform permissions and contiguous host memory.
struct Region {
  uint64_t address, bytes;
  std::byte* host;
  bool writable;

  bool allows_access(uint64_t start, uint64_t count, bool write) const {
    const uint64_t offset = start - address;
    return offset < bytes && count <= bytes - offset && (writable || !write);
  }
};

struct Mapping : Region {
  std::shared_ptr<Storage> storage;  // null for a user pointer
  // If false, the addresses are reserved but every access faults.
  bool is_accessible = true;
};

// The lowest addresses are never mapped, so that null pointers fault.
inline constexpr uint64_t kGpuAddressBase = uint64_t{1} << 16;

class GpuMemory {
 public:
  GpuMemory(uint32_t gpu_id, const SvmRanges* svm) : gpu_id_(gpu_id), svm_(svm) {}

  // An address space with one mapping, for use without a driver.
  explicit GpuMemory(const Region& whole)
      : gpu_id_(0),
        svm_(nullptr),
        mappings_by_end_{{whole.address + whole.bytes, std::make_shared<Mapping>(whole)}} {}

  void add_mapping(Mapping mapping);
  // Throws EBUSY while a reference to the mapping is held.
  void remove_mapping(uint64_t address);
  std::shared_ptr<const Mapping> find_mapping(uint64_t address) const;
  // `address` must be the start of a mapping.
  void set_accessible(uint64_t address, bool is_accessible);

  // Returns an empty region if the GPU cannot access `address`. The result is valid while the
  // workers are not paused.
  Region find_region(uint64_t address) const;
  // Returns from 1 to `bytes` bytes of host memory at `address`. Accessing them can still fault.
  std::span<std::byte> translate_address(uint64_t address, uint64_t bytes, bool write) const;

  // Starts fetching the cache line for a write that will follow. Never faults.
  void prefetch_for_write(uint64_t address) const;

  void read_bytes(uint64_t address, void* destination, uint64_t bytes) const;
  void write_bytes(uint64_t address, const void* source, uint64_t bytes) const;
  void copy_bytes(uint64_t destination, uint64_t source, uint64_t bytes) const;
  // Repeats the four bytes of `pattern`, starting with its lowest.
  void fill_pattern(uint64_t destination, uint32_t pattern, uint64_t bytes) const;

  // Calls `operation` with a std::atomic_ref. Like the hardware, this ignores the address bits
  // below the word's size.
  template <typename Word, typename Operation>
  Word access_atomically(uint64_t address, bool write, Operation operation) const {
    address &= ~uint64_t{sizeof(Word) - 1};
    auto* word = reinterpret_cast<Word*>(translate_address(address, sizeof(Word), write).data());
    Word result{};
    if (catch_host_fault([&] { result = operation(std::atomic_ref(*word)); }))
      throw MemoryFault{address};
    return result;
  }

  template <typename Word>
  Word load_word(uint64_t address) const {
    return access_atomically<Word>(address, false, [](auto word) { return word.load(); });
  }

  template <typename Word>
  void store_word(uint64_t address, Word value) const {
    access_atomically<Word>(address, true, [&](auto word) {
      word.store(value, std::memory_order_release);
      return value;
    });
  }

 private:
  template <typename Access>
  void access_each_chunk(uint64_t address, uint64_t bytes, bool write, Access access) const;

  uint32_t gpu_id_;
  const SvmRanges* svm_;  // null on a GPU without SVM
  std::map<uint64_t, std::shared_ptr<Mapping>> mappings_by_end_;
};

}  // namespace kfdsim::sim
