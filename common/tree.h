// An in-memory file tree with injected errors, for generated and for captured machines.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace kfdsim {

// Paths within a whole machine's tree have no leading slash.
inline constexpr std::string_view kKfdPath = "sys/devices/virtual/kfd/kfd";
inline constexpr std::string_view kTopologyPath = "sys/devices/virtual/kfd/kfd/topology";

// `directory` is empty for the root.
std::string join_path(std::string_view directory, std::string_view name);

// The errno that each operation returns; 0 if it succeeds.
struct Faults {
  uint8_t stat = 0;
  uint8_t access = 0;
  uint8_t open = 0;
  uint8_t read = 0;
  uint8_t write = 0;

  bool operator==(const Faults&) const = default;
};

// A directory with its descendants, or a leaf.
struct Tree {
  enum class Kind : uint8_t { directory, file, link, device };

  Kind kind = Kind::directory;
  // 0 in dumps that did not keep modes.
  uint16_t mode = 0755;
  Faults faults;
  // A directory that exists on any host, such as sys/class: the host's entries stay visible in it.
  // Any other directory replaces the host's.
  bool shared_with_host = false;
  // Depends on what clients have allocated; see add_usage().
  bool follows_usage = false;
  // Only in dumps: what this directory or file lacks is unknown, not absent.
  bool partial = false;
  // A file's bytes, a link's relative target, or a character device's "major:minor".
  std::string content;
  std::map<std::string, Tree, std::less<>> children;

  // These create missing parents. All but add_directory replace what is at `path`.
  Tree& add_directory(std::string_view path);
  Tree& add_file(std::string_view path, std::string bytes, uint16_t permissions = 0444);
  Tree& add_link(std::string_view path, std::string target);
  Tree& add_device(std::string_view path, uint32_t major, uint32_t minor, uint16_t permissions);
  // A link whose target is given from this directory and stored relative, as sysfs does.
  Tree& add_link_to(std::string_view path, std::string_view target_path);
  // Marks every directory on `path` as shared_with_host.
  Tree& add_host_directory(std::string_view path);
  void remove_entry(std::string_view path);

  // Does not follow links.
  const Tree* find(std::string_view path) const;
  Tree* find(std::string_view path);
  // `path` with all links resolved inside this tree; empty if it does not exist.
  std::string resolve_links(std::string_view path) const;
  const Tree* follow_links(std::string_view path) const;

  // Visits all descendants in preorder, with paths relative to this directory.
  void visit_entries(const std::function<void(const std::string&, const Tree&)>& visit) const;

  bool is_directory() const { return kind == Kind::directory; }
  bool is_file() const { return kind == Kind::file; }
  bool operator==(const Tree&) const = default;
};

}  // namespace kfdsim
