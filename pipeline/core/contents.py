"""What tells one call's arguments from another's, in any process and on any machine."""

import dataclasses
import datetime
import hashlib
from collections.abc import Mapping, Set
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from pathlib import PurePath
from uuid import UUID

import numpy as np
from pydantic import BaseModel

from pipeline.core.encoding import canonical

DEPTH = 12


def contents(value: object, depth: int = DEPTH, paths: list[PurePath] | None = None) -> object:
    """As JSON. A path counts by its last part, and what is no data, such as a client, by its type.

    Each whole path is added to `paths`.
    """
    match value:
        case (
            Enum()
            | Decimal()
            | Fraction()
            | UUID()
            | datetime.date()
            | datetime.time()
            | datetime.timedelta()
        ):
            return str(value)
        case None | bool() | int() | float() | str():
            return value
        case bytes() | bytearray():
            return hashlib.sha256(value).hexdigest()
        case PurePath():
            if paths is not None:
                paths.append(value)
            return value.name
        case np.generic() | np.ndarray() if depth:
            return contents(value.tolist(), depth - 1, paths)
        case Mapping() if depth:
            return {
                str(contents(key, depth - 1, paths)): contents(inner, depth - 1, paths)
                for key, inner in value.items()
            }
        case list() | tuple() if depth:
            return [contents(inner, depth - 1, paths) for inner in value]
        case Set() if depth:
            return sorted(canonical(contents(inner, depth - 1, paths)) for inner in value)
        case BaseModel():
            return contents(dict(value), depth, paths)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return contents(
            {f.name: getattr(value, f.name, None) for f in dataclasses.fields(value)}, depth, paths
        )
    return type(value).__name__
