#include "cli/machine_source.h"

#include <algorithm>
#include <filesystem>

#include "common/files.h"
#include "generator/generator.h"
#include "generator/load/config.h"
#include "generator/load/edit.h"
#include "generator/load/guest.h"
#include "generator/load/resolve.h"
#include "generator/machine/host.h"
#include "validators/import/import.h"
#include "validators/read_dump.h"

namespace kfdsim::cli {
namespace {

Value import_with_warnings(const Dump& dump, const HostFacts& facts) {
  const Import imported = import_dump(dump, facts);
  for (const std::string& note : imported.notes) print_warning(dump.name + ": " + note);
  if (!imported.assumption_summary.empty())
    print_warning(dump.name + ": " + imported.assumption_summary);
  return expand_config(imported.config);
}

}  // namespace

MachineSource load_machine_source(const std::string& name) {
  MachineSource source = {name};
  if (!find_machine_file(name)) {
    source.config = load_config(name);
    source.in_catalog = true;
  } else if (std::filesystem::is_directory(name)) {
    source.dump = read_dump_directory(name);
  } else {
    const std::string bytes = read_file(name);
    source.dump = read_dump(name, bytes);
    if (!source.dump) source.config = expand_config(parse_config(bytes, name));
  }
  if (source.dump) std::ranges::for_each(source.dump->notes, print_warning);
  return source;
}

Value MachineSource::build_config(std::span<const std::string> settings,
                                  const HostFacts& facts) const {
  Value expanded = config ? *config : import_with_warnings(*dump, facts);
  apply_settings(expanded, settings);
  if (requests_host_gpus(expanded)) add_host_gpus(expanded, facts);
  return expanded;
}

Dump MachineSource::to_dump(std::span<const std::string> settings) && {
  if (dump && settings.empty()) return std::move(*dump);
  const HostFacts facts = probe_host();
  Value expanded = build_config(settings, facts);
  return {name, generate_tree(resolve_machine(expanded, facts))};
}

}  // namespace kfdsim::cli
