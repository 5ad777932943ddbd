from typing import Annotated

import typer

from pipeline.cli.options import Overrides
from pipeline.terminal import notice, say


def command(
    dashboard: Annotated[str, typer.Argument(metavar="DASHBOARD", help="Such as http://HEAD:8265.")],
    folder: Annotated[
        str, typer.Argument(metavar="FOLDER", help="On the head, on storage that outlasts the cluster.")
    ],
    overrides: Overrides = None,
    config_dir: Annotated[
        str | None, typer.Option(metavar="DIR", help="Your own conf and code, which are uploaded.")
    ] = None,
) -> None:
    """Submit a sweep as a Ray job, which goes on when this machine is off. Submit it again to continue it.

    The sweep runs in FOLDER, and its results and journal go under it. Keys come from FOLDER/.env or the head.

    Example: matchrep submit http://HEAD:8265 /mnt/studies study=lab model=gpt-6-luna budget.usd=50

    `python jobs/submit.py` does the same as this command. If you use `ray job submit` yourself, give
    `cluster.address=auto` and an absolute `out=`, since a job's folder and home are temporary.
    """
    from pipeline.study.submitting import submit

    job = submit(dashboard, folder, overrides or [], config_dir)
    say(job)
    notice(f"Follow it with: ray job logs --follow --address {dashboard} {job}")
