// Both ends of the socket that carries commands to a running machine.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "common/unique_fd.h"

namespace kfdsim {

// Ends the server. `kfdsim unmount` sends it.
inline const std::string kStopCommand = "stop-serving";
inline const std::string kPingCommand = "ping";

// Only the directory's owner, and root, can connect.
UniqueFd listen_for_commands(const std::string& state_directory);
// Accepts one client. An exception from `run_command` is sent to the client as its error message.
void handle_client(const UniqueFd& listener,
                   const std::function<void(std::span<const std::string>)>& run_command);

// Returns when the command has taken effect. Throws the server's error message.
void send_command(const std::string& state_directory, std::span<const std::string> arguments);
// False if no server listens in `state_directory`.
bool is_server_running(const std::string& state_directory);

}  // namespace kfdsim
