// Chooses the product that matches what is known about a card.
#include <algorithm>
#include <tuple>

#include "common/text.h"
#include "generator/catalog/catalog.h"

namespace kfdsim {
namespace {

enum class NameMatch : uint8_t { none, alternative, exact };

// libdrm gives products that share an id and a revision one name: "AMD Instinct MI60 / MI50".
NameMatch compare_names(const Product& product, std::string_view name) {
  const std::string key = name.empty() ? "" : to_search_key(product.name);
  const auto is_equal = [&](std::string_view text) { return to_search_key(text) == key; };
  if (key.empty()) return NameMatch::none;
  if (is_equal(name)) return NameMatch::exact;
  return name.contains('/') && std::ranges::any_of(split_string(name, '/'), is_equal)
             ? NameMatch::alternative
             : NameMatch::none;
}

// ECC and firmware reserve part of the advertised size.
bool has_matching_memory(const Product& product, uint64_t memory_size) {
  const uint64_t expected = product.get_value(key::local_mem_size).number;
  return memory_size >= expected - expected / 8 && memory_size <= expected + expected / 8;
}

// A greater tuple is a better match.
auto rank_product(const Product& product, const ProductQuery& query) {
  const Asic& asic = product.get_asic();
  return std::tuple(
      query.revision && std::ranges::contains(product.revisions, *query.revision),
      compare_names(product, query.name),
      query.cu_count != 0 && product.get_value(key::simd_count).number ==
                                 query.cu_count * asic.get_number(key::simd_per_cu),
      query.memory_size != 0 && has_matching_memory(product, query.memory_size),
      // Within one id the table's order decides. Between ids, the best known product does.
      query.device_id == 0 && !product.preset.empty(),
      query.device_id == 0 && product.device_id == asic.get_number(key::device_id));
}

}  // namespace

std::optional<Product> select_product(const ProductQuery& query) {
  std::vector<Product> candidates =
      query.device_id != 0 ? find_products_by_id(query.device_id) : list_products();
  std::erase_if(candidates, [&](const Product& product) {
    if (query.gfx_target_version != 0)
      return product.get_asic().gfx_target_version != query.gfx_target_version;
    return query.device_id == 0 && compare_names(product, query.name) == NameMatch::none;
  });
  if (candidates.empty()) return std::nullopt;
  return *std::ranges::max_element(
      candidates, {}, [&](const Product& product) { return rank_product(product, query); });
}

std::optional<Product> find_product(uint32_t device_id, std::optional<uint32_t> revision) {
  if (device_id == 0) return std::nullopt;
  return select_product({.device_id = device_id, .revision = revision});
}

}  // namespace kfdsim
