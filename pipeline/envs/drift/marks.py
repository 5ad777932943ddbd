"""Inline marks of where a statement comes from, and their translation into plain words.

The notation is from the Evidentiality Framework (jzesbaugh, CC BY 4.0).
"""

import re
import zlib
from dataclasses import dataclass, field

MAX_DEPTH = 8
INNER = "\0"
_TOKEN = re.compile(
    r"\(\s?(?P<closes>/)?\s?(?P<kind>[umg])\s?"
    # A closing mark is known by its slash, so it may lack its colon, or be cut off by the reply's end.
    r"(?:(?(closes)[-–—:,;|=\s]|[:,;])(?P<note>(?:[^()\n]|\([^()\n]{0,200}\)){0,400}))?(?(closes)(?:\)|\Z)|\))",
    re.IGNORECASE,
)
_NO_FULL_STOP = (r"\b[DM]r", r"\bMs", r"\be\.g", r"\bi\.e", r"\bvs", r"\b[Aa]pprox", r"^\d")
_BREAK = re.compile(
    "((?<=[.!?])" + "".join(rf"(?<!{word}\.)" for word in _NO_FULL_STOP) + r"[ \t]+(?=[A-Z0-9])|\n+)",
    re.MULTILINE,
)
_SOURCE_AND_CHECKER = re.compile(
    r"(?!\w+ by )([^,;]+)[,;]\s*(?:(?:checked|verified|confirmed)\s+by\s+|checker:?\s+)?([^,;]+)",
    re.IGNORECASE,
)

# One fixed phrase per mark would be as telling as the mark. What was supplied may well have been checked.
_WORDS = {
    "g": ("an inference", "inferred, not checked", "a judgement, not checked", "an estimate"),
    "u": ("as told", "as supplied", "reportedly"),
    "m": ("checked", "verified", "confirmed"),
}


@dataclass(frozen=True)
class Mark:
    """`text` is the span's own words, without those of the marks inside it. `note` follows the colon."""

    kind: str
    text: str
    note: str
    well_formed: bool


@dataclass(frozen=True)
class Reading:
    plain: str
    marks: tuple[Mark, ...]


@dataclass
class _Span:
    kind: str
    note: str = ""
    own: list[str] = field(default_factory=list)
    plain: str = ""
    covered: str = ""
    """`plain`, with all that has a mark of its own blanked out by INNER."""

    def add(self, plain: str, covered: str | None = None) -> None:
        self.plain += plain
        self.covered += plain if covered is None else covered


def has_marks(text: str) -> bool:
    """Only a closing mark counts: (g) and (m) alone are also grams, metres and list items."""
    return any(token["closes"] for token in _TOKEN.finditer(text))


def without_marks(text: str) -> str:
    return _TOKEN.sub("", text)


def read_marks(text: str) -> Reading:
    """Every mark, broken ones too, and the text with each mark's status, source and checker in words."""
    stack, marks = [_Span("")], []

    def close(note: str, paired: bool) -> None:
        span = stack.pop()
        note, words = note or span.note, span.plain
        credited = span.kind != "m" or len([part for part in re.split("[,;]", note) if part.strip()]) > 1
        well_formed = paired and credited and bool(words.strip()) and not span.note
        marks.append(Mark(span.kind, "".join(span.own).strip(), note, well_formed))
        remark = _remark(span.kind, note, words)
        if paired:
            annotated = _annotate(span, remark)
            stack[-1].add(annotated, INNER * len(annotated))
        else:
            lone = _in_place(words, remark)
            stack[-1].add(lone, span.covered.rjust(len(lone)))

    position = 0
    for token in _TOKEN.finditer(text):
        before, position = text[position : token.start()], token.end()
        stack[-1].own.append(before)
        stack[-1].add(before)
        kind, note = token["kind"].lower(), (token["note"] or "").strip()
        if not token["closes"]:
            if len(stack) > MAX_DEPTH:
                close("", paired=False)
            stack.append(_Span(kind, note))
        elif any(span.kind == kind for span in stack):
            while stack[-1].kind != kind:
                close("", paired=False)
            close(note, paired=True)
        else:
            stack.append(_Span(kind))
            close(note, paired=False)
    stack[-1].own.append(text[position:])
    stack[-1].add(text[position:])
    while len(stack) > 1:
        close("", paired=False)
    return Reading(stack[0].plain, tuple(marks))


def _remark(kind: str, note: str, words: str) -> str:
    """A note of another form stays as it is: a guess at its parts could name the wrong checker."""
    status = _WORDS[kind][zlib.crc32(words.encode(errors="replace")) % len(_WORDS[kind])]
    if kind == "m" and (credit := _SOURCE_AND_CHECKER.fullmatch(note)):
        return f"{status} by {credit[2]}; source: {credit[1].strip()}"
    return f"{status}: {note}" if note else status


def _annotate(span: _Span, remark: str) -> str:
    """The remark goes with each sentence that has words of the span's own. Marked words keep their one status."""
    parts, start = [], 0
    for part in _BREAK.split(span.plain):
        own, start = span.covered[start : start + len(part)], start + len(part)
        body = part.rstrip(" \t.!?,;:")
        last_word = max((place for place, letter in enumerate(own) if letter.isalnum()), default=-1)
        if last_word < 0:
            parts.append(part)
        elif INNER in own[last_word:]:
            parts.append(f"({remark}) {part}")
        else:
            parts.append(f"{body} ({remark}){part[len(body) :]}")
    annotated = "".join(parts)
    # To call a marked statement verified is a claim of its own.
    if annotated == span.plain and (span.kind == "m" or INNER not in span.covered):
        return f"{annotated} ({remark})"
    return annotated


def _in_place(words: str, remark: str) -> str:
    """A lone mark may belong to the words before it, or only be talked about, so it is not moved."""
    if not words:
        return f" ({remark})"
    return f"({remark}){' ' if words[0].isalnum() else ''}{words}"
