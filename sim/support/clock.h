// The clocks that ioctls and packets report.
#pragma once

#include <cstdint>
#include <ctime>

namespace kfdsim::sim {

inline constexpr uint64_t kNanosecondsPerSecond = 1'000'000'000;
inline constexpr uint64_t kGpuClockHz = 100'000'000;

inline uint64_t read_clock_ns(clockid_t clock = CLOCK_MONOTONIC) {
  timespec now{};
  ::clock_gettime(clock, &now);
  return now.tv_sec * kNanosecondsPerSecond + now.tv_nsec;
}

inline uint64_t read_system_clock_ns() { return read_clock_ns(CLOCK_BOOTTIME); }
inline uint64_t read_gpu_clock_ticks() {
  return read_system_clock_ns() / (kNanosecondsPerSecond / kGpuClockHz);
}

}  // namespace kfdsim::sim
