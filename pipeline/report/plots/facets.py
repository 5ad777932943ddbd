"""An environment's own figures: small plots of lines, bars or points, with shared scales."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from pipeline.report.layout import FigureSpec
from pipeline.report.plots.canvas import (
    DASHES,
    MARKERS,
    SOFT,
    Canvas,
    colour,
    drawing,
    finite,
    flow,
    has_width,
    short,
    width_of,
    wrapped,
)

WIDTH, WIDE, LONGEST_KEY = 450, 680, 160


@dataclass(frozen=True)
class Trace:
    """One cell's rows of a figure's query, in the small plot of `series` and `facet`."""

    series: str
    facet: str
    label: str
    hue: int
    shape: int
    rows: pl.DataFrame
    urls: Sequence[str] = ()

    def __getitem__(self, column: str) -> list[float]:
        return [finite(value) for value in self.rows[column]]

    @property
    def bare(self) -> list[int]:
        """The places of the rows that have no interval to draw."""
        limits = zip(self["ci_low"], self["ci_high"], strict=True)
        return [place for place, (low, high) in enumerate(limits) if not has_width(low, high)]


@drawing
def facet_plot(figure: FigureSpec, traces: Sequence[Trace]) -> Canvas:
    plots: dict[tuple[str, str], list[Trace]] = {}
    for trace in traces:
        plots.setdefault((trace.series, trace.facet), []).append(trace)
    facets, series = len({facet for _, facet in plots}), len({name for name, _ in plots})
    columns = min(len(plots), 2 if len(plots) == 4 or figure.kind == "bars" else 3 if len(plots) < 7 else 4)
    if facets > 1 and series > 1:
        columns = facets * max(1, (2 if figure.kind == "bars" else 4) // facets) if facets <= 4 else 4
    width: float = WIDTH if (columns <= 2 and figure.kind != "bars") or columns == 1 else WIDE
    keys = {
        short(trace.label, LONGEST_KEY): _style(figure, trace)
        for trace in sorted(traces, key=lambda t: (t.shape, t.hue))
    }
    categories = sorted({x for trace in traces for x in trace.rows["x"]}) if figure.kind == "bars" else []
    left = width_of(short(name, 30) for name in categories) + 28 if categories else 52
    if left + 38 + width_of(keys) > width:
        width = max(WIDE, left + 38 + width_of(keys))
    across = (width - left) / columns
    titles = {plot: list(_headings(*plot, int(across / 5.2))) for plot in plots}
    top = 14 * flow(list(keys), width - left)[-1][1] + 22
    heading = 14 * max(map(len, titles.values())) + 4
    height = max(len(categories) * (8 * len(keys) + 10), 60) if categories else 170 if series == 1 else 110
    down = heading + height + 24
    canvas = Canvas(width, top + down * math.ceil(len(plots) / columns) + 16)
    canvas.legend(list(keys.items()), left, 10)
    drawn: list[tuple[str, Axes]] = []
    for index, ((name, facet), some) in enumerate(plots.items()):
        x, y = left + across * (index % columns), top + down * (index // columns)
        gap = 40 if series > 1 and not categories else 16
        axes = canvas.axes(x, y + heading, across - gap, height, figure.log_x)
        for line, (text, weight) in enumerate(titles[name, facet]):
            canvas.text(x, y + 7 + 13 * line, text, weight=weight)
        if categories:
            _bars(axes, some, categories, list(keys))
            axes.tick_params(labelleft=index % columns == 0)
        else:
            (_lines if figure.kind == "lines" else _scatter)(axes, figure, some)
            axes.tick_params(labelleft=index % columns == 0 or series > 1)
        drawn.append(("" if figure.y_label else name, axes))
    _share_scales(drawn, "x" if categories else "y", figure.binary)
    below, beside = (figure.y_label, figure.x_label) if categories else (figure.x_label, figure.y_label)
    canvas.text((left + width) / 2 - 8, canvas.height - 10, short(below, 90), ha="center", color=SOFT)
    middle = (top + heading + canvas.height - 40) / 2
    canvas.text(8, middle, short(beside, int(canvas.height / 4.6)), ha="center", rotation=90, color=SOFT)
    return canvas


def _headings(series: str, facet: str, most: int) -> Iterator[tuple[str, str]]:
    if series:
        yield from ((line, "bold") for line in wrapped(series, most))
    if facet:
        yield from ((line, "normal" if series else "bold") for line in wrapped(facet, most))


def _style(figure: FigureSpec, trace: Trace) -> dict[str, Any]:
    """Dashes and shapes repeat what colour says, for print and for lines that lie on each other."""
    styles: dict[str, dict[str, Any]] = {
        "lines": {"linestyle": DASHES[trace.hue % len(DASHES)], "linewidth": 1.7},
        "bars": {"linewidth": 7, "solid_capstyle": "butt"},
        "scatter": {"linestyle": "", "marker": MARKERS[trace.shape % len(MARKERS)], "markersize": 6},
    }
    return {"color": colour(trace.hue), **styles[figure.kind]}


def _lines(axes: Axes, figure: FigureSpec, traces: Sequence[Trace]) -> None:
    axes.grid(axis="y")
    axes.margins(x=0.01)
    for trace in traces:
        x, hue = trace["x"], colour(trace.hue)
        axes.fill_between(x, trace["ci_low"], trace["ci_high"], color=hue, alpha=0.14, linewidth=0)
        axes.plot(x, trace["mean"], marker="o" if len(x) == 1 else "", **_style(figure, trace))
        if trace.bare:
            hollow: dict[str, Any] = {
                "marker": "o",
                "markersize": 3.5,
                "markerfacecolor": "white",
                "markeredgewidth": 0.7,
            }
            axes.plot(x, trace["mean"], markevery=trace.bare, linestyle="", color=hue, **hollow)
    if not figure.log_x and all(x.is_integer() for trace in traces for x in trace["x"]):
        axes.locator_params("x", integer=True)


def _bars(axes: Axes, traces: Sequence[Trace], categories: list[str], labels: list[str]) -> None:
    thickness = 0.8 / len(labels)
    for trace in traces:
        offset = (labels.index(short(trace.label, LONGEST_KEY)) + 0.5) * thickness - 0.4
        y = np.array([categories.index(x) for x in trace.rows["x"]]) + offset
        axes.barh(y, trace["mean"], thickness * 0.9, color=colour(trace.hue))
        axes.hlines(y, trace["ci_low"], trace["ci_high"], colors="black", linewidth=0.9)
        for place in trace.bare:
            axes.text(
                max(trace["mean"][place], 0), y[place], f" n={trace.rows['n'][place]}", va="center", size=8
            )
    axes.set_yticks(range(len(categories)), [short(name, 30) for name in categories])
    axes.yaxis.set_major_formatter(lambda y, _: short(categories[round(y)], 30))
    axes.set_ylim(len(categories) - 0.5, -0.5)
    axes.grid(axis="x")


def _scatter(axes: Axes, figure: FigureSpec, traces: Sequence[Trace]) -> None:
    axes.grid()
    for trace in traces:
        style = _style(figure, trace)
        runs = list(zip(trace["x"], trace["y"], trace.urls, strict=True))
        # Matplotlib drops the points that it cannot place, and would give their links to others.
        if runs := [
            run for run in runs if math.isfinite(run[0] + run[1]) and (run[0] > 0 or not figure.log_x)
        ]:
            xs, ys, urls = zip(*runs, strict=True)
            dots = axes.scatter(
                xs, ys, s=18, color=style["color"], marker=style["marker"], alpha=0.4, linewidths=0
            )
            dots.set_urls(urls)
        x, y = trace["x_mean"][0], trace["mean"][0]
        axes.plot([trace["x_ci_low"][0], trace["x_ci_high"][0]], [y, y], color=style["color"], linewidth=1.3)
        axes.plot([x, x], [trace["ci_low"][0], trace["ci_high"][0]], color=style["color"], linewidth=1.3)
        white = {"markerfacecolor" if trace.bare else "markeredgecolor": "white"}
        axes.plot([x], [y], **{**style, **white, "markersize": 8}, zorder=3)


def _share_scales(drawn: Sequence[tuple[str, Axes]], measured: str, binary: bool) -> None:
    """Plots of one quantity share their scales. Without a `y_label` to name it, each series may be another."""
    for quantity in dict(drawn):
        some = [axes for name, axes in drawn if name == quantity]
        for axis in "xy":
            ends = [axes.get_xlim() if axis == "x" else axes.get_ylim() for axes in some]
            shared = (min(low for low, _ in ends), max(high for _, high in ends))
            for axes in some:
                axes.set(**{f"{axis}lim": (-0.02, 1.02) if binary and axis == measured else shared})
