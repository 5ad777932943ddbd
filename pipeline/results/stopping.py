"""Decides at a planned look whether a sweep has its answer."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from pipeline.results.reader.contents import FolderContents
from pipeline.results.reader.sources import Sources
from pipeline.results.statistics import claims, design
from pipeline.results.statistics.bounds import ALPHA
from pipeline.results.statistics.definitions import Definition, SqlSchema, connect, quoted
from pipeline.results.statistics.plan import AnalysisPlan, StoppingRule
from pipeline.results.store.folder import Folder
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.rows import stored_level


def looks(manifest: Manifest) -> tuple[int, ...]:
    """The repetitions at each look, the last being all of them. Empty without early stopping."""
    return AnalysisPlan.model_validate(manifest.analysis).looks(len(manifest.seeds))


def verdict(out: str | os.PathLike[str], n: int) -> str | None:
    """Why the sweep should stop after its first n seeds, or None if it should go on.

    Later seeds are ignored, and a look with an incomplete run decides nothing. The same results
    therefore give the same answer, whenever it is asked.
    """
    study = FolderContents.read(Folder(out))
    plan, at = AnalysisPlan.model_validate(study.manifest.analysis), looks(study.manifest)
    if plan.stopping is None or n not in at[:-1]:
        return None
    rule = plan.stopping
    tests = claims.family_size(claims.comparisons(study.manifest, plan.claims))
    stopped = (
        f"Stopped early at look {at.index(n) + 1} of {len(at)}, after {n} of {at[-1]} {study.manifest.unit}s"
    )
    with _at_look(study, design.looks(at, tests, only=n)) as library:
        complete = "SELECT run_id FROM _stored_runs WHERE status = 'complete'"
        if _count(library, f"_kept WHERE turn <= ? AND run_id NOT IN ({complete})", n):
            return None
        if tests and not (rule.metric or rule.factor or rule.where):
            undecided = _count(library, "claims WHERE verdict = 'inconclusive'")
            return None if undecided else f"{stopped}: every tested claim has its verdict."
        metric = rule.metric or next((m.name for m in study.manifest.metrics if m.main), None)
        watched, values = _watched(study.manifest, rule, metric)
        if not (count := _count(library, watched, *values)):
            return None
    with _at_look(study, design.looks(at, alpha=ALPHA / count, only=n)) as library:
        clear = "(ci_low > 0 OR ci_high < 0) AND (p IS NOT NULL OR method = 'Tango')"
        if _count(library, f"{watched} AND {clear}", *values) < count:
            return None
    return f"{stopped}: every watched contrast of {metric} then excluded zero. Early stops overstate effects."


def _watched(manifest: Manifest, rule: StoppingRule, metric: str | None) -> tuple[str, list[object]]:
    sql, values = "contrasts WHERE metric = ?", list[object]([metric])
    for factor in manifest.factors:
        if factor.key == rule.factor:
            sql += " AND factor = ?"
            values.append(factor.column)
        if factor.key in rule.where:
            sql += f" AND {quoted(factor.column)} = ?"
            values.append(stored_level(factor, rule.where[factor.key]))
    return sql, values


@contextmanager
def _at_look(study: FolderContents, look: Definition) -> Iterator[SqlSchema]:
    with connect() as connection:
        sources = Sources(connection, study.folder, study.manifest, None)
        yield SqlSchema(connection, study.definitions(sources.definitions(()), look))


def _count(library: SqlSchema, rows: str, *values: object) -> int:
    return int(library.query(f"SELECT count(*) FROM {rows}", values).fetchall()[0][0])
