#include "validators/dumps/capture.h"

#include <algorithm>
#include <format>

#include "cli/command.h"
#include "cli/progress.h"
#include "common/error.h"
#include "common/files.h"
#include "common/text.h"
#include "validators/dumps/view.h"

namespace kfdsim::cli {
namespace {

struct Capture {
  std::string output = "-";
  std::string root = "/";
  bool keep_ids = false;

  void declare_arguments(Arguments& arguments) {
    arguments
        .add_optional("-o,--output", output, "The file to write; .gz, .tar.gz or .zip packs it")
        .mark_output(kDocumentOutput);
    arguments.add_force_flag();
    arguments.add_optional("--root", root,
                           "Read this directory's sys and dev instead of the system's");
    arguments.add_flag("--keep-ids", keep_ids, "Keep serial numbers, unique ids and hive ids");
  }

  int run_command() const {
    Tree tree = run_with_progress("reading " + root, [&] { return capture_machine(root, true); });
    const MachineView view(tree);
    if (view.nodes.empty() && std::ranges::none_of(view.cards, &CardView::is_amdgpu)) {
      throw_error("{} shows no KFD topology and no AMD card; is amdgpu loaded?",
                  root == "/" ? "this system" : root);
    }
    const std::string found = format_count(view.nodes.size(), "KFD node") + " and " +
                              format_count(view.cards.size(), "card");
    if (!keep_ids) replace_ids(tree);
    write_file_atomically(output, pack_capture(output, write_capture(tree)));
    print_warning(std::format("captured {}; ids were {}", found, keep_ids ? "kept" : "replaced"));
    return 0;
  }
};

const Registration kCapture({"capture", "Record this machine's GPU files in one file, reading only",
                             "  kfdsim capture -o machine.capture", declare_arguments<Capture>});

}  // namespace
}  // namespace kfdsim::cli
