#include "control/attribute_writes.h"

#include <algorithm>
#include <ranges>
#include <system_error>

#include "common/text.h"
#include "generator/generator.h"
#include "generator/machine/nodes.h"
#include "generator/machine/performance_level.h"
#include "generator/sysfs/overrides.h"

namespace kfdsim {
namespace {

constexpr uint32_t kManualFanControl = 1;
constexpr uint32_t kMaxFanControlMode = 2;

// `reason` is shown by `ctl write`. A sysfs writer sees only `error`.
[[noreturn]] void throw_store_error(int error, const std::string& reason) {
  throw std::system_error(error, std::generic_category(), reason);
}

struct AttributeWrite {
  const Machine& machine;
  size_t card_index;
  const Card& card;
  const std::string& path;
  std::string_view text;

  Change make_change(auto field_key, auto value) const {
    return {{make_card_edit(card_index, field_key, std::move(value))}};
  }

  // Follows kstrtou32.
  uint32_t parse_u32() const {
    const auto value = parse_number(text.substr(0, text.size() - text.ends_with('\n')), 10);
    if (!value) throw_store_error(EINVAL, "expected a decimal number");
    if (*value > UINT32_MAX) throw_store_error(ERANGE, "the number exceeds 32 bits");
    return *value;
  }
};

// Replaces the file's content, and keeps its faults.
Change store_text(const Machine& machine, const std::string& path, std::string_view text) {
  Faults faults;
  for (const auto& fault : machine.file_faults) {
    if (fault->path == "/" + path) faults = to_faults(*fault);
  }
  return make_content_change(path, std::string(trim_whitespace(text)) + '\n', faults);
}

Change store_compute_partition(const AttributeWrite& write) {
  return make_partition_change(write.machine, write.card_index, write.text.substr(0, 3));
}

// The mode applies to the whole hive when the driver is next loaded.
Change store_memory_partition(const AttributeWrite& write) {
  const auto& modes = get_partition_modes(write.machine, write.card);
  const auto mode = std::ranges::find_if(modes.memory, [&](fb::MemoryPartition listed) {
    return to_lower(write.text).starts_with(fb::EnumNameMemoryPartition(listed));
  });
  if (mode == modes.memory.end())
    throw_store_error(EINVAL, "the mode is not in available_memory_partition");
  if (*mode == write.card.memory_partition) return {};
  // The driver restarts in the first compute mode that supports the memory mode.
  const auto compute_mode = std::ranges::find_if(modes.compute, [&](fb::ComputePartition listed) {
    return std::ranges::contains(list_compatible_memory_modes(write.card, listed), *mode);
  });
  if (compute_mode == modes.compute.end())
    throw_store_error(EINVAL, "no compute partition supports this mode");
  Change change;
  for (size_t i = 0; i < write.machine.cards.size(); ++i) {
    const uint64_t hive_id = write.machine.cards[i]->hive_id;
    if (i != write.card_index && (hive_id == 0 || hive_id != write.card.hive_id)) continue;
    change.deferred_edits.push_back(make_card_edit(i, key::memory_partition, *mode));
    change.deferred_edits.push_back(make_card_edit(i, key::compute_partition, *compute_mode));
  }
  // Fails now, rather than at the reload, if the rest of the config conflicts with the mode.
  change_machine(write.machine, change.deferred_edits);
  return change;
}

Change store_power_cap(const AttributeWrite& write) {
  constexpr uint32_t kMicrowattsPerWatt = 1'000'000;
  const Card& card = write.card;
  if (card.virtual_function)
    throw_store_error(EINVAL, "a virtual function cannot set the power cap");
  const uint32_t watts = write.parse_u32() / kMicrowattsPerWatt;
  if (watts < card.power_cap_min_w || watts > card.power_cap_max_w) {
    throw_store_error(EINVAL, std::format("{} W is outside the range {} to {} W", watts,
                                          card.power_cap_min_w, card.power_cap_max_w));
  }
  return watts == 0 ? Change() : write.make_change(key::power_cap_w, watts);
}

Change store_performance_level(const AttributeWrite& write) {
  const auto* level = std::ranges::find_if(kPerformanceLevels, [&](const PerformanceLevel& listed) {
    return write.text.starts_with(listed.name);
  });
  if (level == std::end(kPerformanceLevels)) throw_store_error(EINVAL, "unknown performance level");
  Change change = write.make_change(
      key::performance_level,
      std::string(level->name == kProfileExitLevel ? kDefaultPerformanceLevel : level->name));
  const auto force_clock = [&](NumberKey clock_key, const std::vector<uint32_t>& levels_mhz,
                               ForcedClock forced) {
    if (levels_mhz.empty() || forced == ForcedClock::none) return;
    change.edits.push_back(
        make_card_edit(write.card_index, clock_key,
                       forced == ForcedClock::lowest ? levels_mhz.front() : levels_mhz.back()));
  };
  force_clock(key::sclk_mhz, write.card.sclk_levels, level->sclk);
  force_clock(key::mclk_mhz, write.card.mclk_levels, level->mclk);
  return change;
}

// The text lists the allowed levels. An idle card runs at the lowest of them.
Change store_clock_levels(const AttributeWrite& write, NumberKey clock_key,
                          const std::vector<uint32_t>& levels_mhz) {
  size_t lowest_level = levels_mhz.size();
  for (const std::string_view token : split_tokens(write.text)) {
    const auto level = parse_number(token);
    if (!level || *level >= levels_mhz.size())
      throw_store_error(EINVAL, std::format("unknown clock level '{}'", token));
    lowest_level = std::min(lowest_level, *level);
  }
  if (lowest_level == levels_mhz.size())
    throw_store_error(EINVAL, "expected at least one clock level");
  if (write.card.performance_level != "manual")
    throw_store_error(EINVAL, "power_dpm_force_performance_level is not manual");
  return write.make_change(clock_key, levels_mhz[lowest_level]);
}

Change store_sclk_levels(const AttributeWrite& write) {
  return store_clock_levels(write, key::sclk_mhz, write.card.sclk_levels);
}

Change store_mclk_levels(const AttributeWrite& write) {
  return store_clock_levels(write, key::mclk_mhz, write.card.mclk_levels);
}

Change store_fan_duty(const AttributeWrite& write) {
  constexpr uint32_t kFullDuty = 255;
  const uint32_t duty = std::min(write.parse_u32(), kFullDuty);
  if (write.card.fan_control_mode != kManualFanControl)
    throw_store_error(EINVAL, "pwm1_enable is not 1");
  return write.make_change(key::fan_rpm,
                           (duty * write.card.fan_max_rpm + kFullDuty - 1) / kFullDuty);
}

Change store_fan_control_mode(const AttributeWrite& write) {
  const uint32_t mode = write.parse_u32();
  if (mode > kMaxFanControlMode) throw_store_error(EINVAL, "expected 0, 1 or 2");
  return write.make_change(key::fan_control_mode, mode);
}

Change store_power_control(const AttributeWrite& write) {
  const std::string_view policy = trim_whitespace(write.text);
  if (policy != "on" && policy != "auto") throw_store_error(EINVAL, "expected on or auto");
  Change change = store_text(write.machine, write.path, policy);
  if (policy == "on")
    change.edits.push_back(make_card_edit(write.card_index, key::suspended, false));
  return change;
}

Change store_remove(const AttributeWrite& write) {
  return write.parse_u32() != 0 ? write.make_change(key::unplugged, true) : Change();
}

Change store_reset(const AttributeWrite& write) {
  if (write.parse_u32() != 1) throw_store_error(EINVAL, "expected 1");
  return make_reset_change(write.machine, write.card_index, ResetCause::hang);
}

struct WritableAttribute {
  std::string_view path_suffix;
  Change (*store)(const AttributeWrite&);
};

constexpr WritableAttribute kWritableAttributes[] = {
    {"/current_compute_partition", store_compute_partition},
    {"/current_memory_partition", store_memory_partition},
    {"/power1_cap", store_power_cap},
    {"/power_dpm_force_performance_level", store_performance_level},
    {"/pp_dpm_sclk", store_sclk_levels},
    {"/pp_dpm_mclk", store_mclk_levels},
    {"/pwm1", store_fan_duty},
    {"/pwm1_enable", store_fan_control_mode},
    {"/power/control", store_power_control},
    // These two exist only if a config adds them.
    {"/remove", store_remove},
    {"/reset", store_reset},
};

// Whether the config defines the file, rather than only injecting a fault on it.
bool is_defined_by_override(const std::vector<std::unique_ptr<fb::FileOverrideT>>& files,
                            const std::string& path) {
  const std::string_view name = std::string_view(path).substr(path.rfind('/'));
  return std::ranges::any_of(files, [&](const auto& file) {
    return ("/" + file->path).ends_with(name) && (sets_file_content(*file) || !file->mode.empty());
  });
}

}  // namespace

Change parse_attribute_write(const Machine& machine, const std::string& path,
                             std::string_view text) {
  for (size_t index = 0; index < machine.cards.size(); ++index) {
    const Card& card = *machine.cards[index];
    if (card.unplugged || !path.starts_with(get_card_path(machine, card) + '/')) continue;
    for (const WritableAttribute& attribute : kWritableAttributes) {
      if (path.ends_with(attribute.path_suffix))
        return attribute.store({machine, index, card, path, text});
    }
    if (is_defined_by_override(card.files, path)) return store_text(machine, path, text);
  }
  if (path.starts_with("sys/module/") || is_defined_by_override(machine.files, path)) {
    return store_text(machine, path, text);
  }
  throw_store_error(EOPNOTSUPP, std::format("writing /{} is not simulated", path));
}

}  // namespace kfdsim
