#include "launcher/host_entries.h"

#include <algorithm>
#include <filesystem>

#include "common/files.h"
#include "control/state/state_directory.h"

namespace kfdsim {
namespace {

namespace fs = std::filesystem;

std::string resolve_host_path(const fs::path& path) {
  std::error_code missing;
  return fs::canonical(path, missing);
}

// The sysfs directories of the devices that the host's amdgpu drives.
std::vector<std::string> find_amd_gpus() {
  std::vector<std::string> gpus;
  const fs::path driver = "/sys/bus/pci/drivers/amdgpu";
  const fs::path platform = "/sys/devices/platform";
  for (const std::string& name : list_directory(driver)) {
    if (name.find(':') != std::string::npos) gpus.push_back(resolve_host_path(driver / name));
  }
  for (const std::string& name : list_directory(platform)) {
    if (name.starts_with("amdgpu_xcp")) gpus.push_back(platform / name);
  }
  std::erase(gpus, "");
  return gpus;
}

// Only the shared directories of `tree`.
Tree copy_shared_directories(const Tree& tree) {
  Tree placeholders = {.shared_with_host = true};
  for (const auto& [name, child] : tree.children) {
    if (child.shared_with_host) placeholders.children[name] = copy_shared_directories(child);
  }
  return placeholders;
}

bool is_covered(const Tree& tree, const fs::path& path) {
  const Tree* entry = tree.find(path.string());
  if (entry != nullptr) return !entry->shared_with_host;
  return is_covered(tree, path.parent_path());
}

class Scanner {
 public:
  Scanner(const Tree& tree, bool as_links) : tree_(tree), as_links_(as_links) {
    found_.placeholders = copy_shared_directories(tree);
    found_.placeholders.remove_entry("proc");
    // A GPU is hidden by mounting a copy of its parent directory that omits it.
    for (const std::string& gpu : gpus_) {
      const fs::path parent = fs::path(gpu).parent_path().relative_path();
      if (!is_covered(tree, parent)) found_.placeholders.add_host_directory(parent.string());
    }
  }

  HostEntries scan_host() && {
    if (as_links_) {
      BindMount unused;
      for (auto& [name, top] : found_.placeholders.children) list_host_entries(name, top, unused);
      return std::move(found_);
    }
    plan_mounts("sys", found_.placeholders.add_host_directory("sys"));
    add_bind_mount("dev/dri", found_.placeholders.add_host_directory("dev/dri"));
    // /dev and /proc cannot be mounted over, so each of their entries is.
    for (const char* top : {"dev", "proc"}) {
      const Tree* directory = tree_.find(top);
      if (directory == nullptr) continue;
      for (const auto& [name, child] : directory->children) {
        if (name != "dri") found_.plan.push_back({join_path(top, name)});
      }
    }
    return std::move(found_);
  }

 private:
  // Mounts over only the directories whose listing differs from the host's.
  void plan_mounts(const std::string& path, Tree& placeholders) {
    const Tree* ours = tree_.find(path);
    const bool adds_entries =
        ours != nullptr && std::ranges::any_of(ours->children, [](const auto& child) {
          return !child.second.shared_with_host;
        });
    const bool host_lacks_one = std::ranges::any_of(placeholders.children, [&](const auto& child) {
      return !fs::exists("/" + join_path(path, child.first));
    });
    const bool holds_gpu = std::ranges::any_of(
        gpus_, [&](const fs::path& gpu) { return gpu.parent_path() == "/" + path; });
    if (path != "sys" &&
        (adds_entries || host_lacks_one || holds_gpu || placeholders.children.empty())) {
      return add_bind_mount(path, placeholders);
    }
    for (auto& [name, child] : placeholders.children) plan_mounts(join_path(path, name), child);
  }

  void add_bind_mount(const std::string& path, Tree& placeholders) {
    BindMount mount = {path};
    list_host_entries(path, placeholders, mount);
    found_.plan.push_back(std::move(mount));
  }

  void list_host_entries(const std::string& path, Tree& placeholders, BindMount& mount) const {
    for (auto& [name, child] : placeholders.children)
      list_host_entries(join_path(path, name), child, mount);
    std::error_code absent;
    for (const fs::directory_entry& entry : fs::directory_iterator("/" + path, absent)) {
      const std::string name = entry.path().filename();
      const std::string entry_path = join_path(path, name);
      if (placeholders.children.contains(name) || tree_.find(entry_path) != nullptr ||
          name == kStateLinkName || is_gpu_path(entry.path())) {
        continue;
      }
      if (entry.is_symlink()) {
        placeholders.add_link(name, read_link(entry.path()));
      } else if (as_links_) {
        placeholders.add_link(name, entry.path());
      } else {
        entry.is_directory() ? placeholders.add_directory(name) : placeholders.add_file(name, "");
        mount.host_entries.push_back(entry_path.substr(mount.path.size() + 1));
      }
    }
  }

  bool is_gpu_path(const fs::path& path) const {
    if (gpus_.empty()) return false;
    std::string real = resolve_host_path(path);
    if (real.starts_with("/dev/dri/"))
      real = resolve_host_path("/sys/class/drm" / fs::path(real).filename());
    real += '/';
    return std::ranges::any_of(gpus_, [&](const auto& gpu) { return real.starts_with(gpu + '/'); });
  }

  const Tree& tree_;
  const bool as_links_;
  const std::vector<std::string> gpus_ = find_amd_gpus();
  HostEntries found_;
};

}  // namespace

HostEntries find_host_entries(const Tree& tree) { return Scanner(tree, false).scan_host(); }

Tree link_host_entries(const Tree& tree) { return Scanner(tree, true).scan_host().placeholders; }

}  // namespace kfdsim
