"""One or more results folders, open for SQL."""

import glob
import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Self

import duckdb
import polars as pl

from pipeline.core.errors import InputError, suggest
from pipeline.results.reader import notebook, pooling, unions
from pipeline.results.reader.contents import FolderContents
from pipeline.results.reader.sources import Sources
from pipeline.results.reader.stored_run import StoredRun, Transcript, stored_runs
from pipeline.results.scores import graders
from pipeline.results.scores import python as added_metrics
from pipeline.results.scores.python import MetricFunction
from pipeline.results.statistics import amendments
from pipeline.results.statistics.columns import IN_ONE_VIEW, MEANINGS, WITH_ITEMS
from pipeline.results.statistics.definitions import (
    INFERENCE,
    LATER_VIEWS,
    Definition,
    SqlSchema,
    connect,
    literal,
    quoted,
    shipped,
)
from pipeline.results.store import snapshot
from pipeline.results.store.amendments import AddedMetric
from pipeline.results.store.code_folders import is_own
from pipeline.results.store.folder import Folder
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.schemas import COLUMNS, schema

Parameters = Sequence[object] | Mapping[str, object] | None

_ASKS_FOR_CATALOG = re.compile(
    r"\b(information_schema|sqlite_master|duckdb_(views|tables|columns|functions)|show\s+(all|tables))\b",
    re.IGNORECASE,
)
_NOT_IN_POLARS = re.compile(r"\b(INTERVAL|UNION|BIT|BIGNUM|VARIANT)\b")


class Results:
    """With several folders, each is analysed alone and rows gain a `source`, unless `pool` makes them one study.

    Nothing is written, except by adding or removing a metric.
    A `metrics_sql` that differs from the one that scored a folder is applied to its events instead.
    A folder may be a stranger's, so without `trust` its own SQL can touch no file outside it.
    """

    def __init__(
        self,
        *outs: str | os.PathLike[str],
        metrics_sql: str | None = None,
        trust: bool = False,
        pool: bool = False,
    ) -> None:
        if not outs:
            raise InputError("Name at least one results folder.")
        if pool and len(outs) == 1:
            raise InputError("Pooling takes two folders or more. Name another with --with OTHER.")
        self.exit_status, self._pool = 0, pool
        self._metrics_sql, self._trust, self._confined = metrics_sql, trust, False
        self._lock = threading.RLock()
        self._studies = [FolderContents.read(Folder(out)) for out in outs]
        self._registered: set[str] = set()
        self._sources: list[Sources] = []
        self._library: SqlSchema | None = None
        unions.check_distinct(self._studies)
        self._study = self._analysed(self._studies)
        (pooling.warn_of_differences if pool else unions.warn_of_overlap)(self._studies)

    @property
    def folder(self) -> Folder:
        return self._studies[0].folder

    @property
    def manifest(self) -> Manifest:
        return self._study.manifest

    @property
    def amendments(self) -> list[str]:
        """Sentences for a methods section, on what was pooled, excluded or added after the runs."""
        if len(self._studies) > 1 and not self._pool:
            return [f"In {each.folder}: {text}" for each in self._each() for text in each.amendments]
        return [
            *[pooling.about_pool(len(self._studies))] * self._pool,
            *amendments.about_exclusions(self._study.exclusions, self.manifest.unit),
            *amendments.about_added(self._study.added),
        ]

    def sql(self, query: str, params: Parameters = None, **frames: object) -> pl.DataFrame:
        """The query's rows, over the runs that are committed now.

        Each further keyword names a Polars, pandas or Arrow table of your own, for this query.
        """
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

    def tables(self) -> pl.DataFrame:
        """Every table and view with its columns, their types and their meanings."""
        rows = []
        with self._lock:
            library = self._open()
            for name in self._tables(library):
                about, stored = library.definitions[name].about, self._stored_meanings(name)
                for column, kind, *_ in self.sql(f"DESCRIBE {quoted(name)}").rows():
                    meaning = IN_ONE_VIEW.get((name, column)) or stored.get(column, "")
                    rows.append((name, about, column, kind, meaning))
        return pl.DataFrame(rows, schema=["table", "about", "column", "type", "meaning"], orient="row")

    def run(self, run_id: str) -> StoredRun:
        """The run that has this ID, or the only one whose ID begins so."""
        found = {
            run.run_id: run
            for each in self._each()
            for run in stored_runs(
                each.sql, each.manifest, each.sql("FROM runs WHERE starts_with(run_id, ?) LIMIT 2", [run_id])
            )
        }
        if len(found) != 1:
            raise InputError(
                f"{'Several runs have' if found else 'No run has'} an ID that begins with {run_id!r}. "
                "The IDs are in runs.run_id."
            )
        return found.popitem()[1]

    def transcript(self, run_id: str) -> Transcript:
        """A run's events as text."""
        return self.run(run_id).transcript

    def add_metric(
        self, name: str, function: Callable[[StoredRun], object], description: str | None = None
    ) -> None:
        """Stores a function's value for each complete run: a number, a bool or None. Every view then has it."""
        self.add_metrics([MetricFunction(name, function, description)])

    def add_metrics(self, functions: Sequence[MetricFunction]) -> list[AddedMetric]:
        """Reads the runs once for all of them, and stores nothing unless all succeed."""
        computed = [
            (study.folder, _computed(functions, each, self._as_scored(study)))
            for each, study in zip(self._each(), self._studies, strict=True)
        ]
        for folder, added in computed:
            added_metrics.store(folder, added)
        self._reread()
        return [one for _, added in computed for one in added]

    def remove_metric(self, *names: str) -> None:
        added_metrics.remove([study.folder for study in self._studies], names)
        self._reread()

    def guard_against(self, name: str, study: FolderContents | None = None) -> None:
        """Comes before any SQL from the file of that name in env/. DuckDB cannot undo it for later queries."""
        study = study or self._studies[0]
        with self._lock:
            if not (self._trust or self._confined or is_own(study.folder, study.manifest, name)):
                self._confined = True
                if self._library:
                    self._confine(self._library.connection)

    def refresh(self) -> None:
        """Look for new runs at the next query. A folder of many runs is otherwise listed every few seconds."""
        with self._lock:
            for sources in self._sources:
                sources.expire(now=True)

    def close(self) -> None:
        with self._lock:
            if self._library:
                self._library.connection.close()
            self._library, self._sources = None, []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Results({', '.join(repr(study.folder.out) for study in self._studies)}{', pool=True' * self._pool})"

    def _repr_html_(self) -> str:
        return notebook.as_html(self)

    def _each(self) -> list["Results"]:
        """The results of each folder alone."""
        if len(self._studies) == 1:
            return [self]
        return [
            Results(study.folder.out, metrics_sql=self._rescoring(study), trust=self._trust)
            for study in self._studies
        ]

    def _execute(self, query: str, params: Parameters, frames: Mapping[str, object]) -> pl.DataFrame:
        library = self._open()
        if not library.connection.extract_statements(query):
            raise InputError("The query is empty. Try: SELECT * FROM contrasts")
        if _ASKS_FOR_CATALOG.search(query):
            library.provide(self._tables(library))
        with _lent(library, frames):
            rows = library.query(query, params)
            return pl.DataFrame() if rows is None else _frame(rows)

    def _reread(self) -> None:
        with self._lock:
            studies = [FolderContents.read(study.folder) for study in self._studies]
            if studies != self._studies:
                self.close()
                self._study, self._studies = self._analysed(studies), studies

    def _analysed(self, studies: Sequence[FolderContents]) -> FolderContents:
        scored = [self._as_scored(study) for study in studies]
        return pooling.pooled(scored) if self._pool else scored[0]

    def _rescoring(self, study: FolderContents) -> str | None:
        changed = (
            study.manifest.env == self._studies[0].manifest.env and self._metrics_sql != study.metrics_sql
        )
        return self._metrics_sql if changed else None

    def _as_scored(self, study: FolderContents) -> FolderContents:
        return replace(study, metrics_sql=self._rescoring(study) or study.metrics_sql)

    def _open(self) -> SqlSchema:
        self._reread()
        for sources in self._sources:
            sources.expire()
        if self._library is None:
            connection, self._registered = connect(), set()
            if self._confined:
                self._confine(connection)
            self._library = self._load(connection)
        return self._library

    def _load(self, connection: duckdb.DuckDBPyConnection) -> SqlSchema:
        stored = []
        for study in self._studies:
            self._sources.append(Sources(connection, study.folder, study.manifest, self._rescoring(study)))
            stored.append(self._sources[-1].definitions(study.further))

        def analysis(study: FolderContents, tables: Sequence[Definition], name: str = "main") -> SqlSchema:
            functions = graders.on_demand(connection, self._registered, study.views_sql)
            definitions = study.definitions([*tables, *functions])
            return SqlSchema(connection, definitions, name, partial(self.guard_against, "views.sql", study))

        if len(stored) == 1:
            return analysis(self._study, stored[0])
        if self._pool:
            parts = [SqlSchema(connection, tables, f"folder_{i}") for i, tables in enumerate(stored, 1)]
            return analysis(self._study, unions.as_one(parts))
        each = [
            analysis(self._as_scored(s), stored[i], f"folder_{i + 1}") for i, s in enumerate(self._studies)
        ]
        return SqlSchema(connection, [*shipped("distributions"), *unions.side_by_side(self._studies, each)])

    def _confine(self, connection: duckdb.DuckDBPyConnection) -> None:
        roots = {form(s.folder.root) for s in self._studies if s.folder.local for form in (str, glob.escape)}
        connection.execute(f"SET allowed_directories = [{', '.join(map(literal, roots))}]")
        connection.execute("SET enable_external_access = false")

    def _tables(self, library: SqlSchema) -> list[str]:
        """The contract's tables first. A subfolder without Parquet files, such as figures/, is none."""
        folders = {name for study in self._studies for name in study.further}
        filled = {
            name
            for study in self._studies
            for name in study.further
            if snapshot.scan(study.folder, name) or name not in snapshot.further_tables(study.folder)
        }
        ordered = dict.fromkeys([*COLUMNS, "estimates", "contrasts", *library.tables])
        return [name for name in ordered if name not in folders - filled]

    def _stored_meanings(self, table: str) -> dict[str, str]:
        own = table if table in COLUMNS else "metrics"
        fields = [field for study in self._studies for field in schema(own, study.manifest.columns)]
        stored = {field.name: field.metadata[b"meaning"].decode() for field in fields}
        if table in COLUMNS:
            return MEANINGS | stored
        ours = any(
            d.name == table for d in shipped("tables", "fixed", *INFERENCE, *LATER_VIEWS, "items", "warnings")
        )
        stored = (WITH_ITEMS if any(study.manifest.items for study in self._studies) else {}) | stored
        return (
            stored | MEANINGS if ours else {k: v for k, v in stored.items() if k not in ("metric", "value")}
        )

    def _explained(self, error: duckdb.Error) -> str:
        """DuckDB would suggest names among the few views that exist so far."""
        missing = re.search(r"Table with name (\S+) does not exist", str(error))
        if missing and self._library:
            return f"There is no table '{missing[1]}'. {suggest(missing[1], self._tables(self._library))}"
        if self._confined and isinstance(error, duckdb.PermissionException):
            return (
                f"{error}\nThe folder's own SQL is in use, so no file outside the folder can be touched. "
                "If you have read env/views.sql and env/report.yaml, add --trust."
            )
        if re.search(r"magic bytes|too small to be a Parquet", str(error)):
            return f"{error}\nThe file is damaged. `matchrep resume` rebuilds a run's files from the journal."
        return str(error)


@contextmanager
def _lent(library: SqlSchema, frames: Mapping[str, object]) -> Iterator[None]:
    for name, frame in frames.items():
        # It would take the place of that table in every view.
        if name.lower() in library.definitions or name.startswith("_"):
            raise InputError(
                f"The name '{name}' is taken by the results' own tables. Give your frame another."
            )
        if not hasattr(frame, "__arrow_c_stream__"):
            raise InputError(
                f"{name} is a {type(frame).__name__}, and no Polars, pandas or Arrow table. "
                f"For a value, write ${name} in the query and give params={{'{name}': ...}}."
            )
    try:
        for name, frame in frames.items():
            library.connection.register(name, frame)
        yield
    finally:
        for name in frames:
            library.connection.unregister(name)


def _frame(rows: duckdb.DuckDBPyRelation) -> pl.DataFrame:
    """Types that Polars lacks become text. Sums of integers, which arrive as decimals, become integers."""
    foreign = [_NOT_IN_POLARS.search(str(kind)) for kind in rows.types]
    if any(foreign):
        columns = (
            f"#{place}{'::VARCHAR' if as_text else ''} AS {quoted(name)}"
            for place, (name, as_text) in enumerate(zip(rows.columns, foreign, strict=True), 1)
        )
        rows = rows.select(", ".join(columns))
    frame: pl.DataFrame = rows.pl()
    return frame.with_columns(
        narrow
        for column in frame
        if column.dtype == pl.Decimal(38, 0)
        and (narrow := column.cast(pl.Int64, strict=False)).null_count() == column.null_count()
    )


def _computed(
    functions: Sequence[MetricFunction], results: Results, study: FolderContents
) -> list[AddedMetric]:
    results.refresh()
    complete = results.sql("FROM runs WHERE status = 'complete'")
    if complete.is_empty():
        raise InputError(f"{study.folder} has no complete run to score. Continue it with `matchrep resume`.")
    stored = results.sql("SELECT metric FROM _stored_metrics UNION SELECT metric FROM _judged_metrics")
    taken = [*stored["metric"], *(metric.name for metric in (*study.manifest.metrics, *study.judged))]
    runs = stored_runs(results.sql, study.manifest, complete)
    return added_metrics.compute(functions, runs, taken, study.metrics_sql)
