// The decoder and the opcode table against LLVM's disassembler, on every opcode and on real code.
#include <elf.h>

#include <cstring>
#include <format>
#include <ranges>
#include <set>
#include <sstream>

#include "sim/compute/operations/operation_table.h"
#include "sim/compute/translate/translate.h"
#include "sim/isa/register_usage.h"
#include "tests/kernels/hip_target.h"
#include "tests/kernels/llvm_probes.h"
#include "tests/kernels/raw_gpu.h"

namespace kfdsim::test {
namespace {

using RegisterSet = std::set<std::pair<uint32_t, uint32_t>>;  // first register and count

// The numbered registers that LLVM prints, such as v3, s[4:7] or -|a9|.
RegisterSet parse_registers(std::string_view text) {
  RegisterSet registers;
  for (size_t i = 1; i + 1 < text.size(); ++i) {
    const size_t file = std::string_view("sva").find(text[i]);
    const bool is_range = text[i + 1] == '[';
    if (file == std::string_view::npos || std::strchr(" -|([", text[i - 1]) == nullptr ||
        (!is_range && std::isdigit(text[i + 1]) == 0))
      continue;
    const uint32_t first = std::stoi(std::string(text.substr(i + (is_range ? 2 : 1), 3)));
    const uint32_t last =
        is_range ? std::stoi(std::string(text.substr(text.find(':', i) + 1, 3))) : first;
    registers.emplace(256 * file + first, last - first + 1);
  }
  return registers;
}

RegisterSet split_ranges(const RegisterSet& ranges) {
  RegisterSet registers;
  for (const auto& [first, count] : ranges) {
    for (uint32_t i = 0; i < count; ++i) registers.emplace(first + i, 1);
  }
  return registers;
}

// Those of the opcode table that LLVM would print by number.
void add_registers(RegisterSet& registers, const isa::Target& target, const isa::Instruction& in,
                   uint32_t lane_count) {
  const isa::RegisterUsage usage = get_register_usage(target, in, lane_count);
  const isa::Operand first_named =
      target.has_feature(isa::Feature::workgroup_processors) ? isa::kVcc : isa::kFlatScratch;
  std::vector<isa::RegisterRange> reads = usage.reads;
  // LLVM prints two pairs of operands as one: a buffer's index and offset, and the data and the
  // comparand of a compare-and-swap.
  const auto merge_pair = [&](isa::Operand first, isa::Operand second) {
    const auto low = std::ranges::adjacent_find(
        reads, [&](auto a, auto b) { return a.first == first && b.first == second; });
    if (low == reads.end()) return;
    low->count *= 2;
    reads.erase(low + 1);
  };
  merge_pair(in.memory.index, in.memory.address);
  const bool is_swap =
      in.get_info().operation == isa::Operation::atomic_cmpswap && in.encoding != isa::Encoding::ds;
  if (is_swap) merge_pair(in.sources[0], in.sources[1]);
  if (!is_swap || in.encoding != isa::Encoding::buffer) reads.append_range(usage.writes);
  for (const auto& [first, count] : reads) {
    if (first < first_named || isa::is_vector(first)) registers.emplace(first, count);
  }
}

// Returns how our decoding of `words` differs from LLVM's `text`; empty if it does not.
std::string compare_with_llvm(const isa::Target& target, const Disassembly& llvm,
                              uint32_t lane_count) {
  const std::string& text = llvm.text;
  isa::InstructionWords words{};
  std::ranges::copy(llvm.words | std::views::take(words.size()), words.begin());
  const auto decoded = isa::decode_instruction(target, words);
  if (!decoded) return "not decoded";
  const isa::Instruction& in = decoded->instruction;
  const isa::OpcodeInfo& info = in.get_info();
  std::string mnemonic = text.substr(0, text.find(' '));
  for (const std::string_view suffix : {"_dpp", "_sdwa", "_e32", "_e64"}) {
    if (mnemonic.ends_with(suffix)) mnemonic.resize(mnemonic.size() - suffix.size());
  }
  if (mnemonic != info.mnemonic || in.dword_count != llvm.words.size())
    return std::format("decoded as {} of {} dwords", info.mnemonic, in.dword_count);
  if (info.lowering <= isa::Lowering::wait) return "";
  if (decoded->dual && !text.contains(std::format(":: {} ", decoded->dual->get_info().mnemonic)))
    return "the second half differs";

  RegisterSet registers;
  add_registers(registers, target, in, lane_count);
  if (decoded->dual) add_registers(registers, target, *decoded->dual, lane_count);
  RegisterSet expected = parse_registers(text);
  // LLVM groups an image's addresses in several ways, and before gfx10 it guesses their number.
  if (in.encoding >= isa::Encoding::image) {
    registers = split_ranges(registers);
    expected = in.texture.dimension ? split_ranges(expected) : registers;
  }
  if (registers != expected)
    return std::format("the table has registers {}", testing::PrintToString(registers));
  const size_t offset = text.find(" offset:");
  if (offset != std::string::npos && in.opcode != isa::Opcode::ds_swizzle_b32 &&
      std::stol(text.substr(offset + 8), nullptr, 0) != in.memory.offset)
    return std::format("decoded with offset {}", in.memory.offset);
  return "";
}

std::string find_translation_error(const isa::Target& target, const Disassembly& llvm,
                                   uint32_t lane_count) {
  isa::InstructionWords words{};
  std::ranges::copy(llvm.words | std::views::take(words.size()), words.begin());
  const auto decoded = isa::decode_instruction(target, words);
  if (decoded->instruction.get_info().has_trait(isa::Trait::graphics)) return "";
  return sim::check_translation({target, lane_count}, *decoded).error_or("");
}

uint32_t get_default_lane_count(const isa::Target& target) {
  return target.has_feature(isa::Feature::workgroup_processors) ? 32 : 64;
}

// The disassembler's operands are mostly zero, which some instructions refuse by name. No opcode
// that the table calls implemented may lack its operation, though.
TEST(OpcodeTable, AgreesWithLlvmOnEveryOpcodeAndHasEveryOperation) {
  KFDSIM_REQUIRE(find_program("llvm-mc-22"));
  for (const isa::Target& target : isa::kTargets) {
    const uint32_t lane_count = get_default_lane_count(target);
    std::set<isa::Opcode> untested;
    for (const isa::OpcodeEncoding& row : isa::list_encodings(target)) untested.insert(row.opcode);
    for (const Disassembly& llvm : disassemble_probes(target)) {
      const auto decoded = isa::decode_instruction(target, {llvm.words[0]});
      if (!decoded) continue;  // an instruction of graphics shaders
      const bool is_first = untested.erase(decoded->instruction.opcode) +
                                (decoded->dual ? untested.erase(decoded->dual->opcode) : 0) !=
                            0;
      if (!is_first || decoded->instruction.get_info().lowering == isa::Lowering::unimplemented)
        continue;
      EXPECT_EQ(compare_with_llvm(target, llvm, lane_count), "")
          << target.name << ": " << llvm.text;
      EXPECT_THAT(find_translation_error(target, llvm, lane_count),
                  testing::Not(testing::StartsWith("the ")))
          << target.name << ": " << llvm.text;
    }
    EXPECT_THAT(untested, testing::IsEmpty()) << target.name;
  }
}

TEST(OpcodeTable, ScalarOperationsWriteSccWhereTheTableSaysSo) {
  for (const isa::OpcodeEncoding& row : isa::list_encodings(find_target_by_name("gfx1200"))) {
    const isa::OpcodeInfo& info = get_opcode_info(row.opcode);
    if (info.lowering != isa::Lowering::scalar) continue;
    const auto* definition = sim::OperationTable::get_instance().find_definition(
        {info.operation, info.result, info.sources[0]});
    ASSERT_NE(definition, nullptr) << info.mnemonic;
    EXPECT_EQ(definition->writes_flag, info.implicit_writes.has_flag(isa::SpecialRegister::scc))
        << info.mnemonic;
  }
}

TEST(OpcodeTable, AnAtomicCountsAsALoadOnlyIfItReturns) {
  using enum isa::WaitCounter;
  using CounterSet = isa::FlagSet<isa::WaitCounter, uint8_t>;
  const auto get_counters = [](isa::InstructionWords words) {
    return get_wait_counters(
        isa::decode_instruction(find_target_by_name("gfx900"), words)->instruction);
  };
  EXPECT_EQ(get_counters({0xdd098000, 0x007f0000}), CounterSet{load});   // global_atomic_add glc
  EXPECT_EQ(get_counters({0xdd088000, 0x007f0000}), CounterSet{store});  // global_atomic_add
  EXPECT_EQ(get_counters({0xdc500000, 0}), (CounterSet{load, lds}));     // flat_load_dword
  EXPECT_EQ(get_counters({0xd8000000, 0}), CounterSet{lds});             // ds_add_u32
  EXPECT_EQ(get_counters({0xc0020000, 0}), CounterSet{scalar});          // s_load_dword
  EXPECT_EQ(get_counters({0x7e000280}), CounterSet{});                   // v_mov_b32
}

// Returns the number of distinct instructions.
size_t check_listing(const isa::Target& target, const std::string& command, uint32_t lane_count) {
  const ProcessResult listing = run_shell(command +
                                          " | sed -n 's|^\\t\\(.*[^ ]\\) *// [0-9A-F]*:\\([0-9A-F "
                                          "]*\\).*|\\2;\\1|p' | awk '!seen[$0]++'");
  EXPECT_EQ(listing.status, 0) << "the listing is truncated: " << listing.err;
  size_t count = 0;
  std::set<std::string> reported;
  std::istringstream lines(listing.out);
  for (std::string line; std::getline(lines, line); ++count) {
    Disassembly llvm{line.substr(line.find(';') + 1)};
    const std::string& text = llvm.text;
    if (text.starts_with(".long")) continue;
    std::istringstream hex(line);
    for (uint32_t word = 0; hex >> std::hex >> word;) llvm.words.push_back(word);
    std::string problem = compare_with_llvm(target, llvm, lane_count);
    if (problem.empty()) problem = find_translation_error(target, llvm, lane_count);
    if (!problem.empty() && reported.insert(text.substr(0, text.find(' '))).second)
      ADD_FAILURE() << target.name << ": " << line << ": " << problem;
  }
  return count;
}

// By target. A file may hold any number of code objects, at any offset.
std::map<std::string, size_t> check_code_objects_in(const std::string& path) {
  const std::map<uint32_t, const char*> kByMachineFlag = {
      {0x2a, "gfx803"},  {0x2c, "gfx900"},  {0x2f, "gfx906"},  {0x30, "gfx908"},
      {0x3f, "gfx90a"},  {0x4c, "gfx942"},  {0x33, "gfx1010"}, {0x34, "gfx1011"},
      {0x36, "gfx1030"}, {0x41, "gfx1100"}, {0x4a, "gfx1150"}, {0x4e, "gfx1200"}};
  const std::string file = read_file_or_empty(path);
  const TempDir directory;
  std::set<std::string> names;
  for (size_t start = 0; (start = file.find(ELFMAG, start)) != std::string::npos &&
                         start + sizeof(Elf64_Ehdr) < file.size();
       ++start) {
    Elf64_Ehdr header;
    std::memcpy(&header, &file[start], sizeof header);
    if (header.e_machine != EM_AMDGPU) continue;
    const std::string& name = *names.insert(kByMachineFlag.at(header.e_flags & 0xff)).first;
    directory.write(
        std::format("{}/{}", name, start),
        std::string_view(file).substr(start, header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr)));
  }
  std::map<std::string, size_t> counts;
  for (const std::string& name : names)
    counts[name] = check_listing(find_target_by_name(name),
                                 std::format("llvm-objdump-22 -d {}/*", directory / name),
                                 get_default_lane_count(find_target_by_name(name)));
  return counts;
}

// KFDSIM_CODE_OBJECTS names another library to try.
TEST(Decoder, KnowsEveryInstructionOfRocrand) {
  const char* other = std::getenv("KFDSIM_CODE_OBJECTS");
  const std::string library = other != nullptr ? other : KFDSIM_ROCRAND_LIBRARY;
  KFDSIM_REQUIRE(find_program("llvm-objdump-22"));
  KFDSIM_REQUIRE(kMi210.find_built_program("libraries"));
  auto counts = check_code_objects_in(library);
  for (const char* name : {"gfx803", "gfx900", "gfx906", "gfx908", "gfx90a", "gfx1030"})
    EXPECT_GT(counts[name], 10000U) << name;
}

using DecoderOnRuntime = testing::TestWithParam<HipTarget>;

// HIP builds its kernels when it starts. ROCr's are bare code, which the suite copies out of
// memory.
TEST_P(DecoderOnRuntime, KnowsEveryInstructionOfItsKernels) {
  const HipTarget& hip = GetParam();
  KFDSIM_REQUIRE(find_program("llvm-objdump-22"));
  KFDSIM_REQUIRE(hip.find_built_program("hip_suite"));
  const TempDir directory;
  const ProcessResult result = run_shell(std::format(
      "cd {} && AMD_COMGR_SAVE_TEMPS=1 TMPDIR=$PWD HSA_ENABLE_SDMA=0 kfdsim run {} --trace "
      "trace -- {} memset memcpy unnamed_kernels",
      directory.path(), hip.machine, hip.find_built_program("hip_suite")));
  ASSERT_EQ(result.status, 0) << result;
  run_shell(std::format("cd {} && cat comgr-*/output/*.so >built", directory.path()));
  const auto counts = check_code_objects_in(directory / "built");
  ASSERT_EQ(counts.size(), 1U);
  EXPECT_GT(counts.begin()->second, 500U);
  EXPECT_GT(check_listing(find_target_by_name(counts.begin()->first),
                          std::format("cd {0} && llvm-mc-22 -triple amdgcn-amd-amdhsa -mcpu {1} "
                                      "-filetype obj unnamed.s -o unnamed.o && "
                                      "llvm-objdump-22 -d --mattr=+wavefrontsize64 unnamed.o",
                                      directory.path(), hip.gfx),
                          64),
            40U);
}

INSTANTIATE_TEST_SUITE_P(, DecoderOnRuntime, testing::ValuesIn(kCurrentTargets),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace kfdsim::test
