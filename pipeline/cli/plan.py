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
    """Show a study's grid, prompts, likely cost and detectable effect. Needs no key and spends nothing."""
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
