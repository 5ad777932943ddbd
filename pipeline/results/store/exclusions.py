"""OUT/env/exclusions.json: the repetitions that a researcher has left out of the analysis."""

from collections.abc import Sequence

from pydantic import TypeAdapter, ValidationError

from pipeline.core.errors import InputError, explain
from pipeline.core.spec import Frozen
from pipeline.results.store.folder import Folder

EXCLUSIONS = "env/exclusions.json"


class Exclusion(Frozen):
    """One that is undone stays on the record."""

    seed: int
    item: str | None = None
    reason: str
    excluded_at: str
    undone_at: str | None = None

    @property
    def name(self) -> str:
        return f"seed {self.seed}" if self.item is None else f"item {self.item}"


def standing(exclusions: Sequence[Exclusion]) -> list[Exclusion]:
    return [exclusion for exclusion in exclusions if exclusion.undone_at is None]


def read_exclusions(folder: Folder) -> tuple[Exclusion, ...]:
    data = folder.read(EXCLUSIONS)
    try:
        return () if data is None else TypeAdapter(tuple[Exclusion, ...]).validate_json(data)
    except ValidationError as error:
        raise InputError(
            f"{folder}/{EXCLUSIONS} is damaged: {explain(error)}. Restore it, or delete it to go on without what it held."
        ) from error


def write_exclusions(folder: Folder, record: Sequence[Exclusion]) -> None:
    folder.write(EXCLUSIONS, "[" + ",\n".join(one.model_dump_json(indent=1) for one in record) + "]\n")
