"""Cuts a finished run at its events, into cells whose runs go on from there."""

import json
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import replace

import pyarrow as pa

from pipeline.core.clock import OUTSIDE_SECONDS
from pipeline.core.encoding import to_json
from pipeline.core.errors import InputError
from pipeline.core.host import reply_key
from pipeline.core.records import Effect, Event, Reply
from pipeline.core.spec import Fork
from pipeline.results.scores.stored_run import StoredEvent
from pipeline.results.store.forks import KINDS, ORIGINAL, Change
from pipeline.results.store.inputs import list_table
from pipeline.results.store.manifest import PlannedCell
from pipeline.study.rerunning import Rerun


class FinishedRun:
    """Its cells have no seeds yet. `tables` gathers their histories, by hash."""

    def __init__(self, again: Rerun, planned: PlannedCell) -> None:
        if difference := again.difference:
            raise InputError(f"Today's code does not repeat the run.\n{difference}")
        self.spec, self.events, self.unsafe = again.spec, again.stored.events, again.record.unsafe
        self.tables: dict[str, pa.Table] = {}
        self._stored, self._record, self._planned = again.stored, again.record, planned
        self._turns = [event for event in self.events if event.kind in ("reply", "end")]
        self._with_outside_tools = {
            _reply_behind(e.key) for e in self._stored.effects if e.key.startswith("tool/")
        }

    def drawn(self) -> dict[int, str]:
        """By seq, the agent of each reply that was drawn for this run, in the order of drawing.

        That leaves out a script's, and those from before a fork.
        """
        own = {
            effect.key
            for effect in self._stored.effects
            if _is_reply(effect) and json.loads(effect.payload).get("source") not in ("inherited", "edited")
        }
        replies = (event for event in self.events if event.kind == "reply" and key_of(event) in own)
        return {event.seq: str(event.agent) for event in sorted(replies, key=self._drawn_at)}

    def whole(self) -> PlannedCell:
        """Its runs are this one again, at no cost."""
        replies = filter(_is_reply, (*self._stored.effects, *self._stored.scripted))
        return self._cell(ORIGINAL, self.events[-1], [*map(_inherited, replies), *self._record.effects])

    def kept(self, condition: str, event: Event) -> PlannedCell:
        return self._cell(condition, event, self.history(event))

    def kept_as_drawn(self, condition: str, reply: Event) -> PlannedCell:
        """The other side of `resampled`."""
        return self._cell(condition, reply, self._drawn_up_to(reply))

    def resampled(self, condition: str, event: Event) -> PlannedCell:
        if event.kind != "reply":
            raise InputError(f"Only a reply can be drawn again, and event {event.seq} is {what(event)}.")
        if any(effect.key == key_of(event) for effect in self._stored.scripted):
            raise InputError(f"Event {event.seq} is a script's reply, which would be the same each time.")
        history = [effect for effect in self._drawn_up_to(event) if effect.key != key_of(event)]
        return self._cell(condition, event, history, _change(event, None))

    def edited(self, condition: str, event: Event, new: Reply | str) -> PlannedCell:
        """A reply is replaced in the history. Any other event is given its new text as it happens."""
        history = self.history(event)
        if isinstance(new, str):
            return self._cell(condition, event, history, _change(event, new))
        key, payload = key_of(event), to_json(new.to_dict())
        history = [replace(effect, payload=payload) if effect.key == key else effect for effect in history]
        said = StoredEvent(event.seq, event.time, event.agent, "reply", new.as_event(0)).text
        return self._cell(condition, event, history, _change(event, said))

    def history(self, event: Event) -> list[Effect]:
        """All that had happened by the event, which includes the replies whose outside tools had begun."""
        turns = (one for one in self._turns if one.seq <= event.seq or self._has_begun(one, event.time))
        return self._effects({*map(key_of, turns)}, event, event.seq)

    def _drawn_up_to(self, reply: Event) -> list[Effect]:
        """The replies that were drawn no later than this one, and what had happened by then."""
        moment = self._drawn_at(reply)
        turns = (one for one in self._turns if self._drawn_at(one) <= moment)
        return self._effects({*map(key_of, turns)}, reply, sum((e.time, e.seq) < moment for e in self.events))

    def _effects(self, replies: Set[str], event: Event, events: int) -> list[Effect]:
        """These replies with their outside tools, and the other outside work that began within so many events.

        The event's own tools begin before it, and yet follow from it.
        """
        stored, record = self._stored, self._record
        settled = replies - {key_of(event)} if event.kind == "reply" else replies
        later = {
            key
            for key, seq in record.begun.items()
            if (_reply_behind(key) not in settled if key.startswith("tool/") else seq > events)
        }
        kept = (_inherited(effect) for effect in (*stored.effects, *stored.scripted) if effect.key in replies)
        return [*kept, *(effect for effect in record.effects if effect.key not in later)]

    def _drawn_at(self, turn: Event) -> tuple[float, int]:
        """A reply that calls an outside tool becomes an event only once that has answered."""
        early = OUTSIDE_SECONDS if key_of(turn) in self._with_outside_tools else 0
        return round(turn.time - early, 3), turn.seq

    def _has_begun(self, turn: Event, time: float) -> bool:
        return key_of(turn) in self._with_outside_tools and self._drawn_at(turn)[0] <= time

    def _cell(
        self, condition: str, event: Event, history: Iterable[Effect], change: Change | None = None
    ) -> PlannedCell:
        hashed, table = list_table((effect.key, effect.request_hash, effect.payload) for effect in history)
        self.tables[hashed] = table
        cell = self.spec.cell
        world, earlier = cell.fork or self.spec, cell.fork.edits if cell.fork else {}
        edits = {seq: text for seq, text in earlier.items() if seq <= event.seq}
        if change and not change.reply:
            edits[event.seq] = change.after or ""
        point = Fork(seed=world.seed, sample=world.sample, at=event.seq, history=hashed, edits=edits)
        unchanged = self.events[: event.seq if change else event.seq + 1]
        return PlannedCell(
            levels=self._planned.levels | {"condition": condition},
            seeds=(),
            cell=cell.worded(self.spec.seed).model_copy(
                update={"condition": condition, "fork": point, "known_as": {}}
            ),
            changed=(*self._earlier_edits(unchanged), *([change] if change else [])),
        )

    def _earlier_edits(self, events: Sequence[Event]) -> Iterator[Change]:
        """If the run is itself a fork's."""
        for event in events if self._planned.changes else ():
            change = StoredEvent.of(vars(event)).change_among(self._planned.changes)
            if change and not change.resampled:
                yield change.model_copy(update={"seq": event.seq})


def key_of(event: Event) -> str:
    """Of a reply, or of the one that an agent was waiting for at its end."""
    payload = json.loads(event.payload)
    return reply_key(str(event.agent), payload.get("turn", payload.get("turns")))


def what(event: Event) -> str:
    return f"{KINDS[event.kind][1]} {event.agent}"


def _change(event: Event, after: str | None) -> Change:
    stored = StoredEvent.of(vars(event))
    return Change(
        seq=event.seq,
        what=what(event),
        reply=(str(event.agent), stored.payload["turn"]) if event.kind == "reply" else None,
        before=stored.text,
        after=after,
        resampled=after is None,
    )


def _reply_behind(tool: str) -> str:
    """From tool/AGENT/TURN/INDEX."""
    return f"reply/{tool.removeprefix('tool/').rpartition('/')[0]}"


def _is_reply(effect: Effect) -> bool:
    return effect.key.startswith("reply/")


def _inherited(effect: Effect) -> Effect:
    reply = Reply.from_json(effect.payload)
    return replace(
        effect, payload=to_json(reply.lent("edited" if reply.source == "edited" else "inherited").to_dict())
    )
