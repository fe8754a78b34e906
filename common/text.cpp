#include "common/text.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <format>
#include <numeric>

#include "common/errno_names.h"

namespace kfdsim {
namespace {

constexpr std::array<std::string_view, 5> kSizeUnits = {"B", "KiB", "MiB", "GiB", "TiB"};
constexpr int kLastErrno = 133;

constexpr uint32_t kNoCharacter = 0xffff;

// The code point and its length in UTF-8; kNoCharacter and 1 for a byte that starts none.
std::pair<uint32_t, size_t> decode_utf8_character(std::string_view text) {
  constexpr uint32_t kLowest[] = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text[0]);
  const size_t length = std::countl_one(lead);
  if (length == 0) return {lead, 1};
  if (length == 1 || length > 4 || length > text.size()) return {kNoCharacter, 1};
  uint32_t code = lead & 0x7f >> length;
  for (const unsigned char byte : text.substr(1, length - 1)) {
    if (byte >> 6 != 2) return {kNoCharacter, 1};
    code = code << 6 | (byte & 0x3f);
  }
  const bool is_valid = code >= kLowest[length] && code <= 0x10ffff && code >> 11 != 0xd800 >> 11;
  return is_valid ? std::pair(code, length) : std::pair(kNoCharacter, size_t{1});
}

size_t compute_edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char from : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t replaced = diagonal + (from == b[j] ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({replaced, row[j] + 1, diagonal + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim_whitespace(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1);
}

std::string to_lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

std::string to_upper(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return result;
}

std::vector<std::string_view> split_string(std::string_view text, char separator) {
  std::vector<std::string_view> tokens;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    tokens.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  tokens.push_back(text);
  return tokens;
}

std::vector<std::string_view> split_tokens(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> tokens;
  size_t end = 0;
  for (size_t start = 0; (start = text.find_first_not_of(separators, end)) != text.npos;) {
    end = text.find_first_of(separators, start);
    tokens.push_back(text.substr(start, end - start));
  }
  return tokens;
}

std::vector<std::string> split_csv(std::string_view line) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '"' && quoted && line.substr(i).starts_with("\"\"")) {
      cells.back() += line[i++];
    } else if (line[i] == '"') {
      quoted = !quoted;
    } else if (line[i] == ',' && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += line[i];
    }
  }
  return cells;
}

std::optional<uint64_t> parse_number(std::string_view text, int base) {
  if ((base == 0 || base == 16) && (text.starts_with("0x") || text.starts_with("0X"))) {
    text.remove_prefix(2);
    base = 16;
  }
  uint64_t value = 0;
  const auto result =
      std::from_chars(text.data(), text.data() + text.size(), value, base == 0 ? 10 : base);
  if (result.ec != std::errc() || result.ptr != text.end()) return std::nullopt;
  return value;
}

std::optional<uint32_t> parse_numeric_suffix(std::string_view prefix, std::string_view name) {
  if (!name.starts_with(prefix)) return std::nullopt;
  const auto number = parse_number(name.substr(prefix.size()), 10);
  if (!number || *number > UINT32_MAX) return std::nullopt;
  return static_cast<uint32_t>(*number);
}

std::string encode_hex(std::string_view bytes) {
  const std::span data(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  return format_list(data, "", "{:02x}");
}

std::optional<std::string> decode_hex(std::string_view digits) {
  if (digits.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (size_t i = 0; i < digits.size(); i += 2) {
    const auto byte = parse_number(digits.substr(i, 2), 16);
    if (!byte) return std::nullopt;
    bytes += static_cast<char>(*byte);
  }
  return bytes;
}

std::string format_exact_size(uint64_t bytes) {
  size_t unit = 0;
  for (; bytes != 0 && bytes % 1024 == 0 && unit + 1 < kSizeUnits.size(); ++unit) bytes /= 1024;
  return unit == 0 ? std::to_string(bytes) : std::format("{} {}", bytes, kSizeUnits[unit]);
}

std::string format_rounded_size(uint64_t bytes) {
  auto size = static_cast<double>(bytes);
  size_t unit = 0;
  for (; size >= 1024 && unit + 1 < kSizeUnits.size(); ++unit) size /= 1024;
  return std::format("{:.4g} {}", size, kSizeUnits[unit]);
}

std::string format_ranges(std::span<const uint32_t> ascending) {
  std::string text;
  for (size_t first = 0, last = 0; first < ascending.size(); first = ++last) {
    while (last + 1 < ascending.size() && ascending[last + 1] == ascending[last] + 1) ++last;
    text += std::format("{}{}", text.empty() ? "" : ",", ascending[first]);
    if (last > first) text += std::format("-{}", ascending[last]);
  }
  return text;
}

std::string format_count(size_t count, std::string_view noun) {
  return std::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string get_errno_name(int error) {
  const std::string_view name = find_errno_name(error);
  return name.empty() ? std::to_string(error) : std::string(name);
}

std::optional<int> parse_errno_name(std::string_view name) {
  const std::string normalized = to_upper(name);
  for (int error = 1; error <= kLastErrno; ++error) {
    if (get_errno_name(error) == normalized) return error;
  }
  return std::nullopt;
}

std::string decode_text(std::string bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) return bytes.substr(3);
  if (!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF")) return bytes;
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv_t converter = ::iconv_open("UTF-8", "UTF-16");
  ::iconv(converter, &in, &in_left, &out, &out_left);
  ::iconv_close(converter);
  text.resize(text.size() - out_left);
  return text;
}

std::string escape_unprintable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto [code, length] = decode_utf8_character(text);
    const bool control = (code < 0x20 && code != '\n') || (code >= 0x7f && code < 0xa0);
    const bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    for (const char byte : text.substr(0, length)) {
      if (control || reorders || code == 0xfffe || code == kNoCharacter) {
        result += std::format("\\x{:02x}", static_cast<unsigned char>(byte));
      } else {
        result += byte;
      }
    }
    text.remove_prefix(length);
  }
  return result;
}

std::vector<std::string> find_nearest_names(std::string_view word,
                                            std::span<const std::string> candidates) {
  const std::string normalized = to_lower(word.substr(0, 80));
  std::vector<std::pair<size_t, std::string>> ranked;
  for (const std::string& candidate : candidates) {
    const std::string name = to_lower(candidate);
    size_t distance = compute_edit_distance(normalized, name);
    const size_t tolerance = std::max<size_t>(2, normalized.size() / 3);
    const bool overlaps =
        std::min(normalized.size(), name.size()) >= 3 &&
        (name.find(normalized) != name.npos || normalized.find(name) != name.npos);
    if (overlaps) distance = std::min(distance, tolerance);
    if (distance <= tolerance) ranked.emplace_back(distance, candidate);
  }
  std::ranges::stable_sort(
      ranked, {}, [](const auto& entry) { return std::pair(entry.first, entry.second.size()); });
  std::vector<std::string> best;
  for (const auto& [distance, name] : ranked) {
    const bool repeated = std::ranges::find(best, name) != best.end();
    if (distance == ranked[0].first && best.size() < 3 && !repeated) best.push_back(name);
  }
  return best;
}

std::string format_suggestion(std::string_view word, std::span<const std::string> candidates) {
  const auto best = find_nearest_names(word, candidates);
  return best.empty() ? "" : std::format("; did you mean {}?", format_list(best, " or "));
}

}  // namespace kfdsim
