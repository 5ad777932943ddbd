"""One folder's runs and scores as they stand today. Queries, pages, judges and replays all read through this."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.records import Event
from pipeline.core.spec import RunSpec
from pipeline.results.reader.contents import FolderContents
from pipeline.results.scores.environment import score, todays_scoring
from pipeline.results.scores.older import read_older
from pipeline.results.scores.stored_run import StoredRun
from pipeline.results.scores.table import (
    ENVIRONMENT,
    SCORES,
    AddedScores,
    Scorer,
    as_stored,
    means,
    read_added,
    signed,
)
from pipeline.results.scores.versions import version_of, why_outdated
from pipeline.results.statistics.amendments import AddedMetric, about_exclusions
from pipeline.results.store.exclusions import read_exclusions
from pipeline.results.store.findings import Findings
from pipeline.results.store.folder import MANIFEST, Folder
from pipeline.results.store.inputs import Inputs
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.parts import StoredFile, among
from pipeline.results.store.rows import keys_of
from pipeline.results.store.schemas import COLUMNS, LARGE, conformed, schema
from pipeline.results.store.source import METRICS_SQL, VIEWS_SQL
from pipeline.results.store.tables import StoredTables

T = TypeVar("T")

SCORED_AT_ONCE = 5000
"""Runs and their replies, counted together."""


class Reader:
    """What it gives stays the same object until the folder changes and `refresh` is called.

    If the environment's metrics.sql has changed since the runs were scored, they are scored anew in memory.
    `scoring` names the SQL to go by instead. Nothing is ever written.
    """

    def __init__(self, folder: Folder, scoring: str | None = None) -> None:
        self.folder, self.tables, self.inputs = folder, StoredTables(folder), Inputs(folder)
        self._scoring, self._lock = scoring, threading.RLock()
        self._made: dict[str, tuple[object, Any]] = {}
        self._refreshes = 0

    @classmethod
    def as_stored(cls, folder: Folder) -> "Reader":
        """With the scores that are in its files, whatever metrics.sql says today."""
        return cls(folder, folder.read_text(METRICS_SQL) or "")

    def refresh(self, at_once: bool = True) -> None:
        with self._lock:
            self.tables.refresh(at_once)
            self._refreshes += 1

    @property
    def manifest(self) -> Manifest:
        stored = self._once("manifest.json", self._refreshes, lambda: self.folder.read(MANIFEST))
        return self._once("manifest", stored, self.folder.manifest)

    @property
    def contents(self) -> FolderContents:
        return self._once("contents", self._refreshes, self._read_contents)

    @property
    def scoring(self) -> str | None:
        """The SQL behind the environment's scores."""
        return self._sqls()[0]

    @property
    def rescored(self) -> bool:
        """Whether that is no longer the SQL by which the stored scores were made."""
        today, stored = self._sqls()
        return bool(today) and today != stored

    def runs(self) -> pa.Table:
        """A row for each run that has ended."""
        columns = schema("runs", self.manifest.columns)

        def read(file: StoredFile) -> pa.Table:
            return conformed(self.tables.read("runs", file), columns)

        parts = self.tables.of_each_file("runs", read, self.manifest.columns)
        return self._once("runs", (columns, [*parts]), lambda: _joined([*parts.values()], columns))

    def complete(self) -> pa.Table:
        runs = self.runs()
        return self._once("complete", _Same(runs), lambda: runs.filter(pc.equal(runs["status"], "complete")))

    def complete_specs(self) -> list[RunSpec]:
        complete = set(self.complete()["run_id"].to_pylist())
        return [spec for spec in self.manifest.specs() if spec.run_id in complete]

    def keys(self, specs: Sequence[RunSpec]) -> pa.Table:
        """The key columns of some planned runs, whether they have ended or not."""
        levels = {planned.cell.id: planned.levels for planned in self.manifest.cells}
        return keys_of(
            [*map(self.inputs.with_item, specs)], levels, self.manifest.columns, self.manifest.wordings
        )

    def rows(self, table: str, *run_ids: str) -> pa.Table:
        """Some runs' rows of one of the stored tables."""
        if table not in LARGE:
            return self._held_rows(table, pa.array(run_ids, pa.string()))
        pieces, columns = self.tables.rows(table, run_ids), schema(table, self.manifest.columns)
        if len(pieces) == 1 and pieces[0].column_names == columns.names:
            return pieces[0]
        return conformed(pa.concat_tables(pieces or [columns.empty_table()]), columns)

    def pieces(self, table: str, run_id: str, start: int = 0) -> Iterator[pa.Table]:
        """A run's rows of a large table, from its row `start` on, a few megabytes at a time and without the keys."""
        names = [field.name for field in COLUMNS[table]]
        while piece := self.tables.piece(table, run_id, start):
            yield piece.select(names)
            start += len(piece)

    def events(self, run_id: str, kind: str | None = None) -> list[Event]:
        rows = self.rows("events", run_id).select([field.name for field in COLUMNS["events"]])
        return [Event(**row) for row in (rows.filter(pc.field("kind") == kind) if kind else rows).to_pylist()]

    def scores(self) -> pa.Table:
        """Every score of the complete runs. An added metric gives way if the environment has taken its name."""
        own, added, complete = self.environment_scores(), self.added_scores(), self.complete()

        def join() -> pa.Table:
            others = _joined([one.rows for one in added], SCORES)
            others = others.filter(pc.invert(pc.is_in(others["metric"], own["metric"].unique())))
            return among(pa.concat_tables([own, others]), complete["run_id"])

        return self._once("scores", (_Same(own), [one.scorer for one in added], _Same(complete)), join)

    def metrics(self) -> pa.Table:
        scores = self.scores()
        return self._once("metrics", _Same(scores), lambda: means(scores))

    def environment_scores(self) -> pa.Table:
        sql = self.scoring
        if self.rescored:
            return self._rescore()
        if self.manifest.format_version < 3:
            parts = self.tables.of_each_file("metrics", self._read_older_part, sql)
        else:
            parts = self.tables.of_each_file("scores", self._read_part, "own")
        return self._once("own", (sql, [*parts]), lambda: _joined([*parts.values()], SCORES))

    def scored(self, runs: pa.Table) -> Iterator[pa.Table]:
        """Scores complete runs from their events, some at a time."""
        start = size = 0
        for stop, calls in enumerate(runs["calls"].to_pylist(), 1):
            size += 1 + calls
            if size >= SCORED_AT_ONCE or stop == len(runs):
                some = runs.slice(start, stop - start)
                tables = {name: self.rows(name, *some["run_id"].to_pylist()) for name in ("calls", "events")}
                yield score(self.scoring or "", tables | {"runs": some})
                start, size = stop, 0

    def added_scores(self) -> list[AddedScores]:
        """Those of Python functions, judges and people."""
        read = read_older if self.manifest.format_version < 3 else read_added
        return self._once("added", self._refreshes, lambda: read(self.tables))

    def has_users_scores(self) -> bool:
        """Before format 3, a user may have put a table of their own into scores/."""
        files = self.tables.files("scores") if self.manifest.format_version < 3 else []
        return bool(files) and "scorer" not in self.tables.read("scores", files[0]).column_names

    def stored_runs(self, runs: pa.Table) -> Iterator[StoredRun]:
        """For some rows of `runs`."""
        manifest, metrics = self.manifest, defaultdict[str, dict[str, float | None]](dict)
        scores = among(self.scores(), runs["run_id"]).filter(pc.field("scorer") != "python")
        for row in means(scores).to_pylist():
            metrics[row["run_id"]][row["metric"]] = row["value"]
        cells = {planned.cell.id: planned.cell for planned in manifest.cells}
        for row in runs.to_pylist():
            spec = RunSpec(cells[row["cell_id"]], row["seed"], row["sample"] if manifest.items else 0)
            item, levels = (
                self.inputs.with_item(spec).item,
                {f.column: row[f.column] for f in manifest.factors},
            )
            yield StoredRun(
                row["run_id"],
                spec.seed,
                spec.sample,
                row["status"],
                levels,
                item and item.row,
                self.rows,
                metrics[row["run_id"]],
            )

    def _held_rows(self, table: str, run_ids: pa.Array) -> pa.Table:
        runs = among(self.runs(), run_ids)
        if table == "runs":
            return runs
        return as_stored(among(self.scores(), run_ids), runs, self.manifest.columns)[table]

    def _sqls(self) -> tuple[str | None, str | None]:
        def read() -> tuple[str | None, str | None]:
            today = todays_scoring(self.folder, self.manifest) if self._scoring is None else self._scoring
            return today or None, self.folder.read_text(METRICS_SQL)

        return self._once("sql", self._refreshes, read)

    def _rescore(self) -> pa.Table:
        """A complete run never changes, so only those that have ended since are scored."""
        with self._lock:
            complete = self.complete()
            done = self._once("rescored", (self.manifest.id, self.scoring), _Rescored)
            new = complete.filter(pc.invert(pc.is_in(complete["run_id"], done.run_ids)))
            if len(new):
                done.scores = _joined([done.scores, *self.scored(new)], SCORES)
                done.run_ids = pa.concat_arrays([done.run_ids, new["run_id"].combine_chunks()])
            return done.scores

    def _read_part(self, file: StoredFile) -> pa.Table:
        return conformed(self.tables.read("scores", file, SCORES.names), SCORES)

    def _read_older_part(self, file: StoredFile) -> pa.Table:
        rows = self.tables.read("metrics", file, ["run_id", "metric", "value"])
        return signed(rows, ENVIRONMENT, version_of(self.scoring))

    def _read_contents(self) -> FolderContents:
        folder, manifest, exclusions = self.folder, self.manifest, read_exclusions(self.folder)
        if reasons := about_exclusions(exclusions, manifest.unit):
            manifest = manifest.model_copy(update={"exploratory": (*manifest.exploratory, *reasons)})
        scorers = tuple(one.scorer for one in self.added_scores())
        added = []
        for scorer in scorers:
            outdated = why_outdated(scorer, version_of(self.scoring), scorers)
            added += [
                AddedMetric(m.name, scorer.kind != "person", outdated, _remedy(scorer))
                for m in scorer.metrics
            ]
        views, further = folder.read_text(VIEWS_SQL) or "", tuple(self.tables.further())
        if self.has_users_scores():
            further += ("scores",)
        return FolderContents(
            folder,
            manifest,
            self.scoring,
            views,
            scorers,
            tuple(added),
            further,
            Findings.read(folder),
            exclusions,
        )

    def _once(self, name: str, inputs: object, make: Callable[[], T]) -> T:
        """Makes it again only when its inputs have changed."""
        with self._lock:
            if name not in self._made or self._made[name][0] != inputs:
                self._made[name] = inputs, make()
            made: T = self._made[name][1]
            return made


class _Rescored:
    def __init__(self) -> None:
        self.run_ids, self.scores = pa.array([], pa.string()), SCORES.empty_table()


class _Same:
    """Compares a table by identity, which is quick."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.table is self.table


def _joined(parts: Sequence[pa.Table], columns: pa.Schema) -> pa.Table:
    return pa.concat_tables(parts).combine_chunks() if parts else columns.empty_table()


def _remedy(scorer: Scorer) -> str:
    if scorer.kind == "python":
        return f"Run `matchrep score` with {scorer.file} again." if scorer.file else "Call add_metric again."
    return f"Run `matchrep {'judge' if scorer.kind == 'judge' else 'label'}` again."
