"""Looks through a finished export for what still looks like a key, since only known ones can be replaced."""

import re
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
from detect_secrets.plugins.base import RegexBasedDetector

from pipeline.core.errors import InputError
from pipeline.results.store.folder import Folder
from pipeline.results.store.parts import opened
from pipeline.results.store.source import SOURCE, stored_source

SHOWN = 8

_OF_MODEL_PROVIDERS = re.compile(
    r"(?<![\w-])(?:sk-|csk-|gsk_|xai-|hf_|AIza|AQ\.|pplx-|fw_|tgp_|nvapi-|r8_|tvly-|ABSK)"
    r"(?=[\w-]*\d)[\w-]*[A-Za-z0-9]{16}[\w-]*",
    re.ASCII,
)
"""detect-secrets knows the keys of clouds and developers' services, and of these only OpenAI's."""

_NOT_KEYS = ("Public IP (ipv4)",)
_WORD = re.compile(r"[\w.:/@+=~-]{16,}|BEGIN [A-Z ]*PRIVATE KEY", re.ASCII)
_ESCAPE = re.compile(
    r"(?:\\+(?:u001b|x1b|033|e)|\x1b)\[[\d;]*[A-Za-z]|\\+(?:u[\dA-Fa-f]{4}|x[\dA-Fa-f]{2}|[a-z])|%[\dA-Fa-f]{2}"
)
"""Those of a terminal, of JSON and Python, and of a URL. Their last letters would join the next word."""
_LONGEST = 1000
"""A longer word is data, such as encrypted reasoning, in which anything may turn up by chance."""


def refuse_keys(folder: Folder, harmless: Sequence[str]) -> None:
    """`harmless` holds the beginnings of texts that the user knows to be no keys."""
    kinds: dict[str, type] = get_mapping_from_secret_type_to_class()
    patterns = [("a model provider's key", _OF_MODEL_PROVIDERS)] + [
        (f"a secret of the kind '{name}'", pattern)
        for name, kind in kinds.items()
        if issubclass(kind, RegexBasedDetector) and name not in _NOT_KEYS
        for pattern in kind().denylist
    ]
    seen = set[str]()
    for place, text in _texts(folder):
        words = {word for word in _WORD.findall(_ESCAPE.sub(" ", text)) if len(word) <= _LONGEST} - seen
        seen |= words
        lines = "\n".join(sorted(words))
        for kind, pattern in patterns if words else ():
            for found in (match[0].strip() for match in pattern.finditer(lines)):
                if not any(start and found.startswith(start) for start in harmless):
                    raise InputError(
                        f"Nothing was exported: {place} holds what looks like {kind}, which begins {found[:SHOWN]!r}. "
                        "To have it replaced, set it as a variable whose name ends in _KEY. If it is harmless, "
                        f"add --not-a-key {found[:SHOWN]!r}."
                    )


def _texts(folder: Folder) -> Iterator[tuple[str, str]]:
    """The tables and the source come first, since the other files repeat them."""
    for name in folder.list(""):
        with opened(folder, name) as file:
            for batch in file.iter_batches(1000):
                for field in (field for field in batch.schema if field.type == pa.string()):
                    values = pc.unique(batch[field.name]).drop_null().to_pylist()
                    yield f"the column {field.name} of {name.partition('/')[0]}", "\n".join(values)
    yield from (stored_source(folder) or {}).items()
    for name in folder.list("", suffix=""):
        if name != SOURCE and not name.endswith((".parquet", ".png", ".pdf")):
            yield name, (folder.read(name) or b"").decode(errors="replace")
