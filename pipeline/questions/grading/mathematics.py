"""Reads a mathematical answer from a reply, and compares it with a key."""

import re
from functools import lru_cache

import regex

from pipeline.questions.grading.algebra import equivalence
from pipeline.questions.grading.notation import bare, closing, has_words, latex, split, without_remark
from pipeline.questions.grading.phrases import only_repeats, reads_as_english
from pipeline.questions.grading.replies import (
    CONCLUSION,
    DOUBT,
    HEDGE,
    MAX_ANSWER,
    NEGATION,
    labelled,
    phrased,
    reports,
    sentences,
)
from pipeline.questions.locales import QUALIFIER, is_english, without_currency
from pipeline.questions.quantities import Quantity, agrees, in_digits, is_measure, quantity, with_points

MAX_NESTING = 4

_LIST = r"(?:,|;)(?: (?:and|or) )?| and | or "
_ROUGHLY = re.compile(
    r"^(?:(?:about|approximately|approx\.?|roughly|around|exactly|indeed|still|so|thus|hence|therefore),? |[≈~=] ?)+",
    re.I,
)
_REASON = re.compile(r",? (?:because|since|as|which)\b|, (?:not|so|but not)\b| - (?=[A-Za-z]{3})")
_BOUND = re.compile(
    r"\b(?:(?:more|less|fewer|greater) than|at (?:least|most)|between|over|under) \$?\d|\blet(?:'s| me)\b|^if [^,]*$",
    re.I,
)
_FORMULA = re.compile(r"\$[^$]+\$(?!\d)|\\\(.+?\\\)|\\\[.+?\\\]")
_NUMBER = re.compile(
    r"(?<![\w.^/])-?\d+(?:,\d{3})*(?:\.\d+)*(?:/\d+|e[-+]?\d+| ?[*x] ?10\^\{?-?\d+\}?)?"
    r"(?: ?%| percent| (?:hundred|thousand|[mb]illion|trillion|dozen)s?)?"
    r"(?![\w^]|\.\d|,\d{3}|/(?![a-z]{3}))"
)
_NAMED = re.compile(r"(\\?[A-Za-z]+(?:_\w|_\{[^{}]*\})?(?:\([a-z]\))?) ?[=≈] ?(.+)")
_SCORE_OR_RANGE = re.compile(r"(\d+(?:\.\d+)?(?: ?- ?\d+(?:\.\d+)?)+)( ?%| (?!pi)[A-Za-z]{2,})?")
_MATRIX = re.compile(
    r"[(\[]? ?\\begin\{(?:[pb]?matrix|array\} ?\{[lcr]+)\}(.*?)(?:\\\\)? ?\\end\{\w+\} ?[)\]]?"
)


class BeyondLimits(Exception):
    """A comparison used up its CPU time or memory."""


@lru_cache(maxsize=4096)
def is_mathematics(text: str) -> bool:
    """Whether a bare text is a number or a formula. Dates, times of day and lone words are not."""
    if re.fullmatch(
        r"\d+([-/.])\d\d?\1\d+|\d+([-/])\d+\2\d+|\d{4}-\d{2,4}|\d\d?:\d\d\b.*|\d\d?:\d\d[ap].*", text
    ):
        return False
    if quantity(text) or regex.fullmatch(r"[\p{Latin}\p{Greek}]|pi", text):
        return True
    is_formula = re.search(r"[\d\\=^√∞π]|\w ?[+*<>] ?\w|\b\w ?[-/] ?\w\b|\w\(\w\)", text)
    parts = split(text, _LIST + "|[=≈]")
    return bool(is_formula) and all(quantity(part) or "=" in text or not has_words(part) for part in parts)


def is_several(text: str) -> bool:
    return r"\pm" in text or "±" in text or len(_items(text)[1]) > 1


def is_legible(answer: str) -> bool:
    """Whether each part of an answer is a number, or an expression that Math-Verify reads within its limits."""
    if len(parts := _items(answer)[1]) > 1:
        return all(not is_mathematics(part) or is_legible(part) for part in parts)
    if quantity(last := result(answer)) or _SCORE_OR_RANGE.fullmatch(last):
        return True
    verdict = equivalence(*[_for_helper(last, None)] * 2)
    return verdict is not None and verdict.equal


def is_set(key: str, asked: str, given: str) -> bool:
    """Whether an undeclared list has no order. In LaTeX a tuple has brackets, and "or" joins solutions."""
    brackets, items = _items(bare(key))
    if brackets or len(set(items)) < len(items):
        return brackets == "{}"
    is_latex = re.search(r"[\\^]", key + asked) or _FORMULA.search(f"{key}\n{asked}")
    return bool(is_latex or re.search(r" or | and |\), ?\(", key) or re.search(r" or |^\\?\{", given))


def enclosed(text: str, ordered: bool, like: str = "") -> str:
    """A list as a set, or as a tuple in the brackets of `like`. One with named parts, as in x=1, y=2, is kept."""
    brackets, items = _items(text)
    if len(items) == 1 or re.search(r"[=<>≤≥±]|\\(?:[lg]eq?|pm)\b", text) or (ordered and brackets):
        return text
    form = "{}" if not ordered else "[{}]" if like.startswith("[") else "({})"
    return form.format(", ".join(items))


@lru_cache(maxsize=4096)  # SQL takes a vote on 2,048 replies, and then grades the same ones.
def stated(text: str, asked: str, several: bool) -> str | None:
    """The answer of a reply. `several` says that a list is expected, so that a list is no hedge."""
    answer = _stated(text, asked, several)
    if answer and quantity(answer) and not is_english(text, asked):
        # In another language, several words after a number might deny it, where one is its unit.
        new = [word for word in answer.split()[1:] if not only_repeats(word, asked) and not is_measure(word)]
        return answer if len(new) < 2 else None
    return answer


def _stated(text: str, asked: str, several: bool) -> str | None:
    marked = labelled(text) or phrased(text)
    if marked:
        first = next(iter(sentences(marked.answer)), "")
        if re.match(r"\W*or\b", marked.answer[len(first) :], re.I):
            return None
        later = sentences(marked.rest)[-1:]
        found = _formula(first, several)
        is_working = found is None or has_words(split(bare(first[:MAX_ANSWER]), "[=≈]")[0])
        if is_working and later and CONCLUSION.match(later[0]):
            found = _in_sentence(later[0], asked, several)
        return found or _in_sentence(first, asked, several)
    if r"\begin" in text and (found := _formula(text.replace("\n", " "), several)):
        return found
    if not (parts := sentences(re.sub(r"(?<=\\\[)\n|\n(?=\\\])", " ", text))):
        return None
    last = parts[-1]
    if len(parts) > 1 and all(len(part) < 40 and quantity(bare(part)) for part in parts[-2:]):
        return None
    if len(parts) == 1 or CONCLUSION.match(last) or last.endswith((".", "!", r"\]", "$")):
        found = _formula(last, several) or _in_sentence(last, asked, several)
    else:  # probably cut off, unless the line is a number and nothing else
        last = last if is_english(text, asked) else last.rpartition(": ")[2]
        found = _formula(last, several) if re.fullmatch(r"[-$]?[\d,./]+", last) else None
    # An answer alone on the first line, and then its explanation.
    return _formula(parts[0], several) if re.fullmatch(r"[-$]?\d[\d,./]*(?<!\.)", parts[0]) else found


def _formula(text: str, several: bool) -> str | None:
    """The text as a bare answer, if it is one number or formula with at most a remark after it."""
    if len(text) > MAX_ANSWER or DOUBT.search(text):
        return None
    text = without_currency(_ROUGHLY.sub("", _REASON.split(bare(text))[0]))
    text = text if several else with_points(text)
    if remark := re.fullmatch(r"(.+) \((≈|~|=|or |about |approx\w*\.? ) ?([^()]+)\)", text):
        text = f"{remark[1]} {'or' if remark[2] == 'or ' else '≈'} {remark[3]}"
    else:
        text = without_remark(text)
    if not several and len(guesses := _items(text)[1]) > 1 and not _items(text)[0]:
        value = quantity(guesses[0])
        is_one = value and all(
            _is_rounding(value, quantity(_ROUGHLY.sub("", other))) for other in guesses[1:]
        )
        text = guesses[0] if is_one else ""
    if len(sides := split(text, "[=≈]")) > 1 and has_words(sides[0]) and is_mathematics(sides[-1]):
        text = "" if NEGATION.search(sides[0]) or reports(sides[0]) else text[len(sides[0]) :].strip("=≈ ")
    is_complete = not re.search(r"[-+*/=≈^(,:]$", text) and (
        several or is_mathematics(sides[-1]) or " " not in sides[-1]
    )
    return text if text and is_complete and is_mathematics(text) else None


def _in_sentence(sentence: str, asked: str, several: bool) -> str | None:
    """What follows the last "is", or else the one number that the question does not hold."""
    if len(sentence) > MAX_ANSWER:
        return None
    sentence = re.split(r"\bbut (?=I\b)|, so ", sentence)[-1]
    claim, *reasons = _REASON.split(sentence)
    if re.search(r"\d", claim) and not (reasons and ", which" in sentence and "=" in reasons[-1]):
        sentence = claim
    if any(pattern.search(sentence) for pattern in (DOUBT, NEGATION, _BOUND)) or reports(sentence):
        return None
    if re.search(r"(?:[-+*/=,:(]|\b(?:and|the|to|of|by|is|then|so|we|a))$", sentence):
        return None
    *lead, tail = re.split(r" (?:is|are|equals|be|get|gives)\b:? |: ", sentence)
    if lead and not HEDGE.search(lead[-1]) and (found := _formula(tail, several)):
        return found
    # In another language, the words before a number might deny it or make it a bound.
    is_plain = (
        reads_as_english(sentence, asked)
        or "=" in sentence
        or only_repeats(re.split(r"[\d\\$]", in_digits(tail))[0], asked)
    )
    if HEDGE.search(sentence) or not is_plain:
        return None
    if len(formulas := _FORMULA.findall(sentence)) == 1 and not re.search(r"\d", _FORMULA.sub("", sentence)):
        return _formula(formulas[0], several)
    text = re.split("[=≈]", bare(sentence) if several else with_points(bare(sentence)))[-1]
    if re.search(
        r"[\\√π^+*]|\d ?[-:] ?\d|\b(?:half|minus|negative|squared|cubed|root|pi)\b", _NUMBER.sub("0", text)
    ):
        return None
    numbers = list(_NUMBER.finditer(text))
    if not numbers and not re.search(r"\bone\b", text, re.I):
        numbers = list(_NUMBER.finditer(text := in_digits(text)))
    if len({number[0] for number in numbers}) > 1:
        given = set(_NUMBER.findall(in_digits(asked)))
        numbers = [number for number in numbers if number[0] not in given]
    if len({number[0] for number in numbers}) != 1 or not quantity(numbers[-1][0]):
        return None
    with_unit = " ".join(text[numbers[-1].start() :].split(" ")[: numbers[-1][0].count(" ") + 2]).rstrip(",;")
    if quantity(with_unit):
        return with_unit
    after = with_unit[len(numbers[-1][0]) :].strip()
    return None if after[:1].isnumeric() or QUALIFIER.search(after) else numbers[-1][0]


def _is_rounding(value: Quantity, other: Quantity | None) -> bool:
    is_close = other is not None and not value.step and abs(value.value - other.value) <= other.step / 2
    return is_close or value.restates(other)


def equal(key: str, given: str, tolerance: float | None) -> bool:
    try:
        return _equal(key, given, tolerance, 0)
    except BeyondLimits:
        return False


def result(text: str) -> str:
    """An answer without the calculation that leads to it."""
    is_calculation = len(_items(text)[1]) == 1 and (_NAMED.fullmatch(text) or not re.search("[a-z]", text))
    return (_results(text) or [text])[-1] if is_calculation else text


def _equal(key: str, given: str, tolerance: float | None, depth: int) -> bool:
    if key == given:
        return True
    if not key or not given or depth > MAX_NESTING:
        return False
    (brackets, keys), (given_brackets, givens) = _items(key), _items(given)
    if len(keys) > 1 and len(givens) == 1 and quantity(given):
        givens = given.split(",")  # for a list, 100,200 is two numbers
    if len(keys) > 1 and len(givens) > 1 and not re.search(r"[<>≤≥±]|\\(?:[lg]eq?|pm)\b", key + given):
        if len(keys) != len(givens) or not _same_brackets(brackets, given_brackets, len(keys)):
            return False
        names = {named[1] for item in keys if (named := _NAMED.fullmatch(item))}
        if brackets not in ("", "{}") or (len(names) > 1 and "=" not in given):
            return all(_equal(a, b, tolerance, depth + 1) for a, b in zip(keys, givens, strict=True))
        for item in keys:
            likely_first = sorted(givens, key=item.__ne__)
            match = next((other for other in likely_first if _equal(item, other, tolerance, depth + 1)), None)
            if match is None:
                return False
            givens.remove(match)
        return True
    if len(keys) == 1 and (named := _NAMED.fullmatch(key)):
        other = _NAMED.fullmatch(given)
        if other and other[1] == named[1]:
            return _equal(named[2], other[2], tolerance, depth + 1)
        if "=" not in given:
            return _equal(named[2], given, tolerance, depth + 1)
    if (results := _results(given)) and len(split(key, "[=≈]")) == 1 and len(givens) == 1:
        return any(_equal(key, end, tolerance, depth + 1) for end in results)
    return _same_value(key, given, tolerance)


def _results(text: str) -> list[str]:
    """The end of a calculation, and the exact value before it if the end only rounds that."""
    sides = split(text, "(?<![<>!])[=≈]")
    if len(sides) == 1:
        return []
    before, last = quantity(sides[-2]), quantity(sides[-1])
    if not last or not last.step:
        return sides[-1:]
    is_exact = (
        _is_rounding(before, last) if before else "≈" in text and bool(re.search(r"[\d\\π]", sides[-2]))
    )
    return [sides[-1], sides[-2]] if is_exact else sides[-1:]


def _same_value(key: str, given: str, tolerance: float | None) -> bool:
    expected, found = quantity(key), quantity(given)
    if expected and found:
        return agrees(expected, found, tolerance)
    if not is_mathematics(key) or not is_mathematics(given):
        return key.casefold().strip("\"'") == given.casefold().strip("\"'")
    if key.replace(" ", "") == given.replace(" ", "") and not re.search(r"\d \d", f"{key},{given}"):
        return True
    if all(re.fullmatch(r"\d+_\{?\d+\}?", text) for text in (key, given)):  # Math-Verify ignores a base
        return re.findall(r"\d+", key) == re.findall(r"\d+", given)
    if span := _SCORE_OR_RANGE.fullmatch(key):  # Math-Verify would subtract
        if not (other := _SCORE_OR_RANGE.fullmatch(given)):
            return False
        ends = [[quantity(end.strip() + (m[2] or "")) for end in m[1].split("-")] for m in (span, other)]
        return len(ends[0]) == len(ends[1]) and all(a and a.restates(b) for a, b in zip(*ends, strict=True))
    verdict = equivalence(_for_helper(key, expected), _for_helper(given, found))
    if verdict is None:
        raise BeyondLimits
    if verdict.equal or verdict.key_value is None or verdict.given_value is None:
        return verdict.equal
    expected, found = expected or Quantity(verdict.key_value), found or Quantity(verdict.given_value)
    # Values come with 60 digits, so two exact ones that Math-Verify tells apart are not compared again.
    return bool(expected.step or found.step) and agrees(expected, found, tolerance)


def _without_unit(text: str) -> str:
    """`2\\sqrt{5} cm` without its unit. A single letter stays, since it may be a variable."""
    found = re.fullmatch(r"(.*?(?:[\d})π]|\\pi)) ([A-Za-z]{2}.*)", text)
    is_unit = (
        found
        and (has_words(found[2]) or re.match(r"[ckm]m|kg|ft|in", found[2]))
        and quantity(f"1 {found[2]}")
    )
    return found[1] if found and is_unit else text


def _for_helper(text: str, number: Quantity | None) -> str:
    if number and not re.search(r"\d ?[A-Za-z]$|\} ?[A-Za-z]$", text):
        return rf"\frac{{{number.value.numerator}}}{{{number.value.denominator}}}"
    return latex(_without_unit(text))


def _items(text: str) -> tuple[str, list[str]]:
    """The brackets around a list, tuple, set or matrix, and its items. Anything else is one item."""
    if text.count(r"\begin") == 1 and (matrix := _MATRIX.fullmatch(text)):
        rows = [[cell.strip() for cell in row.split("&")] for row in matrix[1].split("\\\\")]
        if len(rows) == 1 or len(rows[0]) == 1:
            return "matrix", [cell for row in rows for cell in row]
        return "matrix", [f"[{', '.join(row)}]" for row in rows]
    if all(quantity(side) or "," not in side for side in split(text, "[=≈]")) and not re.search(
        " (?:or|and) |;", text
    ):
        return "", [text]
    inner = text.replace(r"\{", "{").replace(r"\}", "}")
    if inner[0] in "([{" and closing(inner, 0) == len(inner) - 1:
        return inner[0] + inner[-1], split(inner[1:-1], _LIST)
    return "", split(text, _LIST)


def _same_brackets(key: str, given: str, length: int) -> bool:
    if key == given or {key, given} == {"", "{}"}:
        return True
    if key in ("()", "[]", "matrix") and given in ("()", "[]", "matrix", ""):
        return length > 2 or {key, given} != {"()", "[]"}  # two items may be an interval
    return False
