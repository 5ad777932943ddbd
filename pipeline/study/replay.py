"""Executes finished runs again from their results alone, and compares the events."""

import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.core.encoding import to_json
from pipeline.core.host import Occurrences, reply_key
from pipeline.core.loading import load_environment
from pipeline.core.playable import SelfDriven
from pipeline.core.records import Effect, Event, RunRecord
from pipeline.core.spec import STALL_S, RunSpec
from pipeline.results.store.folder import Folder, run_file
from pipeline.results.store.inputs import Inputs
from pipeline.results.store.reading import read_run, readable_runs
from pipeline.results.store.writer import specs_of
from pipeline.study.stored_code import check_version, environment_of
from pipeline.study.understudy import Understudy


@dataclass(frozen=True)
class Difference:
    """The first event in which a run and its replay differ. Either side may have ended before it."""

    spec: RunSpec
    seq: int
    stored: Event | None
    replayed: Event | None
    error: str | None

    def describe(self) -> str:
        payloads = [event.payload if event else "" for event in (self.stored, self.replayed)]
        start = max(next((i for i, (a, b) in enumerate(zip(*payloads, strict=False)) if a != b), 0) - 200, 0)

        def shown(event: Event | None) -> str:
            if event is None:
                return "no event"
            return f"{event.time} s, {event.agent}, {event.kind} {'…' * bool(start)}{event.payload[start:][:1000]}"

        lines = [f"{self.spec.label} first differs at event seq={self.seq}:"]
        if self.stored or self.replayed:
            lines += [f"stored:   {shown(self.stored)}", f"replayed: {shown(self.replayed)}"]
        return "\n  ".join([*lines, *(self.error or "").strip().splitlines()[-1:]])


@dataclass(frozen=True)
class ReplayableRun:
    """`scripted` holds the replies that a policy would give again, and `effects` all else."""

    effects: Sequence[Effect]
    scripted: Sequence[Effect]
    events: Sequence[Event]

    @classmethod
    def read(cls, folder: Folder, spec: RunSpec) -> "ReplayableRun":
        def rows(name: str, *columns: str) -> list[tuple[Any, ...]]:
            table = read_run(folder, run_file(name, spec), columns)
            return list(zip(*(table[column].to_pylist() for column in columns), strict=True)) if table else []

        effects = [Effect(*row) for row in rows("effects", "key", "request_hash", "payload")]
        scripted: list[Effect] = []
        by_request = Occurrences("reply") if is_program(spec) else None
        for role, agent, turn, asked, reply in rows(
            "calls", "role", "agent", "turn", "request_hash", "reply"
        ):
            key = by_request.key(asked) if by_request else reply_key(agent, turn)
            (scripted if spec.cell.model_of(role).scripted else effects).append(Effect(key, asked, reply))
        events = [Event(*row) for row in rows("events", "seq", "time", "agent", "kind", "payload")]
        return cls(effects, scripted, events)

    @property
    def replies(self) -> int:
        return len(self.scripted) + sum(effect.key.startswith("reply/") for effect in self.effects)

    def execute(self, understudy: Understudy, spec: RunSpec, ask_policies: bool = False) -> RunRecord:
        """A policy that has been deleted cannot be asked."""
        policies = load_environment(spec.cell.target).baselines
        ask_policies &= all(model.id in policies for model in spec.cell.models.values() if model.scripted)
        return understudy.execute(
            spec, {e.key: e for e in (*self.effects, *(() if ask_policies else self.scripted))}
        )

    def difference(self, spec: RunSpec, record: RunRecord) -> Difference | None:
        compared = _unordered if is_program(spec) else list
        for seq, (before, now) in enumerate(
            itertools.zip_longest(compared(self.events), compared(record.events))
        ):
            if before != now:
                return Difference(spec, seq, before, now, record.error)
        if record.status != "complete":
            return Difference(spec, len(self.events), None, None, record.error)
        hashes = {effect.key: effect.request_hash for effect in self.scripted}
        for call in record.calls:
            key = reply_key(call.cue.agent, call.cue.turn)
            if hashes.get(key, call.request_hash) != call.request_hash:
                return Difference(
                    spec,
                    len(self.events),
                    None,
                    None,
                    f"The tools offered for {key} differ from the stored ones.",
                )
        return None


def is_program(spec: RunSpec) -> bool:
    return issubclass(load_environment(spec.cell.target), SelfDriven)


def _unordered(events: Iterable[Event]) -> list[Event]:
    """A program's requests may overlap, so its replies and its own events are compared in any order."""
    kept = []
    for event in (
        event for event in events if event.kind not in ("spawn", "context", "message", "tool", "end")
    ):
        payload = {k: v for k, v in json.loads(event.payload).items() if (event.kind, k) != ("reply", "turn")}
        kept.append(Event(0, 0, event.agent, event.kind, to_json(payload)))
    return sorted(kept, key=repr)


def replay(out: str | Path, config_dir: str | Path | None = None, trust: bool = False) -> list[Difference]:
    return [difference for difference in replay_each(out, config_dir, trust) if difference]


def replay_each(
    out: str | Path, config_dir: str | Path | None = None, trust: bool = False
) -> Iterator[Difference | None]:
    """One answer for each complete run: None if it is identical."""
    folder = Folder(out)
    manifest = folder.manifest()
    _, environment = environment_of(folder, manifest, config_dir, trust)
    check_version(folder, manifest, environment)
    complete, supply = readable_runs(folder), Inputs(folder).supply
    stall_s = manifest.config["cluster"].get("stall_s", STALL_S)

    def replayed() -> Iterator[Difference | None]:
        with Understudy(stall_s) as understudy:
            for spec in (supply(spec) for spec in specs_of(manifest) if spec.run_id in complete):
                stored = ReplayableRun.read(folder, spec)
                yield stored.difference(spec, stored.execute(understudy, spec))

    return replayed()
