// vm.arch: the names that rocjitsu gives to families of gfx targets.
#pragma once

#include <string_view>

#include "generator/config/value.h"

namespace kfdsim {

// Sets the family's default target on a card that identifies no GPU. For a target in the family
// that the catalog lacks, sets the default target's ASIC.
void fill_target_from_arch(Value& card, const Value& config);

// Throws an Error if vm.arch or vm.target matches none of the config's GPUs.
void check_arch(const Value& resolved);

// Empty for a target outside every family.
std::string_view get_arch_name(uint32_t gfx_target_version);

}  // namespace kfdsim
