"""Runs a shard of test cases that report in GoogleTest's format, and survives crashes and hangs."""

import enum
import os
import re
import select
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TextIO

STATUS_LINE = re.compile(r"\[ +(RUN|OK|FAILED|SKIPPED) +\] ([^\s,]+)")
MAX_LOGGED_LINES_PER_CASE = 200


class Status(enum.Enum):
    PASSED = "passed"
    FAILED = "failed"
    NOT_RUN = "not run"


STATUS_BY_MARKER = {"OK": Status.PASSED, "FAILED": Status.FAILED, "SKIPPED": Status.NOT_RUN}


@dataclass
class Shard:
    """`make_command` returns a command that runs the given cases and no others."""

    name: str
    cases: list[str]
    make_command: Callable[[list[str]], list[str]]


@dataclass
class Limits:
    deadline: float  # by time.monotonic()
    case_timeout_s: float


@dataclass
class ShardRun:
    shard: Shard
    limits: Limits
    log: TextIO
    statuses: dict[str, Status] = field(default_factory=dict)
    case_start: float = 0.0

    def read_lines(self, fd: int) -> Iterator[str]:
        """Yields output lines until end of file, the case timeout or the deadline."""
        pending = b""
        while True:
            end = min(self.case_start + self.limits.case_timeout_s, self.limits.deadline)
            timeout = end - time.monotonic()
            if timeout <= 0 or not select.select([fd], [], [], timeout)[0]:
                return
            chunk = os.read(fd, 1 << 16)
            *lines, pending = (pending + (chunk or b"\n")).split(b"\n")
            yield from (line.decode(errors="replace") for line in lines)
            if not chunk:
                return

    def run_process(self, cases: list[str]) -> None:
        """Runs `cases` in one process, and records the status of each one that it reaches."""
        remaining = set(cases)
        current, line_count = None, 0
        self.case_start = time.monotonic()
        with subprocess.Popen(
            self.shard.make_command(cases),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ) as process:
            assert process.stdout is not None
            try:
                for line in self.read_lines(process.stdout.fileno()):
                    match = STATUS_LINE.search(line)
                    line_count += 1
                    if match or line_count <= MAX_LOGGED_LINES_PER_CASE:
                        print(line, file=self.log, flush=True)
                    if not match or match[2] not in remaining:
                        continue
                    self.case_start, line_count = time.monotonic(), 0
                    current = match[2] if match[1] == "RUN" else None
                    if current is None:
                        self.statuses[match[2]] = STATUS_BY_MARKER[match[1]]
                        remaining.remove(match[2])
            finally:
                os.killpg(process.pid, signal.SIGKILL)
        if not remaining or time.monotonic() >= self.limits.deadline:
            return
        # If the process ended outside a case without finishing any, a restart would do the same.
        stopped = [current] if current else cases if len(remaining) == len(cases) else []
        timed_out = time.monotonic() - self.case_start >= self.limits.case_timeout_s
        reason = f"timeout of {self.limits.case_timeout_s:g} s" if timed_out else "process ended"
        for case in stopped:
            print(f"[  FAILED  ] {case} ({reason})", file=self.log, flush=True)
            self.statuses[case] = Status.FAILED


def run_shard(shard: Shard, limits: Limits, log: TextIO) -> dict[str, Status]:
    """Returns each case's status. One that is skipped or misses the deadline is NOT_RUN."""
    run = ShardRun(shard, limits, log)
    while time.monotonic() < limits.deadline:
        remaining = [case for case in shard.cases if case not in run.statuses]
        if not remaining:
            break
        run.run_process(remaining)
    return {case: run.statuses.get(case, Status.NOT_RUN) for case in shard.cases}
