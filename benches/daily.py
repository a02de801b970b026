"""What the cache gains: a first audit beside later ones, on a home that changes a little in between.

The home is made of the given folders of logs. The first is copied as often as it takes to reach the size.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import random
import shutil
import sqlite3
import statistics
import string
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from harness import Run, median, run, table

MB = 10**6
# The cache trusts no file that has changed in the last two seconds.
SETTLING = 2.2
FIRST = "first audit, cache written"


def size_of(folder: Path) -> int:
    """The bytes of all its files."""
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def record(text: str) -> str:
    """One line of a log."""
    return json.dumps({"type": "event_msg", "payload": {"type": "user_message", "message": text}}) + "\n"


class Bench:
    """A scratch home, and what each kind of run has cost in it."""

    def __init__(self, program: Path, home: Path) -> None:
        self.program, self.home = program, home
        self.costs: dict[str, list[Run]] = defaultdict(list)
        self.random = random.Random(1)

    def fill(self, folders: list[Path], megabytes: int) -> None:
        """Lays the logs out as Codex does: side by side, in a folder for each day."""
        rest = megabytes * MB - sum(map(size_of, folders[1:]))
        copies = [folders[0]] * max(1, -(-rest // size_of(folders[0]))) + folders[1:]
        files = [path for folder in copies for path in sorted(folder.rglob("*")) if path.is_file()]
        for number, path in enumerate(files):
            day = self.home / f".codex/sessions/{number % 365}"
            day.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, day / f"{number}-{path.name}")

    def plant(self, count: int) -> None:
        """Puts that many keys and passwords into logs, each of them three times."""
        logs = self.logs()
        for number in range(count):
            value = self.word(14) if number % 2 else f"sk_live_{self.word(24)}"
            for text in [f"DB_PASSWORD={value}", f"try {value}", f"and {value} again"]:
                with self.random.choice(logs).open("a") as log:
                    log.write("\n" + record(text))

    def add_database(self, megabytes: int) -> None:
        """Fills one with the logs' lines, as an editor that keeps all its conversations in one file would."""
        lines = (line for path in self.logs() for line in path.read_bytes().splitlines())
        with contextlib.closing(sqlite3.connect(self.home / ".codex/state.sqlite")) as database, database:
            database.execute("CREATE TABLE items (data)")
            database.executemany("INSERT INTO items VALUES (?)", ((line,) for line in lines))
            size = database.execute("SELECT sum(length(data)) FROM items").fetchone()[0]
            rows = database.execute("SELECT count(*) FROM items").fetchone()[0]
            for _ in range(megabytes * MB // size):
                database.execute("INSERT INTO items SELECT data FROM items LIMIT ?", (rows,))

    def logs(self) -> list[Path]:
        """Those that can be appended to."""
        return sorted((self.home / ".codex/sessions").rglob("*.jsonl"))

    def word(self, length: int) -> str:
        """Random letters and digits."""
        return "".join(self.random.choices(string.ascii_letters + string.digits, k=length))

    def measure(self, name: str, *arguments: str | Path) -> Run:
        """Runs the program once, and notes the cost."""
        result = run([self.program, *arguments], self.home)
        if result.code == 2:
            raise SystemExit(f"{name}: the program refused to run")
        self.costs[name].append(result)
        return result

    def change(self, last_words: str = "and so on") -> None:
        """Appends to one file in a hundred, and to the database if there is one."""
        files = sum(path.is_file() for path in (self.home / ".codex/sessions").rglob("*"))
        for number, path in enumerate(self.random.sample(self.logs(), max(1, files // 100))):
            with path.open("a") as log:
                log.write(record("and so on" if number else last_words))
        if (self.home / ".codex/state.sqlite").exists():
            with contextlib.closing(sqlite3.connect(self.home / ".codex/state.sqlite")) as database, database:
                database.execute("INSERT INTO items VALUES (?)", (record("and so on"),))
        time.sleep(SETTLING)

    def audits(self) -> None:
        """One turn of each kind of audit. The last one's report must equal a fresh one."""
        shutil.rmtree(self.home / ".cache", ignore_errors=True)
        self.measure(FIRST, "audit")
        self.measure("nothing changed", "audit")
        leak = json.loads(run([self.program, "audit", "--format", "json"], self.home).output)["leaks"][0]["id"]
        self.measure("show", "show", leak)
        self.measure("allow", "allow", leak)
        shutil.rmtree(self.home / ".config")
        self.change()
        self.measure("1% of the files changed", "audit")
        self.change(f"use sk_live_{self.word(24)}")
        cached = self.measure("1% changed, with a new secret", "audit")
        if self.measure("--no-cache", "audit", "--no-cache").output != cached.output:
            raise SystemExit("a cached report differs from a fresh one")

    def passwords(self) -> None:
        """One turn with one plain password to search for, and one with forty awkward ones."""
        forty = [self.word(9) for _ in range(36)] + [f"Contraseña-{self.word(4)}" for _ in range(4)]
        for name, values in [("one password", [self.word(20)]), ("forty passwords", forty)]:
            env = self.home / "passwords.env"
            env.write_text("".join(f"DB{number}_PASSWORD={value}\n" for number, value in enumerate(values)))
            self.measure(f"--no-cache, {name}", "audit", "--no-cache", "--env-file", env)


def main() -> None:
    """Prints the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--agentlogs", type=Path, default=Path("target/release/agentlogs"))
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--leaks", type=int, default=50, help="how many secrets to plant")
    parser.add_argument("--database", type=int, metavar="MEGABYTES", help="add a database that changes every time")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.agentlogs.resolve(), Path(folder))
        bench.fill(arguments.folders, arguments.megabytes)
        bench.plant(arguments.leaks)
        if arguments.database:
            bench.add_database(arguments.database)
        files = sum(path.is_file() for path in bench.home.rglob("*"))
        print(f"{size_of(bench.home) / MB:.0f} MB in {files} files\n")
        time.sleep(SETTLING)
        for _ in range(arguments.runs):
            bench.audits()
            if not arguments.database:
                bench.passwords()
    rows = []
    for name, runs in bench.costs.items():
        # Runs of one turn are close in time, so their ratio says more than that of two medians.
        gain = statistics.median(first.cpu / one.cpu for first, one in zip(bench.costs[FIRST], runs, strict=True))
        rows.append([name, f"{median(runs).cpu:.2f}", f"{gain:.2f}", f"{median(runs).megabytes:.0f}"])
    table(["Run", "CPU s", "First audit over this", "Peak MB"], rows)


if __name__ == "__main__":
    main()
