// Reproduces the nodes that only old or failing drivers create: a GPU that did not start, and an
// APU whose CPU cores and GPU share one node.

#include <algorithm>
#include <format>
#include <numeric>

#include "common/text.h"
#include "generator/sysfs/kfd_keys.h"
#include "validators/import/infer.h"

namespace kfdsim {
namespace {

constexpr std::string_view kLinkLists[] = {"io_links", "p2p_links"};
constexpr std::string_view kNodeLists[] = {"mem_banks", "caches", "io_links", "p2p_links"};

// Does nothing if the file lacks `key`.
void replace_property(Tree& file, std::string_view key, uint64_t value) {
  std::string content;
  for (const auto& [name, text] : Properties(&file).lines)
    content += std::format("{} {}\n", name, name == key ? std::to_string(value) : text);
  file.content = std::move(content);
}

// Replaces the entries of one of the node's lists, and updates their count.
void replace_entries(Tree& node, std::string_view list, std::vector<Tree> entries) {
  Tree* directory = node.find(list);
  if (directory == nullptr) return;
  directory->children.clear();
  for (const auto& [index, entry] : std::views::enumerate(entries))
    directory->children[std::to_string(index)] = std::move(entry);
  replace_property(*node.find("properties"), std::format("{}_count", list), entries.size());
}

std::vector<Tree> copy_entries(const Tree& node, std::string_view list) {
  std::vector<Tree> entries;
  for (const auto& [index, entry] : list_numbered_children(node.find(list)))
    entries.push_back(*entry);
  return entries;
}

// The lists get the reported lengths where the generated entries allow it.
void apply_reported_properties(Tree& node, const NodeView& observed) {
  Tree& file = *node.find("properties");
  const Properties generated(&file);
  // A driver older than the oldest profile prints fewer keys, but the same first and last one.
  const bool is_whole_file = observed.properties.find_text(get_node_keys().front().name) &&
                             observed.properties.find_text(get_node_keys().back().name);
  std::string content;
  for (const KeyInfo& key : get_node_keys()) {
    // The driver prints the firmware and clock keys only for a GPU that started.
    const bool is_absent =
        is_whole_file || (observed.is_failed_gpu() && key.on_cpu == OnCpu::nothing);
    const auto value = observed.properties.find_text(key.name).or_else(
        [&] { return is_absent ? std::nullopt : generated.find_text(key.name); });
    if (value) content += std::format("{} {}\n", key.name, *value);
  }
  file.content = std::move(content);
  for (const std::string_view list : kNodeLists) {
    constexpr uint64_t kMaxPaddedCaches = 1024;
    std::vector<Tree> entries = copy_entries(node, list);
    const uint64_t count =
        observed.properties.find_number(std::format("{}_count", list)).value_or(entries.size());
    if (count < entries.size()) entries.resize(count);
    if (list == "caches" && !entries.empty() && count <= kMaxPaddedCaches)
      entries.resize(count, Tree(entries.back()));
    replace_entries(node, list, std::move(entries));
  }
  if (observed.is_failed_gpu()) node.add_file("gpu_id", "0\n");
}

// Drops the links that would connect a node with itself.
void renumber_links(Tree& node, std::span<const uint32_t> new_ids) {
  for (const std::string_view list : kLinkLists) {
    std::vector<Tree> kept;
    for (Tree& link : copy_entries(node, list)) {
      Tree& file = *link.find("properties");
      const uint32_t from = new_ids[Properties(&file)["node_from"]];
      const uint32_t to = new_ids[Properties(&file)["node_to"]];
      replace_property(file, "node_from", from);
      replace_property(file, "node_to", to);
      if (from != to) kept.push_back(std::move(link));
    }
    replace_entries(node, list, std::move(kept));
  }
}

// Copies every file and list that the dump has completely.
void copy_reported_files(Tree& node, const NodeView& observed) {
  for (const auto& [name, child] : observed.directory->children) {
    const bool is_complete =
        child.is_file() ? !child.partial
                        : observed.properties.find_number(name + "_count") == child.children.size();
    if (is_complete) node.children[name] = child;
    // Lets the override builder remove the generated entries that the dump lacks.
    if (is_complete) node.children[name].partial = false;
  }
}

}  // namespace

bool has_irregular_nodes(const MachineView& view) {
  return std::ranges::any_of(view.nodes, [](const NodeView& node) {
    return node.is_failed_gpu() || node.has_cpu_and_gpu();
  });
}

std::vector<uint32_t> restore_irregular_nodes(Tree& topology, const ImportContext& context,
                                              std::span<const ImportedCard> cards,
                                              const Machine& machine) {
  Tree& directory = *topology.find("nodes");
  std::vector<Tree> nodes = copy_entries(topology, "nodes");
  std::vector<uint32_t> new_ids(nodes.size());
  std::ranges::iota(new_ids, 0);
  std::vector<const NodeView*> observed(nodes.size());
  uint32_t next_id = machine.host->cpu_nodes.size();
  for (const auto& node : machine.nodes) {
    const ImportedCard& card = cards[node->card];
    if (node->partition < card.nodes.size()) observed[node->node_id] = card.nodes[node->partition];
    const bool is_shared = observed[node->node_id] && observed[node->node_id]->has_cpu_and_gpu();
    new_ids[node->node_id] = is_shared ? machine.cards[node->card]->numa_node : next_id++;
  }
  directory.children.clear();
  for (size_t id = 0; id < nodes.size(); ++id) {
    Tree& node = nodes[id];
    renumber_links(node, new_ids);
    if (const Tree* cpu = directory.find(std::to_string(new_ids[id]))) {
      for (const std::string_view list : {"mem_banks", "io_links", "p2p_links"})
        replace_entries(node, list, copy_entries(*cpu, list));
    }
    if (observed[id] && (observed[id]->is_failed_gpu() || observed[id]->has_cpu_and_gpu()))
      apply_reported_properties(node, *observed[id]);
    directory.children[std::to_string(new_ids[id])] = std::move(node);
  }
  const std::vector<NodeView>& reported = context.view.nodes;
  if (context.dump.numbered && reported.size() == next_id && reported.back().id + 1 == next_id) {
    for (const NodeView& node : reported)
      copy_reported_files(*directory.find(std::to_string(node.id)), node);
  }
  return new_ids;
}

}  // namespace kfdsim
