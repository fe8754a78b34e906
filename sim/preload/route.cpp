#include "sim/preload/route.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "common/device_cgroup.h"
#include "common/unique_fd.h"
#include "control/state/client_paths.h"
#include "sim/devices/simulator.h"
#include "sim/support/descriptors.h"
#include "sim/support/settings.h"

namespace kfdsim::sim {
namespace {

constexpr std::string_view kNodesPath = "/sys/devices/virtual/kfd/kfd/topology/nodes/";

// Set once the process may have a descriptor or working directory inside the simulated tree.
std::atomic<bool> checks_relative_paths;

bool is_machine_path(std::string_view path) {
  if (is_within(path, "/proc")) return path == "/proc/modules" || path == "/proc/cpuinfo";
  return is_within(path, "/sys") || is_within(path, "/dev");
}

bool may_lead_to_machine_files(std::string_view path) {
  return !is_read_by_allocators(path) || is_within(path, "/sys/devices") || path == "/dev" ||
         path == "/dev/";
}

bool is_started_in_machine() {
  char buffer[PATH_MAX];
  const int saved_errno = errno;
  const std::string_view directory = get_client_path(read_link_target("/proc/self/cwd", buffer));
  return set_errno_and_return(saved_errno, is_machine_path(directory));
}

// If `text` is `prefix` followed by a decimal number, removes both and returns the number.
std::optional<uint32_t> consume_number_after(std::string_view prefix, std::string_view& text) {
  uint32_t number = 0;
  if (!text.starts_with(prefix)) return std::nullopt;
  const auto [end, error] = std::from_chars(text.begin() + prefix.size(), text.end(), number);
  if (error != std::errc()) return std::nullopt;
  text = {end, text.end()};
  return number;
}

bool is_file_of_hidden_node(const Snapshot& machine, std::string_view real_path,
                            const char* backing_path) {
  const auto node_id = consume_number_after(kNodesPath, real_path);
  if (!node_id || real_path.empty() || !std::ranges::contains(machine.hidden_node_ids, *node_id)) {
    return false;
  }
  char buffer[256];
  return is_guarded_by_device_cgroup(real_path.substr(1), *node_id, [&] {
    const UniqueFd file(::open(backing_path, O_RDONLY | O_CLOEXEC));
    return std::string_view(buffer,
                            std::max<ssize_t>(::read(file.get(), buffer, sizeof buffer), 0));
  });
}

bool is_hidden_device(const Snapshot& machine, std::string_view real_path) {
  auto minor = consume_number_after("/dev/dri/renderD", real_path);
  if (!minor) minor = consume_number_after("/dev/dri/card", real_path);
  return minor && std::ranges::contains(machine.hidden_drm_minors, *minor);
}

Faults find_faults(const Snapshot& machine, std::string_view client_path, const char* backing_path,
                   Links links) {
  const bool may_be_hidden =
      (!machine.hidden_node_ids.empty() && client_path.contains("/topology/")) ||
      (!machine.hidden_drm_minors.empty() && is_within(client_path, "/dev"));
  Path real_path;
  if ((!may_be_hidden && machine.file_faults.empty()) ||
      !find_real_path(backing_path, links == Links::follow, real_path)) {
    return {};
  }
  if (is_hidden_device(machine, real_path.get_view())) return {ENOENT, ENOENT, ENOENT};
  const auto found = machine.file_faults.find(real_path.get_view());
  Faults faults = found != machine.file_faults.end() ? found->second : Faults();
  if (faults.read == 0 && is_file_of_hidden_node(machine, real_path.get_view(), backing_path)) {
    faults.read = EPERM;
  }
  return faults;
}

}  // namespace

bool may_concern_machine(const char* path) {
  if (path == nullptr || path[0] == '\0' || inside_simulator) return false;
  if (path[0] == '/') return is_machine_path(path) && is_simulation_active();
  static std::atomic<bool> start_checked;
  if (!start_checked.exchange(true) && is_started_in_machine()) checks_relative_paths = true;
  const bool may_start_at_root = is_within(path, "sys") || is_within(path, "dev");
  return (checks_relative_paths || may_start_at_root) && is_simulation_active();
}

Route::Route(int directory, const char* path, Links links) : path_(path) {
  const int saved_errno = errno;
  if (path[0] == '/') {
    client_path_.assign_text(path);
  } else if (!make_absolute_path(directory, path, client_path_) ||
             !is_machine_path(client_path_.get_view())) {
    client_path_.assign_text("");
  }
  if (client_path_.get_view().empty() ||
      is_within(client_path_.get_view(), get_settings().state_directory)) {
    client_path_.assign_text("");
    errno = saved_errno;
    return;
  }

  if (may_lead_to_machine_files(client_path_.get_view())) checks_relative_paths = true;
  backing_path_.assign_text(client_path_.get_view());
  if (get_settings().redirect) {
    redirect_path(client_path_.get_view(), links == Links::follow, backing_path_);
    path_ = backing_path_.get_c_string();
  } else if (client_path_.get_view() == "/proc/modules" && get_settings().tree[0] != '\0' &&
             ::syscall(SYS_faccessat, AT_FDCWD, "/proc/modules", F_OK) != 0) {
    // A kernel without module support has no /proc/modules to mount over.
    backing_path_.assign_text(get_settings().tree);
    backing_path_.append_text(client_path_.get_view());
    path_ = backing_path_.get_c_string();
  }
  if (!is_read_by_allocators(client_path_.get_view())) {
    call_simulator([&](Simulator& gpus) {
      faults_ = find_faults(*gpus.get_view().get_snapshot(), client_path_.get_view(),
                            backing_path_.get_c_string(), links);
    });
  }
  errno = saved_errno;
}

void Route::trace_call(const char* call, int error) const {
  if (!client_path_.get_view().empty()) trace_result(call, client_path_.get_c_string(), error);
}

}  // namespace kfdsim::sim
