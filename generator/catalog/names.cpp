// Looks up configs by catalog name.
#include <algorithm>

#include "common/text.h"
#include "configs/embedded.h"
#include "generator/catalog/catalog.h"
#include "generator/config/scalar.h"
#include "generator/config/yaml.h"
#include "schemas/machine_generated.h"

namespace kfdsim {
namespace {

constexpr std::string_view kYaml = ".yaml";

std::string_view get_config_name(const EmbeddedFile& file) {
  const std::string_view name = file.path.substr(file.path.find('/') + 1);
  return name.ends_with(kYaml) ? name.substr(0, name.size() - kYaml.size()) : "";
}

std::optional<Value> find_embedded_config(const std::string& key) {
  for (const EmbeddedFile& file : embedded_files()) {
    if (to_search_key(get_config_name(file)) != key) continue;
    return read_yaml_config(file.content, "configs/" + std::string(file.path));
  }
  return std::nullopt;
}

Value& ensure_shared_device(Value& config) {
  return config.ensure_member(key::vm).ensure_member(key::gpu).ensure_member(key::device);
}

Value make_product_config(const Product& product, std::optional<uint32_t> revision) {
  Value config = Value::make_table(get_config_table());
  const Origin origin = make_file_origin("configs/products.csv", product.line);
  config.origin = origin;
  if (!product.preset.empty()) config = find_embedded_config(to_search_key(product.preset)).value();
  if (!product.base_preset.empty()) config.set_member(key::extends, product.base_preset, origin);
  Value& device = ensure_shared_device(config);
  device.set_member(key::device_id, product.device_id, origin);
  if (!is_selected_by_pci_id(product)) device.set_member(key::marketing_name, product.name, origin);
  if (!revision && !product.revisions.empty()) revision = product.revisions[0];
  if (revision) device.set_member(key::pci_revision_id, *revision, origin);
  return config;
}

Value make_asic_config(const Asic& asic) {
  const Value row = asic.get_defaults();
  const auto revision = static_cast<uint32_t>(row[key::pci_revision_id]);
  Value config = make_product_config(find_product(row[key::device_id], revision).value(), revision);
  ensure_shared_device(config).put_member(*row.find_member(key::asic));
  return config;
}

// 1002:744c, with an optional revision after another colon.
std::optional<Value> find_config_by_pci_id(std::string_view name) {
  const auto parts = split_string(name, ':');
  if (parts.size() < 2 || parts.size() > 3 || parse_number(parts[0], 16) != 0x1002) {
    return std::nullopt;
  }
  const auto id = parse_number(parts[1], 16);
  const uint64_t parsed_revision =
      parts.size() == 3 ? parse_number(parts[2], 16).value_or(0x100) : 0;
  if (!id || *id > 0xffff || parsed_revision > 0xff) return std::nullopt;
  std::optional<uint32_t> revision;
  if (parts.size() == 3) revision = parsed_revision;
  const auto product = find_product(*id, revision);
  return product ? std::optional(make_product_config(*product, revision)) : std::nullopt;
}

}  // namespace

std::string to_search_key(std::string_view name) {
  std::string key;
  const std::string text = to_lower(name);
  for (const std::string_view token : split_tokens(text, " \t-_()")) {
    const bool is_brand = token == "amd" || token == "radeon" || token == "instinct" ||
                          token == "tm" || token == "graphics" || token == "series";
    if (!is_brand) key += token;
  }
  return key;
}

std::vector<std::string> list_embedded_configs(std::string_view directory) {
  std::vector<std::string> names;
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.path.starts_with(directory)) names.emplace_back(get_config_name(file));
  }
  return names;
}

std::optional<Value> find_catalog_config(std::string_view name) {
  const std::string key = to_search_key(name);
  if (key.empty() || name.starts_with('/') || name.starts_with('.')) return std::nullopt;
  if (auto config = find_embedded_config(key)) return config;
  const auto target = parse_gfx_name(name);
  const Asic* asic = target ? find_asic_by_target(*target) : nullptr;
  if (asic == nullptr) asic = find_asic_by_name(name);
  if (asic != nullptr) return make_asic_config(*asic);
  if (auto config = find_config_by_pci_id(name)) return config;
  const auto product = select_product({.name = std::string(name)});
  // A path such as nodes/mi250 also matches a product, as one of two alternative names.
  if (!product || to_search_key(product->name) != key) return std::nullopt;
  return make_product_config(*product, std::nullopt);
}

bool is_selected_by_pci_id(const Product& product) {
  const auto revision =
      product.revisions.empty() ? std::nullopt : std::optional(product.revisions[0]);
  return find_product(product.device_id, revision).value().line == product.line;
}

std::string get_catalog_name(const Product& product) {
  if (!product.preset.empty()) return product.preset;
  return is_selected_by_pci_id(product) ? format_pci_id(product) : product.name;
}

std::string format_catalog_suggestion(std::string_view name) {
  std::vector<std::string> names = list_embedded_configs("presets/");
  for (std::string& scenario : list_embedded_configs("scenarios/")) names.push_back(scenario);
  for (const Asic& asic : get_asics()) {
    names.insert(names.end(), {format_gfx_name(asic.gfx_target_version), asic.name});
    names.insert(names.end(), asic.aliases.begin(), asic.aliases.end());
  }
  for (const Product& product : list_products()) {
    names.insert(names.end(), {format_pci_id(product).substr(0, 9), to_search_key(product.name)});
  }
  std::erase(names, "");
  return format_suggestion(to_search_key(name), names);
}

void throw_unknown_machine(const std::string& name, const Location& reference_location) {
  const bool is_path = name.find_first_of("/.") != std::string::npos;
  const std::string hint = is_path ? "" : format_catalog_suggestion(name);
  throw_error_at(reference_location, "'{}' is neither a file nor in the catalog{}", name,
                 hint.empty() ? "; see 'kfdsim list'" : hint);
}

}  // namespace kfdsim
