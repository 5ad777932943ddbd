"""The key of a question without options: the answer alone, out of whatever the file wraps it in."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from pipeline.questions.bare_answers import MAX_ANSWER, MAX_REPLY, final_answer
from pipeline.questions.reading.cells import RowError, text_of

# Most keys have no markup, and `final_answer` would take longer over them than all the rest of the reading.
PLAIN = re.compile(
    r"-?[0-9]{1,30}(?:[./][0-9]{1,30})?|\([A-Z]\)|(?!.*(?i:answer))\w{1,30}(?: \w{1,30}){0,20}", re.A
)
_EUROPEAN = re.compile(
    r"[-+−]?(?:[$€£] ?)?(?:[1-9]\d{0,2}(?:[.\s]\d{3})+|\d+)(?:,\d+)?(?:[eE][-+]?\d+)?(?:\s?\D*)"
)
_THOUSANDS = re.compile(r"\D*[1-9]\d{0,2}([,.])\d{3}\D*")
_BOX = re.compile(r"\\(?:boxed|fbox)(?:\s*\{| (\w+))")
_BRACE = re.compile(r"\\.|[{}]", re.S)
_MARKED = re.compile(r"(?:####|\banswer\**(?: is\b:?| ?[:=]))[*\s]*(.*)", re.I)
_FRACTION = r"\\[dt]?frac\{-?[\d.]+\}\{[\d.]+\}"
_OPERATOR = re.compile(r"\\(?:cdot|times|pm|mp|[lg]eq?|neq?|approx|in|cup|quad|text|mathrm|left|right)\b")
# LaTeX that `final_answer` would change in meaning. It is searched with each operator written as '='.
_FRAGILE = re.compile(
    r"\\\\[,; ()\[\]!$%]|\\(?:left|right|cdot|times)[a-z]"  # a matrix's row ends, \rightarrow, \cdots
    r"|\^\*$|^[^']*\b[A-Za-z]'+$|^\$[^$]+\$[^$]*\$.*\$\.?$"  # z^*, f', and $1$, $2$
    rf"|(?:[}}^_/)]|\b[A-Za-z]|\d[A-Za-z]|\\[A-Za-z]+) ?{_FRACTION}"  # x\frac{1}{2}, which is not x1/2
    rf"|{_FRACTION}(?:\w|\s*(?:[\d(^!]|[A-Za-z]\b|\\[A-Za-z]))"
    rf"|[A-Za-z]{_FRACTION}",
    re.S,
)


def listed(value: Any) -> list[Any] | None:
    """The answers in a list, or in an object as SQuAD and TriviaQA write it. None for a single answer."""
    if isinstance(value, dict):
        parts = [value[key] for key in ("value", "text", "aliases") if key in value]
        if not parts:
            return None
        return [answer for part in parts for answer in (part if isinstance(part, list) else [part])]
    if isinstance(value, list):
        return [part.get("text", part) if isinstance(part, dict) else part for part in value]
    return None


def is_worked(text: str) -> bool:
    return "####" in text or _BOX.search(text) is not None


def bare_key(text: str) -> str | None:
    """The answer without the working before it. None unless there is exactly one."""
    if PLAIN.fullmatch(text):
        return text
    if len(text) > MAX_REPLY:
        return None
    if (last := text.partition("####")[2].removeprefix(" ")).isdecimal() and PLAIN.fullmatch(last):
        return last
    if "####" not in text and (boxes := list(_boxes(text))):
        keys = {box and (_whole(box) or final_answer(box)) for box in boxes}
        return keys.pop() or None if len(keys) == 1 else None
    if (key := final_answer(text)) is None:
        return None
    return _whole([text, *_MARKED.findall(text)][-1]) or key


def _boxes(text: str) -> Iterator[str]:
    """What each outer box holds. A box that is left open, or followed by another guess, holds nothing."""
    position = 0
    while box := _BOX.search(text, position):
        position, depth = box.end(), 0 if box[1] else 1
        while depth and (brace := _BRACE.search(text, position)):
            position, depth = brace.end(), depth + (brace[0] == "{") - (brace[0] == "}")
        hedged = re.match(
            r"[ $,(]*or +(?:maybe |perhaps )?(?:[-\d$\\]|\w\b)(?!.*boxed)", text[position : position + 200]
        )
        yield "" if depth or hedged else box[1] or text[box.end() : position - 1]


def _whole(latex: str) -> str | None:
    latex = latex.strip()
    if len(latex) > MAX_ANSWER or not _FRAGILE.search(_OPERATOR.sub("=", latex)):
        return None
    inner = re.fullmatch(r"(?:\$+([^$]+)\$+|\\[(\[](.+)\\[)\]])\.?", latex, re.S)
    return " ".join((inner[1] or inner[2] if inner else latex).split())


def key_of(value: Any, decimal_mark: str | None, separator: str | None, *, typed: bool = True) -> str:
    """The bare answer, with a decimal point. Only what may have been `typed` in a spreadsheet is doubted."""
    answer = text_of(value)
    if decimal_mark != "comma" and separator != ";" and PLAIN.fullmatch(answer):
        return answer
    if answer[0] == "#" and re.fullmatch(r"#(?:N/A|[A-Z/0]+[!?]|#+)", answer):
        raise RowError(f"has the spreadsheet error {answer[:20]} as its answer. Correct or remove it.")
    if (key := bare_key(answer)) is None:
        raise RowError(
            f"has no single answer of at most {MAX_ANSWER:,} characters. "
            "Give the answer alone, or put it after '####' on the last line."
        )
    if key.isdecimal():
        return key
    typed = typed and not (_BOX.search(answer) or answer[0] == answer[-1] == "$")
    if typed and re.fullmatch(r"\((?:\d+|[\d,]+\.\d+)\)|[\d.,]+-", key):
        raise RowError(f"has the answer '{key}'. Write it plainly, with any minus sign in front.")
    if decimal_mark == "comma" and _EUROPEAN.fullmatch(key):
        return re.sub(r"(?<=\d),(?=\d)", ".", re.sub(r"(?<=\d)\.(?=\d)", "", key))
    if typed and not decimal_mark and depends_on_mark(key, separator):
        raise RowError(
            f"has the answer '{key}', which depends on the decimal mark. "
            "Add env.decimal_mark=comma if 2,5 is two and a half here, or else env.decimal_mark=point."
        )
    return key


def depends_on_mark(key: str, separator: str | None) -> bool:
    if not ("," in key or (separator == ";" and "." in key)) or not _EUROPEAN.fullmatch(key):
        return False
    # Spreadsheets that separate with semicolons do so because their decimal mark is the comma.
    return separator == ";" if _THOUSANDS.fullmatch(key) else bool(re.search(r"\d,\d", key))


def shows_decimal_comma(texts: Sequence[str], separator: str | None) -> bool:
    """Whether some key can only be meant with a decimal comma, and none with a point or as a list."""
    marked = [text for text in texts if re.search(r"\d[.,]\d", text) and not _THOUSANDS.fullmatch(text)]
    shown = marked if separator == ";" else [text for text in marked if re.search(r"\d\.\d{3}[.,]\d", text)]
    return bool(shown) and all(map(_EUROPEAN.fullmatch, marked))
