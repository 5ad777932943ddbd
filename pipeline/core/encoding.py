"""The one spelling of JSON that is stored and hashed."""

import hashlib
import json

import numpy as np


def to_json(value: object) -> str:
    """Strict JSON. Half a surrogate pair, which models do emit, becomes '?' so that Parquet takes it."""
    text = _strict(value)
    return text if text.isascii() else text.encode(errors="replace").decode()


canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode
"""The spelling that is hashed."""


def digest(*parts: object) -> str:
    """128 bits of SHA-256 over JSON values, whatever the order of their keys."""
    return digest_of(canonical(parts))


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _from_numpy(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"A {type(value).__name__} cannot be stored as JSON.")


_strict = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_from_numpy
).encode
