"""Runs agentlogs in a scratch home, with nothing of this machine's environment."""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

Json = Any


def agentlogs(program: Path, home: Path, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
    """Runs one command."""
    environment = {"HOME": str(home), "TMPDIR": str(home), "PATH": "/usr/bin:/bin"}
    return subprocess.run(
        [program.resolve(), *arguments], cwd=home, env=environment, capture_output=True, text=True, check=False
    )


def leaks(program: Path, home: Path, *arguments: str | Path) -> list[Json]:
    """What an audit finds, with whole values."""
    report = agentlogs(program, home, "audit", "--format", "json", "--reveal", *arguments)
    found: list[Json] = json.loads(report.stdout)["leaks"]
    return found


def conclude(subject: str, failures: list[str]) -> None:
    """Prints the verdict, and exits with it."""
    print(*failures, f"{subject}: {len(failures)} failed", sep="\n")
    sys.exit(bool(failures))
