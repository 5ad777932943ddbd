"""Nested settings, addressed by dotted keys."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pipeline.core.encoding import to_json
from pipeline.core.spec import ModelSpec

Tree = dict[str, Any]


class Compound(str):
    """A list or a mapping as a factor's level: its JSON."""

    @classmethod
    def of(cls, level: Any) -> Any:
        return cls(to_json(level)) if isinstance(level, list | dict) else level

    @classmethod
    def of_text(cls, level: Any) -> Any:
        with suppress(ValueError):
            if isinstance(level, str) and isinstance(json.loads(level), list | dict):
                return cls(level)
        return level


def path_of(key: str) -> list[str]:
    """A key's parts. In `models.gpt-6.1-sol.rpm`, the model's name keeps its own dots."""
    parts = key.split(".")
    if parts[0] == "models" and len(parts) > 2:
        end = next((i for i in range(2, len(parts)) if parts[i] in ModelSpec.model_fields), len(parts) - 1)
        return ["models", ".".join(parts[1:end]), *parts[end:]]
    return parts


def merge(*trees: Mapping[str, Any]) -> Tree:
    """Later trees win, key by key. None of them is changed."""
    merged: Tree = {}
    for tree in trees:
        for key, value in tree.items():
            both = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
            merged[key] = merge(merged[key], value) if both else value
    return merged


def nest(values: Mapping[str, Any]) -> Tree:
    branches = []
    for key, value in values.items():
        for part in reversed(path_of(key)):
            value = {part: value}
        branches.append(value)
    return merge(*branches)


def lookup(tree: Any, key: str) -> Any:
    for part in path_of(key):
        tree = tree.get(part) if isinstance(tree, Mapping) else None
    return tree


def flatten(tree: Mapping[str, Any], prefix: str = "") -> Tree:
    flat: Tree = {}
    for key, value in tree.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat
