from typing import Annotated

import typer

from pipeline.cli.options import Out
from pipeline.terminal import say


def command(
    out: Out,
    forget: Annotated[
        bool, typer.Option("--forget", help="Write off a batch that cannot be reached.")
    ] = False,
) -> None:
    """Cancel the batches that a stopped sweep has left at the provider.

    Their finished calls are still billed.
    """
    from pipeline.study.accounting import cancel

    say("\n".join(cancel(out, forget)) or f"{out} has no batch at a provider.")
