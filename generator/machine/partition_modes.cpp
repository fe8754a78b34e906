#include "generator/machine/partition_modes.h"

#include <algorithm>
#include <set>

#include "common/text.h"

namespace kfdsim {
namespace {

using fb::ComputePartition;
using fb::MemoryPartition;

// In the order of the enum, which is the order in sysfs.
std::vector<ComputePartition> list_card_compute_modes(const Card& card) {
  if (card.partition_modes.empty()) return list_compute_modes(card.num_xcc);
  std::set<ComputePartition> modes;
  for (const auto& mode : card.partition_modes) modes.insert(mode->compute_partition);
  return {modes.begin(), modes.end()};
}

void check_mode_entry(const Value& entry, uint32_t num_xcc) {
  const auto mode = static_cast<ComputePartition>(entry[key::compute_partition]);
  const uint32_t partition_count = count_partitions(mode, num_xcc);
  if (num_xcc % partition_count != 0) {
    throw_error_at(entry.get_location(key::compute_partition),
                   "{} creates {} partitions, which do not divide num_xcc ({}); remove the mode",
                   EnumNameComputePartition(mode), partition_count, num_xcc);
  }
  for (const uint32_t range_count : entry.get_numbers(key::memory_partitions)) {
    if (partition_count % range_count == 0) continue;
    throw_error_at(
        entry.get_location(key::memory_partitions),
        "nps{0} creates {0} memory ranges, which do not divide the {1} of {2}; remove it",
        range_count, format_count(partition_count, "partition"), EnumNameComputePartition(mode));
  }
}

}  // namespace

uint32_t count_partitions(ComputePartition mode, uint32_t num_xcc) {
  return mode == ComputePartition::cpx ? num_xcc : static_cast<uint32_t>(mode) + 1;
}

std::vector<ComputePartition> list_compute_modes(uint32_t num_xcc) {
  std::vector modes = {ComputePartition::spx};
  if (num_xcc % 4 == 0) modes.push_back(ComputePartition::dpx);
  if (num_xcc % 3 == 0 && num_xcc > 3) modes.push_back(ComputePartition::tpx);
  if (num_xcc % 4 == 0 && num_xcc > 4) modes.push_back(ComputePartition::qpx);
  if (num_xcc > 1) modes.push_back(ComputePartition::cpx);
  return modes;
}

std::vector<MemoryPartition> list_compatible_memory_modes(const Card& card, ComputePartition mode) {
  std::vector modes = {MemoryPartition::nps1};
  for (const auto& entry : card.partition_modes) {
    if (entry->compute_partition != mode) continue;
    return entry->memory_partitions.empty() ? modes : entry->memory_partitions;
  }
  // __aqua_vanjaram_is_valid_mode.
  const bool is_fine_grained = mode == ComputePartition::qpx || mode == ComputePartition::cpx;
  const bool allows_nps2 =
      is_fine_grained && card.gc_version >= pack_ip_version(9, 5) && card.num_xcc % 2 == 0;
  if (mode == ComputePartition::dpx || allows_nps2) modes.push_back(MemoryPartition::nps2);
  if (mode == ComputePartition::tpx && card.apu) modes.push_back(MemoryPartition::nps3);
  if (is_fine_grained && card.num_xcc % 4 == 0) modes.push_back(MemoryPartition::nps4);
  return modes;
}

// The memory modes are the driver's supported_nps_modes. Firmware decides them, so a card also
// supports the mode that its config puts it in.
fb::PartitionModesT list_partition_modes(const Card& card) {
  fb::PartitionModesT modes;
  modes.compute = list_card_compute_modes(card);
  std::set memory = {card.memory_partition};
  if (card.partition_modes.empty()) {
    memory.insert(MemoryPartition::nps1);
    if (has_partitions(card) && !card.apu) {
      memory.insert(card.gc_version >= pack_ip_version(9, 5) ? MemoryPartition::nps2
                                                             : MemoryPartition::nps4);
    }
  } else {
    for (const ComputePartition mode : modes.compute)
      memory.insert_range(list_compatible_memory_modes(card, mode));
  }
  modes.memory.assign(memory.begin(), memory.end());
  return modes;
}

void fill_partition_modes(Value& card) {
  const std::span<const Value> entries = card.get_list(key::partition_modes);
  std::set<uint64_t> listed;
  for (const Value& entry : entries) {
    check_mode_entry(entry, card[key::num_xcc]);
    if (listed.insert(entry[key::compute_partition]).second) continue;
    throw_error_at(entry.get_location(key::compute_partition), "{} is listed twice; keep one",
                   EnumNameComputePartition(ComputePartition(entry[key::compute_partition])));
  }
  if (entries.empty()) {
    card.set_default(key::compute_partition, ComputePartition::spx, "one node a card");
  } else {
    card.set_default(key::compute_partition, ComputePartition(entries[0][key::compute_partition]),
                     "the first of partition_modes");
  }
  // Adding a member invalidated `entries`.
  std::vector<uint32_t> memory_modes;
  for (const Value& entry : card.get_list(key::partition_modes)) {
    if (entry[key::compute_partition] == card[key::compute_partition])
      memory_modes = entry.get_numbers(key::memory_partitions);
  }
  if (!memory_modes.empty()) {
    card.set_default(key::memory_partition, MemoryPartition(memory_modes[0]),
                     "the first that partition_modes gives for compute_partition");
  }
  card.set_default(key::memory_partition, MemoryPartition::nps1, "one memory range");
}

void check_current_modes(const Card& card, const Value& card_config) {
  std::vector<std::string> names;
  const std::vector<ComputePartition> compute = list_card_compute_modes(card);
  if (std::ranges::count(compute, card.compute_partition) == 0) {
    for (const auto mode : compute) names.emplace_back(EnumNameComputePartition(mode));
    throw_error_at(card_config.get_location(key::compute_partition), "{} ({}) supports only {}",
                   card.marketing_name, format_count(card.num_xcc, "XCC"),
                   format_list(names, ", "));
  }
  const auto memory = list_compatible_memory_modes(card, card.compute_partition);
  if (std::ranges::count(memory, card.memory_partition) == 0) {
    for (const auto mode : memory) names.emplace_back(EnumNameMemoryPartition(mode));
    throw_error_at(card_config.get_location(key::memory_partition),
                   "the driver rejects {} with compute partition {} on {}; it allows {}",
                   EnumNameMemoryPartition(card.memory_partition),
                   EnumNameComputePartition(card.compute_partition), card.marketing_name,
                   format_list(names, ", "));
  }
  const uint32_t count = count_partitions(card.compute_partition, card.num_xcc);
  if (card.partitions.size() > count) {
    throw_error_at(card_config.get_location(key::partitions),
                   "{} partitions are listed, but mode {} creates {}", card.partitions.size(),
                   EnumNameComputePartition(card.compute_partition), count);
  }
  if (card.simd_count / card.simd_per_cu < count) {
    throw_error_at(card_config.get_location(key::simd_count),
                   "{} CUs are too few for {} partitions", card.simd_count / card.simd_per_cu,
                   count);
  }
}

}  // namespace kfdsim
