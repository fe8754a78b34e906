// The io and p2p links that the driver adds with each node (kfd_crat.c, kfd_topology.c).
#include "generator/machine/placement.h"
#include "generator/sysfs/topology.h"

namespace kfdsim {
namespace {

constexpr uint32_t kPcieWeight = 20;
constexpr uint32_t kInPackageWeight = 13;
constexpr uint32_t kInPackageBandwidth = 819200;

uint32_t make_engine_mask(uint32_t first, uint32_t count) {
  return static_cast<uint32_t>(((uint64_t{1} << count) - 1) << first);
}

bool can_cpu_access_vram(const Card& card) {
  return card.large_bar || card.apu || card.xgmi_to_cpu;
}

uint32_t get_outbound_flags(const Card& card, uint32_t type) {
  const bool atomics = card.pcie_atomics && card.gfx_target_version != pack_ip_version(7, 0, 1);
  return kLinkEnabled | (type == kPcieLink && !atomics ? kLinkNoAtomics : 0);
}

Link reverse_link(Link link) {
  std::swap(link.from, link.to);
  return link;
}

// The CPU sees a PCIe device's memory without coherence.
Link make_inbound_link(const Link& outbound) {
  Link link = reverse_link(outbound);
  link.flags = kLinkEnabled | (link.type == kPcieLink ? kLinkNonCoherent : 0);
  return link;
}

uint32_t get_cpu_distance(const std::vector<Node>& nodes, uint32_t from, uint32_t to) {
  // The driver takes both directions from the lower node's row.
  return nodes[std::min(from, to)].cpu->distances[std::max(from, to)];
}

void add_cpu_links(std::vector<Node>& nodes, Node& node) {
  const Card& card = *node.card;
  Link direct = {kPcieLink,
                 node.gpu->node_id,
                 card.numa_node,
                 kPcieWeight,
                 card.pcie_min_bandwidth_mbs,
                 get_pcie_bandwidth_mbs(card.pcie_generation, card.pcie_lanes)};
  if (card.xgmi_to_cpu) {
    direct.type = kXgmiLink;
    direct.weight = card.apu ? kInPackageWeight : kXgmiWeight;
    direct.min_bandwidth = card.apu ? kInPackageBandwidth : card.xgmi_link_bandwidth_mbs;
    direct.max_bandwidth = direct.min_bandwidth;
    nodes[card.numa_node].hive_id = node.hive_id;
  }
  direct.flags = get_outbound_flags(card, direct.type);
  // The mask is set while the driver looks at the reverse link, so only if there is one.
  if (can_cpu_access_vram(card)) {
    direct.sdma_mask = make_engine_mask(0, node.gpu->num_sdma_engines);
    nodes[card.numa_node].io_links.push_back(make_inbound_link(direct));
  }
  node.io_links.push_back(direct);
  for (uint32_t cpu = 0; cpu < node.machine->host->cpu_nodes.size(); ++cpu) {
    if (cpu == card.numa_node) continue;
    const Link indirect = {
        direct.type, direct.from, cpu, direct.weight + get_cpu_distance(nodes, cpu, card.numa_node),
        0,           0,           0,   direct.flags};
    node.p2p_links.push_back(indirect);
    if (can_cpu_access_vram(card)) nodes[cpu].p2p_links.push_back(make_inbound_link(indirect));
  }
}

bool has_engine_per_peer(const Node& node) {
  const auto in_hive = [&](const auto& card) {
    return card->hive_id == node.card->hive_id && card->xgmi_physical_id < 8;
  };
  return node.gpu->num_sdma_xgmi_engines >= 14 && node.card->num_xcc > 1 && !node.card->apu &&
         !node.card->virtual_function && node.card->xgmi_physical_id < 8 &&
         std::ranges::count_if(node.machine->cards, in_hive) == 8;
}

void add_hive_links(Node& node, Node& earlier, bool uses_engine_per_peer) {
  const Card& card = *node.card;
  const GpuNode& gpu = *node.gpu;
  Link link = {kXgmiLink, gpu.node_id, earlier.gpu->node_id};
  if (gpu.num_xcc == card.num_xcc) {
    link.weight = kXgmiWeight * count_xgmi_hops(card, *earlier.card);
    link.max_bandwidth = card.xgmi_link_bandwidth_mbs * count_xgmi_links(card, *earlier.card);
    link.min_bandwidth = link.max_bandwidth != 0 ? card.xgmi_link_bandwidth_mbs : 0;
  } else {
    const bool same_card = node.card == earlier.card;
    link.weight = same_card ? kInPackageWeight : 2 * kInPackageWeight + kXgmiWeight;
    link.min_bandwidth = link.max_bandwidth = same_card ? kInPackageBandwidth : 0;
  }
  link.flags = kLinkEnabled | (card.gc_version == pack_ip_version(9, 4, 0) ? kLinkNonCoherent : 0);
  link.sdma_mask = gpu.num_sdma_xgmi_engines != 0
                       ? make_engine_mask(gpu.num_sdma_engines, gpu.num_sdma_xgmi_engines)
                       : make_engine_mask(0, gpu.num_sdma_engines);
  Link back = reverse_link(link);
  if (uses_engine_per_peer && earlier.card->xgmi_physical_id < 8) {
    link.sdma_mask =
        1U << get_recommended_sdma_engine(card.xgmi_physical_id, earlier.card->xgmi_physical_id);
    back.sdma_mask =
        1U << get_recommended_sdma_engine(earlier.card->xgmi_physical_id, card.xgmi_physical_id);
  }
  node.io_links.push_back(link);
  earlier.io_links.push_back(back);
}

// kfd_add_peer_prop, which starts from a copy of the target's link to its CPU.
void add_peer_links(const std::vector<Node>& nodes, Node& node, Node& earlier) {
  const auto reachable = [](const Node& target) {
    return target.card->pcie_p2p && target.card->large_bar;
  };
  const auto make_peer_link = [&](const Node& source, const Node& target) {
    Link link = target.io_links[0];
    const Link& own = source.io_links[0];
    const bool same_socket = link.to == own.to;
    link.weight += own.weight + (same_socket ? 0 : get_cpu_distance(nodes, link.to, own.to));
    link.min_bandwidth = same_socket ? std::min(link.min_bandwidth, own.min_bandwidth) : 0;
    link.max_bandwidth = same_socket ? own.max_bandwidth : 0;
    link.from = source.gpu->node_id;
    link.to = target.gpu->node_id;
    return link;
  };
  // The new node's own link has no flags or mask yet, and only a pair of links is completed.
  const uint32_t pair_flags =
      reachable(node) && reachable(earlier) ? kLinkEnabled | kLinkNonCoherent : 0;
  if (reachable(node)) {
    Link& link = earlier.p2p_links.emplace_back(make_peer_link(earlier, node));
    link.sdma_mask = 0;
    link.flags = pair_flags;
  }
  if (reachable(earlier)) {
    Link& link = node.p2p_links.emplace_back(make_peer_link(node, earlier));
    link.flags = get_outbound_flags(*node.card, link.type) | pair_flags;
  }
}

}  // namespace

uint32_t get_pcie_lane_mbits(uint32_t generation) {
  constexpr uint32_t kRates[] = {2500, 5000, 8000, 16000, 32000, 64000};
  return kRates[generation - 1];
}

uint32_t get_pcie_bandwidth_mbs(uint32_t generation, uint32_t lanes) {
  return lanes * get_pcie_lane_mbits(generation) / 8;
}

uint32_t get_recommended_sdma_engine(uint32_t from_position, uint32_t to_position) {
  constexpr uint8_t kEngines[8][8] = {{0, 14, 12, 2, 4, 8, 10, 6}, {14, 0, 2, 10, 8, 4, 6, 12},
                                      {10, 2, 0, 12, 14, 6, 4, 8}, {2, 12, 10, 0, 6, 14, 8, 4},
                                      {4, 8, 14, 6, 0, 10, 12, 2}, {8, 4, 6, 14, 12, 0, 2, 10},
                                      {10, 6, 4, 8, 12, 2, 0, 14}, {6, 12, 8, 4, 2, 10, 14, 0}};
  return kEngines[from_position][to_position];
}

void add_links(std::vector<Node>& nodes) {
  const Machine& machine = *nodes[0].machine;
  const auto cpus = static_cast<uint32_t>(machine.host->cpu_nodes.size());
  const uint32_t cpu_link =
      machine.host->cpu_vendor == fb::CpuVendor::amd ? kHyperTransportLink : kQpiLink;
  for (uint32_t from = 0; from < cpus; ++from) {
    for (uint32_t to = 0; to < cpus; ++to) {
      if (from != to)
        nodes[from].io_links.push_back({cpu_link, from, to, get_cpu_distance(nodes, from, to)});
    }
  }
  for (size_t i = cpus; i < nodes.size(); ++i) {
    add_cpu_links(nodes, nodes[i]);
    const bool uses_engine_per_peer = has_engine_per_peer(nodes[i]);
    for (size_t earlier = cpus; earlier < i; ++earlier) {
      if (nodes[i].hive_id != 0 && nodes[i].hive_id == nodes[earlier].hive_id) {
        add_hive_links(nodes[i], nodes[earlier], uses_engine_per_peer);
      } else {
        add_peer_links(nodes, nodes[i], nodes[earlier]);
      }
    }
  }
  for (Node& node : nodes) {
    if (!has_kfd_key(*machine.driver, "p2p_links_count")) node.p2p_links.clear();
    for (std::vector<Link>* links : {&node.io_links, &node.p2p_links}) {
      for (Link& link : *links) {
        if (!machine.driver->link_flags) link.flags = 0;
        if (!machine.driver->link_bandwidths) link.min_bandwidth = link.max_bandwidth = 0;
      }
    }
  }
}

}  // namespace kfdsim
