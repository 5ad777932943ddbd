"""Cuts given passages out of a text, whatever their case, spacing and punctuation have become."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from pipeline.judging.words import FULL_STOPS, WORD, folded, length_in_words

MIN_WORDS = 4
"""Anything shorter may turn up by chance."""


@dataclass(frozen=True)
class _Passage:
    """`before` and `after` are the punctuation around its words."""

    before: str
    words: tuple[str, ...]
    after: str


class Echoes:
    def __init__(self, passages: Iterable[str]) -> None:
        self._by_opening = defaultdict[tuple[str, ...], list[_Passage]](list)
        long_enough = filter(None, map(_parsed, sorted(passages)))
        for passage in sorted(long_enough, key=lambda passage: -len(passage.words)):
            self._by_opening[passage.words[:MIN_WORDS]].append(passage)

    def cut(self, text: str, close_gaps: bool = False) -> str:
        """With `close_gaps`, the space before an echo goes with it."""
        kept, position = [], 0
        for start, end in self._spans(text):
            kept.append(text[position:start].rstrip() if close_gaps else text[position:start])
            position = end
        rest = "".join([*kept, text[position:]])
        return rest.strip() if kept and close_gaps else rest

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        found = list(WORD.finditer(text)) if self._by_opening else []
        words, following = tuple(folded(word[0]) for word in found), 0
        for place in range(len(words)):
            for passage in self._by_opening.get(words[place : place + MIN_WORDS], ()):
                if place >= following and words[place : place + len(passage.words)] == passage.words:
                    following = place + len(passage.words)
                    yield _with_punctuation(passage, text, found[place].start(), found[following - 1].end())


def _with_punctuation(passage: _Passage, text: str, start: int, end: int) -> tuple[int, int]:
    if text.endswith(passage.before, 0, start):
        start -= len(passage.before)
    if text.startswith(passage.after, end):
        end += len(passage.after)
    elif text.startswith(tuple(FULL_STOPS), end):
        end += 1
    return start, end


@lru_cache(10_000)
def _parsed(text: str) -> _Passage | None:
    if length_in_words(text) < MIN_WORDS:
        return None
    found = list(WORD.finditer(text))
    words = tuple(folded(word[0]) for word in found)
    return _Passage(text[: found[0].start()].lstrip(), words, text[found[-1].end() :].rstrip())
