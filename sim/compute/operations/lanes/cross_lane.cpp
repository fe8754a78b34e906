// Operations that move values between lanes.
#include "sim/compute/operations/lanes/lanes.h"

namespace kfdsim::sim::KFDSIM_VECTORS {
namespace {

void broadcast_scalar(Wave& wave, const MicroOp& op) {
  const Vector value = Vector{} + wave.read_scalar<u32>(op.alu.sources[0].low);
  auto* result = wave.get_register_pointer<Vector>(op.alu.result.low);
  for (u32 i = 0; i < kVectorsPerGroup; ++i) result[i] = value;
  if (wave.lane_group_count == 1) return;
  for (u32 i = kVectorsPerGroup; i < 2 * kVectorsPerGroup; ++i) result[i] = value;
}

// Copies `kLanes` values, with zero for those that are not in `mask`.
template <u32 kLanes>
void copy_masked_lanes(Vector* to, const u32* values, u64 mask) {
  const auto *from = reinterpret_cast<const Vector*>(values),
             *lane_bits = reinterpret_cast<const Vector*>(kLaneBits.lanes);
#pragma GCC unroll 16
  for (u32 i = 0; i < kLanes / kVectorLanes; ++i) {
    const u32 group_mask = mask >> 32 * (i / kVectorsPerGroup);
    to[i] = (lane_bits[i % kVectorsPerGroup] & group_mask) == 0 ? Vector{} : from[i];
  }
}

// Shuffles the `kRange` lanes from `first` on among themselves. A source lane is named by its index
// or by a byte address.
template <u32 kRange, bool kByAddress>
void gather_lanes(Wave& wave, const ShuffleOperands& shuffle, u32 first) {
  Vector table[kRange / kVectorLanes];
  copy_masked_lanes<kRange>(table, wave.get_pointer(shuffle.values) + first,
                            wave.read_mask(shuffle.readable_mask) >> first);
  const u64 active = wave.read_mask(shuffle.active_mask);
#pragma GCC unroll 2
  for (u32 group = first; group < first + kRange; group += kLaneGroupSize) {
    const auto* from =
        reinterpret_cast<const Vector*>(wave.get_pointer(shuffle.source_lanes) + group);
    Vector gathered[kVectorsPerGroup];
#pragma GCC unroll 8
    for (u32 i = 0; i < kVectorsPerGroup; ++i)
      gathered[i] = look_up_entries<kRange>(table, kByAddress ? from[i] / 4 % kRange : from[i]);
    store_active_lanes(wave.get_register_pointer(shuffle.result) + group,
                       reinterpret_cast<u32*>(gathered), active >> group);
  }
}

// The lanes whose source lane is readable.
template <u32 kLanes>
u64 find_valid_lanes(Wave& wave, const ShuffleOperands& shuffle) {
  static constexpr VectorRegister kOnes = [] {
    VectorRegister ones{};
    std::ranges::fill(ones.lanes, ~0U);
    return ones;
  }();
  Vector table[kLanes / kVectorLanes];
  copy_masked_lanes<kLanes>(table, kOnes.lanes, wave.read_mask(shuffle.readable_mask));
  const auto* from = wave.get_pointer<Vector>(shuffle.source_lanes);
  u64 lanes = 0;
  for (u32 i = 0; i < kLanes / kVectorLanes; ++i)
    lanes |= u64{extract_sign_bits(look_up_entries<kLanes>(table, from[i]))} << i * kVectorLanes;
  return lanes;
}

template <u32 kLanes>
void shuffle_lanes(Wave& wave, const MicroOp& op) {
  u64 written = wave.read_mask(op.shuffle.active_mask) & wave.read_mask(op.shuffle.enabled_mask);
  if (!op.shuffle.zero_if_invalid) written &= find_valid_lanes<kLanes>(wave, op.shuffle);
  gather_lanes<kLanes, false>(wave, op.shuffle, 0);
  wave.write_scalar(op.shuffle.written_mask, written);
}

template <u32 kRange>
void shuffle_by_address(Wave& wave, const MicroOp& op) {
  for (u32 first = 0; first < wave.get_lane_count(); first += kRange)
    gather_lanes<kRange, true>(wave, op.shuffle, first);
}

// Each active lane sends the first source to the lane that the second names; the highest wins.
void scatter_lanes(Wave& wave, const MicroOp& op) {
  const u64 active = wave.read_mask(op.alu.active_mask);
  const u32 *values = wave.get_pointer(op.alu.sources[0].low),
            *targets = wave.get_pointer(op.alu.sources[1].low);
  VectorRegister received{};
  for_each_lane(active,
                [&](u32 lane) { received.lanes[targets[lane] % kMaxLanes] = values[lane]; });
  for_each_lane(active, [&](u32 lane) {
    wave.get_register_pointer(op.alu.result.low)[lane] = received.lanes[lane];
  });
}

}  // namespace

void add_cross_lane_operations(const Definer& t) {
  t.table.add_function<broadcast_scalar>(Operation::broadcast);
  t.table.add_function<shuffle_lanes<32>>(Operation::shuffle, isa::get_mask_type(32));
  t.table.add_function<shuffle_lanes<64>>(Operation::shuffle, isa::get_mask_type(64));
  t.table.add_function<shuffle_by_address<32>>(Operation::shuffle_by_address,
                                               isa::get_mask_type(32));
  t.table.add_function<shuffle_by_address<64>>(Operation::shuffle_by_address,
                                               isa::get_mask_type(64));
  t.table.add_function<scatter_lanes>(Operation::scatter);
  // Which lane of a row of 16 each lane reads, from a nibble for each.
  t.define_op<[](u32 low, u32 high, u32 lane) {
    return (lane & ~15U) | (((lane & 8) == 0 ? low : high) >> 4 * (lane & 7) & 15);
  }>(Operation::select_in_row);
}

}  // namespace kfdsim::sim::KFDSIM_VECTORS
