// Prints sim/isa/table/opcodes.txt: asks LLVM's disassembler for the mnemonic of every opcode of
// every target.

#include <format>
#include <map>
#include <print>
#include <sstream>

#include "sim/isa/encodings.h"
#include "sim/isa/target.h"
#include "tests/kernels/llvm_probes.h"

namespace kfdsim::isa {
namespace {

constexpr const char* kEncodingNames[] = {
    "sop1", "sopc", "sopp", "sopk", "sop2",    "smem",   "vop1",   "vopc",    "vop2",  "vop3p",
    "vop3", "vopd", "ds",   "flat", "scratch", "global", "buffer", "tbuffer", "image", "sample"};

using OpcodeKey = std::pair<Encoding, uint32_t>;

std::map<OpcodeKey, std::string> find_mnemonics(const Target& target) {
  std::map<OpcodeKey, std::string> names;
  for (const auto& [line, words] : test::disassemble_probes(target)) {
    const uint32_t word = words[0];
    const Format* format = find_format(target, word);
    if (format == nullptr) continue;
    std::string name;
    std::istringstream(format->encoding == Encoding::vopd ? line.substr(line.find("::") + 2)
                                                          : line) >>
        name;
    if (name.ends_with("_e32") || name.ends_with("_e64")) name.resize(name.size() - 4);
    names.try_emplace({format->encoding, format->extract_opcode(word)}, name);
  }
  return names;
}

}  // namespace
}  // namespace kfdsim::isa

int main() {
  using namespace kfdsim::isa;
  std::map<std::string, std::map<OpcodeKey, uint32_t>> targets_by_name;
  for (const Target& target : kTargets) {
    const auto names = find_mnemonics(target);
    if (names.size() < 1000) {
      std::print(stderr, "llvm-mc-22 gave only {} opcodes for {}\n", names.size(), target.name);
      return 1;
    }
    for (const auto& [opcode, name] : names)
      targets_by_name[name][opcode] |= 1U << (&target - kTargets);
  }
  std::print(
      "# Written by scripts/derive-opcodes from what LLVM 22's disassembler prints. Each line is "
      "a\n"
      "# mnemonic, then ENCODING:OPCODE:TARGETS in hexadecimal, with a bit for each row of "
      "kTargets.\n");
  for (const auto& [name, opcodes] : targets_by_name) {
    std::print("{}", name);
    for (const auto& [opcode, targets] : opcodes) {
      std::print(" {}:{:x}:{:x}", kEncodingNames[static_cast<int>(opcode.first)], opcode.second,
                 targets);
    }
    std::print("\n");
  }
}
