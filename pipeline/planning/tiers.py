"""What a study costs in each tier, and the cap that it needs."""

from collections.abc import Callable, Iterator, Sequence

from pipeline.core.spec import Cell
from pipeline.models import surcharges
from pipeline.models.providers import entry_of
from pipeline.models.settings import tiers_of
from pipeline.planning.cost import Estimate, largest_reservation, usd
from pipeline.planning.rehearsal import Rehearsal

TIERS = ("standard", "flex", "batch")
FEWEST_TOKENS = 256


def in_tier(cell: Cell, tier: str) -> Cell:
    """With that tier for each model that has it."""
    models = {
        role: model.model_copy(update={"tier": tier})
        if tier in tiers_of(model, entry_of(model.id))
        else model
        for role, model in cell.models.items()
    }
    return cell.model_copy(update={"models": models})


def on_offer(cells: Sequence[Cell]) -> list[str]:
    models = [model for cell in cells for model in cell.models.values() if model.paid]
    return [tier for tier in TIERS if any(tier in tiers_of(model, entry_of(model.id)) for model in models)]


def about_the_cap(
    cells: Sequence[Cell], rehearsal: Callable[[Cell], Rehearsal], total: Estimate | None, cap: float | None
) -> Iterator[str]:
    reservation, cell = max(
        ((largest_reservation(cell, rehearsal(cell)), cell) for cell in cells), key=lambda pair: pair[0]
    )
    limit = "Running it needs budget.usd." if cap is None else f"The cap is {usd(cap)}."
    about = f"up to about {usd(reservation)}" if reservation else "its worst case"
    yield f"A call reserves {about} while it is in flight. {limit}"
    if total is None:
        return
    low, high = total.low + reservation, total.high + reservation
    yield f"To finish, the cap must cover the cost and the last call's reservation: {usd(low)} to {usd(high)}."
    if cap is None or cap >= high:
        return
    yield f"{usd(cap)} {'will not' if cap < low else 'may not'} be enough."
    model = max(
        cell.models.values(), key=lambda model: model.max_tokens * (model.price.output if model.price else 0)
    )
    price = surcharges.base_price(model)
    per_token = price.output / 1e6 * surcharges.dearest(model) if price else 0
    for cost, which in ((total.high, "higher"), (total.low, "lower")):
        fewer = model.max_tokens - (cost + reservation - cap) / per_token if per_token else 0
        if FEWEST_TOKENS <= fewer < model.max_tokens:
            yield f"At the {which} cost it would be with model.max_tokens={int(fewer)} or less, if no reply needs more."
            return
