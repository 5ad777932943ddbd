"""matchrep solve"""

import re
import shlex
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import ConfigDir
from pipeline.core.errors import InputError
from pipeline.terminal import notice

_FILE_SUFFIX = re.compile(
    r".*\.(csv|tsv|tab|json|jsonl|ndjson|parquet|txt|md|xls[xmb]?|ods|pdf|docx?|ya?ml)", re.IGNORECASE
)
_OVERRIDE = re.compile(r"(model|models|roles|budget|cluster|env|out|seed)(\.[\w.-]+)?=\S*")


def command(
    problem: Annotated[
        str, typer.Argument(help="A problem in quotes, a .txt file of one, or a CSV or JSON file of several.")
    ],
    overrides: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[OVERRIDE]...", help="model=… and budget.usd=…; also out, env.KEY and model.KEY."
        ),
    ] = None,
    files: Annotated[
        list[Path] | None,
        typer.Option("--file", help="A file or folder to work on a copy of. Repeat it for more."),
    ] = None,
    check: Annotated[
        str | None,
        typer.Option(metavar="COMMAND", help="Your own test, such as 'pytest -q'. It runs in the sandbox."),
    ] = None,
    protect: Annotated[
        list[Path] | None,
        typer.Option(help="A file or folder that the check needs, and no agent may change."),
    ] = None,
    baseline: Annotated[
        bool, typer.Option("--baseline", help="Use a single agent in place of the swarm.")
    ] = False,
    library: Annotated[
        Path | None,
        typer.Option(help="Where genes are kept between problems. Default: data/results/genes.json"),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the solution as one JSON object.")] = False,
    config_dir: ConfigDir = None,
) -> None:
    """Have a swarm solve a problem. The same command again continues where it stopped.

    The problem is a text of up to 20,000 characters, a `.txt` or `.md` file of one, or a file of up to
    10,000 questions. An answer has at most 4,000 characters, and longer work goes into files.

    These keys are useful:

    - `env.routes=3`: Three members try the problem apart.
    - `env.solo=false`: Even easy answers are checked.
    - `roles.verifier.model=`: Another model for checks; likewise `coordinator`.
    - `env.allowance=`: The tokens per problem, 20,000,000 by default. Reaching it ends the run for good.

    The swarm's other settings apply too. If the budget runs out, repeat the command with a larger one. A
    finished run is only printed again, so add `seed=1` for a fresh attempt. The exit status is 1 if your
    check never passed.

    Agents work on copies of up to 200 files and 2 MiB, without hidden files and links. Once you have
    changed anything in `files/`, later commands write to `files-2/`.

    The check is `python FILE.py`, `python -m MODULE`, `python -c CODE` or, if installed, `pytest`. It can
    read the reported answer from the variable `ANSWER`. Packages under `src/` can be imported. It is tried
    before any money is spent, and must fail then. With pytest or unittest, a test must fail, all must load,
    and a solution must pass every one that was not skipped then. Agents cannot change its script,
    `test*.py`, `*_test.py`, `conftest.py`, `pytest.ini` or a `tests` folder.
    """
    if _OVERRIDE.fullmatch(problem):
        raise InputError(f'The problem comes first: matchrep solve "PROBLEM" {problem} …')
    import json

    from pipeline.solver import solve
    from pipeline.solver.printing import print_solution

    solution = solve(
        read_argument(problem),
        overrides or (),
        library=library,
        config_dir=config_dir,
        files=files or (),
        check=check,
        protect=protect or (),
        baseline=baseline,
    )
    if as_json:
        print(json.dumps(solution.model_dump(mode="json")))
    else:
        print_solution(solution)
    if solution.status != "complete":
        larger = " with a larger budget.usd" if solution.exit_status == 3 else ""
        notice(f"The run is {solution.status}. To continue it, give the same command again{larger}.")
    notice(f"Tasks, teams and provenance: matchrep view {shlex.quote(solution.out)}")
    raise typer.Exit(solution.exit_status)


def read_argument(problem: str) -> str | Path:
    """A mistyped file name must not be paid for as if it were a problem."""
    if len(problem.encode(errors="replace")) > 255 and " " in problem:
        return problem
    if _FILE_SUFFIX.fullmatch(problem) and (" " not in problem or Path(problem).is_file()):
        return Path(problem)
    return problem
