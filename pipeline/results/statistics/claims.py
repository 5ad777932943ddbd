"""Resolves a study's claims against its grid, into weighted sums of metrics in cells."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pipeline.core.encoding import to_json
from pipeline.results.statistics.ordering import number, shown_cells
from pipeline.results.statistics.plan import Check, Claim
from pipeline.results.store.manifest import Level, Manifest, PlannedCell

_ABSENT = object()


@dataclass(frozen=True)
class Term:
    cell: int
    metric: str
    weight: int
    derived: str = ""
    """What is taken of the metric in place of its value, as derived_claims.sql names it."""


@dataclass(frozen=True)
class PlacedTest:
    """One test at one place in the grid. `untested` says why it has no terms."""

    claim: str
    scope: str
    test: Check
    metric: str
    label: str
    terms: tuple[Term, ...] = ()
    untested: str | None = None


def level_text(level: object) -> str:
    return level if isinstance(level, str) else to_json(level)


def is_scripted(planned: PlannedCell) -> bool:
    return any(model.scripted for model in planned.cell.models.values())


def matching(manifest: Manifest, where: Mapping[str, Level]) -> list[int]:
    """The cells at these levels."""
    return [
        index
        for index, planned in enumerate(manifest.cells)
        if all(_setting(planned, key) == level for key, level in where.items())
    ]


def comparisons(manifest: Manifest, claims: Sequence[Claim]) -> list[PlacedTest]:
    return [found for claim in claims for found in _of_claim(manifest, claim)]


def family_size(compared: Sequence[PlacedTest]) -> int:
    """How many intervals must hold jointly. Tests of the same quantity share one."""
    return len({(c.terms, c.test.ratio is None) for c in compared if c.terms})


def _setting(planned: PlannedCell, key: str) -> object:
    """A factor's level, or the value of a setting that this grid holds fixed."""
    if key in planned.levels:
        return planned.levels[key]
    section, _, name = key.partition(".")
    if section == "env":
        return planned.cell.settings.get(name, _ABSENT)
    if section == "model":
        main = [model for model in planned.cell.models.values() if model.name == planned.cell.model]
        return getattr(main[0], name, _ABSENT) if main else _ABSENT
    return planned.cell.clock if key == "clock" else _ABSENT


def _of_claim(manifest: Manifest, claim: Claim) -> Iterator[PlacedTest]:
    named = {key for test in claim.tests for key in (*test.varied, *test.where, test.threshold or "")}
    is_finding = claim.published is not None or any(test.published is not None for test in claim.tests)
    cells = _testable(manifest, claim.tests, range(len(manifest.cells)))
    for scope in _settings_of(manifest, named, cells) or [{}]:
        found = [
            comparison
            for test in claim.tests
            for metric in test.metric
            for comparison in _of_test(manifest, claim.name, scope, test, metric)
        ]
        reason = next((c.untested for c in found if c.untested), None)
        if is_finding and any(is_scripted(manifest.cells[t.cell]) for c in found for t in c.terms):
            reason = "Scripted agents get no verdict on a published finding."
        # A claim that can never be supported takes no share of the error rate.
        yield from (replace(c, terms=(), untested=reason) for c in found) if reason else found


def _of_test(
    manifest: Manifest, claim: str, scope: Mapping[str, Level], test: Check, metric: str
) -> Iterator[PlacedTest]:
    fixed = {**scope, **test.where}
    name = f"{metric} − {test.minus}" if test.minus else metric
    signed = [[(key, two[0], 1), (key, two[1], -1)] for key, two in test.varied.items()]
    corners = [
        ({key: level for key, level, _ in corner}, math.prod(sign for *_, sign in corner))
        for corner in itertools.product(*signed)
    ]
    involved = [cell for levels, _ in corners for cell in matching(manifest, fixed | levels)]
    derived, problem = _derived(manifest, test)
    named = {*fixed, *test.varied, test.threshold or ""}
    for rest in _settings_of(manifest, named, _testable(manifest, [test], involved)) or [{}]:
        label = _label(test, {**test.where, **rest})
        comparison = PlacedTest(claim, spelt(scope), test, name, label)
        if problem:
            yield replace(comparison, untested=problem)
            continue
        terms = []
        for levels, weight in corners:
            if not (cells := matching(manifest, fixed | rest | levels)):
                absent = f"The grid has no cell with {spelt(fixed | rest | levels)}."
                yield replace(comparison, untested=absent)
                break
            terms.append(Term(cells[0], metric, weight, derived))
            if test.minus:
                terms.append(Term(cells[0], test.minus, -weight, derived))
        else:
            yield replace(comparison, terms=tuple(terms))


def _testable(manifest: Manifest, tests: Sequence[Check], cells: Iterable[int]) -> list[int]:
    """A mix has an effect only where it treats someone."""
    if not any(test.effect for test in tests):
        return list(cells)
    return [cell for cell in cells if (mix := manifest.cells[cell].cell.mix) and mix.treated]


def _derived(manifest: Manifest, test: Check) -> tuple[str, str | None]:
    """What the test takes of its metric, and why this grid cannot give that, if so."""
    if test.effect:
        counts = {planned.cell.mix.treated for planned in manifest.cells if planned.cell.mix}
        return test.effect, None if 0 in counts and len(
            counts
        ) > 1 else "The grid needs mix.treated at 0 and above."
    if test.threshold:
        for factor in manifest.factors:
            if factor.key == test.threshold and sum(number(level) is not None for level in factor.levels) > 1:
                return f"threshold of {factor.column}", None
        return "", f"The grid has no two numbers for {test.threshold}."
    return "", None


def _settings_of(manifest: Manifest, named: set[str], cells: Sequence[int]) -> list[dict[str, Level]]:
    """The distinct levels that these cells have of the varied factors that are not named."""
    keys = [f.key for f in manifest.factors if f.varies and f.key not in named]
    chosen = [manifest.cells[cell].levels for cell in sorted(cells)]
    settings = ({key: chosen[i][key] for key in keys} for i in shown_cells(manifest.factors, chosen))
    return list({to_json(setting): setting for setting in settings}.values())


def spelt(levels: Mapping[str, Level]) -> str:
    return ", ".join(f"{key}={level_text(level)}" for key, level in levels.items())


def _label(test: Check, where: Mapping[str, Level]) -> str:
    sign = " / " if test.ratio else " − "
    parts = [f"{key}: {sign.join(map(level_text, two))}" for key, two in test.varied.items()]
    compared = " × ".join(f"({part})" for part in parts) if len(parts) > 1 else "".join(parts)
    taken = (
        f"threshold along {test.threshold}"
        if test.threshold
        else f"{test.effect} effect"
        if test.effect
        else ""
    )
    compared = ", ".join(filter(None, (taken, compared))) or "mean"
    return f"{compared} at {spelt(where)}" if where else compared
