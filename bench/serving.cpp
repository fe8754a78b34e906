// How fast a machine starts and its files read, against umockdev, bubblewrap and real sysfs.
#include <format>
#include <print>
#include <sstream>

#include "bench/commands.h"
#include "common/text.h"
#include "tests/support/support.h"

namespace kfdsim::bench {
namespace {

double time_file_reads(const CommandLine& files) {
  return measure_seconds([&] { std::ranges::for_each(files, read_file_with_stdio); }) /
         static_cast<double>(files.size());
}

// Runs inside a machine. Prints the seconds a file of its first pass, of later ones, and of real
// sysfs.
void print_read_costs() {
  CommandLine ours;
  const double first = measure_seconds([&] { ours = read_tree(kTopology); });
  const CommandLine real = read_tree("/sys/devices/system/cpu");
  const auto [later, sysfs] = compare_alternately(
      9, [&] { return time_file_reads(ours); }, [&] { return time_file_reads(real); });
  std::print("{} {} {}\n", first / static_cast<double>(ours.size()), later, sysfs);
}

struct ReadCosts {
  std::vector<double> first, later, sysfs;

  void add_run(std::string_view options) {
    const test::ProcessResult result = test::run_shell(std::format(
        "kfdsim run mi300x {} --mode fuse -- {} costs", options, get_executable_path()));
    if (result.status != 0) throw_error("{}", result.err);
    std::istringstream(result.out) >> first.emplace_back() >> later.emplace_back() >>
        sysfs.emplace_back();
  }
};

void measure_reads() {
  ReadCosts one, eight, partitioned;
  for (int round = 0; round < 5; ++round) {
    one.add_run("");
    eight.add_run("--gpus 8");
    partitioned.add_run("--gpus 8 --partition cpx");
  }
  const auto report_ratio = [](const char* name, const auto& ours, const auto& baseline) {
    report_goal(name, compute_median(ours) / compute_median(baseline), Goal::at_most, 1,
                std::format("{:.1f} us against {:.1f} us", compute_median(ours) * 1e6,
                            compute_median(baseline) * 1e6));
  };
  report_ratio("later reads, time a file / real sysfs", eight.later, eight.sysfs);
  report_ratio("first reads, 64 partitions / one GPU", partitioned.first, one.first);
  report_ratio("later reads, 64 partitions / one GPU", partitioned.later, one.later);
}

// The same files in umockdev's record format. Its parser is quadratic in a record's length, so it
// is given a short one for each node.
CommandLine make_umockdev_command(const Tree& topology, const test::TempDir& directory) {
  std::map<std::string, std::string> records;
  topology.visit_entries([&](const std::string& path, const Tree& entry) {
    if (!entry.is_file()) return;
    const size_t cut = path.starts_with("nodes/") ? path.find('/', path.find('/') + 1) + 1 : 0;
    std::string& record = records[path.substr(0, cut)];
    record += std::format("A: {}=", path.substr(cut));
    for (const char letter : entry.content)
      record += letter == '\n' ? "\\n" : std::string(1, letter);
    record += '\n';
  });
  CommandLine command = {"umockdev-run"};
  for (const auto& [node_path, attributes] : records) {
    std::string device = kTopology.substr(std::string_view("/sys").size()) + "/" + node_path;
    device.pop_back();
    const std::string record = std::format("P: {}\nE: SUBSYSTEM=kfd\n{}", device, attributes);
    command.insert(command.end(), {"-d", directory.write(std::to_string(command.size()), record)});
  }
  return command;
}

void measure_first_read() {
  const Tree topology =
      *generate_tree(load_machine("mi300x", {{"num_gpus=8"}})).find(kTopologyPath);
  const test::TempDir directory;
  for (const bool walks : {false, true}) {
    const CommandLine client = CommandLine{"--"} + make_reader_command(topology, walks);
    const Comparison times =
        compare_commands(5, CommandLine{kKfdsim, "run", "mi300x", "--gpus", "8"} + client,
                         make_umockdev_command(topology, directory) + client);
    report_goal(std::format("start and first {}, speed / umockdev", walks ? "walk" : "read"),
                times.baseline / times.ours, Goal::at_least, 5, format_milliseconds(times));
  }
}

void measure_memory() {
  const test::TempDir directory;
  const test::ProcessResult result = test::run_shell(std::format(R"(
    kfdsim mount mi300x --gpus 8 {0} --foreground & server=$!
    until [ -e {0}/sys ] || ! kill -0 $server; do sleep 0.01; done
    find {0}/{1} -type f -exec cat {{}} + >/dev/null
    grep VmHWM /proc/$server/status; kill $server; wait)",
                                                                 directory.path(), kTopologyPath));
  const auto kib = static_cast<double>(parse_number(split_tokens(result.out).at(1)).value());
  report_goal("server's peak resident memory, MiB", kib / 1024, Goal::at_most, 64);
}

void measure_start() {
  const Comparison times = compare_commands(101, {kKfdsim, "run", "mi300x", "--", "true"},
                                            {"bwrap", "--dev-bind", "/", "/", "true"});
  report_goal("run mi300x -- true, time / bwrap", times.ours / times.baseline, Goal::at_most, 5,
              format_milliseconds(times));
}

void run_benchmarks(const CommandLine& arguments) {
  if (arguments == CommandLine{"costs"}) return print_read_costs();
  measure_start();
  measure_first_read();
  measure_reads();
  measure_memory();
}

}  // namespace
}  // namespace kfdsim::bench

int main(int argc, char** argv) {
  return kfdsim::bench::run_benchmark_main(argc, argv, kfdsim::bench::run_benchmarks);
}
