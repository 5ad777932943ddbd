"""Continues one finished run many times, with and without a change to one of its events."""

import json
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.core.clock import OUTSIDE_SECONDS
from pipeline.core.encoding import to_json
from pipeline.core.errors import InputError
from pipeline.core.external import unsafe_in_fork
from pipeline.core.host import reply_key
from pipeline.core.records import Effect, Event, Reply, Request
from pipeline.core.rerun import Recording
from pipeline.core.scripted import Action, reply_from
from pipeline.core.spec import Cell, Fork, RunSpec
from pipeline.models.keys import load_keys
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.store.folder import Folder
from pipeline.results.store.inputs import Inputs, list_table
from pipeline.results.store.manifest import Manifest, PlannedCell
from pipeline.results.store.source import SOURCE, included_files, zipped
from pipeline.runtime.cluster.backend import Launcher
from pipeline.runtime.cluster.runtime import on_ray
from pipeline.runtime.operations import Operations, stall_s_of
from pipeline.study.grid.extension import invocation
from pipeline.study.grid.overrides import parse
from pipeline.study.grid.resumption import resumed, resumed_config
from pipeline.study.isolation import IsolatedEngine
from pipeline.study.missing import MissingRuns
from pipeline.study.rerunning import Rerun, Rerunner, is_program
from pipeline.study.running import announced, sweep_missing
from pipeline.study.stored_code import runnable_environment
from pipeline.study.taking import take
from pipeline.terminal import notice

if TYPE_CHECKING:
    from pipeline.results.api import Results

DEFAULT_REPS = 10
ARMS = ("kept", "edited")
KINDS = {
    "context": ("system", "the system prompt of"),
    "message": ("text", "a message to"),
    "tool": ("output", "a tool's result for"),
    "reply": ("text", "a reply of"),
}
"""The events that can be changed: the field that holds each one's text, and what to call it."""


@dataclass(frozen=True)
class Edit:
    """Without a `text` or `calls`, the event is dropped. A reply keeps whichever of the two is not given."""

    at: int
    text: str | None = None
    calls: Sequence[str] = ()

    @property
    def drops(self) -> bool:
        return self.text is None and not self.calls

    @property
    def arguments(self) -> list[str]:
        text = [] if self.text is None else ["--text", self.text]
        calls = [part for call in self.calls for part in ("--call", call)]
        return ["--at", str(self.at), *(["--drop"] if self.drops else [*text, *calls])]


def fork(
    out: str | Path,
    run: str,
    edit: Edit,
    overrides: Sequence[str] = (),
    config_dir: str | Path | None = None,
    launcher: Launcher = on_ray,
    trust: bool = False,
) -> "Results":
    load_keys()
    reader = Reader(Folder(out))
    source, origin = reader.folder, reader.manifest
    conf = runnable_environment(source, origin, config_dir, trust)
    with IsolatedEngine(stall_s_of(origin.config)) as engine:
        again = Rerunner(reader, reader.inputs, engine).rerun(_find(reader, run))
    spec, event = again.spec, _event(again.spec, again.stored, edit)
    kept = _history(again, event)
    tables, cells = reader.inputs.tables_of(spec.cell), []
    for arm, history in zip(ARMS, (kept, _with_reply(kept, event, edit)), strict=True):
        hashed, table = list_table((effect.key, effect.request_hash, effect.payload) for effect in history)
        tables[hashed] = table
        cells.append(_cell(spec, arm, event, edit, hashed))

    given = parse(overrides)
    for key in given.keys() & {"seed", "samples", "reuse"}:
        raise InputError(f"A fork has no {key}=. Give the number of continuations with reps=N.")
    folder = Folder(
        str(given["out"][0]) if "out" in given else f"data/results/fork/{spec.run_id[:8]}-{edit.at}"
    )
    settings = [override for override in overrides if "out" not in parse([override])]
    blank = _manifest(origin, spec, cells, event, edit)
    earlier = folder.find_manifest()
    if earlier and [planned.cell.id for planned in earlier.cells] != [cell.id for cell in cells]:
        raise InputError(f"{folder} holds another study or another fork. Use another out=.")
    settings = settings if earlier else [f"reps={DEFAULT_REPS}", *settings]
    if all(model.scripted for model in spec.cell.models.values()):
        notice("Scripted agents answer alike each time, so the continuations of each arm will not vary.")
    with take(folder, resumed_config(earlier or blank, settings)) as taken:
        if again.record.unsafe and not taken.operations.allow_repeats:
            raise InputError(unsafe_in_fork(again.record.unsafe))
        held = taken.known_runs
        manifest = resumed(taken.stored or blank, settings, held)
        arguments = [str(source), spec.run_id, *edit.arguments, *overrides]
        step = invocation("fork", arguments, conf, None if trust else origin.code_dir)
        manifest = manifest.model_copy(update={"history": (*manifest.history[:-1], step)})
        if not earlier and (included := included_files(source)):
            folder.write(SOURCE, zipped(included))
        missing = MissingRuns.of_all(manifest, held.complete)
        outcome = sweep_missing(taken, manifest, missing, Inputs(folder, tables), launcher)
    return announced(folder, outcome)


def _find(reader: Reader, run: str) -> RunSpec:
    named = [spec for spec in reader.manifest.specs() if spec.run_id.startswith(run.strip().lower())]
    if len(named) != 1:
        raise InputError(
            f"{len(named) or 'No'} runs of {reader.folder} have an ID that starts with '{run}'. "
            "The viewer and the table `runs` list them."
        )
    (spec,) = named
    if spec.run_id not in reader.complete()["run_id"].to_pylist():
        raise InputError(f"{spec.label} is not complete. Only a finished run can be forked.")
    if is_program(spec.cell) or spec.cell.clock == "wall":
        raise InputError(
            "A Program, or a run with clock=wall, has no point in virtual time at which to fork."
        )
    return spec


def _event(spec: RunSpec, stored: Recording, edit: Edit) -> Event:
    if not 0 <= edit.at < len(stored.events):
        raise InputError(
            f"--at is an event's seq, and those of {spec.run_id} go from 0 to {len(stored.events) - 1}."
        )
    event = stored.events[edit.at]
    if event.kind not in KINDS:
        nearest = sorted((e for e in stored.events if e.kind in KINDS), key=lambda e: abs(e.seq - edit.at))[
            :3
        ]
        raise InputError(
            f"Event {edit.at} is of the kind '{event.kind}'. A system prompt, message, reply or tool result can be "
            f"changed, such as {', '.join(f'{e.seq} ({e.kind})' for e in nearest)}."
        )
    if edit.calls and event.kind != "reply":
        raise InputError(
            f"--call changes a reply, and event {edit.at} is {KINDS[event.kind][1]} {event.agent}."
        )
    return event


def _history(again: Rerun, event: Event) -> list[Effect]:
    """The replies up to the event, and the other effects that they lead to, but no outside work that begins later."""
    stored, record = again.stored, again.record
    if difference := again.difference:
        raise InputError(f"Today's code does not repeat the run.\n{difference}")
    before = set(_replies_before(stored, event))
    replies = [effect for effect in (*stored.effects, *stored.scripted) if effect.key in before]
    # A reply's outside tools begin before its event, and yet follow from it.
    own = f"tool/{event.agent}/{json.loads(event.payload)['turn']}/" if event.kind == "reply" else "-"
    later = {key for key, seq in record.begun.items() if seq > event.seq or key.startswith(own)}
    return [*map(_inherited, replies), *(effect for effect in record.effects if effect.key not in later)]


def _replies_before(stored: Recording, event: Event) -> Iterator[str]:
    with_outside_tools = {
        f"reply/{e.key[5:].rpartition('/')[0]}" for e in stored.effects if e.key.startswith("tool/")
    }
    for one in (one for one in stored.events if one.kind in ("reply", "end")):
        payload = json.loads(one.payload)
        key = reply_key(str(one.agent), payload.get("turn", payload.get("turns")))
        # Outside tools begin some time before the event of the reply that calls them.
        begun = key in with_outside_tools and round(one.time - OUTSIDE_SECONDS, 3) <= event.time
        if one.seq <= event.seq or begun:
            yield key


def _inherited(effect: Effect) -> Effect:
    reply = Reply.from_dict(json.loads(effect.payload))
    return replace(
        effect, payload=to_json(reply.lent("edited" if reply.source == "edited" else "inherited").to_dict())
    )


def _with_reply(history: Sequence[Effect], event: Event, edit: Edit) -> Sequence[Effect]:
    """The history of the edited arm. Any event but a reply is changed as it happens."""
    payload = json.loads(event.payload)
    if event.kind != "reply":
        if payload[KINDS[event.kind][0]] == (edit.text or ""):
            raise InputError(f"Event {event.seq} has that text already.")
        return history
    key = reply_key(str(event.agent), payload["turn"])
    old = next(Reply.from_dict(json.loads(effect.payload)) for effect in history if effect.key == key)
    action = (
        Action()
        if edit.drops
        else Action(old.text if edit.text is None else edit.text, [*map(_call, edit.calls)])
    )
    new = reply_from(action, Request("", "", 0, payload["turn"], (), ()), old.model_version)
    if old.calls and not (edit.calls or edit.drops):
        new = replace(new, calls=old.calls, message=new.message | {"tool_calls": old.message["tool_calls"]})
    if new.as_event(payload["turn"]) == payload:
        raise InputError(f"Event {event.seq} is that reply already.")
    new = replace(old, message=new.message, text=new.text, calls=new.calls, stop="done", source="edited")
    return [replace(e, payload=to_json(new.to_dict())) if e.key == key else e for e in history]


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


def _cell(spec: RunSpec, arm: str, event: Event, edit: Edit, history: str) -> Cell:
    world, earlier = spec.cell.fork or spec, spec.cell.fork.edits if spec.cell.fork else {}
    edits = {seq: text for seq, text in earlier.items() if seq <= event.seq}
    if arm == "edited" and event.kind != "reply":
        edits[event.seq] = edit.text or ""
    point = Fork(seed=world.seed, sample=world.sample, at=event.seq, history=history, edits=edits)
    return spec.cell.worded(spec.seed).model_copy(update={"condition": arm, "fork": point, "known_as": {}})


def _manifest(origin: Manifest, spec: RunSpec, cells: Sequence[Cell], event: Event, edit: Edit) -> Manifest:
    levels = next(planned.levels for planned in origin.cells if planned.cell.id == spec.cell.id)
    return Manifest(
        id=uuid.uuid4().hex,
        study=f"{origin.study.removesuffix('-fork')}-fork",
        description=(
            f"{spec.label} is continued from event {event.seq}, {KINDS[event.kind][1]} {event.agent}, which is "
            f"{'dropped' if edit.drops else 'changed'} in `edited` and not in `kept`. "
            "The results speak of this one history, and not of other runs."
        ),
        env=origin.env,
        factors=tuple(
            factor.model_copy(update={"levels": ARMS if factor.key == "condition" else (levels[factor.key],)})
            for factor in origin.factors
        ),
        cells=tuple(PlannedCell(levels=levels | {"condition": c.condition}, seeds=(), cell=c) for c in cells),
        seeds=(),
        planned_reps=0,
        metrics=origin.metrics,
        analysis={},
        config=Operations(share=True).model_dump(mode="json"),
        history=(),
    )
