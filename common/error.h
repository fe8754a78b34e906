// The exception type for errors that the user sees, with their location in the input.
#pragma once

#include <cerrno>
#include <format>
#include <stdexcept>
#include <string>

namespace kfdsim {

struct Location {
  std::string file;  // or an option, such as --set
  int line = 0;      // from 1; 0 when unknown
  std::string key;
};

// "file:line: key", without the parts that are unknown.
std::string format_location(const Location& where);

class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, const Location& where = {});
};

template <typename... Args>
[[noreturn]] void throw_error(std::format_string<Args...> format, Args&&... args) {
  throw Error(std::vformat(format.get(), std::make_format_args(args...)));
}

template <typename... Args>
[[noreturn]] void throw_error_at(const Location& where, std::format_string<Args...> format,
                                 Args&&... args) {
  throw Error(std::vformat(format.get(), std::make_format_args(args...)), where);
}

[[noreturn]] void throw_errno(int error, const std::string& action);

// Throws an Error with the message, a colon, and errno's description.
template <typename... Args>
[[noreturn]] void throw_system_error(std::format_string<Args...> format, Args&&... args) {
  const int error = errno;
  throw_errno(error, std::vformat(format.get(), std::make_format_args(args...)));
}

// Writes "kfdsim: MESSAGE" to standard error.
void print_warning(std::string_view message);

}  // namespace kfdsim
