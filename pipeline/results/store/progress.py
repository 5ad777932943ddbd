"""OUT/progress.json and ending.json: how far a sweep is, and why it stopped."""

import json
import time
from typing import Literal

from pydantic import ValidationError

from pipeline.core.spec import Frozen, added
from pipeline.results.store.folder import Folder

PROGRESS = "progress.json"
ENDING = "ending.json"
SILENT_FOR_S = 30


class Reconciliation(Frozen):
    time: str
    billed_usd: float
    released_usd: float


class Progress(Frozen):
    """Runs are those of the latest sweep's grid. Money and calls cover all that the folder ever spent."""

    total: int
    complete: int = 0
    failed: int = 0
    paused: int = 0
    running: int = 0
    calls: int = 0
    calls_in_flight: int = 0
    batched_calls: int = added(0)
    confirmed_usd: float = 0
    unknown_usd: float = 0
    reserved_usd: float = 0
    budget_usd: float | None = None
    seconds_left: float | None = None
    updated: float = 0
    ended: bool = False
    reconciliations: tuple[Reconciliation, ...] = added(())

    @property
    def fresh(self) -> bool:
        """Whether its sweep seems to be running."""
        return not self.ended and time.time() - self.updated < SILENT_FOR_S


def read_progress(folder: Folder) -> Progress | None:
    """None also for a damaged file, since the journal has all that it said."""
    try:
        return Progress.model_validate_json(folder.read(PROGRESS) or b"")
    except ValidationError:
        return None


class Ending(Frozen):
    """How the latest sweep of the grid ended. `killed` is written when it begins, and stands unless replaced.

    `remedy` holds the overrides that a resume needs.
    """

    kind: Literal["complete", "failed", "budget", "interrupted", "killed"]
    reason: str | None = None
    remedy: str = ""
    shortfall_usd: float | None = None


def read_ending(folder: Folder) -> Ending | None:
    try:
        return Ending.model_validate_json(folder.read(ENDING) or b"")
    except ValidationError:
        return None


def write_ending(folder: Folder, ending: Ending) -> None:
    folder.write(ENDING, json.dumps(ending.model_dump()))
