"""Loads the harness that runs real agents against a scripted model. It is kept outside this project."""

from __future__ import annotations

import argparse
import sys
import tempfile
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from scratch import Json

# Where an agent sees its home and its temporary folder.
INSIDE_HOME, INSIDE_TMP = "/tmp/agentlogs-home", "/tmp/agentlogs-tmp"


def add_paths(parser: argparse.ArgumentParser) -> None:
    """Adds the three paths that each check with real agents takes."""
    for name in ("program", "harness", "clients"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())


def load_harness(folder: Path) -> ModuleType:
    """The harness's `run` script as a module."""
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(folder))
    harness = sys.modules["run"] = ModuleType("run")
    SourceFileLoader("run", str(folder / "run")).exec_module(harness)
    return harness


def isolate(harness: ModuleType) -> None:
    """Starts this script again in namespaces of its own, with no network. Returns only in that second run."""
    if not harness.sandbox.is_isolated():
        sys.exit(harness.sandbox.rerun_isolated(sys.argv[1:]))
    harness.sandbox.prepare()


def folder_for_homes() -> tempfile.TemporaryDirectory[str]:
    """One that is not under /tmp, which the harness covers with a mount.

    Codex's own sandbox goes to each place at which /tmp is mounted, and starts no command if one is out of reach.
    """
    return tempfile.TemporaryDirectory(dir="/var/tmp")


def new_session(harness: ModuleType, client: str, home: Path, clients: Path, values: dict[str, str]) -> Json:
    """One agent with its scripted model, an empty project, and a home that holds only its settings."""
    box = harness.sandbox.Sandbox(home, clients)
    (box.side / "projects" / client).mkdir(parents=True)
    session = harness.Session(client, box, values)
    for file, text in session.client.files.items():
        (home / file).parent.mkdir(parents=True, exist_ok=True)
        (home / file).write_text(text)
    return session


def planted_values(harness: ModuleType, seed: int) -> dict[str, str]:
    """The harness's made-up secrets, by name."""
    return {name: secret.value for name, secret in harness.planted.generate(seed).items()}
