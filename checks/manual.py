"""Runs the commands in the code blocks of README.md and docs/, so that the manual cannot drift from the program.

Each block gets a fresh copy of the demo home, which also holds the files that the examples name, and no network.
A command passes if each agentlogs in it ends with a verdict: exit 0 or 1.
"""

from __future__ import annotations

import argparse
import hashlib
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from scratch import conclude, leaks

PROJECT = Path(__file__).resolve().parent.parent
CODE_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
SHELL_LANGUAGES = ("sh", "bash", "shell", "console")
# These need a compiler, a registry or a backup tool, or write outside the home. Other checks run them.
NOT_RUN = re.compile(r"(RUSTC_BOOTSTRAP=1 )?(cargo|maturin|pipx|uvx|age|agentlogs-backup|sudo|\.ci/\S+)( |$)")
# The examples' ids are made up. A whole one, or the start of one, stands where a command takes an id.
EXAMPLE_ID = re.compile(r"(?<= )[0-9a-f]{12}\b|(?<=agentlogs show )[0-9a-f]{4,11}\b")

# Takes the place of agentlogs on the PATH, and notes each exit code, whatever pipe the example puts around it.
# Commands that ask an issuer, install a service or need a terminal are only parsed: `--help` comes after their options.
# `redact` gets the answer that a reader would type, and `watch` passes if it is still running when it is stopped.
WRAPPER = """#!/bin/sh
case "$*" in
  *verify*--apply* | *setup*--apply* | review*) set -- "$@" --help ;;
  *--yes*) ;;
  redact*--apply*) set -- "$@" --yes ;;
esac
if [ "$1" = watch ]; then
  timeout 3 "$PROGRAM" "$@"
  status=$?
  [ $status = 124 ] && status=0
else
  "$PROGRAM" "$@"
  status=$?
fi
echo $status >> "$EXIT_CODES"
exit $status
"""

# Made-up files that the examples name, as shell commands. `shop` is the project of the demo's conversations.
EXAMPLE_FILES = """
mkdir -p .ssh code shop && ln -s ../shop code/shop
sed -i "s|/home/demo|$HOME|g" .claude/projects/*/*.jsonl .codex/sessions/*/*/*/*.jsonl
ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519
printf '#!/bin/sh\\necho deployed\\n' > deploy.sh && chmod +x deploy.sh
echo 'DB_PASSWORD=Vq8-marrow-Lx2Rt7' > .env
echo 'Larkmoor Trading' > clients.txt
head -c 32 /dev/urandom | od -An -tx1 | tr -d ' \\n' > team.key
git init -q && git -c user.name=demo -c user.email=demo@example.com commit -q --allow-empty -m start
git update-ref refs/remotes/origin/main HEAD
"""


@dataclass(frozen=True)
class Block:
    """The commands of one code block, and the last rule that its page showed before it."""

    page: Path
    commands: list[str]
    rule: str


def commands_in(language: str, text: str) -> list[str]:
    """A console block has a prompt before each command, and output between them."""
    lines = [line.strip() for line in text.replace("\\\n", " ").splitlines()]
    if language == "console":
        lines = [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
    return [re.sub(r"\s+# .*", "", line) for line in lines if line and not line.startswith("#")]


def blocks(page: Path) -> Iterator[Block]:
    """Each block of commands on the page."""
    rule = ""
    for language, text in CODE_BLOCK.findall(page.read_text()):
        if language == "toml" and "[[rule]]" in text:
            rule = text
        elif language in SHELL_LANGUAGES:
            yield Block(page, commands_in(language, text), rule)


class Sandbox:
    """A home in which the examples make sense."""

    def __init__(self, program: Path, folder: Path, rule: str) -> None:
        self.program, self.folder, self.home = program, folder, folder / "home"
        self.exit_codes = folder / "exit-codes"
        for copy in (self.home, folder / "project/fixtures/demo"):
            shutil.copytree(PROJECT / "fixtures/demo", copy)
        (folder / "bin").mkdir()
        (folder / "bin/agentlogs").write_text(WRAPPER)
        (folder / "bin/agentlogs").chmod(0o755)
        (self.home / "acme.toml").write_text(rule)
        self.shell("set -e" + EXAMPLE_FILES).check_returncode()
        self.ids = [leak["id"] for leak in leaks(program, self.home) if leak["class"] == "secret"]

    def shell(self, command: str) -> subprocess.CompletedProcess[str]:
        """Runs a command in the home. What reads standard input gets one made-up value."""
        environment = {
            **{"HOME": str(self.home), "TMPDIR": str(self.folder), "PATH": f"{self.folder}/bin:/usr/bin:/bin"},
            **{"PROGRAM": str(self.program), "EXIT_CODES": str(self.exit_codes)},
        }
        jailed = ["unshare", "-rn", "bash", "-c", command]
        given = "Zk4-thistle-Pw9Qe2\n"
        return subprocess.run(jailed, cwd=self.home, env=environment, input=given, capture_output=True, text=True)

    def with_real_names(self, command: str) -> str:
        """Puts the demo's ids where the example has made-up ones."""
        ids = iter(self.ids)
        command = EXAMPLE_ID.sub(lambda example: str(next(ids)[: len(example[0])]), command)
        command = re.sub(r"--conversation \w+", "--conversation checkout-fix", command)
        command = command.replace("--sha256 HEX", f"--sha256 {hashlib.sha256(b'made up').hexdigest()}")
        command = command.replace("--fingerprint HEX", f"--fingerprint {'0123456789abcdef' * 4}")
        return re.sub(r"^cargo run --release -- ", "cd ../project && agentlogs ", command)

    def fault_of(self, command: str) -> str | None:
        """Runs one command of the manual."""
        self.exit_codes.write_text("")
        result = self.shell(command)
        codes = self.exit_codes.read_text().split()
        if not codes:
            return "it starts no agentlogs. If another check runs it, add it to NOT_RUN"
        if set(codes) - {"0", "1"} or result.returncode > 1:
            return f"exit {' '.join(codes)}: {result.stderr.strip()[:300]}"
        return None


def fault_of_script(command: str) -> str | None:
    """A benchmark takes too long to run here, so its help must name each option that the manual gives it."""
    _, script, *arguments = command.split()
    result = subprocess.run([sys.executable, PROJECT / script, "--help"], capture_output=True, text=True, check=False)
    if result.returncode:
        return result.stderr.strip()
    unknown = [
        word for word in arguments if word.startswith("--") and word not in re.findall(r"--[\w-]+", result.stdout)
    ]
    return f"unknown: {' '.join(unknown)}" if unknown else None


def outcomes(program: Path, block: Block) -> Iterator[tuple[str, str | None]]:
    """Each command that was tried, with its fault if it has one."""
    with tempfile.TemporaryDirectory() as folder:
        sandbox = Sandbox(program, Path(folder), block.rule)
        for example in block.commands:
            command = sandbox.with_real_names(example)
            if command.startswith("python3 "):
                yield example, fault_of_script(command)
            elif not NOT_RUN.match(command):
                yield example, sandbox.fault_of(command)


def main() -> None:
    """Checks every page."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=lambda text: Path(text).resolve())
    parser.add_argument("pages", type=Path, nargs="*", help="by default, README.md and all of docs/")
    arguments = parser.parse_args()
    pages = arguments.pages or [PROJECT / "README.md", *sorted((PROJECT / "docs").rglob("*.md"))]
    tried, failures = 0, []
    for block in (block for page in pages for block in blocks(page)):
        for command, fault in outcomes(arguments.program, block):
            tried += 1
            if fault:
                failures.append(f"{block.page.name}: `{command}`: {fault}")
    conclude(f"{tried} commands of the manual", failures if tried else ["no command was found"])


if __name__ == "__main__":
    main()
