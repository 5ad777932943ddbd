"""Decides at a planned look whether a sweep has its answer."""

from contextlib import closing
from functools import partial

from pipeline.results.reader.database import Database
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.statistics import claims, design
from pipeline.results.statistics.bounds import ALPHA
from pipeline.results.statistics.definitions import quoted
from pipeline.results.statistics.plan import AnalysisPlan, StoppingRule
from pipeline.results.store.folder import Folder
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.rows import stored_level


def looks(manifest: Manifest) -> tuple[int, ...]:
    """The repetitions at each look, the last being all of them. Empty without early stopping."""
    return AnalysisPlan.model_validate(manifest.analysis).looks(len(manifest.seeds))


def verdict(folder: Folder, n: int) -> str | None:
    """Why the sweep should stop after its first n seeds, or None if it should go on.

    Later seeds are ignored, and a look with an incomplete run decides nothing. The same results
    therefore give the same answer, whenever it is asked.
    """
    reader = Reader.as_stored(folder)
    plan, at = AnalysisPlan.model_validate(reader.manifest.analysis), looks(reader.manifest)
    if plan.stopping is None or n not in at[:-1]:
        return None
    rule = plan.stopping
    tests = claims.family_size(claims.comparisons(reader.manifest, plan.claims))
    stopped = (
        f"Stopped early at look {at.index(n) + 1} of {len(at)}, after {n} of {at[-1]} {reader.manifest.unit}s"
    )
    look = partial(design.looks, at, only=n, wordings=reader.manifest.wordings)
    with closing(Database([reader], look=look(tests))) as database:
        complete = "SELECT run_id FROM _stored_runs WHERE status = 'complete'"
        if _count(database, f"_kept WHERE turn <= ? AND run_id NOT IN ({complete})", n):
            return None
        if tests and not (rule.metric or rule.factor or rule.where):
            undecided = _count(database, "claims WHERE verdict = 'inconclusive'")
            return None if undecided else f"{stopped}: every tested claim has its verdict."
        metric = rule.metric or next((m.name for m in reader.manifest.metrics if m.main), None)
        watched, values = _watched(reader.manifest, rule, metric)
        if not (count := _count(database, watched, *values)):
            return None
    with closing(Database([reader], look=look(alpha=ALPHA / count))) as database:
        clear = "(ci_low > 0 OR ci_high < 0) AND (p IS NOT NULL OR method = 'Tango')"
        if _count(database, f"{watched} AND {clear}", *values) < count:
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


def _count(database: Database, rows: str, *values: object) -> int:
    return int(database.sql(f"SELECT count(*) FROM {rows}", values).item())
