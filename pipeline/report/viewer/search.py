"""Finds a phrase in transcripts, run by run, so that the first hits can be shown before all are counted."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow.compute as pc

from pipeline.core.errors import InputError
from pipeline.core.records import FAILURE
from pipeline.core.world import SCORED
from pipeline.models.thinking import thinking_of
from pipeline.report.viewer.catalog import Run
from pipeline.report.viewer.exchange import reply_of
from pipeline.report.viewer.marks import Phrase
from pipeline.report.viewer.rows import Row, RunRows
from pipeline.report.viewer.transcript import RECEIVED, fields_of, received_in, written_in
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.scores.stored_run import StoredEvent

RUNS_PER_PAGE = 25
PLACES_PER_RUN, PLACES_IN_ONE_RUN = 3, 1000
CONTEXT = 90
SCOPES = {
    "": "All events",
    "wrote": "What agents wrote",
    "saw": "What agents were told",
    "reasoning": "Models' reasoning",
}


@dataclass(frozen=True)
class Place:
    """An event that holds the phrase `hits` times, or a call whose reasoning does, with its first hit."""

    row: Row
    hits: int
    before: str
    found: str
    after: str
    edited: bool


@dataclass(frozen=True)
class Found:
    run: Run
    hits: int
    places: list[Place]
    more: int


@dataclass
class HitCount:
    hits: int = 0
    runs: int = 0
    searched: int = 0

    def add(self, hits: int) -> None:
        self.hits, self.runs, self.searched = self.hits + hits, self.runs + bool(hits), self.searched + 1


class Search:
    """Go through `page` and then `count_all`.

    `known` holds the hits of complete runs by ID, from earlier pages of this search. It is added to.
    """

    def __init__(
        self,
        reader: Reader,
        runs: Sequence[Run],
        phrase: Phrase,
        scope: str,
        start: int,
        known: dict[str, int],
    ) -> None:
        if scope not in SCOPES:
            raise InputError(f"'in' must be one of: {', '.join(filter(None, SCOPES))}.")
        self._reader, self._scope, self._phrase, self.runs = reader, scope, phrase, runs
        self._known, self._counted = known, dict[str, int | None]()
        self.start = self.next_start = min(max(start, 0), len(runs))
        self.damaged: list[str] = []
        self.total, self.by_cell = HitCount(), dict[str, HitCount]()
        self.earlier = self.shown = 0

    def page(self) -> Iterator[Found]:
        while self.next_start < len(self.runs) and self.shown < RUNS_PER_PAGE:
            run = self.runs[self.next_start]
            self.next_start += 1
            if self._known.get(run.id) != 0 and (found := self._search(run)):
                self.shown += 1
                yield found

    def count_all(self) -> Iterator[None]:
        """Yields now and then, so that it stops when the reader has left the page."""
        for index, run in enumerate(self.runs):
            if run.id not in self._counted and run.id not in self._known:
                self._search(run)
            if (hits := self._counted.get(run.id, self._known.get(run.id))) is not None:
                self.total.add(hits)
                self.by_cell.setdefault(run.cell.id, HitCount()).add(hits)
                self.earlier += bool(hits) and index < self.start
            if index % 100 == 0:
                yield

    def _search(self, run: Run) -> Found | None:
        most = PLACES_IN_ONE_RUN if len(self.runs) == 1 else PLACES_PER_RUN
        places, hits, count = list[Place](), 0, 0
        try:
            for place in places_in(self._reader, run, self._phrase, self._scope):
                hits, count = hits + place.hits, count + 1
                if count <= most:
                    places.append(place)
        except InputError as error:
            self.damaged.append(str(error))
            self._counted[run.id] = None
            return None
        self._counted[run.id] = hits
        if run.status == "complete":
            self._known[run.id] = hits
        return Found(run, hits, places, count - len(places)) if places else None


def places_in(reader: Reader, run: Run, phrase: Phrase, scope: str = "") -> Iterator[Place]:
    rows, changes = RunRows(reader, run), run.cell.planned.changes
    pieces, stored = (rows.calls(), "reply") if scope == "reasoning" else (rows.events(), "payload")
    for piece in pieces:
        likely = pc.match_substring_regex(piece[stored], phrase.clue, ignore_case=True)
        for row in piece.filter(likely).to_pylist():
            change = StoredEvent.of(row).change_among(changes) if changes and "seq" in row else None
            edited = change is not None and not change.resampled
            texts = [] if edited and scope == "wrote" else _texts(row, scope)
            if marked := [parts for parts in map(phrase.pieces, texts) if len(parts) > 1]:
                before, found, *rest = (part for part, _ in marked[0])
                after = "".join(rest)
                before = ("…" if len(before) > CONTEXT else "") + before[-CONTEXT:]
                after = after[:CONTEXT] + ("…" if len(after) > CONTEXT else "")
                yield Place(row, sum(len(parts) // 2 for parts in marked), before, found, after, edited)


def _texts(row: Row, scope: str) -> list[str]:
    """Only texts that the row's page shows, so that every hit can be opened."""
    if scope == "reasoning":
        return [thinking_of(reply_of(row))]
    kind, payload = row["kind"], json.loads(row["payload"])
    if kind in RECEIVED:
        return [] if scope == "wrote" else received_in(kind, payload)
    if kind == "reply":
        return [] if scope == "saw" else [*written_in(payload), *(call["name"] for call in payload["calls"])]
    if scope or kind in ("spawn", FAILURE):
        return []
    if kind == SCORED:
        return [payload["metric"]]
    return [payload["ending"]] if kind == "end" else list(fields_of(payload).values())
