// No command overwrites one of its inputs, or a file that it did not write.
#include "tests/support/sandbox.h"

namespace kfdsim::test {
namespace {

using Overwrite = WithFuse;

// expect_rejection COMMAND prints the error, and fails if any file changed or the command ran.
const SessionOptions kWithInputs = {.setup = R"sh(
  kfdsim generate mi25 -o tree; kfdsim capture --root tree -o dump 2> /dev/null
  echo 'extends: mi25' > base.yaml; echo 'extends: base.yaml' > top.yaml; echo mine > notes
  take_snapshot() { find . -printf '%p %y %i %s %T@\n' | sort; }
  expect_rejection() {
    local before=$(take_snapshot)
    eval "$1"
    local status=$?
    [ "$before" = "$(take_snapshot)" ] && [ $status = 2 -o $status = 125 ]
  })sh"};

TEST_F(Overwrite, AnInputIsProtectedUnderEveryName) {
  expect_session(R"sh(
    $ ln dump hard; ln -s dump soft; tar cf dump.tar tree
    $ for name in dump ./tree/../dump hard soft; do expect_rejection "kfdsim import dump --force -o $name" || echo failed; done
    kfdsim: --output dump would overwrite the input dump; choose another output path
    kfdsim: --output ./tree/../dump would overwrite the input dump; choose another output path
    kfdsim: --output hard would overwrite the input dump; choose another output path
    kfdsim: --output soft would overwrite the input dump; choose another output path
    $ expect_rejection 'kfdsim import - --force -o dump < dump'
    kfdsim: --output dump would overwrite the input on standard input; choose another output path
    $ expect_rejection 'kfdsim import dump.tar -o dump.tar'
    kfdsim: --output dump.tar would overwrite the input dump.tar; choose another output path
    $ expect_rejection 'kfdsim import dump >> dump'
    kfdsim: standard output would overwrite the input dump; choose another output path
    $ expect_rejection 'kfdsim show top.yaml --svg top.yaml'
    kfdsim: --svg top.yaml would overwrite the input top.yaml; choose another output path
    $ expect_rejection 'kfdsim diff mi25 dump --junit soft'
    kfdsim: --junit soft would overwrite the input dump; choose another output path
    $ touch empty; expect_rejection 'kfdsim diff mi25 dump --accept empty --junit empty'
    kfdsim: --junit empty would overwrite the input empty; choose another output path
    $ expect_rejection 'kfdsim cdi top.yaml --state state -o top.yaml'
    kfdsim: --output top.yaml would overwrite the input top.yaml; choose another output path)sh",
                 kWithInputs);
}

TEST_F(Overwrite, ReferencedFilesAndInputDirectoriesAreProtected) {
  expect_session(R"sh(
    $ expect_rejection 'kfdsim new --like top.yaml --force -o base.yaml'
    kfdsim: --output base.yaml would overwrite the input base.yaml; choose another output path
    $ expect_rejection "kfdsim new --like mi25 --set 'gpus[]={extends: base.yaml}' --force -o base.yaml"
    kfdsim: --output base.yaml would overwrite the input base.yaml; choose another output path
    $ expect_rejection "kfdsim import tree --force -o tree$NODES/0/properties" 2>&1 | cut -d' ' -f4-
    would overwrite the input properties; choose another output path
    $ expect_rejection "kfdsim capture --root tree --force -o tree$CARD/vendor" 2>&1 | cut -d' ' -f4-
    would overwrite the input vendor; choose another output path
    $ (cd tree$NODES && kfdsim import . > config.yaml 2> /dev/null && rm config.yaml)
    $ expect_rejection 'kfdsim generate tree -o tree'
    kfdsim: --output tree would overwrite the input tree; choose another output path
    $ expect_rejection "kfdsim generate tree$NODES -o tree 2> /dev/null"
    $ mkdir out; echo 'extends: mi25' > out/base.yaml; echo 'extends: out/base.yaml' > outer.yaml
    $ expect_rejection 'kfdsim generate outer.yaml -o out'
    kfdsim: --output out would overwrite the input out/base.yaml; choose another output path
    $ echo data > kernel.bin; echo '{extends: mi210, vm: {programs: [{binary_path: kernel.bin}]}}' > exec.yaml
    $ expect_rejection 'kfdsim exec exec.yaml --save 0:4:kernel.bin' 2>&1 | cut -d';' -f1
    kfdsim: --save kernel.bin would overwrite the input kernel.bin)sh",
                 kWithInputs);
}

TEST_F(Overwrite, RunProtectsItsProgramAndItsStandardInput) {
  expect_session(R"sh(
    $ mkdir bin; install /dev/null bin/app; touch empty
    $ expect_rejection 'kfdsim run mi25 --trace bin/app -- bin/app'
    kfdsim: --trace bin/app would overwrite the input bin/app; choose another output path
    $ expect_rejection 'PATH=bin:$PATH kfdsim run mi25 --counters ./bin/app -- app'
    kfdsim: --counters ./bin/app would overwrite the input bin/app; choose another output path
    $ expect_rejection 'kfdsim run mi25 --trace empty -- cat < empty'
    kfdsim: --trace empty would overwrite the input on standard input; choose another output path
    $ expect_rejection 'kfdsim run top.yaml --counters new.csv --trace base.yaml -- true 2> /dev/null')sh",
                 kWithInputs);
}

TEST_F(Overwrite, TwoOutputsCannotBeOneFile) {
  expect_session(R"sh(
    $ ln -s log dangling; touch empty; ln empty hard
    $ expect_rejection 'kfdsim run mi25 --trace dangling --counters ./log -- true'
    kfdsim: --trace dangling and --counters ./log are the same file; give each output its own
    $ expect_rejection 'kfdsim run mi25 --trace empty --counters hard -- true'
    kfdsim: --trace empty and --counters hard are the same file; give each output its own
    $ expect_rejection 'kfdsim show mi25 --json --svg empty >> empty'
    kfdsim: --svg empty and standard output are the same file; give each output its own
    $ expect_rejection 'kfdsim exec mi210 --save 0:4:out --save 8:4:out'
    kfdsim: --save out and --save out are the same file; give each output its own
    $ expect_rejection 'kfdsim cdi mi25 --state state -o state/machine.bin'
    kfdsim: --state state/machine.bin and --output state/machine.bin are the same file; give each output its own
    $ kfdsim run mi25 --trace /dev/null --counters /dev/null -- true
    $ kfdsim show mi25 --svg /dev/stdout > drawing && head -c4 drawing && echo
    <svg)sh",
                 kWithInputs);
}

TEST_F(Overwrite, ConfigsAndCapturesAreReplacedOnlyWithForce) {
  for (const char* command :
       {"kfdsim import dump", "kfdsim capture --root tree", "kfdsim new --like mi25"}) {
    expect_session(R"sh(
    $ expect_rejection "$command -o notes"
    kfdsim: notes exists; choose another name, or add --force
    $ $command -o notes --force 2> /dev/null && kfdsim show notes > /dev/null 2>&1
    $ touch empty; $command -o empty 2> /dev/null && cmp empty notes)sh",
                   {.setup = kWithInputs.setup + "; command='" + command + "'"});
  }
}

TEST_F(Overwrite, TheCaptureScriptFollowsTheSameRules) {
  expect_session(R"sh(
    $ run_script() { sh $SOURCE/scripts/capture.sh --root tree "$@"; }
    $ expect_rejection 'run_script -o notes'
    capture.sh: notes exists; choose another name, or add --force
    $ expect_rejection "run_script --force -o tree$CARD/vendor" 2>&1 | cut -d' ' -f4-
    would overwrite an input; choose another output path
    $ cp $SOURCE/scripts/capture.sh .; expect_rejection 'sh capture.sh --root tree --force -o ./capture.sh'
    capture.sh: -o ./capture.sh would overwrite an input; choose another output path
    $ run_script --force -o notes && head -1 notes
    kfdsim-capture 1)sh",
                 kWithInputs);
}

// Each command writes the file named by $1.
TEST_F(Overwrite, AReportReplacesOnlyAFileOfItsOwnKind) {
  expect_session(R"sh(
    $ write_svg() { kfdsim show mi25 --svg $1; }
    > write_junit() { kfdsim diff mi25 mi25 --junit $1 > /dev/null; }
    > write_trace() { kfdsim run mi25 --trace $1 -- head -c0 $CARD/vendor; }
    > write_counters() { kfdsim run mi25 --counters $1 -- true; }
    > write_manual() { kfdsim manual -o $1; }
    > write_spec() { kfdsim cdi mi25 --state state -o $1 && cp $1 copy && kfdsim unmount state && mv copy $1; }
    $ kinds='svg junit trace counters manual spec'
    $ for kind in $kinds; do write_$kind $kind.json && test -s $kind.json && write_$kind $kind.json || echo $kind; done
    $ echo '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1 1"/>' > logo.json
    > echo '<?xml version="1.0"?><testsuite name="unit"/>' > unit.json; echo '12 apples = 3' > list.json
    $ for kind in $kinds; do
    >   for file in notes *.json; do
    >     [ $file = $kind.json ] || expect_rejection "write_$kind $file 2> /dev/null" || echo "$kind replaced $file"
    >   done
    > done
    $ write_svg notes
    kfdsim: --svg notes: the file exists and is not a kfdsim drawing; remove it, or choose another name
    [2]
    $ write_svg >(head -c4; cat > /dev/null; echo); wait $!
    <svg)sh",
                 kWithInputs);
}

// These prefixes are from files that version 0.1.0 wrote.
TEST_F(Overwrite, ReportsOfEarlierVersionsAreRecognized) {
  expect_session(R"sh(
    $ for line in '7 open /dev/kfd = ok' '7 tree find /sys/class/x = ENOENT' '7 stat /dev/a b = errno 95'; do
    >   echo "$line" > log; kfdsim run mi25 --trace log -- true || echo "$line"
    > done
    $ echo 'pid,gpu_id,queue,name,waves' > log; kfdsim run mi25 --counters log -- true
    $ printf '[\n{"pid": 7, "gpu_id": 1, "queue": 0}]\n' > log; kfdsim run mi25 --counters log -- true
    $ cat > report <<'END'
    > <?xml version="1.0" encoding="UTF-8"?>
    > <testsuite name="mi25 vs mi25" tests="1" failures="0" skipped="0">
    >   <testcase classname="kfdsim.diff" name="9 values compared"/>
    > END
    $ kfdsim diff mi25 mi25 --junit report > /dev/null
    $ cat > drawing <<'END'
    > <svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9" width="9" height="9">
    > <rect width="100%" height="100%" fill="white" style="stroke:none"/>
    > END
    $ kfdsim show mi25 --svg drawing)sh");
}

}  // namespace
}  // namespace kfdsim::test
