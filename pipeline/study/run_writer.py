"""Scores runs and stores them, many at a time, and keeps the stored ones in step with the manifest."""

from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa

from pipeline.core.environment import EnvironmentType, Metric
from pipeline.core.loading import folder_of
from pipeline.core.playable import Playable
from pipeline.results.editing import editing
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.rewriting import rewrite
from pipeline.results.scores.environment import SCORED_FROM, score, scoring_sql
from pipeline.results.scores.parts import ScoredRuns, Scoring
from pipeline.results.store.folder import Folder
from pipeline.results.store.inputs import Inputs
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.parts import opened
from pipeline.results.store.rows import Ended
from pipeline.results.store.schemas import COLUMNS, schema
from pipeline.results.store.source import METRICS_SQL, SIDE_FILES
from pipeline.results.store.survey import Survey
from pipeline.results.store.writing import add_runs, remove_runs
from pipeline.terminal import notice


class RunWriter:
    def __init__(
        self, folder: Folder, manifest: Manifest, environment: EnvironmentType, found: Survey
    ) -> None:
        self.manifest, self._found, self._source = manifest, found, folder_of(environment)
        self._declared = {metric.name for metric in environment.metrics}
        self._sql = scoring_sql(self._source, optional=issubclass(environment, Playable))
        self.reader = Reader(folder, self._sql)

    def check_metrics(self) -> None:
        score(self._sql, {name: schema(name, self.manifest.columns).empty_table() for name in SCORED_FROM})

    def forget(self, old: Manifest | None) -> None:
        """Removes broken runs, and those that `old` planned and the new manifest does not.

        The latter belong to a cell that never got a reply, or to an earlier `try`.
        """
        seeds = {planned.cell.id: set(planned.seeds) for planned in self.manifest.cells}
        dropped = {s.run_id for s in (old.specs() if old else ()) if s.seed not in seeds.get(s.cell.id, ())}
        remove_runs(self.reader.tables, {*self._found.broken, *dropped})
        self._found = replace(self._found, complete=self._found.complete - dropped)

    def bring_up_to_date(self) -> None:
        """Once the folder has the new manifest."""
        reader, folder = self.reader, self.reader.folder
        if outdated := [table for table in COLUMNS if self._has_other_columns(table)]:
            stored = reader.tables.runs_in("runs")
            keys = reader.keys([spec for spec in self.manifest.specs() if spec.run_id in stored])
            # A run that the manifest does not know keeps the keys that it has.
            keys = pa.concat_tables([keys, reader.runs().select(keys.column_names)])
            for table in outdated:
                rewrite(reader, table, keys)
        for name in SIDE_FILES:
            if (self._source / name).is_file():
                folder.write(f"env/{name}", (self._source / name).read_bytes())
            else:
                folder.delete(f"env/{name}")
        self._score_again()

    def extend(self, manifest: Manifest, inputs: Inputs) -> None:
        """To more cells and seeds, between two writes."""
        with editing(self.reader):
            inputs.store(self.reader.folder, manifest)
            self.reader.folder.write_manifest(manifest)
            self.manifest = manifest

    def scoring(self, ended: Ended) -> Scoring:
        keys = self.reader.keys([spec for spec, _ in ended])
        return Scoring([(spec.run_id, run) for spec, run in ended], keys, self.manifest.columns, self._sql)

    def write(self, ended: Ended, scored: ScoredRuns | None = None) -> dict[str, str]:
        """Returns the error of each run that had to be stored as failed, since it could not be scored."""
        scored = scored or self.scoring(ended)()
        with editing(self.reader):
            self._learn_metrics(scored.given)
            remove_runs(
                self.reader.tables, {spec.run_id for spec, _ in ended} & self._found.unfinished.keys()
            )
            add_runs(self.reader.folder, scored.parts)
        return scored.errors

    def _learn_metrics(self, given: Mapping[str, bool]) -> None:
        """The manifest lists the metrics that code gives without declaring them. One is binary while all its
        values are bools.
        """
        metrics = {metric.name: metric for metric in self.manifest.metrics}
        for name, all_bools in given.items():
            if name not in self._declared and (name not in metrics or metrics[name].kind == "binary"):
                metrics[name] = Metric(name=name, kind="binary" if all_bools else "continuous", returned=True)
        if tuple(metrics.values()) != self.manifest.metrics:
            self.manifest = self.manifest.model_copy(update={"metrics": tuple(metrics.values())})
            self.reader.folder.write_manifest(self.manifest)

    def _has_other_columns(self, table: str) -> bool:
        """A table is rewritten as a whole, so one file speaks for all."""
        for file in [*self.reader.tables.files(table), *self.reader.tables.files(table, added=True)][:1]:
            with opened(self.reader.folder, file.name) as parquet:
                return not parquet.schema_arrow.equals(schema(table, self.manifest.columns))
        return False

    def _score_again(self) -> None:
        """If metrics.sql has changed, or some runs' scores are lost."""
        reader, folder, complete = self.reader, self.reader.folder, self._found.complete
        changed = reader.rescored
        if not changed and all(complete <= reader.tables.runs_in(table) for table in ("scores", "metrics")):
            return
        if complete:
            folder.delete(METRICS_SQL)  # After a kill, neither text would fit all of the scores.
            reader.refresh()
            for table in ("scores", "metrics"):
                rewrite(reader, table)
            if changed:
                notice(f"metrics.sql or the grader has changed, so {len(complete):,} runs were scored again.")
        folder.write(METRICS_SQL, self._sql)
        reader.refresh()
