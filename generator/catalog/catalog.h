// The catalog: the GPUs, machines and driver profiles in configs/.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "generator/config/value.h"

namespace kfdsim {

// One row of configs/asics.csv.
struct Asic {
  std::string name;
  std::vector<std::string> aliases;
  uint32_t gfx_target_version = 0;
  int line = 0;

  // The row as a KfdDeviceInfo.
  Value get_defaults() const;
  uint64_t get_number(NumberKey key) const;
};

// One row of configs/sources.csv.
struct Source {
  std::string name;
  fb::Fidelity kind{};
  std::string title;
};

// The keys for which each product has its own value and source.
inline constexpr NumberKey kProductKeys[] = {
    key::simd_count, key::local_mem_size, key::mem_width,          key::l1_size_kb,
    key::l2_size_kb, key::l3_size_kb,     key::power_cap_default_w};

struct ProductValue {
  uint64_t number = 0;
  const Source* source = nullptr;  // null for an estimate
};

// One row of configs/products.csv.
struct Product {
  uint32_t device_id = 0;
  std::vector<uint32_t> revisions;  // empty where none is known
  std::string name;
  std::string asic;
  std::string preset;
  std::string base_preset;  // the preset of a product with the same hardware
  // The cells for kProductKeys.
  std::vector<std::string> value_cells;
  int line = 0;

  const Asic& get_asic() const;
  // `key` is one of kProductKeys. If the row has no value, the ASIC's is the estimate.
  ProductValue get_value(NumberKey key) const;
  // The name and the values for kProductKeys, as a KfdDeviceInfo.
  Value get_defaults() const;
};

const std::vector<Source>& get_sources();

const std::vector<Asic>& get_asics();
const Asic* find_asic_by_name(std::string_view name);
const Asic* find_asic_by_target(uint32_t gfx_target_version);
// The newest ASIC whose target is lower than `gfx_target_version`.
const Asic& find_preceding_asic(uint32_t gfx_target_version);

std::vector<Product> list_products();
// The products with this PCI device id, in table order (the most common first).
std::vector<Product> find_products_by_id(uint32_t device_id);
// The product with this revision, or else the first with this device id.
std::optional<Product> find_product(uint32_t device_id, std::optional<uint32_t> revision);

// What a dump or a config says about one card. 0 or an empty name means unknown.
struct ProductQuery {
  uint32_t device_id = 0;
  std::optional<uint32_t> revision;  // in PCI config space
  uint32_t gfx_target_version = 0;
  std::string name;
  uint32_t cu_count = 0;     // of the whole card
  uint64_t memory_size = 0;  // of the whole card, in bytes
};

// The best match among the products that have the query's device id and target. The revision has
// the highest priority, then the name, the CU count and the memory size. Without a device id, the
// query needs a target or a product's name.
std::optional<Product> select_product(const ProductQuery& query);

// False if an earlier row has the same PCI id and revision.
bool is_selected_by_pci_id(const Product& product);
// The name for which find_catalog_config() returns this product.
std::string get_catalog_name(const Product& product);
// "1002:744c:c8".
std::string format_pci_id(const Product& product);

// A column of configs/drivers.csv as a DriverConfig.
Value load_driver_profile(std::string_view name, const Location& reference_location);
std::vector<std::string> list_driver_profiles();

// The names of the files in configs/presets or configs/scenarios.
std::vector<std::string> list_embedded_configs(std::string_view directory);

// The config for a preset, scenario, gfx target, code name, PCI id or product name.
std::optional<Value> find_catalog_config(std::string_view name);

// "; did you mean mi300x?", or an empty string.
std::string format_catalog_suggestion(std::string_view name);
[[noreturn]] void throw_unknown_machine(const std::string& name,
                                        const Location& reference_location);

// Lower case without punctuation or brand words, so that "AMD Radeon RX 7900 XTX" is rx7900xtx.
std::string to_search_key(std::string_view name);

}  // namespace kfdsim
