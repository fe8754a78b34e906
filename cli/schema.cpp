#include <nlohmann/json.hpp>

#include <print>

#include "cli/command.h"
#include "generator/config/json.h"

namespace kfdsim::cli {
namespace {

struct Schema {
  void declare_arguments(Arguments& /*arguments*/) {}

  static int run_command() {
    std::print("{}", format_json(build_json_schema()));
    return 0;
  }
};

const Registration kSchema({"schema", "Print the JSON Schema of a config, with every key's meaning",
                            "  kfdsim schema > kfdsim.schema.json", declare_arguments<Schema>});

}  // namespace
}  // namespace kfdsim::cli
