#include "sim/compute/translate/translate.h"

#include <algorithm>
#include <format>

#include "sim/compute/translate/lowerings.h"
#include "sim/isa/register_usage.h"
#include "sim/isa/validation.h"

namespace kfdsim::sim {
namespace {

// Of both operations and instruction dwords.
constexpr size_t kMaxBlockSize = 512;

struct FetchedWords {
  isa::InstructionWords words{};
  size_t count = 0;
};

// The words after an instruction may not be mapped.
FetchedWords fetch_words(const GpuMemory& memory, uint64_t address) {
  FetchedWords fetched;
  fetched.count =
      std::min<size_t>(fetched.words.size(),
                       memory.translate_address(address, sizeof fetched.words, false).size() / 4);
  memory.read_bytes(address, fetched.words.data(), std::max<size_t>(4 * fetched.count, 4));
  return fetched;
}

Count get_count_kind(const Instruction& in) {
  switch (in.get_info().instruction_class) {
    using enum isa::InstructionClass;
    case valu: return Count::valu;
    case matrix: return Count::matrix;
    case salu: return Count::salu;
    case smem: return Count::smem;
    case vmem:
      return get_wait_counters(in).has_flag(isa::WaitCounter::load) ? Count::vmem_read
                                                                    : Count::vmem_write;
    case lds: return Count::lds;
    case branch: return Count::branch;
    case message: return Count::message;
    case other: break;
  }
  return Count::other;
}

void lower_instruction(Emitter& e, const Instruction& in) {
  switch (in.get_info().lowering) {
    using enum isa::Lowering;
    case unimplemented: throw UnsupportedFeature{"the instruction"};
    case no_effect:
    case wait: return;
    case control: return lower_control(e, in);
    case scalar: return lower_scalar(e, in);
    case scalar_save_exec:
    case scalar_write_exec: return lower_exec_update(e, in);
    case scalar_indexed_move: return lower_scalar_indexed_move(e, in);
    case scalar_float: return lower_scalar_float(e, in);
    case vector: return lower_vector(e, in);
    case packed: return lower_packed(e, in);
    case mixed_precision: return lower_mixed_precision(e, in);
    case swap: return lower_swap(e, in);
    case cross_lane: return lower_cross_lane(e, in);
    case matrix: return lower_matrix(e, in);
    case cache_invalidation: return lower_cache_invalidation(e, in);
    case scalar_memory: return lower_scalar_memory(e, in);
    case vector_memory: return lower_vector_memory(e, in);
    case texture: return lower_texture_access(e, in);
    case data_share: return lower_data_share(e, in);
  }
}

std::expected<void, std::string> validate_and_lower(Emitter& e, const Instruction& in) {
  if (in.get_info().lowering != isa::Lowering::unimplemented) {
    if (auto valid = validate_instruction(e.config.target, in, e.config.lane_count); !valid)
      return valid;
  }
  try {
    lower_instruction(e, in);
    return {};
  } catch (const UnsupportedFeature& feature) {
    return std::unexpected(feature.name + " is not simulated");
  }
}

std::expected<void, std::string> lower_decoded(Emitter& e, const isa::DecodedInstruction& decoded) {
  const auto& [first, second] = decoded;
  // Both halves read their sources before either writes.
  if (second && isa::is_vector(first.destination) &&
      std::ranges::contains(second->sources, first.destination))
    e.preserve_source(first.destination);
  auto result = validate_and_lower(e, first);
  return result && second ? validate_and_lower(e, *second) : result;
}

}  // namespace

std::unique_ptr<TranslationBlock> translate_block(const TranslationConfig& config,
                                                  const GpuMemory& memory, uint64_t address,
                                                  uint32_t mode) {
  std::unique_ptr<TranslationBlock> block(
      new TranslationBlock{.address = address, .end = address, .mode = mode});
  Emitter e(config, *block);
  while (!e.ends_block && block->ops.size() < kMaxBlockSize &&
         block->words.size() < kMaxBlockSize) {
    const FetchedWords fetched = fetch_words(memory, block->end);
    const auto decoded = isa::decode_instruction(config.target, fetched.words);
    const uint32_t dword_count = decoded ? decoded->instruction.dword_count : 1;
    if (dword_count > fetched.count) throw MemoryFault{block->end + 4 * fetched.count};
    e.begin_instruction(block->end);
    block->words.insert(block->words.end(), fetched.words.begin(),
                        fetched.words.begin() + dword_count);
    block->end += 4 * dword_count;
    if (!decoded) {
      e.emit_stop(WaveError::illegal_instruction,
                  std::format("invalid compute instruction for {}", config.target.name));
      break;
    }
    if (config.counts_instructions)
      e.emit_alu(Operation::count_instruction,
                 {.immediate = std::to_underlying(get_count_kind(decoded->instruction))});
    const size_t op_count = block->ops.size();
    if (const auto lowered = lower_decoded(e, *decoded); !lowered) {
      block->ops.resize(op_count);
      e.emit_stop(WaveError::illegal_instruction, lowered.error());
    }
    const bool is_at_mapping_end =
        dword_count == fetched.count && dword_count < fetched.words.size();
    e.ends_block |= config.single_steps || is_at_mapping_end;
  }
  e.emit_alu(Operation::next_block);
  optimize_block(block->ops);
  block->ops.shrink_to_fit();
  block->constants.shrink_to_fit();
  return block;
}

std::expected<void, std::string> check_translation(const TranslationConfig& config,
                                                   const isa::DecodedInstruction& decoded) {
  TranslationBlock block{};
  Emitter e(config, block);
  return lower_decoded(e, decoded);
}

std::optional<isa::DecodedInstruction> decode_instruction_at(const isa::Target& target,
                                                             const GpuMemory& memory,
                                                             uint64_t address) {
  return isa::decode_instruction(target, fetch_words(memory, address).words);
}

std::string format_instruction_at(const isa::Target& target, const GpuMemory& memory,
                                  uint64_t address) {
  const FetchedWords fetched = fetch_words(memory, address);
  const auto decoded = isa::decode_instruction(target, fetched.words);
  return decoded ? decoded->instruction.get_info().mnemonic
                 : std::format("{:#010x}", fetched.words[0]);
}

}  // namespace kfdsim::sim
