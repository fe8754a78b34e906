// Namespaces and background processes.
#pragma once

#include <expected>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/unique_fd.h"

namespace kfdsim {

// Moves this process into a new mount namespace, inside a user namespace with the same ids if it
// lacks the privilege. Returns a descriptor of the previous mount namespace, which it may reenter,
// or the errno if namespaces are denied.
std::expected<UniqueFd, int> enter_mount_namespace();

using ReadyCallback = std::function<void()>;

// Runs `body` in a detached process: it is not a child of this one, and shares no terminal, session
// or inherited descriptor with it.
class Daemon {
 public:
  explicit Daemon(const std::function<void(const ReadyCallback&)>& body);
  // Returns when `body` has called its argument. Rethrows the error of `body`.
  void wait_until_ready();

 private:
  UniqueFd report_;
};

// Waits for the program, and returns whether it exited with status 0.
bool run_program(std::vector<std::string> arguments);
// The file that execvp() would run for `name`, if there is one.
std::optional<std::string> find_executable(std::string_view name);
// Returns only on failure, with errno set.
void exec_program(std::vector<std::string> arguments);

// The path of a file that is installed with kfdsim, such as the preloaded library.
std::string find_installed_file(const std::string& name);
inline const std::string kLibraryName = "libkfdsim-preload.so";
inline const std::string kHookName = "kfdsim-hook";

}  // namespace kfdsim
