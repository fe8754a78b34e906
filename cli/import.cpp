#include "validators/import/import.h"

#include <format>
#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "cli/machine_source.h"
#include "cli/progress.h"
#include "common/text.h"
#include "generator/config/json.h"
#include "generator/describe/describe.h"
#include "generator/load/config.h"
#include "generator/load/resolve.h"
#include "generator/machine/host.h"

namespace kfdsim::cli {
namespace {

struct ImportDump {
  std::string dump;
  std::string output = "-";
  std::string format = "kfdsim";

  void declare_arguments(Arguments& arguments) {
    arguments
        .add_required("DUMP", dump,
                      "A capture, directory, archive, paste or tool's output; - for standard input")
        .mark_input();
    arguments.add_optional("-o,--output", output, "The config to write: YAML, or .json or .bin")
        .mark_output(kDocumentOutput);
    arguments.add_force_flag();
    arguments.add_optional("--format", format, "Whose schema to write; rocjitsu's is JSON or .bin",
                           {"kfdsim", "rocjitsu", "rocjitsu-later"});
  }

  void save_rocjitsu_config(const Import& imported, const HostFacts& facts) const {
    Value resolved = expand_config(imported.config);
    const Machine machine = resolve_machine(resolved, facts);
    const auto schema = format == "rocjitsu" ? RocjitsuSchema::reference : RocjitsuSchema::later;
    if (schema == RocjitsuSchema::later && to_lower(output).ends_with(".bin")) {
      throw_error("the later schema is written only as JSON; name a .json file");
    }
    const Value config = make_rocjitsu_config(machine, resolved, schema);
    save_config(config, format_json(to_json(config)), output);
    const size_t written = config.find_path(key::vm / key::gpu / key::num_gpus)->number;
    if (written != machine.nodes.size()) {
      print_warning(std::format("that schema has one model and no partitions, so it gets {} x {}",
                                written, machine.cards[0]->marketing_name));
    }
    if (config.find_path(key::vm / key::arch) == nullptr)
      print_warning("rocjitsu has no vm.arch for this GPU");
  }

  int run_command() const {
    Progress progress("importing " + dump);
    const MachineSource source = load_machine_source(dump);
    if (!source.dump)
      throw_error("{} is already a config; 'kfdsim new --like' writes an expanded copy", dump);
    const HostFacts facts = probe_host();
    const Import result = import_dump(*source.dump, facts);
    progress.stop_timer();
    if (format == "kfdsim") {
      save_config(result.config, format_imported_yaml(result), output);
    } else {
      save_rocjitsu_config(result, facts);
    }
    for (const std::string& remark : result.notes) print_warning(remark);
    print_warning(std::format(
        "imported {} with {}: {} assumed, {}", format_count(result.cards, "card"),
        format_count(result.gpu_nodes, "GPU node"), format_count(result.assumed, "value"),
        format_count(result.overrides, "file override")));
    return 0;
  }
};

const Registration kImportDump(
    {"import", "Turn a dump of a real machine into a config",
     "  kfdsim import report.tar.gz -o machine.yaml\n  rocminfo | kfdsim import -\n"
     "  (rocminfo; amd-smi static; amd-smi topology) | kfdsim import -\n"
     "  kfdsim import / --format rocjitsu -o gpu.json",
     declare_arguments<ImportDump>});

}  // namespace
}  // namespace kfdsim::cli
