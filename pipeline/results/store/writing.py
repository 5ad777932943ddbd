"""Changes a folder's tables, so that after a kill at any point no run is in one twice.

A run is in a folder once it is in `runs`. It enters that table last, and leaves it first. Callers hold the
folder's lock for changes.
"""

from collections.abc import Iterable, Sequence, Set
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.results.store.folder import Folder
from pipeline.results.store.parts import new_part, partition, write_table
from pipeline.results.store.schemas import COLUMNS, TEXT, conformed
from pipeline.results.store.tables import StoredTables

SMALL_BYTES = 1 << 20


class Part(NamedTuple):
    """A Parquet file of a table, for one condition and model."""

    table: str
    levels: tuple[str, ...]
    data: bytes


def add_runs(folder: Folder, parts: Iterable[Part]) -> None:
    """The runs must not be in the folder yet."""
    for part in sorted(parts, key=lambda part: part.table == "runs"):
        folder.write(new_part(partition(part.table, part.levels)), part.data)


def remove_runs(stored: StoredTables, run_ids: Set[str]) -> None:
    """Their added scores stay, and count again once a run is back."""
    if not run_ids:
        return
    stored.refresh()
    unwanted = pa.array(run_ids, TEXT)
    for table in sorted(COLUMNS, key=lambda name: name != "runs"):
        for file in stored.files_with(table, run_ids):
            rows = stored.read(table, file)
            _replace(stored.folder, file.name, rows.filter(pc.invert(pc.is_in(rows["run_id"], unwanted))))
    stored.refresh()


def put_rows(stored: StoredTables, table: str, rows: pa.Table, key: Sequence[str]) -> None:
    """For a table that is not about whole runs. The rows take the place of any with the same key.

    They join a file that held such rows, so that a correction is one write, or else a small one.
    """
    stored.refresh()
    new = _keys(rows, key)
    held = stored.of_each_file(table, lambda file: _keys(stored.read(table, file, key), key), tuple(key))
    touched = [file for file, keys in held.items() if pc.any(pc.is_in(keys, new)).as_py()]
    files = touched or [file for file in held if file.size < SMALL_BYTES][:1]
    for file in files:
        old = conformed(stored.read(table, file), rows.schema)
        kept = old.filter(pc.invert(pc.is_in(_keys(old, key), new)))
        _replace(stored.folder, file.name, pa.concat_tables([kept, rows]) if file == files[-1] else kept)
    if not files:
        write_table(stored.folder, new_part(table), rows)
    stored.refresh()


def _keys(rows: pa.Table, key: Sequence[str]) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(*(rows[column].cast(TEXT) for column in key), "\0")


def _replace(folder: Folder, name: str, rows: pa.Table) -> None:
    if len(rows):
        write_table(folder, name, rows)
    else:
        folder.delete(name)
