#include "generator/config/scalar.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <format>
#include <ranges>

#include "common/text.h"

namespace kfdsim {
namespace {

using enum Field::Notation;

// An integer that a JSON tool wrote as a float, or the amount of a size such as 1.5 GiB.
std::optional<uint64_t> parse_scaled_number(std::string_view text, uint64_t scale) {
  constexpr double kMaxExactDouble = 0x1p53;
  double value = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), value);
  value *= static_cast<double>(scale);
  const bool is_integral = value >= 0 && value < kMaxExactDouble && value == std::floor(value);
  if (result.ec != std::errc() || result.ptr != text.end() || !is_integral) return std::nullopt;
  return static_cast<uint64_t>(value);
}

std::optional<uint64_t> parse_size(std::string_view text, const Location& where) {
  const size_t unit_start = text.find_first_not_of("0123456789. ");
  if (unit_start == 0 || unit_start == std::string_view::npos) return std::nullopt;
  const std::string unit = to_upper(text.substr(unit_start));
  const std::string_view amount = trim_whitespace(text.substr(0, unit_start));
  const size_t power = std::string_view("KMGT").find(unit[0]);
  if (power == std::string_view::npos) return std::nullopt;
  if (unit.substr(1) == "B") {
    throw_error_at(where, "'{}' could be decimal or binary; write {} {}iB, or the number of bytes",
                   text, amount, unit[0]);
  }
  if (unit.size() > 1 && unit.substr(1) != "IB" && unit.substr(1) != "I") return std::nullopt;
  return parse_scaled_number(amount, uint64_t{1} << (10 * (power + 1)));
}

std::optional<uint64_t> parse_dotted_version(std::string_view text) {
  const auto parts = split_string(text, '.');
  if (parts.size() != 3) return std::nullopt;
  uint64_t packed = 0;
  for (const std::string_view part : parts) {
    const auto number = parse_number(part, 10);
    if (!number || *number > 99) return std::nullopt;
    packed = packed * 100 + *number;
  }
  return packed;
}

std::optional<uint64_t> parse_integer(const Field& field, std::string_view text,
                                      const Location& where) {
  if (text.starts_with('+')) text.remove_prefix(1);
  if (const auto number = parse_number(text)) return number;
  if (field.notation == gfx && parse_gfx_name(text)) return parse_gfx_name(text);
  if (field.notation == gfx && text.ends_with(".0") && !parse_dotted_version(text))
    return parse_scaled_number(text, 1);
  if (field.notation == gfx || field.notation == dotted) return parse_dotted_version(text);
  if (field.notation == error) return parse_errno_name(text);
  const auto magnitude = text.starts_with('-') ? parse_number(text.substr(1)) : std::nullopt;
  if (magnitude && field.is_signed) return -*magnitude;
  if (magnitude) throw_error_at(where, "{} is negative; the lowest value is {}", text, field.min);
  if (!text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos) {
    throw_error_at(where, "{} is too large; the highest value is {}", text, field.max);
  }
  // Some locales use '.' as a thousands separator (1.216), so only ".0" or an exponent is
  // unambiguous.
  const bool is_integral_float = text.ends_with(".0") || text.find_first_of("eE") != text.npos;
  if (const auto number = is_integral_float ? parse_scaled_number(text, 1) : std::nullopt)
    return number;
  return field.notation == bytes ? parse_size(text, where) : std::nullopt;
}

std::string_view describe_integer_format(const Field& field) {
  switch (field.notation) {
    case hex: return "an integer; hexadecimal needs 0x, as in 0x74a1";
    case bytes: return "a size, such as 192 GiB or 206158430208";
    case dotted: return "a version, such as 9.4.3";
    case gfx: return "a gfx target, such as gfx942 or 90402";
    case error: return "an errno name, such as EPERM";
    case plain: break;
  }
  return "an integer without units or separators";
}

// Web pages put one between a number and its unit.
std::string replace_no_break_spaces(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  return text | std::views::split(kNoBreakSpace) | std::views::join_with(' ') |
         std::ranges::to<std::string>();
}

uint64_t parse_boolean(std::string_view text, const Location& where) {
  const std::string lowercase = to_lower(text);
  if (lowercase == "true" || lowercase == "yes" || lowercase == "on" || lowercase == "1") return 1;
  if (lowercase == "false" || lowercase == "no" || lowercase == "off" || lowercase == "0") return 0;
  throw_error_at(where, "expected true or false, not '{}'", text);
}

uint64_t parse_enumerator(const Field& field, std::string_view text, const Location& where) {
  std::vector<std::string> names;
  for (const auto& [name, value] : field.enumerators) {
    if (name == to_lower(text) || parse_number(text) == value) return value;
    names.push_back(name);
  }
  throw_error_at(where, "'{}' is not one of {}", text, format_list(names, ", "));
}

}  // namespace

Value parse_scalar(const Field& field, std::string_view text, Origin origin) {
  Value value = Value::make_element(field, std::move(origin));
  if (field.type == Field::Type::text) {
    value.text = text;
    check_range(value);
    return value;
  }
  const std::string normalized = replace_no_break_spaces(text);
  text = trim_whitespace(normalized);
  const Location where = value.get_location();
  if (field.type == Field::Type::boolean) {
    value.number = parse_boolean(text, where);
  } else if (field.type == Field::Type::enumeration) {
    value.number = parse_enumerator(field, text, where);
  } else {
    const auto number = parse_integer(field, text, where);
    if (!number) throw_error_at(where, "'{}' is not {}", text, describe_integer_format(field));
    value.number = *number;
    check_range(value);
  }
  return value;
}

void check_range(const Value& value) {
  const Field& field = *value.field;
  // A NUL would truncate any path that contains the value.
  if (value.text.find('\0') != std::string::npos && field.key != key::content) {
    throw_error_at(value.get_location(), "has a NUL character; remove it");
  }
  constexpr uint64_t kMaxErrno = 255;
  const uint64_t max = field.notation == error ? kMaxErrno : field.max;
  const auto as_signed = static_cast<int64_t>(value.number);
  const bool too_high = value.number > max && (!field.is_signed || as_signed >= 0);
  const bool too_low = as_signed < field.min && (field.is_signed || as_signed >= 0);
  if (too_high) {
    throw_error_at(value.get_location(), "{} is too large; the highest value is {}", value.number,
                   max);
  }
  if (too_low) {
    throw_error_at(value.get_location(), "{} is too small; the lowest value is {}", as_signed,
                   field.min);
  }
  const auto known = [&](const auto& enumerator) { return enumerator.second == value.number; };
  if (field.type == Field::Type::enumeration && std::ranges::none_of(field.enumerators, known)) {
    throw_error_at(value.get_location(), "{} is not a value of this enum", value.number);
  }
}

std::string format_scalar(const Value& value) {
  const Field& field = *value.field;
  if (field.type == Field::Type::text) return value.text;
  if (field.type == Field::Type::boolean) return value.number != 0 ? "true" : "false";
  for (const auto& [name, number] : field.enumerators) {
    if (number == value.number) return name;
  }
  switch (field.notation) {
    case hex: return std::format("{:#x}", value.number);
    case bytes: return format_exact_size(value.number);
    case dotted: return format_dotted_version(value.number);
    case gfx:
      return parse_gfx_name(format_gfx_name(value.number)) == value.number
                 ? format_gfx_name(value.number)
                 : std::to_string(value.number);
    case error: return get_errno_name(static_cast<int>(value.number));
    case plain: break;
  }
  return field.is_signed ? std::to_string(static_cast<int64_t>(value.number))
                         : std::to_string(value.number);
}

std::optional<uint32_t> parse_gfx_name(std::string_view name) {
  const std::string text = to_lower(name.substr(0, name.find(':')));
  if (!text.starts_with("gfx") || text.size() < 6 || text.size() > 7) return std::nullopt;
  const auto major = parse_number(text.substr(3, text.size() - 5), 10);
  const auto rest = parse_number(text.substr(text.size() - 2), 16);
  if (!major || !rest) return std::nullopt;
  return *major * 10000 + *rest / 16 * 100 + *rest % 16;
}

std::string format_gfx_name(uint32_t target_version) {
  return std::format("gfx{}{:x}{:x}", target_version / 10000, target_version / 100 % 100,
                     target_version % 100);
}

std::string format_dotted_version(uint32_t version) {
  return std::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

}  // namespace kfdsim
