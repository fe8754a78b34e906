// A request is a list of NUL-terminated arguments. The reply is kDone or an error message.
#include "control/socket/control_socket.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <expected>
#include <format>

#include "common/error.h"
#include "common/files.h"
#include "common/text.h"
#include "control/state/state_directory.h"

namespace kfdsim {
namespace {

constexpr std::string_view kDone = "done";
constexpr size_t kMaxRequestBytes = 16 << 20;
constexpr timeval kRequestTimeout = {.tv_sec = 10};

// `attach` is bind or connect. The error is an errno.
std::expected<UniqueFd, int> open_socket(const std::string& state_directory,
                                         int (*attach)(int, const sockaddr*, socklen_t)) {
  // A socket's address holds only 107 bytes, so the directory goes in as a descriptor.
  const UniqueFd directory(::open(state_directory.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!directory) return std::unexpected(errno);
  sockaddr_un address = {.sun_family = AF_UNIX};
  std::format("/proc/self/fd/{}/{}", directory.get(), kControlSocketName)
      .copy(address.sun_path, sizeof address.sun_path - 1);
  UniqueFd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  // bind() gives the file this mode.
  if (!socket || ::fchmod(socket.get(), 0600) != 0 ||
      attach(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    return std::unexpected(errno);
  }
  return socket;
}

}  // namespace

UniqueFd listen_for_commands(const std::string& state_directory) {
  ::unlink(std::format("{}/{}", state_directory, kControlSocketName).c_str());
  auto listener = open_socket(state_directory, ::bind);
  if (!listener || ::listen(listener->get(), SOMAXCONN) != 0) {
    throw_errno(listener ? errno : listener.error(), "cannot listen in " + state_directory);
  }
  return std::move(*listener);
}

void handle_client(const UniqueFd& listener,
                   const std::function<void(std::span<const std::string>)>& run_command) {
  const UniqueFd client(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
  ::setsockopt(client.get(), SOL_SOCKET, SO_RCVTIMEO, &kRequestTimeout, sizeof kRequestTimeout);
  const auto request = read_all(client.get(), kMaxRequestBytes);
  if (!request || !request->ends_with('\0')) return;
  const auto pieces = split_string(*request, '\0');
  std::string reply(kDone);
  try {
    run_command(std::vector<std::string>(pieces.begin(), pieces.end() - 1));
  } catch (const std::exception& error) {
    reply = error.what();
  }
  ::send(client.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
}

void send_command(const std::string& state_directory, std::span<const std::string> arguments) {
  const auto server = open_socket(state_directory, ::connect);
  if (!server && server.error() == EACCES)
    throw_error("only the owner of a machine may control it");
  if (!server) throw_errno(server.error(), "cannot connect to a machine in " + state_directory);
  std::string request;
  for (const std::string& argument : arguments) request.append(argument).push_back('\0');
  if (!write_all(server->get(), request)) throw_system_error("cannot send the command");
  ::shutdown(server->get(), SHUT_WR);
  const std::string reply = read_all(server->get()).value_or("");
  if (reply != kDone) throw_error("{}", reply.empty() ? "the machine's server has ended" : reply);
}

bool is_server_running(const std::string& state_directory) {
  const auto server = open_socket(state_directory, ::connect);
  return server || server.error() == EACCES;
}

}  // namespace kfdsim
