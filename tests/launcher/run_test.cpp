#include <format>

#include "tests/support/sandbox.h"

namespace kfdsim::test {
namespace {

using Launch = WithFuse;

class EveryMode : public WithFuse, public testing::WithParamInterface<const char*> {
 protected:
  static SessionOptions make_options() {
    return {.setup = std::format(
                R"(export MODE={}; run_mi210() {{ kfdsim run mi210 --mode $MODE -- "$@"; }})",
                GetParam())};
  }
};
INSTANTIATE_TEST_SUITE_P(Modes, EveryMode, testing::Values("fuse", "bind", "preload"),
                         [](const auto& mode) { return mode.param; });

TEST_P(EveryMode, TheCommandKeepsItsProcessState) {
  expect_session(R"sh(
    $ run_mi210 sh -c 'exit 7'
    [7]
    $ { run_mi210 sh -c 'kill -TERM $$'; } 2>&-
    [143]
    $ run_mi210 no-such-program
    kfdsim: cannot run no-such-program: No such file or directory
    [127]
    $ run_mi210 /etc/passwd 2> /dev/null
    [126]
    $ echo input | run_mi210 cat
    input
    $ run_mi210 printf '%s|%s|%s|%s\n' '[1,2]' '' '$x' --gpus
    [1,2]||$x|--gpus
    $ kfdsim run mi210 --mode $MODE -- sh -c 'echo $$ > pid' & wait; [ $! = $(cat pid) ]
    $ state='umask; pwd; ls /proc/self/fd; grep -E "^Sig(Blk|Ign)" /proc/self/status; id'
    $ sh -c "$state" > outside; run_mi210 sh -c "$state" | diff outside -
    $ run_mi210 python3 -c 'import os; os.wait()' 2>&1 | tail -1
    ChildProcessError: [Errno 10] No child processes
    $ script -qc "kfdsim run mi210 --mode $MODE -- python3 -c \
    >   'import os; print(os.isatty(os.open(\"/dev/tty\", 0)), os.isatty(os.openpty()[1]))'" \
    >   /dev/null | tr -d '\r'
    True True
    $ LD_PRELOAD=libm.so.6 run_mi210 sh -c 'echo ${LD_PRELOAD%%:*}'
    libm.so.6)sh",
                 make_options());
}

TEST_P(EveryMode, TheHostsOwnEntriesStayVisible) {
  expect_session(R"sh(
    $ list='ls /sys/class /sys/class/net/ /sys/module /sys/devices /sys/dev/char /sys/bus/pci/devices /dev
    >       cat /sys/class/net/lo/mtu /sys/devices/system/cpu/online; realpath /sys/dev/char/1:3'
    $ ! diff <(sh -c "$list") <(run_mi210 sh -c "$list") | grep '^<'
    $ mount -t tmpfs tmpfs /dev/shm; run_mi210 sh -c 'echo shared > /dev/shm/file'; cat /dev/shm/file
    shared)sh",
                 make_options());
}

TEST_P(EveryMode, TheMachineLastsUntilABackgroundChildExits) {
  expect_session(R"sh(
    $ mkfifo go done
    $ run_mi210 sh -c '(read _ < go; kfdsim ctl set gpu_busy_percent=9; cat $CARD/gpu_busy_percent > done) &'
    $ sleep 0.4; echo > go; cat done
    9
    $ wait_until has_no_server && ls -A $TMPDIR)sh",
                 make_options());
}

TEST_P(EveryMode, AnOrdinaryUserKeepsTheirIdAndGetsTheGpu) {
  KFDSIM_REQUIRE(find_fuse_device_as_root());
  KFDSIM_REQUIRE(find_program("rocminfo"));
  expect_session(R"sh(
    $ install_for_all_users; allow_fuse_for_all_users
    $ run_unprivileged() { run_as_nobody kfdsim run mi210 --mode $MODE -- bash -ec "$1"; }
    $ run_unprivileged 'id -u; grep CapEff /proc/self/status | xargs'
    65534
    CapEff: 0000000000000000
    $ run_unprivileged count_gpus
    1
    $ run_unprivileged 'echo > /dev/null; python3 -c "import os; os.openpty()"'
    $ run_unprivileged 'kfdsim ctl unplug 0; ! ls /dev/dri 2>&- | grep render'
    $ wait_until has_no_server)sh",
                 make_options());
}

TEST_P(EveryMode, AHundredKillsAtRandomTimesLeaveNothing) {
  expect_session(R"sh(
    $ mount -t tmpfs tmpfs /dev/shm; mount -t tmpfs tmpfs $TMPDIR
    $ take_snapshot() { cat /proc/mounts; ls -A $TMPDIR /dev /dev/shm /sys/class; }
    $ take_snapshot > before; set -m; RANDOM=1
    $ for round in $(seq 100); do
    >   kfdsim run rx6900xt --mode $MODE -- sleep 100 &
    >   sleep $(printf 0.%04d $((RANDOM % (round * 6)))); kill -9 -- -$!; wait $!
    > done 2> /dev/null
    [137]
    $ wait_until has_no_server && take_snapshot | diff before -)sh",
                 make_options());
}

TEST_P(EveryMode, ATraceWithNoSpaceFailsBeforeTheCommandRuns) {
  expect_session(R"sh(
    $ mkdir disk; mount -t tmpfs -o size=4k tmpfs disk; echo > disk/filler
    $ kfdsim run mi210 --mode $MODE --trace disk/log -- echo ran
    kfdsim: cannot write the trace to disk/log: No space left on device
    [125]
    $ kfdsim run mi210 --mode $MODE --trace /dev/full -- echo ran
    kfdsim: cannot write the trace to /dev/full: No space left on device
    [125])sh",
                 make_options());
}

// busybox is static, so only the FUSE server traces it. bash is traced by the library too.
TEST_F(Launch, ATraceThatFillsTheDiskIsReportedOnce) {
  KFDSIM_REQUIRE(find_program("busybox"));
  expect_session(R"sh(
    $ mkdir disk; mount -t tmpfs -o size=64k tmpfs disk
    $ fill_trace() {
    >   kfdsim run mi210 --trace disk/log -- "$@" -c 'for i in $(seq 2000); do : < $CARD/vendor; done' 2>&1 |
    >     sed "s,$PWD/,,"
    > }
    $ fill_trace busybox sh
    kfdsim: cannot write the trace file disk/log: ENOSPC; it will be incomplete
    $ fill_trace bash
    kfdsim: cannot write the trace file disk/log: ENOSPC; it will be incomplete)sh");
}

TEST_F(Launch, AStaticProgramReadsTheTree) {
  KFDSIM_REQUIRE(find_program("busybox"));
  for (const char* arguments : {"mi300x --mode fuse", "mi300x --mode bind"}) {
    expect_session(R"sh(
    $ busybox grep -h gfx_target $NODES/*/properties | tail -1
    gfx_target_version 90402
    $ busybox cat $CARD/device /sys/class/net/lo/type
    0x74a1
    772)sh",
                   {arguments});
  }
}

TEST_F(Launch, HiddenGpusListAndOpenButDoNotRead) {
  expect_session(R"sh(
    $ unset LD_PRELOAD; hidden=$(ls -dv $NODES/* | tail -1)
    $ head -c0 $hidden/properties && print_error "cat $hidden/properties"
    Operation not permitted
    $ echo /dev/dri/render*
    /dev/dri/renderD128)sh",
                 {"mi210 --gpus 2 --visible 0"});
}

TEST_F(Launch, TheHostsAmdGpusAreHidden) {
  KFDSIM_REQUIRE(find_program("rocminfo"));
  expect_session(R"sh(
    $ run_in_each_mode() { for mode in fuse bind preload; do kfdsim run mi210 --mode $mode -- bash -c "$1"; done; }
    $ run_in_each_mode 'echo $(count_gpus) /dev/dri/*D* /sys/class/drm/card*' | uniq -c | xargs
    3 1 /dev/dri/renderD128 /sys/class/drm/card0
    $ run_in_each_mode '! cat /sys/bus/pci/devices/*/device $(find /sys/devices/pci*/ -name device -type f) | grep 0x74a1'
    $ run_in_each_mode '! ls /sys/devices/platform | grep xcp')sh",
                 {"mi300x --gpus 2"});
}

TEST_F(Launch, AFallbackToALowerModeIsReportedInOneLine) {
  expect_session(R"sh(
    $ mount --bind /dev/null /dev/fuse; kfdsim run mi210 -- cat $CARD/vendor
    kfdsim: /dev/fuse is not available (Invalid argument), so the bind level is used: sysfs is read-only, and static programs see no file errors
    0x1002
    $ kfdsim run mi210 --mode fuse -- true
    kfdsim: /dev/fuse is not available (Invalid argument), which this --mode needs
    [125])sh");
}

// Each run must see its own gpu_busy_percent and only its own client.
TEST_F(Launch, ThirtyTwoConcurrentRunsAreIsolated) {
  expect_session(R"sh(
    $ for n in $(seq 32); do
    >   kfdsim run rx6900xt -- bash -c "kfdsim ctl set gpu_busy_percent=$n; hold_kfd; touch ready.$n
    >     until [ -e go ]; do sleep 0.2; done
    >     echo $n \$(cat $CARD/gpu_busy_percent) \$(ls $NODES/../../proc | wc -l); kill \$holder" > out.$n &
    > done
    $ wait_until '[ $(ls | grep -c ready) = 32 ]'; touch go; wait
    $ cat out.* | awk '$1 == $2 && $3 == 1' | wc -l
    32)sh");
}

TEST_F(Launch, TheTraceShowsWhatAStaticProgramOpenedAndMissed) {
  KFDSIM_REQUIRE(find_program("busybox"));
  expect_session(R"sh(
    $ kfdsim run mi210 --trace log -- busybox cat $NODES/0/gpu_id $NODES/99/gpu_id 2> /dev/null
    0
    [1]
    $ grep -o 'tree .*nodes/.*' log
    tree open /sys/devices/virtual/kfd/kfd/topology/nodes/0/gpu_id = ok
    tree find /sys/devices/virtual/kfd/kfd/topology/nodes/99 = ENOENT)sh");
}

// Without hives or peer-to-peer links, the tree stays linear in the number of cards.
TEST_F(Launch, AClientSeesTheMaximumNumberOfGpuNodes) {
  expect_session(R"sh(
    $ hold_kfd; ls $NODES/../../proc/$holder | grep -c ^vram_
    1024)sh",
                 {"mi300x --gpus 128 --partition cpx --set xgmi_hive_size=1 --set pcie_p2p=false"});
}

}  // namespace
}  // namespace kfdsim::test
