"""What one run of a cell may cost: assumed from a rehearsal, or measured in a pilot."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from pipeline.core.records import Request, Usage
from pipeline.core.spec import TREATED, Cell, ModelSpec
from pipeline.models import surcharges
from pipeline.models.pricing import cost, worst_case
from pipeline.planning.rehearsal import Rehearsal
from pipeline.results.api import Results
from pipeline.results.statistics.lengthening import mean_interval

LOW_OUTPUT_TOKENS = 100
HIGH_OUTPUT_TOKENS = 1500
ASSUMPTIONS = (
    "Assumed costs take as many calls, with as long a history, as the busiest scripted baseline makes. "
    f"Low: every earlier message is a cache hit, and a reply has {LOW_OUTPUT_TOKENS} more tokens than the script's. "
    f"High: nothing is cached, any surcharge that can apply does, "
    f"and a reply has {HIGH_OUTPUT_TOKENS:,} more, which stay in the history. "
    "A model may take more turns or think longer; a pilot of two repetitions gives better figures (--pilot)."
)

Draw = tuple[str, int, str, str]


@dataclass(frozen=True)
class Estimate:
    low: float
    high: float
    basis: str

    def times(self, factor: float) -> "Estimate":
        return Estimate(self.low * factor, self.high * factor, self.basis)


def askers(rehearsed: Iterable[tuple[Cell, Rehearsal]]) -> Counter[Draw]:
    """How many cells send each request, and so would share its price."""
    return Counter(
        draw
        for cell, rehearsal in rehearsed
        for draw in {_draw(cell, request) for request, _ in rehearsal.calls}
    )


def _draw(cell: Cell, request: Request) -> Draw:
    return request.agent, request.turn, request.hash, cell.model_of(request.role, request.treated).answerer


def assumed(cell: Cell, rehearsal: Rehearsal, sharing: Mapping[Draw, int] | None = None) -> Estimate | None:
    if not rehearsal.calls:
        return None
    low = high = 0.0
    replies_in_context: Counter[str] = Counter()
    for request, usage in rehearsal.calls:
        model = cell.model_of(request.role, request.treated)
        earlier = replies_in_context[request.agent] if request.seen_messages else 0
        replies_in_context[request.agent] = earlier + 1
        short, long = (
            min(usage.output_tokens + n, model.max_tokens) for n in (LOW_OUTPUT_TOKENS, HIGH_OUTPUT_TOKENS)
        )
        among = sharing.get(_draw(cell, request), 1) if sharing else 1
        low += _in_tier(model, Usage(usage.input_tokens, request.seen_tokens, output_tokens=short)) / among
        grown = usage.input_tokens + earlier * min(HIGH_OUTPUT_TOKENS, model.max_tokens)
        surcharge = surcharges.dearest(model.model_copy(update={"tier": "standard"}))
        high += _in_tier(model, Usage(grown, output_tokens=long)) * surcharge / among
    return Estimate(low, high, "assumed")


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
    return Estimate(max(low, 0), high, basis)
