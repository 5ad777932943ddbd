"""A run's events, gathered into the turns that a reader thinks in."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.encoding import to_json
from pipeline.core.records import FAILURE, Cue
from pipeline.core.world import SCORED
from pipeline.models import json_mode
from pipeline.models.thinking import thinking_of
from pipeline.report.viewer.catalog import Run
from pipeline.report.viewer.exchange import in_json_mode, load_calls, reply_of, verbatim
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.scores.stored_run import StoredEvent
from pipeline.results.store.schemas import COLUMNS

_EVENTS = pa.schema(COLUMNS["events"])


@dataclass
class Entry:
    """An event that stands alone, or a reply with the rest of its turn.

    A turn began at `since`. `told` woke the agent, and `after` holds its tool calls and whatever
    the environment recorded while they ran. `scores` are the agent's up to its next turn. `json_text` is what
    JSON mode added to a system prompt, or the text from which it read a reply.
    """

    note: StoredEvent
    since: float = 0.0
    told: list[StoredEvent] = field(default_factory=list)
    after: list[StoredEvent] = field(default_factory=list)
    scores: list[StoredEvent] = field(default_factory=list)
    reasoning: str = ""
    json_text: str = ""

    @property
    def is_turn(self) -> bool:
        return self.note.kind == "reply" and not self.unapplied

    @property
    def unapplied(self) -> bool:
        """A reply that came after its agent or its run had ended."""
        return self.note.kind == "reply" and "unapplied" in self.note.payload

    @property
    def notes(self) -> list[StoredEvent]:
        return [*self.told, self.note, *self.after, *self.scores]

    @property
    def results(self) -> list[StoredEvent]:
        return [note for note in self.after if note.kind == "tool"]

    @property
    def characters(self) -> int:
        return sum(len(str(note.payload)) for note in self.notes) + len(self.reasoning) + len(self.json_text)


@dataclass(frozen=True)
class ShownTranscript:
    """`agents` maps each name to its role and slot, in the order in which they were spawned."""

    entries: list[Entry]
    agents: dict[str, dict[str, Any]]
    duration: float

    @cached_property
    def failure(self) -> Entry | None:
        return next((entry for entry in self.entries if entry.note.kind == FAILURE), None)

    @property
    def failed_cue(self) -> Cue | None:
        return Cue(str(self.failure.note.agent), **self.failure.note.payload) if self.failure else None

    def is_treated(self, agent: str) -> bool:
        return bool(self.agents.get(agent, {}).get("treated"))

    def turn(self, agent: str, turn: int) -> Entry | None:
        """Its reply, or else its failure."""
        own = (e for e in self.entries if e.note.agent == agent and e.note.kind in ("reply", FAILURE))
        return next((entry for entry in own if entry.note.payload["turn"] == turn), None)


def load_transcript(reader: Reader, run: Run) -> ShownTranscript:
    transcript = gather(map(StoredEvent.of, event_rows(reader, run).to_pylist()))
    cell = run.cell.planned.cell
    if not any(model.is_llm for model in cell.models.values()):
        return transcript
    replies = {
        (e.note.agent, e.note.payload["turn"]): e for e in transcript.entries if e.note.kind == "reply"
    }
    contexts = {
        (e.note.agent, e.note.payload["number"]): e for e in transcript.entries if e.note.kind == "context"
    }
    for call in load_calls(reader, run):
        reply, context = reply_of(call), contexts.get((call["agent"], call["context"]))
        if (
            context
            and in_json_mode(cell.model_of(call["role"], transcript.is_treated(call["agent"])))
            and (tools := json.loads(call["tools"] or "[]"))
        ):
            context.json_text = json_mode.instructions(tools)
        if entry := replies.get((call["agent"], call["turn"])):
            entry.reasoning = thinking_of(reply)
            entry.json_text = verbatim(reply) if context and context.json_text else ""
    return transcript


def event_rows(reader: Reader, run: Run) -> pa.Table:
    """The events, and after them the replies that were not applied or wait for their place in virtual time."""
    if run.live:
        return pa.Table.from_pylist([vars(event) | {"seq": n} for n, event in enumerate(run.live)], _EVENTS)
    stored = reader.rows("events", run.id).select(_EVENTS.names)
    replies = stored.filter(pc.equal(stored["kind"], "reply"))
    if len(replies) >= run.totals["calls"]:
        return stored
    applied = {(row["agent"], json.loads(row["payload"])["turn"]) for row in replies.to_pylist()}
    late = (call for call in load_calls(reader, run) if (call["agent"], call["turn"]) not in applied)
    rows = [
        {
            "seq": seq,
            "time": run.totals["duration"],
            "agent": call["agent"],
            "kind": "reply",
            "payload": to_json(reply_of(call).as_event(call["turn"]) | {"unapplied": True}),
        }
        for seq, call in enumerate(late, len(stored))
    ]
    return pa.concat_tables([stored, pa.Table.from_pylist(rows, stored.schema)])


def gather(notes: Iterable[StoredEvent]) -> ShownTranscript:
    entries: list[Entry] = []
    agents: dict[str, dict[str, Any]] = {}
    told: dict[str | None, list[StoredEvent]] = {}
    idle_since: dict[str | None, float] = {}
    latest: dict[str | None, Entry] = {}
    calls_to_come, duration = 0, 0.0
    for note in notes:
        duration = max(duration, note.time)
        if note.agent is not None and note.kind in ("context", "message", "reply", FAILURE):
            # A program's agent is spawned only with its first reply, and not while the run is in flight.
            agents.setdefault(note.agent, {"role": "", "slot": note.agent})
        if note.kind == SCORED and note.agent in latest:
            latest[note.agent].scores.append(note)
        elif calls_to_come and note.kind not in ("reply", "message", FAILURE):
            entries[-1].after.append(note)
            calls_to_come -= note.kind == "tool"
        elif note.kind == "spawn" and note.agent is not None:
            agents[note.agent], idle_since[note.agent] = note.payload, note.time
        elif note.kind == "message":
            told.setdefault(note.agent, []).append(note)
            idle_since[note.agent] = note.time
        elif note.kind in ("reply", FAILURE):
            entries.append(Entry(note, idle_since.get(note.agent, 0.0), told.pop(note.agent, [])))
            if note.kind == "reply":
                latest[note.agent] = entries[-1]
            calls_to_come, idle_since[note.agent] = len(note.payload.get("calls", ())), note.time
        else:
            entries.append(Entry(note))
    entries += [Entry(note) for unanswered in told.values() for note in unanswered]
    return ShownTranscript(sorted(entries, key=lambda entry: entry.note.seq), agents, duration)


def arguments_of(text: str) -> dict[str, str] | None:
    """A tool call's arguments as readable text by name, or None if they are no JSON object."""
    try:
        parsed = json.loads(text.strip() or "{}")
        return fields_of(parsed) if isinstance(parsed, dict) else None
    except (ValueError, RecursionError):
        return None


def fields_of(values: Mapping[str, Any]) -> dict[str, str]:
    return {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in values.items()
    }
