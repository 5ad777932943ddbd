"""Continues one finished run many times, with and without a change to one of its events."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.core.encoding import to_json
from pipeline.core.errors import InputError
from pipeline.core.records import Event, Reply, Request
from pipeline.core.scripted import Action, reply_from
from pipeline.results.store.forks import EDITED, FORK_REPS, KEPT, KINDS, RESAMPLED
from pipeline.results.store.manifest import PlannedCell
from pipeline.runtime.cluster.backend import Launcher
from pipeline.runtime.cluster.runtime import on_ray
from pipeline.study.continuations import FinishedRun, key_of, what
from pipeline.study.grid.overrides import parse
from pipeline.study.origins import Origin
from pipeline.terminal import notice

if TYPE_CHECKING:
    from pipeline.results.api import Results


@dataclass(frozen=True)
class Edit:
    """With nothing but `at`, the event is dropped. A reply keeps whichever of `text` and `calls` is not given."""

    at: int
    text: str | None = None
    calls: Sequence[str] = ()
    resample: bool = False

    @property
    def writes(self) -> bool:
        return self.text is not None or bool(self.calls)

    @property
    def arguments(self) -> list[str]:
        text = [] if self.text is None else ["--text", self.text]
        calls = [part for call in self.calls for part in ("--call", call)]
        return ["--at", str(self.at), *([*text, *calls] or ["--resample" if self.resample else "--drop"])]


def fork(
    out: str | Path,
    run: str,
    edit: Edit,
    overrides: Sequence[str] = (),
    config_dir: str | Path | None = None,
    launcher: Launcher = on_ray,
    trust: bool = False,
) -> "Results":
    for key in parse(overrides).keys() & {"seed", "samples", "reuse"}:
        raise InputError(f"A fork has no {key}=. Give the number of continuations with reps=N.")
    origin = Origin(out, run, config_dir, trust)
    spec, event = origin.run.spec, _event(origin.run, edit)
    changed = _changed(origin.run, event, edit)
    cells = [(origin.run.kept_as_drawn if edit.resample else origin.run.kept)(KEPT, event), changed]
    fate = "drawn again" if edit.resample else "changed" if edit.writes else "dropped"
    description = (
        f"{spec.label} is continued from event {event.seq}, {what(event)}, which is {fate} in "
        f"`{cells[1].cell.condition}` and not in `{KEPT}`."
    )
    if all(model.scripted for model in spec.cell.models.values()):
        notice("Scripted agents answer alike each time, so the continuations of each arm will not vary.")
    defaults = [f"out=data/results/fork/{spec.run_id[:8]}-{edit.at}", f"reps={FORK_REPS}"]
    blank = origin.manifest("fork", description, cells)
    return origin.sweep_into(blank, edit.arguments, overrides, defaults, launcher)


def _event(run: FinishedRun, edit: Edit) -> Event:
    if not 0 <= edit.at < len(run.events):
        raise InputError(
            f"--at is an event's seq, and those of {run.spec.run_id} go from 0 to {len(run.events) - 1}."
        )
    event = run.events[edit.at]
    if event.kind not in KINDS:
        nearest = sorted((e for e in run.events if e.kind in KINDS), key=lambda e: abs(e.seq - edit.at))[:3]
        raise InputError(
            f"Event {edit.at} is of the kind '{event.kind}'. A system prompt, message, reply or tool result can be "
            f"changed, such as {', '.join(f'{e.seq} ({e.kind})' for e in nearest)}."
        )
    if edit.calls and event.kind != "reply":
        raise InputError(f"--call changes a reply, and event {edit.at} is {what(event)}.")
    return event


def _changed(run: FinishedRun, event: Event, edit: Edit) -> PlannedCell:
    if edit.resample:
        return run.resampled(RESAMPLED, event)
    if event.kind == "reply":
        return run.edited(EDITED, event, _new_reply(run, event, edit))
    if json.loads(event.payload)[KINDS[event.kind][0]] == (edit.text or ""):
        raise InputError(f"Event {event.seq} has that text already.")
    return run.edited(EDITED, event, edit.text or "")


def _new_reply(run: FinishedRun, event: Event, edit: Edit) -> Reply:
    payload, key = json.loads(event.payload), key_of(event)
    old = next(Reply.from_json(effect.payload) for effect in run.history(event) if effect.key == key)
    text = old.text if edit.text is None else edit.text
    action = Action(text, [*map(_call, edit.calls)]) if edit.writes else Action()
    new = reply_from(action, Request("", "", 0, payload["turn"], (), ()), old.model_version)
    if old.calls and edit.writes and not edit.calls:
        new = replace(new, calls=old.calls, message=new.message | {"tool_calls": old.message["tool_calls"]})
    if new.as_event(payload["turn"]) == payload:
        raise InputError(f"Event {event.seq} is that reply already.")
    return replace(
        old,
        message=new.message,
        text=new.text,
        calls=new.calls,
        stop="done",
        source="edited",
        thinking="",
        raw=None,
    )


def _call(written: str) -> tuple[str, dict[str, object]]:
    name, _, text = written.strip().partition(" ")
    try:
        arguments = json.loads(to_json(json.loads(text or "{}")))
    except (ValueError, RecursionError):
        arguments = None
    if not name or not isinstance(arguments, dict):
        raise InputError(
            f"""--call is a tool's name and then a JSON object, as in 'bid {{"amount": 3}}'. Got: {written}"""
        )
    return name, arguments
