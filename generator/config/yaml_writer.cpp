#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <format>

#include "common/text.h"
#include "generator/config/scalar.h"
#include "generator/config/yaml.h"

namespace kfdsim {
namespace {

constexpr size_t kLineWidth = 100;

using Commenter = std::function<Comments(const Value&)>;

std::string quote_if_needed(const std::string& text) {
  const auto plain = [](char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c == ' ';
  };
  const bool is_plain = !text.empty() && std::isalpha(text[0]) != 0 && text.back() != ' ' &&
                        std::ranges::all_of(text, plain) && to_lower(text) != "null";
  if (is_plain) return text;
  YAML::Emitter emitter;
  // The emitter escapes control characters, but not bidirectional formatting characters.
  if (escape_unprintable(text) != text) emitter.SetOutputCharset(YAML::EscapeNonAscii);
  emitter << YAML::DoubleQuoted << text;
  return emitter.c_str();
}

// Breaks `text` at spaces into lines that start with `first`, then `rest`.
std::string wrap_text(std::string_view text, const std::string& first, const std::string& rest) {
  std::string result = first;
  size_t line_start = 0;
  std::string_view gap;
  for (const std::string_view token : split_tokens(text)) {
    if (!gap.empty() && result.size() - line_start + token.size() >= kLineWidth) {
      line_start = result.size() + 1;
      result += "\n" + rest;
      gap = "";
    }
    result.append(gap).append(token);
    gap = " ";
  }
  return result;
}

// Puts identifying keys first. Schema order has them last, because new fields must be appended.
std::vector<std::reference_wrapper<const Value>> sort_for_reading(const Value& table) {
  static constexpr AnyKey kLeading[] = {key::format_version, key::description, key::source,
                                        key::extends,        key::asic,        key::marketing_name,
                                        key::pci_address};
  std::vector<std::reference_wrapper<const Value>> members(table.items.begin(), table.items.end());
  std::ranges::stable_sort(members, {}, [](const Value& member) {
    return std::ranges::find(kLeading, member.field->key);
  });
  return members;
}

void write_members(const Value& table, std::string first_prefix, const Commenter& comments,
                   std::string& out);

void write_list_of_tables(const Value& list, const std::string& indent, const Commenter& comments,
                          std::string& out) {
  for (const Value& item : list.items) {
    const std::string flow = write_yaml_flow(item);
    const auto commented = [&](const Value& member) {
      const Comments text = comments(member);
      return !text.above.empty() || !text.after.empty();
    };
    if (indent.size() + flow.size() + 2 <= kLineWidth &&
        std::ranges::none_of(item.items, commented)) {
      out += std::format("{}- {}\n", indent, flow);
    } else {
      write_members(item, indent + "- ", comments, out);
    }
  }
}

// `first_prefix` starts the first line; later lines are indented by its length.
void write_members(const Value& table, std::string first_prefix, const Commenter& comments,
                   std::string& out) {
  const std::string indent(first_prefix.size(), ' ');
  for (const Value& member : sort_for_reading(table)) {
    const Comments text = comments(member);
    if (!text.above.empty())
      out += wrap_text(escape_unprintable(text.above), indent + "# ", indent + "# ") + "\n";
    const std::string key =
        std::format("{}{}:", std::exchange(first_prefix, indent), member.field->name);
    const std::string end =
        text.after.empty() ? "\n" : "  # " + escape_unprintable(text.after) + "\n";
    if (member.field->table == nullptr || member.items.empty()) {
      const std::string flow = write_yaml_flow(member);
      const bool numbers = member.is_list && member.field->type != Field::Type::text;
      out += numbers ? wrap_text(flow, key + " ", indent + "  ") : std::format("{} {}", key, flow);
      out += end;
      continue;
    }
    out += key + end;
    if (member.is_list) {
      write_list_of_tables(member, indent + "  ", comments, out);
    } else {
      write_members(member, indent + "  ", comments, out);
    }
  }
}

}  // namespace

std::string write_yaml_flow(const Value& value) {
  if (!value.is_list && value.table == nullptr) {
    return value.field->type == Field::Type::text ? quote_if_needed(value.text)
                                                  : format_scalar(value);
  }
  std::vector<std::string> parts;
  for (const Value& item : value.items) {
    const std::string key = value.is_list ? "" : std::format("{}: ", item.field->name);
    parts.push_back(key + write_yaml_flow(item));
  }
  return value.is_list ? std::format("[{}]", format_list(parts, ", "))
                       : std::format("{{{}}}", format_list(parts, ", "));
}

std::string write_yaml(const Value& table, const Commenter& comments) {
  std::string out;
  write_members(table, "", comments, out);
  return out;
}

}  // namespace kfdsim
