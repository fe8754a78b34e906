#include "validators/dumps/dump_size.h"

#include <algorithm>
#include <climits>

#include "common/error.h"
#include "common/files.h"
#include "common/text.h"

namespace kfdsim {

void DumpSize::add_counts(size_t entries, size_t bytes) {
  entries_ += entries;
  bytes_ += bytes;
  if (entries_ > max_entries_)
    throw_error_at({name_}, "more entries than the limit of {}", max_entries_);
  if (bytes_ > kMaxInputBytes) {
    throw_error_at({name_}, "it unpacks to more than the limit of {} MiB", kMaxInputBytes >> 20);
  }
}

void DumpSize::add_path(const Tree& root, std::string_view path) {
  size_t missing = 0;
  const Tree* directory = &root;
  for (const std::string_view name : split_tokens(path, "/")) {
    directory = directory != nullptr ? directory->find(name) : nullptr;
    missing += directory == nullptr ? 1 : 0;
  }
  add_counts(std::max<size_t>(missing, 1), path.size());
}

void DumpSize::add_link_target(std::string_view target) {
  if (target.size() >= PATH_MAX) {
    throw_error_at({name_}, "a link's target is longer than the limit of {} bytes", PATH_MAX - 1);
  }
  add_counts(0, target.size());
}

void check_lines(std::string_view text, const std::string& name) {
  for (int line = 1; !text.empty(); ++line) {
    const auto ends_line = [](char c) { return c == '\n' || c == '\r'; };
    const size_t length = std::ranges::find_if(text, ends_line) - text.begin();
    if (length > kMaxDumpLineBytes) {
      throw_error_at({name, line}, "a line is longer than the limit of {} MiB",
                     kMaxDumpLineBytes >> 20);
    }
    if (static_cast<size_t>(line) > kMaxDumpEntries) {
      throw_error_at({name}, "more lines than the limit of {}", kMaxDumpEntries);
    }
    const size_t ending = text.substr(length).starts_with("\r\n") ? 2 : 1;
    text.remove_prefix(std::min(length + ending, text.size()));
  }
}

}  // namespace kfdsim
