"""Turns problems into a study of one run, and that run into a solution."""

import json
import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pipeline import sandbox, study
from pipeline.core import SCRIPTED_PREFIX, InputError, digest, explain
from pipeline.envs.swarm.genes import LibraryFile
from pipeline.envs.swarm.project import Project
from pipeline.questions.reading import Layout, read_question_file
from pipeline.results.api import Results
from pipeline.results.store.folder import Folder
from pipeline.solver import gene_files
from pipeline.solver.projects import Paths, read_project
from pipeline.solver.solution import Solution, solution_of
from pipeline.solver.trial import try_check
from pipeline.study.grid.overrides import can_vary, parse
from pipeline.terminal import notice

Problems = str | os.PathLike[str] | Sequence[str]
Runner = Callable[[list[str], str | Path | None], Results]

HOME = Path("data/results")
MAX_TEXT = 20_000
TEXT_SUFFIXES = (".txt", ".md")
FIXED = (
    "study",
    "env",
    "condition",
    "reps",
    "env.arm",
    "env.source",
    "env.questions",
    "env.library",
    "env.batches",
    "env.first_batch",
    "env.project",
)
# The budget can be raised and the allowance cannot, so the budget should be what stops long work.
DEFAULTS = ("env.solo=true", "env.allowance=20000000")
BASELINE = ("env.arm=alone", "env.members=1", "env.routes=1", "env.experience=none")
_LAYOUT_KEYS = {f"env.{name}": name for name in Layout.model_fields}


def solve(
    problem: Problems,
    overrides: Sequence[str] = (),
    *,
    library: str | os.PathLike[str] | None = None,
    config_dir: str | Path | None = None,
    files: Paths = (),
    check: str | None = None,
    protect: Paths = (),
    baseline: bool = False,
    run: Runner = study.run,
) -> Solution:
    """Have a swarm solve a problem, a list of them, or a file of them given as a Path.

    `overrides` need `model=…`, and `budget.usd=…` for a paid one. Calling again with the same problem
    and model continues the same run. `library` is the file in which genes are kept between problems.
    Agents work on copies of `files`. `check` is a command that passes on a solution, and `protect` names more
    files that belong to it. `baseline` gives the problem to a single agent instead. `run` runs the study.
    """
    given = _settings(overrides)
    texts = _texts(problem, given)
    design = {key: value for key, value in given.items() if can_vary(key) or key == "seed"}
    project = read_project(files, check, protect, [HOME, Path(given.get("out") or HOME)])
    has_files = project != Project()
    extras = [*([project.model_dump()] if has_files else []), *(["baseline"] if baseline else [])]
    out = given.get("out") or str(HOME / f"solve-{digest(texts, design, *extras)[:10]}")
    # What a scripted agent learns is no advice for a language model.
    scripted = str(given["model"]).startswith(SCRIPTED_PREFIX)
    path = (
        Path(library).expanduser()
        if library
        else HOME / ("genes-scripted.json" if scripted else "genes.json")
    )
    start = gene_files.stored(path)
    if manifest := Folder(out).find_manifest():
        if manifest.env != "solve":
            raise InputError(f"{out} holds the study '{manifest.study}'. Give the solver another out=.")
        began = manifest.cells[0].cell.settings
        asked = [one["text"] for one in Results(out).listed("source")]
        tried = Project(**began.get("project") or {})
        stored = asked, tried.model_copy(update={"tests": ()}), began["arm"] == "alone"
        if stored != (texts, project, baseline):
            raise InputError(
                f"{out} holds another problem, or has other files or options. Give this one another out=."
            )
        # A run continues as it began, whatever has happened to the library or the machine since.
        start, confined, project = LibraryFile(**began["library"]), began["sandbox"], tried
    else:
        lacking = sandbox.problem() if given.get("env.sandbox", True) else "env.sandbox is off."
        confined = given.get("env.sandbox", lacking is None)
        if has_files and lacking:
            raise InputError(f"Files and a check need the sandbox. {lacking}")
        if check:
            project = try_check(project, check)
    with tempfile.TemporaryDirectory() as scratch:
        source, genes = Path(scratch, "problems.json"), Path(scratch, "genes.json")
        source.write_text(json.dumps([{"question": text} for text in texts]), encoding="utf-8")
        genes.write_text(start.model_dump_json(), encoding="utf-8")
        ours = ["env=solve", "seed=0", f"env.source='{source}'", f"env.library='{genes}'", f"out={out}"]
        ours += [f"env.sandbox={confined}", *DEFAULTS]
        if any(key.startswith("roles.") for key in given):
            ours.append("env.separate_roles=true")
        if confined:
            Path(scratch, "project.json").write_text(project.model_dump_json(), encoding="utf-8")
            ours += [f"env.project='{Path(scratch, 'project.json')}'"]
        theirs = [one for one in overrides if one.lstrip("+").partition("=")[0] not in _LAYOUT_KEYS]
        with run([*ours, *theirs, *(BASELINE if baseline else ())], config_dir) as results:
            if results.manifest.cells[0].cell.settings["experience"] == "learn":
                gene_files.learn(path, results)
            return solution_of(results)


def _settings(overrides: Sequence[str]) -> dict[str, Any]:
    given = parse(overrides)
    for key, values in given.items():
        if key in FIXED:
            hint = (
                "Name the library with --library."
                if key == "env.library"
                else "Use `matchrep run` for a study."
            )
            raise InputError(f"The solver sets {key} itself. {hint}")
        if len(values) > 1 or (key in ("model", "seed") and isinstance(values[0], list)):
            raise InputError(
                f"The solver makes one run, so {key} takes one value. `matchrep run` compares several."
            )
    if "model" not in given:
        raise InputError("Choose a model and a cap on its cost, as in: model=claude-haiku-5-5 budget.usd=2")
    return {key: values[0] for key, values in given.items()}


def _texts(problem: Problems, given: dict[str, Any]) -> list[str]:
    if isinstance(problem, os.PathLike):
        path = Path(problem).expanduser()
        if not path.is_file():
            raise InputError(f"There is no file '{path}'. Give its path from the current folder.")
        if path.suffix.lower() not in TEXT_SUFFIXES:
            try:
                layout = Layout(**{name: given[key] for key, name in _LAYOUT_KEYS.items() if key in given})
            except ValidationError as error:
                raise InputError(explain(error, "env")) from error
            table = read_question_file(path, layout, keyed=False)
            for note in table.notes:
                notice(note)
            return [question.text for question in table.questions]
        try:
            with path.open(encoding="utf-8-sig") as file:
                problem = file.read(2 * MAX_TEXT)
        except UnicodeError as error:
            raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    listed = [problem] if isinstance(problem, str) else problem
    texts = [text.encode(errors="replace").decode().strip() for text in listed]
    if not texts or not all(0 < len(text) <= MAX_TEXT for text in texts):
        raise InputError(f"A problem is a text of 1 to {MAX_TEXT:,} characters.")
    if len(set(texts)) < len(texts):
        raise InputError("A problem is listed twice. Remove one of them.")
    return texts
