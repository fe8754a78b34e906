// Reports the fields of a config that have no effect, so that none is ignored silently.

#include <format>

#include "common/text.h"
#include "generator/components/components.h"
#include "generator/config/synonyms.h"
#include "generator/describe/describe.h"
#include "generator/load/guest.h"
#include "generator/machine/compute_model.h"

namespace kfdsim {
namespace {

using Names = std::vector<std::string>;

// The last key of each path in `paths` whose value is nonempty.
Names list_nonempty_keys(const Value& table, std::initializer_list<KeyPath> paths) {
  Names names;
  for (const KeyPath& path : paths) {
    const Value* value = table.find_path(path);
    if (value != nullptr && value->is_nonempty()) names.emplace_back(value->field->name);
  }
  return names;
}

Names list_exec_only_fields(const Value& config, const std::vector<Component>& components) {
  Names names = list_nonempty_keys(
      config, {key::max_ticks, key::vm / key::programs, key::topology / key::links});
  if (parse_exec_mode(config) == ExecMode::clocked) names.emplace_back(key::exec_mode.get_name());
  const auto add_if_set = [&](ComponentType type, NumberKey key) {
    const auto is_set = [&](const Component* component) {
      const Value* value = find_component_setting(component, type, config, key);
      return value != nullptr && value->is_nonempty();
    };
    const auto has_setting = [&](const Component& one) { return one.type == type && is_set(&one); };
    if (is_set(nullptr) || std::ranges::any_of(components, has_setting))
      names.emplace_back(key.get_name());
  };
  for (const NumberKey key : {key::sgprs_per_wf, key::vgprs_per_wf, key::functional_quantum})
    add_if_set(ComponentType::compute_unit, key);
  add_if_set(ComponentType::command_processor, key::max_queued_packets);
  return names;
}

std::string format_guest_warning(const Value& guest) {
  const Names unused = list_nonempty_keys(guest, {key::host_isa, key::host_gpu_id, key::log_level,
                                                  key::signal_backtrace, key::host_revision});
  const bool requests_hardware = guest.get_number_or_zero(key::execution_backend) ==
                                 static_cast<uint64_t>(fb::DbtExecutionBackend::hardware);
  if (unused.empty() && !requests_hardware) return "";
  return std::format("the guest's kernels are simulated in their own ISA, not translated{}{}{}",
                     requests_hardware ? " for the hardware back end" : "",
                     unused.empty() ? "" : "; without effect: ", format_list(unused, ", "));
}

// Groups of field names, each followed by the reason.
Names list_unused_fields(const Value& config, const std::vector<Component>& components) {
  Names groups;
  const auto add = [&](const Names& names, std::string_view reason) {
    if (!names.empty()) groups.push_back(std::format("{} ({})", format_list(names, ", "), reason));
  };
  Names ways;
  for (const NumberKey key : {key::l1_assoc, key::l2_assoc}) {
    const auto has_ways = [&](const Value& card) { return card[key] != 0; };
    if (std::ranges::any_of(config.get_list(key::gpus), has_ways))
      ways.emplace_back(key.get_name());
  }
  add(ways, "the driver shows 0");
  Names unmodelled = list_nonempty_keys(config, {key::vm / key::gpu / key::num_iods});
  for (const std::string& key : find_unknown_setting_keys(components))
    unmodelled.push_back(key.substr(0, kMaxTopologyText));
  add(unmodelled, "not modelled");
  for (const Synonym& synonym : kSynonyms) {
    add(list_nonempty_keys(config, {synonym.path}),
        std::format("overridden by {}", synonym.device_key.get_name()));
  }
  if (!has_guest(config)) add(list_nonempty_keys(config, {key::dbt_guest}), "not enabled");
  return groups;
}

}  // namespace

std::vector<std::string> list_unused_field_warnings(const Value& resolved, bool runs_programs) {
  const std::vector<Component> components = expand_components(resolved);
  Names notes;
  const auto add = [&](std::string_view prefix, const Names& names, std::string_view separator) {
    if (!names.empty()) notes.push_back(std::format("{}{}", prefix, format_list(names, separator)));
  };
  if (has_guest(resolved))
    notes.push_back(format_guest_warning(*resolved.find_member(key::dbt_guest)));
  if (!runs_programs)
    add("only 'kfdsim exec' uses ", list_exec_only_fields(resolved, components), ", ");
  add("without effect: ", list_unused_fields(resolved, components), "; ");
  std::erase(notes, "");
  return notes;
}

}  // namespace kfdsim
