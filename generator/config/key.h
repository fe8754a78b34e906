// Typed config keys. The build generates one constant in namespace `key` for each field name in
// schemas/config.fbs, so a misspelt key, or a key read as the wrong type, does not compile.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace kfdsim {

// A key of any type.
struct AnyKey {
  uint16_t id = 0;  // index into kKeyDefinitions

  constexpr std::string_view get_name() const;
  friend constexpr bool operator==(AnyKey, AnyKey) = default;
};
using KeyList = std::initializer_list<AnyKey>;

// An integer or a boolean.
struct NumberKey : AnyKey {};
template <typename Enum>
struct EnumKey : NumberKey {};
struct TextKey : AnyKey {};
struct TableKey : AnyKey {};
struct ListKey : AnyKey {};
struct NumberListKey : ListKey {};
struct TextListKey : ListKey {};
struct TableListKey : ListKey {};

struct KeyDefinition {
  std::string_view name;
  // Bit masks of table indices in config.bfbs: the tables that have this key, and a TableKey's
  // types.
  uint64_t parent_tables;
  uint64_t child_tables;
};

// Defines kKeyDefinitions, sorted by name, and namespace `key`.
#include "schemas/config_keys.inc"

constexpr std::string_view AnyKey::get_name() const { return kKeyDefinitions[id].name; }

// Keys through nested tables, written key::vm / key::gpu / key::xcd.
class KeyPath {
 public:
  template <std::derived_from<AnyKey> TypedKey>
  constexpr KeyPath(TypedKey first) : keys_{first} {}

  constexpr std::span<const AnyKey> get_keys() const { return {keys_.data(), size_}; }
  constexpr AnyKey get_last_key() const { return keys_[size_ - 1]; }
  // Requires at least two keys.
  constexpr KeyPath get_parent() const {
    KeyPath parent = *this;
    --parent.size_;
    return parent;
  }
  // "vm.gpu.xcd".
  std::string to_string() const;

  friend consteval KeyPath operator/(KeyPath parent, AnyKey child);

 private:
  static constexpr size_t kMaxKeys = 6;
  std::array<AnyKey, kMaxKeys> keys_;
  uint8_t size_ = 1;
};

// Does not compile unless the table at `parent` has the key `child`.
consteval KeyPath operator/(KeyPath parent, AnyKey child) {
  if ((kKeyDefinitions[parent.get_last_key().id].child_tables &
       kKeyDefinitions[child.id].parent_tables) == 0) {
    throw std::logic_error("the parent table has no such key");
  }
  parent.keys_.at(parent.size_++) = child;
  return parent;
}

}  // namespace kfdsim
