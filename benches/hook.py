"""The CPU time that a hook takes in a project with an eight-line .env, beside another build in the same run."""

from __future__ import annotations

import argparse
import json
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

from harness import table

ENV_FILE = [
    "APP_PORT=8080",
    "LOG_LEVEL=debug",
    "DB_PASSWORD=Harbour2031x",
    "DATABASE_URL=postgres://shop:Tq7vLm2Xp9Rw@db.internal:5432/shop",
    "STRIPE_KEY=sk_" + "live_" + "Q7mZp2Lx9VbT" + "4nRw8KcY3dHf",
    "SESSION_SECRET=9fK2mQ7xLp4Rt8Vw" + "3Zb6Nc1Hd5Jg0Ys",
    "SMTP_HOST=mail.internal",
    "REDIS_URL=redis://localhost:6379",
]
CODE = "def test_reads_a_token(client):\n    token = client.get('https://example.com/login').json()['token']\n"
CALL = {"tool_name": "Bash", "tool_input": {"command": "pytest -q"}}
EVENTS: dict[str, dict[str, object]] = {
    "a prompt": {"hook_event_name": "UserPromptSubmit", "prompt": "Why does the login test fail on my machine?"},
    "a tool's call": {"hook_event_name": "PreToolUse", **CALL},
    "10 kB of code": {"hook_event_name": "PostToolUse", **CALL, "tool_response": {"stdout": CODE * 100}},
    "a password to mask": {
        "hook_event_name": "PostToolUse",
        **CALL,
        "tool_response": {"stdout": "PORT=3000\nDB_PASSWORD=Harbour2031x\n"},
    },
}


def children_cpu() -> float:
    """The CPU seconds of all children that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def milliseconds(program: Path, event: dict[str, object], home: Path) -> float:
    """The CPU time of one answer."""
    command = [str(program.resolve()), "hook", "run", "--agent", "claude-code"]
    text = json.dumps({**event, "cwd": str(home / "shop")})
    environment = {"HOME": str(home), "TMPDIR": str(home)}
    start = children_cpu()
    answer = subprocess.check_output(command, input=text, text=True, cwd=home / "shop", env=environment)
    spent = children_cpu() - start
    if ("REDACTED_" in answer) != ("DB_PASSWORD" in text) or "nothing was checked" in answer:
        raise SystemExit(f"{program} gave a wrong answer")
    return 1000 * spent


def main() -> None:
    """Prints the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("--agentlogs", type=Path, default=Path("target/release/agentlogs"))
    parser.add_argument("--runs", type=int, default=200)
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "shop").mkdir()
        (home / "shop/.env").write_text("\n".join(ENV_FILE) + "\n")
        for name, event in EVENTS.items():
            programs = (arguments.agentlogs, arguments.other)
            turns = [[milliseconds(program, event, home) for program in programs] for _ in range(arguments.runs)]
            ours, other = (statistics.median(times) for times in zip(*turns, strict=True))
            rows.append([name, f"{ours:.1f}", f"{other:.1f}", f"{ours / other:.2f}"])
    table(["Event", "This build, CPU ms", "The other, CPU ms", "Ratio"], rows)


if __name__ == "__main__":
    main()
