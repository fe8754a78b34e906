// YAML, JSON and binary configs, from their bytes to a checked tree.
#include "generator/config/binary.h"
#include "tests/fuzz/exercise.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace kfdsim;
  Value config;
  try {
    config = parse_config({data, size}, "/nonexistent/input");
  } catch (const Error&) {
    return 0;
  }
  if (test::has_path_reference(config)) return -1;
  // Every accepted config must survive a round trip through the binary form.
  Value marked = config;
  marked.set_member(key::format_version, kConfigFormatVersion);
  if (!read_binary_config(write_binary(marked), "stored").is_equal_to(marked)) std::abort();
  try {
    config = expand_config(std::move(config));
    const Machine machine = resolve_machine(config, test::get_host_facts());
    explain_machine_as_text(machine, config);
    format_starter_yaml(make_starter_config(config, "input"));
    if (test::is_small(machine)) check_machine({"input", generate_tree(machine)});
    test::exercise_topology(machine, config);
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
