// Reads the agents of `rocprofv3-avail info` and `rocprofv3-avail list --agent`.

#include <algorithm>

#include "generator/sysfs/kfd_keys.h"
#include "validators/dumps/tools/agent_report.h"

namespace kfdsim {
namespace {

constexpr std::string_view kAvailLabels[] = {"cpu_cores_count:",
                                             "simd_count:",
                                             "max_waves_per_simd:",
                                             "runtime_visibility:",
                                             "wave_front_size:",
                                             "num_xcc:",
                                             "cu_count:",
                                             "array_count:",
                                             "num_shader_banks:",
                                             "simd_arrays_per_engine:",
                                             "cu_per_simd_array:",
                                             "simd_per_cu:",
                                             "gfx_target_version:",
                                             "max_waves_per_cu:",
                                             "gpu_id:",
                                             "name:",
                                             "product_name:",
                                             "model_name:",
                                             "node_id:",
                                             "logical_node_type_id:"};

// KFD's properties file has none of these.
constexpr std::string_view kAvailSignatures[] = {"runtime_visibility", "num_shader_banks",
                                                 "max_waves_per_cu", "logical_node_type_id"};

void add_avail_agent(ListingBuilder& builder, std::span<const LabeledValue> record) {
  const auto node = std::ranges::find(record, "node_id", &LabeledValue::label);
  AgentReport& report =
      builder.append_report(record[0], node != record.end() ? node->parse_integer() : std::nullopt);
  report.set_number(reported::kNodeId, report.index);
  for (const LabeledValue& entry : record) {
    if (const KeyInfo* key = find_key(PropertyFile::node, entry.label))
      report.set_number(key->name, entry.parse_integer());
    if (entry.label == "gpu_id") report.set_number(reported::kGpuId, entry.parse_integer());
    if (entry.label == "product_name") report.set_product_name(entry.value);
    if (entry.label == "model_name") report.set_hint(key::kfd_name, entry.value);
  }
}

}  // namespace

std::vector<Listing> read_rocprofv3_avail(LabeledText& text) {
  ListingBuilder builder("rocprofv3-avail");
  std::vector<LabeledValue> record;
  const auto finish_record = [&] {
    if (std::ranges::find_first_of(record, kAvailSignatures, {}, &LabeledValue::label) !=
        record.end()) {
      add_avail_agent(builder, record);
      text.erase_entries(record);
    }
    record.clear();
  };
  for (const LabeledValue& entry : text.scan_labels(kAvailLabels)) {
    if (!entry.source.starts_with(entry.label)) continue;
    if (entry.label == "cpu_cores_count" ||
        std::ranges::contains(record, entry.label, &LabeledValue::label))
      finish_record();
    record.push_back(entry);
  }
  finish_record();
  return builder.take_listings();
}

}  // namespace kfdsim
