// Pairs and compares KFD nodes.

#include <array>
#include <format>

#include "common/text.h"
#include "generator/catalog/catalog.h"
#include "generator/config/scalar.h"
#include "validators/diff/classification.h"
#include "validators/diff/comparer.h"
#include "validators/dumps/cache_runs.h"

namespace kfdsim {
namespace {

// Pairing weights. The model's properties outweigh any one identifier, but all identifiers together
// outweigh one of them.
constexpr std::pair<std::string_view, int> kTraits[] = {
    {"gfx_target_version", 8}, {"device_id", 8},        {"simd_count", 8},   {"unique_id", 3},
    {"location_id", 3},        {"drm_render_minor", 3}, {"simd_id_base", 2}, {"domain", 1}};

using Traits = std::array<std::optional<uint64_t>, std::size(kTraits)>;

Traits get_node_traits(const NodeView& node) {
  Traits traits;
  for (size_t i = 0; i < traits.size(); ++i)
    traits[i] = node.properties.find_number(kTraits[i].first);
  return traits;
}

std::string describe_gpu(const NodeView& node) {
  const uint64_t target = node.properties["gfx_target_version"];
  return std::format("a GPU ({}device {:#x})", target != 0 ? format_gfx_name(target) + ", " : "",
                     node.properties["device_id"]);
}

class NodeComparer {
 public:
  NodeComparer(Comparer& comparer, const NodeView& a, const NodeView& b,
               const std::map<uint64_t, uint64_t>& node_id_map, bool are_whole_machines)
      : comparer_(comparer),
        a_(a),
        b_(b),
        node_id_map_(node_id_map),
        are_whole_machines_(are_whole_machines),
        path_(std::format("nodes/{}/", a.id)) {}

  void compare_node() {
    comparer_.compare_properties(path_ + "properties", a_.properties.file, b_.properties.file,
                                 PropertyFile::node,
                                 [&](Difference& difference) { adjust_cpu_category(difference); });
    for (const auto& [name, category] :
         {std::pair{"gpu_id", DiffCategory::identity}, {"name", DiffCategory::driver}}) {
      comparer_.compare_entry(path_ + name, a_.directory->find(name), b_.directory->find(name),
                              category);
    }
    compare_by_index("mem_banks", PropertyFile::bank,
                     [&](Difference& difference) { adjust_bank_category(difference); });
    compare_caches();
    compare_links("io_links");
    compare_links("p2p_links");
  }

 private:
  void adjust_cpu_category(Difference& difference) const {
    const bool of_device =
        difference.category == DiffCategory::hardware || difference.category == DiffCategory::board;
    if (!a_.is_gpu() && of_device) difference.category = DiffCategory::host;
  }

  void adjust_bank_category(Difference& difference) const {
    // ECC and firmware reserve up to a sixteenth of VRAM.
    constexpr double kMaxReservedFraction = 0.07;
    adjust_cpu_category(difference);
    if (difference.category != DiffCategory::hardware) return;
    if (shares_host_memory(a_.properties["device_id"])) difference.category = DiffCategory::host;
    if (difference.key != "size_in_bytes") return;
    const auto [low, high] = std::minmax({a_.get_first_entry("mem_banks")[difference.key],
                                          b_.get_first_entry("mem_banks")[difference.key]});
    if (static_cast<double>(high - low) < kMaxReservedFraction * static_cast<double>(high))
      difference.category = DiffCategory::board;
  }

  bool has_complete_list(const NodeView& node, const std::string& list) const {
    const Tree* directory = node.directory->find(list);
    if (directory == nullptr) return !node.directory->partial;
    return !directory->partial ||
           directory->children.size() == node.properties.find_number(list + "_count");
  }

  void compare_by_index(const std::string& list, PropertyFile kind,
                        const Comparer::Adjust& adjust) {
    const auto left = list_numbered_children(a_.directory->find(list));
    const auto right = list_numbered_children(b_.directory->find(list));
    for (const auto& [index, directory] : left) {
      const auto counterpart = right.find(index);
      const std::string path = std::format("{}{}/{}", path_, list, index);
      if (counterpart != right.end()) {
        comparer_.compare_properties(path + "/properties", directory->find("properties"),
                                     counterpart->second->find("properties"), kind, adjust);
        comparer_.compare_entry(path + "/used_memory", directory->find("used_memory"),
                                counterpart->second->find("used_memory"), DiffCategory::sensor);
      } else if (has_complete_list(b_, list)) {
        comparer_.add_difference({path, "", "an entry", std::nullopt, DiffCategory::host});
      }
    }
    for (const auto& [index, directory] : right) {
      if (left.contains(index) || !has_complete_list(a_, list)) continue;
      comparer_.add_difference({std::format("{}{}/{}", path_, list, index), "", std::nullopt,
                                "an entry", DiffCategory::host});
    }
  }

  // Entry indices depend on which CUs are fused off, so by default caches are compared by kind.
  void compare_caches() {
    const Tree* directory_a = a_.directory->find("caches");
    const Tree* directory_b = b_.directory->find("caches");
    if (directory_a == nullptr || directory_b == nullptr) return;
    const bool both_list_all = has_complete_list(a_, "caches") && has_complete_list(b_, "caches");
    if (*directory_a == *directory_b || (comparer_.is_exact() && both_list_all))
      return compare_by_index("caches", PropertyFile::cache, {});
    const std::vector<CacheRun> left = group_cache_runs(a_);
    const std::vector<CacheRun> right = group_cache_runs(b_);
    const bool old_table = is_crat(left) != is_crat(right);
    const auto same_shape = [](const CacheRun& x, const CacheRun& y) {
      return x.kind == y.kind && x.entries.size() == y.entries.size();
    };
    if (both_list_all && !old_table && std::ranges::equal(left, right, same_shape))
      return compare_by_index("caches", PropertyFile::cache, {});
    for (const CacheKindNames& kind : kCacheKinds) {
      const auto size_in = [&](const std::vector<CacheRun>& runs) -> std::optional<std::string> {
        const auto run = std::ranges::find(runs, &kind, &CacheRun::kind);
        return run == runs.end() ? std::nullopt
                                 : std::optional(std::format("{} KiB", run->entries[0]["size"]));
      };
      const auto in_a = size_in(left);
      const auto in_b = size_in(right);
      if ((!in_a || !in_b) && (in_a == in_b || !both_list_all)) continue;
      comparer_.count_value();
      // Drivers and runtimes have disagreed on whether L2 and L3 are one die's or all dies'.
      const bool by_driver = old_table || (kind.level > 1 && !both_list_all);
      if (in_a != in_b)
        comparer_.add_difference({path_ + "caches", std::string(kind.name), in_a, in_b,
                                  by_driver ? DiffCategory::driver : DiffCategory::hardware});
    }
  }

  void compare_links(const std::string& list) {
    const auto as_host = [](Difference& difference) {
      if (difference.category == DiffCategory::hardware) difference.category = DiffCategory::host;
    };
    const bool same_order = std::ranges::all_of(
        node_id_map_, [](const auto& pair) { return pair.first == pair.second; });
    const Tree* directory_a = a_.directory->find(list);
    const Tree* directory_b = b_.directory->find(list);
    if (directory_a == nullptr || directory_b == nullptr) return;
    if (same_order && (comparer_.is_exact() || *directory_a == *directory_b))
      return compare_by_index(list, PropertyFile::link, {});
    std::map<uint64_t, const Tree*> by_target;
    for (const Properties& link : b_.list_entries(list)) by_target[link["node_to"]] = link.file;
    for (const auto& [index, directory] : list_numbered_children(directory_a)) {
      const Properties link(directory->find("properties"));
      const std::string path = std::format("{}{}/{}/properties", path_, list, index);
      if (a_.is_gpu() && list == "io_links" && index == 0) {
        comparer_.compare_properties(path, link.file, b_.get_first_entry(list).file,
                                     PropertyFile::link, as_host);
        continue;
      }
      const auto counterpart = node_id_map_.find(link["node_to"]);
      if (counterpart == node_id_map_.end() || !are_whole_machines_) continue;
      const bool is_fabric = a_.is_gpu() && list == "io_links";
      const auto other = by_target.find(counterpart->second);
      if (other != by_target.end()) {
        comparer_.compare_properties(path, link.file, other->second, PropertyFile::link,
                                     is_fabric ? Comparer::Adjust() : as_host);
      } else if (has_complete_list(b_, list)) {
        comparer_.add_difference({path, "", describe_link(link), std::nullopt,
                                  is_fabric ? DiffCategory::hardware : DiffCategory::host});
      }
    }
    // Links that only side B has are found by count. Between GPUs they are a hardware difference.
    const uint64_t count_a = a_.properties["io_links_count"];
    if (are_whole_machines_ && a_.is_gpu() && list == "io_links" && count_a != 0 &&
        by_target.size() > count_a) {
      comparer_.add_difference({path_ + list, "xGMI peers", std::to_string(count_a - 1),
                                std::to_string(by_target.size() - 1), DiffCategory::hardware});
    }
  }

  static std::string describe_link(const Properties& link) {
    return std::format(
        "a link of type {} to node {}",
        describe_value(PropertyFile::link, "type", link.find_text("type").value_or("?")),
        link["node_to"]);
  }

  Comparer& comparer_;
  const NodeView& a_;
  const NodeView& b_;
  const std::map<uint64_t, uint64_t>& node_id_map_;
  bool are_whole_machines_;
  std::string path_;
};

// The CPU nodes, and those that could not be read.
std::vector<const NodeView*> list_non_gpu_nodes(const MachineView& view) {
  std::vector<const NodeView*> nodes;
  for (const NodeView& node : view.nodes) {
    if (!node.is_gpu()) nodes.push_back(&node);
  }
  return nodes;
}

}  // namespace

bool shares_host_memory(uint64_t device_id) {
  const auto product = find_product(device_id, std::nullopt);
  return product && (find_asic_by_name(product->asic)->get_defaults()[key::apu] != 0);
}

NodePairs pair_gpus(const MachineView& a, const MachineView& b) {
  const std::vector<const NodeView*> left = a.list_gpus();
  const std::vector<const NodeView*> right = b.list_gpus();
  std::vector<Traits> right_traits;
  std::ranges::transform(right, std::back_inserter(right_traits),
                         [](const NodeView* node) { return get_node_traits(*node); });
  std::vector<std::tuple<int, uint32_t, uint32_t>> candidates;
  for (uint32_t i = 0; i < left.size(); ++i) {
    const Traits traits = get_node_traits(*left[i]);
    for (uint32_t j = 0; j < right.size(); ++j) {
      int score = i == j ? 2 : 0;
      for (size_t t = 0; t < traits.size(); ++t)
        score += traits[t] && traits[t] == right_traits[j][t] ? kTraits[t].second : 0;
      candidates.emplace_back(-score, i, j);
    }
  }
  std::ranges::sort(candidates);
  NodePairs pairs;
  for (const NodeView* node : left) pairs.emplace_back(node, nullptr);
  std::vector<bool> taken(right.size());
  for (const auto& [score, i, j] : candidates) {
    if (pairs[i].second != nullptr || taken[j]) continue;
    pairs[i].second = right[j];
    taken[j] = true;
  }
  for (size_t j = 0; j < right.size(); ++j) {
    if (!taken[j]) pairs.emplace_back(nullptr, right[j]);
  }
  return pairs;
}

void compare_nodes(Comparer& comparer, const MachineView& a, const MachineView& b,
                   const NodePairs& gpus, bool are_whole_machines) {
  const std::vector<const NodeView*> left = list_non_gpu_nodes(a);
  const std::vector<const NodeView*> right = list_non_gpu_nodes(b);
  NodePairs pairs;
  for (size_t i = 0; i < std::max(left.size(), right.size()); ++i) {
    pairs.emplace_back(i < left.size() ? left[i] : nullptr, i < right.size() ? right[i] : nullptr);
  }
  pairs.insert(pairs.end(), gpus.begin(), gpus.end());
  std::map<uint64_t, uint64_t> node_id_map;
  for (const auto& [x, y] : pairs) {
    if (x != nullptr && y != nullptr) node_id_map[x->id] = y->id;
  }
  for (const auto& [x, y] : pairs) {
    if (x != nullptr && y != nullptr) {
      NodeComparer(comparer, *x, *y, node_id_map, are_whole_machines).compare_node();
      continue;
    }
    const NodeView& unpaired = x != nullptr ? *x : *y;
    // If a dump lacks CPU nodes, or all of KFD, those nodes are unknown rather than absent.
    if ((x != nullptr ? b : a).nodes.empty() ||
        (!unpaired.is_gpu() && (x != nullptr ? right : left).empty()))
      continue;
    Difference difference = {
        std::format("nodes/{}", unpaired.id),
        "",
        {},
        {},
        unpaired.is_gpu() && are_whole_machines ? DiffCategory::hardware : DiffCategory::host};
    (x != nullptr ? difference.a : difference.b) =
        unpaired.is_gpu() ? describe_gpu(unpaired) : "a node";
    comparer.add_difference(std::move(difference));
  }
}

}  // namespace kfdsim
