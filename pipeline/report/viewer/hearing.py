"""Who heard what an agent wrote. A run does not record that, so the words are looked for in what the others were sent."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import polars as pl
import regex

from pipeline.report.viewer.transcript import RECEIVED, Entry, ShownTranscript, received_in, written_in
from pipeline.results.scores.stored_run import StoredEvent

TELLING_BYTES = 20
"""Anything shorter may turn up by chance."""
LINES_KEPT, LONGEST_KEPT = 10_000, 2000

_WORD = regex.compile(r"\w+")
"""Unlike that of `re`, this \\w has the vowel signs and accents that are written onto a letter."""
_ESCAPE = regex.compile(r"\\u[0-9a-fA-F]{4}|\\[nrt]")


@dataclass(frozen=True)
class Audience:
    """`heard` were sent these words, and they can have come from no other reply.

    `same_words` were sent them too, but they are short or had also been written elsewhere.
    """

    heard: Sequence[str]
    same_words: Sequence[str]


def audiences(transcript: ShownTranscript, entries: Iterable[Entry]) -> dict[tuple[int, str], Audience]:
    """For each text and argument of these replies that reached another agent, by the reply's `seq` and the text."""
    replies = [entry.note for entry in entries if entry.is_turn and len(transcript.agents) > 1]
    said = [(reply, text, sought) for reply in replies for text, sought in _traceable(reply)]
    told = _holders(transcript, {sought for _, _, sought in said}, RECEIVED)
    said = [(reply, text, sought) for reply, text, sought in said if sought in told]
    written = _holders(transcript, {_words(text) for _, text, _ in said}, ["reply"])
    events, found = transcript.outline.select("seq", "agent", "read"), {}
    for reply, text, sought in said:
        audience = _audience(
            reply, events[told[sought]], events[written[_words(text)]], sought == _words(text)
        )
        if audience.heard or audience.same_words:
            found[reply.seq, text] = audience
    return found


def _traceable(reply: StoredEvent) -> Iterator[tuple[str, str]]:
    """Its texts, each with the words to look for. A short reply is looked for only behind its speaker's name."""
    for text in written_in(reply.payload):
        words = _words(text)
        if len(words.strip().encode()) >= TELLING_BYTES:
            yield text, words
        elif words.strip() and text == reply.payload["text"]:
            yield text, _words(f"{reply.agent} {text}")


def _audience(reply: StoredEvent, told: pl.DataFrame, written: pl.DataFrame, is_long: bool) -> Audience:
    """`told` are the events that gave an agent the words, and `written` the replies that hold them."""
    seq = pl.col("seq")

    def listeners(others: pl.DataFrame) -> list[str]:
        """Those who read the words after the reply, and before any of these other replies."""
        before = seq < others["seq"][0] if len(others) else True
        read = told.filter(seq > reply.seq, pl.col("read"), pl.col("agent") != reply.agent, before)
        return read["agent"].unique(maintain_order=True).to_list()

    if is_long and told["seq"][0] < written["seq"][0]:
        return Audience([], [])  # The words are the environment's own, such as a file's path.
    heard = listeners(written.filter(seq != reply.seq)) if is_long else []
    reached = listeners(written.filter(seq > reply.seq, agent=reply.agent))
    return Audience(heard, reached[len(heard) :])


def _holders(
    transcript: ShownTranscript, wanted: Collection[str], kinds: Collection[str]
) -> dict[str, pl.Series]:
    """For each of these phrases that is found, the `seq` of the events of these kinds that hold it."""
    if not wanted:
        return {}
    phrases, found = list(wanted), []
    words_of_line = lru_cache(LINES_KEPT)(_words_of_line)
    for piece in transcript.rows.events():
        events = pl.DataFrame(piece).filter(pl.col("kind").is_in(list(kinds)))
        distinct = events.group_by("kind", "payload").agg("seq")
        texts = [_words_in(kind, payload, words_of_line) for kind, payload, _ in distinct.iter_rows()]
        held = pl.Series(texts, dtype=pl.String).str.extract_many(phrases, overlapping=True).list.unique()
        pairs = distinct.select("seq", words=held).explode("words").drop_nulls().explode("seq")
        found.append(pairs.cast({"words": pl.Enum(phrases)}))
    return {str(words): part["seq"].sort() for (words,), part in pl.concat(found).group_by("words")}


def _words_in(kind: str, payload: str, words_of_line: Callable[[str], str]) -> str:
    fields = json.loads(payload)
    texts = written_in(fields) if kind == "reply" else received_in(kind, fields)
    return "\n".join(_words(text, words_of_line) for text in texts)


def _words_of_line(line: str) -> str:
    """An environment may pass a text on as JSON, with its accents and line breaks escaped."""
    return " ".join(_WORD.findall(_ESCAPE.sub(lambda escape: json.loads(f'"{escape[0]}"'), line)))


def _words(text: str, of_line: Callable[[str], str] = _words_of_line) -> str:
    """With a space on each side of each word, and without the marks and layout that passing a text on may change."""
    lines = (
        of_line(line) if len(line) <= LONGEST_KEPT else _words_of_line(line) for line in text.split("\n")
    )
    return f" {' '.join(filter(None, lines))} "
