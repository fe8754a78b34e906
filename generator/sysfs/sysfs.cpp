#include "generator/sysfs/sysfs.h"

#include <algorithm>
#include <format>

#include "common/device_cgroup.h"
#include "common/device_marker.h"
#include "generator/generator.h"
#include "generator/sysfs/overrides.h"

namespace kfdsim {

Tree& add_class_device(Tree& root, const std::string& parent, std::string_view device_class,
                       const std::string& name) {
  const std::string path = std::format("{}/{}/{}", parent, device_class, name);
  const std::string class_path = std::format("sys/class/{}", device_class);
  // Only amdkfd has a class of its own.
  root.add_host_directory(device_class == "kfd" ? "sys/class" : class_path);
  root.add_link_to(std::format("{}/{}", class_path, name), path);
  root.add_link_to(path + "/subsystem", class_path);
  if (!parent.ends_with("/virtual")) root.add_link_to(path + "/device", parent);
  Tree& device = root.add_directory(path);
  device.add_file("uevent", "", 0644);
  add_power_files(device, "unsupported");
  return device;
}

void add_device_node(Tree& root, const std::string& path, const std::string& node_name,
                     uint32_t major, uint32_t minor, bool visible) {
  root.add_file(path + "/dev", std::format("{}:{}\n", major, minor));
  root.add_file(path + "/uevent",
                std::format("MAJOR={}\nMINOR={}\nDEVNAME={}\n{}", major, minor, node_name,
                            major == kDrmMajor ? "DEVTYPE=drm_minor\n" : ""),
                0644);
  root.add_host_directory("sys/dev/char");
  root.add_link_to(std::format("sys/dev/char/{}:{}", major, minor), path);
  root.add_host_directory(major == kDrmMajor ? "dev/dri" : "dev");
  if (visible) root.add_device("dev/" + node_name, major, minor, 0666);
}

void add_power_files(Tree& device, std::string_view runtime_status) {
  device.add_file("power/control", "auto\n", 0644);
  device.add_file("power/runtime_status", std::format("{}\n", runtime_status));
  device.add_file("power/runtime_active_time", "0\n");
  device.add_file("power/runtime_suspended_time", "0\n");
}

namespace {

void apply_overrides(Tree& root, const Machine& machine) {
  std::vector<std::string> unplugged_directories;
  for (const auto& card : machine.cards) {
    if (card->unplugged) {
      unplugged_directories.push_back(std::format("/{}/", get_card_path(machine, *card)));
      continue;
    }
    const std::string directory = get_pci_path(root, card->pci_address);
    for (const auto& file : card->files) apply_override(root, directory, *file);
  }
  for (const auto& file : machine.files) {
    const auto contains_file = [&](const auto& prefix) { return file->path.starts_with(prefix); };
    if (std::ranges::none_of(unplugged_directories, contains_file)) apply_override(root, "", *file);
  }
}

void apply_device_cgroup(Tree& root, const Machine& machine) {
  for (const auto& node : machine.nodes) {
    if (node->visible) continue;
    Tree* directory = root.find(std::format("{}/nodes/{}", kTopologyPath, node->node_id));
    if (directory == nullptr) continue;
    directory->visit_entries([&](const std::string& path, const Tree& entry) {
      const auto read_content = [&] { return std::string_view(entry.content); };
      if (entry.is_file() && entry.faults.read == 0 &&
          is_guarded_by_device_cgroup(path, node->node_id, read_content)) {
        directory->find(path)->faults.read = EPERM;
      }
    });
  }
}

bool has_faults(const std::vector<std::unique_ptr<fb::FileOverrideT>>& files) {
  return std::ranges::any_of(files, [](const auto& file) { return to_faults(*file) != Faults(); });
}

Tree generate_tree_without_cgroup(const Machine& machine) {
  Tree root;
  add_kfd(root, machine);
  add_pci(root, machine);
  add_drm(root, machine);
  for (const auto& card : machine.cards) {
    if (!card->unplugged) add_card_attributes(root, machine, *card);
  }
  add_module(root, machine);
  if (!machine.mirrors_host) add_numa(root, machine);
  add_cpuinfo(root, machine);
  // Marks the files that add_usage() keeps up to date; an override of the content clears the mark.
  for (const auto& node : machine.nodes) {
    if (!machine.driver->used_memory_files) break;
    Tree& used = root.add_file(
        std::format("{}/nodes/{}/mem_banks/0/used_memory", kTopologyPath, node->node_id),
        std::format("{}\n", get_initial_used_memory(machine, *node)));
    used.follows_usage = true;
  }
  apply_overrides(root, machine);
  return root;
}

}  // namespace

Tree generate_tree(const Machine& machine) {
  Tree root = generate_tree_without_cgroup(machine);
  apply_device_cgroup(root, machine);
  return root;
}

void resolve_file_faults(Machine& machine) {
  machine.file_faults.clear();
  // Generating the tree dominates the start time, and most machines have no faults.
  const auto is_faulty = [](const auto& card) {
    return card->suspended || has_faults(card->files);
  };
  if (!has_faults(machine.files) && std::ranges::none_of(machine.cards, is_faulty)) return;
  generate_tree_without_cgroup(machine).visit_entries(
      [&](const std::string& path, const Tree& entry) {
        if (entry.faults == Faults()) return;
        auto& fault = *machine.file_faults.emplace_back(std::make_unique<fb::FileFaultT>());
        fault.path = "/" + path;
        fault.stat_error = entry.faults.stat;
        fault.access_error = entry.faults.access;
        fault.open_error = entry.faults.open;
        fault.read_error = entry.faults.read;
        fault.write_error = entry.faults.write;
      });
}

}  // namespace kfdsim
