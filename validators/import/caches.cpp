// Cache sizes and CU masks from a node's cache entries.
#include <bit>
#include <set>

#include "generator/config/native.h"
#include "generator/machine/card.h"
#include "generator/sysfs/topology.h"
#include "validators/dumps/cache_runs.h"
#include "validators/import/import.h"
#include "validators/import/infer.h"

namespace kfdsim {
namespace {

// The smallest group that holds each entry's CUs and no other entry's; the catalog's if it does.
uint32_t infer_cache_sharing_width(const ImportedCard& card, const CacheRun& run) {
  const uint64_t slots = card[key::num_cu_per_sh];
  const auto fits = [&](uint64_t width) {
    std::set<std::pair<uint64_t, uint64_t>> groups;
    for (const Properties& entry : run.entries) {
      const uint64_t slot = entry["processor_id_low"] - card.get_properties()["simd_id_base"];
      const uint64_t span = entry.find_text("sibling_map").value_or("1").rfind('1') / 2;
      const uint64_t group = slot % slots / width;
      if (group != (slot % slots + span) / width || !groups.emplace(slot / slots, group).second)
        return false;
    }
    return true;
  };
  for (uint32_t width = 1; width <= slots && !fits(card.typical[key::cus_per_scalar_cache]);
       ++width) {
    if (fits(width)) return width;
  }
  return card.typical[key::cus_per_scalar_cache];
}

void infer_cache_sizes(ImportedCard& card, const std::vector<CacheRun>& runs, bool has_all) {
  for (const CacheKindNames& kind : kCacheKinds) {
    const auto run = std::ranges::find(runs, &kind, &CacheRun::kind);
    if (run == runs.end()) {
      // Tables from CRAT end after the scalar cache, whatever else the GPU has.
      const bool past_crat = is_crat(runs) && &kind > &kCacheKinds[2];
      if (has_all && !past_crat) card.set_derivable(kind.size_field, 0);
      continue;
    }
    const Properties& first = run->entries[0];
    card.set_explicit(kind.size_field, first.find_number("size"));
    if (first["cache_line_size"] != 0 || runs[0].entries[0]["cache_line_size"] != 0) {
      card.set_derivable(kind.line_field, first.find_number("cache_line_size"));
    }
    if (has_all && kind.type == kInstructionCache)
      card.set_derivable(key::cus_per_scalar_cache, infer_cache_sharing_width(card, *run));
  }
}

// Empty unless every node lists a vector L1 for each CU.
std::vector<uint32_t> infer_masks_from_vector_caches(const ImportedCard& card) {
  const uint32_t slots = card[key::num_cu_per_sh];
  const uint32_t per_engine = card[key::num_shader_arrays_per_engine];
  const uint32_t per_xcc = card[key::num_shader_engines] * per_engine;
  const size_t per_node = per_xcc * card[key::num_xcc] / card.partitions;
  std::vector<uint32_t> masks(per_node * card.partitions);
  std::vector<bool> known(masks.size());
  for (size_t partition = 0; partition < card.nodes.size(); ++partition) {
    const NodeView& node = *card.nodes[partition];
    const std::vector<CacheRun> runs = group_cache_runs(node, 1);
    const Tree* directory = node.directory->find("caches");
    if (runs.empty() || directory->children.size() != node.properties["caches_count"]) return {};
    const auto index_of = [&](uint64_t array) {
      return partition * per_node + array / per_xcc * per_xcc +
             get_kfd_mask_index(per_engine, array % per_xcc / per_engine, array % per_engine);
    };
    for (uint64_t array = 0; array < per_node; ++array) known[index_of(array)] = true;
    for (const Properties& entry : runs[0].entries) {
      const uint64_t slot = entry["processor_id_low"] - node.properties["simd_id_base"];
      if (slot >= per_node * slots) return {};
      masks[index_of(slot / slots)] |= 1U << slot % slots;
    }
  }
  // KFD omits some shader arrays. The remaining CUs are distributed over them.
  int64_t left = static_cast<int64_t>(card[key::simd_count] / card[key::simd_per_cu]);
  for (const uint32_t mask : masks) left -= std::popcount(mask);
  const auto hidden = static_cast<uint32_t>(std::ranges::count(known, false));
  if (left < 0 || left > int64_t{hidden} * slots) return masks;
  const bool in_pairs = card[key::simd_per_cu] == 2 && left % 2 == 0 && slots % 2 == 0;
  const std::vector<uint32_t> rest = make_even_cu_masks(1, hidden, left, in_pairs);
  for (size_t i = 0, next = 0; i < masks.size(); ++i) {
    if (!known[i]) masks[i] = rest[next++];
  }
  return masks;
}

// For a dump with caches_count but no cache entries: moves CUs between sharing groups until the
// count matches.
std::vector<uint32_t> fit_masks_to_cache_counts(const ImportedCard& card, const Value& filled) {
  const auto native = to_native<Card>(filled);
  Driver driver;
  GpuNode node;
  node.num_xcc = native->num_xcc / card.partitions;
  const uint32_t per_node = node.num_xcc * count_arrays_per_xcc(*native);
  std::vector<uint32_t>& masks = native->cu_masks;
  for (uint32_t partition = 0; partition < card.nodes.size(); ++partition) {
    const auto expected = static_cast<int64_t>(card.nodes[partition]->properties["caches_count"]);
    node.first_xcc = partition * node.num_xcc;
    const auto count_error = [&] {
      return std::abs(std::ssize(build_caches(*native, node, driver)) - expected);
    };
    int64_t best = count_error();
    const auto try_move = [&](uint32_t from, uint32_t to, uint32_t bit) {
      const std::pair before = {masks[from], masks[to]};
      if (best == 0 || masks[from] == 0 || (masks[to] & bit) != 0) return;
      masks[from] &= from == to ? masks[from] - 1 : ~std::bit_floor(masks[from]);
      masks[to] |= bit;
      const int64_t now = count_error();
      if (now < best) return void(best = now);
      std::tie(masks[from], masks[to]) = before;
    };
    for (uint32_t array = partition * per_node; array < (partition + 1) * per_node; ++array) {
      // Spreading an array's CUs adds a sharing group; moving a CU between two odd arrays removes
      // one.
      try_move(array, array, 1U << (native->num_cu_per_sh - 1));
      for (uint32_t other = partition * per_node; other < array; ++other) {
        if (std::cmp_less(std::bit_width(masks[other]), native->num_cu_per_sh))
          try_move(array, other, 1U << std::bit_width(masks[other]));
      }
    }
    if (best != 0) return {};
  }
  return masks;
}

}  // namespace

void infer_caches(ImportedCard& card) {
  const NodeView& node = *card.nodes[0];
  const std::vector<CacheRun> runs = group_cache_runs(node);
  const Tree* directory = node.directory->find("caches");
  const bool has_all =
      !runs.empty() && directory->children.size() == node.properties["caches_count"];
  infer_cache_sizes(card, runs, has_all);
  std::vector<uint32_t> masks = infer_masks_from_vector_caches(card);
  uint64_t active = 0;
  for (const uint32_t mask : masks) active += std::popcount(mask);
  // A node's CU count is the card's divided among its nodes and rounded down.
  if (!masks.empty() && active / card.partitions ==
                            card[key::simd_count] / card[key::simd_per_cu] / card.partitions) {
    card.set_explicit(key::simd_count, active * card[key::simd_per_cu]);
    card.derivable.set_member(key::cu_masks, masks);
    return;
  }
  if (node.properties["caches_count"] == 0 || !node.properties.find_number("simd_count")) return;
  Value filled = card.typical;
  filled.apply_overlay(card.explicit_values);
  filled.erase_member(key::cu_masks);
  filled.set_default(key::memory_partition, 1, "");
  fill_from_catalog(filled);
  masks = fit_masks_to_cache_counts(card, filled);
  if (!masks.empty()) card.derivable.set_member(key::cu_masks, masks, make_assumed_origin());
}

}  // namespace kfdsim
