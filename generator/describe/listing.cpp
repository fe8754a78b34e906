// What `list` prints.

#include <nlohmann/json.hpp>

#include <format>
#include <ranges>

#include "common/text.h"
#include "generator/catalog/catalog.h"
#include "generator/config/scalar.h"
#include "generator/describe/describe.h"
#include "generator/load/config.h"
#include "generator/machine/card.h"

namespace kfdsim {
namespace {

constexpr std::pair<fb::Fidelity, std::string_view> kFidelityLabels[] = {
    {fb::Fidelity::estimated, "estimated"},
    {fb::Fidelity::database, "database"},
    {fb::Fidelity::vendor_table, "vendor table"},
    {fb::Fidelity::capture, "verified"}};

// The JSON key for each of kProductKeys.
constexpr const char* kValueNames[] = {"cus",        "memory_size", "mem_width",  "l1_size_kb",
                                       "l2_size_kb", "l3_size_kb",  "power_cap_w"};
static_assert(std::size(kValueNames) == std::size(kProductKeys));

// An entry that was compared with a capture says so. Any other is as reliable as its least reliable
// value, and is never `capture`.
fb::Fidelity get_entry_fidelity(const Value& config, const Value& card) {
  if (config.find_number(key::fidelity) == std::to_underlying(fb::Fidelity::capture))
    return fb::Fidelity::capture;
  fb::Fidelity fidelity = fb::Fidelity::vendor_table;
  for (const NumberKey key : kProductKeys) {
    const Source* source = find_value_source(card, key);
    if (source == nullptr) return fb::Fidelity::estimated;
    if (source->kind == fb::Fidelity::database) fidelity = source->kind;
  }
  return fidelity;
}

std::vector<std::string> format_entry_row(const Json& entry) {
  const auto format_value = [&](const char* name, const std::string& text) {
    return (entry["sources"][name].is_null() ? "~" : "") + text;
  };
  const auto format_cache = [&](const char* name) {
    const uint64_t size_kb = entry[name];
    return format_value(name, size_kb == 0 ? "0" : format_exact_size(size_kb * 1024));
  };
  const auto* label =
      std::ranges::find(kFidelityLabels, entry["fidelity"].get<std::string>(),
                        [](const auto& pair) { return std::string(EnumNameFidelity(pair.first)); });
  return {entry["name"],
          entry["target"],
          format_value("cus", entry["cus"].dump()),
          format_value("memory_size", format_rounded_size(entry["memory_size"])),
          format_value("mem_width", entry["mem_width"].dump()),
          format_cache("l2_size_kb"),
          format_cache("l3_size_kb"),
          format_value("power_cap_w", entry["power_cap_w"].dump()),
          std::string(label->second),
          entry["description"].get<std::string>() + (entry["kfd"] == true ? "" : " (DRM only)")};
}

class Listing {
 public:
  explicit Listing(std::string_view query) : terms_(split_tokens(query)) {}

  // `keywords` is what a search may match besides the entry's own fields.
  void add_entry(const char* kind, const std::string& name, const std::string& description,
                 const std::string& keywords) {
    const Value config = load_config(name);
    Value card = config.get_list(key::gpus)[0];
    fill_from_catalog(card);
    const bool whole_machine = std::string_view(kind) == "scenario";
    Json entry = {
        {"name", name},
        {"kind", kind},
        {"target", format_gfx_name(card[key::gfx_target_version])},
        {"pci_id",
         std::format("1002:{:04x}:{:02x}", card[key::device_id], card[key::pci_revision_id])},
        {"kfd", card[key::kfd_support] != 0},
        {"description", description.empty() ? config.get_text(key::description) : description},
        {"source", config.get_text(key::source)}};
    const std::string text = to_search_key(std::format(
        "{} | {} | {} | {} | {} | {}", name, keywords, entry["description"].get<std::string>(),
        whole_machine ? "" : card.get_text(key::asic), entry["target"].get<std::string>(),
        entry["pci_id"].get<std::string>()));
    const auto is_found = [&](std::string_view term) {
      return text.find(to_search_key(term)) != std::string::npos;
    };
    if (!std::ranges::all_of(terms_, is_found)) return;
    entry["fidelity"] = EnumNameFidelity(get_entry_fidelity(config, card));
    Json sources;
    for (const auto& [key, value_name] : std::views::zip(kProductKeys, kValueNames)) {
      entry[value_name] = card[key] / (key == key::simd_count ? card[key::simd_per_cu] : 1);
      const Source* source = find_value_source(card, key);
      sources[value_name] = source != nullptr ? Json(source->title) : Json();
    }
    entry["sources"] = std::move(sources);
    entries_.push_back(std::move(entry));
  }

  Json take_entries() && { return std::move(entries_); }

 private:
  std::vector<std::string_view> terms_;
  Json entries_ = Json::array();
};

}  // namespace

Json search_catalog(std::string_view query, bool all) {
  Listing listing(query);
  for (const std::string& name : list_embedded_configs("presets/"))
    listing.add_entry("preset", name, "", "");
  for (const std::string& name : list_embedded_configs("scenarios/"))
    listing.add_entry("scenario", name, "", "");
  for (const Asic& asic : get_asics()) {
    const Value row = asic.get_defaults();
    const std::string example = find_product(row[key::device_id], row[key::pci_revision_id])->name;
    const std::string aliases = format_list(asic.aliases, ", ");
    listing.add_entry("asic", asic.name,
                      (example.empty() ? "AMD Radeon Graphics" : example) +
                          (aliases.empty() ? "" : "; also " + aliases),
                      "");
  }
  for (const Product& product : all || !query.empty() ? list_products() : std::vector<Product>()) {
    // A product is listed by its PCI id, unless that selects another product.
    listing.add_entry("product",
                      is_selected_by_pci_id(product) ? format_pci_id(product) : product.name,
                      product.name.empty() ? product.asic : product.name,
                      format_list(product.get_asic().aliases, " | "));
  }
  return std::move(listing).take_entries();
}

std::string format_catalog(const Json& entries) {
  std::string text;
  for (const std::string kind : {"preset", "scenario", "asic", "product"}) {
    std::vector<std::vector<std::string>> rows = {{to_upper(kind), "TARGET", "CUS", "MEMORY", "BUS",
                                                   "L2", "L3", "WATTS", "VALUES", "DESCRIPTION"}};
    for (const Json& entry : entries) {
      if (entry["kind"] == kind) rows.push_back(format_entry_row(entry));
    }
    if (rows.size() > 1) text += (text.empty() ? "" : "\n") + format_table(rows);
  }
  return text.contains(" ~") ? text + "\n~ marks an estimate.\n" : text;
}

}  // namespace kfdsim
