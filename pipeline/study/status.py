"""How far a results folder is, and what it has spent."""

from collections import Counter
from collections.abc import Iterator

from pipeline.core.errors import cause_in
from pipeline.core.money import NANO, dollars
from pipeline.report.wording.progress import describe, state_of
from pipeline.results.store.folder import Folder
from pipeline.results.store.survey import survey
from pipeline.results.store.tables import StoredTables


def describe_folder(out: str) -> Iterator[str]:
    folder = Folder(out)
    manifest = folder.manifest()
    found = survey(StoredTables(folder))
    statuses, causes, unfinished_seeds = Counter[str](), Counter[str](), set()
    for spec in manifest.specs():
        status, error = found.unfinished.get(spec.run_id, ("missing", None))
        status = "complete" if spec.run_id in found.complete else status
        statuses[status] += 1
        if error:
            causes[f"{status}: {cause_in(error)[:300]}"] += 1
        if status != "complete":
            unfinished_seeds.add(spec.seed)
    state = state_of(folder, manifest, statuses)
    progress = state.progress
    yield f"{manifest.study} in {folder}: {state.name if state.settled or state.name == 'running' else 'not running'}"
    yield describe(progress)
    yield f"{len(manifest.seeds) - len(unfinished_seeds):,} of {len(manifest.seeds):,} {manifest.unit}s complete"
    if damaged := found.damaged:
        yield f"{len(damaged):,} damaged files, such as {damaged[0]}. `matchrep resume` rebuilds them from the journal."
    if progress.calls_in_flight:
        yield f"{progress.calls_in_flight:,} calls in flight reserve {dollars(progress.reserved_usd * NANO)}"
    for cause, count in causes.most_common(5):
        yield f"{count:,} {cause}"
    if state.name in ("stopped", "stopped early"):
        yield f"{state.sentence}\n{state.reason}".rstrip()
    if state.command:
        yield f"To continue: {state.command}"
