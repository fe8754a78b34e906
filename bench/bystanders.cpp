// The overhead of `run` for programs that use no GPU, after the machine has started.
#include <sched.h>

#include <format>

#include "bench/commands.h"
#include "tests/support/support.h"

namespace kfdsim::bench {
namespace {

struct Workload {
  const char* name;
  const char* command;
};

constexpr Workload kWorkloads[] = {
    {"compiling", "c++ -std=c++20 -fsyntax-only -include vector -x c++ /dev/null"},
    {"reading files", "grep -rc include $(yes /usr/include/linux | head -30)"},
    {"starting processes", "seq 100 | xargs -n 1 true"},
};

// The shell under `prefix` measures the time, which excludes the machine's start. Pinning to one
// core removes scheduler noise.
double time_workload(std::string_view prefix, const Workload& workload) {
  const test::ProcessResult result = test::run_shell(
      std::format("taskset -c {} {} bash -ec 'from=$EPOCHREALTIME; {} >/dev/null; echo "
                  "$((${{EPOCHREALTIME//[.,]}} - ${{from//[.,]}}))'",
                  ::sched_getcpu(), prefix, workload.command));
  if (result.status != 0) throw_error("{}", result.err);
  return std::stod(result.out) / 1e6;
}

// Medians vary by more than the 2% that is looked for.
Comparison compare_with_baseline(std::string_view prefix, const Workload& workload) {
  return compare_alternately(
      21, [&] { return time_workload(prefix, workload); },
      [&] { return time_workload("", workload); }, find_minimum);
}

void run_benchmarks(const CommandLine& /*arguments*/) {
  for (const Workload& workload : kWorkloads) {
    for (const char* level : {"fuse", "bind", "preload"}) {
      const Comparison times =
          compare_with_baseline(std::format("kfdsim run mi210 --mode {} --", level), workload);
      report_goal(std::format("{}, time / without, {}", workload.name, level),
                  times.ours / times.baseline, Goal::at_most, 1.02, format_milliseconds(times));
    }
  }
  // Since glibc 2.34 this library is empty, so it shows the least that preloading can cost.
  const Comparison floor = compare_with_baseline("env LD_PRELOAD=libdl.so.2", kWorkloads[2]);
  report_figure("starting processes, an empty library preloaded", floor.ours / floor.baseline,
                format_milliseconds(floor));
}

}  // namespace
}  // namespace kfdsim::bench

int main(int argc, char** argv) {
  return kfdsim::bench::run_benchmark_main(argc, argv, kfdsim::bench::run_benchmarks);
}
