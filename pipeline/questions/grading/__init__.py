"""Grades a model's reply. The key's form says how the reply is read; the reply is never searched for its value.

Options may be given by letter, wording or both. A letter with another option's wording is unanswered.

Words match apart from case, punctuation and a leading article. Accents count. A sentence is right if it
adds only linking words or words from the question. For "Where were the keys?" and the key `drawer`, "The
keys were in the drawer" is right, but "They lay in the top drawer" is wrong. List synonyms in `also`, and
use a judge for longer answers.

A remark in brackets after a key may be left out, so `8` is right for `8 (coins)` and `Lima` for `Lima
(Peru)`. A unit or a multiplier there counts, as in `8 (cm)` and `4 (million)`.

Dates match in any order and spelling: `June 7, 1954`, `1954-06-07` and `7. Juni 1954` are one. Against any
of them, `06/07/1954` is unanswered, since it could be in June or July.

Lists are compared in order. The exception is a list of different values without brackets that reads as a
set of solutions, because the question or the key is in LaTeX, the key joins them with "and" or "or", or the
reply uses "or" or braces. `env.answer_lists=ordered` or `unordered` decides it for a whole file.

Expressions in LaTeX or plain text are compared by Math-Verify, and never run as code. Equal values are
right in any form, simplified or not. An expression that cannot be parsed is unanswered. A comparison that
needs over 5 s of CPU or 1 GiB is not right, so a slower machine may grade it differently.

Numbers follow these rules:

- An integer is exact. For the key `1200`, right: `1,200`, `$1200.00`, `1.2e3`; wrong: `1200.1`.
- The answer must round to a decimal key. For the key `3.14`, right: `3.14159`, `π`; wrong: `3.15`.
- A shorter decimal must be the key rounded to three or more significant digits. For the key `2.71828`,
  right: `2.718`, `2.72`; wrong: `2.7`.
- The same holds for a fraction or an exact expression. For the key `17/53`, right: `34/106`, `0.321`;
  wrong: `0.32`.
- Such keys are often exact. One digit is read as two, and a key ending in `.0` as at least three. For the
  key `0.2`, `1.0`, right: `0.204`, `1.004`; wrong: `1/6`, `1.04`.
- Digits beyond both six decimals and six significant digits are ignored. For the key `0.78539815`, right:
  `π/4`; wrong: `0.7855`.
- A percentage may be given either way. For the key `25%`, right: `25`, `0.25`; wrong: `2.5`.
- Units are not converted. If both sides have one, it must be the same. Other words that differ, as in `7
  coins` and `7 gold coins`, leave the reply unanswered. For the key `7 m`, right: `7`, `7 metres`; wrong:
  `7 km`, `700 cm`.
- A key of numbers joined by hyphens is a score or a range, and is compared number by number. For the key
  `3-1`, `5-10 cm`, right: `3 - 1`, `5-10`; wrong: `2-0`, `2`.

Key and reply are normalised alike. Digits and punctuation follow Unicode's properties. Multipliers, units
and months come from Babel's data for 43 locales, and dates are read by dateutil. Some examples,
by their keys:

- `46`: right `৪৬`, `46。`, `46円`, `US$46`; wrong `46万`, `46 Millionen`; unanswered `nicht 46`, `46以上`,
  `quarante-six`.
- `3.75`: right `3,75`, `٣٫٧٥`; wrong `375`.
- `4000000`: right `4 Mio.`, `400万`, `4.000.000`; wrong `4`.
- `泰山`: right `泰山。`, `《泰山》`; wrong `华山`.
- `yes`: right `True`; wrong `No`; unanswered `oui`.

The rules for prose know only English. In another language, a sentence around a number or an option is read
only if it repeats the question's words, since any other word might deny it. One unknown word after a number
is taken for what is counted.

`42.000` has a decimal point and `42,000` has none. If a question is not in English and only the other
reading would be right, the reply is unanswered. With `env.decimal_mark=comma`, both readings count.

When a file is read, each key is tried as a reply. Beyond 2,000 different keys, those of nothing but words
and digits are not tried.
"""

import re

from pipeline.questions.grading import chosen_option, dates, mathematics, phrases
from pipeline.questions.grading.algebra import GraderFailure
from pipeline.questions.grading.notation import bare, split, without_remark
from pipeline.questions.grading.replies import MAX_ANSWER, labelled, spoken
from pipeline.questions.grading.resemblance import resembles
from pipeline.questions.locales import is_english
from pipeline.questions.normalising import plain
from pipeline.questions.options import options_of
from pipeline.questions.quantities import may_share_unit, quantity, with_marks_swapped
from pipeline.questions.question import Question

__all__ = ["VERSION", "GraderFailure", "answer_of", "grade", "resembles", "same_answer"]

# Raise this whenever a reply may get another grade, so that stored folders are graded again.
VERSION = 4


def grade(question: Question, given: str, tolerance: float | None = None) -> bool:
    """Whether a bare answer or a whole reply is right. Nothing is right where there is no key.

    `tolerance` is relative. Without it, a decimal must agree with the key to the precision that is written.
    """
    if tolerance is not None and not 0 <= tolerance < 1:
        raise ValueError(f"The tolerance is {tolerance}, but must be at least 0 and below 1. 1% is 0.01.")
    text = spoken(given)
    return any(_is_right(question, key, text, tolerance) for key in _keys(question) if key)


def answer_of(question: Question, reply: str) -> str | None:
    """The answer that a reply commits to: for multiple choice, its letter. None if the rules can read none."""
    text = spoken(reply)
    for key in _keys(question):
        if (answer := _read(question, key, text)) and _is_settled(question, key, text, answer):
            return answer
    return None


def same_answer(question: Question, a: str, b: str) -> bool:
    """Whether two results of `answer_of` are one vote: they are equal, or each is right if the other is the key."""
    if a == b:
        return True
    if _is_choice(question, plain(question.answer or "")):
        letter = chosen_option.named(a, options_of(question))
        return letter is not None and letter == chosen_option.named(b, options_of(question))
    if max(len(a), len(b)) > MAX_ANSWER:
        return False
    a, b = bare(plain(a)), bare(plain(b))
    if not (_is_mathematics(a) and _is_mathematics(b)):
        return phrases.alike(_sorted(question, a), _sorted(question, b), plain(question.text))
    ordered = _is_ordered(question, _keys(question)[0], "")
    ways = [(mathematics.enclosed(mathematics.result(x), ordered), y) for x, y in ((a, b), (b, a))]
    return any(mathematics.equal(*way, 0) for way in ways) or all(
        mathematics.equal(*way, None) for way in ways
    )


def _keys(question: Question) -> list[str]:
    """Each right answer. A key such as "Paris (France)" is also right without its remark."""
    keys = []
    for key in map(plain, (question.answer or "", *question.also)):
        short = without_remark(bare(key)) if key.endswith(")") and not _is_choice(question, key) else key
        if short in (key, bare(key)):
            keys.append(key)
        else:
            keys += [short] if _is_mathematics(short) else [key, short, re.sub("[()]", "", key)]
    return keys


def _is_right(question: Question, key: str, text: str, tolerance: float | None) -> bool:
    if (answer := _read(question, key, text)) is None:
        return key == text
    if _is_choice(question, key):
        return answer == chosen_option.named(key, options_of(question))
    if answer == (bare(key) or key):
        return True
    if not _is_mathematics(bare(key)):
        return phrases.says(_sorted(question, bare(key)), _sorted(question, answer), plain(question.text))
    key = mathematics.enclosed(bare(key), _is_ordered(question, key, answer), like=answer)
    if question.answer_lists == "unordered":
        answer = mathematics.enclosed(answer, ordered=False)
    readings = [answer, with_marks_swapped(answer)] if question.decimal_mark else [answer]
    return any(mathematics.equal(key, reading, tolerance) for reading in readings)


def _is_settled(question: Question, key: str, text: str, answer: str) -> bool:
    """Whether the rules can call an answer right or wrong."""
    if _is_choice(question, key) or not _is_mathematics(bare(key)) or _is_right(question, key, text, None):
        return True
    # In another language, 12.000 may be twelve thousand.
    other = with_marks_swapped(answer)
    if other != answer and not is_english(question.text) and mathematics.equal(bare(key), other, None):
        return False
    return not may_share_unit(quantity(bare(key)), quantity(answer)) and mathematics.is_legible(answer)


def _is_ordered(question: Question, key: str, answer: str) -> bool:
    if question.answer_lists:
        return question.answer_lists == "ordered"
    return not mathematics.is_set(key, question.text, answer)


def _sorted(question: Question, words: str) -> str:
    if question.answer_lists != "unordered":
        return words
    return ", ".join(sorted(split(words.casefold().strip("[]{}"), "[,;](?: and )?| and ")))


def _is_mathematics(text: str) -> bool:
    return mathematics.is_mathematics(text) and not dates.readings(text)


def _is_choice(question: Question, key: str) -> bool:
    if options := options_of(question):
        return not key or chosen_option.named(key, options) is not None
    return bool(re.fullmatch(r"\([A-Z]\)|[A-H]", key))


def _read(question: Question, key: str, text: str) -> str | None:
    asked = plain(question.text)
    if _is_choice(question, key):
        return chosen_option.chosen(text, asked, options_of(question))
    # Whatever the rules would make of its words, the key itself is an answer.
    if key and (marked.answer if (marked := labelled(text)) else text) in (key, f"{key}."):
        return bare(key) or key
    key = bare(key)
    if _is_mathematics(key):
        return mathematics.stated(text, asked, mathematics.is_several(key))
    number = None if key else mathematics.stated(text, asked, several=False)
    return number or phrases.stated(text, key, asked)
