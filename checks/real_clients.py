"""Checks agentlogs against real agents, which a harness runs in a sandbox against a scripted model.

`history` records conversations, audits, exports, redacts and hardens them, and resumes them.
`export` has Claude Code write a conversation with /export, which must then fail the gate.
`watch` records conversations while `watch --redact` runs, and resumes them.
"""

from __future__ import annotations

import argparse
import importlib
import json
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path
from types import ModuleType

from clients_harness import (
    INSIDE_HOME,
    INSIDE_TMP,
    add_paths,
    folder_for_homes,
    isolate,
    load_harness,
    new_session,
    planted_values,
)
from scratch import Json, conclude
from terminal import Terminal, wait_until

LEAK = '"type":"leak"'


def holders(folder: Path, values: dict[str, str]) -> dict[Path, set[str]]:
    """The names of the planted values in each file, by the harness's own search."""
    found = importlib.import_module("search").in_tree(folder, values)
    return {path.relative_to(folder): set(names) for path, names in found}


def is_whole(path: Path) -> bool:
    """Whether a database passes its integrity check, or every JSON record parses."""
    try:
        if path.read_bytes().startswith(b"SQLite"):
            with closing(sqlite3.connect(path)) as database:
                return bool(database.execute("PRAGMA integrity_check").fetchall() == [("ok",)])
        texts = {".json": [path.read_bytes()], ".jsonl": path.read_bytes().splitlines()}.get(path.suffix, [])
        return all(json.loads(text) is not None for text in texts if text.strip())
    except (ValueError, sqlite3.Error):
        return False


def history(options: argparse.Namespace, home: Path) -> list[str]:
    """What goes wrong between recording and resuming."""
    side = home.with_suffix(".run")

    def harness(*arguments: str | Path) -> bool:
        command = [options.harness / "run", "--prefix", options.clients, *arguments]
        return subprocess.run(command, check=False).returncode == 0

    def inside(*arguments: str) -> bool:
        return harness("exec", home, "pi", "--", f"{INSIDE_TMP}/agentlogs", *arguments)

    if not harness("record", home, "--seed", str(options.seed)):
        return ["recording failed"]
    shutil.copy(options.program, side / "tmp/agentlogs")
    values = {name: one["value"] for name, one in json.loads((side / "planted.json").read_text())["planted"].items()}
    planted = {path: names for path, names in holders(home, values).items() if path.name != ".bashrc"}

    inside("audit", "--fail-on", "never", "--format", "json", "--reveal", "-o", f"{INSIDE_TMP}/report.json")
    leaks: list[Json] = json.loads((side / "tmp/report.json").read_text())["leaks"]
    (side / "tmp/report.json").unlink()
    reported = {leak["value"].strip(): {copy["path"] for copy in leak["occurrences"]} for leak in leaks}
    reported[values["aws_id"]] = reported[values["aws_secret"]]
    failures = [f"reported {value[:4]}…, which was not planted" for value in reported.keys() - values.values()]
    for path, names in planted.items():
        # A database's log is reported as the database, and a git object as its repository.
        place = f"{INSIDE_HOME}/{path}".removesuffix("-wal").split("/objects/")[0]
        failures += [f"missed {name} in {path}" for name in names if place not in reported.get(values[name], ())]

    exported = inside("export", INSIDE_HOME, "--transcripts-only", "--pii", "-o", f"{INSIDE_TMP}/export")
    copies = side / "tmp/export"
    failures += [f"the export holds {names} in {path}" for path, names in holders(copies, values).items()]
    failures += [f"the export broke {path}" for path in copies.rglob("*") if path.is_file() and not is_whole(path)]
    steps = {
        "export": exported,
        "redact": inside("redact", "--apply", "--yes", "--pii", "--snapshots"),
        "harden": inside("harden", "--apply"),
        "find": harness("find", home),
        "resume": harness("resume", home, "--expect-clean", "--strict-thinking"),
    }
    return failures + [f"{step} failed" for step, passed in steps.items() if not passed]


def watch(options: argparse.Namespace, home: Path) -> list[str]:
    """What goes wrong if the logs are redacted while their agents write them."""

    def harness(*arguments: str | Path) -> bool:
        command = [options.harness / "run", "--prefix", options.clients, *arguments]
        return subprocess.run(command, check=False).returncode == 0

    home.mkdir()
    said = home.with_name("said.jsonl")
    command = [
        options.program,
        "watch",
        "--home",
        home,
        "--redact",
        "--settle",
        "1s",
        "--format",
        "jsonl",
        "--no-notify",
    ]
    with said.open("w") as sink, subprocess.Popen(command, env={}, stdout=sink) as watcher:
        recorded = harness("record", home, "--seed", str(options.seed), *options.agents)
        during = said.read_text().count('"redaction"')
        # An agent that has just ended may leave a file to be tried again.
        time.sleep(20)
        failures = [] if recorded and during and watcher.poll() is None else ["recording under watch failed"]
        watcher.kill()
    print(f"{said.read_text().count(LEAK)} leaks reported, and {during} redactions while the agents ran")
    # The projects' .env files are out of the watcher's sight, so their passwords are guesses, which it has to leave.
    left = "email,card,url_password,shapeless,awkward"
    resumed = harness("resume", home, "--expect-clean", "--strict-thinking", "--allow", left, *options.agents)
    return failures + ([] if resumed else ["resume failed"])


def export(options: argparse.Namespace, harness: ModuleType, home: Path) -> list[str]:
    """What goes wrong with the file that Claude Code's /export leaves in a project."""
    values = planted_values(harness, options.seed)
    session = new_session(harness, "claude", home, options.clients, values)
    project = session.box.side / "projects/claude"

    session.mock.title, session.mock.script = "", [harness.Reply("That one works.")]
    terminal = Terminal(session.command([session.program]))
    terminal.enter(f"Try {values['prompt']} now")
    terminal.wait_for("That one works.")
    terminal.enter("/export")
    terminal.wait_for("Save to file")
    terminal.tmux("send-keys", "Down")
    terminal.wait_for("❯ Save to file")  # noqa: RUF001
    terminal.tmux("send-keys", "Enter")
    terminal.wait_for("File name")
    terminal.tmux("send-keys", "Enter")
    wait_until("the export", lambda: any(path.read_text() for path in project.glob("*.txt")))
    harness.sandbox.end_leftover_processes()

    [exported] = project.glob("*.txt")
    print(f"the export is called {exported.name}")
    shutil.copy(options.program, session.box.side / "tmp/agentlogs")
    failures = []
    for arguments in ([], [".", "--transcripts-only"]):
        command = session.command([f"{INSIDE_TMP}/agentlogs", "audit", "--format", "json", *arguments])
        report = subprocess.run(command, capture_output=True, text=True, check=False)
        copies = [copy for leak in json.loads(report.stdout)["leaks"] for copy in leak["occurrences"]]
        if report.returncode != 1 or not any(copy["path"].startswith(session.cwd) for copy in copies):
            failures.append(f"audit {arguments} passes over the export")
        # The file is named after the first prompt, in lower case.
        if values["prompt"][4:24].lower() in report.stdout.lower():
            failures.append(f"audit {arguments} prints the key in the export's name")
    return failures


def main() -> None:
    """Runs one of the checks."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["history", "export", "watch"])
    add_paths(parser)
    parser.add_argument("agents", nargs="*", help="for `watch`, only these")
    parser.add_argument("--seed", type=int, default=7)
    options = parser.parse_args()
    harness = load_harness(options.harness)
    if options.check == "export":
        isolate(harness)
    with folder_for_homes() as folder:
        if options.check == "history":
            failures = history(options, Path(folder, "home"))
        elif options.check == "watch":
            failures = watch(options, Path(folder, "home"))
        else:
            failures = export(options, harness, Path(folder, "home"))
    conclude(f"real clients, {options.check}", failures)


if __name__ == "__main__":
    main()
