#include "launcher/doctor.h"

#include <sys/mount.h>

#include <filesystem>
#include <format>

#include "common/error.h"
#include "common/files.h"
#include "common/text.h"
#include "fuse/server.h"
#include "launcher/system/mounts.h"
#include "launcher/system/process.h"
#include "launcher/temporary_directory.h"

namespace kfdsim {
namespace {

// `attempt` runs in another process, so it may enter namespaces and mount.
CapabilityCheck run_check(std::string name, std::string fix, const std::function<void()>& attempt) {
  try {
    Daemon([&](const ReadyCallback& ready) {
      attempt();
      ready();
    }).wait_until_ready();
    return {std::move(name)};
  } catch (const Error& error) {
    return {std::move(name), error.what(), std::move(fix)};
  }
}

void require_program(std::string_view name) {
  if (!find_executable(name)) throw_error("{} is not on PATH", name);
}

bool is_in_container() {
  return std::filesystem::exists("/.dockerenv") || std::filesystem::exists("/run/.containerenv");
}

std::string suggest_namespace_fix() {
  if (is_in_container()) return "start this container with --privileged";
  struct Sysctl {
    const char* name;
    const char* denying_value;
    const char* allowing_value;
  };
  for (const Sysctl& setting : {Sysctl{"kernel/apparmor_restrict_unprivileged_userns", "1\n", "0"},
                                Sysctl{"kernel/unprivileged_userns_clone", "0\n", "1"},
                                Sysctl{"user/max_user_namespaces", "0\n", "15000"}}) {
    if (try_read_file(std::string("/proc/sys/") + setting.name) == setting.denying_value) {
      return std::format("sudo sysctl {}={}", setting.name, setting.allowing_value);
    }
  }
  return "run as root, outside any chroot or seccomp filter that denies unshare and mount";
}

std::string suggest_fuse_fix() {
  return is_in_container() ? "start this container with --privileged --device /dev/fuse"
                           : "sudo modprobe fuse && sudo chmod 666 /dev/fuse";
}

void check_preload_mode() {
  find_installed_file(kLibraryName);
  const TemporaryDirectory temporary(make_temporary_path(), 0700);
}

void check_bind_mode() {
  if (const auto entered = enter_mount_namespace(); !entered)
    throw_errno(entered.error(), "no mount namespace is available");
  make_dev_private();
}

void check_fuse_mode() {
  check_bind_mode();
  std::filesystem::create_directory("/dev/.kfdsim-trial");
  if (const auto device = mount_fuse_device("/dev/.kfdsim-trial", Caching::live); !device)
    throw_errno(device.error(), "cannot use /dev/fuse");
}

void check_mount_support() {
  if (::access("/dev/fuse", R_OK | W_OK) != 0) throw_system_error("cannot use /dev/fuse");
  if (::geteuid() == 0) return check_fuse_mode();
  require_program("fusermount3");
  if (::access("/etc/mtab", R_OK) != 0)
    throw_system_error("fusermount3 cannot unmount without /etc/mtab");
}

void check_container_support() {
  find_installed_file(kHookName);
  if (::geteuid() != 0) throw_error("this user is not root");
  check_fuse_mode();
  if (::open_tree(AT_FDCWD, "/dev", OPEN_TREE_CLONE) < 0) throw_system_error("open_tree fails");
}

}  // namespace

std::vector<CapabilityCheck> check_host_capabilities() {
  CapabilityCheck preload =
      run_check("run at the preload level, for programs that use glibc",
                "reinstall kfdsim, and set TMPDIR to a writable directory", check_preload_mode);
  preload.is_essential = true;
  const CapabilityCheck bind = run_check("run at the bind level, for static and Go programs too",
                                         suggest_namespace_fix(), check_bind_mode);
  const std::string mount_fix = bind.error.empty() ? suggest_fuse_fix() : bind.fix;
  return {preload,
          bind,
          run_check("run at the fuse level, with writable sysfs", mount_fix, check_fuse_mode),
          run_check("mount",
                    "install fuse3, link /etc/mtab to /proc/self/mounts, and " + suggest_fuse_fix(),
                    check_mount_support),
          run_check("cdi, for containers", "run as root with /dev/fuse, on Linux 5.2 or later",
                    check_container_support),
          run_check("a ROCm client to try it with", "sudo apt install rocminfo",
                    [] { require_program("rocminfo"); })};
}

}  // namespace kfdsim
