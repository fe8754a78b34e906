// Converts a dump to a config.
#pragma once

#include <string>
#include <vector>

#include "generator/config/value.h"
#include "schemas/machine.h"
#include "validators/dumps/dump.h"

namespace kfdsim {

struct Import {
  // Not expanded. A value that the dump lacks and the catalog supplied has OriginKind::assumed.
  Value config;
  size_t cards = 0;
  size_t gpu_nodes = 0;
  size_t assumed = 0;
  // One line that names the assumed keys and their source; empty if the dump has every core value.
  std::string assumption_summary;
  // The number of file overrides: files that no rule generates.
  size_t overrides = 0;
  // Warnings about values that were ignored, or that the config does not reproduce.
  std::vector<std::string> notes;
};

Import import_dump(const Dump& dump, const HostFacts& facts);

// For an expanded config whose dbt_guest has keep_host_gpus. Reads this host's sysfs.
void add_host_gpus(Value& config, const HostFacts& facts);

std::string format_imported_yaml(const Import& import);

}  // namespace kfdsim
