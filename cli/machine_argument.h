// The MACHINE argument, and the options that modify the machine.
#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "schemas/machine.h"

namespace kfdsim {

struct Value;
}  // namespace kfdsim

namespace kfdsim::cli {

struct MachineSource;

// The catalog's presets and scenarios.
std::vector<std::string> list_machine_names();

struct MachineArgument {
  std::string name;
  std::string gpus;
  std::string partition;
  std::string memory_partition;
  std::string driver;
  std::string visible;
  std::vector<std::string> set;
  // Set by `exec`, so that the fields which only it uses get no note.
  bool runs_programs = false;

  // Declares MACHINE itself, then the options.
  void declare_arguments(Arguments& arguments);
  void declare_options(Arguments& arguments);

  // The options as key=value settings.
  std::vector<std::string> get_settings() const;
  Machine load_machine() const;
  // Also returns the config with every value filled in.
  Machine load_machine(Value& resolved) const;
  Machine load_machine(const MachineSource& source, Value& resolved) const;
};

}  // namespace kfdsim::cli
