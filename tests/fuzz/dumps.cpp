// Archives, captures, pastes, and tools' output, through check, diff and import.
#include "tests/fuzz/exercise.h"
#include "validators/diff/diff.h"
#include "validators/import/import.h"
#include "validators/read_dump.h"

namespace {

using namespace kfdsim;

// A dump that one command rejects may be valid for the next.
template <typename Command>
void run_ignoring_errors(const Command& command) {
  try {
    command();
  } catch (const Error&) {
    return;
  }
}

void diff_dump(const Dump& dump) {
  static const Tree other = generate_tree(load_machine("phoenix"));
  for (const Tree* tree : {&other, &dump.tree}) {
    const DiffResult result = diff_machines({"a", &dump.tree, !dump.numbered}, {"b", tree}, false);
    format_diff_text(result, true, false);
    format_diff_junit(result);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  std::optional<Dump> dump;
  run_ignoring_errors([&] { dump = read_dump("input", {data, size}); });
  if (!dump) return 0;
  run_ignoring_errors([&] { check_machine(*dump); });
  run_ignoring_errors([&] { diff_dump(*dump); });
  std::string yaml;
  run_ignoring_errors(
      [&] { yaml = format_imported_yaml(import_dump(*dump, test::get_host_facts())); });
  // What import writes must be readable.
  if (!yaml.empty()) parse_config(yaml, "imported");
  return 0;
}
