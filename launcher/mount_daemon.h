// Machines that outlive the command that starts them: `mount`, `cdi` and `node`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launcher/system/process.h"
#include "schemas/machine.h"

namespace kfdsim {

// These two return when the machine is ready. If `foreground` is set, they call it at that point,
// and return when the machine has stopped. They first clear the state of a dead server.

// Mounts the tree at `directory`, which must be empty.
void mount_machine(Machine machine, const std::string& directory,
                   const ReadyCallback& foreground = {});
// Serves the tree and its state from a directory that containers can mount.
void serve_machine(Machine machine, const std::string& state_directory,
                   const ReadyCallback& foreground = {});

// Restarts a directory's server with its last machine, unless the server is running.
void restart_server(const std::string& state_directory);

// Stops the server of mount_machine() or serve_machine(), if it is alive, and removes its files.
void unmount_machine(const std::string& directory);

// Returns the state directory of the machine at a mount point or in a state directory. Restarts a
// dead server.
std::optional<std::string> find_running_machine(const std::string& directory);

// The files and directories that serve_machine() creates or replaces in `state_directory`.
std::vector<std::string> list_state_paths(const std::string& state_directory);

// Makes unmount_machine() also remove the file at `path`.
void remove_with_machine(const std::string& state_directory, const std::string& path);

}  // namespace kfdsim
