"""Results folders with chosen metric values, written as a sweep writes them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from pipeline.core.environment import Metric
from pipeline.core.records import Event, RunRecord, Status
from pipeline.core.spec import Cell, ModelSpec, RunSpec
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.scores.table import (
    ENVIRONMENT,
    SCORES,
    AddedScores,
    Scorer,
    as_stored,
    signed,
    write_added,
)
from pipeline.results.statistics import plan
from pipeline.results.store import rows
from pipeline.results.store.folder import MANIFEST, Folder
from pipeline.results.store.manifest import Factor, HistoryEntry, Level, Manifest, PlannedCell
from pipeline.results.store.parts import PartWriter
from pipeline.results.store.schemas import PLAYED
from pipeline.results.store.tables import StoredTables
from pipeline.results.store.writing import remove_runs

_TYPES = {
    frozenset({int}): "integer",
    frozenset({float}): "real",
    frozenset({int, float}): "real",
    frozenset({bool}): "boolean",
}


class MadeUp:
    """A folder that is planned for `reps` seeds of each cell, or for those listed. A cell is its levels, by key."""

    def __init__(
        self,
        out: str | Path,
        cells: Sequence[Mapping[str, Level]],
        reps: int | Sequence[int],
        metrics: Sequence[Metric] = (),
        exploratory: Sequence[str] = (),
        **analysis: Any,
    ) -> None:
        self.out, self.folder = out, Folder(out)
        self._tables = StoredTables(self.folder)
        levels = [{"condition": "control", "model": "m", **cell} for cell in cells]
        factors = [_factor(key, [cell[key] for cell in levels]) for key in levels[0]]
        seeds = tuple(range(reps) if isinstance(reps, int) else reps)
        self.manifest = Manifest(
            id="made-up",
            study="made-up",
            env="made-up",
            factors=factors,
            cells=[PlannedCell(levels=cell, seeds=seeds, cell=_cell(cell)) for cell in levels],
            seeds=seeds,
            planned_reps=len(seeds),
            metrics=metrics,
            analysis=plan.check(analysis, factors=factors, cells=levels, metrics=metrics, reps=len(seeds)),
            exploratory=exploratory,
            config={},
            history=[HistoryEntry(time="", command="run", overrides=(), config_dir=None, packages={})],
        )
        self.folder.write(MANIFEST, self.manifest.model_dump_json())

    def spec(self, cell: int, seed: int) -> RunSpec:
        return RunSpec(self.manifest.cells[cell].cell, seed)

    def add(self, cell: int, seed: int, status: Status = "complete", **values: float | None) -> None:
        """One run, in place of an earlier one of that cell and seed."""
        remove_runs(self._tables, {self.spec(cell, seed).run_id})
        self.add_many([(cell, seed, status, values)])

    def fill(self, cell: int, **columns: Sequence[float | None]) -> None:
        rows = enumerate(zip(*columns.values(), strict=True))
        self.add_many(
            [(cell, seed, "complete", dict(zip(columns, values, strict=True))) for seed, values in rows]
        )

    def add_many(self, runs: Sequence[tuple[int, int, Status, Mapping[str, float | None]]]) -> None:
        """New runs by cell and seed, each with an event per metric."""
        ended, scores, factors = [], [], self.manifest.factors
        for cell, seed, status, values in runs:
            events = [Event(i, float(i), "a", name, str(v)) for i, (name, v) in enumerate(values.items())]
            ended.append((spec := self.spec(cell, seed), rows.packed(spec, RunRecord(status, None, events))))
            if status == "complete":
                scores += [{"run_id": spec.run_id, "metric": name, "value": v} for name, v in values.items()]
        keys = Reader(self.folder).keys([spec for spec, _ in ended])
        by_id = [(spec.run_id, run) for spec, run in ended]
        tables = {
            n: rows.with_keys(n, pa.concat_tables(rows.stacked(n, by_id)), keys, factors) for n in PLAYED
        }
        tables |= as_stored(signed(pa.Table.from_pylist(scores, SCORES), ENVIRONMENT, None), keys, factors)
        for name in sorted(tables, key=lambda name: name == "runs"):
            writer = PartWriter(self.folder, name)
            writer.add(tables[name])
            writer.close()

    def judge(
        self,
        metric: Metric,
        values: Mapping[tuple[int, int], float | None],
        version: str = "1",
        **known: object,
    ) -> None:
        """A judge's scores, by cell and seed. What else is `known` goes into its `Scorer`."""
        scorer = Scorer(kind="judge", name=metric.name, version=version, metrics=(metric,), **known)
        given = {self.spec(*place).run_id: value for place, value in values.items()}
        write_added(
            self.folder,
            AddedScores.of(scorer, {metric.name: given}),
            Reader(self.folder).runs(),
            self.manifest.factors,
        )


def _factor(key: str, levels: Sequence[Level]) -> Factor:
    kind = _TYPES.get(frozenset(map(type, levels)), "text")
    return Factor(key=key, column=key.rpartition(".")[2], type=kind, levels=tuple(dict.fromkeys(levels)))


def _cell(levels: Mapping[str, Level]) -> Cell:
    model = str(levels["model"])
    return Cell(
        env="made-up",
        target="made_up:MadeUp",
        version=1,
        settings={"agents": 4}
        | {k.removeprefix("env."): v for k, v in levels.items() if k.startswith("env.")},
        prompts={},
        condition=levels["condition"],
        condition_text="",
        model=model,
        models={"agent": ModelSpec(name=model, id=model)},
    )
