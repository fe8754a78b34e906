#include "launcher/run.h"

#include <sched.h>
#include <sys/stat.h>

#include <cstring>
#include <filesystem>
#include <format>

#include "common/error.h"
#include "common/files.h"
#include "common/text.h"
#include "control/live_config.h"
#include "control/state/state_directory.h"
#include "fuse/server.h"
#include "launcher/host_entries.h"
#include "launcher/temporary_directory.h"
#include "launcher/tree_sync.h"

namespace kfdsim {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCachedName = "cached";

// The paths at which the command finds its machine.
struct MachinePaths {
  std::string state_directory;
  std::string tree;
  bool redirect = false;
};

void set_variable(const char* name, const std::string& value) {
  value.empty() ? ::unsetenv(name) : ::setenv(name, value.c_str(), 1);
}

// `library` goes last, because a sanitizer's runtime must be first.
std::string format_preload_list(const std::string& library) {
  const char* inherited = std::getenv("LD_PRELOAD");
  std::vector<std::string_view> entries = split_tokens(inherited != nullptr ? inherited : "", " :");
  std::erase_if(entries, [](std::string_view entry) { return entry.ends_with(kLibraryName); });
  entries.push_back(library);
  return format_list(entries, ":");
}

// Truncates the trace, and fails now if it has no space, rather than after the command has run.
void reset_trace_file(const UniqueFd& trace, const std::string& path) {
  struct stat status = {};
  ::fstat(trace.get(), &status);
  const bool is_writable = S_ISREG(status.st_mode)
                               ? ::ftruncate(trace.get(), 0) == 0 && write_all(trace.get(), "\n") &&
                                     ::ftruncate(trace.get(), 0) == 0
                               : ::write(trace.get(), "", 0) == 0;
  if (!is_writable) throw_system_error("cannot write the trace to {}", path);
}

// The steps that all run modes share, before and after they set up the machine.
class Launch {
 public:
  explicit Launch(const RunOptions& options) : options_(options) {
    if (options.command.empty()) throw_error("no command was given; it goes after '--'");
    if (!options.trace_file.empty()) {
      trace_path_ = fs::absolute(options.trace_file);
      trace_.reset(::open(trace_path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
      if (!trace_) throw_system_error("cannot write the trace to {}", options.trace_file);
    }
    if (!options.counters_file.empty())
      start_counters_file(counters_path_ = fs::absolute(options.counters_file));
    if (trace_) reset_trace_file(trace_, options.trace_file);
  }

  std::unique_ptr<TraceWriter> take_trace_writer() {
    return trace_ ? std::make_unique<TraceWriter>(std::move(trace_), trace_path_) : nullptr;
  }
  bool allows_mode(RunMode mode) const { return options_.mode.value_or(mode) == mode; }

  // Falling back to a lower mode is a warning, unless --mode forbids it.
  void report_fallback(const std::string& reason, std::string_view consequence) const {
    if (options_.mode) throw_error("{}, which this --mode needs", reason);
    print_warning(std::format("{}, so {}", reason, consequence));
  }

  int exec_command(const MachinePaths& paths) const {
    std::string library = library_;
    // LD_PRELOAD has no way to quote its separators.
    if (library.find_first_of(" :") != std::string::npos) {
      library = fs::path(paths.state_directory) / kLibraryName;
      if (!fs::is_symlink(library)) fs::create_symlink(library_, library);
    }
    set_variable("LD_PRELOAD", format_preload_list(library));
    set_variable("KFDSIM_STATE", paths.state_directory);
    set_variable("KFDSIM_TREE", paths.tree);
    set_variable("KFDSIM_REDIRECT", paths.redirect ? "1" : "");
    set_variable("KFDSIM_VISIBLE", "");
    set_variable("KFDSIM_TRACE", trace_path_);
    set_variable("KFDSIM_COUNTERS", counters_path_);
    set_variable("KFDSIM_TRACE_WAVE", options_.traced_wave);
    // libudev would otherwise refuse a tree that is not on sysfs.
    set_variable("SYSTEMD_DEVICE_VERIFY_SYSFS", "0");
    // Reopen the working directory by path if a mount may now cover it.
    const bool covered = directory_path_.starts_with("/sys/") || directory_path_ == "/dev";
    const bool found_by_name = covered && ::chdir(directory_path_.c_str()) == 0;
    if (directory_ && !found_by_name && ::fchdir(directory_.get()) != 0) {
      throw_system_error("cannot return to {}", directory_path_);
    }
    exec_program(options_.command);
    const int error = errno;
    print_warning(std::format("cannot run {}: {}", options_.command[0], std::strerror(error)));
    return error == ENOENT ? 127 : 126;
  }

  // After enter_mount_namespace(), so that it belongs to the new namespace.
  void save_working_directory() {
    directory_.reset(::open(".", O_PATH | O_CLOEXEC));
    directory_path_ = read_link("/proc/self/cwd");
  }

 private:
  const RunOptions& options_;
  const std::string library_ = find_installed_file(kLibraryName);
  std::string trace_path_, counters_path_;
  UniqueFd trace_;
  UniqueFd directory_;
  std::string directory_path_;
};

Clients mark_clients() {
  const std::string name = generate_random_name();
  set_variable("KFDSIM_RUN", name);
  return {::getpid(), "KFDSIM_RUN=" + name};
}

// A command that changes its user must be able to read the state, whatever the caller's umask.
void prepare_daemon() {
  ::umask(022);
  block_stop_signals();
}

int run_with_library(Machine machine, const Launch& launch) {
  const std::string temporary_path = make_temporary_path();
  // Other users can pass through the outer directory but not list it.
  const std::string state_directory = temporary_path + "/" + generate_random_name();
  const Clients clients = mark_clients();
  Daemon([&](const ReadyCallback& ready) {
    prepare_daemon();
    fs::current_path("/");
    const TemporaryDirectory temporary(temporary_path, 0711);
    fs::create_directory(state_directory);
    const Tree host = link_host_entries(generate_tree(machine));
    Controller controller(std::move(machine), state_directory);
    sync_tree(controller, host, clients, ready);
  }).wait_until_ready();
  return launch.exec_command({state_directory, state_directory + "/" + kTreeName, true});
}

// The server leaves the namespace. When the namespace's last process ends, for any reason, the
// kernel closes the FUSE connection and frees the tmpfs that holds the state.
Daemon start_server(Machine& machine, ServerOptions options, const UniqueFd& outside) {
  return Daemon([&](const ReadyCallback& ready) {
    prepare_daemon();
    const UniqueFd state(::open(kStateLinkName.c_str(), O_PATH | O_CLOEXEC));
    if (::setns(outside.get(), CLONE_NEWNS) != 0 || ::fchdir(state.get()) != 0) {
      throw_system_error("the server cannot leave the command's namespace");
    }
    Controller controller(std::move(machine), ".");
    serve_tree(controller, std::move(options), ready);
  });
}

// Makes the state directory in the working directory, and mounts both connections there if it can.
ServerOptions prepare_state_directory(const Launch& launch) {
  const fs::path state = kStateLinkName;
  for (const fs::path& directory : {state, state / kTreeName, state / kCachedName}) {
    fs::create_directory(directory);
    fs::permissions(directory, static_cast<fs::perms>(0755));
  }
  ServerOptions server = {.state_link = kDefaultStateDirectory};
  if (!launch.allows_mode(RunMode::fuse)) return server;
  auto cached_device = mount_fuse_device(state / kCachedName, Caching::cached);
  auto live_device = cached_device ? mount_fuse_device(state / kTreeName, Caching::live)
                                   : std::unexpected(cached_device.error());
  if (live_device) {
    server.cached_device = std::move(*cached_device);
    server.live_device = std::move(*live_device);
  } else {
    launch.report_fallback(
        std::format("/dev/fuse is not available ({})", std::strerror(live_device.error())),
        "the bind level is used: sysfs is read-only, and static programs see no "
        "file errors");
  }
  return server;
}

int run_with_mounts(Machine machine, Launch& launch, const UniqueFd& outside) {
  Tree tree = generate_tree(machine);
  HostEntries host = find_host_entries(tree);
  std::optional<Daemon> server;
  // The server starts while /dev is being filled.
  make_dev_private([&] {
    ServerOptions options = prepare_state_directory(launch);
    if (!options.live_device) return;
    options.host = host.placeholders;
    options.tree = &tree;
    options.trace = launch.take_trace_writer();
    server = start_server(machine, std::move(options), outside);
  });

  const fs::path state = kDefaultStateDirectory;
  MountSource source = {.tree = state / kTreeName, .read_only = true};
  if (server) {
    server->wait_until_ready();
    source = get_view_source(state / kTreeName, state / kCachedName, kHostView);
  } else {
    const Clients clients = mark_clients();
    Daemon([&](const ReadyCallback& ready) {
      prepare_daemon();
      Controller controller(std::move(machine), state);
      sync_tree(controller, host.placeholders, clients, ready);
    }).wait_until_ready();
  }
  apply_mount_plan(host.plan, source);
  // While `tree` still exists: freeing it would copy each page that the server shares with us.
  return launch.exec_command({state, source.tree});
}

std::string get_view_name(const std::string& state_directory, const std::string& visible) {
  if (visible.empty()) return kHostView;
  const Machine machine =
      deserialize_machine(read_file(fs::path(state_directory) / kMachineFileName));
  std::vector<uint32_t> minors;
  for (const std::string_view argument : split_tokens(visible, ", ")) {
    const auto index = parse_number(argument);
    if (!index || *index >= machine.nodes.size()) {
      throw_error("--visible: '{}' is not one of the machine's {}, counted from 0", argument,
                  format_count(machine.nodes.size(), "GPU node"));
    }
    minors.push_back(machine.nodes[*index]->render_minor);
  }
  return format_view_name(minors);
}

std::string format_namespace_error(int error) {
  return std::format("no mount namespace is available ({})", std::strerror(error));
}

}  // namespace

void start_counters_file(const std::string& path) {
  write_file_atomically(path, path.ends_with(".json") ? "[]\n" : "");
}

int run_on_machine(Machine machine, const RunOptions& options) {
  check_live_config(machine);
  Launch launch(options);
  if (has_host_gpus(machine)) {
    // The other modes hide the host's devices.
    if (!launch.allows_mode(RunMode::preload))
      throw_error("the host's GPUs are kept only with --mode preload");
    print_warning("the host's GPUs are kept, so their ioctls reach the real driver");
  } else if (options.mode != RunMode::preload) {
    const auto outside = enter_mount_namespace();
    if (outside) {
      launch.save_working_directory();
      return run_with_mounts(std::move(machine), launch, *outside);
    }
    launch.report_fallback(
        format_namespace_error(outside.error()),
        "the preload level is used: static and Go programs see no GPUs, and sysfs "
        "writes do nothing");
  }
  return run_with_library(std::move(machine), launch);
}

int run_on_running_machine(const std::string& state_directory, const std::string& visible,
                           const RunOptions& options) {
  Launch launch(options);
  if (!launch.allows_mode(RunMode::fuse))
    throw_error("a running machine can only be joined with --mode fuse");
  const fs::path state = state_directory;
  const std::string view = get_view_name(state_directory, visible);
  const fs::path root = fs::canonical(state / kTreeName);
  const MountSource source = get_view_source(root, root / kCachedPath, view);
  const MountPlan plan = parse_mount_plan(read_file(state / kMountPlanName));
  if (const auto entered = enter_mount_namespace(); !entered)
    throw_error("{}, which joining a machine needs", format_namespace_error(entered.error()));
  launch.save_working_directory();
  make_dev_private();
  apply_mount_plan(plan, source);
  return launch.exec_command({state / kViewsName / view, source.tree});
}

}  // namespace kfdsim
