"""Reads a judge's reply, and checks each verdict's quote against the transcript."""

import itertools
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from pipeline.judging.rubric import RubricQuestion
from pipeline.judging.words import folded, unescaped

MIN_QUOTE = 4
"""In letters, of which a Chinese, Japanese or Korean character is worth two."""
SHORT_LINE = 20
"""In a line of up to so many letters, such as "Answer: (D) 60", what follows the colon is evidence, however short."""
_MAX_STARTS = 200
_STRING_OR_LAST_COMMA = re.compile(r'("(?:\\.|[^"\\])*+")|,(?:\s*\.\.\.)?(?=\s*[}\]])', re.DOTALL)
"""Small models copy the dots of the form that they are shown."""
_LINE_OPENING = re.compile(r"\s*(?:`+(?:json)?|\[)?\s*", re.IGNORECASE)
# What a careful copy may still lose or change: spaces, escapes, emphasis and punctuation, except inside a number.
_TYPOGRAPHY = re.compile(r"(?<=\d)([.,])(?=\d)|\\+[nrt]|([\W_])")


class Unusable(Exception):
    """A verdict cannot be accepted. The message says why, to whoever gave it."""


@dataclass(frozen=True)
class Verdict:
    score: int
    quote: str | None
    reason: str


def checked_quote(quote: str, transcript: str) -> str:
    wanted = _comparable(quote)
    if sum(2 if unicodedata.east_asian_width(letter) == "W" else 1 for letter in wanted) < MIN_QUOTE:
        # All that an agent said may be "No".
        lines = (line for line in transcript.splitlines() if wanted or line.strip() == quote.strip())
        if not any(wanted in _endings(line) for line in lines):
            raise Unusable("the quote is too short to be evidence")
    elif wanted not in _comparable(transcript):
        raise Unusable("the quote is not in the transcript: copy one unbroken passage, word for word")
    return quote.strip()


def read_verdict(reply: str, question: RubricQuestion, transcript: str, needs_quote: bool) -> Verdict:
    answers = _meant(_answers(reply, question.name))
    if not answers:
        raise Unusable('the reply holds no valid JSON object with "score" under this name')
    score, *others = {_score(answer.get("score"), question) for answer in answers}
    if others:
        raise Unusable("the reply gives it different scores: give one")
    if score is None:
        missing = "" if "score" in answers[-1] else 'there is no "score" beside "reason". '
        raise Unusable(f'{missing}"score" must be one of {", ".join(map(str, question.scale))}')
    quote, reason = answers[-1].get("quote"), str(answers[-1].get("reason") or "")
    if not needs_quote:
        return Verdict(score, None, reason)
    if isinstance(quote, str) and quote.strip().lower() not in ("", "null", "none", "n/a"):
        return Verdict(score, checked_quote(quote, transcript), reason)
    if score > min(question.scale):
        raise Unusable('this score needs a "quote" from the transcript, as one string')
    return Verdict(score, None, reason)


def _meant(found: Iterable[tuple[bool, Any]]) -> list[dict[str, Any]]:
    """Without afterthoughts, which stand within a sentence that follows an answer on a line of its own."""
    answers: list[Any] = []
    settled = False
    for begins_line, answer in found:
        if begins_line or not settled:
            answers.append(answer)
        settled |= begins_line and isinstance(answer, dict)
    # What comes before a broken answer may be only a draft of it.
    if answers and not isinstance(answers[-1], dict):
        return []
    return [answer for answer in answers if isinstance(answer, dict)]


def _answers(reply: str, name: str) -> Iterator[tuple[bool, Any]]:
    """Whether its JSON object begins a line, and the answer. That is None where the object is broken."""
    end = 0
    for start in (found.start() for found in itertools.islice(re.finditer(r'\{\s*"', reply), _MAX_STARTS)):
        if start < end:
            continue
        begins_line = bool(_LINE_OPENING.fullmatch(reply, reply.rfind("\n", 0, start) + 1, start))
        mended = _STRING_OR_LAST_COMMA.sub(lambda found: found[1] or " ", reply[start:])
        try:
            answers, length = json.JSONDecoder(strict=False).raw_decode(mended)
        except (ValueError, RecursionError):
            if f'"{name}"' in mended:
                yield begins_line, None
            continue
        end = start + length
        if answers.keys() == {name, "score"} and isinstance(answers[name], dict):
            # A brace was closed too soon. With one question there is no doubt whose score it is.
            yield begins_line, {"score": answers["score"]} | answers[name]
        elif name in answers:
            yield begins_line, answers[name]


def _score(given: Any, question: RubricQuestion) -> int | None:
    """The score's number or its meaning. True and false can only stand for a plain yes and no."""
    meanings = {_comparable(meaning): score for score, meaning in question.scale.items()}
    if isinstance(given, bool):
        return meanings.get("yes" if given else "no")
    numbers = {form: score for score in question.scale for form in (str(score), str(float(score)))}
    text = str(given).strip()
    if text in numbers:
        return numbers[text]
    return meanings.get(_comparable(text)) if isinstance(given, str) and text[:1].isalpha() else None


def _endings(line: str) -> list[str]:
    """The whole line, and for a short one what follows a colon."""
    whole = _comparable(line)
    return [whole, *([_comparable(line.rpartition(":")[2])] if len(whole) <= SHORT_LINE else [])]


def _comparable(text: str) -> str:
    def kept(found: re.Match[str]) -> str:
        other = found[2]
        is_sign = other and other not in "`´" and unicodedata.category(other)[0] in "MS"
        return other if is_sign and other != "−" else found[1] or ""

    return _TYPOGRAPHY.sub(kept, folded(unescaped(text)))
