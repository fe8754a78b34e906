// Reads the output of the clinfo that distributions package, and of ROCm's own.

#include <algorithm>

#include "common/text.h"
#include "generator/catalog/catalog.h"
#include "generator/config/scalar.h"
#include "validators/dumps/tools/agent_report.h"

namespace kfdsim {
namespace {

// The distributions' clinfo prints no colon after a label.
constexpr std::string_view kClinfoLabels[] = {"Number of devices",
                                              "Platform Name",
                                              "Device Name",
                                              "Device Vendor",
                                              "Device Type",
                                              "Device Board Name (AMD)",
                                              "Board name:",
                                              "Device PCI-e ID (AMD)",
                                              "Device Topology (AMD)",
                                              "Device Topology:",
                                              "Device Profile",
                                              "Max compute units",
                                              "Max clock frequency",
                                              "Global memory size",
                                              "Platform ID:",
                                              "Name:",
                                              "Vendor:"};

using ClinfoDevice = std::map<std::string_view, LabeledValue>;

// Parses "PCI-E, 0000:3c:00.0" or "PCI[ B#60, D#0, F#0 ]". ROCm does not report the domain, and the
// bus is a signed byte: 0xc5 is printed as ffffffc5 or -59.
std::optional<uint64_t> parse_topology_location(std::string_view text) {
  const bool is_decimal = text.contains('#');
  auto fields = split_tokens(text.substr(std::min(text.find_first_of(",#"), text.size())),
                             is_decimal ? " \t,#]DF" : " \t,:.");
  if (!is_decimal && fields.size() == 4) fields.erase(fields.begin());
  if (fields.size() < 3 || !(is_decimal || text.substr(0, text.size() - 1).contains('.')))
    return std::nullopt;
  const int base = is_decimal ? 10 : 16;
  const bool is_negative = fields[0].starts_with('-');
  const auto bus = parse_number(fields[0].substr(is_negative ? 1 : 0), base);
  const auto device = parse_number(fields[1], base);
  const auto function = parse_number(fields[2], base);
  if (!bus || !device || !function) return std::nullopt;
  return ((is_negative ? -*bus : *bus) & 0xff) << 8 | (*device & 0x1f) << 3 | (*function & 7);
}

// Finds the code name in "Ellesmere", or in Mesa's "AMD Radeon RX 580 (radeonsi, polaris10, ...)".
const Asic* find_asic_in_device_name(std::string_view name) {
  const size_t details = name.rfind('(');
  for (const std::string_view token :
       split_tokens(name.substr(details == name.npos ? 0 : details), "(),")) {
    if (const Asic* asic = find_asic_by_name(token)) return asic;
  }
  return nullptr;
}

// Returns false if the device is not an AMD GPU.
bool add_clinfo_device(ListingBuilder& builder, const ClinfoDevice& device) {
  const auto find_entry = [&](std::string_view label, std::string_view alternative = "") {
    const auto found = device.find(device.contains(label) ? label : alternative);
    return found != device.end() ? found->second : LabeledValue();
  };
  const LabeledValue name = find_entry("Device Name", "Name");
  const LabeledValue board = find_entry("Device Board Name (AMD)", "Board name");
  const Asic* asic = find_asic_in_device_name(name.value);
  if (find_entry("Device Type").value.contains("CPU") ||
      (asic == nullptr && board.value.empty() && !parse_gfx_name(name.get_first_word())))
    return false;
  AgentReport& report = builder.append_report(name.line != 0 ? name : board);
  report.set_target(name.get_first_word());
  if (asic != nullptr) report.set_number("gfx_target_version", asic->gfx_target_version);
  report.set_number("device_id", find_entry("Device PCI-e ID (AMD)").parse_integer());
  // Old releases print "Device 67df" for a board that pci.ids lacks.
  if (board.value.starts_with("Device "))
    report.set_number("device_id", parse_number(board.value.substr(7), 16));
  const bool is_mesa = asic != nullptr && name.value.contains('(');
  report.set_product_name(is_mesa ? trim_whitespace(name.value.substr(0, name.value.rfind('(')))
                                  : board.value);
  report.set_number(is_mesa ? reported::kCuCount : reported::kOpenClUnitCount,
                    find_entry("Max compute units").parse_integer());
  report.set_number("max_engine_clk_fcompute", find_entry("Max clock frequency").parse_integer());
  // Mesa reports its own limits instead of the hardware's sizes.
  if (is_mesa) return true;
  report.set_number(
      "location_id",
      parse_topology_location(find_entry("Device Topology (AMD)", "Device Topology").value));
  report.set_number(reported::kOpenClMemorySize, find_entry("Global memory size").parse_integer());
  return true;
}

}  // namespace

std::vector<Listing> read_clinfo(LabeledText& text) {
  ListingBuilder builder("clinfo");
  ClinfoDevice device;
  const auto finish_device = [&] {
    if (!device.empty() && add_clinfo_device(builder, device))
      text.erase_entries(device | std::views::values | std::ranges::to<std::vector>());
    device.clear();
  };
  std::string_view previous_label;
  for (const LabeledValue& entry : text.scan_labels(kClinfoLabels)) {
    const bool follows_platform_id = std::exchange(previous_label, entry.label) == "Platform ID";
    // rocminfo has these labels too.
    const bool is_foreign = (entry.label == "Name" && !follows_platform_id) ||
                            (entry.label == "Device Type" && entry.source.contains(':') &&
                             !entry.value.starts_with("CL_"));
    if (is_foreign) continue;
    const bool starts_listing =
        entry.label == "Number of devices" || entry.label == "Platform Name";
    // "Device Vendor ID" matches "Device Vendor" again.
    if (starts_listing || (device.contains(entry.label) && entry.label != "Device Vendor"))
      finish_device();
    starts_listing ? builder.start_listing() : void(device.try_emplace(entry.label, entry));
  }
  finish_device();
  return builder.take_listings();
}

}  // namespace kfdsim
