// Reads rocm-smi's "GPU[N] : label: value" lines, its JSON and CSV, and its summary tables.

#include <algorithm>

#include "common/text.h"
#include "generator/catalog/catalog.h"
#include "validators/dumps/tools/agent_report.h"
#include "validators/dumps/tools/csv.h"

namespace kfdsim {
namespace {

constexpr std::string_view kRocmSmiLabels[] = {"ROCm System Management Interface",
                                               "GPU[#",
                                               "card#",
                                               "Device Name:",
                                               "Device ID:",
                                               "GPU ID:",
                                               "Device Rev:",
                                               "Subsystem ID:",
                                               "GUID:",
                                               "Unique ID:",
                                               "VBIOS version:",
                                               "PCI Bus:",
                                               "Max Graphics Package Power (W):",
                                               "GPU memory vendor:",
                                               "MEC firmware version:",
                                               "SDMA firmware version:",
                                               "Card Series:",
                                               "Card Model:",
                                               "Node ID:",
                                               "GFX Version:",
                                               "Compute Partition:",
                                               "Memory Partition:",
                                               "VRAM Total Memory (B):",
                                               "GTT Total Memory (B):",
                                               "Numa Node:",
                                               "Supported sclk frequencies",
                                               "Supported mclk frequencies",
                                               "clock level:"};

constexpr std::pair<std::string_view, std::string_view> kRocmSmiNumbers[] = {
    {"Device ID", "device_id"},
    {"GPU ID", "device_id"},
    {"GUID", reported::kGpuId},
    {"Node ID", reported::kNodeId},
    {"Unique ID", "unique_id"},
    {"MEC firmware version", "fw_version"},
    {"SDMA firmware version", "sdma_fw_version"},
    {"VRAM Total Memory (B)", reported::kVramSize}};

constexpr std::pair<std::string_view, NumberKey> kRocmSmiHints[] = {
    {"Device Rev", key::pci_revision_id},
    {"Subsystem ID", key::subsystem_device_id},
    {"GTT Total Memory (B)", key::gtt_size},
    {"Numa Node", key::numa_node}};

void read_rocm_smi_value(AgentReport& report, const LabeledValue& entry) {
  const std::string_view word = entry.get_first_word();
  for (const auto& [label, name] : kRocmSmiNumbers) {
    if (entry.label == label && entry.parse_integer() > 0)
      report.set_number(name, entry.parse_integer());
  }
  for (const auto& [label, key] : kRocmSmiHints) {
    if (entry.label == label) report.set_hint(key, entry.parse_integer(), entry);
  }
  report.lacks_pci_ids |= entry.label == "Device Rev" && word == "N/A";
  if (entry.label == "PCI Bus") report.set_address(PciAddress::parse_text(word));
  if (entry.label == "GFX Version") report.set_target(word);
  if (entry.label == "VBIOS version") report.set_hint(key::vbios_version, word);
  if (entry.label == "GPU memory vendor") report.set_hint(key::vram_vendor, word);
  if (entry.label.ends_with(" Partition")) report.set_partition_mode(word);
  if (entry.label == "Device Name" || entry.label == "Card Series")
    report.set_product_name(entry.value.substr(0, entry.value.find("==")));
  if (entry.label == "Max Graphics Package Power (W)") {
    const auto watts = parse_number(word.substr(0, word.find('.')));
    if (watts > 0) report.set_hint(key::power_cap_w, watts, entry);
  }
  // Depending on the release, these show the device id, the subsystem id or a name.
  const auto id = word.starts_with("0x") ? parse_number(word) : std::nullopt;
  if (entry.label.starts_with("Card ") && id && *id <= UINT16_MAX &&
      find_product(*id, std::nullopt))
    report.set_number("device_id", id);
}

std::optional<uint64_t> parse_leading_index(std::string_view text) {
  return parse_number(text.substr(0, text.find_first_not_of("0123456789")));
}

// Collects the "GPU[0] : 1: 2100Mhz" lines that follow "Supported sclk frequencies".
class ClockListReader {
 public:
  void start_list(std::string_view name) { *this = ClockListReader(name); }

  // Stores the highest level at the first line after the list.
  void read_line(AgentReport& report, std::string_view line) {
    const auto tokens = split_tokens(line, " \t:]*");
    const std::string level = tokens.size() > 2 ? to_lower(tokens[2]) : "";
    if (level.ends_with("mhz")) {
      top_clock_ = std::max(top_clock_, parse_leading_index(level));
      return;
    }
    if (!name_.empty() && (tokens.size() == 1 || tokens[1] == "Supported"))
      report.set_number(name_, top_clock_);
    start_list("");
  }

  explicit ClockListReader(std::string_view name = "") : name_(name) {}

 private:
  std::string_view name_;
  std::optional<uint64_t> top_clock_;
};

std::vector<Listing> read_rocm_smi_entries(LabeledText& text) {
  ListingBuilder builder("rocm-smi");
  std::vector<LabeledValue> recognized;
  ClockListReader clocks;
  // The "GPU[N]" or "cardN" entry that applies to the following entries.
  std::optional<LabeledValue> device;
  for (const LabeledValue& entry : text.scan_labels(kRocmSmiLabels)) {
    if (entry.label == "ROCm System Management Interface") {
      builder.start_listing();
      device.reset();
      continue;
    }
    if (entry.label == "card" && !entry.is_json_key) continue;
    if (entry.label == "GPU[" || entry.label == "card") device = entry;
    // An excerpt can start inside a JSON object.
    if (!device && entry.is_json_key) device = {.is_json_key = true};
    if (!device || (device->is_json_key ? !entry.is_json_key : device->line != entry.line))
      continue;
    const size_t position =
        builder.ensure_report(entry, parse_leading_index(device->value).value_or(UINT64_MAX));
    AgentReport& report = builder.get_current_listing()[position];
    if (entry.label == "GPU[") clocks.read_line(report, entry.value);
    if (entry.label == "Supported sclk frequencies") clocks.start_list(reported::kTopShaderClock);
    if (entry.label == "Supported mclk frequencies") clocks.start_list(reported::kTopMemoryClock);
    read_rocm_smi_value(report, entry);
    recognized.push_back(entry);
  }
  text.erase_entries(recognized);
  return builder.take_listings();
}

// Returns false unless the line is a row of the table.
bool read_csv_row(ListingBuilder& builder, const LabeledValue& line, const CsvHeader& header) {
  const std::vector<std::string> cells = header.split_row(line.value);
  const auto index = parse_numeric_suffix("card", header.get_cell(cells, "device"));
  if (!index) return false;
  if (cells.size() != header.columns.size()) {
    throw_error_at({std::string(line.dump_name), line.line},
                   "this rocm-smi row has {}, but its header has {}; use rocm-smi --json",
                   format_count(cells.size(), "cell"), header.columns.size());
  }
  AgentReport& report = builder.append_report(line, index);
  for (std::string_view label : kRocmSmiLabels) {
    label.remove_suffix(1);
    const std::string cell = header.get_cell(cells, normalize_column_name(label));
    read_rocm_smi_value(
        report, {.label = label, .value = cell, .line = line.line, .dump_name = line.dump_name});
  }
  return true;
}

// Returns false unless the line is a row of the default table or of --showhw. Depending on the
// release, a row starts with "INDEX NODE DEVICE_ID GUID", "INDEX [DEVICE_ID : REVISION]" or, in
// --showhw, "INDEX DEVICE_ID" without 0x.
bool read_summary_row(ListingBuilder& builder, const LabeledValue& line) {
  const auto tokens = split_tokens(line.value, " \t,[]");
  if (tokens.size() < 5 || !parse_number(tokens[0], 10)) return false;
  const auto parse_device_id = [](std::string_view token, std::string_view prefix) {
    return token.size() == prefix.size() + 4 && token.starts_with(prefix) ? parse_number(token, 16)
                                                                          : std::nullopt;
  };
  const bool has_node = parse_number(tokens[1], 10) && parse_device_id(tokens[2], "0x") &&
                        parse_number(tokens[3], 10);
  const bool has_revision = parse_device_id(tokens[1], "0x") && tokens[2] == ":";
  const bool is_old_showhw =
      parse_device_id(tokens[1], "") && tokens.size() >= 7 && PciAddress::parse_text(tokens.back());
  if (!has_node && !has_revision && !is_old_showhw) return false;
  AgentReport& report = builder.append_report(line, parse_number(tokens[0]));
  report.set_number("device_id", parse_number(tokens[has_node ? 2 : 1], 16));
  if (has_node) report.set_number(reported::kNodeId, parse_number(tokens[1]));
  if (has_node) report.set_number(reported::kGpuId, parse_number(tokens[3]));
  if (has_revision) report.set_hint(key::pci_revision_id, parse_number(tokens[3], 16), line);
  for (const std::string_view token : tokens) {
    report.set_target(token);
    report.set_partition_mode(token);
    report.set_address(PciAddress::parse_text(token));
  }
  return true;
}

}  // namespace

std::vector<Listing> read_rocm_smi(LabeledText& text) {
  ListingBuilder builder("rocm-smi");
  std::optional<CsvHeader> header;
  for (const LabeledValue& line : text.list_lines()) {
    if (auto parsed = CsvHeader::parse_line(line.value, "device")) header = std::move(parsed);
    if ((header && read_csv_row(builder, line, *header)) || read_summary_row(builder, line))
      text.erase_entries({&line, 1});
  }
  std::vector<Listing> listings = read_rocm_smi_entries(text);
  listings.append_range(builder.take_listings());
  return listings;
}

}  // namespace kfdsim
