#include "control/hardware_changes.h"

#include <algorithm>
#include <format>

namespace kfdsim {
namespace {

// The generated types have no comparison operator, so tables are compared in serialized form.
template <typename Table>
std::string serialize_table(const Table& table) {
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(Table::TableType::Pack(builder, &table));
  return {reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()};
}

void clear_fields(auto&... fields) {
  ((fields = std::remove_reference_t<decltype(fields)>()), ...);
}

// Every field that is not listed here is fixed, so a new field is fixed by default.
std::string serialize_fixed_state(const Machine& machine, size_t card_index) {
  Card card = *machine.cards[card_index];
  clear_fields(card.temp_edge_c, card.temp_junction_c, card.temp_memory_c, card.power_w,
               card.fan_rpm, card.voltage_gfx_mv, card.sclk_mhz, card.mclk_mhz,
               card.gpu_busy_percent, card.mem_busy_percent, card.vram_used, card.gtt_used,
               card.ecc_correctable, card.ecc_uncorrectable);
  clear_fields(card.performance_level, card.fan_control_mode, card.suspended, card.power_cap_w,
               card.power_cap_default_w, card.power_cap_min_w, card.power_cap_max_w,
               card.temp_edge_crit_c, card.temp_junction_crit_c, card.temp_memory_crit_c);
  clear_fields(card.pcie_generation, card.pcie_lanes, card.pcie_min_bandwidth_mbs, card.files);
  clear_fields(card.simd_id_base);  // compared in the nodes, where it is always filled in
  std::string bytes = serialize_table(card);
  for (const auto& original : machine.nodes) {
    if (original->card != card_index) continue;
    GpuNode node = *original;
    clear_fields(node.node_id, node.visible);
    bytes += serialize_table(node);
  }
  return bytes;
}

std::string serialize_fixed_state(fb::HostConfigT host) {
  clear_fields(host.generation_id);
  return serialize_table(host);
}

}  // namespace

std::optional<std::string> find_hardware_change(const Machine& before, const Machine& after) {
  if (serialize_table(*before.driver) != serialize_table(*after.driver)) return "driver";
  if (serialize_fixed_state(*before.host) != serialize_fixed_state(*after.host)) return "host";
  for (size_t i = 0; i < std::min(before.cards.size(), after.cards.size()); ++i) {
    if (before.cards[i]->unplugged || after.cards[i]->unplugged) continue;
    if (serialize_fixed_state(before, i) != serialize_fixed_state(after, i))
      return std::format("gpus[{}]", i);
  }
  return std::nullopt;
}

}  // namespace kfdsim
