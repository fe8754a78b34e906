#include "validators/dumps/clean_text.h"

#include <algorithm>
#include <cctype>
#include <format>
#include <map>

#include "common/text.h"
#include "generator/catalog/catalog.h"

namespace kfdsim {
namespace {

constexpr std::string_view kBlanks = " \t";
// Bounds the search for the end of a prefix or a tag, which keeps the clean-up linear.
constexpr size_t kMaxMarkerBytes = 160;

// In a pattern, '9' matches one or more digits, '2' exactly two, 'a' a name, '*' any characters but
// blanks, and ' ' one or more blanks. A prefix is followed by a blank or the end of the line.
struct PrefixPattern {
  std::string_view pattern;
  // Whether the prefix identifies one of several processes that write to the log.
  bool names_source = false;
};

constexpr PrefixPattern kPrefixPatterns[] = {
    {"9-9-9T9:*"},        // RFC 3339: CI services, docker logs
    {"9-9-9 9:9:*"},      // Python's logging
    {"9/9/9 9:9:*"},      // Go's log
    {"2:2:2*"},           // Jenkins
    {"a 9 9:9:9 a *"},    // syslog, journalctl
    {"#9 9.9"},           // BuildKit
    {"a-9 |", true},      // docker compose
    {"a_9 |", true},      // docker-compose 1
    {"[9,9]<a>:", true},  // mpirun --tag-output
    {"(a pid=*", true},   // Ray
    {"[pod/*", true},     // kubectl logs --prefix
    {"[rank9]:", true},   // torchrun
};

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_name_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '_' || c == '.';
}

// Returns the length of the match at the start of `line`, or 0.
size_t match_prefix_pattern(std::string_view line, std::string_view pattern) {
  size_t end = 0;
  const auto skip_while = [&](auto predicate) {
    const size_t start = end;
    while (end < line.size() && predicate(line[end])) ++end;
    return end > start;
  };
  for (size_t i = 0; i < pattern.size(); ++i) {
    const size_t start = end;
    bool matches = true;
    if (pattern[i] == '9' || pattern[i] == '2') {
      matches = skip_while(is_digit) && (pattern[i] == '9' || end == start + 2);
    } else if (pattern[i] == ' ') {
      matches = skip_while([](char c) { return kBlanks.contains(c); });
    } else if (pattern[i] == '*') {
      skip_while([](char c) { return !kBlanks.contains(c); });
    } else if (pattern[i] == 'a') {
      matches = skip_while(is_name_character);
      // A name contains the separator of a numeric suffix, so it ends at the last one.
      if (pattern.substr(i).starts_with("a-9") || pattern.substr(i).starts_with("a_9"))
        end = start + std::min(line.substr(start, end - start).rfind(pattern[i + 1]), end - start);
    } else {
      matches = end < line.size() && line[end] == pattern[i];
      ++end;
    }
    if (!matches) return 0;
  }
  return end == line.size() || kBlanks.contains(line[end]) ? end : 0;
}

// Matches "[RESULT]" or "[   12.5]", but not a JSON array.
size_t match_bracketed_prefix(std::string_view line) {
  const size_t close = line.find_first_of("]\"{");
  if (!line.starts_with('[') || close == line.npos || line[close] != ']') return 0;
  return close + 1 == line.size() || kBlanks.contains(line[close + 1]) ? close + 1 : 0;
}

// `gh run view --log` prints the job and the step, each followed by a tab, before the timestamp.
size_t match_job_and_step(std::string_view line) {
  const size_t first = line.find('\t');
  const size_t second = first == line.npos ? first : line.find('\t', first + 1);
  if (second == line.npos) return 0;
  return match_prefix_pattern(line.substr(second + 1), kPrefixPatterns[0].pattern) != 0 ? second
                                                                                        : 0;
}

struct UnprefixedLine {
  std::string_view text;
  std::string_view source;
};

UnprefixedLine remove_prefixes(std::string_view line) {
  UnprefixedLine result = {line};
  while (true) {
    const size_t indent = std::min(result.text.find_first_not_of(kBlanks), result.text.size());
    const std::string_view head = result.text.substr(indent, kMaxMarkerBytes);
    // A quote mark, or the start of a Python bytes literal.
    size_t length = head.starts_with('>') ? 1 : head.starts_with("b'") ? 2 : 0;
    for (const PrefixPattern& prefix : kPrefixPatterns) {
      if (length != 0) break;
      length = match_prefix_pattern(head, prefix.pattern);
      if (length != 0 && prefix.names_source) result.source = head.substr(0, length);
    }
    if (length == 0) length = match_bracketed_prefix(head);
    if (length == 0) length = match_job_and_step(head);
    if (length == 0) return result;
    result.text.remove_prefix(indent + length);
    if (!result.text.empty() && kBlanks.contains(result.text[0])) result.text.remove_prefix(1);
  }
}

// Escapes and inline markup of HTML, Markdown, Jira, BBCode and string literals.
constexpr std::pair<std::string_view, std::string_view> kMarkupReplacements[] = {
    {"&nbsp;", " "},  {"&#160;", " "}, {"&gt;", ">"},   {"&lt;", "<"},      {"&quot;", "\""},
    {"&#39;", "'"},   {"&apos;", "'"}, {"&amp;", "&"},  {"\\r\\n", "\n"},   {"\\n", "\n"},
    {"\\t", " "},     {"\\\"", "\""},  {"\\_", "_"},    {"\\*", "*"},       {"\\[", "["},
    {"\\]", "]"},     {"\\(", "("},    {"\\)", ")"},    {"**", ""},         {"`", ""},
    {"{code}", ""},   {"[code]", ""},  {"[/code]", ""}, {"{noformat}", ""}, {"\u201C", "\""},
    {"\u201D", "\""}, {"\u200B", ""},  {"\uFEFF", ""},  {"\u202F", " "}};

constexpr std::string_view kLineBreakTags[] = {"br", "p",       "pre",     "div",       "tr",
                                               "li", "details", "summary", "blockquote"};
constexpr std::string_view kInlineTags[] = {"code", "span", "font",   "b",  "i",
                                            "em",   "tt",   "strong", "td", "th"};

// Returns the length and the replacement of the markup at the start of `text`. The length is 0 if
// there is none.
std::pair<size_t, std::string_view> match_markup(std::string_view text) {
  for (const auto& [markup, replacement] : kMarkupReplacements) {
    if (text.starts_with(markup)) return {markup.size(), replacement};
  }
  const size_t close = text.starts_with('<') ? text.substr(0, kMaxMarkerBytes).find('>') : 0;
  if (close == 0 || close == text.npos) return {};
  const auto tokens = split_tokens(text.substr(1, close - 1), " /");
  const std::string tag = tokens.empty() ? "" : to_lower(tokens[0]);
  if (std::ranges::contains(kLineBreakTags, tag)) return {close + 1, "\n"};
  if (std::ranges::contains(kInlineTags, tag)) return {close + 1, tag[0] == 't' ? " " : ""};
  return {};
}

std::string remove_markup(std::string_view line) {
  constexpr std::string_view kFirstBytes = "&\\*`{[<\xE2\xEF";
  std::string plain;
  for (size_t start = 0; (start = line.find_first_of(kFirstBytes)) != line.npos;) {
    const auto [length, replacement] = match_markup(line.substr(start));
    plain += line.substr(0, length == 0 ? start + 1 : start);
    plain += replacement;
    line.remove_prefix(start + std::max<size_t>(length, 1));
  }
  return plain += line;
}

bool is_code_fence(std::string_view line) {
  line = trim_whitespace(line);
  return (line.starts_with("```") || line.starts_with("~~~")) &&
         line.find_first_of(" \t:") == line.npos;
}

// Whether `number` cannot be the start of a longer value of the key in `label`.
bool is_complete_number(std::string_view label, uint64_t number) {
  if (label.contains("clk") || label.contains("clock")) return number >= 1000;
  if (label.contains("gfx_target_version")) return number >= 60000;
  return (label.contains("device_id") || label.contains("device id")) && number <= UINT16_MAX &&
         find_product(number, std::nullopt);
}

// For a last line without a line ending. Removes a final number that may be incomplete, and returns
// the warning.
std::string remove_truncated_value(std::string& line) {
  const size_t blank = line.find_last_of(kBlanks);
  if (blank == line.npos || blank + 1 == line.size() || !is_name_character(line.back())) return "";
  const std::string token = line.substr(blank + (line[blank + 1] == '"' ? 2 : 1));
  const std::string label = to_lower(trim_whitespace(line.substr(0, blank)));
  const auto number = parse_number(token.starts_with("GPU-") ? "0x" + token.substr(4) : token);
  if (!number) {
    // A truncated target is not a valid one, and a unit shows that its number is complete.
    const bool is_complete = token.contains("gfx") || token.ends_with("Hz") || token.ends_with('B');
    if (is_complete || (!label.contains("name") && std::ranges::none_of(token, is_digit)))
      return "";
    return std::format("the input ends in '{}' without a newline, so that value may be truncated",
                       token);
  }
  if (label.empty() || is_complete_number(label, *number)) return "";
  line.resize(blank);
  return std::format(
      "ignored '{}', which may be truncated because the input ends there without a newline", token);
}

}  // namespace

std::string strip_terminal_formatting(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i).starts_with("\x1b[")) {
      i = std::min(text.find_first_not_of("0123456789;?", i + 2), text.size());
      // A truncated escape sequence must not consume the line ending.
      if (i < text.size() && (text[i] == '\n' || text[i] == '\r')) --i;
    } else if (text.substr(i).starts_with("\xC2\xA0")) {
      plain += ' ';
      ++i;
    } else if (text[i] != '\r' || !text.substr(i).starts_with("\r\n")) {
      plain += text[i] == '\r' ? '\n' : text[i];
    }
  }
  return plain;
}

std::string strip_line_prefixes(std::string_view text) {
  std::string stripped;
  for (const std::string_view line : split_string(text, '\n'))
    stripped.append(remove_prefixes(line).text).append("\n");
  return stripped;
}

CleanText clean_pasted_text(std::string_view text) {
  // One entry for each source, in order of first appearance.
  std::vector<CleanText> streams;
  std::map<std::string_view, size_t> stream_indices;
  CleanText result;
  int line_number = 0;
  for (const std::string_view raw : split_string(text, '\n')) {
    ++line_number;
    const bool is_last = raw.end() == text.end();
    if (is_last && raw.empty()) break;
    const auto [content, source] = remove_prefixes(raw);
    if (is_code_fence(content)) continue;
    std::string plain = remove_markup(content);
    if (is_last && !plain.empty() && content.ends_with(plain.back()))
      result.truncation_note = remove_truncated_value(plain);
    const size_t index = stream_indices.try_emplace(source, streams.size()).first->second;
    if (index == streams.size()) streams.emplace_back();
    // Markup can contain line breaks, and can encode or precede a prefix.
    for (const std::string_view line : split_string(plain, '\n')) {
      streams[index].text.append(plain == content ? line : remove_prefixes(line).text).append("\n");
      streams[index].line_numbers.push_back(line_number);
    }
  }
  for (const CleanText& stream : streams) {
    result.text += stream.text;
    result.line_numbers.append_range(stream.line_numbers);
  }
  return result;
}

}  // namespace kfdsim
