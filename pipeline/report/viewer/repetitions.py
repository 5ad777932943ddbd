"""A metric repetition by repetition: for two cells as pairs, and for all cells as a table of items."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from pipeline.report.viewer.catalog import FolderState, Run
from pipeline.report.wording.cells import NamedCell, item_preview
from pipeline.results.store.folder import Folder
from pipeline.results.store.inputs import Inputs

GAPS = {"failed": "lost", "running": "in flight", "paused": "paused", "stopped": "stopped"}


@dataclass(frozen=True)
class Samples:
    """A cell's runs at one seed, and the mean of their values as the views take it."""

    runs: list[Run] = field(default_factory=list)
    value: float | None = None
    pending: bool = False


@dataclass(frozen=True)
class Repetition:
    """One seed in some cells. `spread` is the largest value minus the smallest, if the repetition counts."""

    seed: int
    cells: Sequence[Samples]
    excluded: bool

    @property
    def spread(self) -> float | None:
        values = [cell.value for cell in self.cells if cell.value is not None]
        return max(values) - min(values) if len(values) == len(self.cells) and not self.excluded else None

    @property
    def diff(self) -> float | None:
        first, last = self.cells[0].value, self.cells[-1].value
        if first is None or last is None or self.excluded:
            return None
        # Means of samples that are equal can differ in their last bit.
        return 0.0 if math.isclose(first, last, rel_tol=1e-12) else last - first


def repetitions(state: FolderState, cells: Sequence[NamedCell], metric: str) -> list[Repetition]:
    """The largest differences first, and those that lack a value last."""
    runs = defaultdict[tuple[str, int], list[Run]](list)
    for run in state.runs.values():
        runs[run.cell.id, run.seed].append(run)
    seeds = (
        {seed for _, seed in runs} if state.manifest.items else {s for c in cells for s in c.planned.seeds}
    )
    planned = {cell.id: dict(cell.planned.samples_by_seed(state.manifest.samples)) for cell in cells}
    found = [
        Repetition(
            seed,
            [_samples(runs[cell.id, seed], metric, planned[cell.id].get(seed, 0)) for cell in cells],
            seed in state.excluded,
        )
        for seed in sorted(seeds)
    ]
    return sorted(found, key=lambda one: math.inf if one.spread is None else -one.spread)


def gaps_in(found: Iterable[Repetition], samples: int) -> Counter[str]:
    """Counts the repetitions that lack a value, by the reason."""

    def reason(one: Repetition) -> str:
        if one.excluded:
            return "excluded"
        statuses = {run.status for cell in one.cells for run in cell.runs}
        if worst := next((status for status in GAPS if status in statuses), None):
            return GAPS[worst]
        return "not run" if any(len(cell.runs) < samples for cell in one.cells) else "undefined"

    return Counter(reason(one) for one in found if one.spread is None)


def _samples(runs: list[Run], metric: str, planned: int) -> Samples:
    values = [value for run in runs if (value := run.metrics.get(metric)) is not None and abs(value) < 1e70]
    whole = len(runs) >= planned and all(run.status == "complete" for run in runs)
    return Samples(runs, fmean(values) if values and whole else None, len(runs) < planned)


class ItemIndex:
    """A study's items by seed."""

    def __init__(self, folder: Folder, hashed: str) -> None:
        table = Inputs(folder).items(hashed)
        self.names: list[str] = table["item"].to_pylist()
        self.categories: list[str | None] = table["category"].to_pylist()
        self._data = table["data"]

    def row(self, seed: int) -> dict[str, object]:
        return dict(json.loads(self._data[seed].as_py()))

    def preview(self, seed: int) -> str:
        return item_preview(self._data[seed].as_py())

    def by_category(self, found: Iterable[Repetition]) -> list[tuple[str, int, list[float | None]]]:
        """Each category with its number of items, and each cell's mean over those of them that have a value."""
        groups = defaultdict[str, list[Repetition]](list)
        for one in found:
            if not one.excluded:
                groups[self.categories[one.seed] or ""].append(one)
        return [
            (name, len(some), [_mean(column) for column in zip(*(one.cells for one in some), strict=True)])
            for name, some in sorted(groups.items())
        ]


def _mean(column: Iterable[Samples]) -> float | None:
    values = [samples.value for samples in column if samples.value is not None]
    return fmean(values) if values else None
