#include <format>

#include "cli/machine_argument.h"
#include "cli/progress.h"
#include "common/error.h"
#include "common/text.h"
#include "common/tree_writer.h"
#include "generator/generator.h"

namespace kfdsim::cli {
namespace {

struct Generate {
  MachineArgument machine;
  std::string directory;

  void declare_arguments(Arguments& arguments) {
    machine.declare_arguments(arguments);
    arguments.add_required("-o,--output", directory, "The directory that gets sys/ and dev/")
        .mark_output(kUncheckedOutput);
  }

  int run_command() const {
    const Machine loaded = machine.load_machine();
    const Progress progress("writing " + directory);
    const Tree tree = generate_tree(loaded);
    write_tree(directory, tree);
    size_t faulty = 0;
    tree.visit_entries(
        [&](const std::string&, const Tree& entry) { faulty += entry.faults != Faults(); });
    if (faulty != 0) {
      print_warning(
          std::format("the faults of {} are omitted; only 'mount' and 'run' inject faults",
                      format_count(faulty, "file")));
    }
    return 0;
  }
};

const Registration kGenerate({"generate", "Write a machine's tree as plain files",
                              "  kfdsim generate mi210 --gpus 2 -o testdata/mi210",
                              declare_arguments<Generate>});

}  // namespace
}  // namespace kfdsim::cli
