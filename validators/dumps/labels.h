// Finds "label: value" pairs anywhere in a line. A value ends at the next known label, so the same
// scan reads a tool's text, its JSON, an excerpt of either, and output that lost its line endings.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "validators/dumps/clean_text.h"

namespace kfdsim {

struct LabeledValue {
  // The table's spelling, without the final ':' or '#'.
  std::string_view label;
  // Without quotes and JSON punctuation.
  std::string_view value;
  // The input from the start of the label to the end of the value.
  std::string_view source;
  bool is_json_key = false;
  int line = 0;
  std::string_view dump_name;

  std::string_view get_first_word() const;
  // The leading integer of "29857(0x74a1)", "16KB" or "0x74a1"; empty for "N/A". Throws an Error
  // for a number with digit grouping, a fraction or an exponent.
  std::optional<uint64_t> parse_integer() const;
};

// The input of the tool readers.
class LabeledText {
 public:
  LabeledText(CleanText text, std::string dump_name)
      : clean_(std::move(text)), dump_name_(std::move(dump_name)) {}

  // Matches `labels` case-insensitively at the start of each word, the longest first. A label that
  // ends in ':' needs a separator after it, and one that ends in '#' needs a digit.
  std::vector<LabeledValue> scan_labels(std::span<const std::string_view> labels) const;
  // One entry for each line, with the whole line as its value.
  std::vector<LabeledValue> list_lines() const;
  // Replaces the entries' text with spaces, so that no later reader interprets it.
  void erase_entries(std::span<const LabeledValue> entries);

  const CleanText& get_remaining_text() const { return clean_; }

 private:
  CleanText clean_;
  std::string dump_name_;
};

}  // namespace kfdsim
