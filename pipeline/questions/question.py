"""The record of one question."""

from typing import Literal

from pipeline.core.spec import Frozen, added


class Question(Frozen):
    """Solvers may see `id`, `category` and `text`. The rest is the key.

    `text` is all that the model is shown, with any passage and options. `options` repeats the options'
    wordings in order, as A, B, C and so on, and `answer` is then a letter. `also` lists other right answers.
    `answer_lists` says whether the order of a key's parts counts, and `decimal_mark` that 1.234 may be a thousand
    and more.
    """

    id: str
    category: str
    text: str
    answer: str | None
    follow_ups: tuple["Question", ...] = ()
    options: tuple[str, ...] = added(())
    also: tuple[str, ...] = added(())
    answer_lists: Literal["ordered", "unordered"] | None = added(None)
    decimal_mark: Literal["comma"] | None = added(None)
