"""Draws the ratios as an SVG bar chart on a logarithmic axis, with a tick at each target."""

from __future__ import annotations

import math
from html import escape
from itertools import groupby

from bench.comparison import Result

COLOURS = {"sqlite": "#0072b2", "postgres": "#009e73", "duckdb": "#e69f00"}
LEFT, PLOT_WIDTH, RIGHT, TOP, BAR, GAP = 290, 500, 60, 64, 14, 10


def text(x: float, y: float, content: str, anchor: str = "start", colour: str = "#222") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{colour}">{escape(content)}</text>'


def rectangle(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{colour}"/>'


def chart(results: list[Result]) -> str:
    values = [value for result in results for value in (result.ratio, result.target)]
    low, high = math.log10(min(0.5, *values)), math.log10(max(10, *values))

    def position(ratio: float) -> float:
        return LEFT + PLOT_WIDTH * (math.log10(ratio) - low) / (high - low)

    marks, y = [], TOP
    for title, group in groupby(results, lambda result: result.title):
        bars = list(group)
        marks.append(text(LEFT - 10, y + BAR * len(bars) / 2 + 4, title, "end"))
        for result in bars:
            start, end = sorted([position(1), position(result.ratio)])
            marks.append(rectangle(start, y + 1, end - start, BAR - 2, COLOURS[result.catalog]))
            marks.append(rectangle(position(result.target) - 1, y, 2, BAR, "#222"))
            marks.append(text(LEFT + PLOT_WIDTH + RIGHT - 8, y + BAR - 3, f"{result.ratio:.1f}×", "end"))
            y += BAR
        y += GAP
    width, height = LEFT + PLOT_WIDTH + RIGHT, y + 24
    frame = [
        rectangle(0, 0, width, height, "#fff"),
        text(10, 22, "The official extension's time over ours; a tick marks the target"),
        *(text(LEFT + 90 * place, 48, f"■ {kind}", colour=COLOURS[kind]) for place, kind in enumerate(COLOURS)),
    ]
    for power in range(math.ceil(low), math.floor(high) + 1):
        x = position(10**power)
        frame += [rectangle(x, TOP - 4, 1, y - TOP, "#ccc"), text(x, y + 12, f"{10**power:g}×", "middle")]
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" '
    return "\n".join([opening + 'font-size="12">', *frame, *marks, "</svg>\n"])
