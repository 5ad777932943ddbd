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

    A cluster that you started in another way serves a sweep too. Its token comes from `RAY_AUTH_TOKEN`,
    `RAY_AUTH_TOKEN_PATH` or `~/.ray/auth_token`; if it has none, set `RAY_AUTH_MODE=disabled`.

    Each node must have the driver's matchrep, Python minor version, LiteLLM, NumPy, Pydantic and PyArrow.
    It must also import your environment, and start the sandbox if the study needs it. An unfit node stops
    the command before the first call, or is left idle if it joins later.

    Your environment's package is copied to the nodes with its data files and the neighbouring modules that
    it imports. For a single module, its whole folder is copied. The limit is 50 MB in 10,000 files. Hidden
    files, `*.env`, `*.pem`, `*.key`, results and virtual environments stay behind. Install other libraries
    on the nodes yourself.

    If no node has room, the sweep waits. An autoscaler is asked for `cluster.max_actors` actors, or else up
    to 8.
    """
    from pipeline.runtime.cluster.node_start import become_node

    become_node(join, ip, scratch, dashboard, ray_options or [])
