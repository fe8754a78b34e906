#include "tests/support/sandbox.h"

#include <unistd.h>

#include <algorithm>
#include <format>
#include <vector>

#include "common/files.h"
#include "common/text.h"

namespace kfdsim::test {
namespace {

// The script prints this before and after each command's exit status.
constexpr char kStatusDelimiter = '\036';

struct SessionStep {
  std::string command;
  std::string expected;
};

std::vector<SessionStep> parse_session(std::string_view session) {
  std::vector<SessionStep> steps;
  for (std::string_view line : split_string(trim_whitespace(session), '\n')) {
    if (line.starts_with("    ")) line.remove_prefix(4);
    if (line.starts_with("$ ")) steps.emplace_back();
    SessionStep& step = steps.at(steps.size() - 1);
    const bool is_command =
        line.starts_with("$ ") || (line.starts_with("> ") && step.expected.empty());
    (is_command ? step.command : step.expected).append(line.substr(is_command ? 2 : 0)) += '\n';
  }
  return steps;
}

}  // namespace

std::string find_fuse_device() { return ::access("/dev/fuse", W_OK) == 0 ? "/dev/fuse" : ""; }

std::string find_fuse_device_as_root() { return ::geteuid() == 0 ? find_fuse_device() : ""; }

std::string find_client(std::string_view name) {
  const std::string path = std::format("{}/tests/clients/{}", KFDSIM_BINARY_DIR, name);
  return ::access(path.c_str(), X_OK) == 0 ? path : "";
}

ProcessResult run_sandboxed_script(std::string_view script, std::string_view run_arguments) {
  const TempDir directory;
  const std::string prologue = ". \"$SOURCE/tests/support/sandbox.sh\"\n";
  directory.write("script", std::format("{}{}\n", prologue, script));
  // The trailing `exit` keeps bash as process 1, where it reaps the daemons.
  directory.write("init",
                  run_arguments.empty()
                      ? "bash ../script; exit"
                      : std::format("kfdsim run {} -- bash ../script; exit", run_arguments));
  const ProcessResult result = run_shell(std::format(
      "cd {0} && mkdir -m 1777 work tmp reports && chmod 755 . && cd work && "
      "ASAN_OPTIONS=$ASAN_OPTIONS:log_path={0}/reports/asan "
      "UBSAN_OPTIONS=$UBSAN_OPTIONS:log_path={0}/reports/ubsan SOURCE='{2}' TMPDIR={0}/tmp "
      "unshare {1} --mount --pid --kill-child --mount-proc bash ../init 2>&1",
      directory.path(), ::geteuid() == 0 ? "" : "--map-root-user", KFDSIM_SOURCE_DIR));
  for (const std::string& name : list_directory(directory / "reports")) {
    ADD_FAILURE() << read_file_or_empty(directory / ("reports/" + name));
  }
  return result;
}

void expect_session(std::string_view session, const SessionOptions& options,
                    std::source_location caller) {
  const testing::ScopedTrace trace(caller.file_name(), static_cast<int>(caller.line()),
                                   options.run_arguments + " " + options.setup);
  const std::vector<SessionStep> steps = parse_session(session);
  std::string script = options.setup + '\n';
  for (const SessionStep& step : steps) {
    script += std::format("{0}printf '{1}%d{1}' $?\n", step.command, kStatusDelimiter);
  }
  const ProcessResult result = run_sandboxed_script(script, options.run_arguments);
  const std::vector<std::string_view> fields = split_string(result.out, kStatusDelimiter);
  for (size_t i = 0; i < steps.size(); ++i) {
    ASSERT_LT(2 * i + 1, fields.size()) << "the shell exited with status " << result.status
                                        << " in $ " << steps[i].command << fields.back();
    const std::string_view status = fields[2 * i + 1];
    const std::string actual =
        std::string(fields[2 * i]) + (status == "0" ? "" : std::format("[{}]\n", status));
    EXPECT_EQ(actual, steps[i].expected) << "$ " << steps[i].command;
  }
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(fields.back(), "") << "output after the last command";
}

}  // namespace kfdsim::test
