#include "generator/machine/nodes.h"

#include <array>
#include <map>
#include <numeric>

#include "common/text.h"
#include "generator/machine/card.h"
#include "generator/machine/placement.h"

namespace kfdsim {
namespace {

uint32_t compute_crc16(std::span<const uint32_t> data) {
  uint32_t crc = 0;
  for (const uint32_t word : data) {
    for (int bit = 0; bit < 32; ++bit)
      crc = crc >> 1 ^ (((crc ^ word >> bit) & 1) != 0 ? 0xa001 : 0);
  }
  return crc;
}

uint32_t compute_xor_hash(std::span<const uint32_t> data) {
  uint32_t result = 0;
  for (const uint32_t word : data) result ^= word * 0x61c88647U >> 16;
  return result;
}

GpuNode make_node(const Card& card, const Driver& driver, const DrmDevice& drm,
                  const Value& card_config) {
  const uint32_t count = count_partitions(card.compute_partition, card.num_xcc);
  const auto listed = card_config.get_list(key::partitions);
  const auto find_partition_value = [&](NumberKey key) {
    return drm.partition < listed.size() ? listed[drm.partition].find_number(key) : std::nullopt;
  };
  GpuNode node;
  node.card = drm.card;
  node.partition = drm.partition;
  node.render_minor = drm.render_minor;
  node.location_id = card.location_id | drm.partition;
  node.num_xcc = card.num_xcc / count;
  node.first_xcc = drm.partition * node.num_xcc;
  node.cu_count = card.simd_count / card.simd_per_cu / count;
  node.memory_size = find_partition_value(key::memory_size)
                         .value_or(compute_partition_memory_size(card, drm.partition));
  const bool own_id = driver.partition_unique_ids && drm.partition > 0 && card.unique_id != 0;
  node.unique_id =
      find_partition_value(key::unique_id)
          .value_or(own_id ? generate_stable_id(card.unique_id ^ node.first_xcc) : card.unique_id);
  node.gpu_id = find_partition_value(key::gpu_id).value_or(drm.partition == 0 ? card.gpu_id : 0);
  // Links between partitions, and between an MI300A and its CPU, are xGMI and need a hive id.
  const bool needs_hive = count > 1 || card.xgmi_to_cpu;
  node.hive_id = card.hive_id == 0 && needs_hive ? card.location_id : card.hive_id;
  const uint32_t engines = (card.num_sdma_engines + card.num_sdma_xgmi_engines) / count;
  node.num_sdma_engines = std::min(engines, card.num_sdma_engines);
  node.num_sdma_xgmi_engines = engines - node.num_sdma_engines;
  node.save_area_wave_count = count_save_area_waves(card_config);
  node.visible = true;
  return node;
}

void assign_gpu_ids(Machine& machine, std::span<const Value> card_config) {
  std::map<uint32_t, uint32_t> card_by_id;
  for (const auto& node : machine.nodes) {
    if (node->gpu_id == 0) continue;
    const Location where = card_config[node->card].get_location(key::gpu_id);
    if (node->gpu_id > 0xffff) {
      throw_error_at(where, "{} does not fit the driver's 16 bits; leave it out to have it hashed",
                     node->gpu_id);
    }
    if (const auto [earlier, is_new] = card_by_id.emplace(node->gpu_id, node->card); !is_new) {
      throw_error_at(where, "gpus[{}] has id {} too; change one, or leave it out", earlier->second,
                     node->gpu_id);
    }
  }
  for (const auto& node : machine.nodes) {
    if (node->gpu_id != 0) continue;
    uint32_t id = hash_gpu_id(machine.driver->gpu_id_hash, *machine.cards[node->card], *node);
    while (id == 0 || !card_by_id.emplace(id, node->card).second) id = (id + 1) & 0xffff;
    node->gpu_id = id;
  }
}

void hide_nodes(Machine& machine, const Value& config) {
  if (!config.has_key(key::visible)) return;
  const std::vector<uint32_t> visible = config.get_numbers(key::visible);
  for (const uint32_t index : visible) {
    if (index < machine.nodes.size()) continue;
    throw_error_at(config.get_location(key::visible),
                   "index {} is out of range: the machine has {}, numbered from 0", index,
                   format_count(machine.nodes.size(), "GPU"));
  }
  restrict_visibility(machine,
                      [&](uint32_t index) { return std::ranges::contains(visible, index); });
}

}  // namespace

uint64_t compute_partition_memory_size(const Card& card, uint32_t partition) {
  // Firmware reserves the top of VRAM, which reduces the last memory partition.
  constexpr uint64_t kReservedBytes = 16 << 20;
  constexpr uint64_t kPageMask = ~uint64_t{4095};
  const uint32_t count = count_partitions(card.compute_partition, card.num_xcc);
  if (count == 1) return card.local_mem_size;
  const auto ranges = static_cast<uint32_t>(card.memory_partition);
  const uint32_t partitions_per_range = count / ranges;
  const uint64_t reserved =
      card.apu || card.local_mem_size < 64 * kReservedBytes ? 0 : kReservedBytes;
  const uint64_t range = (card.local_mem_size + reserved) / ranges & kPageMask;
  const bool last = partition / partitions_per_range == ranges - 1;
  return (last ? card.local_mem_size - range * (ranges - 1) : range) / partitions_per_range &
         kPageMask;
}

uint32_t hash_gpu_id(fb::GpuIdHash hash, const Card& card, const GpuNode& node) {
  std::array<uint32_t, 8> data = {card.location_id & 0xff,
                                  card.subsystem_vendor_id | card.subsystem_device_id << 16,
                                  card.domain,
                                  card.device_id,
                                  card.location_id >> 8,
                                  static_cast<uint32_t>(node.memory_size),
                                  static_cast<uint32_t>(node.memory_size >> 32),
                                  node.first_xcc | node.num_xcc << 16};
  if (hash == fb::GpuIdHash::crc16) return compute_crc16(data);
  if (hash == fb::GpuIdHash::xor_2018) {
    data[1] = card.subsystem_vendor_id;
    data[2] = card.subsystem_device_id;
  }
  return compute_xor_hash(std::span(data).first(7));
}

uint32_t compute_boot_generation(const Machine& machine, const Driver& driver) {
  uint32_t generation = 1;
  for (const auto& node : machine.nodes) {
    const bool svm = driver.svm && machine.cards[node->card]->svm;
    generation += svm && driver.svm_bumps_generation ? 2 : 1;
  }
  return generation;
}

void add_nodes(Machine& machine, const Value& config) {
  const std::span<const Value> card_config = config.get_list(key::gpus);
  for (size_t i = 0; i < card_config.size(); ++i) {
    const Card& card = *machine.cards[i];
    machine.partition_modes.push_back(
        std::make_unique<fb::PartitionModesT>(list_partition_modes(card)));
    check_current_modes(card, card_config[i]);
  }
  std::erase_if(machine.drm_devices,
                [&](const auto& drm) { return machine.cards[drm->card]->unplugged; });
  std::ranges::stable_sort(machine.drm_devices, {},
                           [&](const auto& drm) { return machine.cards[drm->card]->probe_order; });
  uint32_t next_simd_id = kFirstSimdId;
  for (const auto& drm : machine.drm_devices) {
    const Card& card = *machine.cards[drm->card];
    if (!card.kfd_support ||
        drm->partition >= count_partitions(card.compute_partition, card.num_xcc)) {
      continue;
    }
    if (machine.nodes.size() == kMaxGpuNodes) {
      throw_error_at(config.get_location(key::gpus), "more GPU nodes than the limit of {}",
                     kMaxGpuNodes);
    }
    GpuNode node = make_node(card, *machine.driver, *drm, card_config[drm->card]);
    if (drm->partition == 0)
      next_simd_id = card_config[drm->card].find_number(key::simd_id_base).value_or(next_simd_id);
    node.simd_id_base = next_simd_id;
    // Like the driver, this omits the XCC count.
    next_simd_id += count_arrays_per_xcc(card) * card.num_cu_per_sh;
    drm->node = static_cast<int32_t>(machine.nodes.size());
    node.node_id = machine.host->cpu_nodes.size() + machine.nodes.size();
    machine.nodes.push_back(std::make_unique<GpuNode>(node));
  }
  assign_gpu_ids(machine, card_config);
  hide_nodes(machine, config);
}

}  // namespace kfdsim
