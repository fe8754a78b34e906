"""Tests the shard runner against a program whose cases pass, fail, crash and hang."""

import io
import time
import unittest

from runner import Limits, Shard, Status, run_shard

SCRIPT = """for name; do
  echo "[ RUN      ] $name"
  case $name in
    pass*) echo "[       OK ] $name (1 ms)" ;;
    fail) echo "[  FAILED  ] $name, where GetParam() = 1" ;;
    skip) echo "[  SKIPPED ] $name" ;;
    crash) kill -SEGV $$ ;;
    hang) sleep 600 ;;
  esac
done"""


def run_cases(
    cases: list[str], script: str = SCRIPT, budget_s: float = 60, timeout_s: float = 60
) -> list[Status]:
    shard = Shard("test", cases, lambda selected: ["sh", "-c", script, "sh", *selected])
    limits = Limits(time.monotonic() + budget_s, timeout_s)
    return list(run_shard(shard, limits, io.StringIO()).values())


class RunnerTest(unittest.TestCase):
    def test_resumes_after_a_crash(self) -> None:
        self.assertEqual(
            run_cases(["pass1", "crash", "fail", "skip", "pass2"]),
            [Status.PASSED, Status.FAILED, Status.FAILED, Status.NOT_RUN, Status.PASSED],
        )

    def test_resumes_after_a_timeout(self) -> None:
        self.assertEqual(run_cases(["hang", "pass"], timeout_s=2), [Status.FAILED, Status.PASSED])

    def test_counts_cases_past_the_deadline_as_not_run(self) -> None:
        self.assertEqual(run_cases(["hang", "pass"], budget_s=0.2), [Status.NOT_RUN] * 2)

    def test_fails_every_case_of_a_program_that_cannot_start(self) -> None:
        self.assertEqual(run_cases(["pass1", "pass2"], script="exit 127"), [Status.FAILED] * 2)
