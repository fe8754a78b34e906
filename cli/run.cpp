#include "launcher/run.h"

#include "cli/machine_argument.h"
#include "cli/progress.h"
#include "common/error.h"
#include "launcher/mount_daemon.h"
#include "launcher/system/process.h"

namespace kfdsim::cli {
namespace {

struct Run {
  MachineArgument machine;
  std::string mode;
  RunOptions options;

  void declare_arguments(Arguments& arguments) {
    machine.declare_arguments(arguments);
    arguments.add_optional("--mode", mode, "Force a level instead of taking the best one",
                           {"fuse", "bind", "preload"});
    arguments.add_optional("--trace", options.trace_file, "Record each path and ioctl in this file")
        .mark_output(kTraceOutput);
    arguments
        .add_optional(
            "--counters", options.counters_file,
            "Write each dispatch's counts to this file: JSON if it ends in .json, or else CSV")
        .mark_output(kCountersOutput);
    arguments.add_optional("--trace-wave", options.traced_wave,
                           "KERNEL[:WORKGROUP]: print one wave's instructions and their values");
    arguments.add_trailing_list(options.command);
    arguments.add_implied_files = [this](CommandFiles& files) {
      files.writes_standard_output = false;
      files.inputs.emplace_back("-");
      if (options.command.empty()) return;
      if (const auto program = find_executable(options.command[0]))
        files.inputs.push_back(*program);
    };
  }

  int run_command() {
    if (mode == "fuse") options.mode = RunMode::fuse;
    if (mode == "bind") options.mode = RunMode::bind;
    if (mode == "preload") options.mode = RunMode::preload;
    const auto state_directory = find_running_machine(machine.name);
    if (!state_directory) {
      Machine loaded = machine.load_machine();
      const Progress progress("starting the machine");
      return run_on_machine(std::move(loaded), options);
    }
    if (machine.get_settings().size() > (machine.visible.empty() ? 0 : 1)) {
      throw_error("{} is running, so only --visible applies; 'kfdsim ctl' changes it",
                  machine.name);
    }
    return run_on_running_machine(*state_directory, machine.visible, options);
  }
};

const Registration kRun({"run", "Run a command that sees the GPUs at the real paths",
                         "  kfdsim run mi210 --gpus 8 -- rocminfo\n"
                         "  kfdsim run rx7900xtx --trace trace.txt -- ./my-program\n"
                         "  kfdsim run /mnt/gpus --visible 0,3 -- rocminfo   (a mounted "
                         "machine)",
                         declare_arguments<Run>, 125});

}  // namespace
}  // namespace kfdsim::cli
