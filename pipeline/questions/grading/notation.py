"""Tidies a short answer's notation, and turns typed mathematics into the LaTeX that Math-Verify reads."""

import re
import unicodedata
from functools import lru_cache

import regex

from pipeline.questions.grading.replies import HEDGE
from pipeline.questions.normalising import OTHER_SCRIPT
from pipeline.questions.quantities import is_measure, quantity

_FUNCTIONS = r"(?:arc)?(?:sin|cos|tan|cot|sec|csc)h?|log|ln|exp|sqrt|pi|alpha|beta|gamma|theta|lambda|omega"
_COMMANDS = {"∞": "infty", "≤": "le", "≥": "ge", "≠": "ne", "±": "pm", "∪": "cup", "∩": "cap", "∈": "in"}
_COMMANDS |= {sign: unicodedata.name(sign).split()[-1].lower() for sign in "αβγδεζηθκμνξπρστφχψω"}
_COMMANDS |= {"λ": "lambda", "Δ": "Delta"}
_TEXT = re.compile(r"\\(?:text(?:bf|rm|it)?|math(?:rm|bf)|mbox|boxed) ?\{([^{}]*)\}")
_WITH_REMARK = re.compile(r"(.*[^ ])(?: |(?<=\d)(?=\([^\W\d]{4}))\(([^()]+)\)")


@lru_cache(maxsize=256)
def bare(text: str) -> str:
    """One line, without math delimiters, spacing commands, quotes and a closing full stop."""
    is_formula = re.match(r"\$.*\$|\\\(", text)
    if is_formula:  # there, "2 m" is a product and not two metres
        text = re.sub(r"(?<=\d) (?=[A-Za-z]\b)", "", text)
    text = re.sub(r"^[A-Z]{1,2}\$(?= ?\d[^$]*$)", "", text)  # US$ and R$
    text = _TEXT.sub(r" \1 ", text.replace("$,$", ", ").replace("{,}", ",").replace(r",\!", ","))
    text = re.sub(r"\^ ?(?:\\circ|\{\\circ\})|\\degree", "°", text)
    text = re.sub(r"\\(?:times|cdot)(?![a-z])|[×·]", "*", text).replace(r"\approx", "≈")
    text = re.sub(r"\\[dt]frac", r"\\frac", text).replace(r"\%", "%")
    text = re.sub(r"(?<!\\)\\[()\[\]!$]|\\(?:left|right|displaystyle)(?![a-z])|\$", "", text)
    text = re.sub(r"(?<!\\)\\[,;: ]|\\q?quad|(?<!^)~", " ", text)
    return " ".join(text.split()).lstrip("*_\"': ").rstrip('*_". ').removesuffix("'" * text.startswith("'"))


def has_words(text: str) -> bool:
    """Whether there is a word that is no command, function, subscript or short product such as `abc`."""
    text = re.sub(
        rf"\\(?:begin|end|operatorname)\{{\w+\}}|\\[A-Za-z]+|_\{{[^{{}}]*\}}|{_FUNCTIONS}", " ", text
    )
    word = r"[^\W\d_]{4}|(?:^| )(?:[A-Za-z][a-z]{1,3} [\w-]|[^\W\d_]{3}$)(?<!\b[dm]. .)"
    return bool(re.search(word, text) or regex.search(OTHER_SCRIPT, text))


def without_remark(text: str) -> str:
    """`12 (marbles)` without its brackets and their words. A unit, a multiplier or a hedge there stays."""
    if not (found := _WITH_REMARK.fullmatch(text)) or HEDGE.search(found[2]):
        return text
    answer, remark = found.groups()
    if quantity(answer) and is_measure(remark):
        return f"{answer} {remark}"
    is_remark = has_words(remark) or re.search(r"[A-Z][a-z]", remark)
    return answer if is_remark and not re.fullmatch("[IVX]+", remark) else text


def latex(text: str) -> str:
    text = (
        text.replace("**", "^").replace("√", " sqrt").replace("°", "").replace("%", r"\%").replace("÷", "/")
    )
    text = text.replace("<=", "≤").replace(">=", "≥")
    text = re.sub("|".join(_COMMANDS), lambda sign: f"\\{_COMMANDS[sign[0]]} ", text)
    text = re.sub(rf"(?<![\\A-Za-z])({_FUNCTIONS})(?![A-Za-z])", r"\\\1", text)
    text = re.sub(r"(\\sqrt|\^) ?(-?\d+(?:\.\d+)?|\\pi|-?[a-z])", r"\1{\2}", text)
    # The parser takes these for an exponent and a function, and then fails.
    text = re.sub(r"(?<![\\A-Za-z])(E)(?=_)|\\(gamma)(?![a-z])", r"\\mathcal{\1\2}", text)
    while opening := re.search(r"(?:\\sqrt|\^) ?\(", text):
        start, end = opening.end(), closing(text, opening.end() - 1)
        text = f"{text[: start - 1]}{{{text[start:end]}}}{text[end + 1 :]}"
    return text


def closing(text: str, start: int) -> int:
    """Where the bracket at `start` closes, or the text's length. Any kind closes any, as in `[0, 1)`."""
    depth = 0
    for index in range(start, len(text)):
        depth += (text[index] in "([{") - (text[index] in ")]}")
        if depth == 0:
            return index
    return len(text)


def split(text: str, separator: str) -> list[str]:
    """The parts between those matches of a pattern that are outside all brackets."""
    parts, depth, start = [], 0, 0
    for match in re.finditer(rf"([(\[{{])|([)\]}}])|{separator}", text):
        depth += bool(match[1]) - bool(match[2])
        if depth == 0 and not match[1] and not match[2]:
            parts.append(text[start : match.start()].strip())
            start = match.end()
    return [*parts, text[start:].strip()]
