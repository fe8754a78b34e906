// A config's overrides of the generated files.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/tree.h"
#include "generator/config/value.h"
#include "schemas/machine.h"

namespace kfdsim {

// Throws for conflicting keys, and for paths or links that leave /sys, /dev and /proc.
void check_overrides(std::span<const Value> files, bool absolute);

// Resolves symbolic links in the part of `path` that exists, except in its last component.
std::string resolve_parent_links(const Tree& root, std::string_view path);

// `file` is a FileOverride or a FileFault.
Faults to_faults(const auto& file) {
  return {static_cast<uint8_t>(file.stat_error), static_cast<uint8_t>(file.access_error),
          static_cast<uint8_t>(file.open_error), static_cast<uint8_t>(file.read_error),
          static_cast<uint8_t>(file.write_error)};
}

bool sets_file_content(const fb::FileOverrideT& file);

// `file.path` is relative to `base_directory`. An override that sets content creates a new file;
// any other keeps the faults that it does not set.
void apply_override(Tree& root, const std::string& base_directory, const fb::FileOverrideT& file);

}  // namespace kfdsim
