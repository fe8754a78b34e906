
#include <nlohmann/json.hpp>

#include <print>

#include "cli/command.h"
#include "common/text.h"
#include "generator/catalog/catalog.h"
#include "generator/describe/describe.h"

namespace kfdsim::cli {
namespace {

struct List {
  std::vector<std::string> terms;
  bool all = false;
  bool json = false;

  void declare_arguments(Arguments& arguments) {
    arguments.add_list("WORDS", terms, "Search names, code names, targets and PCI ids");
    arguments.add_flag("--all", all, "Include every PCI id");
    arguments.add_flag("--json", json, "Print JSON");
  }

  int run_command() const {
    const std::string query = format_list(terms, " ");
    const Json entries = search_catalog(query, all);
    if (entries.empty())
      throw_error("nothing in the catalog matches '{}'{}", query, format_catalog_suggestion(query));
    std::print("{}", json ? format_json(entries) : format_catalog(entries));
    return 0;
  }
};

const Registration kList({"list", "List or search the GPUs and machines that kfdsim knows",
                          "  kfdsim list\n  kfdsim list 7900\n  kfdsim list gfx942 --json",
                          declare_arguments<List>});

}  // namespace
}  // namespace kfdsim::cli
