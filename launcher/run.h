// launcher/ exposes a machine at the real paths: in a namespace, a container or a Kubernetes node.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schemas/machine.h"

namespace kfdsim {

// In order of preference. The manual calls these levels.
enum class RunMode : uint8_t { fuse, bind, preload };

struct RunOptions {
  std::vector<std::string> command;
  // If unset, the first mode that the host allows.
  std::optional<RunMode> mode;
  std::string trace_file;
  std::string counters_file;
  std::string traced_wave;  // KERNEL[:WORKGROUP]
};

// Creates an empty log: JSON if `path` ends in .json, and otherwise CSV.
void start_counters_file(const std::string& path);

// Replaces this process with the command. Returns only if exec fails, with a shell's status for
// that failure.
int run_on_machine(Machine machine, const RunOptions& options);

// The same on a machine that is already running. `visible` lists GPU nodes, as in "0,3", or is
// empty for all.
int run_on_running_machine(const std::string& state_directory, const std::string& visible,
                           const RunOptions& options);

}  // namespace kfdsim
