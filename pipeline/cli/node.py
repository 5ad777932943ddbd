from pathlib import Path
from typing import Annotated

import typer


def command(
    ray_options: Annotated[
        list[str] | None,
        typer.Argument(metavar="[-- OPTION ...]", help="Options of `ray start`.", show_default=False),
    ] = None,
    join: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="The head to join. Without it, this is the head.")
    ] = None,
    ip: Annotated[str | None, typer.Option(help="The address at which other nodes reach this one.")] = None,
    scratch: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For Ray's logs and sockets. Default: a new temporary folder."),
    ] = None,
    dashboard: Annotated[
        bool, typer.Option("--dashboard", help="Serve Ray's dashboard, which takes jobs.")
    ] = False,
) -> None:
    """Run a node of a Ray cluster until it is stopped, with a token and without Ray's calls to the outside.

    Example: matchrep node --join 10.0.0.1:6379 -- --num-cpus=8
    """
    from pipeline.runtime.cluster.node_start import become_node

    become_node(join, ip, scratch, dashboard, ray_options or [])
