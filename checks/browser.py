"""Opens the HTML report in Chromium, and prints it there and in Firefox.

It must load and run nothing, filter, fit a phone, and print whole.
Needs root, `chromium`, `firefox-esr` and `pdftotext`.
"""

from __future__ import annotations

import argparse
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import unicodedata
from pathlib import Path
from typing import Literal

from firefox import firefox
from playwright.sync_api import Browser, sync_playwright
from scratch import agentlogs, conclude

HOSTILE = "<img src=x onerror=alert(1)>.jsonl"


def examine(browser: Browser, report: Path, scheme: Literal["light", "dark"], screenshots: Path | None) -> list[str]:
    """What is wrong with the page in one colour scheme."""
    page = browser.new_page(color_scheme=scheme, viewport={"width": 1100, "height": 900})
    requests: list[str] = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    if screenshots:
        page.screenshot(path=screenshots / f"{scheme}.png", full_page=True)
    red = int(page.evaluate("getComputedStyle(document.body).color.match(/\\d+/)[0]"))

    shown = [page.locator(".leak:visible").count()]
    for choice in ("critical", "codex", "in use"):
        page.get_by_label(choice, exact=True).check()
        shown.append(page.locator(".leak:visible").count())
    counted = page.locator("h2 .count:visible").all_inner_texts()
    wrong = {
        f"it asked for {requests[1:]}": len(requests) != 1,
        "a file name became markup": page.locator("img").count() > 0
        or HOSTILE not in (page.text_content("body") or ""),
        "it ignores the colour scheme": (red > 128) != (scheme == "dark"),
        f"its filters show {shown}": shown != [4, 3, 2, 0],
        f"its filtered rows are counted as {counted}": counted[0] != "0 of 3: in use, critical, codex",
    }
    return [f"{scheme}: {fault}" for fault, holds in wrong.items() if holds]


def examine_small(browser: Browser, report: Path, screenshots: Path | None) -> list[str]:
    """What is wrong with the page on a phone."""
    page = browser.new_page(viewport={"width": 360, "height": 740})
    page.goto(report.as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(row => row.open = true)")
    if screenshots:
        page.screenshot(path=screenshots / "phone.png", full_page=True)
    link = page.locator("nav a[href='#exposures']").bounding_box()
    wrong = {
        "it is wider than a phone": page.evaluate("document.documentElement.scrollWidth") > 360,
        "no link near the top leads to the exposures": link is None or link["y"] > 740,
        "a link leads nowhere": not page.evaluate(
            "[...document.querySelectorAll('nav a')].every(link => document.querySelector(link.hash))"
        ),
    }
    page.emulate_media(media="print")
    bar = page.evaluate("getComputedStyle(document.querySelector('.bars div')).printColorAdjust")
    return [fault for fault, holds in {**wrong, "its bars are not printed": bar != "exact"}.items() if holds]


def chromium_pdf(browser: Browser, report: Path, clicked: list[str]) -> bytes:
    """The page on paper, after a click on each element with one of these ids."""
    page = browser.new_page()
    page.goto(report.as_uri())
    for choice in clicked:
        page.check(f"#{choice}")
    return page.pdf(format="A4")


def examine_printed(name: str, pdf: bytes, clicked: list[str], screenshots: Path | None) -> list[str]:
    """What is wrong with the page on paper. `clicked` is empty, or has the filter for critical secrets."""
    name += " filtered" if clicked else ""
    if screenshots:
        (screenshots / f"{name}.pdf").write_bytes(pdf)
    text = subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True).stdout.decode()
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    rows, count = (3, "personal (0 of 1: critical)") if clicked else (4, "personal (1)")
    wrong = {
        "its rows are closed or missing": text.count("All about it") != rows,
        f"it does not say {count}": count not in text,
        "it is wrong about its filter": ("Rows are filtered: critical." in text) != bool(clicked),
        "its table is cut": "retention" not in text,
    }
    return [f"printed by {name}: {fault}" for fault, holds in wrong.items() if holds]


def main() -> None:
    """Checks the report of the demo home."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--screenshots", type=Path, metavar="FOLDER")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    # Browsers call their makers when they start.
    if not arguments.isolated:
        os.execvp("unshare", ["unshare", "-n", sys.executable, *sys.argv, "--isolated"])
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "there is a network here"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        home = shutil.copytree(Path(__file__).parent / "../fixtures/demo", Path(folder, "home"))
        (home / ".codex/history.jsonl").rename(home / ".codex/sessions" / HOSTILE)
        agentlogs(arguments.program, home, "audit", "--format", "html", "-o", "report.html")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        report = home / "report.html"
        failures = examine(browser, report, "light", arguments.screenshots)
        failures += examine(browser, report, "dark", arguments.screenshots)
        failures += examine_small(browser, report, arguments.screenshots)
        with firefox() as other:
            for clicked in ([], ["is-critical"]):
                printed = {"Chromium": chromium_pdf(browser, report, clicked), "Firefox": other.pdf(report, clicked)}
                for name, pdf in printed.items():
                    failures += examine_printed(name, pdf, clicked, arguments.screenshots)
    conclude("HTML report", failures)


if __name__ == "__main__":
    main()
