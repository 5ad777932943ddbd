"""`matchrep judge`: from a results folder and rubrics to stored verdicts and metrics."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline.core.errors import InputError
from pipeline.core.spec import ModelSpec, RunSpec
from pipeline.judging.items import RubricItem, complete_specs, read_items
from pipeline.judging.judge import job_for, judge_id
from pipeline.judging.passes import JudgeTask, guessing_jobs, scoring_jobs
from pipeline.judging.rubric import Rubric
from pipeline.judging.rubric_files import keep_rubric, rubrics_for
from pipeline.judging.scores import publish, scores_of
from pipeline.judging.separation import Blinding, check_blinding
from pipeline.judging.tables import Row, about, read_rows, write_rows
from pipeline.results.editing import editing
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.store.folder import Folder
from pipeline.results.store.rows import Ended
from pipeline.runtime.cluster.backend import Launcher
from pipeline.runtime.cluster.runtime import on_ray
from pipeline.runtime.operations import Operations
from pipeline.runtime.sweep.execution import preflight
from pipeline.study.grid.conf import recalled_folder
from pipeline.study.grid.single_model import side_model
from pipeline.study.side_jobs import SideJobs, run_side_jobs
from pipeline.terminal import notice


@dataclass(frozen=True)
class Judged:
    """`rows` are this judge's verdicts or guesses on today's items. They and `blinding` are by rubric."""

    status: int
    judge: str
    rubrics: Sequence[Rubric]
    jobs: Sequence[JudgeTask]
    rows: dict[str, list[Row]]
    blinding: dict[str, Blinding]


def judge(
    out: str,
    overrides: Sequence[str],
    rubric_names: Sequence[str] = (),
    *,
    guess: bool = False,
    reps: int | None = None,
    config_dir: str | Path | None = None,
    launcher: Launcher = on_ray,
) -> Judged:
    reader = Reader(Folder(out))
    manifest, rubrics = reader.manifest, rubrics_for(reader.folder, rubric_names, config_dir)
    model, operations = side_model(manifest, overrides, recalled_folder(config_dir, manifest.config_dir))
    if not model.is_llm:
        raise InputError(f"'{model.name}' is no language model. For a person, use `matchrep label {out}`.")
    # A missing key or cap shows before the slow reading of the items.
    check_judge(complete_specs(reader)[0], model, operations)
    return judge_with(reader, model, rubrics, operations, launcher, "matchrep judge, as before,", guess, reps)


def check_judge(run: RunSpec, model: ModelSpec, operations: Operations) -> None:
    preflight([job_for(RubricItem(run, "", "", "", ()), model, "", ()).cell], operations)


def judge_with(
    reader: Reader,
    model: ModelSpec,
    rubrics: Sequence[Rubric],
    operations: Operations,
    launcher: Launcher,
    again: str,
    guess: bool = False,
    reps: int | None = None,
) -> Judged:
    """`again` is the command that continues it."""
    folder, manifest = reader.folder, reader.manifest
    place = {seed: index for index, seed in enumerate(manifest.seeds[:reps])}
    items, blinding = {}, {}
    for rubric in rubrics:
        # The scores are rebuilt as a whole, so those of earlier commands need their items too.
        earlier = read_rows(reader, "verdicts", rubric, judge_id=judge_id(model))
        items[rubric.name] = read_items(reader, {*place, *(row["seed"] for row in earlier)}, rubric)
        blinding[rubric.name] = checked = check_blinding(reader, rubric, items[rubric.name])
        if checked.evidence and not guess:
            notice(f"The items of {rubric.name} are {checked}.")
    make_jobs = guessing_jobs if guess else scoring_jobs
    jobs = [job for rubric in rubrics for job in make_jobs(rubric, items[rubric.name], model)]
    jobs = sorted((j for j in jobs if j.spec.seed in place), key=lambda j: (place[j.spec.seed], j.item.id))
    for rubric in rubrics:
        keep_rubric(folder, rubric)
    status = run_side_jobs(reader, _JudgeWork(reader, jobs, model), operations, launcher, again)
    rows = {}
    with editing(reader):
        for rubric in rubrics:
            stored = read_rows(reader, "guesses" if guess else "verdicts", rubric, judge_id=judge_id(model))
            current = {item.id for item in items[rubric.name]}
            rows[rubric.name] = found = [row for row in stored if row["item_id"] in current]
            # A judge that has answered nothing leaves the earlier scores alone.
            if guess or all(row["score"] is None for row in found):
                continue
            scores = scores_of(rubric, model.name, items[rubric.name], found, blinding[rubric.name])
            if replaced := publish(reader, rubric, model.name, scores, blinding[rubric.name], model):
                notice(
                    f"The rubric {rubric.name}, its blinded items or the settings of {model.name} have changed, so "
                    f"the scores of {replaced} runs were replaced. The earlier replies are still in `judge_calls`."
                )
    return Judged(status, model.name, rubrics, jobs, rows, blinding)


class _JudgeWork(SideJobs):
    """Two rubrics may ask the same of the same item, which is bought once."""

    def __init__(self, reader: Reader, tasks: Sequence[JudgeTask], model: ModelSpec) -> None:
        self._reader, self._judge = reader, {"judge": model.name, "judge_id": judge_id(model)}
        self._tasks = defaultdict[str, list[JudgeTask]](list)
        for task in tasks:
            self._tasks[task.spec.run_id].append(task)
        super().__init__([same[0].spec for same in self._tasks.values()])

    def store(self, ended: Ended, prepared: None) -> dict[str, str]:
        rows = defaultdict[str, list[Row]](list)
        for spec, run in ended:
            tasks = self._tasks[spec.run_id]
            rows["judge_calls"] += [self._about(tasks[0]) | call for call in run.table("calls").to_pylist()]
            if run.status == "complete":
                events = run.table("events").to_pylist()
                verdicts = [json.loads(event["payload"]) for event in events if event["kind"] == "verdict"]
                for task in tasks:
                    rows[task.table] += [self._about(task) | task.row(verdict) for verdict in verdicts]
        with editing(self._reader):
            for table, some in rows.items():
                write_rows(self._reader, table, some)
        return {}

    def _about(self, task: JudgeTask) -> Row:
        return about(task.item, task.rubric) | self._judge
