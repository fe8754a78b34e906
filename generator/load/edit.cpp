#include "generator/load/edit.h"

#include <algorithm>

#include "common/text.h"
#include "generator/components/layout.h"
#include "generator/config/scalar.h"
#include "generator/config/size_limit.h"
#include "generator/config/synonyms.h"
#include "generator/load/config.h"
#include "generator/machine/card.h"

namespace kfdsim {
namespace {

using Steps = std::span<const Edit::Step>;

std::vector<Edit::Step> to_steps(const KeyPath& path) {
  std::vector<Edit::Step> steps;
  for (const AnyKey key : path.get_keys()) steps.push_back({key});
  return steps;
}

void check_ranges_recursively(const Value& value) {
  if (!value.is_list && value.table == nullptr) check_range(value);
  for (const Value& item : value.items) check_ranges_recursively(item);
}

// Resolves the card's `extends`.
Value expand_card(Value card) {
  Value config = Value::make_table(get_config_table());
  card.field = &get_config_field(key::gpus);
  config.ensure_member(key::gpus).items.push_back(std::move(card));
  return expand_config(std::move(config)).get_member(key::gpus).items.at(0);
}

// Unlike put_member(), this drops the members that the new one supersedes.
void overlay_member(Value& table, Value member) {
  Value layer = Value::make_table(*table.table);
  layer.put_member(std::move(member));
  if (table.table == &get_device_table()) return overlay_card(table, std::move(layer));
  table.apply_overlay(std::move(layer));
}

void store_value(Value& table, Steps steps, const Value& value) {
  const auto& [key, selected_index] = steps.front();
  const Steps rest = steps.subspan(1);
  if (!selected_index) {
    if (!rest.empty()) return store_value(table.ensure_member(key), rest, value);
    // A table replaces the old one, so that --driver drops a config's own switches.
    if (value.table != nullptr) table.erase_member(key);
    return overlay_member(table, value);
  }
  std::vector<Value>& items = table.ensure_member(key).items;
  const size_t index = selected_index == Edit::kAppend ? items.size() : *selected_index;
  if (index > items.size() || (index == items.size() && !rest.empty())) {
    throw_error_at({value.origin.file, 0, std::string(key.get_name())},
                   "index {} is out of range: the list has {}, numbered from 0", index,
                   format_count(items.size(), "element"));
  }
  if (!rest.empty()) return store_value(items[index], rest, value);
  Value element = value.table == &get_device_table() ? expand_card(value) : value;
  items.resize(std::max(items.size(), index + 1));
  items[index] = std::move(element);
}

void set_card_count(Value& config, size_t count, const Origin& origin) {
  std::vector<Value>& cards = config.ensure_member(key::gpus).items;
  // The count excludes a guest.
  const auto guest_range = std::ranges::stable_partition(cards, is_described);
  const std::vector<Value> guests(guest_range.begin(), guest_range.end());
  const size_t old_count = cards.size() - guests.size();
  if (old_count == 0 && count != 0) {
    throw_error_at({origin.file}, "the machine has no GPU to repeat");
  }
  cards.resize(std::min(old_count, count));
  ConfigSize size;
  for (size_t i = old_count; i < count; ++i) {
    size.add_value(cards.emplace_back(make_card_copy(cards[i % old_count], i - i % old_count)));
  }
  cards.insert(cards.end(), guests.begin(), guests.end());
  // A captured generation_id is valid only for the captured number of nodes.
  if (Value* host = config.find_member(key::host); host != nullptr && count != old_count) {
    host->erase_member(key::generation_id);
  }
}

void store_in_every_card(Value& config, Steps steps, const Value& value) {
  std::vector<Value>& cards = config.ensure_member(key::gpus).items;
  const AnyKey key = steps.front().key;
  // In a mixed machine, a partition mode applies only to the cards that can be partitioned.
  const bool skips_unpartitionable =
      (key == key::compute_partition || key == key::memory_partition) &&
      std::ranges::any_of(cards, can_partition);
  const bool is_per_card = !steps.front().index && get_device_table().get_field(key).per_card;
  ConfigSize size;
  for (size_t i = 0; i < cards.size(); ++i) {
    if (i > 0) size.add_value(cards[i - 1]);
    if (skips_unpartitionable && !can_partition(cards[i])) continue;
    if (!is_per_card) {
      store_value(cards[i], steps, value);
      continue;
    }
    Value layer = Value::make_table(get_device_table());
    layer.put_member(value);
    cards[i].erase_member(key);
    cards[i].apply_overlay(make_card_copy(std::move(layer), i));
  }
}

// An edit below `vm` or `topology` also changes the cards that are already expanded.
void apply_layout_edit(Value& config, const Edit& edit) {
  const Layout old_layout = read_layout(config);
  store_value(config, edit.path, edit.value);
  if (const Value* count = config.find_path(key::vm / key::gpu / key::num_gpus)) {
    set_card_count(config, count->number, edit.value.origin);
    config.find_path(key::vm / key::gpu)->erase_member(key::num_gpus);
  }
  fold_synonyms(config, &edit.value.origin);
  const Layout new_layout = read_layout(config);
  const Value* device = config.find_path(key::vm / key::gpu / key::device);
  ConfigSize size;
  for (size_t copy = 0; Value& card : config.find_member(key::gpus)->items) {
    if (!is_described(card)) continue;
    erase_layout_conflicts(card, new_layout, old_layout);
    if (device != nullptr) card.apply_overlay(make_card_copy(expand_card(*device), copy++));
    size.add_value(card);
  }
  if (device != nullptr) config.find_path(key::vm / key::gpu)->erase_member(key::device);
}

void apply_edit(Value& config, const Edit& edit) {
  check_ranges_recursively(edit.value);
  const Edit::Step& first = edit.path.front();
  if (first.index == Edit::kEveryCard) {
    store_in_every_card(config, Steps(edit.path).subspan(1), edit.value);
  } else if (edit.has_target(key::num_gpus)) {
    set_card_count(config, edit.value.number, edit.value.origin);
  } else if (first.key == key::vm || first.key == key::topology) {
    apply_layout_edit(config, edit);
  } else {
    store_value(config, edit.path, edit.value);
    if ((first.key == key::gpus && !first.index) || first.key == key::dbt_guest) {
      config = expand_config(std::move(config));
    }
  }
}

}  // namespace

Value make_value_for(const KeyPath& path) { return Value::make_member(get_config_field(path)); }

Value make_element_for(const KeyPath& path) { return Value::make_element(get_config_field(path)); }

Edit make_replace_edit(const KeyPath& path, Value value) {
  return {to_steps(path), std::move(value)};
}

Edit make_append_edit(const KeyPath& path, Value element) {
  Edit edit = {to_steps(path), std::move(element)};
  edit.path.back().index = Edit::kAppend;
  return edit;
}

void apply_edits(Value& config, std::span<const Edit> edits) {
  for (const Edit& edit : edits) apply_edit(config, edit);
}

}  // namespace kfdsim
