// diff and import of a 64-node tree, against `diff -r` of the same directories, and how import
// scales with the size of a paste.
#include <format>

#include "bench/commands.h"
#include "tests/support/support.h"

namespace kfdsim::bench {
namespace {

void measure_machine(const std::string& label, const std::string& machine) {
  const test::TempDir dir("/dev/shm");
  const auto generated = test::run_shell(std::format(
      "cd {}; kfdsim generate {} -o m && cp -r m/sys/class/kfd/kfd/topology a && cp -r a b",
      dir.path(), machine));
  if (generated.status != 0) throw_error("{}", generated.err);
  const auto compare_with_diff = [&](const CommandLine& command, double goal) {
    const Comparison times = compare_commands(7, command, {"diff", "-r", dir / "a", dir / "b"});
    report_goal(std::format("{}, time / diff -r, {}", command[1], label),
                times.ours / times.baseline, Goal::at_most, goal, format_milliseconds(times));
  };
  compare_with_diff({kKfdsim, "diff", dir / "a", dir / "b"}, 1);
  compare_with_diff({kKfdsim, "import", dir / "a"}, 2);
}

// rocminfo's output for 12 GPUs is larger than the largest real paste (53 KB). Ten copies of it are
// one machine, so the second row also multiplies the nodes.
void measure_paste_scaling() {
  const test::TempDir dir("/dev/shm");
  const auto generated = test::run_shell(std::format(
      "set -e; cd {}; for n in 8 12 80; do kfdsim run mi210 --gpus $n -- rocminfo > $n.txt; done\n"
      "for _ in $(seq 10); do cat 12.txt; done > repeated.txt",
      dir.path()));
  if (generated.status != 0) throw_error("{}", generated.err);
  for (const auto& [label, large, small] :
       {std::tuple{"a paste 10 times", "repeated.txt", "12.txt"},
        {"10 times the GPUs", "80.txt", "8.txt"}}) {
    const Comparison times =
        compare_commands(7, {kKfdsim, "import", dir / large}, {kKfdsim, "import", dir / small});
    report_goal(std::format("import rocminfo, time ratio, {}", label), times.ours / times.baseline,
                Goal::at_most, 12, format_milliseconds(times));
  }
}

void run_benchmarks(const CommandLine& /*arguments*/) {
  measure_machine("64 partitions", "mi300x --gpus 8 --partition cpx");
  measure_machine("64 cards", "rx7900xtx --gpus 64");
  measure_paste_scaling();
}

}  // namespace
}  // namespace kfdsim::bench

int main(int argc, char** argv) {
  return kfdsim::bench::run_benchmark_main(argc, argv, kfdsim::bench::run_benchmarks);
}
