// Operations on hardware registers, indexed registers, single lanes and LDS counters.
#include <utility>

#include "sim/compute/operations/operation_table.h"
#include "sim/compute/wave/time_slice.h"
#include "sim/support/clock.h"

namespace kfdsim::sim {
namespace {

template <bool kIsRdna>
u32 read_hardware_id(Wave& wave, const MicroOp&) {
  const auto location = wave.slice->gpu.spec.get_cu_location(wave.cu);
  if (kIsRdna)
    return wave.slot / 2 % 32 | (wave.slot % 2 + location.index % 2 * 2) << 8 |
           location.index / 2 << 10 | location.array << 16 | location.engine << 18;
  return wave.slot / 4 % 16 | wave.slot % 4 << 4 | location.index << 8 | location.array << 12 |
         location.engine << 13;
}

u32 read_xcc_id(Wave& wave, const MicroOp&) {
  return wave.slice->gpu.spec.get_cu_location(wave.cu).xcc;
}
u32 read_field_source(Wave& wave, const MicroOp& op) {
  return wave.read_scalar<u32>(op.field.source);
}
u32 get_field_mask(const FieldOperands& field) {
  return extract_bits(~u64{0}, 0, field.bit_count) << field.lowest_bit;
}

template <auto kRead>
void get_field(Wave& wave, const MicroOp& op) {
  wave.write_scalar<u32>(op.field.result,
                         (kRead(wave, op) & get_field_mask(op.field)) >> op.field.lowest_bit);
}

void set_field(Wave& wave, const MicroOp& op) {
  u32& word = *wave.get_register_pointer(op.field.result);
  const u32 mask = get_field_mask(op.field);
  word = (word & ~mask) | (read_field_source(wave, op) << op.field.lowest_bit & mask);
}

// Both follow the host's time: the shader clock at 1 GHz, and the real-time one at its own rate.
template <auto kReadHostClock>
void read_clock(Wave& wave, const MicroOp& op) {
  wave.write_scalar(op.alu.result.low, wave.slice->tick.value_or(kReadHostClock()));
}

// These two wrap a register number that runs past the file's end, so that it stays in the wave.
OperandOffset add_vgpr_index(Wave& wave, OperandOffset vgpr) {
  const OperandOffset first = get_vgpr_offset(isa::kFirstVgpr);
  return first + ((vgpr - first) / kVgprBytes + extract_bits(wave.scalars[isa::kM0], 0, 8)) % 512 *
                     kVgprBytes;
}
OperandOffset add_sgpr_index(Wave& wave, OperandOffset sgpr) {
  return get_sgpr_offset(((sgpr - get_sgpr_offset(0)) / 4 + wave.scalars[isa::kM0]) % 128);
}

template <bool kIndexesResult>
void move_indexed_vgpr(Wave& wave, const MicroOp& op) {
  const OperandOffset source = op.alu.sources[0].low, result = op.alu.result.low;
  const u32* from = wave.get_pointer(kIndexesResult ? source : add_vgpr_index(wave, source));
  u32* to = wave.get_register_pointer(kIndexesResult ? add_vgpr_index(wave, result) : result);
  for_each_lane(wave.read_mask(op.alu.active_mask), [&](u32 lane) { to[lane] = from[lane]; });
}

template <typename T, bool kIndexesResult>
void move_indexed_sgpr(Wave& wave, const MicroOp& op) {
  const OperandOffset source = op.alu.sources[0].low, result = op.alu.result.low;
  wave.write_scalar(kIndexesResult ? add_sgpr_index(wave, result) : result,
                    wave.read_scalar<T>(kIndexesResult ? source : add_sgpr_index(wave, source)));
}

u32 read_lane_index(Wave& wave, const MicroOp& op) {
  return wave.read_scalar<u32>(op.alu.sources[1].low) & (wave.get_lane_count() - 1);
}
u32 find_first_lane(Wave& wave, const MicroOp&) { return find_first_active_lane(wave); }

template <auto kSelectLane>
void read_lane(Wave& wave, const MicroOp& op) {
  wave.write_scalar(op.alu.result.low,
                    wave.get_pointer(op.alu.sources[0].low)[kSelectLane(wave, op)]);
}

void write_lane(Wave& wave, const MicroOp& op) {
  wave.get_register_pointer(op.alu.result.low)[read_lane_index(wave, op)] =
      wave.read_scalar<u32>(op.alu.sources[0].low);
}

// Gives each active lane the counter's value, and adds kSign for each. The immediate is its offset.
template <int kSign>
void update_lds_counter(Wave& wave, const MicroOp& op) {
  const u64 active = wave.read_mask(op.alu.active_mask);
  const u32 address = (extract_bits(wave.scalars[isa::kM0], 0, 16) + op.alu.immediate) & ~3U;
  u32 value = 0;
  if (address < wave.lds.size()) {
    u32& counter = *reinterpret_cast<u32*>(&wave.lds[address]);
    value = std::exchange(counter, counter + kSign * std::popcount(active));
  }
  for_each_lane(active,
                [&](u32 lane) { wave.get_register_pointer(op.alu.result.low)[lane] = value; });
}

}  // namespace

void add_register_operations(OperationTable& table) {
  table.add_function<set_field>(Operation::set_field);
  table.add_function<get_field<read_field_source>>(Operation::get_field);
  table.add_function<get_field<read_hardware_id<false>>>(Operation::get_hardware_id);
  table.add_function<get_field<read_hardware_id<true>>>(Operation::get_rdna_hardware_id);
  table.add_function<get_field<read_xcc_id>>(Operation::get_xcc_id);
  table.add_function<read_clock<read_system_clock_ns>>(Operation::read_shader_clock);
  table.add_function<read_clock<read_gpu_clock_ticks>>(Operation::read_real_time);
  table.add_function<read_lane<find_first_lane>>(Operation::read_first_lane);
  table.add_function<read_lane<read_lane_index>>(Operation::read_lane);
  table.add_function<write_lane>(Operation::write_lane);
  table.add_function<move_indexed_vgpr<false>>(Operation::load_indexed_vgpr);
  table.add_function<move_indexed_vgpr<true>>(Operation::store_indexed_vgpr);
  table.add_function<move_indexed_sgpr<u32, false>>(Operation::load_indexed_sgpr, Type::u32);
  table.add_function<move_indexed_sgpr<u64, false>>(Operation::load_indexed_sgpr, Type::u64);
  table.add_function<move_indexed_sgpr<u32, true>>(Operation::store_indexed_sgpr, Type::u32);
  table.add_function<move_indexed_sgpr<u64, true>>(Operation::store_indexed_sgpr, Type::u64);
  table.add_function<update_lds_counter<1>>(Operation::append_lds_counter);
  table.add_function<update_lds_counter<-1>>(Operation::consume_lds_counter);
}

}  // namespace kfdsim::sim
