"""The suites: their packages and GPUs, and how each is divided into shards."""

import mmap
import random
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from debian_root import EXPERIMENTAL_PREFIX, DebianRoot
from runner import Shard

SOURCE_DIRECTORY = Path(__file__).resolve().parents[2]
# The GPUs for which Debian's libraries ship kernels, one of each architecture.
LIBRARY_GPUS = ["mi210", "rx7900xtx", "mi100", "gfx906", "rx6900xt"]
CASES_PER_SHARD = 250
# Those whose firmware reclaims scratch memory asynchronously.
ASYNC_RECLAIM_GPUS = ["mi300x"]


@dataclass
class Context:
    root: DebianRoot
    kfdsim: Path
    gpu: str
    work_directory: Path
    generator: random.Random

    def wrap_command(self, command: list[str]) -> list[str]:
        """Returns a command that runs `command` in the root, on the simulated GPU."""
        # The preloaded library is below the program's prefix.
        shared = [self.kfdsim.parents[1], SOURCE_DIRECTORY, self.work_directory]
        return [str(self.kfdsim), "run", self.gpu, "--", *self.root.wrap_command(command, shared)]

    def read_output(self, command: list[str]) -> str:
        return subprocess.check_output(self.wrap_command(command), text=True)

    def shuffle_indices(self, count: int) -> list[int]:
        return self.generator.sample(range(count), count)


@dataclass
class Suite:
    packages: list[str]
    gpus: list[str]
    make_shards: Callable[[Context], Iterator[Shard]]


def list_gtest_cases(context: Context, command: list[str], pattern: str) -> list[str]:
    listing = context.read_output([*command, "--gtest_list_tests", f"--gtest_filter={pattern}"])
    cases, prefix = [], ""
    for line in listing.splitlines():
        name = line.partition("#")[0].strip()
        if not line.startswith(" "):
            prefix = name if name.endswith(".") and " " not in name else ""
        elif prefix and name:
            cases.append(prefix + name)
    return [case for case in cases if "DISABLED_" not in case]


def make_gtest_shard(context: Context, name: str, command: list[str], cases: list[str]) -> Shard:
    def make_command(selected: list[str]) -> list[str]:
        return context.wrap_command([*command, f"--gtest_filter={':'.join(selected)}"])

    return Shard(name, cases, make_command)


def make_gtest_shards(program: str, pattern: str, context: Context) -> Iterator[Shard]:
    cases = list_gtest_cases(context, [program], pattern)
    shard_count = len(cases) // CASES_PER_SHARD + 1
    for index in context.shuffle_indices(shard_count):
        name = f"{index}/{shard_count}"
        yield make_gtest_shard(context, name, [program], cases[index::shard_count])


def make_directory_shards(directory: str, context: Context) -> Iterator[Shard]:
    """Each round takes a few more cases from every test program of `directory`."""
    cases_per_program = 20
    names = sorted(path.name for path in context.root.get_host_path(directory).glob("test_*"))
    pending: list[tuple[str, list[str] | None]] = [
        (names[index], None) for index in context.shuffle_indices(len(names))
    ]
    while pending:
        name, cases = pending.pop(0)
        command = [f"{directory}/{name}"]
        if cases is None:
            cases = list_gtest_cases(context, command, "*")
            context.generator.shuffle(cases)
        yield make_gtest_shard(context, name, command, cases[:cases_per_program])
        if len(cases) > cases_per_program:
            pending.append((name, cases[cases_per_program:]))


def make_rocblas_shards(context: Context) -> Iterator[Shard]:
    """rocblas-test takes minutes to read its 900 MB of cases, so each shard gets a file of its own."""
    shard_count = 1499  # a prime, so that a shard does not follow the period of a parameter
    data_path = context.root.get_host_path("/usr/share/librocblas4-tests/data/rocblas_gtest.data")
    shard_path = context.work_directory / "rocblas_shard.data"
    program = "/usr/libexec/rocm/librocblas4-tests/rocblas-test"
    command = ["env", "GTEST_LISTENER=PASS_LINE_IN_LOG", program, "--data", str(shard_path)]
    with data_path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        # The header is an 8-byte signature, one record and an 8-byte trailer.
        header_bytes = data.find(b"ROCblas\0") + 8
        record_bytes = header_bytes - 16
        for index in context.shuffle_indices(shard_count):
            first = header_bytes + index * record_bytes
            offsets = range(first, len(data), shard_count * record_bytes)
            records = [data[offset : offset + record_bytes] for offset in offsets]
            shard_path.write_bytes(data[:header_bytes] + b"".join(records))
            cases = list_gtest_cases(context, command, "*quick*")
            yield make_gtest_shard(context, f"{index}/{shard_count}", command, cases)


def make_runtime_shards(library_path: str, context: Context) -> Iterator[Shard]:
    """Our own HIP program, on the ROCr that `library_path` selects."""
    program = str(context.work_directory / "runtime_checks")
    source = str(SOURCE_DIRECTORY / "tests/conformance/programs/runtime_checks.hip")
    # hipcc compiles for the GPU that it finds.
    context.read_output(["hipcc", "-O2", f"-I{SOURCE_DIRECTORY}", source, "-o", program])
    script = (
        'for name; do echo "[ RUN ] $name"; '
        'if "$0" "$name"; then echo "[ OK ] $name"; else echo "[ FAILED ] $name"; fi; done'
    )
    command = ["env", f"LD_LIBRARY_PATH={library_path}", "sh", "-c", script, program]
    cases = context.read_output([program, "--list"]).split()
    if context.gpu not in ASYNC_RECLAIM_GPUS:
        cases.remove("scratch_reclaim")
    yield Shard("all", cases, lambda selected: context.wrap_command(command + selected))


def define_gtest_suite(package: str, program: str, pattern: str) -> Suite:
    make_shards = partial(make_gtest_shards, f"/usr/libexec/rocm/{package}/{program}", pattern)
    return Suite([package, "libopenblas0-pthread"], LIBRARY_GPUS, make_shards)


def define_directory_suite(package: str) -> Suite:
    make_shards = partial(make_directory_shards, f"/usr/libexec/rocm/{package}")
    return Suite([package], LIBRARY_GPUS, make_shards)


HIP_PACKAGES = ["hipcc", "libamdhip64-dev", "rocminfo", "kmod"]
RUNTIME_GPUS = ["mi300x", "mi210", "rx7900xtx"]
EXPERIMENTAL_ROCR = f"{EXPERIMENTAL_PREFIX}/libhsa-runtime64-1/usr/lib/x86_64-linux-gnu"

SUITES = {
    "runtime": Suite(HIP_PACKAGES, RUNTIME_GPUS, partial(make_runtime_shards, "")),
    "runtime-experimental": Suite(
        [*HIP_PACKAGES, "libhsa-runtime64-1/experimental"],
        RUNTIME_GPUS,
        partial(make_runtime_shards, EXPERIMENTAL_ROCR),
    ),
    "rocblas": Suite(
        ["librocblas4-tests", "libopenblas0-pthread"], LIBRARY_GPUS, make_rocblas_shards
    ),
    "rocsolver": define_gtest_suite("librocsolver0-tests", "rocsolver-test", "checkin_lapack*"),
    "rocfft": define_gtest_suite("librocfft0-tests", "rocfft-test", "*"),
    "rocsparse": define_gtest_suite("librocsparse1-tests", "rocsparse-test", "*quick*"),
    "rocprim": define_directory_suite("librocprim-tests"),
    "rocthrust": define_directory_suite("librocthrust-tests"),
    "rocrand": define_directory_suite("librocrand1-tests"),
}
