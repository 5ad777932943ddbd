"""The check of blinding: does some phrase in the raters' items, which no model wrote, separate the cells?"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.judging.items import RubricItem
from pipeline.judging.rubric import Rubric
from pipeline.judging.words import TOKEN, WORD, folded, single_spaced
from pipeline.results.scores.table import Blinding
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
class _Group:
    """A cell, or all cells with one level of a factor. Each run is the stretches of it that no model wrote."""

    name: str
    runs: Sequence[set[str]]
    counts: Counter[Phrase]


def check_blinding(rubric: Rubric, items: Sequence[RubricItem], manifest: Manifest) -> Blinding:
    if not rubric.content.blind:
        return Blinding(passed=False)
    by_cell = defaultdict[str, defaultdict[str, set[str]]](lambda: defaultdict(set))
    for item in items:
        by_cell[item.run.cell.id][item.run.run_id].update(item.not_by_models)
    cells = {
        cell: _Group(
            "", [*runs.values()], Counter(itertools.chain.from_iterable(map(_phrases, runs.values())))
        )
        for cell, runs in by_cell.items()
    }
    found = [one for groups in _groupings(cells, manifest) if (one := _strongest(groups))]
    if not found:
        return Blinding(passed=True)
    _, phrase, most, least = max(found, key=lambda one: one[0])
    tokens, text = _in_full(phrase, most)
    counts = (
        f"{_count(tokens, group)} of {len(group.runs)} runs with {group.name}" for group in (most, least)
    )
    return Blinding(passed=False, phrase=text, where=" and ".join(counts))


def _phrases(stretches: set[str]) -> set[Phrase]:
    phrases: set[Phrase] = set()
    for tokens in map(_tokens, stretches):
        phrases.update(zip(tokens), itertools.pairwise(tokens))
    return phrases


def _tokens(text: str) -> Phrase:
    return tuple(map(folded, TOKEN.findall(text)))


def _groupings(cells: dict[str, _Group], manifest: Manifest) -> Iterator[list[_Group]]:
    """By each factor, which has the most runs to go by, and then by cell."""
    levels = {planned.cell.id: planned.levels for planned in manifest.cells if planned.cell.id in cells}
    varied = [f for f in manifest.factors if len({level[f.key] for level in levels.values()}) > 1]
    for factors in dict.fromkeys([*zip(varied), tuple(varied)]):
        members = defaultdict[str, list[_Group]](list)
        for cell, level in levels.items():
            members[" ".join(f"{f.column}={level[f.key]}" for f in factors)].append(cells[cell])
        groups = []
        for name, some in members.items():
            groups.append(_Group(name, [run for cell in some for run in cell.runs], Counter()))
            for cell in some:
                groups[-1].counts.update(cell.counts)
        yield groups


def _strongest(groups: Sequence[_Group]) -> tuple[float, Phrase, _Group, _Group] | None:
    """Of the phrases that separate two of the groups, the one with the widest gap, after that gap."""
    from scipy.stats import hypergeom

    sizes, totals = np.array([len(group.runs) for group in groups]), Counter[Phrase]()
    for group in groups:
        totals.update(group.counts)
    fewest, everywhere = min(FEWEST_RUNS, PLAIN_GAP * sizes.min()), sizes.sum()
    phrases = sorted(phrase for phrase, total in totals.items() if fewest <= total < everywhere)
    if len(groups) < 2 or not phrases:
        return None
    counts = np.array([[group.counts[phrase] for phrase in phrases] for group in groups])
    shares, each = counts / sizes[:, None], np.arange(len(phrases))
    most, least = shares.argmax(0), shares.argmin(0)
    high, low = shares[most, each], shares[least, each]
    separates = high - low >= PLAIN_GAP - 1e-9
    lopsided = np.flatnonzero(~separates & ((high >= RARER * low) | (1 - low >= RARER * (1 - high))))
    # Fisher's exact test, corrected for all the phrases and pairs of groups that were looked at.
    hits, others = counts[most, each][lopsided], counts[least, each][lopsided]
    p = hypergeom.sf(hits - 1, (sizes[most] + sizes[least])[lopsided], hits + others, sizes[most][lopsided])
    separates[lopsided] = p * np.count_nonzero(high > low) * len(groups) * (len(groups) - 1) < ALPHA
    if not separates.any():
        return None
    best = max(np.flatnonzero(separates), key=lambda i: (high[i] - low[i], _letters(phrases[i])))
    return float(high[best] - low[best]), phrases[best], groups[most[best]], groups[least[best]]


def _letters(phrase: Phrase) -> int:
    return sum(len(token) for token in phrase if WORD.match(token))


def _in_full(phrase: Phrase, group: _Group) -> tuple[Phrase, str]:
    """Lengthens a phrase for the reader, as far as it still stands in the same runs."""
    stretch = min(text for run in group.runs for text in run if phrase in _phrases({text}))
    found, tokens = list(TOKEN.finditer(stretch)), _tokens(stretch)
    start = next(place for place in range(len(tokens)) if tokens[place : place + len(phrase)] == phrase)
    end, runs = start + len(phrase), group.counts[phrase]
    spelt = [_spelt(run) for run in group.runs]

    def holds(first: int, last: int) -> bool:
        wanted = f" {' '.join(tokens[first:last])} "
        return last - first <= SHOWN_TOKENS and sum(wanted in run for run in spelt) == runs

    while start > 0 and holds(start - 1, end):
        start -= 1
    while end < len(tokens) and holds(start, end + 1):
        end += 1
    return tokens[start:end], single_spaced(stretch[found[start].start() : found[end - 1].end()])


def _count(tokens: Phrase, group: _Group) -> int:
    return sum(f" {' '.join(tokens)} " in _spelt(run) for run in group.runs)


def _spelt(run: set[str]) -> str:
    return "\n".join(f" {' '.join(_tokens(stretch))} " for stretch in run)
