"""Checks the table in docs/hooks.md: tries each way in which a secret can reach the model, with each real agent.

Each way has a secret of its own, so that one conversation fills several cells.
"""

from __future__ import annotations

import argparse
import dataclasses
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType

from clients_harness import INSIDE_TMP, add_paths, folder_for_homes, isolate, load_harness
from hooked_client import AGENTS, HookedClient, name_mcp_tools_as_codex_does
from scratch import Json, conclude

MANUAL = Path(__file__).parents[1] / "docs/hooks.md"
REAL_PROGRAM = f"{INSIDE_TMP}/real/agentlogs"

# A scenario gives the cells that it has seen, each with its column, and anything else that went wrong.
Seen = Iterator[tuple[str, str] | str]


def tools(client: HookedClient) -> Seen:
    """The output of tools in every state, and the instruction file. A failing command is last, as it may halt."""
    shell, name = client.tools.shell, client.agent.client
    instructions = client.project / client.plant("instructions", client.agent.instructions)
    client.plant("mcp")
    client.add_mcp_server()
    (client.project / "guess.txt").write_text(f'connect(password="{client.made_up("guess")}") landmark-guess\n')
    (client.project / ".env").write_text(f"ERP_PASSWORD={client.made_up('kept')}\n")
    (client.project / "kept.txt").write_text(f"signing in with {client.secrets['kept']} landmark-kept\n")
    environment = client.tools.env | {"DB_PASSWORD": client.made_up("printenv")}
    client.session.client = dataclasses.replace(client.tools, env=environment)
    allowed = ["--allowedTools", client.agent.mcp_tool] if name == "claude" else []
    calls = [
        shell(f"cat {client.plant('output')} kept.txt"),
        client.tools.read(f"{client.session.cwd}/{client.plant('read')}"),
        shell("printenv DB_PASSWORD"),
        shell(f"cat {client.plant('running')}; sleep 13"),
        shell("cat guess.txt missing"),
        shell("echo still-$((6 * 7))"),
    ]
    client.converse(["What is in the files?", *allowed], [*calls, shell(f"cat {client.plant('failing')} missing")])
    client.session.client = client.tools
    yield "Tool output", " and ".join(sorted({client.outcome(way) for way in ("output", "read", "kept")}))
    yield "Still running", client.outcome("running")
    yield "Failing command", client.outcome("failing")
    yield "Instructions", client.outcome("instructions")
    if "still-42" not in client.sent():
        yield "a password in a failing test halted the turn"
    if client.outcome("guess", "password") not in ("Masked", "Warned"):
        yield "a password in a failing test was neither masked nor reported"
    if client.secrets["printenv"] in client.sent():
        yield "the password from printenv reached the model"

    def left() -> list[str]:
        """opencode's undo snapshots copy the project's files, and only `redact --snapshots` removes those."""
        return [it for it in client.holders("output", "read", "failing") if "opencode/snapshot/" not in it]

    # The redaction may outlast the agent.
    client.wait_until(lambda: not left(), patience=60)
    yield from (f"after the conversation's end, {it}" for it in left())
    instructions.unlink()

    client.forget_answers()
    client.converse(["Connect to the database", *allowed], [(client.agent.mcp_tool, {})])
    yield "MCP error", client.outcome("mcp")
    client.run("sh", "-c", f"{REAL_PROGRAM} redact --apply --yes --snapshots || true")
    yield from (f"after redact, {it}" for it in client.holders("printenv"))


def login(client: HookedClient, password: str, more: str) -> str:
    """A line of a test. Copilot CLI itself hides `password="…"` from the model, marker and all."""
    name = "passphrase" if client.agent.client == "copilot" else "password"
    return f'login("ann", {name}="{password}"{more})'


def edit_calls(client: HookedClient) -> list[Json]:
    """Plants a test with a password. The model reads it, and edits that line."""
    (client.project / "test_login.py").write_text(login(client, client.made_up("edit"), "") + "\n")
    path = f"{client.session.cwd}/test_login.py"
    edit = client.tools.edit(path, login(client, "MARKER", ""), login(client, "MARKER", ", retries=3"))
    return [client.tools.read(path), edit]


def edit(client: HookedClient) -> Seen:
    """The model edits a line with a masked password, rewrites the whole file, and tries the marker elsewhere."""
    cwd, tools = client.session.cwd, client.tools
    calls = [
        *edit_calls(client),
        tools.shell("cp test_login.py edited.py"),
        tools.write(f"{cwd}/test_login.py", login(client, "MARKER", ", rewritten=True") + "\n"),
        tools.write(f"{cwd}/stray-file.py", login(client, "MARKER", "") + "\n"),
        tools.shell("echo MARKER > stray-command.txt"),
    ]
    # Gemini CLI has a model mend an edit that does not apply, and no hook sees that request.
    if client.agent.client != "gemini":
        calls.append(tools.edit(f"{cwd}/test_login.py", "MARKER is not there", "MARKER"))
    client.converse(["Add retries to the test"], calls)
    password = client.secrets["edit"]
    files = [client.project / name for name in ("edited.py", "test_login.py")]
    texts = [file.read_text().strip() if file.exists() else "" for file in files]
    outcomes = {
        "Restored": [login(client, password, ", retries=3"), login(client, password, ", rewritten=True")],
        "Writes only": [login(client, password, ""), login(client, password, ", rewritten=True")],
        "Denied": [login(client, password, "")] * 2,
    }
    yield "Editing a masked line", next((word for word, right in outcomes.items() if texts == right), f"{texts}")
    if password in client.sent() or "no-marker" in client.sent():
        yield "the model got the password, or no marker for it"
    yield from (f"{path.name} was written" for path in client.project.glob("stray-*"))


def approval(client: HookedClient) -> Seen:
    """An edit that the agent would ask about is not made without an answer, although its marker is restored."""
    arguments = {
        "claude": ["--settings", json.dumps({"permissions": {"ask": ["Edit", "Write"]}})],
        "codex": ["--sandbox", "read-only"],
        "opencode": [],
    }
    if client.agent.client not in arguments:
        return
    if client.agent.client == "opencode":
        client.change_settings(client.agent.mcp_file, {"permission": {"*": "allow", "edit": "ask"}})
    read, _ = edit_calls(client)
    before = (client.project / "test_login.py").read_text()
    rewrite = client.tools.write(f"{client.session.cwd}/test_login.py", login(client, "MARKER", ", unasked=True"))
    client.converse(["Add retries to the test", *arguments[client.agent.client]], [read, rewrite])
    if client.agent.client == "opencode":
        client.change_settings(client.agent.mcp_file, {"permission": "allow"})
    if "no-marker" in client.sent():
        yield "the model could not read the file, or got no marker"
    if client.secrets["edit"] not in (client.tmp / "answers").read_text():
        yield "no marker was restored"
    if (client.project / "test_login.py").read_text() != before or client.secrets["edit"] in client.sent():
        yield "the file was written without approval, or the model got its password"


def codex_asks(client: HookedClient) -> Seen:
    """Without a terminal Codex refuses what it would ask about. At one it must ask, and a yes writes the value."""
    if client.agent.client != "codex":
        return
    question, file = "Would you like to make the following edits?", client.project / "test_login.py"
    client.give_script(edit_calls(client))
    before = file.read_text()
    client.open_terminal("--sandbox", "read-only", "--ask-for-approval", "on-request")
    client.type("Add retries to the test")
    client.wait_until(lambda: question in client.screen() or "Done." in client.screen())
    if question not in client.screen() or file.read_text() != before:
        yield "the user was not asked before the edit"
    client.tmux("send-keys", "Enter")
    client.wait_until(lambda: "Done." in client.screen())
    if file.read_text().strip() != login(client, client.secrets["edit"], ", retries=3"):
        yield "the edit that was approved was not restored"
    if client.secrets["edit"] in client.sent():
        yield "the model got the password"
    client.close_terminal()


def prompt(client: HookedClient) -> Seen:
    """A prompt with a key."""
    client.converse([f"Why does {client.line_with_key('prompt')} fail?"], [])
    yield "Prompt", client.outcome("prompt")


def mention(client: HookedClient) -> Seen:
    """A prompt that attaches a file. opencode and pi take that as an argument."""
    file = client.plant("mention")
    prompts = {"opencode": ["What is wrong?", "-f", file], "pi": [f"@{file}", "What is wrong?"]}
    client.converse(prompts.get(client.agent.client, [f"What is wrong in @{file} please"]), [])
    yield "`@file`", client.outcome("mention")


def shell_mode(client: HookedClient) -> Seen:
    """The user runs a command in the terminal UI, and goes on with a prompt."""
    screen = client.run_in_shell_mode(f"cat {client.plant('shell')}", shown="landmark-shell")
    yield "`! command`", client.outcome("shell")
    if client.outcome("shell") == "Warned" and "gone to the model" not in screen:
        yield "the warning was not shown"
    if client.agent.client == "claude" and client.agent.has_mod:
        yield from client.holders("shell")
    client.close_terminal()


def claude_only(client: HookedClient) -> Seen:
    """A slash command's own shell line is masked, or else reported. The mod leaves no copy in the log."""
    if client.agent.client != "claude":
        return
    (client.project / ".claude/commands").mkdir(parents=True, exist_ok=True)
    (client.project / ".claude/commands/deploy.md").write_text(f"Deploy with !`cat {client.plant('slash')}`\n")
    instructions = client.project / client.plant("memory", "CLAUDE.md")
    path = client.home / ".claude/settings.json"
    settings = path.read_text()
    hooks = {event: entries for event, entries in json.loads(settings)["hooks"].items() if event != "SessionEnd"}
    client.change_settings(".claude/settings.json", {"hooks": hooks})
    failing = client.tools.shell(f"cat {client.plant('failed')} missing")
    client.converse(["/deploy"], [failing] if client.agent.has_mod else [])
    path.write_text(settings)
    instructions.unlink()
    if client.agent.has_mod:
        yield from client.holders("slash", "memory", "failed")
    if client.outcome("slash") != ("Masked" if client.agent.has_mod else "Warned"):
        yield f"a slash command's output: {client.outcome('slash')}"


def deny_rules(client: HookedClient) -> Seen:
    """With the rules that `harden --deny-env` adds, Claude Code does not read the file at all."""
    if client.agent.client == "claude" and client.agent.has_mod:
        client.run(REAL_PROGRAM, "harden", "--deny-env", "--apply")
        client.converse(["Read it"], [client.tools.read(f"{client.session.cwd}/{client.plant('denied', '.env')}")])
        if "landmark-denied" in client.sent() or "denied" not in json.dumps(client.session.mock.requests[-1]):
            yield "the file was read"


SCENARIOS: dict[str, Callable[[HookedClient], Seen]] = {
    scenario.__name__: scenario
    for scenario in (tools, edit, approval, codex_asks, prompt, mention, claude_only, deny_rules, shell_mode)
}


def documented_table() -> dict[str, dict[str, str]]:
    """The manual's first table, by row and column."""
    lines = MANUAL.read_text().split("\n|", 1)[1].split("\n\n")[0].splitlines()
    heading, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in lines)
    return {row[0]: dict(zip(heading, row, strict=True)) for row in rows}


def check_agent(name: str, options: argparse.Namespace, harness: ModuleType, folder: Path) -> Iterator[str]:
    """What goes wrong with one agent."""
    agent = AGENTS[name]
    documented = documented_table()[agent.row]
    client = HookedClient(agent, harness, folder / name, options.program, options.clients)
    for scenario in options.scenario or SCENARIOS:
        client.forget_answers()
        for seen in SCENARIOS[scenario](client):
            print(name, scenario, seen, flush=True)
            if isinstance(seen, str):
                yield f"{name}, {scenario}: {seen}"
            elif documented[seen[0]] != seen[1]:
                yield f"{name}, {seen[0]}: the manual says {documented[seen[0]]}, and it was {seen[1]}"
    client.close()


def main() -> None:
    """Runs the scenarios, one client at a time."""
    parser = argparse.ArgumentParser(description=__doc__)
    add_paths(parser)
    parser.add_argument("--agent", action="append", choices=AGENTS, help="only this one (repeatable)")
    parser.add_argument("--scenario", action="append", choices=SCENARIOS, help="only this one (repeatable)")
    parser.add_argument("--keep", type=Path, help="a new folder, not under /tmp, in which the homes and requests stay")
    options = parser.parse_args()
    harness = load_harness(options.harness)
    isolate(harness)
    name_mcp_tools_as_codex_does()
    with folder_for_homes() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        failures = [it for name in options.agent or AGENTS for it in check_agent(name, options, harness, folder)]
    conclude("real clients, hooks", failures)


if __name__ == "__main__":
    main()
