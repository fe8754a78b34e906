// Turns cards into KFD nodes: partitions, their memory, and their ids.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/limits.h"
#include "generator/config/value.h"
#include "generator/machine/partition_modes.h"
#include "schemas/machine.h"

namespace kfdsim {

inline constexpr uint32_t kFirstSimdId = 0x80001000;

// The size of one partition's memory bank by the driver's rule.
uint64_t compute_partition_memory_size(const Card& card, uint32_t partition);

// kfd_generate_gpu_id, before it resolves collisions.
uint32_t hash_gpu_id(fb::GpuIdHash hash, const Card& card, const GpuNode& node);

// generation_id once `driver` has added these nodes and nothing else has happened.
uint32_t compute_boot_generation(const Machine& machine, const Driver& driver);

// Fills in `machine.nodes`. `config` is the resolved config that its cards came from.
void add_nodes(Machine& machine, const Value& config);

}  // namespace kfdsim
