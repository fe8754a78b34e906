// Lowers MFMA and WMMA.
#include <format>

#include "sim/compute/ir/matrix_layout.h"
#include "sim/compute/translate/lowerings.h"

namespace kfdsim::sim {
namespace {

static_assert(sizeof(MatrixLayout) <= kVgprBytes, "the layout is stored as one constant");

class MatrixLowering {
 public:
  MatrixLowering(Emitter& e, const Instruction& in)
      : e_(e),
        in_(in),
        info_(in.get_info()),
        geometry_(e.config.target, info_, e.config.lane_count),
        flushes_always_(e.has_feature(Feature::flushes_16_bit_products) &&
                        is_16_bit(info_.sources[0])) {
    if (geometry_.factor_element_count > MatrixLayout::kMaxFactorElements)
      throw UnsupportedFeature{
          std::format("a factor of {} elements in each lane", geometry_.factor_element_count)};
  }

  void lower_instruction() {
    MatrixLayout layout{geometry_, get_element_type(0), get_element_type(1), in_.clamp,
                        flushes_always_};
    info_.matrix.is_wmma ? lay_out_wmma(layout) : lay_out_mfma(layout);
    e_.active_mask = kAllLanesOffset;
    const OperandOffset a = read_factor(0), b = read_factor(1), c = read_addend(),
                        destination = get_vgpr_offset(in_.destination);
    // A 16-bit C has been widened into temporaries, which then take D.
    const bool is_narrow = is_16_bit(info_.result);
    const OperandOffset result = !is_narrow ? destination
                                 : is_constant(c)
                                     ? e_.allocate_vectors(geometry_.result_element_count)
                                     : c;
    e_.emit_op(info_.operation,
               {.matrix = {result, a, b, c, e_.add_constant_bytes(&layout, sizeof layout)}},
               is_narrow ? Type::f32 : info_.result);
    for (uint32_t i = 0; is_narrow && i < geometry_.result_element_count; ++i) {
      e_.run_in_temporary_scope([&] {
        const OperandOffset element = result + i * kVgprBytes;
        const auto [index, range] = locate_narrow_element(i);
        e_.store_field(e_.emit_value(info_.result == Type::f16 ? Operation::narrow_f16
                                                               : Operation::narrow_bf16,
                                     {element}),
                       range, destination + index * kVgprBytes);
      });
    }
  }

 private:
  Type get_element_type(uint32_t index) const {
    const Type type = info_.sources[index];
    if (info_.has_trait(Trait::signedness_in_neg) && !test_bit(in_.neg, index))
      return type == Type::i8 ? Type::u8 : Type::u4;
    if (!e_.has_feature(Feature::ocp_float8)) return type;
    return type == Type::fp8 ? Type::ocp_fp8 : type == Type::bf8 ? Type::ocp_bf8 : type;
  }

  void lay_out_mfma(MatrixLayout& layout) const {
    const uint32_t size = info_.matrix.size, runs_per_register = kMaxLanes / size;
    // Consecutive rows fill `height` registers, and then continue in the next lanes.
    const uint32_t height = info_.result == Type::f64 ? 1 : 4;
    const bool is_transposed = info_.result == Type::f64 && size == 4;
    for (uint32_t index = 0; index < geometry_.result_element_count * runs_per_register; ++index) {
      const uint32_t element = index / runs_per_register, run = index % runs_per_register;
      const uint32_t position =
          element % height + height * (run + runs_per_register * (element / height));
      const uint32_t row = is_transposed ? position / size : position % size,
                     block = is_transposed ? position % size : position / size;
      const uint32_t a_block =
          (block >> in_.cbsz << in_.cbsz) + extract_bits(in_.abid, 0, in_.cbsz);
      layout.runs[index] = {static_cast<uint8_t>(row + size * a_block),
                            static_cast<uint8_t>(size * block)};
    }
  }

  void lay_out_wmma(MatrixLayout& layout) const {
    const uint32_t runs_per_register = e_.config.lane_count / 16;
    for (uint32_t index = 0; index < 16; ++index) {
      const uint32_t element = index / runs_per_register, run = index % runs_per_register;
      const uint32_t row = e_.has_feature(Feature::replicated_wmma_factors)
                               ? index
                               : element + run % 2 * 8 + run / 2 * 4;
      layout.runs[index] = {static_cast<uint8_t>(row), 0};
    }
  }

  // Returns `count` consecutive temporaries, each computed from its index.
  OperandOffset compute_registers(uint32_t count,
                                  const std::function<OperandOffset(uint32_t)>& compute) {
    const OperandOffset first = e_.allocate_vectors(count);
    for (uint32_t i = 0; i < count; ++i)
      e_.run_in_temporary_scope([&] { e_.store_vector({compute(i)}, first + i * kVgprBytes); });
    return first;
  }

  uint32_t get_blgp_source_lane(uint32_t lane) const {
    switch (in_.blgp) {
      case 1: return lane % 32;
      case 2: return lane | 32;
      case 3: return (lane + 16) % 64;
      default: return lane % 16 + 16 * (in_.blgp - 4);
    }
  }

  OperandOffset read_factor(uint32_t index) {
    const Type type = info_.sources[index];
    const OperandOffset first = get_vgpr_offset(in_.sources[index]);
    const bool is_permuted = index == 1 && in_.blgp != 0;
    const bool flushes =
        flushes_always_ || (type == Type::f32 && !test_bit(e_.mode, mode::kDenormalShift));
    const uint32_t signs = info_.has_trait(Trait::signedness_in_neg)
                               ? 0
                               : extract_bits(in_.neg, index, 1) << (is_16_bit(type) ? 15 : 31) |
                                     extract_bits(in_.neg_hi, index, 1) << 31;
    if (!is_permuted && !flushes && signs == 0) return first;
    const OperandOffset source_lanes =
        is_permuted ? e_.add_lane_table([&](uint32_t lane) { return get_blgp_source_lane(lane); })
                    : kNoRegister;
    return compute_registers(geometry_.factor_register_count, [&](uint32_t i) {
      OperandOffset value = first + i * kVgprBytes;
      if (is_permuted)
        value = e_.emit_shuffle(
            {.values = value, .source_lanes = source_lanes, .readable_mask = kAllLanesOffset});
      if (flushes)
        value = flush_denormals(e_, {value},
                                type == Type::f16    ? Type::f16x2
                                : type == Type::bf16 ? Type::bf16x2
                                                     : type)
                    .low;
      return e_.emit_sign_change(value, 0, type == Type::f64 && i == 0 ? 0 : signs);
    });
  }

  // The register and bits of a 16-bit element of C or D: gfx11 has one in a register, gfx12 two.
  std::pair<uint32_t, BitRange> locate_narrow_element(uint32_t index) const {
    if (e_.has_feature(Feature::replicated_wmma_factors))
      return {index, {16 * extract_bits(in_.op_sel, 2, 1), 16}};
    return {index / 2, {16 * (index % 2), 16}};
  }

  // A constant C is returned as one element, unless it is modified or has 64 bits.
  OperandOffset read_addend() {
    const Type type = info_.result;
    const bool is_register = isa::is_vector(in_.sources[2]), is_wide = type == Type::f64;
    const uint32_t sign = type == Type::i32 ? 0 : 0x80000000;
    const uint32_t cleared = test_bit(in_.neg_hi, 2) ? sign : 0,
                   inverted = test_bit(in_.neg, 2) ? sign : 0;
    const VectorOperand value =
        e_.get_vector_source(in_, in_.sources[2], is_wide ? Type::f64 : Type::f32);
    const bool is_usable = is_register ? !is_16_bit(type) : is_constant(value.low) && !is_wide;
    if (is_usable && (cleared | inverted) == 0) return value.low;
    return compute_registers(geometry_.result_element_count * (is_wide ? 2 : 1), [&](uint32_t i) {
      const bool is_high_dword = is_wide && i % 2 == 1;
      OperandOffset element = is_register     ? value.low + i * kVgprBytes
                              : is_high_dword ? value.high
                                              : value.low;
      if (is_register && is_16_bit(type)) {
        const auto [index, range] = locate_narrow_element(i);
        element = e_.emit_value(type == Type::f16 ? Operation::widen_f16 : Operation::widen_bf16,
                                {value.low + index * kVgprBytes}, range.lowest);
      }
      return is_wide && !is_high_dword ? element : e_.emit_sign_change(element, cleared, inverted);
    });
  }

  Emitter& e_;
  const Instruction& in_;
  const isa::OpcodeInfo& info_;
  const isa::MatrixGeometry geometry_;
  const bool flushes_always_;
};

}  // namespace

void lower_matrix(Emitter& e, const Instruction& in) { MatrixLowering(e, in).lower_instruction(); }

}  // namespace kfdsim::sim
