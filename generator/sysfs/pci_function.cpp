#include "generator/sysfs/pci_function.h"

#include <cstring>
#include <format>

#include "common/text.h"
#include "generator/machine/host.h"
#include "generator/sysfs/sysfs.h"
#include "generator/sysfs/topology.h"

namespace kfdsim {
namespace {

// struct resource flags.
constexpr uint64_t kPrefetchableBar = 0x14220c;
constexpr uint64_t kPlainBar = 0x40200;
constexpr uint64_t kPrefetchableWindow = 0x102201;
constexpr uint64_t kPlainWindow = 0x200;

PciRange get_prefetchable_window(const PciFunction& function) {
  constexpr uint64_t kGranule = 1 << 20;
  const uint64_t end = function.doorbells.start + function.doorbells.size;
  return {function.vram.start, (end - function.vram.start + kGranule - 1) / kGranule * kGranule};
}

class ConfigSpace {
 public:
  explicit ConfigSpace(const PciFunction& function) : function_(function) {
    constexpr uint32_t kMemoryAndBusMaster = 0x0006;
    constexpr uint32_t kHasCapabilities = 0x0010;
    put_dword(0x00, function.vendor | function.device << 16);
    put_dword(0x04, kMemoryAndBusMaster | kHasCapabilities << 16);
    put_dword(0x08, function.revision | function.device_class << 8);
    put_dword(0x0c, 0x10 | (function.is_bridge() ? 1 : 0) << 16);
    put_dword(0x34, 0x50);
    put_dword(0x3c, 0x01ff);
    function.is_bridge() ? put_windows() : put_bars();
    put_capabilities();
  }

  std::string get_bytes() const { return bytes_; }

 private:
  void put_dword(size_t offset, uint64_t value) {
    std::memcpy(&bytes_[offset], &value, sizeof(uint32_t));
  }

  void put_bars() {
    constexpr uint64_t kWidePrefetchable = 0xc;
    for (const auto& [offset, bar] :
         {std::pair{0x10, function_.vram}, {0x18, function_.doorbells}}) {
      put_dword(offset, bar.start | kWidePrefetchable);
      put_dword(offset + 4, bar.start >> 32);
    }
    put_dword(0x24, function_.registers.start);
    put_dword(0x2c, get_subsystem_ids());
  }

  void put_windows() {
    const auto base_and_limit = [](PciRange range) {
      return (range.start >> 16 & 0xfff0) | ((range.start + range.size - 1) & 0xfff00000);
    };
    const PciRange wide = get_prefetchable_window(function_);
    put_dword(0x18, function_.address.get_bus() | function_.secondary_bus << 8 |
                        function_.subordinate_bus << 16);
    put_dword(0x1c, 0x01f1);  // no I/O window
    put_dword(0x30, 0xffff);
    put_dword(0x20, base_and_limit(function_.registers));
    put_dword(0x24, base_and_limit(wide) | 0x10001);
    put_dword(0x28, wide.start >> 32);
    put_dword(0x2c, (wide.start + wide.size - 1) >> 32);
  }

  // Power management, PCI Express, MSI, and for a bridge its subsystem ids.
  void put_capabilities() {
    const uint32_t link = function_.generation | function_.lanes << 4;
    const bool completes = !function_.is_bridge() || function_.role == PciFunction::Role::root_port;
    const uint32_t atomic_completer = function_.atomics || !function_.is_bridge() ? 0x180 : 0;
    put_dword(0x50, 0x01 | 0x64 << 8 | 0xf003U << 16);
    put_dword(0x54, function_.suspended ? 3 : 0);
    put_dword(0x64, 0x10 | 0xa0 << 8 | (2 | static_cast<uint32_t>(function_.role) << 4) << 16);
    put_dword(0x68, function_.is_bridge() ? 0x8021 : 0x8fa1);
    put_dword(0x6c, 0x2930);
    put_dword(0x70, link | 0x400c00);
    put_dword(0x74, 0x40 | (link | 0x1000) << 16);
    put_dword(0x88, (completes ? atomic_completer : 0) | (function_.is_bridge() ? 0x40 : 0x1f));
    put_dword(0x8c, function_.atomics && !function_.is_bridge() ? 0x40 : 0);
    put_dword(0x90, ((1U << function_.generation) - 1) << 1);
    put_dword(0x94, function_.generation);
    put_dword(0xa0, 0x05 | (function_.is_bridge() ? 0xc0 : 0) << 8 | 0x80 << 16);
    if (!function_.is_bridge()) return;
    put_dword(0xc0, 0x0d);
    put_dword(0xc4, get_subsystem_ids());
  }

  uint32_t get_subsystem_ids() const {
    return function_.subsystem_vendor | function_.subsystem_device << 16;
  }

  const PciFunction& function_;
  std::string bytes_ = std::string(4096, '\0');
};

std::string format_resources(const PciFunction& function) {
  // Six BARs, the ROM, six SR-IOV BARs, and a bridge's four windows.
  std::vector<std::pair<PciRange, uint64_t>> lines(function.is_bridge() ? 17 : 13);
  if (function.is_bridge()) {
    lines[14] = {{function.registers.start, std::max<uint64_t>(function.registers.size, 1 << 20)},
                 kPlainWindow};
    lines[15] = {get_prefetchable_window(function), kPrefetchableWindow};
  } else {
    lines[0] = {function.vram, kPrefetchableBar};
    lines[2] = {function.doorbells, kPrefetchableBar};
    lines[5] = {function.registers, kPlainBar};
  }
  std::string text;
  for (const auto& [range, flags] : lines) {
    text += std::format("{:#018x} {:#018x} {:#018x}\n", range.start,
                        range.size == 0 ? 0 : range.start + range.size - 1, flags);
  }
  return text;
}

void add_identity(Tree& directory, const PciFunction& function) {
  const auto hex = [](uint32_t value, int digits) {
    return std::format("0x{:0{}x}\n", value, digits);
  };
  directory.add_file("vendor", hex(function.vendor, 4));
  directory.add_file("device", hex(function.device, 4));
  directory.add_file("subsystem_vendor", hex(function.subsystem_vendor, 4));
  directory.add_file("subsystem_device", hex(function.subsystem_device, 4));
  directory.add_file("revision", hex(function.revision, 2));
  directory.add_file("class", hex(function.device_class, 6));
  const std::string alias = std::format(
      "pci:v{:08X}d{:08X}sv{:08X}sd{:08X}bc{:02X}sc{:02X}i{:02X}\n", function.vendor,
      function.device, function.subsystem_vendor, function.subsystem_device,
      function.device_class >> 16, function.device_class >> 8 & 0xff, function.device_class & 0xff);
  directory.add_file("modalias", alias);
  directory.add_file("uevent",
                     std::format("DRIVER={}\nPCI_CLASS={:X}\nPCI_ID={:04X}:{:04X}\n"
                                 "PCI_SUBSYS_ID={:04X}:{:04X}\nPCI_SLOT_NAME={}\nMODALIAS={}",
                                 function.driver, function.device_class, function.vendor,
                                 function.device, function.subsystem_vendor,
                                 function.subsystem_device, function.address.to_string(), alias),
                     0644);
}

}  // namespace

std::string format_link_speed(uint32_t generation) {
  return std::format("{:.1f} GT/s PCIe", get_pcie_lane_mbits(generation) / 1000.0);
}

void add_pci_function(Tree& root, const PciFunction& function, const Machine& machine) {
  const auto line = [](const auto& value) { return std::format("{}\n", value); };
  const std::string name = function.address.to_string();
  const std::string driver_path = "sys/bus/pci/drivers/" + function.driver;
  root.add_host_directory("sys/bus/pci/devices");
  root.add_link_to("sys/bus/pci/devices/" + name, function.path);
  root.add_host_directory(function.driver == "amdgpu" ? "sys/bus/pci/drivers" : driver_path);
  root.add_link_to(driver_path + "/" + name, function.path);
  root.add_link_to(function.path + "/driver", driver_path);
  root.add_link_to(function.path + "/subsystem", "sys/bus/pci");

  Tree& directory = root.add_directory(function.path);
  add_identity(directory, function);
  directory.add_file("config", ConfigSpace(function).get_bytes(), 0644);
  directory.add_file("resource", format_resources(function));
  for (const std::string prefix : {"current", "max"}) {
    directory.add_file(prefix + "_link_speed", line(format_link_speed(function.generation)));
    directory.add_file(prefix + "_link_width", line(function.lanes));
  }
  // The firmware of a single-node machine reports no NUMA node.
  const bool has_numa = machine.host->cpu_nodes.size() > 1;
  const std::vector<uint32_t> cpus = get_node_cpus(machine, function.numa_node);
  directory.add_file("numa_node", has_numa ? line(function.numa_node) : line(-1), 0644);
  directory.add_file("local_cpulist", line(format_ranges(cpus)));
  directory.add_file("local_cpus", line(format_cpu_mask(cpus, machine)));
  directory.add_file("irq", line(64 + function.address.get_bus()));
  directory.add_file("power_state", line(function.suspended ? "D3hot" : "D0"));
  for (const char* file : {"dma_mask_bits", "consistent_dma_mask_bits"}) {
    directory.add_file(file, line(function.is_bridge() ? 32 : 44));
  }
  for (const char* file : {"enable", "msi_bus", "d3cold_allowed"})
    directory.add_file(file, line(1), 0644);
  directory.add_file("ari_enabled", line(0));
  directory.add_file("broken_parity_status", line(0), 0644);
  directory.add_file("driver_override", line("(null)"), 0644);
  if (function.device_class == 0x030000) directory.add_file("boot_vga", line(0));
  if (function.is_bridge()) {
    directory.add_file("secondary_bus_number", line(function.secondary_bus));
    directory.add_file("subordinate_bus_number", line(function.subordinate_bus));
  }
  add_power_files(directory, function.suspended ? "suspended" : "active");
}

}  // namespace kfdsim
