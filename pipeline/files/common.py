"""What the readers of all forms of table share."""

import functools
import gc
import gzip
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline.core import InputError
from pipeline.core.items import fold

MAX_BYTES = 1 << 30

Unheaded = Callable[[Sequence[Sequence[str]]], Sequence[str] | None]


@dataclass(frozen=True)
class Table:
    """Records by where they stand, such as 'line 7'. Columns are named as written, and JSON rows may lack some.

    `notes` tell the user what was passed over. `wrapper` is the JSON object that held the rows.
    """

    records: dict[str, dict[str, Any]]
    columns: tuple[str, ...]
    separator: str | None = None
    notes: tuple[str, ...] = ()
    wrapper: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Hints:
    """What the caller expects of a table, as `read_table` describes. `headings` are folded."""

    headings: frozenset[str] = frozenset()
    only: bool = False
    unheaded: Unheaded | None = None
    indented: bool = False

    def found_in(self, names: Iterable[str]) -> int:
        return len(self.headings.intersection(map(fold, names)))

    def kept(self, names: Sequence[str]) -> list[bool]:
        """Which columns to read. If an expected one is missing, all are, so that the caller can suggest one."""
        narrow = self.only and self.found_in(names) == len(self.headings)
        return [fold(name) in self.headings if narrow else bool(name) for name in names]


def columns_of(records: Iterable[Mapping[str, Any]]) -> tuple[str, ...]:
    return tuple({name: None for record in records for name in record})


@functools.lru_cache(maxsize=1024)
def category_of(text: str) -> str | None:
    """One spelling for a category, whatever its case, spacing, Unicode form and final period."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())[:100].rstrip(".") or None


def check_size(path: Path) -> None:
    try:
        size = path.stat().st_size
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if size > MAX_BYTES:
        raise InputError(f"{path} is over 1 GiB. Keep only the rows and columns that you need.")


def suffix_of(path: Path) -> str:
    """In small letters, and without that of gzip."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_text(path: Path) -> str:
    check_size(path)
    try:
        text = _unpacked(path) if path.suffix.lower() == ".gz" else path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8 ('CSV UTF-8' in Excel).") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None
    if not text or text.isspace():
        raise InputError(f"{path} is empty.")
    return text


def _unpacked(path: Path) -> str:
    """Its size is found first, which takes no memory."""
    with gzip.open(path) as file:
        if file.seek(MAX_BYTES + 1) > MAX_BYTES:
            raise InputError(f"{path} unpacks to over 1 GiB. Split it, or keep only what you need.")
        file.seek(0)
        return file.read().decode("utf-8-sig")


@contextmanager
def uncollected() -> Iterator[None]:
    """Looking for cycles among the rows, which have none, would take a quarter of the time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
