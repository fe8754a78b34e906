// Lowers scalar integer instructions.
#include "sim/compute/translate/lowerings.h"

namespace kfdsim::sim {

void lower_scalar(Emitter& e, const Instruction& in) {
  const isa::OpcodeInfo& info = in.get_info();
  const OpDefinition* definition =
      e.table.find_definition({info.operation, info.result, info.sources[0]});
  if (definition == nullptr) throw UnsupportedFeature{"the operation"};
  AluOperands operands{};
  for (size_t i = 0; i < info.count_sources(); ++i)
    operands.sources[i].low = e.get_scalar_source(in, in.sources[i], info.sources[i]);
  if (info.has_result())
    operands.result.low = e.get_scalar_destination(in.destination, info.result);
  e.emit_alu(*definition, operands);
}

void lower_exec_update(Emitter& e, const Instruction& in) {
  const isa::OpcodeInfo& info = in.get_info();
  const Type type = info.result;
  const bool saves_old_exec = info.lowering == isa::Lowering::scalar_save_exec;
  const OperandOffset source = e.get_scalar_source(in, in.sources[0], type);
  const OperandOffset destination = e.get_scalar_destination(in.destination, type);
  // Nearly every divergent branch starts with s_and_saveexec, so it has an operation of its own.
  if (saves_old_exec && info.operation == Operation::s_and)
    return e.emit_alu(Operation::narrow_exec, {.result = {destination}, .sources = {{{source}}}},
                      type);
  const OperandOffset saved = !saves_old_exec         ? kExecOffset
                              : source == destination ? e.allocate_scalar()
                                                      : destination;
  if (saves_old_exec) e.emit_scalar_move(saved, kExecOffset, type);
  e.emit_alu(info.operation, {.result = {kExecOffset}, .sources = {{{source}, {kExecOffset}}}},
             type);
  if (saved != destination) e.emit_scalar_move(destination, saved, type);
}

void lower_scalar_indexed_move(Emitter& e, const Instruction& in) {
  const Type type = in.get_info().result;
  const bool indexes_result = in.get_info().has_trait(Trait::indexed_result);
  const OperandOffset source = e.get_scalar_source(in, in.sources[0], type);
  if (!indexes_result && is_constant(source)) throw UnsupportedFeature{"an indexed constant"};
  e.emit_alu(indexes_result ? Operation::store_indexed_sgpr : Operation::load_indexed_sgpr,
             {.result = {e.get_scalar_destination(in.destination, type)}, .sources = {{{source}}}},
             type);
  // It may have changed any register whose broadcast is cached.
  e.ends_block = indexes_result;
}

}  // namespace kfdsim::sim
