"""Finds the text by which a study's cells differ, whichever factor put it there.

Conditions declare theirs. The rest shows in matched runs: they share their world, so as long as their models have
replied alike, only the cell can make them differ in what the agents are told. What differs after that may be an
answer to what the agents did. That is evidence, so it stays, and the check of blinding reports it.
"""

import functools
import itertools
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pipeline.core.encoding import digest
from pipeline.core.records import Event
from pipeline.core.spec import RunSpec
from pipeline.judging.authorship import ModelWords, strings_in, written_in
from pipeline.judging.echoes import Echoes
from pipeline.judging.words import length_in_words, sentences, single_spaced, split_sentences, unescaped

MIN_REPETITIONS = 5
"""With fewer, a late message could be in all runs of one cell and in none of another by chance."""
MAX_SWAPPED_WORDS = 60
"""Two runs that each have more words of their own were given different tasks, which no cut can hide."""
MIN_WORDS_OF_A_COPY = 8
"""A reply may well answer in a message's own words, as with "The answer is B"."""

Source = Literal["system", "message", "tool"]


class Line(NamedTuple):
    """A sentence that agents were given."""

    source: Source
    text: str


def declared_by(spec: RunSpec) -> list[str]:
    """The condition's text as the run's environment was given it, its injected messages and its mix's text."""
    cell = spec.cell.worded(spec.seed)
    mixed = [cell.mix.text] if cell.mix and cell.mix.treated else []
    return [cell.condition_text, *(injection.text for injection in cell.inject), *mixed]


class DeclaredTexts:
    """The texts of all conditions, in all their wordings, and of their injected messages."""

    def __init__(self, specs: Iterable[RunSpec]) -> None:
        texts = set(itertools.chain.from_iterable(map(declared_by, specs)))
        self.sentences = {one for text in texts for one in sentences(text) | sentences(single_spaced(text))}
        self._echoes = Echoes(texts | self.sentences)
        # A single word may be the very answer that is asked for.
        self._short = {single_spaced(text) for text in texts if length_in_words(text) > 1}

    def cut_from_prompt(self, text: str) -> str:
        return without_sentences(self._echoes.cut(text), self.sentences)

    def cut_from_reply(self, text: str) -> str:
        rest = self._echoes.cut(text, close_gaps=True)
        shorter = without_sentences(rest, self._short)
        return rest if shorter == rest else shorter.strip() or rest


@dataclass(frozen=True)
class FoundTexts:
    """Sentences to cut from what agents are told, and those of them that are also cut where they are repeated."""

    told: frozenset[str]
    echoed: frozenset[str]
    cores: frozenset[tuple[str, str]]
    """A text without a full stop runs into the next sentence. Each pair is such a whole, and the part to keep."""

    def cut_from_prompt(self, text: str) -> str:
        return without_sentences(text, self.told, self._kept)

    @functools.cached_property
    def _kept(self) -> dict[str, str]:
        return {whole: core for whole, core in sorted(self.cores) if core not in self.told}


class ToldRun:
    """What one run's agents were told, apart from the declared texts."""

    def __init__(self, spec: RunSpec, events: Sequence[Event], declared: DeclaredTexts) -> None:
        self.spec, self._events = spec, events
        self.moments = defaultdict[str, set[tuple[str | None, Line]]](set)
        """Who was told what, by a hash of all replies so far."""
        self.by_agent = defaultdict[str | None, set[Line]](set)
        self.first_told: dict[Line, int] = {}
        """After how many replies."""
        self._recorded: list[tuple[int, str]] = []
        # An agent that is never asked cannot be treated. Its history is just a transcript.
        asked = {event.agent for event in events if event.kind == "reply"}
        past, replies, tools = "", 0, []
        for event in events:
            payload = json.loads(event.payload)
            if event.kind == "reply":
                past, replies = digest(past, event.agent, payload["text"], payload.get("calls")), replies + 1
            elif event.kind == "reasoning":
                continue
            elif event.kind not in ("context", "message", "tool"):
                self._recorded.append((replies, single_spaced(" ".join(strings_in(payload)))))
            elif event.agent in asked and "injected" not in payload:
                lines = {
                    Line(source, sentence)
                    for source, text in _told_by(event.kind, payload)
                    for sentence in sentences(declared.cut_from_prompt(unescaped(text)))
                }
                self.moments[past].update((event.agent, line) for line in lines)
                self.by_agent[event.agent] |= lines
                for line in lines:
                    self.first_told.setdefault(line, replies)
                tools += payload.get("tools", [])
        opening = sorted(line for line, replies in self.first_told.items() if not replies)
        models = {role: model.answerer for role, model in spec.cell.models.items()}
        self.start = digest(models, declared_by(spec), tools, opening)
        """Runs that have the same start have no reason yet to behave differently."""

    def found(self, lines: Iterable[Line], cores: Mapping[str, str]) -> FoundTexts:
        """Those of its lines that pass on nothing that a model wrote."""
        own = [line for line in lines if not self._models.occur_in(line.text, self.first_told[line])]
        kept = [(line.text, cores[line.text]) for line in own if line.text in cores]
        echoed = (
            line.text.replace(cores.get(line.text, ""), "")
            for line in own
            if (line.source == "system" or length_in_words(line.text) >= MIN_WORDS_OF_A_COPY)
            and not self._is_a_fact(line.text)
        )
        return FoundTexts(frozenset(line.text for line in own), frozenset(echoed), frozenset(kept))

    def _is_a_fact(self, sentence: str) -> bool:
        """What the environment records by itself, as in an answer key, is needed to judge the replies."""
        first = next((replies for replies, text in self._recorded if sentence in text), None)
        return first is not None and not self._models.occur_in(sentence, first)

    @functools.cached_property
    def _models(self) -> ModelWords:
        return ModelWords(written_in(self._events))


def found_in_repetition(runs: Sequence[ToldRun]) -> FoundTexts:
    """What agents were told in one cell and never in another, at a moment when all replies had been the same."""
    versions = defaultdict[tuple[int, str], dict[object, ToldRun]](dict)
    for run in runs:
        for past, told in run.moments.items():
            versions[run.spec.sample, past].setdefault(frozenset(told), run)
    differing = defaultdict[ToldRun, set[Line]](set)
    cores: dict[str, str] = {}
    for (_, past), distinct in versions.items():
        for one, other in itertools.combinations(distinct.values(), 2):
            first, second = _only_in(one, other, past), _only_in(other, one, past)
            within = _cores(first, second) | _cores(second, first)
            cores |= {whole.text: core.text for whole, core in within.items()}
            first, second = _treatments(first - {*within.values()}, second - {*within.values()})
            differing[one] |= first
            differing[other] |= second
    return joined(run.found(lines, cores) for run, lines in differing.items())


def found_later(runs: Iterable[ToldRun]) -> FoundTexts:
    """Where two cells start alike, the first sentences that all runs of one have, and no run of the other.

    Nothing before them could make the agents behave differently, so they are no answer to behaviour.
    """
    cells = defaultdict[str, dict[int, ToldRun]](dict)
    for run in runs:
        cells[run.spec.cell.id].setdefault(run.spec.seed, run)
    found = []
    for one, other in itertools.combinations(cells.values(), 2):
        pairs = [(one[seed], other[seed]) for seed in one if seed in other]
        if len(pairs) < MIN_REPETITIONS or any(a.start != b.start for a, b in pairs):
            continue
        ones, others = zip(*pairs, strict=True)
        first, second = _treatments(_always_and_never(ones, others), _always_and_never(others, ones))
        earliest = first | second
        for a, b in pairs:
            when = {line: (a if line in first else b).first_told[line] for line in first | second}
            soonest = min(when.values(), default=0)
            earliest = {line for line in earliest if when[line] == soonest}
        found += [run.found(first & earliest, {}) for run in ones]
        found += [run.found(second & earliest, {}) for run in others]
    return joined(found)


def joined(found: Iterable[FoundTexts]) -> FoundTexts:
    told, echoed, cores = set[str](), set[str](), set[tuple[str, str]]()
    for one in found:
        told |= one.told
        echoed |= one.echoed
        cores |= one.cores
    return FoundTexts(frozenset(told), frozenset(echoed), frozenset(cores))


def without_sentences(text: str, unwanted: Set[str], in_their_place: Mapping[str, str] | None = None) -> str:
    kept = []
    for part in split_sentences(text):
        if (sentence := single_spaced(part)) not in unwanted:
            kept.append(part)
        elif in_their_place and sentence in in_their_place:
            kept.append(part.replace(part.strip(), in_their_place[sentence]))
    return "".join(kept)


def _told_by(kind: str, payload: Mapping[str, Any]) -> Iterator[tuple[Source, str]]:
    if kind == "context":
        yield "system", payload["system"] or ""
        for message in payload.get("history", ()):
            yield "system" if message["role"] == "system" else "message", str(message["content"])
    elif kind == "message":
        yield "message", payload["text"]
    else:
        yield "tool", payload["output"]


def _only_in(one: ToldRun, other: ToldRun, past: str) -> set[Line]:
    """An agent that only one of the runs has, as in a larger team, cannot be compared."""
    told = one.moments[past]
    return {line for agent, line in told if agent in other.by_agent and line not in other.by_agent[agent]}


def _cores(wholes: Set[Line], others: Set[Line]) -> dict[Line, Line]:
    """For each line that is another with words before or after it, the shortest such. One word may be a "not"."""
    shortest_last = sorted(others, key=lambda line: (-len(line.text), line))
    return {
        whole: core
        for whole, core in itertools.product(wholes, shortest_last)
        if whole.source == core.source != "tool"
        and (whole.text.startswith(core.text) or whole.text.endswith(core.text))
        and length_in_words(whole.text) - length_in_words(core.text) > 1
    }


def _always_and_never(always: Sequence[ToldRun], never: Sequence[ToldRun]) -> set[Line]:
    common = set.intersection(*(set(run.first_told) for run in always))
    return common.difference(*(run.first_told for run in never))


def _treatments(first: set[Line], second: set[Line]) -> tuple[set[Line], set[Line]]:
    """Of the lines that only one side has, those that can be cut without losing what happened."""
    # A tool that gives another result has done another thing. Only words that are added to a result are cut.
    if all(any(line.source == "tool" for line in lines) for lines in (first, second)):
        first, second = ({line for line in lines if line.source != "tool"} for lines in (first, second))
    lengths = [sum(length_in_words(line.text) for line in lines) for lines in (first, second)]
    if min(lengths) > MAX_SWAPPED_WORDS:
        return set(), set()
    return first, second
