// A config as data: only the values that were given, checked against the schema, each with its
// origin.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "common/error.h"
#include "generator/config/key.h"
#include "generator/config/origin.h"
#include "generator/config/schema.h"

namespace kfdsim {

inline constexpr uint32_t kConfigFormatVersion = 1;

// A scalar, a list or a table.
struct Value {
  const Field* field = nullptr;  // null at the root
  const Table* table = nullptr;  // set in tables, but not in lists of them
  bool is_list = false;
  uint64_t number = 0;
  std::string text;
  std::vector<Value> items;  // a list's elements, or a table's members in schema order
  Origin origin;

  static Value make_table(const Table& type) { return {.table = &type}; }
  // An empty value of `type`: a list if the field is one.
  static Value make_member(const Field& type, Origin origin = {});
  // An empty element for the list `type`.
  static Value make_element(const Field& type, Origin origin = {});

  Location get_location() const;
  // False for 0, empty text and an empty list or table.
  bool is_nonempty() const { return number != 0 || !text.empty() || !items.empty(); }
  // Ignores origins.
  bool is_equal_to(const Value& other) const;
  // `text` as a path. It is relative to the config file's directory if it comes from a file.
  std::string resolve_path() const;

  // The remaining functions are for tables. They throw std::logic_error for another table's key.

  // Null if the member is absent.
  const Value* find_member(AnyKey key) const;
  Value* find_member(AnyKey key);
  const Value* find_path(const KeyPath& path) const;
  Value* find_path(const KeyPath& path);
  bool has_key(AnyKey key) const { return find_member(key) != nullptr; }
  std::optional<uint64_t> find_number(NumberKey key) const;

  // These throw an Error that names the key if the member is absent.
  const Value& get_member(AnyKey key) const;
  uint64_t operator[](NumberKey key) const { return get_member(key).number; }

  // These read an absent member as 0, false or empty.
  uint64_t get_number_or_zero(NumberKey key) const { return find_number(key).value_or(0); }
  bool is_enabled(NumberKey key) const { return get_number_or_zero(key) != 0; }
  std::string get_text(TextKey key) const;
  std::vector<uint32_t> get_numbers(NumberListKey key) const;
  std::span<const Value> get_list(ListKey key) const;

  // The member's location, or this table's if the member has none.
  Location get_location(AnyKey key) const;

  // Adds or replaces a member.
  Value& put_member(Value member);
  // Returns the member, after adding an empty one if it is absent.
  Value& ensure_member(AnyKey key);
  void set_member(NumberKey key, uint64_t value, Origin from = {});
  void set_member(TextKey key, std::string value, Origin from = {});
  void set_member(NumberListKey key, const std::vector<uint32_t>& values, Origin from = {});
  template <typename Enum>
  void set_member(EnumKey<Enum> key, std::type_identity_t<Enum> value, Origin from = {}) {
    set_member(NumberKey(key), std::to_underlying(value), std::move(from));
  }
  Value& append_element(ListKey key);
  void erase_member(AnyKey key);

  // Sets a member only if it is absent. `rule` explains the value in `kfdsim show`.
  template <typename TypedKey, typename T>
  void set_default(TypedKey key, T&& value, std::string_view rule) {
    if (!has_key(key)) set_member(key, std::forward<T>(value), make_rule_origin(rule));
  }
  // Copies each member of `defaults` that is absent here.
  void merge_defaults(const Value& defaults);
  // Merges `upper` into this table: tables merge recursively, lists and scalars are replaced.
  void apply_overlay(Value upper);
};

}  // namespace kfdsim
