// The bind mounts that place a machine's tree at the real paths of this mount namespace.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace kfdsim {

// Paths are relative to the root, as in a Tree.
struct BindMount {
  // This directory or file of the tree is mounted over the host's.
  std::string path;
  // The host's entries that are mounted back into it, relative to `path`.
  std::vector<std::string> host_entries;
};
using MountPlan = std::vector<BindMount>;

std::string format_mount_plan(const MountPlan& plan);
MountPlan parse_mount_plan(std::string_view text);

struct MountSource {
  std::string tree;
  // Mounted over kCachedPath if it exists.
  std::string cached;
  // Where sysfs is mounted.
  std::string sysfs = "/sys";
  bool read_only = false;
};

// The source of one view of a FUSE tree, given the roots of its two connections.
MountSource get_view_source(const std::string& live_root, const std::string& cached_root,
                            const std::string& view);

// Requires a private /dev. Changes the working directory.
void apply_mount_plan(const MountPlan& plan, const MountSource& source);

// Replaces /dev with a tmpfs that has the same entries, except for /dev/kfd and kfdsim's own.
// `on_mounted` runs first, with the empty tmpfs as its working directory.
void make_dev_private(const std::function<void()>& on_mounted = [] {});

// Recursive. Creates `target` if it is missing.
void bind_mount(const std::string& source, const std::string& target);
void make_read_only(const std::string& mount_point);
// `flag` is MS_SLAVE or MS_PRIVATE. Recursive.
void set_propagation(const std::string& mount_point, unsigned long flag);

}  // namespace kfdsim
