"""What a manifest says of a folder of continuations, beside their cells."""

from typing import Literal

from pydantic import Field

from pipeline.core.spec import Cell, Frozen

FORK_REPS, SEARCH_CONTINUATIONS = 10, 100
"""The defaults."""

KEPT, EDITED, RESAMPLED = "kept", "edited", "resampled"
ORIGINAL, START, AFTER = "original", "start", "after"
"""The conditions. In a search, those that belong to one reply end in a hyphen and its seq."""

KINDS = {
    "context": ("system", "the system prompt of"),
    "message": ("text", "a message to"),
    "tool": ("output", "a tool's result for"),
    "reply": ("text", "a reply of"),
}
"""The events that can be changed: the field that holds each one's text, and what to call it."""

Ending = Literal["likely", "undefined", "gradual", "tested"]


class Change(Frozen):
    """An event that is not as it was in the run that is continued. Format 2 did not record what it was."""

    seq: int
    what: str = Field("", description="Such as `a reply of bob`.")
    reply: tuple[str, int] | None = Field(None, description="The agent and the turn, if it is a reply.")
    before: str | None = None
    after: str | None = None
    resampled: bool = False

    @property
    def name(self) -> str:
        return f"event {self.seq}" + (f" ({self.what})" if self.what else "")


class Search(Frozen):
    """The search for the reply that caused a run's outcome. The folder's first cell is that run."""

    metric: str
    most: int = Field(description="The continuations that it may use, tests included.")
    replies: dict[int, str] = Field(
        description="By seq, the agent of each reply that a model drew in that run, in the order of drawing."
    )
    forked_at: int | None = Field(
        None, description="If that run is a fork's, whose earlier replies are not searched."
    )
    ending: Ending | None = Field(None, description="Set once no more continuations will be planned.")


def purpose(cell: Cell) -> str:
    return cell.condition.partition("-")[0]
