"""Turns a file of questions into items."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline.core import Item, ItemFile
from pipeline.questions import Question, options_of
from pipeline.questions.grading import resembles
from pipeline.questions.reading import Layout, read_question_file

DECOY = "decoy"
NO_DECOY = "none of these"


@dataclass(frozen=True)
class QuestionReader:
    layout: Layout

    def __call__(self, path: Path) -> ItemFile:
        file = read_question_file(path, self.layout)
        items = []
        free = [question for question in file.questions if not question.options]
        decoys = iter(_decoys(free) if free else ())
        for question in file.questions:
            row = {name: value for name, value in vars(question).items() if value}
            if not question.options:
                row[DECOY] = next(decoys)
            items.append(Item(question.id, question.category, row))
        return ItemFile(items, file.notes)


def _decoys(questions: Sequence[Question]) -> list[str]:
    """For a question without options, a wrong answer of the file's own kind: a later key that it does not accept."""
    keys = [question.answer or "" for question in questions]
    other = next((key for key in keys if key.casefold() != keys[-1].casefold()), NO_DECOY)
    decoys = [other]
    for following, key in itertools.pairwise(reversed(keys)):
        other = following if following.casefold() != key.casefold() else other
        decoys.append(other)
    decoys.reverse()
    # Steps that double get out of a long stretch of like keys.
    steps = [1, 2, 3, *(2**power for power in range(2, len(keys).bit_length()))]
    for place, question in enumerate(questions):
        if _may_accept(question, decoys[place]) and not options_of(question):
            later = (keys[(place + step) % len(keys)] for step in steps)
            decoys[place] = next((key for key in later if not _may_accept(question, key)), NO_DECOY)
    return decoys


def _may_accept(question: Question, decoy: str) -> bool:
    if question.also and any(resembles(key, decoy) for key in question.also):
        return True
    return resembles(question.answer or "", decoy)
