"""Tells quickly, and without the helper process, whether one key might be accepted for another."""

import math
import re
from functools import lru_cache

from pipeline.questions.grading import dates
from pipeline.questions.grading.mathematics import result
from pipeline.questions.grading.notation import bare, without_remark
from pipeline.questions.grading.phrases import content_words
from pipeline.questions.normalising import plain
from pipeline.questions.quantities import NUMBER_WORDS, quantity

# Wider than any rounding that the grader accepts, and than the usual tolerances.
MARGIN = 0.1

_DECIMAL = re.compile(r"-?\d+\.\d+")


def resembles(a: str, b: str) -> bool:
    """It errs towards yes, but does not see that formulas with different symbols are equal."""
    if a.isdecimal() and b.isdecimal():
        return a.lstrip("0") == b.lstrip("0")
    if _DECIMAL.fullmatch(a) and _DECIMAL.fullmatch(b):
        return math.isclose(float(a), float(b), rel_tol=MARGIN)
    if dates.same(a, b):
        return True
    (values, whole, words), (others, other_whole, other_words) = _gist(a), _gist(b)
    if not values or not others:
        return words <= other_words or other_words <= words
    margin = 1e-12 if whole and other_whole else MARGIN
    return any(math.isclose(value, other, rel_tol=margin) for value in values for other in others)


@lru_cache(maxsize=4096)
def _gist(key: str) -> tuple[tuple[float, ...], bool, frozenset[str]]:
    """The values that a key may stand for, whether it is an integer, and its words."""
    if _DECIMAL.fullmatch(key) or (key.isascii() and key.isdecimal()):
        return (float(key),), "." not in key, frozenset(key.lstrip("-").split("."))
    if (
        key.isascii()
        and key.replace(" ", "").isalpha()
        and NUMBER_WORDS.keys().isdisjoint(words := content_words(key))
    ):
        return (), False, words
    text = without_remark(bare(plain(key)))
    number = quantity(text) or (quantity(result(text)) if "=" in text else None)
    if number is None:
        return (), False, content_words(text)
    value = float(number.value) if abs(number.value) < 1e300 else math.inf
    whole = not number.step and number.value.denominator == 1
    return (value, value / 100) if number.unit == "%" else (value,), whole, content_words(text)
