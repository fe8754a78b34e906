// Writes a Tree as plain files, which cannot have its faults.
#pragma once

#include <ctime>
#include <string>

#include "common/tree.h"

namespace kfdsim {

// The modification time that marks a Tree::Kind::device entry.
timespec get_device_marker(const Tree& device);

// Turns `directory`, which holds `before`, into `after`. Files are replaced by rename, so a reader
// sees the old content or the new.
void update_tree(const std::string& directory, const Tree& before, const Tree& after);

// Writes `tree` into a new or empty directory, or over an unmodified tree that this function wrote.
// Throws for any other directory, and leaves it unchanged.
void write_tree(const std::string& directory, const Tree& tree);

}  // namespace kfdsim
