#include "generator/machine/architecture.h"

#include "common/text.h"
#include "generator/catalog/catalog.h"
#include "generator/config/scalar.h"
#include "generator/machine/card.h"

namespace kfdsim {
namespace {

struct Family {
  std::string_view name;
  uint32_t first, last, default_target;

  bool contains_target(uint64_t target) const { return target >= first && target <= last; }
};

constexpr Family kFamilies[] = {
    {"cdna1", 90008, 90008, 90008},      {"cdna2", 90010, 90010, 90010},
    {"cdna3", 90400, 90499, 90402},      {"cdna4", 90500, 90599, 90500},
    {"cdna5", 120500, 120599, 120500},   {"rdna1", 100100, 100199, 100100},
    {"rdna2", 100300, 100399, 100300},   {"rdna3", 110000, 110099, 110000},
    {"rdna3_5", 110500, 110599, 110501}, {"rdna4", 120000, 120099, 120001}};

std::optional<Family> parse_arch_family(const Value& config) {
  const Value* arch = config.find_path(key::vm / key::arch);
  std::string name = arch != nullptr ? to_lower(trim_whitespace(arch->text)) : "";
  if (name.empty()) return std::nullopt;
  if (name == "rv64i" || name == "rv32i") {
    throw_error_at(arch->get_location(), "{} is not implemented; kfdsim simulates AMD GPUs only",
                   name);
  }
  if (const auto target = parse_gfx_name(name)) return Family{"", *target, *target, *target};
  std::ranges::replace(name, '.', '_');
  std::vector<std::string_view> names;
  for (const Family& family : kFamilies) {
    if (family.name == name) return family;
    names.push_back(family.name);
  }
  throw_error_at(arch->get_location(), "'{}' is neither a gfx target nor one of {}", arch->text,
                 format_list(names, ", "));
}

}  // namespace

void fill_target_from_arch(Value& card, const Value& config) {
  const auto family = parse_arch_family(config);
  if (!family || card.has_key(key::asic) || !is_described(card)) return;
  const Origin origin = config.find_path(key::vm / key::arch)->origin;
  const bool known_product =
      card.has_key(key::device_id) && !find_products_by_id(card[key::device_id]).empty();
  if (!card.has_key(key::gfx_target_version) && !known_product) {
    card.set_member(key::gfx_target_version, family->default_target, origin);
  }
  const uint64_t target = card.get_number_or_zero(key::gfx_target_version);
  const Asic* default_asic = find_asic_by_target(family->default_target);
  if (family->contains_target(target) && find_asic_by_target(target) == nullptr &&
      default_asic != nullptr) {
    card.set_member(key::asic, default_asic->name, origin);
  }
}

void check_arch(const Value& resolved) {
  const auto family = parse_arch_family(resolved);
  std::vector<uint32_t> targets;
  for (const Value& card : resolved.get_list(key::gpus)) {
    if (is_described(card)) targets.push_back(card[key::gfx_target_version]);
  }
  const auto check = [&](const KeyPath& path, const Family& expected) {
    if (std::ranges::any_of(targets,
                            [&](uint32_t target) { return expected.contains_target(target); }))
      return;
    const Value& explicit_value = *resolved.find_path(path);
    throw_error_at(explicit_value.get_location(),
                   "is {}, but the GPU is a {}; change one to match, or remove this key",
                   format_scalar(explicit_value), format_gfx_name(targets[0]));
  };
  if (targets.empty()) return;
  if (family) check(key::vm / key::arch, *family);
  if (const Value* explicit_value = resolved.find_path(key::vm / key::target)) {
    const auto target = static_cast<uint32_t>(explicit_value->number);
    check(key::vm / key::target, {"", target, target});
  }
}

std::string_view get_arch_name(uint32_t gfx_target_version) {
  for (const Family& family : kFamilies) {
    if (family.contains_target(gfx_target_version)) return family.name;
  }
  return "";
}

}  // namespace kfdsim
