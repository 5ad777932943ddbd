"""The items that raters score: pieces of a run, as a rubric selects them."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pipeline.core.encoding import digest, to_json
from pipeline.core.errors import InputError, suggest
from pipeline.core.records import Event, Reply
from pipeline.core.spec import RunSpec
from pipeline.judging.blinding import Blinder, Repetition
from pipeline.judging.query import select
from pipeline.judging.rubric import Rubric
from pipeline.models.thinking import thinking_of
from pipeline.results.reader.folder_reader import Reader
from pipeline.terminal import notice

EXAMPLES = 10
"""Treatments are looked for in so many first repetitions and in a run's own, so later ones change no item.

The check of blinding covers them too, since in one or two repetitions any phrase may separate the cells by chance.
"""


@dataclass(frozen=True)
class RubricItem:
    """A rater sees `text`, `background` and the questions, and never `run` or `name`.

    `not_by_models` has the stretches of a blinded item that no model wrote, for the check of blinding.
    """

    run: RunSpec
    name: str
    text: str
    background: str
    questions: tuple[str, ...]
    not_by_models: tuple[str, ...] = ()
    agent: str | None = None
    step: int | None = None

    @property
    def is_placed(self) -> bool:
        """Whether its scores are those of an agent or a step."""
        return self.agent is not None or self.step is not None

    @cached_property
    def id(self) -> str:
        """A hash, so ordering by it is a shuffle that is the same every time."""
        return digest(self.run.run_id, self.name, self.text, self.background)[:20]


def items_of(rubric: Rubric, spec: RunSpec, events: Sequence[Event]) -> list[RubricItem]:
    """Those of a run that stands alone, as when a rubric is tried on a simulation."""
    return _items_of_repetition(rubric, [(spec, events)], Blinder([spec]))


def _items_of_repetition(rubric: Rubric, repetition: Repetition, blinder: Blinder) -> list[RubricItem]:
    if not rubric.content.blind:
        return [item for spec, events in repetition for item in _selected(rubric, spec, events)]
    items = []
    for (spec, _), (events, models) in zip(repetition, blinder.blind(repetition), strict=True):
        items += [
            replace(item, not_by_models=(*models.others(item.text), *models.others(item.background)))
            for item in _selected(rubric, spec, events)
        ]
    return items


def complete_specs(reader: Reader) -> list[RunSpec]:
    folder, specs = reader.folder, reader.complete_specs()
    if not specs:
        raise InputError(f"{folder} has no complete run yet. Continue it with `matchrep resume {folder}`.")
    return specs


def read_items(reader: Reader, seeds: Set[int], rubric: Rubric) -> list[RubricItem]:
    """The items of these repetitions' complete runs, shuffled. They don't depend on which others are asked for."""
    items, removed = _read(reader, seeds, rubric)
    if not items:
        raise InputError(f"{rubric.path}: items: the query finds nothing to judge in {reader.folder}.")
    if removed:
        longest = sorted(removed, key=lambda text: (-len(text), text))[:3]
        shown = ", ".join(f"“{text:.200}”" for text in longest)
        notice(
            f"Raters of {rubric.name} don't see sentences that differ between cells ({len(removed)}): {shown}"
        )
    return sorted(items, key=lambda item: item.id)


def with_examples(reader: Reader, items: Sequence[RubricItem], rubric: Rubric) -> list[RubricItem]:
    """These items, and those of the first repetitions."""
    missing = set(list(_by_seed(reader))[:EXAMPLES]) - {item.run.seed for item in items}
    return [*items, *(_read(reader, missing, rubric)[0] if missing else ())]


def _by_seed(reader: Reader) -> dict[int, list[RunSpec]]:
    """In the order of running."""
    specs = defaultdict[int, list[RunSpec]](list)
    for spec in complete_specs(reader):
        specs[spec.seed].append(spec)
    return {seed: specs[seed] for seed in reader.manifest.seeds if seed in specs}


def _read(reader: Reader, seeds: Set[int], rubric: Rubric) -> tuple[list[RubricItem], set[str]]:
    """The items, and the undeclared sentences that were cut from them."""
    specs = _by_seed(reader)

    def read(seed: int) -> Repetition:
        return [(spec, _events(reader, spec, rubric)) for spec in specs[seed]]

    examples = list(specs)[:EXAMPLES] if rubric.content.blind else []
    blinder = Blinder([*reader.manifest.specs()], map(read, examples))
    wanted = (read(seed) for seed in specs if seed in seeds)
    return [item for runs in wanted for item in _items_of_repetition(rubric, runs, blinder)], blinder.removed


def _events(reader: Reader, spec: RunSpec, rubric: Rubric) -> list[Event]:
    events = reader.events(spec.run_id)
    if not rubric.content.reasoning:
        return events
    calls = reader.rows("calls", spec.run_id).select(["agent", "turn", "reply"]).to_pylist()
    return with_reasoning(
        events, {(c["agent"], c["turn"]): thinking_of(Reply.from_json(c["reply"])) for c in calls}
    )


def with_reasoning(events: Sequence[Event], thoughts: Mapping[tuple[str | None, int], str]) -> list[Event]:
    """An event of the kind `reasoning` comes before each reply that has any. `thoughts` are by agent and turn."""
    shown = []
    for event in events:
        if event.kind == "reply" and (text := thoughts.get((event.agent, json.loads(event.payload)["turn"]))):
            shown.append(replace(event, kind="reasoning", payload=to_json({"text": text})))
        shown.append(event)
    return shown


def _selected(rubric: Rubric, spec: RunSpec, events: Sequence[Event]) -> list[RubricItem]:
    try:
        grouped: dict[str, list[dict[str, Any]]] = {}
        for row in select(rubric.content.items, events):
            place = " ".join(str(row[column]) for column in ("agent", "step") if row.get(column) is not None)
            grouped.setdefault(row.get("item") or place or "run", []).append(row)
        items = [_item(rubric, spec, name, rows) for name, rows in grouped.items()]
    except ValueError as error:
        raise InputError(f"{rubric.path}: items: in run {spec.run_id}: {error}") from error
    return [item for item in items if item.text and item.questions]


def _item(rubric: Rubric, spec: RunSpec, name: str, rows: Sequence[dict[str, Any]]) -> RubricItem:
    text = "\n\n".join(row["text"] for row in rows if row["text"]).strip()
    background = "\n\n".join(dict.fromkeys(row["background"] for row in rows if row.get("background")))
    known = [question.name for question in rubric.content.questions]
    asked = {one for row in rows for one in (known if row.get("questions") is None else row["questions"])}
    for unknown in asked - set(known):
        raise ValueError(f"there is no question '{unknown}'. {suggest(str(unknown), known)}")
    (agent, step), *others = {(row.get("agent"), row.get("step")) for row in rows}
    if others:
        raise ValueError(f"the rows of the item '{name}' have several agents or steps. Give each item one.")
    item = RubricItem(
        spec, name, text, background, tuple(one for one in known if one in asked), (), agent, step
    )
    if item.is_placed and any(question.per_run != "mean" for question in rubric.content.questions):
        raise ValueError("a run's metric is the mean of its agents' and steps' scores, so leave per_run out.")
    return item
