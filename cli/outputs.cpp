#include "cli/outputs.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "common/error.h"
#include "common/output_guard.h"
#include "common/text.h"

namespace kfdsim::cli {
namespace {

// Every signature below is within this many bytes of the start.
constexpr size_t kSignatureBytes = 64 << 10;

bool is_svg_drawing(std::string_view prefix) {
  return prefix.starts_with(R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 )") &&
         prefix.contains(R"(<rect width="100%" height="100%" fill="white" style="stroke:none"/>)");
}

// `class_name` is that of the report's first test case.
bool is_junit_report(std::string_view prefix, std::string_view class_name) {
  return prefix.starts_with("<?xml ") && !prefix.contains("<testsuites") &&
         prefix.contains(std::format(R"(<testcase classname="{}" )", class_name));
}

bool is_diff_report(std::string_view prefix) { return is_junit_report(prefix, "kfdsim.diff"); }

bool is_check_report(std::string_view prefix) { return is_junit_report(prefix, "kfdsim.check"); }

// The first line is "PID CALL SUBJECT = RESULT" or "PID warning TEXT".
bool is_trace(std::string_view prefix) {
  const auto tokens = split_tokens(prefix.substr(0, prefix.find('\n')), " ");
  if (tokens.size() < 3 || !parse_number(tokens[0], 10)) return false;
  if (tokens[1] == "warning") return true;
  const size_t result_index = tokens.size() - (tokens[tokens.size() - 2] == "errno" ? 2 : 1);
  const std::string_view result = tokens[result_index];
  return result_index >= 4 && tokens[result_index - 1] == "=" &&
         (result == "ok" || result == "errno" || parse_errno_name(result));
}

bool is_counters_log(std::string_view prefix) {
  return prefix.starts_with("pid,gpu_id,queue,name,") || prefix == "[]\n" ||
         (prefix.starts_with("[\n{\"pid\": ") && prefix.contains(", \"gpu_id\": "));
}

bool is_cdi_spec(std::string_view prefix) {
  return prefix.starts_with('{') && prefix.contains(R"("kind": "kfdsim.dev/gpu")");
}

bool is_manual_page(std::string_view prefix) { return prefix.starts_with(".TH KFDSIM 1 "); }

bool accept_any_content(std::string_view /*prefix*/) { return true; }

std::string read_prefix(const std::string& path) {
  std::string prefix(kSignatureBytes, '\0');
  prefix.resize(
      std::ifstream(path, std::ios::binary).read(prefix.data(), std::ssize(prefix)).gcount());
  return prefix;
}

void check_replaceable(const Output& output, bool is_forced) {
  std::error_code ignored;
  if (output.kind != &kUncheckedOutput && std::filesystem::is_directory(output.path, ignored)) {
    throw_error("{} {} is a directory; give a file name", output.option, output.path);
  }
  if (is_forced || !std::filesystem::is_regular_file(output.path, ignored) ||
      std::filesystem::is_empty(output.path, ignored)) {
    return;
  }
  if (output.kind->is_recognized == nullptr) {
    throw_error("{} exists; choose another name, or add --force", output.path);
  }
  if (!output.kind->is_recognized(read_prefix(output.path))) {
    throw_error("{} {}: the file exists and is not {}; remove it, or choose another name",
                output.option, output.path, output.kind->description);
  }
}

// As in --svg /dev/stdout, which is a deliberate second name for the stream.
bool is_descriptor_path(const std::string& path) {
  return path == "/dev/stdout" || path == "/dev/stderr" || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/self/fd/");
}

}  // namespace

constinit const OutputKind kDocumentOutput = {};
constinit const OutputKind kSvgOutput = {"a kfdsim drawing", is_svg_drawing};
constinit const OutputKind kJunitOutput = {"a kfdsim JUnit report", is_diff_report};
constinit const OutputKind kCheckJunitOutput = {"a JUnit report of kfdsim check", is_check_report};
constinit const OutputKind kTraceOutput = {"a kfdsim trace", is_trace, false};
constinit const OutputKind kCountersOutput = {"a kfdsim counters log", is_counters_log, false};
constinit const OutputKind kCdiOutput = {"a kfdsim CDI spec", is_cdi_spec};
constinit const OutputKind kManualOutput = {"the kfdsim man page", is_manual_page};
constinit const OutputKind kUncheckedOutput = {"", accept_any_content, false};

void guard_outputs(const CommandFiles& files, bool is_forced) {
  std::vector<Output> outputs = files.outputs;
  std::erase_if(outputs, [](const Output& output) {
    return output.path.empty() || (output.path == "-" && output.kind->accepts_dash);
  });
  for (const Output& output : outputs)
    register_output(output.option + " " + output.path, output.path);
  if (files.writes_standard_output &&
      std::ranges::none_of(outputs, is_descriptor_path, &Output::path)) {
    register_output("standard output", "/proc/self/fd/1");
  }
  // Before check_replaceable(), whose message suggests removing the file.
  for (const std::string& input : files.inputs)
    input == "-" ? check_standard_input() : check_input(input);
  for (const Output& output : outputs) check_replaceable(output, is_forced);
}

}  // namespace kfdsim::cli
