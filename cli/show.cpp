#include <nlohmann/json.hpp>

#include <print>

#include "cli/machine_argument.h"
#include "common/files.h"
#include "generator/describe/describe.h"

namespace kfdsim::cli {
namespace {

struct Show {
  MachineArgument machine;
  bool json = false;
  std::string svg;

  void declare_arguments(Arguments& arguments) {
    machine.declare_arguments(arguments);
    arguments.add_flag("--json", json, "Print JSON");
    arguments.add_optional("--svg", svg, "Draw the machine into this file instead")
        .mark_output(kSvgOutput);
  }

  int run_command() const {
    Value resolved;
    const Machine loaded = machine.load_machine(resolved);
    if (!svg.empty()) write_file_atomically(svg, draw_svg(loaded, resolved));
    if (json) std::print("{}", format_json(explain_machine_as_json(loaded, resolved)));
    if (!json && svg.empty()) std::print("{}", explain_machine_as_text(loaded, resolved));
    return 0;
  }
};

const Registration kShow(
    {"show", "Explain a machine: each value, where it comes from and by which rule",
     "  kfdsim show mi300x --partition cpx\n  kfdsim show mi250x --gpus 8 --svg node.svg",
     declare_arguments<Show>});

}  // namespace
}  // namespace kfdsim::cli
