"""matchrep from Python. Each function imports what it needs, so that `import pipeline` stays quick."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.core.calling import class_first

if TYPE_CHECKING:
    from pipeline.results.api import Results
    from pipeline.solver import Solution


@class_first
def run(overrides: Sequence[str] = (), config_dir: str | Path | None = None) -> "Results":
    """Run a study, or continue it: `run(overrides)`, or `run(MyScript, overrides)`.

    Bad input raises InputError; all else is in `.exit_status`.
    """
    from pipeline.judging import whole_study

    return whole_study.run(overrides, config_dir)


def resume(
    out: str | Path,
    overrides: Sequence[str] = (),
    config_dir: str | Path | None = None,
    *,
    trust: bool = False,
) -> "Results":
    """Continue a results folder from its manifest."""
    from pipeline.judging import whole_study

    return whole_study.resume(out, overrides, config_dir, trust=trust)


def fork(
    out: str | Path,
    run: str,
    overrides: Sequence[str] = (),
    *,
    at: int,
    text: str | None = None,
    calls: Sequence[str] = (),
    drop: bool = False,
    resample: bool = False,
    config_dir: str | Path | None = None,
    trust: bool = False,
) -> "Results":
    """Change, drop or resample one event of a finished run, and continue it with and without the change."""
    from pipeline.core.errors import InputError
    from pipeline.study.forking import Edit, fork

    edit = Edit(at, text, calls, resample)
    if edit.writes + drop + resample != 1:
        raise InputError("Say what becomes of the event: either --resample, or --drop, or --text or --call.")
    return fork(out, run, edit, overrides, config_dir, trust=trust)


def why(
    out: str | Path,
    run: str,
    overrides: Sequence[str] = (),
    *,
    metric: str,
    continuations: int | None = None,
    config_dir: str | Path | None = None,
    trust: bool = False,
) -> "Results":
    """Find the reply that caused a finished run's value of a metric. The views `causes` and `chances` have the answer."""
    from pipeline.study.causes import why

    return why(out, run, metric, overrides, continuations, config_dir, trust=trust)


def open(*outs: str | os.PathLike[str], trust: bool = False, pool: bool = False) -> "Results":
    """Open one results folder, or several together. With `trust`, a folder's own SQL may touch any file.

    With `pool`, folders that ran the same cells at different seeds are analysed as one study.
    """
    from pipeline.results.api import open_results

    return open_results(*outs, trust=trust, pool=pool)


def solve(
    problem: str | Sequence[str] | Path,
    overrides: Sequence[str] = (),
    *,
    library: str | os.PathLike[str] | None = None,
    config_dir: str | Path | None = None,
    files: Sequence[str | os.PathLike[str]] = (),
    check: str | None = None,
    protect: Sequence[str | os.PathLike[str]] = (),
    baseline: bool = False,
) -> "Solution":
    """Have a swarm solve a problem, a list of them, or a file of them given as a Path."""
    from pipeline import solver

    return solver.solve(
        problem,
        overrides,
        library=library,
        config_dir=config_dir,
        files=files,
        check=check,
        protect=protect,
        baseline=baseline,
    )
