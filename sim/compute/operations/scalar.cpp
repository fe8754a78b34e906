// The scalar unit's integer arithmetic. Its floats are lane 0 of the vector operations.
#include "sim/compute/operations/integers.h"

namespace kfdsim::sim {
namespace {

using namespace integers;

template <auto kFunction, typename Result, typename... Sources>
struct ScalarExecutor {
  template <typename T>
  static T read_source(Wave& wave, const MicroOp& op, size_t index) {
    if constexpr (std::is_same_v<T, Flag>) {
      return {wave.get_scc()};
    } else {
      return wave.read_scalar<T>(op.alu.sources[index].low);
    }
  }

  [[gnu::flatten]] static void execute_op(Wave& wave, const MicroOp& op) {
    const Result result = [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return kFunction(read_source<Sources>(wave, op, kIndex)...);
    }(std::index_sequence_for<Sources...>());
    if constexpr (std::is_same_v<Result, bool>) {
      wave.get_scc() = result;
    } else if constexpr (kHasFlag<Result>) {
      wave.write_scalar(op.alu.result.low, result.value);
      wave.get_scc() = result.flag;
    } else {
      wave.write_scalar(op.alu.result.low, result);
    }
    KFDSIM_JUMP_TO(wave, op.get_next());
  }
};
using Definer = OperationDefiner<ScalarExecutor>;

template <typename T>
Flagged<T> make_flagged(T value, bool flag) {
  return {value, flag};
}

// Most scalar instructions set SCC to whether their result is not zero.
template <typename T>
Flagged<T> flag_if_nonzero(T value) {
  return {value, value != 0};
}

template <typename T>
Flagged<T> extract_controlled_field(T a, u32 control) {
  const u32 width = extract_bits(control, 16, 7);
  return flag_if_nonzero(width >= kBits<T> ? shift_right(a, control)
                                           : extract_field(a, control, width));
}

template <u32 kShift>
Flagged<u32> add_shifted_value(u32 a, u32 b) {
  const u64 total = (u64{a} << kShift) + b;
  return {static_cast<u32>(total), total >> 32 != 0};
}

// A bit for each group of four that has any set, `stride` bits apart and repeated as `pattern`.
template <typename T>
T reduce_quads(T a, u32 stride, T pattern) {
  T result = 0;
  for (u32 quad = 0; quad < kBits<T> / 4; ++quad) {
    if ((a >> 4 * quad & 0xf) != 0) result |= pattern << stride * quad;
  }
  return result;
}

template <typename T>
void add_scalar_bit_operations(const Definer& t) {
  using enum Operation;
  using Signed = std::make_signed_t<T>;
  t.define_op<copy_value<T>>(s_mov);
  t.define_op<[](T a, T b, Flag scc) { return scc.set ? a : b; }>(s_cselect);
  t.define_op<[](T a) { return flag_if_nonzero<T>(~a); }>(s_not);
  t.define_op<[](T a, T b) { return flag_if_nonzero(a & b); }>(s_and);
  t.define_op<[](T a, T b) { return flag_if_nonzero(a | b); }>(s_or);
  t.define_op<[](T a, T b) { return flag_if_nonzero(a ^ b); }>(s_xor);
  t.define_op<[](T a, T b) { return flag_if_nonzero(~a & b); }>(s_andn1);
  t.define_op<[](T a, T b) { return flag_if_nonzero(a & ~b); }>(s_andn2);
  t.define_op<[](T a, T b) { return flag_if_nonzero(~a | b); }>(s_orn1);
  t.define_op<[](T a, T b) { return flag_if_nonzero(a | ~b); }>(s_orn2);
  t.define_op<[](T a, T b) { return flag_if_nonzero(~(a & b)); }>(s_nand);
  t.define_op<[](T a, T b) { return flag_if_nonzero(~(a | b)); }>(s_nor);
  t.define_op<[](T a, T b) { return flag_if_nonzero(~(a ^ b)); }>(s_xnor);
  t.define_op<[](T a, u32 b) { return flag_if_nonzero(shift_left(a, b)); }>(s_lshl);
  t.define_op<[](T a, u32 b) { return flag_if_nonzero(shift_right(a, b)); }>(s_lshr);
  t.define_op<[](Signed a, u32 b) { return flag_if_nonzero(shift_right(a, b)); }>(s_ashr);
  t.define_op<make_bit_mask<T>>(s_bfm);
  t.define_op<extract_controlled_field<T>>(s_bfe);
  t.define_op<extract_controlled_field<Signed>>(s_bfe);
  t.define_op<reverse_bits<T>>(s_brev);
  t.define_op<[](T a) { return flag_if_nonzero<u32>(std::popcount(a)); }>(s_bcnt1);
  t.define_op<[](T a) { return flag_if_nonzero<u32>(std::popcount<T>(~a)); }>(s_bcnt0);
  t.define_op<find_lowest_one<T>>(s_ff1);
  t.define_op<[](T a) { return find_lowest_one<T>(~a); }>(s_ff0);
  t.define_op<count_leading_zeros<T>>(s_flbit);
  t.define_op<count_leading_signs<Signed>>(s_flbit);
  t.define_op<[](u32 n, T old) { return old | shift_left(T{1}, n); }>(s_bitset1);
  t.define_op<[](u32 n, T old) { return old & ~shift_left(T{1}, n); }>(s_bitset0);
  t.define_op<[](T a, u32 n) { return (shift_right(a, n) & 1) != 0; }>(s_bitcmp1);
  t.define_op<[](T a, u32 n) { return (shift_right(a, n) & 1) == 0; }>(s_bitcmp0);
  t.define_op<[](T a) { return flag_if_nonzero(reduce_quads<T>(a, 4, 0xf)); }>(s_wqm);
  t.define_op<[](T a) { return flag_if_nonzero(reduce_quads<T>(a, 1, 1)); }>(s_quadmask);
  t.define_op<is_equal<T>>(s_cmp_eq);
  t.define_op<is_not_equal<T>>(s_cmp_lg);
  t.define_op<[](T a) -> u64 { return a == 0; }>(s_is_zero);
}

template <typename T>
void add_scalar_ordering_operations(const Definer& t) {
  using enum Operation;
  t.define_op<[](T a, T b) { return make_flagged(select_min(a, b), is_less(a, b)); }>(s_min);
  t.define_op<[](T a, T b) { return make_flagged(select_max(a, b), is_greater(a, b)); }>(s_max);
  t.define_op<multiply_high<T>>(s_mul_hi);
  t.define_op<is_less<T>>(s_cmp_lt);
  t.define_op<is_less_or_equal<T>>(s_cmp_le);
  t.define_op<is_greater<T>>(s_cmp_gt);
  t.define_op<is_greater_or_equal<T>>(s_cmp_ge);
}

Flagged<i32> get_absolute_value(i32 a) {
  return flag_if_nonzero<i32>(a < 0 ? -static_cast<u32>(a) : a);
}

u64 replicate_bits(u32 a) {
  u64 result = 0;
  for_each_lane(a, [&](u32 position) { result |= u64{3} << 2 * position; });
  return result;
}

}  // namespace

void add_scalar_operations(OperationTable& table) {
  using enum Operation;
  const Definer t{table};
  add_scalar_bit_operations<u32>(t);
  add_scalar_bit_operations<u64>(t);
  add_scalar_ordering_operations<u32>(t);
  add_scalar_ordering_operations<i32>(t);
  t.define_op<is_equal<i32>>(s_cmp_eq);
  t.define_op<is_not_equal<i32>>(s_cmp_lg);
  t.define_op<add_with_carry>(s_add);
  t.define_op<subtract_with_borrow>(s_sub);
  t.define_op<add_with_carry_in>(s_addc);
  t.define_op<subtract_with_borrow_in>(s_subb);
  t.define_op<add_with_overflow>(s_add);
  t.define_op<subtract_with_overflow>(s_sub);
  t.define_op<[](i32 a, i32 b) -> i32 { return multiply_values<u32>(a, b); }>(s_mul);
  t.define_op<[](u32 a, u32 width) { return extract_field(a, 0, width); }>(s_extract_low_bits);
  t.define_op<[](i32 a, u32 width) { return extract_field(a, 0, width); }>(s_extract_low_bits);
  t.define_op<add_values<u64>>(s_add);
  t.define_op<subtract_values<u64>>(s_sub);
  t.define_op<multiply_values<u64>>(s_mul);
  t.define_op<add_shifted_value<1>>(s_lshl1_add);
  t.define_op<add_shifted_value<2>>(s_lshl2_add);
  t.define_op<add_shifted_value<3>>(s_lshl3_add);
  t.define_op<add_shifted_value<4>>(s_lshl4_add);
  t.define_op<get_absolute_value>(s_abs);
  t.define_op<[](i32 a, i32 b) { return get_absolute_value(subtract_values<u32>(a, b)); }>(
      s_absdiff);
  t.define_op<[](i32 a) { return extract_field(a, 0, 8); }>(s_sext_i8);
  t.define_op<[](i32 a) { return extract_field(a, 0, 16); }>(s_sext_i16);
  t.define_op<pack_halves>(s_pack_ll);
  t.define_op<[](u32 a, u32 b) { return pack_halves(a, b >> 16); }>(s_pack_lh);
  t.define_op<[](u32 a, u32 b) { return pack_halves(a >> 16, b); }>(s_pack_hl);
  t.define_op<[](u32 a, u32 b) { return pack_halves(a >> 16, b >> 16); }>(s_pack_hh);
  t.define_op<replicate_bits>(s_bitreplicate);
}

}  // namespace kfdsim::sim
