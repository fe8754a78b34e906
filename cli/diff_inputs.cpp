#include "cli/diff_inputs.h"

#include <format>
#include <future>

#include "cli/machine_source.h"
#include "generator/config/scalar.h"
#include "generator/load/config.h"
#include "generator/machine/card.h"
#include "generator/machine/host.h"
#include "validators/dumps/view.h"
#include "validators/import/import.h"

namespace kfdsim::cli {
namespace {

bool has_setting_for(std::span<const std::string> settings, std::string_view key) {
  return std::ranges::any_of(settings,
                             [&](const std::string& setting) { return setting.contains(key); });
}

std::vector<std::string> get_partition_settings(const MachineSource& dump,
                                                const Value& reference_card) {
  std::vector<std::string> settings;
  const Value config = expand_config(import_dump(*dump.dump, probe_host()).config);
  for (const Value& card : config.get_list(key::gpus)) {
    if (card.find_number(key::device_id) != reference_card.find_number(key::device_id) ||
        card.find_number(key::num_xcc) != reference_card.find_number(key::num_xcc))
      continue;
    for (const AnyKey key : KeyList{key::compute_partition, key::memory_partition}) {
      if (card.has_key(key))
        settings.push_back(
            std::format("{}={}", key.get_name(), format_scalar(*card.find_member(key))));
    }
    break;
  }
  return settings;
}

std::vector<std::string> build_side_settings(const MachineSource& side, const MachineSource& other,
                                             std::span<const std::string> given) {
  if (side.dump) return {};
  std::vector<std::string> settings;
  const auto cards = side.config->get_list(key::gpus);
  if (side.in_catalog && other.dump && !has_setting_for(given, "_partition") &&
      can_partition(cards[0]) && !MachineView(other.dump->tree).list_gpus().empty()) {
    settings = get_partition_settings(other, cards[0]);
    for (const std::string& setting : settings)
      print_warning(std::format("{} takes the dump's {}", side.name, setting));
  }
  settings.insert(settings.end(), given.begin(), given.end());
  return settings;
}

bool is_sample(const MachineSource& source, std::span<const std::string> settings) {
  if (source.dump)
    return !source.dump->numbered || MachineView(source.dump->tree).list_cpus().empty();
  return source.in_catalog && source.config->get_list(key::gpus).size() <= 2 &&
         !has_setting_for(settings, "num_gpus");
}

}  // namespace

DiffResult diff_machine_arguments(const std::string& a, const std::string& b,
                                  std::span<const std::string> settings, bool exact) {
  auto pending_right = std::async(std::launch::async, load_machine_source, b);
  MachineSource left = load_machine_source(a);
  MachineSource right = pending_right.get();
  if (left.dump && right.dump && !settings.empty()) {
    throw_error(
        "--gpus, --set and similar options change a config or preset, but both sides are dumps");
  }
  const bool samples[] = {is_sample(left, settings), is_sample(right, settings)};
  const std::vector<std::string> for_left = build_side_settings(left, right, settings);
  const std::vector<std::string> for_right = build_side_settings(right, left, settings);
  const Dump files_a = std::move(left).to_dump(for_left);
  const Dump files_b = std::move(right).to_dump(for_right);
  return diff_machines({a, &files_a.tree, samples[0]}, {b, &files_b.tree, samples[1]}, exact);
}

}  // namespace kfdsim::cli
