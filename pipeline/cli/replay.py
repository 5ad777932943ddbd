import typer

from pipeline.cli.options import ConfigDir, Out, Trust
from pipeline.core.errors import InputError
from pipeline.terminal import say

SHOWN = 5


def command(out: Out, config_dir: ConfigDir = None, trust: Trust = False) -> None:
    """Re-execute finished runs offline and compare their events. Exits 0 if all are identical."""
    from pipeline.study.replay import replay_each

    runs = different = 0
    for found in replay_each(out, config_dir, trust):
        runs += 1
        different += found is not None
        if found and different <= SHOWN:
            say(found)
    if not runs:
        raise InputError(f"{out} holds no complete run to replay. Continue it with `matchrep resume`.")
    say(f"{different:,} of {runs:,} runs differ." if different else f"All {runs:,} runs replay identically.")
    raise typer.Exit(1 if different else 0)
