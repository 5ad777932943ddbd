"""Factors on a model's price that an account's defaults can switch on: a tier of service, or a region.

They are read from the price table when a call is made, so they also hold for a price that a user gave.

matchrep reserves for the priority tier (usually 2×) at Azure and at gateways to OpenAI, and for regional
processing (1.1×) at Anthropic and Vertex. OpenAI's own address is asked for the standard tier.
"""

import math
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from pipeline.core.spec import ModelSpec, Price, Rates
from pipeline.models import table, wire
from pipeline.models.providers import at_own_address, dialect_behind, dialect_of, entry_of, provider_of

HALF = 0.5
"""What a batch and flex cost, where the price table does not say."""

_TIER_RATE = re.compile(r"(\w+_cost(?:_per_token)?(?:_above_\d+k_tokens)?)_(priority|ultrafast|flex)")


def dearest(model: ModelSpec) -> float:
    """The most that a call's price can be multiplied by."""
    dialect = dialect_behind(model)
    possible = set(dialect.surcharges)
    # The provider obeys the tier that it is sent. A gateway may drop it or set its own.
    if "service_tier" in dialect.arguments and at_own_address(model):
        possible.discard("priority")
    if model.tier == "batch":
        possible.discard("priority")
    return math.prod(max(_factors(model.id).get(name, 1.0), 1.0) for name in possible)


def expected(model: ModelSpec) -> float:
    """The factor of the tier that is asked for. A flex call may be served, and billed, as a standard one."""
    return _factors(model.id).get("flex", 1.0) if model.tier == "flex" else 1.0


def base_price(model: ModelSpec) -> Price | None:
    """What the factors apply to. In a batch each rate has a discount of its own, and the cache may have none."""
    if model.price is None or model.tier != "batch":
        return model.price
    entry = entry_of(model.id)
    read, written, cached = (
        entry[f"{column}_batches"] / entry[column]
        if entry.get(f"{column}_batches") and entry.get(column)
        else None
        for column in ("input_cost_per_token", "output_cost_per_token", "cache_read_input_token_cost")
    )
    factors = dict.fromkeys(("input", "cache_write"), read or HALF) | {"cached_input": cached or HALF}
    factors |= dict.fromkeys(("output", "reasoning"), written or HALF)

    def discounted(rates: Rates) -> dict[str, float | None]:
        lower = {name: (usd := getattr(rates, name)) and usd * factor for name, factor in factors.items()}
        return lower | ({"cached_input": None} if read and not cached else {})

    tiers = tuple(tier.model_copy(update=discounted(tier)) for tier in model.price.tiers)
    return model.price.model_copy(update={**discounted(model.price), "tiers": tiers})


def applied(model: ModelSpec, body: Any, url: str) -> float:
    """The factor that a response owns up to."""
    tier = None if model.tier == "batch" else wire.at(body, "service_tier")
    names = ["priority" if tier == "fast" else tier, wire.at(body, "usage", "inference_geo")]
    if "/locations/global/" not in url:
        names.append("regional")
    return math.prod(_factors(model.id).get(name, 1.0) for name in names if isinstance(name, str))


@cache
def _factors(model_id: str) -> Mapping[str, float]:
    dialect = dialect_of(model_id)
    entry: table.Entry = {} if dialect.self_hosted else entry_of(model_id)
    if not entry:
        return {**dialect.surcharges, **({"flex": HALF} if provider_of(model_id) == "openai" else {})}
    factors = {
        "us": wire.at(entry, "provider_specific_entry", "us"),
        "regional": entry.get("regional_endpoint_uplift_multiplier"),
    }
    for column in filter(None, map(_TIER_RATE.fullmatch, entry)):
        if standard := entry.get(column[1]):
            factors[column[2]] = max(factors.get(column[2]) or 0, round(entry[column[0]] / standard, 6))
    return {name: factor for name, factor in factors.items() if factor}
