"""What a policy implies for a study, and how the results compare with that."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from pipeline.core import Policy
from pipeline.results.api import Results

Verdict = Literal["supported", "inconclusive", "contradicted"]


@dataclass(frozen=True)
class Mean:
    """The metric's mean lies from `low` to `high` in every cell that the SQL condition `where` selects."""

    metric: str
    low: float
    high: float
    where: str = "true"


@dataclass(frozen=True)
class Case:
    """A policy, or one for each model's name. Every claim should get `verdict`, but for the `exceptions`."""

    policy: Policy | Mapping[str, Policy]
    verdict: Verdict | None = None
    exceptions: Mapping[str, Verdict] = field(default_factory=dict)
    means: Sequence[Mean] = ()

    def policy_of(self, model: str) -> Policy:
        return self.policy[model] if isinstance(self.policy, Mapping) else self.policy


@dataclass(frozen=True)
class Comparison:
    what: str
    implied: str
    found: str
    matches: bool

    def columns(self) -> list[str]:
        return [self.what, self.implied, self.found, "yes" if self.matches else "NO"]


def compared(case: Case, results: Results) -> Iterator[Comparison]:
    yield Comparison("exit status", "0", str(results.exit_status), results.exit_status == 0)
    found: dict[str, set[str]] = {claim: set() for claim in case.exceptions}
    for claim, verdict in results.sql("SELECT claim, verdict FROM claims").rows():
        found.setdefault(claim, set()).add(verdict)
    if case.verdict and not found:
        yield Comparison("claims", case.verdict, "none", False)
    for claim, verdicts in found.items():
        implied = case.exceptions.get(claim, case.verdict)
        yield Comparison(claim, str(implied), ", ".join(sorted(verdicts)), verdicts == {implied})
    for mean in case.means:
        yield _compared_mean(mean, results)


def _compared_mean(mean: Mean, results: Results) -> Comparison:
    what = mean.metric if mean.where == "true" else f"{mean.metric} where {mean.where}"
    query = f"SELECT mean FROM estimates WHERE metric = ? AND ({mean.where})"
    values = results.sql(query, [mean.metric])["mean"].to_list()
    if not values or None in values:
        return Comparison(what, _span(mean.low, mean.high), "no value", False)
    low, high = min(values), max(values)
    return Comparison(
        what, _span(mean.low, mean.high), _span(low, high), mean.low <= low and high <= mean.high
    )


def _span(low: float, high: float) -> str:
    return f"{low:.4g}" if low == high else f"{low:.4g} to {high:.4g}"
