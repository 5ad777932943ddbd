"""A metric's means along a numeric factor, beside the straight lines or the thresholds that were fitted to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes

from pipeline.report.plots.canvas import (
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
)

WIDTH, LEFT, HEIGHT = 450, 52, 170


@dataclass(frozen=True)
class Dose:
    level: float
    mean: float | None
    low: float | None
    high: float | None
    url: str
    note: str = ""
    """Written beside the point."""


@dataclass(frozen=True)
class DoseResponse:
    """`doses` ascend. A `threshold` is drawn in place of the fitted line."""

    label: str
    doses: Sequence[Dose]
    intercept: float | None
    slope: float | None
    threshold: Dose | None = None
    """Its `level`, with `low` and `high` on the same axis."""


def draw_dose(axes: Axes, x: float, dose: Dose, hue: str, marker: str = "o") -> None:
    y, face = finite(dose.mean), hue if has_width(dose.low, dose.high) else "white"
    axes.scatter([x], [y], s=30, zorder=3, c=face, edgecolors=hue, marker=marker).set_urls([dose.url])
    if dose.note:
        behind = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
        axes.annotate(dose.note, (x, y), (6, 3), textcoords="offset points", color=hue, size=8, bbox=behind)


@drawing
def dose_plot(responses: Sequence[DoseResponse], x_label: str, y_label: str) -> Canvas:
    styles: list[dict[str, Any]] = [{"color": colour(i), "marker": MARKERS[i]} for i in range(len(responses))]
    keys = [
        (short(r.label, 160), style | {"linestyle": ""})
        for r, style in zip(responses, styles, strict=True)
        if r.label
    ]
    labels = [label for label, _ in keys]
    width = max(WIDTH, LEFT + 38 + width_of(labels))
    top = 14 * flow(labels, width - LEFT)[-1][1] + 24 if keys else 8
    canvas = Canvas(width, top + HEIGHT + 40)
    canvas.legend(keys, LEFT, 10)
    axes = canvas.axes(LEFT, top, width - LEFT - 36, HEIGHT)
    axes.grid(axis="y")
    levels = sorted({dose.level for response in responses for dose in response.doses})
    span = levels[-1] - levels[0]
    for index, (response, style) in enumerate(zip(responses, styles, strict=True)):
        doses, hue = response.doses, style["color"]
        # Side by side, so that equal means do not hide one another.
        xs = [dose.level + (index - (len(responses) - 1) / 2) * span / 120 for dose in doses]
        axes.vlines(
            xs, [finite(d.low) for d in doses], [finite(d.high) for d in doses], colors=hue, linewidth=1.3
        )
        for x, dose in zip(xs, doses, strict=True):
            if dose.mean is not None:
                draw_dose(axes, x, dose, hue, style["marker"])
        if at := response.threshold:
            axes.plot(xs, [finite(dose.mean) for dose in doses], color=hue, linewidth=0.8)
            axes.axhline(0.5, color=SOFT, linewidth=0.6, linestyle=(0, (1.5, 1.5)))
            axes.hlines(0.5, finite(at.low), finite(at.high), colors=hue, linewidth=4, alpha=0.5)
            axes.plot([at.level], [0.5], color=hue, marker="|", markersize=14, markeredgewidth=2)
            continue
        ends = doses[0].level, doses[-1].level
        fitted = [finite(response.intercept) + finite(response.slope) * end for end in ends]
        axes.plot(ends, fitted, color=hue, linewidth=1, linestyle=(0, (5, 2)))
    ticks = levels[:1]
    for level in levels:
        if level - ticks[-1] >= span / 18:
            ticks.append(level)
    axes.set_xticks(ticks)
    canvas.text((LEFT + width) / 2 - 8, canvas.height - 10, short(x_label, 90), ha="center", color=SOFT)
    canvas.text(8, top + HEIGHT / 2, short(y_label, 44), ha="center", rotation=90, color=SOFT)
    return canvas
