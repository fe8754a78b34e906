#include "common/error.h"

#include <cstring>
#include <format>
#include <print>

#include "common/text.h"

namespace kfdsim {

std::string format_location(const Location& where) {
  std::string text = where.file;
  if (where.line > 0) text += std::format(":{}", where.line);
  if (!where.key.empty()) text += (text.empty() ? "" : ": ") + where.key;
  return text;
}

Error::Error(const std::string& message, const Location& where)
    : std::runtime_error(format_location(where).empty() ? message
                                                        : format_location(where) + ": " + message) {
}

void throw_errno(int error, const std::string& action) {
  throw Error(action + ": " + std::strerror(error));
}

void print_warning(std::string_view message) {
  std::print(stderr, "kfdsim: {}\n", escape_unprintable(message));
}

}  // namespace kfdsim
