// Memory straight from the kernel, for code that can run while the client's allocator is locked.
#pragma once

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <new>

namespace kfdsim::sim {

// Returns null on failure.
inline void* allocate_pages(size_t bytes) {
  const long address = ::syscall(SYS_mmap, nullptr, bytes, long{PROT_READ | PROT_WRITE},
                                 long{MAP_PRIVATE | MAP_ANONYMOUS}, -1L, 0L);
  return address == -1 ? nullptr : reinterpret_cast<void*>(address);
}

inline void free_pages(void* address, size_t bytes) { ::syscall(SYS_munmap, address, bytes); }

template <typename T>
struct PageAllocator {
  using value_type = T;

  T* allocate(size_t count) {
    void* pages = allocate_pages(count * sizeof(T));
    if (pages == nullptr) throw std::bad_alloc();
    return static_cast<T*>(pages);
  }
  void deallocate(T* items, size_t count) { free_pages(items, count * sizeof(T)); }
  bool operator==(const PageAllocator&) const = default;
};

}  // namespace kfdsim::sim
