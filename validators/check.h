// The invariants that the driver keeps and that ROCr, HIP and RCCL rely on.
#pragma once

#include <format>
#include <set>
#include <string>
#include <vector>

#include "validators/dumps/dump.h"

namespace kfdsim {

struct MachineView;

struct Finding {
  std::string location;
  std::string problem;
  std::string consequence;
  std::string fix;
};

struct Invariant {
  const char* consequence;
  const char* fix;
};

struct CheckResult {
  size_t checks = 0;
  std::vector<Finding> findings;
  // What was not checked because the dump lacks it.
  std::set<std::string> unchecked;
  // What was not checked because the catalog has no value to compare it with.
  std::set<std::string> without_reference;

  // Counts a check, and records a finding if `condition` is false.
  template <typename... Args>
  void check_condition(bool condition, const std::string& location, const Invariant& invariant,
                       std::format_string<Args...> problem, Args&&... args) {
    ++checks;
    if (condition) return;
    findings.push_back({location, std::vformat(problem.get(), std::make_format_args(args...)),
                        invariant.consequence, invariant.fix});
  }
};

// Throws an Error if the dump has neither KFD node properties nor a DRM card.
CheckResult check_machine(const Dump& dump);

// Adds the checks for values that the driver would accept, but that no real GPU has.
void check_hardware(const MachineView& view, CheckResult& result);

// Adds the checks that need a config: dangling links, and a topology that disagrees with the
// device.
void check_components(const Value& resolved, CheckResult& result);

}  // namespace kfdsim
