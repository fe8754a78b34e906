#include "tests/kernels/llvm_probes.h"

#include <format>
#include <span>
#include <sstream>

#include "common/text.h"
#include "tests/support/support.h"

namespace kfdsim::test {
namespace {

using namespace isa;

// The disassembler refuses operands that an opcode cannot have, so each is tried with several.
std::vector<uint64_t> get_operand_patterns(Encoding encoding) {
  constexpr uint64_t kTwoVectors = uint64_t{0x20100} << 32,
                     kThreeVectors = uint64_t{0x4020100} << 32;
  constexpr uint64_t kHighHalves = uint64_t{3} << 59 | 1U << 14;
  switch (encoding) {
    case Encoding::vop1:
    case Encoding::vop2: return {0, 0x100};
    case Encoding::vop3: return {0, 0x7e, uint64_t{0x100} << 32, kTwoVectors, kThreeVectors};
    case Encoding::vop3p:
      return {kThreeVectors, kThreeVectors | kHighHalves, kHighHalves, kTwoVectors | kHighHalves,
              uint64_t{0x100} << 32 | kHighHalves};
    case Encoding::vopd: return {8U << 22};
    case Encoding::smem: return {0, 1U << 17};
    case Encoding::ds: return {0, 1U << 16, 1U << 17};
    case Encoding::flat:
    case Encoding::scratch:
    case Encoding::global:
      return {0,
              0x7c,
              0x7c | uint64_t{1} << 52,
              uint64_t{0x7d} << 48,
              uint64_t{0x7c} << 48,
              uint64_t{0x7c} << 48 | 1U << 14};
    case Encoding::buffer: return {0, 1U << 14, 1U << 16, uint64_t{1} << 55, uint64_t{1} << 52};
    case Encoding::image:
      return {0x100, 0x300, 0x1f00, 0x1100, 0x1300, 1U << 22, 3U << 22, 15U << 22};
    case Encoding::sample: return {1U << 22};
    default: return {0};
  }
}

std::string format_probes(const Target& target) {
  std::string text;
  for (const Format& format : kFormats) {
    if (!format.is_used_by(target)) continue;
    for (uint32_t opcode = 0; opcode < 1U << format.opcode_bits; ++opcode) {
      for (const uint64_t operands : get_operand_patterns(format.encoding)) {
        const uint32_t opcode_mask = ((1U << format.opcode_bits) - 1) << format.opcode_shift;
        const uint32_t first =
            (operands & ~opcode_mask) | format.match | opcode << format.opcode_shift;
        if (find_format(target, first) != &format) continue;
        // The last dword serves as a literal, or else is an s_nop.
        std::vector<uint32_t> words = {first, static_cast<uint32_t>(operands >> 32), 0};
        words.resize(format.dword_count);
        words.push_back(0xbf800000);
        const auto* bytes = reinterpret_cast<const uint8_t*>(words.data());
        text +=
            std::format("[{}]\n", format_list(std::span(bytes, 4 * words.size()), " ", "{:#x}"));
      }
    }
  }
  return text;
}

}  // namespace

std::vector<Disassembly> disassemble_probes(const Target& target) {
  const TempDir directory;
  const ProcessResult result = run_shell(
      std::format("llvm-mc-22 --disassemble --show-encoding -triple amdgcn -mcpu {} {} 2>/dev/null",
                  target.name, directory.write("probes", format_probes(target))));
  std::vector<Disassembly> instructions;
  std::istringstream lines(result.out);
  for (std::string line; std::getline(lines, line);) {
    constexpr std::string_view kMarker = "; encoding: [";
    const size_t marker = line.find(kMarker);
    if (marker == std::string::npos) continue;
    Disassembly& instruction = instructions.emplace_back(
        std::string(trim_whitespace(std::string_view(line).substr(0, marker))));
    size_t index = 0;
    for (const std::string_view byte :
         split_tokens(std::string_view(line).substr(marker + kMarker.size()), ",]")) {
      if (index % 4 == 0) instruction.words.push_back(0);
      instruction.words.back() |= parse_number(byte).value_or(0) << 8 * (index++ % 4);
    }
  }
  return instructions;
}

}  // namespace kfdsim::test
