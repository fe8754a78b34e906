// The CPU side of a machine.
#pragma once

#include "generator/config/value.h"
#include "schemas/machine.h"

namespace kfdsim {

inline constexpr size_t kMaxCpuNodes = 64;

// Reads the host's CPUs and the device numbers that it uses.
HostFacts probe_host();

// Fills in a HostConfig. If it has no cpu_nodes, copies the host's.
void fill_host(Value& host, const HostFacts& facts);

// The host CPUs of a CPU node, in ascending order. Configured nodes divide the host's CPUs evenly.
std::vector<uint32_t> get_node_cpus(const Machine& machine, uint32_t node);

}  // namespace kfdsim
