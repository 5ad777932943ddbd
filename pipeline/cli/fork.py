"""matchrep fork"""

from typing import Annotated

import typer

import pipeline
from pipeline.cli.options import ConfigDir, Out, Run, Trust, finish


def command(
    out: Out,
    run: Run,
    at: Annotated[
        int, typer.Option(metavar="SEQ", help="The event to change. The viewer shows each one's number.")
    ],
    overrides: Annotated[
        list[str] | None,
        typer.Argument(metavar="[OVERRIDE ...]", help="reps=, out=, budget.usd=, and what resume takes."),
    ] = None,
    text: Annotated[str | None, typer.Option(help="Its new text.")] = None,
    call: Annotated[
        list[str] | None,
        typer.Option(metavar="'TOOL JSON'", help="A reply's new tool call. Repeat it for several."),
    ] = None,
    drop: Annotated[bool, typer.Option("--drop", help="Leave it empty.")] = False,
    resample: Annotated[
        bool, typer.Option("--resample", help="Have the model draw that reply again.")
    ] = False,
    config_dir: ConfigDir = None,
    trust: Trust = False,
) -> None:
    """Change one message, tool result or reply of a run, and continue it with and without the change.

    Example: matchrep fork data/results/lab 3f2a9c1e --at 41 --drop reps=20 budget.usd=5 out=data/results/what-if

    `--call 'bid {"amount": 0}'` replaces a reply's tool calls.

    - Changing a tool's result changes only what the agent sees. The tool has still acted.
    - A changed reply keeps its tool calls unless you replace them, and loses its hidden reasoning.
    - Outside work from the event onwards is done for real in every continuation. If the run has a tool that
      is unsafe to repeat, the fork needs `allow_repeats=true`.
    - Scripted agents answer alike each time. A `Program` and a run with `clock=wall` cannot be forked.
    """
    finish(
        pipeline.fork(
            out,
            run,
            overrides or [],
            at=at,
            text=text,
            calls=call or (),
            drop=drop,
            resample=resample,
            config_dir=config_dir,
            trust=trust,
        )
    )
