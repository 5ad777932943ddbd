"""An environment's only view of the outside: its draws, its texts, the time and the event log."""

import copy
import math
import numbers
import re

import numpy as np

from pipeline.core.draws import Draws
from pipeline.core.encoding import to_json
from pipeline.core.items import ItemRow
from pipeline.core.records import Event
from pipeline.core.seating import Seating
from pipeline.core.spec import RunSpec

SCORED = "metric_score"
"""The kind of the event that `world.score` records."""
PLACEHOLDER = re.compile(r"\{(\w+)\}")


class World:
    def __init__(self, spec: RunSpec) -> None:
        self.draws = spec.draws
        self.item_draws = Draws(spec.draws.seed)
        """The same in all samples of an item."""
        cell = spec.cell.worded(spec.seed)
        self.condition_text = cell.condition_text
        self.seating = Seating(cell.mix, spec.draws.seed)
        self.now = 0.0
        self.events: list[Event] = []
        self._prompts = cell.prompts
        self._texts: dict[str, str] = {}
        self._item = None if spec.item is None else ItemRow(copy.deepcopy(spec.item.row))

    @property
    def item(self) -> ItemRow:
        """The run's row of the file that `items=` names."""
        if self._item is None:
            raise LookupError("The environment reads world.item, and the study has no items. Add items=FILE.")
        return self._item

    def treated(self, seat: int) -> bool:
        """Whether the study's mix treats this seat of its role. Seats count from 0, in the order of spawning."""
        return seat in self.seating.treated_seats

    def prompt(self, name: str, /, **values: object) -> str:
        """The text of `prompts/NAME.txt` with each given `{placeholder}` filled in.

        Other braces stay as they are, so any text can be a prompt.
        """
        return PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), self._prompts[name])

    def emit(self, agent: str | None, kind: str, /, **payload: object) -> None:
        """Record an event. The engine's own kinds are spawn, context, message, reply, tool and end."""
        if not (isinstance(agent, str | None) and isinstance(kind, str)):
            raise TypeError(
                f"An event has an agent's name or None, and a kind, not {agent!r:.50} and {kind!r:.50}."
            )
        self.events.append(Event(len(self.events), self.now, agent, kind, self.once(_stored(kind, payload))))

    def once(self, text: str) -> str:
        """The one copy of a text that the run keeps, however many agents it is told to."""
        return self._texts.setdefault(text, text)

    def score(
        self, metric: str, value: float | bool | None, *, agent: str | None = None, step: int | None = None
    ) -> None:
        """Record one score, of the run or of an agent, and at a step if you like. The run's metric is their mean."""
        if not (isinstance(metric, str) and metric and isinstance(agent, str | None)):
            raise TypeError(
                f"score takes a metric's name and an agent's name, not {metric!r:.50} and {agent!r:.50}."
            )
        if not isinstance(step, numbers.Integral | None) or isinstance(step, bool):
            raise TypeError(f"The step of a score is a whole number, not {step!r:.50}.")
        self.emit(agent, SCORED, metric=metric, value=as_score(metric, value), step=step)


def as_score(metric: object, value: object) -> float | bool | None:
    if value is None or isinstance(value, bool | np.bool_):
        return None if value is None else bool(value)
    if isinstance(value, numbers.Real):
        return float(value) if math.isfinite(value) else None
    raise TypeError(
        f"The score for '{metric}' is {value!r:.80}. A metric is a number, a bool, or None where it is undefined. "
        "Record anything else with self.world.emit."
    )


def _stored(kind: str, payload: dict[str, object]) -> str:
    try:
        return to_json(payload)
    except (TypeError, ValueError):
        for name, value in payload.items():
            try:
                to_json(value)
            except (TypeError, ValueError) as error:
                raise type(error)(
                    f"The event '{kind}' cannot store {name}={value!r:.100}. Emit finite numbers, text, lists and "
                    "dicts. For an undefined number emit None in place of NaN or infinity: SQL reads it as NULL."
                ) from None
        raise
