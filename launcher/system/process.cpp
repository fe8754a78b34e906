#include "launcher/system/process.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <format>

#include "common/error.h"
#include "common/files.h"
#include "common/text.h"

namespace kfdsim {
namespace {

constexpr std::string_view kReady = "ready";

bool write_setting(const char* path, std::string_view text) {
  const UniqueFd file(::open(path, O_WRONLY | O_CLOEXEC));
  return file && write_all(file.get(), text);
}

bool unshare_mounts() {
  return ::unshare(CLONE_NEWNS) == 0 &&
         ::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0;
}

bool unshare_user_and_mounts() {
  const std::string users = std::format("{0} {0} 1", ::geteuid());
  const std::string groups = std::format("{0} {0} 1", ::getegid());
  return ::unshare(CLONE_NEWUSER) == 0 && write_setting("/proc/self/setgroups", "deny") &&
         write_setting("/proc/self/uid_map", users) &&
         write_setting("/proc/self/gid_map", groups) && unshare_mounts();
}

// Tests in a child, because a process cannot leave a user namespace, and some systems allow one but
// deny mounts in it. Returns the errno, or 0.
int probe_user_namespace() {
  std::array<int, 2> ends = {};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return errno;
  const UniqueFd result_pipe(ends[0]);
  UniqueFd write_end(ends[1]);
  const pid_t child = ::fork();
  if (child == 0) {
    // Not the exit status, which is lost if the caller ignores SIGCHLD.
    const int error = unshare_user_and_mounts() ? 0 : errno;
    write_all(write_end.get(), std::to_string(error));
    ::_exit(0);
  }
  write_end.reset();
  const auto error = parse_number(read_all(result_pipe.get()).value_or(""));
  if (child > 0) ::waitpid(child, nullptr, 0);
  return static_cast<int>(error.value_or(EPERM));
}

UniqueFd open_mount_namespace() {
  return UniqueFd(::open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC));
}

// Everything that kfdsim opens is close-on-exec, and nothing that it inherited can be.
void drop_inherited_descriptors() {
  const UniqueFd null(::open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const std::string& name : list_directory("/proc/self/fd")) {
    const int fd = std::stoi(name);
    if (::fcntl(fd, F_GETFD) != 0) continue;
    fd <= STDERR_FILENO ? ::dup2(null.get(), fd) : ::close(fd);
  }
}

[[noreturn]] void run_daemon(const std::function<void(const ReadyCallback&)>& body,
                             UniqueFd report) {
  int status = 0;
  try {
    std::signal(SIGPIPE, SIG_IGN);
    drop_inherited_descriptors();
    body([&] {
      write_all(report.get(), kReady);
      report.reset();
    });
  } catch (const std::exception& error) {
    write_all(report.get(), error.what());
    status = 1;
  }
  ::_exit(status);
}

}  // namespace

std::expected<UniqueFd, int> enter_mount_namespace() {
  UniqueFd before = open_mount_namespace();
  if (!before) return std::unexpected(errno);
  if (unshare_mounts()) return before;
  if (const int error = probe_user_namespace()) return std::unexpected(error);
  if (unshare_user_and_mounts()) {
    before = open_mount_namespace();
    if (unshare_mounts()) return before;
  }
  throw_system_error("cannot enter a user namespace");
}

Daemon::Daemon(const std::function<void(const ReadyCallback&)>& body) {
  std::array<int, 2> ends = {};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error("cannot make a pipe");
  report_.reset(ends[0]);
  UniqueFd report(ends[1]);
  // Orphans are reparented to process 1, so there the intermediate process must stay. It has no
  // exit signal, which hides it from the command's wait().
  const bool adopts_orphans = ::getpid() == 1;
  const auto intermediate =
      adopts_orphans ? static_cast<pid_t>(::syscall(SYS_clone, 0, 0, 0, 0, 0)) : ::fork();
  if (intermediate < 0) throw_system_error("cannot start a process");
  if (intermediate == 0) {
    ::setsid();
    if (::fork() == 0) run_daemon(body, std::move(report));
    if (adopts_orphans) {
      ::syscall(SYS_close_range, 0, ~0U, 0);
      report.reset();
      ::wait(nullptr);
    }
    ::_exit(0);
  }
  // Waiting immediately yields this core to the child, which would otherwise queue behind the
  // caller.
  if (!adopts_orphans) ::waitpid(intermediate, nullptr, 0);
}

void Daemon::wait_until_ready() {
  const std::string report = read_all(report_.get()).value_or("");
  if (report != kReady)
    throw_error("{}", report.empty() ? "the machine's server did not start" : report);
}

std::optional<std::string> find_executable(std::string_view name) {
  if (name.contains('/')) return std::string(name);
  const char* search_path = std::getenv("PATH");
  for (const std::string_view directory :
       split_string(search_path != nullptr ? search_path : "/bin:/usr/bin", ':')) {
    std::filesystem::path path = std::filesystem::path(directory) / name;
    if (::access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path)) return path;
  }
  return std::nullopt;
}

void exec_program(std::vector<std::string> arguments) {
  std::vector<char*> pointers(arguments.size() + 1);
  std::ranges::transform(arguments, pointers.begin(),
                         [](std::string& argument) { return argument.data(); });
  ::execvp(pointers[0], pointers.data());
}

bool run_program(std::vector<std::string> arguments) {
  const pid_t child = ::fork();
  if (child == 0) {
    exec_program(std::move(arguments));
    ::_exit(1);
  }
  int status = 1;
  return child > 0 && ::waitpid(child, &status, 0) == child && status == 0;
}

std::string find_installed_file(const std::string& name) {
  const std::filesystem::path program = read_link("/proc/self/exe");
  const std::string path = program.parent_path().parent_path() / "lib/kfdsim" / name;
  if (::access(path.c_str(), R_OK) != 0) throw_system_error("this installation lacks {}", path);
  return path;
}

}  // namespace kfdsim
