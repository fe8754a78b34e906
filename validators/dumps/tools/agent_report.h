// What ROCm's tools report about a CPU or a GPU, and the stages that turn it into a Dump: one
// reader for each tool, merge_listings(), and add_reports().
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "generator/config/value.h"
#include "generator/machine/pci_address.h"
#include "validators/dumps/dump.h"
#include "validators/dumps/labels.h"

namespace kfdsim {

// The names in AgentReport::numbers that are neither KFD property keys nor cache size fields.
namespace reported {
inline constexpr std::string_view kNodeId = "node id";
inline constexpr std::string_view kGpuId = "gpu_id";
inline constexpr std::string_view kCuCount = "CU count";
// Workgroup processors on RDNA, and CUs otherwise.
inline constexpr std::string_view kOpenClUnitCount = "OpenCL compute unit count";
inline constexpr std::string_view kOpenClMemorySize = "OpenCL memory size";
inline constexpr std::string_view kShaderEngines = "shader engine count";
// DRM's VRAM size: an APU's carve-out, and the whole card's for its first partition.
inline constexpr std::string_view kVramSize = "VRAM size";
inline constexpr std::string_view kTopShaderClock = "top shader clock level";
inline constexpr std::string_view kTopMemoryClock = "top memory clock level";
inline constexpr std::string_view kComputePartition = "compute partition mode";
}  // namespace reported

struct PeerLink {
  std::optional<bool> is_xgmi;
  std::optional<bool> is_accessible;
  std::optional<uint64_t> weight;
  std::optional<uint64_t> min_bandwidth;
  std::optional<uint64_t> max_bandwidth;
};

struct AgentReport {
  std::string_view tool;
  int line = 0;
  // The tool's own number for the agent.
  std::optional<uint64_t> index;
  // The node of a pasted sysfs tree that this report describes.
  std::optional<uint32_t> existing_node;
  std::map<std::string_view, uint64_t> numbers;
  // Values that no KFD file has.
  Value hints = Value::make_table(get_device_table());
  // By the peer's position in the listing, or among the merged reports.
  std::map<size_t, PeerLink> links;
  bool is_cpu = false;
  // The SMI tools print N/A for the PCI ids of each partition but a card's first.
  bool lacks_pci_ids = false;

  std::optional<uint64_t> find_number(std::string_view name) const;
  bool has_values() const { return !numbers.empty() || !hints.items.empty() || !links.empty(); }

  // The setters keep an earlier value, and ignore an empty one or a placeholder such as "N/A".
  void set_number(std::string_view name, std::optional<uint64_t> value);
  // Throws an Error at `entry` if `value` is out of the field's range.
  void set_hint(NumberKey key, std::optional<uint64_t> value, const LabeledValue& entry);
  void set_hint(TextKey key, std::string_view value);
  void set_address(std::optional<PciAddress> address);
  // Parses "gfx90a", or "gfx90a:sramecc+:xnack-" with its features.
  void set_target(std::string_view target_id);
  // Ignores the chip names that tools print when they do not know the product.
  void set_product_name(std::string_view name);
  // Parses a compute or memory partition mode, such as "CPX" or "NPS4". Ignores other words.
  void set_partition_mode(std::string_view mode);
};

// The output of one invocation of a tool, in which no agent appears twice.
using Listing = std::vector<AgentReport>;

// Collects a reader's reports into listings.
class ListingBuilder {
 public:
  explicit ListingBuilder(std::string_view tool) : tool_(tool) {}

  void start_listing();
  // Appends a report. An index that the current listing already has starts the next listing.
  AgentReport& append_report(const LabeledValue& entry, std::optional<uint64_t> index = {});
  // The position in the current listing of the report with this index, which is added if missing.
  size_t ensure_report(const LabeledValue& entry, uint64_t index);
  Listing& get_current_listing() { return listings_.back(); }
  std::vector<Listing> take_listings() { return std::move(listings_); }

 private:
  std::string_view tool_;
  std::vector<Listing> listings_ = {{}};
  std::map<uint64_t, size_t> positions_;
  size_t report_count_ = 0;
};

// Restores the key order of amd-smi's JSON, which a filter such as `jq -S` may have changed.
CleanText sort_amd_smi_json(CleanText input);

// Each reader erases from `text` what it recognizes.
std::vector<Listing> read_amd_smi(LabeledText& text);
std::vector<Listing> read_clinfo(LabeledText& text);
std::vector<Listing> read_rocm_smi(LabeledText& text);
std::vector<Listing> read_rocminfo(LabeledText& text);
std::vector<Listing> read_rocprofv3_avail(LabeledText& text);
// The link tables of `amd-smi topology` and `rocm-smi --showtopo`.
std::vector<Listing> read_link_tables(LabeledText& text);

// Stores one cell of a link table, or one member of a JSON link. `kind` is amd-smi's JSON key.
void set_link_value(PeerLink& link, std::string_view kind, std::string_view value);

// Combines the reports that describe the same agent. Of conflicting values the first is kept, and
// dump.notes gets a warning.
std::vector<AgentReport> merge_listings(const std::vector<Listing>& listings, Dump& dump);

// Reads all tools' output in `text`, except sysfs files. Earlier listings are more reliable.
std::vector<Listing> read_tool_listings(LabeledText& text);

// Adds the agents of `listings` to `dump`, which may already have nodes from pasted sysfs files.
void add_reports(Dump& dump, std::vector<Listing> listings);

// Sets the hints for hives, hive positions and peer access from the reports' links.
void add_fabric_hints(std::vector<AgentReport>& reports);

}  // namespace kfdsim
