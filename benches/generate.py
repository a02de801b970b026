"""Writes a home full of agents' logs with made-up secrets in them, and HOME.manifest.json, which lists those.

Tool output is cut from CODE, a folder that checks/packages.py has laid out. Only files with no labelled value are used,
so that whatever else a scanner reports is a false alarm. The same seed and packages give the same logs. The records are
models of what Claude Code, Codex and opencode write: good for measuring, and no proof that a client reads them.
"""

from __future__ import annotations

import argparse
import base64
import json
import random
import sqlite3
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from tokens import CONTEXTS, KEY_CONTEXTS, TOKENS, draw, private_key

LABELS = Path(__file__).parent.parent / "checks/package_labels.tsv"
PROJECT = "/home/dev/shop"
TIME = "2026-03-02T09:00:00.000Z"
DATABASE = ".local/share/opencode/opencode.db"
# Agents cut a tool's output short, at about this length.
LONGEST_OUTPUT = 30_000
LOG_BYTES = 600_000
KEYS_PER_CONTEXT = 6

Record = dict[str, object]


@dataclass(frozen=True)
class Output:
    """What one tool call printed, and the secret in it if there is one."""

    text: str
    value: str = ""
    context: str = ""


def ordinary_outputs(code: Path) -> list[Output]:
    """The text of each file in the packages that have no labelled value."""
    rows = (line.split("\t") for line in LABELS.read_text().splitlines() if not line.startswith("#"))
    labelled = {package for _, _, package, _ in rows}
    logs = [log for log in sorted(code.glob("*/c.jsonl")) if log.parent.name not in labelled]
    blocks = (json.loads(line)["message"]["content"][0] for log in logs for line in log.read_bytes().splitlines())
    return [Output(block["content"][:LONGEST_OUTPUT]) for block in blocks if block["type"] == "tool_result"]


def tokens_in(chance: random.Random, context: str, spell: Callable[[str, str], str]) -> Iterator[Output]:
    """One token of each kind."""
    for name, (prefix, make_rest) in TOKENS.items():
        value = prefix + make_rest(chance)
        yield Output(spell(name, value), value, context)


def leaking_outputs(chance: random.Random) -> Iterator[Output]:
    """Each kind of secret in each context, with values that are used nowhere else."""
    for context, spell in CONTEXTS.items():
        yield from tokens_in(chance, context, spell)
    for context, spell_key in KEY_CONTEXTS.items():
        for _ in range(KEYS_PER_CONTEXT):
            key = private_key(chance)
            yield Output(spell_key(key), key, context)


def opaque(chance: random.Random) -> str:
    """A signature or a piece of encrypted reasoning. Real logs are full of such base64, which holds no secret."""
    return base64.b64encode(chance.randbytes(chance.randrange(300, 3000))).decode()


def claude_code_turn(chance: random.Random, session: str, output: str) -> list[Record]:
    """Claude Code keeps a tool's output twice."""
    call = f"toolu_01{draw(chance, 22)}"
    common: Record = {"parentUuid": None, "isSidechain": False, "cwd": PROJECT, "sessionId": session, "timestamp": TIME}
    thinking = {"type": "thinking", "thinking": "The next check should say more.", "signature": opaque(chance)}
    use = {"type": "tool_use", "id": call, "name": "Bash", "input": {"command": "make check"}}
    result = {"tool_use_id": call, "type": "tool_result", "content": output}
    again = {"stdout": output, "stderr": "", "interrupted": False}
    return [
        {**common, "type": "assistant", "message": {"role": "assistant", "content": [thinking, use]}},
        {**common, "type": "user", "message": {"role": "user", "content": [result]}, "toolUseResult": again},
    ]


def codex_turn(chance: random.Random, _session: str, output: str) -> list[Record]:
    """Codex keeps a call's arguments as JSON in a string."""
    call = f"call_{draw(chance, 24)}"
    payloads = [
        {"type": "reasoning", "summary": [], "encrypted_content": opaque(chance)},
        {"type": "function_call", "name": "exec_command", "arguments": '{"cmd": "make check"}', "call_id": call},
        {"type": "function_call_output", "call_id": call, "output": output},
    ]
    return [{"timestamp": TIME, "type": "response_item", "payload": payload} for payload in payloads]


def as_json(record: Record) -> str:
    """As the agents write it."""
    return json.dumps(record, ensure_ascii=False, separators=(",", ":"))


class Generator:
    """Fills one home, and keeps the list of what it has planted."""

    def __init__(self, home: Path, ordinary: list[Output], seed: int) -> None:
        self.home, self.ordinary, self.chance = home, ordinary, random.Random(seed)
        self.planted: list[dict[str, str]] = []

    def mixed(self, leaking: list[Output], size: float) -> list[Output]:
        """The leaking outputs, at random places among ordinary ones of that many characters."""
        outputs = list(leaking)
        while size > 0:
            outputs.append(self.chance.choice(self.ordinary))
            size -= len(outputs[-1].text)
        self.chance.shuffle(outputs)
        return outputs

    def note(self, output: Output, path: str) -> None:
        """Lists the output's secret, if it has one."""
        if output.value:
            self.planted.append({"context": output.context, "path": path, "value": output.value, "shown": output.text})

    def write_logs(self, pattern: str, turn: Callable[[random.Random, str, str], list[Record]], size: float) -> None:
        """Writes one agent's conversations. `pattern` is a log's path, with braces for the conversation's id."""
        outputs = self.mixed(list(leaking_outputs(self.chance)), size)
        while outputs:
            session = str(uuid.UUID(int=self.chance.getrandbits(128), version=4))
            path = pattern.format(session)
            (self.home / path).parent.mkdir(parents=True, exist_ok=True)
            with (self.home / path).open("wb") as log:
                while outputs and log.tell() < LOG_BYTES:
                    output = outputs.pop()
                    self.note(output, path)
                    log.writelines(
                        as_json(record).encode() + b"\n" for record in turn(self.chance, session, output.text)
                    )

    def write_database(self, size: float) -> None:
        """Writes opencode's database, in which some secrets are only in rows that were deleted."""
        kept = list(tokens_in(self.chance, "SQLite row", CONTEXTS["assignment"]))
        deleted = list(tokens_in(self.chance, "deleted SQLite row", CONTEXTS["assignment"]))
        path = self.home / DATABASE
        path.parent.mkdir(parents=True)
        with closing(sqlite3.connect(path)) as database, database:
            database.executescript("""
                PRAGMA secure_delete = OFF;
                CREATE TABLE session (id TEXT PRIMARY KEY, directory TEXT, title TEXT);
                CREATE TABLE message (id TEXT PRIMARY KEY, session_id TEXT, data TEXT);
                CREATE TABLE part (
                    id INTEGER PRIMARY KEY, message_id TEXT, session_id TEXT, time_created INTEGER, data TEXT
                );
                INSERT INTO message VALUES ('msg_1', 'ses_1', '{"role":"assistant"}');
            """)
            database.execute("INSERT INTO session VALUES ('ses_1', ?, 'Fix the checks')", [PROJECT])
            outputs = self.mixed(kept + deleted, size)
            for number, output in enumerate(outputs):
                state = {"status": "completed", "input": {"command": "make check"}, "output": output.text}
                part = as_json({"type": "tool", "tool": "bash", "state": state})
                database.execute("INSERT INTO part VALUES (?, 'msg_1', 'ses_1', 1772442000000, ?)", [number, part])
            database.executemany("DELETE FROM part WHERE id = ?", [[outputs.index(output)] for output in deleted])
        # SQLite may write over a deleted row when it balances its pages, and then there is nothing to find.
        stored = path.read_bytes()
        for output in kept + [output for output in deleted if output.value.encode() in stored]:
            self.note(output, DATABASE)


def main() -> None:
    """Writes the home and its manifest."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("code", type=Path)
    parser.add_argument("home", type=Path)
    parser.add_argument("--megabytes", type=float, default=200, help="roughly")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    ordinary = ordinary_outputs(arguments.code)
    if not ordinary:
        parser.error(f"{arguments.code} holds no package. Lay them out with checks/packages.py")
    arguments.home.mkdir(parents=True)
    generator = Generator(arguments.home, ordinary, arguments.seed)
    # These shares are of tool output. Records around it, and Claude Code's second copy, make up the rest.
    size = arguments.megabytes * 10**6
    generator.write_logs(".claude/projects/-home-dev-shop/{}.jsonl", claude_code_turn, 0.19 * size)
    generator.write_logs(".codex/sessions/2026/03/02/rollout-{}.jsonl", codex_turn, 0.2 * size)
    generator.write_database(0.08 * size)
    arguments.home.with_suffix(".manifest.json").write_text(json.dumps({"secrets": generator.planted}))
    sizes = [path.stat().st_size for path in arguments.home.rglob("*") if path.is_file()]
    print(f"{sum(sizes) / 10**6:.0f} MB in {len(sizes)} files, with {len(generator.planted)} planted secrets")


if __name__ == "__main__":
    main()
