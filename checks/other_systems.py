"""Runs the Windows build under Wine or the ARM build under QEMU, on a home that real agents have recorded.

Each must find what this machine's build finds, and redact all of it. A hook that the Windows build installs must also
start under PowerShell and bash. Needs root, for a namespace without a network.
"""

from __future__ import annotations

import argparse
import json
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from clients_harness import load_harness
from real_clients import holders, is_whole
from scratch import Json, conclude

Command = list[str | Path]


def run(command: Command, folder: Path, given: str = "") -> subprocess.CompletedProcess[str]:
    """Runs a command with no network, and nothing of this machine's environment."""
    environment = {"HOME": str(folder), "TMPDIR": str(folder), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
    return subprocess.run(
        ["unshare", "-n", *command],
        cwd=folder,
        env=environment,
        input=given,
        capture_output=True,
        text=True,
        check=False,
    )


def findings(program: Command, folder: Path) -> list[Json]:
    """What an audit finds, in terms that do not depend on the system."""
    report = run([*program, "audit", "--home", "agentlogs-home", "--format", "json", "--reveal"], folder)
    if not report.stdout:
        raise SystemExit(f"{program[-1]} printed no report, and gave exit {report.returncode}: {report.stderr}")
    fields = ("id", "rule", "value", "copies", "files", "agents")
    return sorted([leak[field] for field in fields] for leak in json.loads(report.stdout)["leaks"])


def recorded_home(options: argparse.Namespace, program: Command, folder: Path) -> list[str]:
    """What goes wrong in auditing and redacting the recorded home."""
    with tarfile.open(options.harness / "recorded.tar.gz") as archive:
        archive.extractall(folder)
    home = folder / "agentlogs-home"
    (home / ".bashrc").unlink()
    planted = json.loads((folder / "agentlogs-home.run/planted.json").read_text())["planted"]
    values = {name: one["value"] for name, one in planted.items()}

    # A settings file with comments is not strict JSON to begin with.
    commented = {path for path in home.rglob("*.json") if not is_whole(path)}
    expected, found = findings([options.native], folder), findings(program, folder)
    failures = [] if expected and found == expected else ["its findings differ"]
    redact = ["redact", "--home", "agentlogs-home", "--apply", "--yes", "--pii", "--snapshots"]
    if (outcome := run([*program, *redact], folder)).returncode:
        failures.append(f"redact failed: {outcome.stdout[-1500:]}{outcome.stderr}")
    failures += [f"{path} holds {sorted(names)}" for path, names in holders(home, values).items()]
    paths = set(home.rglob("*")) - commented
    failures += [f"{path} is broken" for path in paths if path.is_file() and not is_whole(path)]
    print(f"{len(found)} leaks in {sum(leak[3] for leak in found)} copies")
    return failures


def hook_in_shells(options: argparse.Namespace, wine: Command, folder: Path) -> list[str]:
    """The shells in which the Windows build's hook does not start. They run on Linux, and start the native build."""
    place = "Ann O'Neil & Co (x86)/agentlogs.exe"
    for drive, program in ((options.wine_prefix / "drive_c", options.windows), (folder / "drive", options.native)):
        (drive / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(program, drive / place)
    run([*wine, f"C:/{place}", "hook", "install", "--home", ".", "--agent", "codex", "--apply"], folder)
    hooks = json.loads((folder / ".codex/hooks.json").read_text())["hooks"]
    command = hooks["UserPromptSubmit"][0]["hooks"][0]["command"]

    # To bash, `C:` is a folder like any other. PowerShell needs a drive, whose root must have no colon in it.
    (folder / "C:").symlink_to("drive")
    drive_c = "$null = New-PSDrive C FileSystem (Join-Path $HOME 'drive'); "
    shells: dict[str, Command] = {
        "bash": ["bash", "-c", command],
        "PowerShell": [*options.powershell, "-NoProfile", "-Command", drive_c + command],
    }
    token = run([options.native, "rules", "expand", "sk_live_{base62:32}"], folder).stdout
    event = json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": token})
    answers = {name: run(shell, folder, event) for name, shell in shells.items()}
    return [
        f"{name} did not start `{command}`: {it.stderr}" for name, it in answers.items() if "block" not in it.stdout
    ]


def faults_on_recorded_home(options: argparse.Namespace, system: str, program: Command) -> list[str]:
    """Runs one build in a folder of its own."""
    with tempfile.TemporaryDirectory() as folder:
        print(system, end=": ")
        return [f"{system}: {fault}" for fault in recorded_home(options, program, Path(folder))]


def faults_on_windows(options: argparse.Namespace) -> list[str]:
    """The recorded home, and then the hook in each shell."""
    options.windows, options.wine_prefix, conda = options.windows
    options.powershell = ["env", f"DOTNET_ROOT={conda}/lib/dotnet", f"PATH={conda}/bin:/usr/bin:/bin"]
    options.powershell += ["DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", "pwsh"]
    wine: Command = ["env", f"WINEPREFIX={options.wine_prefix}", "WINEDEBUG=-all", "wine"]
    failures = faults_on_recorded_home(options, "Windows", [*wine, options.windows])
    with tempfile.TemporaryDirectory() as folder:
        return failures + hook_in_shells(options, wine, Path(folder))


def absolute(path: str) -> Path:
    """Commands run in other folders than this one."""
    return Path(path).resolve()


def main() -> None:
    """Runs the checks for one system."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("native", type=absolute)
    parser.add_argument("harness", type=absolute)
    system = parser.add_mutually_exclusive_group(required=True)
    system.add_argument("--windows", nargs=3, type=absolute, metavar=("PROGRAM", "WINE_PREFIX", "CONDA_PREFIX"))
    system.add_argument("--arm", type=absolute, metavar="PROGRAM")
    options = parser.parse_args()
    load_harness(options.harness)
    if options.windows:
        conclude("Windows", faults_on_windows(options))
    else:
        qemu: Command = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", options.arm]
        conclude("ARM", faults_on_recorded_home(options, "ARM", qemu))


if __name__ == "__main__":
    main()
