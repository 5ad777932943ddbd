"""Reads JSON and JSON Lines, and finds the rows in whatever holds them."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pipeline.core import InputError
from pipeline.files.common import Hints, Table, columns_of, read_text, suffix_of

ROWS_WITHIN = 5
_CONTENT = re.compile(r"\S")

Placed = dict[str, Any]


class Numeral(str):
    """A JSON number as it was written, so that 2.50 stays 2.50."""

    __slots__ = ()


def documents(path: Path, *, spelled: bool = False) -> Placed:
    """One document, or one after another as in JSON Lines, by line. NaN and infinity become None."""
    text = read_text(path)
    number = Numeral if spelled else None
    decoder = json.JSONDecoder(parse_float=number, parse_int=number, parse_constant=lambda _: None)
    found: Placed = {}
    position, counted, line = 0, 0, 1
    while content := _CONTENT.search(text, position):
        line, counted = line + text.count("\n", counted, content.start()), content.start()
        if (place := f"line {line}") in found:
            raise InputError(f"{path}, {place}, holds more than one object. Put each on a line of its own.")
        try:
            found[place], position = decoder.raw_decode(text, counted)
        except json.JSONDecodeError as error:
            raise InputError(f"{path}, line {error.lineno}, is not valid JSON: {error.msg}.") from None
        except (RecursionError, ValueError):
            raise InputError(f"{path}, {place}, is nested too deeply or has too long a number.") from None
    return found


def table_of(path: Path, placed: Placed, hints: Hints) -> Table:
    wrapper = {}
    if len(placed) == 1:
        [document] = placed.values()
        if (rows := _rows_in(path, document, hints)) is not None:
            wrapper = document if isinstance(document, dict) else {}
            placed = {f"item {number}": row for number, row in enumerate(rows, 1)}
    for place, row in placed.items():
        if not isinstance(row, dict):
            raise InputError(f'{path}, {place}, is not an object such as {{"column": "value"}}.')
    columns = columns_of(placed.values())
    if hints.headings and not hints.found_in(columns):
        groups = {place: list(_ungrouped(row, hints, ROWS_WITHIN)) for place, row in placed.items()}
        inner = {f"{place}.{n}": row for place, rows in groups.items() for n, row in enumerate(rows, 1)}
        if inner:
            placed, columns = inner, columns_of(inner.values())
    return Table(placed, columns, wrapper=wrapper)


def _rows_in(path: Path, document: Any, hints: Hints) -> list[Any] | None:
    """The rows of a file's only document, or None if it is itself one row."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else None
    if (indexed := _indexed(document)) is not None:
        return indexed
    lists = dict(_lists(document, ROWS_WITHIN))
    most = max((hints.found_in(rows[0]) for rows in lists.values()), default=0)
    is_line = suffix_of(path) != ".json" and len(document) > 1
    if hints.found_in(document) > most or (is_line and not hints.headings):
        return None
    names = [name for name, rows in lists.items() if hints.found_in(rows[0]) == most]
    if len(names) > 1:
        raise InputError(
            f"{path} holds several lists ({', '.join(names[:10])}). Keep only the one to be read."
        )
    return lists[names[0]] if names else None


def _indexed(document: dict[str, Any]) -> list[Any] | None:
    """The rows of `{id: row}`, or of pandas' `{column: {row number: value}}`."""
    values = list(document.values())
    if len(values) < 2 or not all(isinstance(value, dict) and value for value in values):
        return None
    if all(key.isdecimal() for value in values for key in value):
        return [{name: cells.get(key) for name, cells in document.items()} for key in columns_of(values)]
    if set(values[0]).intersection(*values) and not any(_is_rows(inner) for inner in values[0].values()):
        return [{"id": key} | row for key, row in document.items()]
    return None


def _is_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _lists(document: dict[str, Any], depth: int) -> Iterator[tuple[str, list[Any]]]:
    for key, value in document.items():
        if _is_rows(value):
            yield key, value
        elif isinstance(value, dict) and depth:
            yield from ((f"{key}.{name}", rows) for name, rows in _lists(value, depth - 1))


def _ungrouped(group: dict[str, Any], hints: Hints, depth: int) -> Iterator[dict[str, Any]]:
    """Rows inside groups, such as the questions on one passage. Each takes its group's fields."""
    shared = {key: value for key, value in group.items() if not _is_rows(value)}
    for rows in filter(_is_rows, group.values()):
        expected = hints.found_in(rows[0])
        for row in rows:
            if isinstance(row, dict) and expected:
                yield shared | row
            elif isinstance(row, dict) and depth:
                yield from _ungrouped(shared | row, hints, depth - 1)
