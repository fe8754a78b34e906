// Changes to a running machine, through `ctl`, sysfs writes and schedules.
#include <format>

#include "tests/support/sandbox.h"

namespace kfdsim::test {
namespace {

using Live = WithFuse;

TEST_F(Live, AnOpenFileShowsTheNewValueWhenReadAgain) {
  expect_session(R"sh(
    $ read_at_start() { python3 -c 'import os; os.write(1, os.pread(3, 9, 0))'; }
    $ exec 3< $CARD/gpu_busy_percent; kfdsim ctl set gpu_busy_percent=12
    $ dd bs=1 count=1 status=none <&3; kfdsim ctl set gpu_busy_percent=100; cat <&3
    12
    $ read_at_start
    100
    $ kfdsim ctl unplug 0; print_error read_at_start
    [Errno 19] No such device)sh",
                 {"mi210"});
}

TEST_F(Live, SixteenReadersSeeNoTornOrStaleFileInAThousandChanges) {
  expect_session(R"sh(
    $ kfdsim mount rx6900xt m && python3 $SOURCE/tests/fuse/race.py m
    1000 changes, 16 readers, 0 bad reads)sh");
}

TEST_F(Live, AnInvalidCommandIsExplainedAndChangesNothing) {
  expect_session(R"sh(
    $ kfdsim ctl unplg 0
    kfdsim: unknown ctl command 'unplg'; did you mean unplug?
    [2]
    $ kfdsim ctl unplug
    kfdsim: usage: unplug GPU
    [2]
    $ kfdsim ctl unplug 1
    kfdsim: unknown GPU '1'; the machine has 1 card, numbered from 0 or named by PCI address
    [2]
    $ kfdsim ctl partition 0 cpx
    kfdsim: GPU 0 has no partition modes
    [2]
    $ kfdsim ctl write $CARD/power/control off
    kfdsim: expected on or auto: Invalid argument
    [2]
    $ kfdsim ctl set gpu_busy_percent=5 no_such_key=1 2> /dev/null
    [2]
    $ cat $CARD/gpu_busy_percent
    0)sh",
                 {"mi210"});
}

TEST_F(Live, CardsSuspendUnplugAndReturn) {
  KFDSIM_REQUIRE(find_program("rocminfo"));
  expect_session(R"sh(
    $ start=$(cat $NODES/../generation_id)
    $ list_cards() { echo $(count_gpus) /dev/dri/card* /sys/class/drm/card*; }
    $ kfdsim ctl suspend 0 && cat $CARD/power/runtime_status
    suspended
    $ print_error "cat $CARD/gpu_busy_percent"
    Device or resource busy
    $ kfdsim ctl resume 0 && cat $CARD/gpu_busy_percent
    0
    $ kfdsim ctl unplug 0 && list_cards
    1 /dev/dri/card1 /sys/class/drm/card1
    $ echo $(($(cat $NODES/../generation_id) - start))
    1
    $ kfdsim ctl replug 0 && list_cards
    2 /dev/dri/card0 /dev/dri/card1 /sys/class/drm/card0 /sys/class/drm/card1)sh",
                 {"mi210 --gpus 2"});
}

TEST_F(Live, NodeOrderAndVisibilitySurviveLaterChanges) {
  expect_session(R"sh(
    $ list_minors() { grep -sh 'render_minor 1' $(ls -dv $NODES/*/properties) | cut -d' ' -f2 | xargs; }
    $ kfdsim ctl unplug 0 && kfdsim ctl replug 0 && list_minors
    130 128
    $ grep -rs 'simd_id_base\|^[0-9]*$' $NODES/*/properties $NODES/../generation_id | sort > before
    $ kfdsim ctl set power_w=9 && list_minors
    130 128
    $ grep -rs 'simd_id_base\|^[0-9]*$' $NODES/*/properties $NODES/../generation_id | sort | diff before -
    $ kfdsim ctl set 'visible=[0]' && kfdsim ctl set power_w=10 && list_minors
    129)sh",
                 {"mi210 --gpus 3 --visible 0,2"});
}

TEST_F(Live, PowerAttributesAcceptWritesAsTheDriverDoes) {
  expect_session(R"sh(
    $ cd $CARD; cap=$(echo hwmon/*/power1_cap); level=power_dpm_force_performance_level
    $ write_attribute $(($(cat ${cap}_max) - 999999)) $cap; echo $(($(cat ${cap}_max) - $(cat $cap)))
    1000000
    $ write_attribute 999000000 $cap
    Invalid argument
    $ write_attribute many $cap
    Invalid argument
    $ write_attribute 99999999999 $cap
    Numerical result out of range
    $ write_attribute fastest $level
    Invalid argument
    $ write_attribute 1 pp_dpm_mclk
    Invalid argument
    $ write_attribute manual $level; cat $level
    manual
    $ write_attribute 1 pp_dpm_mclk; grep -F '*' pp_dpm_mclk | cut -c1
    1
    $ write_attribute 9 pp_dpm_mclk
    Invalid argument
    $ write_attribute high $level; tail -1 pp_dpm_mclk | grep -cF '*'
    1
    $ write_attribute profile_exit $level; cat $level
    auto
    $ cd hwmon/*; write_attribute 255 pwm1
    Invalid argument
    $ write_attribute 1 pwm1_enable; write_attribute 255 pwm1; cat pwm1_enable pwm1
    1
    255
    $ write_attribute 1 $CARD/pp_power_profile_mode
    Operation not supported)sh",
                 {"rx6900xt"});
}

TEST_F(Live, RepartitioningFailsUntilTheLastClientExits) {
  expect_session(R"sh(
    $ mode=$CARD/current_compute_partition; node_count=$(ls $NODES | wc -l)
    $ start=$(cat $NODES/../generation_id); hold_kfd
    $ write_attribute TPX $mode
    Invalid argument
    $ write_attribute dpx $mode
    Device or resource busy
    $ write_attribute SPX $mode
    $ release_kfd; write_attribute dpx $mode; cat $mode
    DPX
    $ echo $(($(ls $NODES | wc -l) - node_count)) $(($(cat $NODES/../generation_id) - start))
    1 3)sh",
                 {"mi300x"});
}

TEST_F(Live, OnlyListedMemoryPartitionsCanBeRequested) {
  const char* session = R"sh(
    $ mode=$CARD/current_memory_partition
    $ for name in $unlisted NPS5; do write_attribute $name $mode; done | uniq -c | xargs
    3 Invalid argument
    $ kfdsim ctl reload && cat $mode
    NPS1
    $ write_attribute ${listed,,} $mode; cat $mode
    NPS1
    $ kfdsim ctl reload && grep -c $listed $mode $CARD/available_memory_partition | cut -d: -f2 | xargs
    1 1)sh";
  expect_session(session, {"mi300x", "listed=NPS4 unlisted='NPS2 NPS3'"});
  expect_session(session, {"mi350x", "listed=NPS2 unlisted='NPS3 NPS4'"});
  expect_session(session, {"mi300a", "listed=NPS1 unlisted='NPS3 NPS4'"});
}

TEST_F(Live, HardwareSettingsAreBusyWhileAClientHasKfdOpen) {
  expect_session(R"sh(
    $ hold_kfd; cp -r $NODES/ before
    $ kfdsim ctl set 'gpus[1].local_mem_size=32GiB' 2>&1 | sed "s/$holder/PID/"
    kfdsim: the driver cannot make this change to gpus[1] while process PID has /dev/kfd open: Device or resource busy
    $ for setting in compute_partition=cpx simd_count=608 gfx_target_version=gfx950 lds_size_kb=32 \
    >     fw_version=1 'gpus[0].gpu_id=77' 'gpus[0].drm_render_minor=200' large_bar=false \
    >     'gpus[0].probe_order=9' simd_id_base=7 'driver={profile: 6.12}' 'gpus[0]={extends: mi210}' \
    >     host.cpu_clock_mhz=1; do
    >   kfdsim ctl set power_w=1 "$setting" 2> error
    >   [ $? = 2 ] && grep -q 'resource busy$' error || echo "$setting: $(cat error)"
    > done
    $ diff -r before $NODES/
    $ release_kfd; kfdsim ctl set local_mem_size=32GiB compute_partition=cpx)sh",
                 {"mi300x --gpus 2"});
}

TEST_F(Live, SensorsFaultsAndHotPlugChangeWhileAClientHasKfdOpen) {
  expect_session(R"sh(
    $ hold_kfd
    $ for setting in {temp_{edge,junction,memory}_c,power_w,fan_rpm,voltage_gfx_mv,{s,m}clk_mhz}=77 \
    >     {{gpu,mem}_busy_percent,{vram,gtt}_used,ecc_{,un}correctable,temp_edge_crit_c}=77 \
    >     power_cap_w=277 fan_control_mode=1 performance_level=low pcie_lanes=8 pcie_generation=3 \
    >     suspended={true,false} 'gpus[0].unplugged='{true,false} 'visible=[0]' 'files=[]' \
    >     'live.ioctl_faults=[{name: SVM, error: EIO}]' compute_partition=spx; do
    >   kfdsim ctl set "$setting" || echo "$setting"
    > done
    $ kfdsim ctl unplug 1 && kfdsim ctl replug 1 && kfdsim ctl ecc 0 correctable
    $ cat $CARD/{gpu_busy_percent,current_link_width}
    77
    8)sh",
                 {"mi300x --gpus 2"});
}

TEST_F(Live, RocmSmiTurnsOneMi300xIntoEight) {
  KFDSIM_REQUIRE(find_conda_environment("rocm-smi-7.0.2"));
  KFDSIM_REQUIRE(find_conda_environment("rocm-6.3.3"));
  expect_session(R"sh(
    $ mount -t tmpfs tmpfs /dev/shm; LD_LIBRARY_PATH=$rocm/lib count_gpus
    1
    $ PATH=$smi/bin:$PATH rocm-smi --setcomputepartition CPX 2>&1 | grep -o 'Successfully.*CPX'
    Successfully set compute partition to CPX
    $ LD_LIBRARY_PATH=$rocm/lib count_gpus
    8
    $ ls /dev/shm)sh",
                 {"mi300x", std::format("rocm={} smi={}", find_conda_environment("rocm-6.3.3"),
                                        find_conda_environment("rocm-smi-7.0.2"))});
}

TEST_F(Live, UsedMemoryFollowsAnotherProcessUntilItDies) {
  for (const char* arguments : {"mi210", "mi210 --mode bind", "mi210 --mode preload"}) {
    expect_session(R"sh(
    $ get_used_bytes() { echo $(($(cat $CARD/mem_info_vram_used) - idle)); }
    $ idle=$(cat $CARD/mem_info_vram_used); processes=$NODES/../../proc
    $ exec 9< <(exec python3 $SOURCE/tests/fuse/kfd_client.py allocate); client=$!; read -ru 9
    $ wait_until '[ $(get_used_bytes) != 0 ]' && get_used_bytes
    1073741824
    $ wait_until "grep -qs '^[^0]' $processes/$client/vram_*" && cat $processes/$client/vram_*
    1073741824
    $ kill -9 $client; wait_until '[ $(get_used_bytes) = 0 -a ! -e $processes/$client ]'
    $ ls $processes)sh",
                   {arguments});
  }
}

// The SMI event numbers are 2 for throttling, 3 before a reset and 4 after it.
TEST_F(Live, EventsReachASubscriberAndErrorsAreCounted) {
  expect_session(R"sh(
    $ exec 9< <(exec python3 $SOURCE/tests/fuse/kfd_client.py events); read -ru 9
    $ read_event() { read -ru 9 event _; echo $event; }
    $ kfdsim ctl throttle 0 && read_event
    2
    $ kfdsim ctl reset 0 && read_event && read_event
    3
    4
    $ kfdsim ctl ecc 0 correctable 5 && kfdsim ctl ecc 0 correctable
    $ kfdsim ctl ecc 0 uncorrectable && read_event
    3
    $ head -2 $CARD/ras/umc_err_count
    ue: 1
    ce: 6)sh",
                 {"mi210"});
}

TEST_F(Live, AScheduleRunsInOrderAndIsValidatedAtTheStart) {
  expect_session(R"sh(
    $ cat > machine.yaml <<'END'
    > extends: mi210
    > live:
    >   schedule:
    >     - {after_ms: 60, ctl: "file /sys/class/drm/version 'two words'"}
    >     - {after_ms: 20, ctl: file /sys/class/drm/version early}
    >     - {after_ms: 3600000, ctl: unplug 0}
    > END
    $ kfdsim run machine.yaml -- bash -c \
    >   'wait_until "grep -q two /sys/class/drm/version"; cat /sys/class/drm/version $CARD/vendor'
    two words
    0x1002
    $ sed -i 's/unplug 0/explode/' machine.yaml; kfdsim run machine.yaml -- true
    kfdsim: live.schedule, after 3600000 ms: unknown ctl command 'explode'
    [125])sh");
}

}  // namespace
}  // namespace kfdsim::test
