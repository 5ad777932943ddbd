"""The items that raters score: pieces of a run, as a rubric selects them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pipeline.core.encoding import digest
from pipeline.core.errors import InputError, suggest
from pipeline.core.records import Event
from pipeline.core.spec import RunSpec
from pipeline.judging.blinding import blind
from pipeline.judging.query import select
from pipeline.judging.rubric import Rubric
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.store.schemas import COLUMNS


@dataclass(frozen=True)
class RubricItem:
    """A rater sees `text`, `background` and the questions, and never `run` or `name`."""

    run: RunSpec
    name: str
    text: str
    background: str
    questions: tuple[str, ...]

    @cached_property
    def id(self) -> str:
        """A hash, so ordering by it is a shuffle that is the same every time."""
        return digest(self.run.run_id, self.name, self.text, self.background)[:20]


def items_of(rubric: Rubric, spec: RunSpec, events: Sequence[Event]) -> list[RubricItem]:
    try:
        rows = select(
            rubric.content.items,
            blind(events, spec.cell.worded(spec.seed)) if rubric.content.blind else events,
        )
        grouped: dict[str, list[dict[str, Any]]] = {}
        for row in rows:
            grouped.setdefault(row.get("item") or "run", []).append(row)
        items = [_item(rubric, spec, name, rows) for name, rows in grouped.items()]
    except ValueError as error:
        raise InputError(f"{rubric.path}: items: in run {spec.run_id}: {error}") from error
    return [item for item in items if item.text and item.questions]


def complete_specs(reader: Reader) -> list[RunSpec]:
    folder, specs = reader.folder, reader.complete_specs()
    if not specs:
        raise InputError(f"{folder} has no complete run yet. Continue it with `matchrep resume {folder}`.")
    return specs


def read_items(reader: Reader, specs: Sequence[RunSpec], rubric: Rubric) -> list[RubricItem]:
    """The items of these runs, shuffled."""
    items = []
    for spec in specs:
        rows = (
            reader.rows("events", spec.run_id).select([field.name for field in COLUMNS["events"]]).to_pylist()
        )
        items += items_of(rubric, spec, [Event(**row) for row in rows])
    if not items:
        raise InputError(f"{rubric.path}: items: the query finds nothing to judge in {reader.folder}.")
    return sorted(items, key=lambda item: item.id)


def _item(rubric: Rubric, spec: RunSpec, name: str, rows: Sequence[dict[str, Any]]) -> RubricItem:
    text = "\n\n".join(row["text"] for row in rows if row["text"]).strip()
    background = "\n\n".join(dict.fromkeys(row["background"] for row in rows if row.get("background")))
    known = [question.name for question in rubric.content.questions]
    asked = {one for row in rows for one in (known if row.get("questions") is None else row["questions"])}
    for unknown in asked - set(known):
        raise ValueError(f"there is no question '{unknown}'. {suggest(str(unknown), known)}")
    return RubricItem(spec, name, text, background, tuple(one for one in known if one in asked))
