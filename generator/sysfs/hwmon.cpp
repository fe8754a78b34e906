// The hwmon files, present by the rules of hwmon_attributes_visible.

#include "generator/sysfs/attributes.h"

namespace kfdsim {
namespace {

using enum DiffCategory;

constexpr int kMilli = 1000;
constexpr int kMicro = 1'000'000;
constexpr int kEmergencyMarginC = 5;
constexpr int kAbsoluteZero = -273150;

bool has_edge(const Card& card, const Driver& /*driver*/) { return !has_partitions(card); }
bool has_edge_limits(const Card& card, const Driver& driver) {
  return has_edge(card, driver) && !card.apu;
}
bool has_die_sensors(const Card& card, const Driver& /*driver*/) {
  return !is_integrated(card) && card.gc_version >= pack_ip_version(9);
}
bool has_fan(const Card& card, const Driver& /*driver*/) { return card.fan_max_rpm != 0; }
// gfx12's firmware does not allow manual fan control.
bool has_fan_mode(const Card& card, const Driver& /*driver*/) {
  return card.fan_max_rpm != 0 && card.gc_version < pack_ip_version(12);
}
bool has_power_cap(const Card& card, const Driver& /*driver*/) {
  return card.power_cap_default_w != 0 && card.gc_version >= pack_ip_version(7);
}
bool has_voltage(const Card& card, const Driver& /*driver*/) {
  return !has_partitions(card) && card.gc_version > pack_ip_version(7);
}
bool has_northbridge(const Card& card, const Driver& /*driver*/) { return is_integrated(card); }
bool has_memory_clock(const Card& card, const Driver& /*driver*/) { return !is_integrated(card); }

#define EMERGENCY(field) KFDSIM_LINE((int64_t{card.field} + kEmergencyMarginC) * kMilli)

constexpr Attribute kHwmonAttributes[] = {
    {"hwmon/name", hardware, 0444, is_always_present, KFDSIM_LINE("amdgpu")},

    {"hwmon/temp1_label", hardware, 0444, has_edge, KFDSIM_LINE("edge")},
    {"hwmon/temp1_input", sensor, 0444, has_edge, KFDSIM_SCALES(temp_edge_c, kMilli)},
    {"hwmon/temp1_crit", board, 0444, has_edge_limits, KFDSIM_SCALES(temp_edge_crit_c, kMilli)},
    {"hwmon/temp1_crit_hyst", board, 0444, has_edge_limits, KFDSIM_LINE(kAbsoluteZero)},
    {"hwmon/temp1_emergency", board, 0444,
     KFDSIM_IF(has_edge(card, driver) && has_die_sensors(card, driver)),
     EMERGENCY(temp_edge_crit_c)},
    {"hwmon/temp2_label", hardware, 0444, has_die_sensors, KFDSIM_LINE("junction")},
    {"hwmon/temp2_input", sensor, 0444, has_die_sensors, KFDSIM_SCALES(temp_junction_c, kMilli)},
    {"hwmon/temp2_crit", board, 0444, has_die_sensors, KFDSIM_SCALES(temp_junction_crit_c, kMilli)},
    {"hwmon/temp2_crit_hyst", board, 0444, has_die_sensors, KFDSIM_LINE(kAbsoluteZero)},
    {"hwmon/temp2_emergency", board, 0444, has_die_sensors, EMERGENCY(temp_junction_crit_c)},
    {"hwmon/temp3_label", hardware, 0444, has_die_sensors, KFDSIM_LINE("mem")},
    {"hwmon/temp3_input", sensor, 0444, has_die_sensors, KFDSIM_SCALES(temp_memory_c, kMilli)},
    {"hwmon/temp3_crit", board, 0444, has_die_sensors, KFDSIM_SCALES(temp_memory_crit_c, kMilli)},
    {"hwmon/temp3_crit_hyst", board, 0444, has_die_sensors, KFDSIM_LINE(kAbsoluteZero)},
    {"hwmon/temp3_emergency", board, 0444, has_die_sensors, EMERGENCY(temp_memory_crit_c)},

    {"hwmon/fan1_input", sensor, 0444, has_fan, KFDSIM_SHOWS(fan_rpm)},
    {"hwmon/fan1_target", sensor, 0644, has_fan, KFDSIM_LINE(card.fan_rpm)},
    {"hwmon/fan1_min", board, 0444, has_fan, KFDSIM_LINE(0)},
    {"hwmon/fan1_max", board, 0444, has_fan, KFDSIM_SHOWS(fan_max_rpm)},
    {"hwmon/fan1_enable", sensor, 0644, has_fan_mode, KFDSIM_LINE(0)},
    {"hwmon/pwm1", sensor, 0644, has_fan,
     KFDSIM_LINE(std::min(255U, card.fan_rpm * 255 / card.fan_max_rpm))},
    {"hwmon/pwm1_enable", sensor, 0644, has_fan_mode, KFDSIM_SHOWS(fan_control_mode)},
    {"hwmon/pwm1_min", board, 0444, has_fan, KFDSIM_LINE(0)},
    {"hwmon/pwm1_max", board, 0444, has_fan, KFDSIM_LINE(255)},

    {"hwmon/power1_label", hardware, 0444, is_always_present, KFDSIM_LINE("PPT")},
    {"hwmon/power1_average", sensor, 0444,
     KFDSIM_IF(!has_partitions(card) && card.gc_version >= pack_ip_version(7)),
     KFDSIM_SCALES(power_w, kMicro)},
    {"hwmon/power1_input", sensor, 0444, KFDSIM_IF(has_partitions(card) || card.apu),
     KFDSIM_SCALES(power_w, kMicro)},
    {"hwmon/power1_cap", board, 0644, has_power_cap, KFDSIM_SCALES(power_cap_w, kMicro)},
    {"hwmon/power1_cap_default", board, 0444, has_power_cap,
     KFDSIM_SCALES(power_cap_default_w, kMicro)},
    {"hwmon/power1_cap_min", board, 0444, has_power_cap, KFDSIM_SCALES(power_cap_min_w, kMicro)},
    {"hwmon/power1_cap_max", board, 0444, has_power_cap, KFDSIM_SCALES(power_cap_max_w, kMicro)},

    {"hwmon/in0_label", hardware, 0444, has_voltage, KFDSIM_LINE("vddgfx")},
    {"hwmon/in0_input", sensor, 0444, has_voltage, KFDSIM_SHOWS(voltage_gfx_mv)},
    {"hwmon/in1_label", hardware, 0444, has_northbridge, KFDSIM_LINE("vddnb")},
    {"hwmon/in1_input", sensor, 0444, has_northbridge, KFDSIM_LINE(card.voltage_gfx_mv)},
    {"hwmon/freq1_label", hardware, 0444, is_always_present, KFDSIM_LINE("sclk")},
    {"hwmon/freq1_input", sensor, 0444, is_always_present, KFDSIM_SCALES(sclk_mhz, kMicro)},
    {"hwmon/freq2_label", hardware, 0444, has_memory_clock, KFDSIM_LINE("mclk")},
    {"hwmon/freq2_input", sensor, 0444, has_memory_clock, KFDSIM_SCALES(mclk_mhz, kMicro)},
};

#undef EMERGENCY

}  // namespace

std::span<const Attribute> get_hwmon_attributes() { return kHwmonAttributes; }

}  // namespace kfdsim
