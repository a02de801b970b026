"""Measures `agentlogs watch`: its cost when idle and for an append, and how soon it reports.

The home is made of copies of a folder of transcripts: one large log, and many files that share the rest of the size.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import run, table

LARGE = ".claude/projects/large/log.jsonl"


def fill(home: Path, lines: list[bytes], options: argparse.Namespace) -> None:
    """Writes the logs, and a database of 100 MB."""
    text = b"".join(lines)
    (home / LARGE).parent.mkdir(parents=True)
    with (home / LARGE).open("wb") as log:
        while log.tell() < 10**9:
            log.write(text)
    size, start = (options.gigabytes - 1) * 10**9 // options.files, 0
    for number in range(options.files):
        start = start if start + size < len(text) else 0
        end = text.find(b"\n", start + size) + 1 or len(text)
        path = home / f".claude/projects/p{number % 200}/{number}.jsonl"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text[start:end])
        start = end
    (home / ".codex").mkdir()
    with contextlib.closing(sqlite3.connect(home / ".codex/logs_2.sqlite")) as database, database:
        database.execute("CREATE TABLE logs (body TEXT)")
        database.executemany("INSERT INTO logs VALUES (?)", (["an ordinary line " * 60] for _ in range(100_000)))
    (home / "shop").mkdir()
    append(home, ".claude/projects/p0/first.jsonl", "log in with Vq8-marrow-Lx2Rt7")


def append(home: Path, name: str, text: str) -> None:
    """Adds a record to a log. All are of one project, because a new project costs a walk over every file."""
    line = json.dumps({"cwd": str(home / "shop"), "type": "user", "message": {"role": "user", "content": text}}) + "\n"
    with (home / name).open("a") as log:
        log.write(line)


class Watcher:
    """A running `watch`."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdout and process.stderr
        self.process, self.output = process, process.stdout
        process.stderr.readline()

    def cpu(self) -> float:
        """Seconds so far, of the threads that are alive."""
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(path.read_text().split()[0]) for path in threads) / 1e9

    def megabytes(self) -> float:
        """What is resident now."""
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * 4096 / 1e6

    def rest(self) -> None:
        """Waits until it has done nothing for a while."""
        while True:
            before = self.cpu()
            time.sleep(3)
            if abs(self.cpu() - before) < 0.002:
                return

    def delay(self, write: Callable[[], object]) -> str:
        """The time from a write to its report."""
        start = time.perf_counter()
        write()
        while json.loads(self.output.readline())["type"] != "leak":
            pass
        return f"{time.perf_counter() - start:.2f} s"


@contextlib.contextmanager
def watching(program: Path, home: Path, *options: str) -> Iterator[Watcher]:
    """Runs `watch` for as long as the block lasts."""
    command = [
        "unshare",
        "-rn",
        str(program),
        "watch",
        "--home",
        str(home),
        "--format",
        "jsonl",
        "--no-notify",
        *options,
    ]
    with subprocess.Popen(command, env={}, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield Watcher(process)
        finally:
            process.kill()


def measure(program: Path, home: Path) -> Iterator[list[str]]:
    """Each figure, with its name."""

    key = [run([program, "rules", "expand", "sk_live_{base62:32}"], home).output.decode() for _ in range(4)].pop

    def insert() -> None:
        with contextlib.closing(sqlite3.connect(home / ".codex/logs_2.sqlite")) as database, database:
            database.execute("INSERT INTO logs VALUES (?)", [key()])

    full = run([program, "audit", "--no-pii", home / LARGE], home).cpu
    with watching(program, home) as watcher:
        watcher.rest()
        before = watcher.cpu()
        time.sleep(30)
        yield ["Idle", f"{(watcher.cpu() - before) / 30:.4%} of a core, {watcher.megabytes():.0f} MB"]
        before = watcher.cpu()
        append(home, LARGE, "an ordinary line " * 600)
        watcher.rest()
        yield ["10 kB more in the 1 GB log", f"{(watcher.cpu() - before) / full:.2%} of that log's full scan"]
        yield ["A key in a database of 100 MB", watcher.delay(insert)]
        yield ["A key at the end of the 1 GB log", watcher.delay(lambda: append(home, LARGE, key()))]
        yield ["A key in a new file", watcher.delay(lambda: append(home, LARGE.replace("log.", "new."), key()))]
        watcher.rest()
        env = home / "shop/.env"
        yield [
            "A new value in `.env`, in an old log",
            watcher.delay(lambda: env.write_text("PASSWORD=Vq8-marrow-Lx2Rt7")),
        ]
    with watching(program, home, "--no-events") as watcher:
        time.sleep(5)
        yield ["With polling, a key at the end of the log", watcher.delay(lambda: append(home, LARGE, key()))]


def main() -> None:
    """Makes the home, and prints the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("program", "transcripts"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--gigabytes", type=int, default=10)
    parser.add_argument("--files", type=int, default=20_000)
    options = parser.parse_args()
    logs = sorted(options.transcripts.rglob("*.jsonl"))
    with tempfile.TemporaryDirectory() as folder:
        fill(Path(folder), [path.read_bytes().rstrip() + b"\n" for path in logs], options)
        table(["What", "Measured"], list(measure(options.program, Path(folder))))


if __name__ == "__main__":
    main()
