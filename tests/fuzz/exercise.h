// Code shared by the config fuzzers. Invalid input must throw an Error; a crash, a hang or another
// exception is a bug.
#pragma once

#include "generator/describe/describe.h"
#include "generator/generator.h"
#include "generator/load/config.h"
#include "generator/load/resolve.h"
#include "generator/machine/compute_model.h"
#include "generator/machine/host.h"
#include "validators/check.h"

namespace kfdsim::test {

inline const HostFacts& get_host_facts() {
  static const HostFacts facts = probe_host();
  return facts;
}

// Generating the tree of a large machine would only slow the fuzzer.
inline bool is_small(const Machine& machine) {
  uint64_t simds = 0;
  for (const auto& card : machine.cards) simds += card->simd_count;
  return machine.nodes.size() <= 8 && simds <= 2500 && machine.host->cpu_nodes.size() <= 8;
}

inline void exercise_topology(const Machine& machine, const Value& resolved) {
  CheckResult result;
  check_components(resolved, result);
  list_unused_field_warnings(resolved, false);
  draw_svg(machine, resolved);
  build_compute_model(machine, resolved);
}

// The fuzzers skip such configs, so that they open no host file.
inline bool has_path_reference(const Value& value) {
  const bool loads = value.field != nullptr && (value.field->key == key::extends ||
                                                value.field->key == key::simulator_config);
  return (loads && (value.text == "-" || value.text.find('/') != std::string::npos)) ||
         std::ranges::any_of(value.items, has_path_reference);
}

}  // namespace kfdsim::test
