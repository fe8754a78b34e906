// The attributes of amdgpu_pm.c and related files, with their visibility conditions.
#include "generator/sysfs/attributes.h"

#include <format>
#include <map>

#include "common/text.h"

#include "generator/machine/placement.h"
#include "generator/sysfs/gpu_metrics.h"
#include "generator/sysfs/topology.h"

namespace kfdsim {
namespace {

using enum DiffCategory;

bool has_fru(const Card& card, const Driver& /*driver*/) { return !card.product_name.empty(); }
bool is_in_hive(const Card& card, const Driver& /*driver*/) { return card.hive_id != 0; }
bool is_partitionable(const Card& card, const Driver& /*driver*/) { return has_partitions(card); }
bool has_ras(const Card& card, const Driver& /*driver*/) {
  return card.memory_ecc || card.sram_ecc;
}
bool has_power_states(const Card& card, const Driver& /*driver*/) { return !has_partitions(card); }

bool has_unique_id(const Card& card, const Driver& /*driver*/) {
  const uint32_t gc = card.gc_version;
  return card.unique_id != 0 || (gc >= pack_ip_version(11) && gc <= pack_ip_version(11, 0, 3));
}

// The level nearest to the current clock is marked with an asterisk.
std::string format_clock_levels(const std::vector<uint32_t>& levels, uint32_t now) {
  const auto distance = [&](uint32_t level) { return std::max(level, now) - std::min(level, now); };
  const auto current = std::ranges::min_element(levels, {}, distance);
  std::string text;
  for (auto level = levels.begin(); level != levels.end(); ++level) {
    text +=
        std::format("{}: {}Mhz {}\n", level - levels.begin(), *level, level == current ? "*" : "");
  }
  return text;
}

std::string format_pcie_levels(const Card& card) {
  if (card.apu) return "";
  return std::format("0: 2.5GT/s, x1 310Mhz \n1: {:.1f}GT/s, x{} 619Mhz *\n",
                     get_pcie_lane_mbits(card.pcie_generation) / 1000.0, card.pcie_lanes);
}

std::string format_power_profiles() {
  std::string text;
  int index = 0;
  for (const char* name :
       {"BOOTUP_DEFAULT", "3D_FULL_SCREEN", "POWER_SAVING", "VIDEO", "VR", "COMPUTE", "CUSTOM"}) {
    text += std::format("{:2} {:>14}{}:\n", index, name, index == 0 ? "*" : " ");
    ++index;
  }
  return "PROFILE_INDEX(NAME)\n" + text;
}

template <typename Mode>
std::string format_modes(const std::vector<Mode>& modes, const char* (*get_name)(Mode)) {
  return to_upper(format_list(modes | std::views::transform(get_name), ", "));
}

// One value for each card of the hive, ordered by xgmi_physical_id.
std::string format_hive_row(const Card& card, const Machine& machine,
                            uint32_t (*between)(const Card&, const Card&)) {
  std::map<uint32_t, uint32_t> by_position;
  for (const auto& peer : machine.cards) {
    if (peer->hive_id == card.hive_id) by_position[peer->xgmi_physical_id] = between(card, *peer);
  }
  std::string text;
  for (const auto& [position, count] : by_position) text += std::format("{:02x} ", count);
  return text;
}

std::string format_error_counts(uint64_t uncorrectable, uint64_t correctable) {
  return std::format("ue: {}\nce: {}\n", uncorrectable, correctable);
}

// AMDGPU_RAS_BLOCK bits: UMC 0, SDMA 1, GFX 2, MMHUB 3.

// Video clocks, which the driver shows only for these.
bool has_video_clocks(const Card& card, const Driver& /*driver*/) {
  constexpr uint32_t kVersions[] = {90403,  90404,  100102, 100300, 100301, 100303, 100306,
                                    100307, 110000, 110001, 110002, 110003, 110004, 110500};
  return std::ranges::count(kVersions, card.gc_version) != 0;
}

// gfx11 removed overclocking by percentage.
bool has_percent_overdrive(const Card& card, const Driver& /*driver*/) {
  return !card.apu && !card.virtual_function && card.gc_version < pack_ip_version(11) &&
         !has_partitions(card);
}

#define LEVELS(field, now) KFDSIM_TEXT(format_clock_levels(card.field, now)), key::field

constexpr Attribute kDeviceAttributes[] = {
    {"mem_info_vram_total", hardware, 0444, is_always_present, KFDSIM_LINE(get_vram_size(card))},
    {"mem_info_vram_used", sensor, 0444, is_always_present, KFDSIM_SHOWS(vram_used)},
    {"mem_info_vis_vram_total", host, 0444, is_always_present,
     KFDSIM_LINE(get_visible_vram_size(card))},
    {"mem_info_vis_vram_used", sensor, 0444, is_always_present,
     KFDSIM_LINE(std::min(card.vram_used, get_visible_vram_size(card)))},
    {"mem_info_gtt_total", host, 0444, is_always_present, KFDSIM_SHOWS(gtt_size)},
    {"mem_info_gtt_used", sensor, 0444, is_always_present, KFDSIM_SHOWS(gtt_used)},
    {"mem_info_preempt_used", sensor, 0444, is_always_present, KFDSIM_LINE(0)},
    {"mem_info_vram_vendor", board, 0444, KFDSIM_IF(!card.vram_vendor.empty()),
     KFDSIM_SHOWS(vram_vendor)},

    {"vbios_version", board, 0444, is_always_present, KFDSIM_SHOWS(vbios_version)},
    {"unique_id", identity, 0444, has_unique_id,
     KFDSIM_TEXT(card.unique_id == 0 ? "" : std::format("{:016x}\n", card.unique_id))},
    {"product_name", board, 0444, has_fru, KFDSIM_SHOWS(product_name)},
    {"product_number", board, 0444, has_fru, KFDSIM_SHOWS(product_number)},
    {"serial_number", identity, 0444, has_fru, KFDSIM_SHOWS(serial_number)},
    {"pcie_replay_count", sensor, 0444, KFDSIM_IF(!card.apu), KFDSIM_LINE(0)},
    {"thermal_throttling_logging", identity, 0644, is_always_present,
     KFDSIM_LINE(card.pci_address +
                 ": thermal throttling logging enabled, with interval 60 seconds")},

    {"gpu_busy_percent", sensor, 0444, is_always_present, KFDSIM_SHOWS(gpu_busy_percent)},
    {"mem_busy_percent", sensor, 0444,
     KFDSIM_IF(!is_integrated(card) && card.gc_version != pack_ip_version(9, 0, 1)),
     KFDSIM_SHOWS(mem_busy_percent)},
    {"gpu_metrics", sensor, 0444, KFDSIM_IF(!card.gpu_metrics_version.empty()),
     KFDSIM_TEXT(format_gpu_metrics(card))},
    {"power_dpm_force_performance_level", sensor, 0644, is_always_present,
     KFDSIM_SHOWS(performance_level)},
    {"power_dpm_state", sensor, 0644, is_always_present, KFDSIM_LINE("performance")},
    {"pp_num_states", board, 0444, has_power_states, KFDSIM_LINE("states: 1\n0 default")},
    {"pp_cur_state", sensor, 0444, has_power_states, KFDSIM_LINE(0)},
    {"pp_force_state", sensor, 0644, has_power_states, KFDSIM_LINE("")},
    {"pp_dpm_sclk", sensor, 0644, is_always_present, LEVELS(sclk_levels, card.sclk_mhz)},
    {"pp_dpm_mclk", sensor, 0644, is_always_present, LEVELS(mclk_levels, card.mclk_mhz)},
    {"pp_dpm_socclk", sensor, 0644, KFDSIM_IF(!card.socclk_levels.empty()),
     LEVELS(socclk_levels, 0)},
    {"pp_dpm_fclk", sensor, 0644, KFDSIM_IF(!card.fclk_levels.empty()), LEVELS(fclk_levels, 0)},
    {"pp_dpm_vclk", sensor, 0644, has_video_clocks,
     KFDSIM_TEXT(format_clock_levels({800, 1200}, 0))},
    {"pp_dpm_dclk", sensor, 0644, has_video_clocks,
     KFDSIM_TEXT(format_clock_levels({800, 1100}, 0))},
    {"pp_dpm_dcefclk", sensor, 0444,
     KFDSIM_IF(card.gc_version >= pack_ip_version(9) && card.pci_class == 0x030000),
     KFDSIM_TEXT(card.apu ? "" : format_clock_levels({417, 1200}, 0))},
    {"pp_sclk_od", sensor, 0644, has_percent_overdrive, KFDSIM_LINE(0)},
    {"pp_mclk_od", sensor, 0644, has_percent_overdrive, KFDSIM_LINE(0)},
    {"vcn_busy_percent", sensor, 0444,
     KFDSIM_IF(is_integrated(card) && has_video_clocks(card, driver)), KFDSIM_LINE(0)},
    {"pp_dpm_pcie", sensor, 0644,
     KFDSIM_IF(!has_partitions(card) && card.gc_version != pack_ip_version(9, 4, 2)),
     KFDSIM_TEXT(format_pcie_levels(card))},
    {"pp_power_profile_mode", sensor, 0644,
     KFDSIM_IF(!card.apu && !has_partitions(card) && card.gc_version != pack_ip_version(9, 4, 2)),
     KFDSIM_TEXT(format_power_profiles())},

    {"current_compute_partition", hardware, 0644, is_partitionable,
     KFDSIM_LINE(to_upper(EnumNameComputePartition(card.compute_partition))),
     key::compute_partition},
    {"available_compute_partition", driver, 0444, is_partitionable,
     KFDSIM_LINE(
         format_modes(get_partition_modes(machine, card).compute, fb::EnumNameComputePartition))},
    {"current_memory_partition", hardware, 0644, is_partitionable,
     KFDSIM_LINE(to_upper(EnumNameMemoryPartition(card.memory_partition))), key::memory_partition},
    {"available_memory_partition", driver, 0444,
     KFDSIM_IF(has_partitions(card) && driver.memory_partition_switch),
     KFDSIM_LINE(
         format_modes(get_partition_modes(machine, card).memory, fb::EnumNameMemoryPartition))},

    {"xgmi_device_id", identity, 0444, is_in_hive, KFDSIM_SHOWS(xgmi_device_id)},
    {"xgmi_physical_id", identity, 0444, is_in_hive, KFDSIM_SHOWS(xgmi_physical_id)},
    {"xgmi_error", sensor, 0444, is_in_hive, KFDSIM_LINE(0)},
    {"xgmi_num_hops", host, 0444, is_in_hive,
     KFDSIM_LINE(format_hive_row(card, machine, count_xgmi_hops))},
    {"xgmi_num_links", host, 0444, is_in_hive,
     KFDSIM_LINE(format_hive_row(card, machine, count_xgmi_links))},

    {"ras/features", board, 0444, has_ras,
     KFDSIM_TEXT(std::format("feature mask: {:#x}\n", get_ras_features(card)))},
    {"ras/gpu_vram_bad_pages", sensor, 0444, KFDSIM_IF(card.memory_ecc), KFDSIM_TEXT("")},
    {"ras/umc_err_count", sensor, 0444, KFDSIM_IF(card.memory_ecc),
     KFDSIM_TEXT(format_error_counts(card.ecc_uncorrectable, card.ecc_correctable))},
    {"ras/gfx_err_count", sensor, 0444, KFDSIM_IF(card.sram_ecc),
     KFDSIM_TEXT(format_error_counts(0, 0))},
    {"ras/sdma_err_count", sensor, 0444, KFDSIM_IF(card.sram_ecc),
     KFDSIM_TEXT(format_error_counts(0, 0))},
    {"ras/mmhub_err_count", sensor, 0444, KFDSIM_IF(card.sram_ecc),
     KFDSIM_TEXT(format_error_counts(0, 0))},
};

#undef LEVELS

}  // namespace

std::span<const Attribute> get_device_attributes() { return kDeviceAttributes; }

const Attribute* find_attribute(std::string_view name) {
  const auto table = name.starts_with("hwmon/") ? get_hwmon_attributes() : get_device_attributes();
  const auto found = std::ranges::find(table, name, &Attribute::name);
  return found == table.end() ? nullptr : &*found;
}

}  // namespace kfdsim
