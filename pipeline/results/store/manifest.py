"""OUT/manifest.json: what a results folder holds, and all that is needed to continue it."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from pydantic import Field

from pipeline.core.environment import Metric
from pipeline.core.spec import Cell, Frozen, ModelSpec, RunSpec, added, wording_at
from pipeline.results.store.forks import EDITED, Change, Search

FORMAT_VERSION = 3
UNNAMED = "unnamed-model"
"""Stands for the model of imported transcripts that name none."""
WITHHELD = ".withheld.invalid"
"""Ends the host that stands in an export for a private one."""

Level = bool | int | float | str | None
Command = Literal["run", "resume", "try", "fork", "why", "import"]


class Factor(Frozen):
    """`levels` are in first-seen order; in a contrast the earlier level is the baseline."""

    key: str
    column: str
    type: Literal["text", "integer", "real", "boolean"]
    levels: tuple[Level, ...]

    @property
    def varies(self) -> bool:
        return len(self.levels) > 1


ITEM_COLUMNS = (
    Factor(key="item", column="item", type="text", levels=()),
    Factor(key="sample", column="sample", type="integer", levels=()),
)
WORDING_COLUMN = Factor(key="wording", column="wording", type="integer", levels=())


class StoredItems(Frozen):
    """A study's items. A seed is a place in their fixed shuffle."""

    file: str = Field(description="Its name, without the folder.")
    hash: str
    count: int
    samples: int = Field(description="The runs of each item in each cell.")


class PlannedCell(Frozen):
    """A cell, its level of every factor (by key), and the seeds at which it is to run."""

    levels: dict[str, Level]
    seeds: tuple[int, ...]
    cell: Cell
    drawn: dict[str, int] = added(
        {}, description="For each long list in a setting, the rows that one run reads."
    )
    repeats: tuple[int, ...] = added(
        (), description="Each seed's samples, where imported ones differ in number."
    )
    changed: tuple[Change, ...] = added((), description="In a fork.")

    def samples_by_seed(self, usual: int) -> Iterator[tuple[int, int]]:
        return zip(self.seeds, self.repeats or itertools.repeat(usual), strict=False)

    @property
    def changes(self) -> tuple[Change, ...]:
        """In format 2 only the cell itself shows them."""
        if self.changed or not (fork := self.cell.fork):
            return self.changed
        seqs = {*fork.edits, *([fork.at] if self.cell.condition == EDITED else [])}
        return tuple(Change(seq=seq, after=fork.edits.get(seq)) for seq in sorted(seqs))


def models_of(cells: Iterable[PlannedCell]) -> list[ModelSpec]:
    """The language models of these cells, once for each name and endpoint."""
    models = (model for planned in cells for model in planned.cell.models.values() if model.is_llm)
    return list({(model.name, model.id, model.api_base): model for model in models}.values())


class HistoryEntry(Frozen):
    """One command that made or changed the folder."""

    time: str
    command: Command
    overrides: tuple[str, ...]
    config_dir: str | None
    packages: dict[str, str]
    code_dir: str | None = added(None, description="Where the file or class that was run is imported from.")


class StudyJudge(Frozen):
    """It scores the study once the runs are complete. With no `rubrics`, by the environment's own."""

    model: ModelSpec
    rubrics: tuple[str, ...] = ()


class Manifest(Frozen):
    format_version: int = FORMAT_VERSION
    id: str = Field(description="Ties the folder to its journal.")
    study: str
    description: str = ""
    env: str
    factors: tuple[Factor, ...] = Field(description="condition, model, then any others.")
    cells: tuple[PlannedCell, ...]
    seeds: tuple[int, ...] = Field(description="In the order in which they are run.")
    planned_reps: int = Field(description="The repetitions planned before any result existed.")
    metrics: tuple[Metric, ...]
    analysis: dict[str, Any] = Field(description="The study's claims, stopping, ratios and published keys.")
    exploratory: tuple[str, ...] = Field((), description="Why the verdicts are exploratory, if they are.")
    config: dict[str, Any] = Field(description="budget, cluster and journal, as last resolved.")
    history: tuple[HistoryEntry, ...]
    items: StoredItems | None = added(None)
    other_models: tuple[ModelSpec, ...] = added(
        (), description="Judges, and models that no cell has any more. Their prices still hold."
    )
    judge: StudyJudge | None = added(None)
    wordings: int = added(0, description="The length of its lists of wordings, if it has any.")
    exported: bool = added(False, description="It was made to be published, and has no journal.")
    search: Search | None = added(None)
    imported: tuple[str, ...] = added(
        (), description="The names of the files that its transcripts were read from."
    )

    @property
    def independent(self) -> bool:
        """Whether its runs are unmatched, and each has a seed of its own."""
        return bool(self.imported) and self.items is None

    @property
    def is_open(self) -> bool:
        """Whether it will plan more runs once these have ended."""
        return self.search is not None and self.search.ending is None

    @property
    def samples(self) -> int:
        return self.items.samples if self.items else 1

    @property
    def planned_runs(self) -> int:
        return sum(sum(planned.repeats) or len(planned.seeds) * self.samples for planned in self.cells)

    def specs(self) -> Iterator[RunSpec]:
        """Every planned run, cell by cell."""
        for planned in self.cells:
            for seed, samples in planned.samples_by_seed(self.samples):
                yield from (RunSpec(planned.cell, seed, sample) for sample in range(samples))

    @property
    def columns(self) -> tuple[Factor, ...]:
        """What each stored row carries beside its run ID and seed."""
        return (
            *self.factors,
            *(ITEM_COLUMNS if self.items else ()),
            *([WORDING_COLUMN] if self.wordings else ()),
        )

    @property
    def unit(self) -> str:
        """What a repetition is called."""
        return "item" if self.items else "run" if self.independent else "repetition"

    @property
    def interval_unit(self) -> str:
        """What intervals are taken over, and `n` counts."""
        return "wording" if self.wordings else self.unit

    @property
    def planned_units(self) -> int:
        return len({wording_at(s, self.wordings) for s in self.seeds}) if self.wordings else len(self.seeds)

    @property
    def config_dir(self) -> str | None:
        """Where the user's own conf and code were last found."""
        return next((command.config_dir for command in reversed(self.history) if command.config_dir), None)

    @property
    def code_dir(self) -> str | None:
        return next((command.code_dir for command in reversed(self.history) if command.code_dir), None)

    @property
    def priced_models(self) -> list[ModelSpec]:
        return [*models_of(self.cells), *self.other_models, *([self.judge.model] if self.judge else [])]

    def remembering(self, models: Iterable[ModelSpec]) -> "Manifest":
        """With these among its other models."""
        kept = {(model.name, model.id, model.api_base): model for model in (*self.other_models, *models)}
        return self.model_copy(update={"other_models": tuple(kept.values())})

    @property
    def scripted(self) -> bool:
        return any(model.scripted for planned in self.cells for model in planned.cell.models.values())
