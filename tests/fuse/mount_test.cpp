#include "tests/support/sandbox.h"

namespace kfdsim::test {
namespace {

using Mount = WithFuse;
using Generate = WithFuse;

// format_gpu_metrics has a timestamp, and the module's uevent is write-only.
TEST_F(Mount, ServesWhatGenerateWrites) {
  expect_session(R"sh(
    $ kfdsim mount mi210 --gpus 2 mounted && kfdsim generate mi210 --gpus 2 -o written
    $ diff -r --no-dereference -x gpu_metrics -x uevent mounted/sys written/sys
    $ list_tree() { (cd $1; find sys dev -printf '%p %y %m %l\n'; stat -c %y dev/kfd dev/dri/r*) | sort; }
    $ diff <(list_tree mounted) <(list_tree written)
    $ ls -A mounted | xargs
    dev proc sys
    $ cat mounted$NODES/../generation_id > /dev/null
    $ kfdsim unmount mounted && wait_until has_no_server
    $ find mounted $TMPDIR -mindepth 1)sh");
}

TEST_F(Mount, RejectsWhatSysfsRejects) {
  expect_session(R"sh(
    $ kfdsim mount mi210 m && cd m$CARD
    $ stat -c '%s %a' vendor
    4096 444
    $ write_attribute 1 vendor
    Permission denied
    $ write_attribute 1 new
    Permission denied
    $ print_error 'rm -f vendor'
    Operation not permitted
    $ print_error 'mkdir d'
    Operation not permitted)sh");
}

TEST_F(Mount, RequiresAnEmptyUnmountedDirectory) {
  expect_session(R"sh(
    $ mkdir full; echo mine > full/file; kfdsim mount mi210 full
    kfdsim: cannot mount at full: the directory is not empty
    [2]
    $ cat full/file
    mine
    $ kfdsim mount mi210 'a b'
    $ kfdsim mount mi100 'a b/'
    kfdsim: a b/ is in use; 'kfdsim unmount a b/' stops its machine
    [2]
    $ kfdsim unmount full
    kfdsim: full is neither a kfdsim mount nor a state directory
    [2]
    $ kfdsim unmount 'a b' && ! grep fuse.kfdsim /proc/mounts)sh");
}

TEST_F(Mount, CleansUpAfterAKilledServer) {
  expect_session(R"sh(
    $ start_and_kill() {
    >   kfdsim mount mi210 m --foreground 2> log & server=$!
    >   wait_until 'grep -qs serving log'; kill -$1 $server; wait $server 2> /dev/null; rm log
    > }
    $ list_leftovers() { grep fuse.kfdsim /proc/mounts; ls $TMPDIR; }
    $ start_and_kill TERM; list_leftovers
    $ start_and_kill KILL; kfdsim unmount m && list_leftovers
    $ start_and_kill KILL; kfdsim mount mi100 m && cat m$CARD/device
    0x738c
    $ kfdsim unmount m && list_leftovers
    $ start_and_kill KILL; kfdsim ctl --at m ping
    kfdsim: the server of m had died, so it has been unmounted
    [2]
    $ list_leftovers)sh");
}

TEST_F(Mount, WorksForAnOrdinaryUserThroughFusermount) {
  KFDSIM_REQUIRE(find_fuse_device_as_root());
  if (::access("/etc/mtab", F_OK) != 0) GTEST_SKIP() << "needs /etc/mtab, as fusermount3 does";
  expect_session(R"sh(
    $ install_for_all_users; allow_fuse_for_all_users
    $ run_as_nobody kfdsim mount mi210 m && run_as_nobody kfdsim ctl --at m set power_w=77
    $ run_as_nobody bash -c 'cat m$CARD/hwmon/*/power1_average'
    77000000
    $ run_as_nobody kfdsim run m -- bash -c count_gpus
    1
    $ run_as_nobody kfdsim unmount m && ! grep fuse.kfdsim /proc/mounts)sh");
}

TEST_F(Mount, OnlyItsOwnerControlsIt) {
  KFDSIM_REQUIRE(find_fuse_device_as_root());
  expect_session(R"sh(
    $ install_for_all_users; kfdsim mount mi210 m; level=m$CARD/power_dpm_force_performance_level
    $ run_as_nobody kfdsim ctl --at m unplug 0
    kfdsim: only the owner of a machine may control it
    [2]
    $ run_as_nobody bash -c "write_attribute low $level"
    Permission denied
    $ run_as_nobody kfdsim unmount m
    kfdsim: only the owner of a machine may control it
    [2]
    $ run_as_nobody cat $level
    auto
    $ kfdsim run mi210 -- setpriv --reuid 65534 kfdsim ctl unplug 0
    kfdsim: only the owner of a machine may control it
    [2])sh");
}

TEST_F(Mount, GivesTwoClientsDifferentViews) {
  KFDSIM_REQUIRE(find_program("rocminfo"));
  expect_session(R"sh(
    $ kfdsim mount mi210 --gpus 4 m
    $ inspect='echo $(count_gpus) /dev/dri/render* $(cat $CARD/gpu_busy_percent)'
    $ kfdsim run m --visible 0,3 -- bash -c "$inspect; kfdsim ctl set gpu_busy_percent=41"
    2 /dev/dri/renderD128 /dev/dri/renderD131 0
    $ kfdsim run m --visible 1 -- bash -c "$inspect"
    1 /dev/dri/renderD129 41
    $ kfdsim run m --visible 4 -- true
    kfdsim: --visible: '4' is not one of the machine's 4 GPU nodes, counted from 0
    [125])sh");
}

TEST_F(Generate, ReplacesOnlyWhatItWrote) {
  expect_session(R"sh(
    $ kfdsim generate mi210 --gpus 2 -o t && kfdsim generate mi100 -o t && echo t/dev/dri/render*
    t/dev/dri/renderD128
    $ touch t/sys/notes; kfdsim generate mi210 -o t
    kfdsim: cannot overwrite t/sys/notes: it does not match .kfdsim-manifest; use an empty output directory
    [2]
    $ rm t/sys/notes; echo edited > t$CARD/power/control; kfdsim generate mi210 -o t 2> /dev/null
    [2]
    $ cat t$CARD/{device,power/control}
    0x738c
    edited
    $ mkdir other; touch other/file; kfdsim generate mi210 -o other 2> /dev/null
    [2]
    $ ls -A other
    file)sh");
}

}  // namespace
}  // namespace kfdsim::test
