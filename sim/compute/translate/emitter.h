// Appends micro-operations to a block, and allocates their constants and temporaries.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "sim/compute/operations/operation_table.h"
#include "sim/compute/wave/time_slice.h"

namespace kfdsim::sim {

using isa::Feature;
using isa::Instruction;
using isa::Opcode;
using isa::Operand;
using isa::Trait;

// Thrown by the translation of an instruction with an operand or a mode that is not simulated.
struct UnsupportedFeature {
  std::string name;
};

// Part of a 32-bit register.
struct BitRange {
  uint32_t lowest = 0, count = 32;
};

class Emitter {
 public:
  Emitter(const TranslationConfig& translation_config, TranslationBlock& block)
      : config(translation_config), mode(block.mode), block_(block) {}

  bool has_feature(Feature feature) const { return config.target.has_feature(feature); }
  Type get_mask_type() const { return isa::get_mask_type(config.lane_count); }

  // Frees the previous instruction's temporaries, and emits a label if a branch targets `address`.
  void begin_instruction(uint64_t address);
  // Of the end of the current instruction; the offset is from the start of the block.
  uint64_t get_next_address() const { return block_.end; }
  uint32_t get_next_offset() const { return block_.end - block_.address; }

  // Constants last for the block.
  OperandOffset add_constant_vector(uint32_t value);
  OperandOffset add_lane_table(const std::function<uint32_t(uint32_t lane)>& get_value);
  OperandOffset add_constant_scalar(uint64_t value);
  OperandOffset add_constant_bytes(const void* data, size_t byte_count);

  // Temporaries last for the instruction.
  OperandOffset allocate_vectors(uint32_t count = 1);
  OperandOffset allocate_scalar();
  // Frees the vector temporaries that `emit` allocates.
  void run_in_temporary_scope(const std::function<void()>& emit);

  // `type` decides what an inline constant means, and how many registers are read.
  OperandOffset get_scalar_source(const Instruction& in, Operand operand, Type type = Type::u32);
  VectorOperand get_vector_source(const Instruction& in, Operand operand, Type type = Type::u32);
  // To be called after the instruction's sources have been requested.
  OperandOffset get_scalar_destination(Operand operand, Type type = Type::u32);
  // From now on, the current instruction reads a copy of the register as it is now.
  void preserve_source(Operand vgpr);

  // The reference is valid until the next operation is emitted.
  MicroOp& emit_op(const OpDefinition& definition, MicroOp op);
  MicroOp& emit_op(Operation operation, MicroOp op, Type type = Type::u32) {
    return emit_op(table.get_definition(operation, type), op);
  }
  // For `active_mask`.
  void emit_alu(const OpDefinition& definition, AluOperands operands);
  void emit_alu(Operation operation, AluOperands operands = {}, Type type = Type::u32) {
    emit_alu(table.get_definition(operation, type), operands);
  }
  void emit_scalar_move(OperandOffset destination, OperandOffset source, Type type);
  // Ends the block with an operation that throws a WaveError.
  void emit_stop(WaveError::Kind kind, const std::string& reason);

  // These emit a lane-wise operation, and return its result in new temporaries.
  VectorOperand emit_value(const OpDefinition& definition, std::array<VectorOperand, 3> sources,
                           uint32_t immediate = 0, OperandOffset mask_result = kNoRegister);
  OperandOffset emit_value(Operation operation, std::array<OperandOffset, 3> sources,
                           uint32_t immediate = 0);
  OperandOffset emit_extract(OperandOffset value, BitRange range, bool is_signed = false);
  OperandOffset emit_shift_left(OperandOffset value, uint32_t count);
  // Clears the bits of `cleared`, and then inverts those of `inverted`.
  OperandOffset emit_sign_change(OperandOffset value, uint32_t cleared, uint32_t inverted);
  // Fills in the result and the active mask, and gives the other masks their defaults.
  OperandOffset emit_shuffle(ShuffleOperands operands);

  // Writes the active lanes of `destination`, by retargeting the operation that computed `value`
  // where that is possible. `value` must not be used afterwards.
  void store_vector(VectorOperand value, OperandOffset destination);
  // Writes the low bits of `value` to `range` of `destination`, and keeps the rest.
  void store_field(OperandOffset value, BitRange range, OperandOffset destination);

  const OperationTable& table = OperationTable::get_instance();
  const TranslationConfig& config;
  const uint32_t mode;

  OperandOffset active_mask = kExecOffset;
  bool ends_block = false;
  std::set<int32_t> branch_targets;  // in bytes from the start of the block

 private:
  static constexpr uint32_t kBroadcastCount = 6;
  struct Broadcast {
    OperandOffset scalar = kNoRegister;
    uint32_t last_use = 0;
  };

  std::optional<uint64_t> find_constant(const Instruction& in, Operand operand, Type type) const;
  OperandOffset broadcast_scalar(OperandOffset scalar);
  bool retarget_last_op(VectorOperand value, VectorOperand destination);

  TranslationBlock& block_;
  uint16_t instruction_offset_ = 0;
  uint32_t vector_count_ = 0, scalar_count_ = 0;  // of allocated temporaries
  std::map<uint32_t, OperandOffset> constant_vectors_;
  OperandOffset next_constant_scalar_ = 0;
  std::map<Operand, OperandOffset> preserved_sources_;
  bool is_last_op_retargetable_ = false;
  // The temporaries that hold a scalar register's value in every lane, replaced by least recent
  // use.
  std::array<Broadcast, kBroadcastCount> broadcasts_;
  uint32_t broadcast_use_count_ = 0;
};

}  // namespace kfdsim::sim
