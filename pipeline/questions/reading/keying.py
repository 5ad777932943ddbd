"""Gives each row of a file its key. What a key means is decided once, over the whole file.

With options, a key is a letter, a wording or a position, and one reading must fit the whole file. If several
fit, the file is refused until `answer_form` is set. The exception is a JSON number under `answer` beside
`choices`, which counts from 0 as in MMLU.

A list of texts gives several right answers if its field is `answers` or `ideal`, or if some row's list has
one item. Any other list is one answer in parts. The decimal mark is taken to be the comma if the keys
show it, as `1.234,5` does, or `2,5` between semicolons. Otherwise `2,5` needs a `decimal_mark`, and so do
`1,000` and `1.000` between semicolons.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pipeline.core import InputError
from pipeline.questions.reading import keys
from pipeline.questions.reading.cells import RowError, is_number, text_of, unpacked
from pipeline.questions.reading.choices import FORMS, PLACE_OF, Choices, fitting_forms
from pipeline.questions.reading.layout import Fields, Layout


@dataclass(slots=True)
class QuestionDraft:
    """A row on its way to being a question. It gains `answers` if it has no options, or else `right`."""

    place: str
    stem: str
    category: str
    given: Any
    choices: Choices | None
    answers: tuple[str, ...] = ()
    right: tuple[int, ...] = ()
    decimal_mark: Literal["comma"] | None = None


def some(places: Sequence[str]) -> str:
    more = f" and {len(places) - 3:,} more" if len(places) > 3 else ""
    return ", ".join(places[:3]) + more


def _unanswered(field: str | None) -> str:
    if field is None:
        return "has no answer. Name its field with env.answer_field."
    return f"has nothing under '{field}'. Give its answer, or remove it."


def key_options(name: str, drafts: Sequence[QuestionDraft], fields: Fields, layout: Layout) -> list[str]:
    """Sets `right` where there are options, and returns notes."""
    given: list[tuple[QuestionDraft, str, Choices]] = []
    for draft in drafts:
        if (choices := draft.choices) is None:
            continue
        if choices.right is not None and (fields.distractors or not layout.answer_field):
            if not choices.right:
                raise InputError(f"{name}, {draft.place}, marks no option as right. Mark one, or remove it.")
            draft.right = choices.right
            continue
        try:
            parts = keys.listed(draft.given)
            texts = [text_of(draft.given)] if parts is None else list(map(text_of, parts))
            if not texts or not texts[0]:
                raise RowError(_unanswered(fields.answer))
            if len(texts) > 1 and layout.answer_lists != "any":
                raise RowError("has several keys. Add env.answer_lists=any if any one of them is right.")
        except RowError as error:
            raise InputError(f"{name}, {draft.place}, {error}") from None
        for text in texts:
            bare = keys.bare_key(text) if len(text) > 4 and keys.is_worked(text) else None
            given.append((draft, text if bare is None or text in choices.wordings else bare, choices))
    if not given:
        return []
    forms = fitting_forms(name, [(d.place, text, choices) for d, text, choices in given], layout.answer_form)
    # A number under `answer` beside a list under `choices` is how MMLU is published, counted from 0.
    assumed = (
        forms == ["index0", "index1"]
        and (fields.options, fields.answer) == (("choices",), "answer")
        and all(is_number(draft.given) for draft, _, _ in given)
    )
    if len(forms) > 1 and not assumed:
        raise InputError(
            f"{name} has keys, such as '{given[0][1][:60]}' at {given[0][0].place}, that could be read in "
            f"several ways. Add {', or '.join(f'env.answer_form={form} for {FORMS[form]}' for form in forms)}."
        )
    place_of = PLACE_OF[forms[0]]
    for draft, text, choices in given:
        draft.right += (place_of(text, choices) or 0,)
    draft, text, choices = given[0]
    if layout.answer_form or (forms == ["letter"] and not text.isdecimal()):
        return []
    wording = choices.wordings[draft.right[0]]
    note = (
        f"Keys are read as {FORMS[forms[0]]}. At {draft.place}, for example, the key '{text[:60]}' makes "
        f"'{wording[:60]}{'…' if wording[60:] else ''}' the right option."
    )
    return [note + (" If the keys count from 1, add env.answer_form=index1." if assumed else "")]


def key_texts(
    name: str, drafts: Sequence[QuestionDraft], field: str | None, layout: Layout, separator: str | None
) -> list[str]:
    """Sets `answers` where there are no options, and returns notes. A row may be left without."""
    drafts = [draft for draft in drafts if draft.choices is None]
    notes = []
    if field == "solution":
        for draft in drafts:
            draft.given = "\n".join(map(str, draft.given)) if isinstance(draft.given, list) else draft.given
    worked = field == "solution" and any(keys.is_worked(str(draft.given)) for draft in drafts)
    if field not in ("answer", "target") or layout.answer_lists == "any":
        for draft in drafts:
            if isinstance(draft.given, str) and draft.given.startswith(("['", '["', "{'", '{"')):
                draft.given = unpacked(draft.given.strip())
    lists = [draft for draft in drafts if isinstance(draft.given, list | dict)]
    meaning = layout.answer_lists or _list_meaning(field, [draft.given for draft in lists])
    several = [draft for draft in lists if len(keys.listed(draft.given) or ()) > 1]
    if several and not layout.answer_lists:
        notes.append(
            f"A list of answers, as at {several[0].place}, is read as "
            + (
                "several right answers. If it is one answer in parts, add env.answer_lists=ordered."
                if meaning == "any"
                else "one answer in parts. If any one of them is right, add env.answer_lists=any."
            )
        )
    mark = layout.decimal_mark
    typed = [draft.given.strip() for draft in drafts if isinstance(draft.given, str)]
    if separator and not (mark or layout.answer_lists) and keys.shows_decimal_comma(typed, separator):
        mark = "comma"
        notes.append("The keys' decimal mark is read as the comma. If it is not, add env.decimal_mark=point.")
    as_written = field != "solution" and mark != "comma" and separator != ";"
    for draft in drafts:
        if as_written and isinstance(draft.given, str) and keys.PLAIN.fullmatch(draft.given):
            draft.answers = (str(draft.given),)
            continue
        try:
            parts = keys.listed(draft.given) if lists and meaning == "any" else None
            if parts is not None:
                found = [part for part in parts if keys.bare_key(text_of(part))]
                alike = (keys.key_of(part, mark, separator, typed=False) for part in found)
                draft.answers = tuple(dict.fromkeys(alike))
            elif not (text := text_of(draft.given)):
                raise RowError(_unanswered(field))
            elif not worked or (keys.is_worked(text) and keys.bare_key(text)):
                draft.answers = (keys.key_of(text, mark, separator),)
            # Only with so many digits can a right reply, such as 1.234, be read in two ways.
            if mark == "comma" and any(re.search(r"\d\.?\d{3}", key) for key in draft.answers):
                draft.decimal_mark = "comma"
            if (
                field == "solution"
                and not worked
                and not layout.answer_field
                and len(text_of(draft.given)) > 100
            ):
                raise RowError(
                    "has a solution with no \\boxed{} or '####'. Name the key with env.answer_field."
                )
        except RowError as error:
            raise InputError(f"{name}, {draft.place}, {error}") from None
    if worked:
        notes.append("Keys are the marked answers of the worked solutions under 'solution'.")
    if keyless := [draft.place for draft in drafts if not draft.answers]:
        notes.append(f"Questions with no single answer under '{field}' are left out: {some(keyless)}.")
    doubted = [d.place for d in drafts if d.answers and keys.depends_on_mark(d.answers[0], separator)]
    if doubted and not mark:
        notes.append(
            f"The comma in the key is not read as a decimal mark at {some(doubted)}. "
            "If it is one, add env.decimal_mark=comma."
        )
    return notes


def _list_meaning(field: str | None, lists: Sequence[Any]) -> str:
    """Lists of numbers are vectors. Lists of texts are alternatives if the field's name or a lone one says so."""
    if all(isinstance(value, dict) or len(value) == 1 for value in lists):
        return "any"
    if any(is_number(part) or isinstance(part, list) for value in lists for part in value):
        return "ordered"
    plural = field is not None and (field.endswith("s") or field == "ideal")
    return "any" if plural or any(len(value) == 1 for value in lists) else "ordered"
