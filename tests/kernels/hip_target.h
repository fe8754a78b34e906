// The machines and runtimes that HIP programs are tested on.
#pragma once

#include <filesystem>
#include <format>

#include "tests/support/support.h"

namespace kfdsim::test {

struct HipTarget {
  const char* machine;
  const char* gfx;
  bool rocm6;

  // Empty if it was not built.
  std::string find_built_program(std::string_view name) const {
    const std::string path =
        std::format("{}/tests/kernels/{}{}", KFDSIM_BINARY_DIR, name, rocm6 ? "_rocm6" : "");
    return std::filesystem::exists(path) ? path : "";
  }

  // The suite reads and writes its files in `directory`.
  ProcessResult run_suite(std::string_view scenarios, const std::string& directory = ".",
                          std::string_view options = "") const {
    return run_shell(std::format("cd {} && kfdsim run {} {} -- {} {}", directory, machine, options,
                                 find_built_program("hip_suite"), scenarios));
  }
};

inline std::ostream& operator<<(std::ostream& stream, const HipTarget& target) {
  return stream << target.gfx;
}

inline constexpr HipTarget kMi50{"mi50", "gfx906", false};
inline constexpr HipTarget kMi210{"mi210", "gfx90a", false}, kMi300x{"mi300x", "gfx942", true};
inline constexpr HipTarget kRx6900xt{"rx6900xt", "gfx1030", false},
    kRx7900xtx{"rx7900xtx", "gfx1100", true};
inline constexpr HipTarget kStrixHalo{"strix-halo", "gfx1151", true},
    kRx9070xt{"rx9070xt", "gfx1201", true};
inline constexpr HipTarget kCurrentTargets[] = {kMi210,     kMi300x,    kRx6900xt,
                                                kRx7900xtx, kStrixHalo, kRx9070xt};

}  // namespace kfdsim::test
