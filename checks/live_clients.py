"""Checks agentlogs against real agents that stay open in their terminal UIs, with `watch --redact` running.

After a turn with no secret, `audit` must exit 0 and `watch` must be silent. After a turn that leaks, `watch` must
remove the copies, the next command must still have its exported variables, and the conversation must resume clean.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from clients_harness import INSIDE_TMP, add_paths, folder_for_homes, isolate, load_harness, new_session, planted_values
from scratch import conclude
from terminal import PATIENCE, StuckError, Terminal, wait_until

PROGRAM = f"{INSIDE_TMP}/agentlogs"
WATCH = ["watch", "--redact", "--settle", "1s", "--format", "jsonl", "--no-notify"]
# What `.bashrc` and the client's own environment give to a command. All of it is in a shell snapshot too.
SHOW_SHELL = "(printenv NPM_TOKEN CI_DEPLOY_TOKEN; declare -f release; true)"
SHELL_SNAPSHOTS = {"shell_snapshots", "shell-snapshots"}
# Copilot keeps copies of the project's files here, for undo. Only `redact --snapshots` writes to those.
UNDO_SNAPSHOTS = "rewind-file-snapshots"
# `watch` reports a new key within a second, so this much silence is its answer.
SILENCE = 10


class OpenAgent:
    """One agent in a new home, open in its terminal UI, and `watch --redact` beside it."""

    def __init__(self, options: argparse.Namespace, harness: ModuleType, home: Path, name: str) -> None:
        self.harness, self.home = harness, home
        self.values = planted_values(harness, options.seed)
        self.session = new_session(harness, name, home, options.clients, self.values)
        self.session.mock.title = "Tidy the shop"
        side: Path = self.session.box.side
        self.project = side / "projects" / name
        (self.project / ".env").write_bytes(harness.planted.project_files(self.values)[".env"])
        (home / ".bashrc").write_text(harness.planted.bashrc(self.values))
        (home / ".bash_profile").write_text(". ~/.bashrc\n")
        # In a home that others can enter, a readable shell snapshot rightly fails an audit.
        home.chmod(0o700)
        self.run("sh", "-c", "git init -q --template= && printf '.env\\nshell-*\\n' > .gitignore").check_returncode()
        shutil.copy(options.program, side / "tmp/agentlogs")

        self.said = side / "watch.jsonl"
        with self.said.open("w") as sink:
            self.watch = subprocess.Popen(self.session.command([PROGRAM, *WATCH]), stdout=sink, stderr=sink)
        wait_until("watch to start", self.said.read_text)
        # The last word of `start` is what makes a client headless.
        self.terminal = Terminal(self.session.command([self.session.program, *self.session.client.start[:-1]]))

    def run(self, *command: str) -> subprocess.CompletedProcess[str]:
        """Runs a command in the agent's sandbox."""
        return subprocess.run(self.session.command(list(command)), capture_output=True, text=True, check=False)

    def turn(self, prompt: str, command: str, answer: str) -> None:
        """Types a prompt, for which the model runs a command and then answers."""
        tool, arguments = self.session.client.shell(command)
        self.session.mock.script = [self.harness.Reply(tool=tool, args=arguments), self.harness.Reply(answer)]
        self.terminal.enter(prompt)
        self.terminal.wait_for(answer)

    def events(self) -> list[str]:
        """The lines that `watch` has written since it said that it had started."""
        return self.said.read_text().splitlines()[1:]

    def holders(self, values: dict[str, str]) -> set[Path]:
        """The files of the home that hold one of these values, by the harness's own search."""
        search, unpacked = self.harness.search, self.session.client.discard
        found = set()
        for path in (path.relative_to(self.home) for path in self.home.rglob("*") if path.is_file()):
            if path.name == ".bashrc" or UNDO_SNAPSHOTS in path.parts or any(map(path.is_relative_to, unpacked)):
                continue
            with contextlib.suppress(FileNotFoundError):
                if search.in_bytes(search.contents(self.home / path), values):
                    found.add(path)
        return found

    def sent(self) -> dict[str, str]:
        """The planted values that the model has got."""
        bodies = json.dumps([request["body"] for request in self.session.mock.requests])
        return {name: self.values[name] for name in self.harness.search.in_bytes(bodies.encode(), self.values)}

    def quit(self) -> None:
        """Leaves the terminal UI, and kills any daemon that outlives it, so that its shell snapshot stays behind."""
        self.terminal.enter(self.session.client.quit)
        wait_until("the client to exit", lambda: not self.terminal.is_open())
        # As process 1 of a namespace of its own, this script inherits what the client has left, and nothing else.
        for pid in map(int, Path("/proc/1/task/1/children").read_text().split()):
            if pid != self.watch.pid:
                os.kill(pid, signal.SIGKILL)

    def close(self) -> None:
        """Ends all that was started."""
        self.watch.kill()
        self.watch.wait()
        self.session.mock.shutdown()
        self.session.mock.server_close()
        self.harness.sandbox.end_leftover_processes()


def quiet_turn(agent: OpenAgent) -> Iterator[str]:
    """Nothing that an open agent keeps for itself is a leak."""
    agent.turn("Look at the shop", f"{SHOW_SHELL} > shell-before", "Nothing is wrong.")
    audit = agent.run(PROGRAM, "audit")
    if audit.returncode:
        yield f"with no secret, audit exits {audit.returncode}:\n{audit.stdout}"
    time.sleep(SILENCE)
    if events := agent.events():
        yield f"with no secret, watch says {events}"


def leaking_turn(agent: OpenAgent) -> Iterator[str]:
    """The copies go while the agent is open, and its shell stays as it was."""
    agent.turn("Show me the settings", "cat .env shell-before", "Those are the settings.")
    leaked = agent.sent()
    if "APP_PORT=8080" not in json.dumps(agent.session.mock.requests) or not leaked:
        yield "the turn leaked nothing"

    def copies() -> set[Path]:
        return {path for path in agent.holders(leaked) if not SHELL_SNAPSHOTS.intersection(path.parts)}

    try:
        wait_until("watch to remove the copies", lambda: '"redaction"' in str(agent.events()) and not copies())
    except StuckError:
        yield f"while the agent is open, copies stay in {sorted(map(str, copies()))}"

    agent.turn("Look again", f"{SHOW_SHELL} > shell-after", "All is as it was.")
    before, after = ((agent.project / name).read_text() for name in ("shell-before", "shell-after"))
    if not before or before != after:
        yield "the next command has lost its exported variables" if before else "no command had any variables"


def resuming(agent: OpenAgent) -> Iterator[str]:
    """Once the agent is closed, its shell snapshot is history too, and the model gets the whole conversation clean."""
    agent.quit()
    try:
        wait_until("watch to remove the last copies", lambda: not agent.holders(agent.values))
    except StuckError:
        yield f"after the agent has closed, copies stay in {sorted(map(str, agent.holders(agent.values)))}"
    if agent.watch.poll() is not None:
        yield f"watch has exited: {agent.events()[-1:]}"

    agent.session.mock.requests.clear()
    agent.session.headless([*agent.session.client.resume, "Where were we?"], [agent.harness.Reply("At the end.")])
    requests = json.dumps(agent.session.mock.requests)
    landmarks = ["Look at the shop", "APP_PORT=8080", "REDACTED_", "All is as it was."]
    if missing := [text for text in landmarks if text not in requests]:
        yield f"the resumed conversation lacks {missing}"
    if sent := agent.sent():
        yield f"the resumed conversation sends {sorted(sent)}"


def check(options: argparse.Namespace, harness: ModuleType, home: Path, name: str) -> Iterator[str]:
    """What goes wrong with one agent."""
    agent = OpenAgent(options, harness, home, name)
    try:
        for step in (quiet_turn, leaking_turn, resuming):
            yield from step(agent)
    except (StuckError, harness.Failure) as error:
        yield f"{error}\n{agent.terminal.screen().strip()}"
    finally:
        agent.close()


def main() -> None:
    """Checks each agent in turn."""
    parser = argparse.ArgumentParser(description=__doc__)
    add_paths(parser)
    parser.add_argument("agents", nargs="*", help="only these")
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--keep", type=Path, help="leave the homes in this new folder")
    options = parser.parse_args()
    harness = load_harness(options.harness)
    isolate(harness)
    vars(harness)["TIMEOUT"] = PATIENCE
    failures = []
    with folder_for_homes() as folder:
        for name in options.agents or harness.CLIENTS:
            faults = list(check(options, harness, Path(options.keep or folder, name).resolve(), name))
            print(f"{name}: {len(faults)} failed", flush=True)
            failures += [f"{name}: {fault}" for fault in faults]
    conclude("live clients", failures)


if __name__ == "__main__":
    main()
