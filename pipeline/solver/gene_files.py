"""Gene libraries as files: what runs learnt is replayed onto them, by the rules that held in the runs."""

import fcntl
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.core import InputError
from pipeline.envs.swarm.genes import Capsule, Gene, Library, LibraryFile, read_library
from pipeline.results.store.folder import Folder

if TYPE_CHECKING:
    from pipeline.results.api import Results

LESSONS = """
    SELECT run_id, seq, kind, payload FROM events
    WHERE kind IN ('gene', 'capsule') AND list_contains(?::VARCHAR[], run_id)
    ORDER BY seed, run_id, seq
"""


def stored(path: Path) -> LibraryFile:
    return read_library(path) if path.exists() else LibraryFile(genes=())


def write(path: Path, library: LibraryFile) -> None:
    target = path.resolve()
    Folder(target.parent).write(target.name, library.model_dump_json(indent=1))


def learn(path: Path, results: "Results") -> None:
    """Add what the folder's runs learnt to a file that other solvers may be adding to as well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f".{path.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        before = stored(path)
        after = _absorb(before, results, results.sql("SELECT run_id FROM runs")["run_id"].to_list())
        after = after.model_copy(update={"genes": tuple(map(_without_tasks, after.genes))})
        if after != before:
            write(path, after)


def _without_tasks(gene: Gene) -> Gene:
    """The library serves later problems, whose models and readers must not see the text of earlier ones."""
    capsules = tuple(capsule.model_copy(update={"goal": ""}) for capsule in gene.capsules)
    return gene.model_copy(update={"example": "", "capsules": capsules})


def export(results: "Results", run: str = "") -> LibraryFile:
    """The genes that runs began with and what they learnt, for all runs whose ID starts with `run`."""
    settings = {planned.cell.id: planned.cell.settings for planned in results.manifest.cells}
    if not any("experience" in values for values in settings.values()):
        raise InputError(f"{results.folder} holds a study of {results.manifest.env}, which has no genes.")
    chosen = results.sql(
        "SELECT run_id, cell_id FROM runs WHERE starts_with(run_id, ?) ORDER BY seed, run_id", [run]
    )
    if chosen.is_empty():
        raise InputError(
            f"{results.folder} has no run{f' whose ID starts with {run!r}' if run else 's yet'}."
        )
    given: dict[str, Gene] = {}
    for cell in chosen["cell_id"].unique(maintain_order=True):
        for gene in LibraryFile(**settings[cell]["library"] or {"genes": ()}).genes:
            given.setdefault(gene.key, gene)
    return _absorb(LibraryFile(genes=tuple(given.values())), results, chosen["run_id"].to_list())


def _absorb(start: LibraryFile, results: "Results", runs: Sequence[str]) -> LibraryFile:
    """Events that the library has taken in before are skipped, so a resumed run counts once."""
    library, absorbed = Library(start.genes), dict(start.absorbed)
    for run, seq, kind, payload in results.sql(LESSONS, [runs]).rows():
        origin, event = f"{results.manifest.id}/{run}", json.loads(payload)
        if seq <= absorbed.get(origin, -1):
            continue
        absorbed[origin] = seq
        if kind == "gene" and event["change"] == "published":
            fields = {name: event[name] for name in ("applies_when", "keywords", "strategy", "source")}
            library.add(Gene(id=event["gene"], example=event.get("example", ""), **fields))
        elif kind == "capsule" and event["key"] in library.genes:
            library.record(event["key"], Capsule(**{name: event[name] for name in Capsule.model_fields}))
    return LibraryFile(genes=tuple(library.genes.values()), absorbed=absorbed)
