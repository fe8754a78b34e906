// Which product and which ASIC a card is, and the values that it gets from them.

#include <format>

#include "common/text.h"
#include "generator/catalog/catalog.h"
#include "generator/config/scalar.h"
#include "generator/machine/card.h"

namespace kfdsim {
namespace {

std::optional<Product> find_card_product(const Value& card) {
  if (!card.is_enabled(key::device_id)) return std::nullopt;
  return select_product({.device_id = static_cast<uint32_t>(card[key::device_id]),
                         .revision = card.find_number(key::pci_revision_id),
                         .name = card.get_text(key::marketing_name)});
}

// Empty if the card's device id belongs to another ASIC.
std::optional<Product> find_card_product(const Value& card, const Asic& asic) {
  const std::optional<Product> product = find_card_product(card);
  return product && product->asic == asic.name ? product : std::nullopt;
}

// Null if the card's `asic`, device id and target are all absent or unknown.
const Asic* find_card_asic(const Value& card) {
  if (card.has_key(key::asic)) return find_asic_by_name(card.get_text(key::asic));
  const auto target = card.find_number(key::gfx_target_version);
  const std::optional<Product> product = find_card_product(card);
  const Asic* by_target = target ? find_asic_by_target(*target) : nullptr;
  if (product && (by_target == nullptr || product->get_asic().gfx_target_version == target))
    return &product->get_asic();
  return by_target;
}

std::string format_target_suggestion(uint32_t target) {
  std::vector<std::string> known;
  for (const Asic& asic : get_asics()) known.push_back(format_gfx_name(asic.gfx_target_version));
  return format_suggestion(format_gfx_name(target), known);
}

// A target that is not in the ASIC table inherits from the newest lower target, provided that the
// config gives the values that cannot be inherited.
const Asic& select_preceding_asic(const Value& card) {
  const auto target = static_cast<uint32_t>(card[key::gfx_target_version]);
  std::vector<std::string_view> missing;
  for (const AnyKey key : KeyList{key::device_id, key::simd_count, key::num_shader_engines,
                                  key::num_cu_per_sh, key::local_mem_size}) {
    if (!card.has_key(key)) missing.push_back(key.get_name());
  }
  const Asic& preceding = find_preceding_asic(target);
  if (missing.empty()) return preceding;
  throw_error_at(
      card.get_location(key::gfx_target_version),
      "{} is not in the catalog; for a new GPU give {}, or name a similar one as 'asic: {}'{}",
      format_gfx_name(target), format_list(missing, ", "), preceding.name,
      format_target_suggestion(target));
}

const Asic& select_asic(const Value& card) {
  const auto target = card.find_number(key::gfx_target_version);
  if (target && *target < pack_ip_version(6)) {
    throw_error_at(card.get_location(key::gfx_target_version),
                   "{0} is not a packed version such as 90402; did you mean gfx{0}?", *target);
  }
  if (const Asic* asic = find_card_asic(card)) return *asic;
  if (card.has_key(key::asic)) {
    std::vector<std::string> names;
    for (const Asic& asic : get_asics()) names.push_back(asic.name);
    throw_error_at(card.get_location(key::asic), "unknown ASIC '{}'{}", card.get_text(key::asic),
                   format_suggestion(card.get_text(key::asic), names));
  }
  if (target) return select_preceding_asic(card);
  throw_error_at(card.get_location(key::gfx_target_version),
                 "missing; give one such as gfx942, a known device_id, or 'extends: mi300x'");
}

// Null if the card has no instruction_set, or if that is its own target.
const Asic* find_instruction_set_asic(const Value& card) {
  const auto target = card.find_number(key::instruction_set);
  if (!target || target == card.find_number(key::gfx_target_version)) return nullptr;
  if (const Asic* asic = find_asic_by_target(*target)) return asic;
  throw_error_at(card.get_location(key::instruction_set),
                 "{} is not in the catalog; give a target that 'kfdsim coverage' lists, such as "
                 "gfx942{}",
                 format_scalar(card.get_member(key::instruction_set)),
                 format_target_suggestion(*target));
}

void fill_new_target_values(Value& card) {
  const Asic* instruction_set = find_instruction_set_asic(card);
  const auto target = card.find_number(key::gfx_target_version);
  if (!target || find_asic_by_target(*target) != nullptr) return;
  if (instruction_set != nullptr) {
    card.set_default(key::gc_version, instruction_set->get_number(key::gc_version),
                     "the GC version of instruction_set");
  }
  card.set_default(key::gc_version, *target, "a new target's GC version repeats its number");
  card.set_default(key::kfd_name, "ip discovery", "the driver has no name for new ASICs");
}

// An explicit value is kept. It gets the product's source only if it equals the product's value.
void fill_product_values(Value& card, const Value& explicit_card, const Product& product) {
  for (const Value& value : product.get_defaults().items) {
    const Value* own = explicit_card.find_member(value.field->key);
    if (own == nullptr) {
      card.put_member(value);
    } else if (own->is_equal_to(value) && own->origin.file.starts_with("configs/")) {
      card.find_member(value.field->key)->origin.remark = value.origin.remark;
    }
  }
}

// The ASIC table's values for these keys are those of one board, and do not follow from the ASIC.
void mark_estimated_values(Value& card, const Value& explicit_card, const Asic& asic) {
  const auto mark = [&](AnyKey key) {
    if (!explicit_card.has_key(key))
      card.find_member(key)->origin.remark = std::format("estimated: a typical {}'s", asic.name);
  };
  std::ranges::for_each(kProductKeys, mark);
  for (const AnyKey key :
       KeyList{key::mem_clk_max, key::max_engine_clk_fcompute, key::vram_type, key::fw_version,
               key::sdma_fw_version, key::memory_ecc, key::pcie_generation, key::pcie_lanes})
    mark(key);
}

}  // namespace

void fill_identity(Value& card, const Value& explicit_card) {
  const Asic& asic = select_asic(card);
  fill_new_target_values(card);
  if (const auto product = find_card_product(card); product && !product->revisions.empty()) {
    card.set_default(key::pci_revision_id, product->revisions[0], "the product table's");
  }
  card.merge_defaults(asic.get_defaults());
  const std::optional<Product> product = find_card_product(card, asic);
  if (!product || product->preset.empty()) mark_estimated_values(card, explicit_card, asic);
  if (product) fill_product_values(card, explicit_card, *product);
  card.set_default(key::marketing_name, "AMD Radeon Graphics",
                   "libdrm's name for an unknown product");
  card.set_default(key::instruction_set, card[key::gfx_target_version], "its own target's");
}

const Source* find_value_source(const Value& card, NumberKey key) {
  const auto product = find_card_product(card, select_asic(card));
  if (!product) return nullptr;
  const ProductValue value = product->get_value(key);
  return value.number == card[key] ? value.source : nullptr;
}

void overlay_card(Value& card, Value overlay) {
  const Value* target = overlay.find_member(key::gfx_target_version);
  const Value* identity = nullptr;
  for (const AnyKey key : KeyList{key::device_id, key::asic, key::gfx_target_version}) {
    if (card.has_key(key)) identity = card.find_member(key);
  }
  // Within one file, an entry of `gpus` with its own target is another GPU than vm.gpu.device.
  if (target == nullptr || target->number == 0 || identity == nullptr ||
      identity->origin.has_same_source(target->origin) || overlay.has_key(key::asic)) {
    return card.apply_overlay(std::move(overlay));
  }
  const Asic& asic = select_asic(card);
  const auto new_target = static_cast<uint32_t>(target->number);
  if (card.find_number(key::gfx_target_version).value_or(asic.gfx_target_version) == new_target)
    return card.apply_overlay(std::move(overlay));

  Origin origin = target->origin;
  origin.remark = "the inherited GPU's";
  overlay.set_member(key::asic, asic.name, origin);
  if (const Asic* known = find_asic_by_target(new_target);
      known != nullptr && !overlay.has_key(key::gc_version)) {
    origin.remark = "follows gfx_target_version";
    overlay.set_member(key::gc_version, known->get_number(key::gc_version), origin);
  }
  // The overlay may also change the device id, by which the product's values are found.
  if (const auto product = find_card_product(card, asic)) {
    Value inherited = product->get_defaults();
    inherited.erase_member(key::marketing_name);
    if (has_own_shape(card) || has_own_shape(overlay)) inherited.erase_member(key::simd_count);
    card.merge_defaults(inherited);
  }
  card.apply_overlay(std::move(overlay));
}

}  // namespace kfdsim
