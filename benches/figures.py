"""Prints the README's figures, with nothing but this repository and the package registries.

It builds the program, installs Kingfisher, lays out real code from pinned packages, generates logs with planted
secrets, and runs both scanners on both texts. All of that stays under target/. It needs Linux, GNU time, pip and npm.
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
KINGFISHER = "kingfisher-bin==2.14.0"


def python(*arguments: str | Path, check: bool = True) -> None:
    """Runs one of the project's scripts."""
    sys.stdout.flush()
    subprocess.run([sys.executable, *arguments], cwd=PROJECT, check=check)


def install_kingfisher(folder: Path) -> Path:
    """The scanner itself, and not its Python launcher, whose start would count against it."""
    if not folder.exists():
        python("-m", "pip", "install", "--quiet", "--no-deps", "--only-binary=:all:", "--target", folder, KINGFISHER)
    return max((path for path in folder.rglob("kingfisher") if path.is_file()), key=lambda path: path.stat().st_size)


def describe_machine() -> str:
    """What a figure must be quoted with."""
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else os.uname().machine}, {len(os.sched_getaffinity(0))} cores"


def smoke_test(program: Path, real_text: Path) -> None:
    """Keeps the generator and the comparison working, on a small size and with no other scanner."""
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "generated")
        python("benches/generate.py", real_text / "code", home, "--megabytes", "3")
        python("benches/compare.py", home, "--agentlogs", program, "--runs", "1", "--require-all")


def measure(program: Path, megabytes: str, runs: str) -> None:
    """Makes both texts afresh, and prints a table for each figure."""
    work = PROJECT / "target/bench"
    real_text, generated = work / "real-text", work / "generated"
    for folder in (real_text, generated):
        shutil.rmtree(folder, ignore_errors=True)
    kingfisher = install_kingfisher(work / KINGFISHER.replace("==", "-"))
    python("checks/packages.py", real_text)
    python("benches/generate.py", real_text / "code", generated, "--megabytes", megabytes)
    comparison: list[str | Path] = ["--agentlogs", program, "--kingfisher", kingfisher, "--runs", runs]

    print(f"\nMeasured on {describe_machine()}, beside {KINGFISHER}. Costs are medians of {runs} runs.")
    print("\n## Real code: what is found\n")
    python("checks/real_text.py", program, real_text, "--kingfisher", kingfisher, check=False)
    print("\n## Real code: the cost\n")
    python("benches/compare.py", real_text, *comparison)
    print("## Generated logs: the cost, and what is found\n")
    python("benches/compare.py", generated, *comparison)


def main() -> None:
    """Builds the program if none is named, and measures it."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agentlogs", type=Path, help="a build to measure in place of target/release/agentlogs")
    parser.add_argument("--megabytes", default="200", help="the size of the generated logs")
    parser.add_argument("--runs", default="5")
    parser.add_argument("--smoke-test", type=Path, metavar="REAL_TEXT", help="only check that the scripts work")
    arguments = parser.parse_args()
    if not arguments.agentlogs:
        subprocess.run(["cargo", "build", "--quiet", "--release", "--locked"], cwd=PROJECT, check=True)
    program = (arguments.agentlogs or PROJECT / "target/release/agentlogs").resolve()
    if arguments.smoke_test:
        smoke_test(program, arguments.smoke_test.resolve())
    else:
        measure(program, arguments.megabytes, arguments.runs)


if __name__ == "__main__":
    main()
