"""A metric's mean over continuations, along the events of the run that they continue."""

from collections.abc import Sequence
from typing import Any

from pipeline.report.plots.canvas import SOFT, Canvas, colour, drawing, finite, short
from pipeline.report.plots.doses import Dose, draw_dose

WIDTH, LEFT, TOP, HEIGHT = 640, 52, 26, 170


@drawing
def chance_plot(
    points: Sequence[Dose],
    outcome: float | None,
    causes: Sequence[int],
    last: int,
    y_label: str,
    is_rate: bool,
) -> Canvas:
    """A point's `level` is an event's seq, as are `causes` and `last`."""
    canvas = Canvas(WIDTH, TOP + HEIGHT + 40)
    axes = canvas.axes(LEFT, TOP, WIDTH - LEFT - 16, HEIGHT)
    axes.grid(axis="y")
    xs, hue = [point.level for point in points], colour(0)
    axes.plot(xs, [finite(point.mean) for point in points], color=hue, linewidth=0.8)
    lows, highs = [finite(point.low) for point in points], [finite(point.high) for point in points]
    axes.vlines(xs, lows, highs, colors=hue, linewidth=1.3, alpha=0.5)
    for point in points:
        draw_dose(axes, point.level, point, hue)
    ended: dict[str, Any] = {"color": SOFT, "linewidth": 0.8, "linestyle": (0, (5, 2))}
    named: dict[str, Any] = {"color": colour(1), "linewidth": 5, "alpha": 0.3, "zorder": 1}
    axes.axhline(finite(outcome), **ended)
    for seq in causes:
        axes.axvline(seq, **named)
    keys = [("the run's own outcome", ended), *([("a confirmed reply", named)] if causes else [])]
    canvas.legend(keys, LEFT, 10)
    axes.set_xlim(-last / 50, last * 1.02)
    axes.locator_params(axis="x", integer=True)
    if is_rate:
        axes.set_ylim(-0.04, 1.04)
    canvas.text((LEFT + WIDTH) / 2 - 8, canvas.height - 10, "last event kept", ha="center", color=SOFT)
    canvas.text(8, TOP + HEIGHT / 2, short(y_label, 44), ha="center", rotation=90, color=SOFT)
    return canvas
