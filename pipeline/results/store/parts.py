"""The Parquet files of a table. Each is written whole, and holds the rows of many runs."""

import itertools
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import fs

from pipeline.core.errors import InputError
from pipeline.results.store.folder import Folder

PARTITION = ("condition", "model")
GROUP_BYTES = 4 << 20
"""Reading one run decodes its whole row group."""

PART_BYTES, HELD_BYTES = 128 << 20, 256 << 20


class StoredFile(NamedTuple):
    name: str
    size: int
    modified: int


class DamagedFile(InputError):
    def __init__(self, folder: Folder, name: str) -> None:
        super().__init__(
            f"{folder}/{name} is damaged. Restore it, or delete it and repeat the command that wrote it. "
            "`matchrep resume` rebuilds a run's files from the journal."
        )


def scan(folder: Folder, under: str) -> list[StoredFile]:
    """The Parquet files at any depth. Hidden ones are an operating system's litter."""
    selector = fs.FileSelector(folder.path(under), recursive=True, allow_not_found=True)
    start = len(folder.root) + 1
    return sorted(
        StoredFile(path[start:], info.size, info.mtime_ns or 0)
        for info in folder.fs.get_file_info(selector)
        if (path := info.path).endswith(".parquet") and info.is_file and info.base_name[0] != "."
    )


@contextmanager
def opened(folder: Folder, name: str, size: int | None = None) -> Iterator[pq.ParquetFile]:
    """Raises FileNotFoundError also if the file no longer has the size with which it was listed."""
    with folder.fs.open_input_file(folder.path(name)) as source:
        if size not in (None, source.size()):
            raise FileNotFoundError(f"{folder}/{name} was replaced while it was being read.")
        try:
            yield pq.ParquetFile(source, pre_buffer=folder.local is None)
        except (pa.ArrowException, OSError) as error:
            # A failed request to S3 says nothing about the file, which must not be deleted for it.
            if getattr(error, "errno", None) or "AWS Error" in str(error):
                raise
            raise DamagedFile(folder, name) from error


def read_table(folder: Folder, name: str) -> pa.Table | None:
    try:
        with opened(folder, name) as file:
            return file.read(use_threads=False)
    except FileNotFoundError:
        return None


def write_table(folder: Folder, name: str, table: pa.Table, note: str | None = None) -> None:
    folder.write(name, encoded([table], table.schema, note))


def encoded(tables: Iterable[pa.Table], columns: pa.Schema, note: str | None = None) -> bytes:
    """One file of all their rows. `note` goes into its footer, so that it changes together with them."""
    buffer = pa.BufferOutputStream()
    # Statistics of long texts would take more room than the texts of a short run.
    indexed = [column for column in columns.names if column in ("run_id", "seed", "kind")]
    with pq.ParquetWriter(
        buffer, columns, compression="zstd", write_statistics=indexed, store_schema=False
    ) as writer:
        for table in tables:
            writer.write_table(table, row_group_size=max(len(table) * GROUP_BYTES // max(table.nbytes, 1), 1))
        if note is not None:
            writer.add_key_value_metadata({"matchrep": note})
    return bytes(buffer.getvalue().to_pybytes())


def note_of(folder: Folder, file: StoredFile) -> bytes:
    with opened(folder, file.name, file.size) as parquet:
        return bytes((parquet.metadata.metadata or {}).get(b"matchrep", b""))


def partition(under: str, levels: Iterable[str]) -> str:
    """The folder for the rows of one condition and model."""
    return "/".join(
        [under, *(f"{key}={quote(level, safe='')}" for key, level in zip(PARTITION, levels, strict=True))]
    )


def new_part(under: str) -> str:
    return f"{under}/part-{uuid.uuid4().hex[:16]}.parquet"


class PartWriter:
    """Gathers rows into as few files as memory allows. The rows of one `add` are never split between files."""

    def __init__(self, folder: Folder, under: str, partitioned: bool = True) -> None:
        self._folder, self._under, self._partitioned = folder, under, partitioned
        self._held = defaultdict[str, list[pa.Table]](list)
        self._bytes = defaultdict[str, int](int)

    def add(self, rows: pa.Table) -> None:
        for place, some in self._split(rows):
            self._held[place].append(some)
            self._bytes[place] += some.nbytes
            if self._bytes[place] >= PART_BYTES:
                self._write(place)
        while sum(self._bytes.values()) > HELD_BYTES:
            self._write(max(self._bytes, key=self._bytes.__getitem__))

    def close(self) -> None:
        for place in list(self._held):
            self._write(place)

    def _split(self, rows: pa.Table) -> Iterator[tuple[str, pa.Table]]:
        if not self._partitioned:
            yield self._under, rows
            return
        rows = rows.sort_by([(column, "ascending") for column in PARTITION])
        cells = pc.binary_join_element_wise(*(rows[column] for column in PARTITION), "\0")
        for _, start, stop in stretches(cells):
            levels = (rows[column][start].as_py() for column in PARTITION)
            yield partition(self._under, levels), rows.slice(start, stop - start)

    def _write(self, place: str) -> None:
        del self._bytes[place]
        rows = pa.concat_tables(self._held.pop(place), promote_options="permissive")
        write_table(self._folder, new_part(place), rows)


def stretches(column: pa.ChunkedArray) -> Iterator[tuple[str, int, int]]:
    """Each stretch of equal values, with its first row and the row after its last."""
    runs = pc.run_end_encode(column.combine_chunks())
    bounds = itertools.pairwise([0, *runs.run_ends.to_pylist()])
    return ((value, *bound) for value, bound in zip(runs.values.to_pylist(), bounds, strict=True))


def among(rows: pa.Table, run_ids: pa.Array | pa.ChunkedArray) -> pa.Table:
    return rows.filter(pc.is_in(rows["run_id"], run_ids))
