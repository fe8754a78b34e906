#include "cli/machine_argument.h"
#include "cli/progress.h"
#include "common/error.h"
#include "launcher/mount_daemon.h"

namespace kfdsim::cli {
namespace {

struct Mount {
  MachineArgument machine;
  std::string directory;
  bool foreground = false;

  void declare_arguments(Arguments& arguments) {
    machine.declare_arguments(arguments);
    arguments.add_required("DIR", directory, "An empty directory, which gets DIR/sys and DIR/dev");
    arguments.add_flag("--foreground", foreground, "Serve until interrupted");
  }

  int run_command() const {
    Machine loaded = machine.load_machine();
    Progress progress("starting the machine");
    const ReadyCallback announce = [&] {
      progress.stop_timer();
      print_warning("serving " + directory);
    };
    mount_machine(std::move(loaded), directory, foreground ? announce : ReadyCallback());
    return 0;
  }
};

const Registration kMount({"mount", "Serve a machine's tree at a directory, with FUSE",
                           "  kfdsim mount mi300x --gpus 8 /mnt/gpus", declare_arguments<Mount>});

}  // namespace
}  // namespace kfdsim::cli
