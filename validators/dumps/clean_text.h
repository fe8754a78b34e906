// The clean-up stage that precedes every text reader. It removes what terminals, log collectors and
// issue trackers add to a tool's output.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kfdsim {

struct CleanText {
  // Every line ends with '\n'.
  std::string text;
  // For each line of `text`, its number in the input.
  std::vector<int> line_numbers;
  // A warning if the input may be truncated inside its last value; otherwise empty.
  std::string truncation_note;
};

// Removes ANSI escape sequences, and normalizes line endings and no-break spaces.
std::string strip_terminal_formatting(std::string_view text);

// Removes quote marks and log prefixes from each line. The rest of the line is unchanged.
std::string strip_line_prefixes(std::string_view text);

// Removes line prefixes and markup, and separates the interleaved output of several containers.
CleanText clean_pasted_text(std::string_view text);

}  // namespace kfdsim
