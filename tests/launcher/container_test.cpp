#include <format>

#include "tests/kernels/hip_target.h"
#include "tests/support/sandbox.h"

namespace kfdsim::test {
namespace {

// $count_script prints the number of GPUs that rocminfo finds, and then the number that HIP finds.
const SessionOptions kWithPodman = {.setup = R"sh(. $SOURCE/tests/launcher/containers.sh
  count_script='rocminfo | grep -c "Device Type: *GPU"; /build/tests/clients/hip_devices | grep -c gfx90a'
  )sh"};
const SessionOptions kWithCdi = {
    .setup =
        kWithPodman.setup + "kfdsim cdi mi210 --gpus 4 --state /run/gpus -o /run/cdi/gpus.json"};

class Container : public testing::Test {
  void SetUp() override {
    KFDSIM_REQUIRE(find_fuse_device_as_root());
    KFDSIM_REQUIRE(find_program("podman"));
    KFDSIM_REQUIRE(find_program("runc"));
    KFDSIM_REQUIRE(find_program("rocminfo"));
    KFDSIM_REQUIRE(find_client("hip_devices"));
  }
};

TEST_F(Container, CdiGivesAllGpusOrSomeWithoutPrivileges) {
  expect_session(R"sh(
    $ run_container --device kfdsim.dev/gpu=all -- sh -c "$count_script; ls /sys/class/net" | xargs
    4 4 lo
    $ run_container --device kfdsim.dev/gpu=1 --device kfdsim.dev/gpu=3 --user 1000 --cap-drop all \
    >   --read-only -- sh -c "$count_script; echo /dev/dri/render*" | xargs
    2 2 /dev/dri/renderD129 /dev/dri/renderD131
    $ run_container -- test ! -e /sys/class/kfd -a ! -e /dev/kfd)sh",
                 kWithCdi);
}

TEST_F(Container, HipKernelsRunThroughCdi) {
  KFDSIM_REQUIRE(kMi210.find_built_program("hip_suite"));
  expect_session(R"sh(
    $ run_container --device kfdsim.dev/gpu=2 --cap-drop all -- /build/tests/kernels/hip_suite memset atomics
    memset ok
    atomics ok)sh",
                 kWithCdi);
}

TEST_F(Container, SeesLiveChangesButCannotMakeThem) {
  expect_session(R"sh(
    $ mkdir pipes; mkfifo pipes/{started,changed}
    $ run_container --device kfdsim.dev/gpu=0 -v $PWD/pipes:/pipes -- sh -c "echo > /pipes/started
    >   read _ < /pipes/changed; cat $CARD/gpu_busy_percent
    >   echo low > $CARD/power_dpm_force_performance_level || echo sysfs write failed
    >   echo low > /dev/.kfdsim/machine.bin || echo state write failed
    >   kfdsim ctl --at /dev/.kfdsim/view ping || echo ctl failed" > output 2> /dev/null &
    $ read -r < pipes/started; kfdsim ctl --at /run/gpus set gpu_busy_percent=55
    $ echo > pipes/changed; wait; cat output
    55
    sysfs write failed
    state write failed
    ctl failed)sh",
                 kWithCdi);
}

TEST_F(Container, AKilledServerIsRestartedAndUnmountLeavesNothing) {
  expect_session(R"sh(
    $ kill_server() { kill -9 $(grep -l '^kfdsim$' /proc/[0-9]*/comm | cut -d/ -f3); wait_until has_no_server; }
    $ list_leftovers() { wait_until has_no_server; find /run/gpus /run/cdi -mindepth 1; ! grep kfdsim /proc/mounts; }
    $ start_mi100() { kfdsim cdi mi100 --state /run/gpus -o /run/cdi/gpus.json; }
    $ kfdsim ctl --at /run/gpus set gpu_busy_percent=8 && kill_server
    $ run_container --device kfdsim.dev/gpu=2 -- cat $CARD/gpu_busy_percent
    8
    $ start_mi100
    kfdsim: /run/gpus is in use; 'kfdsim unmount /run/gpus' stops its machine
    [2]
    $ kill_server && start_mi100 && kfdsim unmount /run/gpus && list_leftovers
    $ start_mi100 && kill_server && kfdsim unmount /run/gpus && list_leftovers
    $ kfdsim cdi mi100 --state /run/gpus -o /proc/spec.json 2> /dev/null
    [2]
    $ list_leftovers)sh",
                 kWithCdi);
}

TEST_F(Container, AMuslImageStillWorksAndSeesTheTree) {
  KFDSIM_REQUIRE(find_program("musl-gcc"));
  expect_session(R"sh(
    $ export ROOT=/var/lib/musl; mkdir -p $ROOT/{etc,lib}; cp -L /lib/ld-musl-*.so.1 $ROOT/lib
    $ musl-gcc -x c -o $ROOT/show - <<'END'
    > #include <stdio.h>
    > int main(int argc, char** argv) {
    >   char line[99];
    >   return fputs(fgets(line, sizeof line, fopen(argv[1], "r")), stdout) < 0;
    > }
    > END
    $ run_container --device kfdsim.dev/gpu=all -- /show $CARD/device
    0x740f)sh",
                 kWithCdi);
}

TEST_F(Container, RunWorksWithNoCapabilitiesAndNoUserNamespaces) {
  expect_session(R"sh(
    $ echo '{"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{"action": "SCMP_ACT_ERRNO",
    >   "names": ["unshare", "setns", "mount"]}]}' > seccomp.json
    $ run_restricted() { run_container --user 1000 --cap-drop all --security-opt seccomp=seccomp.json -- "$@"; }
    $ run_restricted unshare -U true
    unshare: unshare failed: Operation not permitted
    [1]
    $ run_restricted kfdsim run mi210 --gpus 2 -- sh -c "$count_script" 2> errors | xargs; cat errors
    2 2
    kfdsim: no mount namespace is available (Operation not permitted), so the preload level is used: static and Go programs see no GPUs, and sysfs writes do nothing
    $ run_restricted kfdsim run mi210 -- python3 -c 'import os; os.wait()' 2>&1 | tail -1
    ChildProcessError: [Errno 10] No child processes)sh",
                 kWithPodman);
}

TEST_F(Container, RunWorksInADefaultContainer) {
  expect_session(R"sh(
    $ run_container -- kfdsim run mi210 -- sh -c "$count_script" 2> errors
    1
    1
    $ sed 's/^kfdsim: .* level is used.*/fallback/' errors
    fallback)sh",
                 kWithPodman);
}

TEST_F(Container, TheChartIsValidAndItsCommandMakesAGpuNode) {
  KFDSIM_REQUIRE(find_conda_environment("kubernetes"));
  expect_session(R"sh(
    $ . $SOURCE/tests/launcher/cluster.sh
    daemonsets: gpus-big gpus-mixed
    a misspelt pool is refused
    the plugin finds: 2 cards, /dev/kfd
    a pod with one GPU finds: 1 1
    a pod without finds: 0
    the two nodes' ids differ
    the node is as it was)sh",
                 {.setup = std::format("{}PATH=$PATH:{}/bin", kWithPodman.setup,
                                       find_conda_environment("kubernetes"))});
}

}  // namespace
}  // namespace kfdsim::test
