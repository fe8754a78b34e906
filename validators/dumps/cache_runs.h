// A node's cache entries, grouped by cache kind.
#pragma once

#include <string_view>
#include <vector>

#include "generator/sysfs/kfd_keys.h"
#include "validators/dumps/view.h"

namespace kfdsim {

struct CacheKindNames {
  std::string_view name;
  uint32_t level;
  uint32_t type;
  NumberKey size_field;
  NumberKey line_field;
};

// In the driver's order. Only the order distinguishes the three level 1 data caches.
inline constexpr CacheKindNames kCacheKinds[] = {
    {"vector L1", 1, kDataCache, key::l1_size_kb, key::l1_line_size},
    {"instruction cache", 1, kInstructionCache, key::icache_size_kb, key::icache_line_size},
    {"scalar cache", 1, kDataCache, key::scalar_cache_size_kb, key::scalar_cache_line_size},
    {"GL1", 1, kDataCache, key::gl1_size_kb, key::gl1_line_size},
    {"L2", 2, kDataCache, key::l2_size_kb, key::l2_line_size},
    {"L3", 3, kDataCache, key::l3_size_kb, key::l3_line_size},
};

struct CacheRun {
  const CacheKindNames* kind;
  std::vector<Properties> entries;
};

// Stops after `most` runs.
std::vector<CacheRun> group_cache_runs(const NodeView& node, size_t most = std::size(kCacheKinds));

// Whether the entries come from CRAT, as in old drivers: 256-bit sibling maps and generic sizes.
bool is_crat(const std::vector<CacheRun>& runs);

}  // namespace kfdsim
