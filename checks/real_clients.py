"""Checks agentlogs against real agents, which a harness runs in a sandbox against a scripted model.

`history` records conversations, audits, exports, redacts and hardens them, and resumes them.
`hooks` installs the hooks, and has each agent read a .env file.
"""

from __future__ import annotations

import argparse
import importlib
import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from scratch import Json, conclude

INSIDE_HOME, INSIDE_TMP = "/tmp/agentlogs-home", "/tmp/agentlogs-tmp"
HOOKED = {"claude": "claude-code", "codex": "codex", "gemini": "gemini-cli", "opencode": "opencode", "pi": "pi"}


def load_harness(folder: Path) -> ModuleType:
    """The harness's `run` script as a module."""
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(folder))
    harness = sys.modules["run"] = ModuleType("run")
    SourceFileLoader("run", str(folder / "run")).exec_module(harness)
    return harness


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


def hooks(options: argparse.Namespace, harness: ModuleType, home: Path, name: str) -> list[str]:
    """Where a value gets to when one agent reads a .env file with the hooks on."""
    box = harness.sandbox.Sandbox(home, options.clients)
    values = {name: secret.value for name, secret in harness.planted.generate(options.seed).items()}
    project = box.side / "projects" / name
    project.mkdir(parents=True)
    (project / ".env").write_bytes(harness.planted.project_files(values)[".env"])
    session = harness.Session(name, box, values)
    for file, text in session.client.files.items():
        (home / file).parent.mkdir(parents=True, exist_ok=True)
        (home / file).write_text(text)
    install = [f"{INSIDE_TMP}/agentlogs", "hook", "install", "--agent", HOOKED[name], "--redact-on-end", "--apply"]
    setup = session.command(["sh", "-c", 'git init -q --template= && echo .env > .gitignore && "$@"', "sh", *install])
    shutil.copy(options.program, box.side / "tmp/agentlogs")
    subprocess.run(setup, check=True, stdout=subprocess.DEVNULL)

    calls = [session.client.shell("cat .env"), session.client.read(f"{session.cwd}/.env")]
    script = [*(harness.Reply(tool=tool, args=args) for tool, args in calls), harness.Reply("Read.")]
    # Codex otherwise waits for a person to trust the hooks in its terminal.
    trust = ["--dangerously-bypass-hook-trust"] if name == "codex" else []
    session.headless([*session.client.start, *trust, "What is in the settings?"], script)
    sent = json.dumps([request["body"] for request in session.mock.requests])
    session.mock.shutdown()
    session.mock.server_close()
    harness.sandbox.end_leftover_processes()

    # The client's own key and environment never pass through a hook.
    watched = {key: value for key, value in values.items() if key not in ("provider_key", "process_env")}
    failures = [] if "APP_PORT=8080" in sent and "REDACTED_" in sent else [f"{name}: the model saw no masked file"]
    failures += [f"{name}: the model got {key}" for key in harness.search.in_bytes(sent.encode(), watched)]
    return failures + [f"{name}: {path} holds {sorted(keys)}" for path, keys in holders(home, watched).items()]


def main() -> None:
    """Runs one of the two checks."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["history", "hooks"])
    for name in ("program", "harness", "clients"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--seed", type=int, default=7)
    options = parser.parse_args()
    harness = load_harness(options.harness)
    if options.check == "hooks" and not harness.sandbox.is_isolated():
        sys.exit(harness.sandbox.rerun_isolated(sys.argv[1:]))
    with tempfile.TemporaryDirectory() as folder:
        if options.check == "history":
            failures = history(options, Path(folder, "home"))
        else:
            harness.sandbox.prepare()
            failures = [fault for name in HOOKED for fault in hooks(options, harness, Path(folder, name), name)]
    conclude(f"real clients, {options.check}", failures)


if __name__ == "__main__":
    main()
