// Compares two machines value by value.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/tree.h"
#include "generator/machine/diff_category.h"

namespace kfdsim {

struct DiffSide {
  std::string name;
  const Tree* tree = nullptr;
  // True if the side represents a GPU model instead of a whole machine: a preset, or a few pasted
  // nodes.
  bool is_sample = false;
};

struct Difference {
  // Side A's path: below the topology (nodes/2/properties), a card (card0/device/vendor) or the
  // root.
  std::string path;
  std::string key;  // empty when it concerns the whole file
  // Empty if that side lacks the value.
  std::optional<std::string> a;
  std::optional<std::string> b;
  DiffCategory category = DiffCategory::hardware;
  std::string detail;
  bool accepted = false;
};

struct DiffResult {
  std::string name_a;
  std::string name_b;
  bool exact = false;
  size_t gpus = 0;  // pairs
  size_t files = 0;
  size_t values = 0;
  std::vector<Difference> differences;

  bool is_failure(const Difference& difference) const {
    return !difference.accepted && (exact || difference.category == DiffCategory::hardware);
  }
  size_t count_failures() const;
};

// Throws an Error if the sides have no value in common to compare.
DiffResult diff_machines(const DiffSide& a, const DiffSide& b, bool exact);

// Marks the differences that match a line of `patterns` as accepted. Returns the patterns that
// matched nothing.
std::vector<std::string> accept_differences(DiffResult& result, std::string_view patterns);

std::string format_diff_text(const DiffResult& result, bool all, bool colour);
std::string format_diff_json(const DiffResult& result);
std::string format_diff_junit(const DiffResult& result);

}  // namespace kfdsim
