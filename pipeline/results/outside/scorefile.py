"""The columns of a table of scores, as labels and as numbers."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline.core.errors import InputError, suggest
from pipeline.core.items import fold
from pipeline.files.tables import Table

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "inf", "-inf", "infinity", "-infinity"}
_TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_UNSEEN = str.maketrans("\u00a0\u202f", "  ", "\u00ad\u200b\u200e\u200f\u2060\ufeff")
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[{group}\s']\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


@dataclass(frozen=True)
class ScoreFile:
    """A known format also names its model, and the columns of its item, system, scores and messages."""

    path: Path
    table: Table
    pair: str | None = None
    by: str | None = None
    values: Sequence[str] = ()
    model: str | None = None
    messages: str | None = None

    def column(self, name: str) -> str:
        columns = self.table.columns
        found = (
            [name]
            if name in columns
            else [column for column in columns if fold(label(column)) == fold(label(name))]
        )
        if not found:
            raise InputError(
                f"{self.path} has no column '{name}'. {suggest(name, (c[:60] for c in columns))}"
            )
        if len(found) > 1:
            raise InputError(f"{self.path} has {len(found)} columns named '{name}'. Rename all but one.")
        return found[0]

    def usual(self, names: Iterable[str]) -> list[str]:
        """The columns that have one of these folded names, in the order of the names."""
        return [column for name in names for column in self.table.columns if fold(column) == name]

    def cells(self, column: str) -> list[object]:
        return [record.get(column) for record in self.table.records.values()]

    def labels(self, column: str) -> list[str]:
        labels = list(map(label, self.cells(column)))
        if "" in labels:
            raise InputError(
                f"{self.path}, {list(self.table.records)[labels.index('')]}: '{column}' is empty. "
                "Fill it in, or delete the row if it is a total or a remark."
            )
        return labels

    def holds_scores(self, column: str) -> bool:
        """Whether most of its values are numbers, so that a stray word is refused and hides no column."""
        cells = [cell for cell in self.cells(column) if str(cell).strip().lower() not in _MISSING][:1000]
        numbers = sum(any(list(_numbers([cell], mark)) for mark in ".,") for cell in cells)
        return numbers > 0 and 2 * numbers >= len(cells)

    def numbers(self, column: str, decimal: str | None = None) -> list[float | None]:
        """One decimal mark must fit the whole column. Where both do and they disagree, we ask."""
        cells = self.cells(column)
        readings = {mark: list(_numbers(cells, mark)) for mark in decimal or ".,"}
        fitting = [reading for reading in readings.values() if len(reading) == len(cells)]
        if not fitting:
            raise self._refusal(
                column,
                max(map(len, readings.values())),
                "is not a number, or not written like those above it. Leave a missing value empty.",
            )
        either = (
            i for i, cell in enumerate(cells) if isinstance(cell, str) and fitting[0][i] != fitting[-1][i]
        )
        for row in either:
            if "," in str(cells[row]) or self.table.separator == ";":
                raise self._refusal(
                    column, row, "could have a decimal or a thousands mark. Add --decimal . or --decimal ,"
                )
        return fitting[0]

    def _refusal(self, column: str, row: int, problem: str) -> InputError:
        place, record = list(self.table.records.items())[row]
        return InputError(f"{self.path}, {place}: '{str(record.get(column))[:60]}' in '{column}' {problem}")


def label(cell: object) -> str:
    """A cell as a name. Spellings that look the same, such as é as one character or as two, are one name."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, bool | list | dict):
        cell = json.dumps(cell, sort_keys=True, ensure_ascii=False)
    text = "" if cell is None else str(cell)
    return (text if text.isascii() else unicodedata.normalize("NFC", text.translate(_UNSEEN))).strip()


def _numbers(cells: Iterable[object], mark: str) -> Iterator[float | None]:
    """The cells as numbers, up to the first that is none with this decimal mark."""
    for cell in cells:
        text = str(cell).strip().lower().replace("−", "-")
        if text in _MISSING or text in _TRUTH:
            yield _TRUTH.get(text)
        elif not isinstance(cell, str) and _NUMBER["."].fullmatch(text):
            yield float(text)
        elif _NUMBER[mark].fullmatch(text):
            yield float(re.sub(rf"[^-+\de{mark}]", "", text).replace(",", "."))
        else:
            return
