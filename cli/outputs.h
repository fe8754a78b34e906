// Which existing files a command may replace. The parser checks this before it runs the command.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kfdsim::cli {

struct OutputKind {
  // Completes "the file is not ..." in messages.
  std::string_view description;
  // Recognizes an earlier output of this kind by the start of its content. If null, no existing
  // file is recognized.
  bool (*is_recognized)(std::string_view prefix) = nullptr;
  // Whether "-" means standard output.
  bool accepts_dash = true;
};

// A config or a capture, which may hold edits or be irreplaceable. Requires --force.
extern const OutputKind kDocumentOutput;
extern const OutputKind kSvgOutput, kJunitOutput, kCheckJunitOutput, kTraceOutput, kCountersOutput,
    kCdiOutput, kManualOutput;
// Has no recognizable content, or is validated by its writer. Only inputs are protected.
extern const OutputKind kUncheckedOutput;

struct Output {
  std::string option;
  std::string path;
  const OutputKind* kind;
};

struct CommandFiles {
  std::vector<std::string> inputs;  // "-" is standard input
  std::vector<Output> outputs;
  bool writes_standard_output = true;
};

// Registers the outputs with common/output_guard.h. Throws if one is an input or another output,
// or if it is a non-empty regular file of another kind and `is_forced` is false.
void guard_outputs(const CommandFiles& files, bool is_forced);

}  // namespace kfdsim::cli
