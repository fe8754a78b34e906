#include "launcher/mount_daemon.h"

#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <filesystem>
#include <format>

#include "common/error.h"
#include "common/files.h"
#include "common/text.h"
#include "control/live_config.h"
#include "control/socket/control_socket.h"
#include "control/state/state_directory.h"
#include "fuse/server.h"
#include "launcher/host_entries.h"
#include "launcher/temporary_directory.h"

namespace kfdsim {
namespace {

namespace fs = std::filesystem;

// A link to the file of remove_with_machine().
constexpr const char* kDependentName = "dependent";

// Does not stat the last component, which may be a dead mount.
fs::path make_absolute_path(const std::string& path) {
  fs::path absolute_path = fs::absolute(path).lexically_normal();
  if (!absolute_path.has_filename()) absolute_path = absolute_path.parent_path();
  absolute_path = fs::weakly_canonical(absolute_path.parent_path()) / absolute_path.filename();
  const std::string target = read_link(absolute_path);
  return target.empty() ? absolute_path : make_absolute_path(absolute_path.parent_path() / target);
}

bool is_kfdsim_mount(const fs::path& path) {
  std::string escaped;
  for (const char letter : path.string()) {
    const bool special = std::string_view(" \t\n\\").find(letter) != std::string_view::npos;
    escaped += special ? std::format("\\{:03o}", static_cast<int>(letter)) : std::string(1, letter);
  }
  return read_file("/proc/self/mounts").find(" " + escaped + " fuse.kfdsim ") != std::string::npos;
}

bool is_dead_mount(const fs::path& path) {
  struct statfs status = {};
  return ::statfs(path.c_str(), &status) != 0 && errno != EACCES && is_kfdsim_mount(path);
}

// A lazy unmount, which includes the cached connection below it.
void detach_mount(const fs::path& mount_point) {
  if (!is_kfdsim_mount(mount_point) || ::umount2(mount_point.c_str(), MNT_DETACH) == 0) return;
  if (!run_program({"fusermount3", "-uz", "--", mount_point}) && is_kfdsim_mount(mount_point)) {
    throw_error("cannot unmount {}", mount_point.string());
  }
}

bool is_state_directory(const fs::path& directory) {
  std::error_code unreadable;
  return fs::exists(directory / kMountPlanName, unreadable) &&
         fs::exists(directory / kMachineFileName, unreadable);
}

// Removes only the entries that kfdsim created.
void clear_state_directory(const fs::path& directory) {
  detach_mount(directory / kTreeName);
  if (const std::string file = read_link(directory / kDependentName); !file.empty())
    fs::remove(file);
  fs::remove(directory / kDependentName);
  fs::remove_all(directory / kViewsName);
  for (const std::string& path : list_state_paths(directory)) fs::remove(path);
}

void run_fuse_server(Machine machine, const fs::path& state_directory, const fs::path& mount_point,
                     const ReadyCallback& ready) {
  HostEntries host = find_host_entries(generate_tree(machine));
  write_file_atomically(state_directory / kMountPlanName, format_mount_plan(host.plan));
  Controller controller(std::move(machine), state_directory);
  serve_tree(controller,
             {.host = std::move(host.placeholders),
              .mount_point = mount_point,
              .state_link = state_directory},
             ready);
  detach_mount(mount_point);
}

void start_server_process(const std::function<void(const ReadyCallback&)>& server,
                          const ReadyCallback& foreground) {
  const auto body = [&](const ReadyCallback& ready) {
    ::umask(022);
    block_stop_signals();
    fs::current_path("/");
    server(ready);
  };
  foreground ? body(foreground) : Daemon(body).wait_until_ready();
}

// The server holds the directory's lock, so that two never share one.
void start_in_directory(Machine& machine, const fs::path& directory,
                        const ReadyCallback& foreground) {
  start_server_process(
      [&](const ReadyCallback& ready) {
        const UniqueFd lock = lock_directory(directory);
        if (!lock)
          throw_error("{0} is in use; 'kfdsim unmount {0}' stops its machine", directory.string());
        detach_mount(directory / kTreeName);
        fs::remove_all(directory / kViewsName);
        fs::create_directory(directory / kTreeName);
        try {
          run_fuse_server(std::move(machine), directory, directory / kTreeName, ready);
        } catch (const std::exception&) {
          clear_state_directory(directory);
          throw;
        }
        clear_state_directory(directory);
      },
      foreground);
}

void check_servable(const Machine& machine) {
  check_live_config(machine);
  if (has_host_gpus(machine)) throw_error("the host's GPUs are kept only by 'kfdsim run'");
}

void stop_server(const std::string& state_directory) {
  if (!is_server_running(state_directory)) return;
  send_command(state_directory, {&kStopCommand, 1});
  lock_directory(state_directory, true);  // which the server holds until it has cleaned up
}

}  // namespace

void mount_machine(Machine machine, const std::string& directory, const ReadyCallback& foreground) {
  check_servable(machine);
  const fs::path mount_point = make_absolute_path(directory);
  if (is_dead_mount(mount_point)) detach_mount(mount_point);
  if (is_kfdsim_mount(mount_point))
    throw_error("{0} is in use; 'kfdsim unmount {0}' stops its machine", directory);
  fs::create_directories(mount_point);
  if (!fs::is_empty(mount_point))
    throw_error("cannot mount at {}: the directory is not empty", directory);
  const fs::path state_directory = make_temporary_path();
  start_server_process(
      [&](const ReadyCallback& ready) {
        const TemporaryDirectory temporary(state_directory, 0700);
        fs::create_directory_symlink(mount_point, state_directory / kTreeName);
        run_fuse_server(std::move(machine), state_directory, mount_point, ready);
      },
      foreground);
}

void serve_machine(Machine machine, const std::string& state_directory,
                   const ReadyCallback& foreground) {
  check_servable(machine);
  const fs::path directory = make_absolute_path(state_directory);
  fs::create_directories(directory);
  if (!is_state_directory(directory) && !fs::is_empty(directory)) {
    throw_error("--state {} is neither empty nor a kfdsim state directory", state_directory);
  }
  // Containers access its files through bind mounts. Other users of the host have no access.
  fs::permissions(directory, fs::perms::owner_all);
  start_in_directory(machine, directory, foreground);
}

void restart_server(const std::string& state_directory) {
  const fs::path directory = make_absolute_path(state_directory);
  if (is_server_running(directory)) return;
  if (!is_state_directory(directory))
    throw_error("{} holds no machine; run 'kfdsim cdi' again", state_directory);
  // Serializes the containers that start concurrently. The server locks `directory` itself.
  fs::create_directory(directory / "restart-lock");
  const UniqueFd restart_lock = lock_directory(directory / "restart-lock", true);
  if (!is_server_running(directory)) {
    Machine machine = deserialize_machine(read_file(directory / kMachineFileName));
    machine.live->schedule.clear();
    start_in_directory(machine, directory, {});
  }
  fs::remove(directory / "restart-lock");
  // The server inherited the descriptor, so closing ours would not release the lock.
  ::flock(restart_lock.get(), LOCK_UN);
}

void unmount_machine(const std::string& directory) {
  const fs::path path = make_absolute_path(directory);
  if (is_kfdsim_mount(path)) {
    const std::string state_directory = read_link(path / kStateLinkName);
    if (!state_directory.empty()) stop_server(state_directory);
    detach_mount(path);
    return remove_abandoned_directories();
  }
  if (!is_state_directory(path))
    throw_error("{} is neither a kfdsim mount nor a state directory", directory);
  stop_server(path);
  clear_state_directory(path);
}

std::optional<std::string> find_running_machine(const std::string& directory) {
  if (::access(directory.c_str(), F_OK) != 0 && errno == ENOENT) return std::nullopt;
  const fs::path path = make_absolute_path(directory);
  if (is_dead_mount(path)) {
    unmount_machine(path);
    throw_error("the server of {} had died, so it has been unmounted", directory);
  }
  if (std::string linked = read_link(path / kStateLinkName); !linked.empty()) return linked;
  if (!is_state_directory(path)) return std::nullopt;
  restart_server(path);
  return path.string();
}

std::vector<std::string> list_state_paths(const std::string& state_directory) {
  std::vector<std::string> paths;
  for (const std::string_view name : std::initializer_list<std::string_view>{
           kViewsName, kTreeName, kControlSocketName, kLiveStateFileName, kMachineFileName,
           kMountPlanName}) {
    paths.push_back(fs::path(state_directory) / name);
  }
  return paths;
}

void remove_with_machine(const std::string& state_directory, const std::string& path) {
  const fs::path link = fs::path(state_directory) / kDependentName;
  fs::remove(link);
  fs::create_symlink(fs::absolute(path), link);
}

}  // namespace kfdsim
