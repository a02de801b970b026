"""Checks labelled detection cases: one JSON object a line, with `id`, `text` and the `secret` in it or null.

A case with a secret passes if redaction leaves no piece of it. One without passes if nothing is reported.
"""

from __future__ import annotations

import argparse
import json
import re
import tempfile
from pathlib import Path

from scratch import agentlogs, conclude, leaks


def failure(program: Path, text: str, secret: str | None) -> str | None:
    """What is wrong with one case, stored as a prompt."""
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        log = home / ".claude/projects/p/c.jsonl"
        log.parent.mkdir(parents=True)
        log.write_text(json.dumps({"type": "user", "message": {"role": "user", "content": text}}) + "\n")
        found = [leak["rule"] for leak in leaks(program, home)]
        if secret is None:
            return f"reported as {found}" if found else None
        agentlogs(program, home, "redact", "--apply", "--yes", "--pii")
        after = json.loads(log.read_text())["message"]["content"]
    body = re.sub(r"-----[A-Z ]+-----", " ", secret)
    pieces = {word[at : at + 8] for word in body.split() for at in range(len(word) - 7)} or {secret}
    left = [piece for piece in pieces if after.count(piece) > text.replace(secret, "").count(piece)]
    return f"{len(left)} of {len(pieces)} pieces stay; found {found}" if left else None


def main() -> None:
    """Checks every case."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("cases", type=Path)
    arguments = parser.parse_args()
    cases = [json.loads(line) for line in arguments.cases.read_bytes().splitlines() if line.strip()]
    if not cases:
        conclude("no cases", [f"{arguments.cases} holds no case"])
    verdicts = [(case["id"], failure(arguments.program, case["text"], case["secret"])) for case in cases]
    conclude(f"{len(cases)} cases", [f"{name}: {wrong}" for name, wrong in verdicts if wrong])


if __name__ == "__main__":
    main()
