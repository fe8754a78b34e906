// System calls are made directly here, since the libc functions lead back into this library.
#include "sim/support/report.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>

#include <span>
#include <system_error>
#include <utility>

#include "common/errno_names.h"
#include "control/state/write_errors.h"
#include "sim/support/page_allocator.h"
#include "sim/support/settings.h"

namespace kfdsim::sim {
namespace {

// A target for std::back_inserter that also counts the characters that do not fit in `storage`.
struct LineBuffer {
  using value_type = char;
  void push_back(char character) {
    if (length < storage.size()) storage[length] = character;
    ++length;
  }
  std::span<char> storage;
  size_t length = 0;
};

// Writes the line in one call, so that lines of concurrent writers do not interleave. Returns the
// errno value, or 0.
int write_line(int fd, std::string_view prefix, std::string_view pattern,
               std::format_args arguments) {
  const auto format_line = [&](std::span<char> storage) {
    LineBuffer line{storage};
    std::ranges::copy(prefix, std::back_inserter(line));
    std::vformat_to(std::back_inserter(line), pattern, arguments);
    line.push_back('\n');
    return line.length;
  };
  char short_line[1024];
  const size_t length = format_line(short_line);
  if (length <= sizeof short_line) return write_all_bytes(fd, {short_line, length});
  auto* long_line = static_cast<char*>(allocate_pages(length));
  if (long_line == nullptr) return ENOMEM;
  format_line({long_line, length});
  const int error = write_all_bytes(fd, {long_line, length});
  free_pages(long_line, length);
  return error;
}

// The file is opened for each line, so that the client never sees a descriptor of this library.
void append_trace_line(const char* label, std::string_view pattern, std::format_args arguments) {
  const int saved_errno = errno;
  const char* path = get_settings().trace_file;
  char prefix[32];
  std::snprintf(prefix, sizeof prefix, "%d %s", ::getpid(), label);
  const int fd = static_cast<int>(
      ::syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
  const int error = fd < 0 ? errno : write_line(fd, prefix, pattern, arguments);
  if (fd >= 0) ::syscall(SYS_close, fd);
  if (error != 0) log_write_error_once(OutputFile::trace, path, error);
  errno = saved_errno;
}

bool claim_write_error_report(OutputFile file, const char* path) {
  static std::atomic<bool> is_reported[2];
  if (is_reported[std::to_underlying(file)].exchange(true)) return false;
  return claim_write_error_marker(get_settings().state_directory, ::getsid(0), path);
}

}  // namespace

void throw_errno(int error) { throw std::system_error(error, std::generic_category()); }

void throw_unimplemented(std::string_view feature, int error) {
  log_formatted_warning("{} is not simulated", feature);
  throw_errno(error);
}

int get_caught_errno() {
  try {
    throw;
  } catch (const std::system_error& error) {
    return error.code().value();
  } catch (const std::exception&) {
    return ENOMEM;  // std::bad_alloc or std::length_error
  }
}

int write_all_bytes(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const long count = ::syscall(SYS_write, fd, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return errno;
    if (count > 0) bytes.remove_prefix(count);
  }
  return 0;
}

void write_warning_line(std::string_view pattern, std::format_args arguments) {
  write_line(STDERR_FILENO, "kfdsim: ", pattern, arguments);
  if (is_tracing()) append_trace_line("warning ", pattern, arguments);
}

void log_write_error_once(OutputFile file, const char* path, int error) {
  if (!claim_write_error_report(file, path)) return;
  log_formatted_warning("cannot write the {} file {}: {}; it will be incomplete",
                        file == OutputFile::trace ? "trace" : "counters", path,
                        find_errno_name(error));
}

bool is_tracing() { return get_settings().trace_file[0] != '\0'; }

void write_trace_line(std::string_view pattern, std::format_args arguments) {
  append_trace_line("", pattern, arguments);
}

void trace_result(const char* action, const char* subject, int error) {
  const std::string_view name = error == 0 ? "ok" : find_errno_name(error);
  if (name.empty()) return trace("{} {} = errno {}", action, subject, error);
  trace("{} {} = {}", action, subject, name);
}

}  // namespace kfdsim::sim
