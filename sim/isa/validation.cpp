#include "sim/isa/validation.h"

#include <algorithm>
#include <bit>
#include <format>
#include <optional>

#include "sim/isa/register_usage.h"

namespace kfdsim::isa {
namespace {

using Problem = std::optional<std::string>;

Problem check_modifiers(const Instruction& in) {
  struct Field {
    const char* name;
    Modifier first;
    uint32_t bits;  // one for each operand, if the modifier is numbered
  };
  const Field fields[] = {{"neg", Modifier::neg0, in.neg},
                          {"abs", Modifier::abs0, in.abs},
                          {"neg_hi", Modifier::neg_hi0, in.neg_hi},
                          {"op_sel", Modifier::op_sel0, in.op_sel},
                          {"omod", Modifier::omod, in.omod != 0},
                          {"clamp", Modifier::clamp, in.clamp},
                          {"sdwa", Modifier::sdwa, in.sdwa.has_value()},
                          {"dpp", Modifier::dpp, in.dpp.has_value()},
                          {"cbsz", Modifier::cbsz, in.cbsz != 0},
                          {"abid", Modifier::abid, in.abid != 0},
                          {"blgp", Modifier::blgp, in.blgp != 0},
                          {"gds", Modifier::gds, in.memory.gds},
                          {"lds", Modifier::lds, in.memory.to_lds},
                          {"tfe", Modifier::tfe, in.memory.tfe}};
  for (const auto& [name, first, bits] : fields) {
    for (uint32_t index = 0; bits >> index != 0; ++index) {
      if (!test_bit(bits, index) || in.get_info().modifiers.has_flag(
                                        static_cast<Modifier>(std::to_underlying(first) + index)))
        continue;
      if (first > Modifier::op_sel0) return std::format("modifier {} is not permitted", name);
      return std::format("modifier {} is not permitted on {}", name,
                         index == kResultIndex ? "the result" : std::format("source {}", index));
    }
  }
  return std::nullopt;
}

bool has_dpp_control(const Target& target, uint32_t control) {
  if (control < 0x130) return control < 0x100 || control % 16 != 0;
  if (control == 0x140 || control == 0x141) return true;
  if (control < 0x150)
    return target.has_feature(Feature::dpp_wave_shifts) &&
           (control < 0x140 ? control % 4 == 0 : control <= 0x143);
  return control < 0x170 &&
         target.has_feature(control < 0x160 ? Feature::dpp_row_share : Feature::dpp_row_xmask);
}

Problem check_modifier_values(const Target& target, const Instruction& in) {
  const OpcodeInfo& info = in.get_info();
  if (in.dpp && !in.dpp->is_dpp8 && !has_dpp_control(target, in.dpp->control))
    return std::format("dpp_ctrl {:#x} does not exist on {}", in.dpp->control, target.name);
  if (in.dpp && is_64_bit(info.sources[0]) && !target.has_feature(Feature::dpp_64_bit))
    return std::format("modifier dpp is not permitted on a 64-bit source on {}", target.name);
  if (in.sdwa) {
    const auto& [source_select, sign_extend, result_select, unused_bits] = *in.sdwa;
    if (std::max({source_select[0], source_select[1], result_select}) > Sdwa::kDword ||
        unused_bits > Sdwa::preserved)
      return "an SDWA select or dst_unused has a reserved value";
  }
  // Without cbsz, the hardware ignores abid.
  if (in.cbsz != 0 && (1U << in.cbsz > info.matrix.block_count || in.abid >> in.cbsz != 0))
    return std::format("cbsz:{} abid:{} is not permitted with a block count of {}", in.cbsz,
                       in.abid, info.matrix.block_count);
  return std::nullopt;
}

Problem check_encoding(const Target& target, const Instruction& in, uint32_t lane_count) {
  const bool is_long = in.encoding == Encoding::vop3 || in.encoding == Encoding::vop3p;
  const bool has_literal =
      std::ranges::contains(in.sources, kLiteral) || in.memory.scalar_offset == kLiteral;
  if (has_literal && (in.sdwa || in.dpp || in.encoding >= Encoding::ds ||
                      (is_long && !target.has_feature(Feature::vop3_literal))))
    return std::format("a literal is not permitted in this encoding on {}", target.name);
  if (in.encoding == Encoding::vopd && lane_count != 32)
    return "encoding VOPD is not permitted in a 64-lane wave";
  const OpcodeInfo& info = in.get_info();
  for (uint32_t i = 0; i < info.count_sources(); ++i) {
    const bool needs_vector =
        info.has_trait(Trait::exchanges) || (info.lowering == Lowering::matrix && i < 2);
    if (needs_vector ? !is_vector(in.sources[i])
                     : info.sources[i] == Type::mask && is_vector(in.sources[i]))
      return std::format("source {} must be a {} register", i, needs_vector ? "vector" : "scalar");
  }
  return std::nullopt;
}

Problem check_register_ranges(const Target& target, const Instruction& in, uint32_t lane_count) {
  const RegisterUsage usage = get_register_usage(target, in, lane_count);
  for (const auto* ranges : {&usage.reads, &usage.writes}) {
    for (const auto& [first, count] : *ranges) {
      const uint32_t file_size = is_vector(first) ? 256 : 128;
      if (first % file_size + count > file_size)
        return std::format("{} registers from number {} exceed the register file", count,
                           first % file_size);
    }
  }
  return std::nullopt;
}

}  // namespace

std::expected<void, std::string> validate_instruction(const Target& target,
                                                      const Instruction& instruction,
                                                      uint32_t lane_count) {
  Problem problem = check_modifiers(instruction);
  if (!problem) problem = check_modifier_values(target, instruction);
  if (!problem) problem = check_encoding(target, instruction, lane_count);
  if (!problem) problem = check_register_ranges(target, instruction, lane_count);
  if (problem) return std::unexpected(*problem);
  return {};
}

}  // namespace kfdsim::isa
