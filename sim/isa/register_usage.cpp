#include "sim/isa/register_usage.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "sim/isa/matrix_geometry.h"

namespace kfdsim::isa {
namespace {

// Constants are no registers, and are left out.
void add_range(std::vector<RegisterRange>& ranges, Operand first, uint32_t count) {
  if (is_vector(first) || is_scalar_register(first) || first == kScc)
    ranges.push_back({first, first == kScc ? 1 : count});
}

uint32_t count_texel_registers(const Target& target, const Instruction& in) {
  const uint32_t count = in.get_info().operation == Operation::image_gather
                             ? 4
                             : std::max(std::popcount(in.texture.component_mask), 1);
  return in.texture.d16 && !target.has_feature(Feature::unpacked_d16) ? (count + 1) / 2 : count;
}

// `index` is a source's, or kResultIndex.
uint32_t count_registers(const Target& target, const Instruction& in, uint32_t index,
                         uint32_t lane_count) {
  const OpcodeInfo& info = in.get_info();
  if (info.lowering == Lowering::texture) return count_texel_registers(target, in);
  const Type type = index == kResultIndex ? info.result : info.sources[index];
  if (info.lowering == Lowering::matrix) {
    const MatrixGeometry geometry(target, info, lane_count);
    return index < 2 ? geometry.factor_register_count : geometry.result_register_count;
  }
  if (type == Type::mask) return lane_count / 32;
  const bool is_doubled = (info.lowering == Lowering::packed && !is_16_bit(type)) ||
                          (index == kResultIndex && info.has_trait(Trait::two_addresses));
  return get_dword_count(type) * (is_doubled ? 2 : 1);
}

// Without a dimension in the instruction, those that every image needs.
void add_image_registers(std::vector<RegisterRange>& reads, const Instruction& in) {
  const OpcodeInfo& info = in.get_info();
  const ImageDimension dimension = in.texture.dimension.value_or(ImageDimension::plain_1d);
  const uint32_t count = info.has_trait(Trait::has_bias) +
                         info.has_trait(Trait::has_derivatives) * 2 * count_axes(dimension) +
                         count_coordinates(dimension) + info.has_trait(Trait::has_lod);
  for (uint32_t i = 0; i < count; ++i) add_range(reads, in.texture.addresses[i], 1);
  add_range(reads, in.memory.base, 8);
  add_range(reads, in.texture.sampler, 4);
}

void add_address_registers(std::vector<RegisterRange>& reads, const Instruction& in) {
  if (in.encoding >= Encoding::image) return add_image_registers(reads, in);
  const MemoryOperands& memory = in.memory;
  const bool is_64_bit_address = in.encoding == Encoding::flat ||
                                 (in.encoding == Encoding::global && memory.base == kNoOperand);
  const bool has_descriptor =
      in.encoding >= Encoding::buffer || in.get_info().has_trait(Trait::uses_descriptor);
  add_range(reads, memory.index, 1);
  add_range(reads, memory.address, is_64_bit_address ? 2 : 1);
  add_range(reads, memory.base, has_descriptor ? 4 : in.encoding == Encoding::scratch ? 1 : 2);
  add_range(reads, memory.scalar_offset, 1);
  if (memory.to_lds) add_range(reads, kM0, 1);
}

}  // namespace

RegisterUsage get_register_usage(const Target& target, const Instruction& instruction,
                                 uint32_t lane_count) {
  const OpcodeInfo& info = instruction.get_info();
  const uint32_t mask_dwords = lane_count / 32;
  RegisterUsage usage;
  for (uint32_t i = 0; i < info.count_sources(); ++i)
    add_range(usage.reads, instruction.sources[i],
              count_registers(target, instruction, i, lane_count));
  add_address_registers(usage.reads, instruction);
  add_range(usage.writes, instruction.destination,
            count_registers(target, instruction, kResultIndex, lane_count));
  add_range(usage.writes, instruction.mask_destination, mask_dwords);
  if (info.has_trait(Trait::exchanges)) {
    add_range(usage.reads, instruction.destination, 1);
    add_range(usage.writes, instruction.sources[0], 1);
  }
  const std::pair<SpecialRegister, RegisterRange> special_registers[] = {
      {SpecialRegister::exec, {kExec, mask_dwords}},
      {SpecialRegister::vcc, {kVcc, mask_dwords}},
      {SpecialRegister::scc, {kScc, 1}},
      {SpecialRegister::m0, {kM0, 1}}};
  for (const auto& [name, range] : special_registers) {
    if (info.implicit_reads.has_flag(name)) usage.reads.push_back(range);
    if (info.implicit_writes.has_flag(name) && instruction.mask_destination != range.first)
      usage.writes.push_back(range);
  }
  return usage;
}

FlagSet<WaitCounter, uint8_t> get_wait_counters(const Instruction& instruction) {
  const OpcodeInfo& info = instruction.get_info();
  if (!info.wait_counters.has_flag(WaitCounter::load) || !info.has_trait(Trait::atomic) ||
      instruction.destination != kNoOperand)
    return info.wait_counters;
  if (info.wait_counters.has_flag(WaitCounter::lds)) return {WaitCounter::store, WaitCounter::lds};
  return {WaitCounter::store};
}

}  // namespace kfdsim::isa
