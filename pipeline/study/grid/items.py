"""Reads the file that `items=` names, and says which of its items a study runs."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from pipeline.core.errors import InputError
from pipeline.core.items import Item, ItemFile, ItemReader, fold
from pipeline.files.common import category_of, uncollected
from pipeline.files.tables import DELIMITED, WORKBOOKS, read_table
from pipeline.results.store.inputs import items_table
from pipeline.results.store.manifest import StoredItems
from pipeline.study.grid.config import StudyConfig

ID_COLUMNS = ("item", "id", "item_id", "question_id", "task_id", "doc_id", "uid")
CATEGORY_COLUMNS = ("category", "subject", "field", "topic")
USUAL_COLUMNS = (
    *ID_COLUMNS,
    *CATEGORY_COLUMNS,
    "text",
    "prompt",
    "question",
    "problem",
    "input",
    "task",
    "name",
)
MAX_NAME = 100
_NUMBERED = re.compile(r"\S*\d\S*")


@dataclass(frozen=True)
class LoadedItems:
    stored: StoredItems
    table: pa.Table
    notes: Sequence[str]


@uncollected()
def load_items(name: str, samples: int, folders: Sequence[Path], reader: ItemReader | None) -> LoadedItems:
    places = (folder / Path(name).expanduser() for folder in folders)
    path = next(filter(Path.is_file, places), None)
    if path is None:
        raise InputError(f"There is no file '{name}' for items=. Give its path from the current folder.")
    file = (reader or read_rows)(path)
    if not file.items:
        raise InputError(f"{path.name} has no rows, so there are no items to run.")
    hashed, table = items_table(file.items)
    return LoadedItems(
        StoredItems(file=path.name, hash=hashed, count=len(table), samples=samples), table, file.notes
    )


def read_rows(path: Path) -> ItemFile:
    """Each row is an item, named by a column of IDs if the file has one, and otherwise by its number."""
    table = read_table(path, indented=True)
    rows, columns = list(table.records.values()), {fold(name): name for name in table.columns}

    def labels(column: str) -> list[str]:
        cells = (row.get(columns[column]) for row in rows)
        return [" ".join(str(cell).split()) if isinstance(cell, str | int) else "" for cell in cells]

    notes = list(table.notes)
    if path.suffix.lower() in (*DELIMITED, *WORKBOOKS) and columns.keys().isdisjoint(USUAL_COLUMNS):
        notes.append(
            f"{path.name}: '{', '.join(table.columns)[:60]}' is read as the header, and not as an item. "
            "If it is an item, put a row that names the columns above it."
        )
    ids = {columns[column]: labels(column) for column in ID_COLUMNS if column in columns}
    names, source, flaws = (
        [str(number) for number in range(1, len(rows) + 1)],
        "their numbers in the file",
        [],
    )
    for column, given in ids.items():
        if (flaw := _flaw(given, table.records)) is None:
            names, source = given, f"'{column}'"
            break
        flaws.append(f"'{column}' {flaw}")
    if flaws:
        notes.append(f"{path.name}: items are named by {source}, since {' and '.join(flaws)}.")
    # A column 'item' that holds plain words may be the content itself.
    naming = [name for name in ids if fold(name) != "item" or all(map(_NUMBERED.fullmatch, ids[name]))]
    content = [name for name in table.columns if name not in naming]
    if all(fold(name) in CATEGORY_COLUMNS for name in content):
        content = list(table.columns)
    if repeats := len(rows) - len({repr(list(map(row.get, content))) for row in rows}):
        apart = ", apart from the ID" if len(content) < len(table.columns) else ""
        notes.append(
            f"{path.name}: {repeats:,} of its rows repeat an earlier one{apart}. Each counts as an item of its "
            "own, which makes intervals too narrow. To run an item several times, list it once and give samples=."
        )
    category = next((column for column in CATEGORY_COLUMNS if column in columns), None)
    categories = list(map(category_of, labels(category))) if category else [None] * len(rows)
    return ItemFile([Item(*item) for item in zip(names, categories, rows, strict=True)], notes)


def _flaw(names: Sequence[str], places: Iterable[str]) -> str | None:
    """Why a column cannot name the items."""
    first: dict[str, str] = {}
    for name, place in zip(names, places, strict=True):
        if not 0 < len(name) <= MAX_NAME:
            return f"has no integer or text of 1 to {MAX_NAME} characters at {place}"
        if first.setdefault(name, place) != place:
            return f"is '{name}' at both {first[name]} and {place}"
    return None


def seeds_of(study: StudyConfig, items: StoredItems | None, default: int) -> tuple[int, ...]:
    """`default` is the repetitions of a study that states none."""
    seeds = tuple(study.seed or range(study.reps or default))
    if len(set(seeds)) < len(seeds):
        raise InputError("seed lists a seed twice. Each repetition needs its own.")
    if items and max(seeds, default=0) >= items.count:
        raise InputError(
            f"{items.file} has {items.count:,} items, so reps can be at most that, and a seed at most "
            f"{items.count - 1}. Leave both out to run every item, and give samples=K to run each K times."
        )
    if items is None and (study.samples or 1) > 1:
        raise InputError("samples= repeats the items of items=FILE. Without items, raise reps.")
    return seeds
