#include "launcher/system/mounts.h"

#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include <format>
#include <set>

#include "common/error.h"
#include "common/files.h"
#include "common/text.h"
#include "common/unique_fd.h"
#include "control/state/state_directory.h"

namespace kfdsim {
namespace {

bool is_existing_path(const std::string& path) {
  // Unlike access(), open is served from the kernel's cache of a FUSE tree. The raw system call
  // bypasses the preloaded library of an enclosing run, which would redirect the path.
  const long fd = ::syscall(SYS_openat, AT_FDCWD, path.c_str(), O_PATH | O_CLOEXEC);
  return static_cast<bool>(UniqueFd(static_cast<int>(fd)));
}

bool try_bind(const std::string& source, const std::string& target) {
  return ::mount(source.c_str(), target.c_str(), nullptr, MS_BIND | MS_REC, nullptr) == 0;
}

void apply_mount(const BindMount& mount, const MountSource& source) {
  const bool in_sysfs = mount.path.starts_with("sys/");
  const std::string from = std::format("{}/{}", source.tree, mount.path);
  const std::string target = in_sysfs ? source.sysfs + mount.path.substr(3) : "/" + mount.path;
  // Nothing can be created in sysfs or procfs. A kernel without modules has no /proc/modules.
  if (!is_existing_path(from) || (!mount.path.starts_with("dev/") && !is_existing_path(target)))
    return;
  // The working directory stays under the mount, so relative paths still reach the host's entries.
  const bool has_host_entries = !mount.host_entries.empty() && ::chdir(target.c_str()) == 0;
  bind_mount(from, target);
  // Otherwise the mounts below would propagate to the tree's other users.
  set_propagation(target, MS_PRIVATE);
  if (source.read_only && in_sysfs) make_read_only(target);
  if (!has_host_entries) return;
  // One listing of a FUSE directory saves a lookup for each mount in it.
  std::set<std::string> listed;
  for (const std::string& entry : mount.host_entries) {
    const std::string mount_point = std::format("{}/{}", target, entry);
    const auto [directory, is_new] = listed.insert(mount_point.substr(0, mount_point.rfind('/')));
    if (is_new) list_directory(*directory);
    // A container lacks some of the host's entries, and others were removed after the scan.
    if (!try_bind(entry, mount_point) && errno != ENOENT) {
      throw_system_error("cannot mount the host's entry at {}", mount_point);
    }
  }
}

// Copies an entry of the host's /dev into the working directory.
void copy_device_entry(const std::string& name) {
  const std::string original = "/dev/" + name;
  struct stat status = {};
  if (::lstat(original.c_str(), &status) != 0) return;
  if (S_ISLNK(status.st_mode)) {
    if (::symlink(read_link(original).c_str(), name.c_str()) != 0)
      throw_system_error("cannot copy {}", name);
    return;
  }
  // Root can make a node, which is cheaper than a mount and keeps the mount table short.
  const bool is_node = S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode);
  if (is_node && ::mknod(name.c_str(), status.st_mode, status.st_rdev) == 0) {
    const bool is_owned_by_root = status.st_uid == 0 && status.st_gid == 0;
    if (!is_owned_by_root && ::chown(name.c_str(), status.st_uid, status.st_gid) != 0)
      throw_system_error("cannot copy {}", name);
    return;
  }
  if (name != "ptmx") return bind_mount(original, name);
  // The kernel looks for pts beside ptmx within one mount, so ptmx cannot be mounted alone.
  bind_mount("/dev", ".host");
  if (::symlink(".host/ptmx", "ptmx") != 0) throw_system_error("cannot link /dev/ptmx");
}

}  // namespace

void bind_mount(const std::string& source, const std::string& target) {
  if (try_bind(source, target)) return;
  struct stat status = {};
  if (errno == ENOENT && ::stat(source.c_str(), &status) == 0) {
    const int made = S_ISDIR(status.st_mode) ? ::mkdir(target.c_str(), 0755)
                                             : ::mknod(target.c_str(), S_IFREG | 0644, 0);
    if (made == 0 && try_bind(source, target)) return;
  }
  throw_system_error("cannot mount {} at {}", source, target);
}

void make_read_only(const std::string& mount_point) {
  // A user namespace may not drop the flags that a mount came with.
  struct statvfs status = {};
  ::statvfs(mount_point.c_str(), &status);
  const unsigned long kept = status.f_flag & (MS_NOSUID | MS_NODEV | MS_NOEXEC);
  if (::mount(nullptr, mount_point.c_str(), nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY | kept,
              nullptr) != 0) {
    throw_system_error("cannot make {} read-only", mount_point);
  }
}

void set_propagation(const std::string& mount_point, unsigned long flag) {
  if (::mount(nullptr, mount_point.c_str(), nullptr, MS_REC | flag, nullptr) != 0) {
    throw_system_error("cannot change the mount propagation of {}", mount_point);
  }
}

// Each path ends in NUL, and an empty path ends a BindMount.
std::string format_mount_plan(const MountPlan& plan) {
  std::string text;
  for (const BindMount& mount : plan) {
    text.append(mount.path).push_back('\0');
    for (const std::string& entry : mount.host_entries) text.append(entry).push_back('\0');
    text.push_back('\0');
  }
  return text;
}

MountPlan parse_mount_plan(std::string_view text) {
  MountPlan plan;
  bool starts_mount = true;
  for (const std::string_view path : split_string(text, '\0')) {
    if (!path.empty()) {
      (starts_mount ? plan.emplace_back().path : plan.back().host_entries.emplace_back()) = path;
    }
    starts_mount = path.empty();
  }
  return plan;
}

MountSource get_view_source(const std::string& live_root, const std::string& cached_root,
                            const std::string& view) {
  const std::string name = "/" + kViewPrefix + view;
  MountSource source = {.tree = live_root + name, .cached = cached_root + name};
  // The first lookup makes the server generate the view.
  if (!is_existing_path(source.tree))
    throw_system_error("the FUSE server at {} does not respond", live_root);
  return source;
}

void apply_mount_plan(const MountPlan& plan, const MountSource& source) {
  for (const BindMount& step : plan) apply_mount(step, source);
  if (is_existing_path(source.cached))
    bind_mount(source.cached, source.sysfs + kCachedPath.substr(3));
}

void make_dev_private(const std::function<void()>& on_mounted) {
  // The tmpfs is filled at an arbitrary directory outside /dev, and then moved.
  constexpr const char* kStagingDirectory = "/sys/class";
  if (::mount("kfdsim", kStagingDirectory, "tmpfs", MS_NOSUID, "mode=755") != 0 ||
      ::chdir(kStagingDirectory) != 0) {
    throw_system_error("cannot mount a tmpfs");
  }
  on_mounted();
  const mode_t saved_mask = ::umask(0);
  for (const std::string& name : list_directory("/dev")) {
    if (name != "kfd" && name != kStateLinkName && name != ".host") copy_device_entry(name);
  }
  ::umask(saved_mask);
  if (::mount(kStagingDirectory, "/dev", nullptr, MS_MOVE, nullptr) != 0)
    throw_system_error("cannot replace /dev");
}

}  // namespace kfdsim
