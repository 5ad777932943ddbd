"""The settings that choose a study's questions, and the sample that a seed draws."""

import itertools
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, ValidationInfo, model_validator

from pipeline.core import Draws, Excerpt, InputError, Settings, added
from pipeline.envs.swarm.questions.generator import CATEGORIES, Category, generate
from pipeline.questions import Question
from pipeline.questions.reading import Layout, read_question_file

MAX_GENERATED = 100_000
Tolerance = Annotated[
    Annotated[float, Field(ge=0, le=0.1)] | None,
    Field(description="The relative error allowed in a decimal. With none, it must round to the key."),
]


class QuestionSettings(Settings, Layout):
    keyed: ClassVar[bool] = True
    """Whether a file's answers are read. Every question must then have one."""
    generated_only: ClassVar[tuple[str, ...]] = ("difficulty",)

    questions: int = Field(50, ge=1, le=10_000, description="Per batch. The default shrinks to fit `source`.")
    source: Annotated[tuple[Question, ...], Field(min_length=1)] | Excerpt[Question] | None = Field(
        None,
        description="A file of questions. Without it they are generated.",
    )
    categories: tuple[Category, ...] = Field(CATEGORIES, min_length=1, description="Of generated questions.")
    difficulty: int = added(1, ge=1, le=5, description="Of generated questions: 1, 3, 8, 20 or 50 steps.")
    tolerance: Tolerance = 0.01

    def batches_needed(self) -> int:
        """How many batches a run samples. Override it, so that too short a file is refused at once."""
        return 1

    def rows_drawn(self, draws: Draws) -> dict[str, list[int]]:
        """What `Environment.rows_drawn` returns, for an environment that reads `source` only through `sample`."""
        if self.source is None:
            return {}
        return {"source": _order(len(self.source), draws)[: self.questions * self.batches_needed()].tolist()}

    @model_validator(mode="before")
    @classmethod
    def _load_source(cls, values: Any, info: ValidationInfo) -> Any:
        if not isinstance(values, dict):
            return values
        if isinstance(values.get("categories"), str):
            values = {**values, "categories": [values["categories"]]}
        if not isinstance(values.get("source"), str | Path):
            return values
        name = Path(values["source"]).expanduser()
        context = info.context or {}
        folders = context.get("search_path") or [Path()]
        path = next((Path(folder, name) for folder in folders if Path(folder, name).is_file()), None)
        if path is None:
            raise ValueError(
                f"There is no file '{name}' for env.source. Give its path from the current folder."
            )
        layout = Layout.model_validate({key: values[key] for key in Layout.model_fields if key in values})
        # Each of a grid's cells is validated apart, and the file is read for the first.
        files = context.get("files", {})
        if (path, layout) not in files:
            try:
                files[path, layout] = read_question_file(path, layout, keyed=cls.keyed)
            except InputError as error:
                raise ValueError(str(error)) from None
        context.get("notes", {}).update(dict.fromkeys(files[path, layout].notes))
        for key in cls.generated_only:
            if values.get(key, cls.model_fields[key].default) != cls.model_fields[key].default:
                context.get("notes", {})[f"env.{key} is for generated questions, so it is not used."] = None
        values = {key: value for key, value in values.items() if key not in cls.generated_only}
        source = files[path, layout].questions
        fitting = min(cls.model_fields["questions"].default, len(source))
        return {"questions": fitting, **values, "source": source}

    @model_validator(mode="after")
    def _enough_questions(self) -> Self:
        if shortage := _shortage(self, self.batches_needed()):
            raise ValueError(shortage)
        return self


def _shortage(settings: QuestionSettings, batches: int) -> str | None:
    supply = len(settings.source) if settings.source else MAX_GENERATED
    if settings.questions * batches <= supply:
        return None
    needs = f"{batches} separate batches of {settings.questions}" if batches > 1 else settings.questions
    fix = f"Set env.questions={supply // batches} or fewer" if supply >= batches else "Use a longer file"
    origin = "env.source" if settings.source else "The generator"
    return f"{origin} has {supply} questions, and a run needs {needs}. {fix}."


def sample(settings: QuestionSettings, draws: Draws, batch: int = 0) -> tuple[Question, ...]:
    """A seed's questions. No two of its batches share a question or an ID."""
    if shortage := _shortage(settings, batch + 1):
        raise InputError(shortage)
    start, stop = batch * settings.questions, (batch + 1) * settings.questions
    if settings.source is None:
        return tuple(
            itertools.islice(generate(draws, settings.categories, settings.difficulty, start), stop - start)
        )
    return tuple(settings.source[index] for index in _order(len(settings.source), draws)[start:stop].tolist())


def _order(count: int, draws: Draws) -> NDArray[np.int64]:
    return draws.rng("question order").permutation(count)
