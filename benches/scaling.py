"""How the time and memory of an audit and an export grow, and what input made to hurt it costs.

Each case builds a home from a corpus or from nothing, audits it, and deletes it. The largest needs 3 GB of disk.
"""

from __future__ import annotations

import argparse
import base64
import contextlib
import itertools
import json
import random
import shutil
import sqlite3
import string
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from harness import median, run, table

Builder = Callable[[Path], object]
LOG = ".codex/sessions/log.jsonl"
MB = 10**6


def words(count: int, length: int) -> list[str]:
    """Distinct random strings, the same every time."""
    source = random.Random(1)
    return ["".join(source.choices(string.ascii_letters + string.digits, k=length)) for _ in range(count)]


def keys(count: int) -> list[str]:
    """Made-up tokens."""
    return ["sk_" + "live_" + word for word in words(count, 32)]


def write(path: Path, pieces: Iterable[bytes]) -> Path:
    """Makes a file, and its folders."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.writelines(pieces)
    return path


def records(texts: Callable[[], Iterable[str]]) -> Builder:
    """One log with a record for each text."""
    return lambda home: write(home / LOG, (json.dumps({"text": text}).encode() + b"\n" for text in texts()))


def flood(piece: str) -> Builder:
    """One record that is 20 MB of one thing."""
    return lambda home: write(home / LOG, [b'{"a":', piece.encode() * (20 * MB // len(piece))])


def small_files(count: int) -> Builder:
    """That many logs of one line, the first with a secret."""
    texts = [keys(1)[0], *["Nothing of note."] * (count - 1)]
    line = '{{"type":"event_msg","payload":{{"text":"{}"}}}}\n'.format
    return lambda home: [
        write(home / f".codex/sessions/{n % 500}/{n}.jsonl", [line(text).encode()]) for n, text in enumerate(texts)
    ]


def database(cells: Callable[[], Iterable[bytes]]) -> Builder:
    """A database with these cells, and a view that never ends."""

    def build(home: Path) -> None:
        (home / ".codex").mkdir()
        with contextlib.closing(sqlite3.connect(home / ".codex/state.sqlite")) as connection, connection:
            connection.execute("CREATE TABLE items (data)")
            connection.execute(
                "CREATE VIEW v AS WITH RECURSIVE n AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT * FROM n"
            )
            connection.executemany("INSERT INTO items VALUES (?)", ((cell,) for cell in cells()))

    return build


def commits(count: int) -> Builder:
    """A checkout in which each commit rewrites one of 500 transcripts. Only the first has a secret."""

    def build(home: Path) -> None:
        stream = []
        for number in range(count):
            text = keys(1)[0] if number == 0 else f"Turn {number}. " + "Nothing of note. " * 200
            log = json.dumps({"type": "event_msg", "payload": {"text": text}}) + "\n"
            stream.append(f"commit refs/heads/main\ncommitter Test <test@example.com> {number} +0000\ndata 0\n")
            stream.append(f"M 100644 inline .codex/sessions/{number % 500}.jsonl\ndata {len(log)}\n{log}\n")
        for command, given in [
            ("init -q -b main", ""),
            ("fast-import --quiet", "".join(stream)),
            ("reset -q --hard", ""),
        ]:
            scratch = {"HOME": str(home), "PATH": "/usr/bin:/bin"}
            subprocess.run(["git", *command.split()], cwd=home, env=scratch, input=given, text=True, check=True)

    return build


def cases(corpus: Path) -> dict[str, Builder]:
    """Every case, by name."""
    logs = b"".join(path.read_bytes() for path in sorted(corpus.rglob("*.jsonl")))

    def repeated(megabytes: int, text: bytes = logs) -> list[bytes]:
        whole, rest = divmod(megabytes * MB, len(text))
        return [*[text] * whole, text[:rest]]

    def copies(count: int) -> Builder:
        return lambda home: [shutil.copytree(corpus, home / f".codex/sessions/{n}") for n in range(count)]

    def hunted(count: int) -> Builder:
        values = (f"KEY_{n}_TOKEN={word}\n".encode() for n, word in enumerate(words(count, 24)))
        return lambda home: (copies(1)(home), write(home / ".codex/.env", values))

    def bomb(home: Path) -> None:
        write(home / LOG, [subprocess.check_output("head -c 20G /dev/zero | zstd -c", shell=True)])

    def nested(depth: int) -> str:
        return base64.b64encode(nested(depth - 1).encode()).decode() if depth else keys(1)[0]

    return {
        "an empty home": lambda _: None,
        "one small file": small_files(1),
        "the corpus": copies(1),
        "the corpus ten times": copies(10),
        "one 2.6 GB file": lambda home: write(home / LOG, repeated(2600)),
        "one 500 MB line": lambda home: write(home / LOG, repeated(500, logs.replace(b"\n", b" "))),
        "a 2 GB database": database(lambda: (line for text in repeated(2000) for line in text.splitlines())),
        "a 500 MB cell": database(lambda: [b"".join(repeated(500))]),
        "20,000 small files": small_files(20_000),
        "200,000 small files": small_files(200_000),
        "1,000 commits": commits(1000),
        "10,000 commits": commits(10_000),
        "2,000 leaks": records(lambda: keys(2000)),
        "20,000 leaks": records(lambda: keys(20_000)),
        "the corpus and 1,000 hunted values": hunted(1000),
        "the corpus and 10,000 hunted values": hunted(10_000),
        "one secret a million times": records(lambda: keys(1) * MB),
        "a million distinct emails": records(lambda: (f"{word}@larkmoor.net" for word in words(MB, 10))),
        "a zstd bomb": bomb,
        "base64 twenty layers deep": records(lambda: [nested(20)]),
        **{f"20 MB of `{piece}`": flood(piece) for piece in ["[", "\\", "ghp_", "password=", "token ", "a@", "1 "]},
    }


def conversations(count: int) -> Builder:
    """That many logs of Claude Code's, all of one project."""

    def build(home: Path) -> None:
        for name in words(count, 32):
            record = {"type": "user", "sessionId": name, "cwd": "/srv/shop", "message": {"content": "Hello."}}
            write(home / f".claude/projects/-srv-shop/{name}.jsonl", [json.dumps(record).encode()])

    return build


def opencode(count: int) -> Builder:
    """That many conversations in opencode's database."""

    def build(home: Path) -> None:
        path = write(home / ".local/share/opencode/opencode.db", [])
        with contextlib.closing(sqlite3.connect(path)) as connection, connection:
            connection.executescript(
                """CREATE TABLE session (id TEXT PRIMARY KEY, directory, title, share_url);
                CREATE TABLE message (id TEXT PRIMARY KEY, data);
                CREATE TABLE part (id TEXT PRIMARY KEY, message_id, session_id, time_created, data);"""
            )
            for name in words(count, 24):
                connection.execute("INSERT INTO session VALUES (?, '/srv/shop', 'Hello', NULL)", [name])
                connection.execute("INSERT INTO message VALUES (?, ?)", [name, json.dumps({"role": "user"})])
                part = json.dumps({"type": "text", "text": "Hello."})
                connection.execute("INSERT INTO part VALUES (?, ?, ?, 1, ?)", [name, name, name, part])

    return build


def export_rows(program: Path, only: str, runs: int) -> Iterator[list[str]]:
    """The rows of the exports, each at two sizes."""
    exports = [("--project", conversations, "native"), ("from a database", opencode, "markdown")]
    for (title, builder, form), count in itertools.product(exports, (2000, 20_000)):
        name = f"export {title}, {count:,} conversations"
        if only not in name:
            continue
        with tempfile.TemporaryDirectory() as folder:
            home = Path(folder)
            builder(count)(home)
            command: list[str | Path] = [program, "export", "--project", "/srv/shop", "--format", form, "-o"]
            one, two = (
                median([run([*command, tempfile.mkdtemp(dir=home)], home, cores) for _ in range(runs)])
                for cores in ("0", "0,1")
            )
        yield [name, f"{one.wall:.3f}", f"{two.wall:.3f}", f"{two.megabytes:.0f}", str(two.code)]


def main() -> None:
    """Prints the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--agentlogs", type=Path, default=Path("target/release/agentlogs"))
    parser.add_argument("--only", default="", help="run the cases whose name holds this")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    # Capped at two minutes and 2 GB of address space.
    audit: list[str | Path] = ["prlimit", "--cpu=120", f"--as={2 << 30}", arguments.agentlogs.resolve(), "audit"]
    audit.append("--no-cache")
    rows = []
    for name, build in cases(arguments.corpus).items():
        if arguments.only in name:
            with tempfile.TemporaryDirectory() as folder:
                build(Path(folder))
                command = [*audit, ".", "--transcripts-only", "--commits", "HEAD"] if "commits" in name else audit
                turns = [[run(command, Path(folder), cores) for cores in ("0", "0,1")] for _ in range(arguments.runs)]
            one, two = (median(list(runs)) for runs in zip(*turns, strict=True))
            rows.append([name, f"{one.wall:.3f}", f"{two.wall:.3f}", f"{two.megabytes:.0f}", str(two.code)])
    rows += export_rows(arguments.agentlogs.resolve(), arguments.only, arguments.runs)
    table(["Case", "One core, s", "Two cores, s", "Peak MB", "Exit"], rows)


if __name__ == "__main__":
    main()
