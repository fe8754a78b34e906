#include "launcher/node.h"

#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <filesystem>
#include <format>
#include <random>

#include "common/error.h"
#include "common/files.h"
#include "control/socket/control_socket.h"
#include "generator/generator.h"
#include "generator/load/edit.h"
#include "launcher/mount_daemon.h"
#include "launcher/system/mounts.h"
#include "launcher/system/oci.h"

namespace kfdsim {
namespace {

namespace fs = std::filesystem;

constexpr const char* kWrapperName = "runtime-wrapper";

Machine assign_unique_ids(const Machine& machine, const std::string& node_name) {
  std::seed_seq seed(node_name.begin(), node_name.end());
  const uint64_t salt = std::mt19937_64(seed)();
  std::vector<Edit> edits;
  for (size_t i = 0; i < machine.cards.size(); ++i) {
    const Card& card = *machine.cards[i];
    for (const auto& [id_key, id] : {std::pair(key::unique_id, card.unique_id),
                                     {key::hive_id, card.hive_id},
                                     {key::xgmi_device_id, card.xgmi_device_id}}) {
      if (id != 0) edits.push_back(make_card_edit(i, id_key, id ^ salt));
    }
    if (card.serial_number.empty()) continue;
    constexpr uint64_t kSerialLimit = 1'000'000'000'000;
    edits.push_back(
        make_card_edit(i, key::serial_number, std::format("{:012}", (salt + i) % kSerialLimit)));
  }
  return change_machine(machine, edits);
}

// Runtimes pass on only real device nodes, so these are copies of /dev/null.
class PlaceholderDevices {
 public:
  PlaceholderDevices(const Tree& tree, const fs::path& host_root) : dri_(host_root / "dev/dri") {
    tree.visit_entries([&](const std::string& path, const Tree& entry) {
      if (entry.kind == Tree::Kind::device) paths_.push_back(host_root / path);
    });
    for (const fs::path& path : paths_) {
      if (fs::exists(path) && !is_placeholder(path)) {
        throw_error("cannot create a simulated device: {} exists on the node", path.string());
      }
    }
  }
  PlaceholderDevices(const PlaceholderDevices&) = delete;
  PlaceholderDevices& operator=(const PlaceholderDevices&) = delete;
  ~PlaceholderDevices() {
    for (const fs::path& path : paths_) {
      if (is_placeholder(path)) ::unlink(path.c_str());
    }
    ::rmdir(dri_.c_str());
  }

  void create_devices() const {
    fs::create_directories(dri_);
    for (const fs::path& path : paths_) {
      if ((!is_placeholder(path) && ::mknod(path.c_str(), S_IFCHR, get_null_device()) != 0) ||
          ::chmod(path.c_str(), 0666) != 0) {
        throw_system_error("cannot create {}", path.string());
      }
    }
  }

 private:
  static dev_t get_null_device() { return makedev(1, 3); }
  static bool is_placeholder(const fs::path& path) {
    struct stat status = {};
    return ::lstat(path.c_str(), &status) == 0 && status.st_rdev == get_null_device();
  }

  fs::path dri_;
  std::vector<fs::path> paths_;
};

// A mount over the runtime needs no change to containerd's or CRI-O's configuration and no restart,
// and it changes no file of the host's.
class RuntimeWrapper {
 public:
  RuntimeWrapper(fs::path directory, fs::path runtime)
      : directory_(std::move(directory)), runtime_(std::move(runtime)) {
    if (!fs::is_regular_file(fs::symlink_status(runtime_))) {
      throw_error("--runtime {} is not a regular file; give the real path of the node's runc",
                  runtime_.string());
    }
  }
  RuntimeWrapper(const RuntimeWrapper&) = delete;
  RuntimeWrapper& operator=(const RuntimeWrapper&) = delete;
  ~RuntimeWrapper() {
    if (!unmount_wrapper()) return;
    for (const std::string& name :
         {kHookName, kLibraryName, kRealRuntimeName, std::string(kWrapperName)}) {
      ::unlink((directory_ / name).c_str());
    }
  }

  void mount_wrapper(const fs::path& directory_on_host) const {
    // A previous instance that was killed leaves its wrapper mounted.
    if (!unmount_wrapper())
      throw_system_error("cannot unmount the wrapper from {}", runtime_.string());
    install_file(kHookName, read_file(find_installed_file(kHookName)));
    install_file(kLibraryName, read_file(find_installed_file(kLibraryName)));
    install_file(kRealRuntimeName, read_file(runtime_));
    install_file(kWrapperName,
                 std::format("#!{} {}\n", (directory_on_host / kHookName).string(), kRuntimeMode));
    bind_mount(directory_ / kWrapperName, runtime_);
  }

 private:
  void install_file(const std::string& name, std::string_view content) const {
    write_file_atomically(directory_ / name, content);
    fs::permissions(directory_ / name, static_cast<fs::perms>(0755));
  }

  bool unmount_wrapper() const {
    std::error_code absent;
    return !fs::equivalent(directory_ / kWrapperName, runtime_, absent) ||
           ::umount2(runtime_.c_str(), MNT_DETACH) == 0;
  }

  fs::path directory_;
  fs::path runtime_;
};

}  // namespace

void serve_node(const Machine& machine, const NodeOptions& options) {
  // The directory goes on the wrapper's #! line.
  if (!options.directory.starts_with('/') ||
      options.directory.find_first_of(" \t\n") != std::string::npos) {
    throw_error("--state must be an absolute path without white space");
  }
  const fs::path host_root = fs::absolute(options.host_root);
  const fs::path directory = host_root / fs::path(options.directory).relative_path();
  if (is_server_running(directory / kNodeStateName)) throw_error("{} is in use", options.directory);
  Machine own = assign_unique_ids(machine, options.name);
  const size_t gpu_count = own.nodes.size();
  const PlaceholderDevices placeholders(generate_tree(own), host_root);
  const RuntimeWrapper wrapper(directory, host_root / fs::path(options.runtime).relative_path());
  serve_machine(std::move(own), directory / kNodeStateName, [&] {
    wrapper.mount_wrapper(options.directory);
    placeholders.create_devices();
    print_warning(std::format("{} has {} GPUs", options.name, gpu_count));
  });
}

}  // namespace kfdsim
