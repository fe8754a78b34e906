// Scalar loads. They copy with vector instructions, and so belong with the code of the same width.
#include "sim/compute/operations/lanes/lanes.h"
#include "sim/compute/operations/scalar_address.h"

namespace kfdsim::sim::KFDSIM_VECTORS {
namespace {

void count_scalar_load(Wave& wave, const AccessOperands& access) {
  if (Counts* counts = wave.counts) [[unlikely]]
    (*counts)[Count::scalar_read_bytes] += access.byte_count;
}

template <u32 kBytes>
void load_scalars(Wave& wave, const MicroOp& op) {
  const AccessOperands& access = op.access;
  const u64 address = get_scalar_address(wave, access);
  u32* result = wave.get_register_pointer(access.result);
  wave.faulting_op = &op;
  if (const Region& region = wave.slice->find_region(op, address);
      region.allows_access(address, kBytes, false)) {
    std::memcpy(result, region.host + (address - region.address), kBytes);
  } else {
    wave.slice->memory.read_bytes(address, result, kBytes);
  }
  count_scalar_load(wave, access);
}

void load_scalars_from_buffer(Wave& wave, const MicroOp& op) {
  const AccessOperands& access = op.access;
  const ScalarBufferRange range = locate_scalar_buffer_range(wave, access);
  u32* result = wave.get_register_pointer(access.result);
  wave.faulting_op = &op;
  std::memset(result, 0, access.byte_count);
  if (range.byte_count != 0) wave.slice->memory.read_bytes(range.address, result, range.byte_count);
  count_scalar_load(wave, access);
}

template <Type... kTypes>
void add_scalar_loads(OperationTable& table) {
  (table.add_function<load_scalars<isa::get_bit_count(kTypes) / 8>>(Operation::s_load, kTypes),
   ...);
}

}  // namespace

void add_scalar_memory_operations(OperationTable& table) {
  using enum Type;
  add_scalar_loads<u8, i8, u16, i16, u32, u64, u96, u128, u256, u512>(table);
  table.add_function<load_scalars_from_buffer>(Operation::s_buffer_load);
}

}  // namespace kfdsim::sim::KFDSIM_VECTORS
