"""The check of blinding: does some phrase in the raters' items, which no model wrote, separate the cells?

Before anything is bought, matchrep looks for a word or pair of words that no model wrote and that separates
the cells, or the levels of a factor. It looks in the items to be scored and in those of the first 10
repetitions, and calls no model. A phrase separates if the shares of runs that have it are 80 points apart.
So does one that is ten times rarer in one group, or ten times more rarely missing, if Fisher's exact test
at 5% says so after correction for all the phrases. In a folder with fewer than five repetitions, a phrase
may separate the cells by chance.

Scores that an earlier release stored say "blinding not checked" until you run `judge` or `label` again.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from pipeline.judging.items import RubricItem, with_examples
from pipeline.judging.rubric import Rubric
from pipeline.judging.words import TOKEN, WORD, folded, single_spaced
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.store.manifest import Manifest

PLAIN_GAP = 0.8
"""A phrase separates two groups of runs if its shares in them are this far apart."""
RARER = 10
"""So does one that is, beyond chance, this many times rarer in one group, or as much more rarely missing."""
ALPHA = 0.05
FEWEST_RUNS = 5
"""A phrase in fewer runs than this can't be beyond chance."""
SHOWN_TOKENS = 12

Phrase = tuple[str, ...]


@dataclass(frozen=True)
class Blinding:
    """What the check found. Whatever calls scores blind goes by this."""

    passed: bool
    evidence: str = ""
    """The phrase that separates the cells, and where it stands. Empty if the rubric is not meant to be blind."""

    def __str__(self) -> str:
        if self.passed:
            return "blind"
        return f"not blind: {self.evidence}" if self.evidence else "not blind"


@dataclass
class _Run:
    texts: set[str] = field(default_factory=set)
    not_by_models: set[str] = field(default_factory=set)


@dataclass
class _Group:
    """A cell, or all cells with one level of a factor. For each phrase, it counts the runs that have it.

    A phrase marks one group by `put_in`, where no model wrote it. It must be missing from the other by `seen`,
    whoever wrote it, since a rater cannot tell who did.
    """

    name: str = ""
    runs: list[_Run] = field(default_factory=list)
    put_in: Counter[Phrase] = field(default_factory=Counter)
    seen: Counter[Phrase] = field(default_factory=Counter)


def check_blinding(reader: Reader, rubric: Rubric, items: Sequence[RubricItem]) -> Blinding:
    if not rubric.content.blind:
        return Blinding(passed=False)
    cells = _cells(with_examples(reader, items, rubric))
    found = [one for groups in _groupings(cells, reader.manifest) if (one := _strongest(groups))]
    if not found:
        return Blinding(passed=True)
    _, phrase, most, least = max(found, key=lambda one: one[0])
    tokens, text = _in_full(phrase, most)
    counts = []
    for group in (most, least):
        runs = sum(_spelt(tokens) in _spelt_out(run.texts) for run in group.runs)
        counts.append(f"{runs} of {len(group.runs)} runs with {group.name}")
    return Blinding(passed=False, evidence=f"“{text}” stands in {' and '.join(counts)}")


def _cells(items: Iterable[RubricItem]) -> dict[str, _Group]:
    runs = defaultdict[tuple[str, str], _Run](_Run)
    for item in items:
        run = runs[item.run.cell.id, item.run.run_id]
        run.texts.update((item.text, item.background))
        run.not_by_models.update(item.not_by_models)
    cells = defaultdict[str, _Group](_Group)
    for (cell, _), run in runs.items():
        cells[cell].runs.append(run)
        cells[cell].put_in.update(_phrases(run.not_by_models))
    candidates = {phrase for group in cells.values() for phrase in group.put_in}
    for (cell, _), run in runs.items():
        cells[cell].seen.update(_phrases(run.texts) & candidates)
    return cells


def _phrases(texts: Iterable[str]) -> set[Phrase]:
    phrases: set[Phrase] = set()
    for tokens in map(_tokens, texts):
        phrases.update(zip(tokens), itertools.pairwise(tokens))
    return phrases


def _tokens(text: str) -> Phrase:
    return tuple(map(folded, TOKEN.findall(text)))


def _groupings(cells: dict[str, _Group], manifest: Manifest) -> Iterator[list[_Group]]:
    """By each factor, which has the most runs to go by, and then by cell."""
    levels = {planned.cell.id: planned.levels for planned in manifest.cells if planned.cell.id in cells}
    varied = [f for f in manifest.factors if len({level[f.key] for level in levels.values()}) > 1]
    for factors in dict.fromkeys([*zip(varied), tuple(varied)]):
        groups: dict[str, _Group] = {}
        for cell, level in levels.items():
            name = " ".join(f"{f.column}={level[f.key]}" for f in factors)
            group = groups.setdefault(name, _Group(name))
            group.runs += cells[cell].runs
            group.put_in.update(cells[cell].put_in)
            group.seen.update(cells[cell].seen)
        yield list(groups.values())


def _strongest(groups: Sequence[_Group]) -> tuple[float, Phrase, _Group, _Group] | None:
    """Of the phrases that separate two of the groups, the one with the widest gap, after that gap."""
    from scipy.stats import hypergeom

    sizes = np.array([len(group.runs) for group in groups])
    fewest = min(FEWEST_RUNS, PLAIN_GAP * sizes.min())
    phrases = sorted({phrase for group in groups for phrase, runs in group.put_in.items() if runs >= fewest})
    if len(groups) < 2 or not phrases:
        return None
    put_in = np.array([[group.put_in[phrase] for phrase in phrases] for group in groups])
    seen = np.array([[group.seen[phrase] for phrase in phrases] for group in groups])
    most, least = (put_in / sizes[:, None]).argmax(0), (seen / sizes[:, None]).argmin(0)
    hits, others = put_in[most, np.arange(len(phrases))], seen[least, np.arange(len(phrases))]
    high, low = hits / sizes[most], others / sizes[least]
    lopsided = (high >= RARER * low) | (1 - low >= RARER * (1 - high))
    # Fisher's exact test, corrected for all the phrases and pairs of groups that were looked at.
    p = hypergeom.sf(hits - 1, sizes[most] + sizes[least], hits + others, sizes[most])
    tests = np.count_nonzero(high > low) * len(groups) * (len(groups) - 1)
    separates = (high - low >= PLAIN_GAP - 1e-9) | ((high > low) & lopsided & (p * tests < ALPHA))
    if not separates.any():
        return None
    best = max(np.flatnonzero(separates), key=lambda i: (high[i] - low[i], _letters(phrases[i])))
    return float(high[best] - low[best]), phrases[best], groups[most[best]], groups[least[best]]


def _letters(phrase: Phrase) -> int:
    return sum(len(token) for token in phrase if WORD.match(token))


def _in_full(phrase: Phrase, group: _Group) -> tuple[Phrase, str]:
    """Lengthens a phrase for the reader, as far as it still stands in the same runs."""
    stretch = min(text for run in group.runs for text in run.not_by_models if phrase in _phrases([text]))
    found, tokens = list(TOKEN.finditer(stretch)), _tokens(stretch)
    start = next(place for place in range(len(tokens)) if tokens[place : place + len(phrase)] == phrase)
    end = start + len(phrase)
    runs = [_spelt_out(run.not_by_models) for run in group.runs]

    def holds(first: int, last: int) -> bool:
        wanted = _spelt(tokens[first:last])
        return last - first <= SHOWN_TOKENS and sum(wanted in run for run in runs) == group.put_in[phrase]

    while start > 0 and holds(start - 1, end):
        start -= 1
    while end < len(tokens) and holds(start, end + 1):
        end += 1
    return tokens[start:end], single_spaced(stretch[found[start].start() : found[end - 1].end()])


def _spelt(phrase: Phrase) -> str:
    return f" {' '.join(phrase)} "


def _spelt_out(texts: Iterable[str]) -> str:
    return "\n".join(_spelt(_tokens(text)) for text in texts)
