"""Brings a taken folder up to its manifest: checks the code, updates the old files, and runs what is missing."""

from collections.abc import Sequence, Set
from contextlib import suppress
from dataclasses import replace

from pipeline.core.errors import InputError
from pipeline.core.loading import folder_of, load_environment
from pipeline.core.spec import RunSpec
from pipeline.files.yaml_file import read_text
from pipeline.report.layout import parse_layout
from pipeline.results import shell, stopping
from pipeline.results.statistics.plan import untestable
from pipeline.results.store.findings import Findings
from pipeline.results.store.folder import Folder
from pipeline.results.store.inputs import Inputs
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.progress import Ending, Progress, read_progress, write_ending
from pipeline.results.store.source import included_files, keep_source, todays_source
from pipeline.results.store.writer import Tables
from pipeline.runtime.cluster.backend import Launcher
from pipeline.runtime.sweep.sharing import Lending
from pipeline.runtime.sweep.work import Exit, Outcome, Stop, Watch, Work
from pipeline.study.audit import Audit
from pipeline.study.code_check import check_code
from pipeline.study.lenders import lending
from pipeline.study.missing import MissingRuns
from pipeline.study.pilot import Pilot
from pipeline.study.run_writer import RunWriter
from pipeline.study.taking import TakenFolder
from pipeline.study.understudy import Understudy
from pipeline.terminal import notice


def sweep(
    taken: TakenFolder,
    manifest: Manifest,
    complete: Set[str],
    missing: MissingRuns,
    inputs: Inputs,
    launcher: Launcher,
    understudy: Understudy,
    watch: Watch | None = None,
) -> Outcome:
    folder, operations, target = taken.folder, taken.operations, manifest.cells[0].cell.target
    environment, source = load_environment(target), included_files(folder) | todays_source(target)
    if (layout := folder_of(environment) / "report.yaml").is_file():
        parse_layout(read_text(layout), str(layout))
    writer = RunWriter(folder, manifest, environment, inputs)
    writer.check_metrics()
    check_code(folder, manifest, complete, source, inputs, understudy)
    audit = Audit(folder, manifest, inputs, understudy)
    pilot, looks = Pilot(folder, manifest, missing, operations), stopping.looks(manifest)

    begun = False

    def update() -> None:
        nonlocal begun
        _update(taken, manifest, writer, inputs)
        keep_source(folder, source, has_runs=bool(complete))
        write_ending(folder, Ending(kind="killed"))
        begun = True

    def sink(ended: Sequence[tuple[RunSpec, Tables]]) -> dict[str, str]:
        errors = writer.write(ended)
        audit.examine([run for run in ended if run[1]["runs"]["status"][0].as_py() == "complete"])
        return errors

    def verdict(place: int) -> Stop | None:
        if place in looks and (answered := stopping.verdict(folder.out, place)):
            return Stop(Exit.COMPLETE, answered)
        return pilot.verdict() if place == pilot.place else None

    work = Work(
        cells=missing.cells,
        repetitions=missing.repetitions,
        sink=sink,
        supply=inputs.supply,
        total=missing.total,
        done=len(missing.done),
        paid_for=[job.expense for job in missing.done if job.expense],
        looks=sorted({*looks, *(() if pilot.place is None else [pilot.place])}),
        verdict=verdict,
        lending=lending(folder, manifest, complete, operations) if missing.cells else Lending(),
        watch=watch,
    )
    if not taken.damaged(manifest) and (finished := _finished(missing, looks, folder.out)):
        update()
        before = read_progress(folder) or Progress(total=0)
        spent = before.model_dump(include={"calls", "confirmed_usd", "unknown_usd"})
        progress = Progress(total=work.total, complete=work.done, budget_usd=operations.budget.usd, **spent)
        outcome = Outcome(Exit.COMPLETE, progress, finished)
        _noted(folder, outcome if work.done < work.total else replace(outcome, reason=None))
        return outcome
    findings = Findings.read(folder)
    try:
        outcome = _noted(folder, taken.run(work, manifest.id, update, launcher))
    except InputError as error:
        if begun:
            _noted(folder, Outcome(Exit.FAILED, Progress(total=work.total), str(error)))
        raise
    if Findings.read(folder) != findings:
        with suppress(OSError):  # The sweep has said so if the disk is full.
            shell.write(folder)
    return outcome


def _noted(folder: Folder, outcome: Outcome) -> Outcome:
    ending = {"reason": outcome.reason, "remedy": outcome.remedy, "shortfall_usd": outcome.shortfall_usd}
    with suppress(OSError):  # The sweep has said so if the disk is full.
        write_ending(folder, Ending.model_validate({"kind": outcome.exit.name.lower(), **ending}))
    return outcome


def _finished(missing: MissingRuns, looks: Sequence[int], out: str) -> str | None:
    if len(missing.done) == missing.total:
        return "Nothing is missing."
    first = next(missing.repetitions())[0].order
    return next(filter(None, (stopping.verdict(out, look) for look in looks if look <= first)), None)


def _update(taken: TakenFolder, manifest: Manifest, writer: RunWriter, inputs: Inputs) -> None:
    folder = taken.folder
    taken.remove_cut_files()
    if taken.stored:
        writer.forget_dropped_cells(taken.stored)
    unused = inputs.store(folder, manifest)
    folder.write_manifest(manifest)
    for name in unused:
        folder.delete(name)
    if scored := writer.bring_up_to_date():
        notice(f"metrics.sql or the grader has changed, so {scored:,} runs were scored again.")
    for warning in untestable(manifest):
        notice(warning)
    shell.write(folder)
