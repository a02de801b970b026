"""Exports the home that real agents recorded, in each format, and looks in the copies for what was planted."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

SPEAKERS = {"user", "assistant", "tool_input", "tool_output"}


def run(program: Path, home: Path, *arguments: str | Path) -> str:
    """The output of a run that must succeed."""
    command = [program, "--home", home, *arguments]
    done = subprocess.run(command, env={}, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"exit {done.returncode}: {done.stdout}{done.stderr}")
    return done.stdout


def faults(program: Path, top: Path) -> Iterator[str]:
    """What is wrong with the exports of the recording under `top`."""
    home = top / "agentlogs-home"
    recording = json.loads((top / "agentlogs-home.run/planted.json").read_text())
    # The projects are not where the logs say, so the values that only their `.env` files reveal are given.
    env_files = [f"--env-file={path}" for path in top.glob("agentlogs-home.run/projects/*/.env")]
    conversations = json.loads(run(program, home, "stores", "--conversations", "--format", "json"))["conversations"]
    if len({conversation["agent"] for conversation in conversations}) != len(recording["agents"]):
        yield "an agent's conversations are not listed"
    chosen = [f"--conversation={conversation['id']}" for conversation in conversations]
    stores = [store["path"] for store in json.loads(run(program, home, "stores", "--format", "json"))["stores"]]
    exports = [("stores", "native", stores), *((form, form, chosen) for form in ("native", "markdown", "jsonl"))]
    for name, form, what in exports:
        print(
            run(program, home, "export", *what, *env_files, "--pii", "--format", form, "-o", top / name).split("\n")[0]
        )
        copies = b"".join(path.read_bytes() for path in (top / name).rglob("*") if path.is_file())
        for key, planted in recording["planted"].items():
            if any(
                piece.encode() in copies for piece in planted["value"].split("\n") if "-----" not in piece and piece
            ):
                yield f"{name}: the planted value `{key}` is in the export"
    for folder in (top / "jsonl").iterdir():
        turns = [json.loads(line) for path in folder.iterdir() for line in path.read_text().split("\n") if line]
        if missing := SPEAKERS - {turn["speaker"] for turn in turns}:
            yield f"{folder.name}: no turn of {missing}"


def main() -> None:
    """Prints each fault, and fails if there is one."""
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("program", "recording"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, tarfile.open(options.recording) as archive:
        archive.extractall(folder, filter="tar")
        sys.exit("\n".join(faults(options.program, Path(folder))) or None)


if __name__ == "__main__":
    main()
