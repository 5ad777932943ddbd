"""A study's claims, stopping rule, ratios and published figures, validated before anything runs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, field_validator, model_validator

from pipeline.core.environment import Metric
from pipeline.core.errors import InputError, explain, suggest
from pipeline.core.spec import Frozen, added
from pipeline.results.statistics.bounds import ALPHA, bounds, two_sided
from pipeline.results.statistics.columns import MEANINGS
from pipeline.results.store.manifest import Factor, Level, Manifest

RESERVED_COLUMNS = frozenset({*MEANINGS, "filename"})
"""Columns of the views, which no factor's column may be named after."""

FIRST_LOOK, MOST_LOOKS = 10, 10

Levels = dict[str, Level]
TwoLevels = dict[str, tuple[Level, Level]]


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


class _Section(Frozen):
    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(f"there is no key '{key}'. {suggest(str(key), cls.model_fields)}")
        return {key: value for key, value in given.items() if value is not None}


class Check(_Section):
    """One test of a claim. In each two levels, the second is subtracted from the first, or divides it."""

    metric: Annotated[tuple[str, ...], BeforeValidator(_listed), Field(min_length=1)]
    minus: str | None = None
    contrast: TwoLevels | None = Field(None, min_length=1, max_length=1)
    interaction: TwoLevels | None = Field(None, min_length=2, max_length=2)
    ratio: TwoLevels | None = Field(None, min_length=1, max_length=2)
    where: Levels = Field(default_factory=dict)
    expect: str
    against: float | None = None
    published: float | None = None
    judged: bool = False
    effect: Literal["direct", "spillover"] | None = added(
        None, description="Tests this effect of a mix on the metric."
    )
    threshold: str | None = added(
        None, description="Tests the level of this factor at which the rate crosses one half."
    )

    @property
    def varied(self) -> TwoLevels:
        return self.contrast or self.interaction or self.ratio or {}

    @property
    def reference(self) -> float:
        """What `expect` is relative to."""
        return float(self.ratio is not None) if self.against is None else self.against

    @property
    def margin(self) -> float | None:
        return float(self.expect.removeprefix("within ±")) if self.expect.startswith("within") else None

    @field_validator("expect")
    @classmethod
    def _expectation(cls, given: str) -> str:
        text = given.strip().lower()
        within = re.fullmatch(r"within\s*(?:±|\+/?-)?\s*(\d*\.?\d+(?:e[-+]?\d{1,2})?)", text)
        if within and float(within[1]) > 0:
            return f"within ±{float(within[1])}"
        if text not in ("positive", "negative"):
            raise ValueError("write positive, negative, or within and a margin above 0, as in 'within 0.1'")
        return text

    @model_validator(mode="after")
    def _one_comparison(self) -> Self:
        if sum(map(bool, (self.contrast, self.interaction, self.ratio))) > 1:
            raise ValueError(
                "give only one of contrast, interaction and ratio; a claim may list several tests"
            )
        if self.ratio and self.minus:
            raise ValueError("a ratio cannot take minus; define the difference in metrics.sql")
        if sum(map(bool, (self.effect, self.threshold, self.ratio))) > 1:
            raise ValueError("give only one of effect, threshold and ratio")
        if self.threshold in (*self.varied, *self.where):
            raise ValueError(f"a threshold takes all levels of {self.threshold}, so name none of them")
        if self.threshold and self.against is None and not (self.varied or self.minus):
            raise ValueError("say which level the threshold is compared with, as in against: 5")
        for key, (level, baseline) in self.varied.items():
            if level == baseline or key in self.where:
                raise ValueError(f"{key} needs two different levels, and cannot be fixed by where as well")
        return self


class Claim(_Section):
    name: str = Field(min_length=1)
    text: str = ""
    published: str | None = Field(None, coerce_numbers_to_str=True)
    tests: tuple[Check, ...] = Field(min_length=1)


class PublishedFigure(_Section):
    metric: str
    statistic: Literal["mean", "median"] = "mean"
    where: Levels = Field(default_factory=dict)
    value: float
    note: str | None = None
    judged: bool = False


class Ratio(_Section):
    name: str
    numerator: str
    denominator: str
    judged: bool = False


class LookBound(Frozen):
    n: int
    z: float
    alpha: float


class StoppingRule(_Section):
    """Watches the contrasts of `metric` if it is given, else the claims, else the first main metric."""

    looks: tuple[int, ...] | int = ()
    metric: str | None = None
    factor: str | None = None
    where: Levels = Field(default_factory=dict)
    bounds: tuple[LookBound, ...] = Field((), description="Computed from the looks.")


class AnalysisPlan(_Section):
    claims: tuple[Claim, ...] = ()
    stopping: StoppingRule | None = None
    ratios: tuple[Ratio, ...] = ()
    published: tuple[PublishedFigure, ...] = ()

    def looks(self, reps: int) -> tuple[int, ...]:
        """The repetitions at each look. The last look is always at all of them."""
        given = self.stopping.looks if self.stopping else ()
        if isinstance(given, int):
            return tuple(round(reps * look / given) for look in range(1, min(given, MOST_LOOKS + 1) + 1))
        return (*given, reps) if given and given[-1] < reps else given


def check(
    analysis: Mapping[str, Any],
    *,
    factors: Sequence[Factor],
    cells: Sequence[Mapping[str, Level]],
    metrics: Sequence[Metric],
    reps: int,
    wordings: int = 0,
) -> dict[str, Any]:
    """The plan as the manifest stores it. Only `stopping` depends on the grid."""
    try:
        plan = AnalysisPlan.model_validate(analysis)
    except ValidationError as error:
        raise InputError(f"In the study, {explain(error)}") from None
    names = [claim.name for claim in plan.claims]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"In the study, two claims are named '{twice[0]}'. Rename one.")
    declared, keys = [metric.name for metric in metrics], [factor.key for factor in factors]
    for place, used, named in _references(plan):
        for metric in used:
            if metric and declared and metric not in declared:
                raise InputError(
                    f"{place}: the environment declares no '{metric}'. {suggest(metric, declared)}"
                )
        # A dotted key may name a setting that an override has fixed, so that it is no factor now.
        for key in named:
            if key not in (*keys, "clock") and "." not in key:
                raise InputError(f"{place}: '{key}' is no factor's key. {suggest(key, keys)}")
    stopping = _stopping(plan, factors, cells, metrics, reps, wordings)
    return plan.model_copy(update={"stopping": stopping}).model_dump(mode="json")


def untestable(manifest: Manifest) -> Iterator[str]:
    """A warning for each claim that no look can decide, or that names a level outside the grid, as a misspelling does."""
    levels = {factor.key: factor.levels for factor in manifest.factors}
    plan = AnalysisPlan.model_validate(manifest.analysis)
    for claim in plan.claims:
        if plan.stopping and not plan.stopping.metric and any(test.judged for test in claim.tests):
            yield (
                f"The sweep cannot stop early, since the claim '{claim.name}' is scored only after the runs. "
                "Give stopping.metric=NAME."
            )
        compared = [(key, level) for test in claim.tests for key, two in test.varied.items() for level in two]
        fixed = [(key, level) for test in claim.tests for key, level in test.where.items() if key in levels]
        if absent := [
            f"{key}={level}" for key, level in (*compared, *fixed) if level not in levels.get(key, ())
        ]:
            yield f"The claim '{claim.name}' cannot be tested in full: the grid has no {absent[0]}."


def _references(plan: AnalysisPlan) -> Iterator[tuple[str, Sequence[str | None], Sequence[str]]]:
    """Each place that names metrics and factors, and those names."""
    for claim in plan.claims:
        for test in claim.tests:
            used = () if test.judged else (*test.metric, test.minus)
            yield f"Claim '{claim.name}'", used, (*test.varied, *test.where, *filter(None, [test.threshold]))
    for figure in plan.published:
        yield "published", () if figure.judged else (figure.metric,), tuple(figure.where)
    for ratio in plan.ratios:
        yield f"Ratio '{ratio.name}'", () if ratio.judged else (ratio.numerator, ratio.denominator), ()
    if plan.stopping:
        yield "stopping.metric", (plan.stopping.metric,), ()


def _stopping(
    plan: AnalysisPlan,
    factors: Sequence[Factor],
    cells: Sequence[Mapping[str, Level]],
    metrics: Sequence[Metric],
    reps: int,
    wordings: int,
) -> StoppingRule | None:
    rule, looks = plan.stopping, plan.looks(reps)
    if rule is None or not (rule.looks or (rule.metric and "looks" not in rule.model_fields_set)):
        return None
    rising = list(looks) == sorted(set(looks))
    if not (rising and 2 <= len(looks) <= MOST_LOOKS and looks[0] >= FIRST_LOOK and looks[-1] == reps):
        raise InputError(
            f"stopping.looks gives looks at {list(looks)} of {reps} repetitions. It needs 2 to {MOST_LOOKS} "
            f"rising looks, the first at {FIRST_LOOK} or more and none beyond reps, as in "
            "reps=20 'stopping.looks=[10,15,20]'. 'stopping.looks=[]' switches early stopping off."
        )
    if not (rule.metric or plan.claims or any(metric.main for metric in metrics)):
        raise InputError("Early stopping has nothing to watch. Give stopping.metric=NAME, or list claims.")
    varied = [factor.key for factor in factors if factor.varies]
    if rule.factor is not None and (rule.factor not in varied or rule.factor in rule.where):
        raise InputError(f"stopping.factor: '{rule.factor}' is not varied. {suggest(rule.factor, varied)}")
    matching = [c for c in cells if all(key in c and c[key] == level for key, level in rule.where.items())]
    if (rule.where or not plan.claims) and len(matching) < 2:
        raise InputError("Early stopping has no two cells to compare. Check the grid and stopping.where.")
    # Rounded, so that another machine's last bit does not look like a changed plan.
    computed = [
        LookBound(n=n, z=round(z, 4), alpha=float(f"{two_sided(z):.4g}"))
        for n, z in zip(looks, bounds(looks, ALPHA, wordings > 0), strict=True)
    ]
    return rule.model_copy(update={"looks": looks, "bounds": tuple(computed)})
