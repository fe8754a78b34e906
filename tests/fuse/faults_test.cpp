// Injected file and ioctl faults.
#include "tests/support/sandbox.h"

namespace kfdsim::test {
namespace {

using Fault = WithFuse;

// The FUSE server and the preloaded library inject faults, together or alone, with equal results.
struct FaultInjector {
  const char* name;
  const char* mode;
  const char* setup;
};

class FileFault : public WithFuse, public testing::WithParamInterface<FaultInjector> {
 protected:
  static SessionOptions make_options(const std::string& machine = "mi210") {
    return {machine + " --mode " + GetParam().mode, GetParam().setup};
  }
};
INSTANTIATE_TEST_SUITE_P(Injectors, FileFault,
                         testing::Values(FaultInjector{"both", "fuse", ""},
                                         FaultInjector{"server", "fuse", "unset LD_PRELOAD"},
                                         FaultInjector{"bind", "bind", ""},
                                         FaultInjector{"preload", "preload", ""}),
                         [](const auto& injector) { return injector.param.name; });

TEST_P(FileFault, FilesCanBeReplacedRemovedAndMadeToFail) {
  expect_session(R"sh(
    $ name=$(ls -d $NODES/* | tail -1)/name; cat $name
    aldebaran
    $ kfdsim ctl file $name 'a: {b}, "c" # d' && cat $name
    a: {b}, "c" # d
    $ kfdsim ctl fail-file $name read EIO && print_error "cat $name"
    Input/output error
    $ kfdsim ctl fail-file $name open EBUSY && print_error "cat $name"
    Device or resource busy
    $ kfdsim ctl fail-file $CARD/vendor stat EIO && print_error "stat $CARD/vendor"
    Input/output error
    $ kfdsim ctl fail-file $CARD/device access EACCES && ! /bin/test -r $CARD/device && cat $CARD/device
    0x740f
    $ kfdsim ctl remove $CARD/revision && print_error "cat $CARD/revision"
    No such file or directory)sh",
                 make_options());
}

TEST_P(FileFault, FaultsAccumulateUntilTheContentIsReplaced) {
  expect_session(R"sh(
    $ kfdsim ctl fail-file $CARD/vendor read EIO
    $ kfdsim ctl fail-file /sys/class/drm/renderD128/device/vendor access EACCES
    $ ! /bin/test -r $CARD/vendor && print_error "cat $CARD/vendor"
    Input/output error
    $ kfdsim ctl file $CARD/vendor 0x1234 && /bin/test -r $CARD/vendor && cat $CARD/vendor
    0x1234
    $ kfdsim ctl fail-file $CARD/power/control read EIO && kfdsim ctl write $CARD/power/control on
    $ print_error "cat $CARD/power/control"
    Input/output error
    $ kfdsim ctl set 'files=[]' && cat $CARD/vendor
    0x1002)sh",
                 make_options());
}

TEST_P(FileFault, AReadWriteDescriptorFailsOnlyInTheFaultyDirection) {
  expect_session(R"sh(
    $ level=$CARD/power_dpm_force_performance_level
    $ kfdsim ctl fail-file $level write EIO && python3 $SOURCE/tests/fuse/read_write.py $level
    open: read auto, write EIO
    fopen: read auto, write EIO
    $ kfdsim ctl fail-file $level read EBUSY && python3 $SOURCE/tests/fuse/read_write.py $level
    open: read EBUSY, write EIO
    fopen: read EBUSY, write EIO)sh",
                 make_options());
}

TEST_P(FileFault, AFaultFollowsLinksAndLeavesWithItsCard) {
  expect_session(R"sh(
    $ kfdsim ctl fail-file /dev/dri/by-path/*-render open EACCES
    $ print_error 'cat /dev/dri/renderD128'; print_error 'cat /dev/dri/by-path/*-render'
    Permission denied
    Permission denied
    $ kfdsim ctl set 'files=[]' && kfdsim ctl fail-file $CARD/vendor read EIO
    $ directory=$(realpath $CARD); kfdsim ctl unplug 0 && test ! -e $directory -a ! -e $CARD
    $ kfdsim ctl replug 0 && print_error "cat $CARD/vendor"
    Input/output error)sh",
                 make_options());
}

TEST_P(FileFault, ASuspendedCardsSensorsAreBusy) {
  expect_session(R"sh(
    $ kfdsim ctl suspend 0 && print_error "cat $CARD/hwmon/*/temp1_input"
    Device or resource busy)sh",
                 make_options());
}

TEST_P(FileFault, AnOverrideDoesNotExposeAHiddenGpu) {
  expect_session(R"sh(
    $ hidden=$(ls -dv $NODES/* | tail -1); kfdsim ctl file $hidden/name other
    $ for file in name gpu_id mem_banks/0/{properties,used_memory} io_links/0/properties; do
    >   print_error "cat $hidden/$file"
    > done | uniq -c | xargs
    5 Operation not permitted
    $ cat $hidden/caches/0/properties > /dev/null)sh",
                 make_options("mi210 --gpus 2 --visible 0 --set used_memory_files=true"));
}

TEST_F(Fault, AnIoctlFailsUntilItIsRestored) {
  expect_session(R"sh(
    $ allocate_vram() { python3 $SOURCE/tests/fuse/kfd_client.py allocate-and-exit 2>&1 | tail -1; }
    $ kfdsim ctl fail-ioctl ALLOC_MEMORY_OF_GPU ENOMEM && kfdsim ctl fail-ioctl CREATE_QUEUE EIO
    $ allocate_vram
    OSError: [Errno 12] Cannot allocate memory
    $ kfdsim ctl restore-ioctl ALLOC_MEMORY_OF_GPU && allocate_vram
    allocated)sh",
                 {"mi210"});
}

TEST_F(Fault, ACommandThatWouldInjectNothingExitsWith2) {
  expect_session(R"sh(
    $ expect_exit_2() { kfdsim ctl "$@" 2>&1 | sed "s,$CARD,CARD,g"; [ ${PIPESTATUS[0]} = 2 ]; }
    $ expect_exit_2 fail-ioctl CREATE_QUEU ENOMEM
    kfdsim: unknown ioctl 'CREATE_QUEU'; did you mean CREATE_QUEUE?
    $ expect_exit_2 restore-ioctl create_queue
    kfdsim: unknown ioctl 'create_queue'; did you mean CREATE_QUEUE?
    $ expect_exit_2 fail-ioctl CREATE_QUEUE 0
    kfdsim: errno 0 is not an error; give a name, such as EIO
    $ expect_exit_2 fail-ioctl RUNTIME_ENABLE EIO
    kfdsim: RUNTIME_ENABLE requires KFD interface 1.13, but the driver has 1.11; use a later --driver
    $ expect_exit_2 set 'live.ioctl_faults=[{name: AMDGPU_INF, error: EIO}]'
    kfdsim: unknown ioctl 'AMDGPU_INF'; did you mean AMDGPU_INFO?
    $ expect_exit_2 set 'live.schedule=[{after_ms: 1, ctl: unplug 0}]'
    kfdsim: live.schedule is read only when the machine starts; set it in the config
    $ expect_exit_2 fail-file $CARD/vendr read EIO && test ! -e $CARD/vendr
    kfdsim: the machine has no file CARD/vendr; did you mean CARD/vendor?
    $ expect_exit_2 remove $CARD/vendr
    kfdsim: the machine has no file CARD/vendr; did you mean CARD/vendor?
    $ expect_exit_2 fail-file $CARD/vendor write EIO
    kfdsim: CARD/vendor has mode 444, so no write can reach it; make 'open' fail instead
    $ expect_exit_2 fail-file $CARD/power read EIO
    kfdsim: CARD/power is a directory, which has no read operation; make 'open' fail instead
    $ expect_exit_2 fail-file /dev/kfd read EIO
    kfdsim: /dev/kfd is a device node, which has no read operation; make 'open' fail instead
    $ expect_exit_2 fail-file /dev/kfd open ENOSYS
    kfdsim: FUSE turns ENOSYS from open into success; use EOPNOTSUPP
    $ expect_exit_2 fail-file /sys/class open EIO
    kfdsim: /sys/class is shared with the host; inject the fault on a file in it
    $ expect_exit_2 fail-file /proc/modules read EIO
    kfdsim: a fault on this file can only be injected with --mode fuse
    $ expect_exit_2 ecc 0 correctable 0
    kfdsim: COUNT is 0; give 1 or more, or omit it
    $ expect_exit_2 throttle 0 0
    kfdsim: MASK is 0; give 1 or more, or omit it
    $ kfdsim ctl unplug 0
    $ for command in {suspend,hang,reset,throttle}' 0' 'ecc 0 correctable'; do
    >   expect_exit_2 $command || echo "accepted: $command"
    > done | uniq
    kfdsim: GPU 0 is unplugged; run 'replug 0' first)sh",
                 {"mi210 --mode bind --set kfd_interface_minor=11"});
}

TEST_F(Fault, AConfigWithFaultsThatInjectNothingStartsWithWarnings) {
  expect_session(R"sh(
    $ cat > machine.yaml <<'END'
    > extends: mi210
    > live:
    >   ioctl_faults: [{name: CREATE_QUEU, error: EIO}]
    >   schedule: [{after_ms: 0, ctl: fail-file /dev/kdf open EIO}]
    > END
    $ kfdsim run machine.yaml -- kfdsim ctl fail-ioctl SVM EIO
    kfdsim: live.ioctl_faults: an entry has no effect: unknown ioctl 'CREATE_QUEU'; did you mean CREATE_QUEUE?
    kfdsim: live.schedule, after 0 ms: the entry has no effect: the machine has no file /dev/kdf; did you mean /dev/kfd?)sh");
}

}  // namespace
}  // namespace kfdsim::test
