#include "generator/load/config.h"

#include <filesystem>

#include "common/files.h"
#include "common/text.h"
#include "generator/catalog/catalog.h"
#include "generator/components/layout.h"
#include "generator/config/binary.h"
#include "generator/config/scalar.h"
#include "generator/config/size_limit.h"
#include "generator/config/synonyms.h"
#include "generator/config/yaml.h"
#include "generator/load/guest.h"
#include "generator/machine/architecture.h"
#include "generator/machine/card.h"

namespace kfdsim {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxExtendsDepth = 16;
constexpr size_t kMaxFilesRead = 2000;

// Running totals of the input. A file counts each time that it is read.
struct Totals {
  ConfigSize expanded, files;
  size_t file_count = 0;
};

struct LoadContext {
  size_t depth;  // of `extends`
  Totals& totals;
};

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored) && !fs::is_directory(path, ignored);
}

Value flatten_config(Value config, LoadContext context);

// `reference` is a text value: a catalog name or a path.
Value load_flattened_config(const Value& reference, LoadContext context) {
  const std::string& name = reference.text;
  const Location reference_location = reference.get_location();
  if (context.depth++ > kMaxExtendsDepth) {
    throw_error_at(reference_location, "more than {} files extend each other; is there a loop?",
                   kMaxExtendsDepth);
  }
  if (auto entry = find_catalog_config(name)) return flatten_config(std::move(*entry), context);
  const fs::path path = reference.resolve_path();
  if (!is_file(path) && name != "-") throw_unknown_machine(name, reference_location);
  const std::string bytes = read_file(path, kMaxConfigBytes);
  Value config = parse_config(bytes, path);
  context.totals.files.add_counts(0, bytes.size(), config);
  if (++context.totals.file_count > kMaxFilesRead) {
    throw_error_at(reference_location, "more files are read than the limit of {}", kMaxFilesRead);
  }
  return flatten_config(std::move(config), context);
}

Value get_shared_device(const Value& config) {
  Value device = Value::make_element(get_config_field(key::gpus), config.origin);
  if (const Value* own = config.find_path(key::vm / key::gpu / key::device))
    device.apply_overlay(*own);
  return device;
}

// Merges the card over the GPU that it `extends`. The key remains, to mark that the card does not
// inherit from vm.gpu.device.
void flatten_card(Value& card, const Layout& layout, LoadContext context) {
  const Value* base = card.find_member(key::extends);
  if (base == nullptr) return;
  const Value other = load_flattened_config(*base, context);
  if (other.has_key(key::gpus)) {
    throw_error_at(base->get_location(),
                   "{} lists several GPUs; a card extends one, such as mi300x", base->text);
  }
  Value merged_card = get_shared_device(other);
  fill_target_from_arch(merged_card, other);
  if (other.has_key(key::topology) || other.find_path(key::vm / key::gpu / key::xcd) ||
      other.find_path(key::vm / key::gpu / key::num_xcds))
    pin_layout(merged_card, read_layout(other));
  erase_layout_conflicts(merged_card, layout, {});
  merged_card.field = card.field;
  overlay_card(merged_card, std::move(card));
  card = std::move(merged_card);
}

Value load_base(const Value& name, LoadContext context) {
  Value base = load_flattened_config(name, context);
  // These keys describe only the base config, so they are not inherited.
  for (const AnyKey key : KeyList{key::description, key::source, key::fidelity})
    base.erase_member(key);
  return base;
}

// Merges `config` over its base. Its vm.gpu.device overrides the values of each card in the base.
Value extend_base(Value config, LoadContext context) {
  const Value* name = config.find_member(key::extends);
  Value flat = name != nullptr ? load_base(*name, context) : Value::make_table(get_config_table());
  if (name != nullptr) {
    Value merged = flat;
    merged.apply_overlay(config);
    const Layout now = read_layout(merged);
    const Layout before = read_layout(flat);
    Value* device = flat.find_path(key::vm / key::gpu / key::device);
    if (device != nullptr) erase_layout_conflicts(*device, now, before);
    const Value* own_device = config.find_path(key::vm / key::gpu / key::device);
    if (device != nullptr && own_device != nullptr) overlay_card(*device, *own_device);
    if (Value* cards = flat.find_member(key::gpus)) {
      for (Value& card : cards->items) {
        erase_layout_conflicts(card, now, before);
        Value shared = get_shared_device(config);
        context.totals.expanded.add_value(shared);
        overlay_card(card, std::move(shared));
      }
      if (config.find_path(key::vm / key::gpu / key::num_gpus) != nullptr)
        flat.erase_member(key::gpus);
    }
  }
  flat.apply_overlay(std::move(config));
  flat.erase_member(key::extends);
  return flat;
}

// dbt_guest.simulator_config replaces this config's GPUs with those of another config.
Value adopt_simulator_config(Value config, LoadContext context) {
  const Value* name = config.find_path(key::dbt_guest / key::simulator_config);
  if (!has_guest(config) || name == nullptr || name->text.empty()) return config;
  Value other = load_base(*name, context);
  if (has_guest(other)) {
    throw_error_at(name->get_location(), "{} already has a guest; a machine can have only one",
                   name->text);
  }
  for (const AnyKey key : KeyList{key::vm, key::topology, key::gpus}) config.erase_member(key);
  config.ensure_member(key::dbt_guest).erase_member(key::simulator_config);
  other.apply_overlay(std::move(config));
  return other;
}

// Resolves every `extends`.
Value flatten_config(Value config, LoadContext context) {
  if (config.get_number_or_zero(key::format_version) > kConfigFormatVersion) {
    throw_error_at(config.get_location(key::format_version),
                   "{} is newer than this kfdsim reads; upgrade it", config[key::format_version]);
  }
  if (config.get_list(key::gpus).size() > kMaxCards) {
    throw_error_at(config.get_location(key::gpus), "more cards than the limit of {}", kMaxCards);
  }
  context.totals.expanded.add_value(config);
  fold_synonyms(config);
  const Layout layout = read_layout(config);
  context.totals.expanded.add_counts(layout.components, 0, config);
  if (Value* device = config.find_path(key::vm / key::gpu / key::device))
    flatten_card(*device, layout, context);
  if (Value* guest = config.find_path(key::dbt_guest / key::guest_device))
    flatten_card(*guest, {}, context);
  if (Value* cards = config.find_member(key::gpus)) {
    const Value* count = config.find_path(key::vm / key::gpu / key::num_gpus);
    if (count != nullptr && count->number != 1) {
      throw_error_at(count->get_location(), "`gpus` already lists the cards; use `count` there");
    }
    for (Value& card : cards->items) flatten_card(card, layout, context);
  }
  return adopt_simulator_config(extend_base(std::move(config), context), context);
}

Value expand_cards(Value config) {
  Value device = get_shared_device(config);
  std::vector<Value> entries;
  if (Value* listed = config.find_member(key::gpus)) {
    entries = std::move(listed->items);
  } else if (fill_target_from_arch(device, config); !device.items.empty()) {
    const Value* count = config.find_path(key::vm / key::gpu / key::num_gpus);
    entries.emplace_back(Value::make_table(get_device_table()))
        .set_member(key::count, count ? count->number : 1);
  } else if (!has_guest(config)) {
    throw_error_at(config.get_location(),
                   "no GPU is described; add 'extends: mi300x', or vm.gpu.device{}",
                   config.has_key(key::dbt_guest) ? ", or 'enabled: true' under dbt_guest" : "");
  }
  std::vector<Value> cards;
  ConfigSize size;
  for (const Value& entry : entries) {
    for (size_t copy = 0; copy < entry.find_number(key::count).value_or(1); ++copy) {
      if (cards.size() == kMaxCards) {
        throw_error_at(entry.get_location(), "more cards than the limit of {}", kMaxCards);
      }
      Value& card =
          cards.emplace_back(entry.has_key(key::extends) ? Value::make_element(*device.field)
                                                         : make_card_copy(device, cards.size()));
      overlay_card(card, make_card_copy(entry, copy));
      card.erase_member(key::extends);
      card.erase_member(key::count);
      fill_target_from_arch(card, config);
      size.add_value(card);
    }
  }
  config.ensure_member(key::gpus).items = std::move(cards);
  if (Value* shared = config.find_path(key::vm / key::gpu)) {
    for (const AnyKey key : KeyList{key::device, key::num_gpus}) shared->erase_member(key);
  }
  append_guest(config);
  return config;
}

}  // namespace

Value parse_config(const std::string& bytes, const std::string& file) {
  if (bytes.size() > kMaxConfigBytes) {
    throw_error_at({file}, "larger than the limit of {} MiB for a config", kMaxConfigBytes >> 20);
  }
  const std::string text = decode_text(bytes);
  if (text.find('\0') != std::string::npos) return read_binary_config(bytes, file);
  return read_yaml_config(text, file);
}

Value expand_config(Value config) {
  Totals totals;
  return expand_cards(flatten_config(std::move(config), {0, totals}));
}

Value load_config(const std::string& name) {
  Totals totals;
  return expand_cards(load_flattened_config({.text = name}, {0, totals}));
}

std::optional<std::string> find_machine_file(const std::string& name) {
  std::error_code ignored;
  if ((name != "-" && !fs::exists(name, ignored)) || find_catalog_config(name)) return std::nullopt;
  return name;
}

Value make_card_copy(Value card, size_t copy) {
  if (copy == 0) return card;
  std::erase_if(card.items, [&](Value& member) {
    const bool steps = member.field->key == key::gpu_id || member.field->key == key::unique_id;
    if (steps && member.number != 0) member.number += copy;
    return member.field->per_card && !steps;
  });
  return card;
}

}  // namespace kfdsim
