// Reads the catalog's CSV tables. Only the rows that a machine needs are parsed in full.

#include <algorithm>
#include <format>
#include <stdexcept>

#include "common/text.h"
#include "configs/embedded.h"
#include "generator/catalog/catalog.h"
#include "generator/config/scalar.h"

namespace kfdsim {
namespace {

struct Csv {
  std::string path;
  std::vector<std::string_view> lines;
  size_t header = 0;

  explicit Csv(std::string_view file) : path(file) {
    lines = split_string(
        trim_whitespace(std::ranges::find(embedded_files(), file, &EmbeddedFile::path)->content),
        '\n');
    while (lines[header].starts_with('#')) ++header;
  }
  Origin get_line_origin(size_t index) const {
    return {OriginKind::catalog, path, static_cast<int>(index + 1)};
  }
};

const Csv& get_asic_table() {
  static const Csv table("configs/asics.csv");
  return table;
}

const Csv& get_driver_table() {
  static const Csv table("configs/drivers.csv");
  return table;
}

// An empty cell sets nothing, so a rule derives the value. List elements are separated by spaces.
void set_from_cell(Value& table, std::string_view key, std::string_view cell,
                   const Origin& origin) {
  const Field* field = table.table->find_field(key);
  if (field == nullptr || cell.empty()) return;
  if (!field->list) {
    table.put_member(parse_scalar(*field, cell, origin));
    return;
  }
  Value& list = table.put_member(Value::make_member(*field, origin));
  for (const auto token : split_tokens(cell))
    list.items.push_back(parse_scalar(*field, token, origin));
}

std::vector<Product> find_products_by_prefix(std::string_view prefix) {
  static const Csv table("configs/products.csv");
  std::vector<Product> products;
  for (size_t i = table.header + 1; i < table.lines.size(); ++i) {
    if (!table.lines[i].starts_with(prefix)) continue;
    const auto cells = split_csv(table.lines[i]);
    Product& product = products.emplace_back();
    product = {.device_id = static_cast<uint32_t>(parse_number(cells[0], 16).value()),
               .name = cells[5],
               .asic = cells[2],
               .preset = cells[3],
               .base_preset = cells[4],
               .value_cells = {cells.begin() + 6, cells.end()},
               .line = table.get_line_origin(i).line};
    for (const auto token : split_tokens(cells[1]))
      product.revisions.push_back(*parse_number(token, 16));
  }
  return products;
}

}  // namespace

Value Asic::get_defaults() const {
  const Csv& table = get_asic_table();
  const auto keys = split_string(table.lines[table.header], ',');
  const auto cells = split_string(table.lines[line - 1], ',');
  Value device = Value::make_table(get_device_table());
  for (size_t i = 0; i < keys.size(); ++i) {
    set_from_cell(device, keys[i], cells.at(i),
                  {OriginKind::catalog, table.path, line, "the ASIC table's " + name});
  }
  return device;
}

uint64_t Asic::get_number(NumberKey key) const {
  const Csv& table = get_asic_table();
  static const auto keys = split_string(table.lines[table.header], ',');
  const size_t column = std::ranges::find(keys, key.get_name()) - keys.begin();
  const std::string_view cell = split_string(table.lines[line - 1], ',').at(column);
  return parse_scalar(get_device_table().get_field(key), cell, {}).number;
}

const std::vector<Source>& get_sources() {
  static const std::vector<Source> rows = [] {
    const Csv table("configs/sources.csv");
    std::vector<Source> all;
    for (size_t i = table.header + 1; i < table.lines.size(); ++i) {
      const auto cells = split_csv(table.lines[i]);
      const Value kind =
          parse_scalar(get_config_field(key::fidelity), cells.at(1), table.get_line_origin(i));
      all.push_back({cells[0], static_cast<fb::Fidelity>(kind.number), cells.at(2)});
    }
    return all;
  }();
  return rows;
}

const Asic& Product::get_asic() const {
  const auto found = std::ranges::find(get_asics(), asic, &Asic::name);
  if (found == get_asics().end()) throw std::logic_error("products.csv: unknown ASIC " + asic);
  return *found;
}

ProductValue Product::get_value(NumberKey key) const {
  const size_t column = std::ranges::find(kProductKeys, key) - std::begin(kProductKeys);
  const auto parts = split_string(value_cells.at(column), '@');
  if (parts[0].empty()) return {get_asic().get_number(key)};
  ProductValue value = {parse_scalar(get_device_table().get_field(key), parts[0], {}).number};
  if (key == key::simd_count) value.number *= get_asic().get_number(key::simd_per_cu);
  // A size in GiB is the advertised size. KFD omits what the ASIC's firmware reserves.
  constexpr uint64_t kGiB = uint64_t{1} << 30;
  if (key == key::local_mem_size && parts[0].ends_with("GiB"))
    value.number -= (kGiB - get_asic().get_number(key) % kGiB) % kGiB;
  if (parts.size() == 1) return value;
  const auto source = std::ranges::find(get_sources(), parts[1], &Source::name);
  if (source == get_sources().end())
    throw std::logic_error(std::format("products.csv: unknown source {}", parts[1]));
  value.source = &*source;
  return value;
}

Value Product::get_defaults() const {
  Value device = Value::make_table(get_device_table());
  Origin origin = {OriginKind::catalog, "configs/products.csv", line, "the product table's"};
  if (!name.empty()) device.set_member(key::marketing_name, name, origin);
  for (const NumberKey key : kProductKeys) {
    const ProductValue value = get_value(key);
    origin.remark = value.source != nullptr ? "from " + value.source->title : "estimated";
    device.set_member(key, value.number, origin);
  }
  return device;
}

const std::vector<Asic>& get_asics() {
  static const std::vector<Asic> rows = [] {
    const Csv& table = get_asic_table();
    std::vector<Asic> all;
    for (size_t i = table.header + 1; i < table.lines.size(); ++i) {
      const auto cells = split_string(table.lines[i], ',');
      const auto aliases = split_tokens(cells[1]);
      all.push_back({std::string(cells[0]),
                     {aliases.begin(), aliases.end()},
                     parse_gfx_name(cells[2]).value(),
                     table.get_line_origin(i).line});
    }
    return all;
  }();
  return rows;
}

const Asic* find_asic_by_name(std::string_view name) {
  const std::string key = to_search_key(name);
  const auto matches = [&](const std::string& other) { return to_search_key(other) == key; };
  const auto found = std::ranges::find_if(get_asics(), [&](const Asic& asic) {
    return matches(asic.name) || std::ranges::any_of(asic.aliases, matches);
  });
  return found == get_asics().end() ? nullptr : &*found;
}

const Asic* find_asic_by_target(uint32_t gfx_target_version) {
  const auto found = std::ranges::find(get_asics(), gfx_target_version, &Asic::gfx_target_version);
  return found == get_asics().end() ? nullptr : &*found;
}

const Asic& find_preceding_asic(uint32_t gfx_target_version) {
  return *std::ranges::max_element(get_asics(), {}, [&](const Asic& asic) {
    return asic.gfx_target_version < gfx_target_version ? asic.gfx_target_version : 0;
  });
}

std::vector<Product> list_products() { return find_products_by_prefix(""); }

std::vector<Product> find_products_by_id(uint32_t device_id) {
  return find_products_by_prefix(std::format("{:04x},", device_id));
}

std::string format_pci_id(const Product& product) {
  const std::string id = std::format("1002:{:04x}", product.device_id);
  return product.revisions.empty() ? id : std::format("{}:{:02x}", id, product.revisions[0]);
}

std::vector<std::string> list_driver_profiles() {
  const auto cells = split_string(get_driver_table().lines[get_driver_table().header], ',');
  return {cells.begin() + 1, cells.end()};
}

Value load_driver_profile(std::string_view name, const Location& reference_location) {
  const Csv& table = get_driver_table();
  const std::vector<std::string> names = list_driver_profiles();
  const auto found = std::ranges::find(names, name == "2018-era" ? "2018" : to_lower(name));
  if (found == names.end()) {
    throw_error_at(reference_location, "unknown driver profile '{}'; the profiles are {}", name,
                   format_list(names, ", "));
  }
  Value driver = Value::make_table(*get_config_field(key::driver).table);
  for (size_t i = table.header; i < table.lines.size(); ++i) {
    const auto cells = split_string(table.lines[i], ',');
    Origin origin = table.get_line_origin(i);
    origin.remark = "driver profile " + *found;
    set_from_cell(driver, cells[0], cells.at(found - names.begin() + 1), origin);
  }
  return driver;
}

}  // namespace kfdsim
