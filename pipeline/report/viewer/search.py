"""Finds a phrase in transcripts, run by run, so that the first hits can be shown before all are counted."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow.compute as pc

from pipeline.core.errors import InputError
from pipeline.core.records import FAILURE
from pipeline.models.thinking import thinking_of
from pipeline.report.viewer.catalog import Run
from pipeline.report.viewer.exchange import reply_of
from pipeline.report.viewer.marks import pattern_of
from pipeline.report.viewer.transcript import arguments_of, event_rows, fields_of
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

    row: dict[str, Any]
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
        self, reader: Reader, runs: Sequence[Run], phrase: str, scope: str, start: int, known: dict[str, int]
    ) -> None:
        if scope not in SCOPES:
            raise InputError(f"'in' must be one of: {', '.join(filter(None, SCOPES))}.")
        self._reader, self._scope, self._pattern, self.runs = reader, scope, pattern_of(phrase), runs
        self._known, self._counted = known, dict[str, int | None]()
        self.start = self.next_start = min(max(start, 0), len(runs))
        self.damaged: list[str] = []
        self.total, self.by_cell = HitCount(), dict[str, HitCount]()
        self.earlier = self.shown = 0
        # What is stored is JSON, where these characters are spelt otherwise; so is a model's \u00e9.
        self._clue = max(re.split(r'[^ -~]|["\\/,:]', phrase), key=len).strip()

    def page(self) -> Iterator[Found]:
        most = PLACES_IN_ONE_RUN if len(self.runs) == 1 else PLACES_PER_RUN
        while self.next_start < len(self.runs) and self.shown < RUNS_PER_PAGE:
            run = self.runs[self.next_start]
            self.next_start += 1
            if self._known.get(run.id) != 0 and (places := self._search(run)):
                self.shown += 1
                yield Found(run, sum(place.hits for place in places), places[:most], len(places[most:]))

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

    def _search(self, run: Run) -> list[Place]:
        try:
            places = list(self._places(run))
        except InputError as error:
            self.damaged.append(str(error))
            self._counted[run.id] = None
            return []
        self._counted[run.id] = hits = sum(place.hits for place in places)
        if run.status == "complete":
            self._known[run.id] = hits
        return places

    def _places(self, run: Run) -> Iterator[Place]:
        if self._scope == "reasoning":
            table = self._reader.rows("calls", run.id).select(["agent", "turn", "reply"])
        else:
            table = event_rows(self._reader, run)
        stored = table["reply" if self._scope == "reasoning" else "payload"]
        likely = pc.match_substring(stored, self._clue, ignore_case=True)
        if not pc.any(likely).as_py():
            return
        changes = run.cell.planned.changes
        for row in table.filter(likely).to_pylist():
            change = StoredEvent.of(row).change_among(changes) if changes and "seq" in row else None
            edited = change is not None and not change.resampled
            texts = [] if edited and self._scope == "wrote" else self._texts(row)
            if match := next(filter(None, map(self._pattern.search, texts)), None):
                text, (start, end) = match.string, match.span()
                before = ("…" if start > CONTEXT else "") + text[max(start - CONTEXT, 0) : start]
                after = text[end : end + CONTEXT] + ("…" if len(text) > end + CONTEXT else "")
                hits = sum(len(self._pattern.findall(one)) for one in texts)
                yield Place(row, hits, before, match[0], after, edited)

    def _texts(self, row: dict[str, Any]) -> list[str]:
        """Only texts that the row's page shows, so that every hit can be opened."""
        if self._scope == "reasoning":
            return [thinking_of(reply_of(row))]
        kind, payload = row["kind"], json.loads(row["payload"])
        seen = {"context": "system", "message": "text", "tool": "output"}
        if kind in seen:
            history = (message.get("content") for message in payload.get("history", ()))
            texts = [text for text in (payload[seen[kind]], *history) if isinstance(text, str)]
            return [] if self._scope == "wrote" else texts
        if kind == "reply":
            texts = [payload["text"]]
            for call in payload["calls"]:
                values = arguments_of(call["arguments"])
                texts += [call["name"], *([call["arguments"]] if values is None else values.values())]
            return [] if self._scope == "saw" else texts
        if self._scope or kind in ("spawn", FAILURE):
            return []
        return [payload["ending"]] if kind == "end" else list(fields_of(payload).values())
