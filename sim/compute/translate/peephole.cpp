// Replaces sequences that nearly every kernel has by single operations.
#include <algorithm>
#include <initializer_list>
#include <map>

#include "sim/compute/translate/lowerings.h"

namespace kfdsim::sim {
namespace {

using Ops = std::vector<MicroOp>;

bool has_sequence(const Ops& ops, size_t index, std::initializer_list<Operation> sequence) {
  return index + sequence.size() <= ops.size() &&
         std::ranges::equal(sequence, std::span(ops).subspan(index, sequence.size()),
                            [](Operation operation, const MicroOp& op) {
                              return op.opcode.operation == operation &&
                                     op.opcode.variant == Variant::plain;
                            });
}

void replace_operation(MicroOp& op, Operation operation, Type type = Type::u32) {
  const OpDefinition& definition = OperationTable::get_instance().get_definition(operation, type);
  op.opcode = definition.opcode;
  if (definition.transfer != nullptr) {
    op.access.transfer = definition.transfer;
  } else {
    op.handler = definition.handler;
  }
}

bool reads_register(const AluOperands& alu, OperandOffset vgpr) {
  return alu.sources[0].low == vgpr || alu.sources[1].low == vgpr;
}

// The two halves of a 64-bit addition, with at most a scalar broadcast between them.
void merge_64_bit_add(Ops& ops, size_t index) {
  using enum Operation;
  const bool has_broadcast = has_sequence(ops, index, {v_add_co, broadcast, v_addc_co});
  if (!has_broadcast && !has_sequence(ops, index, {v_add_co, v_addc_co})) return;
  const AluOperands low = ops[index].alu, high = ops[index + (has_broadcast ? 2 : 1)].alu;
  const OperandOffset carry = low.mask_result;
  if (high.sources[2].low != carry || high.mask_result != carry ||
      high.active_mask != low.active_mask || carry == low.active_mask ||
      low.result.high != kNoRegister || reads_register(high, low.result.low) ||
      std::min(low.result.low, high.result.low) < get_vgpr_offset(isa::kFirstVgpr))
    return;
  if (has_broadcast) {
    const AluOperands& between = ops[index + 1].alu;
    const OperandOffset scalar = between.sources[0].low;
    if (reads_register(low, between.result.low) || scalar == carry || scalar == carry + 4) return;
  }
  ops.erase(ops.begin() + index);
  MicroOp& merged = ops[index + (has_broadcast ? 1 : 0)];
  replace_operation(merged, v_add_co, Type::u64);
  merged.alu.result = {low.result.low, high.result.low};
  for (size_t i = 0; i < 2; ++i) merged.alu.sources[i] = {low.sources[i].low, high.sources[i].low};
}

bool is_branch(const MicroOp& op) {
  return op.opcode.operation >= Operation::branch_if_zero &&
         op.opcode.operation <= Operation::branch_if_any_lane;
}

// Removes the labels, and gives each forward branch the number of operations that it skips.
void resolve_labels(Ops& ops) {
  std::multimap<int32_t, size_t> branches_by_target;
  size_t kept_count = 0;
  for (const MicroOp& op : ops) {
    if (op.opcode.operation != Operation::label) {
      if (is_branch(op)) branches_by_target.emplace(op.branch.target_offset, kept_count);
      ops[kept_count++] = op;
      continue;
    }
    for (auto [branch, end] = branches_by_target.equal_range(op.instruction_offset); branch != end;
         ++branch)
      ops[branch->second].branch.skip_count = kept_count - branch->second - 1;
  }
  ops.resize(kept_count);
}

}  // namespace

void optimize_block(Ops& ops) {
  using enum Operation;
  for (size_t index = 0; index < ops.size(); ++index) merge_64_bit_add(ops, index);
  resolve_labels(ops);
  for (size_t index = 0; index < ops.size(); ++index) {
    MicroOp& op = ops[index];
    if (has_sequence(ops, index, {signal_barrier, wait_for_barrier, next_block}) &&
        op.alu.result.low == get_sgpr_offset(Wave::kDiscarded))
      replace_operation(op, pass_barrier);
    if (has_sequence(ops, index, {atomic_add, end_program}) && op.opcode.result == Type::u32 &&
        op.access.result == kNoRegister)
      replace_operation(op, deferred_atomic_add);
  }
}

}  // namespace kfdsim::sim
