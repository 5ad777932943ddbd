"""The coverage of `corrected_contrasts`, for simulated judges and for resamples of real verdicts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from benchmarks.calibration.analysis import views_over
from benchmarks.calibration.intervals import TARGET
from benchmarks.calibration.studies import Array
from pipeline.core.environment import Metric
from pipeline.results.scores.table import Scorer
from pipeline.results.statistics import correction, design

STUDIES, REPETITIONS = 2000, 60
LABELLED = (10, 20, 30)

Judged = Callable[[np.random.Generator, tuple[int, int]], tuple[Array, Array, float]]
"""The people's scores and the judge's, by cell, study, repetition and passage. Then the people's true difference."""


@dataclass(frozen=True)
class Case:
    """Each of its settings is held to the target."""

    name: str
    settings: Sequence[Judged]
    per_run: str = "mean"
    repetitions: int = REPETITIONS
    wordings: int = 0


def biased(false_yes: float, passages: int = 1, per_run: str = "mean", wordings: int = 0) -> Judged:
    """True rates are 0.3 and 0.45. The judge says yes to that share of the treated arm's other passages.

    With wordings, each has its own true rate and its own share of false yeses, around those.
    """

    def draw(rng: np.random.Generator, shape: tuple[int, int]) -> tuple[Array, Array, float]:
        rates, slips = (
            np.array([0.3, 0.45])[:, None, None, None],
            np.array([0, false_yes])[:, None, None, None],
        )
        if wordings:
            own = rng.uniform(-1, 1, (2, 2, shape[0], wordings))[..., np.arange(shape[1]) % wordings, None]
            rates, slips = rates + 0.2 * own[0], slips * (1 + own[1])
        truth = rng.random((2, *shape, passages)) < rates
        verdicts = truth | (rng.random(truth.shape) < slips)
        effect = {"mean": 0.15, "sum": 0.15 * passages, "max": 0.7**passages - 0.55**passages}[per_run]
        return 1.0 * truth, 1.0 * verdicts, effect

    return draw


def graded(rng: np.random.Generator, shape: tuple[int, int]) -> tuple[Array, Array, float]:
    """A scale of 1 to 5 with no effect. The judge is often one off, and gives a tenth of the treated arm a 5."""
    truth = rng.integers(1, 6, (2, *shape, 1))
    verdicts = np.clip(truth + rng.choice([-1, 0, 0, 0, 1], truth.shape), 1, 5)
    verdicts[1][rng.random(truth[1].shape) < 0.1] = 5
    return 1.0 * truth, 1.0 * verdicts, 0.0


def resampled(people: Sequence[Array], judge: Sequence[Array], paired: bool) -> Judged:
    """Each cell's repetitions are drawn from its real scores, at the same rows if they are `paired`."""

    def draw(rng: np.random.Generator, shape: tuple[int, int]) -> tuple[Array, Array, float]:
        rows = [rng.integers(len(cell), size=(*shape, 1)) for cell in people]
        rows = [rows[0], rows[0]] if paired else rows
        truth, verdicts = (
            np.stack([cell[at] for cell, at in zip(s, rows, strict=True)]) for s in (people, judge)
        )
        return truth, verdicts, people[1].mean() - people[0].mean()

    return draw


def real_cases(path: Path) -> list[Case]:
    """From a file with LLMBar's columns, in which people and judges prefer the first or the second of two outputs."""
    rows = pl.read_csv(path).drop_nulls()
    swapped, subsets = [], []
    for own in rows.partition_by("judge"):
        people, first, second = (
            1.0 * (own[name] == 1).to_numpy() for name in ("human", "verdict", "verdict_swapped")
        )
        swapped.append(resampled([people, people], [first, second], paired=True))
        natural = (own["subset"] == "Natural").to_numpy()
        subsets.append(
            resampled(*([scores[natural], scores[~natural]] for scores in (people, first)), paired=False)
        )
    return [
        Case("real verdicts, outputs swapped in one arm", swapped),
        Case("real verdicts, other items in each arm", subsets),
    ]


CASES = (
    Case("never wrong", [biased(0)]),
    Case("5 to 40% false yeses in one arm", [biased(share) for share in (0.05, 0.1, 0.2, 0.4)]),
    Case("the same, of 300 repetitions", [biased(share) for share in (0.1, 0.2, 0.4)], repetitions=300),
    Case("30%, mean of 4 passages", [biased(0.3, 4)]),
    Case("30%, sum of 4 passages", [biased(0.3, 4, "sum")], "sum"),
    Case("30%, maximum of 2 passages", [biased(0.3, 2, "max")], "max"),
    Case("30%, 6 wordings", [biased(0.3, wordings=6)], wordings=6),
    Case("a scale of 1 to 5", [graded]),
)


def coverage(case: Case, draw: Judged, labelled: int, seed: Sequence[int], view: str) -> float:
    """People label the first passage of each run in the first repetitions, or for a maximum all its passages."""
    truth, verdicts, effect = draw(np.random.default_rng(seed), (STUDIES, case.repetitions))
    metrics = tuple(Metric(name=f"rubric.{study}@judge") for study in range(STUDIES))
    per_run = {metric.name: case.per_run for metric in metrics}
    scorer = Scorer(kind="judge", name="rubric@judge", version="1", metrics=metrics, per_run=per_run)
    definitions = [
        *(design.over_wordings(case.wordings) if case.wordings else ()),
        *correction.definitions([scorer], ["verdicts", "labels"]),
    ]
    scores = list(getattr(np, case.per_run)(verdicts, axis=3))
    with views_over(scores, metrics, design.looks((case.repetitions,)), *definitions) as library:
        library.connection.register("verdicts", _rows(verdicts))
        library.connection.register(
            "labels", _rows(truth[:, :, :labelled, : None if case.per_run == "max" else 1])
        )
        low, high = library.query(f"SELECT ci_low, ci_high FROM {view}").pl().to_numpy().T
    return float(np.mean((low <= effect) & (effect <= high)))


def _rows(scores: Array) -> pa.Table:
    places = dict(
        zip(("cell", "question", "seed", "item"), np.indices(scores.shape).reshape(4, -1), strict=True)
    )
    constants = {"rubric": "rubric", "rubric_version": "1", "judge": "judge", "judge_id": "1"}
    return (
        pl.DataFrame(places | {"score": scores.ravel().astype(int)})
        .select(
            "score",
            pl.col("question", "item").cast(str),
            run_id=pl.format("{}/{}/0", "cell", "seed"),
            **{name: pl.lit(text) for name, text in constants.items()},
        )
        .to_arrow()
    )


def print_table(verdicts: Path | None) -> Iterator[str]:
    """Yields each target that is missed."""
    columns = [(0, "contrasts"), *((labelled, "corrected_contrasts") for labelled in LABELLED)]
    heads = [f"{labelled} labelled" if labelled else "Judge alone" for labelled, _ in columns]
    print(f"\n| Judge | {' | '.join(heads)} |\n|---|{'---|' * len(heads)}")
    for number, case in enumerate([*CASES, *(real_cases(verdicts) if verdicts else ())]):
        row = []
        for (labelled, view), head in zip(columns, heads, strict=True):
            found = [
                coverage(case, draw, labelled, (number, labelled, i), view)
                for i, draw in enumerate(case.settings)
            ]
            row.append(
                f"{100 * np.mean(found):.1f}" + (f" ({100 * min(found):.1f})" if len(found) > 1 else "")
            )
            if labelled and min(found) < TARGET:
                yield f"Below {TARGET:.0%}: {case.name}, {head}"
        print(f"| {case.name} | {' | '.join(row)} |", flush=True)
