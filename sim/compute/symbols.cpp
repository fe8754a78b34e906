// Loaders copy a code object's first segment whole, so its ELF header and dynamic symbols lie
// shortly before its code.
#include "sim/compute/symbols.h"

#include <cxxabi.h>
#include <elf.h>

#include <algorithm>
#include <cstdlib>
#include <format>
#include <map>

namespace kfdsim::sim {
namespace {

constexpr uint64_t kMaxEntries = uint64_t{1} << 20, kMaxNameBytes = 1 << 16;
constexpr uint64_t kMaxImageBytes = uint64_t{256} << 20;

template <typename T>
T read_value(const GpuMemory& memory, uint64_t address) {
  T value;
  memory.read_bytes(address, &value, sizeof value);
  return value;
}

std::string read_name(const GpuMemory& memory, uint64_t address) {
  std::string name;
  for (char c = 0; name.size() < kMaxNameBytes &&
                   (c = read_value<char>(memory, address + name.size())) != '\0';) {
    name += c;
  }
  name = sanitize_name(std::move(name));
  if (name.size() == kMaxNameBytes) return name + "...";
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return demangled ? demangled.get() : name;
}

std::optional<uint64_t> find_header(const GpuMemory& memory, uint64_t address) {
  const auto mapping = memory.find_mapping(address);
  if (!mapping) return std::nullopt;
  const uint64_t last = address / kPageBytes * kPageBytes;
  for (uint64_t distance = 0; distance <= std::min(last - mapping->address, kMaxImageBytes);
       distance += kPageBytes) {
    const uint64_t page = last - distance;
    const auto header = read_value<Elf64_Ehdr>(memory, page);
    if (std::equal(ELFMAG, &ELFMAG[SELFMAG], header.e_ident) && header.e_machine == EM_AMDGPU)
      return page;
  }
  return std::nullopt;
}

std::map<int64_t, uint64_t> read_dynamic_entries(const GpuMemory& memory, uint64_t base) {
  std::map<int64_t, uint64_t> entries;
  const auto header = read_value<Elf64_Ehdr>(memory, base);
  for (uint32_t i = 0; i < header.e_phnum && entries.empty(); ++i) {
    const auto segment =
        read_value<Elf64_Phdr>(memory, base + header.e_phoff + i * sizeof(Elf64_Phdr));
    if (segment.p_type != PT_DYNAMIC) continue;
    for (uint64_t n = 0; n < std::min(segment.p_filesz / sizeof(Elf64_Dyn), kMaxEntries); ++n) {
      const auto entry =
          read_value<Elf64_Dyn>(memory, base + segment.p_vaddr + n * sizeof(Elf64_Dyn));
      entries[entry.d_tag] = base + entry.d_un.d_ptr;
    }
  }
  return entries;
}

std::optional<CodeLocation> find_symbol(const GpuMemory& memory, uint64_t address) {
  const auto base = find_header(memory, address);
  if (!base) return std::nullopt;
  auto tables = read_dynamic_entries(memory, *base);
  const uint64_t symbols =
      std::min<uint64_t>(read_value<uint32_t>(memory, tables[DT_HASH] + 4), kMaxEntries);
  for (uint64_t i = 0; i < symbols; ++i) {
    const auto symbol = read_value<Elf64_Sym>(memory, tables[DT_SYMTAB] + i * sizeof(Elf64_Sym));
    const uint64_t offset = address - *base - symbol.st_value;
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && offset < symbol.st_size) {
      return CodeLocation{read_name(memory, tables[DT_STRTAB] + symbol.st_name), offset};
    }
  }
  return std::nullopt;
}

}  // namespace

std::string sanitize_name(std::string name) {
  std::ranges::replace_if(
      name, [](char c) { return c < ' ' || c > '~' || c == '"' || c == '\\'; }, '?');
  return name;
}

CodeLocation symbolize_address(const GpuMemory& memory, uint64_t address) {
  try {
    if (auto name = find_symbol(memory, address)) return *name;
  } catch (const MemoryFault&) {  // NOLINT(bugprone-empty-catch): then it has no name
  }
  return {std::format("{:#x}", address)};
}

}  // namespace kfdsim::sim
