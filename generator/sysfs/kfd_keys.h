// Every key of KFD's property files, declared once for the writer, the reader and the differ.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "generator/config/key.h"
#include "generator/machine/diff_category.h"
#include "schemas/machine.h"

namespace kfdsim {

inline constexpr uint32_t kHyperTransportLink = 1;
inline constexpr uint32_t kPcieLink = 2;
inline constexpr uint32_t kQpiLink = 5;
inline constexpr uint32_t kXgmiLink = 11;
inline constexpr uint32_t kXgmiWeight = 15;  // of one hop
inline constexpr uint32_t kLinkEnabled = 1;
inline constexpr uint32_t kLinkNonCoherent = 2;
inline constexpr uint32_t kLinkNoAtomics = 4 | 8;
inline constexpr uint32_t kDataCache = 9;
inline constexpr uint32_t kInstructionCache = 10;

struct Bank {
  uint32_t heap_type = 0;
  uint64_t size = 0;
  uint32_t width = 0;
  uint32_t clock_mhz = 0;
};

struct Cache {
  uint32_t processor_id = 0;
  uint32_t level = 0;
  uint32_t size_kb = 0;
  uint32_t line_size = 0;
  uint32_t type = 0;
  std::vector<uint32_t> sibling_words;
};

struct Link {
  uint32_t type = 0;
  uint32_t from = 0;
  uint32_t to = 0;
  uint32_t weight = 0;
  uint32_t min_bandwidth = 0;
  uint32_t max_bandwidth = 0;
  uint32_t sdma_mask = 0;
  uint32_t flags = 0;
};

// One node with its bank, caches and links. Exactly one of `cpu` and `gpu` is set.
struct Node {
  const Machine* machine = nullptr;
  const fb::CpuNodeT* cpu = nullptr;
  const GpuNode* gpu = nullptr;
  const Card* card = nullptr;
  uint64_t hive_id = 0;
  Bank bank;
  std::vector<Cache> caches;
  std::vector<Link> io_links;
  std::vector<Link> p2p_links;
};

// What a CPU node shows for a key.
enum class OnCpu : uint8_t { value, zero, nothing };

struct KeyInfo {
  std::string_view name;
  DiffCategory category;
  OnCpu on_cpu = OnCpu::value;
  // The config field that sets it directly, if there is one.
  std::optional<NumberKey> field;
};

template <typename Subject>
struct Key : KeyInfo {
  uint64_t (*value)(const Subject&);
};

// In the order that the driver prints them.
std::span<const Key<Node>> get_node_keys();
std::span<const Key<Bank>> get_bank_keys();
std::span<const Key<Cache>> get_cache_keys();
std::span<const Key<Link>> get_link_keys();
std::span<const Key<Machine>> get_system_keys();

// A cache's last key, and the only one that is not a number.
inline constexpr KeyInfo kSiblingMapKey = {"sibling_map", DiffCategory::board};

enum class PropertyFile : uint8_t { node, bank, cache, link, system };
// Null for a key that kfdsim does not know.
const KeyInfo* find_key(PropertyFile file, std::string_view name);
std::vector<std::string> list_kfd_key_names();

bool has_kfd_key(const Driver& driver_features, std::string_view name);

}  // namespace kfdsim
