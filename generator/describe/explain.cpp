
#include <nlohmann/json.hpp>

#include <format>

#include "common/text.h"
#include "generator/config/json.h"
#include "generator/config/scalar.h"
#include "generator/config/yaml.h"
#include "generator/describe/describe.h"

namespace kfdsim {
namespace {

using Rows = std::vector<std::vector<std::string>>;

constexpr size_t kMaxValueWidth = 28;

std::string format_origin_location(const Origin& origin) {
  return format_location({origin.file, origin.line});
}

std::string format_origin(const Origin& origin) {
  if (origin.file.empty()) return origin.remark.empty() ? "from the dump" : origin.remark;
  return format_origin_location(origin) + (origin.remark.empty() ? "" : ": " + origin.remark);
}

// If `earlier` is set, lists only the values that differ from it.
std::string format_section(const std::string& title, const Value& table,
                           const Value* earlier = nullptr) {
  Rows rows;
  for (const Value& member : table.items) {
    const Value* counterpart =
        earlier != nullptr ? earlier->find_member(member.field->key) : nullptr;
    if ((counterpart != nullptr && counterpart->is_equal_to(member)) ||
        member.field->key == key::cpu_nodes)
      continue;
    std::string value = write_yaml_flow(member);
    if (member.is_list && value.size() > kMaxValueWidth)
      value = "[" + format_count(member.items.size(), "element") + "]";
    rows.push_back({std::format("  {}", member.field->name), value, format_origin(member.origin)});
  }
  return std::format("\n{}\n{}", title, format_table(rows));
}

Json get_origins(const Value& table) {
  Json origins = Json::object();
  for (const Value& member : table.items) {
    origins[std::string(member.field->name)] = {{"place", format_origin_location(member.origin)},
                                                {"rule", member.origin.remark}};
  }
  return origins;
}

Json to_json_with_origins(const Value& table) {
  Json json = to_json(table);
  json["origins"] = get_origins(table);
  return json;
}

std::string format_node_table(const Machine& machine) {
  Rows rows = {
      {"NODE", "GPU", "TARGET", "CUS", "MEMORY", "ADDRESS", "RENDER", "GPU_ID", "CPU", "HIVE"}};
  std::vector<uint64_t> hives;
  for (const auto& node : machine.nodes) {
    const Card& card = *machine.cards[node->card];
    if (node->hive_id != 0 && std::ranges::count(hives, node->hive_id) == 0)
      hives.push_back(node->hive_id);
    const bool split = node->num_xcc != card.num_xcc;
    rows.push_back({std::to_string(node->node_id),
                    card.marketing_name +
                        (split ? std::format(", partition {}", node->partition) : "") +
                        (node->visible ? "" : " (hidden)"),
                    format_gfx_name(card.gfx_target_version), std::to_string(node->cu_count),
                    format_rounded_size(node->memory_size), card.pci_address,
                    std::to_string(node->render_minor), std::to_string(node->gpu_id),
                    std::to_string(card.numa_node),
                    node->hive_id == 0
                        ? "-"
                        : std::to_string(std::ranges::find(hives, node->hive_id) - hives.begin())});
  }
  return machine.nodes.empty() ? "" : "\n" + format_table(rows);
}

}  // namespace

std::string format_table(const Rows& rows) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) line += std::format("{:{}}  ", row[i], widths[i]);
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string explain_machine_as_text(const Machine& machine, const Value& resolved) {
  std::string text = machine.description.empty() ? "" : machine.description + "\n";
  if (resolved.has_key(key::source)) text += "Source: " + resolved.get_text(key::source) + "\n";
  text += std::format("{}, {} and {}; driver {}\n", format_count(machine.cards.size(), "card"),
                      format_count(machine.nodes.size(), "GPU node"),
                      format_count(machine.host->cpu_nodes.size(), "CPU node"),
                      machine.driver->profile);
  text += format_node_table(machine);
  const std::span<const Value> cards = resolved.get_list(key::gpus);
  for (size_t i = 0; i < cards.size(); ++i) {
    const auto model = std::ranges::find(cards, cards[i][key::device_id],
                                         [](const Value& card) { return card[key::device_id]; });
    const size_t first = model - cards.begin();
    text += first == i
                ? format_section(std::format("gpus[{}]", i), cards[i])
                : format_section(std::format("gpus[{}], where it differs from gpus[{}]", i, first),
                                 cards[i], &*model);
  }
  for (size_t i = 0; const Value& device : resolved.get_list(key::other_devices)) {
    text += format_section(std::format("other_devices[{}]", i++), device);
  }
  text += format_section("driver", *resolved.find_member(key::driver)) +
          format_section("host", *resolved.find_member(key::host));
  for (size_t i = 0;
       const Value& node : resolved.find_member(key::host)->get_list(key::cpu_nodes)) {
    text += format_section(std::format("host.cpu_nodes[{}]", i++), node);
  }
  return escape_unprintable(text);
}

Json explain_machine_as_json(const Machine& machine, const Value& resolved) {
  Json json = {{"description", machine.description}, {"source", resolved.get_text(key::source)}};
  json["nodes"] = Json::array();
  for (const auto& node : machine.nodes) {
    json["nodes"].push_back(
        {{"node", node->node_id},
         {"card", node->card},
         {"partition", node->partition},
         {"gpu_id", node->gpu_id},
         {"unique_id", node->unique_id},
         {"hive_id", node->hive_id},
         {"target", format_gfx_name(machine.cards[node->card]->gfx_target_version)},
         {"cus", node->cu_count},
         {"num_xcc", node->num_xcc},
         {"memory_size", node->memory_size},
         {"location_id", node->location_id},
         {"drm_render_minor", node->render_minor},
         {"visible", node->visible}});
  }
  for (const TableListKey list : {key::gpus, key::other_devices}) {
    json[list.get_name()] = Json::array();
    for (const Value& device : resolved.get_list(list))
      json[list.get_name()].push_back(to_json_with_origins(device));
  }
  for (const AnyKey table : KeyList{key::driver, key::host})
    json[table.get_name()] = to_json_with_origins(resolved.get_member(table));
  return json;
}

}  // namespace kfdsim
