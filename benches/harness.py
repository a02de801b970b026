"""Runs a program with no network, no environment and a scratch home, and measures it."""

from __future__ import annotations

import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Run:
    """What one run printed and what it cost."""

    output: bytes
    code: int
    wall: float
    cpu: float
    megabytes: float


def run(command: list[str | Path], home: Path, cores: str | None = None) -> Run:
    """Runs `command` once, on the given `taskset` cores if there are any."""
    pinned = ["taskset", "-c", cores] if cores else []
    scratch = [f"HOME={home}", f"TMPDIR={home}", "PATH=/usr/bin:/bin", "LANG=C.UTF-8"]
    with tempfile.TemporaryFile() as output, tempfile.NamedTemporaryFile("r") as peak:
        # A child of Python starts out with Python's peak memory, so GNU time measures that.
        jail = ["/usr/bin/time", "-q", "-f", "%M", "-o", peak.name, "unshare", "-rn", *pinned, "env", "-i", *scratch]
        start = time.perf_counter()
        child = subprocess.Popen(
            [*jail, *map(str, command)], cwd=home, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        return Run(output.read(), child.returncode, wall, usage.ru_utime + usage.ru_stime, int(peak.read()) / 1000)


def median(runs: list[Run]) -> Run:
    """The median of each cost, with the last output."""
    return Run(
        runs[-1].output,
        runs[-1].code,
        statistics.median(one.wall for one in runs),
        statistics.median(one.cpu for one in runs),
        statistics.median(one.megabytes for one in runs),
    )


def table(header: list[str], rows: list[list[str]]) -> None:
    """Prints a Markdown table."""
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |")
    print()
