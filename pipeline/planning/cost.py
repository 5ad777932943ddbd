"""What one run of a cell may cost: assumed from a rehearsal, or measured in a pilot."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from statistics import fmean
from typing import Any

from pipeline.core.money import NANO, dollars
from pipeline.core.records import Request, Usage
from pipeline.core.spec import TREATED, Cell, ModelSpec
from pipeline.models import surcharges
from pipeline.models.pricing import cost, worst_case
from pipeline.planning.rehearsal import Rehearsal
from pipeline.planning.replies import REASONING, SPEECH, Case, with_real_replies
from pipeline.results.api import Results
from pipeline.results.statistics.lengthening import mean_interval

ASSUMPTIONS = (
    "Assumed costs take their calls from the scripted baselines. Likely: the baselines' mean, with caching, and replies "
    f"that say {SPEECH['likely']} tokens more and reason for {REASONING['medium']} at a medium effort or "
    f"{REASONING['high']:,} at a high one. Low: the cheapest baseline, all history cached, and {SPEECH['low']} tokens "
    f"more. High: the dearest, no cache, every surcharge, {SPEECH['high']} more, and three times the reasoning or "
    f"at least {REASONING['high']:,}. A pilot of two repetitions gives better figures (--pilot)."
)

Draw = tuple[str, int, str, str]


@dataclass(frozen=True)
class Estimate:
    low: float
    likely: float
    high: float
    basis: str = ""

    def times(self, factor: float) -> "Estimate":
        return Estimate(self.low * factor, self.likely * factor, self.high * factor, self.basis)

    def __str__(self) -> str:
        return usd(self.low) if usd(self.low) == usd(self.high) else f"{usd(self.low)} to {usd(self.high)}"


def total(estimates: Iterable[Estimate | None], times: float = 1) -> Estimate | None:
    """None if any of them is unknown."""
    low = likely = high = 0.0
    for estimate in estimates:
        if estimate is None:
            return None
        low, likely, high = low + estimate.low, likely + estimate.likely, high + estimate.high
    return Estimate(low, likely, high).times(times)


def usd(amount: float) -> str:
    return dollars(amount * NANO)


def over_baselines(rehearsal: Rehearsal, price: Callable[[Rehearsal, Case], float]) -> Estimate | None:
    if not rehearsal.calls:
        return None
    played = [rehearsal, *(other for other in rehearsal.others if other.calls)]
    return Estimate(
        min(price(one, "low") for one in played),
        fmean(price(one, "likely") for one in played),
        max(price(one, "high") for one in played),
        "assumed",
    )


def price_of(model: ModelSpec, usage: Usage, case: Case) -> float:
    surcharge = surcharges.dearest(model.model_copy(update={"tier": "standard"})) if case == "high" else 1
    return _in_tier(model, usage) * surcharge


def askers(rehearsed: Iterable[tuple[Cell, Rehearsal]]) -> Counter[Draw]:
    """How many cells send each request, and so would share its price."""
    return Counter(
        draw
        for cell, rehearsal in rehearsed
        for draw in {
            _draw(cell, request) for played in (rehearsal, *rehearsal.others) for request, _ in played.calls
        }
    )


def _draw(cell: Cell, request: Request) -> Draw:
    return request.agent, request.turn, request.hash, cell.model_of(request.role, request.treated).answerer


def assumed(cell: Cell, rehearsal: Rehearsal, sharing: Mapping[Draw, int] | None = None) -> Estimate | None:
    def price(played: Rehearsal, case: Case) -> float:
        return sum(
            price_of(model, usage, case) / (sharing.get(_draw(cell, request), 1) if sharing else 1)
            for request, model, usage in with_real_replies(cell, played, case)
        )

    return over_baselines(rehearsal, price)


def _in_tier(model: ModelSpec, usage: Usage) -> float:
    """A cache does not last from one batch to the next."""
    if model.tier == "batch":
        usage = replace(usage, cached_tokens=0, cache_write_tokens=0)
    return cost(surcharges.base_price(model), usage) * surcharges.expected(model)


def largest_reservation(cell: Cell, rehearsal: Rehearsal) -> float:
    requests = [*rehearsal.openings.values(), *(request for request, _ in rehearsal.calls)]
    return max(
        (worst_case(cell.model_of(request.role, request.treated), request).usd for request in requests),
        default=0.0,
    )


class PilotCosts:
    def __init__(self, results: Results) -> None:
        rows = results.sql(
            "SELECT cell_id, list(list_usd) FROM runs WHERE status = 'complete' GROUP BY 1"
        ).rows()
        costs: dict[str, list[float]] = dict(rows)
        self._cells = [(planned.cell, costs.get(planned.cell.id, [])) for planned in results.manifest.cells]
        paid, listed = results.sql(
            "SELECT sum(cost_usd), sum(list_usd) FROM runs WHERE status = 'complete'"
        ).row(0)
        self._usage = defaultdict[str, list[list[Any]]](list)
        for cell_id, *row in results.sql(
            "SELECT r.cell_id, c.role, a.is_treated, avg(c.input_tokens)::BIGINT, avg(cached_tokens)::BIGINT, "
            "avg(cache_write_tokens)::BIGINT, avg(c.output_tokens)::BIGINT, count(*) "
            "FROM calls c JOIN runs r USING (run_id) JOIN _agents a USING (run_id, agent) GROUP BY ALL"
        ).rows():
            self._usage[cell_id].append(row)
        config = results.manifest.config
        self._share_paid: float | None = (
            paid / listed if listed and config.get("share") and not config.get("reuse") else None
        )

    def share_paid(self, cells: Iterable[Cell]) -> float | None:
        """The part of its replies' price that it paid, if it shared them among these very cells."""
        ran = {cell.id for cell, costs in self._cells if any(costs)}
        return self._share_paid if ran == {cell.id for cell in cells} else None

    def measured(self, cell: Cell) -> Estimate | None:
        """From the same cell if the pilot ran it, or else from its other cells with the same models."""
        same = [usd for other, costs in self._cells if other.id == cell.id for usd in costs]
        alike = [usd for other, costs in self._cells if _cast(other) == _cast(cell) for usd in costs]
        if not (costs := same or alike):
            return None
        basis = f"measured in {len(costs)} runs{' of other cells' * (not same)}"
        return _interval(tuple(costs), basis).times(self._change_of_tier(cell))

    def _change_of_tier(self, cell: Cell) -> float:
        """By the tokens of the pilot's calls. After a pilot in batches, the other tiers' cache is not counted."""
        before = after = 0.0
        for other in (other for other, _ in self._cells if _cast(other) == _cast(cell)):
            for role, treated, *tokens, calls in self._usage.get(other.id, ()):
                model, usage = other.model_of(role, treated), Usage(*tokens)
                before += calls * _in_tier(model, usage)
                tier = cell.model_of(role, treated).tier
                after += calls * _in_tier(model.model_copy(update={"tier": tier}), usage)
        return after / before if before else 1.0


def _cast(cell: Cell) -> tuple[str, dict[str, str], int]:
    replaced = cell.mix.treated if cell.mix and TREATED in cell.models else 0
    return cell.env, {role: model.id for role, model in cell.models.items()}, replaced


@cache
def _interval(costs: tuple[float, ...], basis: str) -> Estimate:
    """The 95% interval of the mean, or half as much again either way for a single run."""
    low, high = mean_interval(costs) if len(costs) > 1 else (costs[0] / 2, 1.5 * costs[0])
    return Estimate(max(low, 0), fmean(costs), high, basis)
