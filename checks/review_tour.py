"""Takes a heavy user's home from its first audit to exit 0, in tmux at 80 by 24, as a newcomer would.

That may take three commands and 60 keys in `review`, and no id is typed. Replacing the secrets in the user's own files
is not counted. The script that writes the home is given as an argument. It also writes `truth.json` beside the home,
with each made-up secret as a key.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from picture import svg_of
from scratch import agentlogs, conclude
from terminal import StuckError, Terminal, wait_until

COLUMNS, ROWS = 80, 24
MAX_COMMANDS, MAX_KEYS = 3, 60
PROMPT = "ready>"
# The shell waits for a command.
IDLE = rf"{PROMPT}\s*\Z"
# These folders hold the logs, which only agentlogs may change.
LOGS = {"projects", "sessions", ".specstory", ".git", ".cache", ".local", ".config", "Downloads"}


class Tour:
    """A shell in the home, and a count of what has been typed into it."""

    def __init__(self, program: Path, home: Path) -> None:
        folder = home.parent / "bin"
        folder.mkdir()
        (folder / "agentlogs").symlink_to(program.resolve())
        variables = [f"HOME={home}", f"TMPDIR={home.parent}", f"PATH={folder}:/usr/bin:/bin", "TERM=xterm-256color"]
        shell = ["env", "-i", "-C", str(home), *variables, "LANG=C.UTF-8", f"PS1=exit $? {PROMPT}", "sh"]
        self.terminal = Terminal(shell, COLUMNS, ROWS)
        self.commands = 0
        self.keys = 0
        self.screens: list[str] = []
        self.wait_for(PROMPT)

    def wait_for(self, pattern: str) -> str:
        """The screen, once it matches."""
        wait_until(repr(pattern), lambda: re.search(pattern, self.terminal.screen()))
        self.screens.append(self.terminal.screen())
        return self.screens[-1]

    def run(self, command: str, until: str) -> str:
        """Types a command on a clear screen."""
        self.commands += 1
        self.terminal.tmux("send-keys", "clear", "Enter")
        self.wait_for(rf"\Aexit 0 {IDLE}")
        self.terminal.tmux("send-keys", command, "Enter")
        return self.wait_for(until)

    def press(self, keys: list[str], until: str) -> str:
        """Presses keys in `review`."""
        self.keys += len(keys)
        self.terminal.tmux("send-keys", *keys)
        return self.wait_for(until)


def left_to_decide(screen: str) -> int:
    """The number in the heading."""
    return int(screen.split()[0])


def replace_secrets(home: Path, secrets: list[str]) -> None:
    """Does what the user does after revoking: puts new values into `.env`, credential and settings files."""
    for path in home.rglob("*"):
        if path.is_file() and path.suffix != ".jsonl" and LOGS.isdisjoint(path.relative_to(home).parts):
            text = old = path.read_text()
            for secret in secrets:
                # A settings file is no place for a secret, so it gets no new one.
                new = "$SECRET" if path.name.startswith("settings") else hashlib.sha256(secret.encode()).hexdigest()
                text = text.replace(secret, new[: len(secret)])
            if text != old:
                path.write_text(text)


def review(tour: Tour, home: Path, secrets: list[str], picture: Path | None) -> int:
    """Redacts, replaces the secrets, and decides each group. Returns how many of those listed were never decided."""
    listed = left_to_decide(tour.run("agentlogs review", "(?s)First press x.*q quit"))
    tour.press(["j", "j", "j", "j", "Enter", "j"], r"(?s)▾.*context.*q quit")
    if picture:
        picture.write_text(svg_of(tour.terminal.tmux("capture-pane", "-p", "-e", "-N"), COLUMNS))
    tour.press(["Left", "x"], r"Change \d+ files\?")
    tour.press(["y"], "Enter back")
    tour.press(["Enter"], "Revoke each secret")
    screen = tour.press(["r"], "Not marked")
    replace_secrets(home, secrets)
    decided = sum(map(int, re.findall(r"Marked (\d+)", screen)))
    while (left := left_to_decide(screen)) and tour.keys < MAX_KEYS:
        key = "a" if re.search(r"(?m)^>.*Probably test data", screen) else "r"
        screen = tour.press([key], rf"(?s)\A (?!{left} )\d+ secrets? to decide.*q quit")
        decided += sum(map(int, re.findall(r"(?:Marked|Allowed) (\d+)", screen)))
    tour.press(["q"], IDLE)
    return listed - decided


def failures_of(tour: Tour, program: Path, home: Path, picture: Path | None) -> list[str]:
    """Takes the tour, and then checks the home from outside."""
    secrets = list(json.loads((home.parent / "truth.json").read_text()))
    tour.run("agentlogs audit", rf"(?s)agentlogs\s+review.*exit 1 {IDLE}")
    skipped = review(tour, home, secrets, picture)
    # The last command is taken from the report with which `review` ends.
    advice = re.search(r"agentlogs harden [a-z -]*--apply", tour.screens[-1])
    if advice:
        tour.run(advice[0], rf"(?s)undo.*exit 0 {IDLE}")

    audit = agentlogs(program, home, "audit", "--format", "json", "--no-cache")
    report = json.loads(audit.stdout)
    undecided = report["removed"] + [it for it in report["leaks"] if it["class"] == "secret" and not it.get("rotated")]
    print(f"{tour.commands} commands, {tour.keys} keys")
    faults = {
        f"{skipped} secrets were listed and never decided": skipped != 0,
        f"audit exits with {audit.returncode}": audit.returncode != 0,
        f"{len(undecided)} secrets are undecided": bool(undecided),
        f"it took {tour.commands} commands": tour.commands > MAX_COMMANDS,
        f"it took {tour.keys} keys": tour.keys > MAX_KEYS,
        "a screen showed a secret": any(secret in screen for secret in secrets for screen in tour.screens),
    }
    return [fault for fault, holds in faults.items() if holds]


def main() -> None:
    """Takes the tour in a new home."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("make_home", type=Path)
    parser.add_argument("--picture", type=Path, help="save one screen as SVG")
    parser.add_argument("--screens", action="store_true", help="print every screen")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        # Other accounts can reach a real home, and the exposures that follow from that are part of the job.
        Path(scratch).chmod(0o755)
        home = Path(scratch).resolve() / "maria"
        subprocess.run([sys.executable, arguments.make_home, home], check=True)
        tour = Tour(arguments.program, home)
        try:
            failures = failures_of(tour, arguments.program, home, arguments.picture)
        except StuckError as error:
            failures = [f"{error}, at:\n{tour.terminal.screen()}"]
        finally:
            tour.terminal.tmux("kill-server")
    if arguments.screens:
        print(*tour.screens, sep="=" * COLUMNS + "\n")
    conclude("The tour of review", failures)


if __name__ == "__main__":
    main()
