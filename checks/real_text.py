"""Checks, on text that people wrote, that known secrets are found, that no new false alarm has come, and that
redaction changes nothing but secrets.

TEXT is a folder with code/, transcripts/ or both in it. packages.py makes one from published packages, and
as_transcript.py from any git repository. A value counts as a secret only if the labels say so. Every other one is false
or still to be read.
"""

from __future__ import annotations

import argparse
import base64
import hashlib
import json
import re
import resource
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote_to_bytes

from scratch import Json, agentlogs, conclude, leaks

REPOSITORY_LABELS = Path(__file__).with_name("real_text_labels.txt")
PACKAGE_LABELS = Path(__file__).with_name("package_labels.tsv")
MAX_UNLABELLED_SHARE = 0.01
KINGFISHER_FOUND_SOME = 200
DIFFERING = rb"\x01(?:\x00{0,3}\x01)*"


def short_hash(text: str) -> str:
    """Too short to give a value away."""
    return hashlib.sha256(text.encode()).hexdigest()[:6]


def label_of(value: str) -> str:
    """Stands for a value in the packages' labels. A private key has the same label with or without its armour."""
    return short_hash(re.sub(r"-----[A-Z ]+-----|\n", "", value))


@dataclass(frozen=True)
class Labels:
    """What is known of the values in a text."""

    accepted: set[str]
    false_alarms: set[str]
    # For each secret that must be found, the file that holds it.
    required: dict[str, str]

    def accepts(self, value: str) -> bool:
        """Whether it is right to report the value. The repositories' labels are of the value as it is reported."""
        return label_of(value) in self.accepted or short_hash(value) in self.accepted


def without_comments(path: Path) -> list[str]:
    """The other lines of the file."""
    return [line for line in path.read_text().splitlines() if line and not line.startswith("#")]


def read_labels(text: Path) -> Labels:
    """A package's secrets are required only if the text has that package."""
    labels = Labels({word for line in without_comments(REPOSITORY_LABELS) for word in line.split()}, set(), {})
    for line in without_comments(PACKAGE_LABELS):
        label, verdict, package, file = line.split("\t")
        (labels.false_alarms if verdict == "false" else labels.accepted).add(label)
        if verdict == "secret" and (text / "code" / package).is_dir():
            labels.required[label] = f"{package}: {file}"
    return labels


def cpu_of_children() -> float:
    """Seconds so far."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def is_confident_secret(leak: Json) -> bool:
    """Whether it would fail a run."""
    return bool(leak["class"] == "secret" and leak["confidence"] != "low")


def kingfisher(program: Path, home: Path, text: Path) -> list[Json]:
    """What Kingfisher reports, with no network."""
    options = ["--no-update-check", "scan", "--no-validate", "--no-dedup", "--git-history", "none", "--format", "jsonl"]
    jail = ["unshare", "-rn", "env", "-i", f"HOME={home}", f"TMPDIR={home}"]
    result = subprocess.run([*jail, program.resolve(), *options, text], capture_output=True, check=False)
    if result.returncode not in (0, KINGFISHER_FOUND_SOME):
        raise SystemExit(f"Kingfisher exits {result.returncode}")
    found = (json.loads(line).get("finding") for line in result.stdout.splitlines())
    return [finding for finding in found if finding]


def print_row(part: str, found: list[Json], labels: Labels, cpu: float) -> None:
    """Prints one row of the table."""
    false = [leak for leak in found if not labels.accepts(leak["value"])]
    print(f"| {part} | {len(found)} | {len(false)} | {count_copies(found)} | {count_copies(false)} | {cpu:.1f} |")


def count_copies(found: list[Json]) -> int:
    """Of all these leaks together."""
    return sum(leak["copies"] for leak in found)


def compare_with_kingfisher(found: list[Json], theirs: list[Json]) -> None:
    """The two spell a value differently, so they are compared by record. In code/, a record is one whole file."""
    own = {(copy["path"], copy["line"]) for leak in found for copy in leak["occurrences"]}
    other = {(finding["path"], finding["line"]) for finding in theirs}
    print(
        f"Records with a finding, true or false: {len(own & other)} from both scanners,",
        f"{len(own - other)} only from agentlogs, and {len(other - own)} only from Kingfisher.",
    )


def new_false_alarms(found: list[Json], labels: Labels) -> list[str]:
    """Each leak that has no label, with its place, if there are too many of them or of their copies."""
    false = (leak for leak in found if not labels.accepts(leak["value"]))
    new = [leak for leak in false if label_of(leak["value"]) not in labels.false_alarms]
    has_few_values = len(new) <= MAX_UNLABELLED_SHARE * len(found)
    if has_few_values and count_copies(new) <= MAX_UNLABELLED_SHARE * count_copies(found):
        return []
    return [
        f"false or not yet read: {label_of(leak['value'])}, {leak['rule']}, in {copy['path']} ({copy.get('command')})"
        for leak in new
        for copy in leak["occurrences"][:1]
    ]


def lost_secrets(found: list[Json], labels: Labels) -> list[str]:
    """The known secrets that were not reported."""
    reported = {label_of(leak["value"]) for leak in found}
    if not any(labels.accepts(leak["value"]) for leak in found):
        return ["no known secret was found, so the run proves nothing. packages.py lays out text that has some"]
    return [f"no longer found: {label}, in {file}" for label, file in labels.required.items() if label not in reported]


def changed_stretches(before: bytes, after: bytes) -> Iterator[bytes]:
    """What stood where the bytes now differ. Bytes that are the same by chance do not part a stretch."""
    for old, new in zip(before.split(b"\n"), after.split(b"\n"), strict=True):
        if old != new:
            differences = bytes(one != other for one, other in zip(old, new, strict=True))
            yield from (old[found.start() : found.end()] for found in re.finditer(DIFFERING, differences))


def kind_of(stretch: bytes, values: bytes) -> str:
    """Whether an overwritten stretch spells a part of `values`."""
    if all(piece in values for piece in re.split(rb"\\+[nrt]?", stretch)):
        return "a value"
    # Base64 may start and end in the middle of a byte, so one is dropped at each end.
    groups = [stretch[skip:][: (len(stretch) - skip) // 4 * 4] for skip in range(4)]
    decoded = [base64.b64decode(digits)[1:-1] for digits in groups if re.fullmatch(rb"[A-Za-z0-9+/]{12,}", digits)]
    decoded += [unquote_to_bytes(stretch), unquote_to_bytes(unquote_to_bytes(stretch))]
    return "an encoded value" if any(text in values for text in decoded) else "other text"


def check_redaction(program: Path, home: Path, text: Path) -> list[str]:
    """Redacts a copy, and looks for each changed stretch among the reported secrets."""
    copy = home / "copy"
    shutil.copytree(text, copy)
    found = [leak for leak in leaks(program, home, copy) if is_confident_secret(leak)]
    # A copy of a private key may be wrapped at other columns than the one that is reported.
    values = "\n".join(leak["value"].replace("\n", "") for leak in found).encode()
    result = agentlogs(program, home, "redact", "--apply", "--yes", copy)
    failures = [f"redact exits {result.returncode}"] if result.returncode else []
    stretches = Counter[str]()
    for file in sorted(path for path in copy.rglob("*") if path.is_file()):
        for old in changed_stretches((text / file.relative_to(copy)).read_bytes(), file.read_bytes()):
            kind = kind_of(old, values)
            stretches[kind] += 1
            if kind == "other text":
                failures.append(f"redact changed {len(old)} bytes that are no secret in {file.relative_to(copy)}")
    print("\nredact overwrote:", ", ".join(f"{kind} {count} times" for kind, count in stretches.most_common()))
    return failures


def main() -> None:
    """Prints the table, and then the verdict."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("text", type=Path)
    parser.add_argument("--kingfisher", type=Path)
    arguments = parser.parse_args()
    text = arguments.text.resolve()
    labels, failures, doubtful = read_labels(text), [], 0
    all_secrets: list[Json] = []
    parts = [part for part in ("transcripts", "code") if any((text / part).glob("*"))]
    print("| Text | Values | False or unread | Copies | False or unread | CPU s |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        for part in parts:
            start = cpu_of_children()
            found = leaks(arguments.program, home, text / part)
            secrets = [leak for leak in found if is_confident_secret(leak)]
            print_row(part, secrets, labels, cpu_of_children() - start)
            failures += new_false_alarms(secrets, labels)
            all_secrets += secrets
            doubtful += sum(leak["class"] == "secret" and leak["confidence"] == "low" for leak in found)
        print(f"\nagentlogs also lists {doubtful} values of low confidence.")
        if arguments.kingfisher:
            theirs = [finding for part in parts for finding in kingfisher(arguments.kingfisher, home, text / part)]
            compare_with_kingfisher(all_secrets, theirs)
        failures += lost_secrets(all_secrets, labels)
        failures += check_redaction(arguments.program, home, text)
    conclude("real text", failures)


if __name__ == "__main__":
    main()
