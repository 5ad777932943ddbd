"""How well raters agree: Cohen's kappa for each pair, Krippendorff's alpha for all."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.core import Draws
from pipeline.judging.rubric import Rubric, RubricQuestion
from pipeline.judging.tables import Row, read_rows, write_rows
from pipeline.results.editing import editing
from pipeline.results.reader.folder_reader import Reader

RESAMPLES = 2000
MIN_REPETITIONS = 10

Counts = NDArray[np.float64]
"""Pairs of scores, counted by the first and the second score. Leading axes are kept."""


def kappa(confusion: Counts) -> Counts:
    total = confusion.sum((-2, -1))
    by_chance = (confusion.sum(-1) * confusion.sum(-2)).sum(-1)
    return _ratio(total * np.trace(confusion, axis1=-2, axis2=-1) - by_chance, total**2 - by_chance)


def alpha(coincidences: Counts, distances: Counts) -> Counts:
    totals = coincidences.sum(-1)
    observed = (coincidences * distances).sum((-2, -1))
    expected = (totals[..., :, None] * totals[..., None, :] * distances).sum((-2, -1))
    return 1 - _ratio((totals.sum(-1) - 1) * observed, expected)


def coincidences(units: Iterable[Sequence[int]], scale: Sequence[int]) -> Counts:
    """Krippendorff's matrix, from the scores that each item was given."""
    counts = np.zeros((len(scale), len(scale)))
    for unit in units:
        for first, second in itertools.permutations(unit, 2):
            counts[scale.index(first), scale.index(second)] += 1 / (len(unit) - 1)
    return counts


def update_agreement(reader: Reader, rubric: Rubric) -> list[Row]:
    """Compares every judge and person who scored this version of the rubric, and stores the result."""
    reader.refresh()
    verdicts = read_rows(reader, "verdicts", rubric)
    ratings = [
        *(row | {"rater": f"{row['judge']} (model {row['judge_id'][:6]})"} for row in verdicts),
        *(row | {"rater": f"{row['rater']} (person)"} for row in read_rows(reader, "labels", rubric)),
    ]
    rows = [
        {"rubric": rubric.name, "rubric_version": rubric.version, "question": question.name, **row}
        for question in rubric.content.questions
        for row in compare(question, [r for r in ratings if r["question"] == question.name])
    ]
    if rows:
        with editing(reader):
            write_rows(reader, "agreement", rows)
    return rows


def compare(question: RubricQuestion, ratings: Iterable[Mapping[str, Any]]) -> Iterator[Row]:
    """From rows of seed, item_id, rater and score."""
    scale = list(question.scale)
    seeds: dict[int, dict[str, dict[str, int]]] = defaultdict(lambda: defaultdict(dict))
    for rating in ratings:
        if rating["score"] is not None:
            seeds[rating["seed"]][rating["item_id"]][rating["rater"]] = rating["score"]
    repetitions = [[unit for unit in seeds[seed].values() if len(unit) > 1] for seed in sorted(seeds)]
    raters = sorted({rater for units in repetitions for unit in units for rater in unit})
    for first, second in itertools.combinations(raters, 2):
        confusions = np.zeros((len(repetitions), len(scale), len(scale)))
        for index, units in enumerate(repetitions):
            for unit in units:
                if first in unit and second in unit:
                    confusions[index, scale.index(unit[first]), scale.index(unit[second])] += 1
        if shared := int(confusions.sum()):
            found = _estimate(kappa, confusions)
            yield {"raters": f"{first}, {second}", "statistic": "kappa", "items": shared, **found}
    if raters:
        # Scores are averaged into metrics, so their distances count. With two points this is nominal alpha.
        distances = np.subtract.outer(scale, scale).astype(float) ** 2
        matrices = np.array([coincidences([list(u.values()) for u in units], scale) for units in repetitions])
        found = _estimate(lambda counts: alpha(counts, distances), matrices)
        yield {
            "raters": f"all {len(raters)}",
            "statistic": "alpha",
            "items": sum(map(len, repetitions)),
            **found,
        }


def _estimate(statistic: Callable[[Counts], Counts], by_repetition: Counts) -> Row:
    """Items of one repetition share their world, so whole repetitions are resampled."""
    counts = by_repetition[by_repetition.sum((1, 2)) > 0]
    total, n = counts.sum(0), len(counts)
    value = float(statistic(total))
    row = {"same": float(np.trace(total) / total.sum()), "value": None if np.isnan(value) else value}
    if n >= MIN_REPETITIONS:
        weights = Draws(0).rng("agreement").multinomial(n, [1 / n] * n, RESAMPLES)
        values = statistic(np.tensordot(weights, counts, 1))
        # An interval from resamples that are all alike, or often undefined, would claim too much.
        if np.isnan(values).mean() < 0.025:
            low, high = np.nanquantile(values, [0.025, 0.975])
            if high - low > 1e-9:
                return row | {"ci_low": float(low), "ci_high": float(high)}
    return row | {"ci_low": None, "ci_high": None}


def _ratio(numerator: Counts, denominator: Counts) -> Counts:
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.nan))
