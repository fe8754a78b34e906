// The vector unit's integer arithmetic. The 16-bit and packed instructions use it too.
#include "sim/compute/operations/lanes/lanes.h"

namespace kfdsim::sim::KFDSIM_VECTORS {
namespace {

using namespace integers;

template <auto kFunction, typename T>
auto call_with_swapped_operands(u32 a, T b) {
  return kFunction(b, a);
}

template <typename T>
T extend_24_bits(T a) {
  return static_cast<T>(static_cast<u32>(a) << 8) >> 8;
}

template <typename T>
T saturate_integer(i64 a) {
  return clamp_value<i64>(a, std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
}

Flagged<u32> saturate_on_carry(Flagged<u32> a) { return {a.value | -a.flag, a.flag}; }
Flagged<u32> saturate_on_borrow(Flagged<u32> a) { return {a.value & (a.flag - 1), a.flag}; }

u32 get_distance(u32 a, u32 b) { return a < b ? b - a : a - b; }

// Calls `term` on each pair of `kWidth`-bit fields, and adds the results to `total`.
template <u32 kWidth, typename A, typename B, typename Total, typename Term>
Total sum_over_fields(A a, B b, Total total, Term term) {
#pragma GCC unroll 8
  for (u32 offset = 0; offset < 32; offset += kWidth) {
    total += term(extract_field(a, offset, kWidth), extract_field(b, offset, kWidth));
  }
  return total;
}

// T says whether the fields are signed.
template <u32 kWidth, typename T>
T compute_dot(u32 a, u32 b, T c) {
  return sum_over_fields<kWidth, T, T, u32>(a, b, c, multiply_values<u32>);
}

template <u32 kWidth, typename T>
T compute_saturated_dot(u32 a, u32 b, T c) {
  return saturate_integer<T>(sum_over_fields<kWidth, T, T>(a, b, i64{c}, multiply_values<i64>));
}

template <u32 kWidth>
u32 sum_distances(u32 a, u32 b, u32 c) {
  return sum_over_fields<kWidth>(a, b, c, get_distance);
}

u32 sum_masked_distances(u32 a, u32 b, u32 c) {
  return sum_over_fields<8>(a, b, c, [](u32 x, u32 y) { return y == 0 ? 0 : get_distance(x, y); });
}

template <auto kSum>
u64 sum_four_windows(u64 a, u32 b, u64 c) {
  u64 result = 0;
  for (u32 i = 0; i < 4; ++i)
    result |= u64{kSum(a >> 8 * i, b, extract_bits(c, 16 * i, 16)) & 0xffff} << 16 * i;
  return result;
}

u32 align_bits(u32 high, u32 low, u32 count) {
  return shift_right(low, count) | shift_left(high << 1, ~count);
}

u32 permute_bytes(u32 high, u32 low, u32 selectors) {
  u32 result = 0;
#pragma GCC unroll 4
  for (u32 offset = 0; offset < 32; offset += 8) {
    const u32 selector = selectors >> offset & 0xff;
    const u32 byte = ((selector & 4) == 0 ? low : high) >> 8 * (selector & 3);
    const u32 sign = -(((selector & 2) == 0 ? low : high) >> (15 + 16 * (selector & 1)) & 1);
    result |= ((selector < 8     ? byte
                : selector < 12  ? sign
                : selector == 12 ? 0
                                 : 0xff) &
               0xff)
              << offset;
  }
  return result;
}

u32 select_bits(u32 mask, u32 a, u32 b) { return (mask & a) | (~mask & b); }

u32 apply_truth_table(u32 a, u32 b, u32 c, Immediate table) {
  const auto by_c = [&](u32 row) {
    return select_bits(c, -(table.value >> (row + 1) & 1), -(table.value >> row & 1));
  };
  return select_bits(a, select_bits(b, by_c(6), by_c(4)), select_bits(b, by_c(2), by_c(0)));
}

// No vector unit before AVX-512 counts bits, so this does it by halves.
u32 count_bits(u32 a) {
  a -= a >> 1 & 0x55555555;
  a = (a & 0x33333333) + (a >> 2 & 0x33333333);
  a = (a + (a >> 4)) & 0x0f0f0f0f;
  a += a >> 8;
  return (a + (a >> 16)) & 63;
}

Flagged<Pair> add_pairs(Pair a, Pair b) {
  const Flagged<u32> low = add_with_carry(a.low, b.low),
                     high = add_with_carry_in(a.high, b.high, {low.flag});
  return {{low.value, high.value}, high.flag};
}

Pair shift_pair_left(u32 count, Pair a) {
  const u32 low = shift_left(a.low, count),
            high = shift_left(a.high, count) | shift_right(a.low >> 1, ~count);
  const u32 is_far = -(count >> 5 & 1);
  return {low & ~is_far, select_bits(is_far, low, high)};
}

// `Word` says what is shifted in.
template <typename Word, typename T>
T shift_pair_right(u32 count, T a) {
  const u32 high = shift_right<Word>(a.high, count), fill = static_cast<Word>(a.high) >> 31 >> 1;
  const u32 is_far = -(count >> 5 & 1);
  return {Pair{select_bits(is_far, high, align_bits(a.high, a.low, count)),
               select_bits(is_far, fill, high)}};
}

// The flag is bit 64 of the sum.
template <typename T, typename Wide>
Flagged<Wide> multiply_add_wide(T a, T b, Wide c) {
  const u32 high = multiply_high(a, b);
  const auto [total, carry] = add_pairs({multiply_values<u32>(a, b), high}, c);
  return {Wide{total}, std::is_signed_v<T> ? carry ^ (high ^ c.high) >> 31 : carry};
}

template <typename T>
void add_operations_for_signedness(const Definer& t) {
  using enum Operation;
  t.define_op<select_min<T>>(v_min);
  t.define_op<select_max<T>>(v_max);
  t.define_op<[](T a, T b, T c) { return select_min(select_min(a, b), c); }>(v_min3);
  t.define_op<[](T a, T b, T c) { return select_max(select_max(a, b), c); }>(v_max3);
  t.define_op<[](T a, T b, T c) { return clamp_value(c, select_min(a, b), select_max(a, b)); }>(
      v_med3);
  t.define_op<[](T a, T b, T c) { return select_max(select_min(a, b), c); }>(v_minmax);
  t.define_op<clamp_value<T>>(v_maxmin);
  t.define_op<extract_field<T>>(v_bfe);
  t.define_op<multiply_high<T>>(v_mul_hi);
  t.define_op<[](T a, T b) -> T {
    return multiply_values<u32>(extend_24_bits(a), extend_24_bits(b));
  }>(v_mul_24);
  t.define_op<[](T a, T b) {
    return saturate_integer<T>(i64{extend_24_bits(a)} * extend_24_bits(b));
  }>(v_mul_24, Variant::saturating);
  t.define_op<[](T a, T b) { return multiply_high(extend_24_bits(a), extend_24_bits(b)); }>(
      v_mul_hi_24);
  t.define_op<[](T a, T b, T c) -> T {
    return multiply_values<u32>(extend_24_bits(a), extend_24_bits(b)) + c;
  }>(v_mad_24);
  t.define_op<[](T a, T b, T c) {
    return saturate_integer<T>(i64{extend_24_bits(a)} * extend_24_bits(b) + c);
  }>(v_mad_24, Variant::saturating);
  t.define_op<[](T a, T b) -> T { return add_values<u32>(a, b); }>(v_add);
  t.define_op<[](T a, T b) -> T { return subtract_values<u32>(a, b); }>(v_sub);
  t.define_op<compute_dot<16, T>>(v_dot2_int);
  t.define_op<compute_dot<8, T>>(v_dot4_int);
  t.define_op<compute_dot<4, T>>(v_dot8_int);
  t.define_op<compute_saturated_dot<16, T>>(v_dot2_int, Variant::saturating);
  t.define_op<compute_saturated_dot<8, T>>(v_dot4_int, Variant::saturating);
  t.define_op<compute_saturated_dot<4, T>>(v_dot8_int, Variant::saturating);
}

// Bits 0 and 1 of the immediate say whether each factor is signed.
template <u32 kWidth>
i32 sum_mixed_sign_products(u32 a, u32 b, Immediate signs) {
  const auto value = [&](u32 field, u32 operand) {
    const u32 sign = (signs.value >> operand & 1) << (kWidth - 1);
    return (field ^ sign) - sign;
  };
  return sum_over_fields<kWidth>(a, b, 0U, [&](u32 x, u32 y) { return value(x, 0) * value(y, 1); });
}

template <u32 kWidth>
void add_mixed_sign_dot(const Definer& t, Operation operation) {
  t.define_op<[](u32 a, u32 b, i32 c, Immediate signs) -> i32 {
    return add_values<u32>(sum_mixed_sign_products<kWidth>(a, b, signs), c);
  }>(operation);
  t.define_op<[](u32 a, u32 b, i32 c, Immediate signs) {
    return saturate_integer<i32>(i64{sum_mixed_sign_products<kWidth>(a, b, signs)} + c);
  }>(operation, Variant::saturating);
}

void add_bit_operations(const Definer& t) {
  using enum Operation;
  t.define_op<copy_value<u32>>(v_mov);
  t.define_op<copy_value<Pair>>(v_mov);
  t.define_op<[](u32 a, u32 b, Flag flag) { return flag.set ? b : a; }>(v_cndmask);
  t.define_op<[](u32 a) { return ~a; }>(v_not);
  t.define_op<[](u32 a, u32 b) { return a & b; }>(v_and);
  t.define_op<[](u32 a, u32 b) { return a | b; }>(v_or);
  t.define_op<[](u32 a, u32 b) { return a ^ b; }>(v_xor);
  t.define_op<[](u32 a, u32 b) { return ~(a ^ b); }>(v_xnor);
  t.define_op<[](u32 a, u32 b, u32 c) { return (a & b) | c; }>(v_and_or);
  t.define_op<[](u32 a, u32 b, u32 c) { return a | b | c; }>(v_or3);
  t.define_op<[](u32 a, u32 b, u32 c) { return a ^ b ^ c; }>(v_xor3);
  t.define_op<apply_truth_table>(v_bitop3);
  t.define_op<select_bits>(v_bfi);
  t.define_op<make_bit_mask<u32>>(v_bfm);
  t.define_op<reverse_bits<u32>>(v_bfrev);
  t.define_op<[](u32 a, u32 b) { return count_bits(a) + b; }>(v_bcnt);
  t.define_op<[](u32 a, u32 b, u32 lower_lanes) { return count_bits(a & lower_lanes) + b; }>(
      count_lanes_below);
  t.define_op<count_leading_zeros<u32>>(v_ffbh);
  t.define_op<count_leading_signs<i32>>(v_ffbh);
  t.define_op<find_lowest_one<u32>>(v_ffbl);
  t.define_op<call_with_swapped_operands<shift_left<u32>, u32>>(v_lshlrev);
  t.define_op<call_with_swapped_operands<shift_right<u32>, u32>>(v_lshrrev);
  t.define_op<call_with_swapped_operands<shift_right<i32>, i32>>(v_ashrrev);
  t.define_op<shift_pair_left>(v_lshlrev);
  t.define_op<shift_pair_right<u32, Pair>>(v_lshrrev);
  t.define_op<shift_pair_right<i32, SignedPair>>(v_ashrrev);
  t.define_op<[](u32 a, u32 b, u32 c) { return shift_left(a, b) | c; }>(v_lshl_or);
  t.define_op<align_bits>(v_alignbit);
  t.define_op<[](u32 a, u32 b, u32 c) { return align_bits(a, b, 8 * c); }>(v_alignbyte);
  t.define_op<permute_bytes>(v_perm);
  t.define_op<[](u32 a) { return a << 1 ^ (a >> 31) * 197; }>(v_prng);
  t.define_op<[](u32 a, u32 old, u32 mask, Immediate offset) {
    return select_bits(mask, a << offset.value, old);
  }>(insert_field);
  t.define_op<pack_halves>(v_pack);
}

void add_additive_operations(const Definer& t) {
  using enum Operation;
  t.define_op<call_with_swapped_operands<subtract_values<u32>, u32>>(v_subrev);
  t.define_op<[](u32 a, u32 b) { return a + select_min(b, ~a); }>(v_add, Variant::saturating);
  t.define_op<[](u32 a, u32 b) { return a - select_min(a, b); }>(v_sub, Variant::saturating);
  t.define_op<[](u32 a, u32 b) { return b - select_min(a, b); }>(v_subrev, Variant::saturating);
  t.define_op<[](i32 a, i32 b) { return saturate_integer<i32>(i64{a} + b); }>(v_add,
                                                                              Variant::saturating);
  t.define_op<[](i32 a, i32 b) { return saturate_integer<i32>(i64{a} - b); }>(v_sub,
                                                                              Variant::saturating);
  t.define_op<add_with_carry>(v_add_co);
  t.define_op<subtract_with_borrow>(v_sub_co);
  t.define_op<call_with_swapped_operands<subtract_with_borrow, u32>>(v_subrev_co);
  t.define_op<[](u32 a, u32 b) { return saturate_on_carry(add_with_carry(a, b)); }>(
      v_add_co, Variant::saturating);
  t.define_op<[](u32 a, u32 b) { return saturate_on_borrow(subtract_with_borrow(a, b)); }>(
      v_sub_co, Variant::saturating);
  t.define_op<[](u32 a, u32 b) { return saturate_on_borrow(subtract_with_borrow(b, a)); }>(
      v_subrev_co, Variant::saturating);
  t.define_op<add_with_carry_in>(v_addc_co);
  t.define_op<[](u32 a, u32 b, Flag carry) {
    return saturate_on_carry(add_with_carry_in(a, b, carry));
  }>(v_addc_co, Variant::saturating);
  t.define_op<[](u32 a, u32 b, Flag borrow) {
    return saturate_on_borrow(subtract_with_borrow_in(a, b, borrow));
  }>(v_subb_co, Variant::saturating);
  t.define_op<[](u32 a, u32 b, Flag borrow) {
    return saturate_on_borrow(subtract_with_borrow_in(b, a, borrow));
  }>(v_subbrev_co, Variant::saturating);
  t.define_op<add_pairs>(v_add_co);
  t.define_op<subtract_with_borrow_in>(v_subb_co);
  t.define_op<[](u32 a, u32 b, Flag borrow) { return subtract_with_borrow_in(b, a, borrow); }>(
      v_subbrev_co);
  t.define_op<[](u32 a, u32 b, u32 c) { return a + b + c; }>(v_add3);
  t.define_op<[](u32 a, u32 b, u32 c) { return (a ^ b) + c; }>(v_xad);
  t.define_op<[](u32 a, u32 b, u32 c) { return shift_left(a, b) + c; }>(v_lshl_add);
  t.define_op<[](u32 a, u32 b, u32 c) { return shift_left(a + b, c); }>(v_add_lshl);
  t.define_op<[](Pair a, u32 b, Pair c) { return add_pairs(shift_pair_left(b & 7, a), c).value; }>(
      v_lshl_add);
  t.define_op<multiply_values<u32>>(v_mul_lo);
  t.define_op<multiply_add_wide<u32, Pair>>(v_mad_64);
  t.define_op<multiply_add_wide<i32, SignedPair>>(v_mad_64);
}

void add_media_operations(const Definer& t) {
  using enum Operation;
  t.define_op<sum_distances<8>>(v_sad_u8);
  t.define_op<sum_distances<16>>(v_sad_u16);
  t.define_op<[](u32 a, u32 b, u32 c) { return get_distance(a, b) + c; }>(v_sad);
  t.define_op<[](u32 a, u32 b, u32 c) { return (sum_distances<8>(a, b, 0) << 16) + c; }>(
      v_sad_hi_u8);
  t.define_op<sum_masked_distances>(v_msad_u8);
  t.define_op<sum_four_windows<sum_distances<8>>>(v_qsad);
  t.define_op<sum_four_windows<sum_masked_distances>>(v_mqsad);
  t.define_op<[](u32 a, u32 b, u32 c) {
    return (a >> 1 & 0x7f7f7f7f) + (b >> 1 & 0x7f7f7f7f) + (((a & b) | (c & (a | b))) & 0x01010101);
  }>(v_lerp);
  t.define_op<[](i32 a) -> u32 {
    return clamp_value(extract_field(a, 0, 16), 0, 255) | clamp_value(a >> 16, 0, 255) << 8;
  }>(v_sat_pk_u8);
  t.define_op<[](i32 a, i32 b, u32 count) -> u32 {
    return (clamp_value(shift_right(a, count), -128, 127) & 0xff) |
           (clamp_value(shift_right(b, count), -128, 127) & 0xff) << 8;
  }>(v_ashr_pk_i8);
  t.define_op<[](i32 a, i32 b, u32 count) -> u32 {
    return clamp_value(shift_right(a, count), 0, 255) | clamp_value(shift_right(b, count), 0, 255)
                                                            << 8;
  }>(v_ashr_pk_u8);
  t.define_op<[](u32 a, u32 b) {
    return pack_halves(select_min(a, 0xffffU), select_min(b, 0xffffU));
  }>(v_cvt_pk_16);
  t.define_op<[](i32 a, i32 b) {
    return pack_halves(clamp_value(a, -32768, 32767), clamp_value(b, -32768, 32767));
  }>(v_cvt_pk_16);
  // Only a difference of 16-bit numbers gets as high as this.
  t.define_op<[](u32 a) { return is_greater(a, 0xffff0000) ? 0 : select_min(a, 0xffffU); }>(
      saturate_16);
  t.define_op<[](i32 a) { return clamp_value(a, -32768, 32767); }>(saturate_16);
  add_mixed_sign_dot<8>(t, v_dot4_mixed);
  add_mixed_sign_dot<4>(t, v_dot8_mixed);
}

}  // namespace

void add_integer_operations(const Definer& t) {
  using enum Operation;
  add_operations_for_signedness<u32>(t);
  add_operations_for_signedness<i32>(t);
  add_bit_operations(t);
  add_additive_operations(t);
  add_media_operations(t);
}

}  // namespace kfdsim::sim::KFDSIM_VECTORS
