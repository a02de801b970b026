"""Plants keys in public samples of agents' logs, and checks that each is found, labelled and redacted.

The samples are a folder for each agent. They are other people's work, and are not part of this project.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import random
import sqlite3
import string
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from scratch import Json, agentlogs, conclude, leaks

EDITOR = ".config/Code/User"
BOTH = {"user", "tool_output"}
# Samples, their agent, the folder where it keeps them, and the kinds of record that they hold.
PLACES: list[tuple[str, str, str, set[str]]] = [
    ("aider/*.md", "aider", ".aider.chat.history.md", BOTH),
    ("amp/*.json", "amp", ".local/share/amp/threads/", BOTH),
    ("antigravity/*.jsonl", "antigravity", ".gemini/antigravity/brain/1/", BOTH),
    ("cline/*/**/*.json", "cline", f"{EDITOR}/globalStorage/saoudrizwan.claude-dev/", BOTH),
    ("continue/*.json", "continue", ".continue/sessions/", BOTH),
    ("copilot-cli/*.jsonl", "copilot-cli", ".copilot/session-state/1/", BOTH),
    ("crush/*.db", "crush", ".crush/", BOTH),
    ("cursor/**/*.jsonl", "cursor", ".cursor/projects/p/agent-transcripts/", {"user"}),
    ("cursor/*.vscdb", "cursor", ".config/Cursor/User/globalStorage/", {"user"}),
    ("droid/*.jsonl", "droid", ".factory/sessions/p/", BOTH),
    ("gemini-cli/*.json*", "gemini-cli", ".gemini/tmp/p/chats/", BOTH),
    ("goose/*.db", "goose", ".local/share/goose/sessions/", BOTH),
    ("goose/*.jsonl", "goose", ".local/share/goose/sessions/", {"user"}),
    ("hermes/*.json", "hermes", ".hermes/sessions/", BOTH),
    ("kimi/*.jsonl", "kimi-code", ".kimi-code/sessions/p/1/", BOTH),
    ("kiro/*.sqlite3", "kiro-cli", ".local/share/kiro-cli/", {"user"}),
    ("kiro/*.jsonl", "kiro-cli", ".kiro/sessions/cli/", BOTH),
    ("mistral-vibe/*.jsonl", "mistral-vibe", ".vibe/logs/session/1/", BOTH),
    ("openclaw/*.jsonl", "openclaw", ".openclaw/agents/main/sessions/", BOTH),
    ("opencode-legacy/*/*/*.json", "opencode", ".local/share/opencode/storage/", {"tool_output"}),
    ("qwen-code/*.jsonl", "qwen-code", ".qwen/projects/p/chats/", BOTH),
    ("roo-code/*/*/*.json", "roo-code", f"{EDITOR}/globalStorage/rooveterinaryinc.roo-cline/", BOTH),
    ("vscode-copilot/*.json*", "vscode-copilot", f"{EDITOR}/workspaceStorage/1/chatSessions/", BOTH),
    ("warp/*.sqlite", "warp", ".local/state/warp-terminal/", {"user"}),
    ("windsurf/*.jsonl", "windsurf", ".windsurf/transcripts/", BOTH),
    ("zed/*.db", "zed", ".local/share/zed/threads/", BOTH),
]
WORDS = ("text", "content", "output", "result", "stdout", "prompt", "value", "response", "message", "query", "data")
PREFIX = "sk_" + "live_"


class Planter:
    """Adds a different key to every string that holds what somebody said or a tool printed."""

    def __init__(self) -> None:
        """Starts with the same keys every time."""
        self.random = random.Random(1)
        self.ways: dict[str, str] = {}

    def in_text(self, text: str, way: str) -> str:
        """Plants in prose, or inside JSON if that is what the text is."""
        with contextlib.suppress(ValueError):
            if text.lstrip()[:1] in ("{", "["):
                return json.dumps(self.in_json(json.loads(text), way))
        if not text or not way.lower().removesuffix("s").endswith(WORDS):
            return text
        key = PREFIX + "".join(self.random.choices(string.ascii_letters + string.digits, k=32))
        self.ways[key] = way
        return f"{text} {key}"

    def in_json(self, node: Json, way: str) -> Json:
        """Plants in every string of a document."""
        if isinstance(node, dict):
            kind = "".join(
                f"[{node[tag]}]" for tag in ("type", "role", "kind", "say") if str(node.get(tag, " ")).isidentifier()
            )
            return {key: self.in_json(value, f"{way}{kind}.{key}") for key, value in node.items()}
        if isinstance(node, list):
            return [self.in_json(item, way) for item in node]
        return self.in_text(node, way) if isinstance(node, str) else node

    def in_file(self, path: Path) -> None:
        """Plants in a file of any of the samples' formats."""
        if is_database(path):
            with contextlib.closing(sqlite3.connect(path)) as database, database:
                for table, column, row, cell in cells(database):
                    text = self.in_text(unpacked(cell), f"{table}.{column}")
                    new = text if isinstance(cell, str) else zstd(text.encode()) if is_zstd(cell) else text.encode()
                    database.execute(f'UPDATE "{table}" SET "{column}" = ? WHERE rowid = ?', (new, row))
        else:
            text = path.read_text()
            parts = [text] if path.suffix == ".json" else text.split("\n")
            path.write_text(
                "\n".join(self.in_text(part, f"{part[:4]}.text" if path.suffix == ".md" else "") for part in parts)
            )


def is_database(path: Path) -> bool:
    """Goes by content."""
    return path.read_bytes().startswith(b"SQLite")


def is_zstd(cell: str | bytes) -> bool:
    """Goes by content."""
    return isinstance(cell, bytes) and cell.startswith(b"\x28\xb5\x2f\xfd")


def zstd(data: bytes, *options: str) -> bytes:
    """Runs the zstd program."""
    return subprocess.run(["zstd", "-c", *options], input=data, capture_output=True, check=True).stdout


def unpacked(cell: str | bytes) -> str:
    """The text of a cell."""
    return cell if isinstance(cell, str) else (zstd(cell, "-d") if is_zstd(cell) else cell).decode(errors="replace")


def cells(database: sqlite3.Connection) -> list[tuple[str, str, int, str | bytes]]:
    """Every cell that holds text or bytes."""
    found = []
    for (table,) in database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall():
        rows = database.execute(f'SELECT rowid, * FROM "{table}"')
        names = [column[0] for column in rows.description]
        found += [(table, name, row[0], cell) for row in rows for name, cell in zip(names, row, strict=True)]
    return [cell for cell in found if isinstance(cell[3], str | bytes)]


def documents(path: Path) -> list[Json]:
    """Whatever in the file parses as JSON, and the rest as text."""
    if is_database(path):
        with contextlib.closing(sqlite3.connect(path)) as database:
            texts = [unpacked(cell) for *_, cell in cells(database)]
    else:
        texts = [path.read_text()] if path.suffix == ".json" else path.read_text().split("\n")
    for index, text in enumerate(texts):
        with contextlib.suppress(ValueError):
            texts[index] = json.loads(text)
    return list(texts)


def check(arguments: argparse.Namespace, home: Path, place: tuple[str, str, str, set[str]]) -> list[str]:
    """What is wrong with one agent's samples."""
    pattern, agent, folder, kinds = place
    planter, copies = Planter(), set()
    for sample in sorted(arguments.samples.glob(pattern)):
        inside = Path(*sample.relative_to(arguments.samples).parts[1:])
        copy = home / folder / inside if folder.endswith("/") else home / folder
        if sample.name != "SOURCES.md" and copy not in copies:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(sample.read_bytes())
            planter.in_file(copy)
            copies.add(copy)
    found = {leak["value"]: leak["occurrences"][0] for leak in leaks(arguments.program, home, "--no-pii")}
    if arguments.verbose:
        labels = Counter(
            (way, *(found.get(key, {}).get(field, "-") for field in ("origin", "tool")), "time" in found.get(key, {}))
            for key, way in planter.ways.items()
        )
        print(pattern, *(f"  {label}" for label in labels), sep="\n")

    shapes = {copy: list(map(type, documents(copy))) for copy in copies}
    code = agentlogs(arguments.program, home, "redact", "--apply", "--yes").returncode
    wrong = {
        "found other than what was planted": found.keys() != planter.ways.keys() or not found,
        "gave it to another agent": {copy.get("agent") for copy in found.values()} != {agent},
        f"did not label all of {sorted(kinds)}": not kinds <= {copy["origin"] for copy in found.values()},
        "left a key": code != 0 or any(PREFIX in str(documents(copy)) for copy in copies),
        "broke a record": any(list(map(type, documents(copy))) != shapes[copy] for copy in copies),
    }
    return [f"{pattern}: {fault}" for fault, holds in wrong.items() if holds]


def main() -> None:
    """Checks every agent."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("samples", type=Path)
    parser.add_argument("--verbose", action="store_true", help="print the label of each kind of field")
    arguments = parser.parse_args()
    failures = []
    for place in PLACES:
        with tempfile.TemporaryDirectory() as home:
            failures += check(arguments, Path(home), place)
    conclude(f"{len(PLACES)} kinds of sample", failures)


if __name__ == "__main__":
    main()
