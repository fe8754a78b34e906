// Reads the GPU-by-GPU tables of `amd-smi topology` and `rocm-smi --showtopo`.

#include <algorithm>

#include "common/text.h"
#include "validators/dumps/tools/agent_report.h"

namespace kfdsim {
namespace {

// Each table's title, and amd-smi's JSON key for its cells. An empty key skips the table.
constexpr std::pair<std::string_view, std::string_view> kLinkTables[] = {
    {"ACCESS TABLE:", "link_status"},
    {"WEIGHT TABLE:", "weight"},
    {"LINK TYPE TABLE:", "link_type"},
    {"NUMA BW TABLE:", "bandwidth"},
    {"TABLE:", ""},
    {"Link accessibility between two GPUs", "link_status"},
    {"Weight between two GPUs", "weight"},
    {"Link Type between two GPUs", "link_type"},
    {"Hops between two GPUs", ""},
    {"End of ROCm SMI Log", ""}};

// amd-smi labels rows and columns with a PCI address, and rocm-smi with "GPUN".
std::optional<uint64_t> parse_table_label(std::string_view token) {
  if (const auto address = PciAddress::parse_text(token)) return address->to_packed();
  return parse_numeric_suffix("GPU", token);
}

// amd-smi's columns have no separator, so a cell that fills its column touches the next one.
std::vector<std::string_view> split_table_cells(std::string_view text) {
  constexpr size_t kColumnWidth = 13;
  std::vector<std::string_view> cells;
  for (std::string_view token : split_tokens(text, " \t\n|")) {
    for (; token.size() > kColumnWidth && token.substr(0, kColumnWidth).contains('-');
         token.remove_prefix(kColumnWidth))
      cells.push_back(token.substr(0, kColumnWidth));
    cells.push_back(token);
  }
  return cells;
}

// `tokens` has the column labels, then each row's label and cells. Line endings are irrelevant.
void read_link_table(ListingBuilder& builder, const LabeledValue& title, std::string_view kind,
                     std::span<const std::string_view> tokens) {
  const auto first = std::ranges::find_if(
      tokens, [](std::string_view token) { return parse_table_label(token).has_value(); });
  tokens = tokens.subspan(first - tokens.begin());
  // The first row's label repeats the first column's.
  std::vector<size_t> positions;
  for (const std::string_view token : tokens) {
    const auto label = parse_table_label(token);
    if (!label || (!positions.empty() && token == tokens[0])) break;
    positions.push_back(builder.ensure_report(title, *label));
    builder.get_current_listing()[positions.back()].set_address(PciAddress::parse_text(token));
  }
  const size_t count = positions.size();
  for (size_t row = 0; row < count; ++row) {
    const size_t start = count + row * (count + 1);
    if (start + count >= tokens.size() || tokens[start] != tokens[row]) {
      throw_error_at({std::string(title.dump_name), title.line},
                     "this table has {} but no complete row for {}; paste all of it",
                     format_count(count, "column"), tokens[row]);
    }
    for (size_t column = 0; column < count; ++column) {
      if (column == row) continue;
      set_link_value(builder.get_current_listing()[positions[row]].links[positions[column]], kind,
                     tokens[start + 1 + column]);
    }
  }
}

}  // namespace

void set_link_value(PeerLink& link, std::string_view kind, std::string_view value) {
  const std::string text = to_lower(value);
  if (kind == "weight") link.weight = parse_number(value);
  if (kind == "link_type" && (text == "xgmi" || text == "pcie")) link.is_xgmi = text == "xgmi";
  if (kind == "link_status" && text != "n/a")
    link.is_accessible = text == "enabled" || text == "true";
  if (const auto range = split_string(value, '-'); kind == "bandwidth" && range.size() == 2) {
    link.min_bandwidth = parse_number(range[0]);
    link.max_bandwidth = parse_number(range[1]);
  }
}

std::vector<Listing> read_link_tables(LabeledText& text) {
  const auto titles = kLinkTables | std::views::keys | std::ranges::to<std::vector>();
  const std::vector<LabeledValue> entries = text.scan_labels(titles);
  const std::string_view whole = text.get_remaining_text().text;
  ListingBuilder amd_smi("amd-smi topology");
  ListingBuilder rocm_smi("rocm-smi");
  for (size_t i = 0; i < entries.size(); ++i) {
    const LabeledValue& title = entries[i];
    const std::string_view kind = std::ranges::find_if(kLinkTables, [&](const auto& table) {
                                    return table.first.starts_with(title.label);
                                  })->second;
    if (kind.empty()) continue;
    const std::string_view table(
        title.source.begin(), i + 1 < entries.size() ? entries[i + 1].source.begin() : whole.end());
    read_link_table(title.label.ends_with("TABLE") ? amd_smi : rocm_smi, title, kind,
                    split_table_cells(table));
  }
  std::vector<Listing> listings = amd_smi.take_listings();
  // The builder's index is the address, which means nothing to another listing.
  for (AgentReport& report : listings[0]) report.index.reset();
  listings.append_range(rocm_smi.take_listings());
  return listings;
}

}  // namespace kfdsim
