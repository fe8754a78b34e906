// Infers the host, and each card's links to CPUs and peers.

#include <array>
#include <format>

#include "common/text.h"
#include "generator/config/scalar.h"
#include "generator/sysfs/topology.h"
#include "validators/import/import.h"
#include "validators/import/infer.h"

namespace kfdsim {
namespace {

Properties find_link(const NodeView& from, std::string_view list, uint32_t to) {
  const std::string line = std::format("\nnode_to {}\n", to);
  const Tree* directory = from.directory->find(list);
  if (directory == nullptr) return {};
  for (const auto& [index, entry] : directory->children) {
    const Tree* file = entry.find("properties");
    if (file != nullptr && file->content.find(line) != std::string::npos) return Properties(file);
  }
  return {};
}

void infer_pcie_link(ImportedCard& card, const Properties& link) {
  if (link["flags"] != 0)
    card.set_derivable(key::pcie_atomics, (link["flags"] & kLinkNoAtomics) == 0);
  if (link["max_bandwidth"] == 0) return;
  card.set_derivable(key::pcie_min_bandwidth_mbs, link.find_number("min_bandwidth"));
  if (get_pcie_bandwidth_mbs(card[key::pcie_generation], card[key::pcie_lanes]) ==
      link["max_bandwidth"])
    return;
  for (uint32_t lanes = 16; lanes >= 1; lanes /= 2) {
    for (uint32_t generation = 1; generation <= 6; ++generation) {
      if (get_pcie_bandwidth_mbs(generation, lanes) != link["max_bandwidth"]) continue;
      card.set_derivable(key::pcie_generation, generation);
      return card.set_derivable(key::pcie_lanes, lanes);
    }
  }
}

void infer_cpu_link(ImportedCard& card, const ImportContext& context) {
  const NodeView& node = *card.nodes[0];
  const Properties link = node.get_first_entry("io_links");
  if (!link.find_number("type")) return;
  const NodeView* cpu = context.view.find_node(link["node_to"]);
  const bool has_cpu = context.dump.numbered && cpu != nullptr && cpu->is_cpu() &&
                       cpu->id < context.view.list_cpus().size();
  if (has_cpu && context.view.list_cpus().size() > 1) card.set_explicit(key::numa_node, cpu->id);
  card.set_derivable(key::xgmi_to_cpu, link["type"] == kXgmiLink);
  if (link["type"] == kPcieLink) infer_pcie_link(card, link);
  if (link["type"] == kXgmiLink && card[key::apu] == 0)
    card.set_derivable(key::xgmi_link_bandwidth_mbs, link.find_number("min_bandwidth"));
  if (has_cpu && !card.derivable.has_key(key::large_bar) && card[key::apu] == 0 &&
      cpu->directory->find("io_links") != nullptr) {
    card.set_derivable(key::large_bar, find_link(*cpu, "io_links", node.id).file != nullptr);
  }
}

void infer_peer_access(std::span<ImportedCard> cards, const ImportContext& context) {
  const size_t cpu_links = std::max<size_t>(context.view.list_cpus().size(), 1) - 1;
  for (ImportedCard& card : cards) {
    const uint64_t hive = card.get_properties()["hive_id"];
    const auto is_outsider = [&](const ImportedCard& other) {
      return &other != &card && !other.nodes.empty() &&
             (hive == 0 || other.get_properties()["hive_id"] != hive);
    };
    const auto outsider = std::ranges::find_if(cards, is_outsider);
    if (card.nodes.empty() || outsider == cards.end() ||
        card.derivable.find_number(key::large_bar) == 0)
      continue;
    const NodeView& from = *outsider->nodes[0];
    const auto count = from.properties.find_number("p2p_links_count");
    if (!count) continue;
    const bool listed = list_numbered_children(from.directory->find("p2p_links")).size() == *count;
    card.set_derivable(key::pcie_p2p,
                       listed ? find_link(from, "p2p_links", card.nodes[0]->id).file != nullptr
                              : *count > cpu_links);
  }
}

// In a hive of eight, each link's recommended SDMA engine identifies the positions of both ends.
void infer_hive_positions(const std::vector<ImportedCard*>& hive) {
  constexpr uint32_t kSize = 8;
  if (hive.size() != kSize || hive[0]->explicit_values.has_key(key::xgmi_physical_id)) return;
  std::array<std::array<uint64_t, kSize>, kSize> masks = {};
  for (uint32_t i = 0; i < kSize * kSize; ++i) {
    masks[i / kSize][i % kSize] =
        find_link(*hive[i / kSize]->nodes[0], "io_links",
                  hive[i % kSize]->nodes[0]->id)["recommended_sdma_engine_id_mask"];
  }
  for (uint32_t first = 0; first < kSize; ++first) {
    std::array<uint32_t, kSize> position = {first};
    const auto fits = [&](uint32_t a, uint32_t b) {
      return a == b || masks[a][b] == 1U << get_recommended_sdma_engine(position[a], position[b]);
    };
    for (uint32_t i = 1; i < kSize; ++i) {
      while (position[i] + 1 < kSize && !fits(0, i)) ++position[i];
    }
    bool all_fit = true;
    for (uint32_t i = 0; i < kSize * kSize; ++i) all_fit &= fits(i / kSize, i % kSize);
    if (!all_fit) continue;
    for (uint32_t i = 0; i < kSize; ++i) hive[i]->set_explicit(key::xgmi_physical_id, position[i]);
    return;
  }
}

// Old drivers print no bandwidth, but xgmi_num_links has a figure for each card in order of
// position.
uint64_t count_peer_links(const ImportedCard& card, size_t peer_rank, const Properties& link) {
  if (link["min_bandwidth"] != 0) return link["max_bandwidth"] / link["min_bandwidth"];
  const auto row =
      split_tokens(card.drm != nullptr ? card.drm->find_text("xgmi_num_links").value_or("") : "");
  return peer_rank < row.size() ? parse_number(row[peer_rank], 16).value_or(0)
                                : link["weight"] == kXgmiWeight;
}

void infer_fabric(const std::vector<ImportedCard*>& hive) {
  constexpr uint64_t kMaxMatrixValue = 64;
  std::vector<uint64_t> position;
  position.reserve(hive.size());
  for (const ImportedCard* card : hive)
    position.push_back(
        card->explicit_values.find_number(key::xgmi_physical_id).value_or(position.size()));
  const size_t side = std::ranges::max(position) + 1;
  std::vector<uint32_t> links(side * side, 1);
  for (size_t i = 0; i < side; ++i) links[i * side + i] = 0;
  std::vector<uint32_t> hops = links;
  const std::vector<uint32_t> full_mesh = links;
  std::optional<uint64_t> rate;
  // The later node creates both links of a pair, and only an unpartitioned node queries the fabric.
  for (size_t later = 1; later < hive.size(); ++later) {
    for (size_t earlier = 0; earlier < later && hive[later]->partitions == 1; ++earlier) {
      const Properties link =
          find_link(*hive[later]->nodes[0], "io_links", hive[earlier]->nodes[0]->id);
      if (link.file == nullptr) continue;
      const size_t rank =
          std::ranges::count_if(position, [&](uint64_t p) { return p < position[earlier]; });
      rate = std::max(rate.value_or(0), link["min_bandwidth"]);
      for (const size_t cell : {position[later] * side + position[earlier],
                                position[earlier] * side + position[later]}) {
        hops[cell] = std::min(link["weight"] / kXgmiWeight, kMaxMatrixValue);
        links[cell] = std::min(count_peer_links(*hive[later], rank, link), kMaxMatrixValue);
      }
    }
  }
  for (ImportedCard* card : hive) {
    card->set_derivable(key::xgmi_link_bandwidth_mbs, rate);
    if (links == full_mesh && hops == full_mesh && !card->typical.has_key(key::xgmi_links))
      continue;
    card->explicit_values.set_member(key::xgmi_links, links);
    card->derivable.set_member(key::xgmi_hops, hops);
  }
}

void infer_from_cpu_node(Value& table, const NodeView& node, const ImportContext& context,
                         size_t count) {
  const Properties bank = node.get_first_entry("mem_banks");
  const auto set = [&](NumberKey key, std::optional<uint64_t> value) {
    if (!value) return;
    table.set_member(key, *value);
    check_range(table.get_member(key));
  };
  set(key::cores, node.properties.find_number("cpu_cores_count"));
  set(key::apic_id_base, node.properties.find_number("cpu_core_id_base"));
  set(key::memory_size, bank.find_number("size_in_bytes"));
  set(key::mem_width, bank.find_number("width"));
  set(key::mem_clk_max, bank.find_number("mem_clk_max"));
  if (!table.has_key(key::memory_size))
    table.set_member(key::memory_size, uint64_t{256} << 30, make_assumed_origin());
  std::vector<uint32_t> distances;
  for (uint32_t other = 0; other < count && context.dump.numbered; ++other) {
    const auto weight =
        other == node.id ? 10 : find_link(node, "io_links", other).find_number("weight");
    if (weight) distances.push_back(std::min<uint64_t>(*weight, 255));
  }
  if (count > 1 && distances.size() == count) table.set_member(key::distances, distances);
}

}  // namespace

void infer_links(std::span<ImportedCard> cards, const ImportContext& context) {
  std::map<uint64_t, std::vector<ImportedCard*>> hives;
  for (ImportedCard& card : cards) {
    if (card.nodes.empty()) continue;
    infer_cpu_link(card, context);
    const auto hive = card.get_properties().find_number("hive_id");
    if (!hive) continue;
    // A card that needs a hive id but is in no hive uses its location_id.
    const bool own = hive == card.get_properties().find_number("location_id") &&
                     (card.partitions > 1 || card[key::xgmi_to_cpu] != 0);
    *hive == 0 || own ? card.set_derivable(key::hive_id, 0) : card.set_explicit(key::hive_id, hive);
    if (*hive != 0 && !own) hives[*hive].push_back(&card);
  }
  if (!context.has_all_gpus) return;
  infer_peer_access(cards, context);
  for (const auto& [id, hive] : hives) {
    infer_hive_positions(hive);
    infer_fabric(hive);
  }
}

Value infer_host(std::span<ImportedCard> cards, const ImportContext& context) {
  Value host = Value::make_member(get_config_field(key::host));
  std::vector<const NodeView*> cpus;
  for (const NodeView& node : context.view.nodes) {
    if (node.is_cpu() || node.has_cpu_and_gpu()) cpus.push_back(&node);
  }
  for (const NodeView* cpu : cpus)
    infer_from_cpu_node(host.append_element(key::cpu_nodes), *cpu, context, cpus.size());
  // File overrides depend on the node ids, and so on the number of CPU nodes.
  size_t required_count = context.has_all_gpus || has_irregular_nodes(context.view) ? 1 : 0;
  for (ImportedCard& card : cards) {
    if (!card.nodes.empty() && card.nodes[0]->has_cpu_and_gpu())
      card.set_explicit(key::numa_node, std::ranges::find(cpus, card.nodes[0]) - cpus.begin());
    const uint64_t numa_node = card.explicit_values.get_number_or_zero(key::numa_node);
    if (numa_node > 0) required_count = std::max(required_count, numa_node + 1);
  }
  while (host.get_list(key::cpu_nodes).size() < required_count)
    host.append_element(key::cpu_nodes).set_member(key::cores, 8, make_assumed_origin());
  if (const auto type = cpus.size() > 1 ? cpus[0]->get_first_entry("io_links").find_number("type")
                                        : std::nullopt) {
    host.set_member(key::cpu_vendor, *type == kQpiLink ? fb::CpuVendor::intel : fb::CpuVendor::amd);
  }
  for (const NodeView& node : context.view.nodes) {
    const auto clock = node.properties.find_number("max_engine_clk_ccompute");
    if (clock && *clock <= UINT32_MAX && !host.has_key(key::cpu_clock_mhz))
      host.set_member(key::cpu_clock_mhz, *clock);
  }
  const Properties system(
      context.view.root->find(std::format("{}/system_properties", kTopologyPath)));
  for (const KeyInfo& key : get_system_keys()) {
    if (system.find_number(key.name)) host.set_member(*key.field, system[key.name]);
  }
  return host;
}

}  // namespace kfdsim
