// Lowers vector arithmetic: surrounds an operation with those that its operands' types, its
// modifiers and the MODE register call for.
#include <algorithm>
#include <utility>

#include "sim/compute/translate/lowerings.h"

namespace kfdsim::sim {
namespace {

using isa::kResultIndex;
using isa::Sdwa;

BitRange get_sdwa_range(uint8_t select) {
  if (select >= Sdwa::kDword) return {};
  return select < 4 ? BitRange{8U * select, 8} : BitRange{16U * (select - 4), 16};
}

// The two bits of MODE's rounding or denormal field that apply to `type`.
uint32_t get_mode_bits(const Emitter& e, Type type, uint32_t field_shift) {
  return extract_bits(e.mode, field_shift + (type == Type::f32 ? 0 : 2), 2);
}

// Null for a move, which is only the conversions of its operands.
const OpDefinition* select_definition(const Emitter& e, const Instruction& in) {
  const isa::OpcodeInfo& info = in.get_info();
  if (info.operation == Operation::v_mov) return nullptr;
  // A 16-bit integer result saturates when it is narrowed.
  const Variant variant = in.clamp && !is_16_bit(info.result) && !is_ieee_float(info.result)
                              ? Variant::saturating
                          : info.sources[0] == Type::f16       ? Variant::f16
                          : e.has_feature(Feature::ocp_float8) ? Variant::ocp
                                                               : Variant::plain;
  MicroOpcode opcode{info.operation, get_promoted_type(info.result),
                     get_promoted_type(info.sources[0]), variant};
  if (const OpDefinition* definition = e.table.find_definition(opcode)) return definition;
  opcode.variant = e.has_feature(Feature::ocp_float8) ? Variant::ocp : Variant::plain;
  if (const OpDefinition* definition = e.table.find_definition(opcode)) return definition;
  opcode.variant = Variant::plain;
  if (const OpDefinition* definition = e.table.find_definition(opcode)) return definition;
  throw UnsupportedFeature{"the operation"};
}

class VectorLowering {
 public:
  VectorLowering(Emitter& e, const Instruction& in)
      : source_types(in.get_info().sources),
        e_(e),
        in_(in),
        info_(in.get_info()),
        definition_(select_definition(e, in)) {
    if (info_.has_trait(Trait::high_half_source)) in_.op_sel |= 1;
    if (info_.has_trait(Trait::high_half_result)) in_.op_sel |= 1 << kResultIndex;
    // The shift count of v_alignbit has 16 bits, but needs no extraction from the low half.
    if (info_.has_source(2) && source_types[2] == Type::u32 && in.encoding == isa::Encoding::vop3 &&
        test_bit(in.op_sel, 2))
      source_types[2] = Type::u16;
    indexed_operands_ = (info_.has_trait(Trait::indexed_source) ? 1 : 0) |
                        (info_.has_trait(Trait::indexed_result) ? 1 << kResultIndex : 0);
    if (indexed_operands_ == 0 && (e.mode & mode::kGprIndexing) != 0)
      indexed_operands_ = extract_bits(e.mode, mode::kIndexedShift, 4);
    immediate_ = info_.has_trait(Trait::truth_table)         ? in.immediate
                 : info_.has_trait(Trait::signedness_in_neg) ? std::exchange(in_.neg, 0)
                                                             : e.mode;
    flushes_always_ = e.has_feature(Feature::flushes_16_bit_products) &&
                      info_.result == Type::f32 && is_pair(info_.sources[0]);
  }

  // A result of less than 32 bits is in the lowest bits, with any value above them.
  VectorOperand compute_result() {
    std::array<VectorOperand, 3> sources{};
    for (uint32_t i = 0; i < (definition_ == nullptr ? 1 : info_.count_sources()); ++i)
      sources[i] = read_source(i);
    if (definition_ == nullptr) return apply_output_modifiers(sources[0]);
    const bool is_rounded =
        is_ieee_float(info_.result) && !info_.has_trait(Trait::ignores_rounding_mode);
    const uint32_t rounding =
        is_rounded ? get_mode_bits(e_, info_.result, mode::kRoundingShift) : 0;
    if (rounding != 0) e_.emit_alu(Operation::set_host_rounding, {.immediate = rounding});
    const OperandOffset mask_result =
        definition_->writes_flag
            ? e_.get_scalar_destination(in_.mask_destination, e_.get_mask_type())
            : kNoRegister;
    const VectorOperand result = e_.emit_value(*definition_, sources, immediate_, mask_result);
    if (rounding != 0) e_.emit_alu(Operation::set_host_rounding);
    return apply_output_modifiers(result);
  }

  void lower_instruction() {
    const VectorOperand result = compute_result();
    if (info_.has_result()) write_result(result);
  }

  std::array<Type, 3> source_types;

 private:
  // The part of its register that op_sel gives to an operand.
  BitRange get_operand_range(Type type, uint32_t index) const {
    if (get_bit_count(type) == 8) {
      const uint32_t byte = index == kResultIndex ? extract_bits(in_.op_sel, 2, 2)
                                                  : extract_bits(in_.op_sel, 0, 1) << 1 |
                                                        extract_bits(in_.op_sel, 1, 1);
      return {8 * byte, 8};
    }
    return is_16_bit(type) ? BitRange{16 * extract_bits(in_.op_sel, index, 1), 16} : BitRange{};
  }

  OperandOffset apply_pair_modifiers(OperandOffset value, uint32_t index) {
    const bool is_vop3p = in_.encoding == isa::Encoding::vop3p;
    const bool low_from_high = is_vop3p && test_bit(in_.op_sel, index),
               high_from_high = test_bit(in_.op_sel_hi, index);
    if (low_from_high || !high_from_high) {
      const uint32_t selectors =
          (low_from_high ? 0x0302 : 0x0100) | (high_from_high ? 0x0302 : 0x0100) << 16;
      value = e_.emit_value(Operation::v_perm, {value, value, e_.add_constant_vector(selectors)});
    }
    return e_.emit_sign_change(value, test_bit(in_.abs, index) ? 0x80008000 : 0,
                               extract_bits(in_.neg, index, 1) << 15 |
                                   extract_bits(is_vop3p ? in_.neg_hi : in_.neg, index, 1) << 31);
  }

  // The registers of a source, after indexing and DPP.
  VectorOperand fetch_source(uint32_t index) {
    const Operand operand = in_.sources[index];
    const Type type = source_types[index];
    // A packed integer instruction sees an inline float as 32 bits.
    const bool is_packed_integer =
        in_.encoding == isa::Encoding::vop3p && is_16_bit(type) && type != Type::f16;
    VectorOperand value = e_.get_vector_source(in_, operand, is_packed_integer ? Type::u32 : type);
    const OperandOffset active_mask = e_.active_mask;
    for (OperandOffset* dword : {&value.high, &value.low}) {
      if (*dword == kNoRegister) continue;
      if (test_bit(indexed_operands_, index) && isa::is_vector(operand)) {
        const OperandOffset copy = e_.allocate_vectors();
        e_.emit_alu(Operation::load_indexed_vgpr,
                    {.result = {copy}, .sources = {{{std::exchange(*dword, copy)}}}});
      }
      if (index == 0 && in_.dpp) {
        e_.active_mask = active_mask;
        *dword = apply_dpp(e_, *in_.dpp, *dword);
      }
    }
    return value;
  }

  VectorOperand read_source(uint32_t index) {
    const Type type = source_types[index];
    if (type == Type::mask) return {e_.get_scalar_source(in_, in_.sources[index], Type::u64)};
    VectorOperand value = fetch_source(index);
    BitRange range = get_operand_range(type, index);
    if (in_.sdwa && index < 2) {
      const BitRange selected = get_sdwa_range(in_.sdwa->source_select[index]);
      if (selected.count == range.count) {
        range = selected;
      } else if (selected.count < 32) {
        value.low = e_.emit_extract(value.low, selected, test_bit(in_.sdwa->sign_extend, index));
      }
    }
    if (is_pair(type)) {
      value.low = apply_pair_modifiers(value.low, index);
    } else {
      OperandOffset& top = is_64_bit(type) ? value.high : value.low;
      const uint32_t sign = 1U << (range.lowest + range.count - 1);
      top = e_.emit_sign_change(top, test_bit(in_.abs, index) ? sign : 0,
                                test_bit(in_.neg, index) ? sign : 0);
    }
    if (type == Type::f16) {
      value.low = e_.emit_value(Operation::widen_f16, {value.low}, range.lowest);
    } else if (range.count < 32) {
      value.low = e_.emit_extract(
          value.low, {range.lowest, type == Type::shift16 ? 4 : range.count}, type == Type::i16);
    }
    if (flushes_always_) return flush_denormals(e_, value, type);
    return info_.has_trait(Trait::keeps_denormal_sources) ? value
                                                          : flush_source_by_mode(e_, value, type);
  }

  VectorOperand apply_output_modifiers(VectorOperand value) {
    const Type type = info_.result, promoted = get_promoted_type(type);
    const auto emit_step = [&](Operation operation, VectorOperand operand = {}) {
      value = e_.emit_value(e_.table.get_definition(operation, promoted), {value, operand});
    };
    if (in_.clamp && (type == Type::u16 || type == Type::i16)) emit_step(Operation::saturate_16);
    if (!is_ieee_float(type)) return value;

    const bool keeps_denormals = test_bit(get_mode_bits(e_, type, mode::kDenormalShift), 1);
    const bool scales = in_.omod != 0 && (e_.has_feature(Feature::unconditional_omod) ||
                                          (!keeps_denormals && (e_.mode & mode::kIeee) == 0));
    constexpr Operand kOmodFactors[] = {0, 244, 246, 240};  // the inline constants 2, 4 and 0.5
    if (scales)
      emit_step(Operation::v_mul, e_.get_vector_source(in_, kOmodFactors[in_.omod], promoted));
    if (in_.clamp) emit_step(Operation::clamp_float);
    if (scales || flushes_always_ || !keeps_denormals) value = flush_denormals(e_, value, type);
    // omod turns -0 into +0.
    if (scales) emit_step(Operation::v_add, e_.get_vector_source(in_, isa::kZero, promoted));
    if (type != Type::f16) return value;
    const bool is_default_mode =
        get_mode_bits(e_, type, mode::kRoundingShift) == 0 && (e_.mode & mode::kFp16Overflow) == 0;
    return {e_.emit_value(is_default_mode ? Operation::narrow_f16 : Operation::narrow_f16_by_mode,
                          {value.low}, e_.mode)};
  }

  void write_result(VectorOperand value) {
    if (!isa::is_vector(in_.destination)) {
      return e_.emit_alu(Operation::read_lane,
                         {.result = {e_.get_scalar_destination(in_.destination)},
                          .sources = {{value, {e_.add_constant_scalar(0)}}}});
    }
    const OperandOffset destination = get_vgpr_offset(in_.destination);
    BitRange range = get_operand_range(info_.result, kResultIndex);
    Sdwa::UnusedBits unused_bits = in_.preserves_other_half ? Sdwa::preserved : Sdwa::zeroed;
    if (in_.sdwa && value.high == kNoRegister) {
      const BitRange selected = get_sdwa_range(in_.sdwa->result_select);
      unused_bits = selected.count < 32 ? in_.sdwa->unused_bits : Sdwa::zeroed;
      if (selected.count < 32) range = selected;
    }
    if (range.count < 32) {
      if (unused_bits == Sdwa::preserved) return e_.store_field(value.low, range, destination);
      const bool is_zero_extended =
          info_.result == Type::f16 && range.count == 16 && unused_bits == Sdwa::zeroed;
      if (!is_zero_extended)
        value.low =
            e_.emit_extract(value.low, {0, range.count}, unused_bits == Sdwa::sign_extended);
      value.low = e_.emit_shift_left(value.low, range.lowest);
    }
    if (!test_bit(indexed_operands_, kResultIndex)) return e_.store_vector(value, destination);
    e_.emit_alu(Operation::store_indexed_vgpr,
                {.result = {destination}, .sources = {{{value.low}}}});
    if (value.high != kNoRegister)
      e_.emit_alu(Operation::store_indexed_vgpr,
                  {.result = {destination + kVgprBytes}, .sources = {{{value.high}}}});
  }

  Emitter& e_;
  Instruction in_;
  const isa::OpcodeInfo& info_;
  const OpDefinition* const definition_;
  uint32_t indexed_operands_;  // a bit for each operand to whose register number M0 is added
  uint32_t immediate_;
  bool flushes_always_;
};

// The second dword of a 64-bit operand of packed FP32. A constant has only its sign there.
Operand get_high_dword(Operand operand) {
  if (operand < isa::kZero || isa::is_vector(operand)) return operand + 1;
  return operand >= isa::kMinusOne && operand <= isa::kLastInteger ? isa::kMinusOne : isa::kZero;
}

}  // namespace

VectorOperand flush_denormals(Emitter& e, VectorOperand value, Type type) {
  if (is_pair(type))
    return {e.emit_value(
        type == Type::f16x2 ? Operation::flush_f16_pair : Operation::flush_bf16_pair, {value.low})};
  const Type promoted = get_promoted_type(type);
  return e.emit_value(*e.table.find_definition({Operation::flush_denormals, promoted, promoted,
                                                type == Type::f16 ? Variant::f16 : Variant::plain}),
                      {value});
}

VectorOperand flush_source_by_mode(Emitter& e, VectorOperand value, Type type) {
  const bool flushes =
      is_ieee_float(type) && !test_bit(get_mode_bits(e, type, mode::kDenormalShift), 0);
  return flushes ? flush_denormals(e, value, type) : value;
}

void lower_vector(Emitter& e, const Instruction& in) {
  VectorLowering(e, in).lower_instruction();
  if (in.get_info().implicit_writes.has_flag(isa::SpecialRegister::exec) &&
      in.mask_destination != isa::kExec)
    e.emit_scalar_move(kExecOffset, get_sgpr_offset(in.mask_destination), Type::u64);
}

void lower_scalar_float(Emitter& e, const Instruction& in) {
  e.active_mask = get_sgpr_offset(Wave::kFirstLane);
  VectorLowering(e, in).lower_instruction();
}

void lower_packed(Emitter& e, const Instruction& in) {
  if (in.dpp) throw UnsupportedFeature{"DPP on a packed instruction"};
  const bool has_dword_elements = !is_16_bit(in.get_info().result),
             is_move = in.get_info().operation == Operation::v_mov;
  std::array<Instruction, 2> halves = {in, in};
  halves[1].op_sel = is_move ? in.op_sel >> 1 : in.op_sel_hi;
  if (in.encoding == isa::Encoding::vop3p) halves[1].neg = in.neg_hi;
  if (is_move) halves[1].sources[0] = in.sources[1];
  for (Instruction& half : halves) {
    for (uint32_t i = 0; i < in.get_info().count_sources() && has_dword_elements; ++i) {
      if (test_bit(half.op_sel, i)) half.sources[i] = get_high_dword(half.sources[i]);
    }
  }
  const OperandOffset results = e.allocate_vectors(2),
                      destination = get_vgpr_offset(in.destination);
  // The first result can go straight to its register unless the second half reads that.
  const bool is_direct =
      has_dword_elements && !std::ranges::contains(halves[1].sources, in.destination);
  for (uint32_t half = 0; half < 2; ++half) {
    const OperandOffset first =
        is_direct || (has_dword_elements && half == 1) ? destination : results;
    e.run_in_temporary_scope([&] {
      e.store_vector(VectorLowering(e, halves[half]).compute_result(), first + half * kVgprBytes);
    });
  }
  if (!has_dword_elements) {
    e.store_vector({e.emit_value(Operation::v_pack, {results, results + kVgprBytes})}, destination);
  } else if (!is_direct) {
    e.store_vector({results}, destination);
  }
}

void lower_mixed_precision(Emitter& e, const Instruction& in) {
  Instruction with_abs = in;
  with_abs.abs = in.neg_hi;
  VectorLowering lowering(e, with_abs);
  for (uint32_t i = 0; i < 3; ++i)
    lowering.source_types[i] = test_bit(in.op_sel_hi, i) ? Type::f16 : Type::f32;
  lowering.lower_instruction();
}

void lower_swap(Emitter& e, const Instruction& in) {
  Instruction reverse = in;
  std::swap(reverse.destination, reverse.sources[0]);
  reverse.op_sel = extract_bits(in.op_sel, kResultIndex, 1) | extract_bits(in.op_sel, 0, 1)
                                                                  << kResultIndex;
  e.preserve_source(in.destination);
  VectorLowering(e, in).lower_instruction();
  VectorLowering(e, reverse).lower_instruction();
}

}  // namespace kfdsim::sim
