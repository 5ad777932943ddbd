"""Estimates in rows: cells with their runs as points, and forest plots of differences."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.report.pages import limits_text, number
from pipeline.report.plots.canvas import (
    INK,
    SOFT,
    Canvas,
    colour,
    drawing,
    finite,
    has_width,
    short,
    width_of,
    wrapped,
)
from pipeline.report.plots.palette import GREY

ROW, LINE, PLOT_WIDTH = 19, 11, 210

Bounds = tuple[float | None, float | None]


@dataclass(frozen=True)
class Interval:
    """A row under the heading `group`. `points` are values with the URLs of their runs."""

    group: str
    label: str
    value: float | None
    bounds: Bounds
    hue: int = 0
    url: str | None = None
    points: Sequence[tuple[float, str]] = ()
    unpaired: Bounds = (None, None)


@drawing
def interval_plot(rows: Sequence[Interval], title: str, differences: bool = False) -> Canvas:
    texts: list[tuple[float, list[str], Interval | None]] = []
    height = 0.0
    for group, members in itertools.groupby(rows, lambda row: row.group):
        heading = [(wrapped(group, 80), None)] if group else []
        for lines, row in (*heading, *((wrapped(member.label, 36), member) for member in members)):
            tall = ROW + LINE * (len(lines) - 1)
            texts.append((height + tall / 2, lines, row))
            height += tall
    placed = [(y, row) for y, _, row in texts if row]
    figures = [
        "no data" if row.value is None else f"{number(row.value, differences)}  {limits_text(*row.bounds)}"
        for row in rows
    ]
    left = max(width_of(line for _, lines, row in texts if row for line in lines) + 20, 70)
    right = width_of(figures) + 14
    width = max(left + PLOT_WIDTH + right, 450)
    canvas = Canvas(width, height + 44)
    axes = canvas.axes(left, 6, width - left - right, height)
    axes.set(ylim=(height, 0), yticks=[])
    axes.spines.left.set_visible(False)
    axes.grid(axis="x")
    canvas.text((left + width - right) / 2, canvas.height - 11, short(title, 80), ha="center", color=SOFT)
    for y, lines, row in texts:
        for index, line in enumerate(lines):
            top = 6 + y + LINE * (index - (len(lines) - 1) / 2)
            if row:
                canvas.text(10 if row.group else 2, top, line, url=row.url)
            else:
                behind = (
                    {"facecolor": "white", "edgecolor": "none", "pad": 1} if len(line) * 5 > left else None
                )
                canvas.text(2, top + 1, line, weight="bold", bbox=behind)
    for (y, row), figure in zip(placed, figures, strict=True):
        canvas.text(width - right + 10, 6 + y, figure, color=SOFT, url=row.url)

    points = [(finite(x), y, colour(row.hue), url) for y, row in placed for x, url in row.points]
    if points:
        xs, heights, hues, urls = zip(*points, strict=True)
        spread = (np.arange(len(xs)) * 0.618034 % 1 - 0.5) * 0.62 * ROW
        axes.scatter(xs, np.array(heights) + spread, s=12, c=hues, alpha=0.5, linewidths=0).set_urls(urls)
    ys = np.array([y for y, _ in placed])
    inks = [colour(row.hue) if differences else INK for row in rows]
    if differences:
        axes.axvline(0, color=SOFT, linewidth=0.8)
        low, high = ([finite(row.unpaired[side]) for row in rows] for side in (0, 1))
        axes.hlines(ys + 5, low, high, colors=GREY, linewidth=1)
    low, high = ([finite(row.bounds[side]) for row in rows] for side in (0, 1))
    axes.hlines(ys, low, high, colors=inks, linewidth=2 if differences else 1.5)
    values = [finite(row.value) for row in rows]
    looks = [
        (ink, "white") if has_width(*row.bounds) else ("white", ink)
        for row, ink in zip(rows, inks, strict=True)
    ]
    faces, edges = zip(*looks, strict=True)
    axes.scatter(values, ys, s=34, c=faces, edgecolors=edges, linewidths=0.9, zorder=3)
    return canvas
