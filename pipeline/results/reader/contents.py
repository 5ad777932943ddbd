"""All that is defined over one results folder, in the order of its dependencies."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import duckdb
from pydantic import TypeAdapter, ValidationError

from pipeline.core.environment import Metric
from pipeline.core.errors import InputError, explain
from pipeline.results.reader import warnings as warnings_of
from pipeline.results.statistics import amendments, design
from pipeline.results.statistics.definitions import INFERENCE, LATER_VIEWS, Definition, parse, shipped
from pipeline.results.statistics.plan import AnalysisPlan
from pipeline.results.store import snapshot
from pipeline.results.store.amendments import AddedMetric, Exclusion, read_added_metrics, read_exclusions
from pipeline.results.store.findings import Findings
from pipeline.results.store.folder import Folder
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.schemas import COLUMNS
from pipeline.results.store.snapshot import JUDGED
from pipeline.results.store.writer import METRICS_SQL

VIEWS_SQL = "env/views.sql"


@dataclass(frozen=True)
class FolderContents:
    """What a folder holds apart from rows. While this stays equal, so do its views."""

    folder: Folder
    manifest: Manifest
    metrics_sql: str | None
    views_sql: str
    judged: tuple[Metric, ...]
    further: tuple[str, ...]
    findings: Findings
    exclusions: tuple[Exclusion, ...]
    added: tuple[AddedMetric, ...]

    @classmethod
    def read(cls, folder: Folder) -> "FolderContents":
        manifest = folder.manifest()
        try:
            judged = TypeAdapter(tuple[Metric, ...]).validate_json(folder.read(f"{JUDGED}.json") or b"[]")
        except ValidationError as error:
            raise InputError(f"{folder}/{JUDGED}.json is damaged: {explain(error)}") from error
        compacted = snapshot.stored(folder)
        names = {*snapshot.further_tables(folder), *(compacted.files if compacted else ())}
        further = tuple(sorted(names - {*COLUMNS, JUDGED}))
        views = folder.read_text(VIEWS_SQL) or ""
        exclusions, added = read_exclusions(folder), read_added_metrics(folder)
        if reasons := amendments.about_exclusions(exclusions, manifest.unit):
            manifest = manifest.model_copy(update={"exploratory": (*manifest.exploratory, *reasons)})
        metrics_sql, findings = folder.read_text(METRICS_SQL), Findings.read(folder)
        return cls(folder, manifest, metrics_sql, views, judged, further, findings, exclusions, added)

    def definitions(self, sources: Sequence[Definition], look: Definition | None = None) -> list[Definition]:
        """`look` fixes the look at which results are reported, whichever one the sweep has reached."""
        plan = AnalysisPlan.model_validate(self.manifest.analysis)
        own = [
            *design.of(self.manifest, self.judged, [one.metric for one in self.added]),
            *([look] if look else []),
            *amendments.definitions(self.exclusions, self.added, self.manifest.unit, self.metrics_sql),
            *shipped("tables"),
            *shipped("distributions", "sequential" if plan.stopping and not look else "fixed", "methods"),
            *shipped(*INFERENCE),
            design.scope(self.manifest),
            *(shipped("items") if self.manifest.items else ()),
        ]
        # A later definition takes the place of an earlier one of its name.
        own = list({definition.name: definition for definition in own}.values())
        taken = {definition.name for definition in own}
        definitions = [*(source for source in sources if source.name not in taken), *own]
        environment = self._environment({definition.name for definition in definitions})
        # A user's environment may have a view of one of these names, and keeps it.
        taken = {definition.name for definition in (*definitions, *environment)}
        later = [*shipped(*LATER_VIEWS), *warnings_of.definitions(self.manifest, self.findings)]
        return [*definitions, *(d for d in later if d.name not in taken), *environment]

    def _environment(self, taken: set[str]) -> list[Definition]:
        """A mistake in an environment's views must not lock anyone out of their results."""
        try:
            views = parse(self.views_sql) if self.views_sql else []
        except duckdb.Error as error:
            warnings.warn(f"{self.folder}/{VIEWS_SQL} is left out: {error}", stacklevel=2)
            return []
        for name in sorted(taken & {definition.name for definition in views}):
            warnings.warn(
                f"{self.folder}/{VIEWS_SQL}: '{name}' is left out, as the name is taken.", stacklevel=2
            )
        return [replace(view, foreign=True) for view in views if view.name not in taken]
