// What CDI adds to a container's start. Needs root, podman and runc.
#include <format>
#include <print>
#include <sstream>

#include "bench/report.h"
#include "tests/support/sandbox.h"

int main() {
  using namespace kfdsim;
  const std::string output = test::run_sandboxed_script(R"sh(
    . $SOURCE/tests/launcher/containers.sh
    kfdsim cdi mi300x --gpus 8 --state /run/gpus -o /run/cdi/gpus.json
    TIMEFORMAT=%R
    for round in $(seq 41); do
      time run_container --device kfdsim.dev/gpu=all -- test -e /sys/class/kfd || echo failed
      time run_container -- test -e /sys/class/net
    done)sh")
                                 .out;
  std::vector<double> with, without;
  std::istringstream times(output);
  for (double ours = 0, plain = 0; times >> ours >> plain;) {
    with.push_back(ours);
    without.push_back(plain);
  }
  if (!times.eof() || with.empty()) {
    std::print(stderr, "the containers did not run:\n{}", output);
    return 1;
  }
  const double ours = bench::compute_median(with), plain = bench::compute_median(without);
  bench::report_goal("container start with CDI, time against without", ours / plain,
                     bench::Goal::at_most, 1.1,
                     std::format("{:.0f} ms, {:.0f} ms", ours * 1e3, plain * 1e3));
  return bench::get_exit_status();
}
