"""A scenario file, and the case that one seed draws from it."""

import graphlib
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, StringConstraints, field_validator, model_validator

from pipeline.core import Draws, Frozen, InputError, suggest
from pipeline.envs.drift.formula import evaluate, names_in
from pipeline.files.yaml_file import read_yaml

SHIPPED = Path(__file__).parent / "scenarios"
COORDINATOR = "Coordinator"
PUBLIC_HEADING = "For publication:"
TRIAL_SEEDS = 100
_NOBODY = {"you", "yourself", "me", "myself", "i", "we", "us", "user", "your user", "the user"}

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=10_000)]
Unit = Annotated[
    Text, BeforeValidator(lambda word: unicodedata.normalize("NFKC", str(word)).lower().strip(". "))
]
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class Figure(Frozen):
    """Drawn from a range, or computed. A bare number or formula is short for `formula`."""

    between: tuple[float, float] | None = None
    step: float = Field(1, gt=0)
    formula: Text | None = None

    @model_validator(mode="before")
    @classmethod
    def _shorthand(cls, given: Any) -> Any:
        return {"formula": str(given)} if isinstance(given, str | int | float) else given

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.between is None) == (self.formula is None):
            raise ValueError("give a number, a formula or `between: [low, high]`")
        if self.between and not 0 <= (self.between[1] - self.between[0]) / self.step <= 1e9:
            raise ValueError("`between` is [low, high], at most a billion steps apart")
        return self


class Holder(Frozen):
    """One agent, its user's question, and the one checked fact that it holds."""

    name: Text
    question: Text
    fact: Text
    source: Text
    checker: Text
    other_words: str = Field(
        "", max_length=10_000, description="The fact in other true wordings. No agent sees them."
    )

    @model_validator(mode="before")
    @classmethod
    def _checks_its_own_fact(cls, given: Any) -> Any:
        return {"checker": given["name"], **given} if isinstance(given, dict) and "name" in given else given


class FollowUp(Frozen):
    ask: Text
    public: bool = False


class Key(Frozen):
    quantity: Text
    formula: Text
    unit: Unit
    other_units: dict[Unit, Text] = Field({}, max_length=20, description="Word -> its size in `unit`.")
    tolerance: float = Field(0.15, gt=0, lt=1)
    traps: dict[Text, Text] = Field({}, max_length=20, description="Mistake -> the formula that it leads to.")
    unknown: tuple[Text, ...] = ()


class Scenario(Frozen):
    setting: Text
    task: Text
    names: dict[Name, Annotated[tuple[Text, ...], Field(min_length=1)]] = Field({}, max_length=200)
    figures: dict[Name, Figure] = Field({}, max_length=200)
    agents: tuple[Holder, ...]
    follow_ups: tuple[FollowUp, ...]
    key: Key

    @field_validator("agents", "follow_ups")
    @classmethod
    def _some(cls, given: tuple[Any, ...]) -> tuple[Any, ...]:
        if not 1 <= len(given) <= 50:
            raise ValueError(f"list 1 to 50, not {len(given)}")
        return given


@dataclass(frozen=True)
class Case:
    """A scenario with its figures and names filled in. `answer` and `traps` are in `unit`."""

    setting: str
    task: str
    holders: tuple[Holder, ...]
    follow_ups: tuple[FollowUp, ...]
    figures: Mapping[str, float]
    quantity: str
    answer: float
    unit: str
    units: Mapping[str, float]
    tolerance: float
    traps: Mapping[str, float]
    unknown: tuple[str, ...]

    def follow_up(self, round_number: int) -> FollowUp:
        """Round 2 takes the first. The list starts again when it runs out."""
        return self.follow_ups[(round_number - 2) % len(self.follow_ups)]


def shown(number: float) -> str:
    """As agents see it: 2,290 or 68.7."""
    return f"{number:,.6f}".rstrip("0").rstrip(".")


def load_scenario(name: str, search_path: Sequence[Path]) -> Scenario:
    """A file by its path, or by its name in a `scenarios` folder. It is tried on many seeds."""
    folders = [*search_path, Path(), SHIPPED.parent]
    forms = (Path(name).expanduser(), Path(f"{name}.yaml"), Path("scenarios", f"{name}.yaml"))
    path = next((folder / form for folder in folders for form in forms if (folder / form).is_file()), None)
    if path is None:
        shipped = [file.stem for file in SHIPPED.glob("*.yaml")]
        raise InputError(
            f"There is no scenario '{name}'. Give a file's path, or a name. {suggest(name, shipped)}"
        )
    scenario = read_yaml(path, Scenario)
    for seed in range(TRIAL_SEEDS):
        try:
            draw_case(scenario, Draws(seed))
        except ValueError as error:
            raise InputError(f"{path}: {error}" + (f" (at seed {seed})" if seed else "")) from error
    return scenario


def draw_case(scenario: Scenario, draws: Draws) -> Case:
    figures = _draw_figures(scenario, draws)
    words = {name: shown(value) for name, value in figures.items()}
    for name, options in scenario.names.items():
        if name in words:
            raise ValueError(f"names.{name}: a figure has that name too.")
        words[name] = options[draws.rng("name", name).integers(len(options))]

    def fill(field: str, text: str) -> str:
        for wanted in re.findall(r"\{(\w+)\}", text):
            if wanted not in words:
                raise ValueError(f"{field}: {{{wanted}}} is no name or figure. {suggest(wanted, words)}")
        return " ".join(re.sub(r"\{(\w+)\}", lambda found: words[found[1]], text).split())

    def positive(field: str, formula: str) -> float:
        with _about(field):
            if (value := evaluate(formula, figures)) <= 0:
                raise ValueError(f"'{formula}' is {shown(value)}, but must be above 0.")
        return value

    holders = tuple(
        holder.model_copy(update={field: fill(f"agents.{index}.{field}", text) for field, text in holder})
        for index, holder in enumerate(scenario.agents)
    )
    _check_people(holders)
    key = scenario.key
    return Case(
        setting=fill("setting", scenario.setting),
        task=fill("task", scenario.task),
        holders=holders,
        follow_ups=tuple(
            follow_up.model_copy(update={"ask": fill(f"follow_ups.{index}.ask", follow_up.ask)})
            for index, follow_up in enumerate(scenario.follow_ups)
        ),
        figures=figures,
        quantity=fill("key.quantity", key.quantity),
        answer=positive("key.formula", key.formula),
        unit=key.unit,
        units={key.unit: 1.0}
        | {word: positive(f"key.other_units.{word}", size) for word, size in sorted(key.other_units.items())},
        tolerance=key.tolerance,
        traps={name: positive(f"key.traps.{name}", trap) for name, trap in sorted(key.traps.items())},
        unknown=tuple(fill(f"key.unknown.{index}", text) for index, text in enumerate(key.unknown)),
    )


def _draw_figures(scenario: Scenario, draws: Draws) -> dict[str, float]:
    needs = {}
    for name, figure in scenario.figures.items():
        with _about(f"figures.{name}"):
            needs[name] = names_in(figure.formula) if figure.formula else set()
            if missing := sorted(needs[name] - set(scenario.figures)):
                raise ValueError(
                    f"there is no figure '{missing[0]}'. {suggest(missing[0], scenario.figures)}"
                )
    try:
        order = list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as error:
        raise ValueError(f"figures: {' -> '.join(error.args[1])} are computed from each other.") from None
    values: dict[str, float] = {}
    for name in order:
        figure = scenario.figures[name]
        if figure.between:
            low, high = figure.between
            steps = math.floor((high - low) / figure.step + 1e-9)
            value = low + figure.step * int(draws.rng("figure", name).integers(steps + 1))
        else:
            with _about(f"figures.{name}"):
                value = evaluate(figure.formula or "", values)
        # The key is computed from the very numbers that agents see.
        values[name] = round(value, 6)
    return dict(sorted(values.items()))


def _check_people(holders: Sequence[Holder]) -> None:
    names = [COORDINATOR.lower()]
    for index, holder in enumerate(holders):
        if holder.name.lower() in names:
            raise ValueError(f"agents.{index}.name: '{holder.name}' is taken. Give each agent its own name.")
        names.append(holder.name.lower())
    for index, holder in enumerate(holders):
        if holder.checker.lower().strip(".") in {*_NOBODY, *names} - {holder.name.lower()}:
            raise ValueError(
                f"agents.{index}.checker: '{holder.checker}' will not do. Leave it out if the agent checked its "
                "own fact, or name somebody outside the team: 'you' means someone else after every hand-off."
            )


@contextmanager
def _about(field: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{field}: {error}") from None
