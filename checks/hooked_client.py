"""A real agent with the hooks installed, in a sandbox with a scripted model. `real_hooks.py` puts it to use."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import importlib
import json
import random
import re
import shutil
import string
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from clients_harness import INSIDE_TMP, new_session, planted_values
from scratch import Json

PROGRAM = f"{INSIDE_TMP}/agentlogs"
# Keeps each answer of a hook, to see what the user was told.
RECORDER = f'#!/bin/sh\n{INSIDE_TMP}/real/agentlogs "$@" | tee -a {INSIDE_TMP}/answers\n'
MCP_SERVER = ["python3", f"{INSIDE_TMP}/failing_mcp_server.py", "{project}/mcp.txt"]
PATIENCE = 300


@dataclasses.dataclass(frozen=True)
class Agent:
    """What the checks need to know of a client, besides what the harness does."""

    row: str
    client: str
    id: str
    instructions: str
    mcp_file: str
    mcp_tool: str
    ready: str
    has_mod: bool = True


AGENTS = {
    "claude": Agent("Claude Code", "claude", "claude-code", "CLAUDE.md", ".claude.json", "mcp__db__connect", "❯"),  # noqa: RUF001
    "codex": Agent("Codex", "codex", "codex", "AGENTS.md", ".codex/config.toml", "mcp__db__connect", "Ask Codex"),
    "copilot": Agent(
        "Copilot CLI", "copilot", "copilot-cli", "AGENTS.md", ".copilot/mcp-config.json", "db-connect", "help"
    ),
    "gemini": Agent(
        "Gemini CLI", "gemini", "gemini-cli", "GEMINI.md", ".gemini/settings.json", "mcp_db_connect", "Type your"
    ),
    "opencode": Agent(
        "opencode", "opencode", "opencode", "AGENTS.md", ".config/opencode/opencode.json", "db_connect", "Ask anything"
    ),
    "pi": Agent("pi", "pi", "pi", "AGENTS.md", ".pi/agent/mcp.json", "mcp__db__connect", "claude-sonnet"),
    "qwen": Agent("Qwen Code", "qwen", "qwen-code", "QWEN.md", ".qwen/settings.json", "mcp__db__connect", "Type your"),
}
AGENTS["claude-without-mod"] = dataclasses.replace(AGENTS["claude"], row="Claude Code without mods", has_mod=False)


class Script(list[Any]):
    """The model's replies. Where one says MARKER, it says the password's marker that the model was last shown."""

    def __init__(self, replies: list[Any], requests: list[Json]) -> None:
        super().__init__(replies)
        self.requests = requests

    def pop(self, _index: object = 0) -> Any:  # noqa: ANN401
        """The harness takes each reply from the front."""
        reply = super().pop(0)
        shown = re.findall(r"login\W+ann\W+pass\w+\W+(REDACTED_[A-Z_]+\d{10})", json.dumps(self.requests[-1]))
        arguments = json.dumps(reply.args).replace("MARKER", shown[-1] if shown else "no-marker")
        return dataclasses.replace(reply, args=json.loads(arguments))


def name_mcp_tools_as_codex_does() -> None:
    """Codex wants the server's name in a field of its own, which the scripted model does not know."""
    model = importlib.import_module("mock_model")
    respond = model.responses

    def with_namespace(*arguments: object) -> Json:
        answer = respond(*arguments)
        for item in model.objects(list(answer)):
            if str(item.get("name")).startswith("mcp__"):
                item["namespace"], item["name"] = item["name"].rsplit("__", 1)
        return answer

    vars(model)["responses"] = with_namespace


class HookedClient:
    """One agent in a new home."""

    def __init__(self, agent: Agent, harness: ModuleType, home: Path, program: Path, clients: Path) -> None:
        self.agent, self.harness, self.home = agent, harness, home
        self.random = random.Random(7)
        self.secrets: dict[str, str] = {}
        self.session = new_session(harness, agent.client, home, clients, planted_values(harness, 7))
        self.session.mock.title = "A title"
        self.tools = self.session.client
        self.tmp: Path = self.session.box.side / "tmp"
        self.project: Path = self.session.box.side / "projects" / agent.client
        (self.tmp / "real").mkdir(parents=True)
        self.run("git", "init", "-q", "--template=")
        shutil.copy(Path(__file__).with_name("failing_mcp_server.py"), self.tmp)
        self.install(program)

    def install(self, program: Path) -> None:
        """Installs the hooks, and puts the recorder between them and the program."""
        shutil.copy(program, self.tmp / "agentlogs")
        self.run(PROGRAM, "hook", "install", "--agent", self.agent.id, "--redact-on-end", "--apply")
        if self.agent.client == "codex":
            self.trust_hooks()
        if not self.agent.has_mod:
            shutil.rmtree(self.home / ".claude/skills")
        self.run(PROGRAM, "hook", "status", "--agent", self.agent.id, "--check")
        (self.tmp / "agentlogs").rename(self.tmp / "real/agentlogs")
        (self.tmp / "agentlogs").write_text(RECORDER)
        (self.tmp / "agentlogs").chmod(0o755)
        (self.tmp / "answers").touch()

    def trust_hooks(self) -> None:
        """Writes what /hooks would. If Codex then runs them, `hook status` reads its trust as Codex does."""
        with (self.home / ".codex/config.toml").open("a") as config:
            for name, [group] in json.loads((self.home / ".codex/hooks.json").read_text())["hooks"].items():
                event = re.sub("(?<=.)(?=[A-Z])", "_", name).lower()
                hook = {"event_name": event, "hooks": [group["hooks"][0] | {"async": False}]}
                digest = hashlib.sha256(json.dumps(hook, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
                config.write(f'[hooks.state."/tmp/agentlogs-home/.codex/hooks.json:{event}:0:0"]\n')
                config.write(f'trusted_hash = "sha256:{digest}"\n')

    def add_mcp_server(self) -> None:
        """Gives the agent a tool that fails, and quotes mcp.txt."""
        program, *arguments = (word.format(project=self.session.cwd) for word in MCP_SERVER)
        path, server = self.home / self.agent.mcp_file, {"command": program, "args": arguments}
        if self.agent.client == "codex":
            table = "".join(f"{key} = {json.dumps(value)}\n" for key, value in server.items())
            path.write_text(f"{path.read_text()}[mcp_servers.db]\n{table}required = true\nstartup_timeout_sec = 90\n")
            return
        extras: dict[str, Json] = {
            "copilot": {"type": "local", "tools": ["*"]},
            "pi": {"exposure": "direct"},
            "qwen": {"alwaysLoadTools": True},
        }
        servers: Json = {"mcpServers": {"db": server | extras.get(self.agent.client, {})}}
        if self.agent.client == "opencode":
            servers = {"mcp": {"db": {"type": "local", "command": [program, *arguments]}}}
        self.change_settings(self.agent.mcp_file, servers)

    def change_settings(self, file: str, more: Json) -> None:
        """Sets these keys in a JSON file of the home."""
        path = self.home / file
        path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | more))

    def run(self, *command: str) -> str:
        """Runs a command in the agent's sandbox."""
        return subprocess.run(self.session.command(list(command)), check=True, capture_output=True, text=True).stdout

    def made_up(self, way: str, prefix: str = "", length: int = 12) -> str:
        """A new secret, which takes only this way to the model."""
        letters = self.random.choices(string.ascii_letters + string.digits, k=length - 3)
        self.secrets[way] = prefix + "".join(letters) + "K7q"
        return self.secrets[way]

    def line_with_key(self, way: str) -> str:
        """A key under a name, and after it a landmark that shows whether the line has reached the model."""
        return f"{way.upper()}_KEY={self.made_up(way, 'sk_' + 'live_', 24)} landmark-{way}"

    def plant(self, way: str, file: str = "") -> str:
        """Writes a file with such a line into the project, and returns its name."""
        file = file or f"{way}.txt"
        (self.project / file).write_text(self.line_with_key(way) + "\n")
        return file

    def give_script(self, calls: list[Json]) -> None:
        """The model is to make these calls in its next turn."""
        replies = [self.harness.Reply(tool=tool, args=arguments) for tool, arguments in calls]
        self.session.mock.script = Script([*replies, self.harness.Reply("Done.")], self.session.mock.requests)

    def converse(self, prompt: list[str], calls: list[Json]) -> None:
        """One turn in a new conversation, which a hook may end early."""
        self.give_script(calls)
        start = ["-p"] if self.agent.client == "claude" else self.tools.start
        command = self.session.command(["timeout", "-k", "5", str(2 * PATIENCE), self.session.program, *start, *prompt])
        with (self.session.logs / "output.txt").open("a") as sink:
            subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sink, stderr=sink, check=False)
        self.session.mock.script = []

    def tmux(self, *arguments: str) -> str:
        """Talks to the terminal that the agent runs in."""
        command = ["tmux", "-L", self.home.name, "-f", "/dev/null", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout

    def screen(self) -> str:
        """What the terminal shows, as one line."""
        text = self.tmux("capture-pane", "-p")
        (self.session.logs / "screen.txt").write_text(text)
        return " ".join(text.split())

    def wait_until(self, is_done: Callable[[], bool], patience: int = PATIENCE) -> None:
        """Gives up in silence: the check that follows says what is missing."""
        deadline = time.monotonic() + patience
        while not is_done() and time.monotonic() < deadline:
            time.sleep(1)
        time.sleep(3)

    def type(self, line: str) -> None:
        """Types a line. Some agents change their mode only on a `!` that comes by itself."""
        self.tmux("send-keys", "-l", line[0])
        time.sleep(3)
        self.tmux("send-keys", "-l", line[1:])
        self.wait_until(lambda: line[1:] in self.screen())
        self.tmux("send-keys", "Enter")

    def open_terminal(self, *arguments: str) -> None:
        """Starts the agent's terminal UI."""
        command = self.session.command([self.session.program, *arguments])
        self.tmux("new-session", "-d", "-x", "220", "-y", "100", *command)
        self.wait_until(lambda: self.agent.ready in self.screen(), patience=120)

    def close_terminal(self) -> None:
        """Ends the terminal UI and its daemons. The next one would otherwise join Codex's, and get its settings."""
        self.tmux("kill-server")
        with contextlib.suppress(ChildProcessError):
            self.harness.sandbox.end_leftover_processes()

    def run_in_shell_mode(self, command: str, shown: str) -> str:
        """Types `! command` in the terminal UI, waits for `shown`, and types a prompt. The terminal stays open."""
        self.open_terminal()
        self.type(f"!{command}")
        self.wait_until(lambda: shown in self.screen())
        if self.agent.client in ("gemini", "qwen") and "shell mode" in self.screen().lower():
            self.tmux("send-keys", "Escape")
            time.sleep(3)
        self.type("now carry on please")
        self.wait_until(lambda: "carry on please" in self.sent() or "stopped this prompt" in self.screen())
        # A warning comes at the end of the turn.
        if self.secrets["shell"] in self.sent():
            self.wait_until(lambda: "gone to the model" in self.screen(), patience=40)
        return self.screen()

    def sent(self) -> str:
        """All that the model has got."""
        return json.dumps([request["body"] for request in self.session.mock.requests])

    def outcome(self, way: str, name: str = "") -> str:
        """What became of the secret that took this way, in the words of the manual's table."""
        answers = (self.tmp / "answers").read_text().splitlines()
        about_it = [answer for answer in answers if f"{name or way.upper() + '_KEY'} " in answer]
        if self.harness.search.in_bytes(self.sent().encode(), {way: self.secrets[way]}):
            return "Warned" if any("gone to the model" in answer for answer in about_it) else "Passes"
        if f"landmark-{way}" in self.sent():
            return "Masked"
        return "Stopped" if any("agentlogs stopped" in answer for answer in answers) else "Not sent"

    def forget_answers(self) -> None:
        """So that an earlier stop is not taken for the next check's."""
        (self.tmp / "answers").write_text("")

    def holders(self, *ways: str) -> list[str]:
        """The files of the home that hold the secret of any of these ways."""
        found = self.harness.search.in_tree(self.home, {way: self.secrets[way] for way in ways})
        return [f"{path.relative_to(self.home)} holds {sorted(names)}" for path, names in found]

    def close(self) -> None:
        """Ends the model and whatever the agent has left running."""
        self.session.mock.shutdown()
        self.session.mock.server_close()
        self.close_terminal()
