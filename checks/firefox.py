"""Prints a page with Firefox, through the remote control that it has built in. Playwright needs a build of its own."""

from __future__ import annotations

import base64
import contextlib
import json
import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from scratch import Json

MARIONETTE = ("127.0.0.1", 2828)


class Firefox:
    """A connection to a running Firefox. Each message is its length, a colon and JSON."""

    def __init__(self, connection: socket.socket) -> None:
        self.stream = connection.makefile("rwb")
        self.receive()
        self.call("WebDriver:NewSession", {})

    def receive(self) -> Json:
        """The next message."""
        length = b"".join(iter(lambda: self.stream.read(1).strip(b":"), b""))
        return json.loads(self.stream.read(int(length)))

    def call(self, command: str, parameters: Json) -> Json:
        """Runs one command."""
        message = json.dumps([0, 1, command, parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert error is None, error
        return result

    def pdf(self, page: Path, clicked: list[str]) -> bytes:
        """The page on paper, after a click on each element with one of these ids."""
        self.call("WebDriver:Navigate", {"url": page.as_uri()})
        script = "for (const id of arguments) document.getElementById(id).click()"
        self.call("WebDriver:ExecuteScript", {"script": script, "args": clicked})
        return base64.b64decode(self.call("WebDriver:Print", {})["value"])


@contextlib.contextmanager
def firefox() -> Iterator[Firefox]:
    """Starts one with a scratch profile. Call this in a network namespace, where nothing else has its port."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        command = ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", home]
        environment = {"HOME": home, "TMPDIR": home, "PATH": "/usr/bin:/bin"}
        quiet = subprocess.DEVNULL
        with subprocess.Popen(command, env=environment, stdout=quiet, stderr=quiet, start_new_session=True) as process:
            try:
                with connect(process) as connection:
                    yield Firefox(connection)
            finally:
                os.killpg(process.pid, signal.SIGKILL)


def connect(process: subprocess.Popen[bytes]) -> socket.socket:
    """Waits until Firefox listens."""
    deadline = time.monotonic() + 240
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(ConnectionRefusedError):
            return socket.create_connection(MARIONETTE, timeout=240)
        time.sleep(0.5)
    raise SystemExit("Firefox did not start")
