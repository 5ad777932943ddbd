"""The shape of a composed study, validated once."""

from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from pipeline.core.errors import InputError, explain, suggest
from pipeline.core.spec import Frozen, Injection
from pipeline.runtime.operations import Operations, no_boolean

MAX_RUNS = 1_000_000
MAX_CELLS = 10_000
MAX_SEATS = 100_000


Count = Annotated[int, BeforeValidator(no_boolean), Field(ge=1, le=MAX_RUNS)]
Seed = Annotated[int, BeforeValidator(no_boolean), Field(ge=0, lt=2**63)]


def _listed(given: object) -> object:
    if not isinstance(given, list | tuple):
        raise ValueError("list the wordings in brackets, as in ['One.','Two.']")
    return given


def _several_different(texts: tuple[str, ...]) -> tuple[str, ...]:
    texts = tuple(text.strip() for text in texts)
    if len(texts) < 2 or not all(texts):
        raise ValueError("list two wordings or more, none of them empty")
    if twice := [text for text, count in Counter(texts).items() if count > 1]:
        raise ValueError(f"'{twice[0]:.60}' is listed twice, and would count as two wordings")
    return texts


WordingList = Annotated[tuple[str, ...], BeforeValidator(_listed), AfterValidator(_several_different)]


class SharedWordings(Frozen):
    prompts: dict[str, WordingList] = {}

    @model_validator(mode="before")
    @classmethod
    def _says_of_what(cls, given: object) -> object:
        if not isinstance(given, Mapping):
            raise ValueError("list them as conditions.NAME.wordings or as wordings.prompts.NAME")
        return given


class Condition(Frozen):
    text: str = ""
    wordings: WordingList | None = None
    env: dict[str, Any] = {}
    inject: tuple[Injection, ...] = ()

    @field_validator("inject", mode="before")
    @classmethod
    def _one_or_several(cls, given: object) -> object:
        return [given] if isinstance(given, Mapping) else given or ()

    @model_validator(mode="after")
    def _text_or_wordings(self) -> Self:
        if self.text and self.wordings:
            raise ValueError("give a text or wordings, not both")
        return self


class JudgeConfig(Frozen):
    """Any other key is a setting of the judge's model."""

    model_config = ConfigDict(extra="allow")

    model: str
    rubrics: Annotated[
        tuple[str, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
    ] = ()
    run: bool = True


class StudyConfig(Operations):
    """The keys that hold for a whole grid. `Design` has those that may vary between cells."""

    description: str = ""
    out: str | None = Field(None, min_length=1)
    allow_new_endpoint: bool = False
    items: str | None = Field(None, min_length=1)
    samples: Count | None = None
    reps: Count | None = None
    seed: list[Seed] | None = Field(None, min_length=1)
    grid: dict[str, Any] = {}
    cells: list[dict[str, Any]] = []
    judge: JudgeConfig | None = None
    claims: Any = None
    stopping: Any = None
    ratios: Any = None
    published: Any = None


class MixDesign(Frozen):
    treated: Annotated[int, BeforeValidator(no_boolean), Field(ge=0)] | None = None
    seats: Annotated[int, BeforeValidator(no_boolean), Field(ge=1, le=MAX_SEATS)] | None = None
    role: str = "agent"
    text: str | None = None
    model: str | None = None


class Design(Frozen):
    env: dict[str, Any]
    clock: Literal["virtual", "wall"]
    condition: dict[Literal["text"], str] = {}
    conditions: dict[str, Condition] = {}
    prompts: dict[str, str] = {}
    wordings: SharedWordings = SharedWordings()
    model: dict[str, Any] = {}
    models: dict[str, dict[str, Any]] = {}
    roles: dict[str, dict[str, Any]] = {}
    mix: MixDesign = MixDesign()


M = TypeVar("M", bound=BaseModel)


def validate(kind: type[M], values: Mapping[str, Any], prefix: str = "", context: object = None) -> M:
    """Pydantic's validation, with the nearest valid choice for a misspelt key or value."""
    try:
        return kind.model_validate(values, context=context)
    except ValidationError as error:
        problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        first = problems[0]
        key = ".".join(str(part) for part in (prefix, *first["loc"]) if part != "")
        if first["type"] == "extra_forbidden":
            known = _fields_at(kind, first["loc"][:-1])
            raise InputError(f"Unknown key '{key}'. {suggest(str(first['loc'][-1]), known)}") from None
        if first["type"] == "literal_error":
            choices = first["ctx"]["expected"].replace("'", "").replace(" or ", ", ").split(", ")
            raise InputError(
                f"{key} cannot be '{first['input']}'. {suggest(str(first['input']), choices)}"
            ) from None
        given = first["input"]
        shown = f" (got {given!r:.80})" if len(problems) == 1 and isinstance(given, int | float | str) else ""
        raise InputError(f"Invalid value for {explain(error, prefix)}{shown}") from None


def _fields_at(kind: type[BaseModel], path: tuple[int | str, ...]) -> list[str]:
    for part in path:
        if field := kind.model_fields.get(str(part)):
            options = (field.annotation, *get_args(field.annotation))
            kind = next((o for o in options if isinstance(o, type) and issubclass(o, BaseModel)), kind)
    return list(kind.model_fields)
