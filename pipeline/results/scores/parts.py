"""Scores ended runs and turns them into Parquet files. It needs no folder, so any actor can do it."""

import itertools
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.core.errors import InputError
from pipeline.core.playable import RETURNED
from pipeline.core.world import SCORED
from pipeline.results.scores.environment import SCORED_FROM, score
from pipeline.results.scores.table import as_stored
from pipeline.results.store.manifest import Factor
from pipeline.results.store.parts import PARTITION, among, encoded
from pipeline.results.store.rows import PackedRun, stacked, with_keys
from pipeline.results.store.schemas import PLAYED, schema
from pipeline.results.store.writing import Part

IN_MEMORY_BYTES = 64 << 20
"""Larger runs are scored from their files."""

Runs = Sequence[tuple[str, PackedRun]]
"""Each with its ID."""


@dataclass
class ScoredRuns:
    """`errors` are by run, for those that could not be scored and so have failed.

    `given` has each metric that the runs' code gave a value, and says whether all its values were bools.
    """

    parts: list[Part] = field(default_factory=list)
    errors: dict[str, str] = field(default_factory=dict)
    given: dict[str, bool] = field(default_factory=dict)


@dataclass(frozen=True)
class Scoring:
    """`keys` has a row of key columns for each of the runs."""

    runs: Runs
    keys: pa.Table
    factors: Sequence[Factor]
    sql: str

    def __call__(self) -> ScoredRuns:
        done = ScoredRuns()
        self._score([(run_id, run) for run_id, run in self.runs if run.status == "complete"], done)
        # Unfinished runs get parts of their own, which are small to rewrite when those runs are taken up again.
        unfinished = [
            (run_id, run.as_failed(done.errors[run_id]) if run_id in done.errors else run)
            for run_id, run in self.runs
            if run.status != "complete" or run_id in done.errors
        ]
        for levels, runs in self._partitions(unfinished):
            done.parts += [self._part(name, levels, self._keyed(name, runs)) for name in PLAYED]
        done.parts = [part for part in done.parts if pq.read_metadata(pa.BufferReader(part.data)).num_rows]
        return done

    def _score(self, runs: Runs, done: ScoredRuns) -> None:
        """Halves them until it has found those that cannot be scored."""
        try:
            parts, given = self._scored(runs) if runs else ([], {})
        except InputError as error:
            if len(runs) == 1:
                done.errors[runs[0][0]] = str(error)
            else:
                self._score(runs[: len(runs) // 2], done)
                self._score(runs[len(runs) // 2 :], done)
            return
        done.parts += parts
        done.given |= {name: is_bool and done.given.get(name, True) for name, is_bool in given.items()}

    def _scored(self, runs: Runs) -> tuple[list[Part], dict[str, bool]]:
        fits, parts, given = sum(run.size for _, run in runs) <= IN_MEMORY_BYTES, [], dict[str, bool]()
        held = defaultdict[str, list[pa.Table]](list)

        def rows_of(name: str, some: Runs) -> Iterator[pa.Table]:
            for rows in self._keyed(name, some):
                if name == "events":
                    _note_metrics(rows, given)
                if fits and name in SCORED_FROM:
                    held[name].append(rows)
                yield rows

        partitions = self._partitions(runs)
        for (levels, some), name in itertools.product(partitions, PLAYED):
            parts.append(self._part(name, levels, rows_of(name, some)))
        if fits:
            scores = score(self.sql, {name: pa.concat_tables(tables) for name, tables in held.items()})
        else:
            scores = self._from_files(parts)
        for levels, some in partitions:
            keys = among(self.keys, pa.array([run_id for run_id, _ in some]))
            parts += [
                self._part(name, levels, [rows])
                for name, rows in as_stored(scores, keys, self.factors).items()
            ]
        return parts, given

    def _from_files(self, parts: Sequence[Part]) -> pa.Table:
        with tempfile.TemporaryDirectory(prefix="matchrep-scoring-") as scratch:
            files: dict[str, list[Path]] = {name: [] for name in SCORED_FROM}
            for number, part in enumerate(part for part in parts if part.table in files):
                files[part.table].append(Path(scratch, f"{number}.parquet"))
                files[part.table][-1].write_bytes(part.data)
            return score(self.sql, files)

    def _partitions(self, runs: Runs) -> list[tuple[tuple[str, ...], Runs]]:
        ids, *columns = (self.keys[name].to_pylist() for name in ("run_id", *PARTITION))
        levels = dict(zip(ids, zip(*columns, strict=True), strict=True))
        found = defaultdict[tuple[str, ...], list[tuple[str, PackedRun]]](list)
        for run_id, run in runs:
            found[levels[run_id]].append((run_id, run))
        return list(found.items())

    def _keyed(self, name: str, runs: Runs) -> Iterator[pa.Table]:
        return (with_keys(name, rows, self.keys, self.factors) for rows in stacked(name, runs))

    def _part(self, name: str, levels: tuple[str, ...], tables: Iterable[pa.Table]) -> Part:
        return Part(name, levels, encoded(tables, schema(name, self.factors)))


def _note_metrics(events: pa.Table, given: dict[str, bool]) -> None:
    scoring = events.select(["kind", "payload"]).filter(
        pc.is_in(events["kind"], pa.array([RETURNED, SCORED]))
    )
    for kind, text in dict.fromkeys(zip(*scoring.to_pydict().values(), strict=True)):
        payload = json.loads(text)
        for name, value in (payload if kind == RETURNED else {payload["metric"]: payload["value"]}).items():
            if value is not None:
                given[name] = isinstance(value, bool) and given.get(name, True)
