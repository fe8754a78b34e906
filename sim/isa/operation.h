// The operations of micro-operations. Each is defined once, in sim/compute/operations, and may be
// overloaded on its result's and first source's types. Those that start with s_ or v_ are named
// after the scalar or vector instruction whose semantics they are.
#pragma once

#include <cstdint>

namespace kfdsim::isa {

// clang-format off
enum class Operation : uint16_t {
  none,

  // Scalar integers.
  s_mov, s_cselect, s_not, s_and, s_or, s_xor, s_nand, s_nor, s_xnor, s_andn1, s_andn2, s_orn1,
  s_orn2, s_lshl, s_lshr, s_ashr, s_bfm, s_bfe, s_brev, s_bcnt0, s_bcnt1, s_ff0, s_ff1, s_flbit,
  s_bitset0, s_bitset1, s_bitcmp0, s_bitcmp1, s_bitreplicate, s_wqm, s_quadmask,
  s_cmp_eq, s_cmp_lg, s_cmp_lt, s_cmp_le, s_cmp_gt, s_cmp_ge,
  s_add, s_sub, s_addc, s_subb, s_mul, s_mul_hi, s_min, s_max, s_abs, s_absdiff,
  s_lshl1_add, s_lshl2_add, s_lshl3_add, s_lshl4_add, s_sext_i8, s_sext_i16,
  s_pack_ll, s_pack_lh, s_pack_hl, s_pack_hh, s_is_zero, s_extract_low_bits,

  // Vector bit operations.
  v_mov, v_cndmask, v_not, v_and, v_or, v_xor, v_xnor, v_and_or, v_or3, v_xor3, v_bitop3, v_bfe,
  v_bfi, v_bfm, v_bfrev, v_bcnt, v_ffbh, v_ffbl, v_lshlrev, v_lshrrev, v_ashrrev, v_lshl_or,
  v_alignbit, v_alignbyte, v_perm, v_prng, v_pack,

  // Vector integers and floats.
  v_add, v_sub, v_subrev, v_min, v_max, v_min3, v_max3, v_med3, v_minmax, v_maxmin,
  v_cmp_f, v_cmp_t, v_cmp_eq, v_cmp_lt, v_cmp_le, v_cmp_gt, v_cmp_ge,

  // Vector integers.
  v_cmp_ne, v_add_co, v_sub_co, v_subrev_co, v_addc_co, v_subb_co, v_subbrev_co, v_add3, v_xad,
  v_lshl_add, v_add_lshl, v_mul_lo, v_mul_hi, v_mul_24, v_mul_hi_24, v_mad_24, v_mad_64,
  v_dot2_int, v_dot4_int, v_dot8_int, v_dot4_mixed, v_dot8_mixed,
  v_sad, v_sad_u8, v_sad_u16, v_sad_hi_u8, v_msad_u8, v_qsad, v_mqsad, v_lerp,
  v_sat_pk_u8, v_ashr_pk_i8, v_ashr_pk_u8, v_cvt_pk_16,

  // Vector floats.
  v_cmp_neq, v_cmp_lg, v_cmp_nlg, v_cmp_nlt, v_cmp_nle, v_cmp_ngt, v_cmp_nge, v_cmp_o, v_cmp_u,
  v_cmp_class, v_cmp_class_f16,
  v_mul, v_fma, v_mad, v_mul_legacy, v_fma_legacy, v_mad_legacy, v_mullit,
  v_minimum, v_maximum, v_minimum3, v_maximum3, v_minimummaximum, v_maximumminimum,
  v_trunc, v_floor, v_ceil, v_rndne, v_fract, v_ldexp, v_frexp_mant, v_frexp_exp,
  v_rcp, v_rsq, v_sqrt, v_exp, v_log, v_sin, v_cos, v_trig_preop,
  v_div_scale, v_div_fmas, v_div_fixup, v_cubeid, v_cubesc, v_cubetc, v_cubema,
  v_dot2_f16, v_dot2_bf16, v_dot4_fp8_fp8, v_dot4_fp8_bf8, v_dot4_bf8_fp8, v_dot4_bf8_bf8,

  // Vector conversions.
  v_cvt, v_cvt_16, v_cvt_flr, v_cvt_rpi, v_cvt_off, v_cvt_norm,
  v_cvt_ubyte0, v_cvt_ubyte1, v_cvt_ubyte2, v_cvt_ubyte3,
  v_cvt_pk_u8, v_cvt_pk_i16, v_cvt_pk_u16, v_cvt_pknorm_i16, v_cvt_pknorm_u16,
  v_cvt_pkrtz_f16, v_cvt_pk_f16, v_cvt_pk_bf16, v_cvt_pk_fp8, v_cvt_pk_bf8,
  v_cvt_sr_f16, v_cvt_sr_bf16, v_cvt_sr_fp8, v_cvt_sr_bf8,
  v_cvt_from_bf16, v_cvt_from_fp8, v_cvt_from_bf8, v_cvt_pk_from_fp8, v_cvt_pk_from_bf8,

  // What modifiers, modes and narrow operands become.
  insert_field, saturate_16, clamp_float, flush_denormals, flush_f16_pair, flush_bf16_pair,
  widen_f16, narrow_f16, narrow_f16_by_mode, widen_bf16, narrow_bf16, set_host_rounding,

  // Across lanes.
  broadcast, shuffle, shuffle_by_address, scatter, select_in_row, count_lanes_below,
  read_first_lane, read_lane, write_lane, matrix_multiply_4, matrix_multiply_16, matrix_multiply_32,

  // Memory. A vector access pairs an address space with a load, a store or an atomic.
  access_global, access_lds, access_scratch, access_flat, access_buffer,
  load, store, atomic_swap, atomic_cmpswap, atomic_add, atomic_sub, atomic_rsub, atomic_min,
  atomic_max, atomic_and, atomic_or, atomic_xor, atomic_mskor, atomic_inc, atomic_dec,
  atomic_sub_clamp, atomic_cond_sub, atomic_wrap, deferred_atomic_add,
  s_load, s_buffer_load, s_store, s_buffer_store,
  append_lds_counter, consume_lds_counter, fence, poll,

  // Images and formatted buffers.
  formatted_load, formatted_store, image_load, image_store, image_sample, image_gather,

  // Indexed and hardware registers.
  load_indexed_vgpr, store_indexed_vgpr, load_indexed_sgpr, store_indexed_sgpr,
  get_field, set_field, get_hardware_id, get_rdna_hardware_id, get_xcc_id,
  read_shader_clock, read_real_time,

  // Control flow.
  label, branch_if_zero, branch_if_not_zero, branch_if_no_lane, branch_if_any_lane, call,
  next_block, end_program, stop, narrow_exec, interrupt, count_instruction,
  signal_barrier, wait_for_barrier, pass_barrier, init_global_barrier, signal_global_barrier,
};
// clang-format on

}  // namespace kfdsim::isa
