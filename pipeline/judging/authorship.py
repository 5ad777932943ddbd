"""Tells the words that a run's models wrote from those that the environment, the rubric or we put there."""

import itertools
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from pipeline.core.records import Event
from pipeline.judging.words import TOKEN, folded, unescaped

COPIED = 3
"""So many tokens in a row are taken for a copy of a model's, as is the whole of a shorter text."""


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from strings_in(part)


def written_in(events: Sequence[Event]) -> Iterator[tuple[int, str]]:
    """Each text that a model wrote, after the number of its reply."""
    number = 0
    for event in (event for event in events if event.kind in ("reasoning", "reply")):
        reply = json.loads(event.payload)
        texts = [reply["text"]]
        for call in reply.get("calls", ()):
            texts += [call["name"], unescaped(call["arguments"])]
            with suppress(ValueError, RecursionError):
                texts += strings_in(json.loads(call["arguments"], parse_int=str, parse_float=str))
        yield from ((number, text) for text in texts)
        number += event.kind == "reply"


class ModelWords:
    """What the models of one run wrote. It is recognised wherever it is passed on."""

    def __init__(self, written: Iterable[tuple[int, str]]) -> None:
        self._first_reply: dict[tuple[str, ...], int] = {}
        for number, text in written:
            tokens = [folded(token) for token in TOKEN.findall(text)]
            size = min(COPIED, len(tokens))
            for start in range(len(tokens) - size + 1):
                self._first_reply.setdefault(tuple(tokens[start : start + size]), number)
        self._vocabulary = set(itertools.chain.from_iterable(self._first_reply))

    def occur_in(self, text: str, replies: int) -> bool:
        """Whether the text holds something from the run's first so many replies."""
        return any(self._copied([folded(token) for token in TOKEN.findall(text)], replies))

    def others(self, text: str) -> list[str]:
        """The stretches of the text that no model wrote."""
        found = list(TOKEN.finditer(text))
        tokens = [folded(token[0]) for token in found]
        copied, stretches = self._copied(tokens, math.inf), []
        for is_copy, group in itertools.groupby(range(len(found)), copied.__getitem__):
            places = list(group)
            # A cut or an insertion may have parted a model's word or two from their neighbours.
            parted = len(places) < COPIED and all(tokens[place] in self._vocabulary for place in places)
            if not is_copy and not parted:
                stretches.append(text[found[places[0]].start() : found[places[-1]].end()])
        return stretches

    def _copied(self, tokens: Sequence[str], replies: float) -> list[bool]:
        copied = [False] * len(tokens)
        for size in range(1, COPIED + 1):
            for start, phrase in enumerate(zip(*(tokens[shift:] for shift in range(size)), strict=False)):
                if self._first_reply.get(phrase, math.inf) < replies:
                    copied[start : start + size] = [True] * size
        return copied
