"""Which fields of a file hold a question's parts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import ascii_lowercase, ascii_uppercase
from typing import Any, Literal

from pydantic import Field

from pipeline.core import InputError
from pipeline.core.errors import suggest
from pipeline.core.items import fold
from pipeline.core.spec import Frozen, added
from pipeline.questions.normalising import plain, words_of

USUAL_NAMES = {
    role: tuple(names.split())
    for role, names in {
        "question": "question problem input prompt query question_text stem messages ctx sentence goal",
        "answer": "answer target final_answer answerkey answer_key correct_answer best_answer answers ideal "
        "gold ground_truth correct_option answer_index answer_idx correct label solution",
        "category": "category subject field topic",
        "options": "choices options endings answer_choices target_scores mc1_targets multiple_choice_targets",
        "passage": "passage context body article paragraph story premise instruction",
    }.items()
}
_OPTION_COLUMN = re.compile(r"((?:option|choice|ending|answer|opt|op|sol)_?|)\(?([a-z]|\d\d?)\)?")
_NUMBER = re.compile(r"-?\d[\d.,]*")
_DISTRACTOR = re.compile(r"(?:best_)?(?:incorrect_answer|wrong_answer|distractor)_?\d*")
_DISTRACTOR_LISTS = ("incorrect_answers", "wrong_answers", "distractors")

AnswerForm = Literal["letter", "wording", "index0", "index1"]
Record = Mapping[str, Any]


class Layout(Frozen):
    """How to read a file of questions. A field that is not named is looked for under its usual names."""

    question_field: str | None = Field(None, description="Usually question, problem, input or prompt.")
    answer_field: str | None = Field(None, description="Usually answer or target.")
    category_field: str | None = Field(None, description="Usually category, subject, field or topic.")
    decimal_mark: Literal["point", "comma"] | None = Field(
        None, description="In the file's answers. Needed only where they could be read either way."
    )
    options_field: str | None = added(
        None, description="Usually choices or options. Join columns with +, or write none."
    )
    passage_field: str | None = added(
        None, description="Usually passage, context or body. Join several with +, or write none."
    )
    answer_form: AnswerForm | None = added(
        None, description="How a key names its option. Needed only where the file leaves that open."
    )
    answer_lists: Literal["any", "ordered", "unordered"] | None = added(
        None,
        description="Whether a list gives several right answers, or one whose parts have or lack an order.",
    )
    option_order: Literal["file", "shuffled"] | None = added(
        None, description="By default options are shuffled only where the right one always comes first."
    )


@dataclass(frozen=True)
class Fields:
    """Folded names. `labels` come from the names of option columns, and `distractors` hold wrong options."""

    question: str
    answer: str | None
    category: str | None
    passages: tuple[str, ...]
    options: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    distractors: tuple[str, ...] = ()

    def used(self) -> set[str | None]:
        return {self.question, self.answer, self.category, *self.passages, *self.options, *self.distractors}


def headings(layout: Layout) -> list[str]:
    questions = [layout.question_field] if layout.question_field else USUAL_NAMES["question"]
    return [*questions, *([layout.answer_field] if layout.answer_field else USUAL_NAMES["answer"])]


def unheaded_columns(rows: Sequence[Sequence[str]]) -> list[str] | None:
    """Names for the columns of a file that has no header, as MGSM and MMLU are published."""
    return _pair_columns(rows) or _mmlu_columns(rows)


def _pair_columns(rows: Sequence[Sequence[str]]) -> list[str] | None:
    """For rows that are each a question and its key, from the first row on."""
    if len(rows) < 2 or any(len(row) != 2 or fold(row[1]) in USUAL_NAMES["answer"] for row in rows):
        return None
    if any(re.search(r"\t|[;|] ?\S*$", text) for text, _ in rows):  # The file has another separator.
        return None
    asks = ["?" in plain(text) for text, _ in rows]
    sums = [len(words_of(text)) > 3 and _NUMBER.fullmatch(key) is not None for text, key in rows]
    has_no_names = asks[0] or _NUMBER.fullmatch(rows[0][1])
    return ["question", "answer"] if has_no_names and 2 * sum(map(max, asks, sums)) > len(rows) else None


def _mmlu_columns(rows: Sequence[Sequence[str]]) -> list[str] | None:
    """Names for rows with no header that are each a question, its options and the right one's letter."""
    width = max(map(len, rows))
    letters = list(ascii_uppercase[: max(width - 2, 0)])
    ends = [row[-1].upper() in letters for row in rows]
    if not (4 <= width <= 28 and ends[0] and len(rows[0]) == width and 2 * sum(ends) > len(rows)):
        return None
    # Single words in the first column are IDs or subjects, and the question is somewhere else.
    if all(re.fullmatch(r"[\w./-]*", row[0], re.A) for row in rows):
        return None
    return ["question", *letters, "answer"]


def find_fields(
    name: str, columns: Sequence[str], records: Sequence[Record], layout: Layout, *, keyed: bool
) -> Fields:
    def missing(role: str, names: Sequence[str]) -> InputError:
        return InputError(
            f"{name} has no field named {' or '.join(map(repr, names[:4]))}. "
            f"Name it with env.{role}_field. {suggest(names[0], columns)}"
        )

    def find(role: str, named: str | None, taken: Sequence[str | None] = ()) -> tuple[str, ...]:
        if named and fold(named) in columns:
            return (fold(named),)
        if named and role in ("options", "passage") and fold(named) == "none":
            return ()
        if named:
            parts = tuple(map(fold, named.split("+") if role in ("options", "passage") else [named]))
            if absent := [part for part in parts if part not in columns]:
                raise missing(role, absent)
            return parts
        present = [usual for usual in USUAL_NAMES[role] if usual in columns and usual not in taken]
        filled = [usual for usual in present if any(row.get(usual) not in (None, "", []) for row in records)]
        return tuple(present if role == "category" else filled or present)[:1]

    if not (found := find("question", layout.question_field)):
        raise missing("question", USUAL_NAMES["question"])
    [question] = found
    answer = next(iter(find("answer", layout.answer_field if keyed else None, found)), None)
    category = next(iter(find("category", layout.category_field)), None)
    taken = (question, answer, category)
    passages = find("passage", layout.passage_field, taken)
    options, distractors = find("options", layout.options_field, taken), tuple[str, ...]()
    labels: tuple[str, ...] = ()
    if not options and not layout.options_field:
        free = [column for column in columns if column not in taken]
        options, labels = _option_columns(free, "answer" in columns)
        if answer and not options:
            distractors = tuple(filter(_DISTRACTOR.fullmatch, free))
            distractors = distractors or tuple(column for column in free if column in _DISTRACTOR_LISTS)
    if keyed and not answer and not options:
        raise missing("answer", USUAL_NAMES["answer"])
    return Fields(question, answer, category, passages, options, labels, distractors)


def _option_columns(columns: Sequence[str], has_answer: bool) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Columns such as A, B, C or choice0, choice1, in the order of their labels, and those labels."""
    families: dict[str, dict[str, str]] = {}
    for column in columns:
        found = _OPTION_COLUMN.fullmatch(column)
        # Beside `answer`, `answer2` is somebody's second answer.
        if found and not (has_answer and found[1].startswith("answer") and found[2].isdecimal()):
            families.setdefault(found[1], {})[found[2]] = column
    for _, family in sorted(families.items(), reverse=True):
        for series in (list(ascii_lowercase), list(map(str, range(26))), list(map(str, range(1, 27)))):
            labels = series[: next((n for n, label in enumerate(series) if label not in family), 26)]
            if len(labels) > 1:
                return tuple(family[label] for label in labels), tuple(label.upper() for label in labels)
    return (), ()
