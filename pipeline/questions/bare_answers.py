"""Reads a short answer, for keys and for the swarm's own checks. Nothing is evaluated, and every step is bounded.

Stored run IDs and events depend on what these functions return, so a change raises the version of every
environment that reads question files.
"""

import re

from pipeline.questions.quantities import Quantity, quantity

MAX_REPLY = 200_000
MAX_ANSWER = 2_000

_PLAIN = str.maketrans({"−": "-", "–": "-", "×": "*", "·": "*", "⁄": "/", "’": "'"})
_PLAIN |= {wide: chr(wide - 0xFEE0) for wide in range(0xFF01, 0xFF5F)}
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_MARKERS = (
    re.compile(r"####(?!#)(?! ?step\b)[ \t]*((?:(?!####).){0,2001})", re.I),
    re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]{0,200}\}){0,2001})\}"),
    re.compile(r"\bfinal answer\**(?: is\b:?| ?[:=])[*\s]{0,20}(.{0,2001})", re.I),
    re.compile(r"\banswer\**(?: is\b:?| ?[:=])[*\s]{0,20}(.{0,2001})", re.I),
)
_MORE_GUESSES = re.compile(r"[\s$,.(]{0,20}or\b", re.I)
_CHOICE = re.compile(r"(?:(?:option|choice) )?(?:\(([a-z])\)[.:]?|([a-z])(?:[).:]|$))(?: (.+))?", re.I)
_OTHER_CHOICE = re.compile(r"\([A-Za-z]\)|\b[A-Za-z]\)|\b[B-H]\b|\bA$|\b(?i:or)\b")
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}


def final_answer(text: str) -> str | None:
    """What a text gives as its answer, without markup. None if it is empty, too long or gives several."""
    if len(text) > MAX_REPLY:
        return None
    for marker in _MARKERS:
        if found := list(marker.finditer(text)):
            if any(_MORE_GUESSES.match(text, match.end()) for match in found):
                return None
            answers = {_bare(marked) for marked in {match[1] for match in found}}
            return answers.pop() if len(answers) == 1 else None
    return _bare(text)


def _bare(text: str) -> str | None:
    if len(text) > MAX_ANSWER:
        return None
    text = re.sub(
        r"[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda raised: "^" + raised[0].translate(_RAISED), text.translate(_PLAIN)
    )
    text = re.sub(r"\\(?:text|textbf|mathrm|boxed)\{([^{}]*)\}", r" \1", text)
    text = re.sub(r"(?<![\d])\\[dt]?frac\{(-?[\d.]+)\}\{([\d.]+)\}", r"\1/\2", text)
    text = re.sub(r"\\(?:times|cdot)", "*", text).replace("{,}", ",").replace(r"^\circ", "°")
    text = re.sub(r"\\[()\[\]!]|\\left|\\right|\\(?=[$%])", "", text)
    text = " ".join(re.sub(r"\\[,; ]", " ", text).split())
    text = text.lstrip("*`\"' ").rstrip("*`\"'. ")
    if text.startswith("$") and text.endswith("$"):
        text = text.strip("$ ")
    return text or None


def number(text: str) -> Quantity | None:
    return quantity(re.sub(r"^(?:[A-Za-z]\w{0,10} ?= ?|[≈~] ?)|\$ ?", "", text))


def whole_number(text: str) -> int | None:
    found = number(final_answer(text) or "")
    return int(found.value) if found and found.value.denominator == 1 else None


def choice(text: str) -> str | None:
    """The letter of `(B)`, `b`, `Option B` or `(B) its wording`, unless another option follows."""
    found = _CHOICE.fullmatch(text)
    if not found or _OTHER_CHOICE.search(found[3] or ""):
        return None
    return (found[1] or found[2]).upper()


def truth(text: str) -> bool | None:
    return _TRUTH.get(text.lower())


def items(text: str) -> list[str]:
    """The parts of `[1, 2]`, `(1, 2)` or `1, 2`. Inner lists stay whole."""
    if text[0] + text[-1] in ("[]", "()"):
        text = text[1:-1]
    parts, depth, start = [], 0, 0
    for index, character in enumerate(text):
        depth += (character in "[(") - (character in "])")
        if character in ",;" and depth == 0:
            parts.append(text[start:index])
            start = index + 1
    return [part.strip("\"' ") for part in (*parts, text[start:])]
