"""A run's events, gathered into the turns that a reader thinks in."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any

import polars as pl

from pipeline.core.records import FAILURE, Cue
from pipeline.core.world import SCORED
from pipeline.models import json_mode
from pipeline.models.thinking import thinking_of
from pipeline.report.viewer.catalog import Run
from pipeline.report.viewer.exchange import in_json_mode, reply_of, verbatim
from pipeline.report.viewer.outline import TURNS, outline_of
from pipeline.report.viewer.rows import Row, RunRows
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.scores.stored_run import StoredEvent

RECEIVED = {"context": "system", "message": "text", "tool": "output"}
"""The kinds of event that an agent is sent, each with the field that holds its text."""


@dataclass
class Entry:
    """An event that stands alone, or a reply with the rest of its turn.

    A turn began at `since`. `context` is the one that it opened, `told` woke the agent, and `after` holds its tool
    calls and whatever the environment recorded of it. `scores` are the agent's up to its next turn. In JSON mode,
    `json_prompt` was added to the system prompt, and the reply was read from `json_text`.
    """

    note: StoredEvent
    since: float = 0.0
    context: StoredEvent | None = None
    told: list[StoredEvent] = field(default_factory=list)
    after: list[StoredEvent] = field(default_factory=list)
    scores: list[StoredEvent] = field(default_factory=list)
    reasoning: str = ""
    json_prompt: str = ""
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
        return [*filter(None, [self.context]), *self.told, self.note, *self.after, *self.scores]

    @property
    def results(self) -> list[StoredEvent]:
        return [note for note in self.after if note.kind == "tool"]

    @property
    def characters(self) -> int:
        return sum(len(str(note.payload)) for note in self.notes) + len(self.reasoning) + len(self.json_text)

    def add(self, note: StoredEvent) -> None:
        if note.kind == "context":
            self.context = note
        else:
            {"message": self.told, SCORED: self.scores}.get(note.kind, self.after).append(note)


class ShownTranscript:
    """It holds the run's outline, and reads the texts of only those entries that are asked for.

    `agents` maps each name to its role and slot, in the order in which they appeared.
    """

    def __init__(self, reader: Reader, run: Run) -> None:
        self.rows, self._cell = RunRows(reader, run), run.cell.planned.cell
        self.outline = outline_of(self.rows)
        self.duration: float = self.outline.select(pl.max("time")).item() or 0.0
        # A program's agent is spawned only with its first reply, and not while the run is in flight.
        names = self.outline.filter(pl.col("kind").is_in(["spawn", *RECEIVED, *TURNS]))["agent"].drop_nulls()
        self.agents: dict[str, dict[str, Any]] = {
            name: {"role": "", "slot": name} for name in names.unique(maintain_order=True)
        }
        spawns = self.events(pl.col("kind") == "spawn")
        self.agents |= {note.agent: note.payload for note in spawns if note.agent is not None}

    @cached_property
    def turns(self) -> pl.DataFrame:
        """The outline of the replies that were applied."""
        return self.outline.filter(pl.col("kind") == "reply", ~pl.col("unapplied"))

    @cached_property
    def failure(self) -> Entry | None:
        return next(iter(self.entries(self.outline.filter(kind=FAILURE)["seq"].to_list())), None)

    @property
    def failed_cue(self) -> Cue | None:
        return Cue(str(self.failure.note.agent), **self.failure.note.payload) if self.failure else None

    def unapplied(self) -> list[StoredEvent]:
        return self.events(pl.col("unapplied"))

    def is_treated(self, agent: str) -> bool:
        return bool(self.agents.get(agent, {}).get("treated"))

    def events(self, chosen: pl.Expr) -> list[StoredEvent]:
        return list(map(StoredEvent.of, self.rows.events_at(self.outline.filter(chosen)["seq"])))

    def entry_sizes(self, agent: str | None) -> dict[int, int]:
        """About how many characters each entry has, by its `seq` and in order. With an agent, only its entries."""
        call_size = int(self._calls.select(pl.mean("size")).item() or 0)
        size = pl.col("size") + (pl.col("kind") == "reply") * call_size
        found = self.outline.with_columns(size.sum().over("entry")).filter(seq=pl.col("entry"))
        return dict((found if agent is None else found.filter(agent=agent)).select("seq", "size").iter_rows())

    def entry_of(self, seq: int | None) -> int | None:
        return self.outline["entry"][seq] if seq is not None and 0 <= seq < len(self.outline) else None

    def agent_of(self, seq: int) -> str | None:
        """The agent of the entry that shows this event."""
        entry = self.entry_of(seq)
        return None if entry is None else self.outline["agent"][entry]

    def turn(self, agent: str, turn: int) -> Entry | None:
        """Its reply, or else its failure."""
        own = self.events((pl.col("agent") == agent) & pl.col("kind").is_in(TURNS))
        return next((self.entries([note.seq])[0] for note in own if note.payload["turn"] == turn), None)

    def calls_of(self, agent: str) -> Iterable[Row]:
        return self.rows.calls_at(self._calls.filter(agent=agent)["place"])

    def entries(self, seqs: Collection[int], brief: bool = False) -> list[Entry]:
        """With `brief`, a turn has only its reply and its tools' results."""
        chosen = self.outline.filter(pl.col("entry").is_in(list(seqs)))
        if brief:
            chosen = chosen.filter(pl.col("kind").is_in(["tool", *TURNS]))
        notes = {row["seq"]: StoredEvent.of(row) for row in self.rows.events_at(chosen["seq"])}
        places = chosen.select("seq", "entry", "since").rows()
        entries = {seq: Entry(notes[seq], since) for seq, entry, since in places if seq == entry}
        for seq, entry, _ in places:
            if seq != entry:
                entries[entry].add(notes[seq])
        if not brief:
            self._add_calls(entries.values())
        return list(entries.values())

    @cached_property
    def _calls(self) -> pl.DataFrame:
        """Each call's `place`, `agent`, `turn` and `size`, and whether its context `has_tools`."""
        pieces = [
            pl.DataFrame(piece).select(
                "agent",
                "turn",
                "context",
                size=pl.col("reply").str.len_bytes(),
                has_tools=pl.col("tools").fill_null("[]") != "[]",
            )
            for piece in self.rows.calls()
        ]
        if not pieces:
            return pl.DataFrame(
                schema={"place": int, "agent": str, "turn": int, "size": int, "has_tools": bool}
            )
        calls = pl.concat(pieces).with_row_index("place")
        return calls.with_columns(pl.col("has_tools").any().over("agent", "context"))

    def _add_calls(self, entries: Iterable[Entry]) -> None:
        """Reasoning, and what JSON mode did, are stored with the calls alone."""
        if not any(model.is_llm for model in self._cell.models.values()):
            return
        replies = {(e.note.agent, e.note.payload["turn"]): e for e in entries if e.note.kind == "reply"}
        turns = pl.DataFrame(list(replies), schema={"agent": str, "turn": int}, orient="row")
        calls = self._calls.join(turns, on=["agent", "turn"], how="semi").sort("place")
        for call, has_tools in zip(self.rows.calls_at(calls["place"]), calls["has_tools"], strict=True):
            entry, reply = replies[call["agent"], call["turn"]], reply_of(call)
            entry.reasoning = thinking_of(reply)
            if has_tools and in_json_mode(self._cell.model_of(call["role"], self.is_treated(call["agent"]))):
                entry.json_text = verbatim(reply)
                entry.json_prompt = json_mode.instructions(json.loads(call["tools"])) if call["tools"] else ""


def stretches(entries: Iterable[Entry]) -> list[tuple[bool, list[Entry]]]:
    """The entries in groups, each with whether it only records what happened between the agents' words."""
    groups = groupby(entries, lambda entry: entry.note.kind not in ("message", *TURNS))
    return [(between_turns, list(some)) for between_turns, some in groups]


def received_in(kind: str, payload: Mapping[str, Any]) -> list[str]:
    """The texts of an event that its agent is sent."""
    history = (message.get("content") for message in payload.get("history", ()))
    return [text for text in (payload[RECEIVED[kind]], *history) if isinstance(text, str)]


def written_in(reply: Mapping[str, Any]) -> list[str]:
    """A reply's text, and each argument of its tool calls."""
    texts = [reply["text"]]
    for call in reply["calls"]:
        values = arguments_of(call["arguments"])
        texts += [call["arguments"]] if values is None else values.values()
    return texts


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
