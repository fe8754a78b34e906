// Small string helpers.
#pragma once

#include <cstdint>
#include <format>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kfdsim {

std::string_view trim_whitespace(std::string_view text);
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);

// Keeps empty fields.
std::vector<std::string_view> split_string(std::string_view text, char separator);
// Splits at runs of `separators`, so no token is empty.
std::vector<std::string_view> split_tokens(std::string_view text,
                                           std::string_view separators = " \t\r\n");
// One CSV record; quoted cells may hold commas and doubled quotes.
std::vector<std::string> split_csv(std::string_view line);

// Parses all of `text`. Base 0 means decimal, or hexadecimal after 0x.
std::optional<uint64_t> parse_number(std::string_view text, int base = 0);
// The N of a name such as cardN.
std::optional<uint32_t> parse_numeric_suffix(std::string_view prefix, std::string_view name);

std::string encode_hex(std::string_view bytes);
std::optional<std::string> decode_hex(std::string_view digits);

// "192 GiB" when the size is a whole number of some unit, else the plain number.
std::string format_exact_size(uint64_t bytes);
// "191.98 GiB".
std::string format_rounded_size(uint64_t bytes);
// Each element formatted with `pattern`, with `separator` between elements.
template <std::ranges::input_range Range>
std::string format_list(
    Range&& elements, std::string_view separator,
    std::format_string<const std::ranges::range_value_t<Range>&> pattern = "{}") {
  std::string text;
  std::string_view next_separator;
  for (const std::ranges::range_value_t<Range>& element : elements) {
    text += next_separator;
    text += std::format(pattern, element);
    next_separator = separator;
  }
  return text;
}
// "0-3,8".
std::string format_ranges(std::span<const uint32_t> ascending);
// "1 GPU", "2 GPUs".
std::string format_count(size_t count, std::string_view noun);

// "EPERM", and back.
std::string get_errno_name(int error);
std::optional<int> parse_errno_name(std::string_view name);

// Drops a byte order mark and converts UTF-16, which PowerShell writes, to UTF-8.
std::string decode_text(std::string bytes);
// Escapes control characters other than newline, bidirectional marks, and bytes that are not UTF-8.
std::string escape_unprintable(std::string_view text);

// The candidates that `word` is most likely a misspelling of, best first; at most three.
std::vector<std::string> find_nearest_names(std::string_view word,
                                            std::span<const std::string> candidates);
// "; did you mean a or b?", or nothing.
std::string format_suggestion(std::string_view word, std::span<const std::string> candidates);

}  // namespace kfdsim
