// Follows kfd_fill_cache_non_crat_info.
#include <bit>

#include "generator/sysfs/topology.h"

namespace kfdsim {
namespace {

constexpr size_t kCratSiblingWords = 8;
constexpr size_t kMaxSiblingWords = 32;

struct CacheKind {
  uint32_t level;
  uint32_t size_kb;
  uint32_t line_size;
  uint32_t type;
  uint32_t sharing_cus;
};

std::vector<uint32_t> list_kfd_cu_masks(const Card& card, const GpuNode& node) {
  std::vector<uint32_t> masks;
  for (uint32_t xcc = node.first_xcc; xcc < node.first_xcc + node.num_xcc; ++xcc) {
    for (uint32_t engine = 0; engine < card.num_shader_engines; ++engine) {
      for (uint32_t array = 0; array < card.num_shader_arrays_per_engine; ++array) {
        masks.push_back(
            card.cu_masks[xcc * count_arrays_per_xcc(card) +
                          get_kfd_mask_index(card.num_shader_arrays_per_engine, engine, array)]);
      }
    }
  }
  return masks;
}

}  // namespace

uint32_t get_kfd_mask_index(uint32_t arrays_per_engine, uint32_t engine, uint32_t array) {
  // amdgpu keeps engine e in row e % 4 from column e / 4 * arrays; KFD omits the factor.
  const uint32_t column = array + engine / 4;
  return (engine % 4 + column / arrays_per_engine * 4) * arrays_per_engine +
         column % arrays_per_engine;
}

std::vector<Cache> build_caches(const Card& card, const GpuNode& node, const Driver& driver) {
  const uint32_t slots = card.num_cu_per_sh;
  const uint32_t l3_kb = card.l3_size_kb / static_cast<uint32_t>(card.memory_partition);
  const CacheKind kinds[] = {
      {1, card.l1_size_kb, card.l1_line_size, kDataCache, 1},
      {1, card.icache_size_kb, card.icache_line_size, kInstructionCache, card.cus_per_scalar_cache},
      {1, card.scalar_cache_size_kb, card.scalar_cache_line_size, kDataCache,
       card.cus_per_scalar_cache},
      {1, card.gl1_size_kb, card.gl1_line_size, kDataCache, slots},
      {2, card.l2_size_kb, card.l2_line_size, kDataCache, slots},
      {3, l3_kb, card.l3_line_size, kDataCache, slots},
  };
  const std::vector<uint32_t> masks = list_kfd_cu_masks(card, node);
  std::vector<Cache> caches;
  for (const CacheKind& kind : std::span(kinds).first(driver.crat_caches ? 3 : 6)) {
    // Returns the entry for the active CUs of a group that starts at `slot`.
    const auto add = [&](size_t slot, uint32_t active) -> Cache& {
      const int first = std::countr_zero(active);
      return caches.emplace_back(Cache{static_cast<uint32_t>(node.simd_id_base + slot + first),
                                       kind.level,
                                       kind.size_kb,
                                       driver.cache_line_sizes ? kind.line_size : 0,
                                       kind.type,
                                       {active >> first}});
    };
    if (kind.size_kb == 0) continue;
    if (kind.level > 1) {
      const auto populated = std::ranges::find_if(masks, [](uint32_t mask) { return mask != 0; });
      if (populated == masks.end()) continue;
      // The driver fetches each mask one step late, so the first repeats and the last is lost.
      std::vector<uint32_t>& map = add(0, *populated).sibling_words;
      map.insert(map.end(), masks.begin(), masks.end() - 1);
      map.resize(std::min(map.size(), kMaxSiblingWords));
      continue;
    }
    for (size_t array = 0; array < masks.size(); ++array) {
      for (uint32_t slot = 0; slot < slots; slot += kind.sharing_cus) {
        const uint32_t active = masks[array] >> slot & ((uint64_t{1} << kind.sharing_cus) - 1);
        if (active == 0) continue;
        add(array * slots + slot, active)
            .sibling_words.resize(driver.crat_caches ? kCratSiblingWords : 1);
      }
    }
  }
  return caches;
}

}  // namespace kfdsim
