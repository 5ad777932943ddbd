"""The rows behind the findings within a group: effects of a mix, thresholds, steps and cross-play.

Each row has the factor columns, so a name that a factor might also have begins with an underscore.
"""

from collections.abc import Sequence
from typing import TypeGuard

from pipeline.report.exhibit import ExhibitSource, Row
from pipeline.results.statistics.mixes import TREATED_KEY
from pipeline.results.statistics.ordering import number
from pipeline.results.store.manifest import Factor

MAX_STEP_ROWS = 20_000
"""Beyond this, intervals by step would hold up the end of a sweep."""

_EFFECTS = """
SELECT e.metric, e.effect AS _effect, e.n, e.dropped AS _lost, e.mean AS diff, e.ci_low, e.ci_high, e.p, e.p_holm,
    e.method, e.sd, e.level_mean, e.baseline_mean, e.note, f.* EXCLUDE (_cell)
FROM _mix_effects e JOIN _levels f ON f._cell = e.cell ORDER BY e.position, e.metric, _place(e.cell), e.effect
"""
_THRESHOLDS = """
SELECT t.metric, t.factor, t.n, t.mean, t.ci_low - t.slack_low AS ci_low, t.ci_high + t.slack_high AS ci_high,
    t.problem AS _problem, t.steep_note AS _steep, t.direction AS _direction,
    (t.first - 0.5) * (t.last - 0.5) < 0 AS _crosses, f.* EXCLUDE (_cell, _axis, _across)
FROM _thresholds t JOIN _others f ON f._cell = t.along[1] AND f._axis = t.axis AND f._across = t.axis
WHERE len(t.levels) > 2 AND t.fewest > 1 AND NOT t.comes_back ORDER BY t.position, t.metric, t.line
"""
_STEPPED = (
    "SELECT metric, count(DISTINCT step) FROM _stored_scores WHERE step IS NOT NULL GROUP BY 1 ORDER BY 1"
)


def effects(source: ExhibitSource) -> list[Row]:
    if not any(planned.cell.mix and planned.cell.mix.treated for planned in source.manifest.cells):
        return []
    return [*source.frame(_EFFECTS).to_dicts()]


def effects_by_cell(source: ExhibitSource, metric: str) -> list[list[Row]]:
    by_cell: dict[str, list[Row]] = {}
    for row in (row for row in source.once(effects) if row["metric"] == metric):
        by_cell.setdefault(source.cells.of(row).id, []).append(row)
    return list(by_cell.values())


def thresholds(source: ExhibitSource) -> list[Row]:
    """Those over three or more levels that a reader would look for: the rate crosses one half, or seats are treated."""
    factors = source.manifest.factors
    if all(sum(number(level) is not None for level in factor.levels) < 3 for factor in factors):
        return []
    rates = source.frame("SELECT metric FROM _metrics WHERE is_rate")["metric"].to_list()
    treated = [factor.column for factor in factors if factor.key == TREATED_KEY]
    return [
        row
        for row in source.frame(_THRESHOLDS).to_dicts()
        if row["_crosses"] or (row["factor"] in treated and row["metric"] in rates)
    ]


def crossing_of(source: ExhibitSource, row: Row, factor: str) -> Row | None:
    """The threshold of a row's metric along a factor, if the rate crosses one half there."""
    others = ["metric", *(column for column in source.columns if column != factor)]
    crossing = (one for one in source.once(thresholds) if one["factor"] == factor and one["_crosses"])
    return next((one for one in crossing if all(one[column] == row[column] for column in others)), None)


def tips(threshold: Row | None) -> TypeGuard[Row]:
    return threshold is not None and not threshold["_problem"]


def stepped_metrics(source: ExhibitSource) -> list[str]:
    """Those that are scored at several steps, unless the study has too many steps to show."""
    steps = dict(source.frame(_STEPPED).rows())
    comparisons = (
        max(len(source.manifest.cells), source.frame("SELECT count(*) FROM _pairs").item()) if steps else 0
    )
    if sum(steps.values()) * comparisons > MAX_STEP_ROWS or not source.has_ours(
        "step_estimates", "step_contrasts", "step"
    ):
        return []
    return [metric for metric, count in steps.items() if count > 1]


def crossed_factors(source: ExhibitSource) -> Sequence[Factor]:
    """The two factors of a matrix: the models of two roles, or else two that have three levels or more."""
    varied = [factor for factor in source.manifest.factors if factor.varies]
    casting = [factor for factor in varied if factor.key.rpartition(".")[2] == "model"]
    several = [factor for factor in varied if len(factor.levels) > 2]
    chosen = next((factors[:2] for factors in (casting, several) if len(factors) > 1), [])
    return chosen if source.has_ours("margins") else []
