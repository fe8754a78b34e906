#include "launcher/cdi.h"

#include <filesystem>

#include "cli/machine_argument.h"
#include "cli/progress.h"
#include "common/files.h"
#include "launcher/mount_daemon.h"

namespace kfdsim::cli {
namespace {

struct Cdi {
  MachineArgument machine;
  std::string state_directory;
  std::string output;

  void declare_arguments(Arguments& arguments) {
    machine.declare_arguments(arguments);
    arguments.add_required("--state", state_directory,
                           "An empty directory for the running machine");
    arguments
        .add_required("-o,--output", output, "The spec, where the runtime looks for such files")
        .mark_output(kCdiOutput);
    arguments.add_implied_files = [this](CommandFiles& files) {
      for (const std::string& path : list_state_paths(state_directory)) {
        files.outputs.insert(files.outputs.begin(), {"--state", path, &kUncheckedOutput});
      }
    };
  }

  int run_command() const {
    Machine loaded = machine.load_machine();
    const Progress progress("starting the machine");
    const std::string spec = format_cdi_spec(loaded, state_directory);
    serve_machine(std::move(loaded), state_directory);
    try {
      std::filesystem::create_directories(std::filesystem::absolute(output).parent_path());
      write_file_atomically(output, spec);
    } catch (const std::exception&) {
      unmount_machine(state_directory);
      throw;
    }
    if (std::filesystem::is_regular_file(output)) remove_with_machine(state_directory, output);
    return 0;
  }
};

const Registration kCdi({"cdi", "Serve a machine to containers, and write its CDI spec",
                         "  kfdsim cdi mi300x --gpus 8 --state /run/kfdsim -o "
                         "/run/cdi/kfdsim.json\n"
                         "  podman run --device kfdsim.dev/gpu=all IMAGE rocminfo",
                         declare_arguments<Cdi>});

}  // namespace
}  // namespace kfdsim::cli
