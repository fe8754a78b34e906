#include "sim/compute/translate/emitter.h"

#include <algorithm>
#include <format>
#include <utility>

#include "sim/compute/operations/floats.h"

namespace kfdsim::sim {
namespace {

constexpr Operand kLastPositiveInteger = 192, kSharedBase = 235, kPrivateLimit = 238,
                  kFirstFloat = 240, kLastFloat = 248, kVccIsZero = 251, kExecIsZero = 252;

// Of the `ordinal`th temporary to be allocated. The last of all is at kNoRegister, and is not used.
constexpr OperandOffset get_temporary_offset(uint32_t ordinal) {
  return (Wave::kTemporaryCount - ordinal) * kVgprBytes;
}

uint64_t get_inline_float(uint32_t index, Type type) {
  using namespace floats;
  // The hardware's 1/(2 pi) is not the nearest double.
  constexpr double kValues[] = {0.5, -0.5, 1, -1, 2, -2, 4, -4, 0x1.45f306dc9c882p-3};
  const auto single = static_cast<float>(kValues[index]);
  if (is_64_bit(type)) return get_bits(kValues[index]);
  if (type == Type::bf16 || type == Type::bf16x2) return get_bits(single) >> 16;
  return is_16_bit(type) || type == Type::f16x2 ? narrow_float<kHalf>(single) : get_bits(single);
}

}  // namespace

void Emitter::begin_instruction(uint64_t address) {
  instruction_offset_ = address - block_.address;
  vector_count_ = scalar_count_ = 0;
  preserved_sources_.clear();
  active_mask = kExecOffset;
  is_last_op_retargetable_ = false;
  if (!branch_targets.contains(instruction_offset_)) return;
  broadcasts_ = {};
  emit_alu(Operation::label);
}

OperandOffset Emitter::add_constant_bytes(const void* data, size_t byte_count) {
  const OperandOffset offset = kConstantBase + block_.constants.size() * kVgprBytes;
  std::memcpy(block_.constants.emplace_back().lanes, data,
              std::min<size_t>(byte_count, kVgprBytes));
  return offset;
}

OperandOffset Emitter::add_lane_table(const std::function<uint32_t(uint32_t)>& get_value) {
  VectorRegister values;
  for (uint32_t lane = 0; lane < kMaxLanes; ++lane) values.lanes[lane] = get_value(lane);
  return add_constant_bytes(&values, sizeof values);
}

OperandOffset Emitter::add_constant_vector(uint32_t value) {
  OperandOffset& offset = constant_vectors_[value];
  if (offset == kNoRegister) offset = add_lane_table([&](uint32_t) { return value; });
  return offset;
}

OperandOffset Emitter::add_constant_scalar(uint64_t value) {
  if (next_constant_scalar_ % kVgprBytes == 0)
    next_constant_scalar_ = add_constant_bytes(&value, 0);
  std::memcpy(reinterpret_cast<std::byte*>(block_.constants.data()) +
                  (next_constant_scalar_ - kConstantBase),
              &value, sizeof value);
  return std::exchange(next_constant_scalar_, next_constant_scalar_ + sizeof value);
}

OperandOffset Emitter::allocate_vectors(uint32_t count) {
  constexpr uint32_t kLimit = Wave::kTemporaryCount - kBroadcastCount - 1;
  vector_count_ += count;
  if (vector_count_ > kLimit)
    throw UnsupportedFeature{std::format(
        "a combination of modifiers that needs more than {} temporary registers", kLimit)};
  return get_temporary_offset(kBroadcastCount + vector_count_);
}

OperandOffset Emitter::allocate_scalar() {
  return get_sgpr_offset(Wave::kScalarTemporaries + 2 * scalar_count_++);
}

void Emitter::run_in_temporary_scope(const std::function<void()>& emit) {
  const uint32_t count = vector_count_;
  emit();
  vector_count_ = count;
}

std::optional<uint64_t> Emitter::find_constant(const Instruction& in, Operand operand,
                                               Type type) const {
  if (operand == isa::kNull || operand == isa::kNoOperand) return 0;
  if (operand >= isa::kZero && operand <= isa::kLastInteger)
    return operand <= kLastPositiveInteger ? operand - isa::kZero
                                           : int64_t{kLastPositiveInteger} - operand;
  if (operand >= kFirstFloat && operand <= kLastFloat)
    return get_inline_float(operand - kFirstFloat, type);
  if (operand >= kSharedBase && operand <= kPrivateLimit) {
    const uint32_t index = operand - kSharedBase;
    return (index < 2 ? config.get_lds_aperture : config.get_scratch_aperture) +
           (index % 2 == 0 ? 0 : UINT32_MAX);
  }
  if (operand != isa::kLiteral) return std::nullopt;
  if (type == Type::f64) return join_dwords(0, in.literal);
  return type == Type::i64 ? int64_t{static_cast<int32_t>(in.literal)} : in.literal;
}

OperandOffset Emitter::get_scalar_source(const Instruction& in, Operand operand, Type type) {
  if (const auto value = find_constant(in, operand, type)) return add_constant_scalar(*value);
  if (operand < isa::kZero || operand == isa::kScc) return get_sgpr_offset(operand);
  if (operand != kVccIsZero && operand != kExecIsZero)
    throw UnsupportedFeature{std::format("source operand {}", operand)};
  const OperandOffset result = allocate_scalar();
  emit_alu(*table.find_definition({Operation::s_is_zero, Type::u64, get_mask_type()}),
           {.result = {result},
            .sources = {{{get_sgpr_offset(operand == kVccIsZero ? isa::kVcc : isa::kExec)}}}});
  return result;
}

OperandOffset Emitter::broadcast_scalar(OperandOffset scalar) {
  // Only a register whose writes all pass through get_scalar_destination() can be cached.
  const bool is_cacheable = scalar >= get_sgpr_offset(0) && scalar < get_sgpr_offset(isa::kM0);
  auto* entry = std::ranges::find(broadcasts_, scalar, &Broadcast::scalar);
  const bool is_cached = entry != broadcasts_.end();
  if (!is_cached) entry = std::ranges::min_element(broadcasts_, {}, &Broadcast::last_use);
  *entry = {is_cacheable ? scalar : kNoRegister, ++broadcast_use_count_};
  const OperandOffset vector = get_temporary_offset(entry - broadcasts_.begin() + 1);
  if (!is_cached) emit_alu(Operation::broadcast, {.result = {vector}, .sources = {{{scalar}}}});
  return vector;
}

VectorOperand Emitter::get_vector_source(const Instruction& in, Operand operand, Type type) {
  const auto get_dwords = [&](auto get_dword) -> VectorOperand {
    return {get_dword(0), is_64_bit(type) ? get_dword(1) : kNoRegister};
  };
  if (isa::is_vector(operand)) {
    return get_dwords([&](uint32_t i) {
      const auto preserved = preserved_sources_.find(operand + i);
      return preserved != preserved_sources_.end() ? preserved->second
                                                   : get_vgpr_offset(operand + i);
    });
  }
  if (const auto value = find_constant(in, operand, type))
    return get_dwords([&](uint32_t i) { return add_constant_vector(*value >> 32 * i); });
  const OperandOffset scalar = get_scalar_source(in, operand, type);
  return get_dwords([&](uint32_t i) { return broadcast_scalar(scalar + 4 * i); });
}

OperandOffset Emitter::get_scalar_destination(Operand operand, Type type) {
  if (operand == isa::kNull) return get_sgpr_offset(Wave::kDiscarded);
  if (operand != isa::kScc && operand >= isa::kZero)
    throw UnsupportedFeature{std::format("destination operand {}", operand)};
  for (Broadcast& entry : broadcasts_) {
    if (entry.scalar >= get_sgpr_offset(operand) &&
        entry.scalar < get_sgpr_offset(operand + get_dword_count(type)))
      entry.scalar = kNoRegister;
  }
  return get_sgpr_offset(operand);
}

void Emitter::preserve_source(Operand vgpr) {
  preserved_sources_[vgpr] = emit_value(Operation::v_mov, {get_vgpr_offset(vgpr)});
  is_last_op_retargetable_ = false;
}

MicroOp& Emitter::emit_op(const OpDefinition& definition, MicroOp op) {
  op.handler = definition.handler;
  op.opcode = definition.opcode;
  op.instruction_offset = instruction_offset_;
  is_last_op_retargetable_ = false;
  return block_.ops.emplace_back(op);
}

void Emitter::emit_alu(const OpDefinition& definition, AluOperands operands) {
  operands.active_mask = active_mask;
  emit_op(definition, {.alu = operands});
}

void Emitter::emit_scalar_move(OperandOffset destination, OperandOffset source, Type type) {
  emit_alu(Operation::s_mov, {.result = {destination}, .sources = {{{source}}}}, type);
}

void Emitter::emit_stop(WaveError::Kind kind, const std::string& reason) {
  const OperandOffset text =
      add_constant_bytes(reason.data(), std::min<size_t>(reason.size(), kVgprBytes - 1));
  emit_alu(Operation::stop, {.sources = {{{text}}}, .immediate = kind});
  ends_block = true;
}

VectorOperand Emitter::emit_value(const OpDefinition& definition,
                                  std::array<VectorOperand, 3> sources, uint32_t immediate,
                                  OperandOffset mask_result) {
  const Type type = definition.opcode.result;
  const VectorOperand result{type == Type::none ? kNoRegister : allocate_vectors(),
                             is_64_bit(type) ? allocate_vectors() : kNoRegister};
  emit_alu(
      definition,
      {.result = result, .sources = sources, .mask_result = mask_result, .immediate = immediate});
  is_last_op_retargetable_ = true;
  return result;
}

OperandOffset Emitter::emit_value(Operation operation, std::array<OperandOffset, 3> sources,
                                  uint32_t immediate) {
  return emit_value(table.get_definition(operation), {{{sources[0]}, {sources[1]}, {sources[2]}}},
                    immediate)
      .low;
}

OperandOffset Emitter::emit_extract(OperandOffset value, BitRange range, bool is_signed) {
  const Type type = is_signed ? Type::i32 : Type::u32;
  if (range.lowest + range.count == 32) {
    return emit_value(
               table.get_definition(is_signed ? Operation::v_ashrrev : Operation::v_lshrrev, type),
               {{{add_constant_vector(range.lowest)}, {value}}})
        .low;
  }
  if (range.lowest == 0 && !is_signed)
    return emit_value(Operation::v_and, {add_constant_vector((1U << range.count) - 1), value});
  return emit_value(
             table.get_definition(Operation::v_bfe, type),
             {{{value}, {add_constant_vector(range.lowest)}, {add_constant_vector(range.count)}}})
      .low;
}

OperandOffset Emitter::emit_shift_left(OperandOffset value, uint32_t count) {
  return count == 0 ? value : emit_value(Operation::v_lshlrev, {add_constant_vector(count), value});
}

OperandOffset Emitter::emit_sign_change(OperandOffset value, uint32_t cleared, uint32_t inverted) {
  if (cleared != 0 && cleared == inverted)
    return emit_value(Operation::v_or, {value, add_constant_vector(inverted)});
  if (cleared != 0) value = emit_value(Operation::v_and, {value, add_constant_vector(~cleared)});
  return inverted == 0 ? value
                       : emit_value(Operation::v_xor, {value, add_constant_vector(inverted)});
}

OperandOffset Emitter::emit_shuffle(ShuffleOperands operands) {
  operands.result = allocate_vectors();
  operands.active_mask = active_mask;
  if (operands.written_mask == kNoRegister) {
    operands.enabled_mask = kAllLanesOffset;
    operands.written_mask = get_sgpr_offset(Wave::kDiscarded);
    operands.zero_if_invalid = true;
  }
  emit_op(Operation::shuffle, {.shuffle = operands}, get_mask_type());
  is_last_op_retargetable_ = true;
  return operands.result;
}

bool Emitter::retarget_last_op(VectorOperand value, VectorOperand destination) {
  if (!std::exchange(is_last_op_retargetable_, false)) return false;
  MicroOp& op = block_.ops.back();
  if (op.opcode.operation == Operation::shuffle) {
    if (value != VectorOperand{op.shuffle.result} || op.shuffle.active_mask != active_mask)
      return false;
    op.shuffle.result = destination.low;
  } else {
    if (value != op.alu.result || op.alu.active_mask != active_mask) return false;
    op.alu.result = destination;
  }
  return true;
}

void Emitter::store_vector(VectorOperand value, OperandOffset destination) {
  const bool is_wide = value.high != kNoRegister;
  const VectorOperand result{destination, is_wide ? destination + kVgprBytes : kNoRegister};
  if (!retarget_last_op(value, result))
    emit_alu(Operation::v_mov, {.result = result, .sources = {value}},
             is_wide ? Type::u64 : Type::u32);
}

void Emitter::store_field(OperandOffset value, BitRange range, OperandOffset destination) {
  const OperandOffset mask = add_constant_vector(((1U << range.count) - 1) << range.lowest);
  store_vector({emit_value(Operation::insert_field, {value, destination, mask}, range.lowest)},
               destination);
}

}  // namespace kfdsim::sim
