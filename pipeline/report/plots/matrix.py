"""The means of two crossed factors as shaded squares, each with its interval."""

from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.patches import Rectangle

from pipeline.report.pages import limits_text, number
from pipeline.report.plots.canvas import GRID, SOFT, Canvas, colour, drawing, short, width_of

HEIGHT, TOP, LONGEST = 34, 52, 28
AVERAGE = "average"

Side = tuple[str, Sequence[str]]
"""A factor's name and its levels."""


@dataclass(frozen=True)
class Square:
    mean: float | None
    low: float | None
    high: float | None
    url: str | None


@drawing
def matrix_plot(
    squares: Sequence[Sequence[Square | None]],
    down: Side,
    across: Side,
    title: str,
    shades: tuple[float, float],
) -> Canvas:
    """The last row and column of `squares` are averages, and are not shaded. `shades` are the palest and darkest mean."""
    rows, columns = ([short(name, LONGEST) for name in (*levels, AVERAGE)] for _, levels in (down, across))
    lowest, span = shades[0], shades[1] - shades[0]
    intervals = [limits_text(square.low, square.high) for row in squares for square in row if square]
    width, left = max(width_of([*columns, *intervals]) + 12, 60), width_of(rows) + 34
    canvas = Canvas(
        max(left + width * len(columns) + 8, width_of([short(title, 90)]) + 30), TOP + HEIGHT * len(rows) + 8
    )
    canvas.text(2, 8, short(title, 90), weight="bold")
    canvas.text(left + width * len(columns) / 2, 26, short(across[0]), ha="center", color=SOFT)
    canvas.text(
        8, TOP + HEIGHT * len(rows) / 2, short(down[0], 7 * len(rows)), ha="center", rotation=90, color=SOFT
    )
    for column, name in enumerate(columns):
        canvas.text(left + width * (column + 0.5), TOP - 10, name, ha="center")
    for row, name in enumerate(rows):
        top = TOP + HEIGHT * row
        canvas.text(left - 6, top + HEIGHT / 2, name, ha="right")
        for column, square in enumerate(squares[row]):
            if square is None or square.mean is None:
                continue
            is_average = row == len(rows) - 1 or column == len(columns) - 1
            share = (square.mean - lowest) / span if span else 0.5
            start, middle = left + width * column, left + width * (column + 0.5)
            canvas.figure.add_artist(
                Rectangle(
                    ((start + 1) / canvas.width, 1 - (top + HEIGHT - 1) / canvas.height),
                    (width - 2) / canvas.width,
                    (HEIGHT - 2) / canvas.height,
                    facecolor=GRID if is_average else colour(0),
                    alpha=1 if is_average else 0.06 + 0.44 * share,
                    linewidth=0,
                )
            )
            canvas.text(middle, top + 11, number(square.mean), ha="center", weight="bold", url=square.url)
            canvas.text(
                middle, top + 24, limits_text(square.low, square.high), ha="center", size=8, url=square.url
            )
    return canvas
