// /sys/class/kfd and /dev/kfd.

#include <charconv>
#include <format>

#include "common/device_marker.h"
#include "generator/sysfs/sysfs.h"
#include "generator/sysfs/topology.h"

namespace kfdsim {
namespace {

void append_property(std::string& text, std::string_view key, uint64_t value) {
  char digits[20];
  char* const end = std::to_chars(digits, std::end(digits), value).ptr;
  text.append(key).append(1, ' ').append(digits, end).append(1, '\n');
}

// The keys of one kind of file that this driver prints.
template <typename Subject>
class PropertyFormatter {
 public:
  PropertyFormatter(std::span<const Key<Subject>> keys, const Driver& driver) {
    for (const Key<Subject>& key : keys) {
      if (has_kfd_key(driver, key.name)) keys_.push_back(key);
    }
  }

  std::vector<Key<Subject>>& get_keys() { return keys_; }

  std::string format_properties(const Subject& subject, bool on_cpu = false) const {
    std::string text;
    text.reserve(keys_.size() * 24);
    for (const Key<Subject>& key : keys_) {
      if (on_cpu && key.on_cpu == OnCpu::nothing) continue;
      append_property(text, key.name, on_cpu && key.on_cpu == OnCpu::zero ? 0 : key.value(subject));
    }
    return text;
  }

 private:
  std::vector<Key<Subject>> keys_;
};

class TopologyWriter {
 public:
  explicit TopologyWriter(const Driver& driver)
      : driver_(driver),
        nodes_(get_node_keys(), driver),
        banks_(get_bank_keys(), driver),
        caches_(get_cache_keys(), driver),
        links_(get_link_keys(), driver) {
    auto& keys = nodes_.get_keys();
    const auto unique_id = std::ranges::find(keys, "unique_id", &KeyInfo::name);
    if (!driver.unique_id_on_all_nodes || unique_id == keys.end()) return;
    unique_id->on_cpu = OnCpu::zero;
    std::rotate(std::ranges::find(keys, OnCpu::nothing, &KeyInfo::on_cpu), unique_id,
                unique_id + 1);
  }

  void write_node(Tree& directory, const Node& node) const {
    const bool named = node.card != nullptr && driver_.asic_names;
    directory.add_file("gpu_id", std::format("{}\n", node.gpu != nullptr ? node.gpu->gpu_id : 0));
    directory.add_file("name", (named ? node.card->kfd_name : "") + "\n");
    directory.add_file("properties", nodes_.format_properties(node, node.cpu != nullptr));
    directory.add_file("mem_banks/0/properties", banks_.format_properties(node.bank));
    for (const char* name : {"io_links", "perf"}) directory.add_directory(name);
    if (has_kfd_key(driver_, "p2p_links_count")) directory.add_directory("p2p_links");
    for (size_t i = 0; i < node.io_links.size(); ++i) {
      directory.add_file(std::format("io_links/{}/properties", i),
                         links_.format_properties(node.io_links[i]));
    }
    for (size_t i = 0; i < node.p2p_links.size(); ++i) {
      directory.add_file(std::format("p2p_links/{}/properties", i),
                         links_.format_properties(node.p2p_links[i]));
    }
    Tree& caches = directory.add_directory("caches");
    for (size_t i = 0; i < node.caches.size(); ++i) {
      caches.add_directory(std::to_string(i)).add_file("properties", format_cache(node.caches[i]));
    }
  }

 private:
  std::string format_cache(const Cache& cache) const {
    std::string text = caches_.format_properties(cache);
    text.append(kSiblingMapKey.name).append(1, ' ');
    size_t at = text.size();
    text.resize(at + cache.sibling_words.size() * 64, ',');
    for (const uint32_t word : cache.sibling_words) {
      for (int bit = 0; bit < 32; ++bit, at += 2) text[at] = (word >> bit & 1) != 0 ? '1' : '0';
    }
    text.back() = '\n';
    return text;
  }

  const Driver& driver_;
  PropertyFormatter<Node> nodes_;
  PropertyFormatter<Bank> banks_;
  PropertyFormatter<Cache> caches_;
  PropertyFormatter<Link> links_;
};

}  // namespace

std::vector<Node> build_topology(const Machine& machine) {
  std::vector<Node> nodes;
  for (const auto& cpu : machine.host->cpu_nodes) {
    nodes.push_back({.machine = &machine,
                     .cpu = cpu.get(),
                     .bank = {0, cpu->memory_size, cpu->mem_width, cpu->mem_clk_max}});
  }
  for (const auto& gpu : machine.nodes) {
    const Card& card = *machine.cards[gpu->card];
    const uint32_t heap_type = card.large_bar || card.apu ? 1 : 2;
    nodes.push_back({.machine = &machine,
                     .gpu = gpu.get(),
                     .card = &card,
                     .hive_id = gpu->hive_id,
                     .bank = {heap_type, gpu->memory_size, card.mem_width, card.mem_clk_max},
                     .caches = build_caches(card, *gpu, *machine.driver)});
  }
  add_links(nodes);
  return nodes;
}

void add_kfd(Tree& root, const Machine& machine) {
  root.add_host_directory("sys/devices/virtual");
  add_class_device(root, "sys/devices/virtual", "kfd", "kfd").add_directory("proc").follows_usage =
      true;
  add_device_node(root, std::string(kKfdPath), "kfd", kKfdMajor, 0, true);
  Tree& topology = root.add_directory(kTopologyPath);
  topology.add_file("generation_id", std::format("{}\n", machine.host->generation_id));
  topology.add_file(
      "system_properties",
      PropertyFormatter(get_system_keys(), *machine.driver).format_properties(machine));
  const TopologyWriter writer(*machine.driver);
  uint32_t id = 0;
  for (const Node& node : build_topology(machine)) {
    writer.write_node(topology.add_directory(std::format("nodes/{}", id)), node);
    ++id;
  }
}

}  // namespace kfdsim
