"""Commits runs to a results folder, and keeps old files in step with the manifest."""

import itertools
import json
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.environment import EnvironmentType, Metric
from pipeline.core.errors import InputError
from pipeline.core.loading import folder_of
from pipeline.core.playable import RETURNED, Playable
from pipeline.core.spec import RunSpec
from pipeline.results.scores.environment import score, scoring_sql
from pipeline.results.store.folder import Folder, run_file
from pipeline.results.store.inputs import Inputs
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.rows import with_keys
from pipeline.results.store.schemas import COLUMNS, LATER, schema
from pipeline.results.store.source import SIDE_FILES
from pipeline.results.store.writer import (
    BATCH,
    METRICS_SQL,
    SCORED_FROM,
    Tables,
    complete_runs,
    read_table,
    specs_of,
    write_table,
)

COLUMNS_FILE = "columns.json"


class RunWriter:
    def __init__(
        self, folder: Folder, manifest: Manifest, environment: EnvironmentType, inputs: Inputs
    ) -> None:
        self._inputs = inputs
        self._folder, self._manifest, self._source = folder, manifest, folder_of(environment)
        self._declared = {metric.name for metric in environment.metrics}
        self._levels = {planned.cell.id: planned.levels for planned in manifest.cells}
        self._sql = scoring_sql(self._source, optional=issubclass(environment, Playable))

    def check_metrics(self) -> None:
        score(self._sql, {name: schema(name, self._manifest.columns).empty_table() for name in SCORED_FROM})

    def bring_up_to_date(self) -> int:
        """Gives old files their new columns, and scores old runs again if metrics.sql has changed.

        Returns how many runs were scored. Each step is marked as done only at its end.
        """
        folder = self._folder
        columns = json.dumps([*([factor.column, factor.type] for factor in self._manifest.columns), LATER])
        if folder.read_text(COLUMNS_FILE) != columns:
            self._add_columns()
            folder.write(COLUMNS_FILE, columns)
        for name in SIDE_FILES:
            if (self._source / name).is_file():
                folder.write(f"env/{name}", (self._source / name).read_bytes())
            else:
                folder.delete(f"env/{name}")
        if folder.read_text(METRICS_SQL) == self._sql:
            return 0
        folder.delete(METRICS_SQL)
        complete = complete_runs(folder)
        specs = (spec for spec in specs_of(self._manifest) if spec.run_id in complete)
        while batch := list(itertools.islice(specs, BATCH)):
            stored = [
                {name: read_table(folder, run_file(name, spec)) for name in SCORED_FROM} for spec in batch
            ]
            for spec, metrics in zip(batch, self._score(batch, stored), strict=True):
                write_table(folder, run_file("metrics", spec), metrics)
        folder.write(METRICS_SQL, self._sql)
        return len(complete)

    def forget_dropped_cells(self, old: Manifest) -> None:
        """Deletes the failed and paused runs that the manifest no longer plans."""
        seeds = {planned.cell.id: set(planned.seeds) for planned in self._manifest.cells}
        dropped = {spec.run_id for spec in specs_of(old) if spec.seed not in seeds.get(spec.cell.id, ())}
        for name in (name for table in COLUMNS for name in self._folder.list(table)) if dropped else ():
            if PurePosixPath(name).stem in dropped:
                self._folder.delete(name)

    def write(self, ended: Sequence[tuple[RunSpec, Tables]]) -> dict[str, str]:
        """Commits runs. Returns the error of each that had to be stored as failed for want of a score."""
        keyed = [
            (spec, {name: self._keyed(name, t, spec) for name, t in tables.items()}) for spec, tables in ended
        ]
        complete = [
            (spec, tables) for spec, tables in keyed if tables["runs"]["status"][0].as_py() == "complete"
        ]
        errors = self._add_metrics(complete) if complete else {}
        self._learn_metrics([tables["events"] for _, tables in complete])
        for spec, tables in keyed:
            self._folder.delete(run_file("runs", spec))
            for name in ("calls", "events", "effects", "metrics", "runs"):
                if name in tables and (name != "effects" or len(tables[name])):
                    write_table(self._folder, run_file(name, spec), tables[name])
                else:
                    self._folder.delete(run_file(name, spec))
        return errors

    def _learn_metrics(self, events: Sequence[pa.Table]) -> None:
        """The manifest lists what `play` returns. A metric is binary while all its values are bools."""
        metrics = {metric.name: metric for metric in self._manifest.metrics}
        for table in events:
            for payload in table.filter(pc.field("kind") == RETURNED)["payload"].to_pylist():
                for name, value in json.loads(payload).items():
                    if value is not None and name not in self._declared:
                        binary = isinstance(value, bool) and (
                            name not in metrics or metrics[name].kind == "binary"
                        )
                        metrics[name] = Metric(
                            name=name, kind="binary" if binary else "continuous", returned=True
                        )
        if tuple(metrics.values()) != self._manifest.metrics:
            self._manifest = self._manifest.model_copy(update={"metrics": tuple(metrics.values())})
            self._folder.write_manifest(self._manifest)

    def _add_metrics(self, runs: Sequence[tuple[RunSpec, Tables]]) -> dict[str, str]:
        try:
            scores = self._score([spec for spec, _ in runs], [tables for _, tables in runs])
        except InputError as error:
            if len(runs) > 1:
                return {run_id: cause for run in runs for run_id, cause in self._add_metrics([run]).items()}
            spec, tables = runs[0]
            row = tables["runs"].to_pylist()[0] | {"status": "failed", "error": str(error)}
            tables["runs"] = pa.Table.from_pylist([row], tables["runs"].schema)
            return {spec.run_id: str(error)}
        for (_, tables), metrics in zip(runs, scores, strict=True):
            tables["metrics"] = metrics
        return {}

    def _score(self, specs: Sequence[RunSpec], runs: Sequence[Mapping[str, pa.Table]]) -> list[pa.Table]:
        rows: dict[str, list[object]] = {spec.run_id: [] for spec in specs}
        batch = {name: pa.concat_tables(tables[name] for tables in runs) for name in SCORED_FROM}
        for row in score(self._sql, batch).to_pylist():
            if row["run_id"] not in rows or row["metric"] is None:
                raise InputError(f"metrics.sql gave a row with no metric or an unknown run_id: {row}")
            rows[row["run_id"]].append(row)
        own = pa.schema(COLUMNS["metrics"])
        return [self._keyed("metrics", pa.Table.from_pylist(rows[spec.run_id], own), spec) for spec in specs]

    def _keyed(self, name: str, table: pa.Table, spec: RunSpec) -> pa.Table:
        return with_keys(
            name, table, self._inputs.with_item(spec), self._levels[spec.cell.id], self._manifest.columns
        )

    def _add_columns(self) -> None:
        for table, shape in ({name: name for name in COLUMNS} | {"judged_metrics": "metrics"}).items():
            files = {PurePosixPath(name).stem: name for name in self._folder.list(table)}
            for spec in specs_of(self._manifest) if files else ():
                if name := files.get(spec.run_id):
                    write_table(self._folder, name, self._keyed(shape, read_table(self._folder, name), spec))
