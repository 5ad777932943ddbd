"""What the sweep around a run decides for it. None of this changes a finished run."""

from collections.abc import Callable
from dataclasses import dataclass

from pipeline.core.spec import STALL_S


@dataclass(frozen=True)
class Oversight:
    """`halted` says whether the sweep is stopping. With `allow_repeats`, a fork may do what is unsafe to repeat."""

    stall_s: float = STALL_S
    halted: Callable[[], bool] = bool
    allow_repeats: bool = False


UNWATCHED = Oversight()
