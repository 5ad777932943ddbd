"""Plain numbers with their units, and the rule for when one agrees with another."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction

MIN_DIGITS = 3

_DIGITS = r"(?:(?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d{0,2}(?: \d{3})+|\d+)(?:\.\d*)?|\.\d+)"
_QUANTITY = re.compile(
    r"(?P<sign>[-+]?) ?[€£]?(?:"
    r"(?:(?P<whole>\d+)(?: |(?=\\)))??(?:(?P<above>\d+)\.? ?/ ?(?P<below>\d+)|\\frac\{(?P<top>\d+)\}\{(?P<bottom>\d+)\})"
    rf"|(?P<digits>{_DIGITS})(?:(?:[eE]| ?[*x] ?10 ?(?:\^|\*\*) ?[({{]?)(?P<power>[-+]?\d{{1,3}})[)}}]?)?"
    r")(?: (?P<scale>thousand|lakh|million|crore|billion|bn|trillion))?(?P<unit>[^\d.,].*)?",
    re.A,
)
_SCALES = {"thousand": 3, "lakh": 5, "million": 6, "crore": 7, "billion": 9, "bn": 9, "trillion": 12}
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
_SPELLINGS = {
    "m": "meter metre",
    "cm": "centimeter centimetre",
    "mm": "millimeter millimetre",
    "km": "kilometer kilometre",
    "s": "second sec",
    "min": "minute",
    "h": "hour hr",
    "g": "gram",
    "kg": "kilogram",
    "L": "liter litre",
    "mL": "milliliter millilitre ml",
    "ft": "foot feet",
    "in": "inch inche",
    "mi": "mile",
    "lb": "pound",
    "N": "newton",
    "J": "joule",
    "W": "watt",
    "V": "volt",
    "A": "ampere amp",
    "K": "kelvin",
    "C": "celsius coulomb",
    "F": "fahrenheit farad",
    "Hz": "hertz",
    "Ω": "ohm",
    "°": "degree deg",
    "%": "percent",
    "/": "per",
    "^2": "squared",
    "^3": "cubed",
}
_SYMBOLS = {word: symbol for symbol, words in _SPELLINGS.items() for word in words.split()}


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


def quantity(text: str) -> Quantity | None:
    found = _QUANTITY.fullmatch(in_digits(text) if _SPELLED.match(text) else text)
    if not found or (unit := _unit(found["unit"] or "")) is None:
        return None
    scale = Fraction(10) ** (int(found["power"] or 0) + _SCALES.get(found["scale"], 0))
    if found["digits"]:
        value = Fraction(re.sub("[, ]", "", found["digits"]))
        places = len(found["digits"].partition(".")[2])
        step = scale / 10**places if places or found["power"] else Fraction(0)
    elif below := int(found["below"] or found["bottom"]):
        value = int(found["whole"] or 0) + Fraction(int(found["above"] or found["top"]), below)
        step = Fraction(0)
    else:
        return None
    return Quantity(value * scale * (-1 if found["sign"] == "-" else 1), step, unit)


def _unit(text: str) -> str | None:
    """A unit in one spelling. None if the text is something else, such as the variable of `4t` or `2 n`."""
    if not text:
        return ""
    if not re.fullmatch(r"(?:[^\W\d_]|[%°€£/*' -]|\^\{?-?\d\}?){1,60}", text) or _NOT_UNITS.search(text):
        return None
    if re.match(r" ?[-*/^]", text):
        return None
    tokens = re.findall(r"[^\W\d_]+|[%°/]|\^-?\d", re.sub("[{}]", "", text).replace("per cent", "%"))
    if not tokens:
        return ""
    is_symbol = tokens[0] in _SPELLINGS
    if text[0].isalpha() and not (is_symbol and (len(tokens[0]) > 1 or "/" in tokens)):
        return None
    if len(tokens[0]) == 1 and not is_symbol:
        return None
    singular = [token.lower().removesuffix("s") if len(token) > 2 else token for token in tokens]
    unit = [
        _SYMBOLS.get(token.lower(), _SYMBOLS.get(stem, stem))
        for token, stem in zip(tokens, singular, strict=True)
    ]
    if len(unit) > 1 and (power := {"square": "^2", "sq": "^2", "cubic": "^3"}.get(unit[0])):
        unit = [unit[1], power, *unit[2:]]
    return "" if unit == ["dollar"] else "".join(unit)


def agrees(key: Quantity, given: Quantity, tolerance: float | None) -> bool:
    return any(_close(first, second, tolerance) for first, second in _comparable(key, given))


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
