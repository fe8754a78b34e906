// The files that depend on the clients' allocations and load.

#include <format>
#include <map>

#include "generator/generator.h"
#include "generator/sysfs/sysfs.h"

namespace kfdsim {
namespace {

void add_process(Tree& directory, const Machine& machine, const ProcessUsage& process,
                 size_t index) {
  constexpr uint32_t kFirstPasid = 32768;
  const auto line = [](uint64_t value) { return std::format("{}\n", value); };
  // Kernels from interface 1.18 on no longer give a process one PASID.
  directory.add_file("pasid",
                     line(machine.driver->kfd_interface_minor < 18 ? kFirstPasid + index : 0));
  directory.add_directory("queues");
  std::map<uint32_t, uint32_t> card_by_gpu_id;
  for (const auto& node : machine.nodes) card_by_gpu_id[node->gpu_id] = node->card;
  for (const NodeUsage& used : process.nodes) {
    const auto found = card_by_gpu_id.find(used.gpu_id);
    if (found == card_by_gpu_id.end()) continue;
    const Card& card = *machine.cards[found->second];
    directory.add_file(std::format("vram_{}", used.gpu_id), line(used.vram_bytes));
    directory.add_file(std::format("sdma_{}", used.gpu_id), line(used.sdma_busy_us));
    Tree& stats = directory.add_directory(std::format("stats_{}", used.gpu_id));
    stats.add_file("evicted_ms", line(0));
    if (get_major(card.gc_version) == 9) stats.add_file("cu_occupancy", line(0));
    if (!machine.driver->svm || !card.svm) continue;
    for (const char* name : {"faults", "page_in", "page_out"}) {
      directory.add_file(std::format("counters_{}/{}", used.gpu_id, name), line(0));
    }
  }
  for (const QueueUsage& queue : process.queues) {
    // The driver ends these three without a newline.
    Tree& files = directory.add_directory(std::format("queues/{}", queue.id));
    files.add_file("size", std::to_string(queue.ring_bytes));
    files.add_file("type", std::to_string(queue.type));
    files.add_file("gpuid", std::to_string(queue.gpu_id));
  }
}

void mark_usage_dependent(Tree& entry) {
  entry.follows_usage = true;
  for (auto& [name, child] : entry.children) mark_usage_dependent(child);
}

}  // namespace

uint64_t get_initial_used_memory(const Machine& machine, const GpuNode& node) {
  const auto& partitions = machine.cards[node.card]->partitions;
  return node.partition < partitions.size() ? partitions[node.partition]->used_memory : 0;
}

void add_usage(Tree& tree, const Machine& machine, const Usage& usage) {
  const auto rewrite = [&](const std::string& path, uint64_t bytes) {
    Tree* file = tree.find(path);
    if (file != nullptr && file->follows_usage) file->content = std::format("{}\n", bytes);
  };
  if (Tree* processes = tree.find(std::format("{}/proc", kKfdPath));
      processes && processes->follows_usage) {
    processes->children.clear();
    for (size_t i = 0; i < usage.size(); ++i) {
      add_process(processes->add_directory(std::to_string(usage[i].pid)), machine, usage[i], i);
    }
    mark_usage_dependent(*processes);
  }
  std::map<uint32_t, NodeUsage> by_gpu_id;
  for (const ProcessUsage& process : usage) {
    for (const NodeUsage& used : process.nodes) {
      by_gpu_id[used.gpu_id].vram_bytes += used.vram_bytes;
      by_gpu_id[used.gpu_id].gtt_bytes += used.gtt_bytes;
      by_gpu_id[used.gpu_id].busy_percent += used.busy_percent;
    }
  }
  std::vector<NodeUsage> by_card(machine.cards.size());
  for (const auto& node : machine.nodes) {
    const NodeUsage& used = by_gpu_id[node->gpu_id];
    const Card& card = *machine.cards[node->card];
    // An APU that reports more than its carve-out takes "VRAM" from GTT.
    const bool from_gtt = card.carve_out_size != 0 && card.carve_out_size != card.local_mem_size;
    (from_gtt ? by_card[node->card].gtt_bytes : by_card[node->card].vram_bytes) += used.vram_bytes;
    by_card[node->card].gtt_bytes += used.gtt_bytes;
    by_card[node->card].busy_percent += std::min(used.busy_percent, 100U) * node->num_xcc;
    rewrite(std::format("{}/nodes/{}/mem_banks/0/used_memory", kTopologyPath, node->node_id),
            get_initial_used_memory(machine, *node) + used.vram_bytes);
  }
  for (size_t i = 0; i < machine.cards.size(); ++i) {
    const Card& card = *machine.cards[i];
    const std::string directory = tree.resolve_links("sys/bus/pci/devices/" + card.pci_address);
    const uint64_t vram = std::min(card.vram_used + by_card[i].vram_bytes, get_vram_size(card));
    rewrite(directory + "/gpu_busy_percent", compute_busy_percent(card, by_card[i].busy_percent));
    rewrite(directory + "/mem_info_vram_used", vram);
    rewrite(directory + "/mem_info_vis_vram_used", std::min(vram, get_visible_vram_size(card)));
    rewrite(directory + "/mem_info_gtt_used", card.gtt_used + by_card[i].gtt_bytes);
  }
}

}  // namespace kfdsim
