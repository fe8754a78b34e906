// Configs as YAML or JSON text.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "generator/config/value.h"

namespace kfdsim {

Value read_yaml_config(std::string_view text, const std::string& file);

// The value of one setting. `as_element` reads an element of the list `field`.
Value read_yaml_value(const Field& field, bool as_element, std::string_view text,
                      const Origin& origin);

// The comments for a value: lines above it, and a remark after it.
struct Comments {
  std::string above;
  std::string after;
};
std::string write_yaml(const Value& table, const std::function<Comments(const Value&)>& comments);

// A value on one line, in YAML's flow style.
std::string write_yaml_flow(const Value& value);

// Throws an Error for a key that `table` lacks, with the likely fix.
[[noreturn]] void throw_unknown_key(const Table& table, const Location& where);

}  // namespace kfdsim
