"""Grading as SQL functions, so that it happens after a run and can be redone from its stored replies."""

import re
from collections import Counter
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import duckdb
from pydantic import ConfigDict

from pipeline.questions import Question, grading
from pipeline.results.statistics.definitions import Definition, names_defined_in


class _Marking(Question):
    """A question as SQL passes it, which may state how near a number must be."""

    model_config = ConfigDict(extra="ignore")

    tolerance: float | None = None


_question = lru_cache(maxsize=4096)(lambda text: _Marking.model_validate_json(text))


def _grade(question: str, reply: str) -> bool:
    return grading.grade(_question(question), reply, _question(question).tolerance)


def _majority(question: str, replies: list[str | None]) -> str:
    """The first reply that gives the commonest answer, or an empty text if none gives one."""
    asked = _question(question)
    read = ((grading.answer_of(asked, reply), reply) for reply in filter(None, replies))
    votes = [(answer, reply) for answer, reply in read if answer is not None]
    # Answers that count together may still be graded apart, so the commonest of them stands for the rest.
    leaders: dict[str, str] = {}
    for answer, _ in Counter(answer for answer, _ in votes).most_common():
        alike = (one for one in dict.fromkeys(leaders.values()) if grading.same_answer(asked, one, answer))
        leaders[answer] = next(alike, answer)
    camps = Counter(leaders[answer] for answer, _ in votes)
    winner = max(camps, key=camps.__getitem__, default=None)
    return next((reply for answer, reply in votes if answer == winner), "")


FUNCTIONS: dict[str, tuple[Callable[..., Any], list[Any], Any]] = {
    "grade": (_grade, ["VARCHAR", "VARCHAR"], "BOOLEAN"),
    "majority": (_majority, ["VARCHAR", "VARCHAR[]"], "VARCHAR"),
}


def free_in(sql: str) -> list[str]:
    """The functions whose names the SQL does not take for a macro or a view of its own."""
    own = names_defined_in(sql)
    return [name for name in FUNCTIONS if name not in own]


def used_by(sql: str) -> list[str]:
    return [name for name in free_in(sql) if re.search(rf"\b{name}\s*\(", sql, re.IGNORECASE)]


def register(connection: duckdb.DuckDBPyConnection, sql: str) -> None:
    for name in used_by(sql):
        connection.create_function(name, *FUNCTIONS[name])


def on_demand(connection: duckdb.DuckDBPyConnection, registered: set[str], views: str) -> list[Definition]:
    """For a schema, which registers a function when a query first names it."""

    def provide(name: str) -> None:
        if name not in registered:
            connection.create_function(name, *FUNCTIONS[name])
            registered.add(name)

    return [Definition(name, is_macro=True, update=partial(provide, name)) for name in free_in(views)]


def stand_ins(views: str) -> list[Definition]:
    """For the DuckDB shell, which has no Python. A view that calls one can be defined, and fails if it has to grade."""
    refusal = "error('Grading needs Python. Run this query with: matchrep sql')"
    return [
        Definition(
            name, f"CREATE OR REPLACE MACRO {name}(question, given) AS {refusal}::{FUNCTIONS[name][2]}"
        )
        for name in used_by(views)
    ]


def stamp(sql: str) -> str:
    """Changes when the grader does, and with it the text by which a folder knows that it must be scored again."""
    return f"\n-- Graded by version {grading.VERSION} of the grader.\n" if used_by(sql) else ""
