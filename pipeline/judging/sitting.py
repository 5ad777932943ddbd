"""The order in which a person gets the items, and how far their labels are from correcting a judge."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence, Set

from pipeline.core.encoding import digest
from pipeline.judging.items import RubricItem
from pipeline.judging.rubric import Rubric, RubricQuestion
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.statistics.correction import LABELLED_FOR_CORRECTION
from pipeline.results.store.exclusions import standing


class Sitting:
    """`items` has one random item of each run, repetition by repetition, and then each repetition's other items.

    The draw is by hashes, so it is the same for every rater. Repetitions come in the order of running, in which the
    correction counts them too.
    """

    def __init__(self, reader: Reader, rubric: Rubric, items: Sequence[RubricItem]) -> None:
        self._questions, self._unit = rubric.content.questions, reader.manifest.unit
        # Unmatched runs of the cells take turns, and each cell is corrected by its own.
        self._needed = LABELLED_FOR_CORRECTION * (
            len(reader.manifest.cells) if reader.manifest.independent else 1
        )
        self._place = {seed: place for place, seed in enumerate(reader.manifest.seeds)}
        drawn: dict[str, str] = {}
        for item in sorted(items, key=lambda item: item.id):
            drawn.setdefault(item.run.run_id, item.id)
        # By another hash than the draw's, or runs with many items would tend to come first.
        self.items = sorted(
            items, key=lambda i: (i.id != drawn[i.run.run_id], self._place[i.run.seed], digest(i.id))
        )
        # A repetition that lacks a run is missing from some contrast, and an excluded one from all.
        sizes = Counter(reader.complete()["seed"].to_pylist())
        most = max(sizes.values())
        excluded = {exclusion.seed for exclusion in standing(reader.contents.exclusions)}
        self._usable = {seed for seed, size in sizes.items() if size == most} - excluded

    def towards_correction(self, labelled: Set[str]) -> list[str]:
        """A sentence for all questions, or one for each group of them that is equally far."""
        questions = defaultdict[str, list[str]](list)
        for question in self._questions:
            if any(question.name in item.questions for item in self.items):
                questions[self._distance(question, labelled)].append(question.name)
        if len(questions) == 1:
            return [f"Correcting a judge: {distance}." for distance in questions]
        return [f"Correcting a judge on {', '.join(names)}: {far}." for far, names in questions.items()]

    def _distance(self, question: RubricQuestion, labelled: Set[str]) -> str:
        ahead, needed = sorted(self._items_to_go(question, labelled)), self._needed
        done = f"{min(ahead.count(0), needed)} of {needed} {self._unit}s labelled"
        if len(ahead) < needed:
            return f"{done}, and this sitting has only {len(ahead)}"
        if more := ahead[needed - 1]:
            return f"{done}, {more} more {'passage' if more == 1 else 'passages'} to go"
        return f"{done}, which is enough for a first correction"

    def _items_to_go(self, question: RubricQuestion, labelled: Set[str]) -> list[int]:
        """For each repetition, how many more items are served until it counts."""
        runs = defaultdict[tuple[int, str], list[int]](list)
        served = 0
        for item in self.items:
            served += item.id not in labelled
            if question.name in item.questions and item.run.seed in self._usable:
                runs[item.run.seed, item.run.run_id].append(0 if item.id in labelled else served)
        # One random item stands for a run's mean or sum. Its maximum takes them all, and those of all earlier runs.
        is_maximum = question.per_run == "max"
        repetitions = defaultdict[int, int](int)
        for (seed, _), waits in runs.items():
            repetitions[seed] = max(repetitions[seed], max(waits) if is_maximum else min(waits))
        in_order = [repetitions[seed] for seed in sorted(repetitions, key=self._place.__getitem__)]
        return list(itertools.accumulate(in_order, max)) if is_maximum else in_order
