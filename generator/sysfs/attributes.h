// The files that amdgpu adds to a card's PCI directory. Each is declared once, with its condition,
// its content, its config field and its diff category.
#pragma once

#include <format>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "generator/config/key.h"
#include "generator/machine/diff_category.h"
#include "schemas/machine.h"

namespace kfdsim {

struct Attribute {
  // The hwmon device's files are "hwmon/NAME", whatever its number.
  std::string_view name;
  DiffCategory category;
  uint16_t mode;
  bool (*exists)(const Card&, const Driver&);
  std::string (*text)(const Card&, const Machine&);
  // The config field that the file shows, times `scale` if it is a number. Empty if there is none.
  std::optional<AnyKey> field = {};
  uint32_t scale = 1;
};

std::span<const Attribute> get_device_attributes();
std::span<const Attribute> get_hwmon_attributes();
const Attribute* find_attribute(std::string_view name);

inline bool is_always_present(const Card& /*card*/, const Driver& /*driver*/) { return true; }

// For the tables. Each expression may use `card`, and `driver` or `machine`.
#define KFDSIM_IF(condition)                                                             \
  []([[maybe_unused]] const Card& card, [[maybe_unused]] const Driver& driver) -> bool { \
    return (condition);                                                                  \
  }
#define KFDSIM_TEXT(expression)                                                                   \
  []([[maybe_unused]] const Card& card, [[maybe_unused]] const Machine& machine) -> std::string { \
    return (expression);                                                                          \
  }
#define KFDSIM_LINE(expression) KFDSIM_TEXT(std::format("{}\n", (expression)))
#define KFDSIM_SHOWS(field) KFDSIM_LINE(card.field), key::field
#define KFDSIM_SCALES(field, scale) KFDSIM_LINE(int64_t{card.field} * (scale)), key::field, scale

}  // namespace kfdsim
