// What is known of each opcode. tools/opcode_table generates the Opcode enum and the table from
// table/opcodes.txt and table/semantics.txt.
#pragma once

#include <generated/opcode.h>

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "sim/isa/encodings.h"
#include "sim/isa/flag_set.h"
#include "sim/isa/operation.h"
#include "sim/isa/target.h"
#include "sim/isa/type.h"

namespace kfdsim::isa {

// How an instruction is translated.
enum class Lowering : uint8_t {
  unimplemented,
  no_effect,          // a hint, or a cache write-back
  wait,               // for a counter; no effect either, since each access completes at once
  control,            // by its opcode: branches, barriers, messages and hardware registers
  scalar,             // `operation` on SGPRs
  scalar_save_exec,   // EXEC = operation(source, EXEC); the result is the old EXEC
  scalar_write_exec,  // likewise, but the result is the new EXEC
  scalar_indexed_move,
  scalar_float,     // the vector `operation`, on one lane
  vector,           // `operation` on each lane
  packed,           // `operation` twice, on the halves of a register or of a register pair
  mixed_precision,  // op_sel_hi marks the sources that are FP16
  swap,
  cross_lane,  // by its opcode
  matrix,
  cache_invalidation,
  scalar_memory,
  vector_memory,
  texture,     // an image or a formatted buffer
  data_share,  // by its opcode: LDS counters and global wave sync
};

// The unit that issues it, as performance counters classify it.
enum class InstructionClass : uint8_t {
  valu,
  matrix,
  salu,
  smem,
  vmem,
  lds,
  branch,
  message,
  other
};

// The counters that track an instruction until it completes, as gfx12 divides them. Earlier targets
// merge `lds` and `scalar` into LGKM_CNT and, before gfx10, `load` and `store` into VM_CNT.
enum class WaitCounter : uint8_t { load, store, lds, scalar };

// Registers that an instruction uses without naming them.
enum class SpecialRegister : uint8_t { exec, vcc, scc, m0 };

// The numbered ones are consecutive: an operand's index is added to the first.
enum class Modifier : uint8_t {
  neg0,
  neg1,
  neg2,
  abs0,
  abs1,
  abs2,
  neg_hi0,
  neg_hi1,
  neg_hi2,
  op_sel0,
  op_sel1,
  op_sel2,
  op_sel_result,
  omod,
  clamp,
  sdwa,
  dpp,
  cbsz,
  abid,
  blgp,
  gds,
  lds,
  tfe,
};

enum class Trait : uint8_t {
  graphics,  // if it is unimplemented: only graphics shaders use it

  // Where the operands are.
  accumulates,      // the last source is the destination register
  exchanges,        // the destination and the first source are both read and written
  literal_source0,  // that source has no field: it is the literal
  literal_source1,
  literal_source2,
  immediate_operand,  // the field after the last source holds an immediate
  unsigned_immediate,
  scalar_result,  // of a vector instruction
  mask_result,    // it also writes a lane mask: a carry or a comparison
  agpr_source,
  agpr_result,
  indexed_source,  // M0 is added to the register number
  indexed_result,
  high_half_source,
  high_half_result,
  preserves_high_half,  // of a 16-bit result, also where the target has no such feature

  // Arithmetic.
  truth_table,        // the neg, abs and omod fields hold one
  signedness_in_neg,  // neg0 and neg1 mark the factors that are signed
  keeps_denormal_sources,
  ignores_rounding_mode,

  // Memory.
  atomic,
  returns,  // an LDS atomic that gives the previous value
  d16,      // the data is one half of a register
  two_addresses,
  stride64,
  adds_lane_id,  // the address has no VGPR: each lane accesses its own dword
  typed_buffer,  // the format is in the instruction
  loads_to_lds,
  comparand_first,  // in the data fields of a compare-and-swap
  uses_descriptor,  // the base of a scalar access is a buffer descriptor

  // The addresses of an image instruction beside its coordinates.
  has_bias,
  has_derivatives,
  has_lod,
};

// D = A * B + C, for each of `block_count` independent blocks.
struct MatrixShape {
  uint8_t size;   // D has this many rows and columns
  uint8_t depth;  // A has this many columns
  uint8_t block_count;
  bool is_wmma;
};

// Beyond the mnemonic, the class and the `graphics` trait, a row describes only an opcode that is
// implemented.
struct OpcodeInfo {
  char mnemonic[36];  // for diagnostics; an array, so that the table needs no relocations
  Lowering lowering;
  InstructionClass instruction_class;
  Operation operation;
  // For a packed or a matrix instruction, of one element. For a memory instruction, of the data in
  // memory: the sources are what it stores, and an atomic's second is the comparand.
  Type result;
  std::array<Type, 3> sources;
  FlagSet<Trait> traits;
  FlagSet<Modifier, uint32_t> modifiers;  // that it permits
  FlagSet<SpecialRegister, uint8_t> implicit_reads, implicit_writes;
  FlagSet<WaitCounter, uint8_t> wait_counters;  // an atomic's `load` is `store` unless it returns
  MatrixShape matrix;

  constexpr bool has_trait(Trait trait) const { return traits.has_flag(trait); }
  constexpr bool has_result() const { return result != Type::none; }
  constexpr bool has_source(size_t index) const { return sources[index] != Type::none; }
  constexpr uint32_t count_sources() const { return has_source(0) + has_source(1) + has_source(2); }
};

const OpcodeInfo& get_opcode_info(Opcode opcode);

// One way in which some targets encode an opcode.
struct OpcodeEncoding {
  Encoding encoding;
  uint16_t number;
  uint16_t target_mask;  // a bit for each row of kTargets
  Opcode opcode;
};

// Sorted by encoding and number.
std::vector<OpcodeEncoding> list_encodings(const Target& target);
std::optional<Opcode> find_opcode(const Target& target, Encoding encoding, uint32_t number);

}  // namespace kfdsim::isa
