// A tree's KFD nodes and DRM cards, parsed. Views point into the tree.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/tree.h"
#include "generator/machine/pci_address.h"

namespace kfdsim {

// A file of "key value" lines.
struct Properties {
  Properties() = default;
  explicit Properties(const Tree* source);

  std::optional<std::string_view> find_text(std::string_view key) const;
  std::optional<uint64_t> find_number(std::string_view key) const;
  uint64_t operator[](std::string_view key) const { return find_number(key).value_or(0); }
  // Whether every line is known, so that a missing key is really absent.
  bool is_complete() const { return file != nullptr && !file->partial && file->faults == Faults(); }

  const Tree* file = nullptr;
  std::vector<std::pair<std::string_view, std::string_view>> lines;
};

// The numbered directories of a directory such as caches, in numeric order.
std::map<uint32_t, const Tree*> list_numbered_children(const Tree* directory);

struct NodeView {
  uint32_t id = 0;
  const Tree* directory = nullptr;
  Properties properties;
  // Its card's address, which leaves out a partition's number.
  std::optional<PciAddress> address;

  // Each entry's properties file, of mem_banks, caches, io_links or p2p_links.
  std::vector<Properties> list_entries(std::string_view list) const;
  Properties get_first_entry(std::string_view list) const;
  bool is_gpu() const;
  bool is_cpu() const { return !is_gpu() && properties["cpu_cores_count"] != 0; }
  // Old drivers gave an APU one node with both CPU cores and a GPU.
  bool has_cpu_and_gpu() const { return is_gpu() && properties["cpu_cores_count"] != 0; }
  // The driver adds a node before it starts the GPU, and leaves it without ids if that fails.
  bool is_failed_gpu() const {
    return is_gpu() && properties.find_number("vendor_id") == 0 &&
           properties.find_number("device_id") == 0;
  }
};

struct CardView {
  uint32_t card_minor = 0;
  std::string path;  // of its PCI directory
  const Tree* device = nullptr;
  std::optional<PciAddress> address;
  uint32_t vendor_id = 0;
  uint32_t device_id = 0;

  // "hwmon/NAME" finds the hwmon device's file, whatever its number.
  const Tree* find_file(std::string_view name) const;
  // The text without the final newline; empty unless the file was read.
  std::optional<std::string_view> find_text(std::string_view name) const;
  std::optional<std::string_view> find_uevent_value(std::string_view key) const;
  bool is_amdgpu() const;
};

struct MachineView {
  explicit MachineView(const Tree& tree);

  const NodeView* find_node(uint64_t id) const;
  const CardView* find_card_at(std::optional<PciAddress> address) const;
  std::vector<const NodeView*> list_gpus() const;
  std::vector<const NodeView*> list_cpus() const;
  // Whether the dump has every GPU that its links and link counts refer to.
  bool has_all_gpus() const;

  const Tree* root;
  std::vector<NodeView> nodes;
  std::vector<CardView> cards;  // PCI display devices of any vendor, by card number
};

// A file's text without the final newline; empty unless the file exists and was read.
std::optional<std::string_view> read_file_text(const Tree* file);
std::optional<uint64_t> read_number(const Tree* file);

}  // namespace kfdsim
