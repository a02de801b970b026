"""Audits 50 made-up laptops under a real policy, and asks real DuckDB the shipped questions about their reports.

Each laptop is a namespace with its own host name and its own `/etc`. With `--simulate N`, the same SQL is then timed on
N machines, whose reports are copies of those 50 with other names and fingerprints.
"""

from __future__ import annotations

import argparse
import hashlib
import hmac
import json
import random
import re
import shutil
import sqlite3
import string
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb

RECIPES = Path(__file__).resolve().parent.parent / "recipes/fleet"
REPORT = ".local/state/agentlogs-fleet/report.jsonl"
CHANCE = random.Random(22)
KEY = CHANCE.randbytes(32).hex()
HOSTS = [f"laptop-{number:02}" for number in range(50)]
QUESTIONS = ["spread", "reached('{}')", "live", "silent(INTERVAL 7 DAY)"]


def made_up(prefix: str, length: int) -> str:
    """A secret that opens nothing."""
    return prefix + "".join(CHANCE.choices(string.ascii_letters + string.digits, k=length))


def fingerprint(value: str) -> str:
    """As the manual defines it."""
    return hmac.new(KEY.encode(), value.encode(), "sha256").hexdigest()


def expect(what: str, found: object, wanted: object) -> None:
    """Ends the check unless the two are equal."""
    if found != wanted:
        sys.exit(f"FAILED {what}: {found!r}, and not {wanted!r}")
    print(f"ok   {what}")


def on_laptop(top: Path, host: str, *command: str | Path) -> int:
    """Runs a command as that laptop's user, and returns its exit code."""
    script = 'hostname "$1" && mount --bind "$2" /etc && shift 2 && exec "$@"'
    home = top / host / "ann"
    env = {"HOME": str(home), "TMPDIR": str(home), "USER": "ann", "PATH": f"{top}/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
    namespace: list[str | Path] = ["unshare", "-rmun", "sh", "-c", script, "sh", host, top / "etc"]
    return subprocess.run([*namespace, *command], env=env, capture_output=True, check=False).returncode


def build_fleet(top: Path, program: Path) -> dict[str, list[str]]:
    """Writes the homes and their reports. Returns the laptops on which each secret was planted."""
    (top / "bin").mkdir()
    (top / "bin/agentlogs").symlink_to(program)
    (top / "etc/agentlogs").mkdir(parents=True, mode=0o755)
    shutil.copyfile(RECIPES / "policy.toml", top / "etc/agentlogs/policy.toml")
    (top / "etc/agentlogs/id.key").write_text(KEY + "\n")
    planted = {
        made_up("sk_live_", 32): HOSTS[:30],
        made_up("Pw7", 11): HOSTS[20:32],
        made_up("sk_live_", 32): HOSTS[40:43],
    }
    planted |= {made_up("Pw7", 11): [host] for host in HOSTS[:45]}
    for host in HOSTS:
        home = top / host / "ann"
        texts = ["hello", *(f"DB_PASSWORD={value}" for value, hosts in planted.items() if host in hosts)]
        records = [{"session_id": host, "ts": 1_790_000_000 + at, "text": text} for at, text in enumerate(texts)]
        (home / ".codex").mkdir(parents=True, mode=0o700)
        (home / ".codex/history.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
        # Every user would rather not be reported on.
        (home / ".config/agentlogs").mkdir(parents=True)
        (home / ".config/agentlogs/config.toml").write_text('exclude = ["**/*.jsonl"]\n')
    on_laptop(top, HOSTS[41], "agentlogs", "redact", "--apply", "--yes")
    expect("every scheduled run ends well", {on_laptop(top, host, RECIPES / "agentlogs-report") for host in HOSTS}, {0})
    return planted


def age_and_break(top: Path, live: str) -> None:
    """Makes of some reports what time, a full disk and `verify` would."""

    def rewrite(host: str, pattern: str, new: str) -> None:
        path = top / host / "ann" / REPORT
        path.write_text(re.sub(pattern, new, path.read_text()))

    rewrite(HOSTS[48], r'"time":"[^"]+"', '"time":"2026-01-01T00:00:00Z"')
    rewrite(HOSTS[44], r',"result".*\n', "")
    rewrite(HOSTS[40], f'("fingerprint":"{fingerprint(live)}")', r'\1,"status":"live","checked":"2026-10-01T00:00:00Z"')


def load(reports: Path) -> duckdb.DuckDBPyConnection:
    """A DuckDB connection that has run the shipped SQL."""
    database = duckdb.connect()
    database.execute("SET VARIABLE reports = ?", [str(reports)])
    return database.execute((RECIPES / "questions.sql").read_text())


def check_questions(top: Path, planted: dict[str, list[str]], live: str) -> None:
    """Compares each answer with what was planted."""
    database = load(top / "*/ann" / REPORT)
    spread, reached, alive, silent = (
        database.sql("FROM " + it.format(fingerprint(live))).fetchall() for it in QUESTIONS
    )
    wanted = {fingerprint(value): len(hosts) for value, hosts in planted.items()}
    expect("which key is on how many laptops", {row[0]: row[2] for row in spread}, wanted)
    expect("a key has reached three, and was redacted on one", [row[0] for row in reached], planted[live])
    expect("it is live on all three", [row[2] for row in alive], planted[live])
    expect(
        "a broken run and an old one",
        [(row[0], row[2] is None) for row in silent],
        [(HOSTS[44], True), (HOSTS[48], False)],
    )


def check_collectors(top: Path) -> None:
    """The Jamf attribute as it is, and Fleet's query in SQLite with stand-ins for its two tables."""
    database = sqlite3.connect(":memory:")
    database.executescript("CREATE TABLE users (username, directory); CREATE TABLE parse_jsonl (path, key, value)")
    attributes = []
    for host in (HOSTS[0], HOSTS[49], HOSTS[44], "bin"):
        attributes.append(subprocess.check_output([RECIPES / "jamf-attribute", top / host], text=True)[8:-10])
    for host in (HOSTS[0], HOSTS[49]):
        path = top / host / "ann" / REPORT
        database.execute("INSERT INTO users VALUES (?, ?)", [host, str(top / host / "ann")])
        fields = (field for line in path.read_text().splitlines() for field in json.loads(line).items())
        database.executemany("INSERT INTO parse_jsonl VALUES (?, ?, ?)", ((str(path), *field) for field in fields))
    expect("Jamf's attribute", attributes, ["found", "clean", "broken", "missing"])
    rows = database.execute((RECIPES / "fleet-query.sql").read_text())
    expect("Fleet's query", [(row[1], len(row[4] or "") // 64) for row in rows], [("found", 2), ("clean", 0)])


def check_policy(top: Path, live: str) -> None:
    """What only a policy in its real place can show."""
    find = ["agentlogs", "find", "--no-config", "--fingerprint", fingerprint(live)]
    expect("find, by fingerprint", [on_laptop(top, HOSTS[at], *find) for at in (0, 40, 41)], [0, 1, 1])
    expect("no other policy is tried", on_laptop(top, HOSTS[0], "agentlogs", "audit", "--policy", "/dev/null"), 2)
    (top / "etc/agentlogs/policy.toml").chmod(0o666)
    expect("a policy that anybody can write", on_laptop(top, HOSTS[49], RECIPES / "agentlogs-report"), 2)


def simulate(top: Path, machines: int, live: str) -> None:
    """Times the SQL on one file for each machine. Secrets that were on one laptop stay on one."""
    reports = [(top / host / "ann" / REPORT).read_text() for host in HOSTS]
    shared = {it for it in re.findall(r"[0-9a-f]{64}", "".join(reports)) if sum(it in text for text in reports) > 1}
    for number in range(machines):
        text = reports[number % 50].replace(HOSTS[number % 50], f"machine-{number}")
        for own in set(re.findall(r"[0-9a-f]{64}", text)) - shared:
            text = text.replace(own, hashlib.sha256(f"{own}{number}".encode()).hexdigest())
        (top / f"many/{number % 100}").mkdir(parents=True, exist_ok=True)
        (top / f"many/{number % 100}/{number}.jsonl").write_text(text)
    start = time.perf_counter()
    database = load(top / "many/*/*.jsonl")
    print(f"loading {len(database.sql('SELECT type FROM lines'))} lines: {time.perf_counter() - start:.1f} s")
    for question in QUESTIONS:
        start = time.perf_counter()
        rows = database.sql("FROM " + question.format(fingerprint(live))).fetchall()
        print(f"{question}: {len(rows)} rows, {time.perf_counter() - start:.2f} s")


def main() -> None:
    """Runs every check."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=lambda text: Path(text).resolve())
    parser.add_argument("--simulate", type=int, metavar="N")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        top = Path(folder)
        planted = build_fleet(top, options.program)
        live = list(planted)[2]
        age_and_break(top, live)
        check_questions(top, planted, live)
        check_collectors(top)
        check_policy(top, live)
        if options.simulate:
            simulate(top, options.simulate, live)


if __name__ == "__main__":
    main()
