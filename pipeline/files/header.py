"""Finds the header among the first rows of a sheet or a CSV file, and names the cells below it."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pipeline.core import InputError
from pipeline.core.items import fold
from pipeline.files.common import Hints, Table

HEADER_WITHIN = 50
_NUMERIC = re.compile(r"[-+−]?[.,]?\d[-+\d.,:/%eT ]*|true|false", re.I)
TOTALS = re.compile(r"(?:(?:grand )?totals?|sum|mean|average|avg|overall):?", re.I)
_PERIOD = re.compile(r"(?:1[89]|20|21)\d\d(?:[-/]\d\d){0,2}")
_NO_VALUE = {"", "-", "na", "n/a", "nan", "null", "none"}

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Header:
    """`titles` rows stand above it, and the records begin at row `start`, counted from 0."""

    names: Sequence[str]
    titles: int
    start: int


def extent(row: Sequence[str]) -> int:
    """Up to the last filled cell, since spreadsheets pad every row to the widest."""
    return max((place for place, cell in enumerate(row, 1) if cell), default=0)


def usual_extent(rows: Rows) -> tuple[int, int]:
    """How many rows have the commonest extent above 1, and that extent."""
    counts = Counter(width for width in map(extent, rows) if width > 1)
    return max(((count, width) for width, count in counts.items()), default=(0, 1))


def expected_header(rows: Rows, hints: Hints) -> tuple[tuple[int, ...], Header] | None:
    """The header that the caller described, with how good a match it is."""
    first = next((index for index, row in enumerate(rows) if extent(row) > 1), 0)
    filled = [row[: extent(row)] for row in rows[first:] if any(row)]
    is_headed = any(hints.found_in(row[:1]) for row in rows[:first])  # a lone column, whose commas are text
    if hints.unheaded and filled and not is_headed and (names := hints.unheaded(filled)):
        return (len(hints.headings) + 1,), Header(names, first, first)
    # Several cells beat one, because a title may be just 'Question'.
    ranks = [(hints.found_in(row), sum(map(bool, row)) > 1, -index) for index, row in enumerate(rows)]
    for rank in sorted((rank for rank in ranks if rank[0]), reverse=True):
        index = -rank[2]
        if rank[0] == len(hints.headings) or not _is_among_numbers(rows, index):
            return rank, Header(rows[index], index, index + 1)
    return None


def _is_among_numbers(rows: Rows, index: int) -> bool:
    """Whether a column of numbers that an earlier row heads runs through this row, which is then data."""
    width = usual_extent(rows)[1]
    top = next((above for above in range(index) if extent(rows[above]) >= width > 1), None)
    if top is None:
        return False
    for place, name in enumerate(rows[top]):
        cells = [row[place].casefold() for row in rows[top + 1 :] if place < len(row)]
        given = [cell for cell in cells if cell not in _NO_VALUE]
        if name and given and all(cell in ("yes", "no") or _NUMERIC.fullmatch(cell) for cell in given):
            return True
    return False


def evident_header(source: str, unit: str, rows: Rows) -> Header:
    """The first row that is as wide as the table, if it reads as names."""
    width = usual_extent(rows)[1]
    filled = [index for index, row in enumerate(rows) if any(row)]
    wide = [index for index in filled if extent(rows[index]) >= width]
    if not wide:
        raise InputError(f"{source} has nothing in its first {HEADER_WITHIN} {unit}s. Move the table up.")
    # Empty rows set titles apart, unless they stand between all rows.
    start = next((index for index in wide if index + 1 in filled), wide[0])
    if start != wide[0] and not _reads_as_names(rows[start], rows[start + 1 :]):
        start = wide[0]
    below = [row for row in rows[start + 1 :] if any(row) and row != rows[start]]
    if not _reads_as_names(rows[start], below):
        raise InputError(
            f"{source}, {unit} {start + 1}, reads as data and not as a header: {_glimpse(rows[start])}. "
            "Put a row that names every column in words above the data."
        )
    rival = None
    if start != wide[0] and not _heads_numbers(rows[start], below) and _reads_as_names(rows[wide[0]], below):
        rival = wide[0]
    elif len(below) > 1 and _reads_as_names(below[0], below[1:]) and _heads_numbers(below[0], below[1:]):
        rival = rows.index(below[0], start + 1)
    if rival is not None:
        one, other = sorted((start + 1, rival + 1))
        raise InputError(
            f"{source} could have its header on {unit} {one} or {unit} {other}. "
            "Delete the titles above the header, and any empty row or row of units below it."
        )
    return Header(rows[start], start, start + 1)


def _reads_as_names(row: Sequence[str], below: Rows) -> bool:
    """A word over a column of numbers shows a header, even if another name recurs below or is a number."""
    heads_numbers = _heads_numbers(row, below)
    numbers = [cell for cell in row if _NUMERIC.fullmatch(cell)]
    are_several = 1 < len(set(numbers)) == len(numbers) < extent(row)
    is_series = are_several and numbers == sorted(numbers, key=lambda n: (len(n), n))
    for place, cell in enumerate(row):
        column = [other[place] for other in below if place < len(other) and other != row]
        asks = cell.endswith("?") and any(other.endswith("?") for other in column)
        if asks or len(cell) > 200 or (cell and cell in column and not heads_numbers):
            return False
        if cell in numbers:
            is_period = _PERIOD.fullmatch(cell) and column and not any(map(_PERIOD.fullmatch, column))
            if not ((is_period and (are_several or heads_numbers)) or (is_series and heads_numbers)):
                return False
    return True


def _heads_numbers(row: Sequence[str], below: Rows) -> bool:
    return bool(below) and any(
        cell.casefold() not in _NO_VALUE
        and not _NUMERIC.fullmatch(cell)
        and all(place < len(other) and _NUMERIC.fullmatch(other[place]) for other in below)
        for place, cell in enumerate(row)
    )


def _glimpse(row: Sequence[str]) -> str:
    return ", ".join(cell[:30] for cell in row[:8] if cell)


def table_under(
    source: str,
    top: Rows,
    header: Header,
    rows: Iterable[tuple[str, Sequence[Any]]],
    hints: Hints,
    separator: str | None = None,
) -> Table:
    """The rows, each given with its place, without those that are empty or repeat the header."""
    width = extent(header.names)
    names = header.names[:width]
    kept = hints.kept(names)
    columns = tuple(itertools.compress(names, kept))
    if twice := [name for name, count in Counter(columns).items() if count > 1]:
        raise InputError(f"{source} has two columns named '{twice[0]}'. Rename one.")
    folded, last = list(map(fold, names)), names[-1].casefold()
    records, whole = {}, all(kept)
    for place, row in rows:
        if len(row) != width:
            if _has_content(row[width:]):
                quoting = f"Put double quotes around text with {separator!r} in it. " if separator else ""
                raise InputError(
                    f"{source}, {place}, has {len(row)} cells under {width} headings. {quoting}Name every column."
                )
            if len(row) == 1 and row[0] == "```":
                continue
            row = [*row, *[""] * width][:width]
        ending = str(row[-1]).strip()
        if not (ending or _has_content(row)):
            continue
        if ending.casefold() == last and [fold(str(cell)) for cell in row] == folded:
            continue
        records[place] = dict(zip(columns, row if whole else itertools.compress(row, kept), strict=True))
    notes = []
    if records and (label := _totals_label(list(records[place := next(reversed(records))].values()))):
        if _adds_up([list(record.values()) for record in records.values()]):
            raise InputError(f"{source}, {place}, is a row of totals. Remove it.")
        notes.append(
            f"{source}, {place}: '{label}' is read as a row like the others. If it sums them up, remove it."
        )
    if titles := [row for row in top[: header.titles] if any(row)]:
        notes.append(f"{source}: what stands above the table, from '{_glimpse(titles[0])}' on, is not read.")
    if header.start == header.titles:
        notes.append(f"{source} has no header, so its columns are read as {', '.join(names)}.")
    if not all(names) and not hints.only:
        notes.append(f"{source}: column {names.index('') + 1} has no name, and is not read.")
    return Table(records, columns, separator, tuple(notes))


def _totals_label(cells: Sequence[Any]) -> str | None:
    first, *rest = [text for cell in cells if (text := str(cell).strip())] or [""]
    return first if rest and TOTALS.fullmatch(first) and all(map(_NUMERIC.fullmatch, rest)) else None


def _adds_up(rows: Sequence[Sequence[Any]]) -> bool:
    """Whether the last row leaves out what all others give, or most of its figures are their sums or means."""
    fits = []
    for column in zip(*rows, strict=True):
        *above, last = (str(cell).strip(" %") for cell in column)
        if not last and above and all(above):
            return True
        if _NUMERIC.fullmatch(last):
            fits.append(_may_sum_up(last, [cell for cell in above if cell.casefold() not in _NO_VALUE]))
    return 2 * sum(fits) > len(fits)


def _may_sum_up(figure: str, cells: Sequence[str]) -> bool:
    """Figures that can't be checked, such as times or 1,234, may."""
    if not all(re.fullmatch(r"-?\d+(?:\.\d+|,\d\d?)?", cell) for cell in (figure, *cells)):
        return True
    value, *values = (float(cell.replace(",", ".")) for cell in (figure, *cells))
    rounding = 0.5 / 10 ** len(figure.replace(",", ".").partition(".")[2])
    summaries = (sum(values), sum(values) / len(values)) if values else ()
    return any(math.isclose(value, one, rel_tol=0.01, abs_tol=rounding) for one in summaries)


def _has_content(cells: Iterable[Any]) -> bool:
    return any(str(cell).strip() for cell in cells)
