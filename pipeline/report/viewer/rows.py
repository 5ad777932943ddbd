"""A run's events and calls as the viewer reads them: in pieces or by their places, and never all at once."""

import json
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.encoding import to_json
from pipeline.report.viewer.catalog import Run
from pipeline.report.viewer.exchange import reply_of
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.store.schemas import COLUMNS

_EVENTS = pa.schema(COLUMNS["events"])

Row = dict[str, Any]


class RunRows:
    """After the stored events come the replies that were paid for but not applied. An event's place is its `seq`."""

    def __init__(self, reader: Reader, run: Run) -> None:
        self._reader, self._run = reader, run

    def events(self) -> Iterator[pa.Table]:
        """There is always a piece, though it may be empty."""
        replies = 0
        for piece in self._stored("events"):
            replies += pc.sum(pc.equal(piece["kind"], "reply")).as_py()
            yield piece
        is_whole = not self._run.live and replies >= self._run.totals["calls"]
        yield _EVENTS.empty_table() if is_whole else self._unstored

    def calls(self) -> Iterator[pa.Table]:
        return self._stored("calls")

    def events_at(self, seqs: Iterable[int]) -> Iterator[Row]:
        missing = set(seqs)
        for row in self._stored_at("events", missing):
            missing.remove(row["seq"])
            yield row
        if missing:
            yield from self._unstored.filter(pc.field("seq").isin(missing)).to_pylist()

    def calls_at(self, places: Iterable[int]) -> Iterator[Row]:
        return self._stored_at("calls", places)

    def _stored(self, table: str, start: int = 0) -> Iterator[pa.Table]:
        """What is stored of a run in flight is from an earlier attempt."""
        return iter(()) if self._run.live else self._reader.pieces(table, self._run.id, start)

    def _stored_at(self, table: str, places: Iterable[int]) -> Iterator[Row]:
        left = sorted(places)
        while left and (piece := next(self._stored(table, left[0]), None)):
            inside = bisect_left(left, left[0] + len(piece))
            yield from piece.take([place - left[0] for place in left[:inside]]).to_pylist()
            left = left[inside:]

    @cached_property
    def _unstored(self) -> pa.Table:
        live = [vars(event) | {"seq": seq} for seq, event in enumerate(self._run.live)]
        return pa.Table.from_pylist(live or self._late_replies(), _EVENTS)

    def _late_replies(self) -> list[Row]:
        applied, stored = set[tuple[str, int]](), 0
        for piece in self._stored("events"):
            replies = piece.filter(pc.field("kind") == "reply").to_pylist()
            applied.update((row["agent"], json.loads(row["payload"])["turn"]) for row in replies)
            stored += len(piece)
        calls = (
            call for piece in self.calls() for call in piece.select(["agent", "turn", "reply"]).to_pylist()
        )
        late = (call for call in calls if (call["agent"], call["turn"]) not in applied)
        return [
            {
                "seq": seq,
                "time": self._run.totals["duration"],
                "agent": call["agent"],
                "kind": "reply",
                "payload": to_json(reply_of(call).as_event(call["turn"]) | {"unapplied": True}),
            }
            for seq, call in enumerate(late, stored)
        ]
