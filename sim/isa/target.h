// The instruction sets that kernels can be written in, and the features in which they differ.
#pragma once

#include <array>
#include <cstdint>

#include "sim/isa/flag_set.h"

namespace kfdsim::isa {

enum class Feature : uint8_t {
  // Wave launch and hardware registers.
  packed_work_item_ids,  // x, y and z share v0
  architected_scratch,   // the hardware, not the kernel, sets up FLAT_SCRATCH
  flat_scratch_sgprs,    // FLAT_SCRATCH is an SGPR pair that holds an address
  kernarg_preload,
  workgroup_ids_in_ttmps,
  workgroup_processors,  // wave32, 32-lane SIMDs, paired CUs and their hardware registers
  legacy_hardware_id,    // HW_REG_HW_ID
  xcc_id_register,
  wide_cycle_counter,  // SHADER_CYCLES has 64 bits, not 20
  vgpr_deallocation,   // MSG_DEALLOC_VGPRS

  // Operands and encodings.
  unified_register_file,  // memory and matrix instructions take VGPRs or accumulation registers
  swapped_m0_and_null,    // M0 has code 125 and null 124
  sdwa,
  sdwa_scalar_operands,
  dpp8,
  dpp_wave_shifts,  // wave_shl, wave_ror, row_bcast and the like
  dpp_row_share,    // also called row_newbcast
  dpp_row_xmask,
  dpp_64_bit,
  vop3_dpp,
  vop3_literal,
  vop3_op_sel,
  true16,  // bit 7 of a 16-bit operand's VGPR number selects the high half

  // Arithmetic.
  preserves_high_half,  // every 16-bit result leaves the other half of its register
  cmpx_writes_only_exec,
  unconditional_omod,        // omod applies whatever the IEEE and denormal modes are
  ocp_float8,                // 8-bit floats as the OCP defines them, not the FNUZ kind
  flushes_16_bit_products,   // FP16 and BF16 dot products and MFMAs have no denormals
  replicated_wmma_factors,   // each 16 lanes hold all of A and B
  permutes_within_32_lanes,  // ds_permute and ds_bpermute, also in a 64-lane wave

  // Memory.
  scope_bits,           // two cache bits encode the scope of a load, a store or an invalidation
  atomic_scope_bits,    // and of an atomic
  buffer_element_size,  // the descriptor has an ELEMENT_SIZE field
  buffer_oob_select,    // the descriptor selects the range check, and has a unified format field
  unpacked_d16,         // each 16-bit component of a texel has a VGPR of its own
  compact_formats,      // gfx11's numbering of the unified formats
  large_images,         // gfx12's image descriptor, with 16-bit sizes
  buffer_swizzle_size,  // SWIZZLE_ENABLE has two bits, which give the element size
};
using Features = FlagSet<Feature>;

// The gfx targets that share one set of opcodes.
struct Target {
  struct VersionRange {
    uint32_t first, last;
  };

  const char* name;  // as LLVM knows it
  // The gfx major version. It only indexes tables, such as kFormats; code tests `features`.
  uint32_t generation;
  Features features;
  std::array<VersionRange, 3> versions;  // of gfx_target_version

  constexpr bool has_feature(Feature feature) const { return features.has_flag(feature); }
};

namespace feature_sets {
using enum Feature;
inline constexpr Features kGcn = {legacy_hardware_id, sdwa, dpp_wave_shifts};
inline constexpr Features kGfx8 = kGcn | Features{buffer_element_size, unpacked_d16};
inline constexpr Features kGfx9 =
    kGcn | Features{flat_scratch_sgprs, sdwa_scalar_operands, vop3_op_sel};
inline constexpr Features kCdna = kGfx9 | Features{packed_work_item_ids, unified_register_file,
                                                   kernarg_preload, dpp_row_share, dpp_64_bit};
inline constexpr Features kCdna2 = kCdna | Features{flushes_16_bit_products};
inline constexpr Features kCdna3 =
    kCdna | Features{architected_scratch, xcc_id_register, scope_bits};
inline constexpr Features kCdna4 = kCdna3 | Features{ocp_float8};
inline constexpr Features kRdna = {
    workgroup_processors, dpp8,        dpp_row_share,       dpp_row_xmask,
    vop3_literal,         vop3_op_sel, preserves_high_half, cmpx_writes_only_exec,
    buffer_oob_select};
inline constexpr Features kGfx10 =
    kRdna | Features{legacy_hardware_id, sdwa, sdwa_scalar_operands, permutes_within_32_lanes};
inline constexpr Features kGfx11Plus = kRdna | Features{packed_work_item_ids,
                                                        architected_scratch,
                                                        vgpr_deallocation,
                                                        swapped_m0_and_null,
                                                        vop3_dpp,
                                                        true16,
                                                        buffer_swizzle_size,
                                                        compact_formats};
inline constexpr Features kGfx11 =
    kGfx11Plus | Features{legacy_hardware_id, replicated_wmma_factors, permutes_within_32_lanes};
inline constexpr Features kGfx12 =
    kGfx11Plus |
    Features{workgroup_ids_in_ttmps, wide_cycle_counter, unconditional_omod, ocp_float8, scope_bits,
             atomic_scope_bits,      large_images};
}  // namespace feature_sets

// A row's index is its bit in table/opcodes.txt; run scripts/derive-opcodes after a change.
inline constexpr Target kTargets[] = {
    {"gfx803", 8, feature_sets::kGfx8, {{{80000, 80199}}}},
    {"gfx900", 9, feature_sets::kGfx9, {{{90000, 90003}, {90009, 90009}, {90012, 90012}}}},
    {"gfx904", 9, feature_sets::kGfx9, {{{90004, 90005}}}},
    {"gfx906", 9, feature_sets::kGfx9, {{{90006, 90007}}}},
    {"gfx908", 9, feature_sets::kGfx9, {{{90008, 90008}}}},
    {"gfx90a", 9, feature_sets::kCdna2, {{{90010, 90010}}}},
    {"gfx942", 9, feature_sets::kCdna3, {{{90400, 90402}}}},
    {"gfx950", 9, feature_sets::kCdna4, {{{90500, 90500}}}},
    {"gfx1010", 10, feature_sets::kGfx10, {{{100100, 100100}, {100103, 100103}}}},
    {"gfx1011", 10, feature_sets::kGfx10, {{{100101, 100102}}}},
    {"gfx1030", 10, feature_sets::kGfx10, {{{100300, 100315}}}},
    {"gfx1100", 11, feature_sets::kGfx11, {{{110000, 110015}}}},
    {"gfx1150", 11, feature_sets::kGfx11, {{{110500, 110515}}}},
    {"gfx1200", 12, feature_sets::kGfx12, {{{120000, 120015}}}},
};

// Null for a GPU whose instruction set is not simulated.
constexpr const Target* find_target(uint32_t gfx_target_version) {
  for (const Target& target : kTargets) {
    for (const auto [first, last] : target.versions) {
      if (first != 0 && first <= gfx_target_version && gfx_target_version <= last) return &target;
    }
  }
  return nullptr;
}

}  // namespace kfdsim::isa
