// Scalar stores and atomics. Each runs the vector instruction's transfer on lane 0 of temporaries.
#include "sim/compute/operations/scalar_address.h"

namespace kfdsim::sim {
namespace {

void transfer_first_lane(Wave& wave, const MicroOp& op, uint64_t address) {
  static constexpr int32_t kOffsets[kMaxLanes] = {};
  const uint32_t byte_count = op.access.byte_count;
  wave.faulting_op = &op;
  const std::span host =
      wave.slice->memory.translate_address(address & ~uint64_t{byte_count - 1}, byte_count, true);
  op.access.transfer(
      wave, op,
      {.base = host.data(), .offsets = kOffsets, .active = 1, .pattern = LaneAddresses::scattered});
  if (wave.counts != nullptr) (*wave.counts)[Count::memory_write_bytes] += byte_count;
}

void store_scalar(Wave& wave, const MicroOp& op) {
  transfer_first_lane(wave, op, get_scalar_address(wave, op.access));
}

void store_scalar_to_buffer(Wave& wave, const MicroOp& op) {
  const ScalarBufferRange range = locate_scalar_buffer_range(wave, op.access);
  if (range.byte_count == op.access.byte_count) transfer_first_lane(wave, op, range.address);
}

}  // namespace

void add_scalar_store_operations(OperationTable& table) {
  table.add_function<store_scalar>(Operation::s_store);
  table.add_function<store_scalar_to_buffer>(Operation::s_buffer_store);
}

}  // namespace kfdsim::sim
