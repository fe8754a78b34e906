// The values of power_dpm_force_performance_level, for config validation and for sysfs writes.
#pragma once

#include <cstdint>
#include <string_view>

namespace kfdsim {

// Which of its DPM levels a clock is forced to.
enum class ForcedClock : uint8_t { none, lowest, highest };

struct PerformanceLevel {
  std::string_view name;
  ForcedClock sclk = ForcedClock::none;
  ForcedClock mclk = ForcedClock::none;
};

inline constexpr std::string_view kDefaultPerformanceLevel = "auto";
// Writing this name to sysfs restores kDefaultPerformanceLevel.
inline constexpr std::string_view kProfileExitLevel = "profile_exit";

inline constexpr PerformanceLevel kPerformanceLevels[] = {
    {kDefaultPerformanceLevel},
    {"low", ForcedClock::lowest, ForcedClock::lowest},
    {"high", ForcedClock::highest, ForcedClock::highest},
    {"manual"},
    {"profile_standard"},
    {"profile_peak", ForcedClock::highest, ForcedClock::highest},
    {kProfileExitLevel},
    {"profile_min_sclk", ForcedClock::lowest, ForcedClock::none},
    {"profile_min_mclk", ForcedClock::none, ForcedClock::lowest},
    {"perf_determinism"}};

}  // namespace kfdsim
