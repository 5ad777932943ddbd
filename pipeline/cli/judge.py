"""matchrep judge"""

from typing import Annotated

import typer

from pipeline.cli.options import renew_report
from pipeline.core.errors import InputError
from pipeline.terminal import notice


def command(
    out: Annotated[str, typer.Argument(metavar="OUT", help="A results folder.")],
    overrides: Annotated[
        list[str] | None,
        typer.Argument(metavar="[OVERRIDE]...", help="model=JUDGE, and model.*, budget.* or cluster.* keys."),
    ] = None,
    rubric: Annotated[
        list[str] | None,
        typer.Option(
            help="A name or a YAML file; repeatable. Default: the environment's, or else the folder's."
        ),
    ] = None,
    reps: Annotated[int | None, typer.Option(min=1, help="Judge only the first repetitions.")] = None,
    guess: Annotated[
        bool,
        typer.Option("--guess", help="Score nothing: test the blinding by guessing each run's condition."),
    ] = False,
    agreement: Annotated[
        bool, typer.Option("--agreement", help="Only print the agreement between raters. Spends nothing.")
    ] = False,
    config_dir: Annotated[str | None, typer.Option(help="Your own conf folder.")] = None,
) -> None:
    """Have a model score transcripts by a rubric, under the folder's budget."""
    from pipeline.judging.judging import judge
    from pipeline.judging.rubric_files import rubrics_to_compare
    from pipeline.judging.summary import print_agreement, print_guesses, print_verdicts
    from pipeline.results.store.folder import Folder

    folder = Folder(out)
    if agreement:
        if overrides or guess or reps:
            raise InputError(
                "--agreement calls no model and covers all raters. Give it only OUT and --rubric."
            )
        if not print_agreement(folder, rubrics_to_compare(folder, rubric or (), config_dir)):
            notice("No item has two raters yet. Add one with `matchrep judge` or `matchrep label`.")
        return
    judged = judge(out, overrides or (), rubric or (), guess=guess, reps=reps, config_dir=config_dir)
    if guess:
        print_guesses(judged)
    else:
        print_verdicts(folder, judged)
        notice(f"For the scores with their intervals: matchrep report {folder}")
        renew_report(out)
    raise typer.Exit(judged.status)
