"""Puts a folder's committed Parquet files before DuckDB, and keeps up with a running sweep."""

import glob
import json
import time
from collections.abc import Callable, Sequence
from functools import partial

import duckdb
import pyarrow as pa

from pipeline.core.errors import InputError
from pipeline.results.scores.environment import score
from pipeline.results.statistics.definitions import Definition, literal, quoted
from pipeline.results.store import snapshot
from pipeline.results.store.folder import Folder
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.schemas import COLUMNS, LATER, schema
from pipeline.results.store.snapshot import JUDGED, SNAPSHOT, StoredFile, run_id

LARGE = {
    "calls": "One row per reply of a model.",
    "events": "Everything that happened in each run, in order.",
    "effects": "What a run learnt from outside its spec, other than replies.",
}
FURTHER = {"items": "The study's items, in the fixed shuffle that gives each its seed."}
SQL_TYPES = {pa.string(): "VARCHAR", pa.int64(): "BIGINT", pa.float64(): "DOUBLE", pa.bool_(): "BOOLEAN"}

# Taken from the file's name, these columns let a filter on them skip files unopened.
FROM_FILENAME = (
    "* EXCLUDE (filename) REPLACE (parse_filename(filename, true) AS run_id, "
    r"regexp_extract(filename, 'seed=(-?\d+)[^=]*$', 1)::BIGINT AS seed)"
)

ALWAYS_LISTED = 500
SECONDS_PER_FILE = 1 / 2000
RUNS_SCORED_AT_ONCE = 100
FILES_READ_AT_ONCE = 500


def no_rows(columns: pa.Schema) -> str:
    typed = ", ".join(f"NULL::{SQL_TYPES[field.type]} AS {quoted(field.name)}" for field in columns)
    return f"SELECT {typed} WHERE false"


def with_later_columns(table: str, query: str) -> str:
    if table not in LATER:
        return query
    later = pa.schema(field for field in COLUMNS[table] if field.name in LATER[table])
    filled = ", ".join(f"coalesce({name}, {stand_in}) AS {name}" for name, stand_in in LATER[table].items())
    return f"SELECT * REPLACE ({filled}) FROM ({query} UNION ALL BY NAME {no_rows(later)})"


class Sources:
    """`runs` and `metrics` are held in memory and read once. The other tables are views of their files."""

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        folder: Folder,
        manifest: Manifest,
        metrics_sql: str | None,
    ) -> None:
        self._connection, self._folder, self._keys = connection, folder, manifest.columns
        self._metrics_sql = metrics_sql
        self._listed: dict[str, list[StoredFile]] = {}
        self._snapshot: snapshot.Snapshot | None = None
        self._expires = 0.0
        self._loaded: dict[str, Sequence[StoredFile]] = {}

    def definitions(self, further: Sequence[str]) -> list[Definition]:
        def source(name: str, update: Callable[[str], None], about: str = "") -> Definition:
            return Definition(name, about=about, update=partial(update, name))

        stored = partial(self._hold, table="metrics") if self._metrics_sql is None else self._rescore
        return [
            source("_committed", self._commit),
            source("_stored_runs", partial(self._hold, table="runs")),
            source("_stored_metrics", stored),
            source("_judged_metrics", partial(self._hold, table=JUDGED)),
            *(source(name, self._show, about) for name, about in LARGE.items()),
            *(source(name, self._show, FURTHER.get(name, f"The files in {name}/.")) for name in further),
        ]

    def expire(self, now: bool = False) -> None:
        """Forget the listing, if it is old. That of a large folder takes time, so it lasts some seconds."""
        if now or time.monotonic() >= self._expires:
            self._listed.clear()

    def _files(self, table: str) -> list[StoredFile]:
        if not self._listed:
            runs = snapshot.scan(self._folder, "runs")
            self._snapshot = snapshot.current(self._folder, runs)
            self._listed["."] = runs
            self._expires = time.monotonic() + (
                len(runs) * SECONDS_PER_FILE if len(runs) > ALWAYS_LISTED else 0
            )
        if table not in self._listed:
            self._listed[table] = self._list(table, self._listed["."])
        return self._listed[table]

    def _list(self, table: str, runs: list[StoredFile]) -> list[StoredFile]:
        columns, compacted = self._columns(table), self._snapshot
        # Judging adds files without touching a run, so the snapshot does not vouch for its tables.
        if compacted and (not runs or (columns and table != JUDGED)):
            parts = [
                f for f in snapshot.scan(self._folder, SNAPSHOT) if f.name in compacted.files.get(table, ())
            ]
            if len(parts) < len(compacted.files.get(table, ())):
                raise InputError(
                    f"{self._folder}/{SNAPSHOT} lacks a file of {table}. Copy or compact it again."
                )
            if columns or not snapshot.scan(self._folder, table):
                return parts
        if table == "runs":
            return runs
        committed = {run_id(file.name) for file in runs}
        return [f for f in snapshot.scan(self._folder, table) if not columns or run_id(f.name) in committed]

    def _columns(self, table: str) -> pa.Schema | None:
        own = "metrics" if table == JUDGED else table
        return schema(own, self._keys) if own in ("runs", "metrics", *LARGE) else None

    def _query(self, table: str, files: Sequence[StoredFile], handle: str) -> str:
        """A query for the rows of some files. It stays valid until the handle is used again."""
        names, columns = [file.name for file in files], self._columns(table)
        if not names:
            return no_rows(columns or pa.schema([("run_id", pa.string())]))
        per_run = columns is not None and all("/seed=" in name for name in names)
        handle = f"_{handle}_{id(self)}"
        if self._folder.local is None:
            self._connection.register(handle, snapshot.dataset(self._folder, names, columns, per_run))
            return with_later_columns(table, f"FROM {quoted(handle)}")
        root = glob.escape(self._folder.root)
        paths = literal(json.dumps([f"{root}/{glob.escape(name)}" for name in names]))
        self._connection.execute(f"SET VARIABLE {quoted(handle)} = {paths}::JSON::VARCHAR[]")
        read = f"read_parquet(getvariable({literal(handle)}), hive_partitioning = false"
        if per_run and table in LARGE:
            return with_later_columns(table, f"SELECT {FROM_FILENAME} FROM {read}, filename = true)")
        return with_later_columns(
            table, f"FROM {read}, union_by_name = {columns is None or table == JUDGED})"
        )

    def _show(self, name: str) -> None:
        files = self._files(name)
        if self._loaded.get(name) != files:
            self._connection.execute(
                f"CREATE OR REPLACE VIEW {quoted(name)} AS {self._query(name, files, name)}"
            )
            self._loaded[name] = files

    def _commit(self, name: str) -> None:
        files = self._files("runs")
        if self._loaded.get(name) != files:
            ids = literal(json.dumps([run_id(file.name) for file in files]))
            listed = f"SELECT unnest({ids}::JSON::VARCHAR[]) AS run_id"
            query = self._query("runs", files, name) if self._snapshot else listed
            self._connection.execute(f"CREATE OR REPLACE TABLE {name} AS SELECT run_id FROM ({query})")
            self._loaded[name] = files

    def _hold(self, name: str, table: str) -> None:
        files = self._files(table)
        new = self._make_room(name, table, files)
        # DuckDB holds on to tens of kilobytes for each file until its query ends.
        for start in range(0, len(new), FILES_READ_AT_ONCE):
            some = new[start : start + FILES_READ_AT_ONCE]
            self._connection.execute(f"INSERT INTO {name} BY NAME {self._query(table, some, name)}")
        self._loaded[name] = files

    def _make_room(self, name: str, table: str, files: Sequence[StoredFile]) -> list[StoredFile]:
        """The files that a table in memory lacks. It starts again if one that it holds has changed."""
        held = self._loaded.pop(name, None)
        if held is None or not set(held) <= set(files):
            held = []
            self._connection.execute(f"CREATE OR REPLACE TABLE {name} AS {self._query(table, [], name)}")
        known = set(held)
        return [file for file in files if file not in known]

    def _rescore(self, name: str) -> None:
        """Metrics by a changed metrics.sql, in batches of complete runs as a sweep computes them."""
        files, execute = self._files("runs"), self._connection.execute
        if new := self._make_room(name, "metrics", files):
            complete = f"FROM ({self._query('runs', new, name)}) WHERE status = 'complete' ORDER BY run_id"
            runs = self._connection.sql(complete).to_arrow_table()
            columns = ", ".join(map(quoted, schema("metrics", self._keys).names))
            for start in range(0, len(runs), RUNS_SCORED_AT_ONCE):
                batch = runs.slice(start, RUNS_SCORED_AT_ONCE)
                ids = batch["run_id"].to_pylist()
                tables = {table: self._rows(table, ids) for table in ("calls", "events")} | {"runs": batch}
                self._connection.register("_batch", batch)
                self._connection.register("_scored", score(self._metrics_sql or "", tables))
                execute(f"INSERT INTO {name} SELECT {columns} FROM _batch JOIN _scored USING (run_id)")
        self._loaded[name] = files

    def _rows(self, table: str, ids: Sequence[str]) -> pa.Table:
        wanted = set(ids)
        files = [f for f in self._files(table) if self._snapshot or run_id(f.name) in wanted]
        listed = ", ".join(map(literal, ids))
        query = f"FROM ({self._query(table, files, 'rescored')}) WHERE run_id IN ({listed})"
        return self._connection.sql(query).to_arrow_table()
