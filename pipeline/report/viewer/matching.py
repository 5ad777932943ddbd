"""Lines up two runs turn by turn, and finds where their agents first acted differently."""

import json
from collections import Counter
from dataclasses import dataclass
from difflib import SequenceMatcher

import polars as pl

from pipeline.report.viewer.marks import Marked, mark_words
from pipeline.report.viewer.transcript import Entry, ShownTranscript
from pipeline.results.scores.stored_run import StoredEvent

MOST_TURNS, MOST_PROMPTS = 20_000, 50


@dataclass(frozen=True)
class Row:
    """One agent's turn in both runs. A side is None if its run has no such turn."""

    a: Entry | None
    b: Entry | None
    verdict: str

    @property
    def time(self) -> float:
        return min(entry.note.time for entry in (self.a, self.b) if entry)

    @property
    def characters(self) -> int:
        return sum(entry.characters for entry in (self.a, self.b) if entry)


@dataclass(frozen=True)
class Alignment:
    """`first` is the index of the first row in which the actions differ. `cut` says that late turns were left out."""

    rows: list[Row]
    first: int | None
    prompts: list[tuple[list[str], Marked, Marked]]
    cut: bool


def align(a: ShownTranscript, b: ShownTranscript, complete: tuple[bool, bool] = (True, True)) -> Alignment:
    """Agents are matched by slot, as their draws are. A run that broke off did not choose to stop."""
    left, right = _turns(a), _turns(b)
    is_cut = len(a.turns) > MOST_TURNS, len(b.turns) > MOST_TURNS
    rows = []
    for key in left | right:
        first, second = left.get(key), right.get(key)
        if first and second:
            rows.append(Row(first, second, _verdict(first, second)))
        elif not is_cut[second is None]:
            rows.append(Row(first, second, "action" if complete[second is None] else "unfinished"))
    rows.sort(key=lambda row: row.time)
    differing = next((index for index, row in enumerate(rows) if row.verdict == "action"), None)
    return Alignment(rows, differing, _changed_prompts(a, b), any(is_cut))


def _places(transcript: ShownTranscript) -> dict[str | None, object]:
    """Each agent's role and slot, and how many have held them so far."""
    holders: Counter[object] = Counter()
    places: dict[str | None, object] = {}
    for name, agent in transcript.agents.items():
        holders[slot := (agent["role"], agent["slot"])] += 1
        places[name] = (slot, holders[slot])
    return places


def _turns(transcript: ShownTranscript) -> dict[object, Entry]:
    places, entries = _places(transcript), transcript.entries(transcript.turns["seq"][:MOST_TURNS].to_list())
    return {(places[entry.note.agent], entry.note.payload["turn"]): entry for entry in entries}


def _first_prompts(transcript: ShownTranscript) -> dict[object, StoredEvent]:
    contexts = transcript.outline.filter(kind="context").unique("agent", keep="first", maintain_order=True)
    places, first = _places(transcript), pl.col("seq").is_in(contexts["seq"][:MOST_PROMPTS].to_list())
    return {places[note.agent]: note for note in transcript.events(first)}


def _verdict(a: Entry, b: Entry) -> str:
    if _action(a) != _action(b):
        return "action"
    if a.note.payload["text"] != b.note.payload["text"]:
        return "wording"
    return "same" if _seen(a) == _seen(b) else "seen"


def _action(entry: Entry) -> object:
    """The tool calls, however their JSON is laid out; or the text, in a turn without any."""
    return _calls(entry) or entry.note.payload["text"]


def differing_calls(entry: Entry, other: Entry | None) -> dict[int, dict[str, str] | None]:
    """By position, the calls that the other turn lacks, each with the call of that tool that it has in its place."""
    theirs = other.note.payload["calls"] if other else []
    ours, found = entry.note.payload["calls"], {}
    steps = SequenceMatcher(None, _calls(entry), _calls(other) if other else [], autojunk=False).get_opcodes()
    for tag, start, end, their_start, their_end in steps:
        rivals = theirs[their_start:their_end]
        for index in range(start, end) if tag != "equal" else ():
            found[index] = next((call for call in rivals if call["name"] == ours[index]["name"]), None)
            if found[index]:
                rivals.remove(found[index])
    return found


def _calls(entry: Entry) -> list[tuple[str, str]]:
    return [(call["name"], _canonical(call["arguments"])) for call in entry.note.payload["calls"]]


def _canonical(arguments: str) -> str:
    def number(text: str) -> float:
        return int(value) if (value := float(text)).is_integer() else value

    try:
        return json.dumps(json.loads(arguments.strip() or "{}", parse_float=number), sort_keys=True)
    except (ValueError, RecursionError):
        return arguments


def _seen(entry: Entry) -> list[str]:
    return [note.payload["text"] for note in entry.told] + [note.payload["output"] for note in entry.results]


def _changed_prompts(a: ShownTranscript, b: ShownTranscript) -> list[tuple[list[str], Marked, Marked]]:
    """The first system prompt that differs in each way, with the agents whose prompts differ so."""
    left, right = _first_prompts(a), _first_prompts(b)
    changes: dict[object, tuple[list[str], Marked, Marked]] = {}
    for key in (key for key in left if key in right):
        before, after = left[key].payload["system"], right[key].payload["system"]
        if before != after:
            marked = mark_words(before, after)
            change = tuple(tuple(text for text, differs in side if differs) for side in marked)
            changes.setdefault(change, ([], *marked))[0].append(str(left[key].agent))
    return list(changes.values())
