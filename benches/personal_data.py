"""Plants made-up personal data in copies of real transcripts, and compares `export --pii` with Presidio.

It needs `presidio-analyzer`, `faker` and spaCy's `en_core_web_lg`. Both tools get the same JSON strings.
Presidio runs in this process, and would fetch a list and keep it in the home. So start it like this:

    unshare -rn env -i HOME="$(mktemp -d)" python benches/personal_data.py PROGRAM TRANSCRIPTS
"""

from __future__ import annotations

import argparse
import collections
import importlib
import json
import random
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from harness import run, table

LOCALES = ["en_US", "en_GB", "de_DE", "fr_FR", "es_ES", "en_IN", "pl_PL", "sv_SE", "ru_RU", "ja_JP"]
NAMED = [
    "commit 3f2a91c\nAuthor: {name} <{email}>\nDate:   Tue Mar 3 10:12:44 2026\n\n    Fix the retry",
    "    Co-authored-by: {name} <{email}>",
    '{{\n  "author": {{\n    "name": "{name}",\n    "email": "{email}"\n  }}\n}}',
    'authors = ["{name} <{email}>"]',
    "id,first_name,last_name,email\n7,{first},{last},{email}\n",
    " id | full_name | email\n----+-----------+------\n  7 | {name} | {email}\n(1 row)",
    "user.name={name}\nuser.email={email}",
]
LOGGED_IN = [
    "-rw-r--r--  1 {handle}  staff  1204 Mar  3 10:12 notes.md",
    "{handle}@{host}:~/shop$ make test",
    "origin\tgit@github.com:{handle}/shop.git (fetch)",
    'File "/Users/{handle}/shop/app.py", line 12',
    '{{"login": "{handle}", "id": 48213}}',
]
RECORDED = [
    '{{"date_of_birth": "{birth}", "passport_number": "{passport}", "phone": "{phone}"}}',
    "DOB: {birth}\nAddress: {address}\nPhone: {phone}\nNational ID: {national_id}",
    "id,birth_date,phone_number,lat,lng\n7,{birth},{phone},{latitude},{longitude}\n",
    "{{'street_address': '{address}', 'latitude': {latitude}, 'longitude': {longitude}}}",
    "eth0: inet {ipv4}  netmask 255.255.255.0\n  inet6 {ipv6}  prefixlen 64\n  ether {mac}  txqueuelen 1000",
    '{ipv4} - - [03/Mar/2026:10:12:44 +0000] "GET / HTTP/1.1" 200',
    "User: arn:aws:iam::{account}:role/ci is not authorized. Account {account} owns the bucket.",
    "curl: (6) Could not resolve host: {host}.corp.internal",
    '{{"installation_id": "{installation}"}}',
]
BARE = [
    "I talked to {first} yesterday, and the fix is fine.",
    "{last} reviewed it.",
    "Assigned to {name} for now.",
    "Switched to branch '{handle}/fix-retry'",
    "GET /search?q={encoded} 200",
    "wrote reports/{dashed}-2026.pdf",
    "TICKET OWNER {upper}",
]
PROSE = "I had lunch with {name}, who thinks that we should ship it."
NAME_KINDS = {"name", "first", "last", "encoded", "dashed", "upper"}
# Presidio's defaults also take every date and URL. This leaves the kinds that were planted, and its surer matches.
NOT_PLANTED, MIN_SCORE = {"DATE_TIME", "URL", "NRP", "ORGANIZATION"}, 0.4


@dataclass
class Plant:
    """A text, and each value in it with its kind."""

    text: str
    values: list[tuple[str, str]]


def person(chance: random.Random) -> dict[str, str]:
    """Everything about one made-up person."""
    fakers = importlib.import_module("faker")
    local, plain = fakers.Faker(chance.choice(LOCALES)), fakers.Faker("en_US")
    fakers.Faker.seed(chance.getrandbits(32))
    first, last = local.first_name(), local.last_name()
    name = f"{first} {last}"
    return {
        **{"first": first, "last": last, "name": name, "encoded": quote(name), "upper": name.upper()},
        **{"dashed": name.lower().replace(" ", "-"), "handle": local.user_name(), "email": local.company_email()},
        **{"birth": str(plain.date_of_birth()), "passport": plain.passport_number(), "phone": local.phone_number()},
        **{"address": local.address().replace("\n", ", "), "national_id": plain.ssn()},
        **{"latitude": str(plain.latitude()), "longitude": str(plain.longitude()), "ipv4": plain.ipv4_public()},
        **{"ipv6": f"2a02:{plain.ipv6()[5:].lstrip(':')}", "mac": plain.mac_address(), "host": plain.hostname(0)},
        **{"account": str(chance.randrange(10**11, 10**12)), "installation": plain.uuid4()},
    }


def plants(chance: random.Random, people: int) -> Iterator[Plant]:
    """Each person is labelled once, and then turns up bare. As many others appear only in prose."""
    for _ in range(people):
        facts = person(chance)
        forms = [chance.choice(NAMED), chance.choice(LOGGED_IN), *chance.sample(RECORDED, 3), *chance.sample(BARE, 3)]
        for form in forms:
            kinds = re.findall(r"(?<!\{)\{(\w+)\}", form)
            yield Plant(form.format(**facts), [("name" if it in NAME_KINDS else it, facts[it]) for it in kinds])
        stranger = person(chance)
        yield Plant(PROSE.format(**stranger), [("prose", stranger["name"])])


def strings(value: object) -> Iterator[str]:
    """Every string value of a record, in order."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, (list, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def strings_in(folder: Path) -> list[str]:
    """Every string of every log."""
    lines = (line for path in sorted(folder.iterdir()) for line in path.read_bytes().splitlines())
    return [text for line in lines for text in strings(json.loads(line))]


def fill(folder: Path, options: argparse.Namespace) -> list[Plant]:
    """Copies some transcripts, and puts each plant into one of them as a tool's output."""
    chance = random.Random(options.seed)
    paths = [path for path in sorted(options.transcripts.rglob("*.jsonl")) if 20_000 < path.stat().st_size < 300_000]
    chance.shuffle(paths)
    logs: list[list[bytes]] = []
    while sum(len(line) for log in logs for line in log) < options.megabytes * 10**6:
        logs.append([line for line in paths.pop().read_bytes().splitlines() if line[:1] + line[-1:] == b"{}"])
    planted = list(plants(chance, options.people))
    for plant in planted:
        record = {"type": "user", "message": {"content": [{"type": "tool_result", "content": plant.text}]}}
        log = chance.choice(logs)
        log.insert(chance.randrange(len(log) + 1), json.dumps(record, ensure_ascii=False).encode())
    folder.mkdir(parents=True)
    for number, log in enumerate(logs):
        (folder / f"{number}.jsonl").write_bytes(b"\n".join(log) + b"\n")
    return planted


def without(text: str, results: list[Any]) -> str:
    """The text with a NUL for each of Presidio's matches."""
    gone = {at for result in results for at in range(result.start, result.end)}
    return re.sub("\0+", "\0", "".join("\0" if at in gone else letter for at, letter in enumerate(text)))


def score(planted: list[Plant], others: list[str], clean: Callable[[str], str]) -> dict[str, str]:
    """A value counts as removed only if none of its longer words or numbers is left."""
    removed, total = collections.Counter[str](), collections.Counter[str]()
    for plant in planted:
        frame = plant.text
        for _, value in plant.values:
            frame = frame.replace(value, " ")
        left = set(re.findall(r"[^\W_]+", clean(plant.text))) - set(re.findall(r"[^\W_]+", frame))
        for kind, value in plant.values:
            words = {word for word in re.findall(r"[^\W_]+", value) if len(word) > 2 or not word.isascii()}
            for row in {kind, "prose" if kind == "prose" else "all that is labelled"}:
                total[row] += 1
                removed[row] += value not in clean(plant.text) and not words & left
    changed = sum(len(text) - len(clean(text).replace("\0", "")) for text in others)
    rows = {f"{kind} ({total[kind]})": f"{removed[kind] / total[kind]:.1%}" for kind in sorted(total)}
    return {**rows, "other text changed": f"{changed / sum(map(len, others)):.2%}"}


def main() -> None:
    """Prints the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("program", "transcripts"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    for name, default in (("--seed", 2), ("--people", 150), ("--megabytes", 3)):
        parser.add_argument(name, type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home, logs = Path(folder), Path(folder, ".claude/projects/p")
        planted = fill(logs, options)
        start = time.perf_counter()
        run([options.program, "export", logs, "-o", home / "out", "--pii", "--keep-opaque"], home)
        own_time = time.perf_counter() - start
        originals = strings_in(logs)
        copies = (re.sub(r"REDACTED(?:_[A-Z]+)+_\d+", "\0", text) for text in strings_in(home / "out"))
        own = dict(zip(originals, copies, strict=True))

    # Ids, times and images have no space, slash or at sign, or are one long word. Neither tool is judged on them.
    texts = [text for text in own if re.search(r"[ /@]", text) and (" " in text or len(text) < 300)]
    analyzer = importlib.import_module("presidio_analyzer").AnalyzerEngine()
    start = time.perf_counter()
    found = {text: analyzer.analyze(text, language="en") for text in [*texts, *(plant.text for plant in planted)]}
    peer_time = time.perf_counter() - start
    others = sorted(set(texts) - {plant.text for plant in planted})

    def filtered(text: str) -> str:
        return without(text, [it for it in found[text] if it.entity_type not in NOT_PLANTED and it.score >= MIN_SCORE])

    cleaners: list[Callable[[str], str]] = [own.__getitem__, lambda text: without(text, found[text]), filtered]
    scores = [score(planted, others, clean) for clean in cleaners]
    rows = [[row, *(each[row] for each in scores)] for row in scores[0]]
    rows.append(["time", f"{own_time:.1f} s", f"{peer_time:.0f} s", f"{peer_time:.0f} s"])
    table(["Removed", "agentlogs", "Presidio", "Presidio, filtered"], rows)


if __name__ == "__main__":
    main()
