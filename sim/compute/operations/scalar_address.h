// The addresses of scalar memory instructions.
#pragma once

#include <algorithm>

#include "sim/compute/operations/buffer_descriptor.h"
#include "sim/compute/operations/operation_table.h"
#include "sim/compute/wave/time_slice.h"

namespace kfdsim::sim {

// Adds the instruction's offsets to `base`. The hardware ignores the address bits below the data's
// size, up to a dword's.
inline uint64_t add_scalar_offsets(Wave& wave, const AccessOperands& access, uint64_t base) {
  const uint64_t address = base + wave.read_scalar<uint32_t>(access.scalar_offset) + access.offset;
  return address & ~uint64_t{std::min<uint32_t>(access.byte_count, 4) - 1};
}

inline uint64_t get_scalar_address(Wave& wave, const AccessOperands& access) {
  return add_scalar_offsets(wave, access, wave.read_scalar<uint64_t>(access.base));
}

// The part of an access that is inside its buffer.
struct ScalarBufferRange {
  uint64_t address, byte_count;
};

inline ScalarBufferRange locate_scalar_buffer_range(Wave& wave, const AccessOperands& access) {
  const BufferDescriptor buffer(wave.get_pointer(access.base), wave.slice->features);
  const uint64_t size = uint64_t{buffer.record_count} * std::max(buffer.stride, 1U);
  const uint64_t offset = add_scalar_offsets(wave, access, 0);
  return {buffer.base + offset,
          offset < size ? std::min<uint64_t>(access.byte_count, size - offset) : 0};
}

}  // namespace kfdsim::sim
