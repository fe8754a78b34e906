// Classifies a card's files by difference category, and formats property values.
#pragma once

#include <string>
#include <string_view>

#include "generator/machine/diff_category.h"
#include "generator/sysfs/kfd_keys.h"

namespace kfdsim {

// `path` is relative to the card's PCI directory.
DiffCategory classify_card_file(std::string_view path);

// A property's value, with link types, flags and targets by name.
std::string describe_value(PropertyFile file, std::string_view key, std::string_view value);

}  // namespace kfdsim
