// Reads the operands and modifiers of each encoding.
#include <algorithm>
#include <utility>

#include "sim/isa/field_layouts.h"
#include "sim/isa/instruction.h"

namespace kfdsim::isa {
namespace {

// Source codes that announce another dword.
constexpr Operand kDpp8 = 233, kDpp8FetchInactive = 234, kSdwa = 249, kDpp16 = 250;

constexpr Operand make_vgpr(uint32_t index) { return kFirstVgpr + index; }

constexpr Operand select_register_file(Operand operand, bool is_agpr) {
  return is_agpr && is_vector(operand) ? operand + (kFirstAgpr - kFirstVgpr) : operand;
}

class Decoder {
 public:
  Decoder(const Target& target, const InstructionWords& words, Instruction& instruction)
      : target_(target),
        layout_(get_field_layout(target)),
        words_(words),
        in_(instruction),
        info_(instruction.get_info()) {}

  void decode_operands() {
    switch (in_.encoding) {
      case Encoding::sop1:
      case Encoding::sop2:
      case Encoding::sopc: return decode_scalar_alu();
      case Encoding::sopk:
      case Encoding::sopp: return decode_scalar_immediate();
      case Encoding::smem: return decode_scalar_memory();
      case Encoding::vop1:
      case Encoding::vop2:
      case Encoding::vopc: return decode_short_vector();
      case Encoding::vop3: return decode_vop3();
      case Encoding::vop3p: return decode_vop3p();
      case Encoding::vopd: return decode_dual(0, make_vgpr(read_bits(56, 8)));
      case Encoding::ds: return decode_data_share();
      case Encoding::flat:
      case Encoding::scratch:
      case Encoding::global: return decode_flat();
      case Encoding::buffer:
      case Encoding::tbuffer: return decode_buffer();
      case Encoding::image: return decode_image(layout_.image);
      case Encoding::sample: return decode_image(layout_.sample);
    }
  }

  // The second destination is in the other bank, so its lowest bit is not stored.
  void decode_second_of_dual() {
    decode_dual(32, make_vgpr(read_bits(49, 7) << 1 | (read_bits(56, 1) ^ 1)));
  }

 private:
  uint32_t read_bits(uint32_t lowest, uint32_t count) const {
    return extract_bits(words_[lowest / 32], lowest % 32, count);
  }
  bool read_flag(uint32_t position) const { return read_bits(position, 1) != 0; }
  int32_t read_field(BitField field) const {
    const uint32_t value = read_bits(field.lowest, field.count);
    return field.is_signed ? extract_signed_bits(value, 0, field.count) : value;
  }
  bool is_set(BitField field) const { return read_field(field) != 0; }

  Operand read_operand(uint32_t lowest, uint32_t count) const {
    const Operand code = read_bits(lowest, count);
    return target_.has_feature(Feature::swapped_m0_and_null) && (code == kM0 || code == kNull)
               ? code ^ 1
               : code;
  }
  Operand read_optional_scalar(uint32_t lowest) const {
    const Operand code = read_operand(lowest, 7);
    return code == kNull || code == 0x7f ? kNoOperand : code;
  }
  Operand read_data_register(BitField field, uint32_t agpr_flag) const {
    return select_register_file(
        make_vgpr(read_field(field)),
        target_.has_feature(Feature::unified_register_file) && read_flag(agpr_flag));
  }
  Operand read_vector_destination(uint32_t lowest) const {
    return info_.has_trait(Trait::scalar_result) ? read_operand(lowest, 8)
                                                 : make_vgpr(read_bits(lowest, 8));
  }

  // Keeps the fields that the opcode uses, and adds the operands that have no field.
  void assign_operands(Operand destination, std::array<Operand, 3> sources) {
    const uint32_t count = info_.count_sources();
    if (info_.has_trait(Trait::literal_source0)) sources[0] = kLiteral;
    if (info_.has_trait(Trait::literal_source1)) sources = {sources[0], kLiteral, sources[1]};
    if (info_.has_trait(Trait::literal_source2)) sources[2] = kLiteral;
    if (info_.has_trait(Trait::accumulates)) {
      sources[count - 1] = destination;
      in_.op_sel = (in_.op_sel & ~4) | (in_.op_sel >> 1 & 4);
    }
    if (info_.has_trait(Trait::immediate_operand)) in_.immediate = sources[count];
    sources[0] = select_register_file(sources[0], info_.has_trait(Trait::agpr_source));
    std::copy_n(sources.begin(), count, in_.sources.begin());
    if (info_.has_result())
      in_.destination = select_register_file(destination, info_.has_trait(Trait::agpr_result));
  }

  void read_literal() {
    if (std::ranges::contains(in_.sources, kLiteral)) in_.literal = words_[in_.dword_count++];
  }

  void decode_scalar_alu() {
    assign_operands(read_operand(16, 7), {read_operand(0, 8), read_operand(8, 8), kNoOperand});
    if (info_.has_trait(Trait::mask_result)) in_.mask_destination = kScc;
    read_literal();
  }

  void decode_scalar_immediate() {
    in_.immediate = read_field({0, 16, !info_.has_trait(Trait::unsigned_immediate)});
    if (in_.encoding == Encoding::sopp) return;
    const Operand sgpr = read_operand(16, 7);
    in_.literal = in_.immediate;
    assign_operands(sgpr, {info_.has_result() ? kLiteral : sgpr, kLiteral, kNoOperand});
    if (info_.has_trait(Trait::literal_source0)) read_literal();
  }

  void decode_scalar_memory() {
    const FieldLayout::ScalarMemory& fields = layout_.scalar;
    MemoryOperands& memory = in_.memory;
    assign_memory_data(read_operand(6, 7), read_operand(6, 7), is_set(fields.coherence));
    if (info_.lowering != Lowering::scalar_memory) return;
    memory.base = 2 * read_bits(0, 6);
    memory.scope = is_set(fields.coherence) ? Scope::device : Scope::workgroup;
    const bool has_both = fields.immediate_enable.count == 0;
    if (has_both || is_set(fields.immediate_enable)) memory.offset = read_field(fields.offset);
    if (has_both || is_set(fields.soffset_enable)) {
      memory.scalar_offset = read_optional_scalar(57);
    } else if (!is_set(fields.immediate_enable)) {
      memory.scalar_offset = read_bits(32, 7);
    }
  }

  void assign_mask_destination(Operand destination) {
    if (!info_.has_trait(Trait::mask_result)) return;
    const bool is_cmpx = info_.implicit_writes.has_flag(SpecialRegister::exec);
    in_.mask_destination =
        is_cmpx && target_.has_feature(Feature::cmpx_writes_only_exec) ? kExec : destination;
  }

  void decode_short_vector() {
    std::array<Operand, 3> sources = {read_operand(0, 9), make_vgpr(read_bits(9, 8)), kVcc};
    assign_mask_destination(kVcc);
    in_.preserves_other_half = target_.has_feature(Feature::preserves_high_half);
    if (sources[0] == kSdwa && target_.has_feature(Feature::sdwa)) {
      decode_sdwa(sources);
    } else {
      decode_dpp(sources[0]);
    }
    assign_operands(read_vector_destination(17), sources);
    read_literal();
    if (!target_.has_feature(Feature::true16) || info_.lowering == Lowering::packed) return;
    for (uint32_t i = 0; i < 3; ++i) move_half_select(in_.sources[i], info_.sources[i], i);
    move_half_select(in_.destination, info_.result, kResultIndex);
  }

  // Moves the half select from bit 7 of a VGPR number to op_sel, where VOP3 has it.
  void move_half_select(Operand& operand, Type type, uint32_t index) {
    if (!is_16_bit(type) || !is_vector(operand)) return;
    in_.op_sel |= extract_bits(operand, 7, 1) << index;
    operand &= ~0x80;
  }

  void decode_sdwa(std::array<Operand, 3>& sources) {
    ++in_.dword_count;
    const bool has_scalars = target_.has_feature(Feature::sdwa_scalar_operands);
    sources[0] = has_scalars && read_flag(55) ? read_bits(32, 8) : make_vgpr(read_bits(32, 8));
    if (has_scalars && read_flag(63)) sources[1] = read_bits(9, 8);
    const auto read_pair = [&](uint32_t first) -> uint8_t {
      return read_bits(first, 1) | read_bits(first + 8, 1) << 1;
    };
    in_.neg = read_pair(52);
    in_.abs = read_pair(53);
    Sdwa& sdwa = in_.sdwa.emplace();
    sdwa.source_select[0] = read_bits(48, 3);
    sdwa.source_select[1] = read_bits(56, 3);
    sdwa.sign_extend = read_pair(51);
    if (in_.encoding == Encoding::vopc) {
      if (has_scalars && read_flag(47)) assign_mask_destination(read_bits(40, 7));
      return;
    }
    sdwa.result_select = read_bits(40, 3);
    sdwa.unused_bits = static_cast<Sdwa::UnusedBits>(read_bits(43, 2));
    in_.clamp = read_flag(45);
    in_.omod = read_bits(46, 2);
  }

  void decode_dpp(Operand& source) {
    const Operand code = source;
    const bool is_dpp8 =
        target_.has_feature(Feature::dpp8) && (code == kDpp8 || code == kDpp8FetchInactive);
    if (code != kDpp16 && !is_dpp8) return;
    const uint32_t start = 32 * in_.dword_count++;
    source = make_vgpr(read_bits(start, 8));
    Dpp& dpp = in_.dpp.emplace(Dpp{read_bits(start + 8, is_dpp8 ? 24 : 9), is_dpp8});
    dpp.fetch_inactive = is_dpp8 ? code == kDpp8FetchInactive : read_flag(start + 18);
    if (is_dpp8) return;
    dpp.zero_if_invalid = read_flag(start + 19);
    dpp.bank_mask = read_bits(start + 24, 4);
    dpp.row_mask = read_bits(start + 28, 4);
    if (start > 32) return;
    in_.neg = read_bits(52, 1) | read_bits(54, 1) << 1;
    in_.abs = read_bits(53, 1) | read_bits(55, 1) << 1;
  }

  // What VOP3 and VOP3P share.
  void decode_long_operands() {
    std::array<Operand, 3> sources = {read_operand(32, 9), read_operand(41, 9),
                                      read_operand(50, 9)};
    if (target_.has_feature(Feature::vop3_dpp)) decode_dpp(sources[0]);
    in_.neg = read_bits(61, 3);
    in_.clamp = read_flag(15);
    assign_operands(read_vector_destination(0), sources);
    if (target_.has_feature(Feature::vop3_literal)) read_literal();
  }

  void decode_vop3() {
    in_.omod = read_bits(59, 2);
    if (info_.has_trait(Trait::mask_result) && info_.has_result()) {
      assign_mask_destination(read_operand(8, 7));
    } else {
      assign_mask_destination(read_operand(0, 8));
      in_.abs = read_bits(8, 3);
      if (target_.has_feature(Feature::vop3_op_sel)) in_.op_sel = read_bits(11, 4);
    }
    decode_long_operands();
    if (info_.has_trait(Trait::truth_table))
      in_.immediate = std::exchange(in_.neg, 0) | std::exchange(in_.abs, 0) << 3 |
                      std::exchange(in_.omod, 0) << 6;
    in_.preserves_other_half =
        target_.has_feature(Feature::preserves_high_half) ||
        (target_.has_feature(Feature::vop3_op_sel) && info_.has_trait(Trait::preserves_high_half));
  }

  void decode_vop3p() {
    decode_long_operands();
    if (info_.lowering == Lowering::matrix && !info_.matrix.is_wmma) return decode_mfma();
    in_.neg_hi = read_bits(8, 3);
    in_.op_sel = read_bits(11, 3);
    in_.op_sel_hi = read_bits(59, 2) | read_bits(14, 1) << 2;
    in_.preserves_other_half = true;
  }

  void decode_mfma() {
    const bool sums_in_agprs =
        std::exchange(in_.clamp, false) || !target_.has_feature(Feature::unified_register_file);
    in_.destination = select_register_file(in_.destination, sums_in_agprs);
    in_.sources = {select_register_file(in_.sources[0], read_flag(59)),
                   select_register_file(in_.sources[1], read_flag(60)),
                   select_register_file(in_.sources[2], sums_in_agprs)};
    // The FP64 forms ignore CBSZ and ABID, and where they permit neg it has BLGP's bits.
    if (!info_.modifiers.has_flag(Modifier::neg0)) in_.blgp = std::exchange(in_.neg, 0);
    if (info_.result == Type::f64) return;
    in_.cbsz = read_bits(8, 3);
    in_.abid = read_bits(11, 4);
  }

  void decode_dual(uint32_t start, Operand destination) {
    assign_operands(destination,
                    {read_operand(start, 9), make_vgpr(read_bits(start + 9, 8)), kVcc});
    read_literal();
  }

  // A compare-and-swap has its comparand in the registers after its data.
  void assign_memory_data(Operand destination, Operand data, bool returns) {
    const bool has_result = !in_.memory.to_lds && (returns || !info_.has_trait(Trait::atomic));
    assign_operands(
        has_result ? destination : kNoOperand,
        {data, static_cast<Operand>(data + get_dword_count(info_.sources[0])), kNoOperand});
  }

  void decode_data_share() {
    constexpr uint32_t kAgprFlag = 25;
    std::array<Operand, 3> data = {read_data_register({40, 8}, kAgprFlag),
                                   read_data_register({48, 8}, kAgprFlag), kNoOperand};
    if (info_.has_trait(Trait::comparand_first)) std::swap(data[0], data[1]);
    const Operand address = make_vgpr(read_bits(32, 8));
    // Instructions that access no memory by lane have their data in the address field.
    const bool has_address =
        info_.lowering == Lowering::vector_memory ||
        (info_.lowering == Lowering::cross_lane && in_.opcode != Opcode::ds_swizzle_b32);
    if (!has_address) data[0] = address;
    if (has_address && !info_.has_trait(Trait::adds_lane_id)) in_.memory.address = address;
    const bool has_result = info_.has_trait(Trait::returns) || !info_.has_trait(Trait::atomic);
    assign_operands(has_result ? read_data_register({56, 8}, kAgprFlag) : kNoOperand, data);
    in_.memory.offset = read_bits(0, 16);
    in_.memory.gds = is_set(layout_.gds);
  }

  Scope read_scope(const FieldLayout::CachePolicy& policy) const {
    const bool low = is_set(policy.scope_low), high = is_set(policy.scope_high),
               is_atomic = info_.has_trait(Trait::atomic);
    if (target_.has_feature(is_atomic ? Feature::atomic_scope_bits : Feature::scope_bits))
      return !high ? Scope::workgroup : low ? Scope::system : Scope::device;
    return high ? Scope::system : low || is_atomic ? Scope::device : Scope::workgroup;
  }

  void decode_flat() {
    constexpr uint32_t kAgprFlag = 55;
    const FieldLayout::Flat& fields = layout_.flat;
    MemoryOperands& memory = in_.memory;
    memory.scope = read_scope(fields.policy);
    if (info_.lowering != Lowering::vector_memory) return;
    const bool is_flat = in_.encoding == Encoding::flat,
               is_architected = target_.has_feature(Feature::architected_scratch);
    memory.offset = read_field(is_flat ? fields.flat_offset : fields.segment_offset);
    if (!is_flat) memory.base = read_optional_scalar(fields.base.lowest);
    memory.to_lds =
        info_.has_trait(Trait::loads_to_lds) || (!is_architected && is_set(fields.to_lds));
    assign_memory_data(read_data_register(fields.destination, kAgprFlag),
                       read_data_register(fields.data, kAgprFlag), is_set(fields.policy.returns));
    const bool has_address =
        in_.encoding != Encoding::scratch ? !info_.has_trait(Trait::adds_lane_id)
        : is_architected                  ? is_set(fields.scratch_address_enable)
                                          : read_field(fields.base) == fields.scratch_address_base;
    if (has_address) memory.address = make_vgpr(read_field(fields.address));
  }

  void decode_buffer() {
    constexpr uint32_t kAgprFlag = 55;
    const FieldLayout::Buffer& fields = layout_.buffer;
    MemoryOperands& memory = in_.memory;
    memory.scope = read_scope(fields.policy);
    if (info_.lowering == Lowering::texture) decode_buffer_format(fields);
    if (info_.lowering != Lowering::vector_memory && info_.lowering != Lowering::texture) return;
    Operand next_address = make_vgpr(read_field(fields.address));
    if (is_set(fields.index_enable)) memory.index = next_address++;
    if (is_set(fields.offset_enable)) memory.address = next_address;
    memory.base = fields.descriptor_scale * read_field(fields.descriptor);
    memory.scalar_offset = read_operand(fields.scalar_offset.lowest, fields.scalar_offset.count);
    memory.offset = read_field(fields.offset);
    memory.to_lds = in_.encoding == Encoding::buffer && is_set(fields.to_lds);
    memory.tfe = !target_.has_feature(Feature::unified_register_file) && is_set(fields.tfe);
    const Operand data = read_data_register(fields.data, kAgprFlag);
    assign_memory_data(data, data, is_set(fields.policy.returns));
  }

  void decode_buffer_format(const FieldLayout::Buffer& fields) {
    const bool is_typed = info_.has_trait(Trait::typed_buffer);
    if (is_typed) in_.texture.format = read_field(fields.format);
    in_.texture.d16 = info_.has_trait(Trait::d16) || (is_typed && is_set(fields.typed_d16));
    in_.texture.component_mask =
        (1 << get_dword_count(info_.has_result() ? info_.result : info_.sources[0])) - 1;
  }

  void decode_image(const FieldLayout::Image& fields) {
    const uint32_t extra_dwords = read_field(fields.extra_dwords);
    in_.dword_count += extra_dwords;
    if (info_.lowering != Lowering::texture) return;
    // With a unified register file, the TFE bit selects the accumulation registers.
    const Operand data = read_data_register(fields.data, fields.tfe.lowest);
    assign_operands(data, {data, kNoOperand, kNoOperand});
    in_.memory.base = fields.descriptor_scale * read_field(fields.resource);
    in_.memory.tfe = (!target_.has_feature(Feature::unified_register_file) && is_set(fields.tfe)) ||
                     is_set(fields.lwe);
    TextureOperands& texture = in_.texture;
    texture = {.component_mask = static_cast<uint8_t>(read_field(fields.component_mask)),
               .is_unnormalized = is_set(fields.unnormalized),
               .d16 = is_set(fields.d16),
               .a16 = is_set(fields.a16),
               .r128 = is_set(fields.r128)};
    if (fields.dimension.count != 0)
      texture.dimension = static_cast<ImageDimension>(read_field(fields.dimension));
    if (info_.operation >= Operation::image_sample)
      texture.sampler = fields.descriptor_scale * read_field(fields.sampler);
    // The addresses after the last field's are in consecutive registers.
    const uint32_t field_count = fields.address_field_count + 4 * extra_dwords;
    const uint32_t second_field = fields.address_field_count == 1 ? 64 : fields.address.lowest + 8;
    texture.addresses[0] = make_vgpr(read_field(fields.address));
    for (uint32_t i = 1; i < texture.addresses.size(); ++i)
      texture.addresses[i] = i < field_count ? make_vgpr(read_bits(second_field + 8 * (i - 1), 8))
                                             : texture.addresses[i - 1] + 1;
  }

  const Target& target_;
  const FieldLayout& layout_;
  const InstructionWords& words_;
  Instruction& in_;
  const OpcodeInfo& info_;
};

std::optional<Instruction> identify_opcode(const Target& target, const Format& format,
                                           uint32_t number) {
  return find_opcode(target, format.encoding, number).transform([&](Opcode opcode) {
    return Instruction{opcode, format.encoding, format.dword_count};
  });
}

}  // namespace

std::optional<DecodedInstruction> decode_instruction(const Target& target,
                                                     const InstructionWords& words) {
  const Format* format = find_format(target, words[0]);
  if (format == nullptr) return std::nullopt;
  const bool is_dual = format->encoding == Encoding::vopd;
  auto first = identify_opcode(
      target, *format, is_dual ? extract_bits(words[0], 22, 4) : format->extract_opcode(words[0]));
  if (!first) return std::nullopt;
  Decoder(target, words, *first).decode_operands();
  if (!is_dual) return DecodedInstruction{*first};

  auto second = identify_opcode(target, *format, format->extract_opcode(words[0]));
  if (!second) return std::nullopt;
  Decoder(target, words, *second).decode_second_of_dual();
  first->dword_count = std::max(first->dword_count, second->dword_count);
  return DecodedInstruction{*first, second};
}

}  // namespace kfdsim::isa
