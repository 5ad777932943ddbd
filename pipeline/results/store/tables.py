"""Finds and reads a folder's stored rows, whichever files they lie in. What was read once is not read again."""

import posixpath
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from functools import lru_cache, partial
from typing import NamedTuple, TypeVar

import pyarrow as pa
from pyarrow import fs

from pipeline.results.store import older
from pipeline.results.store.folder import Folder
from pipeline.results.store.parts import DamagedFile, StoredFile, opened, scan, stretches
from pipeline.results.store.schemas import COLUMNS, completed
from pipeline.results.store.staging import place_of

T = TypeVar("T")

ADDED = "added"
"""The subfolder of scores/ and metrics/ that holds a file for each Python metric, judge and person."""

ALWAYS_LISTED = 500
SECONDS_PER_FILE = 1 / 2000
GROUPS_KEPT = 16
ATTEMPTS = 5


class Stretch(NamedTuple):
    """Rows of one run that follow each other in a row group."""

    file: StoredFile
    group: int
    start: int
    stop: int


class StoredTables:
    """Safe to use from several threads, and while a sweep adds and replaces files."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._lock = threading.RLock()
        self._listed: dict[str, list[StoredFile]] = {}
        self._listed_at = 0.0
        self._damaged: set[StoredFile] = set()
        self._of_files: dict[object, dict[StoredFile, object]] = {}
        self._indexes: dict[str, tuple[list[StoredFile], dict[str, list[Stretch]]]] = {}
        self._group = lru_cache(GROUPS_KEPT)(partial(_read_group, folder))

    def refresh(self, at_once: bool = True) -> None:
        """Lists the files anew. Unless `at_once`, a listing that took long is kept for some seconds."""
        with self._lock:
            files = len(self._listed.get("runs", ()))
            lasts = files * SECONDS_PER_FILE if files > ALWAYS_LISTED else 0
            if at_once or time.monotonic() >= self._listed_at + lasts:
                self._listed = {}

    def files(self, table: str, added: bool = False) -> list[StoredFile]:
        """The table's parts, or with `added` its files in that subfolder."""
        with self._lock:
            if not self._listed:
                # A run is written to `runs` last, so whatever is listed there is in the later listings too.
                self._listed["runs"], self._listed_at = self._list("runs"), time.monotonic()
            if table not in self._listed:
                self._listed[table] = self._list(table)
            if table not in ("scores", "metrics"):
                return [] if added else self._listed[table]
            return [file for file in self._listed[table] if (f"{table}/{ADDED}/" in file.name) == added]

    def further(self) -> list[str]:
        """The subfolders that may hold tables other than a run's own."""
        entries = self.folder.fs.get_file_info(fs.FileSelector(self.folder.root))
        names = {posixpath.basename(e.path.rstrip("/")) for e in entries if e.type == fs.FileType.Directory}
        names |= older.snapshot_tables(self.folder).keys() if older.SNAPSHOT in names else set()
        tables = {name for name in names if name.isidentifier() and name.islower() and name[0] != "_"}
        return sorted(tables - {*COLUMNS, *older.FOLDERS, "env"})

    def damaged(self, *tables: str) -> list[str]:
        """Those of the tables' files that have failed to be read so far."""
        with self._lock:
            return [file.name for table in tables for file in self.files(table) if file in self._damaged]

    def check(self, *tables: str) -> None:
        if damaged := self.damaged(*tables):
            raise DamagedFile(self.folder, damaged[0])

    def of_each_file(
        self, table: str, read: Callable[[StoredFile], T], purpose: object, added: bool = False
    ) -> dict[StoredFile, T]:
        """What `read` makes of each file, remembered under `purpose`. Damaged parts are passed over."""

        def attempt() -> dict[StoredFile, T]:
            known, found = self._of_files.get((table, purpose), {}), {}
            for file in self.files(table, added):
                try:
                    found[file] = known[file] if file in known else read(file)
                except DamagedFile:
                    if added:
                        raise
                    self._damaged.add(file)
            self._of_files[table, purpose] = found
            return found  # type: ignore[return-value]

        return self._retried(attempt)

    def read(self, table: str, file: StoredFile, columns: Sequence[str] | None = None) -> pa.Table:
        with opened(self.folder, file.name, file.size) as parquet:
            rows = parquet.read(columns, use_threads=False)
        return rows if columns else completed(table, rows)

    def whole(self, table: str) -> list[pa.Table]:
        """A small table, in pieces, which stay in memory."""
        pieces = self.of_each_file(table, partial(self.read, table), "whole")
        self.check(table)
        return list(pieces.values())

    def batches(self, table: str) -> Iterator[pa.Table]:
        """The whole table, a file at a time."""
        return (self.read(table, file) for file in self.files(table))

    def runs_in(self, table: str) -> Set[str]:
        return self._index(table).keys()

    def files_with(self, table: str, run_ids: Iterable[str]) -> set[StoredFile]:
        index = self._index(table)
        return {stretch.file for run_id in run_ids for stretch in index.get(run_id, ())}

    def rows(self, table: str, run_ids: Sequence[str]) -> list[pa.Table]:
        """The rows of some runs, in pieces. Runs that are asked for together are read together."""

        def attempt() -> list[pa.Table]:
            index = self._index(table)
            if not all(run_id in index for run_id in run_ids):
                self.check(table)
            wanted = sorted(stretch for run_id in run_ids for stretch in index.get(run_id, ()))
            return [
                self._group(table, file, group).slice(start, stop - start)
                for file, group, start, stop in wanted
            ]

        return self._retried(attempt)

    def piece(self, table: str, run_id: str, start: int) -> pa.Table | None:
        """A run's rows from its row `start` to the end of that row's group. None after its last row."""

        def attempt() -> pa.Table | None:
            index, to_pass = self._index(table), start
            if run_id not in index:
                self.check(table)
            for file, group, first, stop in sorted(index.get(run_id, ())):
                if to_pass < stop - first:
                    return self._group(table, file, group).slice(first + to_pass, stop - first - to_pass)
                to_pass -= stop - first
            return None

        return self._retried(attempt)

    def _list(self, table: str) -> list[StoredFile]:
        return scan(self.folder, place_of(self.folder, table)) or older.snapshot_files(self.folder, table)

    def _index(self, table: str) -> dict[str, list[Stretch]]:
        with self._lock:
            if table not in self._indexes or self._indexes[table][0] is not self._listed.get(table):
                index = defaultdict(list)
                for found in self.of_each_file(table, partial(_stretches, self.folder), "index").values():
                    for run_id, stretch in found:
                        index[run_id].append(stretch)
                self._indexes[table] = self._listed[table], dict(index)
            return self._indexes[table][1]

    def _retried(self, attempt: Callable[[], T]) -> T:
        """A sweep or a compaction may have replaced a file since it was listed."""
        with self._lock:
            for _ in range(ATTEMPTS - 1):
                try:
                    return attempt()
                except FileNotFoundError:
                    self.refresh()
            return attempt()


def _stretches(folder: Folder, file: StoredFile) -> list[tuple[str, Stretch]]:
    with opened(folder, file.name, file.size) as parquet:
        return [
            (run_id, Stretch(file, group, start, stop))
            for group in range(parquet.num_row_groups)
            for run_id, start, stop in stretches(parquet.read_row_group(group, ["run_id"], False)["run_id"])
        ]


def _read_group(folder: Folder, table: str, file: StoredFile, group: int) -> pa.Table:
    with opened(folder, file.name, file.size) as parquet:
        return completed(table, parquet.read_row_group(group, use_threads=False))
