#include <cstdlib>

#include "cli/command.h"
#include "common/error.h"
#include "control/commands.h"
#include "control/socket/control_socket.h"
#include "launcher/mount_daemon.h"

namespace kfdsim::cli {
namespace {

struct Ctl {
  std::string directory;
  std::vector<std::string> command;
  std::vector<std::string> trailing_arguments;

  void declare_arguments(Arguments& arguments) {
    arguments.add_optional(
        "--at", directory,
        "The directory of 'mount' or the --state of 'cdi'; not needed inside 'run'");
    arguments.add_list("CHANGE", command, "One of:\n" + format_command_summary()).suggest =
        list_command_names;
    arguments.add_trailing_list(trailing_arguments);
  }

  std::string find_state_directory() const {
    if (directory.empty()) {
      const char* inherited = std::getenv("KFDSIM_STATE");
      if (inherited == nullptr)
        throw_error("this is not inside 'kfdsim run'; name the machine with --at");
      return inherited;
    }
    return find_running_machine(directory).value_or(directory);
  }

  int run_command() {
    command.append_range(trailing_arguments);
    if (command.empty()) throw_error("no ctl command was given; see 'kfdsim ctl --help'");
    send_command(find_state_directory(), command);
    return 0;
  }
};

const Registration kCtl({"ctl", "Change a running machine",
                         "  kfdsim ctl set 'gpus[0].temp_junction_c=105'\n"
                         "  kfdsim ctl --at /mnt/gpus unplug 3\n"
                         "  kfdsim ctl fail-ioctl ALLOC_MEMORY_OF_GPU ENOMEM",
                         declare_arguments<Ctl>});

}  // namespace
}  // namespace kfdsim::cli
