"""What a researcher has changed in a folder's analysis: repetitions left out, and metrics added in Python.

Both lie apart from the manifest and the runs' files, which a sweep rewrites.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from pipeline.core.environment import Metric
from pipeline.core.errors import InputError, explain
from pipeline.core.spec import Frozen
from pipeline.results.store.folder import Folder

EXCLUSIONS, ADDED_METRICS = "env/exclusions.json", "env/added_metrics.json"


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


class AddedMetric(Frozen):
    metric: Metric
    file: str | None = Field(description="The name of the file that defines it. None for `add_metric`.")
    source: str | None = Field(description="That file's text, or else the function's if Python has it.")
    built_on: str | None = Field(description="The digest of metrics.sql, if the function read its metrics.")
    values: dict[str, float | None] = Field(description="By run ID, for each run that was complete.")


Record = TypeVar("Record", Exclusion, AddedMetric)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def read_exclusions(folder: Folder) -> tuple[Exclusion, ...]:
    return _read(folder, EXCLUSIONS, Exclusion)


def read_added_metrics(folder: Folder) -> tuple[AddedMetric, ...]:
    return _read(folder, ADDED_METRICS, AddedMetric)


def write(folder: Folder, name: str, records: Sequence[Frozen]) -> None:
    folder.write(name, "[" + ",\n".join(record.model_dump_json(indent=1) for record in records) + "]\n")


def _read(folder: Folder, name: str, kind: type[Record]) -> tuple[Record, ...]:
    data = folder.read(name)
    try:
        return () if data is None else _parsed(data, kind)
    except ValidationError as error:
        raise InputError(
            f"{folder}/{name} is damaged: {explain(error)}. Restore it, or delete it to go on without what it held."
        ) from error


@lru_cache(maxsize=16)  # Each query reads the files again.
def _parsed(data: bytes, kind: type[Record]) -> tuple[Record, ...]:
    return tuple(TypeAdapter(list[kind]).validate_json(data))  # type: ignore[valid-type]
