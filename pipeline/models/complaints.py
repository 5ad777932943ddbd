"""Reads what a provider's error or finish reason means, and never takes the model's words for the provider's."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pipeline.core.records import Message
from pipeline.models import wire
from pipeline.models.dialects import DIALECTS, PLAIN, Kind, ModelOutcome, Sign

_ALL = (PLAIN, *DIALECTS.values())
_SIGNS = tuple(dict.fromkeys(sign for dialect in _ALL for sign in dialect.signs))
_FINISHES = {
    reason: meaning
    for dialect in _ALL
    for meaning, reasons in dialect.finishes.items()
    for reason in reasons.split()
}

# Only these parts of an error are read. Others, such as `failed_generation` and `input`, quote the model.
_CODES = ("code", "type", "status", "reason", "error_type", "error_code", "quotaId")
_WORDS = (
    "error",
    "errors",
    "message",
    "Message",
    "msg",
    "detail",
    "details",
    "innererror",
    "metadata",
    "raw",
    "violations",
)
_SETTINGS = re.compile(
    r"temperature|top_[pk]|seed|stop|max_\w*tokens|reasoning.*|response_format|service_tier|prompt_cache_key|model"
)
_ECHO = re.compile(r"""['"]input\\?['"]:|input_value=""")
_QUOTED = re.compile(r"""(?<!\w)(['"`])(.{8,2000}?)\1(?!\w)""", re.DOTALL)
_MAX_READ = 20_000


@dataclass(frozen=True)
class Complaint:
    """`meaning` is None where only the status tells. `written` is what the model wrote, if it is quoted."""

    meaning: ModelOutcome | Kind | None
    words: str
    written: str = ""
    certain: bool = False

    @property
    def outcome(self) -> ModelOutcome | None:
        meaning = self.meaning
        return meaning if meaning in ("malformed", "length", "refusal", "context_overflow") else None


def of_finish(reason: str) -> ModelOutcome | Kind | None:
    return _FINISHES.get(reason.lower())


def read(status: int, error: Any, conversation: Sequence[Message] = ()) -> Complaint:
    """`error` is a parsed body, or text. A code decides if there is a known one, and else the wording."""
    parts = list(_parts(error, "error"))
    codes = [value for key, value in parts if key in _CODES]
    words = " ".join(value for key, value in parts if key in _WORDS)
    written = next((value for key, value in parts if key == "failed_generation"), "")
    for sign in _SIGNS:
        if any(re.fullmatch(pattern, code) for pattern in sign.codes for code in codes):
            return Complaint(sign.meaning, words, written, certain=True)
    # What a message quotes comes after the provider's own words, so the earliest wording counts.
    found = _wordings(status, _without_quotes(words[:_MAX_READ], conversation))
    if earliest := min(found, key=lambda each: each[1].start(), default=None):
        sign, match = earliest
        in_full = match.re.search(words) or match
        return Complaint(
            sign.meaning, words, written or in_full.groupdict().get("written") or "", sign.certain
        )
    blames_setting = status == 400 and any(
        key == "param" and _SETTINGS.fullmatch(value) for key, value in parts
    )
    return Complaint("fatal" if blames_setting else None, words)


def _wordings(status: int, text: str) -> Iterator[tuple[Sign, re.Match[str]]]:
    for sign in _SIGNS:
        # A gateway may fold the code that it was given into its own message.
        folded = (rf"\b{code}\b" for code in sign.codes if "_" in code)
        for pattern in (*sign.words, *folded) if status in sign.statuses else ():
            if match := re.search(pattern, text, re.IGNORECASE | re.DOTALL):
                yield sign, match


def _parts(value: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for inner in (*_WORDS, *_CODES, "param", "failed_generation") if key in _WORDS else ():
            yield from _parts(value.get(inner), inner)
    elif isinstance(value, list):
        for item in value:
            yield from _parts(item, key)
    elif isinstance(value, str):
        # A gateway may pass on a whole body as a string.
        nested = wire.parse(value) if key in _WORDS else None
        yield from _parts(nested, key) if isinstance(nested, dict | list) else [(key, value)]


def _without_quotes(words: str, conversation: Sequence[Message]) -> str:
    """A validation error may quote the request, as its `input` or between quotation marks."""
    own = _ECHO.split(words, maxsplit=1)[0]
    if not _QUOTED.search(own):
        return own
    calls = (call for message in conversation for call in wire.objects(message.get("tool_calls")))
    said = [wire.text_of(message.get("content")) for message in conversation]
    said += [wire.text_of(wire.at(call, "function", "arguments")) for call in calls]

    def unless_said(quote: re.Match[str]) -> str:
        # A single word is more likely the name of a parameter, which a prompt may well mention too.
        inner = quote[2].rstrip(".…")
        return "" if " " in inner and any(inner in text for text in said) else quote[0]

    return _QUOTED.sub(unless_said, own)
