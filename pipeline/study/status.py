"""How far a results folder is, and what it has spent."""

from collections import Counter
from collections.abc import Iterator

from pipeline.core.errors import cause_in
from pipeline.core.money import NANO, dollars
from pipeline.core.spec import RunSpec
from pipeline.report.wording.progress import describe, state_of
from pipeline.results.store.folder import Folder, run_file
from pipeline.results.store.reading import readable_runs
from pipeline.results.store.snapshot import run_id
from pipeline.results.store.writer import cut_files, read_table, specs_of, stored_runs


def describe_folder(out: str) -> Iterator[str]:
    folder = Folder(out)
    manifest = folder.manifest()
    damaged = set(map(run_id, cut_files(folder)))
    complete, stored = readable_runs(folder) - damaged, stored_runs(folder, "runs") - damaged
    statuses, causes, unfinished_seeds = Counter[str](), Counter[str](), set()
    for spec in specs_of(manifest):
        status, cause = ("complete", "") if spec.run_id in complete else _ending(folder, spec, stored)
        statuses[status] += 1
        causes[f"{status}: {cause}"] += bool(cause)
        if status != "complete":
            unfinished_seeds.add(spec.seed)
    state = state_of(folder, manifest, statuses)
    progress = state.progress
    yield f"{manifest.study} in {folder}: {state.name if state.settled or state.name == 'running' else 'not running'}"
    yield describe(progress)
    yield f"{len(manifest.seeds) - len(unfinished_seeds):,} of {len(manifest.seeds):,} {manifest.unit}s complete"
    if damaged:
        yield f"{len(damaged):,} runs have a damaged file. `matchrep resume` rebuilds them from the journal."
    if progress.calls_in_flight:
        yield f"{progress.calls_in_flight:,} calls in flight reserve {dollars(progress.reserved_usd * NANO)}"
    for cause, count in (+causes).most_common(5):
        yield f"{count:,} {cause}"
    if state.name in ("stopped", "stopped early"):
        yield f"{state.sentence}\n{state.reason}".rstrip()
    if state.command:
        yield f"To continue: {state.command}"


def _ending(folder: Folder, spec: RunSpec, stored: set[str]) -> tuple[str, str]:
    table = read_table(folder, run_file("runs", spec)) if spec.run_id in stored else None
    run = table.to_pylist()[0] if table else None
    if run is None or not run["error"]:
        return "missing", ""
    return run["status"], cause_in(run["error"])[:300]
