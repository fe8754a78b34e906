// Human-readable descriptions of machines and of the catalog.
#pragma once

#include <string>
#include <string_view>

#include "common/markup.h"
#include "generator/config/value.h"
#include "schemas/machine.h"

namespace kfdsim {

// `resolved` is the config as resolve_machine() leaves it. Each value comes with its origin and
// rule.
std::string explain_machine_as_text(const Machine& machine, const Value& resolved);
Json explain_machine_as_json(const Machine& machine, const Value& resolved);

// One warning for each kind of field that the config sets without effect. `runs_programs` is true
// for `exec`, which uses more fields.
std::vector<std::string> list_unused_field_warnings(const Value& resolved, bool runs_programs);

// Sockets, cards, partitions and links, and below them the config's topology if it has one.
std::string draw_svg(const Machine& machine, const Value& resolved);

// A config with every hardware value of the machine's GPUs, and its YAML with comments.
Value make_starter_config(const Value& resolved, const std::string& like);
std::string format_starter_yaml(const Value& starter);

// The reference schema counts all shader arrays in num_shader_engines. Later versions count the
// engines of one XCD, and need num_sdma_queues_per_engine.
enum class RocjitsuSchema : uint8_t { reference, later };

// The machine's first GPU, unpartitioned, with num_gpus set to the number of cards of that model.
Value make_rocjitsu_config(const Machine& machine, const Value& resolved, RocjitsuSchema schema);

// The entries that match `query`. If `query` is empty, products are omitted unless `all` is set.
Json search_catalog(std::string_view query, bool all);
std::string format_catalog(const Json& entries);

// Rows of cells in aligned columns.
std::string format_table(const std::vector<std::vector<std::string>>& rows);

}  // namespace kfdsim
