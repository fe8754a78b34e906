// The vector unit's comparisons.
#include "sim/compute/operations/lanes/lanes.h"

namespace kfdsim::sim::KFDSIM_VECTORS {
namespace {

using namespace integers;

template <typename T>
void add_comparisons_for_type(const Definer& t) {
  using enum Operation;
  t.define_op<[](T) { return false; }>(v_cmp_f);
  t.define_op<[](T) { return true; }>(v_cmp_t);
  t.define_op<is_less<T>>(v_cmp_lt);
  t.define_op<is_less_or_equal<T>>(v_cmp_le);
  t.define_op<is_equal<T>>(v_cmp_eq);
  t.define_op<is_greater<T>>(v_cmp_gt);
  t.define_op<is_greater_or_equal<T>>(v_cmp_ge);
  if constexpr (std::is_integral_v<T>) {
    t.define_op<is_not_equal<T>>(v_cmp_ne);
  } else {
    t.define_op<is_not_equal<T>>(v_cmp_neq);
    t.define_op<[](T a, T b) -> bool { return (a < b) | (a > b); }>(v_cmp_lg);
    t.define_op<[](T a, T b) { return !((a < b) | (a > b)); }>(v_cmp_nlg);
    t.define_op<[](T a, T b) { return !(a < b); }>(v_cmp_nlt);
    t.define_op<[](T a, T b) { return !(a <= b); }>(v_cmp_nle);
    t.define_op<[](T a, T b) { return !(a > b); }>(v_cmp_ngt);
    t.define_op<[](T a, T b) { return !(a >= b); }>(v_cmp_nge);
    t.define_op<[](T a, T b) -> bool { return __builtin_isunordered(a, b); }>(v_cmp_u);
    t.define_op<[](T a, T b) { return !__builtin_isunordered(a, b); }>(v_cmp_o);
  }
}

// `classes` has bits for: signalling NaN, quiet NaN, then from -infinity to +infinity through
// normal, denormal and zero. `top` is the float's highest bits, with the sign at bit 31.
template <u32 kExponentBits>
bool is_in_class(u32 top, u32 classes) {
  constexpr i32 kSmallestNormal = 1 << (31 - kExponentBits),
                kInfinity = 0x7fffffff - kSmallestNormal + 1;
  const i32 size = top & 0x7fffffff;
  const u32 rank =
      (size != 0 ? 1 : 0) + (size >= kSmallestNormal ? 1 : 0) + (size == kInfinity ? 1 : 0);
  const u32 of_number = top >> 31 != 0 ? 5 - rank : 6 + rank;
  const u32 of_nan = size >> (30 - kExponentBits) & 1;
  return (classes >> (size > kInfinity ? of_nan : of_number) & 1) != 0;
}

}  // namespace

void add_comparisons(const Definer& t) {
  using enum Operation;
  add_comparisons_for_type<u32>(t);
  add_comparisons_for_type<i32>(t);
  add_comparisons_for_type<float>(t);
  add_comparisons_for_type<u64>(t);
  add_comparisons_for_type<i64>(t);
  add_comparisons_for_type<double>(t);
  t.define_op<[](u32 a, u32 classes) { return is_in_class<5>(a << 16, classes); }>(v_cmp_class_f16);
  t.define_op<[](float a, u32 classes) { return is_in_class<8>(floats::get_bits(a), classes); }>(
      v_cmp_class);
  t.define_op<[](double a, u32 classes) {
    const u64 pattern = floats::get_bits(a);
    return is_in_class<11>(
        static_cast<u32>(pattern >> 32) | select_min(static_cast<u32>(pattern), 1U), classes);
  }>(v_cmp_class);
}

}  // namespace kfdsim::sim::KFDSIM_VECTORS
