"""Plain numbers with their units, and the rule for when one agrees with another."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache

import regex

from pipeline.questions.locales import QUALIFIER, UNIT_OF_SYMBOL, multipliers, unit_symbols

MIN_DIGITS = 3

_GROUPED = r"[1-9]\d{0,2}(?:(?:,\d\d)*(?:,\d{3})+|(?:[ ']\d{3})+|(?:\.\d{3}){2,})"
_DIGITS = rf"(?:(?:{_GROUPED}|\d+)(?:\.\d*)?|\.\d+)"
_DECIMAL_COMMA = re.compile(
    r"(?<![\w,.(\[{])(?![1-9]\d{0,2},\d{3}(?!\d))(\d{1,3}(?:\.\d{3})+|\d+),(\d+)(?![,.]?\d)"
)
_QUANTITY = re.compile(
    r"(?P<sign>[-+]?) ?[€£¥₹₩]? ?(?:"
    r"(?:(?P<whole>\d+)(?: |(?=\\)))??(?:(?P<above>\d+)\.? ?/ ?(?P<below>\d+)|\\frac\{(?P<top>\d+)\}\{(?P<bottom>\d+)\})"
    rf"|(?P<digits>{_DIGITS})(?:(?:[eE]| ?[*x] ?10 ?(?:\^|\*\*) ?[({{]?)(?P<power>[-+]?\d{{1,3}})[)}}]?)?"
    r")(?P<unit>[^\d.,].*)?",
    re.A,
)
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {word: value for value, word in enumerate(_SMALL.split())}
NUMBER_WORDS |= {word: 20 + 10 * index for index, word in enumerate(_TENS.split())}
_SPELLED = re.compile(rf"\b({'|'.join(NUMBER_WORDS)})(?:[- ]({'|'.join(_SMALL.split()[1:10])}))?\b", re.I)
# After a number, these words change its value, hedge it or begin a sentence, so they are no unit.
_NOT_UNITS = re.compile(
    r"\b(?:or|and|to|not|no|than|plus|minus|times \w+|over|maybe|perhaps|wrong|incorrect|is|are|was|were|of \w+|"
    r"factorial|sqrt|root|pi|sin|cos|tan|ln|log|exp|halves|half|(?:third|quarter|fourth|fifth|tenth|dozen)s?|"
    rf"{'|'.join(NUMBER_WORDS)}|(?:hundred|thousand|million|billion|trillion)(?:th)?s?)\b|^ ?(?:squared|cubed)|π",
    re.I,
)
_OPERATORS = {"per": "/", "squared": "^2", "cubed": "^3"}
# Where a multiplier may end. In 7万元 no space follows it.
_WORD_END = regex.compile(r"(?<=\w)(?!\w)|(?<=[\p{Han}\p{Thai}천만억])")


@dataclass(frozen=True)
class Quantity:
    """`step` is the value of a decimal's last written place. It is 0 for an integer or a fraction."""

    value: Fraction
    step: Fraction = Fraction(0)
    unit: str = ""

    def restates(self, other: "Quantity | None") -> bool:
        """Whether the other is exactly this, written another way."""
        pairs = _comparable(self, other) if other else []
        return any(first.value == second.value for first, second in pairs)


def in_digits(text: str) -> str:
    """The text with the number words up to ninety-nine written in digits."""
    return _SPELLED.sub(
        lambda found: str(sum(NUMBER_WORDS.get(word.lower(), 0) for word in found.groups() if word)), text
    )


def with_points(text: str) -> str:
    """The text with a point for each comma that can only be a decimal mark, if it is no list: 2,5 but not 2,500."""
    return _DECIMAL_COMMA.sub(lambda found: f"{found[1].replace('.', '')}.{found[2]}", text)


def with_marks_swapped(text: str) -> str:
    """1.234 or 3,142 as it is meant where the decimal mark is the comma."""
    is_ambiguous = re.fullmatch(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*", text)
    return text.translate(str.maketrans(".,", ",.")) if is_ambiguous else text


@lru_cache(maxsize=4096)  # One grade reads the same key and answer a dozen times.
def quantity(text: str) -> Quantity | None:
    if not (found := _QUANTITY.fullmatch(in_digits(text) if _SPELLED.match(text) else text)):
        return None
    power, rest = _multiplier(found["unit"]) if found["unit"] else (0, "")
    if (unit := _unit(rest)) is None:
        return None
    scale = Fraction(10) ** (int(found["power"] or 0) + power)
    if found["digits"]:
        digits = re.sub(r"[, ']|\.(?=.*\.)|(?<=\.\d{3})\.(?=\d{3}$)", "", found["digits"])
        value, places = Fraction(digits), len(digits.partition(".")[2])
        step = scale / 10**places if places or found["power"] else Fraction(0)
    elif below := int(found["below"] or found["bottom"]):
        value = int(found["whole"] or 0) + Fraction(int(found["above"] or found["top"]), below)
        step = Fraction(0)
    else:
        return None
    return Quantity(value * scale * (-1 if found["sign"] == "-" else 1), step, unit)


def is_measure(words: str) -> bool:
    """Whether words after a number are a multiplier or a unit of measurement, and not just what is counted."""
    one = quantity(f"1 {words}")
    return words in _OPERATORS or (one is not None and (one.value != 1 or one.unit in UNIT_OF_SYMBOL))


def _multiplier(text: str) -> tuple[int, str]:
    """The power of ten that the words after a number begin with, and the rest of them."""
    for end in reversed([found.end() for found in _WORD_END.finditer(text[:30])]):
        if power := multipliers().get(text[:end].strip().casefold()):
            return power, " " + text[end:].lstrip(". ")
    return 0, text


def _unit(text: str) -> str | None:
    """A unit in one spelling. None if the text is something else, such as the variable of `4t` or `2 n`."""
    if not text.strip():
        return ""
    is_unit = regex.fullmatch(r"(?! ?[-*/^])(?:[\p{L}\p{M}\p{Sc}%°/*' -]|\^\{?-?\d\}?){1,60}", text)
    if not is_unit or _NOT_UNITS.search(text) or QUALIFIER.search(text):
        return None
    tokens = regex.findall(r"[\p{L}\p{M}]+|[%°/]|\^-?\d", re.sub("[{}]", "", text).replace("per cent", "%"))
    if not tokens:
        return ""
    unit = list(map(_symbol, tokens))
    is_symbol = tokens[0] in (*UNIT_OF_SYMBOL, "C", "F")
    if text[0].isalpha() and not (is_symbol and (len(tokens[0]) > 1 or "/" in tokens)):
        return None
    if (regex.fullmatch(r"[\p{Latin}\p{Greek}]", tokens[0]) and not is_symbol) or unit[0][0].isnumeric():
        return None
    if len(unit) > 1 and (power := {"square": "^2", "sq": "^2", "cubic": "^3"}.get(unit[0])):
        unit = [unit[1], power, *unit[2:]]
    return "" if unit == ["dollar"] else "".join(unit)


def _symbol(word: str) -> str:
    if word in UNIT_OF_SYMBOL or not word[0].isalpha():
        return word
    stem = word.lower().removesuffix("s") if len(word) > 2 else word
    return _OPERATORS.get(stem) or unit_symbols().get(word.casefold()) or unit_symbols().get(stem, stem)


def agrees(key: Quantity, given: Quantity, tolerance: float | None) -> bool:
    return any(_close(first, second, tolerance) for first, second in _comparable(key, given))


def may_share_unit(key: Quantity | None, given: Quantity | None) -> bool:
    """Whether two differ only in words that may mean the same, as `12 marbles` and `12 red marbles` do."""
    if key is None or given is None or key.value != given.value:
        return False
    return not all(re.split("[/^]", number.unit)[0] in UNIT_OF_SYMBOL for number in (key, given))


def _comparable(key: Quantity, given: Quantity) -> list[tuple[Quantity, Quantity]]:
    if key.unit and given.unit and key.unit != given.unit:
        return []
    if {key.unit, given.unit} == {"%", ""}:
        return [(key, given), (_share(key), _share(given))]
    return [(key, given)]


def _share(number: Quantity) -> Quantity:
    return replace(number, value=number.value / 100, step=number.step / 100) if number.unit else number


def _close(key: Quantity, given: Quantity, tolerance: float | None) -> bool:
    error = abs(key.value - given.value)
    if not error or not key.value or (not key.step and key.value.denominator == 1):
        return not error
    if tolerance is not None and (key.step or given.step):
        return error <= Fraction(str(tolerance)) * abs(key.value)
    is_rounded_key = abs(given.value) >= given.step * 10 ** (MIN_DIGITS - 1) and error <= given.step / 2
    return is_rounded_key or error <= _precision(key) / 2


def _precision(key: Quantity) -> Fraction:
    """The place to which an answer must round to the key."""
    first_place = Fraction(10) ** (len(str(abs(key.value.numerator))) - len(str(key.value.denominator)))
    if first_place > abs(key.value):
        first_place /= 10
    # 0.2 and 1.0 are often exact, and must not accept 1/6 and pi/3.
    is_whole = key.step == Fraction(1, 10) and key.value.denominator == 1
    coarsest = first_place / (100 if is_whole else 10)
    # The last digits of a long float are often noise.
    finest = min(Fraction(1, 10**6), first_place / 10**5)
    return key.step and max(finest, min(key.step, coarsest))
