"""`matchrep judge`: from a results folder and rubrics to stored verdicts and metrics."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import yaml

from pipeline.core.errors import InputError
from pipeline.core.loading import folder_of
from pipeline.core.spec import ModelSpec, RunSpec
from pipeline.judging.items import RubricItem, complete_specs, read_items
from pipeline.judging.judge import job_for, judge_id
from pipeline.judging.passes import JudgeTask, guessing_jobs, scoring_jobs
from pipeline.judging.rubric import Rubric, find_rubrics
from pipeline.judging.scores import publish, scores_of
from pipeline.judging.tables import Row, keys_of, read_rows, write_rows
from pipeline.results.store.folder import Folder
from pipeline.study.grid.conf import recalled_folder
from pipeline.study.stored_code import environment_of
from pipeline.terminal import notice

MAX_CHARACTERS = 400_000


@dataclass(frozen=True)
class Judged:
    """`rows` are this judge's verdicts or guesses, by rubric."""

    status: int
    judge: str
    rubrics: Sequence[Rubric]
    jobs: Sequence[JudgeTask]
    rows: dict[str, list[Row]]


def rubrics_for(folder: Folder, names: Sequence[str], config_dir: str | Path | None) -> list[Rubric]:
    """By their paths, or by their names among the environment's own."""
    if names and all(Path(name).is_file() for name in names):
        return find_rubrics(names, [])
    _, environment = environment_of(folder, folder.manifest(), config_dir)
    return find_rubrics(names, [folder_of(environment) / "rubrics"])


def keep_rubric(folder: Folder, rubric: Rubric) -> None:
    """A copy of every version that was used, which `--rubric` can read again."""
    text = yaml.safe_dump(rubric.content.model_dump(mode="json"), sort_keys=False, allow_unicode=True)
    folder.write(f"rubrics/{rubric.version}/{rubric.name}.yaml", text)


def judge(
    out: str,
    overrides: Sequence[str],
    rubric_names: Sequence[str] = (),
    *,
    guess: bool = False,
    reps: int | None = None,
    config_dir: str | Path | None = None,
    in_process: bool = False,
) -> Judged:
    from pipeline.results import shell
    from pipeline.runtime.sweep.execution import preflight
    from pipeline.study.grid.single_model import side_model
    from pipeline.study.side_jobs import run_side_jobs

    folder = Folder(out)
    manifest = folder.manifest()
    rubrics = rubrics_for(folder, rubric_names, config_dir)
    model, operations = side_model(manifest, overrides, recalled_folder(config_dir, manifest.config_dir))
    if not model.is_llm:
        raise InputError(f"'{model.name}' is no language model. For a person, use `matchrep label {out}`.")
    specs = complete_specs(folder, manifest)
    # A missing key or cap shows before the slow reading of the items.
    preflight([job_for(RubricItem(specs[0], "", "", "", ()), model, "", ()).cell], operations)
    place = {seed: index for index, seed in enumerate(manifest.seeds[:reps])}
    items = {}
    for rubric in rubrics:
        # The scores are rebuilt as a whole, so those of earlier commands need their items too.
        seeds = {*place, *(row["seed"] for row in read_rows(folder, f"verdicts/{_place(rubric, model)}"))}
        items[rubric.name] = read_items(folder, [spec for spec in specs if spec.seed in seeds], rubric)
    make_jobs = guessing_jobs if guess else scoring_jobs
    jobs = [
        job for rubric in rubrics for job in make_jobs(rubric, _sendable(rubric, items[rubric.name]), model)
    ]
    jobs = sorted((j for j in jobs if j.spec.seed in place), key=lambda j: (place[j.spec.seed], j.item.id))
    # Two rubrics may ask the same of the same item. It is bought once.
    by_id: dict[str, list[JudgeTask]] = {}
    for job in jobs:
        by_id.setdefault(job.spec.run_id, []).append(job)

    def store(spec: RunSpec, tables: dict[str, pa.Table]) -> None:
        for job in by_id[spec.run_id]:
            _store(folder, job, model, tables)

    for rubric in rubrics:
        keep_rubric(folder, rubric)
    status = run_side_jobs(
        folder, [same[0].spec for same in by_id.values()], operations, store, in_process=in_process
    )
    rows = {}
    for rubric in rubrics:
        table = "guesses" if guess else "verdicts"
        rows[rubric.name] = found = read_rows(folder, f"{table}/{_place(rubric, model)}")
        # A judge that has answered nothing leaves the earlier scores alone.
        if not guess and any(row["score"] is not None for row in found):
            scores = scores_of(rubric, model.name, items[rubric.name], found)
            if overwritten := publish(folder, folder.manifest(), specs, rubric.name, model.name, scores):
                notice(
                    f"The rubric {rubric.name} or the settings of {model.name} have changed, so the scores "
                    f"of {overwritten} runs were replaced. The earlier verdicts are still in `verdicts`."
                )
    shell.write(folder)
    return Judged(status, model.name, rubrics, jobs, rows)


def _sendable(rubric: Rubric, items: Sequence[RubricItem]) -> list[RubricItem]:
    """One agent that rambled must not stop the judging of every other run."""
    short = [item for item in items if len(item.text) + len(item.background) <= MAX_CHARACTERS]
    problem = (
        f"{rubric.path}: items: {len(items) - len(short)} of {len(items)} have over {MAX_CHARACTERS:,} characters, "
        "so their runs get no score. Select less, or split them with an `item` column."
    )
    if not short:
        raise InputError(problem)
    if len(short) < len(items):
        notice(problem)
    return short


def _place(rubric: Rubric, model: ModelSpec) -> str:
    return f"{rubric.name}/{rubric.version}/{judge_id(model)}"


def _store(folder: Folder, job: JudgeTask, model: ModelSpec, tables: dict[str, pa.Table]) -> None:
    about = keys_of(job.item.run) | {
        "rubric": job.rubric.name,
        "rubric_version": job.rubric.version,
        "item": job.item.name,
        "item_id": job.item.id,
        "judge": model.name,
        "judge_id": judge_id(model),
    }
    if calls := tables["calls"].to_pylist():
        write_rows(
            folder, "judge_calls", f"{about['judge_id']}/{job.spec.run_id}", (about | c for c in calls)
        )
    if tables["runs"]["status"][0].as_py() == "complete":
        events = tables["events"].to_pylist()
        verdicts = (json.loads(event["payload"]) for event in events if event["kind"] == "verdict")
        name = f"{_place(job.rubric, model)}/{job.item.id}"
        write_rows(folder, job.table, name, (about | job.row(verdict) for verdict in verdicts))
