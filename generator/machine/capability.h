// The capability, capability2 and debug_prop words of a KFD node.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "generator/config/key.h"
#include "generator/machine/diff_category.h"
#include "schemas/machine.h"

namespace kfdsim {

// A named bit field, and the driver's rule for its value.
struct BitField {
  std::string_view name;
  uint8_t shift;
  uint8_t width;
  DiffCategory category;
  uint32_t (*rule)(const Card&, const Driver&);

  uint64_t get_mask() const { return ((uint64_t{1} << width) - 1) << shift; }
  uint64_t extract_bits(uint64_t word) const { return (word & get_mask()) >> shift; }
};

inline constexpr NumberKey kCapabilityWords[] = {key::capability, key::capability2,
                                                 key::debug_prop};

// Empty for any other key.
std::span<const BitField> get_bit_fields(std::string_view key);

// The value that the driver computes, ignoring any value that the config gives for the word.
uint64_t compute_capability_word(std::string_view key, const Card& card, const Driver& driver);

// "watch_points, doorbell_type=2, ...".
std::string describe_capability_word(std::string_view key, uint64_t word);

}  // namespace kfdsim
