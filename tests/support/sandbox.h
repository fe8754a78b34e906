// Runs shell scripts in private mount and PID namespaces, so that even a failing test leaves no
// mount or server behind. Scripts can use the functions in sandbox.sh.
#pragma once

#include <source_location>
#include <string>
#include <string_view>

#include "tests/support/support.h"

namespace kfdsim::test {

// For KFDSIM_REQUIRE: each returns an empty string if the prerequisite is missing.
std::string find_fuse_device();
std::string find_fuse_device_as_root();
std::string find_client(std::string_view name);

// Runs a bash script in an empty directory, with another as TMPDIR. Standard error is merged into
// `out`. With `run_arguments`, the script runs inside `kfdsim run RUN_ARGUMENTS`. Reports that
// sanitizers write in any process, including daemons, fail the test.
ProcessResult run_sandboxed_script(std::string_view script, std::string_view run_arguments = "");

struct SessionOptions {
  std::string run_arguments;
  // Runs before the first command, and must print nothing.
  std::string setup;
};

// Runs the commands of `session` in one shell, and checks the output and exit status of each.
// Lines are indented by four spaces:
//     $ a command
//     > its continuation line
//     its expected output
//     [its expected exit status, unless that is 0]
void expect_session(std::string_view session, const SessionOptions& options = {},
                    std::source_location caller = std::source_location::current());

class WithFuse : public testing::Test {
  void SetUp() override { KFDSIM_REQUIRE(find_fuse_device()); }
};

}  // namespace kfdsim::test
