// One thread's state for one time slice of a dispatch.
#pragma once

#include <xmmintrin.h>

#include <array>
#include <optional>
#include <string>

#include "sim/compute/wave/deferred_atomic_adds.h"
#include "sim/compute/wave/gpu_context.h"

namespace kfdsim::sim {

// Thrown by an operation that stops its dispatch. The workgroup adds the instruction's location.
struct WaveError {
  enum Kind : uint8_t { illegal_instruction, trap } kind;
  std::string reason;
};

// Sets the default MXCSR by scope. A thread inherits the client's, which may flush denormals.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() { _mm_setcsr(_MM_MASK_MASK); }
  ~DefaultFloatEnvironment() { _mm_setcsr(previous_); }

 private:
  const uint32_t previous_ = _mm_getcsr();
};

// The GPU's page table is constant during a time slice, so this caches address translations.
class TimeSlice {
 public:
  explicit TimeSlice(GpuContext& context)
      : gpu(context), memory(context.memory), features(context.spec.target->features) {}

  // Empty if `address` is not mapped.
  [[gnu::always_inline]] const Region& find_region(const MicroOp& op, uint64_t address) {
    Region& cached =
        regions_by_op_[reinterpret_cast<uintptr_t>(&op) / sizeof op % regions_by_op_.size()];
    if (address - cached.address >= cached.bytes) [[unlikely]]
      cached = look_up_region(address);
    return cached;
  }

  GpuContext& gpu;
  const GpuMemory& memory;
  const isa::Features features;
  std::optional<uint64_t> tick;  // what clocks read, where they are not the host's
  DeferredAtomicAdds deferred_adds;

 private:
  const Region& look_up_region(uint64_t address);

  // An instruction usually accesses one buffer.
  std::array<Region, 64> regions_by_op_{};
  std::array<Region, 8> recent_regions_{};
  uint32_t miss_count_ = 0;
};

}  // namespace kfdsim::sim
