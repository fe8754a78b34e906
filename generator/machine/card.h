// Fills in one card: everything that does not depend on the other cards.
#pragma once

#include <vector>

#include "generator/components/layout.h"
#include "generator/config/value.h"
#include "schemas/machine.h"

namespace kfdsim {

struct Source;

// Step 1: adds the product's and the ASIC's values, and resolves the card's compute layout.
void fill_from_catalog(Value& card, const Layout& layout = {});
// Step 2: adds firmware-gated features, save area sizes and the capability words.
void fill_from_driver(Value& card, const Driver& driver);
// Step 3: adds clocks, power limits, memory pools and sensor readings.
void fill_board(Value& card, const Driver& driver, uint64_t host_memory_bytes);

// The part of step 1 that adds the product's and the ASIC's values. `explicit_card` has the keys
// that the config gives.
void fill_identity(Value& card, const Value& explicit_card);

// The source of one of kProductKeys; null if the value is an estimate or is not the product's.
// Requires fill_from_catalog().
const Source* find_value_source(const Value& card, NumberKey key);

// Like apply_overlay(), for unresolved cards. If `overlay` changes the target, the omitted values
// still come from the product and the ASIC that `card` was.
void overlay_card(Value& card, Value overlay);

// Whether an unresolved card gives CU masks, or a count of XCCs, engines, arrays or CU slots.
bool has_own_shape(const Value& card);

// The waves that the save area of one XCC holds. Requires fill_from_catalog().
uint32_t count_save_area_waves(const Value& card);

// Stores in `card` the values that `layout` determines, so that they hold in a config with another
// layout.
void pin_layout(Value& card, const Layout& layout);

// Whether `vm` and `topology` apply to this card: it is neither a guest nor a passthrough card.
inline bool is_described(const Value& card) {
  return !card.is_enabled(key::guest) && !card.is_enabled(key::passthrough);
}

// Whether an unresolved card has partition modes.
bool can_partition(const Value& card);

// Masks for `active` CUs spread evenly over the arrays. RDNA fuses CUs off in pairs.
std::vector<uint32_t> make_even_cu_masks(uint32_t xccs, uint32_t arrays, uint32_t active,
                                         bool in_pairs);

}  // namespace kfdsim
