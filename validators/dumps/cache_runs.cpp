#include "validators/dumps/cache_runs.h"

namespace kfdsim {

std::vector<CacheRun> group_cache_runs(const NodeView& node, size_t most) {
  std::vector<CacheRun> runs;
  uint64_t last_id = 0;
  for (const auto& [index, directory] : list_numbered_children(node.directory->find("caches"))) {
    Properties entry(directory->find("properties"));
    const auto is_kind = [&](const CacheKindNames& kind) {
      return kind.level == entry["level"] && kind.type == entry["type"];
    };
    // Processor ids start over with each kind.
    if (runs.empty() || !is_kind(*runs.back().kind) || entry["processor_id_low"] <= last_id) {
      const auto* kind = std::find_if(runs.empty() ? kCacheKinds : runs.back().kind + 1,
                                      std::end(kCacheKinds), is_kind);
      if (kind == std::end(kCacheKinds)) continue;
      if (runs.size() == most) break;
      runs.push_back({kind});
    }
    last_id = entry["processor_id_low"];
    runs.back().entries.push_back(std::move(entry));
  }
  return runs;
}

bool is_crat(const std::vector<CacheRun>& runs) {
  constexpr size_t kMapCharacters = 256 * 2 - 1;
  return !runs.empty() && runs[0].kind->level == 1 &&
         runs[0].entries[0].find_text("sibling_map").value_or("").size() >= kMapCharacters;
}

}  // namespace kfdsim
