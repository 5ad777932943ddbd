"""What the grader knows of languages.

Multipliers, units and months come from Unicode's locale data in Babel. Loading those takes half a second, so it
waits until an answer has such a word.
"""

import itertools
import math
import re
from functools import cache
from unicodedata import numeric

from babel import Locale
from babel.numbers import is_currency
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

ANSWER_WORD = plain(
    "(?<![a-z])(?:antwort|antwoord|réponse|respuesta|resposta|risposta|răspuns|svar|vastaus|odpowiedź|odpověď|válasz|"
    "cevap|yanıt|jawaban|đáp án|jibu|απάντηση|ответ|відповідь|отговор|الإجابة|الجواب|جواب|پاسخ|תשובה|उत्तर|উত্তর|"
    "సమాధానం|பதில்|คำตอบ|答案|答え|回答|答|정답|답)"
)
# One unknown word after a number is taken for what is counted. These deny, bound or scale it, and Babel lacks them.
QUALIFIER = re.compile(
    r"\b(?:nicht|niet|değil|नहीं|নয়|hundert\w*|honderd|cent(?:aine|ena|inai)\w+|сот(?:ен|ни|ня)|सौ|ratus|trăm|yüz|"
    r"dutzend|dozijn|douzaines?|docenas?|dúzias?|dozzin[ae]|дюжин\w*|elfu|(?:drit|vier|zehn)tel|tercios?)(?!\w)"
    r"|以[上下内]|未満|ではな|じゃな|이상|이하|아[니닙]|^ ?[多余打]",
    re.I,
)
# Words that are common in English questions and replies, and rare in other languages.
_ENGLISH = re.compile(
    r"\b(?:the|and|are|it|that|this|with|from|how|what|which|who|where|when|why|have|does|got|there|they|she|you|"
    r"one|many|total|get|find|solve|calculate|compute|evaluate|simplify|choose|pick|select)\b",
    re.I,
)


def is_english(*texts: str) -> bool:
    """Whether the rules for prose apply, which know only English."""
    return any(map(_ENGLISH.search, texts))


def without_currency(text: str) -> str:
    """`USD 18` as 18."""
    code = re.match(r"([A-Z]{3}) ?(?=\d)", text)
    return text[code.end() :] if code and is_currency(code[1]) else text


def _name(pattern: str) -> str:
    return plain(re.sub(r"[\d'.,]", "", pattern)).casefold()


@cache
def multipliers() -> dict[str, int]:
    """The power of ten of words such as million, тыс and 万."""
    powers = {"lakh": 5, "crore": 7, "bn": 9}
    powers |= {
        tens + large: round(math.log10(numeric(tens) * numeric(large)))
        for tens in "十百千"
        for large in "万萬亿億"
    }
    for length, language in itertools.product(("long", "short"), _LANGUAGES.split()):
        for patterns in Locale.parse(language).compact_decimal_formats[length].values():
            for magnitude, form in patterns.items():
                if len(name := _name(form.pattern)) > (2 if length == "short" else 0):
                    powers.setdefault(name, len(magnitude) - form.pattern.count("0"))
    # In English these mean something else.
    return {name: power for name, power in powers.items() if name not in ("bil", "bill", "mill", "billions")}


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
