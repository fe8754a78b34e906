// Converts the links between reports to hives and their matrices.

#include <algorithm>
#include <set>

#include "generator/machine/placement.h"
#include "generator/sysfs/kfd_keys.h"
#include "validators/dumps/tools/agent_report.h"

namespace kfdsim {
namespace {

bool is_xgmi_link(const PeerLink& link) {
  return link.is_xgmi.value_or(link.weight > 0 && *link.weight % kXgmiWeight == 0 &&
                               *link.weight <= uint64_t{3} * kXgmiWeight);
}

// A partition has its card's address, with its own number as the PCI function.
bool is_later_partition(const AgentReport& report) {
  return report.find_number("location_id").value_or(0) % 8 != 0;
}

bool has_distinct_positions(const std::vector<AgentReport*>& cards) {
  std::set<uint64_t> positions;
  return std::ranges::all_of(cards, [&](const AgentReport* card) {
    return card->hints.has_key(key::xgmi_physical_id) &&
           positions.insert(card->hints[key::xgmi_physical_id]).second;
  });
}

// The weights and bandwidths of partitioned cards are constants, which say nothing about the
// fabric.
void add_hive_matrices(std::vector<AgentReport>& reports, const std::vector<size_t>& hive) {
  constexpr uint64_t kMaxMatrixValue = 64;
  std::map<size_t, uint64_t> positions;
  for (const size_t member : hive) {
    positions.emplace(
        member,
        reports[member].hints.find_number(key::xgmi_physical_id).value_or(positions.size()));
  }
  const size_t side = std::ranges::max(positions | std::views::values) + 1;
  std::vector<uint32_t> links(side * side, 1);
  for (size_t i = 0; i < side; ++i) links[i * side + i] = 0;
  std::vector<uint32_t> hops = links;
  uint64_t link_bandwidth = 0;
  for (const size_t member : hive) {
    for (const auto& [peer, link] : reports[member].links) {
      if (!positions.contains(peer)) continue;
      if (!link.weight || *link.weight % kXgmiWeight != 0) return;
      const size_t cell = positions[member] * side + positions[peer];
      hops[cell] = std::min(*link.weight / kXgmiWeight, kMaxMatrixValue);
      links[cell] = link.min_bandwidth > 0 && link.max_bandwidth
                        ? std::min(*link.max_bandwidth / *link.min_bandwidth, kMaxMatrixValue)
                        : hops[cell] == 1;
      link_bandwidth = std::max(link_bandwidth, link.min_bandwidth.value_or(0));
    }
  }
  for (const size_t member : hive) {
    Value& hints = reports[member].hints;
    if (link_bandwidth != 0 &&
        link_bandwidth <= get_device_table().get_field(key::xgmi_link_bandwidth_mbs).max)
      hints.set_member(key::xgmi_link_bandwidth_mbs, link_bandwidth);

    // Without bandwidths the link counts are unknown, so the catalog's apply.
    if (link_bandwidth != 0) hints.set_member(key::xgmi_links, links);
    hints.set_member(key::xgmi_hops, hops);
  }
}

}  // namespace

void add_fabric_hints(std::vector<AgentReport>& reports) {
  std::vector<AgentReport*> cards;
  for (AgentReport& report : reports) {
    if (!report.is_cpu && !is_later_partition(report)) cards.push_back(&report);
  }
  // Positions repeat in a machine with several hives.
  if (!has_distinct_positions(cards)) {
    for (AgentReport& report : reports) report.hints.erase_member(key::xgmi_physical_id);
  }
  for (size_t first = 0; first < reports.size(); ++first) {
    AgentReport& report = reports[first];
    if (report.links.empty() || is_later_partition(report) || report.find_number("hive_id"))
      continue;
    std::vector<size_t> hive = {first};
    for (const auto& [peer, link] : report.links) {
      if (is_xgmi_link(link) && !is_later_partition(reports[peer])) hive.push_back(peer);
      if (!is_xgmi_link(link) && link.is_accessible)
        reports[peer].hints.set_member(key::pcie_p2p, *link.is_accessible);
    }
    if (report.hints.has_key(key::hive_id)) continue;
    for (const size_t member : hive)
      reports[member].hints.set_member(key::hive_id,
                                       hive.size() > 1 ? generate_stable_id(first) : 0);
    if (hive.size() > 1) add_hive_matrices(reports, hive);
  }
}

}  // namespace kfdsim
