"""What the common languages call multipliers, units and months, from Unicode's locale data in Babel.

Loading takes half a second, so it waits until an answer has such a word.
"""

import itertools
import re
from functools import cache

from babel import Locale
from babel.units import format_unit

from pipeline.questions.normalising import plain

# Where two use one word, the earlier counts.
_LANGUAGES = (
    "en en_GB es pt fr de it nl ca da nb sv fi pl cs sk hu ro bg ru uk sr el tr ar fa he ur hi bn mr gu ta te kn "
    "ml th vi id ja ko zh zh_Hant"
)
_UNITS = (
    "m:meter cm:centimeter mm:millimeter km:kilometer s:second min:minute h:hour g:gram kg:kilogram L:liter "
    "mL:milliliter ft:foot in:inch mi:mile lb:pound N:newton J:joule W:watt kW:kilowatt V:volt A:ampere K:kelvin "
    "°C:celsius °F:fahrenheit Hz:hertz Ω:ohm °:degree %:percent"
)
UNIT_OF_SYMBOL = dict(unit.split(":") for unit in _UNITS.split())


def _name(pattern: str) -> str:
    return plain(re.sub(r"[\d'.,]", "", pattern)).casefold()


@cache
def multipliers() -> dict[str, int]:
    """The power of ten of words such as million, тыс and 万."""
    powers = {"lakh": 5, "crore": 7, "bn": 9}
    for length, language in itertools.product(("long", "short"), _LANGUAGES.split()):
        for patterns in Locale.parse(language).compact_decimal_formats[length].values():
            for magnitude, form in patterns.items():
                if len(name := _name(form.pattern)) > (2 if length == "short" else 0):
                    powers.setdefault(name, len(magnitude) - form.pattern.count("0"))
    # In English these mean something else.
    return {name: power for name, power in powers.items() if name not in ("bill", "mill", "billions")}


@cache
def unit_symbols() -> dict[str, str]:
    """The symbol of words such as metres, км and Prozent."""
    symbols = {"celsius": "C", "fahrenheit": "F", "coulomb": "C", "farad": "F", "amp": "A", "千米": "km"}
    for length, language, (symbol, unit), count in itertools.product(
        ("long", "short"), map(Locale.parse, _LANGUAGES.split()), UNIT_OF_SYMBOL.items(), (1, 2, 5)
    ):
        name = _name(format_unit(count, unit, length, locale=language))  # type: ignore[arg-type]
        if len(name) > 1 or not name.isascii():
            symbols.setdefault(name, symbol)
    return symbols


@cache
def months() -> dict[str, str]:
    """The English name of each month that is named by one word."""
    english = Locale("en").months["format"]["wide"]
    return {
        _name(name): english[number]
        for language, use in itertools.product(_LANGUAGES.split(), ("format", "stand-alone"))
        for number, name in Locale.parse(language).months[use]["wide"].items()
        if not re.search(r"\d", name)
    }
