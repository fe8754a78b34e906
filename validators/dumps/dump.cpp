#include "validators/dumps/dump.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <format>

#include "common/text.h"
#include "validators/dumps/view.h"

namespace kfdsim {
namespace {

bool is_node(const Tree& directory) {
  const Tree* file = directory.find("properties");
  if (file == nullptr) return directory.find("gpu_id") != nullptr;
  return file->faults != Faults() || file->content.find("simd_count") != std::string::npos;
}

bool is_nodes_directory(const Tree& directory) {
  return std::ranges::any_of(directory.children, [](const auto& child) {
    return parse_numeric_suffix("", child.first) && is_node(child.second);
  });
}

// Removes the byte order marks and carriage returns that an editor or a Windows checkout adds.
void normalize_text(Tree& entry) {
  for (auto& [name, child] : entry.children) normalize_text(child);
  std::string& text = entry.content;
  if (text.find('\r') == std::string::npos && !text.starts_with('\xEF')) return;
  text = decode_text(text);
  std::erase(text, '\r');
}

}  // namespace

Tree& ensure_node_directory(Dump& dump, uint32_t id) {
  if (id >= kMaxDumpNodes) throw_error("node {} is past the limit of {} nodes", id, kMaxDumpNodes);
  return dump.tree.add_directory(std::format("{}/nodes/{}", kTopologyPath, id));
}

void add_property(Tree& directory, std::string_view file, std::string_view key,
                  std::string_view value) {
  Tree* existing = directory.find(file);
  Tree& target =
      existing != nullptr && existing->is_file() ? *existing : directory.add_file(file, "", 0);
  target.partial = true;
  target.content += std::format("{} {}\n", key, value);
}

int find_errno_in_message(std::string_view text) {
  for (const int error : {EPERM, EACCES, EBUSY, EINVAL, ENODEV, EIO, EOPNOTSUPP, ENODATA, ETIME}) {
    if (text.find(std::strerror(error)) != std::string_view::npos) return error;
  }
  return 0;
}

Dump locate_machine(Tree files, std::string_view name) {
  Dump dump;
  std::deque<std::pair<std::string_view, Tree*>> pending = {{name, &files}};
  bool has_topology = false;
  for (; !pending.empty(); pending.pop_front()) {
    const auto [own_name, directory] = pending.front();
    const auto has = [&, here = directory](const char* path) {
      return here->find(path) != nullptr;
    };
    const bool is_root =
        has("sys/devices/virtual/kfd/kfd/topology") && directory->follow_links("sys/class/drm");
    if (is_root) {
      dump.tree = std::move(*directory);
      break;
    }
    Tree* nodes = directory->find("nodes");
    if (!has_topology && nodes != nullptr && is_nodes_directory(*nodes)) {
      dump.tree.add_directory(kTopologyPath) = std::move(*directory);
    } else if (!has_topology && is_nodes_directory(*directory)) {
      dump.tree.add_directory(std::format("{}/nodes", kTopologyPath)) = std::move(*directory);
    } else if (!has_topology && is_node(*directory)) {
      dump.numbered = parse_numeric_suffix("", own_name).has_value();
      ensure_node_directory(dump, parse_numeric_suffix("", own_name).value_or(0)) =
          std::move(*directory);
    } else if (has("device/uevent") && parse_numeric_suffix("card", own_name)) {
      dump.tree.add_directory(std::format("sys/class/drm/{}", own_name)) = std::move(*directory);
    } else {
      for (auto& [child_name, child] : directory->children) {
        if (child.is_directory()) pending.emplace_back(child_name, &child);
      }
    }
    has_topology = dump.tree.find(kTopologyPath) != nullptr;
  }
  if (Tree* topology = dump.tree.find(kTopologyPath)) normalize_text(*topology);
  return dump;
}

}  // namespace kfdsim
