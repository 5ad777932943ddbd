"""Text for a terminal. What users and models wrote is never taken for markup or an escape code."""

import codecs
import contextlib
import io
import re
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import TextIO

from rich.cells import cell_len

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_IN_ASCII = dict(zip("−–—─×·‘’“”≈", "----x.''\"\"~", strict=True))
_IN_ASCII |= {"…": "...", "±": "+/-", "≤": "<=", "≥": ">=", "→": "->"}
_RESPELL = "matchrep.respell"


def _respelled(error: UnicodeError) -> tuple[str, int]:
    """What an encoding lacks: our own signs in ASCII, so that a minus stays one, and the rest as escapes."""
    if not isinstance(error, UnicodeEncodeError):
        raise error
    lacking = error.object[error.start : error.end]
    return "".join(_IN_ASCII.get(sign) or ascii(sign)[1:-1] for sign in lacking), error.end


codecs.register_error(_RESPELL, _respelled)


def tolerate_any_encoding() -> None:
    """For a command, so that what libraries print can't fail either."""
    for stream, errors in ((sys.stdin, "replace"), (sys.stdout, _RESPELL), (sys.stderr, _RESPELL)):
        if isinstance(stream, io.TextIOWrapper):
            with contextlib.suppress(io.UnsupportedOperation):  # It has been read from.
                stream.reconfigure(errors=errors)


def fitted(text: str, stream: TextIO) -> str:
    """The text as this stream can show it."""
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return printable(text).encode(encoding, _RESPELL).decode(encoding)


def printable(text: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def say(text: str = "") -> None:
    """A result, on stdout."""
    print(fitted(text, sys.stdout))


def notice(text: str) -> None:
    """A message, on stderr. That nobody is listening is no reason to lose a sweep."""
    with contextlib.suppress(OSError):
        print(fitted(text, sys.stderr), file=sys.stderr, flush=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A table on stdout, as wide as it needs to be: a cut number would be a wrong one."""
    listed = list(rows)
    texts = [
        [fitted(cell_text(value), sys.stdout).replace("\n", "\\n").replace("\t", " ") for value in row]
        for row in (columns, *listed)
    ]
    widths = [max(cell_len(row[index]) for row in texts) for index in range(len(columns))]
    numeric = [any(isinstance(row[index], int | float) for row in listed) for index in range(len(columns))]
    for number, row in enumerate(texts):
        gaps = (" " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True))
        cells = (
            gap + text if right else text + gap for text, gap, right in zip(row, gaps, numeric, strict=True)
        )
        print("  ".join(cells).rstrip())
        if number == 0:
            say("─" * (sum(widths) + 2 * len(widths) - 2))


def cell_text(value: object, null: str = "NULL") -> str:
    """Four significant digits, or three decimals where those say more."""
    if isinstance(value, float):
        return f"{value:.3f}".rstrip("0").rstrip(".") if 1 <= abs(value) < 1e15 else f"{value + 0:.4g}"
    if isinstance(value, Decimal):
        return f"{value:f}"
    return null if value is None else str(value)
