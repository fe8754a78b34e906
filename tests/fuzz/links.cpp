// A topology's names, link patterns and conditions, one to a line of the input.
#include <format>

#include "common/text.h"
#include "generator/load/edit.h"
#include "tests/fuzz/exercise.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace kfdsim;
  static const Value base = expand_config(parse_config(R"(
vm: {arch: cdna3}
topology:
  root:
    children:
    - {name: vram, type: gpu_memory, ports: [{name: cpl, direction: in}]}
    - {name: "iod[0:2]", type: iod}
    - name: xcd[0:2]
      type: xcd
      children: [{name: cp, type: command_processor}, {name: "cu[0:3]", type: compute_unit}]
  links: [{for_ranges: [{var_name: i, end: 2}, {var_name: k, end: 3}]}])",
                                                       "base"));
  constexpr const char* kKeys[] = {
      "topology.links[0].pattern", "topology.links[0].where_expr", "topology.root.children[2].name",
      "topology.root.children[2].children[1].name", "topology.links[0].for_ranges[1].end"};
  std::vector<std::string> settings;
  for (const std::string_view line : split_string({data, size}, '\n')) {
    if (settings.size() < std::size(kKeys))
      settings.push_back(std::format("{}={}", kKeys[settings.size()], line));
  }
  try {
    Value config = base;
    apply_settings(config, settings);
    const Machine machine = resolve_machine(config, test::get_host_facts());
    test::exercise_topology(machine, config);
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
