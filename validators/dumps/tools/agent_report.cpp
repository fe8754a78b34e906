#include "validators/dumps/tools/agent_report.h"

#include "common/text.h"
#include "generator/config/scalar.h"
#include "schemas/machine.h"

namespace kfdsim {

std::optional<uint64_t> AgentReport::find_number(std::string_view name) const {
  const auto found = numbers.find(name);
  return found == numbers.end() ? std::nullopt : std::optional(found->second);
}

void AgentReport::set_number(std::string_view name, std::optional<uint64_t> value) {
  if (value) numbers.try_emplace(name, *value);
}

void AgentReport::set_hint(NumberKey key, std::optional<uint64_t> value,
                           const LabeledValue& entry) {
  if (!value || hints.has_key(key)) return;
  hints.set_member(key, *value, {OriginKind::program, std::string(entry.dump_name), entry.line});
  check_range(hints.get_member(key));
  hints.find_member(key)->origin = {};
}

void AgentReport::set_hint(TextKey key, std::string_view value) {
  const std::string lower = to_lower(value);
  const bool is_placeholder = lower.empty() || lower.starts_with("n/a") || lower == "unknown" ||
                              lower.starts_with('<') || lower.starts_with("amdsmi_status");
  if (!is_placeholder && !hints.has_key(key))
    hints.set_member(key, format_list(split_tokens(value), " "));
}

void AgentReport::set_address(std::optional<PciAddress> address) {
  if (!address) return;
  set_number("domain", address->domain);
  set_number("location_id", address->location_id);
}

void AgentReport::set_target(std::string_view target_id) {
  const auto target = parse_gfx_name(target_id);
  // Some releases of the SMI tools print gfx90a as gfx9010.
  if (target < pack_ip_version(6) || target >= pack_ip_version(64)) return;
  set_number("gfx_target_version", target);
  if (target_id.contains("sramecc+") || target_id.contains("sramecc-"))
    hints.set_member(key::sram_ecc, target_id.contains("sramecc+"));
  if (target_id.contains("xnack+")) hints.set_member(key::xnack_default, true);
}

void AgentReport::set_product_name(std::string_view name) {
  const std::string lower = to_lower(name);
  if ((lower.contains("radeon") || lower.contains("instinct") || lower.contains("firepro")) &&
      !lower.contains('['))
    set_hint(key::marketing_name, name);
}

void AgentReport::set_partition_mode(std::string_view mode) {
  const std::string lower = to_lower(mode);
  for (const fb::ComputePartition compute : fb::EnumValuesComputePartition()) {
    if (lower == EnumNameComputePartition(compute))
      set_number(reported::kComputePartition, std::to_underlying(compute));
  }
  for (const fb::MemoryPartition memory : fb::EnumValuesMemoryPartition()) {
    if (lower == EnumNameMemoryPartition(memory)) hints.set_member(key::memory_partition, memory);
  }
}

void ListingBuilder::start_listing() {
  if (!listings_.back().empty()) listings_.emplace_back();
  positions_.clear();
}

AgentReport& ListingBuilder::append_report(const LabeledValue& entry,
                                           std::optional<uint64_t> index) {
  constexpr size_t kMaxReportCount = size_t{8} * kMaxDumpNodes;
  if (index && positions_.contains(*index)) start_listing();
  if (++report_count_ > kMaxReportCount) {
    throw_error_at({std::string(entry.dump_name), entry.line},
                   "more {} records than the limit of {}", tool_, kMaxReportCount);
  }
  if (index) positions_[*index] = listings_.back().size();
  return listings_.back().emplace_back(tool_, entry.line, index);
}

size_t ListingBuilder::ensure_report(const LabeledValue& entry, uint64_t index) {
  if (!positions_.contains(index)) append_report(entry, index);
  return positions_.at(index);
}

std::vector<Listing> read_tool_listings(LabeledText& text) {
  // rocminfo's labels are the least specific, so it reads what the other readers leave.
  std::vector<Listing> listings = read_rocprofv3_avail(text);
  const size_t rocminfo_position = listings.size();
  for (const auto reader : {read_amd_smi, read_rocm_smi, read_link_tables, read_clinfo})
    listings.append_range(reader(text));
  listings.insert_range(listings.begin() + static_cast<ptrdiff_t>(rocminfo_position),
                        read_rocminfo(text));
  std::erase_if(listings, [](const Listing& listing) {
    return std::ranges::none_of(listing, &AgentReport::has_values);
  });
  return listings;
}

}  // namespace kfdsim
