"""A rubric file: what to show a rater, and what to ask."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, StringConstraints, field_validator

from pipeline.core.encoding import digest
from pipeline.core.errors import InputError, suggest
from pipeline.core.spec import Frozen, added
from pipeline.files.yaml_file import read_yaml
from pipeline.judging.query import select

_NAME = r"^[a-z0-9_-]{1,60}$"
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=50_000)]


class RubricQuestion(Frozen):
    name: str = Field(pattern=_NAME)
    question: Text
    scale: dict[Annotated[int, Field(ge=-1000, le=1000)], Text] = Field(
        {0: "No.", 1: "Yes."}, min_length=2, max_length=11
    )
    per_run: Literal["mean", "max", "sum"] = "mean"

    @field_validator("scale")
    @classmethod
    def _ascending(cls, scale: dict[int, str]) -> dict[int, str]:
        return dict(sorted(scale.items()))


class RubricFile(Frozen):
    description: str = ""
    instructions: Annotated[str, StringConstraints(strip_whitespace=True, max_length=50_000)] = ""
    blind: bool = True
    optional: bool = added(False, description="It runs only when named.")
    reasoning: bool = added(False, description="The transcript holds the agents' reasoning too.")
    items: Text = "SELECT text FROM transcript ORDER BY seq"
    questions: tuple[RubricQuestion, ...]

    @field_validator("questions")
    @classmethod
    def _distinct(cls, questions: tuple[RubricQuestion, ...]) -> tuple[RubricQuestion, ...]:
        names = [question.name for question in questions]
        if not 1 <= len(names) <= 30:
            raise ValueError(f"list 1 to 30 questions, not {len(names)}")
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two questions are named '{twice[0]}'")
        return questions


@dataclass(frozen=True)
class Rubric:
    name: str
    path: Path
    content: RubricFile

    @cached_property
    def version(self) -> str:
        """Changes with anything that a rater is shown. Verdicts of two versions are never combined."""
        unseen = {"description": True, "optional": True, "questions": {"__all__": {"per_run"}}}
        return digest(self.content.model_dump(mode="json", exclude=unseen))[:12]  # type: ignore[arg-type]

    def questions(self, names: Sequence[str]) -> list[RubricQuestion]:
        return [question for question in self.content.questions if question.name in names]


def load_rubric(path: Path | str) -> Rubric:
    path = Path(path)
    content = read_yaml(path, RubricFile)
    try:
        select(content.items, ())
    except ValueError as error:
        raise InputError(f"{path}: items: {error}") from error
    return Rubric(rubric_name(path), path, content)


def rubric_name(path: Path) -> str:
    return re.sub(r"[^\w-]+", "_", path.stem.lower())[:60]


def find_rubrics(
    names: Sequence[str], folders: Sequence[Path], others: Sequence[Rubric] = ()
) -> list[Rubric]:
    """By path, or by name in the first folder that has it, or else among the others.

    With no names, those of the folders that are blind and not optional, or else the others.
    """
    known = {file.stem: file for folder in reversed(folders) for file in sorted(folder.glob("*.yaml"))}
    if not names:
        blind = [r for r in map(load_rubric, known.values()) if r.content.blind and not r.content.optional]
        if not blind and not others:
            raise InputError("This study has no blind rubric of its own. Give one with --rubric FILE.")
        return _distinct(blind or others)
    found = []
    for name in names:
        if (path := known.get(name, Path(name).expanduser())).is_file():
            found.append(load_rubric(path))
        elif same := [rubric for rubric in others if rubric.name == name]:
            found += same
        else:
            hint = suggest(name, [*known, *(rubric.name for rubric in others)])
            raise InputError(f"There is no rubric '{name}'. Give a file's path, or a name. {hint}")
    return _distinct(found)


def _distinct(found: Sequence[Rubric]) -> list[Rubric]:
    rubrics: dict[str, Rubric] = {}
    for rubric in found:
        if (first := rubrics.setdefault(rubric.name, rubric)).content != rubric.content:
            raise InputError(
                f"Two rubrics are named '{rubric.name}': {first.path} and {rubric.path}. "
                "Give only one with --rubric, or rename one."
            )
    return list(rubrics.values())
