// Lowers the instructions that branch, synchronise, send messages or access hardware registers.
#include <algorithm>
#include <format>

#include "sim/compute/translate/lowerings.h"

namespace kfdsim::sim {
namespace {

constexpr OperandOffset kModeOffset = offsetof(Wave, mode);

void emit_branch(Emitter& e, const Instruction& in, Operation operation, Operand condition) {
  const int32_t target = e.get_next_offset() + 4 * in.immediate;
  e.emit_op(operation,
            {.branch = {.condition = get_sgpr_offset(condition), .target_offset = target}});
  e.branch_targets.insert(target);
  // Each taken branch starts another block, so long blocks would translate much code twice.
  constexpr uint32_t kMaxFallThroughBytes = 256;
  e.ends_block = e.get_next_offset() > kMaxFallThroughBytes;
}

// Writes the return address to the destination, if the instruction has one.
void emit_call(Emitter& e, const Instruction& in, OperandOffset target) {
  const Operand link = in.destination == isa::kNoOperand ? isa::kNull : in.destination;
  e.emit_alu(Operation::call,
             {.result = {e.get_scalar_destination(link, Type::u64)}, .sources = {{{target}}}});
  e.ends_block = true;
}

void emit_barrier_signal(Emitter& e, const Instruction& in) {
  if (in.get_info().has_source(0) && in.sources[0] != isa::kMinusOne)
    throw UnsupportedFeature{"a named barrier"};
  const bool writes_scc = in.opcode == Opcode::s_barrier_signal_isfirst;
  e.emit_alu(Operation::signal_barrier,
             {.result = {get_sgpr_offset(writes_scc ? isa::kScc : Wave::kDiscarded)}});
}

void emit_barrier_wait(Emitter& e) {
  e.emit_alu(Operation::wait_for_barrier);
  e.ends_block = true;
}

void lower_message(Emitter& e, const Instruction& in) {
  constexpr int32_t kInterrupt = 1, kDeallocateVgprs = 3, kGetRealTime = 0x83;
  const bool returns = in.get_info().has_result();
  if (returns && in.immediate == kGetRealTime) {
    const OperandOffset time = e.allocate_scalar();
    e.emit_alu(Operation::read_real_time, {.result = {time}});
    return e.emit_scalar_move(e.get_scalar_destination(in.destination, in.get_info().result), time,
                              in.get_info().result);
  }
  if (!returns && in.immediate == kInterrupt) return e.emit_alu(Operation::interrupt);
  if (!returns && in.immediate == kDeallocateVgprs && e.has_feature(Feature::vgpr_deallocation))
    return;
  throw UnsupportedFeature{std::format("message {:#x}", in.immediate)};
}

void emit_field_write(Emitter& e, OperandOffset word, uint8_t lowest_bit, uint8_t bit_count,
                      OperandOffset value) {
  e.emit_op(Operation::set_field, {.field = {word, value, lowest_bit, bit_count}});
  // A block is translated for one value of MODE.
  e.ends_block |= word == kModeOffset;
}

void lower_gpr_indexing(Emitter& e, const Instruction& in) {
  constexpr OperandOffset kM0Offset = get_sgpr_offset(isa::kM0);
  const bool enables = in.opcode == Opcode::s_set_gpr_idx_on;
  if (enables || in.opcode == Opcode::s_set_gpr_idx_off)
    emit_field_write(e, kModeOffset, std::countr_zero(mode::kGprIndexing), 1,
                     e.add_constant_scalar(enables ? 1 : 0));
  if (in.get_info().has_source(0))
    emit_field_write(e, kM0Offset, 0, 8, e.get_scalar_source(in, in.sources[0]));
  if (enables || in.opcode == Opcode::s_set_gpr_idx_mode) {
    for (const OperandOffset word : {kM0Offset, kModeOffset})
      emit_field_write(e, word, mode::kIndexedShift, 4, e.add_constant_scalar(in.immediate));
  }
}

// The immediate of s_getreg and s_setreg.
struct HardwareRegisterField {
  enum Id : uint32_t {
    mode = 1,
    hardware_id = 4,
    memory_bases = 15,
    xcc_id = 20,
    flat_scratch_low = 20,
    flat_scratch_high = 21,
    rdna_hardware_id = 23,
    cycles_low = 29,
    cycles_high = 30
  };

  explicit HardwareRegisterField(uint32_t immediate)
      : id(extract_bits(immediate, 0, 6)),
        lowest_bit(extract_bits(immediate, 6, 5)),
        bit_count(extract_bits(immediate, 11, 5) + 1) {}

  uint32_t id;
  uint8_t lowest_bit, bit_count;
};

OperandOffset get_writable_register(const Emitter& e, uint32_t id) {
  using Id = HardwareRegisterField;
  if (id == Id::mode) return kModeOffset;
  if (e.has_feature(Feature::workgroup_processors) &&
      (id == Id::flat_scratch_low || id == Id::flat_scratch_high))
    return get_sgpr_offset(Wave::kFlatScratch + id - Id::flat_scratch_low);
  throw UnsupportedFeature{std::format("hardware register {}", id)};
}

void lower_getreg(Emitter& e, const Instruction& in) {
  using Id = HardwareRegisterField;
  auto [id, lowest_bit, bit_count] = HardwareRegisterField(in.immediate);
  const bool is_rdna = e.has_feature(Feature::workgroup_processors);
  Operation operation = Operation::get_field;
  OperandOffset source = kNoRegister;
  if (id == Id::hardware_id && e.has_feature(Feature::legacy_hardware_id)) {
    operation = Operation::get_hardware_id;
  } else if (id == Id::xcc_id && e.has_feature(Feature::xcc_id_register)) {
    operation = Operation::get_xcc_id;
  } else if (id == Id::rdna_hardware_id && is_rdna) {
    operation = Operation::get_rdna_hardware_id;
  } else if (id == Id::memory_bases) {
    source = e.add_constant_scalar(e.config.get_scratch_aperture >> 48 |
                                   e.config.get_lds_aperture >> 48 << 16);
  } else if ((id == Id::cycles_low || id == Id::cycles_high) && is_rdna) {
    const OperandOffset clock = e.allocate_scalar();
    e.emit_alu(Operation::read_shader_clock, {.result = {clock}});
    source = clock + 4 * (id - Id::cycles_low);
    if (!e.has_feature(Feature::wide_cycle_counter)) bit_count = std::min<uint8_t>(bit_count, 20);
  } else {
    source = get_writable_register(e, id);
  }
  e.emit_op(operation,
            {.field = {e.get_scalar_destination(in.destination), source, lowest_bit, bit_count}});
}

void lower_setreg(Emitter& e, const Instruction& in) {
  const HardwareRegisterField field(in.immediate);
  emit_field_write(e, get_writable_register(e, field.id), field.lowest_bit, field.bit_count,
                   e.get_scalar_source(in, in.sources[0]));
}

}  // namespace

void lower_control(Emitter& e, const Instruction& in) {
  // Without a debugger, the runtime's trap handler returns from this trap.
  constexpr int32_t kDebugTrap = 3;
  const auto get_pair_destination = [&] {
    return e.get_scalar_destination(in.destination, Type::u64);
  };
  switch (in.opcode) {
    using enum Opcode;
    case s_cbranch_scc0: return emit_branch(e, in, Operation::branch_if_zero, isa::kScc);
    case s_cbranch_scc1: return emit_branch(e, in, Operation::branch_if_not_zero, isa::kScc);
    case s_cbranch_vccz: return emit_branch(e, in, Operation::branch_if_no_lane, isa::kVcc);
    case s_cbranch_vccnz: return emit_branch(e, in, Operation::branch_if_any_lane, isa::kVcc);
    case s_cbranch_execz: return emit_branch(e, in, Operation::branch_if_no_lane, isa::kExec);
    case s_cbranch_execnz: return emit_branch(e, in, Operation::branch_if_any_lane, isa::kExec);
    case s_branch:
    case s_call_b64:
      return emit_call(e, in,
                       e.add_constant_scalar(e.get_next_address() + 4 * int64_t{in.immediate}));
    case s_setpc_b64:
    case s_swappc_b64: return emit_call(e, in, e.get_scalar_source(in, in.sources[0], Type::u64));
    case s_getpc_b64:
      return e.emit_scalar_move(get_pair_destination(), e.add_constant_scalar(e.get_next_address()),
                                Type::u64);
    case s_endpgm: e.ends_block = true; return e.emit_alu(Operation::end_program);
    case s_trap:
      if (in.immediate == kDebugTrap) return;
      return e.emit_stop(WaveError::trap, std::format("the kernel raised trap {}", in.immediate));
    case s_code_end:
      return e.emit_stop(WaveError::illegal_instruction,
                         "execution reached the padding after the kernel's code");
    case v_illegal: return e.emit_stop(WaveError::illegal_instruction, "illegal instruction");

    case s_barrier: emit_barrier_signal(e, in); return emit_barrier_wait(e);
    case s_barrier_signal:
    case s_barrier_signal_isfirst: return emit_barrier_signal(e, in);
    case s_barrier_wait:
      if (in.immediate != -1) throw UnsupportedFeature{"a named barrier"};
      return emit_barrier_wait(e);
    case s_sleep:
    case s_sleep_var: return e.emit_alu(Operation::poll, {.immediate = kPollsBeforeYield});
    case s_sendmsg:
    case s_sendmsg_rtn_b32:
    case s_sendmsg_rtn_b64: return lower_message(e, in);

    case s_memtime:
      return e.emit_alu(Operation::read_shader_clock, {.result = {get_pair_destination()}});
    case s_memrealtime:
      return e.emit_alu(Operation::read_real_time, {.result = {get_pair_destination()}});
    case s_round_mode:
      return emit_field_write(e, kModeOffset, mode::kRoundingShift, 4,
                              e.add_constant_scalar(in.immediate));
    case s_denorm_mode:
      return emit_field_write(e, kModeOffset, mode::kDenormalShift, 4,
                              e.add_constant_scalar(in.immediate));
    case s_set_gpr_idx_on:
    case s_set_gpr_idx_off:
    case s_set_gpr_idx_idx:
    case s_set_gpr_idx_mode: return lower_gpr_indexing(e, in);
    case s_getreg_b32: return lower_getreg(e, in);
    case s_setreg_b32:
    case s_setreg_imm32_b32: return lower_setreg(e, in);
    default: throw UnsupportedFeature{"the instruction"};
  }
}

}  // namespace kfdsim::sim
