"""The data that runs draw on, stored once by hash: items, the long lists of settings, and a fork's history."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pydantic_core

from pipeline.core.encoding import canonical, digest, digest_of, to_json
from pipeline.core.errors import InputError
from pipeline.core.items import Item
from pipeline.core.loading import load_environment
from pipeline.core.records import Effect
from pipeline.core.spec import Cell, RunSpec
from pipeline.results.store.folder import Folder
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.parts import read_table, write_table

ITEMS, LISTS = "items", "env/lists"


def items_table(items: Sequence[Item]) -> tuple[str, pa.Table]:
    """The items in their fixed shuffle, and their hash. The order depends on nothing but the rows' numbers."""
    names, categories, rows = zip(*items, strict=True)
    try:
        texts = list(map(pydantic_core.to_json, rows))
    except pydantic_core.PydanticSerializationError:  # half a surrogate pair
        texts = [to_json(row).encode() for row in rows]
    places = [hashlib.sha256(b"%d" % number).digest() for number in range(len(items))]
    columns = {"item": names, "category": categories, "data": texts}
    table = pa.table({name: pa.array(column, pa.string()) for name, column in columns.items()})
    table = table.take(sorted(range(len(items)), key=places.__getitem__))
    hashed = digest(names, categories, hashlib.sha256(b"\n".join(texts)).hexdigest())
    return hashed, table.add_column(0, "seed", pa.array(range(len(items)), pa.int64()))


def list_table(rows: Iterable[Any]) -> tuple[str, pa.Table]:
    texts = list(map(canonical, rows))
    return digest_of("\n".join(texts)), pa.table({"data": pa.array(texts, pa.string())})


def stored_lists(cell: Cell) -> dict[str, str]:
    """The hash of each setting that is an Excerpt."""
    return {
        name: value["hash"]
        for name, value in cell.settings.items()
        if isinstance(value, dict) and value.keys() == {"hash", "count"}
    }


class Inputs:
    """`fresh` holds tables, by hash, that the folder may not have yet."""

    def __init__(self, folder: Folder | None, fresh: Mapping[str, pa.Table] | None = None) -> None:
        self._folder, self._tables = folder, dict(fresh or {})
        self._fresh = set(self._tables)

    def add(self, fresh: Mapping[str, pa.Table]) -> None:
        self._fresh |= fresh.keys() - self._tables.keys()
        self._tables |= fresh

    def supply(self, spec: RunSpec) -> RunSpec:
        """The spec with all the rows that its run reads."""
        spec, lists = self.with_item(spec), stored_lists(spec.cell)
        if fork := spec.cell.fork:
            history = (
                Effect(*json.loads(row)) for row in self._table(LISTS, fork.history)["data"].to_pylist()
            )
            spec = replace(spec, inherited={effect.key: effect for effect in history})
        if not lists:
            return spec
        places, drawn = _rows_drawn(spec), {}
        for name, hashed in lists.items():
            rows = self._table(LISTS, hashed)["data"]
            drawn[name] = {int(place): json.loads(rows[int(place)].as_py()) for place in places[name]}
        return replace(spec, drawn=drawn)

    def with_item(self, spec: RunSpec) -> RunSpec:
        if spec.cell.items is None or spec.item:
            return spec
        return replace(spec, item=self.item(spec.cell.items, spec.draws.seed))

    def item(self, hashed: str, seed: int) -> Item:
        """One that an export left out has no name and no fields."""
        (row,) = self.items(hashed).slice(seed, 1).to_pylist() or [
            dict.fromkeys(("item", "category", "data"))
        ]
        return Item(row["item"] or "", row["category"], json.loads(row["data"] or "{}"))

    def items(self, hashed: str) -> pa.Table:
        """Each in the row that its seed names. Those that an export left out are null."""
        return self._table(ITEMS, hashed)

    def whole_list(self, cell: Cell, setting: str) -> list[Any]:
        if hashed := stored_lists(cell).get(setting):
            return [json.loads(text) for text in self._table(LISTS, hashed)["data"].drop_null().to_pylist()]
        return list(cell.settings[setting])

    def tables_of(self, cell: Cell) -> dict[str, pa.Table]:
        return {hashed: self._table(place, hashed) for place, hashed in _needed(cell)}

    def used_by(self, specs: Sequence[RunSpec], with_lists: bool) -> dict[str, pa.Table]:
        """By file name, with only the rows that these runs read. A list keeps its length, and has nulls for the rest.

        `with_lists` needs the environment's code, which alone knows the rows that a run draws.
        """
        used: dict[tuple[str, str], set[int]] = {key: set() for spec in specs for key in _needed(spec.cell)}
        for spec in specs:
            if spec.cell.items:
                used[ITEMS, spec.cell.items].add(spec.draws.seed)
            if with_lists and (lists := stored_lists(spec.cell)):
                for name, places in _rows_drawn(self.with_item(spec)).items():
                    if name in lists:
                        used[LISTS, lists[name]].update(map(int, places))
        histories = {spec.cell.fork.history for spec in specs if spec.cell.fork}
        tables = {}
        for (place, hashed), rows in used.items():
            table = self._table(place, hashed)
            if place == ITEMS:
                table = table.take(sorted(rows))
            elif hashed not in histories:
                table = _only(table, {row: row for row in rows}, len(table))
            tables[_file(place, hashed)] = table
        return tables

    def store(self, folder: Folder, manifest: Manifest) -> set[str]:
        """Writes what the manifest needs and the folder lacks. Returns the files that it does not need."""
        needed = {key for planned in manifest.cells for key in _needed(planned.cell)}
        present = {*folder.list(ITEMS), *folder.list(LISTS)} if needed else set(folder.list(LISTS))
        for place, hashed in needed:
            # What has just been read is written anew, which also mends a damaged file.
            if hashed in self._fresh or _file(place, hashed) not in present:
                write_table(folder, _file(place, hashed), _present(place, self._table(place, hashed)))
        self._fresh = set()
        return present - {_file(*key) for key in needed}

    def _table(self, place: str, hashed: str) -> pa.Table:
        if hashed not in self._tables:
            table = read_table(self._folder, _file(place, hashed)) if self._folder else None
            if table is None:
                raise InputError(
                    f"{self._folder}/{_file(place, hashed)} is missing. Restore it, or repeat the "
                    "`matchrep run` command that made the folder, which stores it again."
                )
            if place == ITEMS and (length := table["seed"][-1].as_py() + 1) > len(table):
                table = _only(
                    table, {seed: row for row, seed in enumerate(table["seed"].to_pylist())}, length
                )
            self._tables[hashed] = table
        return self._tables[hashed]


def _rows_drawn(spec: RunSpec) -> Mapping[str, Iterable[int]]:
    environment = load_environment(spec.cell.target)
    return environment.rows_drawn(environment.settings_type.model_validate(spec.settings), spec.draws)


def _only(table: pa.Table, rows: Mapping[int, int], length: int) -> pa.Table:
    """A table that has these rows, by their new places, and nulls between them."""
    return table.take(pa.array(map(rows.get, range(length)), pa.int64()))


def _needed(cell: Cell) -> list[tuple[str, str]]:
    lists = [*stored_lists(cell).values(), *([cell.fork.history] if cell.fork else [])]
    return [*((LISTS, hashed) for hashed in lists), *([(ITEMS, cell.items)] if cell.items else [])]


def _present(place: str, table: pa.Table) -> pa.Table:
    return table.filter(table["seed"].is_valid()) if place == ITEMS else table


def _file(place: str, hashed: str) -> str:
    return f"{place}/{hashed}.parquet"
