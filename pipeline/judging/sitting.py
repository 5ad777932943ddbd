"""The order in which a person gets the items, and how far their labels are from correcting a judge."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set

from pipeline.core.encoding import digest
from pipeline.judging.items import RubricItem
from pipeline.judging.rubric import Rubric, RubricQuestion
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.store.exclusions import standing

LABELLED_FOR_CORRECTION = 10


class Sitting:
    """`items` has one item of each run, repetition by repetition, and then the rest in the same way.

    Both choices are random, by hashes that no score enters, and are the same for every rater.
    """

    def __init__(self, reader: Reader, rubric: Rubric, items: Sequence[RubricItem]) -> None:
        runs, self._questions = reader.complete(), rubric.content.questions
        worded = "wording" in {factor.key for factor in reader.manifest.columns}
        self._unit = "wording" if worded else reader.manifest.unit
        seeds = runs["seed"].to_pylist()
        self._units = dict(zip(seeds, runs["wording"].to_pylist() if worded else seeds, strict=True))
        # A repetition that lacks a run is missing from some contrast, and an excluded one from all.
        sizes = Counter(seeds)
        self._usable = {seed for seed, size in sizes.items() if size == max(sizes.values())}
        self._usable -= {exclusion.seed for exclusion in standing(reader.contents.exclusions)}
        self._needed = LABELLED_FOR_CORRECTION
        if self._unit != "repetition":
            self._needed = min(self._needed, len({self._units[seed] for seed in self._usable}) or 1)
        self.items = self._in_order(items)

    def towards_correction(self, labelled: Set[str]) -> list[str]:
        """A sentence for all questions, or one for each group of them that is equally far."""
        questions = defaultdict[str, list[str]](list)
        for question in self._questions:
            if any(question.name in item.questions for item in self.items):
                questions[self._distance(question, labelled)].append(question.name)
        if len(questions) == 1:
            return [f"Correcting a judge: {distance}." for distance in questions]
        return [f"Correcting a judge on {', '.join(names)}: {far}." for far, names in questions.items()]

    def _in_order(self, items: Sequence[RubricItem]) -> list[RubricItem]:
        # Each wording has a repetition before any has a second.
        turns, place = Counter[int](), {}
        for seed in sorted(self._units, key=lambda seed: digest("labelling order", seed)):
            place[seed] = turns[self._units[seed]], len(place)
            turns[self._units[seed]] += 1
        drawn: dict[str, str] = {}
        for item in sorted(items, key=lambda item: item.id):
            drawn.setdefault(item.run.run_id, item.id)
        return sorted(items, key=lambda i: (i.id != drawn[i.run.run_id], place[i.run.seed], digest(i.id)))

    def _distance(self, question: RubricQuestion, labelled: Set[str]) -> str:
        ahead = sorted(self._items_to_go(question, labelled))
        done = f"{min(ahead.count(0), self._needed)} of {self._needed} {self._unit}s labelled"
        if len(ahead) < self._needed:
            return f"{done}, but only {len(ahead)} can be labelled here"
        if more := ahead[self._needed - 1]:
            return f"{done}, {more} more {'passage' if more == 1 else 'passages'} to go"
        return f"{done}, which is enough for a first correction"

    def _items_to_go(self, question: RubricQuestion, labelled: Set[str]) -> Iterator[int]:
        """For each unit, how many more items are served until one of its repetitions counts."""
        runs = defaultdict[tuple[int, str], list[int]](list)
        served = 0
        for item in self.items:
            served += item.id not in labelled
            if question.name in item.questions and item.run.seed in self._usable:
                runs[item.run.seed, item.run.run_id].append(0 if item.id in labelled else served)
        repetitions = defaultdict[int, list[int]](list)
        for (seed, _), waits in runs.items():
            # One random item stands for a run's mean or sum, but says too little about its highest score.
            repetitions[seed].append(max(waits) if question.per_run == "max" else min(waits))
        units = defaultdict[int, list[int]](list)
        for seed, waits in repetitions.items():
            units[self._units[seed]].append(max(waits))
        return map(min, units.values())
