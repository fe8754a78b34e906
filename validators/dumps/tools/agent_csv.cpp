// Reads the agent table that rocprofv3 writes as CSV.

#include <format>

#include "common/text.h"
#include "generator/sysfs/kfd_keys.h"
#include "validators/dumps/dump.h"
#include "validators/dumps/tools/csv.h"

namespace kfdsim {

std::optional<Dump> read_agent_csv(const CleanText& text, const std::string& name) {
  std::optional<CsvHeader> header;
  Dump dump = {name};
  for (const auto& [line, number] :
       std::views::zip(split_string(text.text, '\n'), text.line_numbers)) {
    if (auto parsed = CsvHeader::parse_line(line, "agent_type")) header = std::move(parsed);
    if (!header) continue;
    const std::vector<std::string> cells = header->split_row(line);
    if (cells.size() < 3) continue;
    const auto cell = [&](std::string_view column) { return header->get_cell(cells, column); };
    const auto id = parse_numeric_suffix("", cell("node_id"));
    if (!id) continue;
    const std::string type = to_upper(cell("agent_type"));
    if (type != "CPU" && type != "GPU" && type != "UNK") {
      throw_error_at({name, number, "agent_type"}, "'{}' is not one of CPU, GPU, UNK", type);
    }
    const bool is_gpu = type == "GPU";
    if (cells.size() < header->columns.size()) {
      throw_error_at({name, number}, "this row has {}, but the header has {}; paste all of it",
                     format_count(cells.size(), "cell"), header->columns.size());
    }
    // A repeated table replaces the node.
    Tree& node = ensure_node_directory(dump, *id);
    node.children.clear();
    for (const KeyInfo& key : get_node_keys()) {
      const std::string value = cell(key.name);
      // rocprofv3 shows its own figure for local memory, and fills a CPU's GPU columns.
      if (value.empty() || key.name == "local_mem_size" || (!is_gpu && key.on_cpu != OnCpu::value))
        continue;
      const auto parsed = parse_number(value);
      if (!parsed) {
        throw_error_at({name, number, std::string(key.name)},
                       "'{}' is not an integer; a spreadsheet may have "
                       "reformatted it, so use the file as rocprofv3 wrote it",
                       value);
      }
      add_property(node, "properties", key.name, std::to_string(*parsed));
    }
    if (const auto gpu_id = parse_number(cell("gpu_id")))
      node.add_file("gpu_id", std::format("{}\n", *gpu_id), 0);
    if (is_gpu && !cell("model_name").empty()) node.add_file("name", cell("model_name") + "\n", 0);
    if (is_gpu && !cell("product_name").empty()) {
      dump.hints[*id] = Value::make_table(get_device_table());
      dump.hints[*id].set_member(key::marketing_name, cell("product_name"));
    }
  }
  return dump.tree.children.empty() ? std::nullopt : std::optional(std::move(dump));
}

}  // namespace kfdsim
