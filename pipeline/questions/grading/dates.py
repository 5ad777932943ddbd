"""Reads a date, so that its spelling and the order of its parts don't count."""

import itertools
import re
from contextlib import suppress
from datetime import datetime

from dateutil import parser

from pipeline.questions.locales import months
from pipeline.questions.normalising import words_of

_LINKS = {"/", "the", "of", "de", "del", "le", "am", "г", "года", "年", "月", "日", "년", "월", "일"}
# A part that comes out differently under these two defaults was not written.
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))
_SHAPE = re.compile(
    r"\d{4} \d\d? \d\d?|\d\d? \d\d? \d{4}|(?:\d\w{0,3} ){0,2}[A-Za-z]{3,9}(?: \d\w{0,3}){0,2}"
)


def readings(text: str) -> list[tuple[int | None, ...]]:
    """The year, month and day that a text may mean: none if it is no date, and two for 03/04/1921."""
    if len(text) > 40 or not re.search(r"\d", text) or not re.search(r"[^\W\d]{3}|\d\D+\d+\D+\d", text):
        return []
    if re.search(r"\d(?::|, ?\d+,)", text):  # a time or a list
        return []
    written = " ".join(months().get(word, word) for word in words_of(text) if word not in _LINKS)
    found = []
    for day_first in (False, not re.match(r"\d{4}", written)) if _SHAPE.fullmatch(written) else ():
        with suppress(ValueError, OverflowError):
            one, other = (parser.parse(written, default=day, dayfirst=day_first) for day in _DEFAULTS)
            if one.month == other.month:
                parts = itertools.islice(zip(one.timetuple(), other.timetuple(), strict=True), 3)
                found.append(tuple(a if a == b else None for a, b in parts))
    return list(dict.fromkeys(found))


def same(a: str, b: str) -> bool:
    return bool(days := readings(a)) and days == readings(b)


def may_be_same(a: str, b: str) -> bool:
    """Whether it depends on which of day and month comes first, as for 03/04/1921 and March 4, 1921."""
    days, others = readings(a), readings(b)
    return len(days) != len(others) and not set(days).isdisjoint(others)
