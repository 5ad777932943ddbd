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
