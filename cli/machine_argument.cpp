#include "cli/machine_argument.h"

#include "cli/machine_source.h"
#include "cli/progress.h"
#include "generator/catalog/catalog.h"
#include "generator/describe/describe.h"
#include "generator/load/resolve.h"
#include "generator/machine/host.h"

namespace kfdsim::cli {

std::vector<std::string> list_machine_names() {
  std::vector<std::string> names = list_embedded_configs("presets/");
  for (std::string& name : list_embedded_configs("scenarios/")) names.push_back(std::move(name));
  return names;
}

void MachineArgument::declare_arguments(Arguments& arguments) {
  arguments.add_required("MACHINE", name, "A preset, gfx target, PCI id, config file or dump")
      .mark_input()
      .suggest = list_machine_names;
  declare_options(arguments);
}

void MachineArgument::declare_options(Arguments& arguments) {
  arguments.add_optional("--gpus", gpus, "How many GPUs the machine has");
  arguments
      .add_optional("--partition", partition, "Compute partition mode: spx, dpx, tpx, qpx, cpx")
      .suggest = [] { return std::vector<std::string>{"spx", "dpx", "tpx", "qpx", "cpx"}; };
  arguments.add_optional("--memory-partition", memory_partition,
                         "Memory partition mode: nps1 to nps4");
  arguments
      .add_optional("--driver", driver, "Driver profile: 2018, 5.10, 6.1, 6.12, 7.2, latest, dkms")
      .suggest = list_driver_profiles;
  arguments.add_optional("--visible", visible,
                         "The GPUs that the device cgroup allows, such as 0,3");
  arguments.add_list("--set", set, "Change one config value, as key=value");
}

std::vector<std::string> MachineArgument::get_settings() const {
  std::vector<std::string> all;
  if (!gpus.empty()) all.push_back("num_gpus=" + gpus);
  if (!partition.empty()) all.push_back("compute_partition=" + partition);
  if (!memory_partition.empty()) all.push_back("memory_partition=" + memory_partition);
  if (!driver.empty()) all.push_back("driver={profile: " + driver + "}");
  if (!visible.empty()) all.push_back("visible=[" + visible + "]");
  all.insert(all.end(), set.begin(), set.end());
  return all;
}

Machine MachineArgument::load_machine() const {
  Value resolved;
  return load_machine(resolved);
}

Machine MachineArgument::load_machine(Value& resolved) const {
  const Progress progress("reading " + name);
  return load_machine(load_machine_source(name), resolved);
}

Machine MachineArgument::load_machine(const MachineSource& source, Value& resolved) const {
  const HostFacts facts = probe_host();
  resolved = source.build_config(get_settings(), facts);
  Machine machine = resolve_machine(resolved, facts);
  for (const std::string& line : list_unused_field_warnings(resolved, runs_programs))
    print_warning(line);
  return machine;
}

}  // namespace kfdsim::cli
