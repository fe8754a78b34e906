// Input that exceeds a limit, paths that leave their root, names with control characters, and
// interrupted output.
#include <format>

#include "tests/support/sandbox.h"

namespace kfdsim::test {
namespace {

using testing::HasSubstr;
using testing::Not;

struct OversizedInput {
  const char* name;
  const char* make;  // writes the file `input`
  const char* message;
};

std::ostream& operator<<(std::ostream& stream, const OversizedInput& input) {
  return stream << input.name;
}

constexpr OversizedInput kOversizedInputs[] = {
    {"Cards", "echo 'gpus: [{extends: mi210, count: 200}, {extends: mi25, count: 57}]' > input",
     "more cards than the limit of 256"},
    {"OtherDevices", "{ echo 'extends: mi210\nother_devices:'; repeat_line 9999 '- {}'; } > input",
     "more cards than the limit of 256"},
    {"GpuNodes", "echo 'gpus: [{extends: mi300x, count: 129, compute_partition: cpx}]' > input",
     "more GPU nodes than the limit of 1024"},
    {"CuSlots",
     "echo 'gpus: [{extends: mi300x, count: 99, num_shader_engines: 32, num_xcc: 8}]' > input",
     "more CU slots than the limit"},
    {"ConfigBytes", "{ echo 'extends: mi210'; repeat_line 50000 \"# $(seq -s '' 50)\"; } > input",
     "limit of 4 MiB"},
    {"EndlessFile", "echo 'extends: /dev/zero' > input", "limit of 4 MiB"},
    {"Nesting", "{ echo -n 'visible: '; repeat_line 9999 '['; } > input",
     "nested deeper than the limit"},
    {"Punctuation", "{ echo 'visible: ['; repeat_line 999999 '0,'; } > input",
     "punctuation marks than"},
    {"RepeatedCards",
     "{ echo 'gpus: [{extends: mi210, count: 256, sclk_levels: ['; repeat_line 9999 1,; echo "
     "']}]'; } > "
     "input",
     "expands past the limit"},
    {"FilesThatBranch",
     "for i in $(seq 14); do echo \"{extends: f$((i+1)), vm: {gpu: {device: {extends: "
     "f$((i+1))}}}}\" > f$i; "
     "done; echo 'extends: mi210' > f15; cp f1 input",
     "more files are read than"},
    {"Components",
     "echo 'topology: {root: {children: [{name: \"a[0:9999]\", children: [{name: "
     "\"b[0:9999]\"}]}]}}' > input",
     "more components than the limit"},
    {"Links",
     "echo '{extends: mi210, topology: {links: [{pattern: a -> b, where_expr: 0, for_ranges: "
     "[{var_name: i, end: 4e9}, {var_name: j, end: 4e9}]}]}}' > input",
     "more links than the limit"},
    {"ArchiveBytes", "truncate -s 300M big && tar -c big | gzip -1 > input", "limit of 256 MiB"},
    {"ImpliedDirectories",
     "{ echo kfdsim-capture 1; seq 50000 | sed \"s|.*|f 444 &$(repeat_line 44 /a | tr -d "
     "'\\n')|\"; } > "
     "input",
     "more entries than the limit"},
    {"Lines", "{ echo simd_count 4; repeat_line 3000000 ''; } | gzip -1 > input",
     "more lines than"},
    {"LineBytes", "{ echo simd_count 4; repeat_line 999999 ' a' | tr -d '\\n'; } > input",
     "a line is longer than"},
    {"DumpNodes", "repeat_line 3000 'simd_count 4' > input", "past the limit of 2048 nodes"}};

class InputLimit : public testing::TestWithParam<OversizedInput> {};
INSTANTIATE_TEST_SUITE_P(Input, InputLimit, testing::ValuesIn(kOversizedInputs),
                         [](const auto& input) { return input.param.name; });

TEST_P(InputLimit, IsRefusedWithinAGibibyteAndTenSecondsOfCpu) {
  const TempDir dir;
  const ProcessResult result =
      run_shell(std::format("cd {}; repeat_line() {{ yes -- \"$2\" | head -n $1; }}; {}\n"
                            "ulimit -v 1048576 -t 10; kfdsim generate input -o out",
                            dir.path(), GetParam().make));
  EXPECT_EQ(result.status, 2) << result;
  EXPECT_THAT(result.err, HasSubstr(GetParam().message));
  EXPECT_NE(::access((dir / "out").c_str(), F_OK), 0);
}

TEST(Escapes, NoOverrideLeadsOutOfTheTree) {
  const std::pair<const char*, const char*> cases[] = {
      {"{path: /sys/up, link: ..}, {path: /sys/out, link: up/..}", "any '..' first"},
      {"{path: /sys/class/drm/card0/../x}", "without '..'"},
      {"{path: /sys/a/b/top, link: ../..}, {path: /sys/a/b/top/x, link: ../..}", "leaves the tree"},
      {"{path: /sys/out, link: /etc}", "relative target"},
      {R"({path: /sys/out, link: "..\0/sys"})", "NUL character"},
      {"{path: /dev/.kfdsim/machine.bin}", "must be a path below"},
      {"{path: /etc/passwd}", "must be a path below"}};
  const TempDir dir;
  for (const auto& [files, message] : cases) {
    const std::string config =
        dir.write("x.yaml", std::format("extends: mi210\nfiles: [{}]", files));
    EXPECT_THAT(run_shell(std::format("kfdsim generate {} -o {}", config, dir / "out")).err,
                HasSubstr(message))
        << files;
  }
}

TEST(Escapes, AnArchiveOrADirectoryNeitherWritesNorReadsOutsideItself) {
  const TempDir dir;
  const ProcessResult result = run_shell("cd " + dir.path() + R"sh(
    mkdir -p work/nodes/1; echo 31337 > secret; cd work
    kfdsim generate mi210 -o ../tree
    cp ../tree/sys/class/kfd/kfd/topology/nodes/1/properties nodes/1
    ln -s "$PWD/../secret" nodes/1/gpu_id; ln -s ../../../secret nodes/1/name
    touch ../climber; tar -cPf ../dump.tar nodes ../climber "$PWD/../climber"; rm ../climber
    for dump in ../dump.tar nodes; do
      kfdsim generate $dump -o ../out && kfdsim import $dump && grep -r . ../out || exit
    done; test ! -e ../climber)sh");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, Not(HasSubstr("31337")));
}

TEST(Names, StayTextInEveryOutput) {
  const TempDir dir;
  const std::string name = R"(\e[2J\u009b2J\u202e\uffff</text>\"]]>&)";
  dir.write("x.yaml", std::format("extends: mi210\ndescription: \"{0}\"\n"
                                  "gpus: [{{marketing_name: \"{0}\", kfd_name: \"{0}\"}}]\n"
                                  "topology: {{root: {{config: [{{key: \"{0}\"}}]}}, "
                                  "links: [{{src: \"\\e\\u009b\", dst: \"<\"}}]}}",
                                  name));
  const ProcessResult result = run_shell("cd " + dir.path() + R"sh(
    kfdsim generate x.yaml -o tree; kfdsim capture --root tree -o dump
    kfdsim show x.yaml --svg a.svg; kfdsim diff x.yaml mi210 --exact --junit b.xml
    python3 -c 'import xml.dom.minidom as x; x.parse("a.svg"); x.parse("b.xml")' && echo valid XML
    kfdsim show x.yaml --json | jq -r .description | cmp - tree/sys/class/kfd/kfd/topology/nodes/*[1-9]/name &&
      echo same JSON
    cat a.svg b.xml dump; kfdsim show x.yaml; kfdsim show x.yaml --json; kfdsim check x.yaml
    kfdsim check x.yaml --json; kfdsim diff x.yaml mi210 --all --json; kfdsim new --like x.yaml
    kfdsim import dump; kfdsim import dump --format rocjitsu; kfdsim show $'\e[2J\x9b')sh");
  EXPECT_THAT(result.out, testing::AllOf(HasSubstr("valid XML"), HasSubstr("same JSON")))
      << result.err;
  for (const char* active : {"\x1b", "\x9b", "\xe2\x80\xae"})
    EXPECT_THAT(result.out + result.err, Not(HasSubstr(active)));
}

using Output = WithFuse;

TEST_F(Output, AFullDiskLeavesThePreviousOutput) {
  expect_session(R"sh(
    $ mkdir disk; mount -t tmpfs -o size=16m tmpfs disk; cd disk
    $ kfdsim generate mi25 -o tree && kfdsim capture --root tree -o dump 2> /dev/null
    $ kfdsim new --like mi25 -o a.yaml && kfdsim show mi25 --svg a.svg && cp -a . ../before
    $ ! cat /dev/zero > filler 2> /dev/null
    $ for command in 'generate mi210 -o tree' 'capture --root tree --force -o dump' 'show mi210 --svg a.svg' \
    >                'import dump --force -o a.yaml' 'new --like mi210 --force -o a.yaml'; do
    >   print_error "kfdsim $command"
    > done | uniq -c | xargs
    5 No space left on device
    $ sh $SOURCE/scripts/capture.sh --root tree --force -o dump 2> /dev/null
    [2]
    $ rm filler; diff -r --no-dereference . ../before)sh");
}

// strace kills the program at one system call: while writing, exchanging, or cleaning up.
TEST_F(Output, AKillLeavesACompleteOutputAndTheNextRunSucceeds) {
  KFDSIM_REQUIRE(find_program("strace"));
  expect_session(R"sh(
    $ kill_at() { { strace -o /dev/null -e inject="$1" kfdsim "${@:2}"; } 2> /dev/null; echo -n "$? "; }
    $ match_tree() { diff -r --no-dereference -x '.kfdsim-*' tree $1 > /dev/null && echo $1; }
    $ interrupt_generate() {
    >   kfdsim generate mi25 -o tree; kill_at $1 generate mi25 --gpus 2 -o tree
    >   match_tree old || match_tree new
    > }
    $ kfdsim generate mi25 -o old && kfdsim generate mi25 --gpus 2 -o new
    $ interrupt_generate fchmod:signal=KILL:when=99
    137 old
    $ interrupt_generate renameat2:signal=KILL
    137 old
    $ interrupt_generate renameat2:signal=TERM
    143 new
    $ interrupt_generate rmdir,unlinkat:signal=KILL
    137 new
    $ kfdsim generate mi25 -o tree && diff -r --no-dereference tree old
    $ kfdsim new --like mi25 -o a.yaml && cp a.yaml before
    $ kill_at write:signal=KILL new --like mi210 --force -o a.yaml; cmp a.yaml before && echo intact
    137 intact)sh");
}

}  // namespace
}  // namespace kfdsim::test
