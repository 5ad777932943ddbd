"""Marks pieces of a text: a phrase that was searched for, or the words that another text lacks."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import accumulate, groupby, pairwise

import regex

from pipeline.core.errors import InputError
from pipeline.terminal import printable

MAX_PHRASE = 500
MAX_WORDS_COMPARED = 2000
LINE_WIDTH = 130

Marked = list[tuple[str, bool]]
"""Pieces of a text, each with whether it is marked."""


_GAP = r"(?:\s|\\r(?=\s))+"
"""A page writes a carriage return as its escape."""
_SPELT_OTHERWISE = re.compile(r'\\x..|\\u....|\\r|[^!-~]|["\\/,:]')


class Phrase:
    """Is found in a text as a page shows it, whatever the case, the spacing and the way accents are composed.

    `clue` is a pattern that the stored JSON of any such text matches.
    """

    def __init__(self, typed: str) -> None:
        if len(typed) > MAX_PHRASE:
            raise InputError(f"Search for at most {MAX_PHRASE} characters.")
        # A hit is listed between ellipses, which may be copied with it.
        text = _composed(printable(typed.strip().strip("…").strip() or typed.strip()))
        self._pattern = re.compile(_GAP.join(map(re.escape, re.split(_GAP, text))), re.IGNORECASE)
        self.clue = "(?s)" + ".*".join(map(re.escape, filter(None, _SPELT_OTHERWISE.split(text))))

    def pieces(self, text: str) -> Marked:
        """Every second piece is a hit, so the first and the last may be empty."""
        text = printable(text)
        composed = _composed(text)
        spans = [found.span() for found in self._pattern.finditer(composed)]
        if spans and composed != text:
            letters = regex.findall(r"\X", text)
            places, moved = ([0, *accumulate(map(len, some))] for some in (letters, map(_composed, letters)))
            spans = [(places[bisect_right(moved, i) - 1], places[bisect_left(moved, j)]) for i, j in spans]
        # Two hits within one letter would overlap.
        edges = accumulate([0, *(edge for span in spans for edge in span), len(text)], max)
        return [(text[start:end], index % 2 == 1) for index, (start, end) in enumerate(pairwise(edges))]


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


class Highlighter:
    """Marks a phrase throughout one page. The page opens at its first mark in the place `target`."""

    def __init__(self, phrase: Phrase | None = None, target: object = None) -> None:
        self._phrase, self._target = phrase, target

    def pieces(self, text: str) -> Marked:
        return self._phrase.pieces(text) if self._phrase else [(text, False)]

    def finds(self, *texts: str) -> bool:
        return any(len(self.pieces(text)) > 1 for text in texts)

    def opens_at(self, place: object) -> bool:
        """True only once."""
        if place is None or place != self._target:
            return False
        self._target = None
        return True


def mark_words(a: str, b: str) -> tuple[Marked, Marked]:
    """Where too much differs to compare it word by word, all between the first and last difference is marked."""
    left, right = re.findall(r"\s+|\S+", a), re.findall(r"\s+|\S+", b)
    start = _common(left, right)
    end = _common(left[start:][::-1], right[start:][::-1])
    head, tail = "".join(left[:start]), "".join(left[len(left) - end :])
    left, right = left[start : len(left) - end], right[start : len(right) - end]
    steps: Sequence[tuple[str, int, int, int, int]] = [("replace", 0, len(left), 0, len(right))]
    if max(len(left), len(right)) <= 2 * MAX_WORDS_COMPARED:
        steps = SequenceMatcher(None, left, right).get_opcodes()

    return (
        _joined(
            [
                (head, False),
                *(("".join(left[i:j]), tag != "equal") for tag, i, j, _, _ in steps),
                (tail, False),
            ]
        ),
        _joined(
            [
                (head, False),
                *(("".join(right[i:j]), tag != "equal") for tag, _, _, i, j in steps),
                (tail, False),
            ]
        ),
    )


def _joined(pieces: Marked) -> Marked:
    """Marked words with only a space between them are one piece."""
    pieces = [piece for piece in pieces if piece[0]]
    for index in range(1, len(pieces) - 1):
        if pieces[index][0].isspace() and pieces[index - 1][1] and pieces[index + 1][1]:
            pieces[index] = pieces[index][0], True
    return [("".join(text for text, _ in same), marked) for marked, same in groupby(pieces, lambda p: p[1])]


def _common(a: Sequence[str], b: Sequence[str]) -> int:
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def lines_in(text: str, width: int = LINE_WIDTH) -> int:
    """About how many lines the text takes up on a page."""
    return sum(len(line) // width + 1 for line in text.rstrip("\n").split("\n"))
