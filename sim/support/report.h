// Error reporting: errno values for the client, warnings on standard error, and the trace file.
//
// Warnings and trace lines have no length limit and never call malloc(): allocators open files
// while they hold their locks, and an allocation failure must be reportable.
#pragma once

#include <cerrno>
#include <format>
#include <string_view>

namespace kfdsim::sim {

// Fails the client's call with `error`, by throwing std::system_error.
[[noreturn]] void throw_errno(int error);
inline void check_or_throw_errno(bool condition, int error = EINVAL) {
  if (!condition) throw_errno(error);
}
// Warns that `feature`, which the real driver has, is not simulated, and throws `error`.
[[noreturn]] void throw_unimplemented(std::string_view feature, int error = EOPNOTSUPP);
// Inside a catch block: returns the errno value for the current exception.
int get_caught_errno();

// Each of these writes "kfdsim: MESSAGE" to standard error, and the message to the trace.
void write_warning_line(std::string_view pattern, std::format_args arguments);
template <typename... Args>
void log_formatted_warning(std::format_string<const Args&...> pattern, const Args&... arguments) {
  write_warning_line(pattern.get(), std::make_format_args(arguments...));
}
inline void log_warning(std::string_view message) { log_formatted_warning("{}", message); }

enum class OutputFile { trace, counters };
// Warns that writing `path` failed with `error`. Only the first failure in a run prints anything.
void log_write_error_once(OutputFile file, const char* path, int error);
// Retries short writes. Returns the errno value, or 0.
int write_all_bytes(int fd, std::string_view bytes);

// Whether KFDSIM_TRACE names a file.
bool is_tracing();
void write_trace_line(std::string_view pattern, std::format_args arguments);
template <typename... Args>
void trace(std::format_string<const Args&...> pattern, const Args&... arguments) {
  if (is_tracing()) write_trace_line(pattern.get(), std::make_format_args(arguments...));
}
// Traces "ACTION SUBJECT = ok", with the name of `error` in place of "ok" unless it is 0.
void trace_result(const char* action, const char* subject, int error);

}  // namespace kfdsim::sim
