// How fast HIP kernels run, each against the same computation as scalar, single-threaded C++.
// Arguments name the machines; by default, two CDNA and two RDNA GPUs.
#include <cmath>
#include <format>
#include <print>
#include <sstream>

#include "bench/report.h"
#include "tests/support/support.h"

namespace kfdsim::bench {
namespace {

struct Timing {
  std::string name, size;
  double native = 0, gpu = 0;
};

std::string run_timed_kernels(std::string_view settings, std::string_view machine,
                              std::string_view argument = "") {
  const test::ProcessResult result =
      test::run_shell(std::format("{} kfdsim run {} -- {}/bench/programs/timed_kernels {}",
                                  settings, machine, KFDSIM_BINARY_DIR, argument));
  if (result.status != 0) throw std::runtime_error(result.err);
  return result.out;
}

std::vector<Timing> time_kernels(std::string_view settings, std::string_view machine) {
  std::vector<Timing> timings;
  std::istringstream lines(run_timed_kernels(settings, machine));
  for (Timing each; lines >> each.name >> each.size >> each.native >> each.gpu;)
    timings.push_back(each);
  return timings;
}

double compute_geometric_mean(const std::vector<double>& values) {
  double logarithms = 0;
  for (const double value : values) logarithms += std::log(value);
  return std::exp(logarithms / values.size());
}

void measure_machine(std::string_view machine) {
  const std::vector<Timing> default_timings = time_kernels("", machine);
  // By default a HIP program spins while it waits, and on two cores that takes one of them.
  const std::vector<Timing> one = time_kernels("SLEEP_WHILE_WAITING=1 KFDSIM_THREADS=1", machine);
  const std::vector<Timing> two = time_kernels("SLEEP_WHILE_WAITING=1 KFDSIM_THREADS=2", machine);
  std::vector<double> ratios, speedups;
  std::print("{:24} {:>10} {:>10} {:>7} {:>11} {:>12}\n", machine, "native, ms", "GPU, ms", "ratio",
             "one thread", "two are x");
  for (size_t i = 0; i < default_timings.size(); ++i) {
    ratios.push_back(default_timings[i].gpu / default_timings[i].native);
    if (default_timings[i].size == "large") speedups.push_back(one[i].gpu / two[i].gpu);
    std::print("  {:16} {} {:10.3f} {:10.3f} {:7.1f} {:11.1f} {:12.2f}\n", default_timings[i].name,
               default_timings[i].size, 1e3 * default_timings[i].native,
               1e3 * default_timings[i].gpu, ratios.back(), one[i].gpu / one[i].native,
               one[i].gpu / two[i].gpu);
  }
  const Timing& worst = default_timings[std::ranges::max_element(ratios) - ratios.begin()];
  report_goal(std::format("{}: kernels / scalar C++, geometric mean", machine),
              compute_geometric_mean(ratios), Goal::at_most, 8);
  report_goal(std::format("{}: the slowest of them", machine), worst.gpu / worst.native,
              Goal::at_most, 20, worst.name + ", " + worst.size);
  report_goal(std::format("{}: two threads / one, large kernels", machine),
              compute_geometric_mean(speedups), Goal::at_least, 1.7);
  double mib = 0;
  int workgroups = 0;
  std::istringstream(run_timed_kernels("", machine, "memory")) >> mib >> workgroups;
  report_goal(std::format("{}: MiB with the GPU full of waves", machine), mib, Goal::at_most, 256,
              std::format("{} workgroups", workgroups));
}

}  // namespace
}  // namespace kfdsim::bench

int main(int argc, char** argv) try {
  std::vector<std::string_view> machines(argv + 1, argv + argc);
  if (machines.empty()) machines = {"mi210", "mi300x", "rx7900xtx", "rx9070xt"};
  for (const std::string_view machine : machines) kfdsim::bench::measure_machine(machine);
  return kfdsim::bench::get_exit_status();
} catch (const std::exception& error) {
  std::print(stderr, "{}", error.what());
  return 1;
}
