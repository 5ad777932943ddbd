"""How likely a study is to support each of its claims, judging by a pilot."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pipeline.results.api import Results
from pipeline.results.statistics import claims, power
from pipeline.results.statistics.bounds import ALPHA, bounds, two_sided
from pipeline.results.statistics.claims import PlacedTest
from pipeline.results.statistics.plan import AnalysisPlan
from pipeline.results.statistics.power import Target
from pipeline.results.store.manifest import Manifest
from pipeline.terminal import print_table, say

WANTED = 0.8
MOST_REPS = 100_000

Values = Mapping[tuple[int, str], NDArray[np.float64]]
"""By planned cell and quantity, the value at each seed or wording of the pilot, or NaN."""


@dataclass(frozen=True)
class PilotedTest:
    test: PlacedTest
    n: int
    estimate: float
    targets: Sequence[Target]

    @property
    def beyond_margin(self) -> bool:
        check = self.test.test
        return check.margin is not None and abs(self.estimate - check.reference) > check.margin


@dataclass(frozen=True)
class ClaimPower:
    """One verdict of a study. `unknown` says why it has no tests to go by."""

    claim: str
    scope: str
    alpha: float
    tests: Sequence[PilotedTest] = ()
    unknown: str | None = None

    def at(self, reps: int) -> float:
        return power.of_targets([target for test in self.tests for target in test.targets], reps, self.alpha)

    def needed(self) -> int | None:
        return power.fewest(lambda reps: self.at(reps) >= WANTED) if self.at(MOST_REPS) >= WANTED else None

    def weakest(self, reps: int) -> PilotedTest:
        return min(self.tests, key=lambda test: power.of_targets(test.targets, reps, self.alpha))


class _Unknown(Exception):
    """The pilot cannot tell a test's power."""


def claim_powers(manifest: Manifest, values: Values) -> Iterator[ClaimPower]:
    """With early stopping, at the last look's error rate."""
    plan, reps = AnalysisPlan.model_validate(manifest.analysis), len(manifest.seeds)
    compared = claims.comparisons(manifest, plan.claims)
    overall = ALPHA / max(claims.family_size(compared), 1)
    alpha = two_sided(bounds(plan.looks(reps) or (reps,), overall, manifest.wordings > 0)[-1])
    verdicts: dict[tuple[str, str], list[PlacedTest]] = {}
    for test in compared:
        verdicts.setdefault((test.claim, test.scope), []).append(test)
    for (claim, scope), tests in verdicts.items():
        try:
            yield ClaimPower(claim, scope, alpha, [_piloted(test, values) for test in tests])
        except _Unknown as reason:
            yield ClaimPower(claim, scope, alpha, unknown=str(reason))


def show_claims(manifest: Manifest, pilot: Results, most_rows: int) -> None:
    reps, cells = manifest.planned_units, _cells_in_pilot(manifest, pilot.manifest)
    found = list(claim_powers(manifest, _values(pilot, cells)))
    if not found:
        return
    say(
        f"\nThe power of each claim is its chance of being supported by {reps:,} {manifest.interval_unit}s. It takes the "
        "pilot's estimate to be the truth, or no difference for `within`, so it is rough after a small pilot:"
    )
    rows: list[list[object]] = []
    weak = []
    for one in found[:most_rows]:
        if one.unknown:
            rows.append([one.claim, one.scope, "unknown", "", "", "", one.unknown])
            continue
        chance, weakest = one.at(reps), one.weakest(reps)
        needed = one.needed() or "out of reach"
        test = f"{weakest.test.metric}, {weakest.test.label}, expected {weakest.test.test.expect}"
        rows.append([one.claim, one.scope, f"{chance:.0%}", needed, weakest.n, weakest.estimate, test])
        weak += [one.claim] * (chance < WANTED)
    units = "wordings" if manifest.wordings else "reps"
    print_table(["claim", "scope", "power", f"{units} for 80%", "pilot n", "estimate", "weakest test"], rows)
    if len(found) > most_rows:
        say(f"… and {len(found) - most_rows:,} more verdicts.")
    if any(manifest.cells[ours].cell.id != pilot.manifest.cells[its].cell.id for ours, its in cells.items()):
        say(
            "The pilot ran these cells with other settings, prompts or items, so its figures may not carry over."
        )
    if doubted := dict.fromkeys(one.claim for one in found for test in one.tests if test.beyond_margin):
        say(f"The pilot's estimate lies outside the margin of {', '.join(doubted)}, which may well be false.")
    if weak:
        more = "add wordings" if manifest.wordings else "raise reps"
        say(
            f"Under 80% power: {', '.join(dict.fromkeys(weak))}. Before you run the study, {more}, "
            "widen a margin, or drop claims, since every test widens the intervals of the others."
        )


def _cells_in_pilot(manifest: Manifest, pilot: Manifest) -> dict[int, int]:
    """For each planned cell, the pilot's same cell, or else its only one at these levels."""
    by_id, cells = {planned.cell.id: index for index, planned in enumerate(pilot.cells)}, {}
    for index, planned in enumerate(manifest.cells):
        if planned.cell.id in by_id:
            cells[index] = by_id[planned.cell.id]
        elif pilot.env == manifest.env and len(alike := claims.matching(pilot, planned.levels)) == 1:
            cells[index] = alike[0]
    return cells


def _values(pilot: Results, cells: Mapping[int, int]) -> Values:
    """Over the seeds that the pilot has run in all of these cells, so that a gap means a lost or undefined value.

    A threshold whose interval has to be widened is left out, since its spread would overstate the power.
    """
    rows = pilot.sql(
        """
        WITH counted AS (FROM _started WHERE list_contains(?, cell)),
        seeds AS (
            SELECT seed FROM counted GROUP BY seed HAVING count(*) = (SELECT count(DISTINCT cell) FROM counted)
        ), tested AS (
            FROM _claim_values JOIN _repetitions USING (run_id) WHERE slack_low + slack_high = 0
        ), units AS (
            SELECT cell, metric, derived, _unit_of(seed) AS unit, avg(value ORDER BY seed) AS value
            FROM (SELECT DISTINCT cell, metric, derived FROM tested) CROSS JOIN seeds
            LEFT JOIN tested USING (cell, metric, derived, seed) GROUP BY ALL
        )
        SELECT cell, metric, derived, list(coalesce(value, 'nan') ORDER BY unit) FROM units GROUP BY ALL
        """,
        [list(cells.values())],
    ).rows()
    planned = {its: ours for ours, its in cells.items()}
    return {
        (planned[cell], _quantity(metric, derived)): np.array(values)
        for cell, metric, derived, values in rows
        if cell in planned
    }


def _quantity(metric: str, derived: str) -> str:
    return f"{metric} ({derived})" if derived else metric


def _piloted(test: PlacedTest, values: Values) -> PilotedTest:
    if test.untested:
        raise _Unknown(test.untested)
    wanted = [(term.cell, _quantity(term.metric, term.derived)) for term in test.terms]
    if absent := [quantity for cell, quantity in wanted if (cell, quantity) not in values]:
        remedy = "Run and judge them." if test.test.judged else "Run them."
        if test.terms[0].derived:
            remedy = "Run them with this claim" + (", at closer levels." if test.test.threshold else ".")
        raise _Unknown(f"The pilot has no {absent[0]} in some cells of {test.label}. {remedy}")
    terms = np.array([values[key] for key in wanted])
    usable = np.isfinite(terms).all(axis=0)
    if usable.sum() < 2:
        raise _Unknown(f"The pilot has under two repetitions with {test.metric} for {test.label}.")
    terms = np.where(usable, terms, np.nan)
    estimate, targets = _targets(test, terms)
    scale = 1e-12 * np.nanmax(np.abs(terms))
    if any(np.ptp(target.values[usable]) <= scale for target in targets):
        raise _Unknown(f"In the pilot, {test.metric} never varies for {test.label}.")
    return PilotedTest(test, int(usable.sum()), estimate, targets)


def _targets(test: PlacedTest, terms: NDArray[np.float64]) -> tuple[float, list[Target]]:
    """The pilot's estimate, and what claims.sql asks of the test, restated as t intervals."""
    check, weights = test.test, np.array([term.weight for term in test.terms])
    means, reference, margin = np.nanmean(terms, axis=1), check.reference, check.margin
    low = -math.inf if check.expect == "negative" else reference - (margin or 0)
    high = math.inf if check.expect == "positive" else reference + (margin or 0)
    if not check.ratio:
        estimate = float(weights @ means)
        return estimate, [Target(weights @ terms + (reference - estimate if margin else 0), low, high)]
    if means[1] == 0 or (len(terms) > 2 and min(*means, reference) <= 0):
        raise _Unknown(f"In the pilot, a mean of {test.metric} leaves no ratio for {test.label}.")
    estimate = float(np.prod(means**weights))
    truth = reference if margin else estimate
    if len(terms) > 2:
        logs = math.log(truth) + weights / means @ terms
        return estimate, [Target(logs, math.log(low) if low > 0 else -math.inf, math.log(high))]
    # Fieller's interval has limits if y is clear of 0, and lies above r if x - r * y does.
    x, y = terms * np.sign(means[1])
    x = x + (truth - estimate) * y
    above = [Target(x - low * y, low=0)] if math.isfinite(low) else []
    below = [Target(x - high * y, high=0)] if math.isfinite(high) else []
    return estimate, [*above, *below, *([Target(y, low=0)] if np.nanstd(y) > 1e-12 * abs(means[1]) else [])]
