"""A DuckDB connection over one or more folders. Each view is created when a query first needs it."""

import glob
import re
import threading
from collections.abc import Mapping, Sequence
from functools import partial

import duckdb
import polars as pl

from pipeline.core.errors import InputError, suggest
from pipeline.results.reader import pooling, unions
from pipeline.results.reader.contents import FolderContents
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.reader.frames import as_frame, lent
from pipeline.results.reader.sources import Sources
from pipeline.results.scores import graders
from pipeline.results.statistics.definitions import Definition, SqlSchema, connect, literal, shipped
from pipeline.results.store.code_folders import is_own
from pipeline.results.store.schemas import COLUMNS

Parameters = Sequence[object] | Mapping[str, object] | None

_ASKS_FOR_CATALOG = re.compile(
    r"\b(information_schema|sqlite_master|duckdb_(views|tables|columns|functions)|show\s+(all|tables))\b",
    re.IGNORECASE,
)


class Database:
    """With several folders, each is analysed alone and rows gain a `source`, unless `pool` makes them one study.

    A folder may be a stranger's, so without `trust` its own SQL can touch no file outside it.
    `look` fixes the look of a study with early stopping, whichever one its sweep has reached.
    """

    def __init__(
        self,
        readers: Sequence[Reader],
        trust: bool = False,
        pool: bool = False,
        look: Definition | None = None,
    ) -> None:
        self.readers, self._trust, self._pool, self._look = readers, trust, pool, look
        self._lock, self._confined = threading.RLock(), False
        self._library: SqlSchema | None = None
        self._each = [reader.contents for reader in readers]
        unions.check_distinct(self._each)
        self.contents = self._analysed(self._each)
        """Of the first folder, or of all together if they are pooled, as of the latest query."""
        (pooling.warn_of_differences if pool else unions.warn_of_overlap)(self._each)

    def sql(self, query: str, params: Parameters = None, **frames: object) -> pl.DataFrame:
        with self._lock:
            try:
                try:
                    return self._execute(query, params, frames)
                except (duckdb.IOException, FileNotFoundError):
                    # A sweep or a compaction may have replaced a file since it was listed.
                    self.refresh()
                    return self._execute(query, params, frames)
            except duckdb.Error as error:
                raise InputError(self._explained(error)) from error

    def tables(self) -> dict[str, str]:
        """Each table with what it is about, the stored ones first. A subfolder without Parquet files is none."""
        with self._lock:
            library = self._open()
        further = {name for contents in self._each for name in contents.further}
        empty = {name for name in further if not any(reader.tables.files(name) for reader in self.readers)}
        ordered = dict.fromkeys([*COLUMNS, "estimates", "contrasts", *library.tables])
        return {name: library.definitions[name].about for name in ordered if name not in empty}

    def guard_against(self, name: str, contents: FolderContents | None = None) -> None:
        """Comes before any SQL from the file of that name in env/. DuckDB cannot undo it for later queries."""
        contents = contents or self._each[0]
        with self._lock:
            if not (self._trust or self._confined or is_own(contents.folder, contents.manifest, name)):
                self._confined = True
                if self._library:
                    self._confine(self._library.connection)

    def refresh(self, at_once: bool = True) -> None:
        with self._lock:
            for reader in self.readers:
                reader.refresh(at_once)
            each = [reader.contents for reader in self.readers]
            if each != self._each:
                self.close()
                self.contents, self._each = self._analysed(each), each

    def close(self) -> None:
        with self._lock:
            if self._library:
                self._library.connection.close()
            self._library = None

    def _analysed(self, each: Sequence[FolderContents]) -> FolderContents:
        return pooling.pooled(each) if self._pool else each[0]

    def _execute(self, query: str, params: Parameters, frames: Mapping[str, object]) -> pl.DataFrame:
        if _ASKS_FOR_CATALOG.search(query):
            names = self.tables()
            self._open().provide(names)
        library = self._open()
        if not library.connection.extract_statements(query):
            raise InputError("The query is empty. Try: SELECT * FROM contrasts")
        with lent(library, frames):
            rows = library.query(query, params)
            return pl.DataFrame() if rows is None else as_frame(rows)

    def _open(self) -> SqlSchema:
        self.refresh(at_once=False)
        if self._library is None:
            connection = connect()
            if self._confined:
                self._confine(connection)
            self._library = self._load(connection)
        return self._library

    def _load(self, connection: duckdb.DuckDBPyConnection) -> SqlSchema:
        stored, registered = (
            [Sources(connection, reader).definitions() for reader in self.readers],
            set[str](),
        )

        def analysis(contents: FolderContents, tables: Sequence[Definition], name: str = "main") -> SqlSchema:
            functions = graders.on_demand(connection, registered, contents.views_sql)
            definitions = contents.definitions([*tables, *functions], self._look)
            return SqlSchema(
                connection, definitions, name, partial(self.guard_against, "views.sql", contents)
            )

        if len(stored) == 1:
            return analysis(self.contents, stored[0])
        if self._pool:
            parts = [SqlSchema(connection, tables, f"folder_{i}") for i, tables in enumerate(stored, 1)]
            return analysis(self.contents, unions.as_one(parts))
        each = [analysis(one, stored[i], f"folder_{i + 1}") for i, one in enumerate(self._each)]
        return SqlSchema(connection, [*shipped("distributions"), *unions.side_by_side(self._each, each)])

    def _confine(self, connection: duckdb.DuckDBPyConnection) -> None:
        roots = {form(s.folder.root) for s in self._each if s.folder.local for form in (str, glob.escape)}
        connection.execute(f"SET allowed_directories = [{', '.join(map(literal, roots))}]")
        connection.execute("SET enable_external_access = false")

    def _explained(self, error: duckdb.Error) -> str:
        """DuckDB would suggest names among the few views that exist so far."""
        missing = re.search(r"Table with name (\S+) does not exist", str(error))
        if missing and self._library:
            return f"There is no table '{missing[1]}'. {suggest(missing[1], self.tables())}"
        if self._confined and isinstance(error, duckdb.PermissionException):
            return (
                f"{error}\nThe folder's own SQL is in use, so no file outside the folder can be touched. "
                "If you have read env/views.sql and env/report.yaml, add --trust."
            )
        if re.search(r"magic bytes|too small to be a Parquet", str(error)):
            return f"{error}\nThe file is damaged. `matchrep resume` rebuilds a run's files from the journal."
        return str(error)
