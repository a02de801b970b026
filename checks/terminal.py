"""Types into a program that runs in tmux, and waits for what it shows."""

from __future__ import annotations

import os
import subprocess
import time
from collections.abc import Callable

# Seconds. A client can take minutes to start on a busy machine.
PATIENCE = 300
# A client drops keys that come while it starts, so text that has not appeared by then is typed again.
RETYPE_AFTER = 20
# Keys that come in one burst are taken for a paste, in which Enter only breaks the line.
PAUSE = 2
# Fewer lines than this are a warning or a spinner, and not yet the client's screen.
MIN_LINES = 4


class StuckError(Exception):
    """Something that was waited for has not happened."""


def wait_until(what: str, has_happened: Callable[[], object], patience: float = PATIENCE) -> None:
    """Returns once it has happened."""
    deadline = time.monotonic() + patience
    while not has_happened():
        if time.monotonic() > deadline:
            message = f"waited in vain for {what}"
            raise StuckError(message)
        time.sleep(1)


class Terminal:
    """One program, in a tmux server of its own that ends with it."""

    def __init__(self, command: list[str], columns: int = 160, rows: int = 200) -> None:
        self.server = f"agentlogs-{os.urandom(4).hex()}"
        self.tmux("new-session", "-d", "-x", str(columns), "-y", str(rows), *command)

    def tmux(self, *arguments: str) -> str:
        """What a tmux command prints."""
        command = ["tmux", "-u", "-L", self.server, "-f", "/dev/null", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout

    def screen(self) -> str:
        """What the program shows, or nothing once it has exited."""
        return self.tmux("capture-pane", "-p")

    def is_open(self) -> bool:
        """Whether the program still runs."""
        return bool(self.screen())

    def wait_for(self, text: str, patience: float = PATIENCE) -> None:
        """Returns once the screen shows `text`, however it is wrapped."""
        wait_until(repr(text), lambda: text in " ".join(self.screen().split()), patience)
        time.sleep(PAUSE)

    def enter(self, text: str) -> None:
        """Types one line, and sends it."""
        wait_until("the screen", lambda: sum(bool(line.strip()) for line in self.screen().splitlines()) >= MIN_LINES)
        wait_until(f"{text!r} to be typed", lambda: self.try_typing(text))
        self.tmux("send-keys", "Enter")

    def try_typing(self, text: str) -> bool:
        """Whether `text` has appeared. If not, whatever has is cleared."""
        self.tmux("send-keys", "-l", text)
        try:
            self.wait_for(text, RETYPE_AFTER)
        except StuckError:
            self.tmux("send-keys", "C-u")
            return False
        return True
