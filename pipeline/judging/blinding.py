"""Takes out of runs' events whatever would tell a rater their cell. Every cell loses the same things.

- System prompts and injected messages: They are left out.
- The text of any condition, in any wording: It is cut wherever it appears, also where an agent repeats a
  sentence of four words or more.
- Text that another factor put there, such as a setting: It is cut from messages, histories and tool
  results. The command shows the longest such sentences.
- The names of the study's models and of well-known ones: They become `[model]`, unless an agent has that
  name.
- A reply whose form gives its cell away: If your environment emits a `reworded` event after it, that
  event's `text` stands in for it.

Other factors' text is found by comparing matched runs. They share their world, so until their models reply
differently, only the cell can make them differ in what the agents are told. Later text is found if two
cells start alike and, over at least five repetitions, it is the first that all runs of one have and none of
the other. Three things stay, since the rater needs them: the environment's answers to what agents did, tool
results that differ, and tasks that differ by more than 60 words on each side.

Such text is looked for in a run's own repetition and in the first 10. A new cell, or a new repetition among
those, can therefore change what is cut. An item that changes is judged again, and comes up for labelling
again.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

from pipeline.core.encoding import to_json
from pipeline.core.records import Event
from pipeline.core.spec import RunSpec
from pipeline.judging.authorship import ModelWords, written_in
from pipeline.judging.echoes import Echoes
from pipeline.judging.model_names import ModelNames
from pipeline.judging.treatments import (
    DeclaredTexts,
    FoundTexts,
    ToldRun,
    found_in_repetition,
    found_later,
    joined,
)
from pipeline.judging.words import sentences, unescaped

Repetition = Sequence[tuple[RunSpec, Sequence[Event]]]
"""The runs of one seed."""
Payload = dict[str, Any]


class BlindedRun(NamedTuple):
    events: list[Event]
    models: ModelWords
    """What its models wrote, as it reads now."""


class Blinder:
    """`specs` are all the study's runs. What is found in `examples` is cut from every repetition.

    `removed` collects the sentences that were found in the data, and that no condition declares.
    """

    def __init__(self, specs: Sequence[RunSpec], examples: Iterable[Repetition] = ()) -> None:
        self._declared = DeclaredTexts(specs)
        cells = {spec.cell.id: spec.cell for spec in specs}
        self._names = ModelNames(model for cell in cells.values() for model in cell.models.values())
        told = [self._told(repetition) for repetition in examples]
        later = found_later(run for runs in told for run in runs)
        self._common = joined([later, *map(found_in_repetition, told)])
        self.removed: set[str] = set()

    def blind(self, repetition: Repetition) -> list[BlindedRun]:
        """Each run's events without system prompts, treatments or the names of models."""
        found = joined([self._common, found_in_repetition(self._told(repetition))])
        agents = set.intersection(*({event.agent for event in events} for _, events in repetition))
        hide_names = partial(self._names.hide, spared=agents)
        cutter = _Cutter(self._declared, found, hide_names)
        # All runs are cut before any gap is closed.
        runs = [(events, cutter.cut(events)) for _, events in repetition]
        self.removed |= cutter.removed
        return [
            BlindedRun(
                cutter.closed(cut), ModelWords((n, hide_names(text)) for n, text in written_in(events))
            )
            for events, cut in runs
        ]

    def _told(self, repetition: Repetition) -> list[ToldRun]:
        return [ToldRun(spec, events, self._declared) for spec, events in repetition]


class _Cutter:
    """Cuts the runs of one repetition, and remembers where. A gap in one run only would mark its cell."""

    def __init__(self, declared: DeclaredTexts, found: FoundTexts, hide_names: Callable[[str], str]) -> None:
        self._declared, self._found, self._hide_names = declared, found, hide_names
        self._echoes = Echoes(found.echoed)
        self._gaps: set[tuple[object, ...]] = set()
        self.removed: set[str] = set()

    def cut(self, events: Sequence[Event]) -> list[tuple[Event, Payload]]:
        """An environment whose replies betray the arm emits `reworded` after such a reply.

        Its `text` then stands in for that reply wherever it appears.
        """
        rewordings = sorted(_rewordings(events).items(), key=lambda pair: -len(pair[0]))

        def reworded(text: str) -> str:
            for reply, rewording in rewordings:
                text = text.replace(reply, rewording)
            return unescaped(text)

        @cache
        def from_reply(text: str) -> str:
            rest = self._declared.cut_from_reply(reworded(text))
            return self._hide_names(self._echoes.cut(rest, close_gaps=True) or rest)

        def from_prompt(text: str, event: Event, payload: Payload) -> str:
            whole = reworded(text)
            rest = self._echoes.cut(self._found.cut_from_prompt(self._declared.cut_from_prompt(whole)))
            if rest != whole:
                self._gaps.add(_place(event, payload))
                self.removed |= sentences(whole) & self._found.told
            return self._hide_names(rest)

        cut = []
        for event, payload in _shown(events):
            prompts = _prompts(event, payload, partial(from_prompt, event=event, payload=payload))
            rest = {key: value for key, value in payload.items() if key not in prompts}
            cut.append((event, payload | _each_text(rest, from_reply) | prompts))
        return cut

    def closed(self, cut: Iterable[tuple[Event, Payload]]) -> list[Event]:
        """Where any run has lost something, all lose their spare spaces, blank lines and empty messages."""
        events: list[Event] = []
        for event, given in cut:
            payload = given
            if _place(event, given) in self._gaps:
                payload = given | _prompts(event, given, _tight)
                if event.kind == "context":
                    payload["history"] = [message for message in payload["history"] if message["content"]]
                if event.kind != "tool" and not (payload.get("history") or payload.get("text")):
                    continue
            events.append(replace(event, seq=len(events), payload=to_json(payload)))
        return events


def _shown(events: Sequence[Event]) -> Iterator[tuple[Event, Payload]]:
    """Of a context only its history, without what the transcript has shown already: a program resends that."""
    seen = defaultdict[str | None, set[str]](set)
    for event in events:
        payload, known = json.loads(event.payload), seen[event.agent]
        if event.kind == "context":
            earlier = (message for message in payload.get("history", ()) if message["role"] != "system")
            if history := [message for message in earlier if str(message["content"]) not in known]:
                known.update(str(message["content"]) for message in history)
                yield event, {"history": history}
        elif event.kind == "spawn":
            yield event, {key: value for key, value in payload.items() if key != "treated"}
        elif event.kind != "reworded" and not (event.kind == "message" and "injected" in payload):
            if event.kind in ("message", "reply", "tool"):
                calls = (f"{call['name']} {call['arguments']}" for call in payload.get("calls", ()))
                known.add("\n".join(filter(None, [payload.get("text"), payload.get("output"), *calls])))
            yield event, payload


def _prompts(event: Event, payload: Payload, change: Callable[[str], str]) -> Payload:
    """Those fields of the payload that an agent was given to read, changed."""
    match event.kind:
        case "context":
            return {"history": [one | {"content": change(str(one["content"]))} for one in payload["history"]]}
        case "message":
            return {"text": change(payload["text"])}
        case "tool":
            return {"output": change(payload["output"])}
    return {}


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {
            key: _arguments(part, change) if key == "arguments" else _each_text(part, change)
            for key, part in value.items()
        }
    if isinstance(value, list):
        return [_each_text(part, change) for part in value]
    return change(value) if isinstance(value, str) else value


def _arguments(written: Any, change: Callable[[str], str]) -> Any:
    """A call's arguments are JSON within JSON, whose escapes would hide an echo."""
    try:
        given = json.loads(written)
        changed = _each_text(given, change)
        return unescaped(written) if changed == given else json.dumps(changed, ensure_ascii=False)
    except (ValueError, TypeError, RecursionError):
        return _each_text(written, change)


def _place(event: Event, payload: Payload) -> tuple[object, ...]:
    """Not the agent, since the cells may treat different ones."""
    return event.kind, payload.get("turn") if event.kind in ("message", "tool") else None


def _tight(text: str) -> str:
    """Indentation stays, unless it is the one space that followed a cut."""
    lines = (re.sub(r"^ (?=\S)|(?<=\S )\s+", "", line).rstrip() for line in text.splitlines())
    return "\n".join(filter(None, lines)).strip()


def _rewordings(events: Sequence[Event]) -> dict[str, str]:
    latest: dict[str | None, str] = {}
    rewordings = {}
    for event in events:
        if event.kind == "reply":
            latest[event.agent] = json.loads(event.payload)["text"]
        elif event.kind == "reworded" and latest.get(event.agent):
            rewordings[latest[event.agent]] = json.loads(event.payload)["text"]
    return rewordings
