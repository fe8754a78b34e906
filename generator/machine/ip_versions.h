// A card's ip_versions: the version of each IP block type, for all its instances.
#pragma once

#include "generator/config/value.h"

namespace kfdsim {

// Sets gc_version and sdma_version, on which the driver's rules are keyed.
void apply_core_ip_versions(Value& card);

// Changes or adds to the card's ip_blocks.
void apply_ip_versions(Value& card);

}  // namespace kfdsim
