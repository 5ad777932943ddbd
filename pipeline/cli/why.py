"""matchrep why"""

from typing import Annotated

import typer

import pipeline
from pipeline.cli.options import ConfigDir, Out, Run, Trust, finish


def command(
    out: Out,
    run: Run,
    metric: Annotated[
        str, typer.Option(metavar="NAME", help="The metric whose value in that run is to be explained.")
    ],
    overrides: Annotated[
        list[str] | None,
        typer.Argument(metavar="[OVERRIDE ...]", help="out=, budget.usd=, and what resume takes."),
    ] = None,
    continuations: Annotated[
        int | None, typer.Option(metavar="N", help="The most continuations to use; by default 100.")
    ] = None,
    config_dir: ConfigDir = None,
    trust: Trust = False,
) -> None:
    """Find the reply that caused a run's outcome, by continuing the run afresh from many points.

    Example: matchrep why data/results/commons 3f2a9c1e --metric survived budget.usd=10 out=data/results/why

    When it names no reply, it gives one of these reasons.

    - The outcome was likely from the start: 13 or more of 16 continuations from the start had it. For a
      continuous metric, their mean is within half a standard deviation of it.
    - No single reply stood out: The mean rose gradually or not at all, or the step is too small to find.
    - Fresh continuations did not bear it out: The suspect failed its test.
    - The search has not finished: The cap or a failure stopped it. `matchrep resume` goes on, and buys
      nothing twice.

    You still get the curve. For a smaller step, start again with a larger `--continuations`, in another
    folder. The default is 100, and the range is 40 to 2,000. The search takes up to 60% of them, and the
    test 40%. A finished search takes no more, since trying until something is confirmed would confirm
    anything.

    - The new folder holds a free copy of the original run, so it resumes, replays and exports without the
      first folder.
    - It looks for one step. If two replies each made part of the difference, it may name only the larger.
    - The suspects are replies that a model or a person gave in this run. A script's would be the same each
      time, and so would a model's at temperature 0. To try a message or a tool's result, fork it.
    - Replies count in the order in which they were drawn. One that calls an outside tool is drawn before
      its event, when the tool begins.
    - In a fork's run, only the replies after the fork are searched.
    - The metric must be one that the environment scores, and not a judge's or one that was added later.
    - The rules of `fork` hold. Outside work is done for real in every continuation.
    """
    finish(
        pipeline.why(
            out,
            run,
            overrides or [],
            metric=metric,
            continuations=continuations,
            config_dir=config_dir,
            trust=trust,
        )
    )
