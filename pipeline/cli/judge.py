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
        typer.Argument(
            metavar="[OVERRIDE]...", help="model=JUDGE, and model.KEY, budget.KEY or cluster.KEY."
        ),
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
    """Have a model score transcripts by a rubric, under the folder's budget.

    A quote may differ from the item in case, spacing, punctuation and JSON escapes, but not in its words or
    numbers. A verdict on a line of its own stands, whatever a later sentence muses. A reply that otherwise
    gives two scores is unusable. After three unusable answers or a refusal, the verdict is missing and is
    not bought again.

    An item that exceeds the judge's context, or 400,000 characters, is halved until the parts fit. The
    judge scores each part, and then gives one verdict from its notes on both halves, so an item in k parts
    costs 2k − 1 calls. The verdict's `reason` starts with "Read in parts." The judge can miss what shows
    only when two parts are read together, so prefer one whose context holds your items.

    If you change the rubric, or the judge's settings or endpoint, the metric is rebuilt from new verdicts.
    The old ones stay, with their rubric in `OUT/rubrics/VERSION/`, so going back is free.

    A study's own judge follows `model.api_base`, with its key, unless a model is self-hosted. It takes
    `model.price` only if that is not lower than its own, and `judge.price` sets another.

    The folder keeps a copy of each rubric that was used on it, so after the first time your own can be
    given by name. Rubrics are also looked for in your conf folder's `rubrics/`.

    `judge` and `label` end by comparing everyone who scored the same rubric, and `--agreement` does so for
    every rubric that was used on the folder. They give unweighted Cohen's kappa for each pair, and
    Krippendorff's alpha (interval metric) for all. The 95% interval is a percentile bootstrap of 2,000
    resamples of whole repetitions. It is left out below 10 repetitions, and where the resamples don't vary
    or 2.5% of them have no value.
    """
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
