"""Validates the requests in `rules/checks` against their issuers' OpenAPI and Swagger files.

A check's `spec` is `OWNER/REPO:PATH`, and is read from `DIR/OWNER/REPO/PATH`. Nothing is downloaded.
A check whose file is missing counts as skipped. So far as a spec is silent, nothing is tested, and the line says so.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import yaml

CHECKS = Path(__file__).resolve().parent.parent / "rules/checks"
ALWAYS_SENT = {"accept": "application/json", "user-agent": "agentlogs"}

Check = dict[str, Any]


@cache
def load(file: Path) -> object:
    """The contents of a JSON or YAML file."""
    text = file.read_text(encoding="utf-8")
    if file.suffix == ".json":
        return json.loads(text)
    return yaml.load(text, yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader)


def steps(pointer: str) -> list[str]:
    """The parts of a JSON pointer."""
    return [part.replace("~1", "/").replace("~0", "~") for part in pointer.split("/")[1:]]


@dataclass(frozen=True)
class Node:
    """A place in a spec. Stepping down follows `$ref`, also into other files. What is absent is `None`."""

    value: Any
    file: Path

    def __getitem__(self, key: str) -> Node:
        return next((self.child(value) for name, value in self.raw_items() if name == key), Node(None, self.file))

    def raw_items(self) -> Iterator[tuple[str, object]]:
        """A table's or a list's entries, with keys as text: YAML reads a status as a number."""
        if isinstance(self.value, dict):
            yield from ((str(key), value) for key, value in self.value.items())
        elif isinstance(self.value, list):
            yield from ((str(at), value) for at, value in enumerate(self.value))

    def child(self, value: object) -> Node:
        """A value of this file, or what it refers to."""
        if not (isinstance(value, dict) and isinstance(value.get("$ref"), str)):
            return Node(value, self.file)
        name, _, pointer = value["$ref"].partition("#")
        file = self.file.parent / name if name else self.file
        node = Node(None, file).child(load(file))
        for step in steps(unquote(pointer)):
            node = node[step]
        if node.value is None:
            raise ValueError(f"{value['$ref']} leads nowhere")
        return node

    def names(self) -> list[str]:
        """The keys."""
        return [name for name, _ in self.raw_items()]

    def children(self) -> list[Node]:
        """The values."""
        return [self.child(value) for _, value in self.raw_items()]


@dataclass
class Outcome:
    """What is wrong with one check, and what its spec does not say."""

    faults: list[str] = field(default_factory=list)
    untested: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Request:
    """A check's request, with `{key}` left in place."""

    host: str
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]

    @staticmethod
    def of(check: Check) -> Request:
        """The request that a check describes."""
        url = urlsplit(check.get("base", "") + check["path"])
        query = {name: values[0] for name, values in parse_qs(url.query, keep_blank_values=True).items()}
        headers = ALWAYS_SENT | {name.lower(): value for name, value in check.get("headers", {}).items()}
        return Request(url.netloc, check.get("method", "GET").lower(), url.path, query, headers)

    def sends(self, place: str, name: str) -> str | None:
        """The value of a header or a query parameter."""
        return {"header": self.headers.get(name.lower()), "query": self.query.get(name)}.get(place)


def fits(template: str, text: str) -> bool:
    """Whether the text is the template with each `{variable}` filled in."""
    return re.fullmatch("[^/]+".join(map(re.escape, re.split(r"\{[^}]*\}", template))), text) is not None


def servers(spec: Node) -> list[tuple[str, str]]:
    """Each server's host, which is empty if the spec names none, and the path that its operations are under."""
    urls = [urlsplit(server["url"].value) for server in spec["servers"].children()]
    found = [(url.netloc, url.path) for url in urls] or [(spec["host"].value or "", spec["basePath"].value or "")]
    return [(host, root.rstrip("/")) for host, root in found]


def find_path(spec: Node, roots: list[str], request: Request) -> Node | None:
    """The entry for the request's path. One without variables wins."""
    for template in sorted(spec["paths"].names(), key=lambda name: name.count("{")):
        if any(fits(root + template, request.path) for root in roots):
            return spec["paths"][template]
    return None


def satisfies(scheme: Node, request: Request) -> bool:
    """Whether the request carries the key as a security scheme asks."""
    kind = scheme["type"].value
    if kind == "apiKey":
        value = request.sends(scheme["in"].value, scheme["name"].value) or ""
        return "{key}" in value or "{basic}" in value
    word = {"http": scheme["scheme"].value, "basic": "basic", "oauth2": "bearer", "openIdConnect": "bearer"}.get(kind)
    return request.headers.get("authorization", "").lower() in (f"{word} {{key}}".lower(), f"{word} {{basic}}".lower())


def check_security(spec: Node, operation: Node, request: Request, outcome: Outcome) -> None:
    """One of the operation's alternatives must be met in full."""
    schemes = spec["components"]["securitySchemes"] if spec["openapi"].value else spec["securityDefinitions"]
    listed = (spec if operation["security"].value is None else operation)["security"]
    choices = [choice.names() for choice in listed.children() if choice.value]
    if not choices or not schemes.value:
        outcome.untested.append("authentication")
    elif not any(all(satisfies(schemes[name], request) for name in choice) for choice in choices):
        outcome.faults.append("the authentication is none of " + ", ".join("+".join(choice) for choice in choices))


def check_parameters(item: Node, operation: Node, request: Request, outcome: Outcome) -> None:
    """Required headers and query parameters must be sent."""
    for parameter in item["parameters"].children() + operation["parameters"].children():
        place, name = parameter["in"].value, parameter["name"].value
        if not parameter["required"].value or place not in ("header", "query"):
            continue
        # Slack's spec lists the bearer token a second time, as a parameter.
        is_the_key = name == "token" and "{key}" in request.headers.get("authorization", "")
        if request.sends(place, name) is None and not is_the_key:
            outcome.faults.append(f"the required {place} parameter {name} is not sent")


def describes(schema: Node, path: list[str]) -> bool:
    """Whether some variant of the schema has a value at the path."""
    if schema.value is None or not path:
        return schema.value is not None
    below = schema["items"] if path[0].isdigit() else schema["properties"][path[0]]
    variants = (variant for key in ("allOf", "anyOf", "oneOf") for variant in schema[key].children())
    return describes(below, path[1:]) or any(describes(variant, path) for variant in variants)


def check_reply(check: Check, operation: Node, outcome: Outcome) -> None:
    """What the check reads from a reply with status 200 must be in that reply's schema."""
    response = operation["responses"]["200"]
    bodies = [response["content"][kind] for kind in response["content"].names() if "json" in kind]
    schema = (bodies[0] if bodies else response)["schema"]
    if not any(schema[key].value for key in ("properties", "items", "allOf", "anyOf", "oneOf")):
        outcome.untested.append("reply")
        return
    pointers = [pointer for key in ("owner", "scopes", "expires") for pointer in check.get(key, [])]
    for reply in check["reply"]:
        if 200 in reply["status"] and reply["means"] == "live":
            pointers += [pointer for key in ("has", "is", "contains") for pointer in reply.get(key, [])]
    for pointer in dict.fromkeys(pointers):
        if not pointer.startswith("header:") and not describes(schema, steps(pointer)):
            outcome.faults.append(f"the reply has no {pointer}")


def validate(check: Check, file: Path) -> Outcome:
    """Compares one check with its spec."""
    spec, request, outcome = Node(load(file), file), Request.of(check), Outcome()
    offered = servers(spec)
    if request.host and any(host for host, _ in offered):
        offered = [(host, root) for host, root in offered if fits(host, request.host)]
        if not offered:
            return Outcome([f"{request.host} is not one of the servers"])
    else:
        outcome.untested.append("host")
    item = find_path(spec, [root for _, root in offered], request)
    if item is None or item[request.method].value is None:
        return Outcome([f"there is no {request.method.upper()} {request.path}"])
    operation = item[request.method]
    check_security(spec, operation, request, outcome)
    check_parameters(item, operation, request, outcome)
    check_reply(check, operation, outcome)
    return outcome


def judge(check: Check, specs: Path) -> tuple[str, str]:
    """`passed`, `failed` or `skipped`, and a remark."""
    repository, _, path = check["spec"].partition(":")
    file = specs / repository / path
    if not file.is_file():
        return "skipped", f"{repository}/{path} is missing"
    try:
        outcome = validate(check, file)
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        return "failed", f"cannot read the spec: {' '.join(str(error).split())}"
    if outcome.faults:
        return "failed", "; ".join(outcome.faults)
    return "passed", f"the spec gives no {' or '.join(outcome.untested)}" if outcome.untested else ""


def main() -> None:
    """Validates every check that names a spec."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specs", type=Path, metavar="DIR")
    specs = parser.parse_args().specs
    counts: Counter[str] = Counter()
    for file in sorted(CHECKS.glob("*.toml")):
        for check in tomllib.loads(file.read_text(encoding="utf-8"))["check"]:
            if "spec" in check:
                result, remark = judge(check, specs)
                counts[result] += 1
                print(f"{result:8}{check['id']}{': ' if remark else ''}{remark}")
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    sys.exit(1 if counts["failed"] else 0)


if __name__ == "__main__":
    main()
