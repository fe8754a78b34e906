// Loads and expands configs.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "generator/config/value.h"

namespace kfdsim {

inline constexpr size_t kMaxCards = 256;

// An "expanded" config has no `extends`, `count`, `num_gpus` or vm.gpu.device. It has `gpus` with
// one entry for each card, including a guest.

// A catalog entry or config file, expanded.
Value load_config(const std::string& name);
// Parses YAML, JSON or binary, without expanding it.
Value parse_config(const std::string& bytes, const std::string& file);
Value expand_config(Value config);

// The file that a MACHINE argument names; empty if it names a catalog entry or no file exists.
std::optional<std::string> find_machine_file(const std::string& name);

// Copy number `copy` of a card: gpu_id and unique_id increase by `copy`, and other per-card values
// are erased.
Value make_card_copy(Value card, size_t copy);

}  // namespace kfdsim
