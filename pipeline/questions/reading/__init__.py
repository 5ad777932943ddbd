r"""Turns the records of a user's file into questions.

Settings:

- `env.question_field` (`question`, `problem`, `input`, `prompt` or another usual name): The question's
  text, or a list of chat messages.
- `env.answer_field` (`answer`, `target` or another usual name): The *key*, which is the right answer.
- `env.category_field` (`category`, `subject`, `field` or `topic`): Without one, the category is `general`.
- `env.options_field` (`choices`, `options`, or columns such as `A`, `B`, `C`): The options. Join columns
  with `+`, or write `none`.
- `env.passage_field` (`passage`, `context`, `body` or another usual name): Text to show first. It also
  takes `+` and `none`.
- `env.answer_form` (inferred): How a key names its option: `letter`, `wording`, `index0` or `index1`.
- `env.answer_lists` (inferred): Whether a list gives several right answers (`any`) or one answer in parts,
  whose order counts (`ordered`) or does not (`unordered`).
- `env.option_order` (inferred): `file` or `shuffled`. Options are shuffled if the right one always comes
  first, as in GPQA, except in questions with an option such as "A and B".
- `env.decimal_mark` (inferred): `point` or `comma`. It is the comma if the keys show that, as `1.234,5`
  does, or `2,5` in a file with semicolons.

A key may hold working, with the answer after `####` or in `\boxed{}`. A key that is missing, or that the
grader would not accept as a reply, is refused with its line. A question whose list of answers is empty is
left out with a note, and a repeated question is kept with one. Questions that ask for several options at
once are not supported.

The reader passes over titles and empty rows, and finds a list that is wrapped in an object or grouped under
passages. A workbook must have one visible sheet with the columns.

The header must be in the first 50 rows, and may name columns by years. A file without one is read in two
layouts: the question and its key, as in MGSM, or the question, its options and the right letter, as in
MMLU. A last row named `Total`, `Sum` or `Mean` is refused if its figures sum up the others or it leaves
cells empty. Otherwise it is read like any row, with a note.

A file holds at most 1 GiB and 1,000,000 questions. A question has at most 4,000,000 characters, 26 options
and a key of 2,000 characters.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pipeline.core import InputError
from pipeline.core.items import fold
from pipeline.files.common import category_of, columns_of, uncollected
from pipeline.files.tables import Table, read_table
from pipeline.questions.bare_answers import choice, final_answer, number
from pipeline.questions.grading import answer_of, grade
from pipeline.questions.options import LETTERS, as_lines, written_in
from pipeline.questions.question import Question
from pipeline.questions.reading.cells import RowError, prose_of, text_of
from pipeline.questions.reading.choices import PLACE_OF, choices_in, shuffled
from pipeline.questions.reading.keying import QuestionDraft, key_options, key_texts, some
from pipeline.questions.reading.keys import PLAIN
from pipeline.questions.reading.layout import (
    USUAL_NAMES,
    Fields,
    Layout,
    Record,
    find_fields,
    headings,
    unheaded_columns,
)

__all__ = ["Layout", "QuestionFile", "read_question_file", "read_questions"]

MAX_QUESTIONS = 1_000_000
MAX_CHARACTERS = 4_000_000
# In a shorter file, every key may be the first option by chance.
ALWAYS_FIRST_FROM = 10
# Keys of nothing but words and digits pass alike, and trying a million would take minutes.
MAX_PLAIN_TRIED = 2_000
# Options that speak of other options would change their meaning in another place.
_NAMES_LETTERS = re.compile(r"(?i:both |neither |either |only )?\(?[A-H]\)?(?:,| and| n?or| &) \(?[A-H]\b")
_ABOVE = re.compile(r"\b(?:all|none|both|neither|any) of (?:the )?above\b", re.I)
_IDENTIFIER = re.compile(r"(?:.*_)?(?:u?u?id|qid|idx|index)")
_NUMBERS = re.compile(r"-?[\d./]+(?:[,;] ?-?[\d./]+)+")
_WORD = re.compile(r"[^\W\d_]")


@dataclass(frozen=True)
class QuestionFile:
    """`notes` are sentences for the user on what was inferred, passed over or repeated."""

    questions: tuple[Question, ...]
    notes: tuple[str, ...]


def read_questions(
    path: Path | str, layout: Layout | None = None, *, keyed: bool = True
) -> tuple[Question, ...]:
    """The file's questions, as q1, q2 and so on. Unless `keyed`, answers are not read."""
    return read_question_file(path, layout, keyed=keyed).questions


@uncollected()
def read_question_file(path: Path | str, layout: Layout | None = None, *, keyed: bool = True) -> QuestionFile:
    """As `read_questions`, with what the user should be told."""
    layout, name = layout or Layout(), Path(path).name
    unheaded = None if layout.question_field else unheaded_columns
    table = read_table(path, headings(layout), spelled=True, unheaded=unheaded)
    if not 0 < len(table.records) <= MAX_QUESTIONS:
        raise InputError(f"{name} has {len(table.records)} questions. It needs 1 to {MAX_QUESTIONS:,}.")
    records = _folded(name, table, layout)
    columns = columns_of(records)
    fields = find_fields(name, columns, records, layout, keyed=keyed)
    if fields.labels and not layout.options_field and _are_variables(records, fields):
        fields = replace(fields, options=(), labels=())
    drafts = list(_drafts(name, table, records, fields))
    notes = []
    if keyed:
        if not layout.answer_field and fields.answer in ("correct", "label", "gold"):
            notes.append(f"Keys are taken from '{fields.answer}'. env.answer_field names another field.")
        notes += key_options(name, drafts, fields, layout)
        notes += key_texts(name, drafts, fields.answer, layout, table.separator)
        if not (drafts := [draft for draft in drafts if draft.answers or draft.right]):
            raise InputError(
                f"{name} has no answers under '{fields.answer}'. Name them with env.answer_field."
            )
    shuffle = layout.option_order == "shuffled"
    if not layout.option_order and _right_comes_first(drafts, fields):
        shuffle = True
        notes.append(
            "The right option always comes first, so options are shuffled. env.option_order=file keeps them."
        )
    questions = tuple(_question(f"q{n}", draft, shuffle, layout) for n, draft in enumerate(drafts, 1))
    _try_keys(name, drafts, questions)
    if not layout.answer_lists:
        notes += _list_orders(drafts, questions)
    if ids := next((column for column in columns if _IDENTIFIER.fullmatch(column)), None):
        notes.append(f"Questions are named q1, q2 and so on in the file's order, and not by '{ids}'.")
    notes += [*_unused(columns, records, fields), *_repeats(drafts, questions)]
    return QuestionFile(questions, (*table.notes, *(f"{name}: {note}" for note in notes)))


def _folded(name: str, table: Table, layout: Layout) -> list[Record]:
    """The records under folded names, with the parts of a nested question beside the other fields."""
    folded = {column: fold(column) for column in table.columns}
    names = list(folded.values())
    if table.separator and len(set(names)) < len(names):
        raise InputError(f"{name} has two columns named '{max(names, key=names.count)}'. Rename one.")
    records = list(table.records.values())
    if names != list(folded):
        records = [dict(zip(map(folded.__getitem__, row), row.values(), strict=True)) for row in records]
    asked = [fold(layout.question_field)] if layout.question_field else USUAL_NAMES["question"]
    field = next((column for column in asked if column in names), "")
    return [_lifted(row, field) if isinstance(row.get(field), dict) else row for row in records]


def _lifted(record: dict[str, Any], field: str) -> Record:
    inner = {fold(key): value for key, value in record[field].items()}
    stem = next((key for key in ("stem", "text", "question", "content") if key in inner), None)
    return (
        record
        if stem is None
        else {k: v for k, v in inner.items() if k != stem} | record | {field: inner[stem]}
    )


def _are_variables(records: Sequence[Record], fields: Fields) -> bool:
    """Columns named just a and b may be a sum's terms. They are options if most keys can name one."""
    if len(fields.options[0]) > 1 or fields.answer is None:
        return False
    named = 0
    for record in (sample := records[:200]):
        try:
            choices, key = choices_in(record, fields), text_of(record.get(fields.answer))
        except RowError:
            named += choice(str(record.get(fields.answer))) is not None
            continue
        lettered = not key or key.startswith("[") or choice(key) is not None
        named += choices is not None and (
            lettered or any(f(key, choices) is not None for f in PLACE_OF.values())
        )
    return 2 * named < len(sample)


def _drafts(name: str, table: Table, records: Sequence[Record], fields: Fields) -> Iterator[QuestionDraft]:
    # BIG-bench states a task's instruction once, beside its examples.
    prefix = table.wrapper.get("task_prefix")
    shared = [text_of(prefix)] if isinstance(prefix, str) and prefix.strip() else []
    has_options = bool(fields.options or fields.distractors)
    for place, record in zip(table.records, records, strict=True):
        try:
            stem = prose_of(record.get(fields.question))
            if not stem:
                raise RowError(f"has nothing under '{fields.question}'. Correct or remove it.")
            if len(stem) < 13 and stem.casefold().rstrip(":") in ("total", "grand total", "sum"):
                raise RowError("is a row of totals, not a question. Remove it.")
            if shared or fields.passages:
                passages = [*shared, *(prose_of(record.get(field)) for field in fields.passages)]
                stem = "\n\n".join([*(p for p in passages if p and not _quotes(stem, p)), stem])
            if len(stem) > MAX_CHARACTERS:
                raise RowError(f"has a question of over {MAX_CHARACTERS:,} characters. Shorten or remove it.")
            category = category_of(text_of(record.get(fields.category))) if fields.category else None
            choices = choices_in(record, fields) if has_options else None
        except RowError as error:
            raise InputError(f"{name}, {place}, {error}") from None
        yield QuestionDraft(
            place, stem, category or "general", record.get(fields.answer) if fields.answer else None, choices
        )


def _quotes(stem: str, passage: str) -> bool:
    return len(passage) > 15 and passage in stem


def _right_comes_first(drafts: Sequence[QuestionDraft], fields: Fields) -> bool:
    if fields.distractors or fields.options == ("mc1_targets",):
        return True
    keyed = [draft for draft in drafts if draft.right]
    return len(keyed) >= ALWAYS_FIRST_FROM and all(d.right[0] == 0 and not _shows_options(d) for d in keyed)


def _shows_options(draft: QuestionDraft) -> bool:
    wordings = draft.choices.wordings if draft.choices else ()
    return bool(wordings) and wordings[-1] in draft.stem and written_in(draft.stem) == wordings


def _question(name: str, draft: QuestionDraft, shuffle: bool, layout: Layout) -> Question:
    text, answers, options = draft.stem, draft.answers, tuple[str, ...]()
    if draft.choices:
        options, right = draft.choices.wordings, draft.right
        shown = _shows_options(draft)
        if shuffle and not shown and not any(map(_NAMES_LETTERS.match, options)):
            order = sorted(shuffled(text, options), key=lambda place: bool(_ABOVE.search(options[place])))
            options, right = tuple(options[place] for place in order), tuple(map(order.index, right))
        if len(set(options)) < len(options):
            right += tuple(n for n, option in enumerate(options) if any(option == options[r] for r in right))
        answers = tuple(map(LETTERS.__getitem__, dict.fromkeys(right)))
        if not shown:
            text = f"{text}\n{as_lines(options)}"
        elif len(answers) < 2:
            # Run IDs hash such a question as it stands: with no options, and its key as the file spells it.
            spelled = final_answer(draft.given) if isinstance(draft.given, str) else None
            if not answers or (spelled and (choice(spelled) == answers[0] or spelled == options[right[0]])):
                options, answers = (), (spelled,) if answers and spelled else ()
    answer = answers[0] if answers else None
    is_list = answer is not None and re.search("[,;，、]", answer) is not None
    # Brackets already give an order.
    is_declared = layout.answer_lists == "unordered" or not re.fullmatch(r"\[.*\]", answer or "")
    return Question(
        id=name,
        category=draft.category,
        text=text,
        answer=answer,
        options=options,
        also=answers[1:],
        answer_lists=layout.answer_lists
        if is_list and is_declared and layout.answer_lists != "any"
        else None,
        decimal_mark=draft.decimal_mark,
    )


def _try_keys(name: str, drafts: Sequence[QuestionDraft], questions: Sequence[Question]) -> None:
    """Refuses a file with a question that no reply could get right. A key that recurs is tried once."""
    tried: dict[tuple[str, int], bool] = {}

    def passes(question: Question, key: str) -> bool:
        if len(tried) >= MAX_PLAIN_TRIED and PLAIN.fullmatch(key) and "_" not in key:
            return True
        if (case := (key, len(question.options))) not in tried:
            reply = f"Answer: {key}"
            tried[case] = answer_of(question, reply) is not None and grade(question, reply)
        return tried[case]

    failing = [
        f"'{question.answer[:60]}' at {draft.place}"
        for draft, question in zip(drafts, questions, strict=True)
        if question.answer and not any(passes(question, key) for key in (question.answer, *question.also))
    ]
    if failing:
        raise InputError(
            f"{name} has keys that the grader would not accept even if a model repeated them: {some(failing)}. "
            "Write each as the bare answer, or remove its question."
        )


def _list_orders(drafts: Sequence[QuestionDraft], questions: Sequence[Question]) -> Iterator[str]:
    """Says how the first key that is a bare list of numbers will be graded, since the file does not show it."""
    for draft, question in zip(drafts, questions, strict=True):
        if (key := question.answer) and _NUMBERS.fullmatch(key) and not number(key):
            parts = re.split("[,;] ?", key)
            if parts != parts[::-1]:
                is_free = grade(question, "; ".join(reversed(parts)))
                yield (
                    f"The parts of the key '{key[:60]}' at {draft.place} "
                    f"{'may come in any order' if is_free else 'must come in that order'}. "
                    "To decide this for all lists, add env.answer_lists=ordered or env.answer_lists=unordered."
                )
                return


def _unused(columns: Sequence[str], records: Sequence[Record], fields: Fields) -> Iterator[str]:
    used = fields.used()
    unused = [
        f"'{column}'"
        for column in columns
        if column not in used
        and not _IDENTIFIER.fullmatch(column)
        and any(_is_text(record.get(column)) for record in records)
    ]
    if unused:
        yield (
            f"The model is not shown the text under {', '.join(unused[:30])}{', …' if unused[30:] else ''}. "
            "If it should be, name the field with env.passage_field or env.options_field."
        )


def _is_text(value: Any) -> bool:
    if isinstance(value, list | dict):
        return bool(value)
    return type(value) is str and _WORD.search(value) is not None


def _repeats(drafts: Sequence[QuestionDraft], questions: Sequence[Question]) -> Iterator[str]:
    first: dict[str, int] = {}
    same, conflicting = list[str](), list[str]()
    for index, question in enumerate(questions):
        if (earlier := first.setdefault(question.text, index)) != index:
            kind = same if questions[earlier].answer == question.answer else conflicting
            kind.append(f"{drafts[index].place} repeats {drafts[earlier].place}")
    if same:
        yield f"Repeated questions are kept, and count as separate ones: {some(same)}."
    if conflicting:
        yield f"A question is repeated with another key, so one key may be wrong: {some(conflicting)}."
