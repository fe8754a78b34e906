// The preloaded library's dependencies and exports, and the behaviour of each libc wrapper.
#include <csignal>
#include <format>

#include "tests/support/support.h"

namespace kfdsim::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

const std::string kLibrary = KFDSIM_BINARY_DIR "/lib/kfdsim/libkfdsim-preload.so";

std::string run_and_get_output(const std::string& command) {
  const ProcessResult result = run_shell("set -eo pipefail\n" + command);
  EXPECT_EQ(result.status, 0) << result;
  return result.out;
}

TEST(Library, NeedsOnlyLibcAndExportsOnlyWhatItWraps) {
  EXPECT_EQ(run_and_get_output("readelf -d " + kLibrary +
                               R"( | awk '/NEEDED/ && !/\[lib(c|dl|pthread)\.so/')"),
            "");
  const std::string names =
      "names() { nm -D --defined-only $1 | awk '{ sub(/@.*/, \"\", $3); print $3 }' | sort -u; }\n";
  EXPECT_EQ(
      run_and_get_output(
          names +
          std::format("comm -23 <(names {}) <(names $(cc -print-file-name=libc.so.6))", kLibrary)),
      "mbind\n");
}

TEST(Library, ImportsNoSymbolNewerThanGlibc228) {
  KFDSIM_REQUIRE(find_conda_environment("glibc-2.28"));
  EXPECT_EQ(
      run_and_get_output(std::format(
          "(readelf -V {} | grep -o 'GLIBC_[0-9A-Z_.]*'; echo GLIBC_2.28) | sort -V | tail -1",
          kLibrary)),
      "GLIBC_2.28\n");
}

constexpr std::string_view kDeviceProgram = R"(
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
int main() {
  unsigned version[2] = {0, 0};
  struct stat status;
  int fd = open("/dev/kfd", O_RDWR), child = 1;
  if (fstat(fd, &status) || ioctl(fd, 0x80084b01, version) || !ioctl(fd, 0x4b7f, 0)) return 1;
  if (fork() == 0) _exit(ioctl(open("/dev/kfd", O_RDWR), 0x80084b01, version));
  wait(&child);
  printf("%d %u %d\n", S_ISCHR(status.st_mode), version[0], child);
})";

TEST(Library, ServesAProgramRunningOnGlibc228) {
  KFDSIM_REQUIRE(find_conda_environment("glibc-2.28"));
  const TempDir directory;
  EXPECT_EQ(run_and_get_output(std::format("cd {}; libs=$(echo {}/*/sysroot/lib64)\n"
                                           "{}/bin/*-gcc {} -o old -Wl,--dynamic-linker=$(echo "
                                           "$libs/ld-linux*) -Wl,--disable-new-dtags,-rpath=$libs\n"
                                           "kfdsim run mi210 -- ./old",
                                           directory.path(), find_conda_environment("glibc-2.28"),
                                           find_conda_environment("glibc-2.28"),
                                           directory.write("a.c", kDeviceProgram))),
            "1 1 0\n");
}

TEST(Library, ServesAProgramRunningOnMusl) {
  KFDSIM_REQUIRE(find_conda_environment("glibc-2.28"));
  KFDSIM_REQUIRE(find_program("musl-gcc"));
  const TempDir directory;
  EXPECT_EQ(run_and_get_output(std::format("musl-gcc -w {} -o {}; kfdsim run mi210 -- {}",
                                           directory.write("a.c", kDeviceProgram),
                                           directory / "musl", directory / "musl")),
            "1 1 0\n");
}

TEST(Library, ChangesNothingWhereThereIsNoMachine) {
  const std::string command =
      "sh -c 'ls -l /sys/class /dev/null; realpath /sys/class/net/lo; cat /proc/version'";
  EXPECT_EQ(run_and_get_output(std::format(
                "LD_PRELOAD={} KFDSIM_STATE=/absent KFDSIM_TREE=/absent KFDSIM_REDIRECT=1 {}",
                kLibrary, command)),
            run_and_get_output(command));
}

const std::string kLibcCalls = KFDSIM_SOURCE_DIR "/tests/clients/libc_calls.py ";

class InEveryMode : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override { KFDSIM_REQUIRE(find_program("python3")); }

  void run_python_check(const std::string& machine, const std::string& function,
                        const std::string& environment = "") {
    run_and_get_output(std::format("kfdsim run --mode {} {} -- env {} python3 {}", GetParam(),
                                   machine, environment, kLibcCalls + function));
  }

  TempDir directory;
};
INSTANTIATE_TEST_SUITE_P(Preload, InEveryMode, testing::Values("fuse", "bind", "preload"),
                         [](const auto& mode) { return std::string(mode.param); });

TEST_P(InEveryMode, EveryKindOfStatShowsACharacterDevice) {
  run_python_check("mi210", "check_device_status");
}

TEST_P(InEveryMode, DuplicatedAndInheritedDescriptorsAreRecognized) {
  run_python_check("mi210", "check_descriptor_identity");
}

TEST_P(InEveryMode, PathsResolveAsInRealSysfs) {
  run_python_check("mi210", "check_path_resolution");
}

TEST_P(InEveryMode, AHiddenGpuListsAndOpensButCannotBeRead) {
  run_python_check("mi210 --gpus 2", "check_hidden_gpu", "KFDSIM_VISIBLE=1");
}

TEST_P(InEveryMode, ConfiguredFileFaultsAreInjected) {
  run_python_check(directory.write("m.yaml", R"(
extends: mi300x
gpus: [{files: [{path: vendor, read_error: EIO}, {path: revision, stat_error: ENODEV}]}]
files:
  - {path: /dev/kfd, open_error: EACCES}
  - {path: /sys/class/drm/renderD128/device/power_dpm_force_performance_level, write_error: EBUSY}
  - {path: /sys/class/drm/version, access_error: EPERM}
)"),
                   "check_file_faults");
}

TEST_P(InEveryMode, TheTraceShowsPathsMissesIoctlsAndPackets) {
  const std::string client = KFDSIM_BINARY_DIR "/tests/clients/kmt_queues";
  KFDSIM_REQUIRE(find_program(client));
  const std::string trace =
      run_and_get_output(std::format("kfdsim run --mode {} --trace {} mi210 -- sh -c 'test -e "
                                     "/dev/dri/card99 || {} pm4 sdma'; cat {}",
                                     GetParam(), directory / "trace", client, directory / "trace"));
  for (const char* line :
       {"[0-9]+ (stat|access) /dev/dri/card99 = ENOENT\n", " open /dev/kfd = ok\n",
        " open /sys/devices/virtual/kfd/kfd/topology/nodes/1/properties = ok\n",
        " ioctl kfd GET_VERSION version=1.[0-9]+ = ok\n", " ioctl renderD128 AMDGPU_INFO DEV_INFO ",
        " ioctl kfd ALLOC_MEMORY_OF_GPU gpu_id=[0-9]+ vram va=0x[0-9a-f]+ size=4096 ",
        " PM4 WRITE_DATA address=0x[0-9a-f]+ dwords=3 value=0x1\n",
        " SDMA COPY_LINEAR source=[^ ]+ destination=[^ ]+ bytes=1048576\n"}) {
    EXPECT_TRUE(testing::Value(trace, ContainsRegex(line))) << line;
  }
}

TEST(Library, DeliversEventsToRocmSmiAndIsolatesItsMutexes) {
  KFDSIM_REQUIRE(find_conda_environment("rocm-smi-7.0.2"));
  run_and_get_output("kfdsim run mi210 -- env SMI=" + find_conda_environment("rocm-smi-7.0.2") +
                     " python3 " + kLibcCalls + "check_rocm_smi_events");
}

TEST(Library, ForwardsTheClientsSegmentationFaults) {
  KFDSIM_REQUIRE(find_program("python3"));
  const std::string script = kLibcCalls + "crash_after_an_ioctl";
  EXPECT_EQ(run_shell("ulimit -c 0; kfdsim run mi210 -- python3 " + script).status, 128 + SIGSEGV);
  EXPECT_THAT(run_shell("ulimit -c 0; kfdsim run mi210 -- python3 -X faulthandler " + script).err,
              HasSubstr("Fatal Python error: Segmentation fault"));
}

}  // namespace
}  // namespace kfdsim::test
