// Times every subcommand and run mode on 1, 8 and 80 MI300X, and compares the growth in time with
// the growth of the tree. Arguments select benchmarks by name prefix.
#include <cmath>
#include <filesystem>
#include <format>
#include <functional>
#include <print>

#include "bench/commands.h"
#include "common/text.h"
#include "tests/support/support.h"

namespace kfdsim::bench {
namespace {

// The margin above 1 allows for the largest tree exceeding the CPU caches.
constexpr double kGrowthGoal = 1.25;

struct SizedMachine {
  explicit SizedMachine(int count)
      : gpus(std::to_string(count)),
        tree(generate_tree(load_machine("mi300x", {{"num_gpus=" + gpus}}))) {
    time_subcommand("generate", {"-o", dir / "tree"});
    time_command({kKfdsim, "capture", "--root", dir / "tree", "-o", dir / "capture"});
  }

  double time_subcommand(const std::string& subcommand, const CommandLine& rest = {}) const {
    return time_command(CommandLine{kKfdsim, subcommand, "mi300x", "--gpus", gpus} + rest);
  }

  // Times `work` while the machine is mounted.
  double time_while_mounted(const std::function<double()>& work) const {
    time_subcommand("mount", {dir / "served"});
    const double elapsed = work();
    time_unmount();
    return elapsed;
  }
  double time_unmount() const { return time_command({kKfdsim, "unmount", dir / "served"}); }
  double remove_output(double elapsed) const {
    std::filesystem::remove_all(dir / "output");
    return elapsed;
  }

  std::string gpus;
  Tree tree;
  test::TempDir dir{"/dev/shm"};
};

struct Benchmark {
  std::string name;
  std::function<double(const SizedMachine&)> time;
  bool has_no_goal = false;
  std::string model = "mi300x";
};

std::vector<Benchmark> list_file_benchmarks() {
  return {
      {"library: load, generate",
       [](const SizedMachine& size) {
         return measure_seconds(
             [&] { generate_tree(load_machine("mi300x", {{"num_gpus=" + size.gpus}})); });
       }},
      {"show", [](const SizedMachine& size) { return size.time_subcommand("show"); }},
      {"show --svg",
       [](const SizedMachine& size) { return size.time_subcommand("show", {"--svg", "-"}); }},
      {"new",
       [](const SizedMachine& size) {
         return time_command({kKfdsim, "new", "--like", "mi300x", "--gpus", size.gpus});
       }},
      // More than eight MI300X exceed the render minors that ROCm accepts, so check exits with 1.
      {"check",
       [](const SizedMachine& size) {
         return time_command({kKfdsim, "check", "mi300x", "--gpus", size.gpus},
                             size.gpus == "80" ? 1 : 0);
       }},
      {"generate",
       [](const SizedMachine& size) {
         return size.remove_output(size.time_subcommand("generate", {"-o", size.dir / "output"}));
       }},
      {"generate's peer: cp -r",
       [](const SizedMachine& size) {
         return size.remove_output(
             time_command({"cp", "-r", size.dir / "tree", size.dir / "output"}));
       },
       true},
      {"capture",
       [](const SizedMachine& size) {
         return time_command({kKfdsim, "capture", "--root", size.dir / "tree"});
       }},
      {"capture's peer: tar",
       [](const SizedMachine& size) {
         return size.remove_output(
             time_command({"tar", "cf", size.dir / "output", size.dir / "tree"}));
       },
       true},
      {"import",
       [](const SizedMachine& size) {
         return time_command({kKfdsim, "import", size.dir / "capture"});
       }},
      {"diff",
       [](const SizedMachine& size) {
         return size.time_subcommand("diff", {size.dir / "capture"});
       }},
  };
}

std::vector<Benchmark> list_serving_benchmarks() {
  std::vector<Benchmark> rows = {
      {"mount, unmount",
       [](const SizedMachine& size) {
         const double start = size.time_subcommand("mount", {size.dir / "served"});
         return start + size.time_unmount();
       }},
      {"cdi, unmount",
       [](const SizedMachine& size) {
         const double start =
             size.time_subcommand("cdi", {"--state", size.dir / "served", "-o", size.dir / "spec"});
         return start + size.time_unmount();
       }},
      {"ctl set",
       [](const SizedMachine& size) {
         return size.time_while_mounted([&] {
           return time_command({kKfdsim, "ctl", "--at", size.dir / "served", "set", "power_w=99"});
         });
       }},
  };
  for (const std::string level : {"fuse", "bind", "preload"}) {
    rows.push_back({"run true, " + level, [=](const SizedMachine& size) {
                      return size.time_subcommand("run", {"--mode", level, "--", "true"});
                    }});
    rows.push_back({"run, walk, " + level, [=](const SizedMachine& size) {
                      return size.time_subcommand(
                          "run", CommandLine{"--mode", level, "--"} +
                                     make_reader_command(*size.tree.find(kTopologyPath)));
                    }});
  }
  // ROCm accepts at most eight MI300X. Its own start-up time is quadratic in the GPU count.
  rows.push_back({"run rocminfo, on as many MI210",
                  [](const SizedMachine& size) {
                    return time_command(
                        {kKfdsim, "run", "mi210", "--gpus", size.gpus, "--", "rocminfo"});
                  },
                  true, "mi210"});
  return rows;
}

// The minimum of up to 7 rounds, because noise only adds time.
double measure_best_milliseconds(const std::function<double()>& time) {
  double best = HUGE_VAL;
  for (int round = 0; round == 0 || (round < 7 && round * best < 1.5); ++round) {
    best = std::min(best, time());
    // A machine's files are removed after its command has ended, which would slow the next round.
    for (int waits = 0; waits < 6000 && !std::filesystem::is_empty(std::getenv("TMPDIR"));
         ++waits) {
      ::usleep(10'000);
    }
  }
  return best * 1e3;
}

double compute_tree_growth(const std::string& model) {
  const auto files = [&](const char* setting) {
    return static_cast<double>(count_files(generate_tree(load_machine(model, {{setting}}))));
  };
  return files("num_gpus=80") / files("num_gpus=8");
}

void run_benchmarks(const CommandLine& prefixes) {
  const SizedMachine sizes[] = {SizedMachine(1), SizedMachine(8), SizedMachine(80)};
  // On tmpfs, so that the preload mode does not measure the disk.
  const test::TempDir scratch("/dev/shm");
  ::setenv("TMPDIR", scratch.path().c_str(), 1);
  std::print(
      "Growth from 8 GPUs to 80 / the tree's; then ms for 1, 8 and 80 ({}, {} and {} files)\n",
      count_files(sizes[0].tree), count_files(sizes[1].tree), count_files(sizes[2].tree));
  const std::map<std::string, double> growth_by_model = {{"mi300x", compute_tree_growth("mi300x")},
                                                         {"mi210", compute_tree_growth("mi210")}};
  for (const std::vector<Benchmark>& rows : {list_file_benchmarks(), list_serving_benchmarks()}) {
    for (const Benchmark& row : rows) {
      const auto names_row = [&](const std::string& start) { return row.name.starts_with(start); };
      if (!prefixes.empty() && std::ranges::none_of(prefixes, names_row)) continue;
      std::vector<double> times;
      for (const SizedMachine& size : sizes)
        times.push_back(measure_best_milliseconds([&] { return row.time(size); }));
      const double growth = times[2] / times[1] / growth_by_model.at(row.model);
      const std::string detail = format_list(times, " ", "{:7.1f}");
      row.has_no_goal ? report_figure(row.name, growth, detail)
                      : report_goal(row.name, growth, Goal::at_most, kGrowthGoal, detail);
    }
  }
  for (const char* subcommand : {"list", "schema", "doctor"}) {
    std::print("{} takes {:.1f} ms\n", subcommand,
               measure_best_milliseconds([&] { return time_command({kKfdsim, subcommand}); }));
  }
}

}  // namespace
}  // namespace kfdsim::bench

int main(int argc, char** argv) {
  return kfdsim::bench::run_benchmark_main(argc, argv, kfdsim::bench::run_benchmarks);
}
