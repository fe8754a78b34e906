// Typed changes to an expanded config. `--set` and `ctl set` arguments parse into the same edits.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "generator/config/value.h"

namespace kfdsim {

// Stores `value` at `path`, which starts at the config's root table.
struct Edit {
  // Special values of Step::index.
  static constexpr size_t kAppend = SIZE_MAX;         // files[]; only in the last step
  static constexpr size_t kEveryCard = SIZE_MAX - 1;  // gpus[*]; only in the first step

  struct Step {
    AnyKey key;
    std::optional<size_t> index;  // selects an element of a list
  };

  std::vector<Step> path;
  Value value;

  // Whether the edit replaces a member with this key, at any depth.
  bool has_target(AnyKey key) const { return path.back().key == key; }
};

// An empty value for `path`, and an empty element for the list at `path`. Fill it in for an edit:
//   Value file = make_element_for(key::files);
//   file.set_member(key::path, "/sys/...");
//   Edit edit = make_append_edit(key::files, file);
Value make_value_for(const KeyPath& path);
Value make_element_for(const KeyPath& path);

// path=value, such as key::live / key::ioctl_faults or key::visible.
Edit make_replace_edit(const KeyPath& path, Value value);
// path[]=element.
Edit make_append_edit(const KeyPath& path, Value element);

// gpus[card].key=value, with the types that Value::set_member() accepts. `card` may be
// Edit::kEveryCard.
template <typename TypedKey, typename T>
Edit make_card_edit(size_t card, TypedKey key, T&& value) {
  Value table = Value::make_table(get_device_table());
  table.set_member(key, std::forward<T>(value));
  return {{{key::gpus, card}, {key}}, std::move(table.items[0])};
}

// Parses key=value. The key is a path (gpus[1].power_w, driver.svm, files[] to append) or a bare
// field name; a card's field applies to every card.
Edit parse_setting(const std::string& setting);
std::vector<Edit> parse_settings(std::span<const std::string> settings);

// Throws an Error if an index or a value is out of range; `config` is then partly edited.
void apply_edits(Value& config, std::span<const Edit> edits);
inline void apply_settings(Value& config, std::span<const std::string> settings) {
  apply_edits(config, parse_settings(settings));
}

}  // namespace kfdsim
