// Matches the reports that several tools, or several runs of one tool, give for the same agent.

#include <algorithm>
#include <format>

#include "common/text.h"
#include "generator/config/scalar.h"
#include "validators/dumps/tools/agent_report.h"

namespace kfdsim {
namespace {

struct AgentIdentity {
  explicit AgentIdentity(const AgentReport& report)
      : is_cpu(report.is_cpu),
        device_id(report.find_number("device_id")),
        target(report.find_number("gfx_target_version")),
        domain(report.find_number("domain")),
        location_id(report.find_number("location_id")),
        gpu_id(report.find_number(reported::kGpuId)),
        node_id(report.find_number(reported::kNodeId)),
        unique_id(report.find_number("unique_id")) {
    if (unique_id == 0) unique_id.reset();
  }

  bool is_cpu;
  std::optional<uint64_t> device_id;
  std::optional<uint64_t> target;
  std::optional<uint64_t> domain;
  std::optional<uint64_t> location_id;
  std::optional<uint64_t> gpu_id;
  std::optional<uint64_t> node_id;
  std::optional<uint64_t> unique_id;
};

// Higher for more identifiers in common; empty if the agents cannot be the same. A container
// renumbers nodes, HSA_OVERRIDE_GFX_VERSION changes the target, and the tools disagree on a
// partition's PCI function, so those differences are not conclusive.
std::optional<int> score_match(const AgentIdentity& a, const AgentIdentity& b) {
  const auto differ = [&](auto member) { return a.*member && b.*member && a.*member != b.*member; };
  const auto agree = [&](auto member) { return a.*member && a.*member == b.*member ? 1 : 0; };
  using Id = AgentIdentity;
  const bool is_other_slot = differ(&Id::location_id) && *a.location_id >> 3 != *b.location_id >> 3;
  if (a.is_cpu != b.is_cpu || is_other_slot || differ(&Id::device_id) || differ(&Id::domain) ||
      differ(&Id::gpu_id) || (a.is_cpu && differ(&Id::node_id)))
    return std::nullopt;
  const int score = 16 * agree(&Id::gpu_id) + 8 * agree(&Id::unique_id) +
                    4 * agree(&Id::location_id) + 2 * agree(&Id::node_id) + agree(&Id::device_id);
  return score == 0 && differ(&Id::target) ? std::nullopt : std::optional(score);
}

class ReportMerger {
 public:
  explicit ReportMerger(Dump& dump) : dump_(dump) {}

  void merge_listing(const Listing& listing) {
    is_matched_.assign(reports_.size(), false);
    std::vector<std::optional<size_t>> positions;
    for (const AgentReport& report : listing)
      positions.push_back(report.has_values() ? merge_report(report) : std::nullopt);
    for (const auto& [report, position] : std::views::zip(listing, positions)) {
      for (const auto& [peer, link] : report.links) {
        if (position && positions[peer])
          reports_[*position].links.try_emplace(*positions[peer], link);
      }
    }
  }

  std::vector<AgentReport> take_reports() { return std::move(reports_); }

 private:
  // Returns the merged report's position; empty if the report is ignored.
  std::optional<size_t> merge_report(const AgentReport& report) {
    const AgentIdentity identity(report);
    std::optional<size_t> position;
    const auto known =
        report.index ? by_tool_index_.find({report.tool, *report.index}) : by_tool_index_.end();
    if (known == by_tool_index_.end()) {
      position = find_best_match(report, identity);
    } else if (score_match(identities_[known->second], identity)) {
      position = known->second;
    } else {
      add_note(report, std::format("ignored this {} record, which contradicts the one at line {}; "
                                   "import each machine separately",
                                   report.tool, reports_[known->second].line));
      return std::nullopt;
    }
    if (position) {
      merge_values(reports_[*position], report);
      identities_[*position] = AgentIdentity(reports_[*position]);
    } else {
      if (reports_.size() == kMaxDumpNodes)
        throw_error_at({dump_.name, report.line}, "more nodes than the limit of {}", kMaxDumpNodes);
      position = reports_.size();
      reports_.push_back(report);
      reports_.back().links.clear();
      identities_.push_back(identity);
      indexing_tools_.emplace_back();
      is_matched_.push_back(true);
    }
    is_matched_[*position] = true;
    if (report.index && by_tool_index_.try_emplace({report.tool, *report.index}, *position).second)
      indexing_tools_[*position].push_back(report.tool);
    return position;
  }

  // Ties go to the first candidate, so agents without identifiers are matched in order.
  std::optional<size_t> find_best_match(const AgentReport& report,
                                        const AgentIdentity& identity) const {
    std::optional<size_t> best;
    std::optional<int> best_score;
    for (size_t i = 0; i < reports_.size(); ++i) {
      if (is_matched_[i]) continue;
      const std::optional<int> score = score_match(identities_[i], identity);
      // The same tool has another index for that agent. Only its address can override that.
      const bool has_other_index =
          report.index && std::ranges::contains(indexing_tools_[i], report.tool) &&
          (!identity.location_id || identity.location_id != identities_[i].location_id);
      if (score > best_score && !has_other_index) std::tie(best, best_score) = std::pair(i, score);
    }
    return best;
  }

  void merge_values(AgentReport& merged, const AgentReport& report) {
    // These differ between tools on one machine.
    constexpr std::string_view kToolDependent[] = {reported::kNodeId, reported::kVramSize,
                                                   "location_id",     "unique_id",
                                                   "size_in_bytes",   "gfx_target_version"};
    for (const auto& [name, value] : report.numbers) {
      const uint64_t kept = merged.numbers.try_emplace(name, value).first->second;
      if (kept == value || std::ranges::contains(kToolDependent, name)) continue;
      add_note(report, std::format("ignored {}'s {} {}, because {} has {}", report.tool, name,
                                   value, merged.tool, kept));
    }
    merged.hints.merge_defaults(report.hints);
    merged.lacks_pci_ids |= report.lacks_pci_ids;
  }

  void add_note(const AgentReport& report, const std::string& note) {
    if (!std::ranges::any_of(dump_.notes, [&](const auto& other) { return other.ends_with(note); }))
      dump_.notes.push_back(
          std::format("{}: {}", format_location({dump_.name, report.line}), note));
  }

  Dump& dump_;
  std::vector<AgentReport> reports_;
  // The next three are parallel to reports_.
  std::vector<AgentIdentity> identities_;
  std::vector<std::vector<std::string_view>> indexing_tools_;
  std::vector<bool> is_matched_;
  std::map<std::pair<std::string_view, uint64_t>, size_t> by_tool_index_;
};

}  // namespace

std::vector<AgentReport> merge_listings(const std::vector<Listing>& listings, Dump& dump) {
  ReportMerger merger(dump);
  for (const Listing& listing : listings) merger.merge_listing(listing);
  return merger.take_reports();
}

}  // namespace kfdsim
