// Assigns the values that depend on the other devices: PCI addresses, minors, CPU nodes and hives.
#pragma once

#include <memory>
#include <vector>

#include "generator/config/value.h"
#include "schemas/machine.h"

namespace kfdsim {

// Each takes an expanded config whose cards are filled from the catalog.
void assign_addresses(Value& config, const HostFacts& facts);
void assign_hives(Value& config);
std::vector<std::unique_ptr<DrmDevice>> assign_minors(Value& config, const HostFacts& facts);

// Links, or hops, between two cards of one hive.
uint32_t count_xgmi_links(const Card& from, const Card& to);
uint32_t count_xgmi_hops(const Card& from, const Card& to);

// A deterministic substitute for an id that firmware chooses at random.
uint64_t generate_stable_id(uint64_t seed);

}  // namespace kfdsim
