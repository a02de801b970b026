"""How long a hook takes to answer, beside another build of agentlogs in the same run."""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from harness import table

CODE = "def test_reads_a_token(client):\n    token = client.get('https://example.com/login').json()['token']\n"
EVENTS: dict[str, dict[str, object]] = {
    "a prompt": {"hook_event_name": "UserPromptSubmit", "prompt": "Why does the login test fail on my machine?"},
    "10 kB of code": {"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_response": {"stdout": CODE * 100}},
    "a password to mask": {
        "hook_event_name": "PostToolUse",
        "tool_name": "Bash",
        "tool_response": {"stdout": "PORT=3000\nDB_PASSWORD=Harbour2031x\n"},
    },
}


def milliseconds(program: Path, event: dict[str, object], home: str) -> float:
    """The wall time of one answer."""
    command = [str(program.resolve()), "hook", "run", "--agent", "claude-code"]
    text = json.dumps({**event, "cwd": home})
    start = time.perf_counter()
    answer = subprocess.check_output(command, input=text, text=True, cwd=home, env={"HOME": home, "TMPDIR": home})
    elapsed = time.perf_counter() - start
    if ("REDACTED_" in answer) != ("DB_PASSWORD" in text) or "nothing was checked" in answer:
        raise SystemExit(f"{program} gave a wrong answer")
    return 1000 * elapsed


def main() -> None:
    """Prints the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("--agentlogs", type=Path, default=Path("target/release/agentlogs"))
    parser.add_argument("--runs", type=int, default=200)
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as home:
        for name, event in EVENTS.items():
            programs = (arguments.agentlogs, arguments.other)
            turns = [[milliseconds(program, event, home) for program in programs] for _ in range(arguments.runs)]
            ours, other = (statistics.median(times) for times in zip(*turns, strict=True))
            rows.append([name, f"{ours:.1f}", f"{other:.1f}", f"{ours / other:.2f}"])
    table(["Event", "This build, ms", "The other, ms", "Ratio"], rows)


if __name__ == "__main__":
    main()
