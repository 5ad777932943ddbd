"""What `pipeline.open` and `pipeline.run` return."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import polars as pl
import pyarrow.compute as pc

from pipeline.core.errors import InputError, suggest
from pipeline.results.editing import editing
from pipeline.results.reader import meanings, notebook, pooling
from pipeline.results.reader.database import Database, Parameters
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.scores.python import MetricFunction, compute
from pipeline.results.scores.stored_run import StoredRun, Transcript
from pipeline.results.scores.table import AddedScores, remove_added, write_added
from pipeline.results.scores.versions import revision_of, version_of
from pipeline.results.store.folder import Folder
from pipeline.results.store.manifest import Manifest
from pipeline.terminal import notice


class Results:
    """One or more results folders, open for SQL. Nothing is written, except by adding or removing a metric."""

    def __init__(self, *outs: str | os.PathLike[str], trust: bool = False, pool: bool = False) -> None:
        if not outs:
            raise InputError("Name at least one results folder.")
        if pool and len(outs) == 1:
            raise InputError("Pooling takes two folders or more. Name another with --with OTHER.")
        self.exit_status, self._pool = 0, pool
        self._readers = [Reader(Folder(out)) for out in outs]
        self.database = Database(self._readers, trust, pool)

    @property
    def folder(self) -> Folder:
        return self._readers[0].folder

    @property
    def manifest(self) -> Manifest:
        return self.database.contents.manifest

    @property
    def amendments(self) -> list[str]:
        """Sentences for a methods section, on what was pooled, excluded or added after the runs."""
        if self._pool:
            return [pooling.about_pool(len(self._readers)), *self.database.contents.amendments]
        if len(self._readers) == 1:
            return self.database.contents.amendments
        return [f"In {one.folder}: {text}" for one in self._readers for text in one.contents.amendments]

    def sql(self, query: str, params: Parameters = None, **frames: object) -> pl.DataFrame:
        """The query's rows, over the runs that are stored now.

        Each further keyword names a Polars, pandas or Arrow table of your own, for this query.
        """
        return self.database.sql(query, params, **frames)

    def tables(self) -> pl.DataFrame:
        """Every table and view with its columns, their types and their meanings."""
        return meanings.describe(self.database)

    def run(self, run_id: str) -> StoredRun:
        """The run that has this ID, or the only one whose ID begins so."""
        self.database.refresh(at_once=False)
        found: dict[str, StoredRun] = {}
        for reader in self._readers:
            rows = reader.runs().filter(pc.starts_with(pc.field("run_id"), run_id)).slice(0, 2)
            found |= {run.run_id: run for run in reader.stored_runs(rows)}
        if len(found) != 1:
            raise InputError(
                f"{'Several runs have' if found else 'No run has'} an ID that begins with {run_id!r}. "
                "The IDs are in runs.run_id."
            )
        return found.popitem()[1]

    def listed(self, setting: str) -> list[Any]:
        """All of a list among the first cell's settings. The manifest has only an excerpt of a long one."""
        return self._readers[0].inputs.whole_list(self.manifest.cells[0].cell, setting)

    def transcript(self, run_id: str) -> Transcript:
        """A run's events as text."""
        return self.run(run_id).transcript

    def add_metric(
        self, name: str, function: Callable[[StoredRun], object], description: str | None = None
    ) -> None:
        """Stores a function's value for each complete run: a number, a bool or None. Every view then has it."""
        self.add_metrics([MetricFunction(name, function, description)])

    def add_metrics(self, functions: Sequence[MetricFunction]) -> list[AddedScores]:
        """Reads the runs once for all of them, and stores nothing unless all succeed."""
        self.refresh()
        computed = [_computed(functions, reader) for reader in self._readers]
        for reader, added in zip(self._readers, computed, strict=True):
            with editing(reader):
                ranks = {scorer.name: scorer.rank for scorer in reader.contents.scorers}
                for one in added:
                    rank = ranks.setdefault(one.scorer.name, max(ranks.values(), default=0) + 1)
                    ranked = AddedScores(one.scorer.model_copy(update={"rank": rank}), one.rows)
                    write_added(reader.folder, ranked, reader.runs(), reader.manifest.columns)
        self.refresh()
        return [one for added in computed for one in added]

    def remove_metric(self, *names: str) -> None:
        self.refresh()
        added = [
            (r, scorer) for r in self._readers for scorer in r.contents.scorers if scorer.kind == "python"
        ]
        known = {scorer.name for _, scorer in added}
        if unknown := [name for name in names if name not in known]:
            hint = suggest(unknown[0], known) if known else "None has been added."
            raise InputError(f"'{unknown[0]}' is no metric that was added in Python. {hint}")
        for reader, scorer in added:
            if scorer.name in names:
                with editing(reader):
                    remove_added(reader.folder, scorer)
        self.refresh()

    def refresh(self) -> None:
        """Looks for new runs now. A folder of very many files is otherwise listed every few seconds."""
        self.database.refresh()

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        outs = ", ".join(repr(reader.folder.out) for reader in self._readers)
        return f"Results({outs}{', pool=True' if self._pool else ''})"

    def _repr_html_(self) -> str:
        return notebook.as_html(self.database, repr(self))


def open_results(*outs: str | os.PathLike[str], trust: bool = False, pool: bool = False) -> Results:
    results = Results(*outs, trust=trust, pool=pool)
    for reader in results.database.readers:
        if reader.rescored:
            notice(
                f"metrics.sql or the grader has changed since {reader.folder} was scored, "
                "so its events are scored anew."
            )
    return results


def _computed(functions: Sequence[MetricFunction], reader: Reader) -> list[AddedScores]:
    complete, contents = reader.complete(), reader.contents
    if not len(complete):
        raise InputError(f"{reader.folder} has no complete run to score. Continue it with `matchrep resume`.")
    declared = (*contents.manifest.metrics, *contents.metrics_of("judge"), *contents.metrics_of("person"))
    taken = [*reader.environment_scores()["metric"].unique().to_pylist(), *(m.name for m in declared)]
    revisions = partial(revision_of, environment=version_of(reader.scoring), scorers=contents.scorers)
    return compute(functions, reader.stored_runs(complete), taken, revisions)
