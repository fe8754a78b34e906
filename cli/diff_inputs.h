// Loads and compares the two arguments of `kfdsim diff`.
#pragma once

#include <span>
#include <string>

#include "validators/diff/diff.h"

namespace kfdsim::cli {

// `settings` apply to the sides that are not dumps. A catalog entry that is compared with a
// partitioned dump takes the dump's partition modes, unless `settings` give others.
DiffResult diff_machine_arguments(const std::string& a, const std::string& b,
                                  std::span<const std::string> settings, bool exact);

}  // namespace kfdsim::cli
