"""What `share` and `reuse` take off a plan's cost."""

from collections.abc import Callable, Sequence

from pipeline.core.spec import Cell
from pipeline.planning.cost import PilotCosts, askers, assumed
from pipeline.planning.rehearsal import Rehearsal
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.source import changed_files, included_files, todays_source
from pipeline.study.lenders import reusable


def paid_with_sharing(
    cells: Sequence[Cell], rehearsal: Callable[[Cell], Rehearsal], pilot: PilotCosts | None
) -> float:
    """The part of the list price that is left to pay."""
    if pilot and (measured := pilot.share_paid(cells)) is not None:
        return measured
    rehearsed = [(cell, rehearsal(cell)) for cell in cells]
    counts = askers(rehearsed)
    alone, together = (
        sum(estimate.likely for cell, played in rehearsed if (estimate := assumed(cell, played, sharing)))
        for sharing in (None, counts)
    )
    return together / alone if alone else 1.0


def reused_runs(manifest: Manifest) -> list[int] | None:
    """For each cell, its runs that the earlier folder holds whole. Others may take some of their replies from it.

    None if the environment's code has changed, which run IDs do not show.
    """
    reader = reusable(None, manifest, manifest.config["reuse"])
    old, earlier = reader.folder, reader.manifest
    if changed_files(old, included_files(old) | todays_source(manifest.cells[0].cell.target)):
        return None
    complete = set(reader.complete()["run_id"].to_pylist())
    endpoints = {p.cell.id: _answerers(p.cell) for p in earlier.cells}
    counts = dict.fromkeys((planned.cell.id for planned in manifest.cells), 0)
    same = {p.cell.id for p in manifest.cells if endpoints.get(p.cell.id) == _answerers(p.cell)}
    for spec in manifest.specs():
        counts[spec.cell.id] += spec.cell.id in same and spec.run_id in complete
    return list(counts.values())


def _answerers(cell: Cell) -> list[str]:
    return [model.answerer for model in cell.models.values()]
