// Packages, toolchain checks, help, completion, progress and doctor.
#include <format>

#include "tests/support/sandbox.h"

namespace kfdsim::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using Install = WithFuse;
using Doctor = WithFuse;

std::string find_glibc_baseline_build() {
  return run_shell("grep -x KFDSIM_GLIBC_BASELINE:BOOL=ON " KFDSIM_BINARY_DIR "/CMakeCache.txt")
      .out;
}

TEST(Packages, RequireTheGlibcBaseline) {
  const TempDir directory;
  const ProcessResult result = run_shell(
      std::format("cpack --config {0}/CPackConfig.cmake -B {1} -D CPACK_KFDSIM_GLIBC_BASELINE=OFF",
                  KFDSIM_BINARY_DIR, directory.path()));
  EXPECT_NE(result.status, 0);
  EXPECT_THAT(result.err, HasSubstr("-DKFDSIM_GLIBC_BASELINE=ON"));
}

TEST(Packages, NoInstalledBinaryNeedsGccLibraries) {
  const ProcessResult result =
      run_shell("cd " KFDSIM_BINARY_DIR " && readelf -d bin/kfdsim lib/kfdsim/*");
  EXPECT_THAT(result.out, HasSubstr("[libc.so.6]")) << result;
  EXPECT_THAT(result.out, testing::Not(testing::ContainsRegex("libstdc|libgcc|PATH")));
}

// Otherwise the linker could pick the AVX-512 copy of an inline function for portable code.
TEST(VectorObjects, EachExportsOnlyItsEntryPoint) {
  EXPECT_EQ(
      run_shell("nm --extern-only --defined-only -j " KFDSIM_BINARY_DIR "/sim/lanes_*.o").out,
      "kfdsim_add_avx2_operations\nkfdsim_add_avx512_operations\nkfdsim_add_portable_operations\n");
}

TEST(Setup, NamesAnOldOrMissingCompiler) {
  const TempDir directory;
  const std::string setup = KFDSIM_SOURCE_DIR "/scripts/setup build";
  const ProcessResult old =
      run_shell(std::format("CXX='sh {}' {}", directory.write("gcc", "echo 12.2.0"), setup));
  EXPECT_EQ(old.status, 1);
  EXPECT_THAT(old.err,
              testing::ContainsRegex("requires GCC 16 or later, but .* is version 12.2.0"));
  EXPECT_THAT(run_shell("CXX=absent " + setup).err, HasSubstr("'absent' was not found"));
}

TEST_F(Install, EachFormRunsRocminfoAfterAMoveWithTheCheckoutGone) {
  KFDSIM_REQUIRE(find_program("rocminfo"));
  KFDSIM_REQUIRE(find_program("dpkg-shlibdeps"));
  KFDSIM_REQUIRE(find_glibc_baseline_build());
  EXPECT_EQ(run_sandboxed_script(R"sh(
    build=$(realpath $CLIENTS/../..)
    cmake --install $build --prefix $PWD/first > /dev/null; mv first 'moved tree'
    cpack --config $build/CPackConfig.cmake -B $PWD/packages > log 2>&1 || cat log
    dpkg-deb -x packages/*.deb deb; tar xf packages/*.tar.gz; mv kfdsim-* tarball
    dpkg-deb -f packages/*.deb Depends | grep -oE '\b(fuse3|libfuse3|libarchive)' | sort | xargs
    mount -t tmpfs tmpfs $build; mount -t tmpfs tmpfs $SOURCE
    for prefix in 'moved tree' deb/usr tarball; do
      "$prefix/bin/kfdsim" run mi210 --gpus 2 -- bash -c count_gpus
    done
    ls deb/usr/share/{man/man1,bash-completion/completions}/*)sh")
                .out,
            "fuse3 libarchive libfuse3\n2\n2\n2\n"
            "deb/usr/share/bash-completion/completions/kfdsim\n"
            "deb/usr/share/man/man1/kfdsim.1.gz\n");
}

TEST(Help, EveryCommandHasAnExampleAndEveryOptionIsInTheManual) {
  KFDSIM_REQUIRE(find_program("groff"));
  const ProcessResult result = run_shell(R"sh(
    page=$(kfdsim manual | groff -man -Tascii -P-cbou -ww)
    for command in $(kfdsim complete -- ''); do
      kfdsim $command --help | grep -A1 ^Examples: | grep -q '^  [a-z]' || echo "no example: $command"
      for word in $command $(kfdsim $command --help | grep -oE '^  (-.,)?--[a-z-]+' | grep -v help); do
        grep -qe $word <<<"$page" || echo "not in the manual: $word"
      done
    done; kfdsim --version)sh");
  EXPECT_THAT(result.out, testing::MatchesRegex("kfdsim [0-9.]+\n"));
  EXPECT_EQ(result.err, "");
}

TEST(Completion, OffersCommandsMachinesOptionsAndTheirValues) {
  EXPECT_EQ(run_shell(". " KFDSIM_SOURCE_DIR "/cli/completion.bash"
                      R"sh(
    press_tab() { COMP_WORDS=(kfdsim "$@"); COMP_CWORD=$#; _kfdsim kfdsim; echo "${COMPREPLY[*]}"; }
    press_tab un; press_tab m; press_tab run --gpus 2 mi300; press_tab run mi210 --mo
    press_tab run mi210 --mode ''; press_tab diff --json mi210 rx69; press_tab ctl --at x unp
    press_tab run mi210 -- mi; press_tab show mi210 mi; press_tab nonsense '')sh")
                .out,
            "unmount\nmount\nmi300a mi300x\n--mode\nfuse bind preload\nrx6900xt\nunplug\n\n\n\n");
}

TEST(Progress, IsReportedToATerminalButNotToAPipe) {
  const std::string slow = "kfdsim show <(sleep 1.5; echo 'extends: mi210') > /dev/null";
  EXPECT_THAT(run_shell(std::format("SHELL=bash script -qec \"{}\" /dev/null", slow)).out,
              testing::ContainsRegex("^kfdsim: reading /dev/fd/[0-9]+ \\([0-9]+ s\\)"));
  EXPECT_EQ(run_shell(slow).err, "");
}

TEST_F(Doctor, NamesWhatIsMissingAndHowToGetIt) {
  EXPECT_THAT(run_sandboxed_script("kfdsim doctor; echo status $?").out,
              AllOf(HasSubstr("yes  run at the fuse level"), HasSubstr("status 0")));
  EXPECT_THAT(
      run_sandboxed_script("mount --bind /dev/null /dev/fuse; kfdsim doctor; echo status $?").out,
      AllOf(HasSubstr("yes  run at the bind level"), HasSubstr("no   run at the fuse level"),
            testing::ContainsRegex("fix: [^\n]*/dev/fuse"), HasSubstr("status 0")));
  EXPECT_THAT(run_sandboxed_script(
                  "mkdir bin; cp $(command -v kfdsim) bin; bin/kfdsim doctor; echo status $?")
                  .out,
              AllOf(HasSubstr("this installation lacks"), HasSubstr("status 1")));
}

}  // namespace
}  // namespace kfdsim::test
