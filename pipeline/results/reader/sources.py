"""Puts one folder's rows before DuckDB, and keeps up with a running sweep."""

import glob
import json
from collections.abc import Callable
from functools import partial

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.results.reader.folder_reader import Reader
from pipeline.results.statistics.definitions import Definition, literal, no_rows, quoted, view
from pipeline.results.store.schemas import COLUMNS, LARGE, LATER, schema

FURTHER = {"items": "The study's items, in the fixed shuffle that gives each its seed."}
COMMITTED = view("_committed", "SELECT run_id FROM _stored_runs")
OF_COMMITTED = "WHERE run_id IN (SELECT run_id FROM _committed)"
"""A sweep writes a run to `runs` last, and until then its other rows do not count."""


class Sources:
    """Runs and scores are held in memory. The other tables are views of their files."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, reader: Reader) -> None:
        self._connection, self._reader = connection, reader
        self._loaded: dict[str, object] = {}

    def definitions(self) -> list[Definition]:
        reader = self._reader

        def held(name: str, read: Callable[[], pa.Table]) -> Definition:
            return Definition(name, update=partial(self._hold, name, read))

        def shown(name: str, about: str, *uses: str) -> Definition:
            return Definition(name, mentions=frozenset(uses), about=about, update=partial(self._show, name))

        return [
            held("_stored_runs", reader.runs),
            COMMITTED,
            held("_stored_metrics", reader.metrics),
            held("_stored_scores", reader.scores),
            *(shown(name, about, "_committed") for name, about in LARGE.items()),
            *(shown(name, FURTHER.get(name, f"The files in {name}/.")) for name in reader.contents.further),
        ]

    def _hold(self, name: str, read: Callable[[], pa.Table]) -> None:
        rows = read()
        self._reader.tables.check("runs", "scores", "metrics")
        if self._loaded.get(name) is not rows:
            self._connection.register("_arriving", rows)
            self._connection.execute(f"CREATE OR REPLACE TABLE {name} AS FROM _arriving")
            self._connection.unregister("_arriving")
            self._loaded[name] = rows
            pa.default_memory_pool().release_unused()  # Reading took several times their size, and DuckDB needs it.

    def _show(self, name: str) -> None:
        files = self._reader.tables.files(name)
        if self._loaded.get(name) != files:
            query = self._query(name, [file.name for file in files])
            self._connection.execute(f"CREATE OR REPLACE VIEW {quoted(name)} AS {query}")
            self._loaded[name] = files

    def _query(self, table: str, names: list[str]) -> str:
        folder, handle = self._reader.folder, f"_{table}_{id(self)}"
        columns = schema(table, self._reader.manifest.columns) if table in LARGE else None
        if not names:
            return no_rows(columns or pa.schema([("run_id", pa.string())]))
        if folder.local:
            paths = literal(json.dumps([glob.escape(folder.path(name)) for name in names]))
            self._connection.execute(f"SET VARIABLE {quoted(handle)} = {paths}::JSON::VARCHAR[]")
            options = f"hive_partitioning = false, union_by_name = {columns is None}"
            query = f"FROM read_parquet(getvariable({literal(handle)}), {options})"
        else:
            self._connection.register(handle, self._dataset([*map(folder.path, names)], columns))
            query = f"FROM {quoted(handle)}"
        if table not in LARGE:
            return query
        query = f"{query} {OF_COMMITTED}"
        return _with_later_columns(table, query) if self._reader.manifest.format_version < 3 else query

    def _dataset(self, paths: list[str], columns: pa.Schema | None) -> object:
        """DuckDB reads S3 only through an extension that it would have to download."""
        import pyarrow.dataset as ds

        filesystem = self._reader.folder.fs
        if columns is None:
            found = [pq.read_schema(path, filesystem=filesystem) for path in paths]
            columns = pa.unify_schemas(found, promote_options="permissive")
        return ds.FileSystemDataset.from_paths(paths, columns, ds.ParquetFileFormat(), filesystem)


def _with_later_columns(table: str, query: str) -> str:
    if table not in LATER:
        return query
    later = pa.schema(field for field in COLUMNS[table] if field.name in LATER[table])
    filled = ", ".join(f"coalesce({name}, {stand_in}) AS {name}" for name, stand_in in LATER[table].items())
    return f"SELECT * REPLACE ({filled}) FROM ({query} UNION ALL BY NAME {no_rows(later)})"
