#include <unistd.h>

#include <format>
#include <print>

#include "cli/diff_inputs.h"
#include "cli/machine_argument.h"
#include "cli/progress.h"
#include "common/error.h"
#include "common/files.h"
#include "common/text.h"

namespace kfdsim::cli {
namespace {

struct Diff {
  MachineArgument a;
  std::string b;
  bool exact = false;
  bool all = false;
  bool json = false;
  std::string junit;
  std::string accept;

  void declare_arguments(Arguments& arguments) {
    arguments.add_required("A", a.name, "A preset, config or dump; / is this system")
        .mark_input()
        .suggest = list_machine_names;
    arguments.add_required("B", b, "The machine to compare it with").mark_input().suggest =
        list_machine_names;
    arguments.add_flag("--exact", exact, "Fail on every difference, not only the hardware's");
    arguments.add_flag("--all", all, "Also list the differences that do not fail");
    arguments.add_flag("--json", json, "Print JSON");
    arguments.add_optional("--junit", junit, "Also write JUnit XML to this file")
        .mark_output(kJunitOutput);
    arguments
        .add_optional("--accept", accept,
                      "A file of accepted differences: one key or PATH:KEY pattern a line")
        .mark_input();
    a.declare_options(arguments);
  }

  int run_command() const {
    DiffResult result = run_with_progress(std::format("comparing {} with {}", a.name, b), [&] {
      return diff_machine_arguments(a.name, b, a.get_settings(), exact);
    });
    if (!accept.empty()) {
      for (const std::string& pattern :
           accept_differences(result, decode_text(read_file(accept)))) {
        print_warning(std::format("{}: '{}' matches no difference", accept, pattern));
      }
    }
    if (!junit.empty()) write_file_atomically(junit, format_diff_junit(result));
    const bool colour = ::isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr;
    if (junit != "-")
      std::print("{}", json ? format_diff_json(result) : format_diff_text(result, all, colour));
    return result.count_failures() == 0 ? 0 : 1;
  }
};

const Registration kDiff(
    {"diff", "Say how two machines differ; exits 1 if their hardware does",
     "  kfdsim diff mi300x report.tar.gz\n  kfdsim diff machine.yaml / --exact",
     declare_arguments<Diff>});

}  // namespace
}  // namespace kfdsim::cli
