// The interface between `cdi`, `node` and the hook that container runtimes run.
#pragma once

#include <array>
#include <string>

namespace kfdsim {

// A container first gets /dev/null in place of each device, which selects the GPUs for the hook.
// This path selects all GPUs, including those that are added later.
inline const std::string kAllGpusPlaceholder = "/dev/dri/all";

// kfdsim-hook equip STATE [KFDSIM] is an OCI createRuntime hook. KFDSIM restarts a dead server.
inline const std::string kEquipMode = "equip";
// kfdsim-hook runtime SCRIPT ARGUMENTS... wraps runc, and adds that hook to containers that need
// it. The real runtime and the state directory are in the hook's directory, under these names.
inline const std::string kRuntimeMode = "runtime";
inline const std::string kRealRuntimeName = "runc";
inline const std::string kNodeStateName = "state";

inline constexpr std::array kContainerVariables = {"KFDSIM_TREE=/dev/.kfdsim/tree",
                                                   "SYSTEMD_DEVICE_VERIFY_SYSFS=0"};

}  // namespace kfdsim
