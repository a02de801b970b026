"""The ways in which a .env file can reach the model, each tried with a real agent that has the hooks installed."""

from __future__ import annotations

import argparse
import contextlib
import hashlib
import json
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from scratch import Json

PROGRAM = "/tmp/agentlogs-tmp/agentlogs"
HOOKED = {"claude": "claude-code", "codex": "codex", "gemini": "gemini-cli", "opencode": "opencode", "pi": "pi"}


class Trial:
    """One agent in a new home, with a .env file in its project and the hooks on."""

    def __init__(self, options: argparse.Namespace, harness: ModuleType, home: Path, name: str) -> None:
        self.harness, self.home, self.name = harness, home, name
        box = harness.sandbox.Sandbox(home, options.clients)
        values = {name: secret.value for name, secret in harness.planted.generate(options.seed).items()}
        # The client's own key and environment never pass through a hook.
        self.watched = {key: value for key, value in values.items() if key not in ("provider_key", "process_env")}
        project = box.side / "projects" / name
        project.mkdir(parents=True)
        (project / ".env").write_bytes(harness.planted.project_files(values)[".env"])
        self.session = harness.Session(name, box, values)
        for file, text in self.session.client.files.items():
            (home / file).parent.mkdir(parents=True, exist_ok=True)
            (home / file).write_text(text)
        self.run("sh", "-c", "git init -q --template= && echo .env > .gitignore")
        shutil.copy(options.program, box.side / "tmp/agentlogs")
        self.run(PROGRAM, "hook", "install", "--agent", HOOKED[name], "--redact-on-end", "--apply")
        if name == "codex":
            self.trust_hooks()
        self.run(PROGRAM, "hook", "status", "--agent", HOOKED[name], "--check")

    def run(self, *command: str) -> str:
        """Runs a command in the agent's sandbox."""
        return subprocess.run(self.session.command(list(command)), check=True, capture_output=True, text=True).stdout

    def trust_hooks(self) -> None:
        """Writes what /hooks would. If Codex then runs them, `hook status` reads its trust as Codex does."""
        with (self.home / ".codex/config.toml").open("a") as config:
            for name, [group] in json.loads((self.home / ".codex/hooks.json").read_text())["hooks"].items():
                event = re.sub("(?<=.)(?=[A-Z])", "_", name).lower()
                hook = {"event_name": event, "hooks": [group["hooks"][0] | {"async": False}]}
                digest = hashlib.sha256(json.dumps(hook, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
                config.write(f'[hooks.state."/tmp/agentlogs-home/.codex/hooks.json:{event}:0:0"]\n')
                config.write(f'trusted_hash = "sha256:{digest}"\n')

    def converse(self, prompt: list[str], calls: list[Json]) -> None:
        """One turn, which a hook may end early."""
        replies = [self.harness.Reply(tool=tool, args=args) for tool, args in calls]
        with contextlib.suppress(self.harness.Failure):
            self.session.headless([*self.session.client.start, *prompt], [*replies, self.harness.Reply("Read.")])

    def type(self, *lines: str) -> str:
        """Types each line in the terminal UI, and returns the last screen."""

        def tmux(*arguments: str) -> str:
            command = ["tmux", "-L", self.home.name, "-f", "/dev/null", *arguments]
            return subprocess.run(command, capture_output=True, text=True, check=False).stdout

        self.session.mock.script = [self.harness.Reply("Read.") for _ in lines]
        tmux("new-session", "-d", "-x", "200", "-y", "80", *self.session.command([self.session.program]))
        time.sleep(12)
        for line in lines:
            # Claude Code changes mode only on a `!` that comes by itself.
            for keys in (["-l", line[:1]], ["-l", line[1:]], ["Enter"]):
                tmux("send-keys", *keys)
                time.sleep(1)
            time.sleep(6)
        screen = tmux("capture-pane", "-p")
        tmux("kill-server")
        return " ".join(screen.split())

    def finish(self) -> tuple[str, list[str]]:
        """All that the model got, and the names of the planted values in that."""
        sent = json.dumps([request["body"] for request in self.session.mock.requests])
        self.session.mock.shutdown()
        self.session.mock.server_close()
        self.harness.sandbox.end_leftover_processes()
        return sent, list(self.harness.search.in_bytes(sent.encode(), self.watched))


def reading(trial: Trial) -> Iterator[str]:
    """The model gets a masked file, and nothing stays on the disk."""
    client = trial.session.client
    trial.converse(["What is in the settings?"], [client.shell("cat .env"), client.read(f"{trial.session.cwd}/.env")])
    sent, got = trial.finish()
    if got or "APP_PORT=8080" not in sent or "REDACTED_" not in sent:
        yield f"the model got {got or 'no masked file'}"
    for path, names in trial.harness.search.in_tree(trial.home, trial.watched):
        yield f"{path} holds {sorted(names)}"


def mention(trial: Trial) -> Iterator[str]:
    """The prompt is stopped or masked. opencode and pi take a file as an argument."""
    prompts = {"opencode": ["What is wrong?", "-f", ".env"], "pi": ["@.env", "What is wrong?"]}
    trial.converse(prompts.get(trial.name, ["What is wrong in @.env please"]), [])
    sent, got = trial.finish()
    if got or ("What is wrong" in sent and "REDACTED_" not in sent):
        yield f"the model got {got or 'the prompt'}"


def failing_command(trial: Trial) -> Iterator[str]:
    """The output is masked, or the turn ends before the model sees it."""
    trial.converse(["What is in the settings?"], [trial.session.client.shell("cat .env missing")])
    sent, got = trial.finish()
    if got or "What is in the settings?" not in sent:
        yield f"the model got {got or 'nothing'}"


def shell_mode(trial: Trial) -> Iterator[str]:
    """pi masks the output. Claude Code sends it at once, so the user is told and the keys are noted."""
    screen = trial.type("!cat .env", *(["go on"] if trial.name == "pi" else []))
    sent, got = trial.finish()
    if trial.name == "pi" and (got or "REDACTED_" not in sent):
        yield f"the model got {got or 'no masked file'}"
    noted = trial.home / ".local/state/agentlogs/removed.json"
    if trial.name == "claude" and ("has gone to the model" not in screen or not noted.exists()):
        yield "the user was not told"


def held_shell_mode(trial: Trial) -> Iterator[str]:
    """If Claude Code waits for the next prompt, that is stopped."""
    settings = trial.home / ".claude/settings.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"respondToBashCommands": False}))
    screen = trial.type("!cat .env", "go on")
    if (got := trial.finish()[1]) or "stopped this prompt" not in screen:
        yield f"the model got {got}, or the user was not told"


def deny_rules(trial: Trial) -> Iterator[str]:
    """With its own rules, Claude Code does not read the file at all."""
    trial.run(PROGRAM, "harden", "--deny-env", "--apply")
    trial.converse(["What is in the settings?"], [trial.session.client.read(f"{trial.session.cwd}/.env")])
    if "APP_PORT" in (sent := trial.finish()[0]) or "denied" not in sent:
        yield "the file was read"


def check_all(options: argparse.Namespace, harness: ModuleType, folder: Path) -> Iterator[str]:
    """What goes wrong, for each way and each agent that has it."""
    ways = {reading: HOOKED, mention: HOOKED, failing_command: HOOKED, shell_mode: ["claude", "pi"]}
    for way, names in (ways | {held_shell_mode: ["claude"], deny_rules: ["claude"]}).items():
        for name in (name for name in names if name in (options.agents or HOOKED)):
            trial = Trial(options, harness, folder / f"{way.__name__}-{name}", name)
            yield from (f"{name}, {way.__name__}: {fault}" for fault in way(trial))
