// The KFD topology of a machine as data structures.
#pragma once

#include <vector>

#include "generator/sysfs/kfd_keys.h"

namespace kfdsim {

// CPU nodes, then GPU nodes. They point into `machine`.
std::vector<Node> build_topology(const Machine& machine);

std::vector<Cache> build_caches(const Card& card, const GpuNode& node, const Driver& driver);
void add_links(std::vector<Node>& nodes);

// The index into cu_masks that KFD reads for an array of XCC 0. With several arrays an engine,
// it reads the wrong one from the fifth engine on.
uint32_t get_kfd_mask_index(uint32_t arrays_per_engine, uint32_t engine, uint32_t array);

// MB/s of a PCIe link, as KFD counts it.
uint32_t get_pcie_bandwidth_mbs(uint32_t generation, uint32_t lanes);
// Mb/s of one lane.
uint32_t get_pcie_lane_mbits(uint32_t generation);

// The SDMA engine that an eight-GPU MI300 hive recommends between two positions.
uint32_t get_recommended_sdma_engine(uint32_t from_position, uint32_t to_position);

}  // namespace kfdsim
