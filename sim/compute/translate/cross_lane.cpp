// Lowers the instructions and modifiers through which one lane reads another.
#include "sim/compute/translate/lowerings.h"

namespace kfdsim::sim {
namespace {

constexpr uint32_t kNoLane = kMaxLanes;

uint32_t select_in_quad(uint32_t lane, uint32_t selects) {
  return (lane & ~3U) | extract_bits(selects, 2 * (lane & 3), 2);
}

// The control has been validated.
uint32_t get_dpp_source_lane(const isa::Dpp& dpp, uint32_t lane) {
  if (dpp.is_dpp8) return (lane & ~7U) | extract_bits(dpp.control, 3 * (lane & 7), 3);
  if (dpp.control < 0x100) return select_in_quad(lane, dpp.control);
  const uint32_t row = lane & ~15U, column = lane & 15, count = dpp.control & 15;
  switch (dpp.control >> 4) {
    case 0x10: return column + count < 16 ? lane + count : kNoLane;  // row_shl
    case 0x11: return column >= count ? lane - count : kNoLane;      // row_shr
    case 0x12: return row | ((column - count) & 15);                 // row_ror
    case 0x15: return row | count;                                   // row_share
    case 0x16: return lane ^ count;                                  // row_xmask
    default: break;
  }
  switch (dpp.control) {
    case 0x130: return lane + 1;                // wave_shl
    case 0x134: return (lane + 1) % kMaxLanes;  // wave_rol
    case 0x138: return lane - 1;                // wave_shr
    case 0x13c: return (lane - 1) % kMaxLanes;  // wave_ror
    case 0x140: return lane ^ 15;               // row_mirror
    case 0x141: return lane ^ 7;                // row_half_mirror
    case 0x142: return row - 1;                 // row_bcast:15
    default: return lane >= 32 ? 31 : kNoLane;  // row_bcast:31
  }
}

uint32_t get_swizzle_source_lane(uint32_t pattern, uint32_t lane) {
  if (pattern >= 0xe000) throw UnsupportedFeature{"the FFT swizzle pattern"};
  if (pattern >= 0xc000) {
    const uint32_t fixed = extract_bits(pattern, 0, 5) | 32, count = extract_bits(pattern, 5, 5);
    return (lane & fixed) | ((test_bit(pattern, 10) ? lane - count : lane + count) & 31 & ~fixed);
  }
  if (pattern >= 0x8000) return select_in_quad(lane, pattern);
  return ((lane & (extract_bits(pattern, 0, 5) | 32)) | extract_bits(pattern, 5, 5)) ^
         extract_bits(pattern, 10, 5);
}

OperandOffset get_readable_mask(bool fetch_inactive) {
  return fetch_inactive ? kAllLanesOffset : kExecOffset;
}

OperandOffset make_lane_ids(Emitter& e, uint32_t xor_mask = 0) {
  return e.add_lane_table([&](uint32_t lane) { return lane ^ xor_mask; });
}

OperandOffset shuffle_all_lanes(Emitter& e, OperandOffset values, OperandOffset source_lanes) {
  return e.emit_shuffle(
      {.values = values, .source_lanes = source_lanes, .readable_mask = kAllLanesOffset});
}

// As apply_dpp(), for any pattern.
OperandOffset shuffle_and_mask(Emitter& e, OperandOffset values, OperandOffset source_lanes,
                               bool fetch_inactive, bool zero_if_invalid, uint64_t enabled_lanes) {
  const OperandOffset written_mask = e.allocate_scalar();
  const OperandOffset result = e.emit_shuffle({.values = values,
                                               .source_lanes = source_lanes,
                                               .readable_mask = get_readable_mask(fetch_inactive),
                                               .enabled_mask = e.add_constant_scalar(enabled_lanes),
                                               .written_mask = written_mask,
                                               .zero_if_invalid = zero_if_invalid});
  if (!zero_if_invalid || enabled_lanes != ~uint64_t{0}) e.active_mask = written_mask;
  return result;
}

OperandOffset get_source(Emitter& e, const Instruction& in, size_t index) {
  return e.get_vector_source(in, in.sources[index]).low;
}

void store_result(Emitter& e, const Instruction& in, OperandOffset value) {
  e.store_vector({value}, get_vgpr_offset(in.destination));
}

void lower_lane_read(Emitter& e, const Instruction& in) {
  const bool has_index = in.get_info().has_source(1);
  AluOperands operands{
      .sources = {{{get_source(e, in, 0)},
                   {has_index ? e.get_scalar_source(in, in.sources[1]) : kNoRegister}}}};
  operands.result.low = e.get_scalar_destination(in.destination);
  e.emit_alu(has_index ? Operation::read_lane : Operation::read_first_lane, operands);
}

// Counts the bits of the 32-lane mask that starts at `first_lane`.
void lower_mbcnt(Emitter& e, const Instruction& in, uint32_t first_lane) {
  const OperandOffset lower_lanes = e.add_lane_table(
      [&](uint32_t lane) { return extract_bits((uint64_t{1} << lane) - 1, first_lane, 32); });
  const OperandOffset mask =
      in.dpp ? apply_dpp(e, *in.dpp, get_source(e, in, 0)) : get_source(e, in, 0);
  store_result(
      e, in, e.emit_value(Operation::count_lanes_below, {mask, get_source(e, in, 1), lower_lanes}));
}

// `row_xor` is 16 to read from the other row of each 32 lanes.
void lower_permlane16(Emitter& e, const Instruction& in, uint32_t row_xor) {
  const OperandOffset lanes = make_lane_ids(e, row_xor);
  const OperandOffset source_lanes =
      in.get_info().has_source(2)
          ? e.emit_value(Operation::select_in_row,
                         {get_source(e, in, 1), get_source(e, in, 2), lanes})
          : e.emit_value(Operation::v_bfi,
                         {e.add_constant_vector(15), get_source(e, in, 1), lanes});
  store_result(e, in,
               shuffle_and_mask(e, get_source(e, in, 0), source_lanes, test_bit(in.op_sel, 0),
                                test_bit(in.op_sel, 1), ~uint64_t{0}));
}

// Exchanges the destination's odd groups of `group_size` lanes with the source's even ones.
void lower_permlane_swap(Emitter& e, const Instruction& in, uint32_t group_size) {
  const OperandOffset first = get_vgpr_offset(in.destination),
                      second = get_vgpr_offset(in.sources[0]);
  const OperandOffset partners = make_lane_ids(e, group_size % e.config.lane_count);
  const OperandOffset is_odd =
      e.add_lane_table([&](uint32_t lane) { return (lane & group_size) != 0 ? ~0U : 0; });
  const OperandOffset from_first = shuffle_all_lanes(e, first, partners),
                      from_second = shuffle_all_lanes(e, second, partners);
  e.store_vector({e.emit_value(Operation::v_bfi, {is_odd, from_second, first})}, first);
  e.store_vector({e.emit_value(Operation::v_bfi, {is_odd, second, from_first})}, second);
}

// These use the LDS crossbar, and address lanes in bytes.
void lower_ds_permute(Emitter& e, const Instruction& in) {
  OperandOffset address = get_vgpr_offset(in.memory.address);
  if (in.memory.offset != 0)
    address = e.emit_value(Operation::v_add, {address, e.add_constant_vector(in.memory.offset)});
  const uint32_t range =
      e.has_feature(Feature::permutes_within_32_lanes) ? 32 : e.config.lane_count;
  const OperandOffset values = get_vgpr_offset(in.sources[0]),
                      destination = get_vgpr_offset(in.destination);
  if (in.opcode != Opcode::ds_permute_b32) {
    e.emit_op(
        Operation::shuffle_by_address,
        {.shuffle = {.result = destination,
                     .values = values,
                     .source_lanes = address,
                     .active_mask = kExecOffset,
                     .readable_mask = get_readable_mask(in.opcode == Opcode::ds_bpermute_fi_b32)}},
        isa::get_mask_type(range));
    return;
  }
  OperandOffset lanes = e.emit_extract(address, {2, 6});
  if (range == 32)
    lanes = e.emit_value(Operation::v_bfi, {e.add_constant_vector(31), lanes, make_lane_ids(e)});
  e.emit_alu(Operation::scatter, {.result = {destination}, .sources = {{{values}, {lanes}}}});
}

void lower_ds_swizzle(Emitter& e, const Instruction& in) {
  const OperandOffset source_lanes = e.add_lane_table(
      [&](uint32_t lane) { return get_swizzle_source_lane(in.memory.offset, lane); });
  store_result(e, in,
               e.emit_shuffle({.values = get_source(e, in, 0),
                               .source_lanes = source_lanes,
                               .readable_mask = kExecOffset}));
}

}  // namespace

OperandOffset apply_dpp(Emitter& e, const isa::Dpp& dpp, OperandOffset values) {
  uint64_t enabled_lanes = 0;
  for (uint32_t lane = 0; lane < kMaxLanes; ++lane) {
    if (test_bit(dpp.row_mask, lane / 16) && test_bit(dpp.bank_mask, lane / 4 % 4))
      enabled_lanes |= uint64_t{1} << lane;
  }
  const OperandOffset source_lanes = e.add_lane_table([&](uint32_t lane) {
    const uint32_t source = get_dpp_source_lane(dpp, lane);
    return source < e.config.lane_count ? source : kNoLane;
  });
  return shuffle_and_mask(e, values, source_lanes, dpp.fetch_inactive, dpp.zero_if_invalid,
                          enabled_lanes);
}

void lower_cross_lane(Emitter& e, const Instruction& in) {
  switch (in.opcode) {
    using enum Opcode;
    case v_readfirstlane_b32:
    case v_readlane_b32: return lower_lane_read(e, in);
    case v_writelane_b32:
      return e.emit_alu(Operation::write_lane,
                        {.result = {get_vgpr_offset(in.destination)},
                         .sources = {{{e.get_scalar_source(in, in.sources[0])},
                                      {e.get_scalar_source(in, in.sources[1])}}}});
    case v_mbcnt_lo_u32_b32: return lower_mbcnt(e, in, 0);
    case v_mbcnt_hi_u32_b32: return lower_mbcnt(e, in, 32);
    case v_permlane64_b32:
      if (e.config.lane_count == 64)
        store_result(e, in, shuffle_all_lanes(e, get_source(e, in, 0), make_lane_ids(e, 32)));
      return;
    case v_permlane16_b32:
    case v_permlane16_var_b32: return lower_permlane16(e, in, 0);
    case v_permlanex16_b32:
    case v_permlanex16_var_b32: return lower_permlane16(e, in, 16);
    case v_permlane16_swap_b32: return lower_permlane_swap(e, in, 16);
    case v_permlane32_swap_b32: return lower_permlane_swap(e, in, 32);
    case ds_swizzle_b32: return lower_ds_swizzle(e, in);
    case ds_permute_b32:
    case ds_bpermute_b32:
    case ds_bpermute_fi_b32: return lower_ds_permute(e, in);
    default: throw UnsupportedFeature{"the instruction"};
  }
}

}  // namespace kfdsim::sim
