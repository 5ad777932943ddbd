"""Brings a taken folder up to its manifest: checks the code, updates the stored files, and runs what is missing."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from pipeline.core.errors import InputError
from pipeline.core.loading import folder_of, load_environment
from pipeline.core.spec import RunSpec
from pipeline.files.yaml_file import read_text
from pipeline.report.layout import parse_layout
from pipeline.results import stopping
from pipeline.results.editing import editing
from pipeline.results.rewriting import compact_if_scattered
from pipeline.results.scores.parts import ScoredRuns, Scoring
from pipeline.results.statistics.plan import untestable
from pipeline.results.store.folder import Folder
from pipeline.results.store.inputs import Inputs
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.progress import Ending, Progress, read_progress, write_ending
from pipeline.results.store.rows import Ended
from pipeline.results.store.source import included_files, keep_source, todays_source
from pipeline.runtime.cluster.backend import Launcher
from pipeline.runtime.sweep.execution import execute
from pipeline.runtime.sweep.schedule import Job
from pipeline.runtime.sweep.work import Exit, Outcome, Stop, Watch, Work
from pipeline.study.audit import Audit
from pipeline.study.code_check import check_code
from pipeline.study.isolation import IsolatedEngine
from pipeline.study.lenders import Lenders
from pipeline.study.missing import MissingRuns
from pipeline.study.pilot import Pilot
from pipeline.study.rerunning import Rerunner
from pipeline.study.run_writer import RunWriter
from pipeline.study.searching import Searcher
from pipeline.study.taking import TakenFolder
from pipeline.terminal import notice


class StudyWork(Work):
    """A study's missing runs, as the driver sees them."""

    def __init__(
        self,
        taken: TakenFolder,
        manifest: Manifest,
        missing: MissingRuns,
        writer: RunWriter,
        rerunner: Rerunner,
    ) -> None:
        super().__init__(missing.cells, missing.total, len(missing.done))
        self._folder, self._missing, self._writer, self._inputs = (
            taken.folder,
            missing,
            writer,
            rerunner.inputs,
        )
        self._searcher = Searcher(rerunner)
        self._audit = Audit(rerunner, manifest, missing.complete)
        self._pilot = Pilot(taken.folder, manifest, missing, taken.operations)
        self._planned_looks = stopping.looks(manifest)
        self.paid_for = [job.expense for job in missing.done if job.expense]
        self.looks = sorted(
            {*self._planned_looks, *(() if self._pilot.place is None else [self._pilot.place])}
        )
        if self.cells:
            self.lending = Lenders(writer.reader, manifest, missing.complete, taken.operations)

    def repetitions(self) -> Iterator[Sequence[Job]]:
        return self._missing.repetitions()

    def further(self) -> Sequence[Sequence[Job]]:
        before = self._writer.manifest
        if (manifest := self._searcher.extended(before)) is None:
            return ()
        self._writer.extend(manifest, self._inputs)
        self._missing = MissingRuns.of_all(manifest, self._missing.complete)
        self.total = self._missing.total
        return [jobs for jobs in self.repetitions() if jobs[0].order >= len(before.seeds)]

    def supply(self, spec: RunSpec) -> RunSpec:
        return self._inputs.supply(spec)

    def preparation(self, ended: Ended) -> Scoring:
        return self._writer.scoring(ended)

    def store(self, ended: Ended, prepared: ScoredRuns) -> dict[str, str]:
        errors = self._writer.write(ended, prepared)
        self._audit.examine(
            [(s, run) for s, run in ended if run.status == "complete" and s.run_id not in errors]
        )
        return errors

    def verdict(self, place: int) -> Stop | None:
        if place in self._planned_looks and (answered := stopping.verdict(self._folder, place)):
            return Stop(Exit.COMPLETE, answered)
        return self._pilot.verdict() if place == self._pilot.place else None

    def why_needless(self) -> str | None:
        """Why no sweep has to start: every run is there, or an earlier look has given the answer."""
        if self._writer.manifest.is_open:
            return None
        if self.done == self.total:
            return "Nothing is missing."
        first = next(self.repetitions())[0].order
        verdicts = (stopping.verdict(self._folder, look) for look in self._planned_looks if look <= first)
        return next(filter(None, verdicts), None)


def sweep(
    taken: TakenFolder,
    manifest: Manifest,
    missing: MissingRuns,
    inputs: Inputs,
    launcher: Launcher,
    watch: Watch | None = None,
) -> Outcome:
    folder, target = taken.folder, manifest.cells[0].cell.target
    environment, source = load_environment(target), included_files(folder) | todays_source(target)
    if (layout := folder_of(environment) / "report.yaml").is_file():
        parse_layout(read_text(layout), str(layout))
    writer = RunWriter(folder, manifest, environment, taken.survey)
    writer.check_metrics()
    with IsolatedEngine(taken.operations.cluster.stall_s) as engine:
        rerunner = Rerunner(writer.reader, inputs, engine)
        check_code(rerunner, manifest, missing.complete, source)
        work = StudyWork(taken, manifest, missing, writer, rerunner)
        work.watch = watch
        if not (taken.survey.broken or taken.survey.damaged) and (reason := work.why_needless()):
            _update_folder(taken, manifest, writer, inputs, source)
            return _without_a_sweep(taken, work, reason)
        with taken.open_journal(manifest.id) as journal:
            _update_folder(taken, manifest, writer, inputs, source)
            try:
                outcome = execute(work, folder, journal, taken.operations, launcher)
            except InputError as error:
                _note_ending(folder, Outcome(Exit.FAILED, Progress(total=work.total), str(error)))
                raise
    _note_ending(folder, outcome)
    if outcome.exit == Exit.COMPLETE:
        with editing(writer.reader):
            compact_if_scattered(writer.reader)
    return outcome


def _update_folder(
    taken: TakenFolder, manifest: Manifest, writer: RunWriter, inputs: Inputs, source: Mapping[str, str]
) -> None:
    folder = taken.folder
    if damaged := taken.survey.damaged:
        notice(f"Rebuilding the rows of {len(damaged):,} damaged files, such as {damaged[0]}.")
        for name in damaged:
            folder.delete(name)
    with editing(writer.reader):
        writer.forget(taken.stored)
        unused = inputs.store(folder, manifest)
        folder.write_manifest(manifest)
        writer.reader.refresh()
        for name in unused:
            folder.delete(name)
        writer.bring_up_to_date()
        keep_source(folder, source, has_runs=len(writer.reader.complete()) > 0)
        write_ending(folder, Ending(kind="killed"))
    for warning in untestable(manifest):
        notice(warning)


def _without_a_sweep(taken: TakenFolder, work: Work, reason: str) -> Outcome:
    before = read_progress(taken.folder) or Progress(total=0)
    spent = before.model_dump(include={"calls", "confirmed_usd", "unknown_usd"})
    progress = Progress(total=work.total, complete=work.done, budget_usd=taken.operations.budget.usd, **spent)
    outcome = Outcome(Exit.COMPLETE, progress, reason)
    _note_ending(taken.folder, outcome if work.done < work.total else replace(outcome, reason=None))
    return outcome


def _note_ending(folder: Folder, outcome: Outcome) -> None:
    ending = {"reason": outcome.reason, "remedy": outcome.remedy, "shortfall_usd": outcome.shortfall_usd}
    with suppress(OSError):  # The sweep has said so if the disk is full.
        write_ending(folder, Ending.model_validate({"kind": outcome.exit.name.lower(), **ending}))
