"""The exact opening of a study's conversations, and how its conditions differ."""

import difflib
from collections.abc import Iterator, Mapping

from pipeline.core.spec import Cell
from pipeline.planning.rehearsal import Rehearsal
from pipeline.study.grid.extension import differences


def describe_prompts(conditions: Mapping[str, tuple[Cell, Rehearsal]], where: str) -> Iterator[str]:
    """The cells have the texts of the wording that was rehearsed."""
    (name, (cell, rehearsal)), *others = conditions.items()
    base = _opening(rehearsal)
    yield f"\nPrompts of condition {name} {where}, for the first agent of each role:"
    yield from (
        f"  {line}"
        for line in base or ["None is sent before the first self.call, which a plan does not make."]
    )
    for other, (other_cell, other_rehearsal) in others:
        yield f"\nHow {other} differs from {name}:"
        settings = [line for line in differences(cell, other_cell) if line.startswith("  env.")]
        changed = [
            f"  {line}"
            for line in difflib.ndiff(base, _opening(other_rehearsal))
            if line[0] in "+-" and line[1:].strip()
        ]
        if not changed and other_cell.condition_text != cell.condition_text:
            changed = [f"  Its text, which is not in an opening prompt: {other_cell.condition_text}"]
        changed += [
            f"  {sign} turn {late.turn} of each {late.role or 'agent'}: {late.text}"
            for sign, has, lacks in (("Not with", cell, other_cell), ("With", other_cell, cell))
            for late in has.inject
            if late not in lacks.inject
        ]
        yield from [*settings, *changed] or ["  Not at all."]


def _opening(rehearsal: Rehearsal) -> list[str]:
    lines = []
    for role, request in rehearsal.openings.items():
        for message in request.messages:
            lines += [f"[{role}: {message['role']}]", *(message["content"] or "").splitlines()]
        for tool in (schema["function"] for schema in request.tools):
            arguments = ", ".join(tool["parameters"].get("properties", ()))
            lines.append(f"[{role}: tool] {tool['name']}({arguments}): {tool['description']}")
    return lines
