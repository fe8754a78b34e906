#include "cli/machine_argument.h"
#include "generator/config/json.h"
#include "generator/describe/describe.h"

namespace kfdsim::cli {
namespace {

struct New {
  MachineArgument like;
  std::string output = "-";

  void declare_arguments(Arguments& arguments) {
    arguments.add_required("--like", like.name, "The machine to start from").mark_input().suggest =
        list_machine_names;
    arguments.add_optional("-o,--output", output, "The config to write: YAML, or .json or .bin")
        .mark_output(kDocumentOutput);
    arguments.add_force_flag();
    like.declare_options(arguments);
  }

  int run_command() const {
    Value resolved;
    like.load_machine(resolved);
    const Value config = make_starter_config(resolved, like.name);
    save_config(config, format_starter_yaml(config), output);
    return 0;
  }
};

const Registration kNew({"new", "Write a commented config for a new GPU",
                         "  kfdsim new --like mi350x -o next.yaml", declare_arguments<New>});

}  // namespace
}  // namespace kfdsim::cli
