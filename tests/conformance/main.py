"""Runs other projects' test suites under kfdsim, in a cached Debian unstable root.

Exits 1 if a case fails that tests/conformance/known_failures.toml does not list, or if a suite
runs no case on a GPU.
"""

import argparse
import fnmatch
import os
import random
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from debian_root import DebianRoot
from runner import Limits, Status, run_shard
from suites import SOURCE_DIRECTORY, SUITES, Context

ROW_FORMAT = "{:22} {:10} {:>7} {:>7} {:>7} {:>8}"


@dataclass
class KnownFailure:
    """Cases that fail because of the library itself. `gpus` and `cases` are glob patterns."""

    suite: str
    gpus: list[str]
    cases: list[str]
    evidence: str

    def matches_case(self, suite: str, gpu: str, case: str) -> bool:
        return (
            suite == self.suite
            and any(fnmatch.fnmatchcase(gpu, pattern) for pattern in self.gpus)
            and any(fnmatch.fnmatchcase(case, pattern) for pattern in self.cases)
        )


def read_known_failures(path: Path) -> list[KnownFailure]:
    try:
        entries = tomllib.loads(path.read_text()).get("failure", [])
        failures = [KnownFailure(**entry) for entry in entries]
    except (tomllib.TOMLDecodeError, TypeError) as error:
        sys.exit(f"conformance: {path}: {error}")
    for failure in failures:
        if not failure.evidence.strip():
            sys.exit(f"conformance: {path}: the entry for {failure.cases} has no evidence")
    return failures


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/conformance", description=__doc__)
    add = parser.add_argument
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    build = SOURCE_DIRECTORY / "build"
    add("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)}; all by default")
    add("--gpu", action="append", help="a machine to test, repeatable; by default the suite's own")
    add("--budget", type=float, default=1800, help="seconds for all tests (default: %(default)s)")
    add("--cases", type=int, help="start no more shards for a suite and GPU after this many cases")
    add("--seed", type=int, help="picks the shards; random by default")
    add("--timeout", type=float, default=600, help="seconds for one case (default: %(default)s)")
    add("--kfdsim", type=Path, default=build / "bin/kfdsim", help="the program to test")
    add("--logs", type=Path, default=build / "conformance", help="the directory for log files")
    add("--root", type=Path, default=cache / "kfdsim/conformance/unstable", help="the Debian root")
    add("--mirror", help="the Debian archive's URL; by default the one in the host's apt sources")
    options = parser.parse_args()
    for name in options.suites:
        if name not in SUITES:
            parser.error(f"unknown suite '{name}'; the suites are {', '.join(SUITES)}")
    if not options.kfdsim.is_file():
        parser.error(f"{options.kfdsim} does not exist; run scripts/quickstart to build it")
    options.suites = options.suites or list(SUITES)
    if options.seed is None:
        options.seed = random.randrange(1_000_000)
    return options


def run_suite(
    options: argparse.Namespace, root: DebianRoot, suite: str, gpu: str, deadline: float
) -> list[tuple[str, Status]]:
    """Runs shards until the deadline or --cases, and returns each of their cases' status."""
    results: list[tuple[str, Status]] = []
    log_path = options.logs / f"{suite}-{Path(gpu).name}-{options.seed}.log"
    with tempfile.TemporaryDirectory() as directory, log_path.open("w") as log:
        generator = random.Random(f"{options.seed} {suite} {gpu}")
        context = Context(root, options.kfdsim.resolve(), gpu, Path(directory), generator)
        try:
            for shard in SUITES[suite].make_shards(context):
                print(f"=== shard {shard.name}", file=log, flush=True)
                results += run_shard(shard, Limits(deadline, options.timeout), log).items()
                run_count = sum(status != Status.NOT_RUN for _, status in results)
                if time.monotonic() >= deadline or (options.cases and run_count >= options.cases):
                    break
        except subprocess.CalledProcessError as error:
            print(error, file=log)
            results.append((f"set-up, with exit status {error.returncode}", Status.FAILED))
    return results


def run_conformance() -> int:
    options = parse_options()
    known_failures = read_known_failures(Path(__file__).with_name("known_failures.toml"))
    root = DebianRoot(options.root, options.mirror)
    root.create_if_missing()
    root.install_packages({name for suite in options.suites for name in SUITES[suite].packages})
    options.logs.mkdir(parents=True, exist_ok=True)

    runs = [(suite, gpu) for suite in options.suites for gpu in options.gpu or SUITES[suite].gpus]
    end = time.monotonic() + options.budget
    problems = []
    print(f"Seed {options.seed}; logs are in {options.logs}")
    print(ROW_FORMAT.format("suite", "gpu", "passed", "failed", "known", "not run"), flush=True)
    for index, (suite, gpu) in enumerate(runs):
        # Time that one run does not use goes to the later ones.
        now = time.monotonic()
        results = run_suite(options, root, suite, gpu, now + (end - now) / (len(runs) - index))
        counts = Counter(status for _, status in results)
        failed = [
            case
            for case, status in results
            if status == Status.FAILED
            and not any(known.matches_case(suite, gpu, case) for known in known_failures)
        ]
        known_count = counts[Status.FAILED] - len(failed)
        row = (counts[Status.PASSED], len(failed), known_count, counts[Status.NOT_RUN])
        print(ROW_FORMAT.format(suite, gpu, *row), flush=True)
        problems += [f"{suite} on {gpu} failed: {case}" for case in failed]
        if counts[Status.NOT_RUN] == len(results):
            problems.append(f"{suite} on {gpu} ran no case; raise --budget, or see its log")
    for problem in problems:
        print(problem)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(run_conformance())
