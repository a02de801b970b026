"""Speed, recall and false alarms of agentlogs beside other scanners, on one corpus and in one run.

The corpus is any folder of text: by default, the real code that figures.py lays out. If generate.py has left a
CORPUS.manifest.json beside it, the corpus is taken as a home, and recall and redaction are measured too.
"""

from __future__ import annotations

import argparse
import json
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from harness import Run, median, run, table

# The exit codes of a scan that ran to its end: with no finding, with findings, and Kingfisher's code for findings.
FINISHED = {0, 1, 200}


class Finding(NamedTuple):
    """A secret that a scanner reported, in one file."""

    path: str
    text: str


def ours(output: bytes) -> list[Finding]:
    """The secrets that would fail a run."""
    leaks = [leak for leak in json.loads(output)["leaks"] if leak["class"] == "secret" and leak["confidence"] != "low"]
    return [Finding(copy["path"], leak["value"]) for leak in leaks for copy in leak["occurrences"]]


def kingfisher(output: bytes) -> list[Finding]:
    """One JSON object a line, and then a summary."""
    found = (json.loads(line).get("finding") for line in output.splitlines())
    return [Finding(one["path"], one["snippet"]) for one in found if one]


def betterleaks(output: bytes) -> list[Finding]:
    """One JSON object a line."""
    found = (json.loads(line).get("finding") for line in output.splitlines())
    return [Finding(one["location"]["path"], one["match"]["value"]) for one in found if one]


def score(findings: list[Finding], planted: list[dict[str, str]]) -> tuple[dict[str, float], int]:
    """Recall in each context, and the number of distinct values that match nothing planted."""

    def is_it(finding: Finding, secret: dict[str, str]) -> bool:
        """Any 16 characters from the middle of the value count, so that no scanner loses by where it cuts."""
        body = max(re.sub(r"-----[A-Z ]+-----", "", secret["value"]).split(), key=len)
        return body[len(body) // 2 - 8 :][:16] in finding.text

    hits, totals, explained = Counter[str](), Counter[str](), set[str]()
    for secret in planted:
        in_file = [finding for finding in findings if secret["path"] in finding.path]
        found = [finding.text for finding in in_file if is_it(finding, secret)]
        explained.update(
            found, (finding.text for finding in in_file if len(finding.text) > 12 and finding.text in secret["shown"])
        )
        for context in ("all", secret["context"]):
            totals[context] += 1
            hits[context] += bool(found)
    recall = {context: 100 * hits[context] / total for context, total in totals.items()}
    return recall, len({finding.text for finding in findings} - explained)


def main() -> None:
    """Prints both tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?", default=Path("target/bench/real-text"))
    parser.add_argument("--agentlogs", type=Path, default=Path("target/release/agentlogs"))
    parser.add_argument("--kingfisher", type=Path)
    parser.add_argument("--betterleaks", type=Path)
    parser.add_argument("--ripgrep", nargs=2, type=Path, metavar=("RG", "PREFIX_FILE"))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--require-all", action="store_true", help="fail if agentlogs misses a planted secret")
    arguments = parser.parse_args()
    manifest = arguments.corpus.with_suffix(".manifest.json")
    planted = json.loads(manifest.read_text())["secrets"] if manifest.exists() else []

    with tempfile.TemporaryDirectory() as folder:
        state, copy = Path(folder, "state"), Path(folder, "copy")
        state.mkdir()
        program = arguments.agentlogs.resolve()
        where: list[str | Path] = ["--home", copy] if planted else [copy]
        tools: dict[str, tuple[list[str | Path], Callable[[bytes], list[Finding]] | None]] = {
            "agentlogs audit": ([program, "audit", *where, "--no-cache", "--format", "json", "--reveal"], ours)
        }
        if arguments.kingfisher:
            options = ["--no-update-check", "scan", "--no-validate", "--git-history", "none", "--format", "jsonl"]
            tools["Kingfisher"] = ([arguments.kingfisher, *options, copy], kingfisher)
        if arguments.betterleaks:
            tools["Betterleaks"] = ([arguments.betterleaks, "filesystem", "--no-banner", "--jsonl", copy], betterleaks)
        if arguments.ripgrep:
            tools["ripgrep, 200 prefixes"] = (
                [arguments.ripgrep[0], "-uuu", "-c", "-F", "-f", arguments.ripgrep[1], copy],
                None,
            )
        if planted:
            tools["agentlogs redact"] = ([program, "redact", "--home", copy, "--no-cache", "--apply", "--yes"], None)

        # In turns, so that a change in the machine's load falls on every tool alike. The first turn only warms caches.
        runs: dict[str, list[Run]] = {name: [] for name in tools}
        for _ in range(arguments.runs + 1):
            shutil.rmtree(copy, ignore_errors=True)
            shutil.copytree(arguments.corpus, copy)
            for name, (command, _) in tools.items():
                runs[name].append(run(command, state))
                if runs[name][-1].code not in FINISHED:
                    raise SystemExit(f"{name} exits {runs[name][-1].code}, so its cost would mean nothing")

    results = {name: median(measured[1:]) for name, measured in runs.items()}
    base = results["agentlogs audit"].cpu
    costs = [
        [name, f"{one.wall:.2f}", f"{one.cpu:.2f}", f"{one.cpu / base:.1f}", f"{one.megabytes:.0f}"]
        for name, one in results.items()
    ]
    table(["Tool", "Wall s", "CPU s", "CPU against audit", "Peak MB"], costs)
    if not planted:
        return
    scores = {name: score(parse(results[name].output), planted) for name, (_, parse) in tools.items() if parse}
    recall = [
        [context, *(f"{found[context]:.1f}" for found, _ in scores.values())]
        for context in scores["agentlogs audit"][0]
    ]
    table(["Recall, %", *scores], [*recall, ["false secrets, distinct", *(str(false) for _, false in scores.values())]])
    if arguments.require_all and scores["agentlogs audit"][0]["all"] < 100:
        raise SystemExit("agentlogs missed a planted secret")


if __name__ == "__main__":
    main()
