
#include <nlohmann/json.hpp>
#include <print>
#include <set>

#include "cli/machine_argument.h"
#include "common/error.h"
#include "common/text.h"
#include "generator/describe/describe.h"
#include "sim/counters/blocks.h"
#include "sim/isa/opcode_info.h"

namespace kfdsim::cli {
namespace {

Json get_instruction_coverage(const isa::Target& target) {
  std::set<std::string_view> implemented, missing, graphics;
  for (const isa::OpcodeEncoding& row : isa::list_encodings(target)) {
    const isa::OpcodeInfo& info = get_opcode_info(row.opcode);
    (info.lowering != isa::Lowering::unimplemented ? implemented
     : info.has_trait(isa::Trait::graphics)        ? graphics
                                                   : missing)
        .insert(info.mnemonic);
  }
  return {{"target", target.name},
          {"implemented", implemented.size()},
          {"missing", missing},
          {"graphics", graphics}};
}

Json get_counter_coverage(const isa::Target& target) {
  constexpr const char* kScopes[] = {"GPU", "shader engine", "pair of CUs", "CU", "cache channel"};
  Json blocks = Json::array();
  for (const sim::CounterBlock& block : sim::kCounterBlocks) {
    if (!block.is_in_generation(target.generation)) continue;
    Json events = Json::object();
    for (const sim::CounterEvent& event : sim::kCounterEvents) {
      if (const uint16_t number = sim::find_event_number(event, block, target.name);
          number != sim::CounterEvent::kNone)
        events[event.name] = number;
    }
    blocks.push_back({{"name", std::string(block.name)},
                      {"one_for_each", kScopes[block.scope]},
                      {"counters", block.selects.size() - std::ranges::count(block.selects, 0)},
                      {"events", events}});
  }
  return blocks;
}

void print_details(const Json& target) {
  std::print("\nMissing: {}\n\nCounter blocks:\n",
             format_list(target["missing"].get<std::vector<std::string>>(), " "));
  for (const Json& block : target["counter_blocks"]) {
    std::print("  {:5} {} counters for each {}\n", block["name"].get<std::string>(),
               block["counters"].get<int>(), block["one_for_each"].get<std::string>());
    for (const auto& [name, number] : block["events"].items())
      std::print("        {:3} {}\n", number.get<int>(), name);
  }
}

struct Coverage {
  MachineArgument machine;
  bool json = false;

  void declare_arguments(Arguments& arguments) {
    arguments
        .add_optional("MACHINE", machine.name, "List what its first GPU lacks, and its counters")
        .suggest = list_machine_names;
    arguments.add_flag("--json", json, "Print JSON");
  }

  const isa::Target* find_selected_target() const {
    if (machine.name.empty()) return nullptr;
    const Machine loaded = machine.load_machine();
    const isa::Target* target =
        loaded.cards.empty() ? nullptr : isa::find_target(loaded.cards[0]->instruction_set);
    if (target == nullptr) {
      throw_error("the instruction set of {} is not simulated; set instruction_set to one that is",
                  machine.name);
    }
    return target;
  }

  int run_command() const {
    const isa::Target* only = find_selected_target();
    Json targets = Json::array();
    for (const isa::Target& target : isa::kTargets) {
      if (only != nullptr && only != &target) continue;
      targets.push_back(get_instruction_coverage(target));
      targets.back()["counter_blocks"] = get_counter_coverage(target);
    }
    if (json) {
      std::print("{}", format_json(targets));
      return 0;
    }
    std::print("{:8} {:>11} {:>8} {:>9} {:>9}\n", "target", "implemented", "missing", "coverage",
               "graphics");
    for (const Json& target : targets) {
      const size_t done = target["implemented"], missing = target["missing"].size();
      std::print("{:8} {:11} {:8} {:8}% {:9}\n", target["target"].get<std::string>(), done, missing,
                 100 * done / (done + missing), target["graphics"].size());
    }
    if (only != nullptr) print_details(targets[0]);
    return 0;
  }
};

const Registration kCoverage({"coverage",
                              "Show which instructions and counters of each target are simulated",
                              "  kfdsim coverage\n  kfdsim coverage mi300x",
                              declare_arguments<Coverage>});

}  // namespace
}  // namespace kfdsim::cli
