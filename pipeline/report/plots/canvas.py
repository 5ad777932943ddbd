"""One look for every figure. Sizes are in points and laid out by hand, which is several times quicker."""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from pipeline.report.plots.palette import COLOURS
from pipeline.terminal import printable

INK, SOFT, GRID = "#1b2430", "#5a6675", "#e8ebef"
MARKERS = "osD^vPX<>*hp"
DASHES = ("-", (0, (5, 2)), (0, (1.5, 1.5)), (0, (6, 2, 1.5, 2)))
CHARACTER = 4.9
"""A generous mean width of a character."""

STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "font.size": 9,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "text.color": INK,
    "axes.edgecolor": "#aab3be",
    "axes.linewidth": 0.7,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": GRID,
    "grid.linewidth": 0.7,
    **{f"{axis}tick.{key}": value for axis in "xy" for key, value in (("color", SOFT), ("major.size", 0))},
}

P = ParamSpec("P")


def drawing(draw: Callable[P, "Canvas"]) -> Callable[P, str]:
    """Runs a drawing in our style, whatever the user's matplotlibrc says, and gives its SVG."""

    @wraps(draw)
    def svg(*arguments: P.args, **keywords: P.kwargs) -> str:
        defaults: dict[Any, Any] = {
            key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"
        }
        with (
            matplotlib.rc_context({**defaults, **STYLE, "svg.hashsalt": "matchrep"}),
            warnings.catch_warnings(),
        ):
            # The text stays text, so the reader's fonts draw it.
            warnings.filterwarnings("ignore", "Glyph .* missing")
            text = io.StringIO()
            unsigned = dict.fromkeys(("Date", "Creator", "Format", "Type"))
            canvas: Any = FigureCanvasSVG(draw(*arguments, **keywords).figure)
            canvas.print_svg(text, metadata=unsigned)
        return "<svg" + text.getvalue().partition("<svg")[2].replace(' target="_blank">', ">")

    return svg


def short(text: str, most: int = 60) -> str:
    """One line that XML can hold. Long names differ at their ends, so the middle goes."""
    line = " ".join(printable(text).split()).replace("\ufffe", "?").replace("\uffff", "?")
    return line if len(line) <= most else f"{line[: most // 2 - 1]}…{line[-(most // 2) :]}"


def wrapped(text: str, most: int) -> list[str]:
    """Lines of a label, broken between its levels or before a closing bracket, so that no level is cut."""
    lines: list[str] = []
    for part in re.split(r"(?<= ·) | (?=\([^()]*\)$)", short(text, 400)):
        if lines and len(lines[-1]) + 1 + len(part) <= most:
            lines[-1] += f" {part}"
        else:
            lines += [
                short(line, max(most, 60))
                for line in textwrap.wrap(part, most, break_long_words=False, break_on_hyphens=False)
            ]
    return lines or [""]


def width_of(texts: Iterable[str]) -> float:
    return CHARACTER * max(map(len, texts), default=0)


def finite(value: float | None) -> float:
    """NaN, which is not drawn, for all that cannot be."""
    return float(value) if value is not None and abs(value) < 1e300 else math.nan


def has_width(low: float | None, high: float | None) -> bool:
    """Whether there is an interval to draw. A mean without one would pass for the most precise, so it is hollow."""
    return finite(low) < finite(high)


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def _tick(value: float, _: object) -> str:
    size, suffix = next(
        ((s, name) for s, name in ((1e9, "G"), (1e6, "M"), (1e4, "k")) if abs(value) >= s), (1, "")
    )
    scaled = value / (1e3 if suffix == "k" else size)
    return f"{0 if abs(scaled) < 1e-14 else scaled:.6g}{suffix}".replace("-", "−")


class Canvas:
    """Positions count from the top left."""

    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self.figure = Figure(figsize=(width / 72, height / 72), dpi=72)

    def axes(self, left: float, top: float, width: float, height: float, log_x: bool = False) -> Axes:
        bottom = self.height - top - height
        axes = self.figure.add_axes(
            (left / self.width, bottom / self.height, width / self.width, height / self.height)
        )
        if log_x:
            axes.set_xscale("log", nonpositive="mask")
            axes.minorticks_off()
        else:
            axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(FuncFormatter(_tick))
            # Matplotlib would otherwise measure every tick label, to place a label that is not there.
            axis.set_label_coords(0, 0)
        axes.set_title("", y=1)
        return axes

    def text(self, left: float, top: float, text: str, **style: Any) -> None:
        self.figure.text(left / self.width, 1 - top / self.height, text, **{"va": "center", **style})

    def legend(self, keys: Sequence[tuple[str, dict[str, Any]]], left: float, top: float) -> None:
        for (label, style), (x, row) in zip(keys, flow([k for k, _ in keys], self.width - left), strict=True):
            y = 1 - (top + 14 * row) / self.height
            xs = [(left + x + step) / self.width for step in (0, 10, 20)]
            self.figure.add_artist(Line2D(xs, [y] * 3, markevery=[1], **style))
            self.text(left + x + 25, top + 14 * row, label)


def flow(labels: Sequence[str], width: float) -> list[tuple[float, int]]:
    """Where each key of a legend starts, and in which row."""
    places, x, row = [], 0.0, 0
    for label in labels:
        needed = 38 + width_of([label])
        if x and x + needed > width:
            x, row = 0.0, row + 1
        places.append((x, row))
        x += needed
    return places
