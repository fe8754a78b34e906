#include "sim/compute/operations/lanes/lanes.h"

namespace kfdsim::sim::KFDSIM_VECTORS {

namespace {

void compute_active_lanes(Wave& wave, const MicroOp& op) {
  const AluOperands& alu = op.alu;
  const u64 active = wave.read_mask(alu.active_mask);
  const u32 group_count = wave.lane_group_count;
  if (active != 0) {
    // A temporary's inactive lanes are never read.
    const bool blends = alu.result.low >= get_vgpr_offset(isa::kFirstVgpr);
    constexpr OperandOffset kUnmasked = offsetof(Wave, unmasked_result);
    std::array<MicroOp, 2> ops = {op, {[](Wave&, const MicroOp&) {}}};
    ops[0].alu.active_mask = kAllLanesOffset;
    if (blends) ops[0].alu.result = {kUnmasked, kUnmasked + kVgprBytes};
    wave.lane_group_count = active >> 32 == 0 ? 1 : 2;
    op.handler(wave, ops[0]);
    wave.lane_group_count = group_count;
    const auto blend_register = [&](OperandOffset result, const u32* values) {
      u32* to = wave.get_register_pointer(result);
      store_active_lanes(to, values, active);
      if (active >> 32 != 0)
        store_active_lanes(to + kLaneGroupSize, values + kLaneGroupSize, active >> 32);
    };
    if (blends) blend_register(alu.result.low, wave.unmasked_result[0].lanes);
    if (blends && alu.result.high != kNoRegister)
      blend_register(alu.result.high, wave.unmasked_result[1].lanes);
  }
  for (u32 group = 0; alu.mask_result != kNoRegister && group < group_count; ++group)
    wave.get_register_pointer(alu.mask_result)[group] &= active >> 32 * group;
}

}  // namespace

[[gnu::noinline]] void execute_with_partial_mask(Wave& wave, const MicroOp& op) {
  compute_active_lanes(wave, op);
  KFDSIM_JUMP_TO(wave, op.get_next());
}

// The only symbol that this directory's objects export; see sim/CMakeLists.txt.
extern "C" void KFDSIM_VECTORS_ENTRY(OperationTable& table) {
  table.vector_extension = kVectorLanes == 16 ? "avx512" : kVectorLanes == 8 ? "avx2" : "portable";
  table.clear_upper_state = [] {
#if defined(__AVX__)
    __builtin_ia32_vzeroupper();
#endif
  };
  const Definer t{table};
  add_cross_lane_operations(t);
  add_integer_operations(t);
  add_float_operations(t);
  add_conversions(t);
  add_comparisons(t);
  add_memory_operations(table);
  add_scalar_memory_operations(table);
  add_matrix_operations(table);
}

}  // namespace kfdsim::sim::KFDSIM_VECTORS
