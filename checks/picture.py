"""Draws a screen as SVG, from what `tmux capture-pane -e` prints."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from html import escape

CELL_WIDTH, CELL_HEIGHT, MARGIN, BASELINE = 9, 20, 12, 15
PAPER, INK, DIM = "#16181d", "#d7dae0", "#8b929e"
# By their numbers in a terminal's palette.
COLOURS = {1: "#e0786f", 3: "#e5c07b", 9: "#ff5f5f"}
FONT = "ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace"


@dataclass(frozen=True)
class Pen:
    """How the next characters are drawn."""

    colour: str = INK
    is_bold: bool = False
    is_reversed: bool = False

    def after(self, codes: str) -> Pen:
        """The pen after one escape sequence."""
        pen = self
        for code in re.findall(r"38;5;\d+|\d+", codes or "0"):
            if code == "0":
                pen = Pen()
            elif code == "1":
                pen = replace(pen, is_bold=True)
            elif code == "7":
                pen = replace(pen, is_reversed=True)
            elif code in {"2", "39"}:
                pen = replace(pen, colour=DIM if code == "2" else INK)
            elif code.startswith("38;5;"):
                pen = replace(pen, colour=COLOURS[int(code.removeprefix("38;5;"))])
        return pen

    def draw(self, text: str, column: int, row: int) -> list[str]:
        """Each word is placed and sized by itself, so that the columns line up in any font."""
        x, y = MARGIN + column * CELL_WIDTH, MARGIN + row * CELL_HEIGHT
        shapes = []
        if self.is_reversed and text:
            size = f'width="{len(text) * CELL_WIDTH}" height="{CELL_HEIGHT}"'
            shapes.append(f'<rect x="{x}" y="{y}" {size} fill="{self.colour}"/>')
        style = f'fill="{PAPER if self.is_reversed else self.colour}"' + (' font-weight="bold"' if self.is_bold else "")
        for words in re.finditer(r"\S+(?: \S+)*", text):
            place = f'x="{x + words.start() * CELL_WIDTH}" y="{y + BASELINE}" textLength="{len(words[0]) * CELL_WIDTH}"'
            shapes.append(f"<text {place} {style}>{escape(words[0])}</text>")
        return shapes


def svg_of(screen: str, columns: int) -> str:
    """Every character is taken to be one column wide."""
    pen, shapes, lines = Pen(), [], screen.splitlines()
    for row, line in enumerate(lines):
        column = 0
        for codes, text in re.findall(r"\x1b\[([\d;]*)m|([^\x1b]+)", line):
            if text:
                shapes += pen.draw(text, column, row)
                column += len(text)
            else:
                pen = pen.after(codes)
    width, height = columns * CELL_WIDTH + 2 * MARGIN, len(lines) * CELL_HEIGHT + 2 * MARGIN
    start = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    paper = f'<rect width="{width}" height="{height}" rx="8" fill="{PAPER}"/>'
    return "\n".join([f'{start} font-family="{FONT}" font-size="15">', paper, *shapes, "</svg>\n"])
