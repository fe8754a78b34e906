// How a card's CUs are laid out.

#include <bit>
#include <format>

#include "common/text.h"
#include "generator/config/scalar.h"
#include "generator/machine/card.h"
#include "generator/machine/ip_versions.h"

namespace kfdsim {
namespace {

constexpr NumberKey kShapeKeys[] = {key::num_xcc, key::num_shader_engines,
                                    key::num_shader_arrays_per_engine, key::num_cu_per_sh};

// In the reference schema num_shader_engines counts all shader arrays; in later files it counts the
// engines of one XCC. Files do not record which. Choose the interpretation with the fewest CU slots
// that hold the active CUs.
void resolve_engine_count(Value& card, const Value& explicit_card) {
  const Value* engines = explicit_card.find_member(key::num_shader_engines);
  const Value* explicit_xccs = explicit_card.find_member(key::num_xcc);
  const bool has_xcc_count =
      engines && explicit_xccs && explicit_xccs->origin.has_same_source(engines->origin);
  if (engines == nullptr || has_xcc_count || !explicit_card.has_key(key::simd_count)) return;
  const uint64_t count = engines->number;
  const uint64_t per_engine = card[key::num_shader_arrays_per_engine];
  const uint64_t per_array = card[key::num_cu_per_sh];
  const uint64_t xccs = card[key::num_xcc];
  const uint64_t cus = card[key::simd_count] / card[key::simd_per_cu];
  const uint64_t old_slots = count * per_array;
  const uint64_t later_slots = old_slots * per_engine * xccs;
  if (later_slots < cus) {
    throw_error_at(
        engines->get_location(),
        "{0} fits neither of its meanings, because simd_count {1} is {2} CUs: as all shader "
        "arrays it gives {0} x {3} = {4} CU slots, and as the engines of one XCD {0} x {3} x "
        "{5} x {6} = {7}; lower simd_count to {8}, or describe more XCDs, engines or CUs",
        count, card[key::simd_count], cus, per_array, old_slots, format_count(per_engine, "array"),
        format_count(xccs, "XCD"), later_slots, later_slots * card[key::simd_per_cu]);
  }
  const bool divides = count % (per_engine * xccs) == 0;
  const bool counts_arrays = old_slots >= cus && old_slots < later_slots &&
                             count % per_engine == 0 && (divides || explicit_xccs == nullptr);
  if (counts_arrays && !divides) {
    card.set_member(key::num_xcc, 1,
                    make_rule_origin(std::format("the shader arrays do not fill {} XCCs", xccs)));
  }
  Origin origin = engines->origin;
  origin.remark = std::format("{} was read as {}: {} slots for {}", count,
                              counts_arrays ? "all shader arrays of the card, the reference meaning"
                                            : "the engines of one XCD, the later meaning",
                              counts_arrays ? old_slots : later_slots, format_count(cus, "CU"));
  card.set_member(key::num_shader_engines,
                  counts_arrays ? count / per_engine / card[key::num_xcc] : count, origin);
}

// Sets `key` to `count` divided by `divisor`, rounded up, unless the config gives `key`. Returns
// whether it did.
bool apply_layout_count(Value& card, const Value& explicit_card, NumberKey key,
                        const std::optional<Layout::Count>& count, uint64_t divisor = 1) {
  if (!count || explicit_card.has_key(key)) return false;
  card.set_member(key, (count->number + divisor - 1) / divisor, count->origin);
  check_range(*card.find_member(key));
  return true;
}

// Empty unless the layout lists each engine's CUs and has the card's shape.
std::vector<uint32_t> make_layout_cu_masks(const Value& card, const Layout& layout) {
  const uint32_t arrays = card[key::num_shader_arrays_per_engine];
  std::vector<uint32_t> masks;
  if (!layout.cus || !layout.xcds || !layout.engines || layout.xcds->number != card[key::num_xcc] ||
      layout.engines->number != card[key::num_shader_engines] ||
      layout.cus->number > arrays * card[key::num_cu_per_sh]) {
    return masks;
  }
  for (const uint32_t cus : layout.cus_by_engine) {
    std::ranges::copy(make_even_cu_masks(1, arrays, cus, false), std::back_inserter(masks));
  }
  return masks;
}

// Values taken from the layout are added to `explicit_card`, so that the active CU count follows
// them.
void resolve_layout(Value& card, Value& explicit_card, const Layout& layout) {
  const uint64_t typical_xccs = card[key::num_xcc];
  apply_layout_count(card, explicit_card, key::num_xcc, layout.xcds);
  resolve_engine_count(card, explicit_card);
  if (layout.xcds && card[key::num_xcc] != typical_xccs)
    explicit_card.put_member(*card.find_member(key::num_xcc));
  if (apply_layout_count(card, explicit_card, key::num_shader_engines, layout.engines)) {
    explicit_card.put_member(*card.find_member(key::num_shader_engines));
  }
  const uint64_t arrays = card[key::num_shader_arrays_per_engine];
  apply_layout_count(card, explicit_card, key::num_cu_per_sh, layout.cus, arrays);
  apply_layout_count(card, explicit_card, key::max_waves_per_simd, layout.wave_slots,
                     card[key::simd_per_cu]);
  apply_layout_count(card, explicit_card, key::lds_size_kb, layout.lds_size_kb);
  if (!layout.cus || explicit_card.has_key(key::simd_count) || explicit_card.has_key(key::cu_masks))
    return;
  if (const auto masks = make_layout_cu_masks(card, layout); !masks.empty()) {
    card.set_member(key::cu_masks, masks, layout.cus->origin);
    explicit_card.put_member(*card.find_member(key::cu_masks));
    return;
  }
  const uint64_t cus = std::min(layout.cus->number, arrays * card[key::num_cu_per_sh]);
  card.set_member(key::simd_count,
                  card[key::num_xcc] * card[key::num_shader_engines] * cus * card[key::simd_per_cu],
                  layout.cus->origin);
  explicit_card.put_member(*card.find_member(key::simd_count));
}

uint32_t count_masked_cus(const Value& card, uint32_t arrays) {
  const std::vector<uint32_t> masks = card.get_numbers(key::cu_masks);
  const Location where = card.get_location(key::cu_masks);
  if (masks.size() != arrays) {
    throw_error_at(where,
                   "{} given, but the card has {}; give one for each, by XCC, engine and array",
                   format_count(masks.size(), "mask"), format_count(arrays, "shader array"));
  }
  uint32_t active = 0;
  for (const uint64_t mask : masks) {
    if (mask >> card[key::num_cu_per_sh] != 0) {
      throw_error_at(where, "{:#x} has bits beyond the {} slots of an array (num_cu_per_sh)", mask,
                     card[key::num_cu_per_sh]);
    }
    active += std::popcount(mask);
  }
  if (active == 0) throw_error_at(where, "no CU is active; set at least one bit");
  return active;
}

void resolve_active_cus(Value& card, const Value& explicit_card) {
  const uint32_t xccs = card[key::num_xcc];
  const uint32_t arrays = card[key::num_shader_engines] * card[key::num_shader_arrays_per_engine];
  const uint64_t slots = xccs * arrays * card[key::num_cu_per_sh];
  const uint64_t simds_per_cu = card[key::simd_per_cu];
  if (explicit_card.has_key(key::cu_masks)) {
    const uint64_t simds = count_masked_cus(card, xccs * arrays) * simds_per_cu;
    if (explicit_card.find_number(key::simd_count).value_or(simds) != simds) {
      throw_error_at(card.get_location(key::simd_count),
                     "cu_masks gives {} SIMDs; remove one of the two", simds);
    }
    if (!explicit_card.has_key(key::simd_count))
      card.set_member(key::simd_count, simds, make_rule_origin("counted from cu_masks"));
    return;
  }
  if (!explicit_card.has_key(key::simd_count) && has_own_shape(explicit_card)) {
    card.set_member(key::simd_count, slots * simds_per_cu,
                    make_rule_origin("every CU slot is active"));
  }
  const uint64_t cus = card[key::simd_count] / simds_per_cu;
  if (card[key::simd_count] % simds_per_cu != 0) {
    throw_error_at(card.get_location(key::simd_count),
                   "{} is not a multiple of simd_per_cu ({}); it counts "
                   "SIMDs, not CUs",
                   card[key::simd_count], simds_per_cu);
  }
  if (cus > slots) {
    throw_error_at(
        card.get_location(key::simd_count),
        "{} CUs do not fit in {} slots ({} XCCs x {} engines x {} arrays x {} CUs); lower it to "
        "{} or raise num_cu_per_sh",
        cus, slots, xccs, card[key::num_shader_engines], card[key::num_shader_arrays_per_engine],
        card[key::num_cu_per_sh], slots * simds_per_cu);
  }
  const bool in_pairs = simds_per_cu == 2 && cus % 2 == 0 && card[key::num_cu_per_sh] % 2 == 0;
  card.set_default(key::cu_masks, make_even_cu_masks(xccs, arrays, cus, in_pairs),
                   "the active CUs are spread evenly");
}

}  // namespace

std::vector<uint32_t> make_even_cu_masks(uint32_t xccs, uint32_t arrays, uint32_t active,
                                         bool in_pairs) {
  const auto share = [](uint32_t total, uint32_t ways, uint32_t index) {
    return total / ways + (index < total % ways ? 1 : 0);
  };
  const uint32_t unit = in_pairs ? 2 : 1;
  std::vector<uint32_t> masks;
  for (uint32_t xcc = 0; xcc < xccs; ++xcc) {
    for (uint32_t array = 0; array < arrays; ++array) {
      const uint32_t cus = unit * share(share(active / unit, xccs, xcc), arrays, array);
      masks.push_back((uint64_t{1} << cus) - 1);
    }
  }
  return masks;
}

void fill_from_catalog(Value& card, const Layout& layout) {
  Value explicit_card = card;
  apply_core_ip_versions(card);
  fill_identity(card, explicit_card);
  card.set_default(key::vendor_id, 0x1002, "AMD");
  card.set_default(key::max_slots_scratch_cu, 32, "the same on every GPU");
  card.set_default(key::scalar_cache_line_size, 64, "the same on every GPU");
  card.set_default(key::l3_line_size, 64, "the same on every GPU");
  card.set_default(key::l1_assoc, 0, "the driver shows no associativity");
  card.set_default(key::l2_assoc, 0, "the driver shows no associativity");
  card.set_default(key::virtual_function, false, "a physical function");
  resolve_layout(card, explicit_card, layout);
  resolve_active_cus(card, explicit_card);
  check_range(*card.find_member(key::simd_count));
}

void pin_layout(Value& card, const Layout& layout) {
  Value filled = card;
  fill_from_catalog(filled, layout);
  for (const NumberKey key : kShapeKeys) card.put_member(*filled.find_member(key));
  for (const AnyKey key :
       KeyList{key::simd_count, key::cu_masks, key::max_waves_per_simd, key::lds_size_kb})
    card.put_member(*filled.find_member(key));
  // With num_xcc from the same source, num_shader_engines counts the engines of one XCC.
  card.find_member(key::num_xcc)->origin.file =
      card.find_member(key::num_shader_engines)->origin.file;
}

bool has_own_shape(const Value& card) {
  return card.has_key(key::cu_masks) ||
         std::ranges::any_of(kShapeKeys, [&](NumberKey key) { return card.has_key(key); });
}

bool can_partition(const Value& card) {
  Value filled = card;
  fill_from_catalog(filled);
  return filled[key::num_xcc] > 1;
}

}  // namespace kfdsim
