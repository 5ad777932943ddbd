from typing import Annotated

import typer

import pipeline
from pipeline.cli.options import ConfigDir, Overrides
from pipeline.core.errors import InputError
from pipeline.terminal import notice


def command(
    overrides: Overrides = None,
    config_dir: ConfigDir = None,
    pilot: Annotated[
        str | None,
        typer.Option(metavar="OUT", help="Results to take costs, spread and the claims' power from."),
    ] = None,
    metric: Annotated[
        str | None, typer.Option(help="The metric to plan for. Default: the main ones.")
    ] = None,
    effect: Annotated[
        float | None, typer.Option(help="The difference to detect, in the metric's units.")
    ] = None,
) -> None:
    """Show a study's grid, prompts, likely cost and detectable effect. Needs no key and spends nothing.

    It takes a run's calls from scripted agents, and guesses at the length of real replies.

    For the power of claims, `--pilot` simulates 10,000 normal studies with the pilot's means, spreads,
    correlations and missing values, so a small pilot gives a rough figure. For `within` it assumes no true
    difference, and with early stopping it uses the last look. For binary metrics it can be up to 8 points
    too high.

    For a plain contrast, it solves the noncentral t distribution for 80% power in a paired test at 5%, and
    allows for the interval's lengthening. In simulations with normal differences, that power was right to
    0.2 points at 6 to 50 repetitions, and 3 points too high at 3.
    """
    from pipeline.models.keys import load_keys
    from pipeline.study.grid.extension import manifest_for
    from pipeline.study.grid.grid import compose

    if pilot is None and (metric or effect is not None):
        raise InputError("--metric and --effect need a pilot's spread. Run reps=5, then add --pilot FOLDER.")
    load_keys()
    grid = compose(overrides or [], config_dir)
    manifest = manifest_for(grid)
    for note in grid.notes:
        notice(note)

    from pipeline.planning.plan import PlanPrinter
    from pipeline.results.store.inputs import Inputs

    PlanPrinter(manifest, Inputs(None, grid.resolver.inputs), pipeline.open(pilot) if pilot else None).show(
        metric, effect
    )
