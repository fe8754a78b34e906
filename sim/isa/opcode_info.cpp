#include "sim/isa/opcode_info.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace kfdsim::isa {
namespace {

// Defines kOpcodeInfos and kOpcodeEncodings.
#include <generated/opcode_table.inc>

bool is_used_by(const OpcodeEncoding& row, const Target& target) {
  return test_bit(row.target_mask, &target - kTargets);
}

}  // namespace

const OpcodeInfo& get_opcode_info(Opcode opcode) {
  return kOpcodeInfos[std::to_underlying(opcode)];
}

std::vector<OpcodeEncoding> list_encodings(const Target& target) {
  std::vector<OpcodeEncoding> rows;
  std::ranges::copy_if(kOpcodeEncodings, std::back_inserter(rows),
                       [&](const OpcodeEncoding& row) { return is_used_by(row, target); });
  return rows;
}

std::optional<Opcode> find_opcode(const Target& target, Encoding encoding, uint32_t number) {
  const auto get_key = [](const OpcodeEncoding& row) {
    return std::pair<Encoding, uint32_t>(row.encoding, row.number);
  };
  for (const OpcodeEncoding& row :
       std::ranges::equal_range(kOpcodeEncodings, std::pair(encoding, number), {}, get_key)) {
    if (is_used_by(row, target)) return row.opcode;
  }
  return std::nullopt;
}

}  // namespace kfdsim::isa
