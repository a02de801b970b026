"""Turns a git repository into text to measure false alarms on, laid out as real_text.py expects.

Each text file becomes one tool result in a Claude Code log under code/, from `Read` and `cat` in turn.
Agents' own transcripts are copied to transcripts/ as they are.
"""

from __future__ import annotations

import argparse
import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

from scratch import Json

LARGEST_SOURCE = 256 << 10
TRANSCRIPTS = (".specstory/history/", ".aider.chat.history.md")


def as_text(content: bytes) -> str | None:
    """The content, unless it is binary or not UTF-8."""
    try:
        return None if b"\0" in content else content.decode()
    except UnicodeDecodeError:
        return None


def text_files(repository: Path, commit: str) -> Iterator[tuple[str, str]]:
    """The name and text of each file that is UTF-8. A partial clone's missing files are passed over."""
    git: list[str | Path] = ["git", "-C", repository]
    listing = subprocess.run([*git, "ls-tree", "-rz", commit], capture_output=True, check=True).stdout
    for entry in listing.decode(errors="replace").split("\0")[:-1]:
        about, name = entry.split("\t", 1)
        blob = subprocess.run([*git, "cat-file", "blob", about.split()[2]], capture_output=True, check=False).stdout
        if text := as_text(blob):
            yield name, text


def turn(project: str, number: int, name: str, text: str) -> str:
    """A tool call that reads one file, and its result."""
    call: Json = {"name": "Bash", "input": {"command": f"cat {name}"}}
    if number % 2:
        call = {"name": "Read", "input": {"file_path": f"{project}/{name}"}}
        text = "".join(f"{line:6}\t{words}\n" for line, words in enumerate(text.split("\n"), 1))
    blocks = {
        "assistant": {"type": "tool_use", "id": f"toolu_{number}", **call},
        "user": {"tool_use_id": f"toolu_{number}", "type": "tool_result", "content": text},
    }
    common = {"parentUuid": None, "isSidechain": False, "cwd": project, "sessionId": "c"}
    records = ({**common, "type": role, "message": {"role": role, "content": [it]}} for role, it in blocks.items())
    return "".join(json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n" for record in records)


def main() -> None:
    """Converts one repository."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("name")
    parser.add_argument("output", type=Path)
    parser.add_argument("--commit", default="HEAD")
    arguments = parser.parse_args()
    log = arguments.output / "code" / arguments.name / "c.jsonl"
    log.parent.mkdir(parents=True)
    with log.open("w") as sink:
        for number, (name, text) in enumerate(text_files(arguments.repository, arguments.commit)):
            if any(mark in name for mark in TRANSCRIPTS):
                copy = arguments.output / "transcripts" / arguments.name / name
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_text(text)
            elif len(text) <= LARGEST_SOURCE:
                sink.write(turn(f"/home/dev/{arguments.name}", number, name, text))


if __name__ == "__main__":
    main()
