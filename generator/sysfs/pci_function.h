// One PCI function, and the files that the PCI core shows for it.
#pragma once

#include <array>
#include <string>

#include "common/tree.h"
#include "generator/machine/pci_address.h"
#include "schemas/machine.h"

namespace kfdsim {

struct PciRange {
  uint64_t start = 0;
  uint64_t size = 0;
};

struct PciFunction {
  // The port type of the PCI Express capability.
  enum class Role : uint8_t { endpoint = 1, root_port = 4, upstream_port = 5, downstream_port = 6 };

  Role role = Role::endpoint;
  PciAddress address;
  std::string path;
  std::string driver;
  uint32_t vendor = 0;
  uint32_t device = 0;
  uint32_t subsystem_vendor = 0;
  uint32_t subsystem_device = 0;
  uint32_t revision = 0;
  uint32_t device_class = 0;
  uint32_t generation = 0;
  uint32_t lanes = 0;
  bool atomics = true;
  bool suspended = false;
  uint32_t numa_node = 0;
  // An endpoint's VRAM, doorbell and register BARs. A bridge forwards its device's.
  PciRange vram;
  PciRange doorbells;
  PciRange registers;
  uint32_t secondary_bus = 0;
  uint32_t subordinate_bus = 0;

  bool is_bridge() const { return role != Role::endpoint; }
};

void add_pci_function(Tree& root, const PciFunction& function, const Machine& machine);

// "16.0 GT/s PCIe".
std::string format_link_speed(uint32_t generation);

}  // namespace kfdsim
