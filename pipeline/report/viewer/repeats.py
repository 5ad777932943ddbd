"""Cuts from what agents were sent the passages that stand higher up on the same page."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import polars as pl

from pipeline.report.viewer.hearing import TELLING_BYTES
from pipeline.report.viewer.transcript import RECEIVED, Entry, written_in

SHORTEST_CUT, FEWEST_LINES_CUT = 80, 3
LONGEST_QUESTION, LONG_RESULT = 160, 300
PLACES_KEPT = 50

_SENTENCE = re.compile(r".+?(?:\n|[.!?] |[。！？]|\Z)\s*", re.DOTALL)

_Place = tuple[int, int]
"""An event's `seq`, and the index of a sentence in it."""


@dataclass(frozen=True)
class Passage:
    """If it is a repeat, `above` is an event that has it whole."""

    text: str
    above: int | None = None


def without_repeats(entries: Sequence[Entry]) -> dict[int, list[Passage]]:
    """By `seq`, the passages of each message and long tool result that has a repeat. Replies are never cut."""
    notes = [note for entry in entries for note in entry.notes]
    written = {note.seq: "\n".join(written_in(note.payload)) for note in notes if note.kind == "reply"}
    told = {note.seq: note.payload[RECEIVED[note.kind]] for note in notes if note.kind in ("message", "tool")}
    page, found = _Page(told.values(), written.values()), {}
    for note in notes:
        if note.seq in written:
            page.show(note.seq, _SENTENCE.findall(written[note.seq]))
        elif note.seq in told:
            parts = list(page.parts(told[note.seq]))
            if note.kind == "message" or len(told[note.seq]) >= LONG_RESULT:
                found[note.seq] = _joined(page.passages(parts))
            page.show(note.seq, parts)
    return {seq: some for seq, some in found.items() if any(passage.above is not None for passage in some)}


class _Page:
    """The texts that have been shown so far. A quote is a sentence that an agent wrote."""

    def __init__(self, told: Iterable[str], written: Iterable[str]) -> None:
        self._shown: dict[_Place, str] = {}
        self._places = defaultdict[str, deque[_Place]](lambda: deque(maxlen=PLACES_KEPT))
        self._quotes = {
            sentence for sentence in _distinct(written) if len(sentence.encode()) >= TELLING_BYTES
        }
        sentences = pl.Series(list(_distinct(told)), dtype=pl.String)
        within = (
            sentences.str.extract_many(list(self._quotes), overlapping=True).to_list() if self._quotes else []
        )
        self._quotes_in: dict[str, list[str]] = dict(zip(sentences, within, strict=False))

    def show(self, seq: int, parts: Sequence[str]) -> None:
        for index, part in enumerate(parts):
            self._shown[seq, index] = part.strip()
            self._places[part.strip()].append((seq, index))

    def parts(self, text: str) -> Iterator[str]:
        """Its sentences, with a quote apart from what stands around it, such as the speaker's name."""
        for sentence in _SENTENCE.findall(text):
            quotes = [quote for quote in self._quotes_in.get(sentence.strip(), ()) if quote in self._places]
            if quotes:
                before, quote, after = sentence.partition(max(quotes, key=len))
                yield from filter(None, (before, quote, after) if after.strip() else (before, quote + after))
            else:
                yield sentence

    def passages(self, parts: Sequence[str]) -> Iterator[Passage]:
        """A short last line is usually what the agent is to answer, so it stays unless it has a quote."""
        last_line = next((i for i in range(len(parts) - 1, 0, -1) if "\n" in parts[i - 1]), 0)
        question = parts[last_line:]
        if len("".join(question)) <= LONGEST_QUESTION and not self._has_quote(question):
            yield from self._repeats(parts[:last_line])
            yield Passage("".join(question))
        else:
            yield from self._repeats(parts)

    def _repeats(self, parts: Sequence[str]) -> Iterator[Passage]:
        """Known sentences in a new order are news, so a repeat is a stretch of one earlier text."""
        start = 0
        while start < len(parts):
            places, end = list(self._places.get(parts[start].strip(), ())), start + 1
            while end < len(parts) and (going_on := self._followed_by(places, parts[end])):
                places, end = going_on, end + 1
            text = "".join(parts[start:end])
            is_long = len(text) >= SHORTEST_CUT or text.strip().count("\n") + 1 >= FEWEST_LINES_CUT
            is_cut = places and (is_long or self._has_quote(parts[start:end]))
            yield Passage(text, places[0][0] if is_cut else None)
            start = end

    def _followed_by(self, places: Iterable[_Place], part: str) -> list[_Place]:
        return [
            (seq, index + 1) for seq, index in places if self._shown.get((seq, index + 1)) == part.strip()
        ]

    def _has_quote(self, parts: Iterable[str]) -> bool:
        return any(part.strip() in self._quotes for part in parts)


def _distinct(texts: Iterable[str]) -> set[str]:
    return {sentence.strip() for text in texts for sentence in _SENTENCE.findall(text)}


def _joined(passages: Iterable[Passage]) -> list[Passage]:
    """Neighbours that are new become one."""
    joined: list[Passage] = []
    for is_new, group in groupby(passages, lambda passage: passage.above is None):
        some = list(group)
        joined += [Passage("".join(passage.text for passage in some))] if is_new else some
    return joined
