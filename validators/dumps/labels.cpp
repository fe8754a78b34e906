#include "validators/dumps/labels.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "common/error.h"
#include "common/text.h"
#include "validators/dumps/dump_size.h"

namespace kfdsim {
namespace {

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

unsigned char fold_case(char c) { return std::tolower(static_cast<unsigned char>(c)); }

std::string_view get_label_name(std::string_view label) {
  return label.substr(0, label.find_last_not_of(" :#") + 1);
}

// Returns the offset of the value if `text` starts with `label`; otherwise 0.
size_t match_label(std::string_view text, std::string_view label) {
  size_t end = 0;
  const auto skip_characters = [&](std::string_view characters) {
    const size_t start = end;
    end = std::min(text.find_first_not_of(characters, end), text.size());
    return end > start;
  };
  for (const char expected : label) {
    bool matches = false;
    if (expected == ' ') {
      matches = skip_characters(" \t");
    } else if (expected == '#') {
      return end < text.size() && text[end] >= '0' && text[end] <= '9' ? end : 0;
    } else if (expected == ':') {
      skip_characters(" \t\"'");
      return skip_characters(":=|") ? end : 0;
    } else {
      matches = end < text.size() && fold_case(text[end]) == fold_case(expected);
      ++end;
    }
    if (!matches) return 0;
  }
  return end < text.size() && is_word_character(text[end]) ? 0 : end;
}

std::string_view unquote_value(std::string_view value) {
  value.remove_prefix(std::min(value.find_first_not_of(" \t:|"), value.size()));
  if (value.starts_with('"') || value.starts_with('\''))
    return trim_whitespace(value.substr(1, value.find(value[0], 1) - 1));
  return value.substr(0, value.find_last_not_of(" \t,;|{}[\"'") + 1);
}

}  // namespace

std::string_view LabeledValue::get_first_word() const {
  return value.substr(0, value.find_first_of(" \t,;"));
}

std::optional<uint64_t> LabeledValue::parse_integer() const {
  if (value.starts_with("0x") || value.starts_with("0X"))
    return parse_number(value.substr(0, value.find_first_not_of("0123456789abcdefABCDEF", 2)));
  const std::string_view digits = value.substr(0, value.find_first_not_of("0123456789"));
  std::string_view number = value.substr(0, value.find_first_not_of("0123456789.,'E+"));
  const std::string_view tail = value.substr(digits.size());
  if (digits.size() <= 3 && tail.starts_with(' ') && tail.size() >= 4 &&
      parse_number(tail.substr(1, 3), 10))
    number = value.substr(0, value.find_first_not_of("0123456789 "));
  number = number.substr(0, number.find_last_of("0123456789") + 1);
  if (!digits.empty() && number != digits && number.substr(digits.size()) != ".0") {
    throw_error_at({std::string(dump_name), line, std::string(label)},
                   "'{}' is not an integer as the tool prints it; "
                   "paste the output without reformatting",
                   number);
  }
  return parse_number(digits);
}

std::vector<LabeledValue> LabeledText::list_lines() const {
  std::vector<LabeledValue> entries;
  for (const auto& [line, number] :
       std::views::zip(split_string(clean_.text, '\n'), clean_.line_numbers))
    entries.push_back({.value = line, .source = line, .line = number, .dump_name = dump_name_});
  return entries;
}

std::vector<LabeledValue> LabeledText::scan_labels(std::span<const std::string_view> labels) const {
  std::array<std::vector<std::string_view>, 256> by_first_byte;
  for (const std::string_view label : labels) by_first_byte[fold_case(label[0])].push_back(label);
  for (auto& candidates : by_first_byte)
    std::ranges::stable_sort(candidates, std::greater(), &std::string_view::size);
  std::vector<LabeledValue> entries;
  DumpSize size(dump_name_, kMaxPasteEntries);
  for (const auto& [line, number] :
       std::views::zip(split_string(clean_.text, '\n'), clean_.line_numbers)) {
    const size_t first_entry = entries.size();
    for (size_t start = 0; start < line.size(); ++start) {
      if (line[start] == ' ' || (start > 0 && is_word_character(line[start - 1]))) continue;
      for (const std::string_view label : by_first_byte[fold_case(line[start])]) {
        const size_t offset = match_label(line.substr(start), label);
        if (offset == 0) continue;
        size.add_counts(1, 0);
        const bool is_json_key = start > 0 && (line[start - 1] == '"' || line[start - 1] == '\'');
        entries.push_back({get_label_name(label), line.substr(start + offset), line.substr(start),
                           is_json_key, number, dump_name_});
        start += offset - 1;
        break;
      }
    }
    for (size_t i = first_entry; i < entries.size(); ++i) {
      const size_t excess = i + 1 < entries.size() ? entries[i + 1].source.size() : 0;
      entries[i].source.remove_suffix(excess);
      entries[i].value.remove_suffix(excess);
      entries[i].value = unquote_value(entries[i].value);
    }
  }
  return entries;
}

void LabeledText::erase_entries(std::span<const LabeledValue> entries) {
  for (const LabeledValue& entry : entries) {
    std::fill_n(clean_.text.begin() + (entry.source.data() - clean_.text.data()),
                entry.source.size(), ' ');
  }
}

}  // namespace kfdsim
