// Lowers memory instructions.
#include <algorithm>
#include <bit>

#include "sim/compute/translate/lowerings.h"

namespace kfdsim::sim {
namespace {

using isa::Encoding;
using isa::Scope;

// Coherent loads, returning atomics and invalidations are how waves wait for each other.
void emit_poll(Emitter& e) { e.emit_alu(Operation::poll, {.immediate = 1}); }

AddressSpace get_address_space(Encoding encoding) {
  switch (encoding) {
    case Encoding::ds: return AddressSpace::lds;
    case Encoding::flat: return AddressSpace::flat;
    case Encoding::scratch: return AddressSpace::scratch;
    case Encoding::global: return AddressSpace::global;
    default: return AddressSpace::buffer;
  }
}

class VectorAccessLowering {
 public:
  VectorAccessLowering(Emitter& e, const Instruction& in)
      : e_(e),
        in_(in),
        info_(in.get_info()),
        memory_(in.memory),
        type_(info_.has_result() ? info_.result : info_.sources[0]) {
    if (memory_.gds) throw UnsupportedFeature{"GDS"};
    if (memory_.tfe) throw UnsupportedFeature{"modifier tfe"};
  }

  void lower_instruction() {
    if (info_.has_trait(Trait::two_addresses)) return lower_two_addresses();
    const bool has_result = in_.destination != isa::kNoOperand || memory_.to_lds;
    if (has_result && memory_.scope != Scope::workgroup) {
      emit_poll(e_);
      // This load may be sequentially consistent, so it must not overtake an earlier store.
      if (!info_.has_trait(Trait::atomic)) e_.emit_alu(Operation::fence);
    }
    AccessOperands access = get_address_operands();
    if (info_.has_source(0)) access.data = get_vgpr_offset(in_.sources[0]);
    if (info_.has_source(1)) access.comparand = get_vgpr_offset(in_.sources[1]);
    if (info_.has_trait(Trait::high_half_source))
      access.data = e_.emit_extract(access.data, {16, 16});
    const bool is_d16 = info_.has_trait(Trait::d16);
    if (has_result)
      access.result =
          is_d16 || memory_.to_lds ? e_.allocate_vectors(4) : get_vgpr_offset(in_.destination);
    emit_access(info_.operation, type_, access);
    if (memory_.to_lds) return copy_to_lds(access.result);
    if (has_result && is_d16) write_half(access.result);
  }

 private:
  void emit_access(Operation operation, Type type, AccessOperands access) {
    constexpr Operation kBySpace[] = {Operation::access_global, Operation::access_lds,
                                      Operation::access_scratch, Operation::access_flat,
                                      Operation::access_buffer};
    const OpDefinition* transfer = e_.table.find_definition({operation, type});
    if (transfer == nullptr) throw UnsupportedFeature{"the operation"};
    access.transfer = transfer->transfer;
    access.byte_count = get_bit_count(type) / 8;
    e_.emit_op(kBySpace[std::to_underlying(access.space)], {.access = access}, e_.get_mask_type())
        .opcode = transfer->opcode;
  }

  OperandOffset get_vector(Operand operand) { return e_.get_vector_source(in_, operand).low; }
  OperandOffset make_lane_offsets(uint32_t stride) {
    return e_.add_lane_table([&](uint32_t lane) { return lane * stride; });
  }
  OperandOffset compute_lds_addresses_from_m0(uint32_t stride) {
    return e_.emit_value(Operation::v_add, {e_.emit_extract(get_vector(isa::kM0), {0, 18}),
                                            make_lane_offsets(stride)});
  }

  AccessOperands get_address_operands() {
    AccessOperands access{.address = {get_vector(memory_.address), get_vector(memory_.index)},
                          .base = get_flat_scratch_offset(e_.config.target),
                          .scalar_offset = e_.get_scalar_source(in_, memory_.scalar_offset),
                          .offset = memory_.offset,
                          .space = get_address_space(in_.encoding),
                          .scope = memory_.scope,
                          .has_index = memory_.index != isa::kNoOperand,
                          .is_atomic = info_.has_trait(Trait::atomic)};
    const bool adds_lane_id = info_.has_trait(Trait::adds_lane_id);
    switch (access.space) {
      case AddressSpace::lds:
        if (adds_lane_id) access.address.low = compute_lds_addresses_from_m0(4);
        break;
      case AddressSpace::scratch:
        access.scalar_offset = e_.get_scalar_source(in_, memory_.base);
        break;
      case AddressSpace::buffer: access.base = get_sgpr_offset(memory_.base); break;
      case AddressSpace::global:
      case AddressSpace::flat:
        access.has_scalar_base = memory_.base != isa::kNoOperand;
        if (access.has_scalar_base) access.base = get_sgpr_offset(memory_.base);
        if (adds_lane_id) {
          access.address.low = make_lane_offsets(4);
        } else if (!access.has_scalar_base) {
          access.address.high = get_vector(memory_.address + 1);
        }
    }
    return access;
  }

  void lower_two_addresses() {
    const uint32_t dword_count = get_dword_count(type_);
    const bool overwrites_address = info_.has_result() && memory_.address >= in_.destination &&
                                    memory_.address < in_.destination + dword_count;
    // Two loads can run in either order, so the one that overwrites the address runs last.
    const bool is_reversed = overwrites_address && !info_.has_source(0);
    if (overwrites_address && !is_reversed) e_.preserve_source(memory_.address);
    AccessOperands access = get_address_operands();
    for (const uint32_t i : {is_reversed ? 1 : 0, is_reversed ? 0 : 1}) {
      access.offset = extract_bits(memory_.offset, 8 * i, 8) * 4 * dword_count *
                      (info_.has_trait(Trait::stride64) ? 64 : 1);
      if (info_.has_source(i)) access.data = get_vgpr_offset(in_.sources[i]);
      if (info_.has_result()) access.result = get_vgpr_offset(in_.destination + i * dword_count);
      emit_access(info_.operation, type_, access);
    }
  }

  void copy_to_lds(OperandOffset data) {
    const Type type = get_bit_count(type_) < 32 ? Type::u32 : type_;
    const OperandOffset addresses =
        compute_lds_addresses_from_m0(std::bit_ceil(get_bit_count(type) / 8));
    emit_access(Operation::store, type,
                {.address = {addresses, get_vector(isa::kZero)},
                 .data = data,
                 .offset = memory_.offset,
                 .space = AddressSpace::lds});
  }

  // With SRAM ECC a register cannot be written in part, so the other half becomes zero.
  void write_half(OperandOffset value) {
    const BitRange half{info_.has_trait(Trait::high_half_result) ? 16U : 0U, 16};
    const OperandOffset destination = get_vgpr_offset(in_.destination);
    if (!e_.config.sram_ecc) return e_.store_field(value, half, destination);
    e_.store_vector(
        {half.lowest == 0 ? e_.emit_extract(value, half) : e_.emit_shift_left(value, 16)},
        destination);
  }

  Emitter& e_;
  const Instruction& in_;
  const isa::OpcodeInfo& info_;
  const isa::MemoryOperands& memory_;
  const Type type_;
};

// Copies scalar registers to consecutive vector temporaries, whatever EXEC is.
OperandOffset copy_to_temporaries(Emitter& e, const Instruction& in, Operand first,
                                  uint32_t count) {
  const OperandOffset copy = e.allocate_vectors(count);
  e.active_mask = kAllLanesOffset;
  for (uint32_t i = 0; i < count; ++i) {
    const Operand source = first == isa::kZero ? first : first + i;
    e.emit_alu(Operation::v_mov,
               {.result = {copy + i * kVgprBytes}, .sources = {e.get_vector_source(in, source)}});
  }
  return copy;
}

// A store is one operation for each dword, because each has its own range check.
void lower_scalar_store(Emitter& e, const Instruction& in) {
  const isa::OpcodeInfo& info = in.get_info();
  const bool is_atomic = info.has_trait(Trait::atomic);
  const Type type = is_atomic ? info.result : Type::u32;
  const uint32_t dword_count = get_dword_count(info.sources[0]);
  const OpDefinition& transfer = e.table.get_definition(info.operation, type);
  AccessOperands access{.transfer = transfer.transfer,
                        .data = copy_to_temporaries(e, in, in.sources[0], dword_count),
                        .base = get_sgpr_offset(in.memory.base),
                        .scalar_offset = e.get_scalar_source(in, in.memory.scalar_offset),
                        .offset = in.memory.offset,
                        .byte_count = static_cast<uint8_t>(get_bit_count(type) / 8),
                        .scope = in.memory.scope,
                        .is_atomic = is_atomic};
  if (info.has_source(1)) access.comparand = copy_to_temporaries(e, in, in.sources[1], dword_count);
  if (in.destination != isa::kNoOperand) {
    emit_poll(e);
    // An atomic that is out of range returns zero.
    access.result = copy_to_temporaries(e, in, isa::kZero, dword_count);
  }
  for (uint32_t i = 0; i < (is_atomic ? 1 : dword_count); ++i) {
    e.emit_op(
         info.has_trait(Trait::uses_descriptor) ? Operation::s_buffer_store : Operation::s_store,
         {.access = access})
        .opcode = transfer.opcode;
    access.data += kVgprBytes;
    access.offset += 4;
  }
  if (in.destination == isa::kNoOperand) return;
  for (uint32_t i = 0; i < dword_count; ++i) {
    e.emit_alu(Operation::read_lane,
               {.result = {e.get_scalar_destination(in.destination + i)},
                .sources = {{{access.result + i * kVgprBytes}, {e.add_constant_scalar(0)}}}});
  }
}

}  // namespace

// Memory is coherent, so an invalidation matters only as a fence. A workgroup runs on one thread at
// a time, so at that scope it needs none.
void lower_cache_invalidation(Emitter& e, const Instruction& in) {
  const bool has_scope = e.has_feature(Feature::scope_bits) && in.encoding != Encoding::smem;
  if (in.opcode == Opcode::buffer_gl0_inv || (has_scope && in.memory.scope == Scope::workgroup))
    return;
  e.emit_alu(Operation::fence);
  emit_poll(e);
}

void lower_scalar_memory(Emitter& e, const Instruction& in) {
  if (in.get_info().operation != Operation::load) return lower_scalar_store(e, in);
  if (in.destination == isa::kNull) return;
  const Type type = in.get_info().result;
  const uint32_t bit_count = get_bit_count(type);
  const OperandOffset scalar_offset = e.get_scalar_source(in, in.memory.scalar_offset);
  const OperandOffset result = e.get_scalar_destination(in.destination, type);
  if (in.memory.scope != Scope::workgroup) emit_poll(e);
  e.emit_op(in.get_info().has_trait(Trait::uses_descriptor) ? Operation::s_buffer_load
                                                            : Operation::s_load,
            {.access = {.result = result,
                        .base = get_sgpr_offset(in.memory.base),
                        .scalar_offset = scalar_offset,
                        .offset = in.memory.offset,
                        .byte_count = static_cast<uint8_t>(bit_count / 8),
                        .scope = in.memory.scope}},
            type);
  if (bit_count < 32) {
    e.emit_alu(Operation::s_extract_low_bits,
               {.result = {result}, .sources = {{{result}, {e.add_constant_scalar(bit_count)}}}},
               get_promoted_type(type));
  }
}

void lower_vector_memory(Emitter& e, const Instruction& in) {
  VectorAccessLowering(e, in).lower_instruction();
}

void lower_data_share(Emitter& e, const Instruction& in) {
  const auto offset = static_cast<uint32_t>(in.memory.offset);
  if (in.opcode == Opcode::ds_append || in.opcode == Opcode::ds_consume) {
    if (in.memory.gds) throw UnsupportedFeature{"GDS"};
    return e.emit_alu(in.opcode == Opcode::ds_append ? Operation::append_lds_counter
                                                     : Operation::consume_lds_counter,
                      {.result = {get_vgpr_offset(in.destination)}, .immediate = offset});
  }
  const bool waits = in.opcode == Opcode::ds_gws_barrier;
  e.emit_alu(waits ? Operation::signal_global_barrier : Operation::init_global_barrier,
             {.sources = {{{get_vgpr_offset(in.sources[0])}}}, .immediate = offset});
  if (waits) e.emit_alu(Operation::wait_for_barrier);
  e.ends_block = waits;
}

}  // namespace kfdsim::sim
