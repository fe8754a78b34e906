// schemas/config.fbs at run time. Every config reader and writer is driven by it.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "generator/config/key.h"

namespace kfdsim {

struct Table;

struct Field {
  enum class Type : uint8_t { boolean, integer, enumeration, text, table };
  // See schemas/attributes.fbs.
  enum class Notation : uint8_t { plain, hex, bytes, dotted, gfx, error };

  std::string_view name;
  AnyKey key;
  std::string doc;
  Type type = Type::integer;
  Notation notation = Notation::plain;
  bool list = false;
  const Table* table = nullptr;
  std::vector<std::pair<std::string, uint64_t>> enumerators;
  int64_t min = 0;
  uint64_t max = 0;
  bool zero_is_unset = false;
  bool per_card = false;
  bool sensor = false;

  // The wire format.
  uint16_t vtable_offset = 0;
  uint8_t scalar_bytes = 0;
  bool is_signed = false;
  bool has_default = false;
  uint64_t default_value = 0;
};

struct Table {
  std::string_view name;
  std::vector<Field> fields;  // in declaration order

  // The index in `fields` of each key; kNoField for the keys of other tables.
  static constexpr uint8_t kNoField = UINT8_MAX;
  std::array<uint8_t, std::size(kKeyDefinitions)> field_indices = {};

  // For names from user input. Null if the table has no such field.
  const Field* find_field(std::string_view field_name) const;
  // Throws std::logic_error for another table's key.
  const Field& get_field(AnyKey key) const;
  std::vector<std::string> get_field_names() const;
};

// SimulationConfig and KfdDeviceInfo.
const Table& get_config_table();
const Table& get_device_table();
// The field at `path` from the root table.
const Field& get_config_field(const KeyPath& path);

// Whether `bytes` is a valid FlatBuffer of the root table.
bool verify_binary_config(std::string_view bytes);

}  // namespace kfdsim
