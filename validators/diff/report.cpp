// A diff as text, JSON and JUnit XML.

#include <algorithm>
#include <format>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "common/junit.h"
#include "common/markup.h"
#include "common/text.h"
#include "validators/diff/diff.h"

namespace kfdsim {
namespace {

// A difference and its repetitions across nodes, cards and entries.
struct DifferenceGroup {
  const Difference* first;
  std::vector<std::string> paths;
  bool values_vary = false;
};

// The name of a numbered directory without its number: "" for 12, "card" for card1.
std::string_view strip_numeric_suffix(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  return stem.empty() || stem == "card" || stem == "hwmon" || stem == "renderD" ? stem : name;
}

std::vector<DifferenceGroup> group_differences(const DiffResult& result) {
  std::vector<DifferenceGroup> groups;
  std::map<std::string, size_t> by_kind;
  for (const Difference& difference : result.differences) {
    std::string kind = std::format("{} {} {} ", difference.key,
                                   get_category_name(difference.category), difference.accepted);
    for (const std::string_view name : split_string(difference.path, '/'))
      kind.append(strip_numeric_suffix(name)).append("/");
    // Only hardware differences are grouped by value; ids differ on every node.
    if (difference.category == DiffCategory::hardware)
      kind += difference.a.value_or("") + "\n" + difference.b.value_or("");
    const size_t index = by_kind.try_emplace(kind, groups.size()).first->second;
    if (index == groups.size()) groups.push_back({&difference});
    groups[index].paths.push_back(difference.path);
    groups[index].values_vary |=
        difference.a != groups[index].first->a || difference.b != groups[index].first->b;
  }
  std::ranges::stable_sort(groups, {}, [](const DifferenceGroup& f) { return f.first->category; });
  return groups;
}

// nodes/{2-9}/properties.
std::string format_group_path(const DifferenceGroup& group) {
  const auto names = split_string(group.paths[0], '/');
  std::vector<std::set<uint32_t>> numbers(names.size());
  for (const std::string& path : group.paths) {
    const auto own = split_string(path, '/');
    for (size_t i = 0; i < own.size(); ++i) {
      if (const auto number = parse_numeric_suffix(strip_numeric_suffix(own[i]), own[i]))
        numbers[i].insert(*number);
    }
  }
  std::vector<std::string> parts;
  for (size_t i = 0; i < names.size(); ++i) {
    const std::vector<uint32_t> sorted(numbers[i].begin(), numbers[i].end());
    parts.push_back(sorted.size() > 1 ? std::format("{}{{{}}}", strip_numeric_suffix(names[i]),
                                                    format_ranges(sorted))
                                      : std::string(names[i]));
  }
  return format_list(parts, "/");
}

std::string format_group_location(const DifferenceGroup& group) {
  return format_group_path(group) + (group.first->key.empty() ? "" : ":" + group.first->key);
}

std::string format_group_values(const DifferenceGroup& group) {
  const Difference& first = *group.first;
  std::string text =
      std::format("{} vs {}", first.a.value_or("absent"), first.b.value_or("absent"));
  if (!first.detail.empty()) text += " [" + first.detail + "]";
  if (group.paths.size() > 1)
    text += std::format(" ({}{})", group.values_vary ? "first of " : "x", group.paths.size());
  return text;
}

std::map<std::string_view, size_t> count_tolerated_differences(const DiffResult& result) {
  std::map<std::string_view, size_t> counts;
  for (const Difference& difference : result.differences) {
    if (!result.is_failure(difference))
      ++counts[difference.accepted ? "accepted" : get_category_name(difference.category)];
  }
  return counts;
}

}  // namespace

std::string format_diff_text(const DiffResult& result, bool all, bool colour) {
  const auto colorize = [&](int code, std::string_view text) {
    return colour ? std::format("\x1b[{}m{}\x1b[0m", code, text) : std::string(text);
  };
  constexpr int kRed = 31;
  constexpr int kGreen = 32;
  constexpr int kYellow = 33;
  std::string text = escape_unprintable(std::format("{} vs {}\n", result.name_a, result.name_b));
  for (const DifferenceGroup& group : group_differences(result)) {
    const bool fails = result.is_failure(*group.first);
    if (!fails && !all) continue;
    const std::string_view label =
        group.first->accepted ? "accepted" : get_category_name(group.first->category);
    text += std::format(
        "{} {}\n", colorize(fails ? kRed : kYellow, std::format("{:8}", label)),
        escape_unprintable(format_group_location(group) + ": " + format_group_values(group)));
  }
  const size_t failures = result.count_failures();
  const std::string_view noun = result.exact ? "difference" : "hardware difference";
  text += std::format("{} in {} of {} ({}).\n",
                      failures == 0 ? colorize(kGreen, std::format("No {}s", noun))
                                    : colorize(kRed, format_count(failures, noun)),
                      format_count(result.values, "value"), format_count(result.gpus, "GPU"),
                      format_count(result.files, "file"));
  std::vector<std::string> counts;
  for (const auto& [name, count] : count_tolerated_differences(result))
    counts.push_back(std::format("{} {}", count, name));
  if (!counts.empty()) {
    text += std::format("Not failing: {}{}\n", format_list(counts, ", "),
                        all ? "." : "; --all lists them.");
  }
  return text;
}

std::string format_diff_json(const DiffResult& result) {
  Json differences = Json::array();
  const auto or_null = [](const std::optional<std::string>& value) {
    return value ? Json(*value) : Json();
  };
  for (const Difference& difference : result.differences) {
    differences.push_back({{"path", difference.path},
                           {"key", difference.key},
                           {"a", or_null(difference.a)},
                           {"b", or_null(difference.b)},
                           {"aspect", get_category_name(difference.category)},
                           {"detail", difference.detail},
                           {"accepted", difference.accepted},
                           {"fails", result.is_failure(difference)}});
  }
  return format_json(
      {{"a", result.name_a},
       {"b", result.name_b},
       {"exact", result.exact},
       {"same", result.count_failures() == 0},
       {"compared", {{"gpus", result.gpus}, {"files", result.files}, {"values", result.values}}},
       {"differences", differences}});
}

std::string format_diff_junit(const DiffResult& result) {
  std::vector<JunitCase> cases = {
      {"kfdsim.diff", format_count(result.values, "value") + " compared"}};
  for (const DifferenceGroup& group : group_differences(result)) {
    cases.push_back({std::format("kfdsim.diff.{}", get_category_name(group.first->category)),
                     format_group_location(group),
                     result.is_failure(*group.first) ? JunitCase::Outcome::failure
                                                     : JunitCase::Outcome::skipped,
                     format_group_values(group)});
  }
  return format_junit(result.name_a + " vs " + result.name_b, cases);
}

}  // namespace kfdsim
