"""Draws the simulations' reports: a table in text, and bars in SVG."""

from collections.abc import Mapping, Sequence
from html import escape
from statistics import fmean
from typing import NamedTuple

OURS, PEER, LIMIT = "#56a0d8", "#e6b266", "#c8c8c8"


class Bar(NamedTuple):
    name: str
    colour: str
    by_seed: Sequence[float]


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["   ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows]


def bars(caption: str, panels: Mapping[str, Sequence[Bar]], number_format: str) -> str:
    """Returns an SVG with a bar for each mean and a dot for each seed. Each panel has its own scale."""
    left, width, row = 190, 440, 22
    parts, y = [f'<text x="12" y="24" font-size="15">{caption}: the mean, and each seed</text>'], 36
    for title, panel in panels.items():
        y += row
        parts.append(f'<text x="12" y="{y}" font-weight="bold">{escape(title)}</text>')
        scale = width / (max(max(bar.by_seed) for bar in panel) or 1)
        for name, colour, by_seed in panel:
            y += row
            mean = fmean(by_seed)
            parts += [
                f'<text x="{left - 8}" y="{y}" text-anchor="end">{escape(name)}</text>',
                f'<rect x="{left}" y="{y - 12}" width="{mean * scale:.1f}" height="16" fill="{colour}"/>',
                *(
                    f'<circle cx="{left + value * scale:.1f}" cy="{y - 4}" r="1.5" fill="#333"/>'
                    for value in by_seed
                ),
                f'<text x="{left + width + 76}" y="{y}" text-anchor="end">{mean:{number_format}}</text>',
            ]
        y += row // 2
    size = f'width="{left + width + 90}" height="{y + 8}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([head, '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"])
