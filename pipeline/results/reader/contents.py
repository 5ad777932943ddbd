"""What a folder holds apart from rows, and the SQL definitions that follow from it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import duckdb

from pipeline.core.environment import Metric
from pipeline.results.scores.table import Scorer
from pipeline.results.statistics import amendments, correction, design, mixes, searches
from pipeline.results.statistics import warnings as warning_views
from pipeline.results.statistics.amendments import AddedMetric
from pipeline.results.statistics.definitions import (
    INFERENCE,
    LATER_VIEWS,
    Definition,
    needed,
    parse,
    quoted,
    shipped,
    view,
)
from pipeline.results.statistics.plan import AnalysisPlan
from pipeline.results.store.exclusions import Exclusion
from pipeline.results.store.findings import Findings
from pipeline.results.store.folder import Folder
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.schemas import key_columns, schema
from pipeline.results.store.source import VIEWS_SQL


@dataclass(frozen=True)
class FolderContents:
    """While this stays equal, so do the folder's views. `further` names its tables other than a run's own."""

    folder: Folder
    manifest: Manifest
    metrics_sql: str | None
    views_sql: str
    scorers: tuple[Scorer, ...]
    added: tuple[AddedMetric, ...]
    further: tuple[str, ...]
    findings: Findings
    exclusions: tuple[Exclusion, ...]

    def metrics_of(self, kind: str) -> list[Metric]:
        return [metric for scorer in self.scorers if scorer.kind == kind for metric in scorer.metrics]

    @property
    def amendments(self) -> list[str]:
        """Sentences on what was excluded or added after the runs."""
        return [
            *amendments.about_exclusions(self.exclusions, self.manifest.unit),
            *amendments.about_added([metric.name for metric in self.metrics_of("python")]),
        ]

    def definitions(self, sources: Sequence[Definition], look: Definition | None = None) -> list[Definition]:
        """In the order of their dependencies. `look` fixes the look at which results are reported."""
        plan = AnalysisPlan.model_validate(self.manifest.analysis)
        keys = ", ".join(quoted(field.name) for field in key_columns(self.manifest.columns))
        judges = [scorer for scorer in self.scorers if scorer.kind == "judge"]
        derives = any(test.effect or test.threshold for claim in plan.claims for test in claim.tests)
        search, independent = self.manifest.search, self.manifest.independent
        own = [
            *design.of(self.manifest, *map(self.metrics_of, ("python", "judge", "person"))),
            *([look] if look else []),
            replace(
                view("_run_keys", f"SELECT {keys} FROM _stored_runs WHERE status = 'complete'"),
                mentions=frozenset({"_stored_runs"}),
            ),
            *amendments.definitions(self.exclusions, self.added, self.manifest.unit),
            *shipped("tables"),
            *shipped("distributions", "sequential" if plan.stopping and not look else "fixed", "methods"),
            *(searches.definitions(self.manifest, search) if search else ()),
            *shipped(*INFERENCE, *(["causes"] if search else [])),
            *mixes.definitions(self.manifest),
            *(definition for definition in shipped(*LATER_VIEWS) if definition.name.startswith("_")),
            *(correction.definitions(judges, self.further) if judges else ()),
            *shipped("claims", *(["corrected_claims"] if judges else [])),
            *shipped(*(["derived_claims"] if derives else [])),
            design.scope(self.manifest),
            *(shipped("items") if self.manifest.items else ()),
            *(shipped("independent", *(["independent_correction"] if judges else [])) if independent else ()),
            *(design.over_wordings(self.manifest.wordings) if self.manifest.wordings else ()),
        ]
        # A later definition takes the place of an earlier one of its name.
        own = list({definition.name: definition for definition in own}.values())
        taken = {definition.name for definition in own}
        definitions = [*(source for source in sources if source.name not in taken), *own]
        environment = self._environment({definition.name for definition in definitions})
        # A user's environment may have a view of one of these names, and keeps it.
        taken = {definition.name for definition in (*definitions, *environment)}
        warning = needed({d.name: d for d in environment}, [warning_views.OWN])
        later = [
            self._scores(),
            *shipped(*LATER_VIEWS),
            *warning_views.definitions(self.manifest, self.findings, warning),
        ]
        later = [d for d in later if d.name not in taken or d in warning]
        return [*definitions, *later, *(d for d in environment if d not in warning)]

    def _scores(self) -> Definition:
        columns = zip(
            key_columns(self.manifest.columns), schema("scores", self.manifest.columns), strict=False
        )
        keys = ", ".join(f"k.{quoted(key.name)} AS {quoted(shown.name)}" for key, shown in columns)
        query = (
            f"SELECT {keys}, s.* EXCLUDE (run_id) FROM _run_keys k JOIN _stored_scores s USING (run_id)\n"
            "JOIN _kept p USING (run_id) ORDER BY _place(p.cell), p.seed, p.sample, s.metric, s.step, s.agent"
        )
        about = "Every score of a run, an agent or a step, whoever gave it, without excluded repetitions."
        return replace(view("scores", query), about=about)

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
