// Puts amdgpu's files into a card's PCI directory.

#include <format>

#include "generator/sysfs/attributes.h"
#include "generator/sysfs/sysfs.h"

namespace kfdsim {
namespace {

void add_attribute(Tree& directory, std::string_view name, const Attribute& attribute,
                   const Card& card, const Machine& machine) {
  if (!attribute.exists(card, *machine.driver)) return;
  const bool fixed = card.virtual_function || (name == "current_memory_partition" &&
                                               !machine.driver->memory_partition_switch);
  Tree& file =
      directory.add_file(name, attribute.text(card, machine), fixed ? 0444 : attribute.mode);
  file.follows_usage =
      (name.starts_with("mem_info_") && name.ends_with("_used")) || name == "gpu_busy_percent";
  // The driver does not resume a suspended card to read a sensor. Memory counters need no hardware.
  const bool asks_firmware =
      attribute.category == DiffCategory::sensor && !name.starts_with("mem_info_");
  if (card.suspended && asks_firmware) file.faults.read = EBUSY;
}

void add_firmware(Tree& device, const Card& card) {
  const auto add = [&](std::string_view name, uint32_t version) {
    device.add_file(std::format("fw_version/{}_fw_version", name),
                    std::format("{:#010x}\n", version));
  };
  add("mec", card.fw_version);
  add("sdma", card.sdma_fw_version);
  if (card.mes_revision != 0) add("mes", card.mes_revision);
  for (const auto& firmware : card.firmware) add(firmware->name, firmware->version);
}

void add_ip_discovery(Tree& device, const Card& card) {
  static constexpr std::pair<uint32_t, const char*> kNames[] = {
      {1, "MP1"},    {11, "GC"},    {12, "UVD"}, {34, "MMHUB"}, {40, "OSSSYS"}, {41, "HDP"},
      {42, "SDMA0"}, {43, "SDMA1"}, {46, "DF"},  {108, "NBIF"}, {150, "UMC"},   {255, "MP0"}};
  for (const auto& block : card.ip_blocks) {
    Tree& die = device.add_directory("ip_discovery/die/0");
    die.add_file("num_ips", std::format("{}\n", card.ip_blocks.size()));
    Tree& directory = die.add_directory(std::format("{}/{}", block->hw_id, block->instance));
    const auto add = [&](const char* name, uint64_t value) {
      directory.add_file(name, std::format("{}\n", value));
    };
    add("hw_id", block->hw_id);
    add("num_instance", block->instance);
    add("major", get_major(block->version));
    add("minor", get_minor(block->version));
    add("revision", get_stepping(block->version));
    add("num_base_addresses", block->base_addresses.size());
    directory.add_file("harvest", std::format("0x{:X}\n", block->harvest));
    std::string bases;
    for (const uint32_t base : block->base_addresses) bases += std::format("0x{:08X}\n", base);
    directory.add_file("base_addr", bases);
    for (const auto& [id, name] : kNames) {
      if (id == block->hw_id) die.add_link(name, std::to_string(id));
    }
  }
}

// The hive's directory is in its first card; the others link to it.
void add_hive_info(Tree& root, const Machine& machine, const Card& card, const std::string& path) {
  const Card* first = nullptr;
  uint32_t number = 0;
  for (const auto& member : machine.cards) {
    if (member->hive_id != card.hive_id || member->unplugged) continue;
    if (first == nullptr) first = member.get();
    ++number;
    if (member.get() == &card) break;
  }
  const std::string info = get_pci_path(root, first->pci_address) + "/xgmi_hive_info";
  root.add_file(info + "/xgmi_hive_id", std::format("{}\n", card.hive_id));
  root.add_link_to(std::format("{}/node{}", info, number), path);
  if (first != &card) root.add_link_to(path + "/xgmi_hive_info", info);
}

}  // namespace

void add_card_attributes(Tree& root, const Machine& machine, const Card& card) {
  const std::string path = get_pci_path(root, card.pci_address);
  Tree& hwmon = add_class_device(root, path, "hwmon", std::format("hwmon{}", card.hwmon_index));
  for (const Attribute& attribute : get_hwmon_attributes()) {
    add_attribute(hwmon, attribute.name.substr(attribute.name.find('/') + 1), attribute, card,
                  machine);
  }
  Tree& device = root.add_directory(path);
  for (const Attribute& attribute : get_device_attributes()) {
    add_attribute(device, attribute.name, attribute, card, machine);
  }
  add_firmware(device, card);
  add_ip_discovery(device, card);
  if (card.hive_id != 0) add_hive_info(root, machine, card, path);
}

}  // namespace kfdsim
