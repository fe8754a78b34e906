// Bounds on a dump, so that a small file cannot exhaust time or memory.
#pragma once

#include <string>
#include <string_view>

#include "common/tree.h"

namespace kfdsim {

inline constexpr size_t kMaxDumpEntries = 2'000'000;
inline constexpr size_t kMaxDumpLineBytes = size_t{1} << 20;
inline constexpr size_t kMaxDumpDepth = 48;
inline constexpr uint32_t kMaxDumpNodes = 2048;
inline constexpr size_t kMaxPasteEntries = 1'000'000;

// Accumulates the entries and bytes that a reader creates. Throws an Error as soon as a limit is
// exceeded.
class DumpSize {
 public:
  explicit DumpSize(std::string name, size_t max_entries = kMaxDumpEntries)
      : name_(std::move(name)), max_entries_(max_entries) {}

  void add_counts(size_t entries, size_t bytes);
  // Counts `path` and its missing parent directories. Call it before adding `path` to `root`.
  void add_path(const Tree& root, std::string_view path);
  void add_link_target(std::string_view target);

 private:
  std::string name_;
  size_t max_entries_;
  size_t entries_ = 0;
  size_t bytes_ = 0;
};

// Throws an Error if the line count or a line's length exceeds its limit. The text readers allocate
// for each line and token.
void check_lines(std::string_view text, const std::string& name);

}  // namespace kfdsim
