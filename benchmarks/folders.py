"""Results folders with chosen metric values, written as a sweep writes them."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.core.environment import Metric
from pipeline.core.records import Event, RunRecord, Status
from pipeline.core.spec import Cell, ModelSpec, RunSpec
from pipeline.results.statistics import plan
from pipeline.results.store import rows
from pipeline.results.store.folder import MANIFEST, Folder, run_file
from pipeline.results.store.manifest import Factor, HistoryEntry, Level, Manifest, PlannedCell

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
        """One run, with an event per metric."""
        events = [Event(i, float(i), "a", name, str(value)) for i, (name, value) in enumerate(values.items())]
        tables = rows.tables_of(self.spec(cell, seed), RunRecord(status, None, events))
        if status == "complete":
            self.write_metrics("metrics", cell, seed, values)
        for name in ("events", "runs"):
            self._write(name, name, tables[name], cell, seed)

    def fill(self, cell: int, **columns: Sequence[float | None]) -> None:
        for seed, values in enumerate(zip(*columns.values(), strict=True)):
            self.add(cell, seed, "complete", **dict(zip(columns, values, strict=True)))

    def write_metrics(self, table: str, cell: int, seed: int, values: Mapping[str, float | None]) -> None:
        scores = pa.table(
            {"metric": pa.array(values, pa.string()), "value": pa.array(values.values(), "double")}
        )
        self._write(table, "metrics", scores, cell, seed)

    def _write(self, name: str, kind: str, table: pa.Table, cell: int, seed: int) -> None:
        spec, buffer = self.spec(cell, seed), io.BytesIO()
        keyed = rows.with_keys(kind, table, spec, self.manifest.cells[cell].levels, self.manifest.factors)
        pq.write_table(keyed, buffer, compression="zstd")
        self.folder.write(run_file(name, spec), buffer.getvalue())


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
