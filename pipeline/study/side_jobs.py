"""Runs jobs that are no part of a study's grid, such as judging, under its cap and its journal."""

import itertools
from collections.abc import Callable, Sequence
from functools import partial

from pipeline.core.spec import RunSpec
from pipeline.models.keys import load_keys
from pipeline.results.store.folder import Folder
from pipeline.results.store.writer import Tables
from pipeline.runtime.cluster import backend, runtime
from pipeline.runtime.operations import Operations
from pipeline.runtime.sweep.display import announce
from pipeline.runtime.sweep.execution import preflight
from pipeline.runtime.sweep.work import Exit, Size, Work
from pipeline.study.taking import take


def run_side_jobs(
    folder: Folder,
    specs: Sequence[RunSpec],
    operations: Operations,
    store: Callable[[RunSpec, Tables], None],
    *,
    in_process: bool = False,
) -> int:
    """Returns the exit status. Consecutive specs with one seed are admitted together."""
    if not specs:
        return Exit.COMPLETE
    load_keys()
    cells = [spec.cell for spec in specs]
    preflight(cells, operations)
    groups = itertools.groupby(specs, key=lambda spec: spec.seed)
    units = [
        [Size.of(s.cell).job(s, order, s.cell.env) for s in unit] for order, (_, unit) in enumerate(groups)
    ]

    def sink(ended: Sequence[tuple[RunSpec, Tables]]) -> dict[str, str]:
        for spec, tables in ended:
            store(spec, tables)
        return {}

    work = Work([job.spec.cell for job in units[0]], lambda: units, sink, len(specs))
    with take(folder, operations) as taken:
        manifest = folder.manifest()
        config = manifest.config | {"budget": operations.budget.model_dump(mode="json")}
        update = partial(folder.write_manifest, manifest.model_copy(update={"config": config}))
        outcome = taken.run(work, manifest.id, update, backend.in_process if in_process else runtime.on_ray)
    announce(outcome, "matchrep judge, as before,")
    return outcome.exit
