// The function that translates each isa::Lowering. All may throw UnsupportedFeature.
#pragma once

#include <vector>

#include "sim/compute/translate/emitter.h"

namespace kfdsim::sim {

void lower_control(Emitter& e, const Instruction& in);

void lower_scalar(Emitter& e, const Instruction& in);
void lower_exec_update(Emitter& e, const Instruction& in);
void lower_scalar_indexed_move(Emitter& e, const Instruction& in);

void lower_scalar_float(Emitter& e, const Instruction& in);
void lower_vector(Emitter& e, const Instruction& in);
void lower_packed(Emitter& e, const Instruction& in);
void lower_mixed_precision(Emitter& e, const Instruction& in);
void lower_swap(Emitter& e, const Instruction& in);
void lower_cross_lane(Emitter& e, const Instruction& in);
void lower_matrix(Emitter& e, const Instruction& in);

void lower_cache_invalidation(Emitter& e, const Instruction& in);
void lower_scalar_memory(Emitter& e, const Instruction& in);
void lower_vector_memory(Emitter& e, const Instruction& in);
void lower_texture_access(Emitter& e, const Instruction& in);
void lower_data_share(Emitter& e, const Instruction& in);

// Returns `values` as DPP moves them, and narrows e.active_mask to the lanes that it writes.
OperandOffset apply_dpp(Emitter& e, const isa::Dpp& dpp, OperandOffset values);

// Return `value`, of `type`, with denormals flushed to zero: always, or if MODE says so of sources.
VectorOperand flush_denormals(Emitter& e, VectorOperand value, Type type);
VectorOperand flush_source_by_mode(Emitter& e, VectorOperand value, Type type);

// Replaces common sequences by single operations, and resolves the labels.
void optimize_block(std::vector<MicroOp>& ops);

}  // namespace kfdsim::sim
