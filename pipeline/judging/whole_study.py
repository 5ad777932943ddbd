"""`run` and `resume` as users know them: the study's runs, and then the judge that it names."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.core.errors import InputError, suggest
from pipeline.results.scores.names import RatedName
from pipeline.results.statistics.plan import AnalysisPlan
from pipeline.results.store.manifest import Manifest
from pipeline.runtime.cluster.backend import Launcher
from pipeline.runtime.cluster.runtime import on_ray
from pipeline.runtime.operations import Operations
from pipeline.runtime.sweep.work import Exit
from pipeline.study import running
from pipeline.terminal import notice

if TYPE_CHECKING:
    from pipeline.judging.rubric import Rubric
    from pipeline.results.api import Results


def run(
    overrides: Sequence[str] = (), config_dir: str | Path | None = None, launcher: Launcher = on_ray
) -> "Results":
    return _judged(running.run(overrides, config_dir, launcher, _check), launcher)


def resume(
    out: str | Path,
    overrides: Sequence[str] = (),
    config_dir: str | Path | None = None,
    launcher: Launcher = on_ray,
    trust: bool = False,
) -> "Results":
    return _judged(running.resume(out, overrides, config_dir, launcher, trust, _check), launcher)


def _check(manifest: Manifest, conf: Path | None) -> None:
    if manifest.judge is None:
        return
    # Imported late, so that a study with no judge does not wait for them.
    from pipeline.judging.judging import check_judge
    from pipeline.judging.rubric_files import study_rubrics

    try:
        for rubric in study_rubrics(manifest, manifest.judge.rubrics, conf):
            _check_questions(manifest, rubric, manifest.judge.model.name)
        check_judge(next(manifest.specs()), manifest.judge.model, Operations.model_validate(manifest.config))
    except InputError as error:
        raise InputError(f"{error} That is for the study's judge, which judge=null leaves out.") from None


def _check_questions(manifest: Manifest, rubric: "Rubric", judge: str) -> None:
    """A claim on a question that the rubric lacks would be paid for, and get no verdict."""
    from pipeline.judging.scores import metric_name

    scored = [metric_name(rubric, question, judge) for question in rubric.content.questions]
    for claim in AnalysisPlan.model_validate(manifest.analysis).claims:
        for metric in (name for test in claim.tests for name in test.metric):
            named = RatedName.of(metric)
            if (named.rubric, named.rater) == (rubric.name, judge) and metric not in scored:
                raise InputError(
                    f"The claim '{claim.name}' tests {metric}, but {rubric.name} has no such question. "
                    f"{suggest(metric, scored)}"
                )


def _judged(results: "Results", launcher: Launcher) -> "Results":
    manifest, folder = results.manifest, results.folder
    if manifest.judge is None:
        return results
    if results.exit_status != Exit.COMPLETE:
        notice(f"The judge, {manifest.judge.model.name}, follows once the runs are complete.")
        return results
    from pipeline.judging.judging import judge_with
    from pipeline.judging.rubric_files import study_rubrics
    from pipeline.judging.summary import print_verdicts
    from pipeline.results.reader.folder_reader import Reader

    rubrics = study_rubrics(manifest, manifest.judge.rubrics, manifest.config_dir)
    operations = Operations.model_validate(manifest.config)
    again = f"matchrep resume {shlex.quote(folder.out)}"
    try:
        judged = judge_with(Reader(folder), manifest.judge.model, rubrics, operations, launcher, again)
    except InputError as error:  # The runs are paid for, and their findings stand without the judge.
        notice(f"The runs are complete, but could not be judged. {error}")
        results.exit_status = int(Exit.FAILED)
        return results
    print_verdicts(folder, judged)
    results.refresh()
    results.exit_status = int(judged.status)
    return results
