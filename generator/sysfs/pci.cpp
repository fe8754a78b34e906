// The PCI hierarchy: root complexes, bridges and address space for a machine's devices.

#include <bit>
#include <format>
#include <map>
#include <set>

#include "common/text.h"
#include "generator/generator.h"
#include "generator/machine/host.h"
#include "generator/sysfs/pci_function.h"
#include "generator/sysfs/sysfs.h"

namespace kfdsim {
namespace {

using Role = PciFunction::Role;

struct Bus {
  uint64_t key = 0;    // PciAddress::get_bus_key()
  std::string parent;  // the directory that holds its functions
  uint32_t numa_node = 0;
};

std::string format_bus_name(uint64_t key) {
  return std::format("{:04x}:{:02x}", key >> 8, key & 0xff);
}

uint64_t get_vram_bar_bytes(const Card& card) {
  if (card.vram_aperture_bytes != 0) return card.vram_aperture_bytes;
  return card.carve_out_size != 0 ? 256 << 20 : std::bit_ceil(get_visible_vram_size(card));
}

PciFunction make_pci_function(const Card& card) {
  return {.address = {card.domain, card.location_id},
          .driver = "amdgpu",
          .vendor = card.vendor_id,
          .device = card.device_id,
          .subsystem_vendor = card.subsystem_vendor_id,
          .subsystem_device = card.subsystem_device_id,
          .revision = card.pci_revision_id,
          .device_class = card.pci_class,
          .generation = card.pcie_generation,
          .lanes = card.pcie_lanes,
          .atomics = card.pcie_atomics,
          .suspended = card.suspended,
          .numa_node = card.numa_node,
          .vram = {0, get_vram_bar_bytes(card)},
          .doorbells = {0, card.doorbell_aperture_bytes},
          .registers = {0, card.register_aperture_bytes}};
}

PciFunction make_pci_function(const fb::OtherDeviceT& other) {
  return {.address = PciAddress::parse_text(other.pci_address).value(),
          .driver = other.driver,
          .vendor = other.vendor_id,
          .device = other.device_id,
          .subsystem_vendor = other.vendor_id,
          .subsystem_device = other.device_id,
          .device_class = other.pci_class,
          .generation = 1,
          .lanes = 1,
          .numa_node = other.numa_node,
          .vram = {0, 16 << 20},
          .doorbells = {0, 1 << 20},
          .registers = {0, 1 << 20}};
}

// Lays out every device, including unplugged cards, so that a removal changes no other address.
class Hierarchy {
 public:
  explicit Hierarchy(const Machine& machine) : machine_(machine) {
    std::map<PciAddress, std::pair<PciFunction, bool>> devices;
    for (const auto& card : machine.cards) {
      // From Vega on, a discrete GPU sits behind a switch on its own die.
      const bool has_switch =
          !card->apu && !card->virtual_function && card->gc_version >= pack_ip_version(9);
      devices[{card->domain, card->location_id}] = {make_pci_function(*card), has_switch};
    }
    for (const auto& other : machine.other_devices)
      devices[make_pci_function(*other).address] = {make_pci_function(*other), false};
    for (const uint64_t function : machine.host_facts->pci_functions) {
      host_buses_.insert(function >> 8);
      used_slots_.insert(function >> 3);
    }
    for (const auto& [address, device] : devices) used_slots_.insert(address.to_packed() >> 3);
    for (const auto& [address, device] : devices) place_device(device.first, device.second);
  }

  const std::vector<PciFunction>& get_functions() const { return functions_; }
  const std::map<uint64_t, Bus>& get_buses() const { return buses_; }
  bool is_host_bus(uint64_t bus) const { return host_buses_.contains(bus); }

 private:
  bool is_free(uint64_t bus) const { return !is_host_bus(bus) && !buses_.contains(bus); }

  void place_device(PciFunction device, bool has_switch) {
    const uint64_t span = 2 * std::max(device.vram.size, device.doorbells.size);
    // A bridge's window is counted in MiB.
    const uint64_t low_span = std::max<uint64_t>(device.registers.size, 1 << 20);
    device.vram.start = (next_wide_address_ + span - 1) / span * span;
    device.doorbells.start = device.vram.start + span / 2;
    device.registers.start = (next_low_address_ + low_span - 1) / low_span * low_span;
    next_wide_address_ = device.vram.start + span;
    next_low_address_ = device.registers.start + low_span;
    const uint64_t bus = device.address.get_bus_key();
    if (device.address.get_bus() == 0) ensure_root_bus(bus, device.numa_node);
    if (!buses_.contains(bus)) {
      const bool has_free_buses =
          device.address.get_bus() >= 3 && is_free(bus - 1) && is_free(bus - 2);
      add_bridges(device, has_switch && has_free_buses ? bus - 2 : bus);
    }
    add_function(std::move(device));
  }

  const Bus& ensure_root_bus(uint64_t key, uint32_t numa_node) {
    last_root_[key >> 8] = key;
    return buses_.try_emplace(key, Bus{key, "sys/devices/pci" + format_bus_name(key), numa_node})
        .first->second;
  }

  void add_bridges(const PciFunction& device, uint64_t first_bus) {
    const uint64_t domain = first_bus >> 8;
    const uint64_t shared_root = last_root_.contains(domain) ? last_root_[domain] : domain << 8;
    const uint64_t root =
        ensure_root_bus(is_free(first_bus - 1) ? first_bus - 1 : shared_root, device.numa_node).key;
    // Device 0 of a root bus is the host bridge. Beyond 31 ports, additional functions are used.
    uint32_t slot = 1;
    while (slot < 32 && !used_slots_.insert(root << 5 | slot).second) ++slot;
    const uint32_t overflow = slot < 32 ? 0 : overflow_ports_[root]++;
    const uint32_t devfn =
        slot < 32 ? slot << 3 | 1 : (1 + overflow / 6 % 31) << 3 | (2 + overflow % 6);
    const bool amd = machine_.host->cpu_vendor == fb::CpuVendor::amd;
    add_bridge(device, Role::root_port, root << 8 | devfn, first_bus,
               amd ? 0x1022'1483 : 0x8086'352a);
    if (first_bus == device.address.get_bus_key()) return;
    add_bridge(device, Role::upstream_port, first_bus << 8, first_bus + 1, 0x1002'1478);
    add_bridge(device, Role::downstream_port, (first_bus + 1) << 8, first_bus + 2, 0x1002'1479);
  }

  void add_bridge(PciFunction bridge, Role role, uint64_t address, uint64_t secondary,
                  uint32_t id) {
    bridge.subordinate_bus = bridge.address.get_bus();
    bridge.secondary_bus = secondary & 0xff;
    bridge.role = role;
    bridge.address = PciAddress::from_packed(address);
    bridge.driver = "pcieport";
    bridge.subsystem_vendor = bridge.vendor = id >> 16;
    bridge.subsystem_device = bridge.device = id & 0xffff;
    bridge.revision = 0;
    bridge.device_class = 0x060400;
    bridge.suspended = false;
    const PciFunction& added = add_function(std::move(bridge));
    buses_[secondary] = {secondary, added.path, added.numa_node};
  }

  const PciFunction& add_function(PciFunction function) {
    function.path =
        buses_.at(function.address.get_bus_key()).parent + "/" + function.address.to_string();
    return functions_.emplace_back(std::move(function));
  }

  const Machine& machine_;
  std::vector<PciFunction> functions_;
  std::map<uint64_t, Bus> buses_;
  std::map<uint64_t, uint64_t> last_root_;
  std::map<uint64_t, uint32_t> overflow_ports_;
  std::set<uint64_t> host_buses_;
  std::set<uint64_t> used_slots_;
  uint64_t next_wide_address_ = uint64_t{1} << 44;
  uint64_t next_low_address_ = 0xa000'0000;
};

}  // namespace

std::string get_pci_path(const Tree& root, const std::string& address) {
  return root.resolve_links("sys/bus/pci/devices/" + address);
}

std::string get_card_path(const Machine& machine, const Card& card) {
  const Hierarchy hierarchy(machine);
  return std::ranges::find(hierarchy.get_functions(), PciAddress{card.domain, card.location_id},
                           &PciFunction::address)
      ->path;
}

void add_pci(Tree& root, const Machine& machine) {
  const Hierarchy hierarchy(machine);
  std::set<PciAddress> unplugged;
  for (const auto& card : machine.cards) {
    if (card->unplugged) unplugged.insert({card->domain, card->location_id});
  }
  root.add_host_directory("sys/devices");
  for (const auto& [key, bus] : hierarchy.get_buses()) {
    const bool is_root = bus.parent.ends_with("/pci" + format_bus_name(key));
    if (is_root && hierarchy.is_host_bus(key)) {
      root.add_host_directory(bus.parent);
      continue;
    }
    if (is_root) root.add_file(bus.parent + "/uevent", "", 0644);
    const std::vector<uint32_t> cpus = get_node_cpus(machine, bus.numa_node);
    Tree& directory = add_class_device(root, bus.parent, "pci_bus", format_bus_name(key));
    directory.add_file("cpuaffinity", format_cpu_mask(cpus, machine) + "\n");
    directory.add_file("cpulistaffinity", format_ranges(cpus) + "\n");
  }
  for (const PciFunction& function : hierarchy.get_functions()) {
    if (!unplugged.contains(function.address)) add_pci_function(root, function, machine);
  }
}

}  // namespace kfdsim
