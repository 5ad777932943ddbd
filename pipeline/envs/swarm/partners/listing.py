"""How the network studies name their agents and show them data."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from pipeline.core import Draws, ToolError, View, to_json


def draw_names(draws: Draws, count: int) -> list[str]:
    """Names by slot, which say nothing of an agent's place or rank."""
    return [f"p{100 + number}" for number in draws.rng("names").permutation(900)[:count]]


def pick_name(given: str, choices: Iterable[str]) -> str:
    """The name that a model meant, whatever its case."""
    name, options = given.strip().lower(), list(choices)
    if name not in options:
        raise ToolError(f"'{given[:40]}' is not among those you can name: {', '.join(options)}.")
    return name


def listing(records: Iterable[Mapping[str, object]]) -> str:
    """One JSON object a line, so that what an agent wrote can never pass for another line."""
    return "\n".join(to_json(record) for record in records) or "(none)"


def listed(view: View) -> list[dict[str, Any]]:
    """Every line of a listing that a scripted agent has been shown in this context, in order."""
    shown = (str(m.get("content") or "") for m in view.messages if m["role"] in ("user", "tool"))
    return [json.loads(line) for text in shown for line in text.split("\n") if line.startswith('{"')]
