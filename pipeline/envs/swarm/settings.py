"""The `env.*` keys of the swarm."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from pipeline.core import InputError
from pipeline.envs.swarm.genes import LibraryFile, read_library
from pipeline.envs.swarm.project import Project
from pipeline.envs.swarm.questions import QuestionSettings
from pipeline.envs.swarm.questions.settings import Tolerance


class SwarmSettings(QuestionSettings):
    # The allowance is what bounds a run. One agent may do all of its work.
    turn_limit: int = Field(100_000, ge=1, le=100_000, description="Turns per agent.")
    token_limit: int = Field(10_000_000_000, ge=1, description="Input plus output tokens per agent.")

    arm: Literal["single", "checked", "subagents", "unverified", "swarm", "alone"] = Field(
        "swarm", description="Set by the condition."
    )
    routes: Annotated[int, Field(ge=1, le=100)] | Literal["auto"] = Field(
        1, description="Attempts at each question before any check. auto: one for every three members."
    )
    reports: Literal["json", "text"] = Field(
        "json", description="Whether a coordinator gets its subagents' recorded answers, or only their prose."
    )
    separate_roles: bool = Field(False, description="Whether `coordinator` and `verifier` are roles.")
    solo: bool = Field(False, description="Whether a member may deliver an easy answer with no check.")
    project: Project | None = Field(None, description="Set by the solver: files, and the user's check.")
    tolerance: Tolerance = None
    members: int = Field(8, ge=1, le=1_000, description="The most members, or subagents, alive at once.")
    allowance: int = Field(100_000, ge=1, description="Tokens per question, pooled over a batch.")
    batches: int = Field(1, ge=1, le=100, description="Batches of new questions, one after another.")
    first_batch: int = Field(0, ge=0, le=1_000, description="Batches to skip, to get unseen questions.")
    sandbox: bool = Field(False, description="Whether every agent of every arm may run Python.")

    experience: Literal["none", "frozen", "learn"] = Field(
        "learn", description="Whether members have no genes, only read them, or also change them."
    )
    library: LibraryFile | None = Field(None, description="A file of genes that every run starts from.")

    attempts: int = Field(3, ge=1, le=20, description="Checks after which a task stops unverified.")
    patience: int = Field(5, ge=1, le=50, description="Fruitless claims or offers after which a task stops.")
    stall_turns: int = Field(20, ge=1, le=10_000, description="Turns per member with no new evidence.")
    claim_seconds: float = Field(600, ge=1, le=1e6, description="How long a claim lasts.")
    tenure_seconds: float = Field(300, ge=1, le=1e6, description="How long a leader's term lasts.")
    team_size: int = Field(6, ge=2, le=50, description="The most members of one team.")
    context_tokens: int = Field(60_000, ge=1_000, description="An agent's context restarts at this size.")
    message_characters: int = Field(600, ge=20, le=20_000, description="The longest message.")

    @property
    def route_count(self) -> int:
        if self.arm == "unverified" and not self.project:
            return 1  # Several routes would be a vote.
        return min(math.ceil(self.members / 3), 100) if self.routes == "auto" else self.routes

    @model_validator(mode="after")
    def _arm_allows(self) -> Self:
        if self.arm == "alone" and (self.members, self.route_count) != (1, 1):
            raise ValueError("The baseline is one agent. Set env.members=1, and leave out env.routes.")
        if self.project and not (self.sandbox and self.arm in ("swarm", "unverified", "alone")):
            raise ValueError("Files and a check need env.sandbox=true, and are for `matchrep solve`.")
        return self

    @field_validator("project", mode="before")
    @classmethod
    def _load_project(cls, value: Any) -> Any:
        if isinstance(value, str) and Path(value).is_file():
            return Project.model_validate_json(Path(value).read_bytes())
        return value

    def batches_needed(self) -> int:
        return self.first_batch + self.batches

    @field_validator("library", mode="before")
    @classmethod
    def _load_library(cls, value: Any, info: ValidationInfo) -> Any:
        if not isinstance(value, str | Path):
            return value
        name = Path(value).expanduser()
        folders = (info.context or {}).get("search_path") or [Path()]
        places = [Path(folder, name) for folder in folders]
        try:
            return LibraryFile(genes=read_library(next(filter(Path.is_file, places), name)).genes)
        except InputError as error:
            raise ValueError(str(error)) from None
