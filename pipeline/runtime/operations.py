"""How a sweep is paid for and where it runs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from pipeline.core.spec import STALL_S, Frozen, added


def no_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return value


def _from_anywhere(path: str | None) -> str | None:
    return str(Path(path).expanduser().absolute()) if path and "://" not in path else path


Place = Annotated[str | None, AfterValidator(_from_anywhere)]
Dollars = Annotated[float, BeforeValidator(no_boolean), Field(ge=0, le=1e9)]


class Budget(Frozen):
    usd: Dollars | None = None
    run_usd: Dollars | None = None
    errors: Literal["charged", "free"] = added("charged")


class ClusterSettings(Frozen):
    address: str | None = None
    placement: Literal["packed", "isolated"] = "packed"
    max_runs: int | None = Field(None, ge=1, le=100_000)
    max_actors: int | None = Field(None, ge=1, le=100_000)
    actor_cpus: float | None = Field(None, ge=0.001)
    actor_resources: dict[str, Annotated[float, Field(gt=0)]] = {}
    stall_s: float = added(STALL_S, ge=0.1, le=86_400)


class JournalSettings(Frozen):
    path: Place = None


class Operations(Frozen):
    """None of this is part of a run's ID."""

    budget: Budget = Budget()
    cluster: ClusterSettings = ClusterSettings()
    journal: JournalSettings = JournalSettings()
    allow_warnings: bool = added(False)
    allow_repeats: bool = added(False)
    share: bool = added(False)
    reuse: Place = added(None)


def stall_s_of(config: Mapping[str, Any]) -> float:
    """From the operations as a manifest holds them."""
    return float(config["cluster"].get("stall_s", STALL_S))
