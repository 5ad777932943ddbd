"""Names and types the columns of a grid's factors."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

from pipeline.core.errors import InputError
from pipeline.results.statistics.columns import WITH_ITEMS
from pipeline.results.statistics.plan import RESERVED_COLUMNS
from pipeline.results.store.manifest import WORDING_COLUMN, Factor, Level
from pipeline.results.store.schemas import COLUMNS, KEYS, PLAYED

STORED_COLUMNS = {
    field.name for fields in (KEYS, *map(COLUMNS.__getitem__, (*PLAYED, "metrics"))) for field in fields
}


def varied_keys(rows: Sequence[Mapping[str, Level]]) -> list[str]:
    keys = dict.fromkeys(key for row in rows for key in row)
    varied = [key for key in keys if len({(key in row, row.get(key)) for row in rows}) > 1]
    return list(dict.fromkeys(["condition", "model", *varied]))


def describe(
    keys: Sequence[str],
    rows: Sequence[Mapping[str, Level]],
    earlier: Sequence[Factor],
    with_items: bool,
    with_wordings: bool,
) -> tuple[Factor, ...]:
    """A column is named by its key's last part, or by the whole key where that is taken.

    A column that the folder already has keeps its name.
    """
    columns = {"condition": "condition", "model": "model"} | {factor.key: factor.column for factor in earlier}
    last = {key: key.rsplit(".", 1)[-1] for key in keys if key not in columns}
    taken = (*STORED_COLUMNS, *RESERVED_COLUMNS, *(WITH_ITEMS if with_items else ()))
    if with_wordings:
        taken += (WORDING_COLUMN.column,)
        if WORDING_COLUMN.column in map(str.lower, columns.values()):
            raise InputError(
                "This folder has a factor named wording, so it cannot gain wordings. Use another out=."
            )
    uses = Counter(name.lower() for name in (*last.values(), *columns.values(), *taken))
    columns |= {key: name if uses[name.lower()] == 1 else key for key, name in last.items()}
    factors = []
    for key in keys:
        levels = tuple(dict.fromkeys(row[key] for row in rows))
        factors.append(Factor(key=key, column=columns[key], type=_type(levels), levels=levels))
    return tuple(factors)


def _type(levels: Sequence[Level]) -> Literal["text", "integer", "real", "boolean"]:
    kinds = {type(level) for level in levels}
    if kinds == {bool}:
        return "boolean"
    if kinds == {int} and all(isinstance(level, int) and abs(level) < 2**63 for level in levels):
        return "integer"
    return "real" if kinds in ({float}, {int, float}) else "text"
