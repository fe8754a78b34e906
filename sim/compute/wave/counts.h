// What the simulator counts while it runs kernels and copies.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace kfdsim::sim {

enum class Count : uint8_t {
  workgroups,
  waves,
  instructions,
  // Every instruction is of exactly one of these classes.
  valu,
  matrix,
  salu,
  smem,
  vmem_read,
  vmem_write,
  lds,
  branch,
  message,
  other,
  lds_read_bytes,
  lds_write_bytes,
  memory_read_bytes,
  memory_write_bytes,
  scalar_read_bytes,
  sdma_bytes,
  busy_ns,
  elapsed_ns,  // only for the counter registers, and so without a name
  kind_count,
};

inline constexpr char kCountNames[][20] = {"workgroups",
                                           "waves",
                                           "instructions",
                                           "valu",
                                           "matrix",
                                           "salu",
                                           "smem",
                                           "vmem_read",
                                           "vmem_write",
                                           "lds",
                                           "branch",
                                           "message",
                                           "other",
                                           "lds_read_bytes",
                                           "lds_write_bytes",
                                           "memory_read_bytes",
                                           "memory_write_bytes",
                                           "scalar_read_bytes",
                                           "sdma_bytes",
                                           "busy_ns"};
static_assert(std::size(kCountNames) == static_cast<size_t>(Count::elapsed_ns));

class Counts {
 public:
  uint64_t& operator[](Count kind) { return values_[std::to_underlying(kind)]; }
  uint64_t operator[](Count kind) const { return values_[std::to_underlying(kind)]; }
  void operator+=(const Counts& other) {
    for (size_t kind = 0; kind < values_.size(); ++kind) values_[kind] += other.values_[kind];
  }

 private:
  std::array<uint64_t, std::to_underlying(Count::kind_count)> values_{};
};

}  // namespace kfdsim::sim
