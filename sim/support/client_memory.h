// Accesses to addresses that the client supplies. They can be unmapped at any time, and the real
// driver then returns an error.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "sim/support/report.h"

namespace kfdsim::sim {

inline constexpr uint64_t kPageBytes = 4096;
inline constexpr uint64_t kUserAddressLimit = uint64_t{1} << 47;

constexpr uint64_t align_up(uint64_t value, uint64_t alignment = kPageBytes) {
  return (value + alignment - 1) / alignment * alignment;
}

constexpr bool is_in_user_space(uint64_t address, uint64_t bytes) {
  return address < kUserAddressLimit && bytes <= kUserAddressLimit - address;
}

// Whether something is mapped at every page of this page-aligned range.
bool is_host_mapped(uint64_t address, uint64_t bytes);

std::optional<uint64_t> call_catching_host_fault(void (*access)(const void*), const void* context);

// Calls `access`, and returns the address at which it faulted, if any. A fault leaves it by
// siglongjmp(), so it must not own objects with destructors.
template <typename Access>
std::optional<uint64_t> catch_host_fault(const Access& access) {
  return call_catching_host_fault(
      [](const void* context) { (*static_cast<const Access*>(context))(); }, &access);
}

// These throw EFAULT for an invalid client address.
void copy_from_client(void* destination, uint64_t source, size_t bytes);
void copy_to_client(uint64_t destination, const void* source, size_t bytes);

template <typename T>
T read_client_value(uint64_t address) {
  T value;
  copy_from_client(&value, address, sizeof value);
  return value;
}

template <typename T>
std::vector<T> read_client_array(uint64_t address, size_t count) {
  constexpr size_t kMaxKernelAllocationBytes = size_t{4} << 20;
  check_or_throw_errno(count <= kMaxKernelAllocationBytes / sizeof(T), ENOMEM);
  std::vector<T> values(count);
  copy_from_client(values.data(), address, count * sizeof(T));
  return values;
}

template <typename T>
void write_client_value(uint64_t address, const T& value) {
  copy_to_client(address, &value, sizeof value);
}

}  // namespace kfdsim::sim
