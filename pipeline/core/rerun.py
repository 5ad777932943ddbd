"""The one way to execute a run again on what it recorded, and to find where the two first differ."""

import itertools
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from pipeline.core.encoding import to_json
from pipeline.core.engine import Engine
from pipeline.core.environment import EnvironmentType
from pipeline.core.errors import Divergence
from pipeline.core.host import LocalHost, Occurrences, reply_key
from pipeline.core.oversight import Oversight
from pipeline.core.records import ORDER, REPLY, Effect, EffectRequest, Event, Reply, Request, RunRecord
from pipeline.core.seating import treated_in
from pipeline.core.spec import STALL_S, ModelSpec, RunSpec

SHOWN_BEFORE, SHOWN = 200, 1000

StoredCall = tuple[str, str, int, str, str]
"""A call's role, agent, turn, request hash and reply."""


@dataclass(frozen=True)
class Difference:
    """The first event in which two executions differ. Either may have ended before it."""

    seq: int
    stored: Event | None
    replayed: Event | None
    error: str | None = None

    def describe(self, run: str) -> str:
        payloads = [event.payload if event else "" for event in (self.stored, self.replayed)]
        first = next((i for i, (a, b) in enumerate(zip(*payloads, strict=False)) if a != b), 0)
        start = max(first - SHOWN_BEFORE, 0)

        def shown(event: Event | None) -> str:
            if event is None:
                return "no event"
            return f"{event.time} s, {event.agent}, {event.kind} {'…' if start else ''}{event.payload[start:][:SHOWN]}"

        lines = [f"{run} first differs at event seq={self.seq}:"]
        if self.stored or self.replayed:
            lines += [f"stored:   {shown(self.stored)}", f"replayed: {shown(self.replayed)}"]
        return "\n  ".join([*lines, *(self.error or "").strip().splitlines()[-1:]])


@dataclass(frozen=True)
class Recording:
    """What a finished run left. `scripted` holds the replies that a policy would give again, and `effects` all else."""

    effects: Sequence[Effect]
    scripted: Sequence[Effect]
    events: Sequence[Event]
    of_program: bool = False

    @classmethod
    def of_rows(
        cls,
        spec: RunSpec,
        calls: Iterable[StoredCall],
        effects: Iterable[Effect],
        events: Iterable[Event],
        of_program: bool = False,
    ) -> "Recording":
        bought, scripted, by_request = list(effects), list[Effect](), Occurrences("reply")
        happened = list(events)
        treated = treated_in(happened)
        for role, agent, turn, asked, reply in calls:
            key = by_request.key(asked) if of_program else reply_key(agent, turn)
            model = spec.cell.model_of(role, agent in treated)
            (scripted if model.scripted else bought).append(Effect(key, asked, reply))
        return cls(bought, scripted, happened, of_program)

    @classmethod
    def of(cls, spec: RunSpec, record: RunRecord) -> "Recording":
        calls = (
            (c.cue.role, c.cue.agent, c.cue.turn, c.request_hash, to_json(c.reply.to_dict()))
            for c in record.calls
        )
        return cls.of_rows(spec, calls, record.effects, record.events)

    @property
    def replies(self) -> int:
        return len(self.scripted) + sum(effect.key.startswith(REPLY) for effect in self.effects)

    def by_key(self, with_scripted: bool = True) -> dict[str, Effect]:
        return {effect.key: effect for effect in (*self.effects, *(self.scripted if with_scripted else ()))}

    def difference(self, record: RunRecord) -> Difference | None:
        compared = _unordered if self.of_program else list
        if found := first_difference(compared(self.events), compared(record.events), record.error):
            return found
        if record.status != "complete":
            return Difference(len(self.events), None, None, record.error)
        # A tool's description is in a request, and in no event.
        stored = self.by_key()
        for call in record.calls:
            key = reply_key(call.cue.agent, call.cue.turn)
            if key in stored and stored[key].request_hash != call.request_hash:
                return Difference(
                    len(self.events), None, None, f"The tools offered for {key} differ from the stored ones."
                )
        return None


def first_difference(
    stored: Iterable[Event], replayed: Iterable[Event], error: str | None = None
) -> Difference | None:
    pairs = enumerate(itertools.zip_longest(stored, replayed))
    return next((Difference(seq, before, now, error) for seq, (before, now) in pairs if before != now), None)


async def rerun(
    spec: RunSpec,
    effects: Mapping[str, Effect],
    environment: EnvironmentType | None = None,
    any_request: bool = False,
    stall_s: float = STALL_S,
) -> RunRecord:
    """Nothing outside is asked. A request other than the recorded one fails the run, unless `any_request`."""
    order = {key: effect for key, effect in effects.items() if key.startswith(ORDER)}
    host = (
        LocalHost(spec, order, _Offline(effects)) if any_request else LocalHost(spec, effects, _Offline({}))
    )
    return await Engine(spec, host, environment, Oversight(stall_s)).run()


@dataclass(frozen=True)
class _Offline:
    effects: Mapping[str, Effect]

    async def reply(self, key: str, model: ModelSpec, request: Request) -> Reply:
        return Reply.from_json(self._payload(key))

    async def perform(self, request: EffectRequest) -> str:
        # Earlier releases stored no order for a program's replies.
        return to_json(request.body) if request.kind == "order" else self._payload(request.key)

    def _payload(self, key: str) -> str:
        if key not in self.effects:
            raise Divergence(f"The replay asks for {key}, which the run never had.")
        return self.effects[key].payload


def _unordered(events: Iterable[Event]) -> list[Event]:
    """A program's requests may overlap, so its replies and its own events are compared in any order."""
    kept = []
    for event in (
        event for event in events if event.kind not in ("spawn", "context", "message", "tool", "end")
    ):
        payload = {k: v for k, v in json.loads(event.payload).items() if (event.kind, k) != ("reply", "turn")}
        kept.append(Event(0, 0, event.agent, event.kind, to_json(payload)))
    return sorted(kept, key=repr)
