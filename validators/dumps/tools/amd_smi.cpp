// Reads `amd-smi static` and `list` as text or JSON, and `topology` as JSON.

#include <algorithm>
#include <nlohmann/json.hpp>
#include <spanstream>

#include "common/text.h"
#include "validators/dumps/cache_runs.h"
#include "validators/dumps/tools/agent_report.h"

namespace kfdsim {
namespace {

// Besides the labels that are read, this has those that follow a text value and those that are also
// KFD property keys. The reader depends on this order within a JSON object.
constexpr std::string_view kAmdSmiLabels[] = {"GPU:",
                                              "MARKET_NAME:",
                                              "VENDOR_ID:",
                                              "SUBVENDOR_ID:",
                                              "DEVICE_ID:",
                                              "SUBSYSTEM_ID:",
                                              "REV_ID:",
                                              "CHIP_REV_ID:",
                                              "ASIC_SERIAL:",
                                              "OAM_ID:",
                                              "NUM_COMPUTE_UNITS:",
                                              "TARGET_GRAPHICS_VERSION:",
                                              "FLAGS:",
                                              "BDF:",
                                              "MAX_PCIE_WIDTH:",
                                              "MAX_PCIE_LANES:",
                                              "PCIE_INTERFACE_VERSION:",
                                              "PART_NUMBER:",
                                              "MAX_POWER:",
                                              "MAX_POWER_LIMIT:",
                                              "MIN_POWER:",
                                              "MIN_POWER_LIMIT:",
                                              "SOCKET_POWER:",
                                              "SOCKET_POWER_LIMIT:",
                                              "MODEL_NUMBER:",
                                              "PRODUCT_NAME:",
                                              "MANUFACTURER_NAME:",
                                              "COMPUTE_PARTITION:",
                                              "ACCELERATOR_PARTITION:",
                                              "MEMORY_PARTITION:",
                                              "NODE:",
                                              "TYPE:",
                                              "VENDOR:",
                                              "VRAM_VENDOR:",
                                              "SIZE:",
                                              "VRAM_SIZE:",
                                              "VRAM_SIZE_MB:",
                                              "BIT_WIDTH:",
                                              "CACHE_PROPERTIES:",
                                              "DATA_CACHE",
                                              "INST_CACHE",
                                              "CACHE_SIZE:",
                                              "CACHE_LEVEL:",
                                              "LEVEL #",
                                              "FREQUENCY_LEVELS:",
                                              "KFD_ID:",
                                              "NODE_ID:",
                                              "LINKS:",
                                              "WEIGHT:",
                                              "LINK_STATUS:",
                                              "LINK_TYPE:",
                                              "BANDWIDTH:",
                                              "VALUE:",
                                              "UNIT:",
                                              "ASIC:",
                                              "BUS:",
                                              "VBIOS:",
                                              "IFWI:",
                                              "LIMIT:",
                                              "DRIVER:",
                                              "BOARD:",
                                              "RAS:",
                                              "NUMA:",
                                              "VRAM:",
                                              "CACHE_INFO:",
                                              "CLOCK:",
                                              "POWER:",
                                              "SYS:",
                                              "MEM:",
                                              "DF:",
                                              "SOC:",
                                              "DCEF:"};

constexpr std::string_view kAmdSmiSections[] = {
    "ASIC", "BUS",        "VBIOS", "IFWI",  "LIMIT", "DRIVER", "BOARD", "RAS", "NUMA",
    "VRAM", "CACHE_INFO", "CLOCK", "POWER", "SYS",   "MEM",    "DF",    "SOC", "DCEF"};

// A record counts as amd-smi's only if it has one of these.
constexpr std::string_view kAmdSmiSignatures[] = {"MARKET_NAME",
                                                  "ASIC",
                                                  "BDF",
                                                  "KFD_ID",
                                                  "TARGET_GRAPHICS_VERSION",
                                                  "REV_ID",
                                                  "BIT_WIDTH",
                                                  "LIMIT",
                                                  "CACHE_INFO",
                                                  "VRAM_SIZE",
                                                  "NUM_COMPUTE_UNITS",
                                                  "VRAM_SIZE_MB",
                                                  "FREQUENCY_LEVELS",
                                                  "MEMORY_PARTITION",
                                                  "PART_NUMBER",
                                                  "MODEL_NUMBER"};

constexpr std::pair<std::string_view, std::string_view> kAmdSmiNumbers[] = {
    {"DEVICE_ID", "device_id"},
    {"NUM_COMPUTE_UNITS", reported::kCuCount},
    {"BIT_WIDTH", "width"},
    {"KFD_ID", reported::kGpuId},
    {"NODE_ID", reported::kNodeId}};

constexpr std::pair<std::string_view, NumberKey> kAmdSmiHints[] = {
    {"SUBVENDOR_ID", key::subsystem_vendor_id}, {"SUBSYSTEM_ID", key::subsystem_device_id},
    {"REV_ID", key::pci_revision_id},           {"CHIP_REV_ID", key::revision_id},
    {"MAX_PCIE_WIDTH", key::pcie_lanes},        {"MAX_PCIE_LANES", key::pcie_lanes}};

// Keeps the entries that are spelled as amd-smi does: upper case, or a JSON key. Joins a JSON
// {"value": 750, "unit": "W"} with its key.
std::vector<LabeledValue> select_amd_smi_entries(std::span<const LabeledValue> entries) {
  std::vector<LabeledValue> selected;
  for (const LabeledValue& entry : entries) {
    if (!entry.is_json_key && !entry.source.starts_with(entry.label)) continue;
    if (entry.label == "VALUE" && !selected.empty() && selected.back().value.empty())
      selected.back().value = entry.value;
    selected.push_back(entry);
  }
  return selected;
}

// Reads the entries of one GPU.
class AmdSmiRecordReader {
 public:
  explicit AmdSmiRecordReader(AgentReport& report) : report_(report) {}

  void read_entry(const LabeledValue& entry) {
    for (const auto& [label, name] : kAmdSmiNumbers) {
      if (entry.label == label && entry.parse_integer() > 0)
        report_.set_number(name, entry.parse_integer());
    }
    for (const auto& [label, key] : kAmdSmiHints) {
      if (entry.label == label && (key != key::pcie_lanes || entry.parse_integer() > 0))
        report_.set_hint(key, entry.parse_integer(), entry);
    }
    read_identity(entry);
    if (section_ == "LIMIT" || entry.label.ends_with("_LIMIT")) read_power_limit(entry);
    if (section_ == "VRAM" || entry.label.starts_with("VRAM_")) read_vram(entry);
    if (section_ == "NUMA" && entry.label == "NODE")
      report_.set_hint(key::numa_node, entry.parse_integer(), entry);
    if (section_ == "SYS" || section_ == "MEM") read_clock_level(entry);
    read_cache(entry);
    if (std::ranges::contains(kAmdSmiSections, entry.label)) section_ = entry.label;
  }

 private:
  void read_identity(const LabeledValue& entry) {
    const std::string_view word = entry.get_first_word();
    report_.lacks_pci_ids |= entry.label == "REV_ID" && word == "N/A";
    if (entry.label == "MARKET_NAME") report_.set_product_name(entry.value);
    if (entry.label == "TARGET_GRAPHICS_VERSION") report_.set_target(word);
    if (entry.label == "BDF") report_.set_address(PciAddress::parse_text(word));
    if (entry.label == "ASIC_SERIAL") report_.set_number("unique_id", parse_number(word, 16));
    if (entry.label == "PART_NUMBER") report_.set_hint(key::vbios_version, word);
    if (entry.label == "MODEL_NUMBER") report_.set_hint(key::product_number, word);
    if (entry.label.ends_with("_PARTITION")) report_.set_partition_mode(word);
    // Boards without a FRU EEPROM show a name from pci.ids instead.
    if (entry.label == "PRODUCT_NAME" && report_.hints.has_key(key::product_number))
      report_.set_hint(key::product_name, entry.value);
    // A card outside a hive shows 65535.
    if (entry.label == "OAM_ID" && entry.parse_integer() <= UINT8_MAX)
      report_.set_hint(key::xgmi_physical_id, entry.parse_integer(), entry);
    if (entry.label == "PCIE_INTERFACE_VERSION" && entry.value.starts_with("Gen ")) {
      const auto generation = parse_number(entry.value.substr(4, 1));
      if (generation > 0) report_.set_hint(key::pcie_generation, generation, entry);
    }
  }

  void read_power_limit(const LabeledValue& entry) {
    for (const auto& [label, key] : {std::pair{"MAX_POWER", key::power_cap_max_w},
                                     {"MIN_POWER", key::power_cap_min_w},
                                     {"SOCKET_POWER", key::power_cap_w}}) {
      if (entry.label.starts_with(label) && entry.parse_integer() > 0)
        report_.set_hint(key, entry.parse_integer(), entry);
    }
  }

  void read_vram(const LabeledValue& entry) {
    const bool is_size = entry.label == "SIZE" || entry.label.starts_with("VRAM_SIZE");
    if (is_size && entry.parse_integer() > 0)
      report_.set_number(reported::kVramSize, *entry.parse_integer() << 20);
    if (entry.label.ends_with("VENDOR"))
      report_.set_hint(key::vram_vendor, to_lower(entry.get_first_word()));
  }

  // Stores the highest level once the next clock's section shows that the list is complete.
  void read_clock_level(const LabeledValue& entry) {
    const auto tokens = split_tokens(entry.value, " \t:\"',");
    if (entry.label == "LEVEL" && tokens.size() > 1)
      top_clock_ = std::max(top_clock_, parse_number(tokens[1]));
    if (entry.label == "VALUE") top_clock_ = std::max(top_clock_, entry.parse_integer());
    if (!std::ranges::contains(kAmdSmiSections, entry.label)) return;
    report_.set_number(section_ == "SYS" ? reported::kTopShaderClock : reported::kTopMemoryClock,
                       std::exchange(top_clock_, std::nullopt));
  }

  // amd-smi merges equal caches of different kinds, so only the first of each level and type is
  // identifiable.
  void read_cache(const LabeledValue& entry) {
    if (entry.label == "DATA_CACHE") cache_type_ = kDataCache;
    if (entry.label == "INST_CACHE") cache_type_ = kInstructionCache;
    if (entry.label == "CACHE_SIZE") cache_size_ = entry.parse_integer();
    if (entry.label != "CACHE_LEVEL") return;
    const auto* kind = std::ranges::find_if(kCacheKinds, [&](const CacheKindNames& candidate) {
      return candidate.level == entry.parse_integer() && candidate.type == cache_type_;
    });
    if (kind != std::end(kCacheKinds)) report_.set_number(kind->size_field.get_name(), cache_size_);
    cache_type_ = 0;
    cache_size_.reset();
  }

  AgentReport& report_;
  std::string_view section_;
  std::optional<uint64_t> top_clock_;
  uint32_t cache_type_ = 0;
  std::optional<uint64_t> cache_size_;
};

bool has_label(std::span<const LabeledValue> record, std::string_view label) {
  return std::ranges::contains(record, label, &LabeledValue::label);
}

bool is_amd_smi_record(std::span<const LabeledValue> record) {
  return std::ranges::any_of(kAmdSmiSignatures,
                             [&](std::string_view label) { return has_label(record, label); }) ||
         (has_label(record, "VRAM") && has_label(record, "SIZE") && has_label(record, "TYPE"));
}

// A record starts at "GPU: N". In output that was filtered with grep, a repeated label starts one.
std::vector<std::span<const LabeledValue>> split_records(std::span<const LabeledValue> entries) {
  constexpr std::string_view kUniqueLabels[] = {"MARKET_NAME", "DEVICE_ID", "BDF",
                                                "TARGET_GRAPHICS_VERSION", "NUM_COMPUTE_UNITS"};
  std::vector<std::span<const LabeledValue>> records;
  std::vector<std::string_view> seen;
  size_t start = 0;
  for (size_t i = 0; i < entries.size(); ++i) {
    const bool is_header = entries[i].label == "GPU" && parse_number(entries[i].get_first_word());
    if (i > start && (is_header || std::ranges::contains(seen, entries[i].label))) {
      records.push_back(entries.subspan(start, i - start));
      start = i;
      seen.clear();
    }
    if (std::ranges::contains(kUniqueLabels, entries[i].label)) seen.push_back(entries[i].label);
  }
  if (start < entries.size()) records.push_back(entries.subspan(start));
  return records;
}

// Appends one line for each member, in the order of kAmdSmiLabels.
void append_sorted_json(std::string& text, const nlohmann::json& value, int depth) {
  constexpr int kMaxDepth = 16;
  if (value.is_primitive()) text += value.dump() + "\n";
  if (value.is_primitive() || depth > kMaxDepth) return;
  std::multimap<const std::string_view*, nlohmann::json::const_iterator> members;
  for (auto member = value.begin(); member != value.end(); ++member) {
    const std::string label = value.is_object() ? to_upper(member.key()) + ":" : "";
    members.emplace(std::ranges::find(kAmdSmiLabels, label), member);
  }
  for (const auto& [label, member] : members) {
    if (value.is_object()) text += nlohmann::json(member.key()).dump() + ": ";
    if (member->is_structured()) text += "\n";
    append_sorted_json(text, *member, depth + 1);
  }
}

}  // namespace

CleanText sort_amd_smi_json(CleanText input) {
  constexpr std::string_view kIndexKey = "\"gpu\"";
  // Each failure may read the rest of the input. A truncated document fails once for each level.
  constexpr int kMaxParseFailures = 16;
  if (!input.text.contains(kIndexKey)) return input;
  CleanText output = {.truncation_note = input.truncation_note};
  std::string_view rest = input.text;
  int failure_count = 0;
  for (size_t line_index = 0; !rest.empty();) {
    std::string_view consumed = rest.substr(0, rest.find('\n') + 1);
    std::string sorted;
    const bool starts_document =
        trim_whitespace(consumed).starts_with('{') || trim_whitespace(consumed).starts_with('[');
    if (starts_document && failure_count < kMaxParseFailures) {
      try {
        std::ispanstream stream(rest);
        nlohmann::json document;
        stream >> document;
        consumed = rest.substr(0, stream.tellg());
        if (consumed.contains(kIndexKey)) append_sorted_json(sorted, document, 0);
      } catch (const nlohmann::json::exception&) {
        ++failure_count;
      }
    }
    for (const char c : sorted.empty() ? consumed : sorted) {
      output.text += c;
      if (c != '\n') continue;
      output.line_numbers.push_back(input.line_numbers[line_index]);
      line_index += sorted.empty() ? 1 : 0;
    }
    if (!sorted.empty()) line_index += std::ranges::count(consumed, '\n');
    rest.remove_prefix(consumed.size());
  }
  return output;
}

std::vector<Listing> read_amd_smi(LabeledText& text) {
  const std::vector<LabeledValue> entries = select_amd_smi_entries(text.scan_labels(kAmdSmiLabels));
  ListingBuilder builder("amd-smi");
  // In `topology --json`, the records of a GPU's peers follow its own.
  std::optional<size_t> link_source;
  for (const std::span<const LabeledValue> record : split_records(entries)) {
    if (!is_amd_smi_record(record)) continue;
    const auto index =
        record[0].label == "GPU" ? parse_number(record[0].get_first_word()) : std::nullopt;
    const bool is_source = index && has_label(record, "LINKS");
    const bool is_peer = index && link_source && !is_source &&
                         (has_label(record, "LINK_TYPE") || has_label(record, "WEIGHT"));
    if (!is_peer && is_source != link_source.has_value()) builder.start_listing();
    if (!is_source && !is_peer) builder.append_report(record[0], index);
    const size_t position = is_source || is_peer ? builder.ensure_report(record[0], *index)
                                                 : builder.get_current_listing().size() - 1;
    if (!is_peer) link_source = is_source ? std::optional(position) : std::nullopt;
    Listing& listing = builder.get_current_listing();
    AmdSmiRecordReader reader(listing[position]);
    for (const LabeledValue& entry : record) {
      reader.read_entry(entry);
      if (is_peer && position != link_source) {
        set_link_value(listing[*link_source].links[position], to_lower(entry.label),
                       entry.get_first_word());
      }
    }
    text.erase_entries(record);
  }
  return builder.take_listings();
}

}  // namespace kfdsim
