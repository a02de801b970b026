"""Made-up secrets in their issuers' formats, and the ways in which a tool's output can spell one.

The formats are written out here and not taken from agentlogs' rules, so that a mistake there shows as a miss.
"""

from __future__ import annotations

import base64
import json
import random
import string
import textwrap
import zlib
from collections.abc import Callable
from urllib.parse import quote

BASE62 = string.digits + string.ascii_uppercase + string.ascii_lowercase
HEX = "0123456789abcdef"


def draw(chance: random.Random, length: int, alphabet: str = BASE62) -> str:
    """A random string."""
    return "".join(chance.choices(alphabet, k=length))


def with_checksum(chance: random.Random) -> str:
    """Thirty characters, and their CRC-32 in six more, as GitHub and npm write them."""
    body = draw(chance, 30)
    crc = zlib.crc32(body.encode())
    return body + "".join(BASE62[crc // 62**place % 62] for place in reversed(range(6)))


def slack_body(chance: random.Random) -> str:
    """Two ids, and then the secret part."""
    return f"{chance.randrange(10**11, 10**12)}-{chance.randrange(10**12, 10**13)}-{draw(chance, 24)}"


# For each usual variable, the prefix of its value and a maker of the rest.
TOKENS: dict[str, tuple[str, Callable[[random.Random], str]]] = {
    "ANTHROPIC_API_KEY": ("sk-ant-api03-", lambda chance: draw(chance, 93) + "AA"),
    "DATABRICKS_TOKEN": ("dapi", lambda chance: draw(chance, 32, HEX)),
    "DIGITALOCEAN_TOKEN": ("dop_v1_", lambda chance: draw(chance, 64, HEX)),
    "DOPPLER_TOKEN": ("dp.pt.", lambda chance: draw(chance, 43)),
    "GH_TOKEN": ("gho_", with_checksum),
    "GITHUB_TOKEN": ("ghp_", with_checksum),
    "GITLAB_TOKEN": ("glpat-", lambda chance: draw(chance, 20)),
    "GOOGLE_API_KEY": ("AIzaSy", lambda chance: draw(chance, 33)),
    "GROQ_API_KEY": ("gsk_", lambda chance: draw(chance, 20) + "WGdyb3FY" + draw(chance, 24)),
    "HF_TOKEN": ("hf_", lambda chance: draw(chance, 34, string.ascii_letters)),
    "LINEAR_API_KEY": ("lin_api_", lambda chance: draw(chance, 40)),
    "NPM_TOKEN": ("npm_", with_checksum),
    "OPENAI_API_KEY": ("sk-proj-", lambda chance: draw(chance, 74) + "T3BlbkFJ" + draw(chance, 74)),
    "POSTMAN_API_KEY": ("PMAK-", lambda chance: f"{draw(chance, 24, HEX)}-{draw(chance, 34, HEX)}"),
    "PULUMI_ACCESS_TOKEN": ("pul-", lambda chance: draw(chance, 40, HEX)),
    "SENDGRID_API_KEY": ("SG.", lambda chance: f"{draw(chance, 22)}.{draw(chance, 43)}"),
    "SHOPIFY_ACCESS_TOKEN": ("shpat_", lambda chance: draw(chance, 32, HEX)),
    "SLACK_BOT_TOKEN": ("xoxb-", slack_body),
    "STRIPE_SECRET_KEY": ("sk_live_", lambda chance: draw(chance, 99)),
}


def encoded(text: str) -> str:
    """The text in base64."""
    return base64.b64encode(text.encode()).decode()


# Each takes a variable and its value. The log adds one more layer of JSON escapes around the result.
CONTEXTS: dict[str, Callable[[str, str], str]] = {
    "assignment": lambda name, value: f"+ export {name}={value} && make deploy",
    "own line": lambda _, value: f"Created. Copy it now, because it is shown once:\n{value}\nDone.",
    "table cell": lambda name, value: f"NAME\tVALUE\tAGE\n{name}\t{value}\t3d",
    "coloured": lambda name, value: f"\x1b[1m{name}\x1b[0m \x1b[33m{value}\x1b[0m",
    "in JSON": lambda name, value: json.dumps({"variables": [{"key": name, "value": value}]}),
    "own line, in JSON": lambda _, value: json.dumps({"exit": 0, "stdout": f"Signed in.\n{value}\n"}),
    "base64": lambda name, value: "settings: " + encoded(f"PORT=8080\n{name}={value}\nLOG_LEVEL=info\n"),
    "in a URL": lambda name, value: f"GET /run?set={quote(f'{name}={value}')}&wait=1 200",
}


def private_key(chance: random.Random) -> str:
    """An elliptic-curve key in PEM, as SEC 1 lays out one for P-256. Its public point is random too."""
    der = bytes.fromhex("30770201010420") + chance.randbytes(32)
    der += bytes.fromhex("a00a06082a8648ce3d030107a14403420004") + chance.randbytes(64)
    kind = "EC PRIVATE KEY"
    return "\n".join(
        [f"-----BEGIN {kind}-----", *textwrap.wrap(base64.b64encode(der).decode(), 64), f"-----END {kind}-----"]
    )


KEY_CONTEXTS: dict[str, Callable[[str], str]] = {
    "PEM": lambda key: key + "\n",
    "PEM with line numbers": lambda key: "".join(f"{at:6}\t{line}\n" for at, line in enumerate(key.split("\n"), 1)),
}
