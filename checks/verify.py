"""Checks `agentlogs verify --apply`, in a network namespace that has nothing but this script's servers on loopback.

A real Gitea and moto's AWS each issue a key and revoke it. A proxy plays every other issuer from its check's examples,
and then misbehaves. Needs root, `gitea`, `moto_server`, `openssl`, `ip` and `strace`.
"""

from __future__ import annotations

import base64
import contextlib
import importlib
import itertools
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from issuers import Proxy, Reply, Request, make_certificates
from scratch import Json, conclude

RULES = Path(__file__).parent.parent / "rules/checks"
CHECKS: list[Json] = [
    check for path in sorted(RULES.glob("*.toml")) for check in tomllib.loads(path.read_text())["check"]
]
for _check in CHECKS:
    _check.setdefault("base", f"https://{_check['issuer']}.test")
GITHUB_LIVE = Reply(200, [b'{"login": "example-user"}'])
GITHUB_REFUSAL = Reply(401, [b'{"message": "Bad credentials"}'])
LOG = ".claude/projects/p/c.jsonl"


def host_of(check: Json) -> str:
    """Where a check goes."""
    return str(check["base"].split("/")[2])


@dataclass
class Bench:
    """The program, the proxy, and a folder to make homes in."""

    program: Path
    folder: Path
    proxy: Proxy

    def home(self, texts: list[str], hosts: dict[str, list[str]] | None = None) -> Path:
        """A new home in which a tool has printed `texts`."""
        home = Path(tempfile.mkdtemp(dir=self.folder))
        (home / LOG).parent.mkdir(parents=True)
        records = [{"cwd": str(home), "type": "user", "message": {"role": "user", "content": text}} for text in texts]
        (home / LOG).write_text("".join(json.dumps(record) + "\n" for record in records))
        (home / ".config/agentlogs").mkdir(parents=True)
        lines = [f"verify-hosts.{issuer} = {json.dumps(bases)}\n" for issuer, bases in (hosts or {}).items()]
        (home / ".config/agentlogs/config.toml").write_text("".join(lines))
        return home

    def run(self, home: Path, *arguments: str, wrapper: tuple[str, ...] = (), **variables: str) -> tuple[int, str, str]:
        """Runs a command. Every host but localhost is reached through the proxy."""
        environment = {"HOME": str(home), "TMPDIR": str(home), "PATH": "/usr/bin:/bin", "NO_PROXY": "localhost"}
        environment["HTTPS_PROXY"] = f"http://127.0.0.1:{self.proxy.server_port}"
        environment["SSL_CERT_FILE"] = str(self.folder / "root.pem")
        command = [*wrapper, str(self.program), *arguments]
        done = subprocess.run(
            command,
            cwd=home,
            env=environment | variables,
            input="{}",
            capture_output=True,
            text=True,
            check=False,
            timeout=60,
        )
        return done.returncode, done.stdout, done.stderr

    def verify(self, home: Path, keys: list[str], **variables: str) -> Json:
        """The report after the checks. No piece of a key may be printed or kept."""
        self.proxy.requests.clear()
        code, report, aside = self.run(home, "verify", "--apply", "--yes", "--format", "json", wrapper=(), **variables)
        kept = "".join(path.read_text() for path in home.glob(".local/state/agentlogs/*"))
        assert not any(key[-12:] in report + aside + kept for key in keys), "a key was printed or kept"
        assert "\x1b" not in aside and code in (0, 1), aside
        return json.loads(report) | {"code": code}

    def expand(self, template: str) -> str:
        """A made-up secret."""
        return self.run(self.folder, "rules", "expand", template)[1].strip()

    def examples(self, rule: str) -> list[str]:
        """A rule's examples, filled in."""
        shown = json.loads(self.run(self.folder, "rules", "show", rule, "--format", "json")[1])
        return [self.expand(template) for template in shown["examples"]]

    def github_keys(self, count: int) -> list[str]:
        """Tokens with valid checksums."""
        return [self.examples("github-pat")[0] for _ in range(count)]


def text_for(bench: Bench, check: Json) -> str:
    """A text with a key of the kind that a check is for."""
    if check.get("sign"):
        return bench.expand("AKIA{BASE32:16} aws_secret_access_key = {base64:40}")
    texts = [text for rule in check["rules"] for text in bench.examples(rule)]
    prefixes = check.get("prefixes", [""])
    fitting = [text for text in texts if any(prefix in text for prefix in prefixes)]
    return fitting[0] if fitting else str(prefixes[0] + texts[0][len(prefixes[0]) :].lstrip("-"))


def every_reply_of_every_check(bench: Bench) -> Iterator[str]:
    """Each key reaches its own issuer once, and each example reply gives its verdict."""
    texts = [text_for(bench, check) for check in CHECKS]
    found = json.loads(bench.run(bench.home(texts), "audit", "--format", "json", "--reveal", "--no-pii")[1])["leaks"]
    leaks = [next(leak for leak in found if leak["value"] in text) for text in texts]

    def number_of(request: Request) -> int:
        sent = f"{request.path} {request.body} {request.headers}"
        with contextlib.suppress(ValueError):
            sent += base64.b64decode(request.headers.get("authorization", "").removeprefix("Basic ")).decode()
        marks = [
            text[:20] if text.startswith("AKIA") else leak["value"] for text, leak in zip(texts, leaks, strict=True)
        ]
        return next(number for number, mark in enumerate(marks) if mark in sent)

    for turn in range(max(len(check["reply"]) for check in CHECKS)):
        replies = [check["reply"][turn % len(check["reply"])] for check in CHECKS]
        played = [Reply(it["status"][0], [it["example"].encode()], it.get("example-headers", {})) for it in replies]
        bench.proxy.play = lambda request, played=played: played[number_of(request)]  # type: ignore[misc]
        home = bench.home(texts, {check["issuer"]: [check["base"]] for check in CHECKS})
        report = {leak["id"]: leak for leak in bench.verify(home, [leak["value"] for leak in leaks])["leaks"]}
        reached = sorted((number_of(request), request.host, request.method) for request in bench.proxy.requests)
        expected = [(number, host_of(check), check.get("method", "GET")) for number, check in enumerate(CHECKS)]
        yield from (f"wrong or missing request: {it}" for it in set(reached) ^ set(expected))
        if len(reached) > len(expected):
            yield "a key was sent twice"
        for check, leak, reply in zip(CHECKS, leaks, replies, strict=True):
            is_weak = reply["means"] == "dead" and "format" not in check and not reply.get("is-certain")
            means = "unknown" if is_weak else reply["means"]
            if report[leak["id"]].get("status") != means:
                yield f"{check['id']}: not {means}, but {report[leak['id']].get('status_reason')}"
    print(f"{len(CHECKS)} checks, {sum(len(check['reply']) for check in CHECKS)} replies")


def slowly() -> Iterator[bytes]:
    """A body that never ends, a byte at a time."""
    while True:
        time.sleep(1)
        yield b" "


def misbehaviour_is_unknown(bench: Bench) -> Iterator[str]:
    """Nothing but the issuer's own reply is a verdict, although the user has said which host is theirs."""
    make_certificates(bench.folder / "other", ["api.github.com"])
    cases: list[tuple[str, Reply, dict[str, str]]] = [
        ("redirect", Reply(302, [], {"Location": "https://gitlab.com/"}), {}),
        ("too long", Reply(200, itertools.repeat(b" " * 65536)), {}),
        ("in time", Reply(401, slowly()), {}),
        ("web page", Reply(200, [b"<!DOCTYPE html><html>Sign in</html>"]), {}),
        ("web page", Reply(401, [b"<html>Bad credentials</html>"]), {}),
        ("rate limit", Reply(429, [b'{"message": "Bad credentials"}']), {}),
        ("certificate", GITHUB_REFUSAL, {"SSL_CERT_FILE": str(bench.folder / "other/root.pem")}),
        ("connection failed", GITHUB_REFUSAL, {"HTTPS_PROXY": "http://127.0.0.1:9"}),
        ("proxy refused", GITHUB_REFUSAL, {}),
    ]
    keys = bench.github_keys(1)
    for words, reply, variables in cases:
        bench.proxy.play = lambda _, reply=reply: reply  # type: ignore[misc]
        bench.proxy.refuses = words == "proxy refused"
        [leak] = bench.verify(bench.home(keys, {"github": ["api.github.com"]}), keys, **variables)["leaks"]
        may_be_sent = 0 if variables or bench.proxy.refuses else 1
        if (
            leak["status"] != "unknown"
            or words not in leak["status_reason"]
            or len(bench.proxy.requests) != may_be_sent
        ):
            yield f"{words}: {leak['status']}, {leak['status_reason']}"
    bench.proxy.refuses = False
    code, _, said = bench.run(bench.home(keys), "verify", "--apply", "--yes", HTTPS_PROXY="socks5://127.0.0.1:9")
    if code != 2 or "HTTPS_PROXY" not in said:
        yield "a proxy that cannot be used was gone round"


def an_issuer_s_text_stays_text(bench: Bench) -> Iterator[str]:
    """A reply that repeats the key, or holds escape codes, shows neither."""
    [key] = keys = bench.github_keys(1)
    for login, shown in ((key, "[REDACTED]"), (f"{key[:10]}...{key[-12:]}", None), ("a\x1b[2Jb", "a [2Jb")):
        bench.proxy.play = lambda _, login=login: Reply(200, [json.dumps({"login": login}).encode()])  # type: ignore[misc]
        [leak] = bench.verify(bench.home(keys), keys)["leaks"]
        if leak["status"] != "live" or leak.get("owner") != shown:
            yield f"the owner is shown as {leak.get('owner')!r}"


def refusals_are_weighed_and_rationed(bench: Bench) -> Iterator[str]:
    """Another issuer or a cut keeps a refusal from meaning dead, and a long run of them is split over several runs."""
    bench.proxy.play = lambda _: GITHUB_REFUSAL
    keys = bench.github_keys(11)
    for home, words in ((bench.home(keys[:1]), "verify-hosts.github"), (bench.home([keys[0] + "…"]), "cut short")):
        [leak] = bench.verify(home, keys)["leaks"]
        if leak["status"] != "unknown" or words not in leak["status_reason"]:
            yield f"not unknown for {words}: {leak['status_reason']}"
    home = bench.home(keys, {"github": ["api.github.com"]})
    runs = [(bench.verify(home, keys)["code"], len(bench.proxy.requests)) for _ in range(3)]
    if runs != [(1, 8), (0, 3), (0, 0)]:
        yield f"exit codes and requests of three runs: {runs}"

    times: list[float] = []

    def limited(_: Request) -> Reply:
        times.append(time.monotonic())
        return Reply(429, [], {"Retry-After": "2"})

    bench.proxy.play = limited
    bench.verify(bench.home(keys[:2]), keys)
    if len(times) != 2 or times[1] - times[0] < 2:
        yield "Retry-After was not honoured"


def what_may_not_be_the_key_is_never_dead(bench: Bench) -> Iterator[str]:
    """Text that has run into a key, a shortened copy and a doubtful pair are refused although the key works."""
    groq = bench.examples("groq-api-key")[0]
    aws = bench.expand("id=AKIA{BASE32:16}\n# was AKIA{BASE32:16}\naws_secret_access_key = {base64:40}")
    refusals = {
        "api.groq.com": Reply(401, [b'{"error":{"code":"invalid_api_key"}}']),
        "sts.amazonaws.com": Reply(403, [b'{"ErrorResponse":{"Error":{"Code":"InvalidClientTokenId"}}}']),
    }
    bench.proxy.play = lambda request: refusals[request.host]
    cases = {
        groq: "",
        f"{groq}PORT=3000": "not exactly",
        groq[:-3]: "not exactly",
        f"acme-{groq}": "a word and a hyphen",
        aws: "several key ids",
    }
    for text, words in cases.items():
        leaks = bench.verify(bench.home([text], {"aws": ["sts.amazonaws.com"]}), [])["leaks"]
        [leak] = [leak for leak in leaks if "refuses" in leak["status_reason"]]
        if leak["status"] != ("unknown" if words else "dead") or words not in leak["status_reason"]:
            yield f"{words}: {leak['status']}, {leak['status_reason']}"


def no_proxy_includes_the_hosts_under_a_name(bench: Bench) -> Iterator[str]:
    """Without the proxy nothing can be reached here, so a request that it does not see has gone round it."""
    bench.proxy.play = lambda _: GITHUB_LIVE
    keys = bench.github_keys(1)
    for exception, requests in (("github.com", 0), ("hub.com", 1)):
        bench.verify(bench.home(keys), keys, NO_PROXY=exception)
        if len(bench.proxy.requests) != requests:
            yield f"NO_PROXY={exception}: the proxy saw {len(bench.proxy.requests)} requests"


def a_revocation_is_confirmed(bench: Bench, home: Path, key: str, revoke: Iterator[None], owner: str) -> Iterator[str]:
    """A key is live, stays listed as that once it is redacted, and goes from the list once it is revoked."""
    [leak] = bench.verify(home, [key])["leaks"]
    if leak["status"] != "live" or owner not in leak["owner"]:
        yield f"not live for {owner}: {leak['status_reason']}"
    bench.run(home, "redact", "--apply", "--yes")
    if [it.get("status") for it in json.loads(bench.run(home, "audit", "--format", "json")[1])["removed"]] != ["live"]:
        yield "a later audit does not show the verdict"
    next(revoke)
    if removed := bench.verify(home, [key])["removed"]:
        yield f"still to revoke: {removed[0]['status_reason']}"


def once_live_settles_whose_it_is(bench: Bench) -> Iterator[str]:
    """With no configuration, a host that has accepted a key is believed when it refuses it."""

    def revoke() -> Iterator[None]:
        bench.proxy.play = lambda _: GITHUB_REFUSAL
        yield

    bench.proxy.play = lambda _: GITHUB_LIVE
    home = bench.home(keys := bench.github_keys(1))
    (home / ".env").write_text(f"GITHUB_TOKEN={keys[0]}\n")
    yield from a_revocation_is_confirmed(bench, home, keys[0], revoke(), "example-user")


@contextlib.contextmanager
def serving(command: list[str], port: int, environment: dict[str, str]) -> Iterator[None]:
    """Runs a server for as long as the block lasts."""
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(600):
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            yield
        finally:
            server.kill()


def real_gitea(bench: Bench) -> Iterator[str]:
    """Gitea issues a token, and then deletes it."""
    folder = Path(tempfile.mkdtemp(dir=bench.folder))
    (folder / "app.ini").write_text(
        f"I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\n[database]\nDB_TYPE = sqlite3\n[security]\nINSTALL_LOCK = true\n"
        f"[server]\nPROTOCOL = https\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = 3443\nDISABLE_SSH = true\n"
        f"CERT_FILE = {bench.folder}/server.pem\nKEY_FILE = {bench.folder}/server.key\n"
    )
    environment = {"HOME": str(folder), "PATH": os.environ["PATH"], "USER": "root"}
    gitea = ["gitea", "--work-path", str(folder), "--config", str(folder / "app.ini")]
    password = bench.expand("{base62:20}")

    def api(method: str, path: str, body: Json = None) -> Json:
        command = ["curl", "-fsS", "--cacert", f"{bench.folder}/root.pem", "-u", f"tester:{password}", "-X", method]
        command += ["--json", json.dumps(body), f"https://localhost:3443/api/v1/users/tester/{path}"]
        return json.loads(subprocess.run(command, env=environment, capture_output=True, check=True).stdout or "null")

    def revoke() -> Iterator[None]:
        yield api("DELETE", "tokens/leaked")

    user = ["--username", "tester", "--password", password, "--email", "t@example.com", "--must-change-password=false"]
    for command in (["migrate"], ["admin", "user", "create", *user]):
        subprocess.run([*gitea, *command], env=environment, capture_output=True, check=True)
    with serving([*gitea, "web"], 3443, environment):
        key = api("POST", "tokens", {"name": "leaked", "scopes": ["read:user"]})["sha1"]
        home = bench.home([f"GITEA_TOKEN={key}"], {"gitea": ["localhost:3443"]})
        (home / ".env").write_text(f"GITEA_TOKEN={key}\n")
        yield from a_revocation_is_confirmed(bench, home, key, revoke(), "tester")


def moto_aws(bench: Bench) -> Iterator[str]:
    """With its signature checks on, moto accepts a pair, cannot judge a wrong pairing, and refuses a deleted key."""
    policy = json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]})

    def iam(key: Json) -> Json:
        return importlib.import_module("boto3").client(
            "iam",
            "us-east-1",
            endpoint_url="https://localhost:5443",
            verify=f"{bench.folder}/root.pem",
            aws_access_key_id=key["AccessKeyId"],
            aws_secret_access_key=key["SecretAccessKey"],
        )

    command = ["moto_server", "-H", "127.0.0.1", "-p", "5443", "-c", f"{bench.folder}/server.pem"]
    command += ["-k", f"{bench.folder}/server.key"]
    with serving(
        command, 5443, {"HOME": str(bench.folder), "PATH": os.environ["PATH"], "INITIAL_NO_AUTH_ACTION_COUNT": "3"}
    ):
        anybody = iam({"AccessKeyId": "none", "SecretAccessKey": "none"})
        anybody.create_user(UserName="tester")
        anybody.put_user_policy(UserName="tester", PolicyName="all", PolicyDocument=policy)
        key = anybody.create_access_key(UserName="tester")["AccessKey"]

        def revoke() -> Iterator[None]:
            yield iam(key).delete_access_key(UserName="tester", AccessKeyId=key["AccessKeyId"])

        start, hosts = f"AWS_ACCESS_KEY_ID={key['AccessKeyId']}\nAWS_SECRET_ACCESS_KEY=", {"aws": ["localhost:5443"]}
        [leak] = bench.verify(bench.home([start + bench.expand("{base64:40}")], hosts), [])["leaks"]
        if "another key id" not in leak["status_reason"]:
            yield f"a wrong secret: {leak['status_reason']}"
        home = bench.home([start + key["SecretAccessKey"]], hosts)
        (home / ".env").write_text(start + key["SecretAccessKey"])
        yield from a_revocation_is_confirmed(bench, home, key["SecretAccessKey"], revoke(), "user/tester")


def only_apply_opens_a_socket(bench: Bench) -> Iterator[str]:
    """Seen with strace, which the last command shows to be looking."""
    home = bench.home(bench.github_keys(1))
    commands = ["audit", "stores", "verify", "verify --apply", "harden --apply", "rules test github-pat", "filter"]
    commands += ["find --sha256 " + "0" * 64, "stores --conversations"]
    commands += ["export .claude -o out", "hook install --apply", "hook status", "hook run --agent claude-code"]
    for command in [*commands, "redact", "verify --apply --yes", "redact --apply --yes"]:
        bench.run(home, *command.split(), wrapper=("strace", "-fqq", "-e", "trace=socket", "-o", str(home / "calls")))
        if ("AF_INET" in (home / "calls").read_text()) != (command == "verify --apply --yes"):
            yield f"`{command}` is wrong about opening a socket"


def main() -> None:
    """Runs every check, once it is in a namespace of its own."""
    if sys.argv[2:] != ["--isolated"]:
        os.execvp("unshare", ["unshare", "-n", sys.executable, *sys.argv, "--isolated"])
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "there is a network here"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with tempfile.TemporaryDirectory() as name:
        programs = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(HOME=name, PATH=programs)
        make_certificates(Path(name), ["localhost", *{host_of(check) for check in CHECKS}])
        bench = Bench(Path(sys.argv[1]).resolve(), Path(name), Proxy(Path(name)))
        checks = [every_reply_of_every_check, misbehaviour_is_unknown, an_issuer_s_text_stays_text]
        checks += [refusals_are_weighed_and_rationed, once_live_settles_whose_it_is, real_gitea, moto_aws]
        checks += [what_may_not_be_the_key_is_never_dead, no_proxy_includes_the_hosts_under_a_name]
        checks += [only_apply_opens_a_socket]
        failures = [f"{check.__name__}: {fault}" for check in checks for fault in check(bench)]
    conclude("verify", failures)


if __name__ == "__main__":
    main()
