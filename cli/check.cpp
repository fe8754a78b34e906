#include <format>
#include <map>
#include <print>

#include "validators/check.h"

#include <nlohmann/json.hpp>

#include "cli/machine_argument.h"
#include "cli/machine_source.h"
#include "cli/progress.h"
#include "common/files.h"
#include "common/junit.h"
#include "common/markup.h"
#include "common/text.h"
#include "generator/generator.h"

namespace kfdsim::cli {
namespace {

// A finding and every location that has the same problem.
struct FindingGroup {
  const Finding* first;
  std::vector<std::string> locations;

  std::string format_summary() const {
    return std::format("{}: {}", format_list(locations, ", "), first->problem);
  }
};

std::vector<FindingGroup> group_findings(const CheckResult& result) {
  std::vector<FindingGroup> groups;
  std::map<std::string_view, size_t> index_by_problem;
  for (const Finding& finding : result.findings) {
    const size_t index = index_by_problem.try_emplace(finding.problem, groups.size()).first->second;
    if (index == groups.size()) groups.push_back({&finding});
    groups[index].locations.push_back(finding.location);
  }
  return groups;
}

std::string format_text(const CheckResult& result) {
  std::string text;
  for (const FindingGroup& group : group_findings(result)) {
    text += std::format("{}\n  consequence: {}\n  fix: {}\n", group.format_summary(),
                        group.first->consequence, group.first->fix);
  }
  text += std::format(
      "{} in {}.\n",
      result.findings.empty() ? "No findings" : format_count(result.findings.size(), "finding"),
      format_count(result.checks, "check"));
  if (!result.unchecked.empty())
    text +=
        std::format("Not in the dump, so not checked: {}.\n", format_list(result.unchecked, ", "));
  if (!result.without_reference.empty()) {
    text += std::format("Not in the catalog, so not checked: {}.\n",
                        format_list(result.without_reference, "; "));
  }
  return escape_unprintable(text);
}

std::string format_findings_junit(const std::string& machine_name, const CheckResult& result) {
  using enum JunitCase::Outcome;
  std::vector<JunitCase> cases = {
      {"kfdsim.check", format_count(result.checks - result.findings.size(), "check") + " passed"}};
  for (const FindingGroup& group : group_findings(result)) {
    cases.push_back(
        {"kfdsim.check.finding", group.format_summary(), failure,
         std::format("consequence: {}; fix: {}", group.first->consequence, group.first->fix)});
  }
  for (const std::string& subject : result.unchecked)
    cases.push_back({"kfdsim.check.unchecked", subject, skipped, "not in the dump"});
  for (const std::string& subject : result.without_reference)
    cases.push_back({"kfdsim.check.unchecked", subject, skipped, "not in the catalog"});
  return format_junit(machine_name, cases);
}

std::string format_findings_json(const CheckResult& result) {
  Json findings = Json::array();
  for (const Finding& finding : result.findings) {
    findings.push_back({{"place", finding.location},
                        {"problem", finding.problem},
                        {"consequence", finding.consequence},
                        {"fix", finding.fix}});
  }
  std::vector<std::string> unchecked(std::from_range, result.unchecked);
  unchecked.append_range(result.without_reference);
  return format_json({{"checks", result.checks}, {"findings", findings}, {"unchecked", unchecked}});
}

struct Check {
  MachineArgument machine;
  bool json = false;
  std::string junit;

  void declare_arguments(Arguments& arguments) {
    machine.declare_arguments(arguments);
    arguments.add_flag("--json", json, "Print JSON");
    arguments.add_optional("--junit", junit, "Also write JUnit XML to this file")
        .mark_output(kCheckJunitOutput);
  }

  CheckResult check_source(MachineSource source) const {
    if (source.dump) return check_machine(std::move(source).to_dump(machine.get_settings()));
    Value resolved;
    CheckResult result =
        check_machine({source.name, generate_tree(machine.load_machine(source, resolved))});
    check_components(resolved, result);
    return result;
  }

  int run_command() const {
    const CheckResult result = run_with_progress("checking " + machine.name, [&] {
      return check_source(load_machine_source(machine.name));
    });
    if (!junit.empty()) write_file_atomically(junit, format_findings_junit(machine.name, result));
    if (junit != "-") std::print("{}", json ? format_findings_json(result) : format_text(result));
    return result.findings.empty() ? 0 : 1;
  }
};

const Registration kCheck({"check",
                           "Find broken invariants and implausible hardware; exits 1 on a finding",
                           "  kfdsim check next.yaml\n  kfdsim check /sys/class/kfd",
                           declare_arguments<Check>});

}  // namespace
}  // namespace kfdsim::cli
