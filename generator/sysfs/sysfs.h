// The parts of a machine's tree. generate_tree() puts them together.
#pragma once

#include <string>

#include "common/tree.h"
#include "schemas/machine.h"

namespace kfdsim {

// Fills in `machine.file_faults`. All other members must be resolved.
void resolve_file_faults(Machine& machine);

void add_kfd(Tree& root, const Machine& machine);
void add_pci(Tree& root, const Machine& machine);
// These two need the PCI devices.
void add_drm(Tree& root, const Machine& machine);
void add_card_attributes(Tree& root, const Machine& machine, const Card& card);
void add_module(Tree& root, const Machine& machine);
void add_numa(Tree& root, const Machine& machine);
// Adds nothing if the host's own file is correct for the machine.
void add_cpuinfo(Tree& root, const Machine& machine);

// The directory of the PCI function at `address`, such as 0000:05:00.0, in a tree that has it.
std::string get_pci_path(const Tree& root, const std::string& address);

// A device of a class such as drm: its directory under `parent`, and the links to and from it.
Tree& add_class_device(Tree& root, const std::string& parent, std::string_view device_class,
                       const std::string& name);
// Its `dev` and `uevent` files and the node under /dev, which is left out unless `visible`.
void add_device_node(Tree& root, const std::string& path, const std::string& node_name,
                     uint32_t major, uint32_t minor, bool visible);
// The runtime power management files that every device has.
void add_power_files(Tree& device, std::string_view runtime_status);

// A node's used_memory while no client runs.
uint64_t get_initial_used_memory(const Machine& machine, const GpuNode& node);

// A CPU set as the kernel prints it: "00000000,000000ff".
std::string format_cpu_mask(const std::vector<uint32_t>& cpus, const Machine& machine);

}  // namespace kfdsim
