"""What the driver and its actors say to each other, in batches.

A lease is one attempt to execute a run. Whatever arrives under a lease that has been
replaced is refused.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pipeline.core.records import Effect, Request, Usage
from pipeline.core.spec import RunSpec
from pipeline.models.batch_apis import Packed
from pipeline.models.failures import Failure
from pipeline.results.store.packing import Piece
from pipeline.results.store.rows import PackedRun

Handle = Any
"""A Ray actor's handle, or something that behaves like one."""


@dataclass(frozen=True)
class Start:
    """`seats` are the actors for the run's agents. With none, the agents live with the environment."""

    lease: int
    spec: RunSpec
    stored: Mapping[str, Effect]
    seats: Sequence[Handle] = ()


@dataclass(frozen=True)
class Ruling:
    number: int
    value: Any = None


@dataclass(frozen=True)
class Close:
    lease: int


@dataclass(frozen=True)
class Halt:
    """Nothing more will be granted, so nobody needs to sit out a back-off."""


ToActor = Start | Ruling | Close | Halt


@dataclass(frozen=True)
class Reserve:
    """Answered with leave to call, a Denial, a Reply that another run has bought, or a batch's result.

    If it is for a `batch`, the leave is to send it again with the request `packed`.
    """

    key: str
    role: str
    usd: float
    tokens: int
    request_hash: str = ""
    batch: bool = False
    packed: Packed | None = None
    treated: bool = False


@dataclass(frozen=True)
class BatchResult:
    """`failures` counts the call's earlier results that were errors."""

    status: int
    body: str
    failures: int


@dataclass(frozen=True)
class Settle:
    reply: Effect
    usd: float
    usage: Usage
    limits: Mapping[str, float]


@dataclass(frozen=True)
class Fail:
    """`final` means that the call will not be tried again."""

    key: str
    failure: Failure
    final: bool


@dataclass(frozen=True)
class Store:
    effect: Effect


@dataclass(frozen=True)
class AskHuman:
    key: str
    request: Request


@dataclass(frozen=True)
class Ended:
    """The run is None if one of its actors was lost."""

    run: PackedRun | None


@dataclass(frozen=True)
class News:
    """A run's latest events, for those who watch it."""

    events: Sequence[Piece]


ToDriver = Reserve | Settle | Fail | Store | AskHuman


@dataclass(frozen=True)
class Letter:
    """To the driver. A question is answered under its `number`, once the journal has it on disk."""

    lease: int
    number: int
    body: ToDriver | Ended | News
