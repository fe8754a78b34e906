// Parses and formats one config scalar in the notation that its field declares.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "generator/config/value.h"

namespace kfdsim {

// A value of `field`, or an element of it if it is a list.
Value parse_scalar(const Field& field, std::string_view text, Origin origin);
void check_range(const Value& value);
std::string format_scalar(const Value& value);

// "gfx90a" is 90010. Accepts any case and target features, as in "gfx942:sramecc+:xnack-".
std::optional<uint32_t> parse_gfx_name(std::string_view name);
std::string format_gfx_name(uint32_t target_version);
std::string format_dotted_version(uint32_t version);

}  // namespace kfdsim
