"""Lays out real code for checks and benchmarks: the published packages that packages.toml pins.

Each becomes one Claude Code log under OUTPUT/code/, in which the agent reads every text file of the package. The
packages are fetched with pip and npm and checked against their hashes. Nothing in them is installed or run.
"""

from __future__ import annotations

import argparse
import hashlib
import subprocess
import sys
import tarfile
import tempfile
import tomllib
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from as_transcript import LARGEST_SOURCE, as_text, turn

PINS = Path(__file__).with_name("packages.toml")


@dataclass(frozen=True)
class Package:
    """One entry of packages.toml."""

    client: str
    name: str
    version: str
    sha256: str

    @property
    def folder(self) -> str:
        """Its name under code/."""
        return self.name.removeprefix("@").replace("/", "-").lower()


def download_command(package: Package) -> list[str]:
    """Puts the archive in the current folder. pip takes only a wheel, because it would run a source package's code."""
    if package.client == "npm":
        return ["npm", "pack", "--silent", "--ignore-scripts", f"{package.name}@{package.version}"]
    options = ["--quiet", "--disable-pip-version-check", "--no-deps", "--ignore-requires-python", "--only-binary=:all:"]
    return [sys.executable, "-m", "pip", "download", *options, f"{package.name}=={package.version}"]


def fetch(package: Package, downloads: Path) -> Path:
    """The package's archive, which is kept under its hash for the next run."""
    archive = downloads / package.sha256
    if not archive.exists():
        with tempfile.TemporaryDirectory(dir=downloads) as folder:
            subprocess.run(download_command(package), cwd=folder, stdout=subprocess.DEVNULL, check=True)
            (fetched,) = Path(folder).iterdir()
            if hashlib.sha256(fetched.read_bytes()).hexdigest() != package.sha256:
                sys.exit(f"{fetched.name} does not have the hash that {PINS.name} gives for it")
            fetched.rename(archive)
    return archive


def members(package: Package, archive: Path) -> Iterator[tuple[str, bytes]]:
    """The name and bytes of each file in the archive."""
    if package.client == "npm":
        with tarfile.open(archive) as tarball:
            for member in tarball:
                if member.isfile() and (file := tarball.extractfile(member)):
                    yield member.name.removeprefix("package/"), file.read()
    else:
        with zipfile.ZipFile(archive) as wheel:
            for name in wheel.namelist():
                yield name, wheel.read(name)


def lay_out(package: Package, archive: Path, output: Path) -> None:
    """Writes the package's log."""
    log = output / "code" / package.folder / "c.jsonl"
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("w", encoding="utf-8") as sink:
        for number, (name, content) in enumerate(sorted(members(package, archive))):
            text = as_text(content)
            if text and len(text) <= LARGEST_SOURCE:
                sink.write(turn(f"/home/dev/{package.folder}", number, name, text))


def main() -> None:
    """Fetches and lays out every package."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--downloads", type=Path, default=Path("target/tools/packages"), help="where archives are kept")
    arguments = parser.parse_args()
    arguments.downloads.mkdir(parents=True, exist_ok=True)
    packages = [Package(**entry) for entry in tomllib.loads(PINS.read_text())["package"]]
    for package in packages:
        lay_out(package, fetch(package, arguments.downloads), arguments.output)
    print(f"{len(packages)} packages are laid out in {arguments.output / 'code'}")


if __name__ == "__main__":
    main()
