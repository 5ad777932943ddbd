"""matchrep export"""

import shlex
from typing import Annotated

import typer

from pipeline.cli.options import Out
from pipeline.terminal import notice, say


def command(
    out: Out,
    destination: Annotated[str, typer.Argument(metavar="DEST", help="A new folder.", show_default=False)],
    include: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="A text file that the environment's code needs.")
    ] = None,
    licence: Annotated[
        str | None, typer.Option("--license", metavar="ID", help="For the data card, such as cc-by-4.0.")
    ] = None,
    not_keys: Annotated[
        list[str] | None,
        typer.Option("--not-a-key", metavar="START", help="How a text begins that only looks like a key."),
    ] = None,
    name_raters: Annotated[
        bool, typer.Option("--name-raters", help="Publish the names of the people who labelled.")
    ] = False,
) -> None:
    """Write one folder to publish: tables, report, source and data card, with no key, path or private endpoint.

    The folder holds the tables, the report, package versions, a data card for the Hugging Face Hub, the
    environment's source, the rubrics, and only the items and questions that runs used. People who labelled
    appear as `rater-1` and so on.

    API keys, local paths and private endpoints are replaced wherever they appear. If one stood in a
    transcript, that run no longer replays, and the command says so. The export is refused if anything in
    it, source included, still looks like a key of a model provider or of a service that detect-secrets
    knows. `--not-a-key START` lets a harmless text pass. A secret with no known form, such as a password in
    prose, cannot be recognised, so read before you publish. A study of a private endpoint cannot be reused,
    and whoever forks it gives their own `model.api_base` and its price.
    """
    from pipeline.study.exporting import export

    made = export(out, destination, include or (), licence, not_keys or (), name_raters)
    for note in made.notes:
        notice(f"warning: {note}")
    say(f"{destination} holds {made.runs:,} runs.")
    if made.needs_trust is not None:
        trust = " --trust" if made.needs_trust else ""
        notice(f"Check it as a stranger would: matchrep replay {shlex.quote(destination)}{trust}")
