"""matchrep report"""

import math
from typing import Annotated

import typer

from pipeline.cli.options import Trust
from pipeline.terminal import say


def command(
    out: Annotated[str, typer.Argument(metavar="OUT", help="A results folder.")], trust: Trust = False
) -> None:
    """Write OUT/report.html, with each figure as SVG and CSV in OUT/figures/."""
    import pipeline

    with pipeline.open(out, trust=trust) as results:
        from pipeline.report.page.html import write_report

        say(write_report(results, patience=math.inf))
