// Reads rocminfo's output, from ROCm 1.6 on.

#include <algorithm>
#include <array>

#include "common/text.h"
#include "generator/config/scalar.h"
#include "validators/dumps/tools/agent_report.h"

namespace kfdsim {
namespace {

// Includes the labels that end in another one, and those that follow a text value.
constexpr std::string_view kRocminfoLabels[] = {"HSA Agents",
                                                "rocminfo | grep",
                                                "Agent #",
                                                "Name:",
                                                "Uuid:",
                                                "Marketing Name:",
                                                "Vendor Name:",
                                                "Feature:",
                                                "Node:",
                                                "Device Type:",
                                                "L1:",
                                                "L2:",
                                                "L3:",
                                                "Chip ID:",
                                                "ASIC Revision:",
                                                "Cacheline Size:",
                                                "Max Clock Freq. (MHz):",
                                                "Max Clock Frequency (MHz):",
                                                "BDFID:",
                                                "Compute Unit:",
                                                "SIMDs per CU:",
                                                "Shader Engines:",
                                                "Shader Arrs. per Eng.:",
                                                "Wavefront Size:",
                                                "Max Waves Per CU:",
                                                "Waves Per CU:",
                                                "Packet Processor uCode:",
                                                "SDMA engine uCode:",
                                                "Segment:",
                                                "Size:",
                                                "Max Size:",
                                                "Min Size:",
                                                "Device Name:",
                                                "Platform Name:",
                                                "Board Name:",
                                                "Model Name:",
                                                "Product Name:"};

constexpr std::pair<std::string_view, std::string_view> kRocminfoNumbers[] = {
    {"L1", "l1_size_kb"},
    {"L2", "l2_size_kb"},
    {"L3", "l3_size_kb"},
    {"Chip ID", "device_id"},
    {"Max Clock Freq. (MHz)", "max_engine_clk_fcompute"},
    {"BDFID", "location_id"},
    {"Compute Unit", reported::kCuCount},
    {"SIMDs per CU", "simd_per_cu"},
    {"Shader Engines", reported::kShaderEngines},
    {"Shader Arrs. per Eng.", "simd_arrays_per_engine"},
    {"Wavefront Size", "wave_front_size"},
    {"Packet Processor uCode", "fw_version"},
    {"SDMA engine uCode", "sdma_fw_version"},
    {"GROUP", "lds_size_in_kb"}};

// One agent's entries by label. A pool's size has its segment as the label, and an ISA's name
// "ISA".
struct RocminfoAgent {
  std::map<std::string_view, LabeledValue> entries;
  bool starts_listing = false;

  std::string_view get_text(std::string_view label) const {
    return entries.contains(label) ? entries.at(label).value : "";
  }
  std::optional<uint64_t> find_number(std::string_view label) const {
    return entries.contains(label) ? entries.at(label).parse_integer() : std::nullopt;
  }
  std::string_view get_first_word(std::string_view label) const {
    return entries.contains(label) ? entries.at(label).get_first_word() : "";
  }
};

std::string_view get_canonical_label(const LabeledValue& entry, std::string_view segment) {
  if (entry.label == "Max Clock Frequency (MHz)") return "Max Clock Freq. (MHz)";
  if (entry.label == "Waves Per CU") return "Max Waves Per CU";
  if (entry.label == "Size") return segment;
  const bool is_isa = entry.value.starts_with("amdgcn") || entry.value.starts_with("AMD:AMDGPU");
  return entry.label == "Name" && is_isa ? "ISA" : entry.label;
}

std::vector<RocminfoAgent> split_agents(std::span<const LabeledValue> entries) {
  std::vector<RocminfoAgent> agents(1);
  std::string_view segment;
  for (const LabeledValue& entry : entries) {
    const std::string_view label = get_canonical_label(entry, segment);
    segment = entry.label == "Segment" ? entry.get_first_word() : "";
    const auto& current = agents.back().entries;
    // Output that was filtered with grep has no "Agent N" lines, so a repeated label starts the
    // next agent.
    const bool is_unique = label == "Name" || label == "Marketing Name" || label == "Uuid" ||
                           label == "Node" || label == "Device Type" || label == "Chip ID" ||
                           label == "Compute Unit";
    const bool follows_excerpt =
        label == "Name" && (current.contains("ISA") || current.contains("GLOBAL"));
    const bool starts_listing = label == "HSA Agents" || label == "rocminfo | grep";
    if (label == "Agent" || starts_listing || follows_excerpt ||
        (is_unique && current.contains(label))) {
      agents.push_back({.starts_listing = starts_listing});
    }
    agents.back().entries.try_emplace(label, entry);
  }
  return agents;
}

std::optional<uint64_t> convert_kib_to_bytes(std::optional<uint64_t> kib) {
  return kib.transform([](uint64_t size) { return size << 10; });
}

bool is_cpu_name(std::string_view name) {
  const std::string lower = to_lower(name);
  return std::ranges::any_of(
      std::array{"ryzen", "epyc", "athlon", "processor", "accelerator", "cpu"},
      [&](const char* word) { return lower.contains(word); });
}

void add_cpu_values(AgentReport& report, const RocminfoAgent& agent) {
  report.is_cpu = true;
  report.set_number("cpu_cores_count", agent.find_number("Compute Unit"));
  report.set_number("max_engine_clk_ccompute", agent.find_number("Max Clock Freq. (MHz)"));
  report.set_number("size_in_bytes", convert_kib_to_bytes(agent.find_number("GLOBAL")));
  // An APU that shares the CPU's node shows the GPU's ids in both agents.
  if (agent.find_number("Chip ID") > 0) {
    report.is_cpu = false;
    report.set_number("device_id", agent.find_number("Chip ID"));
    report.set_number("location_id", agent.find_number("BDFID"));
  }
}

void add_gpu_values(AgentReport& report, const RocminfoAgent& agent) {
  report.is_cpu = false;
  for (const auto& [label, name] : kRocminfoNumbers)
    report.set_number(name, agent.find_number(label));
  report.set_number("size_in_bytes", convert_kib_to_bytes(agent.find_number("GLOBAL")));
  const auto simds = agent.find_number("SIMDs per CU");
  const auto waves = agent.find_number("Max Waves Per CU");
  if (waves && simds > 0) report.set_number("max_waves_per_simd", *waves / *simds);
  report.set_target(agent.get_first_word("Name"));
  const std::string_view isa = agent.get_first_word("ISA");
  report.set_target(isa.substr(std::min(isa.find("gfx"), isa.size())));
  const std::string_view uuid = agent.get_first_word("Uuid");
  if (uuid.starts_with("GPU-"))
    report.set_number("unique_id", uuid == "GPU-XX" ? 0 : parse_number(uuid.substr(4), 16));
  if (const auto revision = agent.find_number("ASIC Revision"))
    report.hints.set_member(key::revision_id, *revision & 0xf);
  // Without a name for the GPU, the runtime repeats the CPU's.
  const std::string_view name = agent.get_text("Marketing Name");
  if (!is_cpu_name(name)) report.set_hint(key::marketing_name, name);
}

bool is_gpu_agent(const RocminfoAgent& agent) {
  const std::string type = to_upper(agent.get_first_word("Device Type"));
  if (!type.empty()) return type == "GPU";
  if (agent.entries.contains("Name"))
    return parse_gfx_name(agent.get_first_word("Name")).has_value();
  const std::string_view name = agent.get_text("Marketing Name");
  return agent.find_number("Chip ID") > 0 || agent.get_text("ISA").contains("gfx") ||
         ((name.contains("Radeon") || name.contains("Instinct")) && !is_cpu_name(name));
}

bool is_cpu_agent(const RocminfoAgent& agent) {
  if (agent.entries.contains("Device Type"))
    return to_upper(agent.get_first_word("Device Type")) == "CPU";
  return agent.get_first_word("Vendor Name") == "CPU" ||
         is_cpu_name(agent.get_text("Marketing Name"));
}

}  // namespace

std::vector<Listing> read_rocminfo(LabeledText& text) {
  ListingBuilder builder("rocminfo");
  std::vector<LabeledValue> recognized;
  bool has_gpu = false;
  for (const RocminfoAgent& agent : split_agents(text.scan_labels(kRocminfoLabels))) {
    const bool is_gpu = is_gpu_agent(agent);
    // The runtime lists all CPUs before the GPUs.
    if (agent.starts_listing || (has_gpu && !is_gpu && is_cpu_agent(agent))) {
      builder.start_listing();
      has_gpu = false;
    }
    if (!is_gpu && !(is_cpu_agent(agent) && agent.find_number("Compute Unit") > 0)) continue;
    recognized.append_range(agent.entries | std::views::values);
    const auto node = agent.find_number("Node");
    Listing& listing = builder.get_current_listing();
    const auto shared = is_gpu && node && !has_gpu
                            ? std::ranges::find(listing, node, &AgentReport::index)
                            : listing.end();
    const LabeledValue& first = std::ranges::min_element(agent.entries, {}, [](const auto& pair) {
                                  return pair.second.line;
                                })->second;
    AgentReport& report = shared != listing.end() ? *shared : builder.append_report(first, node);
    report.set_number(reported::kNodeId, node);
    is_gpu ? add_gpu_values(report, agent) : add_cpu_values(report, agent);
    has_gpu |= is_gpu;
  }
  text.erase_entries(recognized);
  return builder.take_listings();
}

}  // namespace kfdsim
