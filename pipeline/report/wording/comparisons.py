"""The rows of `contrasts` and `trends` as a reader needs them, with unfinished pairs told from lost ones."""

from collections.abc import Sequence
from typing import Any

from pipeline.report.exhibit import ExhibitSource, Row
from pipeline.report.wording.groups import crossing_of, tips
from pipeline.results.statistics.ordering import number
from pipeline.results.store.manifest import Level
from pipeline.results.store.rows import stored_level

NOTABLE_TURN = 0.1
"""A move against a trend is mentioned from this share of the larger move on."""
CORRECTED = "FROM _corrected_contrasts"
_CORRECTED = (
    "diff",
    "ci_low",
    "ci_high",
    "p",
    "p_holm",
    "method",
    "note",
    "skewed",
    "unpaired_low",
    "unpaired_high",
    "reps_saved",
)
_NOISY = ("diff", "ci_low", "ci_high", "unpaired_low", "unpaired_high")

# `dropped` also counts the pairs that only wait for a run.
_UNFINISHED = """
WITH sides AS (
    SELECT p.cell, p.seed, bool_or(r.status IS DISTINCT FROM 'complete') AS waits,
        bool_or(r.status IS NOT DISTINCT FROM 'failed') AS failed
    FROM _planned p LEFT JOIN _stored_runs r USING (run_id) GROUP BY ALL
)
SELECT p.baseline_cell, p.level_cell, count(*) FROM _pair_seeds s JOIN _pairs p USING (pair)
JOIN sides a ON a.cell = p.level_cell AND a.seed = s.seed
JOIN sides b ON b.cell = p.baseline_cell AND b.seed = s.seed
WHERE s.started AND (a.waits OR b.waits) AND NOT (a.failed OR b.failed) GROUP BY ALL
"""


def comparisons(source: ExhibitSource) -> dict[str, list[Row]]:
    """By metric. Each row gains `_unfinished` and `_lost`, which sum to `dropped`.

    That of a judged metric gains `_judge_note`, or once people have labelled enough, `_labelled` and the corrected
    figures. The underscore keeps them apart from the factors' columns.
    """
    contrasts, ids = source.frame("FROM contrasts"), [planned.cell.id for planned in source.manifest.cells]
    waiting = source.frame(_UNFINISHED).rows() if contrasts["dropped"].sum() else []
    unfinished = {(ids[baseline], ids[level]): count for baseline, level, count in waiting}
    checked = source.frame(CORRECTED).to_dicts() if source.judged else []
    corrections = {(row["metric"], source.sides(row)): _correction(row) for row in checked}
    by_metric: dict[str, list[Row]] = {}
    for row in contrasts.to_dicts():
        sides = source.sides(row)
        waits = unfinished.get(sides, 0)
        more = {"_unfinished": waits, "_lost": row["dropped"] - waits}
        more |= corrections.get((row["metric"], sides), {})
        by_metric.setdefault(row["metric"], []).append({**row, **_without_noise(row), **more})
    return by_metric


def _correction(row: Row) -> dict[str, Any]:
    """The means stay the judge's. No standard deviation says that a corrected difference never varies."""
    if row["diff"] is None:
        return {"_judge_note": row["_judge_note"], "note": row["note"]}
    return {name: row[name] for name in _CORRECTED} | {"_labelled": row["labelled"], "sd": None}


def trends(source: ExhibitSource) -> list[Row]:
    """Those over three or more levels. Over two, a trend says what the contrast does."""
    if all(sum(number(level) is not None for level in f.levels) < 3 for f in source.manifest.factors):
        return []
    return [row for row in source.frame("FROM trends").to_dicts() if len(row["fitted_levels"]) > 2]


def straight_trends(source: ExhibitSource) -> list[Row]:
    """Where a rate tips from one end to the other, its threshold describes it, and a line does not."""
    return [row for row in trends(source) if not tips(crossing_of(source, row, row["factor"]))]


def turning_points(source: ExhibitSource, trend: Row) -> list[tuple[Row, Row]]:
    """The rows of `estimates` at the ends of a line's largest rise and largest fall, if it has both, in order."""
    factor, estimates = trend["factor"], source.once(_estimates_by_cell)
    cells = (source.cells.of({**trend, factor: level}) for level in _fitted(source, trend))
    line = [row for cell in cells if (row := estimates[trend["metric"], cell.id])["n"]]
    if len(line) < 3:
        return []
    moves = [_largest_move(line, sign) for sign in (1, -1)]
    sizes = [abs(end["mean"] - start["mean"]) for start, end in moves]
    if min(sizes) <= max(NOTABLE_TURN * max(sizes), 1e-13 * abs(line[0]["mean"])):
        return []
    return sorted(moves, key=lambda move: line.index(move[0]))


def _fitted(source: ExhibitSource, trend: Row) -> list[Level]:
    """The trend's levels as the cells have them."""
    factor = next(f for f in source.cells.factors if f.column == trend["factor"])
    by_number = {number(given): stored_level(factor, given) for given in factor.levels}
    return [by_number[value] for value in trend["fitted_levels"]]


def _estimates_by_cell(source: ExhibitSource) -> dict[tuple[str, str], Row]:
    return {
        (row["metric"], source.cells.of(row).id): row for row in source.frame("FROM estimates").to_dicts()
    }


def _largest_move(line: Sequence[Row], sign: int) -> tuple[Row, Row]:
    """Upwards if `sign` is 1, and downwards if it is -1."""
    moves, start = [], line[0]
    for row in line:
        if sign * row["mean"] <= sign * start["mean"]:
            start = row
        moves.append((start, row))
    return max(moves, key=lambda move: sign * (move[1]["mean"] - move[0]["mean"]))


def _without_noise(row: Row) -> dict[str, Any]:
    """What is left when equal numbers are subtracted in floating point is zero."""
    scale = max(abs(row["level_mean"] or 0), abs(row["baseline_mean"] or 0))
    return {name: 0.0 for name in _NOISY if row[name] is not None and abs(row[name]) <= 1e-13 * scale}
