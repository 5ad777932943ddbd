"""Finds a reply that another run has bought for the very same request, at the same seed, sample, agent and turn.

The driver holds back a second run that wants it, and gives that run its own free copy, so resuming and
replaying know nothing of sharing. `try` is a sweep that shares with its earlier runs.
"""

from pipeline.core.encoding import digest
from pipeline.core.records import Effect, Reply
from pipeline.core.spec import RunSpec
from pipeline.runtime.journal.journal import BUYERS, Journal
from pipeline.runtime.worker.messages import Reserve


class Lending:
    """With `share`, runs lend each other what they buy. A subclass also finds the replies of earlier sweeps."""

    def __init__(self, share: bool = False) -> None:
        self.share = share

    def stored(self, spec: RunSpec, asked: Reserve) -> Reply | None:
        return None

    def ended(self, spec: RunSpec) -> None:
        """The run asks for nothing more."""


class Sharing:
    def __init__(self, journal: Journal, lending: Lending) -> None:
        self._journal, self._lending = journal, lending

    def draw(self, spec: RunSpec, asked: Reserve) -> str | None:
        """What names the reply among those of all runs, if they share."""
        if not self._lending.share:
            return None
        return digest(
            spec.seed,
            spec.sample,
            asked.key,
            asked.request_hash,
            spec.cell.model_of(asked.role, asked.treated).answerer,
        )

    def find(self, spec: RunSpec, asked: Reserve, draw: str | None) -> Reply | None:
        if reply := self._lending.stored(spec, asked):
            return reply
        buyer = draw and self._journal.payload(BUYERS, draw)
        payload = buyer and self._journal.payload(buyer, asked.key)
        return Reply.from_json(payload).lent("shared") if payload else None

    def is_bought(self, draw: str) -> bool:
        return self._journal.payload(BUYERS, draw) is not None

    def bought(self, spec: RunSpec, draw: str) -> None:
        self._journal.store(BUYERS, Effect(draw, "", spec.run_id))
