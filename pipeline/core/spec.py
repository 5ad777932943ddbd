"""What to run: models, cells and runs, fully resolved and free of secrets."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator

from pipeline.core.draws import Draws
from pipeline.core.encoding import digest
from pipeline.core.errors import RunFailed
from pipeline.core.items import Item
from pipeline.core.records import Effect

SCRIPTED_PREFIX = "scripted-"
HUMAN = "human"
TREATED = "treated seats"
"""Stands among the roles of a cell's models, for the model that `mix.model` names."""
TIMEOUT_S, FLEX_TIMEOUT_S = 600, 900
STALL_S = 120.0
"""How long a run's own code may take over one step, unless the study says otherwise."""


class Frozen(BaseModel):
    """An immutable record that refuses unknown keys, NaN and infinity."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def added(default: Any, **constraints: Any) -> Any:
    """A `Field` that came after results were stored. At its default it is left out of manifests and run IDs.

    So the default must be the behaviour from before the field existed.
    """
    return Field(default, exclude_if=lambda value: value == default, **constraints)


def _hashed(record: BaseModel, released: frozenset[str], left_out: frozenset[str]) -> dict[str, Any]:
    """The fields of the first release always count. A later one counts only away from its default."""
    always = record.model_dump(mode="json", include=set(released))
    return always | record.model_dump(mode="json", exclude={*released, *left_out}, exclude_defaults=True)


class Rates(Frozen):
    """USD per million tokens. A cache rate that is not given equals `input`."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached_input: float | None = Field(None, ge=0)
    cache_write: float | None = Field(None, ge=0)
    reasoning: float | None = Field(None, ge=0, description="Defaults to `output`.")


class Tier(Rates):
    """The rates for a whole call whose input is longer than `above` tokens."""

    above: int = Field(gt=0)


class Price(Rates):
    tiers: tuple[Tier, ...] = ()


class ModelSpec(Frozen):
    """One model as a role uses it. `name` is its level in the results; `id` is what LiteLLM calls."""

    name: str
    id: str
    max_tokens: int = Field(16_384, ge=1, le=2_000_000)
    temperature: float | None = Field(None, ge=0, le=2)
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    reasoning_summary: bool = added(False, description="Asks for a summary where the reasoning is hidden.")
    tools: Literal["native", "json"] = "native"
    options: dict[str, Any] = Field(default_factory=dict, description="More arguments for the model.")

    api_base: str | None = None
    api: Literal["chat", "responses"] | None = added(None, description="Which of OpenAI's APIs to use.")
    tier: Literal["standard", "flex", "batch"] = added("standard", description="How its calls are bought.")
    api_key_env: str | None = Field(None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    price: Price | None = None
    rpm: float | None = Field(None, gt=0)
    tpm: float | None = Field(None, gt=0)
    timeout: float = Field(TIMEOUT_S, gt=0, description="Seconds to wait for one reply.")
    retries: int = Field(8, ge=0, le=100)

    @field_validator("options")
    @classmethod
    def _storable(cls, options: dict[str, Any]) -> dict[str, Any]:
        json.dumps(options, allow_nan=False, default=str)
        return options

    def identity(self) -> dict[str, Any]:
        return _hashed(self, _MODEL_IDENTITY, MODEL_LOGISTICS)

    @property
    def answerer(self) -> str:
        """The same for all presets of one model, with the same settings and at the same endpoint."""
        return digest(self.identity() | {"name": ""}, self.api_base)

    @property
    def patience(self) -> float:
        """The seconds that a reply may take. OpenAI's flex tier needs more than the default."""
        return FLEX_TIMEOUT_S if self.tier == "flex" and self.timeout == TIMEOUT_S else self.timeout

    @property
    def scripted(self) -> bool:
        return self.id.startswith(SCRIPTED_PREFIX)

    @property
    def is_llm(self) -> bool:
        return not self.scripted and self.id != HUMAN

    @property
    def paid(self) -> bool:
        if self.price is None:
            return False
        return any(
            any(r.model_dump(exclude={"tiers", "above"}).values()) for r in (self.price, *self.price.tiers)
        )


# How a model is reached and paid for. These may change without changing what a run is.
MODEL_LOGISTICS = frozenset(
    {"api", "api_base", "api_key_env", "price", "tier", "rpm", "tpm", "timeout", "retries"}
)

# Stored run IDs were hashed from these. Never add to them.
_MODEL_IDENTITY = frozenset(
    {"name", "id", "max_tokens", "temperature", "reasoning_effort", "tools", "options"}
)
_CELL_IDENTITY = frozenset(
    {"env", "version", "settings", "prompts", "condition", "condition_text", "model", "clock"}
)


TEXTS = ("condition_text", "prompts", "inject", "wordings")
"""The fields of a cell that can act only through what a model reads."""


class Injection(Frozen):
    """A message that each agent, or each of one role, sees with its turn of that number."""

    turn: int = Field(ge=0, strict=True)
    text: str = Field(pattern=r"\S")
    role: str | None = None


class Wording(Frozen):
    """One way to word a cell: what takes the place of its condition's text, and of some of its prompts."""

    text: str | None = None
    prompts: dict[str, str] = {}


def wording_at(seed: int, wordings: int) -> int:
    """Which of a study's wordings a repetition uses, from 0."""
    return seed % wordings


class Mix(Frozen):
    """Of the first `seats` agents of a role, `treated` get the text, and the cell's model for TREATED if it has one."""

    role: str
    seats: int
    treated: int
    text: str


class Fork(Frozen):
    """Every run goes on from one earlier run's world, and its history up to the event `at`."""

    seed: int
    sample: int
    at: int
    history: str = Field(description="The hash of the stored list of its replies and other effects.")
    edits: dict[int, str] = Field(description="By event, the text that an agent is given instead.")


class Cell(Frozen):
    """Everything that determines a run, except its seed."""

    env: str
    target: str = Field(description="The environment's class, as `module:Class`. Imported runs have none.")
    version: int
    settings: dict[str, Any]
    prompts: dict[str, str]
    condition: str
    condition_text: str
    model: str
    models: dict[str, ModelSpec] = Field(description="By role.")
    clock: Literal["virtual", "wall"] = "virtual"
    items: str | None = added(None, description="The hash of the items, if each seed is one of them.")
    inject: tuple[Injection, ...] = added(())
    mix: Mix | None = added(None)
    fork: Fork | None = added(None)
    wordings: tuple[Wording, ...] = added((), description="The seeds use them in turn.")
    known_as: dict[str, str] = added(
        {},
        description="For a cell that is stored under another ID than its own, such as one whose settings an export "
        "has scrubbed: its own ID with that one. A changed copy of the cell has an ID of its own again.",
    )

    def identity(self) -> dict[str, Any]:
        models = {role: model.identity() for role, model in self.models.items()}
        return _hashed(self, _CELL_IDENTITY, frozenset({"target", "models", "known_as"})) | {"models": models}

    def model_of(self, role: str, treated: bool) -> ModelSpec:
        """Where `team` is not declared, a role with no model of its own has that of the role `agent`."""
        if treated and TREATED in self.models:
            return self.models[TREATED]
        if model := self.models.get(role) or self.models.get("agent"):
            return model
        raise RunFailed(
            f"The role '{role}' has no model. Give roles.{role}.model=… or model=…, with another out=."
        )

    @property
    def paid(self) -> bool:
        return any(model.paid for model in self.models.values())

    @property
    def is_shipped(self) -> bool:
        """Whether its code is all matchrep's own. The settings of a bridge's game can name other code."""
        return self.target.startswith("pipeline.envs.")

    @property
    def worded_prompts(self) -> dict[str, list[str]]:
        """The wordings of each prompt that has several."""
        names = self.wordings[0].prompts if self.wordings else ()
        return {name: [wording.prompts[name] for wording in self.wordings] for name in names}

    def worded(self, seed: int) -> Self:
        """The cell with the texts of that seed's wording, and no others. It is for reading, and has another ID."""
        if not self.wordings:
            return self
        wording = self.wordings[wording_at(seed, len(self.wordings))]
        text = self.condition_text if wording.text is None else wording.text
        return self.model_copy(
            update={"condition_text": text, "prompts": self.prompts | wording.prompts, "wordings": ()}
        )

    def injected(self, role: str, turn: int) -> list[str]:
        return [one.text for one in self.inject if one.turn == turn and one.role in (None, role)]

    @cached_property
    def id(self) -> str:
        own = digest(self.identity())
        return self.known_as.get(own, own)

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        copy.__dict__.pop("id", None)  # Pydantic copies a cached property along with the fields.
        return copy


@dataclass(frozen=True)
class RunSpec:
    """The cell, seed and sample name a run. The rest are its rows of the data that the folder stores."""

    cell: Cell
    seed: int
    sample: int = 0
    item: Item | None = field(default=None, compare=False)
    drawn: Mapping[str, Mapping[int, Any]] = field(default_factory=dict, compare=False)
    inherited: Mapping[str, Effect] = field(default_factory=dict, compare=False)

    @cached_property
    def run_id(self) -> str:
        return run_id(self.cell.id, self.seed, self.sample)

    @property
    def label(self) -> str:
        item = f" item={self.item.name} sample={self.sample}" if self.item else ""
        return f"Run {self.run_id} (condition={self.cell.condition} model={self.cell.model} seed={self.seed}{item})"

    @property
    def draws(self) -> Draws:
        world = self.cell.fork or self
        return Draws(world.seed, sample=world.sample)

    @property
    def settings(self) -> dict[str, Any]:
        settings = self.cell.settings
        return settings | {name: settings[name] | {"drawn": rows} for name, rows in self.drawn.items()}


def run_id(cell_id: str, seed: int, sample: int = 0) -> str:
    """`digest(cell_id, seed)`, spelt out since a folder may plan a million runs. Later samples add their number."""
    text = f'["{cell_id}",{seed},{sample}]' if sample else f'["{cell_id}",{seed}]'
    return hashlib.sha256(text.encode()).hexdigest()[:20]
