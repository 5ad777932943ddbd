"""Cuts a finished run at its events, into cells whose runs go on from there."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import pyarrow as pa

from pipeline.core.clock import OUTSIDE_SECONDS
from pipeline.core.encoding import to_json
from pipeline.core.errors import InputError
from pipeline.core.host import reply_key
from pipeline.core.records import Effect, Event, Reply
from pipeline.core.spec import Fork
from pipeline.results.scores.stored_run import StoredEvent
from pipeline.results.store.forks import KINDS, ORIGINAL, Change, change_of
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

    def drawn(self) -> dict[int, str]:
        """By seq, the agent of each reply that was drawn for this run: not a script's, and not from before a fork."""
        own = {
            effect.key
            for effect in self._stored.effects
            if _is_reply(effect) and json.loads(effect.payload).get("source") not in ("inherited", "edited")
        }
        return {e.seq: str(e.agent) for e in self.events if e.kind == "reply" and key_of(e) in own}

    def whole(self) -> PlannedCell:
        """Its runs are this one again, at no cost."""
        replies = filter(_is_reply, (*self._stored.effects, *self._stored.scripted))
        return self._cell(ORIGINAL, self.events[-1], [*map(_inherited, replies), *self._record.effects])

    def kept(self, condition: str, event: Event) -> PlannedCell:
        return self._cell(condition, event, self.history(event))

    def resampled(self, condition: str, event: Event) -> PlannedCell:
        if event.kind != "reply":
            raise InputError(f"Only a reply can be drawn again, and event {event.seq} is {what(event)}.")
        if any(effect.key == key_of(event) for effect in self._stored.scripted):
            raise InputError(f"Event {event.seq} is a script's reply, which would be the same each time.")
        history = [effect for effect in self.history(event) if effect.key != key_of(event)]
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
        """The replies up to the event, and the other effects that they lead to, but no outside work that begins later."""
        stored, record, before = self._stored, self._record, set(self._replies_before(event))
        replies = [effect for effect in (*stored.effects, *stored.scripted) if effect.key in before]
        # A reply's outside tools begin before its event, and yet follow from it.
        own = f"tool/{event.agent}/{json.loads(event.payload)['turn']}/" if event.kind == "reply" else "-"
        later = {key for key, seq in record.begun.items() if seq > event.seq or key.startswith(own)}
        return [*map(_inherited, replies), *(effect for effect in record.effects if effect.key not in later)]

    def _replies_before(self, event: Event) -> Iterator[str]:
        with_outside_tools = {
            f"reply/{e.key[5:].rpartition('/')[0]}" for e in self._stored.effects if e.key.startswith("tool/")
        }
        for one in (one for one in self.events if one.kind in ("reply", "end")):
            key = key_of(one)
            # Outside tools begin some time before the event of the reply that calls them.
            begun = key in with_outside_tools and round(one.time - OUTSIDE_SECONDS, 3) <= event.time
            if one.seq <= event.seq or begun:
                yield key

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
            change = change_of(StoredEvent.of(vars(event)), self._planned.changes)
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


def _is_reply(effect: Effect) -> bool:
    return effect.key.startswith("reply/")


def _inherited(effect: Effect) -> Effect:
    reply = Reply.from_dict(json.loads(effect.payload))
    return replace(
        effect, payload=to_json(reply.lent("edited" if reply.source == "edited" else "inherited").to_dict())
    )
