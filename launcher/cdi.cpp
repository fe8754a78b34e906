#include "launcher/cdi.h"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/markup.h"
#include "launcher/system/oci.h"
#include "launcher/system/process.h"

namespace kfdsim {
namespace {

// A bind mount of /dev/null, because a rootless runtime can only pass device nodes that the host
// has.
Json make_placeholder_mount(const std::string& path) {
  return Json::array(
      {{{"hostPath", "/dev/null"}, {"containerPath", path}, {"options", Json::array({"bind"})}}});
}

Json make_device_entry(const std::string& name, const std::string& path) {
  return {{"name", name}, {"containerEdits", {{"mounts", make_placeholder_mount(path)}}}};
}

}  // namespace

std::string format_cdi_spec(const Machine& machine, const std::string& state_directory) {
  Json devices = Json::array({make_device_entry("all", kAllGpusPlaceholder)});
  for (size_t i = 0; i < machine.nodes.size(); ++i) {
    if (!machine.nodes[i]->visible) continue;
    devices.push_back(make_device_entry(
        std::to_string(i), "/dev/dri/renderD" + std::to_string(machine.nodes[i]->render_minor)));
  }
  const Json hook = {{"hookName", "createRuntime"},
                     {"path", find_installed_file(kHookName)},
                     {"args",
                      {kHookName, kEquipMode, std::filesystem::absolute(state_directory),
                       read_link("/proc/self/exe")}}};
  const Json spec = {{"cdiVersion", "0.5.0"},
                     {"kind", "kfdsim.dev/gpu"},
                     {"devices", devices},
                     {"containerEdits",
                      {{"env", kContainerVariables},
                       {"mounts", make_placeholder_mount("/dev/kfd")},
                       {"hooks", Json::array({hook})}}}};
  return spec.dump(2, ' ', true) + '\n';
}

}  // namespace kfdsim
