#include "cli/command.h"
#include "launcher/mount_daemon.h"

namespace kfdsim::cli {
namespace {

struct Unmount {
  std::string directory;

  void declare_arguments(Arguments& arguments) {
    arguments.add_required("DIR", directory, "The directory of 'mount', or the --state of 'cdi'");
  }

  int run_command() const {
    unmount_machine(directory);
    return 0;
  }
};

const Registration kUnmount({"unmount", "Stop the machine that 'mount' or 'cdi' started",
                             "  kfdsim unmount /mnt/gpus", declare_arguments<Unmount>});

}  // namespace
}  // namespace kfdsim::cli
