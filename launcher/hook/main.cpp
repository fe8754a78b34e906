// kfdsim-hook: the part of kfdsim that container runtimes run. See launcher/system/oci.h.
#include <filesystem>
#include <nlohmann/json.hpp>

#include "common/error.h"
#include "common/files.h"
#include "control/socket/control_socket.h"
#include "launcher/hook/container.h"
#include "launcher/system/oci.h"
#include "launcher/system/process.h"

namespace kfdsim {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

fs::path get_executable_path() { return read_link("/proc/self/exe"); }

std::vector<std::string> find_host_sysfs_mounts(const json& config) {
  std::vector<std::string> destinations;
  for (const json& mount : config.value("mounts", json::array())) {
    const std::string source = mount.value("source", "");
    if (source == "/sys" || source == "/sys/") destinations.push_back(mount.at("destination"));
  }
  return destinations;
}

void run_hook(const std::string& state_directory, const std::string& kfdsim) {
  if (!is_server_running(state_directory) &&
      (kfdsim.empty() || !run_program({kfdsim, "ctl", "--at", state_directory, kPingCommand}))) {
    throw_error("no machine is running in {}", state_directory);
  }
  // Blocks until a server that another container has just restarted has mounted its tree.
  send_command(state_directory, {&kPingCommand, 1});
  const json state = json::parse(read_file("-"));
  const fs::path bundle = state.at("bundle").get<std::string>();
  const json config = json::parse(read_file(bundle / "config.json"));
  inject_devices({.pid = state.at("pid"),
                  .root = bundle / config.at("root").at("path").get<std::string>(),
                  .host_sysfs_mounts = find_host_sysfs_mounts(config)},
                 state_directory, get_executable_path().replace_filename(kLibraryName));
}

// Returns an empty string unless the runtime's command creates a container.
std::string find_created_bundle(const std::vector<std::string>& arguments) {
  auto argument =
      std::ranges::find_if(arguments, [](const auto& w) { return w == "create" || w == "run"; });
  if (argument == arguments.end()) return "";
  for (; argument != arguments.end(); ++argument) {
    if (argument->starts_with("--bundle=")) return argument->substr(argument->find('=') + 1);
    if ((*argument == "--bundle" || *argument == "-b") && argument + 1 != arguments.end())
      return argument[1];
  }
  return ".";
}

// Applies to containers that have /dev/kfd from a device plugin, or that mount the host's /sys.
void add_hook(const fs::path& config_path, const std::string& state_directory) {
  json config = json::parse(read_file(config_path));
  const json devices = config.value("/linux/devices"_json_pointer, json::array());
  const bool has_gpus = std::any_of(devices.begin(), devices.end(), [](const json& device) {
    return device.value("path", "") == "/dev/kfd";
  });
  if (!has_gpus && find_host_sysfs_mounts(config).empty()) return;
  config["hooks"]["createRuntime"].push_back(
      {{"path", get_executable_path()}, {"args", {kHookName, kEquipMode, state_directory}}});
  for (const char* variable : kContainerVariables) config["process"]["env"].push_back(variable);
  write_file_atomically(config_path, config.dump());
}

// Errors are only logged, so that the node's containers still start.
void run_runtime_wrapper(std::vector<std::string> arguments) {
  const std::string state_directory = get_executable_path().replace_filename(kNodeStateName);
  try {
    const fs::path bundle = find_created_bundle(arguments);
    if (!bundle.empty() && is_server_running(state_directory))
      add_hook(bundle / "config.json", state_directory);
  } catch (const std::exception& error) {
    print_warning(error.what());
  }
  arguments[0] = get_executable_path().replace_filename(kRealRuntimeName);
  exec_program(arguments);
  throw_system_error("cannot run {}", arguments[0]);
}

}  // namespace
}  // namespace kfdsim

int main(int argc, char** argv) {
  try {
    if (argc > 2 && argv[1] == kfdsim::kEquipMode) {
      kfdsim::run_hook(argv[2], argc > 3 ? argv[3] : "");
      return 0;
    }
    if (argc > 2 && argv[1] == kfdsim::kRuntimeMode)
      kfdsim::run_runtime_wrapper({argv + 2, argv + argc});
    kfdsim::print_warning("this program is for container runtimes; see 'kfdsim cdi --help'");
  } catch (const std::exception& error) {
    kfdsim::print_warning(error.what());
  }
  return 1;
}
