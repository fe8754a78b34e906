// The compute and memory partition modes that a card supports.
#pragma once

#include <vector>

#include "generator/config/value.h"
#include "schemas/machine.h"

namespace kfdsim {

uint32_t count_partitions(fb::ComputePartition mode, uint32_t num_xcc);
// The modes that the driver offers for this many XCCs, unless a config gives partition_modes.
std::vector<fb::ComputePartition> list_compute_modes(uint32_t num_xcc);
// The memory modes that are valid together with a compute mode.
std::vector<fb::MemoryPartition> list_compatible_memory_modes(const Card& card,
                                                              fb::ComputePartition mode);
// The modes that the card lists in sysfs.
fb::PartitionModesT list_partition_modes(const Card& card);

// Validates partition_modes, and sets the current modes if the config omits them. Requires
// fill_from_catalog().
void fill_partition_modes(Value& card);
// Throws an Error if the card does not support its current modes.
void check_current_modes(const Card& card, const Value& card_config);

}  // namespace kfdsim
