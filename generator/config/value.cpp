#include "generator/config/value.h"

#include <algorithm>
#include <filesystem>
#include <utility>

namespace kfdsim {
namespace {

// Pairs of overlapping keys: an overlay that changes the first erases an inherited second, which
// could contradict it.
constexpr std::pair<AnyKey, AnyKey> kSupersedes[] = {
    {key::simd_count, key::cu_masks},
    {key::num_xcc, key::cu_masks},
    {key::num_xcc, key::partition_modes},
    {key::num_shader_engines, key::cu_masks},
    {key::num_shader_arrays_per_engine, key::cu_masks},
    {key::num_cu_per_sh, key::cu_masks},
    {key::cu_masks, key::simd_count},
    {key::pci_address, key::location_id},
    {key::pci_address, key::domain},
    {key::location_id, key::pci_address},
    {key::gfx_target_version, key::asic},
    {key::gfx_target_version, key::gc_version},
    {key::compute_partition, key::partitions},
    {key::compute_partition, key::gpu_id},
    {key::memory_partition, key::partitions},
    {key::memory_partition, key::gpu_id},
    {key::power_cap_default_w, key::power_cap_w},
    {key::max_engine_clk_fcompute, key::sclk_levels},
    {key::mem_clk_max, key::mclk_levels},
    {key::vram_aperture_bytes, key::large_bar},
    {key::large_bar, key::vram_aperture_bytes},
};

}  // namespace

Value Value::make_member(const Field& type, Origin origin) {
  Value value = make_element(type, std::move(origin));
  if (type.list) value.table = nullptr;
  value.is_list = type.list;
  return value;
}

Value Value::make_element(const Field& type, Origin origin) {
  return {.field = &type, .table = type.table, .origin = std::move(origin)};
}

Location Value::get_location() const {
  return {origin.file, origin.line, field != nullptr ? std::string(field->name) : ""};
}

bool Value::is_equal_to(const Value& other) const {
  return field == other.field && number == other.number && text == other.text &&
         std::ranges::equal(items, other.items, &Value::is_equal_to);
}

std::string Value::resolve_path() const {
  if (origin.kind != OriginKind::file) return text;
  return std::filesystem::path(origin.file).parent_path() / text;
}

const Value* Value::find_member(AnyKey key) const {
  const Field* expected = &table->get_field(key);
  for (const Value& item : items) {
    if (item.field == expected) return &item;
  }
  return nullptr;
}

Value* Value::find_member(AnyKey key) {
  return const_cast<Value*>(std::as_const(*this).find_member(key));
}

const Value* Value::find_path(const KeyPath& path) const {
  const Value* value = this;
  for (const AnyKey key : path.get_keys()) {
    if (value != nullptr) value = value->find_member(key);
  }
  return value;
}

Value* Value::find_path(const KeyPath& path) {
  return const_cast<Value*>(std::as_const(*this).find_path(path));
}

std::optional<uint64_t> Value::find_number(NumberKey key) const {
  const Value* value = find_member(key);
  return value != nullptr ? std::optional(value->number) : std::nullopt;
}

const Value& Value::get_member(AnyKey key) const {
  const Value* value = find_member(key);
  if (value == nullptr) throw_error_at(get_location(key), "required key is missing");
  return *value;
}

std::string Value::get_text(TextKey key) const {
  const Value* value = find_member(key);
  return value != nullptr ? value->text : "";
}

std::vector<uint32_t> Value::get_numbers(NumberListKey key) const {
  std::vector<uint32_t> numbers;
  for (const Value& item : get_list(key)) numbers.push_back(item.number);
  return numbers;
}

std::span<const Value> Value::get_list(ListKey key) const {
  const Value* list = find_member(key);
  return list != nullptr ? std::span(list->items) : std::span<const Value>();
}

Location Value::get_location(AnyKey key) const {
  const Value* value = find_member(key);
  if (value != nullptr && value->origin.has_location()) return value->get_location();
  return {origin.file, origin.line, std::string(key.get_name())};
}

Value& Value::put_member(Value member) {
  const auto position = std::ranges::lower_bound(items, member.field, {}, &Value::field);
  if (position != items.end() && position->field == member.field) {
    return *position = std::move(member);
  }
  return *items.insert(position, std::move(member));
}

Value& Value::ensure_member(AnyKey key) {
  Value* existing = find_member(key);
  return existing != nullptr ? *existing : put_member(make_member(table->get_field(key), origin));
}

void Value::set_member(NumberKey key, uint64_t value, Origin from) {
  put_member(make_member(table->get_field(key), std::move(from))).number = value;
}

void Value::set_member(TextKey key, std::string value, Origin from) {
  put_member(make_member(table->get_field(key), std::move(from))).text = std::move(value);
}

void Value::set_member(NumberListKey key, const std::vector<uint32_t>& values, Origin from) {
  Value& list = put_member(make_member(table->get_field(key), std::move(from)));
  for (const uint32_t value : values) list.items.push_back({.field = list.field, .number = value});
}

Value& Value::append_element(ListKey key) {
  Value& list = ensure_member(key);
  return list.items.emplace_back(make_element(*list.field, list.origin));
}

void Value::erase_member(AnyKey key) {
  const Field* erased = &table->get_field(key);
  std::erase_if(items, [&](const Value& item) { return item.field == erased; });
}

void Value::merge_defaults(const Value& defaults) {
  for (const Value& item : defaults.items) {
    if (!std::ranges::binary_search(items, item.field, {}, &Value::field)) put_member(item);
  }
}

void Value::apply_overlay(Value upper) {
  if (table == &get_device_table()) {
    for (const auto& [superseding, superseded] : kSupersedes) {
      const Value* new_value = upper.find_member(superseding);
      if (new_value == nullptr) continue;
      const Value* old_value = find_member(superseding);
      if (old_value == nullptr || !old_value->is_equal_to(*new_value)) erase_member(superseded);
    }
  }
  for (Value& item : upper.items) {
    Value* lower = find_member(item.field->key);
    if (lower != nullptr && item.table != nullptr) {
      lower->apply_overlay(std::move(item));
    } else if (item.field->zero_is_unset && item.number == 0) {
      erase_member(item.field->key);
    } else if (item.table != nullptr) {
      put_member(make_member(*item.field)).apply_overlay(std::move(item));
    } else {
      put_member(std::move(item));
    }
  }
  if (upper.origin.has_location()) origin = std::move(upper.origin);
}

}  // namespace kfdsim
