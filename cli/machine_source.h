// Loads a MACHINE argument: a catalog entry, a config file or a dump.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "schemas/machine.h"
#include "validators/dumps/dump.h"

namespace kfdsim::cli {

// Exactly one of `config` and `dump` is set.
struct MachineSource {
  std::string name;
  bool in_catalog = false;
  std::optional<Value> config;  // expanded
  std::optional<Dump> dump;

  // The expanded config with `settings` applied. A dump is imported first, with a warning that
  // names the assumed values.
  Value build_config(std::span<const std::string> settings, const HostFacts& facts) const;
  // The dump itself if there are no settings; otherwise the tree that build_config() generates.
  Dump to_dump(std::span<const std::string> settings) &&;
};

MachineSource load_machine_source(const std::string& name);

}  // namespace kfdsim::cli
