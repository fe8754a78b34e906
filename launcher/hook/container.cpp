#include "launcher/hook/container.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <filesystem>
#include <format>
#include <set>

#include "common/error.h"
#include "common/files.h"
#include "common/text.h"
#include "control/state/live_state.h"
#include "control/state/state_directory.h"
#include "launcher/system/mounts.h"
#include "launcher/system/oci.h"
#include "launcher/system/process.h"

namespace kfdsim {
namespace {

namespace fs = std::filesystem;

// A copy of a mount, which can be attached in another namespace.
UniqueFd clone_mount(const std::string& path) {
  UniqueFd copy(
      ::open_tree(AT_FDCWD, path.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE));
  if (!copy) throw_system_error("cannot clone the mount of {}", path);
  return copy;
}

void attach_mount(const UniqueFd& copy, const std::string& path) {
  if (::move_mount(copy.get(), "", AT_FDCWD, path.c_str(), MOVE_MOUNT_F_EMPTY_PATH) != 0) {
    throw_system_error("cannot mount {}", path);
  }
  set_propagation(path, MS_PRIVATE);
}

// After chroot, the image's symbolic links cannot redirect a mount or a write outside it.
void enter_container(const Container& container) {
  const UniqueFd mount_namespace(
      ::open(std::format("/proc/{}/ns/mnt", container.pid).c_str(), O_RDONLY));
  if (!mount_namespace || ::setns(mount_namespace.get(), CLONE_NEWNS) != 0 ||
      ::chroot(container.root.c_str()) != 0 || ::chdir("/") != 0) {
    throw_system_error("cannot enter the container");
  }
}

dev_t get_filesystem_id(const char* path) {
  struct stat status = {};
  return ::stat(path, &status) == 0 ? status.st_dev : 0;
}

std::set<uint32_t> list_render_minors(const std::string& directory) {
  std::set<uint32_t> minors;
  for (const std::string& name : list_directory(directory)) {
    if (const auto minor = parse_numeric_suffix("renderD", name)) minors.insert(*minor);
  }
  return minors;
}

std::string choose_view(const fs::path& tree) {
  const std::set<uint32_t> given = list_render_minors("/dev/dri");
  if (fs::exists(kAllGpusPlaceholder) ||
      std::ranges::includes(given, list_render_minors(tree / "dev/dri"))) {
    return kFullView;
  }
  return format_view_name({given.begin(), given.end()});
}

// Uses /etc/ld.so.preload: LD_PRELOAD would replace the image's own value, and musl would load it.
void install_preload_library(const fs::path& directory, const UniqueFd& library) {
  const char* system_list = "/etc/ld.so.preload";
  write_file_atomically(directory / kLibraryName, "");
  attach_mount(library, directory / kLibraryName);
  make_read_only(directory / kLibraryName);
  if (!fs::is_directory("/etc")) return;  // the image has no dynamic loader
  const std::string others = try_read_file(system_list).value_or("");
  const fs::path list = directory / "ld.so.preload";
  write_file_atomically(list, std::format("{}\n{}\n", others, (directory / kLibraryName).string()));
  bind_mount(list, system_list);
}

// The container can write the shared memory and nothing else. It gets no control socket.
void share_state(const fs::path& directory, const fs::path& view_directory,
                 const std::string& tree) {
  for (const auto& [source, name] : {std::pair(view_directory.string(), "view"), {tree, "tree"}}) {
    bind_mount(source, directory / name);
    make_read_only(directory / name);
  }
  bind_mount(view_directory / kLiveStateFileName, directory / kLiveStateFileName);
  fs::create_symlink(fs::path("view") / kMachineFileName, directory / kMachineFileName);
}

bool is_read_only(const std::string& path) {
  struct statvfs status = {};
  return ::statvfs(path.c_str(), &status) != 0 || (status.f_flag & ST_RDONLY) != 0;
}

}  // namespace

void inject_devices(const Container& container, const std::string& state_directory,
                    const std::string& library) {
  const MountPlan plan = parse_mount_plan(read_file(state_directory + "/" + kMountPlanName));
  const UniqueFd state_mount = clone_mount(state_directory);
  const UniqueFd library_mount = clone_mount(library);
  const dev_t host_dev = get_filesystem_id("/dev");
  enter_container(container);
  ::umask(022);
  const bool has_gpus = fs::exists("/dev/kfd");
  // A container can share the host's /dev, which must not be modified.
  if (get_filesystem_id("/dev") == host_dev) {
    set_propagation("/dev", MS_SLAVE);
    make_dev_private();
  }

  const fs::path directory = kDefaultStateDirectory;
  const fs::path state = directory / "state";
  fs::create_directories(state);
  attach_mount(state_mount, state);
  const fs::path tree = state / kTreeName;
  const std::string view = has_gpus ? choose_view(tree) : kFullView;
  MountSource source = get_view_source(tree, tree / kCachedPath, view);
  if (has_gpus) {
    share_state(directory, state / kViewsName / view, source.tree);
    install_preload_library(directory, library_mount);
  }
  std::set<std::string> mount_points(container.host_sysfs_mounts.begin(),
                                     container.host_sysfs_mounts.end());
  mount_points.insert("/sys");
  for (const std::string& sysfs : mount_points) {
    MountPlan steps = plan;
    if (!has_gpus || sysfs != "/sys") {
      std::erase_if(steps, [](const BindMount& step) { return !step.path.starts_with("sys/"); });
    }
    source.sysfs = sysfs;
    source.read_only = is_read_only(sysfs);
    set_propagation(sysfs, MS_SLAVE);
    apply_mount_plan(steps, source);
  }
  if (::umount2(state.c_str(), MNT_DETACH) != 0)
    throw_system_error("cannot unmount the state directory from the container");
  fs::remove(state);
}

}  // namespace kfdsim
